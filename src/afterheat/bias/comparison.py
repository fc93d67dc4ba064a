"""Every method's prediction of each measured bias, with that assembly left out."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from afterheat.bias.applicability import Loadings
from afterheat.bias.default import hierarchical
from afterheat.bias.default.effects import COMPONENTS, Effects
from afterheat.bias.default.hierarchical import Design, Priors
from afterheat.bias.paper import protocol
from afterheat.bias.paper.forest import Growth
from afterheat.bias.paper.gaussian import correlation_between, measurement_covariance
from afterheat.bias.paper.protocol import Resampled, outlier_scores
from afterheat.bias.quantity import PROPERTIES
from afterheat.bias.settings import Settings
from afterheat.core.arrays import BoolArray, FloatArray, IntArray, blocks
from afterheat.core.messages import track
from afterheat.core.parallel import parallel_map
from afterheat.core.statistics.held_out import group_folds
from afterheat.core.statistics.intervals import Z_95
from afterheat.core.statistics.own_methods import fit_own

DEFAULT = "default"
FOREST = "paper's forest"
MOCABA = "MOCABA"
MEAN = "overall mean"
MEAN_BY_TYPE = "mean by type"
UNCORRECTED = "no correction"

FOLDS_PER_TASK = 25
# Work grows as assemblies² × resamples × trees. Past this many assemblies the trees thin out to
# hold it level; resamples average over them all the same.
FULL_FOREST_ASSEMBLIES = 300
MIN_TREES = 10


@dataclass(frozen=True)
class Evidence:
    """Benchmarks as the methods see them. `factor` is that of their relative covariance."""

    cases: pd.DataFrame
    factor: FloatArray
    loadings: Loadings
    heat: bool

    @cached_property
    def bias(self) -> FloatArray:
        return (self.cases["calculated"] - self.cases["measured"]).to_numpy()

    @cached_property
    def correlation(self) -> FloatArray:
        return correlation_between(self.factor, self.factor)

    def covariance(self, measurement_correlation: float) -> FloatArray:
        """Of the biases, from calculation and measurement, in the quantity's unit."""
        factor, sd = self.factor * self.cases[["scale"]].to_numpy(), self.cases["measurement_sd"]
        noise = measurement_covariance(
            sd.to_numpy(), self.cases["facility"], measurement_correlation
        )
        return factor @ factor.T + noise

    def features(self) -> pd.DataFrame:
        """What a user's estimator is given."""
        cases, labels = self.cases, ["reactor_type", "lattice", "facility"]
        numbers = cases[["calculated", *(PROPERTIES if self.heat else ())]]
        leading = pd.DataFrame(self.loadings.components[:, :COMPONENTS], cases.index)
        leading = leading.rename(columns=lambda at: f"similarity_{at + 1}")
        varying = [name for name in labels if cases[name].nunique() > 1]
        dummies = (pd.get_dummies(cases[name], prefix=name, dtype=float) for name in varying)
        return pd.concat([numbers, *dummies, leading], axis=1)

    def take(self, rows: BoolArray) -> "Evidence":
        return Evidence(self.cases[rows], self.factor[rows], self.loadings.take(rows), self.heat)

    def of_second_code(self) -> "Evidence":
        """The rows that the second code calculated, with its values."""
        both = self.take(self.cases["second"].notna().to_numpy())
        return replace(both, cases=both.cases.assign(calculated=both.cases["second"]))


class HeldOut(NamedTuple):
    """Each row's predicted bias and the sd of its error; and the former for each resample."""

    bias: FloatArray
    sd: FloatArray
    resampled: Resampled


class Comparison(NamedTuple):
    evidence: Evidence
    methods: dict[str, HeldOut]
    informing: Resampled  # benchmarks in the forest's leaf
    folds: IntArray  # the default's


def compare(
    evidence: Evidence, settings: Settings, seed: int, own: Mapping[str, Any] | None = None
) -> Comparison:
    """The default, the paper's two methods, the plain means and the user's, on the same rows."""
    rng, bias, cases = np.random.default_rng(seed), evidence.bias, evidence.cases
    assembly = pd.factorize(cases["assembly"], sort=True)[0]
    resamples = protocol.draw_resamples(assembly, settings.forest.resamples, rng)
    trees = _affordable(settings.forest.trees, resamples)
    forest, informing = protocol.forest_leave_one_out(
        evidence.correlation, bias, resamples, trees, growth_of(settings), rng
    )
    covariance = evidence.covariance(settings.assumed.measurement_correlation)
    updated, updated_sd = protocol.mocaba_leave_one_out(covariance, bias, resamples)
    folds = group_folds(assembly, min(settings.hierarchical.folds, assembly.max() + 1), seed)

    def by_row(mean: FloatArray, sd: FloatArray) -> HeldOut:
        return HeldOut(mean, sd, Resampled(resamples, mean[resamples]))

    def spread(errors: FloatArray) -> FloatArray:
        return np.sqrt(mean_of_others(errors**2, assembly))

    methods = {
        DEFAULT: by_row(*cross_validate(evidence, folds, settings.hierarchical.draws, seed)),
        FOREST: HeldOut(forest.by_row(), spread(bias - forest.by_row()), forest),
        MOCABA: HeldOut(updated.by_row(), updated_sd.by_row(), updated),
        MEAN: by_row(*moments_of_others(bias, assembly)),
        UNCORRECTED: by_row(0 * bias, spread(bias)),
    }
    if cases["reactor_type"].nunique() > 1:
        methods[MEAN_BY_TYPE] = by_row(*moments_by_type(bias, assembly, cases["reactor_type"]))
    for name, estimator in (own or {}).items():
        methods[name] = by_row(*_own_method(name, estimator, evidence, folds, seed))
    return Comparison(evidence, methods, informing, folds)


