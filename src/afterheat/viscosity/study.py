"""The viscosity study: measurements, folds, fits, comparisons, models."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.errors import InputError
from afterheat.core.messages import say
from afterheat.core.parallel import parallel_map
from afterheat.core.statistics.intervals import LEVEL
from afterheat.core.study.job import Job
from afterheat.core.study.result import Candidate, Method, Origin, Result, fingerprint
from afterheat.core.workspace import shipped
from afterheat.viscosity import comparison, evaluation, report
from afterheat.viscosity.comparison import BASE_ONLY, DEFAULT, NETWORK, paper_scope
from afterheat.viscosity.data import (
    Measurements,
    deal_bags,
    load_sciglass,
    own_measurements,
    sample_groups,
)
from afterheat.viscosity.domain import fit_domain
from afterheat.viscosity.ensemble import Ensemble, adapted
from afterheat.viscosity.evaluation import ANSWER, MEASURED, Fold
from afterheat.viscosity.model import PaperModel, ViscosityModel, default_model
from afterheat.viscosity.schemas import MEASUREMENTS
from afterheat.viscosity.settings import Settings

# The fewest glasses that leave some for each fold, and then for each bag within it.
MIN_GLASSES = {"sciglass": 5, "none": 10}


@dataclass(frozen=True)
class Trained:
    """The default method on all of `data`, on each fold, and on none of the user's glasses."""

    data: Measurements
    final: Ensemble
    folds: list[Fold]
    by_fold: list[Ensemble]
    base_only: Ensemble | None
    params: dict[str, Any]
    training: dict[str, list[float]] = field(default_factory=dict)
    outlying: pd.Series | None = None


def run(job: Job[Settings]) -> Result:
    settings, seed, own = job.settings, job.seed, _own_glasses(job)
    origin: Origin = "user" if own else "measured"
    few = own and len(own.glasses) <= settings.adaptation.most_glasses
    trained = _adapt(job, own) if own and few else _train(job, own)
    fitted = list(zip(trained.by_fold, trained.folds, strict=True))

    # Scores on what each fit has not seen.
    answers = [evaluation.predict_points(e, test) for e, (_, test) in fitted]
    points = pd.concat(t.assign(fold=n) for n, t in enumerate(answers, 1)).sort_index()
    melts = [(e, test if own else test.take_points(test.molten)) for e, (_, test) in fitted]
    anchor_sd = settings.prediction.anchor_sd_log10
    anchored = pd.concat(evaluation.predict_anchored(e, test, anchor_sd) for e, test in melts)
    accepted = pd.DataFrame(evaluation.domain_checks(e, *fold) for e, fold in fitted).mean()
    constant_width = comparison.with_intervals(
        [test for _, test in trained.folds], [table[ANSWER[0]].to_numpy() for table in answers]
    )

    # The other methods, on the same folds, and the paper's on its own split.
    scope = paper_scope(trained.data)
    others = comparison.cross_validate(trained.folds, settings.paper, job.own_methods, seed)
    compared = {DEFAULT: points.loc[others[NETWORK].index]}
    if trained.base_only:
        compared[BASE_ONLY] = evaluation.predict_points(trained.base_only, scope).sort_index()
    compared |= others
    paper, paper_training = _paper_model(scope, others[NETWORK], origin, job)

    shown, (_, unseen) = max(fitted, key=lambda fit: len(paper_scope(fit[1][1]).points))
    sciglass = not trained.data.glasses["own"].all()
    findings = report.Findings(
        seed=seed,
        data=trained.data,
        cleaning=pd.read_csv(job.record(shipped("data/sciglass/cleaning.csv")))
        if sciglass
        else None,
        outlying=trained.outlying if sciglass else None,
        points=points,
        anchored=anchored,
        constant_width=constant_width,
        compared=compared,
        accepted=accepted,
        splits=comparison.paper_splits(scope, settings.paper, seed),
        example=(shown, paper_scope(unseen)),
        model=ViscosityModel(trained.final, origin, settings.prediction.model_dump()),
        paper_model=paper,
    )
    params = {DEFAULT: trained.params, NETWORK: settings.paper.model_dump()}
    curves = {DEFAULT: trained.training, NETWORK: paper_training}
    scores = {name: evaluation.scores(table) for name, table in compared.items()}
    split = fingerprint(*(test.points for _, test in trained.folds), scope.fractions)
    predictions = points[
        ["glass_id", "source", "fold", "temperature_C", MEASURED, *ANSWER, "in_domain"]
    ]
    predictions = predictions.round(4).assign(trained_on=origin).rename_axis("row")
    return Result(
        answer=report.answer(findings),
        origin=origin,
        metrics=_metrics(findings),
        headline=["rmse", "coverage", "interval_width", "interval_score"],
        methods=[Method(n, scores[n], params.get(n, {}), curves.get(n, {})) for n in compared],
        predictions=predictions.reset_index(drop=not own),
        held_out=_held_out(compared, points["fold"]),
        topics=report.topics(findings),
        model=Candidate(
            findings.model,
            evaluation.scores(points)["mean_absolute_error"],
            split,
            "mean absolute error on all held-out points, log10 Pa·s",
        ),
        paper_model=Candidate(
            paper, scores[NETWORK]["rmse"], split, "RMSE on the compared points, log10 Pa·s"
        ),
    )


