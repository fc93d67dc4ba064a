"""One case for each group of targets."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.parallel import using_workers
from afterheat.core.running.runner import new_job
from afterheat.core.settings import load_settings
from afterheat.leakage import evaluation, study
from afterheat.leakage.analysis import analyse, analyse_in_turn
from afterheat.leakage.schemas import PRESSURE, RATE, TRUE_LEAK
from afterheat.leakage.settings import Settings
from afterheat.leakage.simulator import build_containment, simulate
from benchmarks.harness import ROOT, check, resumable, timed
from benchmarks.leakage.fleet import Scenario, fleet_days, plant_of
from benchmarks.leakage.plain_plant import PlainPlant, plain_log

Row = dict[str, Any]

EXPERIMENTS = {"default": None, "other": ROOT / "experiments" / "leakage" / "other_plant.yaml"}
# The estimator's assumed values were settled on the plants of seeds 1 to 10, 100 to 151 and
# 1,000 to 1,199.
PLANT_SEEDS, STARTUPS_A_PLANT = range(11, 21), 20
NEW_PLANT_SEEDS = range(2000, 2400)
RATIO_TARGETS = {5: 0.7, 10: 0.5}
TIGHT = (0.0, evaluation.TIGHT_SHARE_OF_LIMIT)
CALL_SCENARIOS = {
    "tight": Scenario(TIGHT),
    "twice the limit": Scenario((2, 2), days=3),
    "opens to twice the limit": Scenario(TIGHT, opens_to=2, days=12),
    "1 to 10 limits": Scenario((1, 10)),
}
STRESS_SCENARIOS = {
    "tight, doubled parasitic flow": Scenario(TIGHT, parasitic_factor=2),
    "1 to 10 limits, doubled parasitic flow": Scenario((1, 10), parasitic_factor=2),
    "1 to 10 limits, square-root law": Scenario((1, 10), changes={"leak_exponent": 0.5}),
    "exactly the limit": Scenario((1, 1)),
}
PLAIN_PLANTS = {
    "steady": PlainPlant(),
    "heating, well measured": PlainPlant(heat_up_K=10),
    "heating, badly measured": PlainPlant(0.03, 8, 0.02, 0.05, heat_up_K=10, missed_share=0.03),
}


def _settings(design: str = "default") -> Settings:
    return load_settings("leakage", Settings, EXPERIMENTS[design])


def studies(folder: Path) -> pd.DataFrame:
    """The whole study, on its own plant and on another."""
    rows = []
    for design in EXPERIMENTS:
        job = new_job("leakage", _settings(design), seed=0)
        with using_workers(1):
            _, data_seconds = timed(job.default_data)
            result, seconds = timed(partial(study.run, job))
        for number, topic in enumerate(result.topics):
            if topic.table is not None:
                topic.table.to_csv(folder / f"{design}-{number}.csv", index=False)
        targets = {"rmse_over_cnn_day_1": 0.5, "rmse_over_mean_of_the_labels_day_1": 1.0}
        targets |= {f"rmse_over_plant_method_day_{d}": most for d, most in RATIO_TARGETS.items()}
        rows += [check(f"{design} {k}", result.metrics[k], high=v) for k, v in targets.items()]
        for name in (f"coverage_day_{day}" for day in evaluation.SCORED_DAYS):
            rows.append(check(f"{design} {name}", result.metrics[name], 0.92, 0.98))
        rows.append(check(f"{design} data CPU seconds", data_seconds, high=10))
        rows.append(check(f"{design} study CPU seconds", seconds, high=60))
    return pd.DataFrame(rows)


def _fleet(folder: Path, design: str, scenarios: dict[str, Scenario]) -> pd.DataFrame:
    work = partial(fleet_days, _settings(design), scenarios, PLANT_SEEDS, STARTUPS_A_PLANT)
    return resumable(folder / f"{design}.parquet", work)


def _with_and_without_history(scenarios: dict[str, Scenario]) -> dict[str, Scenario]:
    return scenarios | {f"{k}, no history": replace(v, history=False) for k, v in scenarios.items()}


def _accuracy(label: str, days: pd.DataFrame) -> Iterator[Row]:
    answers = evaluation.answer_table(days, {})
    scores = evaluation.scores(answers)
    for row in scores[scores["method"] == evaluation.BALANCE].to_dict("records"):
        yield check(f"{label} RMSE day {row['day']}", row["rmse"])
        yield check(f"{label} coverage day {row['day']}", row["coverage"], 0.92, 0.98)
    for row in evaluation.rmse_ratios(answers, seed=0).to_dict("records"):
        name, target = f"{label} over plant method day {row['day']}", RATIO_TARGETS[row["day"]]
        interval = {bound: row[bound] for bound in ("ratio_lower", "ratio_upper")}
        yield check(name, row["rmse_ratio"], high=target) | interval


def fleet_accuracy(folder: Path) -> pd.DataFrame:
    """Errors and coverage over ten plants of each design."""
    scenarios = _with_and_without_history({"fleet": Scenario()})
    return pd.DataFrame(
        row
        for design in EXPERIMENTS
        for name, days in _fleet(folder, design, scenarios).groupby("scenario")
        for row in _accuracy(_label(design, name), days)
    )


def new_plants(folder: Path) -> pd.DataFrame:
    """One first start-up on each of many plants: a plant's blind spots then count only once."""
    rows: list[Row] = []
    for design in EXPERIMENTS:
        plant, logs = plant_of(_settings(design)), {}
        for seed in NEW_PLANT_SEEDS:
            rng = np.random.default_rng(seed)
            logs[str(seed)] = simulate(build_containment(plant.data, rng), 1, 10, rng)[0]
        rows += _accuracy(design, evaluation.unseen_days(plant, None, logs))
    return pd.DataFrame(rows)


