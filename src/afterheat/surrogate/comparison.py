"""Every method fitted to the same rows, at each size of the learning curve."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from afterheat.core.arrays import FloatArray, IntArray
from afterheat.core.parallel import parallel_map
from afterheat.core.study.job import Job
from afterheat.surrogate import evaluation
from afterheat.surrogate.baselines import fit_response_surface
from afterheat.surrogate.default.emulator import fit_emulator
from afterheat.surrogate.evaluation import BASELINE, EMULATOR, METHODS, NET
from afterheat.surrogate.paper.training import fit_relu_net, score_net, suggest_net
from afterheat.surrogate.settings import Settings
from afterheat.surrogate.split import Split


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
class Comparison:
    """Every method at every size; `chosen` are those at the size where they are compared."""

    split: Split
    rows: int
    fitted: dict[Any, Fitted]
    net_params: dict[str, Any]
    curve: pd.DataFrame

    @property
    def chosen(self) -> dict[str, Any]:
        return {method: self.fitted[method, self.rows].predictor for method in METHODS}


def compare(
    job: Job[Settings], split: Split, sizes: list[int], table: pd.DataFrame, outputs: list[str]
) -> Comparison:
    """Tune the net at the first size; fit every method at every size, and again on all the data."""
    params = search_net(job, *split.first(sizes[0]))
    tasks: dict[Any, Task] = {}
    for size in sorted(set(sizes)):
        x, y = split.first(size)
        again = job.settings.net.search_each_size and size != sizes[0]
        tasks[EMULATOR, size] = Task(EMULATOR, x, y, runs=split.runs(split.train[:size]))
        tasks[NET, size] = Task(NET, x, y, search_net(job, x, y) if again else params)
        tasks[BASELINE, size] = Task(BASELINE, x, y)
    scored = list(tasks)
    x, y = table[split.inputs].to_numpy(), table[outputs].to_numpy()
    tasks[EMULATOR] = Task(EMULATOR, x, y, runs=split.runs(table))
    tasks[NET] = Task(NET, x, y, params)
    fitted = fit_all(tasks, job.settings, job.seed)
    curve = pd.DataFrame(
        {"method": method, "rows": size} | evaluation.scores(split, fitted[method, size].predictor)
        for method, size in scored
    )
    return Comparison(split, sizes[0], fitted, params, curve)
