"""Destructive assays from four more PWRs and two BWRs (the OECD/NEA's SFCOMPO).

The table has no histories, void fractions or dates. So each sample is calculated as the average
rod of a typical assembly: this shows what a user who knows only enrichment and burnup can expect.
"""

from pathlib import Path

import pandas as pd

from afterheat.core.reference import reference_file
from afterheat.core.study.plots import new_figure
from afterheat.depletion.cells import light_water_cell
from afterheat.depletion.histories import typical_history
from afterheat.depletion.irradiation import irradiate
from benchmarks.harness import check

# Assumed: the nearest of the model's lattices. Neckarwestheim's is 18x18.
_LATTICES = {
    "Calvert Cliffs-1": "14x14",
    "Gösgen-1": "15x15",
    "Neckarwestheim-2": "17x17",
    "Vandellos-2": "17x17",
    "Fukushima-Daini-2": "8x8",
    "Forsmark-3": "10x10",
}
_ASSUMED_COOLING_YEARS = 5.0
# The date is unknown, so only what moves by at most 4% a year is compared.
# fmt: off
_COMPARED = (
    "U235", "U236", "Np237", "Pu238", "Pu239", "Pu240", "Pu241+Am241", "Pu242", "Am243", "Cm244",
    "Cs133", "Cs137", "Nd143", "Nd145", "Nd148", "Sm149", "Sm152", "Eu153",
)
# fmt: on
# Not a target, but a guard against regression: the largest median error, in per cent.
# Cm-244 is allowed twice as much, since it grows as the fourth power of burnup or faster.
_GUARD_PCT = {"PWR": 15, "BWR": 25, "BWR gadolinia rods": 35}


def _errors(rows: pd.DataFrame) -> pd.Series:
    """Calculated over measured, in per cent from one, for one sample."""
    reactor, kind, enrichment, burnup = rows.iloc[0][
        ["ReactorName", "ReactorType", "Enrichment", "Burnup"]
    ]
    cell = light_water_cell(kind, _LATTICES[reactor], enrichment)
    fuel = irradiate(cell, typical_history(kind, burnup)).discharge.cooled(_ASSUMED_COOLING_YEARS)
    measured = 1000 * rows.groupby("Isotope")["Concentration"].mean()
    parts = {label: label.split("+") for label in _COMPARED}
    ratios = {
        label: fuel.grams(names).sum() / measured.reindex(names).sum(skipna=False)
        for label, names in parts.items()
    }
    return 100 * (pd.Series(ratios) - 1)


def other_reactors(folder: Path) -> pd.DataFrame:
    """Medians and quartiles, since the table has a few gross errors. Every sample counts."""
    assays = pd.read_csv(reference_file("assays/more_reactors.csv"))
    gadolinia = assays["Fuel type"] == "UO2-Gd2O3"
    assays["fuel"] = assays["ReactorType"].mask(gadolinia, "BWR gadolinia rods")
    errors = assays.groupby(["fuel", "SampleRef"]).apply(_errors)
    errors.to_csv(folder / "errors_pct.csv")

    figure, panels = new_figure(3, 1, size=(11, 9))
    rows = []
    for axes, (fuel, guard) in zip(panels.flat, _GUARD_PCT.items(), strict=True):
        part = errors.loc[fuel]
        axes.boxplot([part[name].dropna() for name in part], tick_labels=list(part))
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set(
            title=f"{fuel}, {len(part)} samples",
            ylabel="% from measured (cut at ±70)",
            ylim=(-70, 70),
        )
        axes.tick_params(axis="x", labelsize=7)
        for name, values in part.dropna(axis=1, how="all").items():
            low, median, high = values.quantile([0.25, 0.5, 0.75])
            most = guard * (2 if name == "Cm244" else 1)
            row = check(f"{fuel}: {name}, median % from measured", median, -most, most)
            rows.append(row | {"samples": values.count(), "quartile_1": low, "quartile_3": high})
    figure.savefig(folder / "other_reactors.png")
    return pd.DataFrame(rows)
