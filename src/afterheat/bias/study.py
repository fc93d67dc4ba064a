"""The bias study, from a benchmarks table to registered models."""

import pandas as pd

from afterheat.bias import comparison, report, uncertainty
from afterheat.bias.applicability import Domain, Similarity
from afterheat.bias.benchmarks import (
    ANY_BENCHMARKS,
    MIN_ASSEMBLIES,
    TRUTH,
    Benchmarks,
    read_benchmarks,
)
from afterheat.bias.comparison import DEFAULT, FOREST, Evidence
from afterheat.bias.findings import (
    ALL_ROWS,
    WITHOUT_OUTLIERS,
    Findings,
    held_out_in_domain,
    method_table,
    protocol_table,
    truth_scores,
)
from afterheat.bias.model import DefaultModel, PaperModel
from afterheat.bias.paper.gaussian import combined_z_score, z_scores
from afterheat.bias.physics import Controls
from afterheat.bias.scope import Scope
from afterheat.bias.settings import Settings
from afterheat.bias.uncertainty import Uncertainty
from afterheat.core.arrays import BoolArray
from afterheat.core.errors import InputError
from afterheat.core.messages import warn
from afterheat.core.study.job import Job
from afterheat.core.study.result import Candidate, Origin, Result, fingerprint
from afterheat.depletion.schemas import CYCLES


def run(job: Job[Settings]) -> Result:
    settings, seed = job.settings, job.seed
    if job.data is None and (settings.samples or settings.correlation or job.tables.get("cycles")):
        raise InputError("bias.samples, bias.correlation and --cycles need your own --data.")

    # The benchmarks, and how their calculated values vary together.
    cycles = job.read(job.tables["cycles"], CYCLES) if job.tables else None
    path = job.data or job.default_data() / "benchmarks.csv"
    benchmarks = read_benchmarks(job.read(path, ANY_BENCHMARKS), cycles, settings)
    origin: Origin = "measured" if benchmarks.public else "user" if job.data else "simulated"
    spread = _uncertainty(job, benchmarks, cycles)
    for note in report.input_notes(benchmarks, spread):
        warn(note)
    cases, heat = benchmarks.cases, benchmarks.quantity.heat
    similarity = Similarity.fit(cases, heat, spread.factor, spread.burnup_sd, spread.applications)
    evidence = Evidence(cases, spread.factor, similarity.benchmarks, heat)
    codes = {benchmarks.codes[0]: evidence}
    if cases["assembly"][cases["second"].notna()].nunique() >= MIN_ASSEMBLIES:
        codes[benchmarks.codes[1]] = evidence.of_second_code()

    # Is the bias significant? Can it be predicted, with the outliers and without?
    covariance = evidence.covariance(settings.assumed.measurement_correlation)
    outliers = _outliers(codes, settings, seed)
    comparisons = {ALL_ROWS: comparison.compare(evidence, settings, seed, job.own_methods)}
    if outliers["outlier"].any():
        rest = evidence.take(~outliers["outlier"].to_numpy())
        comparisons[WITHOUT_OUTLIERS] = comparison.compare(rest, settings, seed, job.own_methods)

    # The models, refitted on every benchmark unless the user drops the outliers.
    used = WITHOUT_OUTLIERS if settings.outliers.drop and len(comparisons) > 1 else ALL_ROWS
    kept = cases.index.isin(comparisons[used].evidence.cases.index)
    scope = scope_of(benchmarks, similarity, kept, cycles, origin, settings)
    model = DefaultModel.fit(
        scope, cases[kept], settings.hierarchical, settings.assumed.own_correlation, seed
    )
    assert model.convergence
    if not model.convergence.reached:
        warn(f"The model gives no bound: {model.withheld(allow_simulated=True)}.")
    by_forest = comparisons[used].methods[FOREST].resampled
    forest = PaperModel.fit(scope, cases[kept], by_forest, settings.forest, seed)

    findings = Findings(
        origin=origin,
        benchmarks=benchmarks,
        uncertainty=spread,
        codes=codes,
        z=z_scores(evidence.bias, covariance),
        combined_z=combined_z_score(evidence.bias, covariance),
        outliers=outliers,
        comparisons=comparisons,
        scores={key: method_table(part, seed) for key, part in comparisons.items()},
        protocol={
            key: protocol_table(part, comparisons[ALL_ROWS]) for key, part in comparisons.items()
        },
        used=used,
        bounds=model.answer(scope.place(cases), allow_simulated=True),
        in_domain=held_out_in_domain(comparisons[ALL_ROWS], settings.min_correlation),
        truth=None if job.data else _against_truth(job, model, forest),
        convergence=model.convergence,
    )
    scores = findings.scores[used]
    held_out = fingerprint(
        cases.loc[kept, ["assembly", "calculated", "measured"]], comparisons[used].folds
    )
    metric = benchmarks.quantity.label("RMSE of the bias on unseen benchmarks")
    return Result(
        answer=report.answer(findings),
        origin=origin,
        metrics=findings.metrics(),
        methods=findings.methods(),
        predictions=findings.predictions(),
        topics=report.topics(findings),
        model=Candidate(model, scores.at[DEFAULT, "rmse"], held_out, metric),
        paper_model=Candidate(forest, scores.at[FOREST, "rmse"], held_out, metric),
        headline=["rmse", "coverage", "median_margin_pct", "in_domain"],
        held_out=findings.held_out(),
    )


