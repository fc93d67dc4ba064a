"""Destructive assays of Takahama-3 fuel (JAERI, through the OECD/NEA's SFCOMPO)."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import k0

from afterheat.core.reference import reference_file
from afterheat.core.study.plots import new_figure
from afterheat.depletion.cells import Cell, light_water_cell
from afterheat.depletion.designs import TYPICAL
from afterheat.depletion.histories import Cycle
from afterheat.depletion.inventory import Inventory
from afterheat.depletion.irradiation import irradiate
from benchmarks.harness import check

_TOLERANCE_PCT = {"U235": 3, "Pu239": 3, "Cm244": 10, "Cs134": 10} | dict.fromkeys(
    ("Pu238", "Pu240", "Pu241", "Pu242"), 5
)
_SAMARIUM_YEARS = 3.96

# Assumed, in pitches from the assembly's centre: the two rods, and an eighth of the tubes.
_RODS = {"SF95": (8, 8), "SF97": (8, 0)}
_TUBES = ((0, 0), (3, 0), (6, 0), (3, 3), (6, 3), (5, 5))
_THERMAL_DIFFUSION_LENGTH_PITCHES = 2.0 / 1.26


def average_rod(rod: str, enrichment: float) -> Cell:
    """As NEA/NSC/DOC(2013)1, appendix B, specifies for SF97-4; read from a second-hand copy."""
    cell = light_water_cell(
        "PWR", "17x17", enrichment, pellet_diameter_mm=8.05, fuel_density_g_cm3=10.07
    )
    return replace(cell, uranium_wt_pct={"U234": 0.04, "U235": enrichment})


def outer_rod(rod: str, enrichment: float) -> Cell:
    """Both rods stood in the outermost row, and so saw less of the guide tubes' water.

    Neutrons that a tube moderates spread as K0(r/L). The rod's share of the tubes is that sum
    at its own place, over its mean at all the rods.
    """
    x, y = np.abs(np.mgrid[-8:9, -8:9].reshape(2, -1))
    is_tube = np.array([(max(pair), min(pair)) in _TUBES for pair in zip(x, y, strict=True)])
    places = (np.mgrid[-8:9, -8:9].reshape(2, -1) * [[1], [1j]]).sum(0)
    neighbours = 17 * (np.mgrid[-1:2, -1:2].reshape(2, -1) * [[1], [1j]]).sum(0)
    tubes = np.add.outer(places[is_tube], neighbours).ravel()
    rods = np.r_[complex(*_RODS[rod]), places[~is_tube]]
    gain = k0(np.abs(rods[:, None] - tubes) / _THERMAL_DIFFUSION_LENGTH_PITCHES).sum(1)
    share, cell = gain[0] / gain[1:].mean(), average_rod(rod, enrichment)
    bypass = cell.bypass and replace(cell.bypass, area_cm2=share * cell.bypass.area_cm2)
    return replace(cell, bypass=bypass, bypass_share=share * cell.bypass_share)


def discharged(rows: pd.DataFrame, cell: Callable[[str, float], Cell]) -> Inventory:
    """The calculated fuel of the sample that these rows of the assays measure."""
    sample, burnup, enrichment = rows.iloc[0][["SampleRef", "Burnup", "Enrichment"]]
    rod = sample.split("|")[2]
    periods = pd.read_csv(reference_file("assays/takahama3_SF97-4_history.csv"))["days"].tolist()
    # The assembly of rod SF95 left after two of the three cycles.
    periods = periods[:3] if rod == "SF95" else periods
    days, outages = periods[::2], [*periods[1::2], 0]
    power, boron = 1000 * burnup / sum(days), TYPICAL["PWR"].boron_ppm
    history = tuple(
        Cycle(power * length / 1000, power, boron, outage)
        for length, outage in zip(days, outages, strict=True)
    )
    return irradiate(cell(rod, enrichment), history).discharge


def _errors(rows: pd.DataFrame, cell: Callable[[str, float], Cell]) -> pd.Series:
    """Calculated over measured, in per cent from one, for the nuclides of one sample."""
    fuel = discharged(rows, cell)
    later = fuel.cooled(_SAMARIUM_YEARS)

    def milligrams_per_gram(name: str) -> float:
        # Pu-239 was reported with the Np-239 that becomes it.
        names = ["Pu239", "Np239"] if name == "Pu239" else [name]
        return (later if name.startswith("Sm") else fuel).grams(names).sum() / 1000

    return 100 * (rows["Isotope"].map(milligrams_per_gram) / rows["Concentration"] - 1)


def takahama(folder: Path) -> pd.DataFrame:
    assays = pd.read_csv(reference_file("assays/takahama3.csv")).sort_values("Isotope")
    # The model has neither gadolinia nor the leakage at a rod's tip.
    assays = assays[(assays["Fuel type"] == "UO2") & ~assays["SampleRef"].str.endswith("|1")]
    for cell in (outer_rod, average_rod):
        by_sample = [_errors(rows, cell) for _, rows in assays.groupby("SampleRef")]
        assays[cell.__name__] = pd.concat(by_sample)
    means = assays.groupby("Isotope")[["outer_rod", "average_rod"]].mean()

    figure, axes = new_figure(size=(11, 4.5))
    axes.scatter(assays["Isotope"], assays["outer_rod"], s=9, label="sample")
    axes.scatter(means.index, means["outer_rod"], marker="_", s=150, label="mean")
    axes.set(ylabel="Calculated over measured, % from one", title="Takahama-3, nine samples")
    axes.tick_params(axis="x", rotation=90)
    axes.legend()
    figure.savefig(folder / "takahama.png")

    rows = []
    for name, (outer, average) in means.iterrows():
        size = _TOLERANCE_PCT.get(name)
        limits = (-size, size) if size else (None, None)
        row = check(f"{name}, mean % from measured", outer, *limits)
        rows.append(row | {"as_the_average_rod": average})
    return pd.DataFrame(rows)
