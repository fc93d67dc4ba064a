"""Fitting the default method.

The groups are dealt into bags, and each network leaves one bag out. Every glass thus has a curve
from networks that never saw its publication, and the errors of those curves show which sources
are far off, set the weight of PNNL's model, teach the error networks and calibrate the intervals.
No data are set aside for any of it.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.statistics.held_out import group_folds
from afterheat.core.study.job import Job
from afterheat.core.study.result import Method
from afterheat.viscosity.blending import (
    blended,
    fit_pnnl_blend,
    simulated_waste_glasses,
    towards_isokom,
)
from afterheat.viscosity.calibration import calibrate, families, outlying_sources
from afterheat.viscosity.data import Measurements, deal_bags, point_grid
from afterheat.viscosity.distillation import fit_isokom
from afterheat.viscosity.domain import fit_domain
from afterheat.viscosity.ensemble import Ensemble, error_inputs, with_disagreement
from afterheat.viscosity.myega import Curves, bounded, jacobian, log_viscosity
from afterheat.viscosity.networks import Networks, error_root, features
from afterheat.viscosity.settings import SearchSettings, Settings
from afterheat.viscosity.training import (
    LossCurves,
    Recipe,
    train_curve_networks,
    train_error_networks,
)

# Errors beyond a decade and a half are mostly the source's, and would drown a search's comparison.
_LARGEST_ERROR = 1.5
_RATES = ("learning_rate", "weight_decay", "penalty")


@dataclass(frozen=True)
class Fit:
    """A fitted ensemble, its training curves, and the offset of each source that is far off."""

    ensemble: Ensemble
    training: LossCurves
    outlying: pd.Series


def fit_curves(
    data: Measurements, held_out: BoolArray, settings: Settings, tuned: dict[str, Any], seed: int
) -> tuple[Networks, FloatArray, LossCurves]:
    """One network for each column of `held_out` (glasses, networks), its held-out parameters
    (NaN for a glass that no network left out), and the training curves."""
    plan, taught, measured = settings.ensemble, data, len(data.glasses)
    if settings.base == "sciglass" and (count := round(plan.pnnl_share * measured)):
        taught = data.joined(simulated_waste_glasses(count, seed))
    grid, inputs = point_grid(taught), features(taught.fractions)
    shown = np.ones((len(inputs), held_out.shape[1]))
    shown[:measured] = ~held_out * _repeats(data, plan.user_share)[:, None]
    recipe = Recipe(layers=plan.layers, steps=plan.steps, batch_size=plan.batch_size, **tuned)
    networks, curves = train_curve_networks(
        inputs, grid.kelvin, grid.measured, grid.weight, shown, recipe, seed
    )
    return networks, bounded(_held_out_mean(networks(inputs[:measured]), held_out)), curves


def fit_ensemble(
    data: Measurements, settings: Settings, tuned: dict[str, Any], seed: int, trees: bool = True
) -> Fit:
    """`tuned` gives the `width`, `learning_rate`, `weight_decay` and `penalty` of a `Recipe`."""
    plan, grid, own = settings.ensemble, point_grid(data), data.glasses["own"].to_numpy()
    bag = deal_bags(data, plan.bags, seed)
    held_out = bag[:, None] == np.arange(bag.max() + 1)
    curve_networks, parameters, training = fit_curves(
        data, np.repeat(held_out, plan.networks_per_bag, axis=1), settings, tuned, seed
    )
    network, isokom = None, np.full(len(bag), np.nan)
    if trees:
        weight, steps = _repeats(data, plan.user_share), plan.steps
        network, isokom = fit_isokom(
            data.fractions, parameters, grid.points, weight, bag, steps, seed
        )

    domain, novelty = fit_domain(data, bag, seed)
    outlying = outlying_sources(data, parameters, novelty)
    sound = ~data.glasses["group"].isin(outlying.index).to_numpy()
    blend = None
    if settings.base == "sciglass":
        with_trees, _ = towards_isokom(data.fractions, parameters, isokom)
        blend = fit_pnnl_blend(data.take(sound), with_trees[sound])
    seen = error_inputs(data.fractions, features(data.fractions), parameters, novelty)
    parameters, near_pnnl, gaps = blended(data.fractions, parameters, isokom, blend)

    # The error networks see the outlying sources, which then widen the intervals of glasses like
    # theirs. The calibration, which sets everyone's width, does not.
    inputs = with_disagreement(seen, near_pnnl, gaps)
    error_networks, error_training = train_error_networks(
        inputs,
        jacobian(parameters[:, None], grid.kelvin),
        grid.measured - log_viscosity(parameters[:, None], grid.kelvin),
        grid.weight,
        (~held_out).astype(float),
        Recipe(16, 1, plan.error_steps, 256, learning_rate=0.03, weight_decay=0.03, penalty=200.0),
        seed,
    )
    own_domain, near_own = None, np.zeros(len(parameters))
    if not own.all() and len(set(bag[own])) > 1:
        own_domain, near_own = fit_domain(data.take(own), bag[own], seed)[0], 1.0 * own
    root = error_root(_held_out_mean(error_networks(inputs), held_out))
    if blend:
        root = blend.levelled(parameters, root, near_pnnl)
    curves = Curves.of(parameters, root, families(data.fractions, near_pnnl, near_own))
    calibration = calibrate(
        curves.take(sound), data.take(sound), settings.prediction.anchor_sd_log10, seed
    )
    ensemble = Ensemble(
        curve_networks, error_networks, calibration, domain, own_domain, network, blend
    )
    return Fit(ensemble, training | {"error_loss": error_training["train_loss"]}, outlying)


def _repeats(data: Measurements, user_share: float) -> FloatArray:
    """Showings of each glass per epoch, so that a few of the user's count among SciGlass's."""
    own = data.glasses["own"].to_numpy()
    needed = user_share / (1 - user_share) * (~own).sum() / max(own.sum(), 1)
    return np.where(own, np.clip(np.ceil(needed), 1, 100), 1.0)


def _held_out_mean(outputs: FloatArray, held_out: BoolArray) -> FloatArray:
    count = held_out.sum(axis=1, keepdims=True)
    return np.einsum("ngo,gn->go", outputs, held_out) / np.where(count, count, np.nan)


def tuning_part(data: Measurements, folds: int, seed: int) -> BoolArray:
    """Marks whole groups, as many glasses as each of `folds` folds of the rest will have."""
    return group_folds(data.glasses["group"], folds + 1, seed) == 0


def tune_on_part(job: Job[Settings], data: Measurements, part: BoolArray) -> dict[str, Any]:
    """The settings with which a pair of networks best predicts the marked glasses."""
    space = job.settings.search
    trial = partial(_trial, data, np.column_stack([part, part]), job.settings, job.seed)
    return dict(job.search("ensemble", partial(_suggest, space), trial, space.trials).params)


def untuned(space: SearchSettings) -> dict[str, Any]:
    """The middle of the search space, for a fit with no search."""
    rates = {name: float(np.sqrt(np.prod(getattr(space, name)))) for name in _RATES}
    return {"width": sorted(space.widths)[len(space.widths) // 2], **rates}


def _suggest(space: SearchSettings, trial: Any) -> dict[str, Any]:
    rates = {name: trial.suggest_float(name, *getattr(space, name), log=True) for name in _RATES}
    return {"width": trial.suggest_categorical("width", space.widths), **rates}


def _trial(
    data: Measurements,
    held_out: BoolArray,
    settings: Settings,
    seed: int,
    tuned: dict[str, Any],
) -> Method:
    _, parameters, curves = fit_curves(data, held_out, settings, tuned, seed)
    grid, scored = point_grid(data), held_out.any(axis=1)
    error = np.abs(log_viscosity(parameters[:, None], grid.kelvin) - grid.measured)[scored]
    loss = np.average(np.minimum(error, _LARGEST_ERROR), weights=grid.weight[scored])
    return Method("trial", {"loss": float(loss)}, tuned, curves)
