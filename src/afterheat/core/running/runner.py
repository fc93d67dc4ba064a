"""Running a study. `make run`, `dvc repro`, `mlflow run`, the CLI and Python all end up here."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from afterheat.core.errors import InputError
from afterheat.core.files import existing_file, read_json
from afterheat.core.messages import say
from afterheat.core.parallel import using_workers
from afterheat.core.results.folder import RESULTS, output_folder, settings_of, slug, write_result
from afterheat.core.results.report import REPORTS, read_record
from afterheat.core.running.datasets import default_data
from afterheat.core.settings import ParallelSettings, load_params
from afterheat.core.study.contract import Study, find_study, study_names
from afterheat.core.study.job import Job
from afterheat.core.study.sections import S, checked

Table: TypeAlias = pd.DataFrame | Path | str

_RESERVED = ("bench", "validation", "index.html")


@dataclass(frozen=True)
class Outcome:
    """What a run leaves.

    Attributes
    ----------
    model : str
        The registered model's name, for `predict`.
    answer : str
        The sentences that open the report.
    metrics : dict
        As in `metrics.json`.
    report : Path
        The folder of `report.html`.
    run_id : str
        MLflow's.
    """

    model: str
    answer: str
    metrics: dict[str, float]
    report: Path
    run_id: str


def run(
    study: str,
    data: Table | None = None,
    experiment: Path | str | None = None,
    overrides: Iterable[str] = (),
    name: str | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    **tables: Table | None,
) -> Outcome:
    """Run one study in the working folder, log it to MLflow and register its model.

    Parameters
    ----------
    study : str
        `bias`, `surrogate`, `bram`, `viscosity`, `leakage`, or one that a package adds.
    data : data frame or file, optional
        Your own table, in place of the study's default data.
    experiment : file, optional
        Settings that override `params.yaml`.
    overrides : list of str
        Single settings, as `KEY=VALUE`, that override both.
    name : str, optional
        The model's name; by default made from the study's and the files' names.
    columns : dict, optional
        From your tables' headers to Afterheat's.
    **tables : data frames or files
        Further tables that the study takes, such as the bias study's `cycles`.

    Returns
    -------
    Outcome
    """
    found, overrides = find_study(study), list(overrides)
    given = {role: table for role, table in {"data": data, **tables}.items() if table is not None}
    for role in given.keys() - {"data", *found.tables}:
        raise InputError(f"--{role}: the {study} study takes no {role} table.")
    experiment = existing_file(experiment) if experiment else None
    params = load_params(experiment, overrides)
    parallel = checked(ParallelSettings, params["parallel"], "parallel")
    settings = checked(found.settings, params[study], study)
    with ExitStack() as stack:
        files = {role: _as_file(table, role, stack) for role, table in given.items()}
        job = new_job(study, settings, params["seed"], files.pop("data", None), columns, **files)
        name = model_name(study, name, [job.data, experiment], bool(overrides or files or columns))
        for parent in (RESULTS, REPORTS):
            stack.enter_context(output_folder(parent / name).reserved())
        for path in filter(None, (job.data, experiment, *files.values())):
            existing_file(path)  # now refused if this run would overwrite it
        return _run_tracked(found, job, name, parallel)


def new_job(
    study: str,
    settings: S,
    seed: int,
    data: Path | None = None,
    columns: Mapping[str, str] | None = None,
    **tables: Path,
) -> Job[S]:
    """What `Study.run` takes. With it, a study runs without being tracked or stored."""
    generate = partial(default_data, study, settings, seed)
    return Job(study, settings, seed, generate, data, tables, columns or {})


def _run_tracked(study: Study[Any], job: Job[Any], name: str, where: ParallelSettings) -> Outcome:
    from afterheat.core.tracking.publishing import log_result
    from afterheat.core.tracking.runs import Run, open_run
    from afterheat.core.tracking.store import open_store

    with open_store() as client, open_run(client, job.study, name) as tracked:
        say(f"Running the {job.study} study as {name}")
        tracked.log_settings(settings_of(job))
        trials: list[Run] = []
        job.on_trial = lambda trial: trials.append(tracked.log_child(trial, "trial"))
        with using_workers(where.workers, where.scheduler):
            result = study.run(job)
        for role, path in {"data": job.data, **job.tables}.items():
            if path and path not in job.inputs:
                raise InputError(
                    f"--{role} {path}: this run of the {job.study} study has no use for it."
                )
        # Logged from a private copy, which a run of the same name cannot replace meanwhile.
        with output_folder(RESULTS / name).replacing() as folder:
            write_result(result, job, name, study.question, folder)
            log_result(tracked, folder, trials)
            metrics = read_json(folder / "metrics.json")
    for journal in job.journals:
        shutil.rmtree(journal, ignore_errors=True)
    return Outcome(name, result.answer, metrics, REPORTS / name, tracked.id)


def _as_file(table: Table, role: str, stack: ExitStack) -> Path:
    """A data frame is saved for the length of the run, so that it is hashed and read as a file."""
    if not isinstance(table, pd.DataFrame):
        return existing_file(table)
    if table.columns.has_duplicates:
        raise InputError(f"Two columns of the {role} table have the same name.")
    path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "frame", f"{role}.parquet")
    path.parent.mkdir()
    mixed = [name for name, kind in table.dtypes.items() if kind == "object"]
    table.astype(dict.fromkeys(mixed, "str")).rename(columns=str).to_parquet(path)
    return path


def publish() -> None:
    """Log and register the results under `results/<study>` that the store lacks.

    This is DVC's last stage. It also mends a model or a report that was deleted.
    """
    from afterheat.core.tracking.publishing import publish_result
    from afterheat.core.tracking.store import open_store

    with open_store() as client:
        for study in study_names():
            if not (RESULTS / study / "run.json").exists():
                continue
            if read_record(RESULTS / study) is None:
                raise InputError(f"{RESULTS / study / 'run.json'} is damaged, or not Afterheat's.")
            with output_folder(REPORTS / study).reserved(), tempfile.TemporaryDirectory() as copy:
                output_folder(RESULTS / study).copy_to(Path(copy))
                publish_result(client, Path(copy))


def model_name(study: str, chosen: str | None, files: list[Path | None], custom: bool) -> str:
    """The chosen name, or one made from the files' names, that displaces no built-in model."""
    parts = [study, *(slug(f.stem) or "file" for f in files if f), *(["custom"] if custom else [])]
    if chosen is None:
        # A name that ends so belongs to the paper's method.
        return re.sub("-paper$", "-paper-run", "-".join(parts))
    if not re.fullmatch(r"\w[\w.-]{0,99}", chosen):
        raise InputError(f"--name {chosen!r}: use up to 100 letters, digits, '_', '-' and '.'.")
    taken = chosen.lower() in (*study_names(), *_RESERVED) or chosen.lower().endswith("-paper")
    if taken and [chosen] != parts:
        raise InputError(f"--name {chosen} is kept for a built-in model or report. Choose another.")
    return chosen
