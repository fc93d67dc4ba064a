"""Bateman's equations: the transmutation matrix, and a step at a given power.

Under irradiation the state has a few entries besides the nuclides. A fissioning nucleus becomes
a compound nucleus, one for each set of yields, which decays at once into the products: so the
yields stand in the matrix once, and not once for each actinide. The last entry sums the burnup.

A step is given by its burnup, not by its flux. A trial step with the heavy nuclides alone, which
costs a quarter as much as a whole one, finds the flux that gives that burnup.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from afterheat.core.arrays import FloatArray, IntArray
from afterheat.depletion.chain import (
    JOULES_PER_MOLE_EV,
    SECONDS_PER_DAY,
    Constants,
    evaluation_named,
    nuclides,
)
from afterheat.depletion.cram import Pattern, evolve, pattern
from afterheat.depletion.histories import Step

_COMPOUND_DECAY_PER_S = 1e3
_JOULES_PER_TONNE = 1e9 * SECONDS_PER_DAY  # at 1 MWd/kg

Terms = tuple[IntArray, IntArray, IntArray, FloatArray]  # rows, columns, rates, coefficients


def _transfers(made: FloatArray, parents: IntArray, first_rate: int) -> Terms:
    """Process i takes an atom from `parents[i]` and gives `made[i]` to each entry of the state."""
    net = made.copy()
    net[np.arange(len(parents)), parents] -= 1
    process, row = np.nonzero(net)
    return row, parents[process], first_rate + process, net[process, row]


@cache
def decay_matrix(evaluation: str, transposed: bool = False) -> Pattern:
    """The matrix of cooling, or of its adjoint. Its rates are the decay constants."""
    branching = evaluation_named(evaluation).branching
    rows, columns, rates, coefficients = _transfers(branching, np.arange(len(branching)), 0)
    if transposed:
        rows, columns = columns, rows
    return pattern(len(branching), rows, columns, rates, coefficients)


class _Trial(NamedTuple):
    """The heavy nuclides and the burnup: all that sets the flux."""

    matrix: Pattern
    entries: IntArray  # of the state
    targets: IntArray  # [reaction]
    released: FloatArray  # [reaction]


class Feedback(NamedTuple):
    """How a step's cross sections change if the fuel at its start is not the one expected."""

    watched: IntArray  # nuclides
    expected: FloatArray  # moles [step, watched]
    slopes: NDArray[np.float32]  # relative change per mole [step, watched, reaction]


