"""Fitting the default method.

The groups are dealt into bags, and each network leaves one bag out. Every glass thus has a curve
from networks that never saw its publication, and the errors of those curves teach the error
networks and calibrate the intervals. No data are set aside for it.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from afterheat.core.arrays import BoolArray, FloatArray, IntArray
from afterheat.core.statistics.held_out import group_folds
from afterheat.core.statistics.intervals import LEVEL, Z_95
from afterheat.core.study.job import Job
from afterheat.core.study.result import Method
from afterheat.viscosity.curves import TAIL_DOF, Curves, bounded, jacobian, log_viscosity
from afterheat.viscosity.data import Measurements
from afterheat.viscosity.distillation import fit_isokom_network
from afterheat.viscosity.domain import fit_domain
from afterheat.viscosity.ensemble import LEVELS, Ensemble, error_inputs
from afterheat.viscosity.networks import Networks, error_root, features
from afterheat.viscosity.settings import EnsembleSettings, SearchSettings, Settings
from afterheat.viscosity.training import (
    LossCurves,
    Recipe,
    train_curve_networks,
    train_error_networks,
)

# More points add little to a curve of three parameters.
POINTS_PER_GLASS = 8
# The fewest groups whose largest error is a 95% bound.
ENOUGH_GROUPS = 19
# The second opinion's training steps, for each of the curve networks'.
_ISOKOM_STEPS = 1.4


@dataclass(frozen=True)
class Grid:
    """Points spread evenly along each glass's curve, (glasses, points); padding weighs zero."""

    kelvin: FloatArray
    measured: FloatArray
    weight: FloatArray


def point_grid(data: Measurements) -> Grid:
    """The training points. A group weighs as the root of its size: its errors are shared."""
    count = np.bincount(data.glass)[:, None]
    used, slot = np.minimum(count, POINTS_PER_GLASS), np.arange(POINTS_PER_GLASS)
    along = np.rint(np.minimum(slot, used - 1) * (count - 1) / np.maximum(used - 1, 1))
    rows = np.cumsum(count)[:, None] - count + along.astype(int)
    group_size = data.glasses.groupby("group")["group"].transform("size").to_numpy()[:, None]
    weight = (slot < used) / used**0.75 / np.sqrt(group_size)
    return Grid(data.kelvin[rows], data.measured[rows], weight / weight.sum(axis=1).mean())


def deal_bags(data: Measurements, bags: int, seed: int) -> IntArray:
    """Each glass's bag. The user's groups are dealt apart, so that every bag gets its share."""
    bag = np.empty(len(data.glasses), dtype=np.int64)
    for _, groups in data.glasses.groupby("own")["group"]:
        bag[groups.index] = group_folds(groups, min(bags, groups.nunique()), seed)
    return bag


def fit_curves(
    data: Measurements,
    held_out: BoolArray,
    plan: EnsembleSettings,
    tuned: dict[str, Any],
    seed: int,
) -> tuple[Networks, FloatArray, LossCurves]:
    """One network for each column of `held_out` (glasses, networks), its held-out parameters
    (NaN for a glass that no network left out), and the training curves."""
    grid, inputs = point_grid(data), features(data.fractions)
    recipe = Recipe(layers=plan.layers, steps=plan.steps, batch_size=plan.batch_size, **tuned)
    share = ~held_out * _repeats(data, plan.user_share)[:, None]
    networks, curves = train_curve_networks(
        inputs, grid.kelvin, grid.measured, grid.weight, share, recipe, seed
    )
    return networks, bounded(_held_out_mean(networks(inputs), held_out)), curves


