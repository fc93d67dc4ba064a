"""The weighted mean of whichever models serve some outputs best under cross-validation."""

import re
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from afterheat.core.arrays import FloatArray, IntArray
from afterheat.core.statistics.trees import fit_trees
from afterheat.surrogate.default.kriging import (
    Kriging,
    fit_krigings,
    fold_masks,
    held_out_residuals,
    new_run_residuals,
    with_steps,
)
from afterheat.surrogate.default.smooth_net import SmoothNet, fit_smooth_net
from afterheat.surrogate.default.spread import Spread, fit_spread
from afterheat.surrogate.default.transforms import (
    Transform,
    choose_transforms,
    restored,
    transformed,
)
from afterheat.surrogate.settings import EmulatorSettings


@dataclass(frozen=True)
class Trees:
    """Boosted trees in LightGBM's text format, evaluated here so that serving needs no LightGBM."""

    text: str
    name = "boosted trees"

    def predict(self, x: FloatArray) -> FloatArray:
        total = np.zeros(len(x))
        for feature, threshold, left, right, leaves in self._trees:
            # A negative child is the leaf of its bitwise complement.
            node = np.full(len(x), 0 if len(feature) else -1)
            while (rows := np.flatnonzero(node >= 0)).size:
                at = node[rows]
                node[rows] = np.where(x[rows, feature[at]] <= threshold[at], left[at], right[at])
            total += leaves[~node]
        return total[:, None]

    @cached_property
    def _trees(self) -> list[tuple[np.ndarray, ...]]:
        kinds = {"split_feature": int, "threshold": float, "left_child": int, "right_child": int}
        columns = (
            [np.array(line.split(), kind) for line in re.findall(f"^{key}=(.*)", self.text, re.M)]
            for key, kind in (kinds | {"leaf_value": float}).items()
        )
        return list(zip(*columns, strict=True))


Member = Kriging | SmoothNet | Trees
Fit = Callable[[FloatArray, FloatArray, int], Member]

_BOOSTING: dict[str, Any] = {
    "num_iterations": 150,
    "learning_rate": 0.1,
    "min_data_in_leaf": 3,
    "min_data_in_bin": 1,
    "max_bin": 1023,
}
# A candidate whose error is so many times the leader's, fold by fold, is not pursued.
_OUTRUN = 1.6
# Nor is one that would get no share beside the leader, on so many rows.
_ROWS_TO_JUDGE = 500
# Each further member costs time at every prediction, so it must cut the error by this share.
_WORTH_A_MEMBER = 0.02
# A process is thinned for speed only if no output's error grows by more than this factor.
_COST_OF_THINNING = 1.05


@dataclass(frozen=True)
class Blend:
    """Members predict transformed outputs from standardised inputs.

    `error` is each output's cross-validated RMSE over its standard deviation.
    `guide` need not be a member: its variance says where another row would help.
    """

    transforms: list[Transform]
    members: list[Member]
    weights: FloatArray
    spread: Spread
    error: FloatArray
    guide: Kriging

    def latent(self, x: FloatArray) -> FloatArray:
        """The prediction before the transforms are undone."""
        first, *others = (w * m.predict(x) for w, m in zip(self.weights, self.members, strict=True))
        return sum(others, first)

    def half_width(self, x: FloatArray, latent: FloatArray) -> FloatArray:
        """Half the 95% interval around `latent`; it spans both sides where a step may lie."""
        half = self.spread.half_width(x, latent)
        stepped = [m for m in self.members if isinstance(m, Kriging) and m.steps]
        return half + stepped[0].step_error(x) if stepped else half

    def importance(self, x: FloatArray) -> FloatArray:
        """The squared error to expect at each row, over the variance of the outputs as given."""
        latent = self.latent(x)
        outputs = restored(self.transforms, latent)
        errors = restored(self.transforms, latent + self.spread.half_width(x, latent)) - outputs
        return np.square(errors / (outputs.std(axis=0) + 1e-150)).sum(axis=1)


