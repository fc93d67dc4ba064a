"""Small effects, calculated once on a grid of typical assemblies and interpolated between them.

An assembly is not one uniform rod, and its inputs are not exact. What either does, relative to the
uniform rod's result, changes slowly with enrichment and burnup and hardly with anything else. So
`scripts/depletion_tables.py` calculates it directly for these anchor assemblies only.
"""

from itertools import product
from math import prod
from typing import Any

import numpy as np

from afterheat.core.arrays import FloatArray
from afterheat.depletion.limits import SHORTEST_COOLING_FOR_HEAT_YEARS
from afterheat.depletion.tabulated import between

# The tables' axes: PWR or BWR, UO2 or MOX, enrichment or plutonium content, burnup, cooling.
ENRICHMENTS = np.array([0.7, 1.8, 3.3, 5.5])
PLUTONIUM_CONTENTS = np.array([2.0, 5.0, 9.0, 15.0])
MOX_URANIUM_WT_PCT = 0.25
BURNUPS = np.array([1.0, 7.0, 17.0, 30.0, 45.0, 60.0, 80.0])
YEARS = np.r_[
    np.geomspace(SHORTEST_COOLING_FOR_HEAT_YEARS, 1, 11)[:-1],
    np.geomspace(1, 100, 13)[:-1],
    np.geomspace(100, 1e5, 8),
]


def at_anchors(table: FloatArray, fuel: Any, years: FloatArray | None = None) -> FloatArray:
    """A table's last axis, interpolated for one `Fuel` or for the rows of a frame of them."""
    content = np.asarray(fuel.plutonium_wt_pct)
    kind = np.asarray(fuel.reactor_type == "BWR", int), np.asarray(content > 0, int)
    along = between(PLUTONIUM_CONTENTS, content), between(ENRICHMENTS, fuel.enrichment_wt_pct)
    axes = [np.where(content > 0, *pair) for pair in zip(*along, strict=True)]
    positions = [axes, between(BURNUPS, fuel.burnup_MWd_kgU)]
    if years is not None:
        positions.append(between(np.log(YEARS), np.log(np.maximum(years, YEARS[0]))))
    total: Any = 0.0
    for corner in product(*([(at, 1 - share), (at + 1, share)] for at, share in positions)):
        nodes, weights = zip(*corner, strict=True)
        total = total + np.asarray(prod(weights))[..., None] * table[*kind, *nodes]
    return total
