"""Five folds, by publication, of the points on which the peers were scored."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.reference import reference_file
from afterheat.core.running.runner import new_job
from afterheat.core.settings import load_settings
from afterheat.core.statistics.held_out import group_folds, rmse_of, rmse_ratio
from afterheat.core.statistics.intervals import rmse, with_interval
from afterheat.viscosity import comparison, evaluation
from afterheat.viscosity.comparison import predict_mixture
from afterheat.viscosity.curves import KELVIN
from afterheat.viscosity.data import Measurements, load_sciglass
from afterheat.viscosity.fitting import fit_ensemble, tune_on_part, tuning_part
from afterheat.viscosity.schemas import LOG_VISCOSITY
from afterheat.viscosity.settings import Settings
from benchmarks.harness import check, resumable

SEED = 0
PEERS = {"glassnet_curve": "GlassNet curve", "glassnet_direct": "GlassNet direct", "pnnl": "PNNL"}
TARGETS = {
    ("waste_like", "default"): 0.27,
    ("nuclear", "default"): 0.24,
    ("waste_like", "default with an anchor"): 0.09,
    ("nuclear", "default with an anchor"): 0.09,
}
ADMITTED = {
    ("waste_like", "default"): 0.36,
    ("nuclear", "default"): 0.30,
    ("waste_like", "default with an anchor"): 0.125,
    ("nuclear", "default with an anchor"): 0.125,
}


def peer_points(folder: Path) -> pd.DataFrame:
    """RMSE in log10 Pa·s, with 95% intervals from resampling publications."""
    peers = pd.read_csv(reference_file("glass/peer_predictions.csv"))
    peers["fold"] = group_folds(peers["publication"], 5, SEED)
    answers = pd.concat(
        resumable(folder / f"fold{fold}.parquet", partial(_predict_fold, peers, fold))
        for fold in range(5)
    )
    tables = dict(list(answers.groupby("method", sort=False)))
    default = tables["default"]
    for column, name in PEERS.items():
        tables[name] = default.assign(**{LOG_VISCOSITY: peers[column]}).dropna(subset=LOG_VISCOSITY)

    rows = []
    for subset in ("waste_like", "nuclear"):
        for method, table in tables.items():
            scored = table[peers[subset].loc[table.index]]
            scores, target = evaluation.scores(scored), TARGETS.get((subset, method))
            admitted = ADMITTED.get((subset, method))
            row = check(f"{subset} RMSE {method}", scores["rmse"], high=target, admitted=admitted)
            errors, ours = (evaluation.errors(t) for t in (scored, default.loc[scored.index]))
            _, row["lower"], row["upper"] = rmse_of(errors, scored["group"], SEED)
            ratio = rmse_ratio(ours, errors, scored["group"], SEED)
            row |= with_interval("default_over_this", *ratio)
            row |= {"points": len(scored), "median_error": scores["median_error"]}
            if method.startswith("default"):
                row |= {name: scores[name] for name in ("coverage", "interval_width")}
            rows.append(row)
        rows += _worst_author(subset, default[peers[subset].loc[default.index]])
    return pd.DataFrame(rows)


def _worst_author(subset: str, table: pd.DataFrame) -> list[dict[str, Any]]:
    """Where the default's error comes from. This explains the score and does not replace it."""
    error, author = evaluation.errors(table), table["source"].str[:-5]
    shares = (error**2).groupby(author).sum() / (error**2).sum()
    worst = shares.idxmax()
    theirs = author == worst
    return [
        check(f"{subset} share of squared error from {worst}", shares[worst])
        | {"points": theirs.sum()},
        check(f"{subset} mean error on those points", error[theirs].mean()),
        check(f"{subset} RMSE on the other points", rmse(error[~theirs])),
    ]


def _predict_fold(peers: pd.DataFrame, fold: int) -> pd.DataFrame:
    """Search, fit and calibrate without the fold's publications, then predict their points."""
    settings = load_settings("viscosity", Settings)
    # The seed keys the search's journal, which must not be shared between folds.
    job = new_job("viscosity", settings, seed=SEED + 1 + fold)
    sciglass = load_sciglass(job.record)
    test = _as_measurements(sciglass, peers[peers["fold"] == fold])
    # SciGlass's copy names only a first author and a year, so all of theirs goes, except the
    # tables that the peers' file assigns to another publication. The strict variant drops those
    # too, as they are mostly sister patents.
    same_author_year = sciglass.glasses["source"].isin(test.glasses["source"]).to_numpy()
    elsewhere = _table_number(peers.loc[peers["fold"] != fold, "glass_id"])
    known_apart = _table_number(sciglass.glasses["glass_id"]).isin(elsewhere).to_numpy()
    train = sciglass.take(~same_author_year | known_apart).without_twins_of(test)
    strict = sciglass.take(~same_author_year).without_twins_of(test)

    tuned = tune_on_part(job, strict, tuning_part(strict, settings.folds, SEED))
    ensemble, strict_ensemble = (fit_ensemble(d, settings, tuned, SEED)[0] for d in (train, strict))
    answers = {
        "default": evaluation.predict_points(ensemble, test),
        "default strict": evaluation.predict_points(strict_ensemble, test),
        "default with an anchor": evaluation.predict_anchored(
            ensemble, test, settings.prediction.anchor_sd_log10
        ),
    }
    scope = comparison.paper_scope(train)
    baselines = {
        "paper network": comparison.fit_paper_network(scope, settings.paper, SEED)[0].predict(test),
        "linear mixture": predict_mixture(scope, test),
    }
    for name, centre in baselines.items():
        answers[name] = answers["default"].assign(**{LOG_VISCOSITY: centre})
    return pd.concat(table.assign(method=name) for name, table in answers.items())


def _table_number(glass_id: pd.Series) -> pd.Series:
    return glass_id // 10**8


def _as_measurements(sciglass: Measurements, peers: pd.DataFrame) -> Measurements:
    """The file's own points and publications, with the compositions of the extract."""
    known = sciglass.take(sciglass.glasses["glass_id"].isin(peers["glass_id"]).to_numpy())
    ids = pd.Index(known.glasses["glass_id"])
    publication = peers.groupby("glass_id")["publication"].first().loc[ids].to_numpy()
    points = pd.DataFrame(
        {
            "glass": np.array([ids.get_loc(glass) for glass in peers["glass_id"]]),
            "kelvin": peers["temperature_C"] + KELVIN,
            "measured": peers[LOG_VISCOSITY],
        }
    )
    glasses = known.glasses.assign(group=publication)
    return Measurements(glasses, known.fractions, points.sort_values(["glass", "kelvin"]))