def _label(*words: object) -> str:
    return " ".join(map(str, words)).replace(",", "")


def _calls(label: str, days: pd.DataFrame) -> Iterator[Row]:
    def share(name: str, status: str, when: Any = True, **target: Any) -> Row:
        hits = ((days["status"] == status) & when).groupby(days["startup"]).any()
        return check(f"{label} {name}", hits.mean(), **target) | {"startups": len(hits)}

    if "twice" in label:
        # A start-up that never reached the pressure for its leak to open has nothing to call.
        days = days[(days["onset"] > 0) | ("opens" not in label)]
        in_time = (days["day"] > days["onset"]) & (days["day"] <= days["onset"] + 3)
        yield share("called above within three days", "above", in_time, low=0.9)
    elif "tight" in label:
        yield share("ever called above", "above", high=0.01)
        yield share("called below by day 5", "below", days["day"] <= 5, low=0.9)
    else:
        yield share("ever called below", "below", high=0.025)


def calls(folder: Path) -> pd.DataFrame:
    """The status against the limit, over ten plants of each design."""
    scenarios = _with_and_without_history(CALL_SCENARIOS) | STRESS_SCENARIOS
    return pd.DataFrame(
        row
        for design in EXPERIMENTS
        for name, days in _fleet(folder, design, scenarios).groupby("scenario")
        for row in _calls(_label(design, name), days)
    )


def _plain_days(kind: PlainPlant, earlier: int) -> pd.DataFrame:
    settings, rng, tables = _settings(), np.random.default_rng(0), []

    def draw(days: int) -> pd.DataFrame:
        return plain_log(
            kind, rng.uniform(0, 8), rng.normal(1, 0.3), days, int(rng.integers(10**9))
        )

    for plant in PLANT_SEEDS:
        history = analyse_in_turn([draw(18) for _ in range(earlier)], settings)
        logs = {f"{plant}-{number}": draw(10) for number in range(STARTUPS_A_PLANT)}
        memory = history[-1].memory if history else None
        tables.append(evaluation.unseen_days(settings, memory, logs))
    return pd.concat(tables, ignore_index=True)


def other_simulator(folder: Path) -> pd.DataFrame:
    """The same estimator on logs of the second simulator, after three cycles and after none."""
    rows: list[Row] = []
    for name, kind in PLAIN_PLANTS.items():
        for earlier in (3, 0):
            label = _label(name, earlier, "cycles")
            days = resumable(folder / f"{label}.parquet", partial(_plain_days, kind, earlier))
            rows += _accuracy(label, days)
            rows += _calls(f"{label} tight", days[days["reference"] <= 2])
            rows += _calls(f"{label} leaking", days[days["reference"] >= 5])
    return pd.DataFrame(rows)


def noise_free(folder: Path) -> pd.DataFrame:
    """The worst relative error on day 10, over leaks of 1 to 50 Nm3/h and both leak laws."""
    rng, rows = np.random.default_rng(0), []
    cases = [(leak, exponent) for leak in (1.0, 5.0, 20.0, 50.0) for exponent in (1.0, 0.5)]
    logs = {
        "second simulator": [
            plain_log(PlainPlant(0, scatter=0, exponent=e), leak, 1.0, 10, 0) for leak, e in cases
        ]
    }
    for design in EXPERIMENTS:
        data, logs[design] = _settings(design).data, []
        for leak, exponent in cases:
            changes = {"noise": 0.0, "leak_Nm3_h": (leak, leak), "leak_exponent": exponent}
            # Relative humidity is exact only where its sensor's own thermometer is named.
            exact = data.model_copy(update=changes | {"hygrometers": data.thermometers})
            log = simulate(build_containment(exact, rng), 1, 10, rng)[0]
            logs[design].append(log.assign(free_volume_m3=data.free_volume_m3, limit_Nm3_h=5.0))
    for name, own in logs.items():
        found = [analyse(log, _settings()).days[RATE].iloc[-1] / log[TRUE_LEAK][0] for log in own]
        rows.append(check(f"{name} worst error", np.abs(np.array(found) - 1).max(), high=0.01))
    return pd.DataFrame(rows)


def domain(folder: Path) -> pd.DataFrame:
    """Days in the domain: of ordinary start-ups, and from day 5 of logs that plainly are not."""
    settings, rng = plant_of(_settings()), np.random.default_rng(0)
    logs = simulate(build_containment(settings.data, rng), 20, 10, rng)
    dead = {f"temperature_C_{number}": np.nan for number in range(1, 16)}
    spoilers: dict[str, tuple[Callable[[pd.DataFrame], pd.DataFrame], float]] = {
        "200 hPa more pressure": (lambda log: log.assign(**{PRESSURE: log[PRESSURE] + 200}), 1),
        "15 of 22 thermometers dead": (lambda log: log.assign(**dead), 1),
        "a tenth of the volume": (lambda log: log, 0.1),
        "five times the volume": (lambda log: log, 5),
    }
    ordinary = pd.concat(analyse(log, settings).days for log in logs)
    rows = [check("ordinary days accepted", ordinary["in_domain"].mean(), low=0.9)]
    for name, (spoil, factor) in spoilers.items():
        volume = factor * settings.data.free_volume_m3
        plant = settings.model_copy(update={"free_volume_m3": volume})
        days = pd.concat(analyse(spoil(log), plant).days.loc[5:] for log in logs)
        rows.append(check(f"{name} rejected", 1 - days["in_domain"].mean(), low=0.95))
    return pd.DataFrame(rows)
