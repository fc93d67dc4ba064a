"""Viscosity curves with their uncertainty, and how a measured point sharpens them.

A curve follows the MYEGA equation of Mauro et al. (2009), written around the temperature T12 at
which the viscosity is 10¹² Pa·s:

    log10 η = 12 + span · (x · exp(bend · (x − 1)) − 1),   x = T12 / T

The three parameters are scaled logarithms of span, T12 and bend. Any real values therefore give
a curve that falls with temperature, and zeros give an ordinary silicate. Past 10¹⁴ Pa·s a glass
is no longer a melt and the equation runs away, so there the curve follows its logarithm.
"""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from afterheat.core.arrays import BoolArray, FloatArray, IntArray

KELVIN = 273.15
# Degrees of freedom of the errors' Student t: a curve that misses its anchor widely was a worse
# guess than it seemed, so it yields to the anchor and keeps a wider interval.
TAIL_DOF = 4.0
# The uncalibrated scale of points' scatter about their own glass's curve, in log10 Pa·s.
SCATTER = 0.02
# The `root` of errors of the size usual between laboratories.
USUAL_ROOT = np.diag([0.24, 0.06, 0.06])
# An anchor more decades than this from its curve is a slip of units, or no ordinary melt.
MAX_ANCHOR_MISS = 2.5

_FROZEN = 14.0
_TYPICAL = (14.5, 850.0, 1.5)
_STEP = (0.035, 0.2, 0.4)


def physical(parameters: Any, xp: Any = np) -> list[Any]:
    """Span in decades, T12 in kelvin, and bend. `xp` is numpy or torch."""
    return [_TYPICAL[i] * xp.exp(_STEP[i] * parameters[..., i]) for i in range(3)]


def bounded(parameters: FloatArray) -> FloatArray:
    """Parameters held to what any melt could have, so that no input overflows a curve."""
    return np.clip(parameters, [-12, -6, -12], [16, 5, 5])


def log_viscosity(parameters: Any, kelvin: Any, xp: Any = np) -> Any:
    """log10 Pa·s. The parameters lie along the last axis; the rest broadcast with `kelvin`."""
    span, t12, bend = physical(parameters, xp)
    x = t12 / kelvin
    melt = 12 + span * (x * xp.exp(bend * (x - 1)) - 1)
    return xp.clip(melt, None, _FROZEN) + xp.log1p(xp.clip(melt - _FROZEN, 0, None))


def kelvin_at(parameters: FloatArray, log10_Pa_s: FloatArray | float) -> FloatArray:
    """The inverse of `log_viscosity`; NaN where the curve never falls that low."""
    span, t12, bend = physical(parameters)
    melt = np.minimum(log10_Pa_s, _FROZEN) + np.expm1(np.clip(log10_Pa_s - _FROZEN, 0, 50))
    share = 1 + (melt - 12) / span
    target = np.log(np.where(share > 0, share, np.nan))
    # Newton's method on a convex function of log x, from a start above the root.
    log_x = np.minimum(target / (1 + bend), np.log1p(np.maximum(target, 0) / bend))
    for _ in range(10):
        log_x -= (log_x + bend * np.expm1(log_x) - target) / (1 + bend * np.exp(log_x))
    return t12 * np.exp(-log_x)


def passing_through(parameters: FloatArray, kelvin: FloatArray, log10_Pa_s: float) -> FloatArray:
    """The curves with the span that gives this viscosity, a melt's, at these temperatures."""
    _, t12, bend = physical(parameters)
    x = np.minimum(t12 / kelvin, 0.97)  # a melt is hotter than T12
    span = (12 - log10_Pa_s) / (1 - x * np.exp(bend * (x - 1)))
    return bounded(np.column_stack([np.log(span / _TYPICAL[0]) / _STEP[0], parameters[:, 1:]]))


def tolerance(log10_Pa_s: FloatArray) -> FloatArray:
    """Errors over a melt's: they grow towards the glass transition, where the curve is steep."""
    return 1 + np.maximum(log10_Pa_s - 2, 0) / 6


def shifted(
    parameters: FloatArray, kelvin: FloatArray, change: FloatArray, steps: int = 1
) -> FloatArray:
    """The curves moved by about `change` (rows, points) at `kelvin` (points).

    Each Gauss–Newton step is the likeliest under `USUAL_ROOT`, so a curve yields its level before
    its shape. Points far below the glass transition count for little.
    """
    target = log_viscosity(parameters[:, None], kelvin) + change
    precision = 1 / (SCATTER * tolerance(target) + np.maximum(target - 12, 0) ** 2)
    for _ in range(steps):
        slope = precision[..., None] * jacobian(parameters[:, None], kelvin) @ USUAL_ROOT
        miss = precision * (target - log_viscosity(parameters[:, None], kelvin))
        step = USUAL_ROOT @ np.linalg.solve(
            slope.mT @ slope + np.eye(3), slope.mT @ miss[..., None]
        )
        parameters = bounded(
            parameters + step[..., 0] / np.maximum(np.abs(step).max(axis=1) / 2, 1)
        )
    return parameters


def jacobian(parameters: FloatArray, kelvin: FloatArray) -> FloatArray:
    """The derivatives of `log_viscosity` by the parameters, along a new last axis."""
    span, t12, bend = physical(parameters)
    x = t12 / kelvin
    height = span * x * np.exp(bend * (x - 1))
    of_melt = np.stack([height - span, height * (1 + bend * x), height * bend * (x - 1)], axis=-1)
    return of_melt * _STEP / (1 + np.maximum(12 + height - span - _FROZEN, 0))[..., None]


