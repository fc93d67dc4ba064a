"""What a tonne of initial heavy metal has become, and its activity and heat as it cools."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np
from numpy.typing import ArrayLike

from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError
from afterheat.core.nuclides import nuclide_name
from afterheat.depletion import short_lived
from afterheat.depletion.bateman import decay_matrix
from afterheat.depletion.chain import (
    AVOGADRO,
    JOULES_PER_MOLE_EV,
    SECONDS_PER_YEAR,
    Constants,
    evaluation_named,
    nuclides,
)
from afterheat.depletion.cram import evolve_each
from afterheat.depletion.histories import Step
from afterheat.depletion.limits import SHORTEST_COOLING_FOR_HEAT_YEARS, check_range


def positions(wanted: Iterable[str], known: Sequence[str]) -> list[int]:
    """Where each nuclide stands in `known`, however it is spelt."""
    found = []
    for text in wanted:
        name = nuclide_name(text)
        if name is None:
            raise InputError(f"{text!r} is not a nuclide. Write it as U235, Cs-137 or Am242m.")
        if name not in known:
            raise InputError(
                f"The depletion model does not follow {name}. It follows the actinides, their "
                "daughters and the fission products that live longer than a day."
            )
        found.append(known.index(name))
    return found


def watts_per_mole(evaluation: str, decay_per_s: FloatArray, decay_eV: FloatArray) -> FloatArray:
    """Each nuclide's heat, with that of its short-lived daughters."""
    decays = evaluation_named(evaluation).short_lived_decays
    own, daughters = decay_eV[..., : len(decays)], decay_eV[..., len(decays) :]
    return decay_per_s * (own + daughters @ decays.T) * JOULES_PER_MOLE_EV


@dataclass(frozen=True)
class Inventory:
    """Inventories per tonne of initial heavy metal, in an array of any shape.

    `irradiate`, `sample` and `inventory_of` make them. `cooled` gives later ones. `grams`,
    `moles`, `watts` and `becquerels` take nuclides' names, and have one axis more.

    Attributes
    ----------
    decay_heat_W_tU, activity_Bq_tU
        NaN in the first hour of cooling. Without the reaction rates at shutdown, which an
        inventory from another source lacks, they are NaN in the first year.
    """

    evaluation: str
    amounts: FloatArray  # moles [..., nuclide]
    decay_per_s: FloatArray  # these three broadcast against `amounts`
    decay_eV: FloatArray
    cooling_years: FloatArray
    reaction_rates: FloatArray | None = None  # at shutdown, in mol/s [..., reaction]
    days_at_power: FloatArray | float = inf  # since the last outage

    @property
    def nuclides(self) -> tuple[str, ...]:
        return nuclides().names

    @property
    def emitters(self) -> tuple[str, ...]:
        """The nuclides with a heat and an activity: short-lived daughters such as Ba137m too."""
        return evaluation_named(self.evaluation).emitters

    def cooled(self, years: ArrayLike) -> "Inventory":
        """The inventories so many years later, with the axes of `years` last."""
        times = np.asarray(years, float)
        shape, count = self.amounts.shape[:-1], len(self.nuclides)
        new_axes = (..., *[None] * times.ndim, slice(None))
        cooling = self.cooling_years[new_axes] + times[..., None]
        check_range(cooling_years=times.min(initial=0))
        check_range(cooling_years=cooling.max(initial=0))
        rates = np.broadcast_to(self.decay_per_s, self.amounts.shape)
        amounts = evolve_each(
            decay_matrix(self.evaluation),
            rates.reshape(-1, count).copy(),
            times.ravel() * SECONDS_PER_YEAR,
            self.amounts.reshape(-1, count).copy(),
        )
        return replace(
            self,
            amounts=amounts.reshape(*shape, *times.shape, count),
            decay_per_s=self.decay_per_s[new_axes],
            decay_eV=self.decay_eV[new_axes],
            cooling_years=cooling,
            reaction_rates=None if self.reaction_rates is None else self.reaction_rates[new_axes],
            days_at_power=np.asarray(self.days_at_power)[new_axes[:-1]],
        )

    def moles(self, names: Iterable[str]) -> FloatArray:
        return self.amounts[..., positions(names, self.nuclides)]

    def grams(self, names: Iterable[str]) -> FloatArray:
        at = positions(names, self.nuclides)
        return self.amounts[..., at] * nuclides().mass_u[at]

    def becquerels(self, names: Iterable[str]) -> FloatArray:
        return self._moles_per_s()[..., positions(names, self.emitters)] * AVOGADRO

    def watts(self, names: Iterable[str]) -> FloatArray:
        """Each nuclide's own heat, without its daughters'."""
        at = positions(names, self.emitters)
        return self._moles_per_s()[..., at] * self.decay_eV[..., at] * JOULES_PER_MOLE_EV

    @property
    def activity_Bq_tU(self) -> FloatArray:
        return self._moles_per_s().sum(-1) * AVOGADRO + self._added(short_lived.becquerels)

    @property
    def decay_heat_W_tU(self) -> FloatArray:
        heat = watts_per_mole(self.evaluation, self.decay_per_s, self.decay_eV)
        return (self._cool_enough() * heat).sum(-1) + self.short_lived_heat_W_tU

    @property
    def short_lived_heat_W_tU(self) -> FloatArray | float:
        """The part of the heat that the chain misses by passing through short-lived nuclides."""
        return self._added(short_lived.watts)

    def _added(self, quantity: Callable[..., FloatArray]) -> FloatArray | float:
        years = self.cooling_years[..., 0]
        if self.reaction_rates is None or years.min(initial=1) >= 1:
            return 0.0
        return quantity(self.evaluation, self.reaction_rates, years, self.days_at_power)

    def _cool_enough(self) -> FloatArray:
        shortest = 1.0 if self.reaction_rates is None else SHORTEST_COOLING_FOR_HEAT_YEARS
        return np.where(self.cooling_years < shortest, np.nan, self.amounts)

    def _moles_per_s(self) -> FloatArray:
        followed = self._cool_enough() * self.decay_per_s
        in_equilibrium = followed @ evaluation_named(self.evaluation).short_lived_decays
        return np.concatenate([followed, in_equilibrium], axis=-1)


