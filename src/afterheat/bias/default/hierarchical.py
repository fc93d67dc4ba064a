"""A Bayesian hierarchical model of the relative bias, sampled by Metropolis within Gibbs.

    bias of a measurement = shared effects + its assembly's own error + measurement noise

Shared effects come in blocks, each with an unknown scale. Own errors have a scale for each term
and reactor type, and noise one for each facility and type; repeat measurements tell them apart.
Every scale has a log-normal prior and is sampled, so nothing is tuned and small data give wide
intervals. Chains run side by side, each on its own rows, which makes cross-validation one call.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from afterheat.core.arrays import BoolArray, FloatArray, IntArray

WARM_UP = 80
# The thresholds of Vehtari et al. (2021).
MOST_R_HAT = 1.01
LEAST_EFFECTIVE_DRAWS = 400
# A chain that has not converged by this length is given up.
LONGEST_CHAIN = 8000
KEPT_DRAWS = 2000
# A sweep over the variances costs a small part of a draw of the coefficients.
VARIANCE_SWEEPS = 2
# Each proposal draws its own step from this range of log scale, so that none needs adapting.
STEPS = (0.05, 2.0)
# Priors are cut off below, or measurements that agree exactly would drive a scale to zero.
LOWEST_Z = -4.0


class Design(NamedTuple):
    """The model's inputs, by row. Standard deviations are relative, like the bias."""

    effects: FloatArray  # (rows, columns)
    own_sd: FloatArray  # (rows, terms), which add in quadrature
    noise_sd: FloatArray
    assembly: IntArray
    reactor_type: IntArray
    facility: IntArray

    def take(self, rows: IntArray | BoolArray | slice) -> "Design":
        return Design._make(part[rows] for part in self)


class Prior(NamedTuple):
    """The log-normal prior of a scale: its median, and the sd of its logarithm."""

    median: float
    spread: float

    def log_density(self, log_scale: FloatArray) -> FloatArray:
        z = (log_scale - np.log(self.median)) / self.spread
        return np.where(z > LOWEST_Z, -0.5 * z**2, -np.inf)


class Priors(NamedTuple):
    blocks: list[tuple[slice, Prior]]  # the columns of each block of effects
    own: list[Prior]  # by term
    noise: Prior


@dataclass(frozen=True)
class Posterior:
    """Draws along the first axis. From `sample`, chains along the second."""

    coefficients: FloatArray  # (..., columns)
    block_scale: FloatArray  # (..., blocks)
    own_scale: FloatArray  # (..., reactor types, terms), times `own_sd`
    noise_scale: FloatArray  # (..., facilities, reactor types), times `noise_sd`

    def chain(self, number: int) -> "Posterior":
        return Posterior(*(draws[:, number] for draws in vars(self).values()))

    def pooled(self, stride: int = 1) -> "Posterior":
        return Posterior(*(np.concatenate(draws[::stride]) for draws in vars(self).values()))


@dataclass(frozen=True)
class Convergence:
    """The worst R-hat and effective sample size among the quantities that a bound is made of."""

    r_hat: float
    effective_draws: float
    draws: int  # per chain, after its warm-up

    @property
    def reached(self) -> bool:
        return self.r_hat <= MOST_R_HAT and self.effective_draws >= LEAST_EFFECTIVE_DRAWS


