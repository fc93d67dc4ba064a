"""From the scale of a curve's error to its interval, by family of glass and range of viscosity.

Held-out errors are divided by their predicted scale. The 95% quantile of that ratio is taken in
each cell of family, viscosity and number of anchors, and drawn towards the quantile of all cells
where few publications fall in it. A glass belongs to neighbouring cells in shares, so its interval
changes smoothly with composition and temperature.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.intervals import LEVEL, Z_95
from afterheat.viscosity.blending import boron_share
from afterheat.viscosity.data import Measurements, point_grid
from afterheat.viscosity.myega import TAIL_DOF, Curves, log_viscosity, tolerance

FAMILIES = ("near PNNL's ranges", "other borosilicates", "little or no boron", "near your glasses")
OWN = len(FAMILIES) - 1
# The predicted log10 Pa·s at the cells' centres.
VISCOSITIES = np.array([1.0, 3.0, 7.0, 12.0])
# The shares of errors for which a `Calibration` holds a bound.
LEVELS = np.concatenate([np.arange(0, 100) / 100, [0.995, 0.999]])
AT_95 = int(np.searchsorted(LEVELS, LEVEL))
# A source that is nearer a decade off than right, as poise recorded for Pa·s would be.
OUTLYING_LOG10 = 0.5
# The fewest groups whose largest error is a 95% bound.
_ENOUGH_GROUPS = 19


@dataclass(frozen=True)
class Calibration:
    """Bounds on the size of an error over its scale.

    `factors` (anchors, families, viscosities) are the 95% bounds. `quantiles` (2, anchors, levels)
    give the other `LEVELS` in proportion: away from the user's glasses, and near them.
    """

    factors: FloatArray
    quantiles: FloatArray

    @classmethod
    def from_quantiles(cls, quantiles: FloatArray) -> "Calibration":
        """With no difference between families or viscosities, but for the user's glasses."""
        by_family = quantiles[(np.arange(len(FAMILIES)) == OWN).astype(int), :, AT_95].T
        return cls(np.repeat(by_family[..., None], len(VISCOSITIES), axis=2), quantiles)

    def factor(self, curves: Curves, centre: FloatArray) -> FloatArray:
        """Each row's 95% bound, where its curve has the value `centre`."""
        by_viscosity = np.einsum("rf,rfv->rv", curves.family, self.factors[curves.anchors])
        return (by_viscosity * _viscosity_shares(centre)).sum(axis=1)

    def shapes(self, curves: Curves) -> tuple[FloatArray, np.ndarray]:
        """The bounds at `LEVELS` over the 95% bound, (kinds, levels), and each row's kind."""
        table = (self.quantiles / self.quantiles[..., AT_95, None]).reshape(-1, len(LEVELS))
        return table, (curves.family[:, OWN] > 0.5) * self.quantiles.shape[1] + curves.anchors


def families(fractions: FloatArray, near_pnnl: FloatArray, near_own: FloatArray) -> FloatArray:
    """Each glass's shares of `FAMILIES`, which sum to one."""
    boron, rest = boron_share(fractions), 1 - near_pnnl
    shares = np.column_stack([near_pnnl, rest * boron, rest * (1 - boron)])
    return np.column_stack([shares * (1 - near_own[:, None]), near_own])


def outlying_sources(data: Measurements, held_out: FloatArray, novelty: FloatArray) -> pd.Series:
    """The median offset, in log10 Pa·s of a melt, of each source that is far off.

    Only glasses that resemble other sources' count, since elsewhere the error may be the model's.
    The user's own glasses are never set aside.
    """
    offset = data.measured - log_viscosity(held_out[data.glass], data.kelvin)
    judged = (novelty <= 1)[data.glass] & ~data.by_point("own")
    scaled = pd.Series(offset / tolerance(data.measured))[judged]
    medians = scaled.groupby(data.by_point("group")[judged]).median()
    return medians[medians.abs() > OUTLYING_LOG10]


def calibrate(curves: Curves, data: Measurements, anchor_sd: float, seed: int) -> Calibration:
    """From each glass's held-out curve, given none, one and two of its points as anchors."""
    grid, group = point_grid(data), pd.factorize(data.glasses["group"])[0]
    draw = np.random.default_rng(seed).random(grid.weight.shape)
    order = np.where(grid.weight > 0, draw, np.inf).argsort(axis=1)
    kelvin, measured, weights = (
        np.take_along_axis(array, order, 1) for array in (*grid.points, grid.weight)
    )
    factors = np.empty((3, len(FAMILIES), len(VISCOSITIES)))
    quantiles = np.empty((2, 3, len(LEVELS)))
    for anchors in range(3):
        glass, slot = np.nonzero(weights[:, anchors:])
        if len(np.unique(group[glass])) < 2:  # curves of so few points keep the last bounds
            factors[anchors] = factors[anchors - 1]
            quantiles[:, anchors] = quantiles[:, anchors - 1]
            continue
        point = glass, slot + anchors
        sharper = curves.anchored(kelvin[:, :anchors], measured[:, :anchors], anchor_sd)
        centre, scale = sharper.take(glass).at(kelvin[point])
        scores, weight = np.abs(measured[point] - centre) / scale, weights[point]
        quantiles[:, anchors] = _bounds(scores, weight, len(np.unique(group[glass])))
        overall, by_viscosity = quantiles[0, anchors, AT_95], _viscosity_shares(centre)
        for family, level in np.ndindex(factors.shape[1:]):
            share = curves.family[glass, family] * by_viscosity[:, level]
            groups = pd.Series(share).groupby(group[glass]).max().sum()
            rows, trust = share > 0, groups / (groups + _ENOUGH_GROUPS)
            cell = _quantile(scores[rows], LEVEL, (weight * share)[rows]) if groups else overall
            factors[anchors, family, level] = trust * cell + (1 - trust) * overall
    return Calibration(factors, quantiles)


def student_bounds(dof: float) -> FloatArray:
    """The bounds at `LEVELS` on the size of a Student t."""
    from scipy.special import stdtrit

    return np.abs(stdtrit(dof, (1 + LEVELS) / 2))


def _viscosity_shares(centre: FloatArray) -> FloatArray:
    corners = np.eye(len(VISCOSITIES))
    return np.column_stack([np.interp(centre, VISCOSITIES, corner) for corner in corners])


def _quantile(scores: FloatArray, levels: FloatArray | float, weight: FloatArray) -> FloatArray:
    return np.asarray(np.quantile(scores, levels, weights=weight, method="inverted_cdf"))


def _bounds(scores: FloatArray, weight: FloatArray, groups: int) -> FloatArray:
    """Quantiles at `LEVELS`, widened by Student's factor for a scale learnt from few groups."""
    bounds = _quantile(scores, LEVELS, weight) * student_bounds(groups - 1)[AT_95] / Z_95
    # Few groups say nothing of the far tail, so there it follows the errors' Student t.
    tail = student_bounds(TAIL_DOF)
    unseen = max(groups / (groups + 1), LEVEL) < LEVELS
    last = np.flatnonzero(~unseen)[-1]
    bounds[unseen] = bounds[last] * tail[unseen] / tail[last]
    bounds[0] = 0
    return bounds + 1e-9 * LEVELS  # strictly rising, so that it can be inverted
