"""The paper's protocol: its learners on its own split, by start-up, and on unseen start-ups."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError
from afterheat.core.parallel import parallel_map
from afterheat.core.statistics.intervals import plus_or_minus, rmse, student_half_width
from afterheat.core.study.job import Job
from afterheat.leakage.data import LEAST_EARLIER_STARTUPS
from afterheat.leakage.evaluation import KEY, MEAN
from afterheat.leakage.paper import learners
from afterheat.leakage.paper.images import STARTUP_DAYS, day_images
from afterheat.leakage.paper.learners import LEARNERS, Days, Fitted, Lesson
from afterheat.leakage.schemas import RATE
from afterheat.leakage.settings import Settings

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


def compare_learners(job: Job[Settings], earlier: Days, unseen: Days) -> Comparison:
    """Search, then fit every learner on every split."""
    settings, seed = job.settings.paper, job.seed
    days = learners.earliest_days(earlier, settings.days)
    if (labelled := days.table["startup"].nunique()) < LEAST_EARLIER_STARTUPS:
        raise InputError(
            f"The plant's method labels only {labelled} of the earlier start-ups, and the study "
            f"needs {LEAST_EARLIER_STARTUPS}. A label takes five consecutive days without venting "
            "or long gaps, over which the pressure difference moves by more than 15 hPa."
        )
    count = min(settings.test_days, len(days.table) // 4)
    tests = {
        RANDOM_DAYS: learners.random_days(days, count, seed),
        BY_STARTUP: learners.whole_startups(days, count, seed),
    }
    params = _search(job, days[~tests[RANDOM_DAYS] & ~tests[BY_STARTUP]])
    parts = {split: (days[~test], days[test]) for split, test in tests.items()}
    lessons = {
        (name, split): Lesson(name, params[name], *part, settings.epochs, seed, split != UNSEEN)
        for name in LEARNERS
        for split, part in (parts | {UNSEEN: (days, unseen)}).items()
    }
    every = Days(
        pd.concat([earlier.table, unseen.table]), np.vstack([earlier.images, unseen.images])
    )
    every = learners.earliest_days(every, len(every.table))
    lessons = {
        ("CNN", ALL): Lesson("CNN", params["CNN"], every, days, settings.epochs, seed)
    } | lessons
    results = parallel_map(learners.learn, lessons.values(), "The paper's learners")
    fits = dict(zip(lessons, results, strict=True))
    held_out = parts[BY_STARTUP][1].labels
    answers = {
        name: _answers(unseen, fits[name, UNSEEN].test, fits[name, BY_STARTUP].test - held_out)
        for name in LEARNERS
    }
    guess = np.full(len(unseen.table), days.labels.mean())
    answers[MEAN] = _answers(unseen, guess, days.labels - days.labels.mean())
    splits = [_split_row(key, lessons[key], fit) for key, fit in fits.items() if key[1] != ALL]
    curves = {split: fits["CNN", split].curves for split in tests}
    network = fits["CNN", ALL].state
    return Comparison(pd.DataFrame(splits), answers, params, curves, network, len(days.table))


def _search(job: Job[Settings], pool: Days) -> dict[str, dict[str, Any]]:
    """Each learner's best settings, judged by start-up on days that neither split tests on."""
    settings = job.settings.paper
    judged = learners.whole_startups(pool, len(pool.table) // 3, job.seed)
    data = (pool[~judged], pool[judged], settings.search_epochs, job.seed)
    best = {}
    for name in LEARNERS:
        suggest, objective = (
            partial(learners.suggest, name),
            partial(learners.trial_loss, name, *data),
        )
        best[name] = dict(job.search(name, suggest, objective, settings.trials).params)
    return best


def _answers(days: Days, rates: FloatArray, errors: FloatArray) -> pd.DataFrame:
    """With an interval from held-out errors: the paper gives its estimates none."""
    return days.table[KEY].assign(**plus_or_minus(RATE, rates, student_half_width(errors)))


def _split_row(key: tuple[str, str], lesson: Lesson, fit: Fitted) -> dict[str, Any]:
    test = lesson.test.table
    label_errors, errors = (fit.test - test[name] for name in ("label", "reference"))
    spread = test["label"].var(ddof=0)
    return {
        "learner": key[0],
        "test": key[1],
        "training_days": len(fit.train),
        "test_days": len(test),
        "training_rmse": rmse(fit.train - lesson.train.labels),
        "rmse_against_labels": rmse(label_errors.dropna()),
        "r2_against_labels": 1 - (label_errors**2).mean() / spread if spread > 0 else np.nan,
        "rmse": rmse(errors.dropna()),
    }
