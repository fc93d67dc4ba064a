"""The covariance of `GaussianProcess`, and its marginal likelihood.

A stationary kernel on warped inputs, plus a polynomial trend in each input, plus noise.
Equations are those of Rasmussen and Williams (2006).
"""

from functools import cache
from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np
from numpy.polynomial.legendre import legder, legvander

from afterheat.core.arrays import FloatArray

Kernel = Literal["gaussian", "matern52"]

# Below this share of the kernel's variance, rounding breaks the Cholesky factor.
LEAST_NOISE = 1e-12


class Hyperparameters(NamedTuple):
    """What the marginal likelihood is maximised over; `d` is the number of inputs."""

    log_inverse_length: FloatArray  # (d,)
    log_sharpness: FloatArray  # (d,) of the warp; very negative means no warp
    focus: FloatArray  # (d,) where the warp stretches its input most
    shear: FloatArray  # (d, d) lets the kernel's axes turn away from the inputs'
    log_trend: FloatArray  # (d,) amplitude of the trend in each input
    log_degree: FloatArray  # (degree,) and of each of its degrees
    log_noise: FloatArray  # (1,) variance, as a share of the kernel's

    def flat(self) -> FloatArray:
        return np.concatenate([part.ravel() for part in self])

    def filled(self, vector: FloatArray) -> "Hyperparameters":
        """The inverse of `flat`."""
        ends = zip(self, accumulate(part.size for part in self), strict=True)
        return Hyperparameters(*(vector[end - p.size : end].reshape(p.shape) for p, end in ends))

    def overlaid(self, smaller: "Hyperparameters") -> "Hyperparameters":
        """These, with the values of a process that had no more inputs or degrees."""
        parts = [part.copy() for part in self]
        for part, values in zip(parts, smaller, strict=True):
            part[tuple(map(slice, values.shape))] = values
        return Hyperparameters(*parts)


def prior_of(
    d: int, warp: bool, rotate: bool, degree: int
) -> tuple[Hyperparameters, Hyperparameters]:
    """Mean and standard deviation of a weak normal prior; a deviation of zero fixes a value."""
    ones = np.ones(d)
    mean = Hyperparameters(
        ones * np.log(1 / np.sqrt(d)),
        ones * (-1.0 if warp else -12.0),
        0 * ones,
        np.zeros((d, d)),
        ones * -1.0,
        np.linspace(0, -3, degree),
        np.array([-7.0]),
    )
    deviation = Hyperparameters(
        2.0 * ones,
        1.0 * warp * ones,
        1.0 * warp * ones,
        0.3 * rotate * (1 - np.eye(d)),
        2.0 * ones,
        np.full(degree, 2.0),
        np.array([8.0]),
    )
    return mean, deviation


def _warp(unit: FloatArray, log_sharpness: FloatArray, focus: FloatArray) -> FloatArray:
    """Map [-1, 1] onto itself by an arcsinh, which spans straight, logarithmic and S shapes."""
    low, high, inner = (np.arcsinh(np.exp(log_sharpness) * (u - focus)) for u in (-1, 1, unit))
    return 2 * (inner - low) / (high - low) - 1


def _warp_slopes(unit: FloatArray, warped: FloatArray, h: Hyperparameters) -> FloatArray:
    """The derivatives of `warped` by log sharpness and by focus, (2, rows, inputs)."""
    sharpness, ends = np.exp(h.log_sharpness), np.ones_like(h.focus)
    argument = sharpness * (np.vstack([-ends, ends, unit]) - h.focus)
    steepness = 1 / np.sqrt(1 + argument * argument)
    moves = np.stack([argument * steepness, -sharpness * steepness])
    low, high, inner = moves[:, :1], moves[:, 1:2], moves[:, 2:]
    span = np.arcsinh(argument[1]) - np.arcsinh(argument[0])
    return (2 * (inner - low) - (warped + 1) * (high - low)) / span


@cache
def _legendre_slopes(degree: int) -> np.ndarray:
    return legder(np.eye(degree + 1))[:, 1:]


