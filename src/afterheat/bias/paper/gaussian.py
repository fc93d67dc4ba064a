"""The paper's Gaussian statistics: the bias's significance, and MOCABA's update.

Shama et al. (2023), sections 3.3 and 3.4; Hoefer et al. (2015).
"""

import numpy as np
from numpy.typing import ArrayLike

from afterheat.core.arrays import FloatArray


def covariance_factor(draws: FloatArray) -> FloatArray:
    """F such that F Fᵀ is the sample covariance of `draws` (cases, draws): eqs. 3 and 6.

    Setting the factors of independent sources side by side adds their covariances (eq. 4).
    """
    return (draws - draws.mean(axis=1, keepdims=True)) / np.sqrt(draws.shape[1] - 1)


def correlation_between(a: FloatArray, b: FloatArray) -> FloatArray:
    """The correlation of each row of the covariance factor `a` with each row of `b`."""
    unit_a, unit_b = (f / np.linalg.norm(f, axis=1, keepdims=True) for f in (a, b))
    return np.clip(unit_a @ unit_b.T, -1, 1)


def measurement_covariance(sd: FloatArray, facility: ArrayLike, correlation: float) -> FloatArray:
    """Measurements correlate by `correlation` within a facility, and not between two."""
    names = np.asarray(facility)
    matrix = correlation * (names[:, None] == names)
    np.fill_diagonal(matrix, 1)
    return matrix * np.outer(sd, sd)


def z_scores(bias: FloatArray, covariance: FloatArray) -> FloatArray:
    """Each bias over its uncertainty, from calculation and measurement together (eqs. 5, 8)."""
    return bias / np.sqrt(np.diag(covariance))


def combined_z_score(bias: FloatArray, covariance: FloatArray) -> float:
    """Stouffer's combination of correlated z-scores, equally weighted (eqs. 9 and 10)."""
    weight = 1 / np.sqrt(np.diag(covariance))
    return float(bias @ weight / np.sqrt(weight @ covariance @ weight))


def mocaba_update(
    prior: FloatArray, noise: FloatArray, bias: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The expected bias of every case, and its covariance, after the measurements.

    `prior` is the covariance of the calculated values. Its first `len(bias)` cases were measured,
    with covariance `noise`; the rest are applications. A bias is calculated minus measured.
    """
    measured = slice(len(bias))
    gain = np.linalg.solve(prior[measured, measured] + noise, prior[measured]).T
    return gain @ bias, prior - gain @ prior[measured]


def mocaba_leave_one_out(covariance: FloatArray, bias: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each measured bias as the update predicts it from all the others, and the sd of that error.

    `covariance` is prior plus noise. One inverse serves all cases: Rasmussen and Williams (2006),
    eq. 5.12.
    """
    precision = np.linalg.inv(covariance)
    variance = 1 / np.diag(precision)
    return bias - variance * (precision @ bias), np.sqrt(variance)
