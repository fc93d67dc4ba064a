"""The paper's methods, a linear mixture and a user's own, on the folds and the paper's split."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.held_out import group_folds
from afterheat.core.statistics.intervals import LEVEL, rmse
from afterheat.core.statistics.own_methods import fit_own
from afterheat.viscosity.data import Measurements, composition_keys
from afterheat.viscosity.evaluation import Fold, described
from afterheat.viscosity.myega import KELVIN
from afterheat.viscosity.networks import species
from afterheat.viscosity.oxides import ELEMENTS
from afterheat.viscosity.paper import PaperFit, fit_network, fit_regression
from afterheat.viscosity.schemas import answer_table
from afterheat.viscosity.settings import PaperSettings

DEFAULT, BASE_ONLY = "default", "SciGlass alone"
NETWORK, REGRESSION, MIXTURE = "paper's network", "paper's regression", "linear mixture"


def paper_scope(data: Measurements) -> Measurements:
    """What the paper's methods are for: the user's glasses, or else waste-like melts."""
    own = data.by_point("own")
    return data.take_points(own if own.any() else data.by_point("waste_like") & data.molten)


def fit_paper_network(
    data: Measurements, settings: PaperSettings, seed: int
) -> tuple[PaperFit, dict[str, list[float]]]:
    """The network at its best for new glasses: a third of the groups say when to stop."""
    groups = data.by_point("group")
    stops = group_folds(groups, min(3, len(set(groups))), seed) == 0
    return fit_network(data, stops, settings, seed)


def cross_validate(
    folds: Sequence[Fold], settings: PaperSettings, own_methods: Mapping[str, Any], seed: int
) -> dict[str, pd.DataFrame]:
    """Each method's described predictions for the folds' test points within the paper's scope."""
    scoped = [(paper_scope(train), paper_scope(test)) for train, test in folds]
    scoped = [(train, test) for train, test in scoped if len(test.points)]
    predictions = {
        NETWORK: [fit_paper_network(a, settings, seed)[0].predict(b) for a, b in scoped],
        REGRESSION: [fit_regression(a, settings).predict(b) for a, b in scoped],
        MIXTURE: [predict_mixture(a, b) for a, b in scoped],
    }
    tests = [test for _, test in scoped]
    tables = {name: with_intervals(tests, by_fold) for name, by_fold in predictions.items()}
    for name, estimator in own_methods.items():
        by_fold = [_predict_own(name, estimator, *fold, seed) for fold in scoped]
        tables[name] = pd.concat(by_fold).sort_index()
    return tables


def _predict_own(
    name: str, estimator: Any, train: Measurements, test: Measurements, seed: int
) -> pd.DataFrame:
    """A user's estimator, from temperature and the elements' atom fractions to log10 Pa·s."""
    seen = train.fractions.any(axis=0)

    def inputs(data: Measurements) -> pd.DataFrame:
        elements = pd.DataFrame(data.fractions[data.glass], columns=list(ELEMENTS)).loc[:, seen]
        return elements.assign(temperature_C=data.kelvin - KELVIN)

    fit = fit_own(name, estimator, inputs(train), train.measured, train.by_point("group"), seed)
    centre, _, upper = fit.predict_interval(inputs(test))
    return described(test, answer_table(centre, upper - centre, True))


def with_intervals(tests: Sequence[Measurements], centres: Sequence[FloatArray]) -> pd.DataFrame:
    """Described predictions, each fold's with the one width that the other folds' errors give."""
    errors = [np.abs(centre - test.measured) for test, centre in zip(tests, centres, strict=True)]
    tables = []
    for i, test in enumerate(tests):
        half_width = float(np.quantile(np.concatenate(errors[:i] + errors[i + 1 :]), LEVEL))
        tables.append(described(test, answer_table(centres[i], half_width, True)))
    return pd.concat(tables).sort_index()


def paper_splits(data: Measurements, settings: PaperSettings, seed: int) -> pd.DataFrame:
    """The paper's 20/40/40 split of points, beside the same split of glasses and of sources.

    A row per unit, method and repeat, scored on the last 40%.
    """
    units = {
        "point (the paper's)": np.arange(len(data.points)),
        "glass": composition_keys(data)[data.glass],
        "publication": data.glasses["source"].fillna("").to_numpy()[data.glass],
    }
    rows = []
    for unit, groups in units.items():
        for repeat in range(settings.repeats if len(set(groups)) >= 5 else 0):
            fifth = group_folds(groups, 5, seed + repeat)
            known, unseen = data.take_points(fifth < 3), data.take_points(fifth >= 3)
            fits = {
                NETWORK: fit_network(known, fifth[fifth < 3] > 0, settings, seed + repeat)[0],
                REGRESSION: fit_regression(data.take_points(fifth == 0), settings),
            }
            for method, fit in fits.items():
                error = rmse(fit.predict(unseen) - unseen.measured)
                rows.append((unit, method, error, (error / fit.scale[-1]) ** 2))
    return pd.DataFrame(rows, columns=["split by", "method", "rmse", "scaled_mse"])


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
