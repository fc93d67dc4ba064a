"""Never a false all-clear, and still of use: the status on logs with and without faults."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.parallel import parallel_map
from afterheat.core.settings import load_settings
from afterheat.leakage.analysis import analyse, analyse_in_turn
from afterheat.leakage.evaluation import with_truth
from afterheat.leakage.faults import FAULTS, OPENINGS_NM3_H, TIGHT, simulate_fault, with_fault
from afterheat.leakage.settings import Settings
from afterheat.leakage.simulator import Generator, build_containment, simulate
from benchmarks.harness import check, resumable
from benchmarks.leakage.fleet import plant_of
from benchmarks.leakage.plain_plant import LIMIT_NM3_H, PlainPlant, plain_log

# The status's assumed values were settled on seeds from 9,000 on.
SEEDS = range(5000, 5200)
LOGS_A_PLANT, EARLIER_CYCLES = 10, 3
# Each kind of log is a fault, and a range of leaks in limits.
JUST_OVER = (1.2, 1.2)
KINDS = {name: (name, TIGHT if fault.opens else JUST_OVER) for name, fault in FAULTS.items()} | {
    "leak up to 1": ("none", (0.0, 0.2)),
    "leak up to 2": ("none", TIGHT),
    "tight with a frozen gauge": ("frozen gauge", TIGHT),
}
WITH_HISTORY = ("outward only", "exponent 1.5", "drifting gauge", "leak up to 1", "leak up to 2")
ADMITTED = {"first start-up, leak up to 1: below by the first day at +30 hPa": 0.8}

Maker = Callable[[Settings, str, Generator], pd.DataFrame]


def study_log(settings: Settings, kind: str, rng: Generator) -> pd.DataFrame:
    """From the study's simulator, on a plant of its own."""
    name, leak = KINDS[kind]
    plant = build_containment(settings.data, rng)
    return simulate_fault(plant, FAULTS[name], leak, 1, 15, rng)[0]


def second_log(settings: Settings, kind: str, rng: Generator, days: int = 20) -> pd.DataFrame:
    """From the second simulator, with its sampling, sensors, errors and venting drawn anew."""
    name, leaks = KINDS[kind]
    fault = FAULTS[name]
    plant = PlainPlant(
        error_K=rng.choice([0.005, 0.015, 0.04]),
        error_hours=rng.uniform(3, 30),
        heat_up_K=rng.choice([0, 0, 6]),
        scatter=rng.choice([0.3, 1]),
        start_hPa=rng.uniform(-40, -10),
        step_hours=rng.choice([1 / 6, 0.5, 1]),
        exponent=fault.design.get("leak_exponent", 1),
        inward_share=fault.design.get("inward_share", 1),
        inflow_Nm3_h=fault.design.get("instrument_air_Nm3_h", 10),
        restless_share=0.05,
        thermometers=int(rng.integers(3, 13)),
        vented_hPa=rng.uniform(60, 100),
    )
    if plant.inflow_Nm3_h == 0:
        plant = replace(plant, start_hPa=rng.uniform(-20, 30))
    leak = np.full(round(24 * days / plant.step_hours), LIMIT_NM3_H * rng.uniform(*leaks))
    if fault.opens:
        onset = int(len(leak) * rng.uniform(0.1, 0.85))
        leak[onset:] = np.exp(rng.uniform(*np.log(OPENINGS_NM3_H)))
    parasitic = fault.design.get("parasitic_Nm3_h", rng.normal(0.7, 0.4))
    return with_fault(plain_log(plant, leak, parasitic, days, int(rng.integers(10**9))), fault, rng)


def first_startups(make: Maker, kind: str, seeds: range) -> pd.DataFrame:
    """The days of a log for each seed, with no earlier cycles."""
    settings, tables = plant_of(load_settings("leakage", Settings)), []
    for seed in seeds:
        log = make(settings, kind, np.random.default_rng([seed, list(KINDS).index(kind)]))
        tables.append(with_truth(analyse(log, settings).days, log).assign(startup=seed))
    return pd.concat(tables).reset_index()


def later_startups(kinds: tuple[str, ...], seeds: range) -> pd.DataFrame:
    """The same for the study's simulator, after the plant's earlier cycles."""
    settings, tables = plant_of(load_settings("leakage", Settings)), []
    for seed in seeds[::LOGS_A_PLANT]:
        rng = np.random.default_rng(seed)
        plant = build_containment(settings.data, rng)
        memory = analyse_in_turn(simulate(plant, EARLIER_CYCLES, 15, rng), settings)[-1].memory
        for kind in kinds:
            name, leak = KINDS[kind]
            logs = simulate_fault(plant, FAULTS[name], leak, LOGS_A_PLANT, 15, rng)
            for number, log in enumerate(logs, seed):
                days = with_truth(analyse(log, settings, memory).days, log)
                tables.append(days.assign(startup=number, kind=kind))
    return pd.concat(tables).reset_index()


def checks(label: str, kind: str, days: pd.DataFrame) -> Iterator[dict[str, Any]]:
    by_log = partial(pd.Series.groupby, by=days["startup"])

    def share(name: str, hits: pd.Series, **target: Any) -> dict[str, Any]:
        name = f"{label}, {kind}: {name}"
        return check(name, by_log(hits).any().mean(), admitted=ADMITTED.get(name), **target)

    below = days["status"] == "below"
    if "leak up to" not in kind and "tight" not in kind:
        # A day counts once the leak has been over the limit since it began.
        leaking = days["least_leak"] > LIMIT_NM3_H
        yield share("ever below", below & leaking, high=0.025)
        yield share("ever below if linear", (days["status_if_linear"] == "below") & leaking)
        yield share("ever above", days["status"] == "above")
        return
    yield share("ever above", days["status"] == "above", high=0.01)
    if kind == "leak up to 1":
        at_30 = days["pressure_difference_hPa"] >= 30
        in_time = by_log(at_30).cumsum() - at_30 == 0
        yield share("below by the first day at +30 hPa", below & in_time, low=0.9)
    if kind == "leak up to 2":
        vented = by_log(days["events"].str.contains("venting|sudden loss")).cummax()
        yield share("below by the end of the first cycle", below & ~vented, low=0.9)


def _first(folder: Path, label: str, make: Maker) -> pd.DataFrame:
    def days(kind: str) -> pd.DataFrame:
        parts = [SEEDS[start : start + 25] for start in range(0, len(SEEDS), 25)]
        return pd.concat(parallel_map(partial(first_startups, make, kind), parts, kind))

    tables = {kind: resumable(folder / f"{kind}.parquet", partial(days, kind)) for kind in KINDS}
    return pd.DataFrame(
        row
        for kind, table in tables.items()
        for row in checks(label, kind, table.reset_index(drop=True))
    )


def status_on_first_startups(folder: Path) -> pd.DataFrame:
    """The study's simulator, with no earlier cycles."""
    return _first(folder, "first start-up", study_log)


def status_on_the_second_simulator(folder: Path) -> pd.DataFrame:
    """The second simulator, with no earlier cycles."""
    return _first(folder, "second simulator", second_log)


def status_after_earlier_cycles(folder: Path) -> pd.DataFrame:
    """The study's simulator, after three cycles."""
    days = resumable(folder / "days.parquet", partial(later_startups, WITH_HISTORY, SEEDS))
    return pd.DataFrame(
        row
        for kind, table in days.groupby("kind")
        for row in checks("after three cycles", str(kind), table)
    )