def fit_ensemble(
    data: Measurements, settings: Settings, tuned: dict[str, Any], seed: int
) -> tuple[Ensemble, LossCurves]:
    """The fitted method and its training curves.

    `tuned` gives the `width`, `learning_rate`, `weight_decay` and `penalty` of a `Recipe`.
    """
    plan, grid, own = settings.ensemble, point_grid(data), data.glasses["own"].to_numpy()
    bag = deal_bags(data, plan.bags, seed)
    held_out = bag[:, None] == np.arange(bag.max() + 1)
    curve_networks, parameters, training = fit_curves(
        data, np.repeat(held_out, plan.networks_per_bag, axis=1), plan, tuned, seed
    )

    domain, novelty = fit_domain(data, bag, seed)
    inputs = error_inputs(features(data.fractions), parameters, novelty)
    error_networks, error_training = train_error_networks(
        inputs,
        jacobian(parameters[:, None], grid.kelvin),
        grid.measured - log_viscosity(parameters[:, None], grid.kelvin),
        grid.weight,
        (~held_out).astype(float),
        Recipe(16, 1, plan.error_steps, 256, learning_rate=0.03, weight_decay=0.03, penalty=200.0),
        seed,
    )
    root = error_root(_held_out_mean(error_networks(inputs), held_out))
    curves = Curves(parameters, root, np.zeros_like(bag), np.ones_like(own), own)
    quantiles = _calibrate(curves, grid, data, settings.prediction.anchor_sd_log10, seed)

    points = grid.kelvin, np.where(grid.weight > 0, grid.measured, np.nan)
    weight, steps = _repeats(data, plan.user_share), round(_ISOKOM_STEPS * plan.steps)
    isokom = fit_isokom_network(data.fractions, curves, points, weight, steps, seed)

    own_domain = None
    if not own.all() and len(set(bag[own])) > 1:
        own_domain, _ = fit_domain(data.take(own), bag[own], seed)
    training["error_loss"] = error_training["train_loss"]
    return Ensemble(curve_networks, error_networks, quantiles, domain, own_domain, isokom), training


def _repeats(data: Measurements, user_share: float) -> FloatArray:
    """Showings of each glass per epoch, so that a few of the user's count among SciGlass's."""
    own = data.glasses["own"].to_numpy()
    needed = user_share / (1 - user_share) * (~own).sum() / max(own.sum(), 1)
    return np.where(own, np.clip(np.ceil(needed), 1, 100), 1.0)


def _held_out_mean(outputs: FloatArray, held_out: BoolArray) -> FloatArray:
    count = held_out.sum(axis=1, keepdims=True)
    return np.einsum("ngo,gn->go", outputs, held_out) / np.where(count, count, np.nan)


def _calibrate(
    curves: Curves, grid: Grid, data: Measurements, anchor_sd: float, seed: int
) -> FloatArray:
    """`Ensemble.quantiles`, from held-out curves given none, one and two random anchors."""
    given = grid.weight > 0
    draw = np.where(given, np.random.default_rng(seed).random(given.shape), np.inf)
    order = draw.argsort(axis=1)
    kelvin, measured, weight = (np.take_along_axis(a, order, 1) for a in vars(grid).values())
    measured = np.where(weight > 0, measured, np.nan)
    group = pd.factorize(data.glasses["group"])[0]
    quantiles = np.empty((2, 3, len(LEVELS)))
    for anchors in range(3):
        sharper = curves.anchored(kelvin[:, :anchors], measured[:, :anchors], anchor_sd)
        glass, slot = np.nonzero(weight[:, anchors:])
        point = glass, slot + anchors
        centre, scale = sharper.take(glass).at(kelvin[point])
        scores = np.abs(measured[point] - centre) / scale
        for own, rows in enumerate((np.ones(len(glass), dtype=bool), curves.own[glass])):
            groups = len(np.unique(group[glass[rows]]))
            if groups < 2:  # single-point curves, or no glasses of the user's
                quantiles[own, anchors] = quantiles[0, anchors if own else 0]
                continue
            quantiles[own, anchors] = _bounds(scores[rows], weight[point][rows], groups)
            if own and groups < ENOUGH_GROUPS:  # too few to show that SciGlass's are too wide
                quantiles[own, anchors] = quantiles[:, anchors].max(axis=0)
    return quantiles


def _bounds(scores: FloatArray, weight: FloatArray, groups: int) -> FloatArray:
    """Quantiles at `LEVELS`, widened by Student's factor for a scale learnt from few groups."""
    bounds = np.quantile(scores, LEVELS, weights=weight, method="inverted_cdf")
    bounds *= stats.t.ppf((1 + LEVEL) / 2, groups - 1) / Z_95
    # Few groups say nothing of the far tail, so there it follows the errors' Student t.
    tail = stats.t.ppf((1 + LEVELS) / 2, TAIL_DOF)
    unseen = max(groups / (groups + 1), LEVEL) < LEVELS
    last = np.flatnonzero(~unseen)[-1]
    bounds[unseen] = bounds[last] * tail[unseen] / tail[last]
    bounds[0] = 0
    return bounds + 1e-9 * LEVELS  # strictly rising, so that it can be inverted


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