def fit_blend(
    x: FloatArray,
    y: FloatArray,
    settings: EmulatorSettings,
    seed: int,
    runs: IntArray | None = None,
) -> Blend:
    """For one output, a blend of any candidates; for several, or with `runs`, one Gaussian process.

    Rows come shuffled. Gaussian processes see the first `kriging_rows`, and every candidate is
    scored on those.
    """
    transforms = choose_transforms(x, y)
    t = transformed(transforms, y)
    scored = slice(settings.kriging_rows)
    scored_runs = None if runs is None else runs[scored]
    krigings = fit_krigings(x[scored], t[scored], settings.tuning_rows, scored_runs)
    if y.shape[1] > 1:
        # The quick process that chose the transforms errs far more, and elsewhere, than this one.
        features = with_steps(x, krigings[-1].steps)[scored]
        transforms = choose_transforms(features, y, krigings[-1].process)
        t = transformed(transforms, y)
        krigings = [Kriging(k.process.conditioned(features, t[scored]), k.steps) for k in krigings]
    if runs is None or np.ptp(runs[scored]) == 0:
        residuals = [held_out_residuals(k, x[scored], t[scored], settings.folds) for k in krigings]
    else:
        residuals = [
            new_run_residuals(k, x[scored], t[scored], runs[scored], seed) for k in krigings
        ]

    def error(residual: FloatArray) -> FloatArray:
        misses = restored(transforms, t[scored] - residual) - y[scored]
        return np.sqrt(np.square(misses).mean(axis=0)) / y.std(axis=0)

    members: list[Member]
    if y.shape[1] == 1 and runs is None:
        members, weights, residual = _blended(krigings, residuals, x, t, settings.folds, seed)
    else:
        best = int(np.argmin([np.linalg.norm(error(residual)) for residual in residuals]))
        members, weights, residual = [krigings[best]], np.ones(1), residuals[best]
        if len(x) > 2 * settings.centres and runs is None:
            thin = krigings[best].thinned(x, t, settings.centres)
            if (
                error(thin.process.residuals_[scored]) <= _COST_OF_THINNING * error(residual)
            ).all():
                members, residual = [thin], thin.process.residuals_[scored]
    spread = fit_spread(x[scored], t[scored] - residual, residual)
    return Blend(transforms, members, weights, spread, error(residual), krigings[0])


def _blended(
    krigings: list[Kriging],
    residuals: list[FloatArray],
    x: FloatArray,
    t: FloatArray,
    folds: int,
    seed: int,
) -> tuple[list[Member], FloatArray, FloatArray]:
    """Race a net and trees against the processes: the members, their weights and residuals."""
    makers: list[Callable[[], Member]] = [partial(copy, kriging) for kriging in krigings]
    for fit in (fit_smooth_net, _fit_trees):
        leader = min(residuals, key=np.linalg.norm)
        if (raced := _raced(fit, x, t, folds, leader, seed)) is not None:
            makers.append(partial(fit, x, t, seed))
            residuals = [*residuals, raced]
    weights = blend_weights(np.hstack(residuals))
    members = [makers[k]() for k in np.flatnonzero(weights)]
    return members, weights[weights > 0], np.hstack(residuals) @ weights[:, None]


def _fit_trees(x: FloatArray, y: FloatArray, seed: int) -> Trees:
    """For tables that are all corners and plateaus. Larger ones get deeper trees."""
    leaves = int(np.clip(np.sqrt(len(x)) / 3, 4, 48))
    return Trees(fit_trees(x, y, seed, num_leaves=leaves, **_BOOSTING).text)


def blend_weights(residuals: FloatArray) -> FloatArray:
    """Weights that sum to one, from residuals (rows, candidates), by forward selection."""
    products, alone = residuals.T @ residuals, np.eye(residuals.shape[1])

    def error(weights: FloatArray) -> float:
        return float(np.sqrt(abs(weights @ products @ weights)))

    best = min(alone, key=error)
    while unused := np.flatnonzero(best == 0).tolist():
        shares = np.linspace(0.1, 0.6, 11)
        mixed = min(((1 - s) * best + s * alone[k] for k in unused for s in shares), key=error)
        if error(mixed) >= (1 - _WORTH_A_MEMBER) * error(best):
            break
        best = mixed
    return best


def _raced(
    fit: Fit, x: FloatArray, t: FloatArray, folds: int, leader: FloatArray, seed: int
) -> FloatArray | None:
    """Held-out residuals on the leader's rows, or None once the candidate falls far behind."""
    residuals = np.empty((0, 1))
    for held in fold_masks(len(x), folds):
        if len(residuals) == len(leader):
            break
        fresh = t[held] - fit(x[~held], t[~held], seed).predict(x[held])
        residuals = np.vstack([residuals, fresh])[: len(leader)]
        both = np.hstack([leader[: len(residuals)], residuals])
        theirs, ours = np.abs(both).mean(axis=0)
        if ours > _OUTRUN * theirs or (len(both) >= _ROWS_TO_JUDGE and not blend_weights(both)[1]):
            return None
    return residuals
