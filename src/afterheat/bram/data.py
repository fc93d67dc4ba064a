"""The data stage: the graphite cell over burnup and cooling time, and its uncertainty."""

from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.bram.ratios import INPUTS, PLUTONIUM, element_of
from afterheat.bram.settings import DataSettings
from afterheat.bram.simulator import NOMINAL, cooled_table, decay_per_year, log_amounts, operation
from afterheat.core.arrays import FloatArray
from afterheat.depletion.chain import nuclides
from afterheat.depletion.draws import draw_nuclear_data
from afterheat.depletion.inventory import Inventory, inventory_of
from afterheat.depletion.irradiation import irradiate
from afterheat.depletion.sampling import sample

DEPLETION_FILE, SPREAD_FILE, DISCHARGE_FILE = "depletion.csv", "spread.parquet", "discharge.csv"
DRAW, LIBRARY = "draw", "library"
# Elements that have two or more lasting isotopes and that stay in the waste, if only as traces.
ELEMENTS = "Rb Sr Zr Mo Ru Pd Cd Sn Te Cs Ba Ce Nd Sm Eu Gd U Pu Am"
SHORTEST_HALF_LIFE_YEARS = 0.7
LEAST_G_TU = 1e-4  # at the highest burnup
SPREAD_BURNUPS = (0.03, 0.1, 0.3, 1.0, 3.0)
TYPICAL_BURNUP, TYPICAL_COOLING_YEARS = 0.3, 10.0


def make_data(settings: DataSettings, seed: int, folder: Path) -> None:
    """Write the surrogates' training table, the spread of each nuclide, and one whole inventory."""
    burnups = np.geomspace(*settings.burnup_MWd_kgU, settings.burnups)
    # A run to each burnup, not one through them all, whose time steps would depend on the grid.
    runs = [irradiate(*operation([burnup], settings, NOMINAL)) for burnup in burnups]
    everything = nuclides().names
    discharged = inventory_of(everything, [run.discharge.grams(everything) for run in runs])
    names = _tracked(discharged)
    table = cooled_table(burnups, discharged, names, settings.cooling_times)
    table.to_csv(folder / DEPLETION_FILE, index=False, float_format="%.8g")
    _spread(names, settings, seed).to_parquet(folder / SPREAD_FILE, index=False)
    typical = irradiate(*operation([TYPICAL_BURNUP], settings, NOMINAL)).discharge
    inventory = pd.DataFrame({"nuclide": everything, "g_tU": typical.grams(everything)})
    inventory.to_csv(folder / DISCHARGE_FILE, index=False, float_format="%.8g")


def _tracked(discharged: Inventory) -> list[str]:
    names = [name for name in discharged.nuclides if element_of(name) in ELEMENTS.split()]
    lasting = decay_per_year(names) < np.log(2) / SHORTEST_HALF_LIFE_YEARS
    grams = discharged.grams(names)
    kept = lasting & (grams[-1] >= LEAST_G_TU) & (grams[0] > 0)
    return np.array(names)[kept].tolist()


def _spread(names: list[str], settings: DataSettings, seed: int) -> pd.DataFrame:
    """Log changes at a few burnups: a row for each draw, and one for JEFF in place of ENDF/B."""

    def logs(fuel: Inventory) -> FloatArray:
        return log_amounts(fuel.cooled(TYPICAL_COOLING_YEARS), names)

    def run(scores: FloatArray, evaluation: str = "ENDF/B") -> FloatArray:
        return logs(irradiate(*operation(SPREAD_BURNUPS, settings, scores), evaluation).cycle_ends)

    nominal = run(NOMINAL)
    slopes = np.array([(run(step) - run(-step)) / 2 for step in np.eye(len(NOMINAL))])
    scores = np.random.default_rng(seed).standard_normal((settings.draws, len(slopes)))
    cell, history = operation(SPREAD_BURNUPS, settings, NOMINAL)
    nuclear = sample(cell, history, nuclear=draw_nuclear_data(settings.draws, seed))
    draws = logs(nuclear.cycle_ends) - nominal + np.tensordot(scores, slopes, axes=1)
    changes = np.concatenate([draws, [run(NOMINAL, "JEFF") - nominal]])
    table = pd.DataFrame(changes.reshape(-1, len(names) + 1), columns=[*names, PLUTONIUM])
    labels = {
        "kind": np.repeat([DRAW] * settings.draws + [LIBRARY], len(SPREAD_BURNUPS)),
        INPUTS[0]: np.tile(SPREAD_BURNUPS, len(changes)),
    }
    return pd.concat([pd.DataFrame(labels), table.astype("float32")], axis=1)
