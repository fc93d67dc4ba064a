"""The mixture model in PyMC, as Jung et al. built it, for any number of batches.

It has the same posterior as `kernels.log_posterior`, and is the place to try a change to the
model without deriving a gradient.
"""

from itertools import product
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.special import ndtri

from afterheat.bram.inference.kernels import (
    BURNUP,
    COOLING,
    CORE_FRACTION,
    MIXING,
    SINCE_REPROCESSING,
    SPREAD,
    Lookup,
)
from afterheat.bram.inference.posterior import Chains, Problem, starting_points


def build_model(problem: Problem) -> pm.Model:
    """Uniform priors, the mixture of equation 3, and the likelihood that extends equation 2."""
    prior, terms = problem.prior, problem.likelihood.terms
    with pm.Model() as model:
        unknowns = pm.Uniform("unknowns", prior.low[prior.free], prior.high[prior.free])
        batches = pt.as_tensor(prior.low)[np.nonzero(prior.free)].set(unknowns)
        weights = batches[:, CORE_FRACTION] * batches[:, MIXING]
        moles = (weights / weights.sum()) @ _batch_amounts(problem.likelihood.lookup, batches)

        total = pt.log(moles[:, None] + terms.natural)
        residual = total[terms.numerator] - total[terms.denominator] - problem.observed[:, None]
        if problem.likelihood.shared_errors:
            shared = pm.Normal("shared", shape=problem.likelihood.shared_errors)
            residual += pt.dot(terms.loadings, shared)[:, None]
        white = pt.dot(terms.whitening, pt.expm1(residual) if terms.linear else residual)
        membership = 1.0 * (np.arange(terms.elements)[:, None] == terms.element)
        by_node = terms.log_weights - 0.5 * pt.dot(membership, white**2)
        pm.Potential("ratios", pt.logsumexp(by_node, axis=1).sum())
    return model


def _batch_amounts(lookup: Lookup, batches: Any) -> Any:
    """The tabulated surrogates, (batches, nuclides)."""
    table, sizes = pt.as_tensor(lookup.log_amounts), lookup.log_amounts.shape
    cooling = batches[:, COOLING, None]
    stored = pt.minimum(batches[:, SINCE_REPROCESSING, None], cooling) * lookup.stops_growing
    places = (
        (pt.log(batches[:, BURNUP, None]) - lookup.origin[0]) / lookup.step[0],
        batches[:, SPREAD, None] ** 2 / lookup.variance_step,
        (pt.log(cooling - stored + lookup.offset_years) - lookup.origin[1]) / lookup.step[1],
    )
    neighbours = []
    for place, size in zip(places, sizes, strict=False):
        below = pt.clip(pt.floor(place), 0, size - 2).astype("int64")
        neighbours.append([(below, below + 1 - place), (below + 1, place - below)])
    undecayed = sum(
        a * b * c * table[i, m, k, np.arange(sizes[-1])]
        for (i, a), (m, b), (k, c) in product(*neighbours)
    )
    return pt.exp(undecayed - lookup.decay_per_year * cooling)


def sample_pymc(
    problem: Problem, chains: int, tune: int, draws: int, acceptance: float, seed: int
) -> Chains:
    """PyMC's own NUTS."""
    prior = problem.prior
    starts = problem.unpack(starting_points(problem, seed)[-chains:])[0][:, prior.free]
    trace = pm.sample(
        draws,
        tune=tune,
        chains=chains,
        cores=1,
        target_accept=acceptance,
        initvals=[{"unknowns": start} for start in starts],
        random_seed=seed,
        model=build_model(problem),
        compute_convergence_checks=False,
        progressbar=False,
    )
    low, span = prior.low[prior.free], (prior.high - prior.low)[prior.free]
    parts = [ndtri((trace.posterior["unknowns"].to_numpy() - low) / span)]
    if problem.likelihood.shared_errors:
        parts.append(trace.posterior["shared"].to_numpy())
    return Chains(np.concatenate(parts, axis=-1), trace.sample_stats["diverging"].to_numpy())