class _Likelihood:
    """The chains' rows, sorted by assembly, with the assemblies' own errors integrated out."""

    def __init__(self, design: Design, bias: FloatArray, used: BoolArray) -> None:
        order = np.argsort(design.assembly, kind="stable")
        self.rows, self.bias, self.used = design.take(order), bias[order], used[:, order]
        self.starts = np.unique(self.rows.assembly, return_index=True)[1]
        in_type = np.eye(design.reactor_type.max() + 1)[self.rows.reactor_type]
        self.in_type = in_type[self.starts]
        # (reactor types × terms, rows)
        self.own_terms = (in_type.T[:, None] * self.rows.own_sd.T**2).reshape(-1, len(order))

    def by_assembly(self, values: FloatArray) -> FloatArray:
        return np.add.reduceat(values, self.starts, axis=1)

    def precisions(self, own: FloatArray, noise: FloatArray) -> tuple[FloatArray, ...]:
        """From log scales: the precision of each row's noise, the sd of its own error, and the
        precision of each assembly's standardised own error given its rows.
        """
        rows = self.rows
        precision = np.exp(-2 * noise)[:, rows.facility, rows.reactor_type] / rows.noise_sd**2
        precision *= self.used
        own_variance = np.exp(2 * own).reshape(len(own), -1) @ self.own_terms
        return precision, np.sqrt(own_variance), 1 + self.by_assembly(precision * own_variance)

    def log_density(self, residual: FloatArray, own: FloatArray, noise: FloatArray) -> FloatArray:
        """By chain and reactor type, which are independent once the shared effects are given."""
        rows = self.rows
        precision, own_sd, own_precision = self.precisions(own, noise)
        pull = self.by_assembly(precision * own_sd * residual)
        log_noise = self.used * noise[:, rows.facility, rows.reactor_type]
        deviance = self.by_assembly(precision * residual**2 + 2 * log_noise) + np.log(own_precision)
        return -0.5 * (deviance - pull**2 / own_precision) @ self.in_type

    def normal_equations(self, own: FloatArray, noise: FloatArray) -> tuple[FloatArray, FloatArray]:
        """XᵀV⁻¹X and XᵀV⁻¹y for each chain, by the Sherman-Morrison formula."""
        precision, own_sd, own_precision = self.precisions(own, noise)
        both = np.column_stack([self.rows.effects, self.bias])
        weighted = precision[:, :, None] * both
        shared = self.by_assembly(weighted * own_sd[:, :, None])
        gram = both.T @ weighted - shared.mT @ (shared / own_precision[:, :, None])
        return gram[:, :-1, :-1], gram[:, :-1, -1]


def _metropolis(
    value: FloatArray, log_density: Callable[[FloatArray], FloatArray], rng: np.random.Generator
) -> FloatArray:
    """One random-walk step of each element; `log_density` must treat them independently."""
    shortest, longest = np.log(STEPS)
    step = np.exp(rng.uniform(shortest, longest, value.shape)) * rng.standard_normal(value.shape)
    gain = log_density(value + step) - log_density(value)
    return np.where(gain > -rng.standard_exponential(value.shape), value + step, value)


def _column_precision(log_scales: FloatArray, priors: Priors) -> FloatArray:
    widths = [columns.stop - columns.start for columns, _ in priors.blocks]
    return np.repeat(np.exp(-2 * log_scales), widths, axis=-1)


def _draw_coefficients(
    gram: FloatArray, moment: FloatArray, prior_precision: FloatArray, rng: np.random.Generator
) -> FloatArray:
    precision = gram + prior_precision[:, :, None] * np.eye(moment.shape[1])
    jitter = np.linalg.cholesky(precision) @ rng.standard_normal((*moment.shape, 1))
    drawn = np.linalg.solve(precision, moment[:, :, None] + jitter).astype(float)
    return drawn[:, :, 0]


def _draw_block_scale(
    log_scale: FloatArray,
    coefficients: FloatArray,
    block: tuple[slice, Prior],
    equations: tuple[FloatArray, FloatArray],
    rng: np.random.Generator,
) -> tuple[FloatArray, FloatArray]:
    """A block's log scale and its coefficients, after two interwoven steps.

    The first holds the coefficients, and mixes well where the data pin them; the second stretches
    them along, and mixes well where the data do not. Yu and Meng (2011).
    """
    (columns, prior), (gram, moment) = block, equations
    part = coefficients[:, columns]
    width, square = part.shape[1], (part**2).sum(axis=1)
    held = _metropolis(
        log_scale, lambda s: prior.log_density(s) - width * s - 0.5 * square * np.exp(-2 * s), rng
    )
    slope = np.vecdot(part, moment[:, columns] - np.vecdot(gram[:, columns], coefficients[:, None]))
    curvature = np.vecdot(part, np.vecdot(gram[:, columns, columns], part[:, None]))

    def stretched(s: FloatArray) -> FloatArray:
        growth = np.expm1(s - held)
        return prior.log_density(s) + growth * slope - 0.5 * growth**2 * curvature

    moved = _metropolis(held, stretched, rng)
    return moved, part * np.exp(moved - held)[:, None]


