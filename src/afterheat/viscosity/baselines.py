"""The baseline of the field: Arrhenius coefficients that are linear in composition."""

import numpy as np

from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.held_out import group_folds
from afterheat.viscosity.data import Measurements
from afterheat.viscosity.features import species

_PENALTIES = np.logspace(-5, 1, 13)


def predict_mixture(train: Measurements, test: Measurements) -> FloatArray:
    """log10 η = Σ (aᵢ + bᵢ / T) xᵢ at the test points, by ridge regression.

    The penalty is the one that best predicts whole groups of the training data.
    """
    x, groups = _terms(train), train.glasses["group"]
    y = train.measured - train.measured.mean()
    fold = group_folds(groups, min(5, groups.nunique()), seed=0)[train.glass]
    gram, moment = x.T @ x, x.T @ y
    ridges = _PENALTIES[:, None, None] * np.eye(len(gram))
    errors = np.zeros(len(_PENALTIES))
    for number in np.unique(fold):
        x_out, y_out = x[fold == number], y[fold == number]
        weights = np.linalg.solve(gram - x_out.T @ x_out + ridges, moment - x_out.T @ y_out)
        errors += np.square(weights @ x_out.T - y_out).sum(axis=1)
    best = np.linalg.solve(gram + ridges[errors.argmin()], moment)
    return train.measured.mean() + _terms(test) @ best


def _terms(data: Measurements) -> FloatArray:
    x = np.column_stack([species(data.fractions), np.ones(len(data.fractions))])[data.glass]
    return np.hstack([x, x * (3000 / data.kelvin[:, None] - 2)])
