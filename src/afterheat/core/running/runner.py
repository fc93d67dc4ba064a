"""Running a study. `make run`, `dvc repro`, `mlflow run`, the CLI and Python all end up here."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from afterheat.core.errors import InputError
from afterheat.core.files import existing_file, json_md5, read_json
from afterheat.core.messages import say, warn
from afterheat.core.parallel import using_workers
from afterheat.core.results.folder import RESULTS, output_folder, settings_of, slug, write_result
from afterheat.core.results.report import REPORTS, read_record
from afterheat.core.running.datasets import default_data
from afterheat.core.settings import ParallelSettings, default_params, load_params
from afterheat.core.study.contract import find_study, study_names
from afterheat.core.study.job import Job
from afterheat.core.study.sections import S, checked
from afterheat.core.tables import ColumnMap, header_map
from afterheat.core.workspace import stage_results

Table: TypeAlias = pd.DataFrame | Path | str
Methods: TypeAlias = Any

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
    columns: ColumnMap = None,
    method: Methods = None,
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
    columns : dict or file, optional
        From your tables' headers to Afterheat's.
    method : estimator, optional
        Your own, to compare on the study's folds: a scikit-learn estimator or a Lightning module,
        or `"MODULE:NAME"`; or a list of those, or a dict by name. It is never registered.
    **tables : data frames or files
        Further tables that the study takes, such as the bias study's `cycles`.

    Returns
    -------
    Outcome
    """
    with prepared(study, data, experiment, overrides, name, columns, method, tables) as plan:
        return run_tracked(plan)


@dataclass(frozen=True)
class Plan:
    """A checked run. It has a report of its own if other runs may share its model's name."""

    job: Job[Any]
    name: str
    report: str
    parallel: ParallelSettings


@contextmanager
def prepared(
    study: str,
    data: Table | None,
    experiment: Path | str | None,
    overrides: Iterable[str],
    name: str | None,
    columns: ColumnMap,
    method: Methods,
    tables: Mapping[str, Table | None],
    own_report: bool = False,
) -> Iterator[Plan]:
    """Check all that `run` was given, and that its folders are free, before any work."""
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
        job.own_methods = _own_methods(study, method)
        custom = bool(overrides or files or job.columns or job.own_methods)
        report = model = model_name(study, name, [job.data, experiment], custom)
        if own_report or (custom and name is None):
            changes = [settings_of(job), [*job.own_methods], [file.name for file in files.values()]]
            report = f"{model}-{json_md5(changes)[:6]}"
        for folder in (RESULTS / model, REPORTS / model, REPORTS / report):
            stack.enter_context(output_folder(folder).reserved())
        for path in filter(None, (job.data, experiment, *files.values())):
            existing_file(path)  # now refused if this run would overwrite it
        yield Plan(job, model, report, parallel)


def _own_methods(study: str, method: Methods) -> dict[str, Any]:
    if method is None or (isinstance(method, list | tuple | Mapping) and not method):
        return {}
    from afterheat.core.statistics.own_methods import as_estimator, imported

    if not find_study(study).takes_methods:
        raise InputError(f"--method: the {study} study compares no estimators.")
    if not isinstance(method, Mapping):
        listed = method if isinstance(method, list | tuple) else [method]
        names = [
            m if isinstance(m, str) else getattr(m, "__name__", type(m).__name__) for m in listed
        ]
        if len(set(names)) < len(names):
            raise InputError("Two methods have the same name. Give them as a dict, by name.")
        method = dict(zip(names, listed, strict=True))
    # The prefix keeps them apart from the built-in methods, whatever they are called.
    return {
        f"your {name}": as_estimator(name, imported(each) if isinstance(each, str) else each)
        for name, each in method.items()
    }


def new_job(
    study: str,
    settings: S,
    seed: int,
    data: Path | None = None,
    columns: ColumnMap = None,
    **tables: Path,
) -> Job[S]:
    """What `Study.run` takes. With it, a study runs without being tracked or stored."""
    generate = partial(default_data, study, settings, seed)
    return Job(study, settings, seed, generate, data, tables, header_map(columns))


def run_tracked(plan: Plan, tags: Mapping[str, str] | None = None) -> Outcome:
    """Do the work, with these further tags on its MLflow run."""
    from afterheat.core.tracking.publishing import log_result
    from afterheat.core.tracking.runs import Run, open_run
    from afterheat.core.tracking.store import open_store

    job, study = plan.job, find_study(plan.job.study)
    with open_store() as client, open_run(client, job.study, plan.name, tags) as tracked:
        say(f"Running the {job.study} study as {plan.name}")
        tracked.log_settings(settings_of(job))
        trials: dict[str, Run] = {}
        job.on_trial = lambda trial: trials.update({trial.name: tracked.log_child(trial, "trial")})
        with using_workers(plan.parallel.workers, plan.parallel.scheduler):
            result = study.run(job)
        for role, path in {"data": job.data, **job.tables}.items():
            if path and path not in job.inputs:
                raise InputError(
                    f"--{role} {path}: this run of the {job.study} study has no use for it."
                )
        if left := job.own_methods.keys() - {each.name for each in result.methods}:
            warn(f"This run had no folds on which to compare {', '.join(sorted(left))}.")
        about = {"name": plan.name, "report": plan.report, "changed": changed_settings(job)}
        about |= {"question": study.question, "paper": study.paper}
        # Logged from a private copy, which a run of the same name cannot replace meanwhile.
        with output_folder(RESULTS / plan.name).replacing() as folder:
            write_result(result, job, about, folder)
            log_result(tracked, folder, trials)
            metrics = read_json(folder / "metrics.json")
    for journal in job.journals:
        shutil.rmtree(journal, ignore_errors=True)
    return Outcome(plan.name, result.answer, metrics, REPORTS / plan.report, tracked.id)


def changed_settings(job: Job[Any]) -> dict[str, Any]:
    """Those that are not the package's defaults."""
    params = default_params()
    block = checked(type(job.settings), params[job.study])
    usual = settings_of(new_job(job.study, block, params["seed"]))
    return {key: value for key, value in settings_of(job).items() if usual.get(key) != value}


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
    """Log and register the results of the pipeline's stages that the store lacks.

    This is DVC's last stage. It also mends a model or a report that was deleted.
    """
    from afterheat.core.tracking.publishing import publish_result
    from afterheat.core.tracking.store import open_store

    with open_store() as client:
        for name in dict.fromkeys([*study_names(), *stage_results()]):
            if not (RESULTS / name / "run.json").exists():
                continue
            if read_record(RESULTS / name) is None:
                raise InputError(f"{RESULTS / name / 'run.json'} is damaged, or not Afterheat's.")
            with output_folder(REPORTS / name).reserved(), tempfile.TemporaryDirectory() as copy:
                output_folder(RESULTS / name).copy_to(Path(copy))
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
