"""The paper's learners: on its own split, by start-up, and on unseen start-ups."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.errors import InputError
from afterheat.core.parallel import parallel_map
from afterheat.core.statistics.intervals import (
    plus_or_minus,
    rmse,
    student_half_width,
    with_interval,
)
from afterheat.core.statistics.own_methods import fit_own
from afterheat.core.study.job import Job
from afterheat.core.study.result import Method
from afterheat.leakage.data import LEAST_EARLIER_STARTUPS
from afterheat.leakage.evaluation import KEY, MEAN
from afterheat.leakage.paper.images import STARTUP_DAYS, MinMax, day_images
from afterheat.leakage.schemas import RATE
from afterheat.leakage.settings import Settings

if TYPE_CHECKING:
    from optuna import Trial

LEARNERS = ("CNN", "ANN", "SVR")
# The paper's whole data set is one batch. A larger one takes as many steps, not as many epochs.
BATCH_DAYS = 34


@dataclass(frozen=True)
class Days:
    """Start-up days: a table with `startup`, `day` and `label`, and each row's image."""

    table: pd.DataFrame
    images: FloatArray

    def __getitem__(self, rows: np.ndarray) -> Days:
        return Days(self.table.iloc[rows], self.images[rows])

    @property
    def labels(self) -> FloatArray:
        return self.table["label"].to_numpy()


@dataclass(frozen=True)
class Fit:
    """One fit to be made, and the days to predict with it."""

    learner: str
    params: dict[str, Any]
    train: Days
    test: Days
    epochs: int
    seed: int
    watch_test: bool = False


@dataclass(frozen=True)
class Fitted:
    """Predictions in Nm3/h; and for a network, its curves and what it takes to run it again."""

    train: FloatArray
    test: FloatArray
    curves: dict[str, list[float]] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)


def earliest_days(days: Days, count: int) -> Days:
    """So many labelled days, spread evenly over the start-ups from their first day on."""
    labelled = days[np.flatnonzero(days.table["label"].notna())]
    return labelled[np.argsort(labelled.table["day"].to_numpy(), kind="stable")[:count]]


def random_days(days: Days, count: int, seed: int) -> BoolArray:
    """The paper's test days: drawn with no regard to the start-up that they belong to."""
    return np.random.default_rng(seed).permutation(len(days.table)) < count


def whole_startups(days: Days, count: int, seed: int) -> BoolArray:
    """The days of as many random start-ups as come nearest to `count`, one at least."""
    sizes = days.table["startup"].value_counts(sort=False).sample(frac=1, random_state=seed)
    taken = 1 + int(np.abs(sizes.cumsum().to_numpy() - count).argmin())
    return days.table["startup"].isin(sizes.index[:taken]).to_numpy()


def suggest(learner: str, trial: Trial) -> dict[str, Any]:
    if learner == "SVR":
        ranges = {"C": (0.1, 100.0), "gamma": (1e-4, 0.1), "epsilon": (0.01, 0.3)}
    else:
        ranges = {"learning_rate": (3e-4, 1e-2), "weight_decay": (1e-4, 1.0)}
    return {name: trial.suggest_float(name, *bounds, log=True) for name, bounds in ranges.items()}


def trial_loss(
    learner: str, train: Days, test: Days, epochs: int, seed: int, params: dict[str, Any]
) -> Method:
    """A search's objective: the RMSE against the labels of start-ups that were not trained on."""
    fitted = learn(Fit(learner, params, train, test, epochs, seed))
    return Method(learner, {"loss": rmse(fitted.test - test.labels)}, curves=fitted.curves)


def learn(fit: Fit) -> Fitted:
    """Scale on the training days alone, fit, and predict."""
    scaling, labels = MinMax.fit(fit.train.images), fit.train.labels
    train, test = scaling.scale(fit.train.images), scaling.scale(fit.test.images)
    centre, spread = float(labels.mean()), float(labels.std()) or 1.0
    targets = (labels - centre) / spread
    if fit.learner == "SVR":
        from sklearn.svm import SVR

        train, test = train.reshape(len(train), -1), test.reshape(len(test), -1)
        svr = SVR(**fit.params).fit(train, targets)
        return Fitted(*(centre + spread * svr.predict(days) for days in (train, test)))

    from afterheat.leakage.paper import training

    watched = (test, (fit.test.labels - centre) / spread) if fit.watch_test else None
    epochs = ceil(fit.epochs / ceil(len(train) / BATCH_DAYS))
    options = fit.params | {"epochs": epochs, "batch_size": BATCH_DAYS}
    network, curves = training.train(fit.learner, (train, targets), watched, fit.seed, **options)
    return Fitted(
        centre + spread * training.predict(network, train),
        centre + spread * training.predict(network, test),
        {name: [loss * spread**2 for loss in curve] for name, curve in curves.items()},
        {"weights": training.weights_of(network), "centre": centre, "spread": spread}
        | vars(scaling),
    )


RANDOM_DAYS, BY_STARTUP, UNSEEN, ALL = "random days", "start-up", "unseen", "all"


@dataclass(frozen=True)
class Comparison:
    """`answers` are on the unseen start-ups. `network` is the CNN refitted on every start-up."""

    splits: pd.DataFrame
    answers: dict[str, pd.DataFrame]
    params: dict[str, dict[str, Any]]
    curves: dict[str, dict[str, list[float]]]
    network: dict[str, Any]
    training_days: int


