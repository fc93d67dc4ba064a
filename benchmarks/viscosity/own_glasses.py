"""What a dozen or two of one's own glasses are worth, with a publication as the user."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.core.parallel import using_workers
from afterheat.core.running.runner import new_job
from afterheat.core.settings import load_settings
from afterheat.core.statistics.held_out import rmse_ratio
from afterheat.core.tables import write_table
from afterheat.core.workspace import shipped
from afterheat.viscosity import evaluation, study
from afterheat.viscosity.blending import boron_share
from afterheat.viscosity.comparison import predict_mixture
from afterheat.viscosity.data import Measurements, composition_keys, load_sciglass
from afterheat.viscosity.ensemble import Ensemble, adapted
from afterheat.viscosity.fitting import fit_ensemble, untuned
from afterheat.viscosity.schemas import LOG_VISCOSITY
from afterheat.viscosity.settings import Settings
from benchmarks.harness import check, timed

USERS, FEWEST_GLASSES, GIVEN, DRAWS = 20, 36, (12, 24), 3
MIXTURE = "linear mixture"


def own_glasses(folder: Path) -> pd.DataFrame:
    """Scores in log10 Pa·s on each publication's other borosilicate melts, pooled."""
    sciglass, settings = load_sciglass(), load_settings("viscosity", Settings)
    users = stand_ins(sciglass)
    others = sciglass.take(~sciglass.glasses["source"].isin(list(users)).to_numpy())
    for user in users.values():
        others = others.without_twins_of(user)
    base = fit_ensemble(others, settings, untuned(settings.search), seed=0).ensemble
    rows = []
    for given in GIVEN:
        answers = pd.concat(
            as_user(base, user, given, seed) for user in users.values() for seed in range(DRAWS)
        )
        tables = dict(list(answers.reset_index(drop=True).groupby("method", sort=False)))
        mixture = evaluation.scores(tables[MIXTURE])["rmse"]
        rows.append(check(f"{given} glasses, {MIXTURE}: RMSE", mixture))
        for method in tables.keys() - {MIXTURE}:
            table, name, aimed = tables[method], f"{given} glasses, {method}", method == "adapted"
            scores = evaluation.scores(table)
            pair = evaluation.errors(table), evaluation.errors(tables[MIXTURE])
            ratio = rmse_ratio(*pair, table["source"], seed=0)
            ours, theirs = (np.square(e.to_numpy()) for e in pair)
            wins = pd.Series(ours - theirs).groupby(table["source"].to_numpy()).sum() < 0
            # Where a source gives only the temperatures of one viscosity, a constant is exact.
            wins = wins[table.groupby("source")[evaluation.MEASURED].nunique() > 1]
            rows += [
                check(f"{name}: RMSE", scores["rmse"]),
                check(f"{name}: RMSE over the mixture's", ratio.value, high=1 if aimed else None)
                | {"lower": ratio.lower, "upper": ratio.upper},
                check(
                    f"{name}: publications of {len(wins)} where it beats the mixture", wins.sum()
                ),
                check(f"{name}: coverage", scores["coverage"], low=0.9 if aimed else None),
                check(
                    f"{name}: width over RMSE",
                    scores["interval_width"] / scores["rmse"],
                    high=5 if aimed else None,
                ),
            ]
    return pd.DataFrame(rows).sort_values("check")


def stand_ins(sciglass: Measurements) -> dict[str, Measurements]:
    """The borosilicate melts of the publications with enough of them, the most waste-like first."""
    melts = sciglass.take_points(sciglass.molten)
    melts = melts.take(boron_share(melts.fractions) == 1)
    glasses = melts.glasses.assign(own=True, group=composition_keys(melts).astype(str))
    sizes = glasses.groupby("source").agg(waste=("waste_like", "sum"), count=("group", "nunique"))
    chosen = sizes[sizes["count"] >= FEWEST_GLASSES].nlargest(USERS, ["waste", "count"]).index
    melts = replace(melts, glasses=glasses)
    return {source: melts.take((glasses["source"] == source).to_numpy()) for source in chosen}


def as_user(base: Ensemble, user: Measurements, given: int, seed: int) -> pd.DataFrame:
    """Each method's predictions of the user's other glasses, from `given` of them."""
    groups = user.glasses["group"]
    known = groups.isin(groups.drop_duplicates().sample(given, random_state=seed)).to_numpy()
    train, test = user.take(known), user.take(~known)
    ensembles = {
        "SciGlass alone": base,
        "adapted": adapted(base, train, seed=0),
        "own alone": adapted(None, train, seed=0),
    }
    answers = {name: evaluation.predict_points(each, test) for name, each in ensembles.items()}
    answers[MIXTURE] = answers["adapted"].assign(**{LOG_VISCOSITY: predict_mixture(train, test)})
    return pd.concat(table.assign(method=name) for name, table in answers.items())


def training_times(folder: Path) -> pd.DataFrame:
    """CPU seconds of whole untracked runs on a user's file, made of SciGlass's glasses."""
    glasses = pd.read_csv(shipped("data/sciglass/glasses.csv.gz")).assign(basis="mol")
    points = pd.read_csv(shipped("data/sciglass/points.csv.gz"))
    glasses = glasses[glasses["glass_id"].isin(points["glass_id"]) & (glasses["B2O3"] >= 3)]
    cases = {
        "24 glasses, with no registered model": (24, "viscosity.adaptation.model=null", 30, None),
        "3,000 glasses, base=none": (3000, "viscosity.base=none", 180, 250),
    }
    rows = []
    for name, (count, override, most, admitted) in cases.items():
        write_table(glasses.tail(count).merge(points).dropna(axis=1, how="all"), folder / "own.csv")
        settings = load_settings("viscosity", Settings, overrides=[override])
        job = new_job("viscosity", settings, 0, folder / "own.csv")
        with using_workers(1):
            _, seconds = timed(partial(study.run, job))
        rows.append(check(name, seconds, high=most, admitted=admitted))
    return pd.DataFrame(rows)