def _own_method(
    name: str, estimator: Any, evidence: Evidence, folds: IntArray, seed: int
) -> tuple[FloatArray, FloatArray]:
    """A user's estimator on the default's folds: its bias, and the sd that its interval implies."""
    x, groups, found = evidence.features(), evidence.cases["assembly"], np.empty((3, len(folds)))
    for fold in track(range(folds.max() + 1), folds.max() + 1, name):
        out = folds == fold
        fitted = fit_own(name, estimator, x[~out], evidence.bias[~out], groups[~out], seed)
        found[:, out] = fitted.predict_interval(x[out])
    return found[0], (found[2] - found[1]) / (2 * Z_95)


def growth_of(settings: Settings) -> Growth:
    return Growth(settings.forest.min_split, settings.forest.min_leaf)


def screen(evidence: Evidence, settings: Settings, seed: int) -> pd.DataFrame:
    """Each row's outlier scores, on the cases' index."""
    rng = np.random.default_rng(seed)
    resamples = protocol.draw_resamples(evidence.cases["assembly"], settings.forest.resamples, rng)
    trees = _affordable(settings.outliers.trees, resamples)
    scores = outlier_scores(
        evidence.correlation, evidence.bias, resamples, trees, growth_of(settings), rng
    )
    return scores.set_axis(evidence.cases.index)


def _affordable(trees: int, resamples: IntArray) -> int:
    share = (FULL_FOREST_ASSEMBLIES / resamples.shape[1]) ** 2
    return int(np.clip(trees * share, MIN_TREES, trees))


def cross_validate(
    evidence: Evidence, folds: IntArray, draws: int, seed: int
) -> tuple[FloatArray, FloatArray]:
    """The hierarchical model's mean and sd for each row, with every scale sampled anew per fold."""
    cases, loadings = evidence.cases, evidence.loadings
    effects = Effects.fit(cases, loadings, evidence.heat)
    design, priors = effects.design(cases, loadings), effects.priors(cases, loadings)
    held_out = np.unique(folds)[:, None] == folds
    tasks = [held_out[block] for block in blocks(len(held_out), FOLDS_PER_TASK)]
    scale = cases["scale"].to_numpy()
    work = partial(_held_out_moments, design, evidence.bias / scale, priors, draws, seed)
    mean, sd = np.sum(parallel_map(work, tasks, "Cross-validating"), axis=0)
    return scale * mean, scale * np.sqrt(sd**2 + effects.unvalidated_variance(loadings))


def _held_out_moments(
    design: Design, bias: FloatArray, priors: Priors, draws: int, seed: int, held_out: BoolArray
) -> FloatArray:
    """Mean and sd, (2, rows), of the rows that these folds hold out; zero for the rest."""
    posterior = hierarchical.sample(design, bias, ~held_out, priors, draws, seed)
    moments = np.zeros((2, len(bias)))
    for chain, rows in enumerate(held_out):
        moments[:, rows] = hierarchical.measurement_moments(
            posterior.chain(chain), design.take(rows)
        )
    return moments


def mean_of_others(values: FloatArray, assembly: IntArray) -> FloatArray:
    """For each row, the mean over the rows of all other assemblies."""
    own_sum, own_rows = np.bincount(assembly, values)[assembly], np.bincount(assembly)[assembly]
    return (values.sum() - own_sum) / (len(values) - own_rows)


def moments_of_others(values: FloatArray, assembly: IntArray) -> tuple[FloatArray, FloatArray]:
    """The other assemblies' mean, and the sd with which it predicts one more."""
    mean, others = mean_of_others(values, assembly), len(set(assembly)) - 1
    variance = np.maximum(mean_of_others(values**2, assembly) - mean**2, 0)
    return mean, np.sqrt(variance * (others + 1) / (others - 1))


def moments_by_type(
    bias: FloatArray, assembly: IntArray, reactor_type: pd.Series
) -> tuple[FloatArray, FloatArray]:
    """`moments_of_others` within each reactor type that has three assemblies or more."""
    mean, sd = moments_of_others(bias, assembly)
    for rows in reactor_type.groupby(reactor_type).indices.values():
        if len(set(assembly[rows])) > 2:
            mean[rows], sd[rows] = moments_of_others(bias[rows], assembly[rows])
    return mean, sd
