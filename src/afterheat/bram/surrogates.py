"""Fitting the surrogates to a depletion table, and scoring them beside two baselines."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.polynomial.polynomial import polyvander2d
from scipy.interpolate import RBFInterpolator

from afterheat.bram.model import Surrogate, coordinates
from afterheat.bram.ratios import INPUTS, UNIT
from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.statistics.gaussian_process import GaussianProcess
from afterheat.core.statistics.intervals import LEVEL, interval_metrics, rmse

# From training rows x and y, the prediction at other rows.
Regression = Callable[[FloatArray, FloatArray, FloatArray], FloatArray]

GAUSSIAN_PROCESS = "Gaussian process"
TUNING_COMPONENTS = 12


@dataclass(frozen=True)
class Training:
    """A depletion table in the surrogates' coordinates."""

    inputs: FloatArray
    x: FloatArray
    y: FloatArray
    nuclides: list[str]
    decay_per_year: FloatArray
    offset_years: float

    @property
    def held_out(self) -> BoolArray:
        """Every fourth burnup, with all its cooling times. The two ends stay in training."""
        return np.isin(self.x[:, 0], np.unique(self.x[:, 0])[2:-1:4])


def prepare(table: pd.DataFrame, decay_per_year: Callable[[list[str]], FloatArray]) -> Training:
    """`table` holds the inputs and positive amounts, and nothing else."""
    inputs, amounts = table[INPUTS].to_numpy(), table.drop(columns=INPUTS)
    nuclides = [name.removesuffix(UNIT) for name in amounts]
    decay, offset = decay_per_year(nuclides), float(inputs[inputs[:, 1] > 0, 1].min())
    undecayed = np.log(amounts.to_numpy()) + np.outer(inputs[:, 1], decay)
    return Training(inputs, coordinates(inputs, offset), undecayed, nuclides, decay, offset)


def fit_surrogate(data: Training, trained_on: str) -> Surrogate:
    process = _tuned(data.x, data.y).conditioned(data.x, data.y)
    half_width = _half_width(_reconditioning(process), data.x, data.y)
    domain = np.column_stack([data.inputs.min(axis=0), data.inputs.max(axis=0)])
    return Surrogate(
        process,
        data.nuclides,
        data.decay_per_year,
        data.offset_years,
        domain,
        half_width,
        trained_on,
    )


def score_surrogates(data: Training) -> pd.DataFrame:
    """The Gaussian process and two baselines on the held-out burnups, by cooling time too."""
    test = data.held_out
    x, y, cooling = data.x[~test], data.y[~test], data.inputs[test, 1]
    regressions = {
        GAUSSIAN_PROCESS: _reconditioning(_tuned(x, y)),
        "thin-plate spline": thin_plate_spline,
        "cubic polynomial": cubic,
    }
    groups = {"all": cooling >= 0, "under 1 year": cooling < 1, "1 year or more": cooling >= 1}
    rows = []
    for method, regression in regressions.items():
        error = regression(x, y, data.x[test]) - data.y[test]
        half_width = _half_width(regression, x, y)
        rows += [
            {
                "method": method,
                "cooling": group,
                "rmse_pct": 100 * rmse(error[mask]),
                "max_error_pct": 100 * np.abs(np.expm1(error[mask])).max(),
                **interval_metrics(100 * error[mask], -100 * half_width, 100 * half_width),
            }
            for group, mask in groups.items()
            if mask.any()
        ]
    return pd.DataFrame(rows)


def _tuned(x: FloatArray, y: FloatArray) -> GaussianProcess:
    """Tuned on principal components, so that each shape counts once.

    Most nuclides hardly change as they cool. By their number alone they would choose a kernel
    that cannot follow the others.
    """
    components, sizes, _ = np.linalg.svd(y - y.mean(axis=0), full_matrices=False)
    distinct = components[:, sizes > 1e-4 * sizes[0]]
    return GaussianProcess().tune(x, distinct[:, :TUNING_COMPONENTS])


def _reconditioning(process: GaussianProcess) -> Regression:
    return lambda x, y, at: process.conditioned(x, y).predict(at)


def _half_width(regression: Regression, x: FloatArray, y: FloatArray) -> FloatArray:
    """Each output's 95% error when whole inner burnups are left out, up to four folds of them."""
    inner = np.unique(x[:, 0])[1:-1]
    folds = [np.isin(x[:, 0], inner[first::4]) for first in range(min(4, len(inner)))]
    errors = [regression(x[~fold], y[~fold], x[fold]) - y[fold] for fold in folds]
    return np.quantile(np.abs(np.vstack(errors)), LEVEL, axis=0)


def cubic(x: FloatArray, y: FloatArray, at: FloatArray) -> FloatArray:
    degrees = [min(3, len(np.unique(column)) - 1) for column in x.T]
    centred = (rows - x.mean(axis=0) for rows in (x, at))
    known, wanted = (polyvander2d(rows[:, 0], rows[:, 1], degrees) for rows in centred)
    return wanted @ np.linalg.lstsq(known, y)[0]


def thin_plate_spline(x: FloatArray, y: FloatArray, at: FloatArray) -> FloatArray:
    return RBFInterpolator(x, y)(at)
