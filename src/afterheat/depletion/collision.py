"""First-flight collision probabilities of a rod and of the rings around it.

Flat isotropic sources and cosine currents on surfaces, as in Stamm'ler and Abbate (1983). A round
cell with a white boundary has no near neighbours, and so underestimates the Dancoff factor by a
tenth. For rods in water, that factor comes from tracing rays through the true square lattice.
"""

from functools import cache

import numpy as np
from numba import njit
from numpy.polynomial.legendre import leggauss

from afterheat.core.arrays import FloatArray, IntArray

_BLACK = 20.0  # mean free paths that no neutron crosses
_KI3_STEPS = 4000
_ANGLES = (np.arange(12) + 0.5) * np.pi / 48  # an eighth of the circle, by symmetry
_NODES = 0.5 + np.sqrt(0.15) * np.array([-1.0, 0.0, 1.0])  # Gauss-Legendre, on (0, 1)
_WEIGHTS = np.array([5.0, 8.0, 5.0]) / 18
_CENTRES = np.array([(x, y) for x in range(12) for y in range(-1, x + 2)], float)


def _quadrature(points: int) -> tuple[FloatArray, FloatArray]:
    """Gauss-Legendre nodes and weights on (0, 1)."""
    nodes, weights = leggauss(points)
    return (nodes + 1) / 2, weights / 2


def bickley(thickness: FloatArray) -> FloatArray:
    """Ki3: attenuation over an optical thickness in the plane, summed over polar angles."""
    nodes, weights = _quadrature(32)
    cosine = np.cos(np.pi / 2 * nodes)
    return np.exp(-thickness[..., None] / cosine) @ (np.pi / 2 * weights * cosine**2)


@cache
def escape_table() -> FloatArray:
    """A cylinder's escape probability over Wigner's 1/(1+x), at even steps of x/(1+x)."""
    share = np.linspace(0, 1, 513)[1:-1]
    chord = share / (1 - share)
    nodes, weights = _quadrature(24)
    cosine = np.cos(np.pi / 2 * nodes)
    transmission = bickley(chord[:, None] * cosine) @ (2 * weights * cosine)
    return np.r_[1, (1 - transmission) / share, 1]


@njit(cache=True, inline="always")
def escape_probability(chord: float, table: FloatArray) -> float:
    """That a neutron born in a cylinder, of mean chord `chord` in free paths, leaves uncollided.

    By reciprocity, one that enters collides with probability `chord` times this.
    """
    wigner = 1 / (1 + chord)
    return wigner * _interpolate(table, chord * wigner * (len(table) - 1))


@njit(cache=True)
def escape_probabilities(chords: FloatArray, table: FloatArray) -> FloatArray:
    return np.array([escape_probability(chord, table) for chord in chords])


@njit(inline="always")
def _interpolate(table: FloatArray, position: float) -> float:
    index = min(int(position), len(table) - 2)
    return table[index] + (position - index) * (table[index + 1] - table[index])


@cache
def _tables() -> tuple[FloatArray, FloatArray, FloatArray]:
    return bickley(np.linspace(0, _BLACK, _KI3_STEPS + 1)), *_quadrature(6)


@njit(cache=True)
def rod_to_rod_paths(fuel_radius: float, rod_radius: float, pitch: float) -> FloatArray:
    """Rows of (probability, cm of cladding, cm of coolant), from fuel surface to fuel surface.

    At each angle, the beam that leaves the rod is cut from its edges by each rod that it meets,
    so the result is continuous in the geometry.
    """
    paths = []
    for angle in _ANGLES:
        along = pitch * (_CENTRES[:, 0] * np.cos(angle) + _CENTRES[:, 1] * np.sin(angle))
        across = pitch * (_CENTRES[:, 1] * np.cos(angle) - _CENTRES[:, 0] * np.sin(angle))
        near = (along >= 0) & (np.abs(across) < fuel_radius + rod_radius)
        along, across = along[near], across[near]
        low, high = -fuel_radius, fuel_radius
        for rod in np.argsort(along)[1:]:
            left, right = max(low, across[rod] - fuel_radius), min(high, across[rod] + fuel_radius)
            if right <= left:
                continue
            low, high = (low, left) if across[rod] > 0 else (right, high)
            for point in range(len(_NODES)):
                offset = left + (right - left) * _NODES[point]
                start = np.sqrt(fuel_radius**2 - offset**2)
                end = along[rod] - np.sqrt(max(fuel_radius**2 - (offset - across[rod]) ** 2, 0))
                half = np.sqrt(np.maximum(rod_radius**2 - (offset - across) ** 2, 0))
                inside = np.minimum(along + half, end) - np.maximum(along - half, start)
                cladding = np.maximum(inside, 0).sum()
                share = _WEIGHTS[point] * (right - left) / (2 * fuel_radius * len(_ANGLES))
                paths.append((share, cladding, end - start - cladding))
    return np.array(paths)


def square_lattice_dancoff(radii: FloatArray, totals: FloatArray) -> FloatArray:
    """By group: that a neutron leaving the fuel reaches other fuel, past cladding and coolant."""
    paths = rod_to_rod_paths(radii[0], radii[1], np.sqrt(np.pi) * radii[2])
    return _attenuations(totals[:, :2] @ paths[:, 1:].T, _tables()[0]) @ paths[:, 0] * 4 / np.pi


