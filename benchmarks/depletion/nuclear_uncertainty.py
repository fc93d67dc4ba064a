"""The uncertainty that nuclear data give to decay heat, beside Shama et al. (2023), section 5.2.

That paper draws cross sections and yields, not decay data, and finds under 1% on average.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.core.reference import reference_file
from afterheat.depletion.calorimetry import REFERENCE, read_calorimetry
from afterheat.depletion.cells import light_water_cell
from afterheat.depletion.draws import draw_nuclear_data
from afterheat.depletion.histories import typical_history
from afterheat.depletion.inventory import Inventory
from afterheat.depletion.sampling import sample
from benchmarks.harness import check

_DRAWS = 400
_AS_THE_PAPER = "cross sections and yields"
_SOURCES = {
    "cross sections": ["cross_sections"],
    "yields": ["yields"],
    "decay data": ["decay"],
    _AS_THE_PAPER: ["cross_sections", "yields"],
    "all": ["cross_sections", "yields", "decay"],
}
# The four whose variance the paper divides among nuclides. The file misreads its C64 as CG64.
_ASSEMBLIES = ("Ringhals 2 I09", "Ringhals 1 8327", "Ringhals 2 F32", "Point Beach CG64")
_SHARES = {
    "Sr-90 and Y-90": ["Sr90", "Y90"],
    "Cs-137 and Ba-137m": ["Cs137", "Ba137m"],
    "Cs-134": ["Cs134"],
    "Pu-238": ["Pu238"],
    "Am-241": ["Am241"],
    "Cm-244": ["Cm244"],
}


def _fuel(row: pd.Series, sources: list[str]) -> Inventory:
    """Each draw's fuel when the assembly was measured, after a typical history."""
    cell = light_water_cell(row["reactor_type"], row["lattice"], row["enrichment_wt_pct"])
    history = typical_history(row["reactor_type"], row["burnup_MWd_kgU"])
    runs = sample(cell, history, draw_nuclear_data(_DRAWS, 0, sources))
    return runs.discharge.cooled(row["cooling_years"])


def _sd_pct(heat: FloatArray) -> float:
    return 100 * heat.std(ddof=1) / heat.mean()


def nuclear_uncertainty(folder: Path) -> pd.DataFrame:
    table, rows = read_calorimetry(reference_file(REFERENCE)), []
    first = table.sort_values("cooling_years").drop_duplicates("assembly_id")
    for name in _ASSEMBLIES:
        row = first.set_index("assembly_id").loc[name]
        fuels = {label: _fuel(row, sources) for label, sources in _SOURCES.items()}
        rows += [
            check(f"{name}: sd from {label}, %", _sd_pct(fuel.decay_heat_W_tU))
            for label, fuel in fuels.items()
        ]
        fuel = fuels[_AS_THE_PAPER]
        actinides = [n for n in fuel.emitters if re.search(r"2\d\d", n)]
        for label, names in ({"actinides": actinides} | _SHARES).items():
            covariance = np.cov(fuel.watts(names).sum(1), fuel.decay_heat_W_tU)
            share = 100 * covariance[0, 1] / covariance[1, 1]
            rows.append(check(f"{name}: share of the variance in {label}, %", share))

    # Every sixth by burnup, of the facilities that the paper takes.
    spread = first[first["facility"] != "HEDL"].sort_values("burnup_MWd_kgU")
    spread = spread[spread["facility"].eq("Clab") | spread["reactor_type"].eq("PWR")][2::6]
    sds = [
        _sd_pct(_fuel(row, _SOURCES[_AS_THE_PAPER]).decay_heat_W_tU) for _, row in spread.iterrows()
    ]
    name = f"{len(sds)} assemblies: mean sd from {_AS_THE_PAPER}, %"
    return pd.DataFrame([*rows, check(name, float(np.mean(sds)), 0.5, 1.5)])
