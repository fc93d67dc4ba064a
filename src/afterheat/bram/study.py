"""The BRAM study: surrogates, then each history's verdict, then the plutonium total."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.bram import report
from afterheat.bram.data import BY_POWER_FILE, CHANGES_FILE, DEPLETION_FILE, DISCHARGE_FILE
from afterheat.bram.depletion_table import from_user, with_plutonium
from afterheat.bram.errors import assay_errors
from afterheat.bram.findings import Findings
from afterheat.bram.paper_experiments import experiment_topics, selection_topic
from afterheat.bram.ratios import (
    DEPLETION,
    PAPER_RATIOS,
    RATIOS,
    UNIT,
    Ratio,
    element_of,
    nuclides_of,
    read_ratios,
    require_nuclides,
)
from afterheat.bram.settings import DECLARED, Settings
from afterheat.bram.simulator import decay_per_year
from afterheat.bram.surrogates import (
    GAUSSIAN_PROCESS,
    Training,
    fit_surrogate,
    prepare,
    score_surrogates,
)
from afterheat.bram.verification import FuelModel, Verdict, history_priors
from afterheat.core.messages import say, warn
from afterheat.core.running.runner import new_job
from afterheat.core.settings import load_params, load_settings
from afterheat.core.study.job import Job
from afterheat.core.study.result import Candidate, Result, fingerprint
from afterheat.core.tables import as_table


@dataclass(frozen=True)
class Verification:
    """What `verify` finds.

    Attributes
    ----------
    verdict : Verdict
        "consistent", "inconsistent", "the data say nothing" or "no verdict".
    p_value : float
        The most often that a true declaration's sample looks this false, whichever history within
        the declared ranges is the true one. NaN if there is no verdict.
    answer : str
        The sentences that would open the report.
    metrics : dict
        As in `metrics.json`, without the surrogates' scores. `plutonium_kg` and its 95% interval,
        `plutonium_kg_lower` and `plutonium_kg_upper`, are among them.
    ratios : data frame
        Each ratio's prediction, total error and chance of contamination, on the sample's index.
    batches : data frame
        Each batch's posterior median and 95% interval, as in `predictions.csv`.
    """

    verdict: Verdict
    p_value: float
    answer: str
    metrics: dict[str, float]
    ratios: pd.DataFrame
    batches: pd.DataFrame


def verify(
    sample: pd.DataFrame | Path | str,
    declaration: Settings | Path | str | None = None,
    *,
    seed: int | None = None,
) -> Verification:
    """Test a declared past history against the isotope ratios of a waste sample.

    Nothing is tracked or registered, and no report is written: `afterheat.run` does that. The
    cell's simulated tables are kept in the working folder's `.afterheat/`.

    Parameters
    ----------
    sample : data frame or file
        A row for each ratio: `ratio` (such as `Ba-134/Ba-136`), `value` (atoms over atoms on the
        sampling date) and, optionally, `relative_sd` (a fraction).
    declaration : file or Settings, optional
        An experiment file, or the result of `afterheat.load_settings`. By default, `params.yaml`.
    seed : int, optional
        For the simulations and chains. By default, that of the settings.

    Returns
    -------
    Verification
    """
    experiment = Path(declaration) if isinstance(declaration, Path | str) else None
    if not isinstance(declaration, Settings):
        declaration = load_settings("bram", Settings, experiment)
    job = new_job("bram", declaration, load_params(experiment)["seed"] if seed is None else seed)
    findings, _ = _examine(job, as_table(sample, RATIOS))
    metrics, ratios = findings.metrics(), findings.ratio_table()
    if isinstance(sample, pd.DataFrame) and len(sample) == len(ratios):
        ratios.index = sample.index
    verdict, p_value = findings.declared.verdict, metrics["consistency_p_value"]
    return Verification(
        verdict, p_value, report.answer(findings), metrics, ratios, findings.batch_table()
    )


def run(job: Job[Settings]) -> Result:
    settings = job.settings
    findings, training = _examine(job, job.read(job.data, RATIOS) if job.data else None)
    surrogate, scores = findings.fuel.surrogate, score_surrogates(training)
    overall = scores.set_index(["method", "cooling"]).loc[GAUSSIAN_PROCESS, "all"]
    metrics = findings.metrics() | overall.add_prefix("surrogate_").to_dict()
    topics = report.topics(findings, scores)
    if job.data is None and settings.reproduce_paper:
        say("Repeating the paper's experiments")
        priors, papers = findings.priors, findings.papers_likelihood
        topics += [
            selection_topic(surrogate, priors[DECLARED], settings.errors.paper_sd, job.seed),
            *experiment_topics(
                priors, papers, findings.account, surrogate.domain, settings, job.seed
            ),
        ]
    held_out = fingerprint(training.x[training.held_out], training.y[training.held_out])
    return Result(
        answer=report.answer(findings),
        origin="user" if job.data else "simulated",
        metrics=metrics,
        methods=findings.methods(),
        predictions=findings.batch_table(),
        topics=topics,
        model=Candidate(surrogate, overall["rmse_pct"], held_out, "RMSE at held-out burnups, %"),
        files=findings.files(),
        headline=["consistency_p_value", "plutonium_kg", "detectable_understatement_pct"],
    )


def fuel_model(job: Job[Settings], ratios: Sequence[Ratio] = ()) -> tuple[FuelModel, Training]:
    """The built-in cell or the user's table, fitted; and the rows that it was fitted to."""
    settings, folder = job.settings, job.default_data()
    table = pd.read_csv(folder / DEPLETION_FILE)
    if settings.depletion_table is not None:
        table = from_user(
            job.read(settings.depletion_table, DEPLETION),
            settings,
            [name.removesuffix(UNIT) for name in table if name.endswith(UNIT)],
            nuclides_of(ratios),
            pd.read_csv(folder / DISCHARGE_FILE, index_col="nuclide")["g_tU"],
        )
    training = prepare(with_plutonium(table), decay_per_year)
    surrogate = fit_surrogate(training, "user" if settings.depletion_table else "simulated")
    changes, by_power = (pd.read_parquet(folder / name) for name in (CHANGES_FILE, BY_POWER_FILE))
    return FuelModel(surrogate, changes, by_power, assay_errors(), bool(settings.reactor)), training


def _examine(job: Job[Settings], sample: pd.DataFrame | None) -> tuple[Findings, Training]:
    settings = job.settings
    ratios = PAPER_RATIOS if sample is None else read_ratios(sample)
    fuel, training = fuel_model(job, ratios)
    measured, relative_sd = None, np.full(len(ratios), settings.errors.measurement_sd)
    if sample is not None:
        require_nuclides(sample, ratios, training.nuclides)
        measured = np.log(sample["value"].to_numpy())
        if "relative_sd" in sample:
            relative_sd = sample["relative_sd"].fillna(settings.errors.measurement_sd).to_numpy()
    if settings.reactor and any(element_of(ratio.numerator) == "Gd" for ratio in ratios):
        warn(
            "The light-water cell has no gadolinia. If any of this fuel had, its Gd swamps that of "
            "fission, and can make a true declaration fail: leave out the Gd ratios."
        )
    priors = history_priors(settings, ratios, fuel.surrogate.domain)
    say(f"Testing the histories: {', '.join(priors)}")
    return Findings(fuel, priors, ratios, relative_sd, measured, settings, job.seed), training
