"""Two further estimates of a borosilicate's viscosity, blended into the networks' curve.

One is boosted trees' isokom, the temperature of one viscosity. The other is PNNL's published model
of waste glass. Each moves a whole curve and not its points, so that the curve still falls with
temperature, and each fades out smoothly with composition, so that nothing jumps.

PNNL's model also acts earlier: the networks train on glasses simulated with it, inside its ranges,
and so carry what it knows of waste oxides beyond them.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.viscosity import pnnl
from afterheat.viscosity.data import Measurements
from afterheat.viscosity.myega import (
    TAIL_DOF,
    jacobian,
    kelvin_at,
    log_viscosity,
    passing_through,
    shifted,
)
from afterheat.viscosity.oxides import ELEMENTS, atom_fractions

ISOKOM_LOG10 = 2.5
BORON = ELEMENTS.index("B")
# The isokom's share of the answer, and the share of boron among the atoms from which it has it all.
_ISOKOM_SHARE, _FULL_BORON = 0.3, 0.05
# Isokoms are learnt as this times their log over a usual one: a unit is then about a decade.
_DECADES_PER_LOG_KELVIN, _USUAL_KELVIN = 20.0, 1275.0

_MELTER_KELVIN = np.array([1273.15, 1473.15])
# PNNL's model plays no part beyond so many times its `fade`.
_FARTHEST = 5.0
_PRIOR_FADE = np.array([0.02, 0.02, 0.01])
# The scale of a publication's error on such melts, in log10 Pa·s.
_SOURCE_SCALE = 0.3
# Before any is seen, the blend errs as if so many publications had missed by so much.
_PRIOR_SOURCES, _PRIOR_ERROR = 3, 0.2
# Simulated glasses weigh as publications of this size would, and have points at these temperatures.
_SIMULATED_GROUP, _SIMULATED_KELVIN = 25, np.array([1223.0, 1323.0, 1423.0, 1523.0])


def scaled_isokom(parameters: FloatArray) -> FloatArray:
    """Each curve's isokom, as the isokom network gives it; NaN where the curve has none."""
    return _DECADES_PER_LOG_KELVIN * np.log(kelvin_at(parameters, ISOKOM_LOG10) / _USUAL_KELVIN)


def boron_share(fractions: FloatArray) -> FloatArray:
    """How far each glass is a borosilicate, from 0 to 1."""
    return np.minimum(fractions[:, BORON] / _FULL_BORON, 1)


