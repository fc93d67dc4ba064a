"""An Optuna search that gives the same answer however it is spread or interrupted."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from math import inf, isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

from afterheat.core.files import json_md5, read_json, replacing, write_json
from afterheat.core.messages import track
from afterheat.core.parallel import parallel_results
from afterheat.core.study.result import Method

if TYPE_CHECKING:
    from optuna import Trial

Suggest = Callable[["Trial"], dict[str, Any]]
Objective = Callable[[dict[str, Any]], Method]


def search(
    name: str,
    suggest: Suggest,
    objective: Objective,
    trials: int,
    seed: int,
    journal: Path | None = None,
) -> Iterator[Method]:
    """Trials chosen by TPE to lower `metrics["loss"]`, each handed over as it ends.

    A trial found in the `journal` folder is told to Optuna without being run again, so a resumed
    search asks exactly what the whole one would have.
    """
    return track(_trials(name, suggest, objective, trials, seed, journal), trials, f"Search {name}")


def best_trial(trials: list[Method]) -> Method:
    return min(trials, key=_loss)


def _loss(trial: Method) -> float:
    return trial.metrics["loss"] if isfinite(trial.metrics["loss"]) else inf


def _trials(
    name: str, suggest: Suggest, objective: Objective, trials: int, seed: int, journal: Path | None
) -> Iterator[Method]:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    startup = min(10, max(2, trials // 3))
    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=startup)
    )
    # The batch follows the search's length, since the workers' number must not change the result.
    batch = 2 * max(1, trials // 24)
    for first in range(0, trials, batch):
        asked = [study.ask() for _ in range(min(batch, trials - first))]
        params = [suggest(trial) for trial in asked]
        entries = [
            journal / f"{json_md5([name, trial.number, chosen])}.json" if journal else None
            for trial, chosen in zip(asked, params, strict=True)
        ]
        known = [Method(**read_json(e)) if e and e.exists() else None for e in entries]
        fresh = parallel_results(
            objective, [p for p, k in zip(params, known, strict=True) if not k]
        )
        for trial, chosen, entry, outcome in zip(asked, params, entries, known, strict=True):
            if outcome is None:
                outcome = replace(next(fresh), name=f"{name} trial {trial.number}", params=chosen)
                if entry:
                    with replacing(entry) as path:
                        write_json(path, asdict(outcome))
            study.tell(trial, _loss(outcome))
            yield replace(outcome, params=chosen)
        next(fresh, None)  # lets the worker pool see that its batch is over
