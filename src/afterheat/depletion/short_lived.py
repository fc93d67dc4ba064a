"""What the nuclides that live under a day add to heat, activity and photons after shutdown.

The chain passes through these nuclides at once, so an inventory holds none of them. In the core
their amounts follow the reaction rates, not the burnup. So what they add later is each reaction's
rate at shutdown times a function of time G(t), which `scripts/nuclear_library/emissions.py`
tabulates: the emission t seconds after an endless irradiation at unit rate, by the full decay
chains, less the same by the model's chain. An irradiation of length T gives G(t) - G(t + T).

The sum with the inventory's own emission is that of the full chains. The term may be negative,
and is zero from one year on.
"""

from functools import cache
from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from afterheat.core.arrays import FloatArray
from afterheat.depletion.chain import (
    AVOGADRO,
    JOULES_PER_MOLE_EV,
    SECONDS_PER_DAY,
    SECONDS_PER_YEAR,
    nuclides,
)
from afterheat.depletion.library import stored

# The table's times. Before the first, every result is NaN.
SECONDS = np.geomspace(1800, SECONDS_PER_YEAR, 60)
# Of the term's heat, which draws of nuclear data do not move. Assumed: in the first day,
# ENDF/B-VIII.0 and JEFF-3.3 differ in it by 1 to 6%.
RELATIVE_SD = 0.04


def reaction_rates(
    moles: FloatArray, cross_sections: FloatArray, specific_power_W_gU: ArrayLike
) -> FloatArray:
    """Moles per second in a tonne [..., reaction], in the flux that gives this power."""
    chain = nuclides()
    rates = moles[..., chain.target] * cross_sections
    watts_per_gram = rates @ chain.energy_eV * JOULES_PER_MOLE_EV / 1e6
    return rates * np.divide(specific_power_W_gU, watts_per_gram)[..., None]


def watts(
    evaluation: str, rates: FloatArray, years: ArrayLike, days_at_power: ArrayLike = inf
) -> FloatArray:
    """Heat, `years` after a run at `rates` [..., reaction]. The times broadcast against `...`."""
    return _added(evaluation, "eV", rates, years, days_at_power) * JOULES_PER_MOLE_EV


def becquerels(
    evaluation: str, rates: FloatArray, years: ArrayLike, days_at_power: ArrayLike = inf
) -> FloatArray:
    """Activity, as `watts` gives heat."""
    return _added(evaluation, "decays", rates, years, days_at_power) * AVOGADRO


def photons(
    evaluation: str, rates: FloatArray, years: ArrayLike, days_at_power: ArrayLike = inf
) -> FloatArray:
    """Photons and their MeV per second [..., 2, group], as `watts` gives heat."""
    return _added(evaluation, "photons", rates, years, days_at_power) * AVOGADRO


@cache
def _tables(evaluation: str) -> dict[str, Any]:
    """G [time, source, ...] of each quantity, and the sources that reactions feed."""
    return stored(f"{evaluation}/short_lived", "emissions")


def _added(
    evaluation: str, quantity: str, rates: FloatArray, years: ArrayLike, days_at_power: ArrayLike
) -> FloatArray:
    tables = _tables(evaluation)
    table, seconds = tables[quantity], np.multiply(years, SECONDS_PER_YEAR)
    since_start = seconds + np.multiply(days_at_power, SECONDS_PER_DAY)
    shape = np.broadcast_shapes(rates.shape[:-1], since_start.shape)
    seconds, since_start = np.broadcast_to(seconds, shape), np.broadcast_to(since_start, shape)
    added = np.zeros((*shape, *table.shape[2:]))
    added[seconds < SECONDS[0]] = np.nan
    for sign, times in ((1, seconds), (-1, since_start)):
        within = (times >= SECONDS[0]) & (times < SECONDS[-1])
        sources = np.broadcast_to(rates, (*shape, rates.shape[-1]))[within] @ tables["feeds"]
        added[within] += sign * _interpolated(table, sources, times[within])
    return added


def _interpolated(table: FloatArray, sources: FloatArray, seconds: FloatArray) -> FloatArray:
    """Each row of `sources` times the table, by the cubic in log time through four of its times."""
    position = np.interp(np.log(seconds), np.log(SECONDS), np.arange(len(SECONDS)))
    first = np.clip(position.astype(int) - 1, 0, len(SECONDS) - 4)
    result = np.empty((len(seconds), table[0, 0].size))
    for start in np.unique(first):
        rows = first == start
        weights = np.vander(position[rows] - start, 4) @ np.linalg.inv(np.vander(range(4)))
        at_nodes = sources[rows] @ table[start : start + 4].reshape(4, table.shape[1], -1)
        result[rows] = np.einsum("rn,nrq->rq", weights, at_nodes)
    return result.reshape(-1, *table.shape[2:])