def first_days(days: pd.DataFrame, logs: dict[str, pd.DataFrame], channels: list[str]) -> Days:
    """Each start-up's first five days, with their images."""
    table = days[days["day"] <= STARTUP_DAYS]
    counts = table.groupby("startup", sort=False).size()
    images = [day_images(logs[str(name)], channels, count) for name, count in counts.items()]
    return Days(table[[*KEY, "label", "reference"]], np.concatenate(images))


def compare_learners(
    job: Job[Settings], earlier: Days, unseen: Days, channels: list[str]
) -> Comparison:
    """Search, then fit every learner on every split."""
    settings, seed = job.settings.paper, job.seed
    days = earliest_days(earlier, settings.days)
    if (labelled := days.table["startup"].nunique()) < LEAST_EARLIER_STARTUPS:
        raise InputError(
            f"The plant's method labels only {labelled} of the earlier start-ups, and the study "
            f"needs {LEAST_EARLIER_STARTUPS}. A label takes five consecutive days without venting "
            "or long gaps, over which the pressure difference moves by more than 15 hPa."
        )
    count = min(settings.test_days, len(days.table) // 4)
    tests = {
        RANDOM_DAYS: random_days(days, count, seed),
        BY_STARTUP: whole_startups(days, count, seed),
    }
    params = _search(job, days[~tests[RANDOM_DAYS] & ~tests[BY_STARTUP]])
    parts = {split: (days[~test], days[test]) for split, test in tests.items()}
    planned = {
        (name, split): Fit(name, params[name], *part, settings.epochs, seed, split != UNSEEN)
        for name in LEARNERS
        for split, part in (parts | {UNSEEN: (days, unseen)}).items()
    }
    every = Days(
        pd.concat([earlier.table, unseen.table]), np.vstack([earlier.images, unseen.images])
    )
    every = earliest_days(every, len(every.table))
    planned = {
        ("CNN", ALL): Fit("CNN", params["CNN"], every, days, settings.epochs, seed)
    } | planned
    results = parallel_map(learn, planned.values(), "The paper's learners")
    fits = dict(zip(planned, results, strict=True))
    held_out = parts[BY_STARTUP][1].labels
    answers = {
        name: _answers(unseen, fits[name, UNSEEN].test, fits[name, BY_STARTUP].test - held_out)
        for name in LEARNERS
    }
    scaling = MinMax.fit(days.images)
    for name, estimator in job.own_methods.items():
        train, test = (_features(each, scaling, channels) for each in (days, unseen))
        fitted = fit_own(name, estimator, train, days.labels, days.table["startup"], seed)
        answers[name] = unseen.table[KEY].assign(
            **with_interval(RATE, *fitted.predict_interval(test))
        )
    guess = np.full(len(unseen.table), days.labels.mean())
    answers[MEAN] = _answers(unseen, guess, days.labels - days.labels.mean())
    splits = [_split_row(key, planned[key], fit) for key, fit in fits.items() if key[1] != ALL]
    curves = {split: fits["CNN", split].curves for split in tests}
    network = fits["CNN", ALL].state
    return Comparison(pd.DataFrame(splits), answers, params, curves, network, len(days.table))


def _features(days: Days, scaling: MinMax, channels: list[str]) -> pd.DataFrame:
    """The scaled images as a table, for a user's own estimator."""
    images = scaling.scale(days.images)[:, :, : len(channels)]
    names = [f"{name}_at_{row / 2:g}h" for row in range(images.shape[1]) for name in channels]
    return pd.DataFrame(images.reshape(len(images), -1), columns=names)


def _search(job: Job[Settings], pool: Days) -> dict[str, dict[str, Any]]:
    """Each learner's best settings, judged by start-up on days that neither split tests on."""
    settings = job.settings.paper
    judged = whole_startups(pool, len(pool.table) // 3, job.seed)
    data = (pool[~judged], pool[judged], settings.search_epochs, job.seed)
    best = {}
    for name in LEARNERS:
        objective = partial(trial_loss, name, *data)
        best[name] = dict(
            job.search(name, partial(suggest, name), objective, settings.trials).params
        )
    return best


def _answers(days: Days, rates: FloatArray, errors: FloatArray) -> pd.DataFrame:
    """With an interval from held-out errors: the paper gives its estimates none."""
    return days.table[KEY].assign(**plus_or_minus(RATE, rates, student_half_width(errors)))


def _split_row(key: tuple[str, str], fit: Fit, fitted: Fitted) -> dict[str, Any]:
    test = fit.test.table
    label_errors, errors = (fitted.test - test[name] for name in ("label", "reference"))
    spread = test["label"].var(ddof=0)
    return {
        "learner": key[0],
        "test": key[1],
        "training_days": len(fitted.train),
        "test_days": len(test),
        "training_rmse": rmse(fitted.train - fit.train.labels),
        "rmse_against_labels": rmse(label_errors.dropna()),
        "r2_against_labels": 1 - (label_errors**2).mean() / spread if spread > 0 else np.nan,
        "rmse": rmse(errors.dropna()),
    }
