"""The paper's three findings, under its own likelihood."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.bram.inference.likelihood import Likelihood
from afterheat.bram.inference.priors import Prior, even_prior
from afterheat.bram.paper_experiments import burnup_findings, prior_cases
from afterheat.bram.settings import SamplerSettings
from afterheat.bram.weights import contest
from afterheat.core.parallel import parallel_map
from afterheat.core.statistics.intervals import wilson_interval
from benchmarks.bram.bench import SEED, default_bench

REPEATS = 50


def prior_findings(folder: Path) -> pd.DataFrame:
    """Wide priors with loose dates, as the study has them, and with the declared ones."""
    bench = default_bench()
    likelihood, domain = bench.likelihood(bench.declared, "paper"), bench.fuel.surrogate.domain
    tables = []
    for margin in (bench.settings.wide_cooling_margin_years, 0.0):
        settings = bench.settings.model_copy(update={"wide_cooling_margin_years": margin})
        cases = prior_cases(even_prior(bench.declared), likelihood, domain, settings, SEED)
        converged = all(case.converged for case in cases.values())
        tables.append(burnup_findings(cases).assign(margin_years=margin, converged=converged))
    return pd.concat(tables)


def history_ranking(folder: Path) -> pd.DataFrame:
    """How often the true number of batches wins, over samples with the paper's 5% noise."""
    bench, rows = default_bench(), []
    likelihood = bench.likelihood(bench.declared, "paper")
    priors = {name: even_prior(prior) for name, prior in bench.priors.items()}
    for truth in priors:
        repeat = partial(_repeat, truth, priors, likelihood, bench.light_sampler)
        repeats = pd.DataFrame(parallel_map(repeat, range(REPEATS), f"Truth: {truth}"))
        for method in ("loo", "evidence"):
            hits = int((repeats[method] > 0.5).sum())
            lower, upper = wilson_interval(hits, REPEATS)
            rows.append(
                {"truth": truth, "by": method, "rate": hits / REPEATS, "lower": lower}
                | {"upper": upper, "refits": repeats["refits"].mean()}
                | {"converged": repeats["converged"].mean()}
            )
    return pd.DataFrame(rows)


def _repeat(
    truth: str,
    priors: dict[str, Prior],
    likelihood: Likelihood,
    sampler: SamplerSettings,
    seed: int,
) -> dict[str, float]:
    observed = likelihood.simulate(priors[truth].middle[None], np.random.default_rng(seed))[0]
    result = contest(priors, likelihood, observed, sampler, seed)
    return {
        "loo": result.loo_weights[truth],
        "evidence": result.evidence_weights[truth],
        "refits": result.refits,
        "converged": result.converged,
    }