@dataclass(frozen=True)
class Curves:
    """One curve per row.

    `root` (rows, 3, 3) times its transpose is the scale matrix of the parameters' error, and
    `scatter` is the scale of points about their own curve. `anchors` counts the measured points
    used. `familiar` says that the composition is in the domain. `family` (rows, families) shares
    each glass among `calibration.FAMILIES`.
    """

    parameters: FloatArray
    root: FloatArray
    scatter: FloatArray
    anchors: IntArray
    familiar: BoolArray
    family: FloatArray

    @classmethod
    def of(cls, parameters: FloatArray, root: FloatArray, family: FloatArray) -> "Curves":
        """Familiar curves with the usual scatter and no anchor."""
        ones = np.ones(len(parameters), dtype=np.int64)
        root = np.broadcast_to(root, (len(ones), 3, 3))
        return cls(parameters, root, np.full(len(ones), SCATTER), 0 * ones, ones > 0, family)

    def take(self, rows: IntArray | BoolArray) -> "Curves":
        return Curves(*(getattr(self, field.name)[rows] for field in fields(self)))

    def at(self, kelvin: FloatArray) -> tuple[FloatArray, FloatArray]:
        """log10 Pa·s at each row's temperature, and the uncalibrated scale of its error."""
        spread = np.einsum("ri,rij->rj", jacobian(self.parameters, kelvin), self.root)
        scale = np.sqrt(np.square(spread).sum(axis=1) + self.scatter**2)
        return log_viscosity(self.parameters, kelvin), scale

    def anchored(self, kelvin: FloatArray, measured: FloatArray, sd: float) -> "Curves":
        """The curves given measured points, (rows, points), with NaN where a row has fewer."""
        anchors = np.isfinite(measured).sum(axis=1)
        rows = anchors > 0
        if not rows.any():
            return self
        parameters, root = self.parameters.copy(), self.root.copy()
        parameters[rows], root[rows] = _posterior(self.take(rows), kelvin[rows], measured[rows], sd)
        miss = np.abs(measured - log_viscosity(self.parameters[:, None], kelvin))
        familiar = self.familiar & ~(miss > MAX_ANCHOR_MISS).any(axis=1)
        return replace(self, parameters=parameters, root=root, anchors=anchors, familiar=familiar)


def _posterior(
    prior: Curves, kelvin: FloatArray, measured: FloatArray, sd: float
) -> tuple[FloatArray, FloatArray]:
    """Parameters and root at the posterior's mode, by Gauss–Newton steps in whitened units."""
    given = np.isfinite(measured)
    precision = given / np.hypot(prior.scatter, sd)[:, None]
    kelvin, measured = np.where(given, kelvin, 1000.0), np.where(given, measured, 0.0)

    def linearised(parameters: FloatArray, root: FloatArray) -> tuple[FloatArray, FloatArray]:
        slope = jacobian(parameters[:, None], kelvin) @ root * precision[..., None]
        miss = (measured - log_viscosity(parameters[:, None], kelvin)) * precision
        return slope, miss[..., None]

    def weights(slope: FloatArray, miss: FloatArray) -> np.ndarray:
        return np.linalg.solve(slope @ slope.mT + np.eye(given.shape[1]), miss)

    slope, miss = linearised(prior.parameters, prior.root)
    surprise = (miss * weights(slope, miss)).sum(axis=(1, 2))
    stretch = (TAIL_DOF + surprise) / (TAIL_DOF + given.sum(axis=1))
    root = prior.root * np.sqrt(stretch)[:, None, None]

    parameters, offset = prior.parameters, np.zeros((len(root), 3, 1))
    for _ in range(8):
        slope, miss = linearised(parameters, root)
        step = slope.mT @ weights(slope, miss + slope @ offset) - offset
        # The curve is exponential in its parameters, so a long step would overshoot.
        offset += step / np.maximum(np.abs(root @ step).max(axis=1, keepdims=True), 1.0)
        parameters = bounded(prior.parameters + (root @ offset)[..., 0])
    information = np.eye(3) + slope.mT @ slope
    return parameters, root @ np.linalg.inv(np.linalg.cholesky(information)).mT


def fit_vft(
    kelvin: FloatArray, log_viscosity: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """Least-squares A, B and T0 (kelvin) of A + B / (T − T0), and the largest misfit.

    Both inputs are (curves, points). A and B are linear given T0, which is found by narrowing
    a bracket between 0 K and the coldest point.
    """

    def line(t0: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        x = 1 / (kelvin - t0[:, None])
        centred = x - x.mean(axis=1, keepdims=True)
        b = (centred * log_viscosity).sum(axis=1) / np.square(centred).sum(axis=1)
        a = log_viscosity.mean(axis=1) - b * x.mean(axis=1)
        return a, b, log_viscosity - a[:, None] - b[:, None] * x

    low, high = np.zeros(len(kelvin)), kelvin.min(axis=1)
    for _ in range(30):
        left, right = 0.51 * low + 0.49 * high, 0.49 * low + 0.51 * high
        go_left = np.square(line(left)[2]).sum(axis=1) < np.square(line(right)[2]).sum(axis=1)
        low, high = np.where(go_left, low, left), np.where(go_left, right, high)
    a, b, misfit = line(low)
    return a, b, low, np.abs(misfit).max(axis=1)
