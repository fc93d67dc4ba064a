"""The paper's three learners, on days labelled by the plant's own method."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.statistics.intervals import rmse
from afterheat.core.study.result import Method
from afterheat.leakage.paper.images import MinMax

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
class Lesson:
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
    fitted = learn(Lesson(learner, params, train, test, epochs, seed))
    return Method(learner, {"loss": rmse(fitted.test - test.labels)}, curves=fitted.curves)


def learn(lesson: Lesson) -> Fitted:
    """Scale on the training days alone, fit, and predict."""
    scaling, labels = MinMax.fit(lesson.train.images), lesson.train.labels
    train, test = scaling.scale(lesson.train.images), scaling.scale(lesson.test.images)
    centre, spread = float(labels.mean()), float(labels.std()) or 1.0
    targets = (labels - centre) / spread
    if lesson.learner == "SVR":
        from sklearn.svm import SVR

        train, test = train.reshape(len(train), -1), test.reshape(len(test), -1)
        svr = SVR(**lesson.params).fit(train, targets)
        return Fitted(*(centre + spread * svr.predict(days) for days in (train, test)))

    from afterheat.leakage.paper import training

    watched = (test, (lesson.test.labels - centre) / spread) if lesson.watch_test else None
    epochs = ceil(lesson.epochs / ceil(len(train) / BATCH_DAYS))
    options = lesson.params | {"epochs": epochs, "batch_size": BATCH_DAYS}
    network, curves = training.train(
        lesson.learner, (train, targets), watched, lesson.seed, **options
    )
    return Fitted(
        centre + spread * training.predict(network, train),
        centre + spread * training.predict(network, test),
        {name: [loss * spread**2 for loss in curve] for name, curve in curves.items()},
        {"weights": training.weights_of(network), "centre": centre, "spread": spread}
        | vars(scaling),
    )
