"""Adapting a model to a user's glasses, in seconds and with no retraining.

A Gaussian process over composition gives each glass's residual curve, in the basis of the model's
derivatives by its three parameters. The corrected values are then fitted by a curve again, so they
still fall with temperature. Its kernel is a sum of five parts: the laboratory's offset; a linear
mixture; a multiple of the model's own prediction, with which the data can overrule it; a smooth
local term; and each melt's own deviation. With the first three alone it is a Bayesian linear
mixture, so it does as well as one where that is the better model.

In that basis a glass's points reduce to three numbers. The sizes of the kernel's parts are averaged
over their posterior, because a dozen glasses cannot fix them. Away from the user's glasses the
correction fades out, and the model answers as it did.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from afterheat.core.arrays import FloatArray
from afterheat.viscosity import pnnl
from afterheat.viscosity.data import Measurements, point_grid
from afterheat.viscosity.myega import SCATTER, Curves, jacobian, log_viscosity, shifted, tolerance
from afterheat.viscosity.networks import SPECIES, position, species

# The prior medians of the kernel's sizes, in log10 Pa·s: the linear mixture's, per unit of atom
# fraction; the local term's; and a melt's own. Then the local term's length, the size of the
# multiple, and how much the curves' shapes vary beside their levels.
PRIOR_SIZES = np.array([1.5, 0.06, 0.03, 0.2, 0.3, 1.0])
_PRIOR_LOG_SD = np.array([1.0, 1.0, 1.0, 0.6, 0.8, 0.7])
_DRAWS = 128
# Even exact points miss a MYEGA curve by this much, so that finer wiggles tell nothing.
_MISFIT = 0.03
_LEAST_SCATTER = 0.015
# A glass is outlying beyond so many times the usual error.
_OUTLYING = 3.0
_OFFSET = 0.3
# A corrected curve is fitted, in so many steps, at temperatures that span the user's.
_STEPS, _KNOTS, _MIDDLE = 4, 5, 2
_LINEAR = len(SPECIES)
_MELTER_KELVIN = 1423.15


@dataclass(frozen=True)
class Kernel:
    """The prior covariance of the correction, between rows of `descriptors`."""

    centre: FloatArray
    sizes: FloatArray

    def __call__(self, a: FloatArray, b: FloatArray) -> FloatArray:
        """Without the melts' own deviations. Leading axes are batches."""
        return self.combined(self.parts(a, b))

    def parts(self, a: FloatArray, b: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """What does not depend on `sizes`: two inner products and a distance."""
        (a1, a2, a3), (b1, b2, b3) = (
            np.split(x - self.centre, [_LINEAR, -_LINEAR], axis=-1) for x in (a, b)
        )
        squares = np.square(a3).sum(-1)[..., None] + np.square(b3).sum(-1)[..., None, :]
        return a1 @ b1.mT, a2 @ b2.mT, np.sqrt(np.maximum(squares - 2 * a3 @ b3.mT, 0))

    def combined(self, parts: tuple[FloatArray, FloatArray, FloatArray]) -> FloatArray:
        (mixture, levels, distance), (linear, local, _, length, multiple) = parts, self.sizes
        r = np.sqrt(5) * distance / length
        matern = (1 + r + r**2 / 3) * np.exp(-r)
        return _OFFSET**2 + linear**2 * mixture + multiple**2 * levels + local**2 * matern

    @property
    def melt_variance(self) -> float:
        return float(self.sizes[2] ** 2)


def descriptors(fractions: FloatArray, parameters: FloatArray, kelvin: float) -> FloatArray:
    """Each glass's species, its viscosity by the unadapted model and by PNNL's, and its place."""
    published = pnnl.MODELS["viscosity"](fractions, _MELTER_KELVIN)
    levels = log_viscosity(parameters, kelvin), published
    return np.column_stack([species(fractions), *levels, position(fractions)])


@dataclass(frozen=True)
class Adaptation:
    """The fitted process.

    The correction is `shape` times three independent processes. `known` holds the user's glasses'
    `descriptors` at the middle one of the temperatures `kelvin`. A new glass's kernel with them,
    times `weights` (glasses, 3), is the processes' mean, and times `whitening` (glasses, 3,
    observations) is the root of the variance that they explain. `variance_factor` widens the rest
    if glasses left out in turn show it to be too small. The correction is whole up to a distance of
    `reach`, and gone at twice that.
    """

    kernel: Kernel
    known: FloatArray
    kelvin: FloatArray
    shape: FloatArray
    weights: FloatArray
    whitening: FloatArray
    variance_factor: float
    scatter: float
    reach: float

    def nearness(self, distance: FloatArray) -> FloatArray:
        """The correction's share, at a distance from the nearest of the user's glasses."""
        return (1 + np.cos(np.pi * np.clip(distance / self.reach - 1, 0, 1))) / 2

    def descriptors(self, fractions: FloatArray, parameters: FloatArray) -> FloatArray:
        """Of new glasses, given their unadapted curves."""
        return descriptors(fractions, parameters, self.kelvin[_MIDDLE])

    def corrected(self, curves: Curves, fractions: FloatArray, nearness: FloatArray) -> Curves:
        """The curves and their errors, mixed with the process's in the share `nearness`."""
        rows = nearness > 0
        before, share = curves.parameters[rows], nearness[rows, None, None]
        x = self.descriptors(fractions[rows], before)
        between, basis = self.kernel(x, self.known), jacobian(before[:, None], self.kelvin)
        change = (between @ self.weights @ self.shape.T)[..., None]
        after = shifted(before, self.kelvin, (share * basis @ change)[..., 0], _STEPS)

        explained = np.tensordot(between, self.whitening, 1)
        prior = self.kernel(x[:, None], x[:, None]) + self.kernel.melt_variance
        own = self.shape @ (prior * np.eye(3) - explained @ explained.mT) @ self.shape.T
        old = curves.root[rows] @ curves.root[rows].mT
        old += share * change @ change.mT
        mixed = share * self.variance_factor * own + (1 - share) * old
        # That is in the old curve's basis. This restates it in the new one's, at the same values.
        slope = jacobian(after[:, None], self.kelvin)
        turn = np.linalg.solve(slope.mT @ slope + 1e-4 * np.eye(3), slope.mT @ (basis - slope))

        parameters, root = curves.parameters.copy(), curves.root.copy()
        parameters[rows] = after
        root[rows] = (np.eye(3) + turn) @ np.linalg.cholesky(mixed + 1e-12 * np.eye(3))
        scatter = curves.scatter + nearness * (self.scatter - curves.scatter)
        return replace(curves, parameters=parameters, root=root, scatter=scatter)

    def covariance(self, x: FloatArray, slope: FloatArray) -> FloatArray:
        """Between the corrections to log10 Pa·s of rows of `descriptors`, given each `jacobian`.

        The melts' own deviations are left out. Leading axes are batches.
        """
        loading = slope @ self.shape
        explained = np.tensordot(self.kernel(x, self.known), self.whitening, 1)
        explained = (loading[..., None] * explained).sum(axis=-2)
        prior = self.kernel(x, x) * (loading @ loading.mT)
        return self.variance_factor * (prior - explained @ explained.mT)


def fit_adaptation(curves: Curves, data: Measurements, reach: float, seed: int) -> Adaptation:
    """`curves` are the unadapted model's, for the user's glasses."""
    from scipy.linalg import solve_triangular

    knots = np.quantile(data.kelvin, np.linspace(0.02, 0.98, _KNOTS))
    kelvin = float(knots[_MIDDLE])
    shape = unit_shape(curves, kelvin)
    glass, loading, observed, scatter = _observations(curves, data, shape)
    known = descriptors(data.fractions, curves.parameters, kelvin)
    kernel = Kernel(known.mean(axis=0), PRIOR_SIZES[:-1])
    parts, noise = kernel.parts(known, known), (scatter**2 + _MISFIT**2) * np.eye(len(glass))
    group = data.glasses["group"].to_numpy()[glass]

    def covariance(sizes: FloatArray) -> FloatArray:
        tried, scaled = replace(kernel, sizes=sizes[:-1]), loading * [1, sizes[-1], sizes[-1]]
        between = tried.combined(parts) + tried.melt_variance * np.eye(len(known))
        return between[glass][:, glass] * (scaled @ scaled.T) + noise

    def left_out(covariance: FloatArray, unit: np.ndarray) -> tuple[FloatArray, FloatArray]:
        """Each observation's error when its `unit` is left out, and those errors' covariance."""
        precision = np.linalg.inv(covariance)
        spread = np.linalg.inv(precision * (unit[:, None] == unit))
        return spread @ precision @ observed, spread

    def cost(sizes: FloatArray) -> float:
        root = np.linalg.cholesky(covariance(sizes) + doubt)
        z = solve_triangular(root, observed, lower=True)
        return float(z @ z / 2 + np.log(np.diag(root)).sum())

    # A glass that the others predict far worse than is usual gets the noise that explains it.
    error, spread = left_out(covariance(PRIOR_SIZES), glass)
    surprise = np.bincount(glass, error * np.linalg.solve(spread, error)) / np.bincount(glass)
    usual = _OUTLYING**2 * max(np.median(surprise), 0.5)
    doubt = np.maximum(surprise / usual - 1, 0)[glass, None] * spread * _OUTLYING**2
    sizes = _posterior_mean(cost, seed)

    # A glass's first observation is its level. A group is a glass, or one of many sources.
    error, spread = left_out(covariance(sizes) + doubt, group)
    squares = (error**2 / np.diag(spread - doubt))[np.unique(glass, return_index=True)[1]]
    factor = max(np.minimum(squares, _OUTLYING**2).mean(), 1)

    stretch = np.array([1, sizes[-1], sizes[-1]])
    by_glass = (glass[:, None] == np.arange(len(known)))[..., None] * (loading * stretch)[:, None]
    root = np.linalg.cholesky(covariance(sizes) + doubt)
    whitening = solve_triangular(root, by_glass.reshape(len(glass), -1), lower=True)
    whitening = whitening.T.reshape(len(known), 3, -1)
    weights = whitening @ solve_triangular(root, observed, lower=True)
    kernel = replace(kernel, sizes=sizes[:-1])
    return Adaptation(
        kernel,
        known,
        knots,
        shape * stretch,
        weights,
        whitening,
        float(factor),
        max(scatter, _LEAST_SCATTER),
        reach,
    )


def _posterior_mean(cost: Callable[[FloatArray], float], seed: int) -> FloatArray:
    """The sizes' mean by importance sampling: from the prior, then twice about the best draws."""
    from scipy.stats import norm, qmc

    sequence, centre = qmc.Sobol(len(PRIOR_SIZES), rng=seed), np.zeros(len(PRIOR_SIZES))
    for spread in (1.0, 0.8, 0.7):
        normal = norm.ppf(sequence.random(_DRAWS))
        steps = centre + spread * normal
        draws = PRIOR_SIZES * np.exp(_PRIOR_LOG_SD * steps)
        costs = np.array([cost(draw) for draw in draws]) + (steps**2 - normal**2).sum(axis=1) / 2
        weights = np.exp(costs.min() - costs)
        centre = np.average(steps, axis=0, weights=weights)
    return np.average(draws, axis=0, weights=weights)


def unit_shape(curves: Curves, kelvin: float) -> FloatArray:
    """The root of the curves' mean error covariance, scaled to one decade in a melt.

    Its first column alone moves the mean glass's viscosity at `kelvin`.
    """
    root = np.linalg.cholesky((curves.root @ curves.root.mT).mean(axis=0))
    spread = jacobian(curves.parameters, np.array(kelvin)) @ root
    in_melts = np.linalg.norm(spread, axis=1) / tolerance(log_viscosity(curves.parameters, kelvin))
    rotation, _ = np.linalg.qr(spread.mean(axis=0)[:, None], mode="complete")
    return root @ rotation / np.median(in_melts)


def _observations(
    curves: Curves, data: Measurements, shape: FloatArray
) -> tuple[np.ndarray, FloatArray, FloatArray, float]:
    """Up to three numbers for each glass, with independent errors, and the size of those errors.

    An observation is its `loading` times the three processes at its `glass`, plus scatter. What no
    curve through a glass's points can fit tells the scatter.
    """
    grid = point_grid(data)
    precision = (grid.weight > 0) / tolerance(grid.measured)
    slope = jacobian(curves.parameters[:, None], grid.kelvin)
    miss = precision * (grid.measured - log_viscosity(curves.parameters[:, None], grid.kelvin))
    basis, loading = np.linalg.qr(precision[..., None] * slope @ shape)
    observed, count = (miss[:, None] @ basis)[:, 0], (grid.weight > 0).sum(axis=1)
    spare = count > 3
    left = (np.square(miss).sum(axis=1) - np.square(observed).sum(axis=1))[spare]
    scatter = np.sqrt((np.maximum(left, 0).sum() + 4 * SCATTER**2) / ((count[spare] - 3).sum() + 4))
    glass, slot = np.nonzero(np.arange(3) < count[:, None])
    return glass, loading[glass, slot], observed[glass, slot], float(scatter)