def at_discharge(
    amounts: FloatArray,
    evaluation: str,
    constants: Constants,
    reaction_rates: FloatArray | None = None,
    days_at_power: FloatArray | float = inf,
) -> Inventory:
    """From moles [..., nuclide]. Draws of the constants belong to the first axis."""
    between = (..., *[None] * (amounts.ndim - constants.decay_per_s.ndim), slice(None))
    decay_per_s, decay_eV = constants.decay_per_s[between], constants.decay_eV[between]
    shutdown = reaction_rates, days_at_power
    return Inventory(evaluation, amounts, decay_per_s, decay_eV, np.zeros(1), *shutdown)


def at_shutdown(
    amounts: FloatArray,
    evaluation: str,
    constants: Constants,
    steps: Sequence[Step],
    cross_sections: FloatArray,
) -> Inventory:
    """From moles [..., nuclide] after these steps, and the last one's cross sections."""
    start = max(at for at, step in enumerate(steps) if step.idle_days or not at)
    power = 1000 * steps[-1].burnup_MWd_kgU / steps[-1].days
    rates = short_lived.reaction_rates(amounts, cross_sections, power)
    return at_discharge(amounts, evaluation, constants, rates, sum(s.days for s in steps[start:]))


def inventory_of(names: Iterable[str], grams: ArrayLike, evaluation: str = "ENDF/B") -> Inventory:
    """Fuel at discharge from another source, to cool with the model's decay data.

    Parameters
    ----------
    names
        Nuclides, such as `Cs137`.
    grams : shape (..., len(names))
        Per tonne of initial heavy metal.
    evaluation
        Whose decay data: `ENDF/B` or `JEFF`.

    Returns
    -------
    Inventory
    """
    chain, given = nuclides(), np.asarray(grams, float)
    amounts = np.zeros((*given.shape[:-1], len(chain.names)))
    amounts[..., positions(names, chain.names)] = given
    return at_discharge(amounts / chain.mass_u, evaluation, evaluation_named(evaluation).constants)