class Transmutation:
    """The matrix of irradiation. Its rates are those of `fixed_rates`, then the reactions'."""

    def __init__(self, evaluation: str) -> None:
        chain, data = nuclides(), evaluation_named(evaluation)
        count, sets = len(chain.names), len(chain.yield_parents)
        heavy = int((chain.mass_u > 200).sum())
        self.size = count + sets + 1
        self.place = np.r_[:heavy, heavy + sets : count + sets]  # of each nuclide in the state
        compound = heavy + np.arange(sets)

        decays = np.zeros((count, self.size))
        decays[:, self.place] = data.branching
        products = np.zeros((len(chain.target), self.size))
        products[:, self.place] = data.reaction_products
        products[np.arange(len(products)), compound[chain.yields_of]] = chain.kind == "fission"
        products[:, -1] = chain.energy_eV * JOULES_PER_MOLE_EV / _JOULES_PER_TONNE
        self.released = products[:, -1].copy()  # MWd/kg per mole of reactions in a tonne
        self.targets = self.place[chain.target]

        parent, product = np.nonzero(data.constants.yields)
        first_yield = count + sets
        first_reaction = first_yield + data.constants.yields.size
        terms = [
            _transfers(decays, self.place, 0),
            _transfers(np.zeros((sets, self.size)), compound, count),
            (
                self.place[product],
                compound[parent],
                first_yield + parent * count + product,
                np.full(len(parent), _COMPOUND_DECAY_PER_S),
            ),
            _transfers(products, self.targets, first_reaction),
        ]
        rows, columns, rates, coefficients = map(np.concatenate, zip(*terms, strict=True))
        self.matrix = pattern(self.size, rows, columns, rates, coefficients)
        self.cooling = decay_matrix(evaluation)

        entries = np.r_[:heavy, self.size - 1]
        kept = np.isin(rows, entries) & (columns < heavy)
        among_heavy = np.minimum(rows[kept], heavy), columns[kept], rates[kept], coefficients[kept]
        self._trial = _Trial(pattern(heavy + 1, *among_heavy), entries, self.targets, self.released)

    def fixed_rates(self, constants: Constants) -> FloatArray:
        compound = np.full(len(constants.yields), _COMPOUND_DECAY_PER_S)
        return np.concatenate([constants.decay_per_s, compound, constants.yields.ravel()])

    def burn(
        self,
        moles: FloatArray,
        fixed_rates: FloatArray,
        cross_sections: FloatArray,
        days: float,
        burnup_MWd_kgU: float,
    ) -> FloatArray:
        """The moles per tonne after `days` in the constant flux that adds this burnup."""
        state = np.zeros(self.size)
        state[self.place] = moles
        step = cross_sections, days * SECONDS_PER_DAY, burnup_MWd_kgU
        return _burn(self.matrix, self._trial, state, fixed_rates, *step)[self.place]

    def replay(
        self,
        moles: FloatArray,
        constants: Constants,
        steps: Sequence[Step],
        cross_sections: FloatArray,
        feedback: Feedback | None = None,
    ) -> FloatArray:
        """Moles [cycle, nuclide] at each cycle's end, from cross sections [step, reaction]."""
        matrices = self.matrix, self._trial, self.cooling
        rates, schedule = self.fixed_rates(constants), np.array(steps, float)
        if feedback is None:
            feedback = Feedback(np.empty(0, int), np.empty((0, 0)), np.empty((0, 0, 0), np.float32))
        return _replay(*matrices, self.place, moles, rates, schedule, cross_sections, feedback)


@njit(cache=True)
def _burn(
    matrix: Pattern,
    trial: _Trial,
    state: FloatArray,
    fixed: FloatArray,
    cross_sections: FloatArray,
    seconds: float,
    burnup: float,
) -> FloatArray:
    flux = burnup / (seconds * (trial.released * cross_sections * state[trial.targets]).sum())
    rates = np.concatenate((fixed, flux * cross_sections))
    reached = evolve(trial.matrix, rates, seconds, state[trial.entries])[-1] / burnup
    # The first flux holds the power at the step's start only. Burnup grows as flux to the power
    # (final over mean power), and that exponent is close to `reached`.
    rates[len(fixed) :] *= reached ** (-1 / reached)
    return evolve(matrix, rates, seconds, state)


@njit(cache=True)
def _replay(
    matrix: Pattern,
    trial: _Trial,
    cooling: Pattern,
    place: IntArray,
    moles: FloatArray,
    fixed: FloatArray,
    steps: FloatArray,
    cross_sections: FloatArray,
    feedback: Feedback,
) -> FloatArray:
    after = np.empty((len(steps), len(moles)))
    for at in range(len(steps)):
        idle_days, days, burnup = steps[at, :3]
        if idle_days:
            moles = evolve(cooling, fixed, idle_days * SECONDS_PER_DAY, moles)
        state = np.zeros(len(matrix.diagonal))
        state[place] = moles
        barns = cross_sections[at].copy()
        for each, nuclide in enumerate(feedback.watched):
            barns *= 1 + feedback.slopes[at, each] * (moles[nuclide] - feedback.expected[at, each])
        moles = _burn(matrix, trial, state, fixed, barns, days * SECONDS_PER_DAY, burnup)[place]
        after[at] = moles
    return after[steps[:, -1] > 0]


transmutation = cache(Transmutation)


def decay(evaluation: str, moles: FloatArray, decay_per_s: FloatArray, days: float) -> FloatArray:
    return evolve(decay_matrix(evaluation), decay_per_s, days * SECONDS_PER_DAY, moles)
