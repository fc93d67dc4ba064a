"""Everything outside the fuel, reduced to what it sends back into the rod.

The surroundings do not deplete. So their equations are solved once, for a neutron leaving the
rod in each group, and each burnup step is left with the fuel's own groups to solve.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lu_factor, lu_solve

from afterheat.core.arrays import FloatArray
from afterheat.depletion.cells import Cell
from afterheat.depletion.collision import first_flights
from afterheat.depletion.library import at_temperature, element, grid


class Material(NamedTuple):
    """Macroscopic group constants, in 1/cm, of a mixture of elements."""

    total: FloatArray  # [group]
    fast: FloatArray  # [from fast group, to group]
    thermal: FloatArray  # [from thermal group, to thermal group]


def material(atoms: Mapping[str, float], temperature_K: float) -> Material:
    """From atoms per barn-cm of each element."""
    parts = []
    for symbol, density in atoms.items():
        data = element(symbol)
        thermal = at_temperature(data.thermal, data.temperatures, temperature_K)
        total = data.absorption + np.concatenate([data.scattering, thermal.sum(1)])
        parts.append((density * total, density * data.fast, density * thermal))
    return Material(*(np.sum(each, axis=0) for each in zip(*parts, strict=True)))


@dataclass(frozen=True)
class Albedo:
    """The surroundings' linear response within one range of groups.

    Sources and collisions are flattened over [region, group].
    """

    returned: FloatArray  # entering the rod [group] per neutron that leaves it [group]
    delivered: FloatArray  # entering the rod [group] per source neutron outside it
    collisions: FloatArray  # outside the rod, per neutron that leaves it [group]


@dataclass(frozen=True)
class Surroundings:
    atoms: list[dict[str, float]]  # [region]
    totals: FloatArray  # [group, region]
    flights: FloatArray  # [group, from, to]; index 0 is the rod's surface
    fast: Albedo
    thermal: Albedo
    # Neutrons that reach each slower group [region, group], per one leaving the rod [fast group].
    slowed: FloatArray


def surroundings(cell: Cell, boron_ppm: float) -> Surroundings:
    regions = [*cell.rings, *([cell.bypass] if cell.bypass else [])]
    atoms = [region.atoms(boron_ppm) for region in regions]
    materials = [material(a, r.temperature_K) for a, r in zip(atoms, regions, strict=True)]
    totals = np.transpose([each.total for each in materials])
    areas = np.cumsum([0, *(ring.area_cm2 for ring in cell.rings)])
    radii = np.sqrt(cell.fuel_radius_cm**2 + areas / np.pi)
    flights = first_flights(radii, totals, regions[-1].area_cm2, cell.bypass_share)

    groups = grid()
    per_collision = np.array([m.fast / m.total[groups.fast, None] for m in materials])
    fast = _albedo(flights[groups.fast], per_collision[:, :, groups.fast])
    thermal = _albedo(
        flights[groups.thermal],
        np.array([m.thermal / m.total[groups.thermal, None] for m in materials]),
    )
    collisions = fast.collisions.reshape(len(regions), groups.fast.stop, -1)
    slowed = per_collision[:, :, groups.fast.stop :].transpose(0, 2, 1) @ collisions
    return Surroundings(atoms, totals, flights, fast, thermal, slowed)


def _albedo(flights: FloatArray, scattered: FloatArray) -> Albedo:
    """`scattered` is the neutrons emitted per collision [region, from group, to group]."""
    regions, groups, _ = scattered.shape
    size, identity = regions * groups, np.eye(groups)
    # The next generation of emissions, from one neutron leaving the rod or one emitted outside it.
    following = np.einsum("kgh,gjk->khjg", scattered, flights[:, :, 1:], order="C")
    from_rod, among = np.hsplit(following.reshape(size, -1), [groups])
    generations = lu_factor(np.eye(size) - among, overwrite_a=True, check_finite=False)
    emitted = lu_solve(generations, from_rod, check_finite=False).reshape(regions, groups, groups)
    ends = (flights[:, 1:].transpose(0, 2, 1) @ emitted.transpose(1, 0, 2)).transpose(1, 0, 2)
    ends += flights[:, 0].T[:, :, None] * identity
    to_rod = (flights[:, 1:, 0].T[:, :, None] * identity).reshape(size, groups)
    return Albedo(
        returned=ends[0].copy(),
        delivered=lu_solve(generations, to_rod, trans=1, check_finite=False).T,
        collisions=ends[1:].reshape(size, groups),
    )
