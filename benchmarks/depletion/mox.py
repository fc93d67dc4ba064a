"""A 17x17 MOX assembly beside SCALE's result for it (simulated)."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.core.nuclides import ELEMENTS
from afterheat.core.reference import reference_file
from afterheat.depletion.cells import light_water_cell
from afterheat.depletion.chain import SECONDS_PER_DAY, nuclides
from afterheat.depletion.designs import PLUTONIUM_VECTOR
from afterheat.depletion.histories import through_burnups
from afterheat.depletion.inventory import inventory_of
from afterheat.depletion.irradiation import irradiate
from benchmarks.harness import check

REFERENCE = "mox/mox_w17x17-e10v50_ORIGAMI.ii.json"
# Inferred from a file that stands beside it in its repository.
_POWER_W_G, _BORON_PPM = 40.0, 630.0
# The file's first time past 50 MWd/kg.
_LAST_BURNUP = 51.0
_YEARS = (5, 50)


def _scale() -> tuple[FloatArray, pd.DataFrame]:
    """Burnups, and grams per tonne of the followed nuclides at each."""
    file = json.loads(reference_file(REFERENCE).read_text(encoding="utf-8"))
    (case,) = file["responses"].values()
    ids = file["definitions"]["nuclideVectors"][case["nuclideVectorHash"]]
    # An id is the isomer, then three digits of Z and three of A.
    names = [f"{ELEMENTS[int(i[1:4]) - 1]}{int(i[4:])}{'m' * int(i[0])}" for i in ids]
    moles = pd.DataFrame(case["amount"], columns=names).T.groupby(level=0).sum().T
    grams = moles.reindex(columns=nuclides().names, fill_value=0.0) * nuclides().mass_u
    burnups = np.array(case["time"]) / SECONDS_PER_DAY * _POWER_W_G / 1000
    kept = burnups <= _LAST_BURNUP
    return burnups[kept], grams[kept]


def mox(folder: Path) -> pd.DataFrame:
    """The largest difference in each isotope up to 51 MWd/kg, and that of the last fuel's heat.

    The file has no cooling, so SCALE's inventory is cooled with Afterheat's decay data.
    """
    burnups, theirs = _scale()
    fresh = theirs.iloc[0]
    vector = fresh[list(PLUTONIUM_VECTOR)]
    cell = light_water_cell(
        "PWR",
        "17x17",
        100 * fresh["U235"] / fresh[["U234", "U235", "U238"]].sum(),
        plutonium_wt_pct=vector.sum() / 1e4,
        plutonium_vector=vector.to_dict(),
    )
    run = irradiate(cell, through_burnups(burnups[1:], _POWER_W_G, _BORON_PPM))
    rows = []
    for name in (*PLUTONIUM_VECTOR, "Am243", "Cm244"):
        errors = 100 * (run.cycle_ends.grams([name])[:, 0] / theirs[name].to_numpy()[1:] - 1)
        targeted = name.startswith("Pu")
        # The others start from nothing, so their first differences say little.
        worst = max(errors, key=abs) if targeted else errors[-1]
        label = "largest difference" if targeted else "last difference"
        rows.append(check(f"{name}: {label}, %", worst, *((-8, 8) if targeted else (-25, 25))))
    reference = inventory_of(theirs.columns, theirs.iloc[-1]).cooled(_YEARS).decay_heat_W_tU
    errors = 100 * (run.discharge.cooled(_YEARS).decay_heat_W_tU / reference - 1)
    for years, error in zip(_YEARS, errors, strict=True):
        rows.append(check(f"heat after {years} years: difference, %", error, -5, 5))
    return pd.DataFrame(rows)
