"""Every method fitted to the same rows at each size of the learning curve, and its scores."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from afterheat.core.arrays import FloatArray, IntArray
from afterheat.core.parallel import parallel_map
from afterheat.core.statistics.held_out import Estimate, rmse_ratio
from afterheat.core.statistics.intervals import interval_metrics, student_half_width
from afterheat.core.statistics.own_methods import OwnFit, fit_own
from afterheat.core.study.job import Job
from afterheat.surrogate.default.emulator import fit_emulator
from afterheat.surrogate.domain import Domain
from afterheat.surrogate.paper.network import fit_relu_net, score_net, suggest_net, with_bounds
from afterheat.surrogate.runs import Split
from afterheat.surrogate.settings import Settings

EMULATOR, NET, BASELINE = "default", "paper's ReLU net", "response surface"
METHODS = (EMULATOR, NET, BASELINE)
PREFIXES = {EMULATOR: "", NET: "paper_", BASELINE: "baseline_"}


def scores(split: Split, predictor: Any) -> dict[str, float]:
    """The paper's MSE on standardised outputs, and the intervals' quality on the same scale."""
    truth, estimate, lower, upper = split.standardised(predictor)
    return {"mse": float(np.square(estimate - truth).mean())} | interval_metrics(
        truth, lower, upper
    )


def by_output(split: Split, predictors: Mapping[str, Any]) -> pd.DataFrame:
    """Each method's MSE on each output that varies, and the emulator's coverage."""
    table = pd.DataFrame({"output": split.varying})
    for method, predictor in predictors.items():
        truth, estimate, lower, upper = split.standardised(predictor)
        table[f"mse, {method}"] = np.square(estimate - truth).mean(axis=0)
        if method == EMULATOR:
            table[f"coverage, {method}"] = ((lower <= truth) & (truth <= upper)).mean(axis=0)
    return table


def mse_ratio(split: Split, worse: Any, better: Any, seed: int) -> Estimate:
    """One predictor's MSE over another's, with its 95% interval from resampling the test rows."""
    first, second = (values[1] - values[0] for values in map(split.standardised, (worse, better)))
    runs = split.runs(split.test)
    ratio = rmse_ratio(first, second, np.arange(len(first)) if runs is None else runs, seed)
    return Estimate(*(bound**2 for bound in ratio))


def domain_rates(split: Split, domain: Domain, seed: int) -> dict[str, float]:
    """The share of test rows accepted, and rejected with one input a third of its span outside."""
    x, known = split.test[split.inputs].to_numpy(), split.train[split.inputs].to_numpy()
    known, moved = domain.standardise(known), domain.standardise(x)
    reach = np.where(np.ptp(known, axis=0) > 0, np.ptp(known, axis=0) / 3, 1.0)
    beyond = np.stack([known.min(axis=0) - reach, known.max(axis=0) + reach])
    side, column = np.random.default_rng(seed).integers([[2], [x.shape[1]]], size=(2, len(x)))
    moved[np.arange(len(x)), column] = beyond[side, column]
    return {
        "domain_acceptance": float(domain.contains(x).mean()),
        "domain_rejection": float(1 - domain.contains(domain.restore(moved)).mean()),
    }


# With more, the cross terms would outnumber the rows of most tables.
_MOST_QUADRATIC_INPUTS = 20


@dataclass(frozen=True)
class ResponseSurface:
    """The baseline: a quadratic, by ridge regression."""

    pipeline: Pipeline
    half_width: FloatArray

    def predict_interval(self, x: FloatArray) -> FloatArray:
        return with_bounds(self.pipeline.predict(x).reshape(len(x), -1), self.half_width)


def fit_response_surface(x: FloatArray, y: FloatArray) -> ResponseSurface:
    """Each output's penalty and interval come from its leave-one-out errors."""
    degree = 2 if x.shape[1] <= _MOST_QUADRATIC_INPUTS else 1
    ridge = RidgeCV(np.logspace(-4, 3, 8), alpha_per_target=True, store_cv_results=True)
    pipeline = make_pipeline(StandardScaler(), PolynomialFeatures(degree), ridge).fit(x, y)
    errors = np.sqrt(ridge.cv_results_).reshape(len(x), y.shape[1], -1)
    return ResponseSurface(pipeline, student_half_width(errors).min(axis=1))


@dataclass(frozen=True)
class Task:
    """A method to fit on some rows. Only the net has `params`, and only the emulator `runs`."""

    method: str
    x: FloatArray
    y: FloatArray
    params: dict[str, Any] = field(default_factory=dict)
    runs: IntArray | None = None


