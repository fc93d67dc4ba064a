"""Making 95% intervals, and scoring them."""

from collections.abc import Callable
from math import ceil, inf, sqrt
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from afterheat.core.arrays import IntArray

LEVEL = 0.95
Z_95 = 1.959963984540054


def interval_names(name: str) -> list[str]:
    """What a quantity and its two bounds are called, in every table."""
    return [name, f"{name}_lower", f"{name}_upper"]


def with_interval(name: str, centre: Any, lower: Any, upper: Any) -> dict[str, Any]:
    """A quantity and its two bounds, as columns or as metrics."""
    return dict(zip(interval_names(name), (centre, lower, upper), strict=True))


def plus_or_minus(name: str, centre: Any, half_width: Any) -> dict[str, Any]:
    """`with_interval`, for a symmetric one."""
    return with_interval(name, centre, centre - half_width, centre + half_width)


def student_half_width(errors: ArrayLike) -> Any:
    """Of a 95% interval, from held-out errors along the first axis."""
    from scipy.special import stdtrit

    squares = np.square(errors)
    return stdtrit(len(squares), (1 + LEVEL) / 2) * np.sqrt(squares.mean(axis=0))


def rmse(errors: ArrayLike) -> float:
    """The root mean square of errors."""
    return float(np.sqrt(np.mean(np.square(errors))))


def interval_metrics(truth: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> dict[str, float]:
    """Coverage, mean width and mean interval score of 95% intervals.

    The score is the width plus 40 times any miss, so that neither a wide interval nor a narrow
    wrong one does well: Gneiting and Raftery (2007).
    """
    y, low, high = (np.asarray(values, dtype=float) for values in (truth, lower, upper))
    miss = np.maximum(low - y, 0) + np.maximum(y - high, 0)
    return {
        "coverage": float(np.mean(miss == 0)),
        "interval_width": float(np.mean(high - low)),
        "interval_score": float(np.mean(high - low + 2 / (1 - LEVEL) * miss)),
    }


def conformal_quantile(scores: ArrayLike, level: float = LEVEL) -> float:
    """The score that a new, exchangeable case stays within with probability `level` or more.

    Infinite where there are too few scores to promise that: fewer than 19 at 95%.
    """
    ordered = np.sort(np.ravel(scores))
    rank = ceil(round((len(ordered) + 1) * level, 9))
    return float(ordered[rank - 1]) if rank <= len(ordered) else inf


def cluster_bootstrap(
    statistic: Callable[[IntArray], float], groups: ArrayLike, seed: int, resamples: int = 1000
) -> tuple[float, float]:
    """The 95% percentile interval of `statistic(row positions)`, resampling whole groups."""
    codes = pd.factorize(np.asarray(groups), sort=True, use_na_sentinel=False)[0]
    count, rows, rng = codes.max() + 1, np.arange(len(codes)), np.random.default_rng(seed)
    draws = (
        np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(resamples)
    )
    values = [statistic(np.repeat(rows, times_drawn[codes])) for times_drawn in draws]
    lower, upper = np.quantile(values, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    return float(lower), float(upper)


def wilson_interval(hits: float, trials: int) -> tuple[float, float]:
    """Wilson's 95% interval of a rate."""
    centre = (hits + Z_95**2 / 2) / (trials + Z_95**2)
    half = Z_95 * sqrt(hits * (trials - hits) / trials + Z_95**2 / 4) / (trials + Z_95**2)
    return max(centre - half, 0.0), min(centre + half, 1.0)
