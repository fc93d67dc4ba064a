"""A leak rate from the falling mass of air in a pressure test, in per cent of that mass a day.

`hours` count from the first reading, and the mass may be in any unit. The mass-point and
total-time formulas are recalled from published practice, not taken from a standard.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import softmax, stdtr, stdtrit

from afterheat.core.arrays import FloatArray, IntArray
from afterheat.leakage.mass import group_means, group_starts

# A pressure test's result, and its phases.
LEAK, LOWER, UPPER = "leak_wt_pct_day", "leak_wt_pct_day_lower", "leak_wt_pct_day_upper"
PHASES = PRESSURISATION, STABILISATION, TEST, VERIFICATION, AFTERWARDS = (
    "pressurisation",
    "stabilisation",
    "test",
    "verification",
    "afterwards",
)

CONFIDENCE = 0.95
LEAST_READINGS = 5
_PCT_DAY = 2400.0  # from a share of the mass an hour
_MEAN_HOURS = 0.25
# The error models, all equally likely: how long the correlated error lasts, and its standard
# deviation over that of a reading's white noise.
_ERROR_HOURS, _ERROR_SIZES = np.geomspace(0.4, 40, 7), np.geomspace(0.3, 40, 8)


class Rate(NamedTuple):
    """A leak rate and its one-sided 95% upper limit for independent errors."""

    leak: float
    upper: float


def mass_point(hours: FloatArray, mass: FloatArray) -> Rate:
    """From the straight line through the mass: its slope over its intercept."""
    (slope, intercept), covariance = np.polyfit(hours, mass, 1, cov=True)
    margin = stdtrit(len(hours) - 2, CONFIDENCE) * np.sqrt(covariance[0, 0])
    return Rate(-_PCT_DAY * slope / intercept, _PCT_DAY * (margin - slope) / intercept)


def total_time(hours: FloatArray, mass: FloatArray) -> Rate:
    """From each reading's loss since the first: the line through those rates, at the last reading.

    The limit is that for one more such rate.
    """
    hours, rates = hours[1:], _PCT_DAY * (1 - mass[1:] / mass[0]) / hours[1:]
    line, count, apart = np.polyfit(hours, rates, 1), len(hours), hours - hours.mean()
    variance = np.sum((rates - np.polyval(line, hours)) ** 2) / (count - 2)
    variance *= 1 + 1 / count + apart[-1] ** 2 / (apart @ apart)
    leak = float(np.polyval(line, hours[-1]))
    return Rate(leak, leak + stdtrit(count - 2, CONFIDENCE) * np.sqrt(variance))


def periods(hours: FloatArray, length: float) -> FloatArray:
    """The number of the period in which each time falls; one that ends it belongs to it."""
    return np.ceil(hours / length - 1e-6)


def correlated_limits(hours: FloatArray, mass: FloatArray, ends: IntArray) -> FloatArray:
    """The one-sided 95% lower and upper limits from the readings up to each of `ends`: (2, end).

    The mean temperature's error lasts for hours, so a hundred readings may hold only a few
    independent errors, and the standard limit is far too tight. Here the error is white noise plus
    an Ornstein-Uhlenbeck process of unknown size and duration. For each size and duration on a
    grid, generalised least squares gives the slope a Student's t posterior, and the restricted
    likelihood says how well that error model fits. The limits are quantiles of the mixture.

    Readings are averaged over quarter-hours first. Whitening by a Cholesky factor uses no later
    reading, so running sums give the fit at every end at once. Where there are too few
    quarter-hours, the limits are infinite.
    """
    starts = group_starts(periods(hours, _MEAN_HOURS))
    counts, times = np.diff(starts, append=len(hours)), group_means(hours, starts)
    loss = _PCT_DAY * (1 - group_means(mass, starts) / mass[0])
    lasts = np.searchsorted(starts, ends, "right") - 1
    enough = lasts + 1 >= LEAST_READINGS
    lasts, limits = lasts[enough], np.outer([-np.inf, np.inf], np.ones(len(ends)))
    columns = np.column_stack([np.ones_like(times), times, loss])
    lag, freedom, fits = np.abs(times[:, None] - times), lasts - 1, []
    for span, size in product(_ERROR_HOURS, _ERROR_SIZES):
        root = cholesky(np.diag(1 / counts) + size**2 * np.exp(-lag / span), lower=True)
        white = solve_triangular(root, columns, lower=True)
        sums = np.cumsum(white[:, :, None] * white[:, None], axis=0)[lasts]
        # Without the intercept: the sums of squares and products of time and loss.
        (tt, tl), (_, ll) = (
            sums[:, 1:, 1:] - sums[:, 1:, :1] * sums[:, :1, 1:] / sums[:, :1, :1]
        ).T
        residual = np.maximum(ll - tl**2 / tt, 1e-12)
        log_volume = 2 * np.cumsum(np.log(np.diag(root)))[lasts] + np.log(sums[:, 0, 0] * tt)
        evidence = -(log_volume + freedom * np.log(residual)) / 2
        fits.append((tl / tt, np.sqrt(residual / freedom / tt), evidence))
    slope, error, evidence = np.swapaxes(fits, 0, 1)
    weights, chances = softmax(evidence, axis=0), np.array([[1 - CONFIDENCE], [CONFIDENCE]])
    found = np.tile((slope - 3 * error).min(axis=0), (2, 1))
    step = (slope + 3 * error).max(axis=0) - found
    for _ in range(24):
        step /= 2
        under = weights * stdtr(freedom, ((found + step)[:, None] - slope) / error)
        found += step * (under.sum(axis=1) < chances)
    limits[:, enough] = found
    return limits
