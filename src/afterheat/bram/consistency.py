"""A test of one declaration, valid for every history that it allows, and what it could detect.

The declaration allows a box of histories. A few hundred of them are chosen to cover all that the
box can predict, its corners too, and a sample's deviance is its least over those. There are four
statistics. Three are how much better a false version fits: one with higher burnups, with lower
burnups, or with a concealed core. The fourth is the misfit, which catches anything else. All are
small for a sample that contamination has swamped, so lack of information is never held against.

The statistics' distributions depend on which allowed history is true. Short simulations at many
find the least favourable ones, and a long one at those gives the p-value: the largest chance,
under any of them, of a sample that looks as false as this one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from scipy.stats import qmc

from afterheat.bram.inference.deviance import nearest, predictions_of
from afterheat.bram.inference.kernels import BURNUP, COOLING, CORE_FRACTION, SINCE_REPROCESSING
from afterheat.bram.inference.likelihood import Likelihood
from afterheat.bram.inference.priors import Prior
from afterheat.bram.settings import ConsistencySettings
from afterheat.core.arrays import FloatArray

# The least and the most that the false versions' burnups differ from the declared, as factors.
FALSE_BY = (1.13, 4.0)
# How the four statistics share the false alarms, and at how many histories each is calibrated.
SHARES, LEAST_FAVOURABLE = np.array([1.0, 1.0, 0.1, 0.1]), (2, 2, 1, 1)
SEARCH_ROUNDS = 3
# A cover grows, up to this many times `prior_points`, until nothing is a deviation away from it.
MOST_GROWTH = 4
# The misstatements, declared over true burnup less one, at which power is measured.
UNDERSTATEMENTS = (-0.1, -0.15, -0.2, -0.25, -0.3, -0.35, -0.4, -0.5, -0.6, -0.75)
OVERSTATEMENTS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1.0, 1.5, 3.0)


@dataclass(frozen=True)
class Sensitivity:
    """How often measurements like these would expose a false declaration."""

    power: dict[float, float]  # by misstatement of every burnup
    concealed_core_power: float

    def smallest(self, misstatements: tuple[float, ...], power: float) -> float:
        """The size from which on all of `misstatements` are detected; infinite if none is."""
        sizes = np.abs([0.0, *misstatements])
        rates = np.array([0.0, *(self.power[m] for m in misstatements)])
        last_miss = np.flatnonzero(rates < power)[-1]
        if last_miss == len(misstatements):
            return np.inf
        pair = slice(last_miss, last_miss + 2)
        return float(np.interp(power, rates[pair], sizes[pair]))


class ConsistencyTest:
    """Built once for a declaration and a set of ratios; it then scores any number of samples.

    `domain` is the surrogates': (burnup or cooling, low or high). `allowed` holds the histories
    (histories, batches, parameters) that stand for the declaration.
    """

    def __init__(
        self,
        prior: Prior,
        likelihood: Likelihood,
        domain: FloatArray,
        settings: ConsistencySettings,
        seed: int,
    ) -> None:
        self.prior, self.likelihood, self.domain = prior, likelihood, domain
        self.settings, self.seed = settings, seed
        points = settings.prior_points
        pool, chosen = covering_quantiles(prior, likelihood, points, seed)
        self.allowed = prior.at(pool[chosen])
        # False versions are typical of the ranges, and crowd where they are hardest to tell.
        cube = qmc.Sobol(1 + prior.unknowns, rng=seed).random_base2(points.bit_length() - 1)
        size, typical = cube[:, 0], prior.at(cube[:, 1:])
        factors = FALSE_BY[0] * (FALSE_BY[1] / FALSE_BY[0]) ** size[:, None] ** 2
        self._versions = [
            self.allowed,
            _scaled(typical, factors),
            _scaled(typical, 1 / factors),
            self._with_concealed_core(typical, size**2)[: points // 4],
        ]
        self._predictions = [predictions_of(likelihood, each) for each in self._versions]

        hardest = prior.at(self._least_favourable(pool, chosen))
        null = self._simulated(hardest, settings.honest_simulations, stream=6)
        self._null = np.sort(null)
        self._null_suspicion = np.sort(self._suspicion(null))

    def statistics(self, observed: FloatArray, floor: float = 0.0) -> FloatArray:
        """The four statistics, (4, samples), of log ratios (samples, ratios), down to a floor."""
        allowed, *false = self._predictions
        observed, ceiling = np.ascontiguousarray(observed), np.full(len(observed), np.inf)
        deviance, misfit, _ = nearest(allowed, observed, ceiling, 0, len(self.allowed))
        gains = [
            deviance - nearest(p, observed, deviance - floor, 0, len(p.whitened))[0] for p in false
        ]
        return np.array([*gains, misfit])

    def p_values(self, observed: FloatArray) -> FloatArray:
        """For each sample, the most often that a true declaration's looks this false."""
        return _largest_tail(self._null_suspicion, self._suspicion(self.statistics(observed)))

    def fits(self, observed: FloatArray, version: int = 0) -> tuple[FloatArray, FloatArray]:
        """One sample's deviance and residuals at each of the `allowed`, or of a false version."""
        given = self._predictions[version], observed[None].copy(), np.array([np.inf])
        each = [nearest(*given, h, h + 1) for h in range(len(self._versions[version]))]
        deviance, _, residuals = zip(*each, strict=True)
        return np.concatenate(deviance), np.vstack(residuals)

    def clean_samples(self) -> FloatArray:
        """Log ratios (samples, ratios) of honest samples that nothing has contaminated."""
        rng, terms = np.random.default_rng(self.seed), self.likelihood.terms
        clean = np.tile(np.eye(len(terms.log_weights))[0], (terms.elements, 1))
        honest = rng.choice(self.allowed, self.settings.honest_simulations)
        return self.likelihood.simulate(honest, rng, clean)

    def contamination(self, observed: FloatArray) -> FloatArray:
        """Probabilities (elements, nodes) of its levels, whether or not the declaration is true."""
        deviances, nodes = [], []
        for version, batches in enumerate(self._versions):
            deviance, residuals = self.fits(observed, version)
            shared = self.likelihood.errors.shared_given(residuals)[0]
            deviances.append(deviance)
            nodes.append(self.likelihood.evaluate(batches, shared, observed)[1])
        return np.tensordot(softmax(-np.concatenate(deviances) / 2), np.vstack(nodes), axes=1)

    def sensitivity(
        self,
        observed: FloatArray,
        misstatements: tuple[float, ...] = (*UNDERSTATEMENTS, 0.0, *OVERSTATEMENTS),
    ) -> Sensitivity:
        """The power on samples as contaminated as this one, averaged over the declared ranges."""
        rng, count = np.random.default_rng([self.seed, 1]), self.settings.false_simulations
        honest = self.prior.at(rng.random((count, self.prior.unknowns)))
        truths = [_scaled(honest, 1 / (1 + m)) for m in misstatements]
        truths.append(self._with_concealed_core(honest, rng.random(count)))
        # The same errors at every size make the curve smooth, and the same whichever are asked for.
        samples = self._samples(truths, 2, self.contamination(observed))
        detected = self.p_values(samples) <= self.settings.false_alarm_rate
        *rates, concealed = detected.reshape(len(truths), count).mean(axis=1).tolist()
        return Sensitivity(dict(zip(misstatements, rates, strict=True)), concealed)

    def _least_favourable(self, pool: FloatArray, chosen: list[int]) -> FloatArray:
        """Quantiles of the histories at which each statistic's upper tail is highest.

        The search starts from the cover's outermost histories, and from those that look falsest
        even with no error. It then tries moving a few of the worst ones' parameters to an end.
        """
        rng, some = np.random.default_rng([self.seed, 7]), self.settings.prior_points // 8
        count = max(self.settings.honest_simulations // 40, 32)
        spare = pool[: len(pool) // 2]
        exact = self.statistics(self.likelihood.clean_ratios(self.prior.at(spare)), floor=-9.0)
        new = pool[np.union1d(chosen[:some], np.argsort(-exact)[:, : some // 3])]
        tried, tails = new[:0], np.empty((len(SHARES), 0))
        for _ in range(SEARCH_ROUNDS):
            found = np.sort(self._simulated(self.prior.at(new), count, stream=5))
            tails = np.hstack([tails, found[..., 3 * count // 4 :].mean(axis=-1)])
            tried = np.vstack([tried, new])
            ranks = zip(np.argsort(-tails), LEAST_FAVOURABLE, strict=True)
            worst = np.unique(np.vstack([tried[order[:n]] for order, n in ranks]), axis=0)
            new = rng.choice(worst, some)
            moved = rng.random(new.shape) < 2 / (2 + self.prior.unknowns)
            new = np.where(moved, new < 0.5, new)
        return worst

    def _samples(
        self, truths: list[FloatArray], stream: int, contamination: FloatArray | None = None
    ) -> FloatArray:
        """A sample of each history of each truth. Every truth gets the same errors."""
        rngs = (np.random.default_rng([self.seed, stream]) for _ in truths)
        return np.vstack([self.likelihood.simulate(t, next(rngs), contamination) for t in truths])

    def _simulated(self, histories: FloatArray, count: int, stream: int) -> FloatArray:
        """The statistics (4, histories, count) of honest samples."""
        samples = self._samples([np.tile(each, (count, 1, 1)) for each in histories], stream)
        return self.statistics(samples).reshape(len(SHARES), len(histories), count)

    def _suspicion(self, statistics: FloatArray) -> FloatArray:
        """The four in one, which rises as the rarest of them gets rarer for its share."""
        parts = zip(self._null, statistics, SHARES, strict=True)
        return np.max([share / _largest_tail(null, found) for null, found, share in parts], axis=0)

    def _with_concealed_core(self, batches: FloatArray, age: FloatArray) -> FloatArray:
        """One more full core of the average burnup, reprocessed halfway through its cooling.

        `age` is its cooling time, as a share of the oldest batch's.
        """
        core = batches.mean(axis=1)
        core[:, COOLING] = np.clip(age * self.prior.high[:, COOLING].max(), *self.domain[COOLING])
        core[:, CORE_FRACTION] = 1.0
        core[:, SINCE_REPROCESSING] = core[:, COOLING] / 2
        return np.concatenate([batches, core[:, None]], axis=1)


def _scaled(batches: FloatArray, scale: FloatArray | float) -> FloatArray:
    scaled = batches.copy()
    scaled[..., BURNUP] *= scale
    return scaled


def _largest_tail(null: FloatArray, found: FloatArray) -> FloatArray:
    """Each value's Monte Carlo p-value, at its largest over the sorted rows of `null`."""
    below = np.min([np.searchsorted(row, found) for row in null], axis=0)
    return 1 - below / (null.shape[1] + 1)


def covering_quantiles(
    prior: Prior, likelihood: Likelihood, count: int, seed: int
) -> tuple[FloatArray, list[int]]:
    """A pool of allowed histories (pool, unknowns), and `count` or more rows that cover it.

    Independent draws from the ranges crowd into the middle of what the declaration can predict.
    So the pool is of vertices of the box, most of them the furthest in a random direction of the
    predictions, and of blends of two. Farthest-point sampling picks from it (Gonzalez, 1985).
    """
    errors, rng = likelihood.errors, np.random.default_rng([seed, 4])
    whitening = np.linalg.inv(np.linalg.cholesky(errors.total_covariance))

    def predicted(quantiles: FloatArray) -> FloatArray:
        """In standard deviations. The fuel's whole energy counts too, for the plutonium's sake."""
        batches = prior.at(quantiles)
        energy = np.log((batches[..., BURNUP] * batches[..., CORE_FRACTION]).sum(axis=1))
        white = likelihood.clean_ratios(batches) @ whitening.T
        return np.column_stack([white, energy / max(errors.plutonium_sd, 0.02)])

    step = np.eye(prior.unknowns) / 2
    slopes = predicted(0.5 + step) - predicted(0.5 - step)
    directions = rng.standard_normal((4 * count, slopes.shape[1]))
    at_random = rng.random((2 * count, prior.unknowns)) < 0.5
    vertices = np.vstack([prior.corners, directions @ slopes.T > 0, at_random])
    first, second = rng.choice(vertices, (2, 12 * count))
    pool = np.vstack([vertices, first + rng.random((len(first), 1)) * (second - first)])
    places, distance = predicted(pool), np.full(len(pool), np.inf)
    corners = len(prior.corners) if len(prior.corners) <= count // 8 else 1
    chosen: list[int] = []
    while len(chosen) < count or (len(chosen) < MOST_GROWTH * count and distance.max() > 1):
        chosen.append(len(chosen) if len(chosen) < corners else int(distance.argmax()))
        distance = np.minimum(distance, ((places - places[chosen[-1]]) ** 2).sum(axis=1))
    return pool, chosen
