"""Monotone changes of scale that make an output easier to emulate."""

from dataclasses import dataclass

import numpy as np

from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.gaussian_process import PILOT_ROWS, GaussianProcess

_SCORED_ROWS = 600
# How much better, in log error, a transform must do than one earlier in the list.
_MARGIN = 0.03
# Keeps a prediction far outside the domain finite, and its square too.
_LARGEST_EXPONENT = 300.0


@dataclass(frozen=True)
class Transform:
    """`kind` of the output over `scale`. Values come back no lower than `floor`."""

    kind: str
    scale: float
    floor: float | None

    def forward(self, y: FloatArray) -> FloatArray:
        functions = {"none": np.positive, "sqrt": np.sqrt, "log": np.log, "asinh": np.arcsinh}
        return functions[self.kind](y / self.scale)

    def inverse(self, t: FloatArray) -> FloatArray:
        if self.kind == "log":
            y = np.exp(np.minimum(t, _LARGEST_EXPONENT))
        elif self.kind == "asinh":
            y = np.sinh(np.clip(t, -_LARGEST_EXPONENT, _LARGEST_EXPONENT))
        else:
            y = t * np.abs(t) if self.kind == "sqrt" else t.copy()
        y *= self.scale
        return y if self.floor is None else np.maximum(y, self.floor, out=y)


def transformed(transforms: list[Transform], y: FloatArray) -> FloatArray:
    return np.column_stack([t.forward(column) for t, column in zip(transforms, y.T, strict=True)])


def restored(transforms: list[Transform], t: FloatArray) -> FloatArray:
    return np.column_stack([f.inverse(column) for f, column in zip(transforms, t.T, strict=True)])


def choose_transforms(
    x: FloatArray, y: FloatArray, fitted: GaussianProcess | None = None
) -> list[Transform]:
    """For each output, the transform under which a Gaussian process errs least.

    It has the hyperparameters of `fitted` or, without one, is a quick process of the first rows.
    """
    x = x if fitted else x[:_SCORED_ROWS]
    pilot_y = y[: len(x)]
    candidates = [_candidates(column) for column in y.T]
    best = [options["none"] for options in candidates]
    best_score = np.full(len(best), np.inf)
    start = None
    for name in ("none", "log", "sqrt", "asinh", "sharp asinh"):
        eligible = [j for j, options in enumerate(candidates) if name in options]
        if not eligible:
            continue
        trial = [candidates[j][name] for j in eligible]
        t = transformed(trial, pilot_y[:, eligible])
        quick = GaussianProcess("matern52", tuning_rows=PILOT_ROWS, iterations=30, tolerance=1e-3)
        pilot = fitted.conditioned(x, t) if fitted else quick.fit(x, t, start)
        start = start or pilot.hyperparameters_
        error = np.abs(restored(trial, t - pilot.residuals_) - pilot_y[:, eligible])
        # The mean error speaks for the largest values, and the mean of its log for all of them.
        mean = error.mean(axis=0) + 1e-300
        scores = (np.log(mean) + np.log(error + 1e-4 * mean).mean(axis=0)) / 2
        for j, transform, score in zip(eligible, trial, scores, strict=True):
            if score < best_score[j] - _MARGIN:
                best[j], best_score[j] = transform, score
    return best


def _candidates(y: FloatArray) -> dict[str, Transform]:
    typical = float(np.median(np.abs(y[y != 0])))
    # Exact zeros, or a fall through decades, mark a quantity that cannot be negative.
    floor = 0.0 if 0 <= y.min() <= 1e-3 * typical else None
    options = {"none": Transform("none", typical, floor)}
    if y.min() > 0:
        options["log"] = Transform("log", typical, None)
    if 0 <= y.min() < y.max() / 2:
        options["sqrt"] = Transform("sqrt", typical, 0.0)
    if y.min() <= 0:
        options["asinh"] = Transform("asinh", typical, floor)
        options["sharp asinh"] = Transform("asinh", typical / 30, floor)
    return options
