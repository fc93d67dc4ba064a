"""The viscosity study: measurements, folds, search, fits, comparisons, models."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.errors import InputError
from afterheat.core.parallel import parallel_map
from afterheat.core.statistics.intervals import LEVEL
from afterheat.core.study.job import Job
from afterheat.core.study.result import Candidate, Origin, Result, fingerprint
from afterheat.core.workspace import shipped
from afterheat.viscosity import comparison, evaluation, report
from afterheat.viscosity.comparison import BASE_ONLY, DEFAULT, NETWORK, paper_scope, predict_mixture
from afterheat.viscosity.data import Measurements, load_sciglass, own_measurements, sample_groups
from afterheat.viscosity.domain import fit_domain
from afterheat.viscosity.ensemble import Ensemble
from afterheat.viscosity.fitting import (
    deal_bags,
    fit_ensemble,
    tune_on_bags,
    tune_on_part,
    tuning_part,
)
from afterheat.viscosity.model import DefaultModel, PaperModel
from afterheat.viscosity.report import Findings
from afterheat.viscosity.schemas import MEASUREMENTS
from afterheat.viscosity.settings import Settings
from afterheat.viscosity.training import LossCurves

# The fewest glasses that leave some for each fold, and then for each bag within it.
MIN_GLASSES = {"sciglass": 5, "none": 10}


def run(job: Job[Settings]) -> Result:
    settings, seed, anchor_sd = job.settings, job.seed, job.settings.prediction.anchor_sd_log10
    origin: Origin = "user" if job.data else "measured"
    data = _measurements(job)
    own = data.glasses["own"].to_numpy()

    # Whole groups are held out. A part of SciGlass serves the search, and is never scored.
    tuning = np.zeros_like(own)
    if settings.base == "sciglass":
        tuning[~own] = tuning_part(data.take(~own), settings.folds, seed)
    folds = evaluation.split_folds(data, own if job.data else ~tuning, settings.folds, seed)
    if job.data and min(train.glasses.query("own")["group"].nunique() for train, _ in folds) < 2:
        raise InputError(
            f"{job.data}: its sources share so many glasses that none can be held out."
        )

    # One fit per fold, then one on everything, and one without the user's glasses to compare.
    sets = [*(train for train, _ in folds), data]
    if own.any() and not own.all():
        sets.append(data.take(~own).without_twins_of(data.take(own)))
    if tuning.any():
        tuned = [tune_on_part(job, data.take(~own), tuning[~own])] * len(sets)
    else:
        names = [*(f"fold {number + 1}" for number in range(len(folds))), "ensemble"]
        tuned = [tune_on_bags(job, *named) for named in zip(names, sets, strict=True)]
    fits = parallel_map(partial(_fit, settings, seed), zip(sets, tuned, strict=True), "Ensembles")
    fitted = [(ensemble, *fold) for (ensemble, _), fold in zip(fits, folds, strict=False)]
    final, training = fits[len(folds)]

    # Scores on what each fit has not seen.
    points = pd.concat(evaluation.predict_points(e, test) for e, _, test in fitted).sort_index()
    melts = [(e, test if job.data else test.take_points(test.molten)) for e, _, test in fitted]
    anchored = pd.concat(evaluation.predict_anchored(e, test, anchor_sd) for e, test in melts)
    accepted = pd.DataFrame(evaluation.domain_checks(*fit) for fit in fitted).mean()
    mixture = comparison.with_intervals(
        [test for _, test in folds], [predict_mixture(*fold) for fold in folds]
    )

    # The paper's methods, on the same folds and on its own split.
    scope = paper_scope(data)
    others = comparison.cross_validate(folds, settings.paper, seed)
    compared = {DEFAULT: points.loc[others[NETWORK].index]}
    for base_only, _ in fits[len(folds) + 1 :]:
        compared[BASE_ONLY] = evaluation.predict_points(base_only, scope).sort_index()
    compared |= others
    splits = comparison.paper_splits(scope, settings.paper, seed)
    paper, paper_training = _paper_model(scope, others[NETWORK], origin, job)

    shown, _, unseen = max(fitted, key=lambda fit: len(paper_scope(fit[2]).points))
    findings = Findings(
        origin=origin,
        seed=seed,
        data=data,
        cleaning=_cleaning(job),
        points=points,
        anchored=anchored,
        mixture=mixture,
        compared=compared,
        accepted=accepted,
        splits=splits,
        params={DEFAULT: tuned[len(folds)], NETWORK: settings.paper.model_dump()},
        curves={DEFAULT: training, NETWORK: paper_training},
        example=(shown, paper_scope(unseen)),
        model=DefaultModel(final, origin, settings.prediction.model_dump()),
        paper_model=paper,
    )
    held_out = fingerprint(*(test.points for _, test in folds), scope.fractions)
    return Result.of(
        findings,
        report.answer(findings),
        report.topics(findings),
        model=Candidate(findings.model, evaluation.scores(points)["mean_error"], held_out),
        paper_model=Candidate(paper, evaluation.scores(others[NETWORK])["rmse"], held_out),
    )


def _measurements(job: Job[Settings]) -> Measurements:
    settings = job.settings
    if job.data is None and settings.base == "none":
        raise InputError("viscosity.base=none trains on your glasses alone: give them with --data.")
    parts = []
    if job.data:
        parts.append(own_measurements(job.read(job.data, MEASUREMENTS)))
        count, needed = parts[0].glasses["group"].nunique(), MIN_GLASSES[settings.base]
        if count < needed:
            raise InputError(
                f"{job.data} has {count} distinct glass(es), by id and composition, and "
                f"viscosity.base={settings.base} needs {needed}. With fewer, give their points to "
                "`afterheat predict` in the columns anchor_temperature_C and anchor_viscosity_Pa_s."
            )
    if settings.base == "sciglass":
        parts.append(sample_groups(load_sciglass(job.record), settings.sciglass_share, job.seed))
    return parts[0].joined(parts[1]) if len(parts) > 1 else parts[0]


def _fit(
    settings: Settings, seed: int, task: tuple[Measurements, dict[str, Any]]
) -> tuple[Ensemble, LossCurves]:
    return fit_ensemble(task[0], settings, task[1], seed)


def _paper_model(
    scope: Measurements, held_out: pd.DataFrame, origin: Origin, job: Job[Settings]
) -> tuple[PaperModel, LossCurves]:
    fit, training = comparison.fit_paper_network(scope, job.settings.paper, job.seed)
    half_width = evaluation.errors(held_out).abs().quantile(LEVEL)
    domain, _ = fit_domain(scope, deal_bags(scope, job.settings.ensemble.bags, job.seed), job.seed)
    return PaperModel(fit, float(half_width), domain, origin), training


def _cleaning(job: Job[Settings]) -> pd.DataFrame | None:
    if job.settings.base == "none":
        return None
    return pd.read_csv(job.record(shipped("data/sciglass/cleaning.csv")))
