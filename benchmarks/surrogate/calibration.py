"""Do the 95% intervals cover 92 to 98% of unseen rows?"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.models import predict_table
from afterheat.core.statistics.intervals import interval_metrics
from afterheat.depletion.cells import light_water_cell
from afterheat.depletion.histories import C20, stretched
from afterheat.depletion.irradiation import irradiate
from afterheat.surrogate.baselines import fit_response_surface
from afterheat.surrogate.simulator import INPUTS, LATTICE, NUCLIDES, RANGES, REACTOR_TYPE
from benchmarks.harness import check
from benchmarks.surrogate.defaults import default_model, emulate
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


def coverage_in_time(folder: Path) -> pd.DataFrame:
    """The registered model on new assemblies, each at its own time from 1 to 1,000 years."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame({name: rng.uniform(*span, 400) for name, span in RANGES.items()})
    table["cooling_years"] = 10 ** rng.uniform(0, 3, len(table))
    truth = []
    for enrichment, burnup, kelvin, boron, outage, years in table.to_numpy():
        cell = light_water_cell(REACTOR_TYPE, LATTICE, enrichment, fuel_temperature_K=kelvin)
        cooled = irradiate(cell, stretched(C20, burnup, boron, outage)).discharge.cooled(years)
        truth.append([cooled.decay_heat_W_tU, *cooled.grams(NUCLIDES)])
    names = ["decay_heat_W_tU", *(f"{name}_g_tU" for name in NUCLIDES)]
    predicted = predict_table(default_model(), table[[*INPUTS, "cooling_years"]])
    estimate, lower, upper = (
        predicted[[name + end for name in names]].to_numpy() for end in ("", "_lower", "_upper")
    )
    actual = np.array(truth, dtype=float)
    covered = (lower <= actual) & (actual <= upper)
    # Below a microgram a tonne, what the depletion model gives is its solver's rounding.
    present = actual[:, 1:] > 1e-6
    heat_error = np.abs(estimate[:, 0] / actual[:, 0] - 1)
    return pd.DataFrame(
        [
            check("heat: coverage", covered[:, 0].mean(), 0.92, 0.98),
            check("inventory: coverage", covered[:, 1:][present].mean(), 0.92, 0.98),
            check("heat: median relative error", np.median(heat_error)),
            check("heat: largest relative error", heat_error.max()),
            check("in domain", predicted["in_domain"].mean(), low=0.9),
        ]
    )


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
