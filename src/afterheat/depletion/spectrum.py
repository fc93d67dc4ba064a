"""The flux in the fuel, and from it one-group cross sections and k-infinity.

One fission neutron is followed down: fast groups, resonance bins, thermal groups. Nothing
scatters back up a range, and the source is the fuel alone, so there is no iteration.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit

from afterheat.core.arrays import FloatArray
from afterheat.depletion import library
from afterheat.depletion.cells import ATOMS_PER_BARN_CM, Cell
from afterheat.depletion.chain import nuclides
from afterheat.depletion.collision import escape_probability, escape_table
from afterheat.depletion.library import at_temperature, element, grid
from afterheat.depletion.slowing_down import Scatterers, kinematics, scatterers, sweep
from afterheat.depletion.surroundings import Surroundings, material, surroundings

# Watt's a (MeV) and b (1/MeV) for thermal fission; assumed, as customary in transport codes.
_WATT = {"uranium": (0.988, 2.249), "plutonium": (0.966, 2.842)}
# Assumed, for a heavy nucleus or the two products of its fission.
_POTENTIAL_BARNS = 11.3


class Spectrum(NamedTuple):
    cross_sections: FloatArray  # barns, by reaction of the chain, in the fuel's total flux
    k_infinity: float


@cache
def _fission_spectrum(fuel: str) -> FloatArray:
    a, b = _WATT[fuel]
    energy = np.geomspace(grid().edges[:-1], grid().edges[1:], 9) / 1e6
    share = -np.trapezoid(np.exp(-energy / a) * np.sinh(np.sqrt(b * energy)), energy, axis=0)
    return share / share.sum()


class Lattice:
    """A cell's cross sections at its temperatures, ready for any composition of its fuel.

    `factors` multiply the cross section of each reaction of the chain.
    """

    def __init__(self, cell: Cell, factors: FloatArray | None = None) -> None:
        data, chain, kelvin = library.reactions(), nuclides(), cell.fuel_temperature_K
        self.cell = cell
        self.factors = np.ones(len(chain.target)) if factors is None else factors
        self.by_group = at_temperature(data.by_group, data.temperatures, kelvin)
        self.production = self.by_group * data.neutrons
        self.by_bin = np.exp(at_temperature(data.log_by_bin, data.temperatures, kelvin))
        self.elastic = np.exp(at_temperature(data.log_elastic_by_bin, data.temperatures, kelvin))
        self.resonance_neutrons = data.neutrons[data.shielded, grid().resonance].mean(1)
        self.resonant = [chain.index[name] for name in data.scatterers]
        self.fuel = material(cell.fuel, kelvin)
        # In the resonance range the heavy metal scatters bin by bin.
        resonance = grid().resonance
        self.fuel.total[resonance] -= cell.fuel["U"] * element("U").scattering[resonance]
        # (n,2n) is scattering, and hardware cobalt is not in the fuel.
        self.absorbs = (chain.kind != "n2n") & (chain.target != chain.index["Co59"])
        self.thermal_production = self.production[:, grid().thermal].sum(1)
        self.plutonium = chain.yields_of >= chain.yield_parents.index("Pu239")
        self._by_boron: dict[float, tuple[Surroundings, Scatterers]] = {}

    def spectrum(self, moles: FloatArray, boron_ppm: float) -> Spectrum:
        """For fuel that holds `moles` of each nuclide per tonne of initial uranium."""
        shielded = library.reactions().shielded
        _, absorbers = self._densities(moles)
        by_group, by_bin = self.flux(moles, boron_ppm)

        rates, neutrons = self.by_group @ by_group, self.production @ by_group
        resolved = self.by_bin @ by_bin.astype(np.float32)
        rates[shielded] += resolved
        neutrons[shielded] += resolved * self.resonance_neutrons
        return Spectrum(rates * self.factors / by_group.sum(), float(absorbers @ neutrons))

    def flux(self, moles: FloatArray, boron_ppm: float) -> tuple[FloatArray, FloatArray]:
        """The fuel's flux times volume per fission neutron, by group and by resonance bin."""
        groups, (atoms, absorbers) = grid(), self._densities(moles)
        fast, resonance, thermal = groups.fast, groups.resonance, groups.thermal
        outside, light = self._surroundings(boron_ppm)
        total = self.fuel.total + absorbers @ self.by_group
        born = self._source(absorbers)
        rod = 2 * self.cell.fuel_radius_cm, escape_table()

        fast_flux, leaving = _in_rod(
            outside.fast.returned, self.fuel.fast, total[fast], *rod, born, np.zeros(fast.stop)
        )
        in_fuel = (born + fast_flux @ self.fuel.fast)[fast.stop :]
        slowed = np.vstack([in_fuel, outside.slowed @ leaving])
        to_resonances, to_thermal = np.hsplit(slowed, [resonance.stop - fast.stop])

        # Atoms that have fissioned, or have no resonances here, still scatter.
        others = (self.cell.fuel["U"] - atoms[self.resonant].sum()) * _POTENTIAL_BARNS
        heavy = (atoms[self.resonant].astype(np.float32) @ self.elastic).astype(float) + others
        resolved = absorbers[library.reactions().shielded].astype(np.float32) @ self.by_bin
        by_bin, sources = sweep(
            kinematics(),
            light,
            outside.flights[resonance],
            np.ascontiguousarray(outside.totals[resonance]),
            np.repeat(total[resonance], np.diff(groups.first_bins)) + heavy + resolved,
            heavy,
            *rod,
            np.ascontiguousarray(to_resonances),
        )

        sources += to_thermal
        entering = outside.thermal.delivered @ sources[1:].ravel()
        thermal_flux, _ = _in_rod(
            outside.thermal.returned, self.fuel.thermal, total[thermal], *rod, sources[0], entering
        )
        resonance_flux = np.add.reduceat(by_bin, groups.first_bins[:-1])
        return np.concatenate([fast_flux, resonance_flux, thermal_flux]), by_bin

    def _densities(self, moles: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Atoms per barn-cm of each nuclide, and of each absorbing reaction's target."""
        atoms = moles * (self.cell.uranium_g_cm3 * 1e-6 * ATOMS_PER_BARN_CM)
        return atoms, atoms[nuclides().target] * self.factors * self.absorbs

    def _source(self, absorbers: FloatArray) -> FloatArray:
        """The fission spectrum, mixed by each fuel's share of the thermal neutron production."""
        thermal = absorbers * self.thermal_production
        share = thermal[self.plutonium].sum() / thermal.sum()
        return (1 - share) * _fission_spectrum("uranium") + share * _fission_spectrum("plutonium")

    def _surroundings(self, boron_ppm: float) -> tuple[Surroundings, Scatterers]:
        if boron_ppm not in self._by_boron:
            outside = surroundings(self.cell, boron_ppm)
            # Only the latest is kept: a daily history has thousands.
            self._by_boron = {boron_ppm: (outside, scatterers([self.cell.fuel, *outside.atoms]))}
        return self._by_boron[boron_ppm]


@njit(cache=True, error_model="numpy")
def _in_rod(
    returned: FloatArray,
    scattering: FloatArray,
    total: FloatArray,
    diameter: float,
    escape_table: FloatArray,
    source: FloatArray,
    entering: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """The fuel's flux times volume φ, and the neutrons leaving the rod, in a range of groups.

    With emissions Q = Sφ + source and escape probability p, the currents out and in obey
        Σφ = (1 - p) Q + (1 - t) in,   out = p Q + t in,   in = returned · out + entering,
    where t = 1 - p Σ d is the rod's transmission. The first two are put into the third.
    """
    count = len(total)
    # Each is a linear function of φ, with its constant in a last column.
    inward, outward = np.empty((count, count + 1)), np.empty((count, count + 1))
    for group in range(count):
        escape = escape_probability(diameter * total[group], escape_table)
        stopped = diameter * total[group] * escape
        for origin in range(count + 1):
            emitted = scattering[origin, group] if origin < count else source[group]
            collided = total[group] if origin == group else 0.0
            inward[group, origin] = (collided - (1 - escape) * emitted) / stopped
            outward[group, origin] = emitted + inward[group, origin] - collided
    balance = inward - returned @ outward
    flux = np.linalg.solve(balance[:, :-1], entering - balance[:, -1]).astype(np.float64)
    return flux, outward @ np.append(flux, 1.0)
