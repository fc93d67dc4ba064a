"""One-group cross sections from a table, in place of a spectrum at every step.

The idea is ORIGEN-ARP's. `scripts/depletion_tables.py` depletes each lattice directly, under many
conditions, and keeps the cross sections at fixed burnups. Their logarithms move together, so they
are stored as a few principal components. At each burnup, each component is a polynomial in the
conditions. Bateman's equations are then solved for the assembly's own history, as in a direct run.

The table's fuel ran without a break, at one power and boron. Real fuel has another past, and so a
slightly different composition, which shifts its spectrum. So the table also holds its own amounts
of the main absorbers, and the components' slopes with each. A step corrects for the differences.
"""

from functools import cache
from itertools import product
from math import log, sqrt
from typing import Any

import numpy as np

from afterheat.core.arrays import FloatArray
from afterheat.depletion.assemblies import Fuel
from afterheat.depletion.bateman import Feedback
from afterheat.depletion.chain import nuclides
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
WATCHED = ("U235", "Pu239", "Pu240", "Pu241", "Am241")
# Outside these the table is not used.
_LEAST_BURNUP, _MOST_OUTAGE_DAYS = 1.0, 2500.0
# What a power of each condition costs, of the 5 that a term of the polynomial may have.
_COSTS = (0.8, 1, 2.4, 2.4, 2.4, 2.5, 1.66, 1.66)


@cache
def tables(section: str) -> dict[str, Any]:
    """One section of the file that `scripts/depletion_tables.py` writes."""
    return stored(section, "tables")


@cache
def _exponents() -> np.ndarray:
    every = np.array(list(product(*(range(int(5 / cost) + 1) for cost in _COSTS))))
    return every[every @ _COSTS <= 5]


@cache
def slope_terms() -> np.ndarray:
    """The terms that a slope has: those up to the second degree in enrichment and moderation."""
    return np.flatnonzero((_exponents().sum(1) <= 2) & ~_exponents()[:, 2:].any(1))


def polynomial_terms(scaled: FloatArray) -> FloatArray:
    """[..., term], from conditions [..., condition] scaled to run from -1 to 1."""
    powers = scaled[..., None] ** np.arange(_exponents().max() + 1)
    return powers[..., np.arange(len(_COSTS)), _exponents()].prod(-1)


def cross_sections(
    fuel: Fuel, history: History, steps: list[Step]
) -> tuple[FloatArray, Feedback] | None:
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

    table, terms = tables("cross_sections"), polynomial_terms(scaled).astype(np.float32)
    parts = terms @ table[fuel.lattice], terms[:, slope_terms()] @ table[f"{fuel.lattice} slopes"]
    at_nodes = np.concatenate([part.reshape(len(distinct), len(BURNUPS), -1) for part in parts], -1)
    cycle = np.cumsum([0, *(step.ends_cycle for step in steps[:-1])])
    setting = np.array([distinct.index(each) for each in settings])[cycle]
    burnups = np.cumsum([0, *(step.burnup_MWd_kgU for step in steps)])
    below, share = between(BURNUPS, np.array([burnups[:-1], burnups[1:]]))
    lower, upper = at_nodes[setting, below], at_nodes[setting, below + 1]
    ends = lower + share[..., None].astype(np.float32) * (upper - lower)

    components, count = table["components"], len(table["components"])
    at_start, at_end = np.exp(ends[..., :count] @ components + table["mean"])
    expected, slopes = ends[0, :, count:][:, : len(WATCHED)], ends[..., count + len(WATCHED) :]
    slopes = (slopes[0] + slopes[1]).reshape(-1, count) / 2 @ components
    watched = np.array([nuclides().index[name] for name in WATCHED])
    feedback = Feedback(watched, expected.astype(float), slopes.reshape(*expected.shape, -1))
    return (at_start + at_end).astype(float) / 2, feedback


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
