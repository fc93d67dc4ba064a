"""The surrogate study: on the built-in depletion model, or on a user's own table."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.errors import InputError, source_of
from afterheat.core.messages import say, warn
from afterheat.core.statistics.intervals import rmse, with_interval
from afterheat.core.study.job import Job
from afterheat.core.study.result import Candidate, Method, Origin, Result, fingerprint
from afterheat.core.tables import joined
from afterheat.surrogate import assemblies, data, report
from afterheat.surrogate.comparison import (
    EMULATOR,
    METHODS,
    NET,
    PREFIXES,
    Comparison,
    Task,
    by_output,
    compare,
    domain_rates,
    mse_ratio,
    scores,
)
from afterheat.surrogate.failed_runs import without_failed_runs
from afterheat.surrogate.model import Surrogate, TableSurrogate, interval_table
from afterheat.surrogate.paper import analyses as paper
from afterheat.surrogate.runs import Split, check_variety, split_table, user_schema
from afterheat.surrogate.settings import FEWEST_TRAINING_ROWS, Settings

_MOST_LEARNING_CURVE_ROWS = 2000
_HEADLINE_HEAT = "decay_heat_20y_W_tU"


def run(job: Job[Settings]) -> Result:
    return _on_own_table(job, job.data) if job.data else _on_depletion_model(job)


def _on_own_table(job: Job[Settings], path: Path) -> Result:
    settings = job.settings
    table, notes = without_failed_runs(job.read(path, user_schema(settings)), settings)
    for note in notes:
        warn(f"{source_of(table)}: {note}")
    split = split_table(table, settings, job.seed)
    check_variety(split.train, settings)
    rows = len(split.train)
    smaller = [min(rows, 2 * _MOST_LEARNING_CURVE_ROWS) // part for part in (2, 4)]
    sizes = [rows, *(size for size in smaller if size >= 2 * FEWEST_TRAINING_ROWS)]
    x, y = table[split.inputs].to_numpy(), table[split.outputs].to_numpy()
    refits = {EMULATOR: Task(EMULATOR, x, y, runs=split.runs(table)), NET: Task(NET, x, y)}
    comparison, fitted = compare(job, split, sizes, refits)

    names = split.inputs, split.outputs, table.attrs.get("units", {})
    default, papers = (
        _candidate(TableSurrogate(fitted[method], *names), method, comparison)
        for method in (EMULATOR, NET)
    )
    result = _compared(job, comparison, comparison.curve, default, papers)
    if not notes:
        return result
    answer = f"{result.answer} Some rows look like failed runs: see the first section."
    return replace(result, answer=answer, topics=[report.failed_runs(notes), *result.topics])


def _on_depletion_model(job: Job[Settings]) -> Result:
    settings, folder = job.settings, job.default_data()
    if settings.inputs or settings.outputs:
        raise InputError("surrogate.inputs and surrogate.outputs name columns of a --data FILE.")

    # The paper's experiment.
    runs, designs = (pd.read_parquet(folder / f) for f in (data.TRAINING_FILE, data.DESIGNS_FILE))
    train, test = runs[: -settings.test_rows], runs[-settings.test_rows :]
    refits = {NET: Task(NET, runs[data.INPUTS].to_numpy(), runs[data.MODEL_OUTPUTS].to_numpy())}
    split = Split(data.INPUTS, data.PAPER_OUTPUTS, train, test)
    sizes = [settings.training_rows, *settings.learning_curve]
    comparison, fitted = compare(job, split, sizes, refits)
    papers = _candidate(assemblies.paper_surrogate(fitted[NET]), NET, comparison)

    # The registered model, of every design.
    model = assemblies.fit_deplete_surrogate(designs[~designs["held_out"]])
    unseen = designs[designs["held_out"]]
    errors = assemblies.heat_errors(model, unseen)
    metric = "RMS error of heat against deplete on unseen assemblies, %"
    default = Candidate(model, rmse(errors["rms_pct"]), fingerprint(unseen), metric)

    analyses = _analyses(job, comparison)
    own = {"method": "default, own rows", "rows": settings.own_design_rows} | analyses.own_design
    curve = pd.concat([comparison.curve, pd.DataFrame([own])])
    result = _compared(job, comparison, curve, default, papers)
    worst = {"heat_error_rms_pct": default.score, "heat_error_max_pct": errors["largest_pct"].max()}
    return replace(
        result,
        answer=f"{report.registered_answer(errors, len(unseen))} {result.answer}",
        metrics={**result.metrics, **worst, **analyses.metrics()},
        headline=[*result.headline, "heat_error_max_pct"],
        topics=[
            report.registered_model(errors, settings.data),
            *result.topics,
            *report.uncertainty(analyses, settings.data),
        ],
        files={**result.files, "uncertainty.csv": analyses.spreads, "sobol.csv": analyses.indices},
        timings={
            **result.timings,
            **paper.speed_ups(comparison, "depletion_model", analyses.run_seconds),
            "depletion_run_s": analyses.run_seconds,
        },
    )


def _analyses(job: Job[Settings], comparison: Comparison) -> paper.Analyses:
    settings = job.settings
    say("Letting the emulator choose its own rows")
    chooser, run_seconds = paper.own_design(settings.own_design_rows, settings.emulator, job.seed)
    say("Uncertainty and sensitivity, beside the depletion model's own")
    runs = pd.read_parquet(job.default_data() / data.ANALYSES_FILE)
    surrogates = {method: comparison.chosen[method] for method in (EMULATOR, NET)}
    return paper.Analyses(
        scores(comparison.split, chooser),
        run_seconds,
        paper.monte_carlo(runs, surrogates, settings.bootstrap_resamples, job.seed),
        paper.sobol(runs, surrogates, job.seed),
    )


def _candidate(model: Surrogate, method: str, comparison: Comparison) -> Candidate:
    split = comparison.split
    held_out = fingerprint(split.test[[*split.inputs, *split.outputs]], comparison.rows)
    metric = "MSE on unseen rows, in output variances"
    return Candidate(model, comparison.scores[method]["mse"], held_out, metric)


def _compared(
    job: Job[Settings],
    comparison: Comparison,
    curve: pd.DataFrame,
    default: Candidate,
    papers: Candidate,
) -> Result:
    """What every table gets. Scores are on the test rows, and a bare name is the default's."""
    split, chosen, found = comparison.split, comparison.chosen, comparison.scores
    origin: Origin = "user" if job.data else "simulated"
    errors = by_output(split, chosen)
    return Result(
        answer=report.answer(comparison, origin),
        origin=origin,
        metrics={
            **{PREFIXES[m] + name: value for m in METHODS for name, value in found[m].items()},
            **with_interval(
                "mse_ratio", *mse_ratio(split, chosen[NET], chosen[EMULATOR], job.seed)
            ),
            **domain_rates(split, chosen[EMULATOR].domain, job.seed),
            "training_rows": comparison.rows,
            "test_rows": len(split.test),
        },
        headline=["mse", "coverage", "paper_mse"],
        methods=[
            Method(
                method,
                metrics,
                comparison.net_params if method == NET else {},
                comparison.fitted[method, comparison.rows].curves,
            )
            for method, metrics in found.items()
        ],
        predictions=_predictions(split, chosen[EMULATOR], origin),
        held_out=_held_out(comparison),
        topics=report.accuracy(comparison, curve, errors, job.settings, origin),
        model=default,
        paper_model=papers,
        files={"learning_curve.csv": curve, "error_by_output.csv": errors},
        timings=paper.speed_ups(comparison, "stated_simulator", job.settings.simulator_seconds),
    )


