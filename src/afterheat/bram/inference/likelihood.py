"""How likely a sample's ratios are, given the batches that were mixed in its tank."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import periodictable

from afterheat.bram.inference import kernels
from afterheat.bram.inference.kernels import CORE_FRACTION, MIXING, Lookup, Terms
from afterheat.bram.ratios import Ratio, element_of, mass_number
from afterheat.core.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Errors:
    """What parts a measured log ratio from its prediction.

    `loadings` (ratios, shared errors) carry standard normal errors that move several elements
    at once, and `covariance` the rest, within each element. `contamination_g_tU` are the levels
    of each natural element that may have been added, with their probabilities. Simulated
    samples have Student's errors of `tail_dof` degrees of freedom, if that is given.
    """

    covariance: FloatArray
    loadings: FloatArray
    plutonium_loadings: FloatArray
    plutonium_sd: float
    contamination_g_tU: FloatArray
    contamination_prior: FloatArray
    linear: bool
    tail_dof: float | None = None

    @property
    def total_covariance(self) -> FloatArray:
        return self.covariance + self.loadings @ self.loadings.T

    def shared_given(self, residuals: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The shared errors' means (rows, errors) and covariance, given residuals of log ratios."""
        gain = np.linalg.solve(self.total_covariance, self.loadings)
        return residuals @ gain, np.eye(gain.shape[1]) - self.loadings.T @ gain


def natural_moles_per_gram(nuclide: str) -> float:
    """Moles of a nuclide in a gram of its natural element."""
    element = periodictable.elements.symbol(element_of(nuclide))
    mass = mass_number(nuclide)
    ground_state = nuclide == f"{element.symbol}{mass}" and mass in element.isotopes
    return element[mass].abundance / 100 / element.mass if ground_state else 0.0


@dataclass(frozen=True)
class Likelihood:
    """Equations 2 and 3 of Jung et al., for any number of batches and any `Errors`.

    Throughout, `batches` is (points, batches, parameters) and `shared` (points, shared errors).
    """

    ratios: tuple[Ratio, ...]
    nuclides: tuple[str, ...]
    lookup: Lookup
    errors: Errors

    @cached_property
    def elements(self) -> list[str]:
        return sorted({element_of(nuclide) for nuclide in self.nuclides})

    @cached_property
    def terms(self) -> Terms:
        def positions(names: list[str], among: list[str]) -> IntArray:
            return np.array([among.index(name) for name in names], dtype=np.int64)

        per_gram = [natural_moles_per_gram(nuclide) for nuclide in self.nuclides]
        return Terms(
            positions([ratio.numerator for ratio in self.ratios], list(self.nuclides)),
            positions([ratio.denominator for ratio in self.ratios], list(self.nuclides)),
            positions([element_of(ratio.numerator) for ratio in self.ratios], self.elements),
            len(self.elements),
            np.outer(per_gram, self.errors.contamination_g_tU),
            np.log(self.errors.contamination_prior),
            np.ascontiguousarray(self.errors.loadings),
            np.ascontiguousarray(np.linalg.inv(np.linalg.cholesky(self.errors.covariance))),
            self.errors.linear,
        )

    @property
    def shared_errors(self) -> int:
        return self.errors.loadings.shape[1]

    def without(self, ratio: int) -> Self:
        """The likelihood of the other ratios."""
        kept = np.arange(len(self.ratios)) != ratio
        errors = replace(
            self.errors,
            covariance=self.errors.covariance[np.ix_(kept, kept)],
            loadings=self.errors.loadings[kept],
        )
        return replace(self, ratios=self.ratios[:ratio] + self.ratios[ratio + 1 :], errors=errors)

    def mixture(self, batches: FloatArray) -> FloatArray:
        """Moles in the tank per tonne of uranium, (points, nuclides)."""
        weights = batches[..., CORE_FRACTION] * batches[..., MIXING]
        each = kernels.batch_amounts(self.lookup, batches.reshape(-1, batches.shape[-1]))
        weights /= weights.sum(axis=1, keepdims=True)
        return np.einsum("pb,pbn->pn", weights, each.reshape(*weights.shape, -1))

    def predicted(self, batches: FloatArray) -> FloatArray:
        """Log ratios at each level of contamination, with no error, (points, nodes, ratios)."""
        moles = np.log(self.mixture(batches)[:, None] + self.terms.natural.T)
        return moles[..., self.terms.numerator] - moles[..., self.terms.denominator]

    def clean_ratios(self, batches: FloatArray) -> FloatArray:
        """Log ratios with no error of any kind, (points, ratios)."""
        moles = np.log(self.mixture(batches))
        return moles[:, self.terms.numerator] - moles[:, self.terms.denominator]

    def evaluate(
        self, batches: FloatArray, shared: FloatArray, observed: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Log density (points,) of the observed log ratios, and contamination's posterior.

        The second is (points, elements, nodes).
        """
        targets = observed - shared @ self.errors.loadings.T
        values, nodes = kernels.log_likelihoods(self.terms, self.mixture(batches), targets)
        scale = np.log(np.diag(self.terms.whitening) / np.sqrt(2 * np.pi)).sum()
        return values + scale, nodes

    def simulate(
        self, batches: FloatArray, rng: np.random.Generator, contamination: FloatArray | None = None
    ) -> FloatArray:
        """One sample's log ratios for each point, with every error drawn afresh.

        `contamination` (elements, nodes) replaces the prior probabilities of its levels.
        """
        points = len(batches)
        if contamination is None:
            contamination = np.tile(self.errors.contamination_prior, (len(self.elements), 1))
        levels = np.stack([rng.choice(len(p), points, p=p) for p in contamination], axis=1)
        terms, moles = self.terms, self.mixture(batches)
        top, bottom = (
            moles[:, side] + terms.natural[side, levels[:, terms.element]]
            for side in (terms.numerator, terms.denominator)
        )
        factor = np.linalg.cholesky(self.errors.total_covariance)
        errors = rng.standard_normal(top.shape) @ factor.T
        if dof := self.errors.tail_dof:
            errors *= np.sqrt(dof / rng.chisquare(dof, (points, 1)))
        return np.log(top / bottom) + errors
