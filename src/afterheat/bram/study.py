"""The BRAM study: surrogates, then each history's verdict, then the plutonium total."""

from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.bram import report
from afterheat.bram.consistency import ConsistencyTest
from afterheat.bram.data import DEPLETION_FILE, DISCHARGE_FILE, SPREAD_FILE
from afterheat.bram.depletion_table import from_user, with_plutonium
from afterheat.bram.findings import (
    Findings,
    comparison_table,
    finding_metrics,
)
from afterheat.bram.inference.likelihood import Likelihood
from afterheat.bram.inference.priors import Prior
from afterheat.bram.paper_experiments import experiment_topics, selection_topic
from afterheat.bram.plutonium import PlutoniumAccount
from afterheat.bram.ratios import (
    DEPLETION,
    PAPER_RATIOS,
    RATIOS,
    UNIT,
    Ratio,
    nuclides_of,
    read_ratios,
    require_nuclides,
)
from afterheat.bram.settings import DECLARED, Settings
from afterheat.bram.simulator import decay_per_year
from afterheat.bram.surrogates import fit_surrogate, prepare, score_surrogates
from afterheat.bram.verification import (
    Finding,
    build_likelihood,
    history_priors,
    weighted_posteriors,
)
from afterheat.core.messages import say
from afterheat.core.study.job import Job
from afterheat.core.study.result import Candidate, Origin, Result, fingerprint


def run(job: Job[Settings]) -> Result:
    settings, seed, errors = job.settings, job.seed, job.settings.errors
    measured = job.read(job.data, RATIOS) if job.data else None
    ratios = PAPER_RATIOS if measured is None else read_ratios(measured)
    origin: Origin = "user" if job.data else "simulated"

    # Surrogates of the depletion table.
    folder = job.default_data()
    training = prepare(_depletion_table(job, folder, ratios), decay_per_year)
    if measured is not None:
        require_nuclides(measured, ratios, training.nuclides)
    surrogate = fit_surrogate(training, "user" if settings.depletion_table else "simulated")
    priors = history_priors(settings, ratios, surrogate.domain)

    # The likelihood, and the paper's beside it.
    relative_sd = np.full(len(ratios), errors.measurement_sd)
    if measured is not None and "relative_sd" in measured:
        relative_sd = measured["relative_sd"].fillna(errors.measurement_sd).to_numpy()
    spread = pd.read_parquet(folder / SPREAD_FILE)
    likelihood, papers = (
        build_likelihood(ratios, relative_sd, surrogate, spread, priors[DECLARED], chosen)
        for chosen in (errors, errors.model_copy(update={"likelihood": "paper"}))
    )
    if measured is None:
        noise = relative_sd * np.random.default_rng(seed).standard_normal(len(ratios))
        observed = likelihood.clean_ratios(priors[DECLARED].middle[None])[0] + noise
    else:
        observed = np.log(measured["value"].to_numpy())

    # Each history's verdict.
    def examine(prior: Prior, under: Likelihood) -> Finding:
        test = ConsistencyTest(prior, under, surrogate.domain, settings.consistency, seed)
        return Finding(test, observed, settings, seed)

    account = PlutoniumAccount(surrogate, settings.fuel_mass_t, seed)
    histories, by_history = {}, {}
    for name, prior in priors.items():
        say(f"Testing the history {name}")
        histories[name] = examine(prior, likelihood)
        by_history[name] = finding_metrics(histories[name], account)
    findings = Findings(
        origin=origin,
        histories=histories,
        by_paper=examine(priors[DECLARED], papers),
        by_history=by_history,
        compared=comparison_table(histories),
        parts=weighted_posteriors(histories),
        account=account,
        surrogate_scores=score_surrogates(training),
        truth=priors[DECLARED].middle if measured is None else None,
    )

    # The paper's own experiments.
    repeated = []
    if measured is None and settings.reproduce_paper:
        say("Repeating the paper's experiments")
        repeated = [
            selection_topic(surrogate, priors[DECLARED], errors.paper_sd, seed),
            *experiment_topics(priors, papers, account, settings, seed),
        ]

    score = findings.metrics()["surrogate_rmse_pct"]
    held_out = fingerprint(training.x[training.held_out], training.y[training.held_out])
    return Result(
        answer=report.answer(findings),
        origin=origin,
        metrics=findings.metrics(),
        methods=findings.methods(),
        predictions=findings.predictions(),
        topics=report.topics(findings) + repeated,
        model=Candidate(surrogate, score, held_out),
        files=findings.files(),
    )


def _depletion_table(job: Job[Settings], folder: Path, ratios: tuple[Ratio, ...]) -> pd.DataFrame:
    settings, table = job.settings, pd.read_csv(folder / DEPLETION_FILE)
    if settings.depletion_table is not None:
        table = from_user(
            job.read(settings.depletion_table, DEPLETION),
            settings,
            [name.removesuffix(UNIT) for name in table if name.endswith(UNIT)],
            nuclides_of(ratios),
            pd.read_csv(folder / DISCHARGE_FILE, index_col="nuclide")["g_tU"],
        )
    return with_plutonium(table)
