"""Neutrons and photons of Takahama-3's sample SF97-4, beside ORIGEN 2.2 (simulated)."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.core.reference import reference_file
from afterheat.core.study.plots import new_figure
from afterheat.depletion.chain import nuclides
from afterheat.depletion.inventory import inventory_of
from afterheat.depletion.sources import GAMMA_EDGES_MEV, gamma_source, neutron_source
from benchmarks.depletion.takahama import average_rod, discharged, outer_rod
from benchmarks.harness import check

_YEARS = {"at discharge": 0.0, "after 3.96 years": 3.96}
# The output's last tables have a column for each of those times.
_TWO_COLUMNS = r" +(\d\.\d{5}E[+-]\d\d) (\d\.\d{5}E[+-]\d\d) *$"


def _rows(text: str, label: str) -> list[tuple[str, FloatArray]]:
    found = re.findall(rf"^[ 0] ?({label}){_TWO_COLUMNS}", text, re.MULTILINE)
    return [(name, np.array(values, float)) for name, *values in found]


def source_terms(folder: Path) -> pd.DataFrame:
    """ORIGEN's library is for an assembly's average rod, so that rod carries the target.

    ORIGEN's own grams are also put through our sources, to tell these from the depletion.
    """
    text = reference_file("source_terms/origen22_SF97-4_tape6.txt").read_text("latin-1")
    alpha_n, fission, total = (values for _, values in _rows(text, "ACTUAL"))
    concentrations = text[: text.rindex("(ALPHA,N) NEUTRON SOURCE")]
    grams: dict[str, float] = {}
    for label, values in _rows(concentrations, r"[A-Z]{1,2} *\d+M?"):
        name = label.replace(" ", "").capitalize()
        if name in nuclides().index:
            grams[name] = grams.get(name, 0) + values[0]

    assays = pd.read_csv(reference_file("assays/takahama3.csv"))
    sample, years = assays[assays["SampleRef"].str.endswith("SF97|4")], list(_YEARS.values())
    measured = grams | (1000 * sample.set_index("Isotope")["Concentration"]).to_dict()
    fuels = {
        "the average rod": discharged(sample, average_rod),
        "the rod at its place": discharged(sample, outer_rod),
        "ORIGEN's grams": inventory_of(grams, list(grams.values())),
        "the measured grams": inventory_of(measured, list(measured.values())),
    }
    rows = []
    for label, fuel in fuels.items():
        ours = neutron_source(fuel.cooled(years))
        limits = (-15, 15) if label in ("the average rod", "ORIGEN's grams") else ()
        ratios = [("neutrons", ours.total / total, limits)]
        if label == "ORIGEN's grams":
            # The parts have no target: these limits guard against regression.
            ratios += [
                ("spontaneous fission", ours.spontaneous_fission / fission, (-10, 10)),
                ("(alpha,n)", ours.alpha_n / alpha_n, (-20, 20)),
            ]
        rows += [
            check(f"{label}: {what} {when}, % from ORIGEN", 100 * (value - 1), *bounds)
            for what, values, bounds in ratios
            for when, value in zip(_YEARS, values, strict=True)
        ]

    # For each of three kinds of nuclide: a table of photons, and one of their energy per watt.
    middles = (GAMMA_EDGES_MEV[1:] + GAMMA_EDGES_MEV[:-1]) / 2
    tables = [values[1] for _, values in _rows(text, r"\d\.\d{5}E[+-]\d\d")]
    theirs = np.reshape(tables, (3, 2, len(middles)))[:, 0].sum(0) * middles
    figure, axes = new_figure()
    axes.stairs(theirs, GAMMA_EDGES_MEV.clip(0.01), baseline=None, label="ORIGEN 2.2")
    by_group = {"lower_MeV": GAMMA_EDGES_MEV[:-1], "origen_MeV_per_s": theirs}
    for label in ("the average rod", "ORIGEN's grams"):
        energy = by_group[label] = gamma_source(fuels[label].cooled(years[1])).MeV_per_s
        name = f"{label}: photon energy after 3.96 years, % from ORIGEN"
        rows.append(check(name, 100 * (energy.sum() / theirs.sum() - 1), -15, 15))
    ours_by_group, edges = by_group["the average rod"], GAMMA_EDGES_MEV.clip(0.01)
    axes.stairs(ours_by_group, edges, baseline=None, label="Afterheat", linestyle="--")
    axes.set(xscale="log", yscale="log", title="SF97-4 after 3.96 years")
    axes.set(xlabel="Photon energy, MeV", ylabel="MeV/s per tonne in the group")
    axes.legend()
    figure.savefig(folder / "photons.png")
    pd.DataFrame(by_group).to_csv(folder / "photons.csv", index=False)
    return pd.DataFrame(rows)
