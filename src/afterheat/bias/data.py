"""A simulated measurement campaign, shaped like that of Shama et al. (2023), with known truth.

True heat is the depletion model's under hidden errors: one draw of nuclear data for all, one
design error for each reactor type, and one more for each assembly. The rows give no history, so
the truth also departs from the typical one: by plant, and from one assembly to the next.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from afterheat.bias.physics import RESULTS, calculate, inputs_of, own_heat, perturbed_heat
from afterheat.bias.settings import DataSettings
from afterheat.core.arrays import FloatArray
from afterheat.core.tables import write_table
from afterheat.depletion.records import records_of


class Group(NamedTuple):
    """Assemblies of one kind, measured in one place. Pairs are ranges."""

    facility: str
    reactor_type: str
    share: float
    lattices: tuple[str, ...]
    uranium_kg: tuple[float, float]
    burnup_MWd_kgU: tuple[float, float]
    cooling_years: tuple[float, float]
    # Assumed: the measurement's sd (W) at no heat, and its growth with the heat.
    noise: tuple[float, float]


GROUPS = (
    Group("A", "PWR", 34 / 98, ("15x15", "17x17"), (430, 465), (19, 51), (10, 27), (2.8, 0.0074)),
    Group(
        "A", "BWR", 50 / 98, ("8x8", "9x9", "10x10"), (174, 185), (15, 47), (10, 27), (1.9, 0.0033)
    ),
    Group("B", "PWR", 14 / 98, ("14x14",), (360, 390), (27, 39), (3, 8), (2.8, 0.006)),
)


class Deviations(NamedTuple):
    """Rows' nominal heat in W, and its relative changes by (draw, row)."""

    nominal: FloatArray
    nuclear: FloatArray
    design: FloatArray


def draw_fleet(count: int, prefix: str, rng: np.random.Generator) -> pd.DataFrame:
    """Assemblies in the groups' shares, with the facility that would measure each."""
    edges = np.round(count * np.cumsum([0, *(group.share for group in GROUPS)])).astype(int)
    parts = []
    for group, size in zip(GROUPS, np.diff(edges), strict=True):
        burnup = rng.uniform(*group.burnup_MWd_kgU, size)
        part = {
            "facility": group.facility,
            "reactor_type": group.reactor_type,
            "lattice": rng.choice(group.lattices, size),
            # Fuel is enriched for the burnup that it is meant to reach.
            "enrichment_wt_pct": 1.5 + 0.05 * burnup + rng.uniform(-0.6, 0.6, size),
            "burnup_MWd_kgU": burnup,
            "cooling_years": rng.uniform(*group.cooling_years, size),
            "uranium_kg": rng.uniform(*group.uranium_kg, size),
        }
        parts.append(pd.DataFrame(part))
    fleet = pd.concat(parts, ignore_index=True).round(3)
    fleet.insert(0, "assembly_id", [f"{prefix}{number:03d}" for number in range(1, count + 1)])
    return fleet


def draw_rows(settings: DataSettings, rng: np.random.Generator) -> pd.DataFrame:
    """The campaign's measurements, then the applications. Repeats follow within three years."""
    fleet = draw_fleet(settings.assemblies, "M", rng)
    # As at Clab, some assemblies are measured again and again, and most only once.
    favourites = fleet[fleet["facility"] == "A"].sample(frac=0.4, random_state=rng)
    repeats = favourites.sample(settings.measurements - len(fleet), replace=True, random_state=rng)
    repeats["cooling_years"] += rng.uniform(0.01, 3, len(repeats))
    measured = pd.concat([fleet, repeats.round(3)]).sort_values(["assembly_id", "cooling_years"])
    return pd.concat([measured, draw_fleet(settings.applications, "U", rng)], ignore_index=True)


def deviations(rows: pd.DataFrame, draws: int, rng: np.random.Generator) -> Deviations:
    """Draws of the hidden errors, apart from any that a study makes with its own seed."""
    return Deviations(*perturbed_heat(rows, None, draws, int(rng.integers(2**31)))[:3])


def shared_truth(
    rows: pd.DataFrame, errors: Deviations, settings: DataSettings, rng: np.random.Generator
) -> FloatArray:
    """Heat in W under one campaign's shared errors, before each assembly's own."""
    nuclear = errors.nuclear[rng.integers(len(errors.nuclear))]
    design = _one_draw_for_each(rows["reactor_type"], errors.design, rng)
    return errors.nominal * (1 + nuclear) * (1 + settings.shared_design * design)


def unsaid_factors(rows: pd.DataFrame, rng: np.random.Generator) -> FloatArray:
    """How far what the rows leave unsaid moves their heat. A plant is a facility and a lattice."""
    results = calculate(records_of(inputs_of(rows)))[:, 0]
    units = {"shared": rows["facility"] + rows["lattice"], "own": rows["assembly_id"]}
    change = np.zeros(len(rows))
    for kind, names in units.items():
        codes, distinct = pd.factorize(names)
        sd = results[:, RESULTS.index(f"unsaid_{kind}_sd")]
        change += sd * rng.standard_normal(len(distinct))[codes]
    return np.exp(change)


def measure(
    rows: pd.DataFrame,
    shared: FloatArray,
    errors: Deviations,
    settings: DataSettings,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The rows with `true_W`, and with what their facility would read."""
    true = shared * (1 + _one_draw_for_each(rows["assembly_id"], errors.design, rng))
    sd = stated_sd(rows, errors.nominal)
    facility, names = pd.factorize(rows["facility"])
    gain = 1 + rng.normal(0, settings.calorimeter_sd_pct / 100, len(names))[facility]
    read = rng.normal(true * gain, sd)
    benchmarks = rows["assembly_id"].iloc[: settings.measurements]
    enough = benchmarks[benchmarks.map(benchmarks.value_counts()) >= settings.misreadings]
    if len(enough):
        misread = np.flatnonzero(benchmarks == rng.choice(enough.unique()))[: settings.misreadings]
        read[misread] *= 1 - settings.misreading_pct / 100
    return rows.assign(measured_W=read, measurement_sd_W=sd, true_W=true)


def stated_sd(rows: pd.DataFrame, heat: FloatArray) -> FloatArray:
    """The standard deviation, in W, of each row's measurement noise."""
    noise = {(group.facility, group.reactor_type): group.noise for group in GROUPS}
    keys = zip(rows["facility"], rows["reactor_type"], strict=True)
    floor, growth = np.transpose([noise[key] for key in keys])
    return floor + growth * heat


def _one_draw_for_each(names: pd.Series, draws: FloatArray, rng: np.random.Generator) -> FloatArray:
    codes, distinct = pd.factorize(names)
    return draws[rng.integers(len(draws), size=len(distinct))[codes], np.arange(len(names))]


def make_data(settings: DataSettings, seed: int, folder: Path) -> None:
    """Write the simulated campaign: `benchmarks.csv`, and `applications.csv` with true heats.

    The second code is the depletion model on JEFF's yields and decay data.
    """
    rng = np.random.default_rng(seed)
    rows = draw_rows(settings, rng)
    errors = deviations(rows, settings.draws, rng)
    shared = shared_truth(rows, errors, settings, rng)
    rows = measure(rows, shared * unsaid_factors(rows, rng), errors, settings, rng)
    benchmarks = rows.iloc[: settings.measurements].drop(columns="true_W")
    benchmarks["second_calculated_W"] = own_heat(benchmarks, None, "JEFF")
    write_table(benchmarks.round(3), folder / "benchmarks.csv")
    write_table(rows.iloc[settings.measurements :].round(3), folder / "applications.csv")