def scope_of(
    benchmarks: Benchmarks,
    similarity: Similarity,
    kept: BoolArray,
    cycles: pd.DataFrame | None,
    origin: Origin,
    settings: Settings,
) -> Scope:
    """That of a model which is fitted to the `kept` benchmarks."""
    quantity, cases = benchmarks.quantity, benchmarks.cases[kept]
    domain = Domain.fit(cases) if quantity.heat else Domain({})
    controls = Controls.of(benchmarks.table, cases, cycles) if quantity.own_code else None
    return Scope(quantity, origin, similarity.of(kept), domain, settings.min_correlation, controls)


def _uncertainty(
    job: Job[Settings], benchmarks: Benchmarks, cycles: pd.DataFrame | None
) -> Uncertainty:
    settings, ids = job.settings, benchmarks.cases["id"]
    if settings.samples:
        schema = uncertainty.keyed_schema("samples", ids, uncertainty.MAX_SAMPLE_ROWS)
        return uncertainty.from_samples(
            benchmarks, job.read(settings.samples, schema), settings.assumed
        )
    if settings.correlation:
        schema = uncertainty.keyed_schema("correlation", ids, uncertainty.MAX_MATRIX_ROWS)
        matrix = job.read(settings.correlation, schema)
        return uncertainty.from_correlation(benchmarks, matrix, settings.assumed)
    return uncertainty.from_depletion(
        benchmarks, cycles, settings.draws, settings.assumed, job.seed
    )


def _outliers(codes: dict[str, Evidence], settings: Settings, seed: int) -> pd.DataFrame:
    """Scores for each code. An outlier stands out for every code that calculated it."""
    first, *others = (comparison.screen(evidence, settings, seed) for evidence in codes.values())
    table = first.join([scores.add_prefix("second_") for scores in others])
    return table.assign(outlier=table.filter(regex="z$").abs().min(axis=1) > settings.outliers.z)


def _against_truth(job: Job[Settings], model: DefaultModel, forest: PaperModel) -> pd.DataFrame:
    """Both models' scores on the simulated campaign's unmeasured assemblies."""
    table = job.read(job.default_data() / "applications.csv", TRUTH)
    applications = model.scope.applications(table)
    rows = {
        name: truth_scores(table, each.answer(applications, allow_simulated=True))
        for name, each in ((DEFAULT, model), (FOREST, forest))
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")
