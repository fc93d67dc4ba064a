"""The neutron data of `library.npz`, which `scripts/nuclear_library` derives from JEFF-3.3.

Energies are in eV and descend; cross sections are in barns.
"""

from dataclasses import dataclass
from functools import cache
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from afterheat.core.arrays import FloatArray, IntArray


def path_of(stem: str) -> Path:
    """Where `library`, `emissions` or `covariances` is shipped."""
    return Path(__file__).with_name(f"{stem}.npz")


def stored(section: str, stem: str = "library") -> dict[str, Any]:
    """The arrays of one section of a file."""
    with np.load(path_of(stem)) as file:
        keys = [key for key in file if key.startswith(f"{section}/")]
        return {key.removeprefix(f"{section}/"): file[key] for key in keys}


@dataclass(frozen=True)
class Grid:
    """Groups over all energies, and the fine bins that divide the resonance groups."""

    edges: FloatArray
    bin_edges: FloatArray
    first_bins: IntArray
    fast: slice
    resonance: slice
    thermal: slice


@cache
def grid() -> Grid:
    arrays = stored("grid")
    fast = int(arrays.pop("fast_groups"))
    thermal = fast + len(arrays["first_bins"]) - 1
    ranges = slice(0, fast), slice(fast, thermal), slice(thermal, len(arrays["edges"]) - 1)
    return Grid(arrays["edges"], arrays["bin_edges"], arrays["first_bins"], *ranges)


def at_temperature(table: NDArray[Any], temperatures: FloatArray, kelvin: float) -> NDArray[Any]:
    """The cubic in √T through a table's four temperatures, which are its first axis."""
    nodes, root = np.sqrt(temperatures).tolist(), kelvin**0.5
    weights = [prod((root - b) / (a - b) for b in nodes if b != a) for a in nodes]
    return (np.array(weights, table.dtype) @ table.reshape(len(nodes), -1)).reshape(table.shape[1:])


@dataclass(frozen=True)
class Element:
    """An element that does not deplete. Fast and thermal scattering is transport-corrected.

    H is bound in water and C in graphite. U is the scattering of all the heavy metal.
    """

    mass: float  # in neutrons
    temperatures: FloatArray
    absorption: FloatArray  # [group]
    scattering: FloatArray  # [fast and resonance group]
    fast: FloatArray  # [from fast group, to group]
    thermal: FloatArray  # [temperature, from thermal group, to thermal group]


@cache
def element(symbol: str) -> Element:
    arrays = {key: values.astype(float) for key, values in stored(symbol).items()}
    return Element(float(arrays.pop("mass")), **arrays)


@dataclass(frozen=True)
class Reactions:
    """Cross sections of the chain's reactions, in its order, at four temperatures.

    The `shielded` reactions are zero in the resonance groups, and given by fine bin there.
    """

    temperatures: FloatArray
    by_group: FloatArray  # [temperature, reaction, group]
    neutrons: FloatArray  # per fission [reaction, group]
    shielded: IntArray
    log_by_bin: NDArray[np.float32]  # [temperature, shielded reaction, bin]
    scatterers: tuple[str, ...]
    log_elastic_by_bin: NDArray[np.float32]  # [temperature, scatterer, bin]


@cache
def reactions() -> Reactions:
    arrays = stored("reactions")
    return Reactions(
        temperatures=arrays["temperatures"],
        by_group=arrays["by_group"].astype(float),
        neutrons=arrays["neutrons"].astype(float),
        shielded=arrays["shielded"],
        log_by_bin=arrays["by_bin"] / np.float32(1000),
        scatterers=tuple(arrays["scatterers"].tolist()),
        log_elastic_by_bin=arrays["elastic_by_bin"] / np.float32(1000),
    )
