"""The data stage: a built-in cell over burnup, cooling time and power, and its uncertainty."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.bram.ratios import INPUTS, PLUTONIUM, element_of
from afterheat.bram.settings import Settings
from afterheat.bram.simulator import (
    COOLING_YEARS,
    NOMINAL,
    cooled_grams,
    cooled_table,
    decay_per_year,
    log_amounts,
    operation,
    specific_power_W_gU,
)
from afterheat.core.arrays import FloatArray
from afterheat.depletion.chain import nuclides
from afterheat.depletion.draws import draw_nuclear_data
from afterheat.depletion.histories import Cycle
from afterheat.depletion.inventory import Inventory, inventory_of
from afterheat.depletion.irradiation import irradiate
from afterheat.depletion.limits import RANGES
from afterheat.depletion.sampling import sample

DEPLETION_FILE, DISCHARGE_FILE = "depletion.csv", "discharge.csv"
CHANGES_FILE, BY_POWER_FILE = "changes.parquet", "by_power.parquet"
DRAW, LIBRARY, SLOPE = "draw", "library", "burnup"
RELATIVE_POWER = "relative_power"
# Elements that have two or more lasting isotopes and that stay in the waste, if only as traces.
ELEMENTS = "Rb Sr Zr Mo Ru Pd Cd Sn Te Cs Ba Ce Nd Sm Eu Gd U Pu Am"
SHORTEST_HALF_LIFE_YEARS = 0.7
LEAST_G_TU = 1e-4  # at the highest burnup
# Where the errors are tabulated, in MWd/kgU.
GRAPHITE_BURNUPS, LIGHT_WATER_BURNUPS = (0.03, 0.1, 0.3, 1.0, 3.0), (3, 8, 15, 24, 34, 45, 58, 72)
TYPICAL_COOLING_YEARS, LAST_DAYS = 10.0, 21.0
# The power and burnup of a core's coolest and hottest fuel that is followed, over their mean.
LEAST_SHARE, PEAK = 0.1, 4.0


def make_data(settings: Settings, seed: int, folder: Path) -> None:
    """Write the surrogates' training table, its errors and powers, and one whole inventory."""
    burnups = np.geomspace(*settings.cell_burnups_MWd_kgU, settings.data.burnups)
    # A run to each burnup, not one through them all, whose time steps would depend on the grid.
    runs = [irradiate(*operation([burnup], settings)) for burnup in burnups]
    everything = nuclides().names
    discharged = inventory_of(everything, [run.discharge.grams(everything) for run in runs])
    # Only light-water fuel is burnt far enough to hold curium.
    names = _tracked(discharged, ELEMENTS.split() + ["Cm"] * bool(settings.reactor))
    table = cooled_table(burnups, discharged, names, settings.data.cooling_times)
    table.to_csv(folder / DEPLETION_FILE, index=False, float_format="%.8g")
    _changes(names, settings, seed).to_parquet(folder / CHANGES_FILE, index=False)
    _by_power(names, settings).to_parquet(folder / BY_POWER_FILE, index=False)
    typical = runs[2 * len(runs) // 3].discharge
    inventory = pd.DataFrame({"nuclide": everything, "g_tU": typical.grams(everything)})
    inventory.to_csv(folder / DISCHARGE_FILE, index=False, float_format="%.8g")


def _tracked(discharged: Inventory, elements: list[str]) -> list[str]:
    names = [name for name in discharged.nuclides if element_of(name) in elements]
    lasting = decay_per_year(names) < np.log(2) / SHORTEST_HALF_LIFE_YEARS
    grams = discharged.grams(names)
    kept = lasting & (grams[-1] >= LEAST_G_TU) & (grams[0] > 0)
    return np.array(names)[kept].tolist()


def _changes(names: list[str], settings: Settings, seed: int) -> pd.DataFrame:
    """Log changes at a few burnups: for each draw, for JEFF's library, and per log burnup."""
    burnups = LIGHT_WATER_BURNUPS if settings.reactor else GRAPHITE_BURNUPS
    count = settings.data.draws

    def logs(fuel: Inventory) -> FloatArray:
        return log_amounts(fuel.cooled(TYPICAL_COOLING_YEARS), names)

    def run(scores: FloatArray, evaluation: str = "ENDF/B") -> FloatArray:
        return logs(irradiate(*operation(burnups, settings, scores), evaluation).cycle_ends)

    def ending(score: float) -> FloatArray:
        cell, history = operation(burnups, settings)
        factor = np.exp(score * settings.data.power_sd)
        parts = tuple(part for cycle in history for part in _with_last_weeks(cycle, factor))
        return logs(irradiate(cell, parts).cycle_ends)[1::2]

    nominal = run(NOMINAL)
    differences = [run(step) - run(-step) for step in np.eye(len(NOMINAL))]
    slopes = np.array([*differences, ending(1) - ending(-1)]) / 2
    scores = np.random.default_rng(seed).standard_normal((count, len(slopes)))
    nuclear = sample(*operation(burnups, settings), nuclear=draw_nuclear_data(count, seed))
    draws = logs(nuclear.cycle_ends) - nominal + np.tensordot(scores, slopes, axes=1)
    lower = logs(irradiate(*operation(np.exp(-0.02) * np.array(burnups), settings)).cycle_ends)
    changes = np.concatenate([draws, [run(NOMINAL, "JEFF") - nominal, (nominal - lower) / 0.02]])
    table = pd.DataFrame(changes.reshape(-1, len(names) + 1), columns=[*names, PLUTONIUM])
    labels = {
        "kind": np.repeat([DRAW] * count + [LIBRARY, SLOPE], len(burnups)),
        INPUTS[0]: np.tile(np.array(burnups, float), len(changes)),
    }
    return pd.concat([pd.DataFrame(labels), table.astype("float32")], axis=1)


def _with_last_weeks(cycle: Cycle, factor: float) -> tuple[Cycle, Cycle]:
    """The cycle in two, ending at another power. That sets the Pm-149 which becomes Sm-149."""
    power = cycle.specific_power_W_gU
    last = min(LAST_DAYS * power / 1000, cycle.burnup_MWd_kgU / 2)
    power = np.clip(factor * power, *RANGES["specific_power_W_gU"])
    return (
        replace(cycle, burnup_MWd_kgU=cycle.burnup_MWd_kgU - last),
        replace(cycle, burnup_MWd_kgU=last, specific_power_W_gU=power),
    )


def _by_power(names: list[str], settings: Settings) -> pd.DataFrame:
    """Log grams on a coarse grid of power, burnup and cooling time, for an uneven core's parts."""
    least, most = np.array(RANGES["specific_power_W_gU"]) / specific_power_W_gU(settings)
    powers = np.geomspace([max(LEAST_SHARE, least), 1], [1, min(PEAK, most)], 3)
    low, high = settings.cell_burnups_MWd_kgU
    burnups = np.geomspace(low, min(PEAK * high, RANGES["burnup_MWd_kgU"][1]), 24)
    axes = np.unique(powers), burnups, np.append(0, np.geomspace(*COOLING_YEARS, 19))
    runs = [irradiate(*operation(burnups, settings, relative_power=power)) for power in axes[0]]
    grams = np.array([cooled_grams(run.cycle_ends, axes[2], names) for run in runs])
    rows = pd.MultiIndex.from_product(axes, names=[RELATIVE_POWER, *INPUTS])
    table = pd.DataFrame(grams.reshape(len(rows), -1), rows, names)
    total = table[[name for name in names if element_of(name) == PLUTONIUM]].sum(axis=1)
    return np.log(pd.concat([table, total.rename(PLUTONIUM)], axis=1)).reset_index()
