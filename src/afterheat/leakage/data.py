"""Archives of start-ups: the simulated one, and the user's."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.core.errors import InputError, source_of
from afterheat.leakage.faults import FAULTS, LEAKING, TIGHT, simulate_fault
from afterheat.leakage.settings import DataSettings
from afterheat.leakage.simulator import OUTAGE_DAYS, build_containment, simulate

ARCHIVE_FILE, FAULTS_FILE = "startups.parquet", "faults.parquet"
FAULTY_DAYS = 10
LEAST_EARLIER_STARTUPS = 3


@dataclass(frozen=True)
class Archive:
    """One plant's start-ups by name, oldest first. Every method learns from `earlier` alone."""

    earlier: dict[str, pd.DataFrame]
    unseen: dict[str, pd.DataFrame]


def make_data(settings: DataSettings, seed: int, folder: Path) -> None:
    """Write the simulated plant's earlier start-ups and the unseen ones, and those with faults."""
    rng = np.random.default_rng(seed)
    plant = build_containment(settings, rng)
    earlier = simulate(plant, settings.earlier_startups, settings.earlier_days, rng)
    unseen = simulate(plant, settings.unseen_startups, settings.unseen_days, rng)
    later = pd.Timedelta(days=len(earlier) * (settings.earlier_days + OUTAGE_DAYS))
    logs = [*earlier, *(log.assign(time=log["time"] + later) for log in unseen)]
    _write(
        {str(number): log for number, log in enumerate(logs, 1)}, settings, folder / ARCHIVE_FILE
    )
    faulty: dict[str, pd.DataFrame] = {}
    for name, fault in FAULTS.items():
        leak = TIGHT if fault.opens else LEAKING
        logs = simulate_fault(plant, fault, leak, settings.faulty_startups, FAULTY_DAYS, rng)
        faulty |= {f"{name}/{number}": log for number, log in enumerate(logs, 1)}
    _write(faulty, settings, folder / FAULTS_FILE)


def _write(logs: dict[str, pd.DataFrame], settings: DataSettings, path: Path) -> None:
    table = pd.concat(logs, names=["startup", None]).reset_index("startup")
    table = table.round(dict.fromkeys(table.select_dtypes("float"), 3))
    facts = {"free_volume_m3": settings.free_volume_m3, "limit_Nm3_h": settings.limit_Nm3_h}
    table.assign(**facts).to_parquet(path, index=False)


def startups_of(table: pd.DataFrame, outage_hours: float) -> dict[str, pd.DataFrame]:
    """A checked archive's start-ups: by its `startup` column, or else parted by its outages."""
    if "startup" in table:
        names = table["startup"]
    else:
        outages = table["time"].sort_values().diff() >= pd.Timedelta(hours=outage_hours)
        names = (1 + outages.cumsum()).astype("str").reindex(table.index)
    logs = [(str(name), log) for name, log in table.groupby(names, sort=False)]
    if len(logs) <= LEAST_EARLIER_STARTUPS:
        raise InputError(
            f"{source_of(table)} holds {len(logs)} start-up(s), and the study needs "
            f"{LEAST_EARLIER_STARTUPS + 1}. Name them in a column `startup`, or part them by gaps "
            f"of {outage_hours:g} hours. `afterheat leak-rate` reads a single log."
        )
    return dict(sorted(logs, key=lambda named: named[1]["time"].min()))


def split_archive(startups: dict[str, pd.DataFrame], unseen: int) -> Archive:
    """Hold out the latest start-ups, as a plant would meet them."""
    named = list(startups.items())
    cut = max(len(named) - max(unseen, 1), LEAST_EARLIER_STARTUPS)
    return Archive(dict(named[:cut]), dict(named[cut:]))