def towards_isokom(
    fractions: FloatArray, parameters: FloatArray, isokom: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The curves, moved towards a scaled `isokom`, and by about how many decades the two differed.

    A curve stays as it is where the isokom is NaN.
    """
    own = scaled_isokom(parameters)
    gap = np.nan_to_num(boron_share(fractions) * (isokom - own))
    rows, moved = gap != 0, parameters.copy()
    kelvin = _USUAL_KELVIN * np.exp((own + _ISOKOM_SHARE * gap)[rows] / _DECADES_PER_LOG_KELVIN)
    moved[rows] = passing_through(parameters[rows], kelvin, ISOKOM_LOG10)
    return moved, gap


@dataclass(frozen=True)
class PnnlBlend:
    """PNNL's `weight` inside its ranges, and the `pnnl.excess` over which that fades.

    `scale` is the mean size of a melt's held-out error there, in log10 Pa·s.
    """

    weight: float
    fade: FloatArray
    scale: float

    def nearness(self, excess: FloatArray) -> FloatArray:
        """One inside PNNL's ranges, falling to zero outside them."""
        bell = 1 / np.cosh(np.minimum(excess @ (1 / self.fade), _FARTHEST))
        return (bell - 1 / np.cosh(_FARTHEST)) / (1 - 1 / np.cosh(_FARTHEST))

    def __call__(
        self, fractions: FloatArray, parameters: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The curves moved towards PNNL's over a melter's range of temperature, each glass's
        `nearness`, and that times the decades by which the two differed."""
        nearness = self.nearness(pnnl.excess(fractions))
        rows, moved, differed = nearness > 0, parameters.copy(), np.zeros(len(parameters))
        theirs = pnnl.MODELS["viscosity"](fractions[rows], _MELTER_KELVIN[:, None]).T
        gap = theirs - log_viscosity(parameters[rows, None], _MELTER_KELVIN)
        change = self.weight * nearness[rows, None] * gap
        moved[rows] = shifted(parameters[rows], _MELTER_KELVIN, change)
        differed[rows] = nearness[rows] * gap.mean(axis=1)
        return moved, nearness, differed

    def levelled(
        self, parameters: FloatArray, root: FloatArray, nearness: FloatArray
    ) -> FloatArray:
        """The errors' `root`, drawn to the one `scale` inside PNNL's ranges.

        Too few publications lie there to tell which of those glasses are the harder ones.
        """
        spread = jacobian(parameters, _MELTER_KELVIN.mean())[:, None] @ root
        return (
            root
            * (self.scale / np.linalg.norm(spread, axis=2, keepdims=True))
            ** nearness[:, None, None]
        )


def blended(
    fractions: FloatArray, parameters: FloatArray, isokom: FloatArray, blend: PnnlBlend | None
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The curves after both blends, their nearness to PNNL's ranges, and the two gaps."""
    parameters, from_trees = towards_isokom(fractions, parameters, isokom)
    nearness = from_pnnl = np.zeros(len(parameters))
    if blend:
        parameters, nearness, from_pnnl = blend(fractions, parameters)
    return parameters, nearness, np.column_stack([from_trees, from_pnnl])


def simulated_waste_glasses(count: int, seed: int) -> Measurements:
    """Glasses inside PNNL's ranges that melt at 1150 °C, with the viscosities of its model.

    Silica makes up the balance. Most other oxides are mostly near the low end of their range, as in
    real waste glass, and the unnamed ones are fission products and lead.
    """
    rng, viscosity = np.random.default_rng(seed), pnnl.MODELS["viscosity"]
    names = [name for name in pnnl.RANGED if "+" not in name]
    low, high = pnnl.RANGES[: len(names)].T
    common = np.isin(names, ["CaO", "Fe2O3", "Li2O", "ZrO2"])
    skew = np.where(low > 0, 1.3, np.where(common, 1.7, 5))
    drawn = pd.DataFrame(
        low + (high - low) * rng.random((30 * count, len(names))) ** skew, None, names
    )
    drawn["SiO2"] = 1 - drawn.drop(columns="SiO2").sum(axis=1)
    unnamed = drawn.pop(pnnl.OTHERS).to_numpy()[:, None] * rng.dirichlet([0.5] * 4, len(drawn))
    drawn[["MoO3", "Cs2O", "BaO", "PbO"]] = unnamed
    drawn = drawn[drawn["SiO2"] > 0]
    fractions = atom_fractions(drawn.to_numpy(), list(drawn), np.ones(len(drawn), dtype=bool))
    melts = np.abs(viscosity(fractions, 1423.15) - 0.7) < 0.7
    fractions = fractions[melts & (pnnl.excess(fractions).sum(axis=1) == 0)][:count]

    glass = np.arange(len(fractions))
    points = {
        "glass": np.repeat(glass, len(_SIMULATED_KELVIN)),
        "kelvin": np.tile(_SIMULATED_KELVIN, len(glass)),
        "measured": viscosity(fractions, _SIMULATED_KELVIN[:, None]).T.ravel(),
    }
    groups = [f"simulated {number}" for number in glass // _SIMULATED_GROUP]
    glasses = pd.DataFrame({"group": groups, "own": False})
    return Measurements(glasses, fractions, pd.DataFrame(points))


def fit_pnnl_blend(data: Measurements, held_out: FloatArray) -> PnnlBlend:
    """The likeliest blend, given each training glass's parameters from networks that never saw it.

    A publication counts once, because its points share their error. Few lie in PNNL's ranges, so
    the prior matters: it centres the weight on a half.
    """
    from scipy.optimize import minimize

    excess = pnnl.excess(data.fractions)[data.glass]
    rows = data.molten & (excess @ (1 / _PRIOR_FADE) < 2 * _FARTHEST)
    excess, kelvin, glass = excess[rows], data.kelvin[rows], data.glass[rows]
    _, group, sizes = np.unique(
        data.by_point("group")[rows], return_inverse=True, return_counts=True
    )
    ours = log_viscosity(held_out[glass], kelvin)
    gap = pnnl.MODELS["viscosity"](data.fractions[glass], kelvin) - ours

    def blend(steps: FloatArray) -> PnnlBlend:
        weight = float(1 / (1 + np.exp(-steps[0])))
        return PnnlBlend(weight, _PRIOR_FADE * np.exp(steps[1:]), _PRIOR_ERROR)

    def errors(tried: PnnlBlend) -> FloatArray:
        return ours + tried.weight * tried.nearness(excess) * gap - data.measured[rows]

    def cost(steps: FloatArray) -> float:
        squares = (errors(blend(steps)) / _SOURCE_SCALE) ** 2
        student = (TAIL_DOF + 1) / 2 * np.log1p(squares / TAIL_DOF)
        return float((student / sizes[group]).sum() + steps @ steps / 2)

    best = blend(minimize(cost, np.zeros(4), method="L-BFGS-B", tol=1e-6).x)
    counts = [*(best.nearness(excess) / sizes[group]), _PRIOR_SOURCES]
    return replace(
        best, scale=float(np.average([*np.abs(errors(best)), _PRIOR_ERROR], None, counts))
    )
