"""How large the emulator's error is from place to place, learned from held-out residuals.

Normalised conformal prediction (Lei et al., 2018): a ridge regression gives the log of the local
error, and a quantile of the errors over it gives the 95% half-width.
"""

from dataclasses import dataclass

import numpy as np

from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.intervals import conformal_quantile

_PENALTIES = (1e9, 1000.0, 300.0, 100.0, 30.0)
# Penalty times rows, at the least: a few residuals would otherwise seem to show a pattern.
_LEAST_RESTRAINT = 4000
# In standard deviations. Past this the local error is not extrapolated.
_REACH = 3.5


@dataclass(frozen=True)
class Spread:
    """Coefficients of the log half-width, one column for each output."""

    by_input: FloatArray
    by_level: FloatArray
    level_mean: FloatArray
    level_deviation: FloatArray

    def half_width(self, x: FloatArray, prediction: FloatArray) -> FloatArray:
        """For standardised inputs, on the scale of the (transformed) prediction."""
        # Single precision is ample for a width, and twice as quick.
        level = (prediction - self.level_mean) / self.level_deviation
        level = np.clip(level, -_REACH, _REACH, out=level).astype(np.float32)
        by_input, by_level = self.by_input.astype(np.float32), self.by_level.astype(np.float32)
        log_width = (by_input.T @ _input_terms(x).T.astype(np.float32)).T
        log_width += (by_level[1] * level + by_level[0]) * level
        return np.exp(log_width, out=log_width)


def fit_spread(x: FloatArray, prediction: FloatArray, residuals: FloatArray) -> Spread:
    """From predictions and residuals of rows that were held out, both (rows, outputs)."""
    mean, deviation = prediction.mean(axis=0), prediction.std(axis=0) + 1e-12
    levels = np.clip((prediction - mean) / deviation, -_REACH, _REACH)
    terms = _input_terms(x)
    coefficients = np.column_stack(
        [
            _log_half_width(np.column_stack([level, level**2, terms]), np.abs(residual))
            for level, residual in zip(levels.T, residuals.T, strict=True)
        ]
    )
    return Spread(coefficients[2:], coefficients[:2], mean, deviation)


def _input_terms(x: FloatArray) -> FloatArray:
    near = np.clip(x, -_REACH, _REACH)
    square = near * near
    # Errors rise steeply at the edges of a design; this term does too, yet stays bounded.
    edge = np.tanh(square * near / 5)
    edge *= 3 * edge * edge
    return np.column_stack([near, square, edge, np.abs(edge), square.mean(axis=1), np.ones(len(x))])


def _log_half_width(terms: FloatArray, error: FloatArray) -> FloatArray:
    """Coefficients of `terms`, of which the last is the constant."""
    error = error + 1e-6 * error.mean() + 1e-300
    scale = np.ones(len(error))
    # A floor keeps lucky near-zeros from ruling the log. It follows the scale on the second pass.
    for _ in range(2):
        floor = 0.2 * np.median(error / scale) * scale
        coefficients, left_out = _ridge(terms, np.log(error + floor))
        scale = np.exp(left_out)
    coefficients[-1] += np.log(conformal_quantile(error / scale))
    return coefficients


def _ridge(terms: FloatArray, target: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Coefficients and leave-one-out predictions, at the penalty whose predictions are best."""
    gram, shrunk = terms.T @ terms, np.diag(np.append(np.ones(terms.shape[1] - 1), 0))
    fits = []
    for penalty in np.maximum(_PENALTIES, _LEAST_RESTRAINT / len(target)):
        solver = np.linalg.inv(gram + penalty * shrunk) @ terms.T
        coefficients, leverage = solver @ target, (terms * solver.T).sum(axis=1)
        fits.append((coefficients, target - (target - terms @ coefficients) / (1 - leverage)))
    return min(fits, key=lambda fit: np.square(fit[1] - target).sum())
