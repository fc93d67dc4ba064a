"""One-group cross sections from a table, in place of a spectrum at every step.

The idea is ORIGEN-ARP's. `scripts/depletion_tables.py` depletes each lattice directly, under many
conditions, and keeps the cross sections at fixed burnups. Their logarithms move together, so they
are stored as a few principal components. At each burnup, each component is a polynomial in the
conditions. Bateman's equations are then solved for the assembly's own history, as in a direct run.
"""

from functools import cache
from itertools import product
from math import log, sqrt
from typing import Any

import numpy as np

from afterheat.core.arrays import FloatArray
from afterheat.depletion.assemblies import Fuel
from afterheat.depletion.designs import DESIGNS
from afterheat.depletion.histories import History, Step
from afterheat.depletion.library import stored

BURNUPS = np.r_[0, 0.1, 0.5, 1:4, 4.5, 6:20:2, 20:44:3, 44:81:4]
# The range of each condition. Moderation is a share of the most boron, or of the most void.
RANGES = np.array(
    [
        (sqrt(0.7), sqrt(6.0)),  # the root of enrichment
        (0.0, 1.0),  # moderation
        (log(8), log(60)),  # the logarithm of power
        (sqrt(600), sqrt(1300)),  # the root of fuel temperature
        (9.7, 10.8),  # fuel density
        (0.97, 1.03),  # pellet over rod diameter, over the design's own
        (0.94, 1.05),  # rod diameter, over the design's
        (0.975, 1.025),  # pitch, over the design's
    ]
)
MOST_BORON_PPM, MOST_VOID = 1300.0, 0.75
# Outside these the table is not used. It knows nothing of the Pu-241 that decays in long outages.
_LEAST_BURNUP, _MOST_OUTAGE_DAYS = 1.0, 1500.0
# What a power of each condition costs, of the 5 that a term of the polynomial may have.
_COSTS = (1, 1.5, 2.4, 2.4, 2.4, 2.4, 2.4, 2.4)


@cache
def tables(section: str) -> dict[str, Any]:
    """One section of the file that `scripts/depletion_tables.py` writes."""
    return stored(section, "tables")


@cache
def _exponents() -> np.ndarray:
    every = np.array(list(product(*(range(int(5 / cost) + 1) for cost in _COSTS))))
    return every[every @ _COSTS <= 5]


def polynomial_terms(scaled: FloatArray) -> FloatArray:
    """[..., term], from conditions [..., condition] scaled to run from -1 to 1."""
    powers = scaled[..., None] ** np.arange(6)
    return powers[..., np.arange(len(_COSTS)), _exponents()].prod(-1)


def cross_sections(fuel: Fuel, history: History, steps: list[Step]) -> FloatArray | None:
    """Barns [step, reaction], each the mean of its step's two ends; None outside the table."""
    outages = sum(cycle.outage_days for cycle in history)
    if fuel.plutonium_wt_pct or fuel.burnup_MWd_kgU < _LEAST_BURNUP or outages > _MOST_OUTAGE_DAYS:
        return None
    settings = [(cycle.boron_ppm, cycle.specific_power_W_gU) for cycle in history]
    distinct = list(dict.fromkeys(settings))
    low, high = RANGES.T
    scaled = (
        2 * (np.array([_conditions(fuel, *each) for each in distinct]) - low) / (high - low) - 1
    )
    if np.abs(scaled).max() > 1 + 1e-9:
        return None

    table = tables("cross_sections")
    at_nodes = polynomial_terms(scaled).astype(np.float32) @ table[fuel.lattice]
    at_nodes = at_nodes.reshape(len(distinct), len(BURNUPS), -1)
    cycle = np.cumsum([0, *(step.ends_cycle for step in steps[:-1])])
    setting = np.array([distinct.index(each) for each in settings])[cycle]
    burnups = np.cumsum([0, *(step.burnup_MWd_kgU for step in steps)])
    below, share = between(BURNUPS, np.array([burnups[:-1], burnups[1:]]))
    lower, upper = at_nodes[setting, below], at_nodes[setting, below + 1]
    components = lower + share[..., None].astype(np.float32) * (upper - lower)
    at_start, at_end = np.exp(components @ table["components"] + table["mean"])
    return (at_start + at_end).astype(float) / 2


def between(nodes: FloatArray, values: Any) -> tuple[Any, Any]:
    """The node below each value, and its share of the way to the next. The ends are not passed."""
    position = np.interp(values, nodes, np.arange(len(nodes)))
    below = np.minimum(position.astype(int), len(nodes) - 2)
    return below, position - below


def _conditions(fuel: Fuel, boron_ppm: float, specific_power_W_gU: float) -> list[float]:
    design = DESIGNS[fuel.reactor_type][fuel.lattice]
    rod = fuel.rod_diameter_mm / design.rod_diameter
    return [
        sqrt(fuel.enrichment_wt_pct),
        boron_ppm / MOST_BORON_PPM + fuel.void_fraction / MOST_VOID,
        log(specific_power_W_gU),
        sqrt(fuel.fuel_temperature_K),
        fuel.fuel_density_g_cm3,
        fuel.pellet_diameter_mm / design.pellet_diameter / rod,
        rod,
        fuel.pitch_mm / design.pitch,
    ]
