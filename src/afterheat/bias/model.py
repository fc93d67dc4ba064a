"""The registered models: the hierarchical default, and the paper's forest."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from afterheat.bias.default import hierarchical
from afterheat.bias.default.effects import Effects
from afterheat.bias.default.hierarchical import Posterior
from afterheat.bias.scope import OPTIONS, Applications, Scope, informed_by
from afterheat.bias.settings import ForestSettings, HierarchicalSettings
from afterheat.core.arrays import FloatArray, IntArray
from afterheat.core.statistics.intervals import LEVEL, Z_95, plus_or_minus, rmse
from afterheat.core.tables import Schema

if TYPE_CHECKING:
    from afterheat.bias.paper.protocol import Resampled

Z_ONE_SIDED = NormalDist().inv_cdf(LEVEL)


class TrueValues(NamedTuple):
    """What the true values may be, by (application, posterior draw), in the quantity's unit."""

    centre: FloatArray
    own_sd: FloatArray


def upper_bound(centre: FloatArray, own_sd: FloatArray) -> FloatArray:
    """The one-sided 95/95 bound: the 95th percentile, over the draws, of the 95th percentile.

    The inner one spans assemblies' own errors; the outer, what the benchmarks leave unknown.
    """
    return np.quantile(centre + Z_ONE_SIDED * own_sd, LEVEL, axis=-1)


def tolerance_factor(count: int) -> float:
    """The classical one-sided 95/95 factor for a normal sample of `count`."""
    from scipy.special import nctdtrit

    return float(nctdtrit(count - 1, Z_ONE_SIDED * np.sqrt(count), LEVEL) / np.sqrt(count))


@dataclass(frozen=True)
class _Registered:
    scope: Scope
    names: list[str]  # of the measured assemblies, sorted
    options: ClassVar[dict[str, Any]] = OPTIONS

    @property
    def schema(self) -> Schema:
        return self.scope.quantity.schema

    @property
    def example(self) -> pd.DataFrame:
        return self.scope.quantity.example

    def predict(
        self, table: pd.DataFrame, cycles: pd.DataFrame | None = None, allow_simulated: bool = False
    ) -> pd.DataFrame:
        """The bias with its interval, the bound, and the benchmarks that informed them."""
        return self.answer(self.scope.applications(table, cycles), allow_simulated)

    def answer(self, applications: Applications, allow_simulated: bool) -> pd.DataFrame:
        blocks = []
        for block in applications.blocks():
            estimates, weights = self._estimate(block)
            informed = informed_by(weights, self.names)
            blocks.append(self.scope.columns(block, estimates, informed, allow_simulated))
        return pd.concat(blocks)

    def _estimate(self, applications: Applications) -> tuple[dict[str, FloatArray], FloatArray]:
        """Estimates by name, and the weights (applications, measured assemblies) behind them."""
        raise NotImplementedError


