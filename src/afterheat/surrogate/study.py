"""The surrogate study: on the built-in depletion model, or on a user's own table."""

from pathlib import Path

import pandas as pd

from afterheat.core.errors import InputError
from afterheat.core.messages import say
from afterheat.core.study.job import Job
from afterheat.core.study.result import Candidate, Origin, Result, fingerprint
from afterheat.surrogate import data, evaluation, report
from afterheat.surrogate.assemblies import assembly_surrogate, own_design
from afterheat.surrogate.comparison import Comparison, compare
from afterheat.surrogate.evaluation import EMULATOR, NET
from afterheat.surrogate.findings import Analyses, Findings
from afterheat.surrogate.model import TableSurrogate
from afterheat.surrogate.paper import agreement
from afterheat.surrogate.paper.speed import speed_ups
from afterheat.surrogate.schemas import check_variety, user_schema
from afterheat.surrogate.settings import FEWEST_TRAINING_ROWS, Settings
from afterheat.surrogate.simulator import INPUTS, MODEL_OUTPUTS, PAPER_OUTPUTS
from afterheat.surrogate.split import Split, split_table

_MOST_LEARNING_CURVE_ROWS = 2000


def run(job: Job[Settings]) -> Result:
    settings = job.settings
    origin: Origin = "user" if job.data else "simulated"

    # Every method on the same rows, at each size, and once more on all the rows.
    comparison = _on_own_table(job, job.data) if job.data else _on_depletion_model(job)
    split = comparison.split
    timings = speed_ups(comparison, "stated_simulator", settings.simulator_seconds)

    # With the simulator at hand: rows of the emulator's own choosing, and the paper's analyses.
    analyses = None if job.data else _analyses(job, comparison)
    if analyses:
        timings |= speed_ups(comparison, "depletion_model", analyses.run_seconds)
        timings |= {"depletion_run_s": analyses.run_seconds}

    findings = Findings(origin, job.seed, settings, comparison, analyses)
    held_out = fingerprint(split.test[[*split.inputs, *split.outputs]], comparison.rows)

    def candidate(method: str) -> Candidate:
        predictor = comparison.fitted[method].predictor
        own = TableSurrogate(predictor, split.inputs, split.outputs)
        model = own if job.data else assembly_surrogate(predictor)
        return Candidate(model, findings.scores[method]["mse"], held_out)

    return Result.of(
        findings,
        report.answer(findings),
        report.topics(findings),
        model=candidate(EMULATOR),
        paper_model=candidate(NET),
        files=findings.files(),
        timings=timings,
    )


def _on_own_table(job: Job[Settings], path: Path) -> Comparison:
    table = job.read(path, user_schema(job.settings))
    split = split_table(table, job.settings, job.seed)
    check_variety(split.train, job.settings)
    rows = len(split.train)
    smaller = [min(rows, 2 * _MOST_LEARNING_CURVE_ROWS) // part for part in (2, 4)]
    sizes = [rows, *(size for size in smaller if size >= 2 * FEWEST_TRAINING_ROWS)]
    return compare(job, split, sizes, table, split.outputs)


def _on_depletion_model(job: Job[Settings]) -> Comparison:
    settings = job.settings
    if settings.inputs or settings.outputs:
        raise InputError("surrogate.inputs and surrogate.outputs name columns of a --data FILE.")
    runs = pd.read_parquet(job.default_data() / data.TRAINING_FILE)
    split = Split(INPUTS, PAPER_OUTPUTS, runs[: -settings.test_rows], runs[-settings.test_rows :])
    sizes = [settings.training_rows, *settings.learning_curve]
    return compare(job, split, sizes, runs, MODEL_OUTPUTS)


def _analyses(job: Job[Settings], comparison: Comparison) -> Analyses:
    settings = job.settings
    say("Letting the emulator choose its own rows")
    chooser, run_seconds = own_design(settings.own_design_rows, settings.emulator, job.seed)
    say("Uncertainty and sensitivity, beside the depletion model's own")
    runs = pd.read_parquet(job.default_data() / data.ANALYSES_FILE)
    surrogates = {method: comparison.chosen[method] for method in (EMULATOR, NET)}
    return Analyses(
        evaluation.scores(comparison.split, chooser),
        run_seconds,
        agreement.monte_carlo(runs, surrogates, settings.bootstrap_resamples, job.seed),
        agreement.sobol(runs, surrogates, job.seed),
    )
