"""How far a sample lies from each of many fixed histories, compiled for the consistency test.

The deviance is the squared Mahalanobis distance between the log ratios and their prediction, plus
a penalty for each element that is read as contaminated. Elements are taken in turn. The Cholesky
factor of the errors' covariance gives each element's residual given those before it, so errors
that several elements share are allowed for exactly, and each element's level of contamination
(its node) is the one that then fits it best.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from afterheat.bram.inference.likelihood import Likelihood
from afterheat.core.arrays import FloatArray, IntArray

# The most that contamination is charged in all. Dirt brings many elements at once, so a sample
# that is dirty throughout must not look rarer, element by element, than a false declaration.
MOST_PENALTY = 20.0
# The least that an element is charged, which spares the search for its node where it fits as it is.
LEAST_PENALTY = 5.0


class Predictions(NamedTuple):
    """What some histories predict. The ratios are sorted by element."""

    order: IntArray  # (ratios,) their places in the likelihood
    edges: IntArray  # (elements + 1,) where each element's ratios begin
    whitening: FloatArray  # (ratios, ratios) the inverse Cholesky factor
    log_ratios: FloatArray  # (histories, nodes, ratios)
    whitened: FloatArray  # the same, times each element's own block of `whitening`
    penalty: FloatArray  # (elements, nodes)
    first_dirty: IntArray  # (elements,) the first node that can be told from a clean reading


def predictions_of(likelihood: Likelihood, batches: FloatArray) -> Predictions:
    """For histories `batches` (histories, batches, parameters)."""
    order = np.argsort(likelihood.terms.element, kind="stable")
    element = likelihood.terms.element[order]
    covariance = likelihood.errors.total_covariance[np.ix_(order, order)]
    whitening = np.ascontiguousarray(np.linalg.inv(np.linalg.cholesky(covariance)))
    log_ratios = np.ascontiguousarray(likelihood.predicted(batches)[..., order])
    whitened = log_ratios @ (whitening * (element[:, None] == element)).T
    penalties = []
    for each in np.unique(element):
        # A node stands for all those that look like it. The last, pure nature, costs no more than
        # a clean reading: an element that looks natural is no evidence for or against anything.
        centres = whitened[..., element == each].mean(axis=0)
        alike = np.exp(-0.5 * ((centres[:, None] - centres) ** 2).sum(axis=-1))
        weights = alike @ likelihood.errors.contamination_prior
        weights[-1] = weights[0]
        penalties.append(-2 * np.log(np.minimum(weights / weights[0], 1)))
    penalty = np.array(penalties)
    first_dirty = (penalty > 2).argmax(axis=1)
    edges = np.searchsorted(element, np.arange(element.max() + 2))
    return Predictions(order, edges, whitening, log_ratios, whitened, penalty, first_dirty)


@njit(cache=True)
def nearest(
    predictions: Predictions, observed: FloatArray, ceiling: FloatArray, start: int, stop: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each sample's least deviance over histories `start:stop`, or its `ceiling` if less.

    `observed` is (samples, ratios), in the likelihood's order. Also gives the distance without
    the penalties, and the residuals (samples, ratios), wherever the ceiling was beaten.
    """
    order, edges, whitening, log_ratios, whitened, penalty, first_dirty = predictions
    samples, ratios = observed.shape
    last = log_ratios.shape[1] - 1
    white = np.zeros((samples, ratios))
    for n in range(samples):
        for r in range(ratios):
            for k in range(r + 1):
                white[n, r] += whitening[r, k] * observed[n, order[k]]
    deviance, misfit, residuals = ceiling.copy(), np.zeros(samples), np.zeros((samples, ratios))
    target, chosen = np.empty(ratios), np.empty(ratios)

    def distance_to(h: int, node: int, first: int, end: int) -> float:
        total = 0.0
        for r in range(first, end):
            total += (target[r] - whitened[h, node, r]) ** 2
        return total

    for h in range(start, stop):
        for n in range(samples):
            distance, charged = 0.0, 0.0
            for e in range(len(edges) - 1):
                first, end = edges[e], edges[e + 1]
                for r in range(first, end):
                    given = white[n, r]
                    for k in range(first):
                        given -= whitening[r, k] * chosen[k]
                    target[r] = given
                clean, natural = distance_to(h, 0, first, end), distance_to(h, last, first, end)
                node, own, cost = last if natural < clean else 0, min(clean, natural), 0.0
                # The nodes trace a curve from fuel to nature. If contamination could pay for
                # itself, and the curve sets out towards the sample, bisect for its nearest point.
                low, high = first_dirty[e], last
                cheapest = min(LEAST_PENALTY, MOST_PENALTY - charged)
                worth = low > 0 and cheapest < min(own, deviance[n] - distance - charged)
                if worth and distance_to(h, low, first, end) < clean:
                    while low < high:
                        middle = (low + high) // 2
                        here = distance_to(h, middle, first, end)
                        falling = distance_to(h, middle + 1, first, end) < here
                        low, high = (middle + 1, high) if falling else (low, middle)
                    dirty = distance_to(h, low, first, end)
                    price = min(max(penalty[e, low], cheapest), MOST_PENALTY - charged)
                    if dirty + price < own:
                        node, own, cost = low, dirty, price
                distance, charged = distance + own, charged + cost
                if distance + charged >= deviance[n]:
                    break
                for r in range(first, end):
                    chosen[r] = log_ratios[h, node, r]
            else:
                deviance[n], misfit[n] = distance + charged, distance
                for r in range(ratios):
                    residuals[n, order[r]] = observed[n, order[r]] - chosen[r]
    return deviance, misfit, residuals