def _draw_variances(
    likelihood: _Likelihood,
    residual: FloatArray,
    own: FloatArray,
    noise: FloatArray,
    priors: Priors,
    rng: np.random.Generator,
) -> tuple[FloatArray, FloatArray]:
    for term, prior in enumerate(priors.own):

        def of_own(s: FloatArray, term: int = term, prior: Prior = prior) -> FloatArray:
            tried = own.copy()
            tried[:, :, term] = s
            return prior.log_density(s) + likelihood.log_density(residual, tried, noise)

        own[:, :, term] = _metropolis(own[:, :, term], of_own, rng)
    for facility in range(noise.shape[1]):

        def density(s: FloatArray, facility: int = facility) -> FloatArray:
            tried = noise.copy()
            tried[:, facility] = s
            return priors.noise.log_density(s) + likelihood.log_density(residual, own, tried)

        noise[:, facility] = _metropolis(noise[:, facility], density, rng)
    return own, noise


def _draws(
    design: Design, bias: FloatArray, used: BoolArray, priors: Priors, seed: int, scatter: float
) -> Iterator[tuple[FloatArray, ...]]:
    """The chains' states, without end. They start within `scatter` sds of the priors' medians."""
    rng, likelihood = np.random.default_rng(seed), _Likelihood(design, bias, used)
    chains, types = len(used), design.reactor_type.max() + 1

    def start(prior: Prior, *shape: int) -> FloatArray:
        return np.log(prior.median) + prior.spread * rng.uniform(-scatter, scatter, shape)

    scales = np.column_stack([start(prior, chains) for _, prior in priors.blocks])
    own = np.stack([start(prior, chains, types) for prior in priors.own], axis=-1)
    noise = start(priors.noise, chains, design.facility.max() + 1, types)
    while True:
        equations = likelihood.normal_equations(own, noise)
        coefficients = _draw_coefficients(*equations, _column_precision(scales, priors), rng)
        for number, block in enumerate(priors.blocks):
            scales[:, number], coefficients[:, block[0]] = _draw_block_scale(
                scales[:, number], coefficients, block, equations, rng
            )
        residual = likelihood.bias - coefficients @ likelihood.rows.effects.T
        for _ in range(VARIANCE_SWEEPS):
            own, noise = _draw_variances(likelihood, residual, own, noise, priors, rng)
        yield coefficients, np.exp(scales), np.exp(own), np.exp(noise)


def _stacked(states: Iterable[tuple[FloatArray, ...]]) -> Posterior:
    return Posterior(*(np.stack(parts) for parts in zip(*states, strict=True)))


def sample(
    design: Design, bias: FloatArray, used: BoolArray, priors: Priors, draws: int, seed: int
) -> Posterior:
    """One chain for each row of `used` (chains, rows), which marks the rows that it may see."""
    return _stacked(islice(_draws(design, bias, used, priors, seed, 0), WARM_UP, WARM_UP + draws))


