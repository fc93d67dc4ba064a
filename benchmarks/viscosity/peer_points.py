"""Five folds, by publication, of the points on which the peers were scored."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.reference import reference_file
from afterheat.core.settings import load_settings
from afterheat.core.statistics.held_out import group_folds, rmse_of, rmse_ratio
from afterheat.core.statistics.intervals import rmse, with_interval
from afterheat.viscosity import comparison, evaluation, pnnl
from afterheat.viscosity.comparison import predict_mixture
from afterheat.viscosity.data import Measurements, load_sciglass
from afterheat.viscosity.fitting import fit_ensemble, untuned
from afterheat.viscosity.myega import KELVIN
from afterheat.viscosity.schemas import LOG_VISCOSITY
from afterheat.viscosity.settings import Settings
from benchmarks.harness import check, resumable

SEED = 0
PEERS = {
    "glassnet_curve": "GlassNet curve",
    "glassnet_direct": "GlassNet direct",
    "pnnl": "PNNL-35884",
}
# Targets, each with the worst value that still passes where the benchmarks page admits a miss.
TARGETS: dict[str, dict[str, float]] = {
    "nuclear, default: rmse": {"high": 0.23},
    "nuclear, default: interval_width": {"high": 1.2},
    "nuclear, default: coverage": {"low": 0.92},
    "waste-like, default: rmse": {"high": 0.345},
    # A fifth below the 2.31 of release 0.2.
    "waste-like, default: interval_score": {"high": 1.85, "admitted": 2.05},
    "nuclear, default with an anchor: rmse": {"high": 0.09},
    "waste-like, default with an anchor: rmse": {"high": 0.09, "admitted": 0.125},
}


def peer_points(folder: Path) -> pd.DataFrame:
    """Scores in log10 Pa·s, with 95% intervals of the RMSE from resampling publications."""
    return _scored(folder, strict=False)


def peer_points_strict(folder: Path) -> pd.DataFrame:
    """The same, with nothing by a held-out first author and year in training. It has no targets."""
    return _scored(folder, strict=True)


def _scored(folder: Path, strict: bool) -> pd.DataFrame:
    peers = pd.read_csv(reference_file("glass/peer_predictions.csv"))
    peers["fold"] = group_folds(peers["publication"], 5, SEED)
    answers = pd.concat(
        resumable(folder / f"fold{fold}.parquet", partial(_predict_fold, peers, fold, strict))
        for fold in range(5)
    )
    tables = dict(list(answers.groupby("method", sort=False)))
    default = tables["default"]
    for column, name in PEERS.items():
        tables[name] = default.assign(**{LOG_VISCOSITY: peers[column]}).dropna(subset=LOG_VISCOSITY)

    # PNNL probably trained on Hrma's points.
    not_hrma = ~default["source"].str.startswith("Hrma").reindex(peers.index)
    subsets = {
        "waste-like": peers["waste_like"],
        "nuclear": peers["nuclear"],
        "nuclear without Hrma": peers["nuclear"] & not_hrma,
    }
    rows = []
    for (subset, chosen), (method, table) in product(subsets.items(), tables.items()):
        scored = table[chosen.loc[table.index]]
        scores = evaluation.scores(scored)
        for metric in scores if method.startswith("default") else ["rmse"]:
            name = f"{subset}, {method}: {metric}"
            row = check(name, scores[metric], **({} if strict else TARGETS.get(name, {})))
            if metric == "rmse":
                errors, ours = (evaluation.errors(t) for t in (scored, default.loc[scored.index]))
                _, row["lower"], row["upper"] = rmse_of(errors, scored["group"], SEED)
                ratio = rmse_ratio(ours, errors, scored["group"], SEED)
                row |= with_interval("default_over_this", *ratio) | {"points": len(scored)}
            rows.append(row)
    rows += _worst_author("waste-like", default[peers["waste_like"].loc[default.index]])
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


def _predict_fold(peers: pd.DataFrame, fold: int, strict: bool) -> pd.DataFrame:
    """Fit and calibrate, with no search, without the fold's publications; predict their points."""
    settings, sciglass = load_settings("viscosity", Settings), load_sciglass()
    test = _as_measurements(sciglass, peers[peers["fold"] == fold])
    # SciGlass's copy names only a first author and a year, so all of theirs goes, except the
    # tables that the peers' file assigns to another publication. The strict variant drops those
    # too, as they are mostly sister patents.
    same_author_year = sciglass.glasses["source"].isin(test.glasses["source"]).to_numpy()
    elsewhere = _table_number(peers.loc[peers["fold"] != fold, "glass_id"])
    known_apart = _table_number(sciglass.glasses["glass_id"]).isin(elsewhere).to_numpy()
    train = sciglass.take(~same_author_year | (known_apart & (not strict))).without_twins_of(test)

    ensemble = fit_ensemble(train, settings, untuned(settings.search), SEED).ensemble
    answers = {
        "default": evaluation.predict_points(ensemble, test),
        "default with an anchor": evaluation.predict_anchored(
            ensemble, test, settings.prediction.anchor_sd_log10
        ),
    }
    scope = comparison.paper_scope(train)
    baselines = {
        "paper network": comparison.fit_paper_network(scope, settings.paper, SEED)[0].predict(test),
        "linear mixture": predict_mixture(scope, test),
    }
    baselines["PNNL-38953"] = pnnl.MODELS["viscosity"](test.fractions[test.glass], test.kelvin)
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
