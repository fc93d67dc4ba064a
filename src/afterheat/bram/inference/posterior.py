"""The posterior of one history, as a density and as draws."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from afterheat.bram.inference.likelihood import Likelihood
from afterheat.bram.inference.priors import Prior
from afterheat.core.arrays import BoolArray, FloatArray


@dataclass(frozen=True)
class Problem:
    """A prior, a likelihood and the observed log ratios.

    Its points have a standard normal prior: the probits of the unknowns, then the shared errors.
    """

    prior: Prior
    likelihood: Likelihood
    observed: FloatArray

    @property
    def dimensions(self) -> int:
        return self.prior.unknowns + self.likelihood.shared_errors

    def unpack(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The batches and the shared errors at points (points, dimensions)."""
        unknowns = self.prior.unknowns
        return self.prior.at(ndtr(points[:, :unknowns])), points[:, unknowns:]

    def log_likelihood(self, points: FloatArray) -> FloatArray:
        return self.likelihood.evaluate(*self.unpack(points), self.observed)[0]

    def without(self, ratio: int) -> Self:
        """The same problem, had one ratio not been measured."""
        observed = np.delete(self.observed, ratio)
        return replace(self, likelihood=self.likelihood.without(ratio), observed=observed)


@dataclass(frozen=True)
class Chains:
    """What a sampler returns."""

    points: FloatArray  # (chains, draws, dimensions)
    diverging: BoolArray  # (chains, draws)


@dataclass(frozen=True)
class Posterior:
    """A sampled problem. `diagnostics` holds `r_hat`, `ess_bulk`, `ess_tail` and `divergences`."""

    problem: Problem
    chains: Chains
    diagnostics: dict[str, float]
    converged: bool

    @property
    def points(self) -> FloatArray:
        return self.chains.points.reshape(-1, self.problem.dimensions)

    @property
    def batches(self) -> FloatArray:
        """(draws, batches, parameters)"""
        return self.problem.unpack(self.points)[0]


def starting_points(problem: Problem, seed: int) -> FloatArray:
    """The likeliest few of many prior draws: dispersed, yet clear of modes that hold no mass."""
    points = np.random.default_rng(seed).standard_normal((2048, problem.dimensions))
    return points[np.argsort(problem.log_likelihood(points))[-32:]]