def sample_to_convergence(
    design: Design,
    bias: FloatArray,
    priors: Priors,
    watched: Callable[[Posterior], FloatArray],
    size: tuple[int, int],
    seed: int,
) -> tuple[Posterior, Convergence]:
    """Pooled draws from chains that started far apart, and that ran until they agreed.

    `size` is the number of chains and their least number of draws. `watched` gives the quantities
    (draws, chains, quantities) that must converge. The chains grow by half until they do, and
    the first quarter of each is always warm-up.
    """
    chains, draws = max(size[0], 2), size[1]
    endless = _draws(design, bias, np.ones((chains, len(bias)), bool), priors, seed, scatter=2)
    states: list[tuple[FloatArray, ...]] = []
    while True:
        states += islice(endless, max(WARM_UP, draws // 3) + draws - len(states))
        posterior = _stacked(states[-draws:])
        found = Convergence(*diagnostics(watched(posterior)), draws)
        if found.reached or draws >= LONGEST_CHAIN:
            return posterior.pooled(max(chains * draws // KEPT_DRAWS, 1)), found
        draws = min(draws * 3 // 2, LONGEST_CHAIN)


def diagnostics(draws: FloatArray) -> tuple[float, float]:
    """The largest R-hat and least effective sample size of (draws, chains, quantities).

    Both are on split chains and normal scores of the ranks. R-hat is the worse of that of the
    values and that of their distance from the median; the sample size is the lesser of the bulk's
    and the 95th percentile's. Vehtari et al. (2021).
    """
    from scipy.special import ndtri
    from scipy.stats import rankdata

    half = len(draws) // 2
    split = np.concatenate([draws[:half], draws[-half:]], axis=1)
    count = half * split.shape[1]

    def normal_scores(x: FloatArray) -> FloatArray:
        ranks = rankdata(x.reshape(count, -1), axis=0).reshape(x.shape)
        return ndtri((ranks - 3 / 8) / (count + 1 / 4))

    def judge(x: FloatArray) -> tuple[FloatArray, FloatArray]:
        within = x.var(axis=0, ddof=1).mean(axis=0)
        overall = within * (half - 1) / half + x.mean(axis=0).var(axis=0, ddof=1)
        power = np.abs(np.fft.rfft(x - x.mean(axis=0), 2 * half, axis=0)) ** 2
        covariance = np.fft.irfft(power.mean(axis=1), axis=0)[: half // 2 * 2] / half
        correlation = 1 - (within - covariance) / overall
        correlation[0] = 1
        # Geyer's sum: pairs of lags, made to decrease, for as long as they are positive.
        pairs = np.minimum.accumulate(correlation[::2] + correlation[1::2]).clip(min=0)
        return np.sqrt(overall / within), count / np.maximum(2 * pairs.sum(axis=0) - 1, 0.1)

    median, top = np.quantile(split, [0.5, 0.95], axis=(0, 1))
    bulk, folded = judge(normal_scores(split)), judge(normal_scores(np.abs(split - median)))
    tail = judge((split <= top).astype(float))
    return float(np.max([bulk[0], folded[0]])), float(np.min([bulk[1], tail[1]]))


def measurement_moments(posterior: Posterior, design: Design) -> tuple[FloatArray, FloatArray]:
    """Mean and sd of the bias that a measurement of each row's unseen assembly would show."""
    mean, shared = shared_moments(posterior, design.effects)
    own, noise = unshared_variances(posterior, design)
    return mean, np.sqrt(shared + own + noise)


def shared_moments(posterior: Posterior, effects: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Mean and variance of the sum of each row's shared effects."""
    covariance = np.cov(posterior.coefficients, rowvar=False)
    return effects @ posterior.coefficients.mean(axis=0), np.vecdot(effects @ covariance, effects)


def unshared_variances(posterior: Posterior, design: Design) -> tuple[FloatArray, FloatArray]:
    """The expected variances of each row's own error and of its measurement noise."""
    own = np.mean(posterior.own_scale**2, axis=0)[design.reactor_type]
    noise = np.mean(posterior.noise_scale**2, axis=0)[design.facility, design.reactor_type]
    return np.vecdot(own, design.own_sd**2), noise * design.noise_sd**2


def influence(posterior: Posterior, design: Design, priors: Priors) -> FloatArray:
    """How far each assembly's measured bias moves each coefficient: (columns, assemblies).

    The model is linear once its scales are given; this takes their posterior medians.
    """
    count = len(design.own_sd)
    likelihood = _Likelihood(design, np.zeros(count), np.ones((1, count), dtype=bool))
    scales, own, noise = (
        np.log(np.median(draws, axis=0, keepdims=True))
        for draws in (posterior.block_scale, posterior.own_scale, posterior.noise_scale)
    )
    rows, (precision, own_sd, own_precision) = likelihood.rows, likelihood.precisions(own, noise)
    weighted = precision * rows.effects.T
    absorbed = likelihood.by_assembly(precision * own_sd) / own_precision
    pull = likelihood.by_assembly(weighted)
    pull -= absorbed * likelihood.by_assembly(weighted * own_sd)
    gram = likelihood.normal_equations(own, noise)[0][0]
    return np.linalg.solve(gram + np.diag(_column_precision(scales[0], priors)), pull)
