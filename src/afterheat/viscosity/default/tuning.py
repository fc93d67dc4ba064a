"""The search for the curve networks' settings."""

from functools import partial
from typing import Any

import numpy as np

from afterheat.core.arrays import BoolArray
from afterheat.core.statistics.held_out import group_folds
from afterheat.core.study.job import Job
from afterheat.core.study.result import Method
from afterheat.viscosity.curves import log_viscosity
from afterheat.viscosity.data import Measurements
from afterheat.viscosity.default.fitting import deal_bags, fit_curves, point_grid
from afterheat.viscosity.settings import EnsembleSettings, SearchSettings, Settings

# Errors beyond a decade and a half are mostly the source's, and would drown the comparison.
_LARGEST_ERROR = 1.5
_RATES = ("learning_rate", "weight_decay", "penalty")


def tuning_part(data: Measurements, folds: int, seed: int) -> BoolArray:
    """Marks whole groups, as many glasses as each of `folds` folds of the rest will have."""
    return group_folds(data.glasses["group"], folds + 1, seed) == 0


def tune_on_part(job: Job[Settings], data: Measurements, part: BoolArray) -> dict[str, Any]:
    """The settings with which a pair of networks best predicts the marked glasses."""
    return _best(job, "ensemble", data, np.column_stack([part, part]))


def tune_on_bags(job: Job[Settings], name: str, data: Measurements) -> dict[str, Any]:
    """For data too few to spare a part: the settings that best predict each bag from the rest."""
    bag = deal_bags(data, job.settings.ensemble.bags, job.seed)
    return _best(job, name, data, bag[:, None] == np.unique(bag))


def untuned(space: SearchSettings) -> dict[str, Any]:
    """The middle of the search space, for a fit with no search."""
    rates = {name: float(np.sqrt(np.prod(getattr(space, name)))) for name in _RATES}
    return {"width": sorted(space.widths)[len(space.widths) // 2], **rates}


def _best(job: Job[Settings], name: str, data: Measurements, held_out: BoolArray) -> dict[str, Any]:
    space, objective = (
        job.settings.search,
        partial(_trial, data, held_out, job.settings.ensemble, job.seed),
    )
    return dict(job.search(name, partial(_suggest, space), objective, space.trials).params)


def _suggest(space: SearchSettings, trial: Any) -> dict[str, Any]:
    rates = {name: trial.suggest_float(name, *getattr(space, name), log=True) for name in _RATES}
    return {"width": trial.suggest_categorical("width", space.widths), **rates}


def _trial(
    data: Measurements,
    held_out: BoolArray,
    plan: EnsembleSettings,
    seed: int,
    tuned: dict[str, Any],
) -> Method:
    _, parameters, curves = fit_curves(data, held_out, plan, tuned, seed)
    grid, scored = point_grid(data), held_out.any(axis=1)
    error = np.abs(log_viscosity(parameters[:, None], grid.kelvin) - grid.measured)[scored]
    loss = np.average(np.minimum(error, _LARGEST_ERROR), weights=grid.weight[scored])
    return Method("trial", {"loss": float(loss)}, tuned, curves)
