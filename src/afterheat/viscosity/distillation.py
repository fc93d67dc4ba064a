"""Fitting the isokom network: boosted trees learn the isokom, and a network learns the trees.

Trees follow a family of waste glasses more closely than the curve networks do, and err otherwise.
Their steps, though, are as large as an oxide's effect, which the network smooths away.
"""

from typing import Any

import numpy as np

from afterheat.core.arrays import FloatArray, IntArray
from afterheat.core.statistics.trees import fit_trees
from afterheat.viscosity.blending import BORON, ISOKOM_LOG10, scaled_isokom
from afterheat.viscosity.myega import Curves
from afterheat.viscosity.networks import Networks, features
from afterheat.viscosity.training import Recipe, train_isokom_network

# A borosilicate's least share of the atoms other than oxygen.
_LEAST_BORON = 0.03
# With fewer borosilicates, trees are too coarse to help.
_FEWEST_GLASSES = 1000
# How far a glass's own points may pull its parameters, and their scatter in log10 Pa·s.
_LOOSE_ROOT, _POINT_SD = np.diag([1.5, 0.25, 0.4]), 0.03
# An isokom that lies decades from every measured point is mostly the curve networks' guess.
_TRUSTED_DECADES, _MOST_DECADES = 1.5, 5.0
_BOOSTING: dict[str, Any] = {
    "objective": "huber",
    "alpha": 0.4,
    "extra_trees": True,
    "num_iterations": 250,
    "num_leaves": 63,
    "learning_rate": 0.2,
    "feature_fraction": 0.3,
    "min_data_in_leaf": 5,
    "max_bin": 127,
}
# The network is shown so many made-up glasses for each real one, each element off by this share.
_VARIANTS, _JITTER = 12, 0.15


def fit_isokom(
    fractions: FloatArray,
    parameters: FloatArray,
    points: tuple[FloatArray, FloatArray],
    weight: FloatArray,
    bag: IntArray,
    steps: int,
    seed: int,
) -> tuple[Networks | None, FloatArray]:
    """The network, and each glass's scaled isokom from trees that left its `bag` out.

    With too few borosilicates there is no network, and the isokoms are NaN.
    Each glass's isokom is read off its curve, once that is bent through its own `points`: kelvin
    and log10 Pa·s, as `Curves.anchored` takes them.
    """
    gap = np.nanmin(np.abs(points[1] - ISOKOM_LOG10), axis=1)
    rows = np.flatnonzero((fractions[:, BORON] > _LEAST_BORON) & (gap < _MOST_DECADES))
    loose = Curves.of(parameters, _LOOSE_ROOT, np.empty((len(parameters), 0))).take(rows)
    isokom = scaled_isokom(loose.anchored(points[0][rows], points[1][rows], _POINT_SD).parameters)
    rows, isokom = rows[np.isfinite(isokom)], isokom[np.isfinite(isokom), None]
    held_out = np.full(len(bag), np.nan)
    if len(rows) < _FEWEST_GLASSES or len(set(bag[rows])) < 2:
        return None, held_out
    trust = weight[rows] / (1 + (gap[rows] / _TRUSTED_DECADES) ** 2)
    known, trust = features(fractions[rows]), trust / trust.mean()
    inputs = features(_variants(fractions[rows], weight[rows], np.random.default_rng(seed)))
    taught, bags = np.empty((len(inputs), 1)), bag.max() + 1
    for number in range(bags):
        shown = bag[rows] != number
        trees = fit_trees(known[shown], isokom[shown], seed + number, trust[shown], **_BOOSTING)
        unseen = np.flatnonzero((bag == number) & (fractions[:, BORON] > 0))
        held_out[unseen] = trees.predict(features(fractions[unseen]))[:, 0]
        taught[number::bags] = trees.predict(inputs[number::bags])
    recipe = Recipe(96, 3, steps, 512, learning_rate=0.01, weight_decay=0.03, penalty=0.01)
    return train_isokom_network(inputs, taught, recipe, seed), held_out


def _variants(fractions: FloatArray, weight: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Glasses near the real ones. Half of them are mixed with up to half as much of another."""
    count = _VARIANTS * len(fractions)
    first, second = rng.choice(fractions, (2, count), p=weight / weight.sum())
    mixed = first + second * np.maximum(rng.uniform(-0.5, 0.5, (count, 1)), 0)
    mixed *= rng.lognormal(0, _JITTER, mixed.shape)
    return mixed / mixed.sum(axis=1, keepdims=True)
