"""The graphite cell, run and cooled by the depletion model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from afterheat.bram.ratios import INPUTS, PLUTONIUM, UNIT, element_of
from afterheat.bram.settings import DataSettings
from afterheat.core.arrays import FloatArray
from afterheat.depletion.cells import Cell, graphite_cell
from afterheat.depletion.chain import SECONDS_PER_YEAR, evaluation_named, nuclides
from afterheat.depletion.histories import History, through_burnups
from afterheat.depletion.inventory import Inventory, inventory_of

COOLING_YEARS = (0.003, 100.0)  # after zero
GRAPHITE_K, PITCH_CM = 650.0, 20.0
NOMINAL = np.zeros(4)


def operation(
    burnups: Sequence[float] | FloatArray, settings: DataSettings, scores: FloatArray
) -> tuple[Cell, History]:
    """The cell, and a history through the ascending burnups.

    `scores` move power, graphite temperature, pitch and burnup by so many standard deviations.
    """
    spreads = settings.power_sd, settings.temperature_sd_K, settings.pitch_sd, settings.burnup_sd
    power, kelvin, pitch, burnup = scores * spreads
    cell = graphite_cell(
        pitch_cm=PITCH_CM * np.exp(pitch), graphite_temperature_K=GRAPHITE_K + kelvin
    )
    watts = settings.specific_power_W_gU * np.exp(power)
    return cell, through_burnups(np.exp(burnup) * np.asarray(burnups), watts)


def decay_per_year(names: Sequence[str]) -> FloatArray:
    """Each nuclide's decay constant; zero for the plutonium total."""
    rates = dict(
        zip(nuclides().names, evaluation_named("ENDF/B").constants.decay_per_s, strict=True)
    )
    return SECONDS_PER_YEAR * np.array([rates.get(name, 0.0) for name in names])


def cooled_table(
    burnups: FloatArray, discharged: Inventory, names: Sequence[str], times: int
) -> pd.DataFrame:
    """A row for each burnup and cooling time, in grams per tonne of uranium.

    Each burnup has its own times, so that holding one out tests interpolation in both inputs.
    """
    parts, whole = [], discharged.grams(discharged.nuclides)
    for row, burnup in enumerate(burnups):
        shift = (row * (np.sqrt(5) - 1) / 2) % 1 - 0.5
        place = np.arange(times - 1.0)
        place[1:-1] += 0.9 * shift
        first, last = COOLING_YEARS
        years = np.append(0.0, first * (last / first) ** (place / place[-1]))
        grams = cooled_grams(inventory_of(discharged.nuclides, whole[row]), years, names)
        parts.append(np.column_stack([np.full(times, burnup), years, grams]))
    return pd.DataFrame(np.vstack(parts), columns=[*INPUTS, *(name + UNIT for name in names)])


def cooled_grams(fuel: Inventory, years: FloatArray, names: Sequence[str]) -> FloatArray:
    """Grams (times, nuclides) of one inventory."""
    decays = np.outer(years, decay_per_year(names))
    # So little is left after 20 mean lives that the solver's rounding would show.
    return np.where(
        decays > 20, fuel.grams(names) * np.exp(-decays), fuel.cooled(years).grams(names)
    )


def log_amounts(fuel: Inventory, names: Sequence[str]) -> FloatArray:
    """Log grams of the nuclides, then of all plutonium."""
    plutonium = fuel.grams([name for name in fuel.nuclides if element_of(name) == PLUTONIUM])
    return np.log(np.concatenate([fuel.grams(names), plutonium.sum(-1, keepdims=True)], axis=-1))
