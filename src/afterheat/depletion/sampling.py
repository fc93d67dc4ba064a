"""One history under many draws, without a spectrum for each.

Only a few parameters move the spectrum. One full calculation for each of them gives the slope
of every one-group cross section at every step. A draw then takes its cross sections from those
slopes, and Bateman's equations are solved for it in full.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError
from afterheat.depletion.bateman import transmutation
from afterheat.depletion.cells import Cell
from afterheat.depletion.chain import Constants, evaluation_named, nuclides
from afterheat.depletion.draws import (
    DESIGN_PARAMETERS,
    NuclearDraws,
    draw_nuclear_data,
    perturbed_cell,
    perturbed_steps,
)
from afterheat.depletion.histories import History, check_history, steps_of
from afterheat.depletion.inventory import Inventory, at_discharge, at_shutdown
from afterheat.depletion.irradiation import Irradiation, follow, fresh_fuel
from afterheat.depletion.spectrum import Lattice

# fmt: off
_SHAPE_THE_SPECTRUM = (
    "fission U235", "capture U235", "capture U238", "fission Pu239", "capture Pu239",
    "capture Pu240", "fission Pu241", "capture Pu242", "capture Rh103", "capture Xe131",
    "capture Xe135", "capture Nd145", "capture Sm150", "capture Sm152",
)
# fmt: on
_SHAPE_IT_IN_MOX_TOO = ("capture Pu238", "capture Pu241", "capture Am241", "capture Am243")
_LOG_STEP = 0.01


@dataclass(frozen=True)
class Sample:
    """What `sample` gives.

    Attributes
    ----------
    nominal
        The calculation with nothing perturbed.
    cycle_ends
        Each draw's fuel at the end of each cycle [draw, cycle].
    discharge
        Each draw's fuel at the end of the last [draw].
    """

    nominal: Irradiation
    cycle_ends: Inventory
    discharge: Inventory


def spectrum_of(cell: Cell) -> str:
    """The nearest of the spectra in which the covariances were collapsed."""
    if cell.reactor_type == "graphite":
        return "graphite"
    return "mox" if cell.plutonium_wt_pct else "light_water"


def sample(
    cell: Cell,
    history: History,
    nuclear: NuclearDraws | None = None,
    design: pd.DataFrame | None = None,
    *,
    evaluation: str = "ENDF/B",
    direct: bool = False,
) -> Sample:
    """Deplete a cell under each draw of nuclear data, of design parameters, or of both together.

    Parameters
    ----------
    cell, history
        As for `irradiate`.
    nuclear
        From `draw_nuclear_data`. Its cross sections are those for this cell's kind of spectrum.
    design
        From `draw_design`, for PWR and BWR cells. With `nuclear`, as many draws as it has.
    evaluation : {"ENDF/B", "JEFF"}
        Used without `nuclear`, which brings its own.
    direct
        Solve each draw's own spectra, which takes ten times as long.

    Returns
    -------
    Sample
    """
    check_history(history)
    if nuclear is None:
        nuclear = draw_nuclear_data(0 if design is None else len(design), 0, (), evaluation)
    design = _checked(design, cell, len(nuclear))
    evaluation, constants, steps = nuclear.evaluation, nuclear.constants, steps_of(history)
    evaluated = evaluation_named(evaluation).constants

    def calculate(
        scores: Mapping[str, float], factors: FloatArray | None = None, data: Constants = evaluated
    ) -> Irradiation:
        lattice = Lattice(perturbed_cell(cell, scores) if scores else cell, factors)
        return follow(lattice, perturbed_steps(steps, scores), evaluation, data)

    drawn = nuclear.by_spectrum[spectrum_of(cell)]
    nominal, log_factors = calculate({}), np.log(drawn)
    slopes, moves = [np.zeros_like(nominal.cross_sections)], [np.zeros(len(nuclear))]
    if not direct:
        for name in design:
            slopes.append(np.log(calculate({name: 1.0}).cross_sections / nominal.cross_sections))
            moves.append(design[name].to_numpy())
        shaping = _SHAPE_THE_SPECTRUM + (_SHAPE_IT_IN_MOX_TOO if cell.plutonium_wt_pct else ())
        for reaction in map(nuclides().reactions.index, shaping):
            if log_factors[:, reaction].any():
                factors = np.exp(_LOG_STEP * (np.arange(log_factors.shape[1]) == reaction))
                change = calculate({}, factors).cross_sections / (nominal.cross_sections * factors)
                slopes.append(np.log(change) / _LOG_STEP)
                moves.append(log_factors[:, reaction])

    system, by_parameter, ends, rates = transmutation(evaluation), np.stack(slopes, axis=-1), [], []
    for draw, move in enumerate(np.transpose(moves)):
        scores = dict(zip(design.columns, design.to_numpy()[draw], strict=True))
        own = Constants(*(values[draw] for values in constants))
        own_steps = perturbed_steps(steps, scores)
        if direct:
            run = calculate(scores, drawn[draw], own)
            barns, moles = run.cross_sections, run.cycle_ends.amounts
        else:
            barns = nominal.cross_sections * np.exp(log_factors[draw] + by_parameter @ move)
            fresh = fresh_fuel(perturbed_cell(cell, scores) if scores else cell)
            moles = system.replay(fresh, own, own_steps, barns)
        ends.append(moles)
        rates.append(at_shutdown(moles[-1], evaluation, own, own_steps, barns[-1]).reaction_rates)
    amounts, days = np.array(ends), nominal.discharge.days_at_power
    return Sample(
        nominal,
        at_discharge(amounts, evaluation, constants),
        at_discharge(amounts[:, -1], evaluation, constants, np.array(rates), days),
    )


def _checked(design: pd.DataFrame | None, cell: Cell, draws: int) -> pd.DataFrame:
    if not draws:
        raise InputError("Give at least one draw, of nuclear data or of design parameters.")
    if design is None:
        return pd.DataFrame(index=range(draws))
    if cell.bypass is None:
        raise InputError("Design parameters are drawn for PWR and BWR cells only.")
    if len(design) != draws:
        raise InputError(f"There are {draws} draws of nuclear data but {len(design)} of design.")
    if unknown := set(design) - set(DESIGN_PARAMETERS):
        raise InputError(f"{min(unknown)!r} is not one of {', '.join(DESIGN_PARAMETERS)}.")
    if not (design.abs() <= 3).all(axis=None):
        raise InputError("Design parameters are standard scores, from -3 to 3.")
    return design
