"""The plutonium that a past history implies, for comparison with a declared stock (5.1)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from afterheat.bram.consistency import ConsistencyTest
from afterheat.bram.inference.kernels import CORE_FRACTION, Lookup, batch_amounts
from afterheat.bram.inference.posterior import Posterior, Problem
from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.intervals import LEVEL, Z_95, with_interval

DRAWS = 20_000
# The 95% point of an equal mixture of χ² with one and two degrees of freedom: a likelihood ratio's
# distribution when the truth lies on the boundary of the allowed ranges.
BOUNDARY_DEVIANCE = 5.14


@dataclass(frozen=True)
class PlutoniumAccount:
    """Kilograms of all isotopes in the discharged fuel, decayed to the sampling date."""

    kg_per_tonne: Lookup
    fuel_mass_t: float
    seed: int

    def nominal(self, batches: FloatArray) -> FloatArray:
        """The total (points,) of batches (points, batches, parameters), with no model error."""
        each = batch_amounts(self.kg_per_tonne, batches.reshape(-1, batches.shape[-1]))
        tonnes = self.fuel_mass_t * batches[..., CORE_FRACTION]
        return (tonnes * each.reshape(tonnes.shape)).sum(axis=1)

    def at(self, problem: Problem, points: FloatArray) -> FloatArray:
        """The total at each point, with its share of the model's error."""
        (batches, shared), errors = problem.unpack(points), problem.likelihood.errors
        own = errors.plutonium_sd * np.random.default_rng([self.seed, 3]).normal(size=len(points))
        return self.nominal(batches) * np.exp(shared @ errors.plutonium_loadings + own)

    def posterior(self, parts: Iterable[tuple[float, Posterior]]) -> FloatArray:
        """Draws from a weighted mixture of posteriors."""
        rng = np.random.default_rng(self.seed)
        return np.concatenate(
            [self.at(p.problem, rng.choice(p.points, round(w * DRAWS))) for w, p in parts]
        )

    def prior(self, problems: list[Problem]) -> FloatArray:
        """Draws from an equal mixture of the problems' priors."""
        rng, each = np.random.default_rng(self.seed), DRAWS // len(problems)
        return np.concatenate([self.at(p, rng.normal(size=(each, p.dimensions))) for p in problems])

    def bounds(self, test: ConsistencyTest, observed: FloatArray | None = None) -> FloatArray:
        """A 95% interval that holds whichever of the allowed histories is true.

        A posterior's interval holds on average over its prior, and so misses when every burnup
        lies at the same end of its range. This is the profile likelihood's: every total that some
        allowed history and a model error within 1.96 deviations explain, with a deviance near
        enough to the best. Without a sample, all the allowed histories are equally good.
        """
        errors, centres = test.likelihood.errors, np.log(self.nominal(test.allowed))
        loadings, room = errors.plutonium_loadings, np.full(len(centres), Z_95**2)
        variance = loadings @ loadings
        if observed is not None:
            deviance, residuals = test.fits(observed)
            shared, covariance = errors.shared_given(residuals)
            centres, variance = centres + shared @ loadings, loadings @ covariance @ loadings
            room = np.minimum(room, BOUNDARY_DEVIANCE - (deviance - deviance.min()))
        half_width = np.sqrt(room[room >= 0] * (variance + errors.plutonium_sd**2))
        centres = centres[room >= 0]
        return np.exp([(centres - half_width).min(), (centres + half_width).max()])


def summary(draws: FloatArray, name: str, *also: FloatArray) -> dict[str, float]:
    """The median and the central 95% interval, as `name`, `name_lower` and `name_upper`.

    The interval is widened to take in the bounds that are `also` given.
    """
    median, *ends = np.quantile(draws, [0.5, (1 - LEVEL) / 2, (1 + LEVEL) / 2])
    bounds = np.concatenate([ends, *also])
    return with_interval(name, float(median), float(bounds.min()), float(bounds.max()))
