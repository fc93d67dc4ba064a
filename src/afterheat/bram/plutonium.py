"""The plutonium that a past history implies, for comparison with a declared stock (5.1)."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from afterheat.bram.inference.kernels import CORE_FRACTION, Lookup, batch_amounts
from afterheat.bram.inference.posterior import Posterior, Problem
from afterheat.bram.model import Surrogate
from afterheat.bram.ratios import PLUTONIUM
from afterheat.bram.surrogates import tabulate
from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.intervals import LEVEL, with_interval

DRAWS = 20_000


@dataclass(frozen=True)
class PlutoniumAccount:
    """Kilograms of all isotopes in the discharged fuel, decayed to the sampling date."""

    surrogate: Surrogate
    fuel_mass_t: float
    seed: int

    @cached_property
    def _kg_per_tonne(self) -> Lookup:
        return tabulate(self.surrogate, [PLUTONIUM], np.array([1000.0]))

    def nominal(self, batches: FloatArray) -> FloatArray:
        """The total (points,) of batches (points, batches, parameters), with no model error."""
        each = batch_amounts(self._kg_per_tonne, batches.reshape(-1, batches.shape[-1]))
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


def summary(draws: FloatArray, name: str) -> dict[str, float]:
    """The median and the central 95% interval, as `name`, `name_lower` and `name_upper`."""
    values = np.quantile(draws, [0.5, (1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
    return with_interval(name, *values)
