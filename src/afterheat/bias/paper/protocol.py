"""The paper's protocol: leave one out, over resamples of one measurement per assembly.

Shama et al. (2023), section 4.1 and figure 3; its outliers, section 5.6.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from afterheat.bias.paper import gaussian
from afterheat.bias.paper.forest import Growth, draw_bags, out_of_bag, weights_at_unity
from afterheat.core.arrays import FloatArray, IntArray


class Resampled(NamedTuple):
    """A value for each assembly in each resample, and the rows that stood for them there."""

    rows: IntArray  # (resamples, assemblies)
    values: FloatArray  # the same shape

    def by_row(self, statistic: str = "mean") -> FloatArray:
        """Each row's mean, median or std over the resamples that drew it."""
        grouped = pd.Series(self.values.ravel()).groupby(self.rows.ravel())
        return grouped.agg(statistic).to_numpy()


def draw_resamples(assembly: ArrayLike, count: int, rng: np.random.Generator) -> IntArray:
    """Rows, one for each assembly in each resample.

    An assembly's measurements come up equally often, in random order. There are more than `count`
    resamples if that is what it takes to draw every measurement.
    """
    codes = pd.factorize(np.asarray(assembly), sort=True)[0]
    repeats = np.bincount(codes)
    count = max(count, repeats.max())
    members = np.split(np.argsort(codes, kind="stable"), repeats.cumsum()[:-1])
    turns = [rng.permutation(np.resize(rng.permutation(rows), count)) for rows in members]
    return np.column_stack(turns)


def without_targets(matrix: FloatArray) -> FloatArray:
    """Each row of a square matrix without its own, diagonal, entry."""
    size = len(matrix)
    return matrix[~np.eye(size, dtype=bool)].reshape(size, size - 1)


def training_sets(
    correlation: FloatArray, bias: FloatArray, rows: IntArray
) -> tuple[FloatArray, FloatArray]:
    """For each of `rows` as the target: the others' correlations with it, and their biases."""
    square = correlation[np.ix_(rows, rows)]
    return without_targets(square), without_targets(np.broadcast_to(bias[rows], square.shape))


def forest_leave_one_out(
    correlation: FloatArray,
    bias: FloatArray,
    resamples: IntArray,
    trees: int,
    growth: Growth,
    rng: np.random.Generator,
) -> tuple[Resampled, Resampled]:
    """The forest's predicted biases, and the number of benchmarks in the leaf that gave each."""
    predicted, informing = np.empty(resamples.shape), np.empty(resamples.shape)
    for turn, rows in enumerate(resamples):
        x, y = training_sets(correlation, bias, rows)
        bags = draw_bags(len(rows) - 1, trees, rng)
        weights, informing[turn] = weights_at_unity(x, y, bags, growth)
        predicted[turn] = (weights * y).sum(axis=1)
    return Resampled(resamples, predicted), Resampled(resamples, informing)


def mocaba_leave_one_out(
    covariance: FloatArray, bias: FloatArray, resamples: IntArray
) -> tuple[Resampled, Resampled]:
    """MOCABA's predicted biases, and the standard deviations that it gives their errors."""
    turns = [
        gaussian.mocaba_leave_one_out(covariance[np.ix_(rows, rows)], bias[rows])
        for rows in resamples
    ]
    predicted, sd = np.stack(turns, axis=1)
    return Resampled(resamples, predicted), Resampled(resamples, sd)


_TINY = np.finfo(float).tiny


def outlier_scores(
    correlation: FloatArray,
    bias: FloatArray,
    resamples: IntArray,
    trees: int,
    growth: Growth,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Each measurement's `z` and `cooks_distance`: medians over every fit that it took part in.

    z is its out-of-bag residual in a target's forest, over the root mean square of all of them.
    """
    z, cook = np.empty(resamples.shape), np.empty(resamples.shape)
    for turn, rows in enumerate(resamples):
        x, y = training_sets(correlation, bias, rows)
        fitted = out_of_bag(x, y, draw_bags(len(rows) - 1, trees, rng), growth)
        # A benchmark that every tree drew has no out-of-bag value: the mean stands in.
        residual = y - np.where(np.isnan(fitted), y.mean(axis=1, keepdims=True), fitted)
        spread = np.sqrt(np.mean(residual**2, axis=1, keepdims=True))
        z[turn] = _median_over_targets(residual / np.maximum(spread, _TINY))
        cook[turn] = _median_over_targets(cooks_distance(x, y))
    return pd.DataFrame(
        {
            "z": Resampled(resamples, z).by_row("median"),
            "cooks_distance": Resampled(resamples, cook).by_row("median"),
        }
    )


def cooks_distance(x: FloatArray, y: FloatArray) -> FloatArray:
    """Each point's influence on the straight line through its row of points. Cook (1977)."""
    count = x.shape[1]
    x, y = x - x.mean(axis=1, keepdims=True), y - y.mean(axis=1, keepdims=True)
    unit = x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)
    residual = y - unit * (unit * y).sum(axis=1, keepdims=True)
    leverage = 1 / count + unit**2
    variance = (residual**2).sum(axis=1, keepdims=True) / (count - 2)
    return residual**2 * leverage / np.maximum(2 * variance * (1 - leverage) ** 2, _TINY)


def _median_over_targets(values: FloatArray) -> FloatArray:
    """From (targets, the other benchmarks) to one value for each benchmark."""
    size = len(values)
    square = np.empty((size, size))
    others = ~np.eye(size, dtype=bool)
    square[others] = values.ravel()
    return np.median(square.T[others].reshape(size, size - 1), axis=1)
