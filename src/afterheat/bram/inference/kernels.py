"""The compiled core: a mixture of batches, its likelihood, and the posterior's gradient.

A batch is a row of six parameters, named by the constants below. Natural contamination is summed
out over a grid of levels, the nodes, so that a sampler never has to jump between a clean and a
contaminated reading of an element.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from afterheat.core.arrays import BoolArray, FloatArray, IntArray

BURNUP, COOLING, CORE_FRACTION, MIXING, SINCE_REPROCESSING, SPREAD = range(6)

# No fast maths: in nested calls it rounds otherwise when freshly compiled than when cached.
_compiled = njit(cache=True, error_model="numpy")


class Lookup(NamedTuple):
    """Log amounts per tonne of uranium, with each nuclide's own decay taken out.

    The grid is regular in log burnup, in the square of the spread and in log (cooling + offset).
    """

    log_amounts: FloatArray  # (burnups, spreads, cooling times, nuclides)
    origin: FloatArray  # (2,) of burnup and cooling time
    step: FloatArray  # (2,)
    variance_step: float
    offset_years: float
    stops_growing: BoolArray  # (nuclides,) fed by plutonium, which reprocessing takes away
    decay_per_year: FloatArray  # (nuclides,)


class Terms(NamedTuple):
    """A likelihood as arrays. Given the shared errors, elements are independent."""

    numerator: IntArray  # (ratios,) positions among the nuclides
    denominator: IntArray
    element: IntArray  # (ratios,)
    elements: int
    natural: FloatArray  # (nuclides, nodes) moles per tonne of uranium
    log_weights: FloatArray  # (nodes,) their prior
    loadings: FloatArray  # (ratios, shared errors)
    whitening: FloatArray  # (ratios, ratios) inverse Cholesky factor, in blocks by element
    linear: bool  # errors are normal in the ratio, not in its logarithm


@_compiled
def _batch(lookup: Lookup, batch: FloatArray, amounts: FloatArray, slopes: FloatArray) -> None:
    """Fill one batch's amounts, and their log slopes (parameters, nuclides).

    The grid is read trilinearly, and as a power law beyond its edges.
    """
    table = lookup.log_amounts
    x = (math.log(batch[BURNUP]) - lookup.origin[0]) / lookup.step[0]
    v = batch[SPREAD] ** 2 / lookup.variance_step
    i, m = min(max(int(x), 0), table.shape[0] - 2), min(int(v), table.shape[1] - 2)
    x, v = x - i, v - m
    time, y, k = 0.0, 0.0, 0
    for j in range(len(amounts)):
        stored = min(batch[SINCE_REPROCESSING], batch[COOLING]) if lookup.stops_growing[j] else 0.0
        if time != batch[COOLING] - stored + lookup.offset_years:
            time = batch[COOLING] - stored + lookup.offset_years
            y = (math.log(time) - lookup.origin[1]) / lookup.step[1]
            k = min(max(int(y), 0), table.shape[2] - 2)
        value, by_x, by_v, by_y = 0.0, 0.0, 0.0, 0.0
        for up in range(2):
            for out in range(2):
                rise = table[i + up, m + out, k + 1, j] - table[i + up, m + out, k, j]
                corner = table[i + up, m + out, k, j] + (y - k) * rise
                weight_x, weight_v = x if up else 1 - x, v if out else 1 - v
                value += weight_x * weight_v * corner
                by_x += (2 * up - 1) * weight_v * corner
                by_v += (2 * out - 1) * weight_x * corner
                by_y += weight_x * weight_v * rise
        decay = lookup.decay_per_year[j]
        amounts[j] = math.exp(value - decay * batch[COOLING])
        by_time = by_y / (lookup.step[1] * time) if stored < batch[COOLING] else 0.0
        slopes[BURNUP, j] = by_x / (lookup.step[0] * batch[BURNUP])
        slopes[SPREAD, j] = by_v * 2 * batch[SPREAD] / lookup.variance_step
        slopes[COOLING, j] = by_time - decay
        slopes[SINCE_REPROCESSING, j] = -by_time if lookup.stops_growing[j] else 0.0


@_compiled
def batch_amounts(lookup: Lookup, batches: FloatArray) -> FloatArray:
    """What each batch holds (batches, nuclides), per tonne of uranium."""
    amounts = np.empty((len(batches), lookup.log_amounts.shape[-1]))
    slopes = np.empty((batches.shape[1], amounts.shape[1]))
    for b in range(len(batches)):
        _batch(lookup, batches[b], amounts[b], slopes)
    return amounts


@_compiled
def _log_likelihood(
    terms: Terms, moles: FloatArray, target: FloatArray
) -> tuple[float, FloatArray, FloatArray, FloatArray]:
    """Up to a constant, for log ratios `target` that are net of the shared errors.

    Also the nodes' posterior (elements, nodes), and slopes by moles and by predicted log ratio.
    """
    ratios, nodes = len(target), len(terms.log_weights)
    residual, white = np.empty((ratios, nodes)), np.zeros((ratios, nodes))
    posterior = np.zeros((terms.elements, nodes))
    for r in range(ratios):
        top, bottom = terms.numerator[r], terms.denominator[r]
        scale = math.exp(-target[r])
        for g in range(nodes):
            share = (moles[top] + terms.natural[top, g]) / (
                moles[bottom] + terms.natural[bottom, g]
            )
            residual[r, g] = share * scale - 1 if terms.linear else math.log(share * scale)
        for k in range(r + 1):
            if terms.element[k] == terms.element[r]:
                for g in range(nodes):
                    white[r, g] += terms.whitening[r, k] * residual[k, g]
        for g in range(nodes):
            posterior[terms.element[r], g] -= 0.5 * white[r, g] ** 2

    value = 0.0
    for e in range(terms.elements):
        peak, total = -np.inf, 0.0
        for g in range(nodes):
            peak = max(peak, posterior[e, g] + terms.log_weights[g])
        for g in range(nodes):
            below = posterior[e, g] + terms.log_weights[g] - peak
            posterior[e, g] = math.exp(below) if below > -30 else 0.0
            total += posterior[e, g]
        for g in range(nodes):
            posterior[e, g] /= total
        value += peak + math.log(total)

    by_moles, by_ratio = np.zeros(len(moles)), np.zeros(ratios)
    for r in range(ratios):
        top, bottom = terms.numerator[r], terms.denominator[r]
        for g in range(nodes):
            if posterior[terms.element[r], g] > 0:
                pull = 0.0
                for k in range(r, ratios):
                    pull -= terms.whitening[k, r] * white[k, g]
                pull *= posterior[terms.element[r], g] * (1 + terms.linear * residual[r, g])
                by_ratio[r] += pull
                by_moles[top] += pull / (moles[top] + terms.natural[top, g])
                by_moles[bottom] -= pull / (moles[bottom] + terms.natural[bottom, g])
    return value, posterior, by_moles, by_ratio


@_compiled
def log_likelihoods(
    terms: Terms, moles: FloatArray, targets: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The log likelihood and the nodes' posterior for each row of `moles` and of `targets`."""
    values = np.empty(len(moles))
    posteriors = np.empty((len(moles), terms.elements, len(terms.log_weights)))
    for s in range(len(moles)):
        values[s], posterior, _, _ = _log_likelihood(terms, moles[s], targets[s])
        for e in range(terms.elements):
            for g in range(len(terms.log_weights)):
                posteriors[s, e, g] = posterior[e, g]
    return values, posteriors


