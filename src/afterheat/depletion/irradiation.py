"""A history, step by step: the spectrum follows the fuel, and the fuel follows the spectrum."""

from dataclasses import dataclass

import numpy as np

from afterheat.core.arrays import FloatArray
from afterheat.depletion.bateman import decay, transmutation
from afterheat.depletion.cells import Cell
from afterheat.depletion.chain import Constants, evaluation_named, nuclides
from afterheat.depletion.histories import History, Step, check_history, steps_of
from afterheat.depletion.inventory import Inventory, at_discharge, at_shutdown
from afterheat.depletion.spectrum import Lattice


@dataclass(frozen=True)
class Irradiation:
    """The first four arrays are at the start, and then at the end of each step."""

    days: FloatArray
    burnup_MWd_kgU: FloatArray
    k_infinity: FloatArray
    momentary_cross_sections: FloatArray  # barns [start or end of a step, reaction]
    cross_sections: FloatArray  # barns, the mean over each step [step, reaction]
    cycle_ends: Inventory  # [cycle]
    discharge: Inventory


def fresh_fuel(cell: Cell) -> FloatArray:
    """Moles of each nuclide per tonne of heavy metal."""
    percents = {**cell.uranium_wt_pct, **cell.plutonium_wt_pct}
    grams = {name: 1e4 * percent for name, percent in percents.items()}
    grams |= {"U238": 1e6 - sum(grams.values()), "Co59": cell.cobalt_g_tU}
    chain = nuclides()
    moles = np.zeros(len(chain.names))
    moles[[chain.index[name] for name in grams]] = list(grams.values())
    return moles / chain.mass_u


def irradiate(cell: Cell, history: History, evaluation: str = "ENDF/B") -> Irradiation:
    """Deplete a cell through a history, solving for the neutron spectrum at every step.

    Parameters
    ----------
    cell
        From `light_water_cell` or `graphite_cell`.
    history
        A tuple of `Cycle`.
    evaluation
        Whose yields and decay data: `ENDF/B` or `JEFF`.

    Returns
    -------
    Irradiation
        Its `discharge` is the `Inventory` of a tonne of heavy metal at the end of the last cycle.
    """
    check_history(history)
    constants = evaluation_named(evaluation).constants
    return follow(Lattice(cell), steps_of(history), evaluation, constants)


def follow(
    lattice: Lattice, steps: list[Step], evaluation: str, constants: Constants
) -> Irradiation:
    """Predictor-corrector, at one spectrum a step.

    The predicted fuel gives the spectrum at the step's end; the step is repeated with the mean
    of the two spectra's cross sections, and the next step starts from the second.
    """
    system, moles = transmutation(evaluation), fresh_fuel(lattice.cell)
    rates = system.fixed_rates(constants)
    boron = steps[0].boron_ppm
    start = lattice.spectrum(moles, boron)
    spectra, means, cycle_ends = [start], [], []
    for step in steps:
        if step.idle_days:
            moles = decay(evaluation, moles, constants.decay_per_s, step.idle_days)
        if step.idle_days or step.boron_ppm != boron:
            boron = step.boron_ppm
            start = lattice.spectrum(moles, boron)
        predicted = system.burn(moles, rates, start.cross_sections, step.days, step.burnup_MWd_kgU)
        end = lattice.spectrum(predicted, boron)
        means.append((start.cross_sections + end.cross_sections) / 2)
        moles = system.burn(moles, rates, means[-1], step.days, step.burnup_MWd_kgU)
        start = end
        spectra.append(end)
        if step.ends_cycle:
            cycle_ends.append(moles)
    return Irradiation(
        days=np.cumsum([0, *(step.idle_days + step.days for step in steps)]),
        burnup_MWd_kgU=np.cumsum([0, *(step.burnup_MWd_kgU for step in steps)]),
        k_infinity=np.array([spectrum.k_infinity for spectrum in spectra]),
        momentary_cross_sections=np.array([spectrum.cross_sections for spectrum in spectra]),
        cross_sections=np.array(means),
        cycle_ends=at_discharge(np.array(cycle_ends), evaluation, constants),
        discharge=at_shutdown(moles, evaluation, constants, steps, means[-1]),
    )
