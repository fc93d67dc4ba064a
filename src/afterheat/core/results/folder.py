"""A result as files, with no run id or timestamp, so that DVC can version it."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from math import isfinite
from pathlib import Path
from typing import Any

import pandas as pd

from afterheat.core.files import write_json
from afterheat.core.models import save_model
from afterheat.core.outputs import OutputFolder
from afterheat.core.results.report import read_record, write_report
from afterheat.core.study.job import Job
from afterheat.core.study.result import Described, Result
from afterheat.core.study.sections import flatten
from afterheat.core.tables import write_table
from afterheat.core.workspace import TEMPLATE

RESULTS = Path("results")
MODELS = "models"
_PLOTTED_POINTS = 2000
_FILES_OF_RELEASE_0_2 = (
    *("run.json", "metrics.json", "timings.json", "predictions.csv", "report.html"),
    *("[0-9][0-9]-*.png", "models/*/model.json", "models/*/arrays.npz", "scores.csv"),
    *("simulated_log.csv", "simulated_history.csv", "ratios.csv", "posterior_*.nc", "wide_*.nc"),
    *("learning_curve.csv", "error_by_output.csv", "uncertainty.csv", "sobol.csv"),
)


def output_folder(path: Path) -> OutputFolder:
    """A model's folder under `results/` or `reports/`."""

    def unlisted(folder: Path) -> list[Path]:
        patterns = _FILES_OF_RELEASE_0_2 if read_record(folder) else ()
        return [file for pattern in patterns for file in folder.glob(pattern)]

    return OutputFolder(path, unlisted=unlisted)


def settings_of(job: Job[Any]) -> dict[str, Any]:
    """The job's settings under the keys that `--set` takes."""
    block = {"seed": job.seed, job.study: job.settings.model_dump(mode="json")}
    return dict(flatten(block | ({"column": dict(job.columns)} if job.columns else {})))


def write_result(result: Result, job: Job[Any], about: Mapping[str, Any], folder: Path) -> None:
    """Fill an empty folder with everything that MLflow, DVC and the report need.

    `about` holds the first entries of `run.json`, the model's `name` among them.
    """
    candidates = {about["name"]: result.model, f"{about['name']}-paper": result.paper_model}
    models = {}
    for name, candidate in candidates.items():
        if candidate:
            save_model(candidate.model, job.study, folder / MODELS / name)
            models[name] = {
                "score": float(candidate.score),
                "metric": candidate.metric,
                "held_out": candidate.held_out,
            }
    given = {"data": job.data, **job.tables}
    record = {
        "study": job.study,
        **about,
        "settings": settings_of(job),
        "block": job.settings.model_dump(mode="json"),
        "columns": dict(job.columns),
        "given": {role: _portable(path) for role, path in given.items() if path},
        "inputs": {_portable(path): md5 for path, md5 in job.inputs.items()},
        "models": models,
        "methods": [asdict(method) for method in result.methods],
        "own_methods": list(job.own_methods),
        "trials": [asdict(trial) for trial in job.trials],
        "best_trials": job.best_trials,
    }
    write_described(result, record, folder)
    headline = result.headline or list(result.metrics)[:4]
    write_json(folder / "headline.json", _numbers({key: result.metrics[key] for key in headline}))
    write_json(folder / "timings.json", _numbers(result.timings))
    files = {"predictions.csv": result.predictions, "held_out.csv": result.held_out, **result.files}
    for name, content in (files | _plotted(result, job)).items():
        if isinstance(content, pd.DataFrame):
            write_table(content, folder / name)
        elif content is not None:
            (folder / name).write_bytes(content)


def write_described(result: Described, record: Mapping[str, Any], folder: Path) -> None:
    """The report, its figures, `metrics.json` and `run.json`."""
    figures: dict[int, Path] = {}
    for number, topic in enumerate(result.topics):
        if topic.figure:
            figures[number] = folder / f"{len(figures) + 1:02}-{slug(topic.title)}.png"
            topic.figure.savefig(figures[number], dpi=110)
    key = max(figures, key=lambda number: result.topics[number].key, default=None)
    record = {
        **record,
        "answer": result.answer,
        "origin": result.origin,
        "key_figure": None if key is None else figures[key].name,
    }
    write_json(folder / "run.json", record)
    write_json(folder / "metrics.json", _numbers(result.metrics))
    write_report(folder / "report.html", result, record, figures)


def _plotted(result: Result, job: Job[Any]) -> dict[str, pd.DataFrame]:
    """What `dvc plots` draws: the default's held-out predictions, and a training curve."""
    tables = {}
    if result.held_out is not None:
        rows = result.held_out.query("method == 'default'")[["observed", "predicted"]].dropna()
        tables["plots/predictions.csv"] = rows.iloc[:: 1 + len(rows) // _PLOTTED_POINTS]
    best = [trial for trial in job.trials if trial.name in job.best_trials]
    for method in (*result.methods, *best):
        if curves := [curve for curve in method.curves.values() if len(curve)]:
            curve = pd.DataFrame({"step": range(len(curves[-1])), "loss": curves[-1]})
            return tables | {"plots/curve.csv": curve.iloc[:: 1 + len(curve) // _PLOTTED_POINTS]}
    return tables


def slug(text: str) -> str:
    """Text as part of a file's or a model's name."""
    return re.sub(r"\W+", "-", text.lower())[:40].strip("-")


def _numbers(values: Mapping[str, float]) -> dict[str, float]:
    """JSON has no NaN: a figure that could not be measured is left out."""
    return {name: float(value) for name, value in values.items() if isfinite(value)}


def _portable(path: Path) -> str:
    """An input's path within the workspace; of one outside it, only the last two parts."""
    path = path.resolve()
    inside = [root for root in (Path.cwd(), TEMPLATE) if path.is_relative_to(root)]
    return path.relative_to(inside[0]).as_posix() if inside else "/".join(path.parts[-2:])
