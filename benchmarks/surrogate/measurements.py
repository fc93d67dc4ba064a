"""The built-in surrogate beside `deplete`, and beside calorimetry."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.core.models import predict_table
from afterheat.core.reference import reference_file
from afterheat.core.statistics.intervals import interval_names
from afterheat.depletion.calorimetry import REFERENCE, read_calorimetry
from afterheat.depletion.designs import DESIGNS
from afterheat.depletion.table import deplete
from afterheat.surrogate.assemblies import fit_deplete_surrogate
from afterheat.surrogate.data import DESIGN_RANGES, NUCLIDES, depleted, design_rows
from benchmarks.harness import check
from benchmarks.surrogate.defaults import default_model


def clab(folder: Path) -> pd.DataFrame:
    """Calculated over measured heat, as in the paper's table 5, from 80 runs of each design.

    The file has no histories, so every row gets the defaults of `deplete`.
    """
    measured = read_calorimetry(reference_file(REFERENCE))
    measured = measured[(measured["facility"] == "Clab") & (measured["reactor_type"] == "PWR")]
    runs = design_rows(80, seed=0, for_training=True)
    model = fit_deplete_surrogate(depleted(runs[runs["lattice"].isin(measured["lattice"])]))
    predicted = predict_table(model, measured)
    ratios = predicted["decay_heat_W"] / predicted["measured_W"]
    rows = []
    for name, ratio in [("all", ratios), *ratios.groupby(predicted["lattice"])]:
        # The paper's claim is a mean deviation within 3%. Ours is that of `deplete`'s defaults.
        row = check(f"Clab PWR, {name}: mean C/E", ratio.mean(), 0.97, 1.03, admitted=1.045)
        rows.append(row | {"sd": ratio.std(), "rows": len(ratio)})
    return pd.DataFrame(rows)


def against_deplete(folder: Path) -> pd.DataFrame:
    """New assemblies of every design, each at its own time from 1 to 100,000 years."""
    rng, anywhere = np.random.default_rng(1), design_rows(250, seed=7)
    corners = pd.concat(
        pd.DataFrame(product(*ranges.values()), columns=list(ranges)).assign(
            reactor_type=kind, lattice=lattice
        )
        for kind, ranges in DESIGN_RANGES.items()
        for lattice in DESIGNS[kind]
    )
    bare = anywhere[["reactor_type", "lattice", "enrichment_wt_pct", "burnup_MWd_kgU"]]
    modern = bare.assign(
        enrichment_wt_pct=rng.uniform(4, 5, len(bare)),
        burnup_MWd_kgU=rng.uniform(45, 60, len(bare)),
    )
    tables = {"anywhere": anywhere, "corners": corners, "defaults": bare, "modern fuel": modern}
    names, rows = ["decay_heat_W_tU", *(f"{name}_g_tU" for name in NUCLIDES)], []
    for name, table in tables.items():
        # A tenth are at one year exactly, where heat depends most on the history.
        years = 10 ** np.maximum(rng.uniform(-0.55, 5, len(table)), 0)
        table = table.reset_index(drop=True).assign(cooling_years=years)
        ours, truth = (
            predict_table(default_model(), table),
            deplete(table, nuclides=NUCLIDES)[names],
        )
        estimate, lower, upper = (
            ours[list(columns)].to_numpy()
            for columns in zip(*map(interval_names, names), strict=True)
        )
        actual = truth.to_numpy()
        covered = (lower <= actual) & (actual <= upper)
        # Below a microgram a tonne, what the depletion model gives is its solver's rounding.
        present = actual[:, 1:] > 1e-6
        heat = 100 * np.abs(estimate[:, 0] / actual[:, 0] - 1)
        grams = 100 * np.abs(estimate[:, 1:][present] / actual[:, 1:][present] - 1)
        band = (0.92, 0.995) if name == "anywhere" else (None, None)
        rows += [
            check(f"{name}: in domain", ours["in_domain"].mean(), low=0.95),
            check(f"{name}: largest error of heat, %", heat.max(), high=0.5),
            check(f"{name}: median error of heat, %", np.median(heat)),
            check(f"{name}: 99th percentile error of grams, %", np.quantile(grams, 0.99)),
            check(f"{name}: coverage of heat", covered[:, 0].mean(), *band),
            check(f"{name}: coverage of grams", covered[:, 1:][present].mean(), *band),
        ]
    return pd.DataFrame(rows)
