"""Waste samples made by the depletion model itself, with no surrogate and no likelihood.

Each world has nuclear data of its own, around ENDF/B or JEFF by turns, its own power, graphite
temperature, pitch and energy per fission, and one of three shapes of core that the inference does
not assume. The errors that no depletion run can supply (of the model, of the measurement, and
contamination) are drawn at the sizes that the study assumes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.interpolate import RegularGridInterpolator
from scipy.optimize import brentq
from scipy.special import j0, ndtri

from afterheat.bram.inference.kernels import BURNUP, COOLING, SPREAD
from afterheat.bram.inference.likelihood import natural_moles_per_gram
from afterheat.bram.ratios import PAPER_RATIOS, contrasts, element_of, mass_number, nuclides_of
from afterheat.bram.simulator import NOMINAL, log_amounts, operation
from afterheat.core.arrays import FloatArray
from afterheat.depletion.draws import draw_nuclear_data
from afterheat.depletion.irradiation import irradiate
from afterheat.depletion.sampling import sample
from benchmarks.bram.bench import default_bench

NUCLIDES = nuclides_of(PAPER_RATIOS)
EVALUATIONS = ("ENDF/B", "JEFF")
# The axes of the nominal runs: relative power, MWd/kgU and years. A world's own are coarser.
AXES = np.geomspace(0.03, 5, 12), np.geomspace(0.002, 6, 56), np.geomspace(0.5, 45, 56)
OWN_AXES = np.geomspace(0.01, 3, 8), np.geomspace(1, 45, 6)

_EQUAL = (np.arange(48) + 0.5) / 48
_HEIGHTS = (np.arange(8) + 0.5) / 8
# The power in parts of equal mass, made more uneven by a number from 0 to 1.
SHAPES: dict[str, Callable[[float], FloatArray]] = {
    "cylinder": lambda a: np.outer(
        np.cos(a * np.pi / 2 * _HEIGHTS), j0(a * 2.405 * _HEIGHTS**0.5)
    ).ravel(),
    "log-normal": lambda a: np.exp(a * ndtri(_EQUAL)),
    "hot third": lambda a: np.array([1, 1 - a, 1 - a]),
}


@cache
def parts(shape: str, spread: float) -> FloatArray:
    """The burnups of a core's equal parts, over their mean."""

    def shares(unevenness: float) -> FloatArray:
        return SHAPES[shape](unevenness) / SHAPES[shape](unevenness).mean()

    return shares(brentq(lambda a: shares(a).std() - spread, 0, 1)) if spread else np.ones(1)


def _in_logs(axes: tuple[FloatArray, ...], values: FloatArray) -> RegularGridInterpolator:
    return RegularGridInterpolator([np.log(axis) for axis in axes], values, "linear", False, None)


def _nominal_logs(axes: tuple[FloatArray, ...], evaluation: str, power: float = 1.0) -> FloatArray:
    run = irradiate(*operation(axes[0], default_bench().settings, NOMINAL, power), evaluation)
    return log_amounts(run.cycle_ends.cooled(axes[1]), NUCLIDES)


@cache
def _nominal(evaluation: str) -> tuple[RegularGridInterpolator, FloatArray]:
    fine = np.array([_nominal_logs(AXES[1:], evaluation, power) for power in AXES[0]])
    return _in_logs(AXES, fine), _nominal_logs(OWN_AXES, evaluation)


@dataclass(frozen=True)
class World:
    """How one reactor's fuel differs from the nominal, and the errors of one analysis."""

    evaluation: str
    shape: str
    changes: RegularGridInterpolator  # of log grams, over log burnup and log cooling time
    natural: FloatArray  # (nuclides,) moles per tonne
    measurement_error: FloatArray  # (nuclides,)

    def grams(self, batches: FloatArray) -> FloatArray:
        """Per tonne of each batch, (batches, nuclides and then all plutonium)."""
        shares = parts(self.shape, float(batches[0, SPREAD]))
        local = np.broadcast_arrays(shares, batches[:, [BURNUP]] * shares, batches[:, [COOLING]])
        places = np.log(np.stack(local, axis=-1))
        logs = _nominal(self.evaluation)[0](places) + self.changes(places[..., 1:])
        return np.exp(logs).mean(axis=1)

    def log_ratios(self, batches: FloatArray, natural_g_tU: float | None = None) -> FloatArray:
        """What is measured in a tank of these full cores, with so much of every natural element."""
        natural = self.natural
        if natural_g_tU is not None:
            natural = natural_g_tU * np.array([natural_moles_per_gram(n) for n in NUCLIDES])
        moles = self.grams(batches).mean(axis=0)[:-1] / [mass_number(n) for n in NUCLIDES]
        return contrasts(PAPER_RATIOS) @ (np.log(moles + natural) + self.measurement_error)

    def plutonium_kg(self, batches: FloatArray) -> float:
        return self.grams(batches)[:, -1].sum() * default_bench().settings.fuel_mass_t / 1000


@cache
def world(seed: int) -> World:
    """The study's own draws use seed 0."""
    bench, rng = default_bench(), np.random.default_rng([seed, 99])
    errors, evaluation = bench.settings.errors, EVALUATIONS[seed % 2]
    cell, history = operation(OWN_AXES[0], bench.settings, rng.standard_normal(len(NOMINAL)))
    fuel = sample(cell, history, draw_nuclear_data(1, seed, evaluation=evaluation), direct=True)
    changes = (
        log_amounts(fuel.cycle_ends.cooled(OWN_AXES[1]), NUCLIDES)[0] - _nominal(evaluation)[1]
    )
    model_sd = bench.fuel.assay_sd.reindex(NUCLIDES).fillna(errors.model_sd)
    natural_g_tU = {
        element: np.exp(rng.uniform(*np.log(errors.contamination_g_tU)))
        * (rng.random() < errors.contamination_probability)
        for element in sorted({element_of(name) for name in NUCLIDES})
    }
    return World(
        evaluation,
        list(SHAPES)[seed % len(SHAPES)],
        _in_logs(OWN_AXES, changes + rng.normal(0, [*model_sd, errors.plutonium_sd])),
        np.array([natural_g_tU[element_of(n)] * natural_moles_per_gram(n) for n in NUCLIDES]),
        rng.normal(0, errors.measurement_sd / np.sqrt(2), len(NUCLIDES)),
    )
