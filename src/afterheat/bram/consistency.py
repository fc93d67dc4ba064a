"""A test of one history whose false-alarm rate is set by simulation, and what it could detect.

It has two statistics. The first is the log likelihood ratio of the best of several false
versions of the history (all burnups scaled, or a concealed core) to the history itself. The second
is the misfit of the history, which catches anything else. Both are near zero for a sample that
contamination has swamped, so that lack of information never reads as evidence against.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtri, softmax
from scipy.stats import qmc

from afterheat.bram.inference.kernels import (
    BURNUP,
    COOLING,
    CORE_FRACTION,
    SINCE_REPROCESSING,
    add_nearest_node,
)
from afterheat.bram.inference.likelihood import Likelihood
from afterheat.bram.inference.priors import Prior
from afterheat.bram.settings import ConsistencySettings
from afterheat.core.arrays import FloatArray, blocks

# True over declared burnup in the versions that the history is weighed against.
SCALES = (0.25, 0.4, 0.55, 0.67, 0.77, 0.87, 1.15, 1.3, 1.5, 1.8, 2.5, 4.0)
# A concealed core's cooling time, as a share of the oldest batch's.
CONCEALED_AGES = (0.05, 0.15, 0.4, 1.0)
# The share of the false-alarm rate that is spent on the misfit.
MISFIT_SHARE = 0.1
# The most that contamination is charged in all. Dirt brings many elements at once, so a sample
# that is dirty throughout must not look rarer, element by element, than a false declaration.
DIRTY_DEVIANCE = 20.0
# The misstatements, declared over true burnup less one, at which power is measured.
UNDERSTATEMENTS = (-0.1, -0.15, -0.2, -0.25, -0.3, -0.35, -0.4, -0.5, -0.6, -0.75)
OVERSTATEMENTS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1.0, 1.5, 3.0)
SAMPLES_PER_BLOCK = 1024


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
    """Built once for a history and a set of ratios; it then scores any number of samples.

    `domain` is the surrogates': (burnup or cooling, low or high).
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
        sobol = qmc.Sobol(prior.unknowns + 1 + likelihood.shared_errors, rng=seed)
        cube = sobol.random_base2(int(np.ceil(np.log2(settings.prior_points))))
        honest = self._honest(cube[:, : prior.unknowns + 1])
        self._shared = ndtri(cube[:, prior.unknowns + 1 :])
        self._versions = [
            honest,
            *(_scaled(honest, scale) for scale in SCALES),
            *(self._with_concealed_core(honest, age) for age in CONCEALED_AGES),
        ]
        self._predicted = [
            self._whitened(likelihood.predicted(batches, self._shared))
            for batches in self._versions
        ]
        rng = np.random.default_rng(seed)
        simulated = likelihood.simulate(self._draw(settings.honest_simulations, rng), rng)
        self._null = np.sort(self.statistics(simulated), axis=1)

    def statistics(self, observed: FloatArray) -> FloatArray:
        """The likelihood ratio and the misfit, (2, samples), of log ratios (samples, ratios)."""
        parts = blocks(len(observed), SAMPLES_PER_BLOCK)
        return np.hstack([self._statistics(observed[rows]) for rows in parts])

    def p_values(self, observed: FloatArray) -> FloatArray:
        """For each sample, a bound on how often an honest one looks this false."""
        count = self._null.shape[1]
        ratio, misfit = (
            (count + 1 - np.searchsorted(null, found)) / (count + 1)
            for null, found in zip(self._null, self.statistics(observed), strict=True)
        )
        return np.minimum(np.minimum(ratio / (1 - MISFIT_SHARE), misfit / MISFIT_SHARE), 1.0)

    def p_values_at_range_ends(self, observed: FloatArray) -> FloatArray:
        """As `p_values`, if every burnup may lie at the same end of its range.

        Such a declaration is true, though independent draws all but never produce it.
        """
        rng, own = np.random.default_rng([self.seed, 4]), self.p_values(observed)
        batches, worst = self._draw(self.settings.honest_simulations // 4, rng), own
        for end in (self.prior.low, self.prior.high):
            batches[..., BURNUP] = end[:, BURNUP]
            null = np.sort(self.p_values(self.likelihood.simulate(batches, rng)))
            worst = np.maximum(worst, (1 + np.searchsorted(null, own, "right")) / (1 + len(null)))
        return worst

    def clean_samples(self) -> FloatArray:
        """Log ratios (samples, ratios) of honest samples that nothing has contaminated."""
        rng, terms = np.random.default_rng(self.seed), self.likelihood.terms
        clean = np.tile(np.eye(len(terms.log_weights))[0], (terms.elements, 1))
        return self.likelihood.simulate(
            self._draw(self.settings.honest_simulations, rng), rng, clean
        )

    def contamination(self, observed: FloatArray) -> FloatArray:
        """Probabilities (elements, nodes) of its levels, whether or not the history is true."""
        parts = [self.likelihood.evaluate(b, self._shared, observed) for b in self._versions]
        values, nodes = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        return np.tensordot(softmax(values), nodes, axes=1)

    def sensitivity(
        self,
        observed: FloatArray,
        misstatements: tuple[float, ...] = UNDERSTATEMENTS + OVERSTATEMENTS,
    ) -> Sensitivity:
        """The power of the test on samples that are as contaminated as this one seems to be."""
        rng, count = np.random.default_rng([self.seed, 1]), self.settings.false_simulations
        honest, contamination = self._draw(count, rng), self.contamination(observed)
        truths = [_scaled(honest, 1 / (1 + m)) for m in misstatements]
        truths.append(self._with_concealed_core(honest, rng.random(count)))
        # The same errors at every size make the curve smooth, and the same whichever are asked for.
        samples = np.vstack(
            [
                self.likelihood.simulate(
                    truth, np.random.default_rng([self.seed, 2]), contamination
                )
                for truth in truths
            ]
        )
        detected = self.p_values(samples) <= self.settings.false_alarm_rate
        *rates, concealed = detected.reshape(len(truths), count).mean(axis=1).tolist()
        return Sensitivity(dict(zip(misstatements, rates, strict=True)), concealed)

    def _statistics(self, observed: FloatArray) -> FloatArray:
        white = [np.ascontiguousarray(element.T) for element in self._whitened(observed)]
        fits, misfits = [], []
        for predicted in self._predicted:
            deviance, misfit = np.zeros((2, len(self._shared), len(observed)), np.float32)
            for expected, found in zip(predicted, white, strict=True):
                add_nearest_node(expected, found, self._penalty(expected), deviance, misfit)
            fits.append(logsumexp(-np.minimum(deviance, misfit + DIRTY_DEVIANCE) / 2, axis=0))
            misfits.append(misfit.min(axis=0))
        return np.array([np.max(fits[1:], axis=0) - fits[0], misfits[0]])

    def _penalty(self, expected: FloatArray) -> FloatArray:
        """The deviance charged for reading an element at each node of contamination.

        A node stands for all those that look like it. The last, pure nature, costs no more than
        a clean reading: an element that looks natural is no evidence for or against anything.
        """
        centres = expected.mean(axis=0)
        alike = np.exp(-0.5 * ((centres[:, None] - centres) ** 2).sum(axis=-1))
        weights = alike @ self.likelihood.errors.contamination_prior
        weights[-1] = weights[0]
        return (-2 * np.log(weights)).astype(np.float32)

    def _whitened(self, log_ratios: FloatArray) -> list[FloatArray]:
        """One array for each element, in single precision for speed."""
        terms = self.likelihood.terms
        white = log_ratios @ terms.whitening.T
        return [
            np.ascontiguousarray(white[..., terms.element == e], dtype=np.float32)
            for e in np.unique(terms.element)
        ]

    def _draw(self, count: int, rng: np.random.Generator) -> FloatArray:
        return self._honest(rng.random((count, self.prior.unknowns + 1)))

    def _honest(self, cube: FloatArray) -> FloatArray:
        """Batches that agree with the history.

        In half of them every discharge is on its `end` date. That is the plainest reading of a
        declaration, yet independent draws from the windows would all but never produce it.
        """
        batches = self.prior.at(cube[:, 1:])
        batches[cube[:, 0] < 0.5, :, COOLING] = self.prior.low[:, COOLING]
        return batches

    def _with_concealed_core(self, batches: FloatArray, age: FloatArray | float) -> FloatArray:
        """One more full core of the average burnup, reprocessed halfway through its cooling."""
        core = batches.mean(axis=1)
        core[:, COOLING] = np.clip(age * self.prior.high[:, COOLING].max(), *self.domain[COOLING])
        core[:, CORE_FRACTION] = 1.0
        core[:, SINCE_REPROCESSING] = core[:, COOLING] / 2
        return np.concatenate([batches, core[:, None]], axis=1)


def _scaled(batches: FloatArray, scale: float) -> FloatArray:
    scaled = batches.copy()
    scaled[..., BURNUP] *= scale
    return scaled