@_compiled
def log_posterior(
    point: FloatArray,
    low: FloatArray,
    high: FloatArray,
    lookup: Lookup,
    terms: Terms,
    observed: FloatArray,
) -> tuple[float, FloatArray]:
    """Value, up to a constant, and gradient at a point whose prior is standard normal.

    The point holds the probit of each free parameter within its range, then the shared errors.
    """
    count, size = low.shape
    nuclides = lookup.log_amounts.shape[-1]
    batches, free = low.copy(), 0
    each, slopes = np.empty((count, nuclides)), np.zeros((count, size, nuclides))
    moles, fuel = np.zeros(nuclides), 0.0
    for b in range(count):
        for p in range(size):
            if high[b, p] > low[b, p]:
                batches[b, p] += (high[b, p] - low[b, p]) * math.erfc(-point[free] / 2**0.5) / 2
                free += 1
        _batch(lookup, batches[b], each[b], slopes[b])
        fuel += batches[b, CORE_FRACTION] * batches[b, MIXING]
    for b in range(count):
        for j in range(nuclides):
            moles[j] += batches[b, CORE_FRACTION] * batches[b, MIXING] / fuel * each[b, j]
    target = observed.copy()
    for r in range(len(target)):
        for k in range(len(point) - free):
            target[r] -= terms.loadings[r, k] * point[free + k]

    value, _, by_moles, by_ratio = _log_likelihood(terms, moles, target)

    gradient, n = np.zeros(len(point)), 0
    for b in range(count):
        weight = batches[b, CORE_FRACTION] * batches[b, MIXING] / fuel
        for p in range(size):
            if high[b, p] > low[b, p]:
                for j in range(nuclides):
                    if p in (CORE_FRACTION, MIXING):
                        gradient[n] += by_moles[j] * (each[b, j] - moles[j]) / batches[b, p]
                    else:
                        gradient[n] += by_moles[j] * each[b, j] * slopes[b, p, j]
                density = math.exp(-0.5 * point[n] ** 2) / math.sqrt(2 * math.pi)
                gradient[n] *= weight * (high[b, p] - low[b, p]) * density
                n += 1
    for r in range(len(target)):
        for k in range(len(point) - free):
            gradient[free + k] += by_ratio[r] * terms.loadings[r, k]
    for n in range(len(point)):
        value -= 0.5 * point[n] ** 2
        gradient[n] -= point[n]
    return value, gradient
