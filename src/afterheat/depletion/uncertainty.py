"""The terms of a heat's interval.

Each term is one thing that is not known exactly. Its loading on an assembly is the signed change in
the logarithm of the heat when that thing moves by one standard deviation. The terms are
independent, so an assembly's variance is the sum of its squared loadings. Between two assemblies,
only the `shared` part of each term's variance is common.

Most loadings come from direct calculations on the anchor assemblies, by the moves in
`scripts/depletion_tables.py`, and are scaled here by what the row says. No size is taken from a
measurement of decay heat.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.depletion import short_lived
from afterheat.depletion.anchors import at_anchors
from afterheat.depletion.records import of_reactor
from afterheat.depletion.tabulated import tables

NUCLEAR_COMPONENTS = 16


class Term(NamedTuple):
    """One independent source of error in a heat.

    Attributes
    ----------
    name
        Such as `burnup` or `hardware`.
    source
        `nuclear data`, `model`, `design`, `history` or `unsaid`. The last two shrink as the row
        says more.
    shared
        The part of its variance that all assemblies have in common, from 0 to 1. Assumed.
    """

    name: str
    source: str
    shared: float


TERMS = (
    *(Term(f"nuclear_{n + 1}", "nuclear data", 1.0) for n in range(NUCLEAR_COMPONENTS)),
    Term("evaluation", "nuclear data", 1.0),
    Term("short_lived", "nuclear data", 1.0),
    Term("model", "model", 1.0),
    Term("spectrum", "model", 1.0),
    Term("burnup", "design", 0.25),
    Term("enrichment", "design", 0.0),
    Term("power", "history", 0.5),
    Term("last_cycle", "history", 0.5),
    Term("outages", "history", 0.25),
    Term("last_weeks", "history", 1.0),
    Term("fuel_temperature", "unsaid", 0.75),
    Term("moderation", "unsaid", 0.5),
    Term("lattice", "unsaid", 1.0),
    Term("hardware", "unsaid", 0.75),
    Term("axial_profile", "unsaid", 0.75),
    Term("gadolinia", "unsaid", 0.75),
    Term("blanket", "unsaid", 0.75),
    Term("plutonium_vector", "unsaid", 0.5),
    Term("insert", "unsaid", 0.5),
)

# In SKB's blind test of 2017, 31 calculations from the same full histories spread by about 2.1%.
# This is what is left of that beside the nuclear data's and the spectrum's terms.
_MODEL_SD = 0.013
# The days at power of a usual stay in the core.
_USUAL_DAYS = 1400.0


def loadings(
    fuel: pd.DataFrame, unsaid: pd.DataFrame, years: FloatArray, shares: dict[str, FloatArray]
) -> FloatArray:
    """[row, term], given the hardware's, insert's and short-lived `shares` of each row's heat."""
    anchors = tables("anchors")
    moves = at_anchors(anchors["loadings"], fuel, years)
    found = dict(zip(anchors["terms"].tolist(), moves.T, strict=True))
    found |= shares | {"model": np.full(len(fuel), _MODEL_SD)}
    sizes = _sizes(fuel, unsaid)
    return np.column_stack([found[term.name] * sizes.get(term.name, 1.0) for term in TERMS])


def _sizes(fuel: pd.DataFrame, unsaid: pd.DataFrame) -> dict[str, FloatArray | float]:
    """Each term's standard deviation, as a multiple of the move that the anchors hold.

    For burnup, power and the last cycle's power that move is a unit of their logarithm. Burnup's
    1.67% in a PWR is from Shama et al. (2023); the other sizes are assumed.
    """

    def if_unsaid(
        thing: str, size: FloatArray | float, otherwise: FloatArray | float
    ) -> FloatArray:
        return np.where(unsaid[thing], size, otherwise)

    boiling = (fuel["reactor_type"] == "BWR").to_numpy()
    # Fuel of an unusual burnup had an unusual stay in the core or an unusual power.
    days = (1000 * fuel["burnup_MWd_kgU"] / fuel["specific_power_W_gU"]).to_numpy()
    unusual = np.minimum(np.abs(np.log(days / _USUAL_DAYS)) / 2, 0.3)
    power = np.hypot(np.where(boiling, 0.2, 0.15), np.hypot(unusual, if_unsaid("lattice", 0.1, 0)))
    variance = ((fuel["burnup_spread"] / of_reactor(fuel, "burnup_spread")) ** 2).to_numpy()
    return {
        "short_lived": short_lived.RELATIVE_SD,
        "spectrum": np.where(fuel["plutonium_wt_pct"] > 0, 1.5, 1.0),
        "burnup": np.where(boiling, 0.025, 0.0167),
        "power": if_unsaid("power", power, 0),
        "last_cycle": if_unsaid("history", np.where(boiling, 0.3, 0.2), 0),
        "outages": if_unsaid("outages", 1, if_unsaid("history", 0.5, 0)),
        "fuel_temperature": if_unsaid("fuel_temperature", 1, 0.2),
        "moderation": if_unsaid("moderation", 1, 0.25),
        # Vendors differ within a lattice, too.
        "lattice": if_unsaid("lattice", 1, if_unsaid("rods", 0.3, 0)),
        # Even a known mass of cobalt does not see the fuel's own flux.
        "hardware": if_unsaid("hardware", 0.6, 0.25),
        "axial_profile": if_unsaid("axial_profile", np.where(boiling, 0.6, 0.35), 0.2) * variance,
        # Half of all assemblies have blankets, and half of PWR assemblies an absorber.
        "gadolinia": if_unsaid(
            "gadolinia", np.where(boiling, 1, 0.7), fuel["gadolinia"].to_numpy() / 2
        ),
        "blanket": if_unsaid("blanket", 0.7, fuel["blanket"].to_numpy() / 2),
        "plutonium_vector": if_unsaid("plutonium_vector", 1, 0.1),
        "insert": 0.7,
    }