def coordinates(unit: FloatArray, h: Hyperparameters) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Warped inputs, the kernel's coordinates, and the trend's terms (rows, degrees, inputs)."""
    warped = _warp(unit, h.log_sharpness, h.focus)
    position = (warped * np.exp(h.log_inverse_length)) @ (np.eye(len(h.shear)) + h.shear)
    legendre: np.ndarray = legvander(warped, len(h.log_degree))[..., 1:].swapaxes(1, 2)
    return warped, position, legendre * np.exp(h.log_degree[:, None] + h.log_trend)


def exponent_between(a: FloatArray, b: FloatArray) -> FloatArray:
    """Minus half the squared distance between rows, as a single matrix product."""
    left = np.column_stack([a, -0.5 * (a * a).sum(axis=1), np.ones(len(a))])
    right = np.column_stack([b, np.ones(len(b)), -0.5 * (b * b).sum(axis=1)])
    return left @ right.T


def correlation_at(exponent: FloatArray, kernel: Kernel) -> FloatArray:
    """The kernel at `exponent`, minus half the squared distance, which is overwritten."""
    if kernel == "gaussian":
        return np.exp(exponent, out=exponent)
    r = np.sqrt(np.abs(exponent, out=exponent) * 10)
    exponent *= 10 / 3
    exponent += r
    exponent += 1
    exponent *= np.exp(np.negative(r, out=r), out=r)
    return exponent


def _correlation_and_slope(exponent: FloatArray, kernel: Kernel) -> tuple[FloatArray, FloatArray]:
    """As `correlation_at`, with the derivative by the exponent."""
    if kernel == "gaussian":
        return np.exp(exponent, out=exponent), exponent.copy()
    np.abs(exponent, out=exponent)
    exponent *= 10
    slope = np.sqrt(exponent)
    decay = np.negative(slope)
    np.exp(decay, out=decay)
    slope += 1
    slope *= decay
    exponent *= decay
    exponent *= 1 / 3
    exponent += slope
    slope *= 5 / 3
    return exponent, slope


def with_constant(trend: FloatArray) -> FloatArray:
    return np.column_stack([trend.reshape(len(trend), -1), np.ones(len(trend))])


def cholesky_factor(
    correlation: FloatArray, position: FloatArray, trend: FloatArray, h: Hyperparameters
) -> FloatArray:
    """The covariance's lower Cholesky factor, in the memory of `correlation`."""
    from scipy.linalg import cholesky
    from scipy.linalg.blas import dsyrk

    covariance = dsyrk(1, with_constant(trend), 1, correlation.T, lower=True, overwrite_c=True)
    diagonal = np.einsum("ii->i", covariance)
    # Rounding grows with the trend's size, and with the squares that distances are formed from.
    diagonal += np.exp(h.log_noise) + LEAST_NOISE * (diagonal.mean() + np.square(position).max())
    return cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)


def negative_log_likelihood(
    h: Hyperparameters, unit: FloatArray, y: FloatArray, kernel: Kernel
) -> tuple[float, Hyperparameters]:
    """The mean over outputs, each at its best variance, and its gradient (eqs. 5.8 and 5.9)."""
    from scipy.linalg.blas import dsymm, dsyrk
    from scipy.linalg.lapack import dpotri, dpotrs

    rows, outputs = y.shape
    warped, position, trend = coordinates(unit, h)
    correlation, slope = _correlation_and_slope(exponent_between(position, position), kernel)
    factor = cholesky_factor(correlation, position, trend, h)
    weights = dpotrs(factor, y, lower=True)[0]
    variance = (y * weights).mean(axis=0) + 1e-30
    value = rows / 2 * np.log(variance).mean() + np.log(np.diag(factor)).sum()

    # Twice the derivative by the covariance, carried back to each hyperparameter. Only its lower
    # triangle is formed, and in place: fresh memory costs more than the arithmetic.
    pull = dpotri(factor, lower=True, overwrite_c=True)[0]
    pull = dsyrk(-1, weights / np.sqrt(variance * outputs), 1, pull, lower=True, overwrite_c=True)
    by_noise = np.exp(h.log_noise) * np.trace(pull) / 2
    by_trend = dsymm(1, pull, trend.reshape(rows, -1), lower=True).reshape(trend.shape)
    pull *= slope.T
    pulled = dsymm(1, pull, with_constant(position), lower=True)
    by_position = pulled[:, :-1] - pulled[:, -1:] * position
    inverse_length = np.exp(h.log_inverse_length)
    by_scaled = by_position @ (np.eye(len(h.shear)) + h.shear).T
    degree = len(h.log_degree)
    legendre_slope = (legvander(warped, degree - 1) @ _legendre_slopes(degree)).swapaxes(1, 2)
    amplitude = np.exp(h.log_degree[:, None] + h.log_trend)
    by_warped = by_scaled * inverse_length + (by_trend * legendre_slope * amplitude).sum(axis=1)
    by_sharpness, by_focus = (by_warped * _warp_slopes(unit, warped, h)).sum(axis=1)
    return float(value), Hyperparameters(
        (by_scaled * warped).sum(axis=0) * inverse_length,
        by_sharpness,
        by_focus,
        (warped * inverse_length).T @ by_position,
        (by_trend * trend).sum(axis=(0, 1)),
        (by_trend * trend).sum(axis=(0, 2)),
        by_noise,
    )
