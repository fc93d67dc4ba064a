"""Uniform priors on the batches of a history: declared, wide and wrong (Jung et al., 3.3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import product
from typing import Self

import numpy as np

from afterheat.bram.inference.kernels import BURNUP, COOLING, SINCE_REPROCESSING, SPREAD
from afterheat.bram.settings import DAYS_PER_YEAR, Batch
from afterheat.core.arrays import BoolArray, FloatArray

PARAMETERS = (
    "burnup_MWd_kgU",
    "cooling_years",
    "core_fraction",
    "mixing",
    "years_since_reprocessing",
    "burnup_spread",
)


@dataclass(frozen=True)
class Prior:
    """Bounds (batches, parameters). A parameter whose bounds are equal is known."""

    low: FloatArray
    high: FloatArray

    @property
    def free(self) -> BoolArray:
        return self.high > self.low

    @property
    def unknowns(self) -> int:
        return int(self.free.sum())

    @property
    def middle(self) -> FloatArray:
        return (self.low + self.high) / 2

    def at(self, quantiles: FloatArray) -> FloatArray:
        """Batches (points, batches, parameters) at quantiles (points, unknowns)."""
        batches = np.tile(self.low, (len(quantiles), 1, 1))
        batches[:, self.free] += quantiles * (self.high - self.low)[self.free]
        return batches

    @property
    def corners(self) -> FloatArray:
        """Quantiles (corners, unknowns) that put each parameter at the same end in every batch."""
        kinds, kind = np.unique(np.nonzero(self.free)[1], return_inverse=True)
        return np.array(list(product((0.0, 1.0), repeat=len(kinds))))[:, kind]

    def with_range(self, parameter: int, low: FloatArray | float, high: FloatArray | float) -> Self:
        """A copy with other bounds on one parameter."""
        lows, highs = self.low.copy(), self.high.copy()
        lows[:, parameter], highs[:, parameter] = low, high
        return type(self)(lows, highs)


def declared_prior(
    history: Sequence[Batch], sampled_on: date, spread: tuple[float, float], *, reprocessing: bool
) -> Prior:
    """The ranges as declared. As in the paper, a discharge may lie anywhere in its window.

    `spread` is that of a batch which declares none. Reprocessing dates are unknowns only if
    `reprocessing` says that a measured nuclide feels them.
    """

    def years_since(first: date, last: date) -> tuple[float, float]:
        return (sampled_on - last).days / DAYS_PER_YEAR, (sampled_on - first).days / DAYS_PER_YEAR

    bounds = np.array(
        [
            [
                batch.burnup_MWd_kgU,
                years_since(batch.start, batch.end),
                batch.core_fraction,
                batch.mixing,
                years_since(*(batch.reprocessed or (batch.end, sampled_on))),
                batch.burnup_spread or spread,
            ]
            for batch in history
        ]
    )
    prior = Prior(bounds[..., 0].copy(), bounds[..., 1].copy())
    return prior if reprocessing else prior.with_range(SINCE_REPROCESSING, 0.0, 0.0)


def wide_prior(prior: Prior, domain: FloatArray, cooling_margin_years: float) -> Prior:
    """Any burnup of the surrogates' `domain` (burnup or cooling, low or high), and looser dates."""
    return prior.with_range(BURNUP, *domain[BURNUP]).with_range(
        COOLING,
        np.maximum(prior.low[:, COOLING] - cooling_margin_years, domain[COOLING, 0]),
        np.minimum(prior.high[:, COOLING] + cooling_margin_years, domain[COOLING, 1]),
    )


def misstated_prior(prior: Prior, factor: float) -> Prior:
    """Every burnup times `factor`: the paper's wrong priors, or a false declaration."""
    return prior.with_range(BURNUP, factor * prior.low[:, BURNUP], factor * prior.high[:, BURNUP])


def even_prior(prior: Prior) -> Prior:
    """Every batch with one burnup throughout, as in the paper."""
    return prior.with_range(SPREAD, 0.0, 0.0)
