"""The built-in cells, run and cooled by the depletion model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from afterheat.bram.ratios import INPUTS, PLUTONIUM, UNIT, element_of
from afterheat.bram.settings import Settings
from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError
from afterheat.depletion.cells import Cell, graphite_cell, light_water_cell
from afterheat.depletion.chain import SECONDS_PER_YEAR, evaluation_named, nuclides
from afterheat.depletion.designs import DESIGNS, TYPICAL
from afterheat.depletion.histories import History, through_burnups
from afterheat.depletion.inventory import Inventory, inventory_of
from afterheat.depletion.limits import RANGES

COOLING_YEARS = (0.003, 100.0)  # after zero
GRAPHITE_K, PITCH_CM = 650.0, 20.0
NOMINAL = np.zeros(6)


def specific_power_W_gU(settings: Settings) -> float:
    """The mean power of the cell that the settings name."""
    if (reactor := settings.reactor) is None:
        return settings.data.specific_power_W_gU
    return reactor.specific_power_W_gU or TYPICAL[reactor.reactor_type].specific_power_W_gU


def operation(
    burnups: Sequence[float] | FloatArray,
    settings: Settings,
    scores: FloatArray = NOMINAL,
    relative_power: float = 1.0,
) -> tuple[Cell, History]:
    """The cell that the settings name, and a history through the ascending burnups.

    `scores` move power, temperature, pitch, burnup and, in light water, the coolant (a PWR's
    boron, a BWR's void) and the enrichment, by so many standard deviations.
    """
    data, reactor, boron_ppm = settings.data, settings.reactor, 0.0
    power, temperature, pitch, burnup, coolant, enrichment = scores
    widening = np.exp(pitch * data.pitch_sd)
    if reactor is None:
        kelvin = GRAPHITE_K + temperature * data.temperature_sd_K
        cell = graphite_cell(pitch_cm=PITCH_CM * widening, graphite_temperature_K=kelvin)
    else:
        kind, lattice, sd = reactor.reactor_type, reactor.lattice, data.light_water
        if lattice not in DESIGNS[kind]:
            raise InputError(
                f"Setting bram.reactor.lattice: a {kind} has {', '.join(DESIGNS[kind])}, "
                f"not {lattice!r}."
            )
        typical, boils = TYPICAL[kind], kind == "BWR"
        boron_ppm = 0.0 if boils else typical.boron_ppm + coolant * sd.boron_sd_ppm
        wt_pct = reactor.enrichment_wt_pct * np.exp(enrichment * sd.enrichment_sd)
        cell = light_water_cell(
            kind,
            lattice,
            np.clip(wt_pct, *RANGES["enrichment_wt_pct"]),
            fuel_temperature_K=typical.fuel_temperature_K + temperature * sd.fuel_temperature_sd_K,
            void_fraction=typical.void_fraction + boils * coolant * sd.void_sd,
            pitch_mm=DESIGNS[kind][lattice].pitch * widening,
        )
    watts = specific_power_W_gU(settings) * relative_power * np.exp(power * data.power_sd)
    ends = np.exp(burnup * data.burnup_sd) * np.asarray(burnups)
    return cell, through_burnups(ends, np.clip(watts, *RANGES["specific_power_W_gU"]), boron_ppm)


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
    """Grams (..., times, nuclides) of inventories of any shape."""
    decays = np.outer(years, decay_per_year(names))
    # So little is left after 20 mean lives that the solver's rounding would show.
    alone = fuel.grams(names)[..., None, :] * np.exp(-decays)
    return np.where(decays > 20, alone, fuel.cooled(years).grams(names))


def log_amounts(fuel: Inventory, names: Sequence[str]) -> FloatArray:
    """Log grams of the nuclides, then of all plutonium."""
    plutonium = fuel.grams([name for name in fuel.nuclides if element_of(name) == PLUTONIUM])
    return np.log(np.concatenate([fuel.grams(names), plutonium.sum(-1, keepdims=True)], axis=-1))