@njit(cache=True)
def _attenuations(thickness: FloatArray, ki3: FloatArray) -> FloatArray:
    positions = np.minimum(thickness, _BLACK).ravel() * (_KI3_STEPS / _BLACK)
    return np.array([_interpolate(ki3, at) for at in positions]).reshape(thickness.shape)


def first_flights(
    radii: FloatArray, totals: FloatArray, bypass_area: float = 0.0, bypass_share: float = 0.0
) -> FloatArray:
    """Where a flight ends, outside a black rod: probabilities [group, from, to].

    Index 0 is the rod's surface; then come the rings out to `radii[1:]`, and any bypass.
    `totals` holds their cross sections [group, region] in 1/cm. A neutron that leaves the
    outermost ring enters the bypass with probability `bypass_share`, or else a cell like it.
    Two rings are taken as the cladding and coolant of a square lattice.
    """
    rings = len(radii) - 1
    areas = np.pi * np.diff(radii**2)
    # By reciprocity, size times probability is symmetric; a surface's size is a quarter of it.
    sizes = np.c_[np.full(len(totals), np.pi * radii[0] / 2), areas * totals[:, :rings]]
    surface = np.pi * radii[-1] / 2
    pairs = _between_rings(radii, np.ascontiguousarray(totals[:, :rings]), *_tables())
    exchange, leaving = pairs[:, :-1, :-1], pairs[:, :-1, -1]
    crossing = surface - leaving.sum(1)

    stopped = np.zeros(len(totals))
    if bypass_share:
        size = bypass_area * totals[:, -1]
        chords = size / (bypass_share * surface)
        stopped = bypass_share * chords * escape_probabilities(chords, escape_table())
    # The sum over any number of cells crossed without a collision.
    repeats = 1 / (surface - (1 - stopped) * crossing)
    returning = ((1 - stopped) * repeats)[:, None] * leaving
    exchange = exchange + leaving[:, :, None] * returning[:, None, :]
    if rings == 2:
        # Rods in water stand close. What the square lattice sends to fuel, the coolant loses.
        round_cell = leaving[:, 0] ** 2 / (surface - crossing) / sizes[:, 0]
        extra = exchange[:, 0, 0] * (square_lattice_dancoff(radii, totals) / round_cell - 1)
        exchange[:, 0, 2] = exchange[:, 2, 0] = exchange[:, 0, 2] - extra
    if bypass_share:
        exchange, sizes = np.pad(exchange, ((0, 0), (0, 1), (0, 1))), np.c_[sizes, size]
        to_bypass = (stopped * surface * repeats)[:, None] * leaving
        exchange[:, -1, :-1] = exchange[:, :-1, -1] = to_bypass
    diagonal = np.arange(sizes.shape[1])
    exchange[:, diagonal, diagonal] += sizes - exchange.sum(2)
    return exchange / sizes[:, :, None]


@njit(cache=True)
def _between_rings(
    radii: FloatArray, totals: FloatArray, ki3: FloatArray, nodes: FloatArray, weights: FloatArray
) -> FloatArray:
    """Size times probability between unlike regions, with the rod and the outside both black."""
    outside = len(radii)
    exchange = np.zeros((len(totals), outside + 1, outside + 1))
    for inner in range(outside):
        # Rays whose nearest approach to the axis lies in region `inner`.
        regions = np.array([*range(outside, inner, -1), *range(inner, outside + 1)])
        width = radii[inner] - (radii[inner - 1] if inner else 0.0)
        for node, weight in zip(nodes, weights):  # noqa: B905 (Numba has no `strict`)
            # Squaring the node removes the square-root singularity at a tangent.
            half_chords = np.sqrt(radii[inner:] ** 2 - (radii[inner] - width * node**2) ** 2)
            lengths = np.diff(np.concatenate((-half_chords[::-1], half_chords)))
            _add_ray(exchange, regions, lengths, totals, 4 * width * node * weight, ki3)
    return exchange


@njit(cache=True)
def _add_ray(
    exchange: FloatArray,
    regions: IntArray,
    lengths: FloatArray,
    totals: FloatArray,
    weight: float,
    ki3: FloatArray,
) -> None:
    """Add one ray's flights, each a second difference of Ki3 over the regions' boundaries."""
    count = len(regions)
    depth, attenuation = np.zeros(count + 1), np.zeros((count + 1, count + 1))
    for group in range(len(totals)):
        for at in range(count):
            black = at in (0, count - 1) or regions[at] == 0
            step = _BLACK if black else lengths[at - 1] * totals[group, regions[at] - 1]
            depth[at + 1] = depth[at] + step
        for start in range(count + 1):
            for end in range(start, count + 1):
                thickness = min(depth[end] - depth[start], _BLACK)
                attenuation[start, end] = _interpolate(ki3, thickness * (_KI3_STEPS / _BLACK))
        for start in range(count):
            for end in range(start + 1, count):
                if regions[start] != regions[end]:
                    flights = attenuation[start + 1, end] - attenuation[start, end]
                    flights += attenuation[start, end + 1] - attenuation[start + 1, end + 1]
                    exchange[group, regions[start], regions[end]] += weight * flights
