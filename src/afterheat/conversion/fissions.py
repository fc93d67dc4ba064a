"""How much fission an inventory shows, whatever its file says of power.

Capture and decay turn one heavy atom into another, and only fission removes one. So the heavy
atoms lost count the fissions, and each gives about 200 MeV. Where a list of nuclides lacks a
capture product, some of the loss is capture, and the count becomes a range.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.constants import Avogadro, electron_volt

from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.nuclides import ELEMENTS

# Codes take from 193 to 212 MeV for a fission, by nuclide and by whether they count captures.
TOLERANCE = 1.1
MWD_PER_MOLE = 200e6 * electron_volt * Avogadro / 1e6 / 86_400
# Where a burnup has to be estimated. With captures, U-235 gives about 202 and Pu-239 about 210.
ESTIMATED_MEV = 205
MWD_PER_GRAM = ESTIMATED_MEV / 200 * MWD_PER_MOLE / 237

_HEAVY_METALS = ELEMENTS[ELEMENTS.index("Th") :]
_WITH_DAUGHTERS = ELEMENTS[ELEMENTS.index("Tl") :]
# Long-lived, and absent from nature.
_FISSION_MARKERS = ["Sr90", "Tc99", "Cs135", "Cs137"]
# Decay into nuclides that a chain lacks looks like fission at up to this power.
_DECAY_MW_PER_GRAM = 0.02e-6


class FissionEnergy(NamedTuple):
    """The least and the most energy, in MWd, of each interval between two steps."""

    least: FloatArray
    most: FloatArray

    def summed(self) -> "FissionEnergy":
        return FissionEnergy(self.least.cumsum(), self.most.cumsum())

    def allows(self, stated: FloatArray, factor: float, floor: float) -> bool:
        """Whether every stated energy is in its range, widened by a factor and then a floor."""
        low, high = self.least / factor - floor, np.maximum(self.most, 0) * factor + floor
        return bool(((low <= stated) & (stated <= high)).all())

    def under_power(self, floor: float) -> BoolArray:
        return self.least > floor


def fission_energy(grams: pd.DataFrame, days: FloatArray) -> FissionEnergy:
    """From a step-by-nuclide table."""
    heavy = _of_elements(grams, _WITH_DAUGHTERS).fillna(0)
    lost = -(heavy / [mass_number(name) for name in heavy]).diff().iloc[1:]

    def lost_of(*names: str) -> FloatArray:
        return np.maximum(lost.filter(names).sum(axis=1).to_numpy(), 0)

    most = lost.sum(axis=1).to_numpy()
    # Each unlisted product, with the most of its parents' loss that capture can explain.
    captures = {
        "U233": lost_of("Th232", "Pa233"),
        "U236": 0.25 * lost_of("U235"),
        "Pu239": lost_of("U238", "Np239"),
        "Pu241": 0.4 * lost_of("U238", "Np239", "Pu239", "Pu240") * ("Pu239" in lost),
    }
    least = most - sum(share for product, share in captures.items() if product not in lost)
    decay = _DECAY_MW_PER_GRAM * heavy_metal_grams(grams)[0] * np.diff(days)
    return FissionEnergy(np.maximum(least * MWD_PER_MOLE - decay, 0), most * MWD_PER_MOLE)


def heavy_metal_grams(grams: pd.DataFrame) -> FloatArray:
    """The thorium and heavier elements at each step."""
    return _of_elements(grams, _HEAVY_METALS).sum(axis=1).to_numpy(float)


def is_irradiated(grams: pd.DataFrame) -> bool:
    """Whether the first step holds the fission products of about 0.03 MWd/kg or more."""
    return bool((grams.iloc[0].filter(_FISSION_MARKERS) > 1e-6 * heavy_metal_grams(grams)[0]).any())


def mass_number(nuclide: str) -> int:
    return int(re.findall(r"\d+", nuclide)[0])


def name_of(protons: int, nucleons: int, state: int) -> str | None:
    """A nuclide's name; None for a whole element, or a code's own bookkeeping."""
    if not 1 <= protons <= min(nucleons, len(ELEMENTS)):
        return None
    return f"{ELEMENTS[protons - 1]}{nucleons}{('', 'm', f'm{state}')[min(state, 2)]}"


def _of_elements(grams: pd.DataFrame, elements: tuple[str, ...]) -> pd.DataFrame:
    return grams[[name for name in grams if re.sub(r"\d.*", "", name) in elements]]
