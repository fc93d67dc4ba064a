"""Holding rows out, and comparing methods' errors on them.

A group is the real unit: an assembly, a publication or a start-up. Errors
are (rows, ...), and each 95% interval resamples whole `groups` of rows.
"""

from collections.abc import Callable
from operator import sub
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from afterheat.core.arrays import IntArray
from afterheat.core.errors import InputError
from afterheat.core.statistics.intervals import cluster_bootstrap


def group_folds(groups: ArrayLike, folds: int, seed: int) -> IntArray:
    """Each row's fold. A group's rows stay together, and the folds are of like size.

    The result does not depend on the order of the rows.
    """
    codes, names = pd.factorize(np.asarray(groups), sort=True, use_na_sentinel=False)
    if len(names) < folds:
        raise InputError(f"{folds} folds need at least {folds} groups; the data have {len(names)}.")
    sizes = np.bincount(codes)
    fold_of_group = np.empty(len(names), dtype=np.int64)
    rows_in_fold = np.zeros(folds)
    for group in np.random.default_rng(seed).permutation(len(names)):
        fold_of_group[group] = rows_in_fold.argmin()
        rows_in_fold[fold_of_group[group]] += sizes[group]
    return fold_of_group[codes]


class Estimate(NamedTuple):
    value: float
    lower: float
    upper: float


def rmse_of(errors: ArrayLike, groups: ArrayLike, seed: int) -> Estimate:
    """One method's RMSE."""
    return _resampled(float, [errors], groups, seed)


def rmse_gap(errors: ArrayLike, others: ArrayLike, groups: ArrayLike, seed: int) -> Estimate:
    """One method's RMSE less another's."""
    return _resampled(sub, [errors, others], groups, seed)


def rmse_ratio(errors: ArrayLike, others: ArrayLike, groups: ArrayLike, seed: int) -> Estimate:
    """One method's RMSE over another's, which may be exact."""
    return _resampled(lambda over, under: over / max(under, 1e-100), [errors, others], groups, seed)


def _resampled(
    of_rmses: Callable[..., float], errors: list[ArrayLike], groups: ArrayLike, seed: int
) -> Estimate:
    codes = pd.factorize(np.asarray(groups), sort=True, use_na_sentinel=False)[0]
    squares = (np.square(np.asarray(e)).reshape(len(codes), -1).mean(axis=1) for e in errors)
    sums, sizes = np.array([np.bincount(codes, each) for each in squares]), np.bincount(codes)

    def statistic(drawn: np.ndarray) -> float:
        return float(of_rmses(*np.sqrt(sums[:, drawn].sum(axis=1) / sizes[drawn].sum())))

    every = np.arange(len(sizes))
    return Estimate(statistic(every), *cluster_bootstrap(statistic, every, seed))
