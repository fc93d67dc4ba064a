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
from afterheat.core.study.result import Result
from afterheat.core.study.sections import flatten
from afterheat.core.tables import write_table
from afterheat.core.workspace import TEMPLATE

RESULTS = Path("results")
MODELS = "models"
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


def write_result(result: Result, job: Job[Any], name: str, question: str, folder: Path) -> None:
    """Fill an empty folder with everything that MLflow and the report need."""
    candidates = {name: result.model, f"{name}-paper": result.paper_model}
    models = {}
    for model_name, candidate in candidates.items():
        if candidate:
            save_model(candidate.model, job.study, folder / MODELS / model_name)
            models[model_name] = {"score": float(candidate.score), "held_out": candidate.held_out}
    record = {
        "study": job.study,
        "name": name,
        "question": question,
        "answer": result.answer,
        "origin": result.origin,
        "settings": settings_of(job),
        "inputs": {_portable(path): md5 for path, md5 in job.inputs.items()},
        "models": models,
        "methods": [asdict(method) for method in result.methods],
        "trials": [asdict(trial) for trial in job.trials],
    }
    write_json(folder / "run.json", record)
    write_json(folder / "metrics.json", _numbers(result.metrics))
    write_json(folder / "timings.json", _numbers(result.timings))
    for file_name, content in {"predictions.csv": result.predictions, **result.files}.items():
        if isinstance(content, pd.DataFrame):
            write_table(content, folder / file_name)
        else:
            (folder / file_name).write_bytes(content)
    figures: dict[int, Path] = {}
    for number, topic in enumerate(result.topics):
        if topic.figure:
            figures[number] = folder / f"{len(figures) + 1:02}-{slug(topic.title)}.png"
            topic.figure.savefig(figures[number], dpi=110)
    write_report(folder / "report.html", result, record, figures)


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
