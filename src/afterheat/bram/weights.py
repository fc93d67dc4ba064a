"""Which history explains a sample better: by leave-one-out scores, and by evidence."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from afterheat.bram.inference.likelihood import Likelihood
from afterheat.bram.inference.posterior import Posterior, Problem
from afterheat.bram.inference.priors import Prior
from afterheat.bram.inference.sampling import fit, psis_loo
from afterheat.bram.settings import SamplerSettings
from afterheat.core.arrays import FloatArray

HIGH_PARETO_K = 0.7


@dataclass(frozen=True)
class LeaveOneOut:
    """Per ratio: its log density given the others, and the Pareto k of the first estimate."""

    log_density: FloatArray
    pareto_k: FloatArray
    converged: bool

    @property
    def refits(self) -> int:
        return int((self.pareto_k > HIGH_PARETO_K).sum())


def leave_one_out(
    posterior: Posterior, settings: SamplerSettings, seed: int, *, refit: bool = True
) -> LeaveOneOut:
    """Pareto-smoothed LOO-CV, with a refit wherever it is unreliable: Vehtari et al. (2017).

    Ratios are correlated, so the pointwise term is each ratio's density given the others.
    """
    problem, points = posterior.problem, posterior.points
    others = [problem.without(ratio) for ratio in range(len(problem.observed))]
    whole = problem.log_likelihood(points)
    pointwise = np.column_stack([whole - rest.log_likelihood(points) for rest in others])
    efficiency = min(posterior.diagnostics["ess_bulk"] / len(points), 1.0)
    log_density, pareto_k = psis_loo(pointwise, efficiency)
    converged = posterior.converged
    for ratio in np.flatnonzero(refit & (pareto_k > HIGH_PARETO_K)):
        again = fit(others[ratio], settings, seed)
        given = problem.log_likelihood(again.points) - others[ratio].log_likelihood(again.points)
        log_density[ratio] = logsumexp(given) - np.log(len(given))
        converged &= again.converged
    return LeaveOneOut(log_density, pareto_k, converged)


def loo_weights(loos: Mapping[str, LeaveOneOut]) -> dict[str, float]:
    """The paper's rule (its figure 5): one weight for each ratio, averaged over the ratios.

    Stacking on one ratio gives all the weight to the history that predicts it best, so a history's
    weight is the share of the ratios that favour it. Ties are shared.
    """
    if not loos:
        return {}
    scores = np.array([loo.log_density for loo in loos.values()])
    best = scores == scores.max(axis=0)
    return dict(zip(loos, (best / best.sum(axis=0)).mean(axis=1).tolist(), strict=True))


def log_evidence(posterior: Posterior, seed: int) -> float:
    """The log marginal likelihood of the log ratios, by bridge sampling: Meng and Wong (1996)."""
    problem = posterior.problem
    # Fitting the proposal to the draws that it is compared with would bias the estimate.
    first, second = np.array_split(posterior.points, 2)
    proposal = multivariate_normal(first.mean(axis=0), np.cov(first.T), seed=seed)
    prior = multivariate_normal(np.zeros(problem.dimensions))
    proposed = proposal.rvs(len(second)).reshape(second.shape)
    at_draws, at_proposed = (
        problem.log_likelihood(points) + prior.logpdf(points) - proposal.logpdf(points)
        for points in (second, proposed)
    )
    estimate = float(np.median(at_draws))
    for _ in range(50):
        above = logsumexp(at_proposed - np.logaddexp(at_proposed, estimate))
        estimate = float(above - logsumexp(-np.logaddexp(at_draws, estimate)))
    return estimate


def evidence_weights(log_evidences: Mapping[str, float]) -> dict[str, float]:
    """The histories' posterior probabilities, if all were equally likely beforehand."""
    total = logsumexp([-np.inf, *log_evidences.values()])
    return {name: float(np.exp(value - total)) for name, value in log_evidences.items()}


@dataclass(frozen=True)
class Contest:
    """Every history fitted to one sample."""

    posteriors: dict[str, Posterior]
    loo_weights: dict[str, float]
    evidence_weights: dict[str, float]
    refits: int
    converged: bool


def contest(
    priors: Mapping[str, Prior],
    likelihood: Likelihood,
    observed: FloatArray,
    sampler: SamplerSettings,
    seed: int,
    *,
    refit: bool = True,
) -> Contest:
    """Rank the histories by LOO-CV, as figure 5 does, and by evidence."""
    fits = {n: fit(Problem(p, likelihood, observed), sampler, seed) for n, p in priors.items()}
    loos = {name: leave_one_out(p, sampler, seed, refit=refit) for name, p in fits.items()}
    evidence = {name: log_evidence(p, seed) for name, p in fits.items()}
    return Contest(
        fits,
        loo_weights(loos),
        evidence_weights(evidence),
        sum(loo.refits for loo in loos.values()),
        all(loo.converged for loo in loos.values()),
    )