@dataclass(frozen=True)
class DefaultModel(_Registered):
    """The default. Its bias is a measurement's, noise included; its bound is on the true value."""

    effects: Effects
    posterior: Posterior
    influence: FloatArray
    own_correlation: float

    @classmethod
    def fit(
        cls,
        scope: Scope,
        cases: pd.DataFrame,
        settings: HierarchicalSettings,
        own_correlation: float,
        seed: int,
    ) -> Self:
        """`cases` are the benchmarks whose loadings `scope` holds."""
        loadings = scope.similarity.benchmarks
        effects = Effects.fit(cases, loadings, scope.quantity.heat)
        design, priors = effects.design(cases, loadings), effects.priors(cases, loadings)
        bias = ((cases["calculated"] - cases["measured"]) / cases["scale"]).to_numpy()
        every_row = np.ones((settings.chains, len(cases)), dtype=bool)
        posterior = hierarchical.sample(
            design, bias, every_row, priors, settings.draws, seed
        ).pooled()
        influence = hierarchical.influence(posterior, design, priors)
        return cls(
            scope, sorted(set(cases["assembly"])), effects, posterior, influence, own_correlation
        )

    def true_values(self, applications: Applications) -> TrueValues:
        """However well the benchmarks agree, an assembly keeps the error of its own burnup."""
        cases, loadings, _ = applications
        design = self.effects.design(cases, loadings)
        shared = self.effects.of_true_value(design) @ self.posterior.coefficients.T
        learnt = design.own_sd[:, None] * self.posterior.own_scale.T[design.reactor_type]
        own = np.maximum(learnt, loadings.burnup_sd[:, None])
        own = np.sqrt(own**2 + self.effects.unvalidated_variance(loadings)[:, None])
        calculated, scale = cases[["calculated"]].to_numpy(), cases[["scale"]].to_numpy()
        return TrueValues(calculated - scale * shared, scale * own)

    def _estimate(self, applications: Applications) -> tuple[dict[str, FloatArray], FloatArray]:
        cases, loadings, _ = applications
        design, scale = self.effects.design(cases, loadings), cases["scale"].to_numpy()
        mean, sd = hierarchical.measurement_moments(self.posterior, design)
        sd = np.sqrt(sd**2 + self.effects.unvalidated_variance(loadings))
        centre, own_sd = self.true_values(applications)
        true_sd = np.sqrt(centre.var(axis=1) + np.mean(own_sd**2, axis=1))
        estimates = {
            **plus_or_minus("bias", scale * mean, Z_95 * scale * sd),
            **plus_or_minus("corrected", centre.mean(axis=1), Z_95 * true_sd),
            "bound": upper_bound(centre, own_sd),
        }
        return estimates, self.effects.of_true_value(design) @ self.influence


@dataclass(frozen=True)
class PaperModel(_Registered):
    """The paper's forest on correlation, over resamples of one measurement per assembly.

    The paper sets no margin. This one's interval is its leave-one-out `error`, and its bound the
    classical tolerance limit: `tolerance_factor` times that error as a share of the value.
    """

    bias: FloatArray
    resamples: IntArray
    trees: int
    growth: tuple[int, int]
    error: float
    relative_error: float
    tolerance_factor: float
    seed: int

    @classmethod
    def fit(
        cls,
        scope: Scope,
        cases: pd.DataFrame,
        held_out: "Resampled",
        settings: ForestSettings,
        seed: int,
    ) -> Self:
        """`held_out` are the forest's leave-one-out predictions of `cases`."""
        bias = (cases["calculated"] - cases["measured"]).to_numpy()
        errors, names = bias - held_out.by_row(), sorted(set(cases["assembly"]))
        return cls(
            scope,
            names,
            bias=bias,
            resamples=held_out.rows,
            trees=settings.trees,
            growth=(settings.min_split, settings.min_leaf),
            error=rmse(errors),
            relative_error=rmse(errors / cases["scale"]),
            tolerance_factor=tolerance_factor(len(names)),
            seed=seed,
        )

    def _estimate(self, applications: Applications) -> tuple[dict[str, FloatArray], FloatArray]:
        from afterheat.bias.paper.forest import Growth, draw_bags, weights_at_unity

        cases, loadings, _ = applications
        correlation = loadings.correlation(self.scope.similarity.benchmarks)
        rng, turns = np.random.default_rng(self.seed), len(self.resamples)
        bias, weights = np.zeros(len(cases)), np.zeros((len(cases), len(self.names)))
        for rows in self.resamples:
            bags = draw_bags(len(rows), -(-self.trees // turns), rng)
            turn, _ = weights_at_unity(
                correlation[:, rows], self.bias[rows], bags, Growth(*self.growth)
            )
            bias += turn @ self.bias[rows] / turns
            weights += turn
        corrected = cases["calculated"].to_numpy() - bias
        sd = cases["scale"].to_numpy() * np.maximum(self.relative_error, loadings.burnup_sd)
        estimates = {
            **plus_or_minus("bias", bias, Z_95 * self.error),
            **plus_or_minus("corrected", corrected, Z_95 * sd),
            "bound": corrected + self.tolerance_factor * sd,
        }
        return estimates, weights
