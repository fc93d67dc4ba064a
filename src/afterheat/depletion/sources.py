"""The neutrons and photons that spent fuel emits, before any shielding or multiplication."""

from functools import cache
from typing import NamedTuple

import numpy as np

from afterheat.core.arrays import FloatArray
from afterheat.depletion import short_lived
from afterheat.depletion.chain import AVOGADRO, evaluation_named
from afterheat.depletion.inventory import Inventory
from afterheat.depletion.library import stored

# ORIGEN 2's eighteen groups.
GAMMA_EDGES_MEV = np.array(
    [0, 0.02, 0.03, 0.045, 0.07, 0.1, 0.15, 0.3, 0.45, 0.7, 1, 1.5, 2, 2.5, 3, 4, 6, 8, 11]
)


class NeutronSource(NamedTuple):
    """Neutrons per second, by origin.

    Attributes
    ----------
    spontaneous_fission
        Mostly of curium.
    alpha_n
        From (α,n) reactions with the O-17 and O-18 of oxide fuel.
    """

    spontaneous_fission: FloatArray
    alpha_n: FloatArray

    @property
    def total(self) -> FloatArray:
        """Both together."""
        return self.spontaneous_fission + self.alpha_n


class GammaSource(NamedTuple):
    """Gamma rays and X-rays. The last axis is the group, between the `GAMMA_EDGES_MEV`.

    Attributes
    ----------
    photons_per_s
        The number of photons.
    MeV_per_s
        Their energy. Over a group's middle energy, it gives the number that ORIGEN prints.
    """

    photons_per_s: FloatArray
    MeV_per_s: FloatArray


def neutron_source(fuel: Inventory) -> NeutronSource:
    """The neutrons that oxide fuel emits.

    Fissions that these neutrons go on to cause are not counted, nor the delayed neutrons of the
    first minutes.

    Parameters
    ----------
    fuel
        Of any shape, after any cooling.

    Returns
    -------
    NeutronSource
        Per second and tonne of initial heavy metal, in the shape of `fuel`.
    """
    per_decay = _per_decay(fuel.evaluation, "neutrons")
    return NeutronSource(*(_becquerels(fuel) @ origin for origin in per_decay))


def gamma_source(fuel: Inventory) -> GammaSource:
    """The photons that fuel emits, by energy group.

    They come from decay and spontaneous fission. Bremsstrahlung, which adds to the low groups,
    is not counted.

    Parameters
    ----------
    fuel
        Of any shape.

    Returns
    -------
    GammaSource
        Per second and tonne of initial heavy metal, in the shape of `fuel` with the groups last.
        NaN where the fuel has cooled too little to have a decay heat.
    """
    emitted = np.tensordot(_becquerels(fuel), _per_decay(fuel.evaluation, "photons"), (-1, 1))
    if fuel.reaction_rates is not None:
        years = fuel.cooling_years[..., 0]
        emitted += short_lived.photons(
            fuel.evaluation, fuel.reaction_rates, years, fuel.days_at_power
        )
    emitted[np.isnan(fuel.decay_heat_W_tU)] = np.nan
    # Where the short-lived term cancels the inventory's, rounding may leave less than nothing.
    return GammaSource(*np.moveaxis(emitted.clip(0), -2, 0))


def neutrons_per_mole(evaluation: str) -> NeutronSource:
    """Each nuclide's source [nuclide], with that of its short-lived daughters."""
    becquerels = evaluation_named(evaluation).constants.decay_per_s * AVOGADRO
    return NeutronSource(*(_per_decay(evaluation, "neutrons") * becquerels))


def photons_per_mole(evaluation: str) -> GammaSource:
    """Each nuclide's source [nuclide, group], with that of its short-lived daughters."""
    becquerels = evaluation_named(evaluation).constants.decay_per_s * AVOGADRO
    return GammaSource(*(_per_decay(evaluation, "photons") * becquerels[:, None]))


def _becquerels(fuel: Inventory) -> FloatArray:
    return fuel.amounts * fuel.decay_per_s * AVOGADRO


@cache
def _per_decay(evaluation: str, particles: str) -> FloatArray:
    """[field of the source, nuclide, ...]."""
    return stored(f"{evaluation}/per_decay", "emissions")[particles].astype(float)