def _predictions(split: Split, emulator: Any, origin: Origin) -> pd.DataFrame:
    """The test rows with what an emulator that never saw them says. The truth is `X_input`."""
    bands, test = split.bands(emulator).transpose(0, 2, 1), split.test
    in_domain = emulator.domain.contains(test[split.inputs].to_numpy())
    labels = pd.DataFrame({"in_domain": in_domain, "trained_on": origin, "fold": 0}, test.index)
    added = interval_table(bands, split.outputs, test.index).join(labels)
    return joined(test[[*split.inputs, *split.outputs]], added)


def _held_out(comparison: Comparison) -> pd.DataFrame:
    """Every method's predictions of one output: the first that varies, or the heat at 20 years."""
    split = comparison.split
    name = _HEADLINE_HEAT if _HEADLINE_HEAT in split.varying else split.varying[0]
    rows = {"fold": 0, "group": split.groups(split.test), "observed": np.array(split.test[name])}
    tables = []
    for method, predictor in comparison.chosen.items():
        predicted, lower, upper = split.bands(predictor)[..., split.outputs.index(name)]
        bands = {"predicted": predicted, "lower": lower, "upper": upper}
        tables.append(pd.DataFrame({"method": method} | rows | bands))
    return pd.concat(tables, ignore_index=True)
