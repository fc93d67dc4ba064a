"""Do the 95% intervals cover 92 to 98% of unseen rows?"""

from pathlib import Path
from typing import Any

import pandas as pd

from afterheat.core.statistics.intervals import interval_metrics
from afterheat.surrogate.comparison import fit_response_surface
from benchmarks.harness import check
from benchmarks.surrogate.defaults import emulate
from benchmarks.surrogate.tables import (
    REFERENCE_TABLES,
    SIMULATORS,
    HeldOut,
    reference_split,
    simulated_split,
)


def coverage(folder: Path) -> pd.DataFrame:
    """Simulated tables are drawn several times, since one table's coverage is itself a draw."""
    groups = {name: [reference_split(name)] for name in REFERENCE_TABLES}
    for rows, tables in ((60, 12), (300, 3)):
        for kind in SIMULATORS:
            groups[f"{kind}, {rows} rows"] = [
                simulated_split(kind, rows, 1 + s) for s in range(tables)
            ]
    return pd.DataFrame(_coverage_row(name, splits) for name, splits in groups.items())


def _coverage_row(name: str, splits: list[HeldOut]) -> dict[str, Any]:
    results = []
    for split in splits:
        emulator, scale = emulate(split.x, split.y), split.truth.std(axis=0)
        ours, baseline = (
            interval_metrics(split.truth / scale, *model.predict_interval(split.unseen)[1:] / scale)
            for model in (emulator, fit_response_surface(split.x, split.y))
        )
        results.append(
            ours
            | {f"baseline_{key}": value for key, value in baseline.items()}
            | {"in_domain": emulator.domain.contains(split.unseen).mean()}
        )
    table = pd.DataFrame(results)
    spread = {"least": table["coverage"].min(), "most": table["coverage"].max()}
    means = table.mean().to_dict()
    return check(f"{name}: coverage", means.pop("coverage"), 0.92, 0.98) | spread | means
