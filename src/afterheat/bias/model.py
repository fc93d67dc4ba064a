"""The registered models: the hierarchical default, and the paper's forest."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from afterheat.bias.default import hierarchical
from afterheat.bias.default.effects import Effects
from afterheat.bias.default.hierarchical import Convergence, Design, Posterior
from afterheat.bias.physics import ERRORS
from afterheat.bias.scope import BLOCK, Applications, Scope
from afterheat.bias.settings import ForestSettings, HierarchicalSettings
from afterheat.core.arrays import BoolArray, FloatArray, IntArray, blocks
from afterheat.core.statistics.intervals import LEVEL, Z_95, plus_or_minus, rmse
from afterheat.core.tables import Schema, check_table
from afterheat.depletion.schemas import CYCLES

if TYPE_CHECKING:
    from afterheat.bias.paper.protocol import Resampled

Z_ONE_SIDED = NormalDist().inv_cdf(LEVEL)
NOT_CONVERGED = (
    "the sampler did not converge (R-hat {0.r_hat:.3f}, {0.effective_draws:.0f} effective draws); "
    "look for benchmarks that contradict each other, and retrain with more bias.hierarchical.chains"
)
WATCHED_BENCHMARKS = 12
LISTED_BENCHMARKS = 5
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class TrueValues(NamedTuple):
    """What the true values may be, by (application, posterior draw), in the quantity's unit."""

    centre: FloatArray
    own_sd: FloatArray


