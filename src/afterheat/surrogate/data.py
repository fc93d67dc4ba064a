"""The data stage: runs of the depletion model.

The paper's experiment varies five inputs on one assembly's history, as the paper does with CASMO5.
The registered model learns `deplete` itself, design by design.
"""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import qmc

from afterheat.core.arrays import FloatArray
from afterheat.core.errors import AfterheatWarning
from afterheat.core.parallel import parallel_map
from afterheat.core.tables import write_table
from afterheat.depletion.cells import light_water_cell
from afterheat.depletion.designs import DESIGNS
from afterheat.depletion.heat import estimate_heat
from afterheat.depletion.histories import C20, History, stretched
from afterheat.depletion.irradiation import irradiate
from afterheat.depletion.table import deplete
from afterheat.surrogate.cooling import PAPER_YEARS, heat_name
from afterheat.surrogate.sampling import perturbed, probabilities, saltelli_probabilities
from afterheat.surrogate.settings import DataSettings, Distribution

REACTOR_TYPE, LATTICE = "PWR", "15x15"
# Albà et al. (2023), table 1.
RANGES = {
    "enrichment_wt_pct": (1.5, 5.5),
    "burnup_MWd_kgU": (5.0, 70.0),
    "fuel_temperature_K": (750.0, 950.0),
    "boron_ppm": (100.0, 1000.0),
    "outage_days": (50.0, 3200.0),
}
INPUTS = list(RANGES)
# All but a trace of what feeds one of these by decay is among them, so they decay on their own.
# fmt: off
NUCLIDES = [
    "Th230", "Th234", "Pa233", "U233", "U234", "U235", "U236", "U237", "U238", "Np237", "Np238",
    "Np239", "Pu238", "Pu239", "Pu240", "Pu241", "Pu242", "Am241", "Am242", "Am242m", "Am243",
    "Cm242", "Cm243", "Cm244", "Cm245", "Cm246", "Cs137", "Sr90",
]
# fmt: on
GRID_YEARS = np.geomspace(1, 100_000, 36)

_GRAMS = [f"{nuclide}_g_tU" for nuclide in NUCLIDES]
PAPER_OUTPUTS = [*(heat_name(years) for years in PAPER_YEARS), *_GRAMS]
# The registered model learns heat on the grid, from which any cooling time can be interpolated.
MODEL_OUTPUTS = [*(heat_name(years) for years in GRID_YEARS), *_GRAMS]

_BATCH_ROWS = 50