def _metrics(findings: report.Findings) -> dict[str, float]:
    """The default's. Those without a prefix are on the compared points, as every method's are."""
    metrics = evaluation.scores(findings.compared[DEFAULT])
    for name, table in {"all_points": findings.points, "anchored": findings.anchored}.items():
        if len(table):
            metrics |= {f"{name}_{key}": value for key, value in evaluation.scores(table).items()}
    if findings.outlying is not None:
        metrics["outlying_sources"] = len(findings.outlying)
    return metrics | {
        "domain_acceptance": float(findings.points["in_domain"].mean()),
        "domain_rejection": float(1 - findings.accepted.iloc[1:].max()),
    }


def _held_out(compared: dict[str, pd.DataFrame], fold: pd.Series) -> pd.DataFrame:
    names = dict(zip([MEASURED, *ANSWER], ["observed", "predicted", "lower", "upper"], strict=True))
    table = pd.concat(t.assign(method=name, fold=fold) for name, t in compared.items())
    return table[["method", "fold", "group", *names]].rename(columns=names).reset_index(drop=True)


def _own_glasses(job: Job[Settings]) -> Measurements | None:
    base = job.settings.base
    if job.data is None:
        if base == "none":
            raise InputError(
                "viscosity.base=none trains on your glasses alone: give them with --data."
            )
        return None
    own = own_measurements(job.read(job.data, MEASUREMENTS))
    if (count := own.glasses["group"].nunique()) < MIN_GLASSES[base]:
        raise InputError(
            f"{job.data} has {count} distinct glass(es), by id and composition, and "
            f"viscosity.base={base} needs {MIN_GLASSES[base]}. With fewer, give their points to "
            "`afterheat predict` in the columns anchor_temperature_C and anchor_viscosity_Pa_s."
        )
    return own


def _sciglass(job: Job[Settings]) -> Measurements:
    return sample_groups(load_sciglass(job.record), job.settings.sciglass_share, job.seed)


def _folds(job: Job[Settings], data: Measurements, scored: np.ndarray) -> list[Fold]:
    folds = evaluation.split_folds(data, scored, job.settings.folds, job.seed)
    if job.data and min(train.glasses.query("own")["group"].nunique() for train, _ in folds) < 2:
        raise InputError(
            f"{job.data}: its sources share so many glasses that none can be held out."
        )
    return folds


def _adapt(job: Job[Settings], own: Measurements) -> Trained:
    """A few glasses correct a model that is already fitted."""
    folds = _folds(job, own, own.glasses["own"].to_numpy())
    base, params = _base(job, own) if job.settings.base == "sciglass" else (None, {})
    by_fold = [adapted(base, train, job.seed) for train, _ in folds]
    return Trained(own, adapted(base, own, job.seed), folds, by_fold, base, params)


def _base(job: Job[Settings], own: Measurements) -> tuple[Ensemble, dict[str, Any]]:
    """The model to adapt, and what to record of it."""
    if name := job.settings.adaptation.model:
        try:
            model = default_model(name)
        except InputError as error:
            if name != job.study:
                raise
            say(f"{error} A small one is fitted now; `afterheat run viscosity` makes a better one.")
        else:
            if model.trained_on == "user":
                raise InputError(
                    f"{name} already holds a user's glasses. Adapt a model of SciGlass, and give "
                    "all your glasses in one file."
                )
            say(f"Adapting the model {name}")
            weights = fingerprint(model.ensemble.curve_networks.linear)
            return model.ensemble, {"adapted": name, "adapted_weights_md5": weights}
    from afterheat.viscosity.fitting import fit_ensemble, untuned

    plan = job.settings.ensemble.model_copy(update={"networks_per_bag": 1})
    small, tuned = job.settings.model_copy(update={"ensemble": plan}), untuned(job.settings.search)
    fit = fit_ensemble(_sciglass(job).without_twins_of(own), small, tuned, job.seed, trees=False)
    return fit.ensemble, tuned


def _train(job: Job[Settings], own: Measurements | None) -> Trained:
    """Networks for each fold and for all the data. The search's part is never scored."""
    from afterheat.viscosity.fitting import fit_ensemble, tune_on_part, tuning_part

    settings = job.settings
    searched = own if own and settings.base == "none" else _sciglass(job)
    data = own.joined(searched) if own and own is not searched else searched
    part = tuning_part(searched, settings.folds, job.seed)
    folds = _folds(job, data, ~part if data is searched else data.glasses["own"].to_numpy())
    tuned = tune_on_part(job, searched, part)

    sets = {f"fold {n}": train for n, (train, _) in enumerate(folds)} | {"all": data}
    if own and own is not searched:
        sets[BASE_ONLY] = searched.without_twins_of(own)
    fit = partial(fit_ensemble, settings=settings, tuned=tuned, seed=job.seed)
    fits = dict(zip(sets, parallel_map(fit, sets.values(), "Ensembles"), strict=True))
    final, base_only = fits.pop("all"), fits.pop(BASE_ONLY, None)
    return Trained(
        data,
        final.ensemble,
        folds,
        [each.ensemble for each in fits.values()],
        base_only.ensemble if base_only else None,
        tuned,
        final.training,
        final.outlying,
    )


def _paper_model(
    scope: Measurements, held_out: pd.DataFrame, origin: Origin, job: Job[Settings]
) -> tuple[PaperModel, dict[str, list[float]]]:
    fit, training = comparison.fit_paper_network(scope, job.settings.paper, job.seed)
    half_width = evaluation.errors(held_out).abs().quantile(LEVEL)
    domain, _ = fit_domain(scope, deal_bags(scope, job.settings.ensemble.bags, job.seed), job.seed)
    return PaperModel(fit, float(half_width), domain, origin), training
