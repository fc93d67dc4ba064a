"""Effective samples a second, beside plain PyMC on the same posterior."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afterheat.bram.inference.posterior import Chains, Problem
from afterheat.bram.inference.priors import even_prior
from afterheat.bram.inference.pymc_model import sample_pymc
from afterheat.bram.inference.sampling import convergence, fit
from afterheat.bram.settings import SamplerSettings
from afterheat.bram.study import run
from afterheat.core.running.runner import new_job
from benchmarks.bram.bench import SEED, default_bench
from benchmarks.harness import check, timed

PYMC_DEFAULTS = 1000, 1000, 0.8  # tuning steps, draws and target acceptance
RUNS = 5


def sampling_speed(folder: Path) -> pd.DataFrame:
    """Five batches, in CPU seconds with tuning. Neither side pays for compilation or set-up."""
    bench, rows = default_bench(), []
    sampler = bench.settings.sampler
    for kind, prior in {"correlated": bench.declared, "paper": even_prior(bench.declared)}.items():
        likelihood = bench.likelihood(prior, kind)
        problem = Problem(prior, likelihood, likelihood.clean_ratios(prior.middle[None])[0])
        rows += _race(f"{kind} likelihood", problem, sampler)
    return pd.DataFrame(rows)


def study_seconds(folder: Path) -> pd.DataFrame:
    """The default study in CPU seconds, untracked, once its data are made."""
    _, seconds = timed(partial(run, new_job("bram", default_bench().settings, SEED)))
    return pd.DataFrame([check("the default study, seconds", seconds, high=60)])


def _race(name: str, problem: Problem, sampler: SamplerSettings) -> list[dict[str, Any]]:
    """Several seeds pooled: one run's least effective sample size varies by a third."""

    def token_run() -> Chains:
        return sample_pymc(problem, sampler.chains, 5, 5, 0.8, SEED)

    fit(problem, sampler, SEED)
    token_run()
    _, set_up = timed(token_run)
    runs = []
    for seed in range(SEED, SEED + RUNS):
        ours, seconds = timed(partial(fit, problem, sampler, seed))
        peers, peer_s = timed(partial(sample_pymc, problem, sampler.chains, *PYMC_DEFAULTS, seed))
        gap = np.abs(ours.points.mean(axis=0) - peers.points.mean(axis=(0, 1)))
        runs.append(
            ours.diagnostics
            | {"seconds": seconds, "gap": (gap / ours.points.std(axis=0)).max()}
            | {"peer_ess": convergence(peers)["ess_bulk"], "peer_s": peer_s - set_up}
        )
    table = pd.DataFrame(runs)
    mean, worst = table.mean(), table.max()
    rate, peer_rate = mean["ess_bulk"] / mean["seconds"], mean["peer_ess"] / mean["peer_s"]
    return [
        check(f"{name}: seconds", mean["seconds"], high=10),
        check(f"{name}: bulk effective sample size", mean["ess_bulk"], low=1000),
        check(f"{name}: R-hat", worst["r_hat"], high=1.01),
        check(f"{name}: effective samples a second", rate),
        check(f"{name}: PyMC's", peer_rate),
        check(f"{name}: ratio", rate / peer_rate, low=10),
        check(f"{name}: largest gap between posterior means, in sd", worst["gap"], high=0.15),
    ]
