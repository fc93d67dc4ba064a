"""Sampling a posterior until its chains have converged, and what ArviZ makes of the draws."""

import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc

from afterheat.bram.inference.kernels import log_posterior
from afterheat.bram.inference.posterior import Chains, Posterior, Problem, starting_points
from afterheat.bram.inference.priors import PARAMETERS
from afterheat.bram.settings import SamplerSettings
from afterheat.core.arrays import FloatArray

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)  # ArviZ announces its next major version.
    import arviz as az


def convergence(chains: Chains) -> dict[str, float]:
    """The worst rank-normalised R-hat and effective sample sizes: Vehtari et al. (2021)."""
    variables = np.moveaxis(chains.points, -1, 0)
    return {
        "r_hat": float(np.max([az.rhat(draws) for draws in variables])),
        "ess_bulk": float(np.min([az.ess(draws, method="bulk") for draws in variables])),
        "ess_tail": float(np.min([az.ess(draws, method="tail") for draws in variables])),
        "divergences": float(chains.diverging.sum()),
    }


def psis_loo(pointwise: FloatArray, efficiency: float) -> tuple[FloatArray, FloatArray]:
    """Each ratio's leave-one-out log density and Pareto k, from (draws, ratios) log likelihoods."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The caller acts on a high k.
        data = az.from_dict(log_likelihood={"ratio": pointwise[None]})
        loo = az.loo(data, pointwise=True, reff=efficiency)
    return loo.loo_i.to_numpy(), loo.pareto_k.to_numpy()


def as_netcdf(posterior: Posterior, plutonium_kg: FloatArray) -> bytes:
    """The draws in physical units, for `arviz.from_netcdf`."""
    shape = posterior.chains.diverging.shape
    batches = posterior.batches.reshape(*shape, -1, len(PARAMETERS))
    free = np.flatnonzero(posterior.problem.prior.free.any(axis=0))
    variables = {PARAMETERS[parameter]: batches[..., parameter] for parameter in free}
    data = az.from_dict(
        posterior={**variables, "plutonium_kg": plutonium_kg.reshape(shape)},
        sample_stats={"diverging": posterior.chains.diverging},
        coords={"batch": 1 + np.arange(batches.shape[2])},
        dims={name: ["batch"] for name in variables},
    )
    for group in data.groups():
        del data[group].attrs["created_at"]  # The same run must give the same bytes.
    with tempfile.TemporaryDirectory() as folder:
        return Path(data.to_netcdf(f"{folder}/posterior.nc")).read_bytes()


def fit(problem: Problem, settings: SamplerSettings, seed: int) -> Posterior:
    """Sample by NUTS, again with twice the draws and smaller steps if the chains disagree."""
    sample: Callable[[Problem, int, int, int, float, int], Chains] = sample_nutpie
    if settings.library == "pymc":
        from afterheat.bram.inference.pymc_model import sample_pymc

        sample = sample_pymc
    for attempt in range(settings.attempts):
        effort = 2**attempt
        tune, draws, acceptance = settings.tune * effort, settings.draws * effort, 1 - 0.2 / effort
        chains = sample(problem, settings.chains, tune, draws, acceptance, seed + attempt)
        found = convergence(chains)
        converged = (
            found["r_hat"] <= settings.max_r_hat
            and found["ess_bulk"] >= settings.min_ess
            and chains.diverging.mean() <= settings.max_divergent_share
        )
        if converged:
            break
    return Posterior(problem, chains, found, bool(converged))


def sample_nutpie(
    problem: Problem, chains: int, tune: int, draws: int, acceptance: float, seed: int
) -> Chains:
    """nutpie's NUTS on the Numba gradient, which is compiled once for all histories and data."""
    prior, observed = problem.prior, problem.observed
    lookup, terms = problem.likelihood.lookup, problem.likelihood.terms
    starts = starting_points(problem, seed)
    model = from_pyfunc(
        problem.dimensions,
        lambda: lambda x: log_posterior(x, prior.low, prior.high, lookup, terms, observed),
        lambda *_: lambda x: {"point": x.copy()},
        [np.dtype(float)],
        [(problem.dimensions,)],
        ["point"],
        make_initial_point_fn=lambda chain_seed: starts[chain_seed % len(starts)].copy(),
    )
    trace = nutpie.sample(
        model,
        chains=chains,
        tune=tune,
        draws=draws,
        target_accept=acceptance,
        seed=seed,
        cores=1,  # The callback holds Python's lock, so threads would only queue.
        save_warmup=False,
        progress_bar=False,
        blocking=False,  # Otherwise nutpie swallows Ctrl-C and returns half a trace.
    ).wait()
    return Chains(trace.posterior["point"].to_numpy(), trace.sample_stats["diverging"].to_numpy())