class Errors(NamedTuple):
    """All that applications' true values follow from, by row. Standard deviations are relative."""

    calculated: FloatArray
    scale: FloatArray
    effects: FloatArray  # (rows, columns)
    reactor_type: IntArray
    scatter_sd: FloatArray  # which the posterior's own scale multiplies
    burnup_sd: FloatArray
    unvalidated_variance: FloatArray
    similarity: FloatArray
    shared_sd: FloatArray  # this and the rest: see `physics.ERRORS`
    own_sd: FloatArray
    unsaid_shared_sd: FloatArray
    unsaid_own_sd: FloatArray

    def take(self, rows: Any) -> "Errors":
        return Errors._make(part[rows] for part in self)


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

    @property
    def options(self) -> dict[str, Any]:
        return {"allow_simulated": False} | ({"on": ""} if self.scope.quantity.heat else {})

    @property
    def schema(self) -> Schema:
        return self.scope.quantity.schema

    @property
    def example(self) -> pd.DataFrame:
        return self.scope.quantity.example

    def predict(
        self,
        table: pd.DataFrame,
        cycles: pd.DataFrame | None = None,
        allow_simulated: bool = False,
        on: str = "",
    ) -> pd.DataFrame:
        """The bias with its interval, the bounds, and the benchmarks that informed them."""
        cycles = None if cycles is None else check_table(cycles, CYCLES)
        return self.answer(self.scope.applications(table, cycles, on or None), allow_simulated)

    def withheld(self, allow_simulated: bool) -> str:
        """Why no row gets a bound, or empty text."""
        return self.scope.withheld(allow_simulated)

    def answer(self, applications: Applications, allow_simulated: bool) -> pd.DataFrame:
        withheld, quantity, parts = self.withheld(allow_simulated), self.scope.quantity, []
        for block in applications.blocks():
            estimates, weights = self._estimate(block)
            bound = estimates.pop("bound") + (np.nan if withheld else 0)
            estimates["bound"] = np.where(block.reasons == "", bound, np.nan)
            if quantity.heat:
                estimates["extrapolated_bound"] = bound
            if quantity.own_code:
                estimates = {"calculated": block.cases["calculated"].to_numpy()} | estimates
            named = {quantity.column(name): values for name, values in estimates.items()}
            rest = _informed_by(weights, self.names) | self.scope.verdict(block.reasons, withheld)
            parts.append(pd.DataFrame(named | rest, block.cases.index))
        return pd.concat(parts)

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
    convergence: Convergence | None  # not recorded before format 3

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
        inside = Applications(cases, loadings, np.full(len(cases), ""), np.zeros(len(cases)))
        some = _errors(effects, inside, design).take(np.s_[:: -(-len(cases) // WATCHED_BENCHMARKS)])

        def watched(draws: Posterior) -> FloatArray:
            """Each draw's upper limit on the true value of some of the benchmarks."""
            bias, shared, own = _relative(effects, draws.pooled(), some)
            limits = Z_ONE_SIDED * (np.sqrt(shared) + np.sqrt(own)) - bias
            return limits.T.reshape(*draws.coefficients.shape[:2], -1)

        posterior, convergence = hierarchical.sample_to_convergence(
            design, bias, priors, watched, (settings.chains, settings.draws), seed
        )
        influence = hierarchical.influence(posterior, design, priors)
        names = sorted(set(cases["assembly"]))
        return cls(scope, names, effects, posterior, influence, own_correlation, convergence)

    def withheld(self, allow_simulated: bool) -> str:
        if self.convergence and not self.convergence.reached:
            return NOT_CONVERGED.format(self.convergence)
        return super().withheld(allow_simulated)

    def errors(self, applications: Applications) -> Errors:
        return _errors(self.effects, applications, self.effects.design(*applications[:2]))

    def true_values(self, errors: Errors) -> TrueValues:
        """The values that a bound must cover."""
        return _true_values(errors, *_relative(self.effects, self.posterior, errors))

    def cask_bounds(self, errors: Errors, members: BoolArray | None = None) -> FloatArray:
        """The 95/95 bound on the total of each row of `members` (casks, rows), or of all rows.

        Shared errors add up draw by draw; own errors add under `own_correlation`.
        """
        members = np.ones((1, len(errors.scale)), bool) if members is None else members
        sums = np.zeros((3, len(members), len(self.posterior.coefficients)))
        for rows in blocks(len(errors.scale), BLOCK):
            centre, own_sd = self.true_values(errors.take(rows))
            sums += members[:, rows].astype(float) @ np.stack([centre, own_sd, own_sd**2])
        rho = self.own_correlation
        return upper_bound(sums[0], np.sqrt(rho * sums[1] ** 2 + (1 - rho) * sums[2]))

    def corrected(self, errors: Errors) -> FloatArray:
        """The best estimate of each true value."""
        bias = errors.effects @ self.posterior.coefficients.mean(axis=0)
        return errors.calculated - errors.scale * bias

    def _estimate(self, applications: Applications) -> tuple[dict[str, FloatArray], FloatArray]:
        cases, loadings = applications[:2]
        design = self.effects.design(cases, loadings)
        errors = _errors(self.effects, applications, design)
        mean, sd = hierarchical.measurement_moments(self.posterior, design)
        sd = np.sqrt(sd**2 + errors.unvalidated_variance)
        bias, shared, own = _relative(self.effects, self.posterior, errors)
        true_sd = np.sqrt(bias.var(axis=1) + np.mean(shared + own, axis=1))
        estimates = {
            **plus_or_minus("bias", errors.scale * mean, Z_95 * errors.scale * sd),
            **plus_or_minus("corrected", self.corrected(errors), Z_95 * errors.scale * true_sd),
            "bound": upper_bound(*_true_values(errors, bias, shared, own)),
        }
        return estimates, errors.effects @ self.influence


def _errors(effects: Effects, applications: Applications, design: Design) -> Errors:
    cases, loadings = applications[:2]
    return Errors(
        cases["calculated"].to_numpy(),
        cases["scale"].to_numpy(),
        effects.of_true_value(design),
        design.reactor_type,
        design.own_sd[:, 0],
        loadings.burnup_sd,
        effects.unvalidated_variance(loadings),
        applications.similarity,
        *cases.reindex(columns=ERRORS[:4], fill_value=0.0).to_numpy().T,
    )


def _relative(
    effects: Effects, posterior: Posterior, errors: Errors
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """By (row, draw): the code's bias, and the variances of the shared and own errors left.

    However well the benchmarks agree, an assembly keeps the error of its own burnup, and of
    what its row leaves unsaid. Outside the area of applicability, the physics' own errors come
    back as the similarity fades.
    """
    kind, column = errors.reactor_type, errors.take((slice(None), None))
    untested = 1 - column.similarity**2
    for_shared, for_own = (each.T[kind] for each in effects.unsaid_scales(posterior))
    learnt = column.scatter_sd * posterior.own_scale[..., 0].T[kind]
    own = np.maximum(learnt, column.burnup_sd) ** 2 + column.unvalidated_variance
    own += untested * np.maximum(column.own_sd**2 - own, 0)
    own += (for_own * column.unsaid_own_sd) ** 2
    shared = untested * column.shared_sd**2 + (for_shared * column.unsaid_shared_sd) ** 2
    return errors.effects @ posterior.coefficients.T, shared, own


def _true_values(
    errors: Errors, bias: FloatArray, shared: FloatArray, own: FloatArray
) -> TrueValues:
    from scipy.special import ndtri

    # Evenly spread normal scores, the same for every row, so that a cask's rows move together.
    scores = ndtri((0.5 + _GOLDEN_RATIO * np.arange(bias.shape[1])) % 1)
    credited = _credited(bias, errors.similarity[:, None])
    calculated, scale = errors.calculated[:, None], errors.scale[:, None]
    centre = calculated + scale * (np.sqrt(shared) * scores - credited)
    return TrueValues(centre, scale * np.sqrt(own))


def _credited(bias: FloatArray, similarity: FloatArray) -> FloatArray:
    """A code that was too high earns credit only near its benchmarks. One too low pays anywhere."""
    return np.minimum(bias, similarity * bias)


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

        cases, loadings = applications[:2]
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
        errors = cases.reindex(columns=ERRORS[:4], fill_value=0.0).to_numpy() ** 2
        untested = (1 - applications.similarity**2) * errors[:, :2].sum(axis=1)
        tested = np.maximum(self.relative_error**2, loadings.burnup_sd**2 + errors[:, 2:].sum(1))
        sd = cases["scale"].to_numpy() * np.sqrt(tested + untested)
        credited = corrected + bias - _credited(bias, applications.similarity)
        estimates = {
            **plus_or_minus("bias", bias, Z_95 * self.error),
            **plus_or_minus("corrected", corrected, Z_95 * sd),
            "bound": credited + self.tolerance_factor * sd,
        }
        return estimates, weights


def _informed_by(weights: FloatArray, names: list[str]) -> dict[str, Any]:
    """From (applications, benchmarks) weights: their effective number, and the heaviest by name."""
    size = np.nan_to_num(np.abs(weights))
    heaviest = np.argsort(-size, axis=1, kind="stable")[:, :LISTED_BENCHMARKS]
    effective = size.sum(axis=1) ** 2 / np.vecdot(size, size).clip(1e-300)
    return {
        "effective_benchmarks": effective.round(1),
        "informed_by": [
            "; ".join(names[at] for at in places if row[at] > 0)
            for row, places in zip(size, heaviest, strict=True)
        ],
    }