@dataclass(frozen=True)
class Fitted:
    """A task's predictor, with the CPU seconds that it took."""

    predictor: Any
    seconds: float
    curves: Mapping[str, Sequence[float]]


def search_net(job: Job[Settings], x: FloatArray, y: FloatArray) -> dict[str, Any]:
    """The paper's search: the best of table 3's hyperparameters for these rows."""
    net = job.settings.net
    objective = partial(score_net, x=x, y=y, settings=net, seed=job.seed)
    name = f"ReLU net on {len(x)} rows"
    return dict(job.search(name, partial(suggest_net, settings=net), objective, net.trials).params)


def fit_all(tasks: Mapping[Any, Task], settings: Settings, seed: int) -> dict[Any, Fitted]:
    """Every task, in parallel, the longest first."""
    keys = sorted(tasks, key=lambda key: -len(tasks[key].x))
    work = partial(fit_task, settings=settings, seed=seed)
    return dict(zip(keys, parallel_map(work, [tasks[k] for k in keys], "Fitting"), strict=True))


def fit_task(task: Task, settings: Settings, seed: int) -> Fitted:
    start = time.process_time()
    predictor: Any
    curves: dict[str, list[float]] = {}
    if task.method == NET:
        predictor, curves = fit_relu_net(task.x, task.y, task.params, settings.net, seed)
    elif task.method == EMULATOR:
        predictor = fit_emulator(task.x, task.y, settings.emulator, seed, task.runs)
    else:
        predictor = fit_response_surface(task.x, task.y)
    return Fitted(predictor, time.process_time() - start, curves)


@dataclass(frozen=True)
class OwnMethod:
    """A user's estimator, which takes its inputs by name."""

    fit: OwnFit
    inputs: list[str]

    def predict_interval(self, x: FloatArray) -> FloatArray:
        return self.fit.predict_interval(pd.DataFrame(x, columns=self.inputs))


@dataclass(frozen=True)
class Comparison:
    """`fitted` is by method and training rows. The methods are compared at `rows`."""

    split: Split
    rows: int
    fitted: dict[tuple[str, int], Fitted]
    net_params: dict[str, Any]

    @property
    def chosen(self) -> dict[str, Any]:
        return {m: fit.predictor for (m, rows), fit in self.fitted.items() if rows == self.rows}

    @cached_property
    def curve(self) -> pd.DataFrame:
        """Each method's scores at each size."""
        return pd.DataFrame(
            {"method": method, "rows": rows} | scores(self.split, fit.predictor)
            for (method, rows), fit in self.fitted.items()
        )

    @cached_property
    def scores(self) -> dict[str, dict[str, float]]:
        return {method: scores(self.split, each) for method, each in self.chosen.items()}


def compare(
    job: Job[Settings], split: Split, sizes: list[int], refits: Mapping[Any, Task]
) -> tuple[Comparison, dict[Any, Any]]:
    """Tune the net at the first size, and fit every method at every size.

    The predictors of `refits`, which are to be registered, are fitted alongside and come second.
    """
    own = {
        (name, size): _fit_own(name, estimator, split, size, job.seed)
        for name, estimator in job.own_methods.items()
        for size in sorted(set(sizes))
    }
    params = search_net(job, *split.first(sizes[0]))
    tasks = {}
    for size in sorted(set(sizes)):
        x, y = split.first(size)
        again = job.settings.net.search_each_size and size != sizes[0]
        tasks[EMULATOR, size] = Task(EMULATOR, x, y, runs=split.runs(split.train[:size]))
        tasks[NET, size] = Task(NET, x, y, search_net(job, x, y) if again else params)
        tasks[BASELINE, size] = Task(BASELINE, x, y)
    tuned = {key: replace(task, params=params) for key, task in refits.items()}
    fitted = fit_all(tasks | tuned, job.settings, job.seed)
    comparison = Comparison(split, sizes[0], {key: fitted[key] for key in tasks} | own, params)
    return comparison, {key: fitted[key].predictor for key in refits}


def _fit_own(name: str, estimator: Any, split: Split, size: int, seed: int) -> Fitted:
    rows, start = split.train[:size], time.process_time()
    fit = fit_own(
        name, estimator, rows[split.inputs], rows[split.outputs], split.groups(rows), seed
    )
    return Fitted(OwnMethod(fit, split.inputs), time.process_time() - start, {})
