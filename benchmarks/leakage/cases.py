"""One case for each group of targets."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.parallel import using_workers
from afterheat.core.running.runner import new_job
from afterheat.core.settings import load_settings
from afterheat.leakage import evaluation, leak_rate, study
from afterheat.leakage.analysis import analyse
from afterheat.leakage.faults import TIGHT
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
RATIO_TARGETS = {5: 0.7, 10: 0.5}
ALARMS = {
    "twice the limit": Scenario((2, 2), days=3),
    "opens to twice the limit": Scenario(TIGHT, opens_to=2, days=12),
}
# Days 5 and 10 in release 0.2, which allowed for no fault, on these same logs; Nm3/h.
RELEASED_RMSE = {
    "default, ten cycles": (0.67, 0.31),
    "other, ten cycles": (0.84, 0.44),
    "default, no cycles": (1.05, 0.54),
    "other, no cycles": (1.36, 0.88),
}
ADMITTED = {
    "default rmse_over_plant_method_day_5": 0.75,
    "other rmse_over_cnn_day_1": 0.55,
    "default, no cycles: over plant method day 5": 0.82,
    "default, no cycles: over plant method day 10": 0.75,
    "other, no cycles: over plant method day 5": 0.87,
    "other, no cycles: over plant method day 10": 0.84,
}


def _check(name: str, value: float, low: float | None = None, high: float | None = None) -> Row:
    return check(name, value, low, high, ADMITTED.get(name))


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
        rows += [_check(f"{design} {k}", result.metrics[k], high=v) for k, v in targets.items()]
        for name in (f"coverage_day_{day}" for day in evaluation.SCORED_DAYS):
            rows.append(check(f"{design} {name}", result.metrics[name], low=0.92))
        rows.append(check(f"{design} data CPU seconds", data_seconds, high=10))
        rows.append(check(f"{design} study CPU seconds", seconds, high=60))
    return pd.DataFrame(rows)


def _fleet(folder: Path, design: str, scenarios: dict[str, Scenario]) -> pd.DataFrame:
    work = partial(fleet_days, _settings(design), scenarios, PLANT_SEEDS, STARTUPS_A_PLANT)
    return resumable(folder / f"{design}.parquet", work)


def _accuracy(label: str, days: pd.DataFrame) -> Iterator[Row]:
    answers = evaluation.answer_table(days, {})
    scores = evaluation.scores(answers).set_index(["method", "day"])
    most = dict(zip(RATIO_TARGETS, 1.1 * np.array(RELEASED_RMSE[label]), strict=True))
    for day in evaluation.SCORED_DAYS:
        own, linear = (
            scores.to_dict("index")[name, day]
            for name in (evaluation.BALANCE, evaluation.IF_LINEAR)
        )
        yield _check(f"{label}: RMSE day {day}", own["rmse"], high=most.get(day))
        yield _check(f"{label}: coverage day {day}", own["coverage"], low=0.92)
        yield check(f"{label}: width day {day}", own["interval_width"])
        yield check(f"{label}: coverage if linear day {day}", linear["coverage"])
    for row in evaluation.rmse_ratios(answers, seed=0).to_dict("records"):
        name, target = f"{label}: over plant method day {row['day']}", RATIO_TARGETS[row["day"]]
        interval = {bound: row[bound] for bound in ("ratio_lower", "ratio_upper")}
        yield _check(name, row["rmse_ratio"], high=target) | interval


def fleet_accuracy(folder: Path) -> pd.DataFrame:
    """Errors and coverage over ten plants of each design, where the plant's assumptions hold."""
    scenarios = {"ten cycles": Scenario(), "no cycles": Scenario(history=False)}
    return pd.DataFrame(
        row
        for design in EXPERIMENTS
        for name, days in _fleet(folder, design, scenarios).groupby("scenario")
        for row in _accuracy(f"{design}, {name}", days)
    )


def alarms(folder: Path) -> pd.DataFrame:
    """How often twice the limit is called above within three days, after ten earlier cycles."""
    rows = []
    for name, days in _fleet(folder, "default", ALARMS).groupby("scenario"):
        # A start-up that never reached the pressure for its leak to open has nothing to call.
        days = days[(days["onset"] > 0) | ("opens" not in str(name))]
        in_time = (days["day"] > days["onset"]) & (days["day"] <= days["onset"] + 3)
        hits = ((days["status"] == "above") & in_time).groupby(days["startup"]).any()
        rows.append(_check(f"{name}: called in time", hits.mean(), low=0.9))
    return pd.DataFrame(rows)


def year_of_log(folder: Path) -> pd.DataFrame:
    """The time for a year of half-hourly readings on 31 channels."""
    settings, rng = plant_of(_settings()), np.random.default_rng(0)
    (log,) = simulate(build_containment(settings.data, rng), 1, 365, rng)
    return pd.DataFrame([check("CPU seconds", timed(partial(leak_rate, log, settings))[1], high=5)])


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
