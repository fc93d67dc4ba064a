"""Gaussian-process regression of several outputs on one kernel, in NumPy and SciPy.

Sections and equations are those of Rasmussen and Williams (2006).
"""

from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, Self

import numpy as np

from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.gaussian_process_kernel import (
    LEAST_NOISE,
    Hyperparameters,
    Kernel,
    cholesky_factor,
    coordinates,
    correlation_at,
    exponent_between,
    negative_log_likelihood,
    prior_of,
    with_constant,
)

PILOT_ROWS = 150
# Kernel values per block of a prediction: few enough to stay in the processor's cache.
_BLOCK_VALUES = 60_000


@dataclass
class GaussianProcess:
    """A regressor for `x` (rows, inputs) and `y` (rows, outputs), both in any units.

    `warp` learns a monotone stretch of each input, and `rotate` learns oblique directions.
    `degree` is that of the trend, a polynomial in each input alone.
    Hyperparameters are tuned on `tuning_rows` rows, spread evenly through the table, until
    a step gains less than the share `tolerance` of the log posterior.
    After `fit`, `residuals_` holds each row's leave-one-out error, truth minus prediction.
    """

    kernel: Kernel = "gaussian"
    warp: bool = True
    rotate: bool = False
    tuning_rows: int = 500
    iterations: int = 80
    degree: int = 3
    tolerance: float = 1e-5

    def fit(self, x: FloatArray, y: FloatArray, start: Hyperparameters | None = None) -> Self:
        """Tune the hyperparameters, then condition on every row."""
        return self.tune(x, y, start)._condition(x, y)

    def tune(self, x: FloatArray, y: FloatArray, start: Hyperparameters | None = None) -> Self:
        """Find the hyperparameters only, from `start` if given: it may lack inputs or degrees."""
        self.centre_ = (x.max(axis=0) + x.min(axis=0)) / 2
        self.radius_ = np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0) / 2, 1.0)
        unit = self._unit(x)
        prior = prior_of(x.shape[1], self.warp, self.rotate, self.degree)[0]
        if start is None:
            # The likelihood has local optima, so try long and short length scales on a few rows.
            short = prior._replace(log_inverse_length=prior.log_inverse_length + 1.5)
            pilot = replace(self, rotate=False, tuning_rows=PILOT_ROWS, iterations=25)
            start = min((pilot._optimise(unit, y, h) for h in (prior, short)), key=itemgetter(0))[1]
        self.hyperparameters_ = self._optimise(unit, y, prior.overlaid(start))[1]
        return self

    def conditioned(self, x: FloatArray, y: FloatArray) -> Self:
        """A copy with the same hyperparameters that has seen these rows instead."""
        return self._copy()._condition(x, y)

    def thinned(self, x: FloatArray, y: FloatArray, centres: int) -> Self:
        """A copy that is quick to evaluate: few kernel centres, fitted to all these rows.

        The subset of regressors (section 8.3.1), with centres chosen by pivoted Cholesky.
        """
        from scipy.linalg import qr, solve_triangular
        from scipy.linalg.lapack import dpstrf

        other = self._copy()
        _, position, trend = coordinates(self._unit(x), self.hyperparameters_)
        pool = position[: 8 * centres]
        factor, pivots, rank, _ = dpstrf(
            correlation_at(exponent_between(pool, pool), self.kernel), tol=LEAST_NOISE, lower=True
        )
        count = min(centres, rank)
        other.position_, factor = pool[pivots[:count] - 1], factor[:count, :count]
        correlation = correlation_at(exponent_between(other.position_, position), self.kernel)
        basis = np.hstack(
            [solve_triangular(factor, correlation, lower=True).T, with_constant(trend)]
        )
        ridge = np.sqrt(self.noise()) * np.eye(basis.shape[1])
        q, r = qr(np.vstack([basis, ridge]), mode="economic")
        q, mean = q[: len(x)], y.mean(axis=0)
        weights, other.trend_weights_ = np.split(solve_triangular(r, q.T @ (y - mean)), [count])
        other.weights_ = solve_triangular(factor, weights, lower=True, trans="T")
        other.trend_weights_[-1] += mean
        other.residuals_ = (y - other.predict(x)) / (1 - (q * q).sum(axis=1, keepdims=True))
        return other

    def predict(self, x: FloatArray) -> FloatArray:
        """The posterior mean, (rows, outputs)."""
        _, position, trend = coordinates(self._unit(x), self.hyperparameters_)
        # Built by output, so that each output's values lie together in memory.
        mean = self.trend_weights_.T @ with_constant(trend).T
        size = max(_BLOCK_VALUES // len(self.position_), 256)
        for first in range(0, len(x), size):
            exponent = exponent_between(self.position_, position[first : first + size])
            mean[:, first : first + size] += self.weights_.T @ correlation_at(exponent, self.kernel)
        return mean.T

    def covariance(self, a: FloatArray, b: FloatArray) -> FloatArray:
        """The prior covariance between rows, without noise, up to each output's scale."""
        _, position_a, trend_a = coordinates(self._unit(a), self.hyperparameters_)
        _, position_b, trend_b = coordinates(self._unit(b), self.hyperparameters_)
        correlation = correlation_at(exponent_between(position_a, position_b), self.kernel)
        return correlation + with_constant(trend_a) @ with_constant(trend_b).T

    def noise(self) -> float:
        """The variance of the noise, on the scale of `covariance`."""
        return float(np.exp(self.hyperparameters_.log_noise[0]) + LEAST_NOISE)

    def factor(self, x: FloatArray) -> FloatArray:
        """The lower Cholesky factor of these rows' prior covariance, noise included."""
        _, position, trend = coordinates(self._unit(x), self.hyperparameters_)
        correlation = correlation_at(exponent_between(position, position), self.kernel)
        return cholesky_factor(correlation, position, trend, self.hyperparameters_)

    def precision(self, x: FloatArray) -> FloatArray:
        """The inverse of these rows' prior covariance, noise included."""
        from scipy.linalg.lapack import dpotri

        lower = dpotri(self.factor(x), lower=True, overwrite_c=True)[0]
        return lower + np.tril(lower, -1).T

    def state(self) -> dict[str, Any]:
        """All that `predict` and `covariance` need, as text and arrays."""
        return {
            "kernel": self.kernel,
            "hyperparameters": self.hyperparameters_._asdict(),
            "arrays": {
                name: getattr(self, name)
                for name in ("centre_", "radius_", "position_", "weights_", "trend_weights_")
            },
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        process = cls(state["kernel"])
        process.hyperparameters_ = Hyperparameters(**state["hyperparameters"])
        vars(process).update(state["arrays"])
        return process

    def _copy(self) -> Self:
        other = replace(self)
        other.centre_, other.radius_ = self.centre_, self.radius_
        other.hyperparameters_ = self.hyperparameters_
        return other

    def _unit(self, x: FloatArray) -> FloatArray:
        return (x - self.centre_) / self.radius_

    def _optimise(
        self, unit: FloatArray, y: FloatArray, start: Hyperparameters
    ) -> tuple[float, Hyperparameters]:
        """The nearest maximum of the posterior: minus its log, per row, and its place."""
        from scipy.optimize import minimize

        rows = np.linspace(0, len(y) - 1, min(len(y), self.tuning_rows)).astype(int)
        unit, y = unit[rows], y[rows][:, np.ptp(y[rows], axis=0) > 0]
        y = (y - y.mean(axis=0)) / y.std(axis=0)
        prior, deviation = prior_of(unit.shape[1], self.warp, self.rotate, self.degree)
        if not y.size:
            return 0.0, prior
        mean, spread = prior.flat(), deviation.flat()
        # Steps of one size suit all the logarithms; the shear needs smaller ones.
        scale = np.minimum(spread, 1.0)
        tightness = np.divide(scale, spread, out=np.ones_like(scale), where=spread > 0)

        def objective(offset: FloatArray) -> tuple[float, FloatArray]:
            h = prior.filled(mean + scale * offset)
            value, gradient = negative_log_likelihood(h, unit, y, self.kernel)
            z = tightness * offset
            slope = gradient.flat() * scale + z * tightness
            return float(value + z @ z / 2) / len(y), slope / len(y)

        best = minimize(
            objective,
            np.divide(start.flat() - mean, scale, out=np.zeros_like(mean), where=scale > 0),
            jac=True,
            method="L-BFGS-B",
            bounds=np.outer(1 / tightness, [-3.5, 3.5]),
            options={"maxfun": self.iterations, "maxcor": 30, "maxls": 8, "ftol": self.tolerance},
        )
        return best.fun, prior.filled(mean + scale * best.x)

    def _condition(self, x: FloatArray, y: FloatArray) -> Self:
        from scipy.linalg.lapack import dpotrs, dtrtri

        _, self.position_, trend = coordinates(self._unit(x), self.hyperparameters_)
        factor = self.factor(x)
        mean = y.mean(axis=0)
        self.weights_ = np.ascontiguousarray(dpotrs(factor, y - mean, lower=True)[0])
        self.trend_weights_ = with_constant(trend).T @ self.weights_
        self.trend_weights_[-1] += mean
        root = dtrtri(factor, lower=True, overwrite_c=True)[0]
        self.residuals_ = self.weights_ / np.einsum("ij,ij->j", root, root)[:, None]  # eq. 5.12
        return self