def simulate(x: FloatArray, history: History = C20) -> pd.DataFrame:
    """The inputs and every output, for rows of `INPUTS`. `history` is scaled to each row."""
    batches = np.array_split(x, -(-len(x) // _BATCH_ROWS))
    runs = parallel_map(partial(_simulate_batch, history=history), batches, "Depleting")
    return pd.concat(runs, ignore_index=True)


def _simulate_batch(x: FloatArray, history: History) -> pd.DataFrame:
    times = {heat_name(years): years for years in sorted([*GRID_YEARS, *PAPER_YEARS])}
    rows = []
    for enrichment, burnup, kelvin, boron, outage in x:
        cell = light_water_cell(REACTOR_TYPE, LATTICE, enrichment, fuel_temperature_K=kelvin)
        discharge = irradiate(cell, stretched(history, burnup, boron, outage)).discharge
        heat = discharge.cooled(list(times.values())).decay_heat_W_tU
        rows.append([*heat, *discharge.grams(NUCLIDES)])
    return pd.DataFrame(np.hstack([x, rows]), columns=[*INPUTS, *times, *_GRAMS])


TRAINING_FILE, ANALYSES_FILE = "training.parquet", "analyses.parquet"
DESIGNS_FILE = "designs.parquet"
_EVERY_DESIGN = {
    "enrichment_wt_pct": RANGES["enrichment_wt_pct"],
    "burnup_MWd_kgU": RANGES["burnup_MWd_kgU"],
    "specific_power_W_gU": (10.0, 50.0),
    "fuel_temperature_K": (700.0, 1000.0),
    # Past this, and past the highest void, `deplete` leaves its tables and is twenty times slower.
    "outage_days": (0.0, 1500.0),
}
# What the registered model covers, by reactor type.
DESIGN_RANGES = {
    "PWR": _EVERY_DESIGN | {"boron_ppm": (0.0, 1000.0)},
    "BWR": _EVERY_DESIGN | {"void_fraction": (0.0, 0.75)},
}
# Heat changes fastest at the low end of these, so their training rows crowd there, by this power.
_CROWDING = {"burnup_MWd_kgU": 1.4, "specific_power_W_gU": 1.4, "outage_days": 2.0}
MONTE_CARLO, SOBOL = "Monte Carlo", "Sobol"
# In the order of `INPUTS`. The paper does not give C01's history, so an assumed modern assembly,
# with a higher burnup and short outages, takes its place.
ANALYSED = {
    "C20": (3.095, 35.72, 887.0, 310.75, 2068.0),
    "high burnup": (4.2, 52.0, 820.0, 600.0, 165.0),
}


def make_data(settings: DataSettings, seed: int, folder: Path) -> None:
    """Uniform draws over table 1's ranges, each analysed assembly's runs, and each design's."""
    low, high = np.array(list(RANGES.values())).T
    x = np.random.default_rng(seed).uniform(low, high, (settings.rows, len(INPUTS)))
    write_table(simulate(x), folder / TRAINING_FILE)
    plan = analysis_plan(settings, seed)
    runs = simulate(plan[INPUTS].to_numpy())
    write_table(plan.join(runs[PAPER_OUTPUTS]), folder / ANALYSES_FILE)
    parts = [
        depleted(design_rows(rows, seed + held_out, for_training=not held_out)).assign(
            held_out=held_out
        )
        for held_out, rows in ((False, settings.design_rows), (True, settings.design_rows // 8))
    ]
    write_table(pd.concat(parts, ignore_index=True), folder / DESIGNS_FILE)


def design_rows(rows: int, seed: int, for_training: bool = False) -> pd.DataFrame:
    """So many assemblies of each design, over `DESIGN_RANGES`.

    An interpolant is weakest at the edges, so training rows crowd there, and some lie on them.
    """
    rng, tables = np.random.default_rng(seed), []
    for kind, ranges in DESIGN_RANGES.items():
        low, high = np.array(list(ranges.values())).T
        for lattice in DESIGNS[kind]:
            unit = qmc.Halton(len(ranges), rng=rng).random(rows)
            if for_training:
                unit = np.clip(0.5 - 0.53 * np.cos(np.pi * unit), 0, 1)
                unit **= [_CROWDING.get(name, 1) for name in ranges]
            table = pd.DataFrame(low + (high - low) * unit, columns=list(ranges))
            tables.append(table.assign(reactor_type=kind, lattice=lattice))
    return pd.concat(tables, ignore_index=True)


def depleted(assemblies: pd.DataFrame) -> pd.DataFrame:
    """The assemblies with `MODEL_OUTPUTS` from `deplete`, and so with its defaults."""
    discharged = assemblies.assign(cooling_years=0.0)
    heat = estimate_heat(discharged, cooling_years=GRID_YEARS).heat_W_tU
    # Its warning is that heat is left empty at discharge, where only grams are wanted.
    with warnings.catch_warnings(action="ignore", category=AfterheatWarning):
        grams = deplete(discharged, nuclides=NUCLIDES)[_GRAMS]
    return assemblies.join(pd.DataFrame(np.hstack([heat, grams]), assemblies.index, MODEL_OUTPUTS))


def analysis_plan(settings: DataSettings, seed: int) -> pd.DataFrame:
    """The inputs of each assembly's Monte Carlo and Sobol' runs: independent and normal."""
    distributions = dict.fromkeys(INPUTS, Distribution(relative_sd=settings.relative_sd))
    designs = {
        MONTE_CARLO: probabilities(INPUTS, (), settings.draws, seed),
        SOBOL: saltelli_probabilities(len(INPUTS), settings.sobol_samples, seed),
    }
    parts = []
    for assembly, values in ANALYSED.items():
        nominal = dict(zip(INPUTS, np.array(values)[:, None], strict=True))
        for analysis, p in designs.items():
            labels = {"assembly": assembly, "analysis": analysis}
            parts.append(pd.DataFrame(labels | perturbed(nominal, distributions, p, {})))
    return pd.concat(parts, ignore_index=True)
