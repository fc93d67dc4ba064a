"""What two dozen glasses of one's own are worth, with a publication standing in for the user."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.core.settings import load_settings
from afterheat.core.statistics.held_out import rmse_of
from afterheat.viscosity import evaluation
from afterheat.viscosity.comparison import predict_mixture
from afterheat.viscosity.data import Measurements, composition_keys, load_sciglass
from afterheat.viscosity.fitting import fit_ensemble, untuned
from afterheat.viscosity.schemas import LOG_VISCOSITY
from afterheat.viscosity.settings import Settings
from benchmarks.harness import check, resumable

# The publications with the most waste-like glasses stand in.
USERS = 3
GIVEN_GLASSES = 24


def own_glasses(folder: Path) -> pd.DataFrame:
    """RMSE in log10 Pa·s on each publication's other glasses, pooled."""
    sciglass = load_sciglass()
    sizes = sciglass.glasses.groupby("source")["waste_like"].agg(["sum", "size"])
    sources = sizes[sizes["size"] >= 1.5 * GIVEN_GLASSES].nlargest(USERS, "sum").index
    answers = pd.concat(
        resumable(folder / f"user{number}.parquet", partial(_as_user, sciglass, source))
        for number, source in enumerate(sources)
    )
    rows = []
    for method, table in answers.groupby("method", sort=False):
        scores = evaluation.scores(table)
        _, lower, upper = rmse_of(evaluation.errors(table), table["group"], seed=0)
        row = check(f"RMSE {method}", scores["rmse"]) | {"lower": lower, "upper": upper}
        if method != "linear mixture":
            row |= {name: scores[name] for name in ("coverage", "interval_width")}
        rows.append(row | {"points": len(table)})
    return pd.DataFrame(rows)


def _as_user(sciglass: Measurements, source: str) -> pd.DataFrame:
    settings, theirs = load_settings("viscosity", Settings), sciglass.glasses["source"] == source
    user = sciglass.take(theirs.to_numpy())
    groups = composition_keys(user).astype(str)
    user = replace(user, glasses=user.glasses.assign(own=True, group=groups))
    given = np.isin(groups, np.random.default_rng(0).permutation(np.unique(groups))[:GIVEN_GLASSES])
    train, test = user.take(given), user.take(~given)
    base = sciglass.take(~theirs.to_numpy()).without_twins_of(user)
    answers = {
        name: evaluation.predict_points(
            fit_ensemble(data, settings, untuned(settings.search), seed=0)[0], test
        )
        for name, data in {
            "SciGlass alone": base,
            "both": train.joined(base),
            "own alone": train,
        }.items()
    }
    mixture = {LOG_VISCOSITY: predict_mixture(train, test)}
    answers["linear mixture"] = answers["both"].assign(**mixture)
    return pd.concat(
        (table.assign(method=name) for name, table in answers.items()), ignore_index=True
    )
