"""One way to spread work, over local processes or a Dask cluster."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

from threadpoolctl import threadpool_limits

from afterheat.core.errors import InputError
from afterheat.core.messages import track

T = TypeVar("T")
R = TypeVar("R")

# joblib renews a worker that has grown, as one does by importing torch. No work is lost.
warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)

_ALL = -1
_workers = ContextVar("workers", default=_ALL)
_in_task = ContextVar("in_task", default=False)


@contextmanager
def using_workers(workers: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Send the work inside to so many local processes, or to the Dask scheduler at an address."""
    token = _workers.set(_ALL if scheduler or workers is None else workers)
    try:
        if scheduler is None:
            yield
        else:
            with _dask_backend(scheduler):
                yield
    finally:
        _workers.reset(token)


@contextmanager
def _dask_backend(scheduler: str) -> Iterator[None]:
    from joblib import parallel_config

    try:
        from distributed import Client

        client = Client(scheduler, timeout=10)
    except ImportError as error:
        raise InputError("parallel.scheduler needs Dask: install the `dask` extra.") from error
    except (OSError, ValueError) as error:
        raise InputError(f"parallel.scheduler: no Dask scheduler answers: {error}") from error
    with client, parallel_config(backend="dask"):
        yield


def parallel_map(
    function: Callable[[T], R], items: Iterable[T], label: str | None = None
) -> list[R]:
    """`function` of each item, in order, with progress under `label`.

    Workers may share no folder with the caller, so pass data, never paths.
    """
    return list(parallel_results(function, items, label))


def parallel_results(
    function: Callable[[T], R], items: Iterable[T], label: str | None = None
) -> Iterator[R]:
    """As `parallel_map`, but each result is handed over as soon as it is its turn."""
    tasks = list(items)
    if len(tasks) < 2 or _workers.get() == 1 or _in_task.get():
        results: Iterator[R] = (_on_one_core(function, task) for task in tasks)
    else:
        from joblib import Parallel, delayed

        pool = Parallel(_workers.get(), return_as="generator", batch_size=1, max_nbytes=None)
        # Arguments would be scattered to one Dask worker, and then draw all the work to it, or be
        # lost with it. Inside the callable they stay with the scheduler.
        results = pool(delayed(partial(_on_one_core, function, task))() for task in tasks)
    return track(results, len(tasks), label) if label else results


def _on_one_core(function: Callable[[T], R], item: T) -> R:
    """The last digits of linear algebra follow the number of threads, so a task always gets one."""
    if _in_task.get():
        return function(item)
    token = _in_task.set(True)
    try:
        with threadpool_limits(1):
            return function(item)
    finally:
        _in_task.reset(token)
