"""A user's own estimator, fitted like a built-in method and given conformal intervals."""

import sys
from copy import deepcopy
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError
from afterheat.core.statistics.held_out import group_folds
from afterheat.core.statistics.intervals import conformal_quantile, student_half_width

_CALIBRATION_FOLDS = 5


def imported(reference: str) -> Any:
    """What `MODULE:NAME` names, from the working folder or an installed package."""
    module, _, name = reference.partition(":")
    if not module or not name:
        raise InputError(f"--method takes MODULE:NAME, such as ideas:forest, not {reference!r}.")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return reduce(getattr, name.split("."), import_module(module.removesuffix(".py")))
    except Exception as error:
        raise InputError(f"--method {reference} cannot be imported: {error!r}") from error


def as_estimator(name: str, method: Any) -> Any:
    """An unfitted estimator, from an instance, a class, or a function that returns one."""
    try:
        if isinstance(method, type) or not (hasattr(method, "fit") or _is_lightning(method)):
            method = method()
    except Exception as error:
        raise InputError(f"--method {name} cannot be made without arguments: {error!r}") from error
    if _is_lightning(method):
        from afterheat.core.statistics.training import LightningRegressor

        return LightningRegressor(method)
    if not (hasattr(method, "fit") and hasattr(method, "predict")):
        raise InputError(f"--method {name} is neither an estimator nor a Lightning module.")
    return method


def _is_lightning(method: Any) -> bool:
    return hasattr(method, "training_step")


@dataclass(frozen=True)
class OwnFit:
    """A fitted estimator, with the half-width of its 95% interval for each output."""

    name: str
    estimators: list[Any]
    half_width: FloatArray

    def predict_interval(self, x: pd.DataFrame) -> FloatArray:
        """The prediction, lower and upper bound along the first axis, each shaped as `y` was."""
        centre = _predict(self.name, self.estimators, x).reshape(len(x), *self.half_width.shape)
        return np.stack([centre, centre - self.half_width, centre + self.half_width])


def fit_own(
    name: str, estimator: Any, x: pd.DataFrame, y: ArrayLike, groups: ArrayLike, seed: int
) -> OwnFit:
    """Fit a copy of a user's estimator to one fold's training rows.

    The interval is cross-conformal: its half-width is the conformal quantile of the errors on
    whole groups that were held out within these rows. The test rows play no part in it.

    Parameters
    ----------
    x : (rows, features)
        Numeric, and named for the user's sake.
    y : (rows,) or (rows, outputs)
    groups : (rows,)
        The real unit: an assembly, a publication, a run or a start-up.
    """
    truth = np.asarray(y, dtype=float)
    columns = truth.reshape(len(x), -1)
    count = max(2, min(_CALIBRATION_FOLDS, pd.Series(np.asarray(groups)).nunique(dropna=False)))
    folds, errors = group_folds(groups, count, seed), np.empty_like(columns)
    for out in (folds == fold for fold in range(count)):
        fitted = _fit(name, estimator, x[~out], columns[~out], seed)
        errors[out] = np.abs(_predict(name, fitted, x[out]) - columns[out])
    conformal = np.array([conformal_quantile(each) for each in errors.T])
    half_width = np.where(np.isfinite(conformal), conformal, student_half_width(errors))
    fitted = _fit(name, estimator, x, columns, seed)
    return OwnFit(name, fitted, half_width.reshape(truth.shape[1:]))


def _fit(name: str, estimator: Any, x: pd.DataFrame, y: FloatArray, seed: int) -> list[Any]:
    """One fitted copy, or one for each output if the estimator takes only one."""
    from sklearn.base import BaseEstimator, clone
    from sklearn.utils import get_tags

    is_sklearn = isinstance(estimator, BaseEstimator)
    together = y.shape[1] > 1 and is_sklearn and get_tags(estimator).target_tags.multi_output
    fitted = []
    for target in [y] if together else y.T:
        fresh = clone(estimator) if is_sklearn else deepcopy(estimator)
        if is_sklearn:
            unset = [key for key, value in fresh.get_params().items() if value is None]
            fresh.set_params(**{key: seed for key in unset if key.endswith("random_state")})
        try:
            fresh.fit(x, target)
        except Exception as error:
            raise InputError(f"--method {name} failed in fit: {error!r}") from error
        fitted.append(fresh)
    return fitted


def _predict(name: str, estimators: list[Any], x: pd.DataFrame) -> FloatArray:
    try:
        parts = [np.asarray(each.predict(x), dtype=float) for each in estimators]
        centre = np.hstack([part.reshape(len(x), -1) for part in parts])
    except Exception as error:
        raise InputError(f"--method {name} failed in predict: {error!r}") from error
    if not np.isfinite(centre).all():
        raise InputError(f"--method {name} predicted values that are not finite.")
    return centre
