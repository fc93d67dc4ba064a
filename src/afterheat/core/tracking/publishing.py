"""From a result folder to the MLflow store and `reports/`."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mlflow import MlflowClient

from afterheat.core.files import folder_md5, read_json
from afterheat.core.results.folder import MODELS, output_folder
from afterheat.core.results.report import REPORTS, report_name, sign_report, write_index
from afterheat.core.study.result import Method
from afterheat.core.tracking.registry import is_current, register
from afterheat.core.tracking.runs import Run, markdown_text, open_run
from afterheat.core.tracking.store import ui_link

_ROLE = "afterheat.role"


def log_result(run: Run, folder: Path, trials: Mapping[str, Run]) -> None:
    """Fill a run whose `trials` are logged already, register its models, and show its report."""
    record = read_json(folder / "run.json")
    origin = {"afterheat.data": record["origin"]}
    timings = {f"time.{key}": value for key, value in read_json(folder / "timings.json").items()}
    note = markdown_text(record["answer"])
    run.log_settings(record["settings"])
    run.log_data(record["inputs"])
    run.log(
        read_json(folder / "metrics.json") | timings,
        tags=origin | {"afterheat.study": record["study"], "mlflow.note.content": note},
    )
    for method in record["methods"]:
        role = {_ROLE: _role_of(method["name"], record)}
        run.log_child(Method(**method), "method").log(tags=origin | role)
    for name, trial in trials.items():
        best = name in record.get("best_trials", ())
        trial.log(tags=origin | {_ROLE: "best trial" if best else "trial"})
    _register_models(run, folder)
    show_report(run, folder)
    # Last, so that a run cut short never passes for a published one.
    run.log(tags={"afterheat.result_md5": folder_md5(folder)})


def _role_of(method: str, record: Mapping[str, Any]) -> str:
    if method in record.get("own_methods", ()):
        return "user's"
    return "default" if method == "default" else "paper's" if "paper" in method else "baseline"


def publish_result(client: MlflowClient, folder: Path) -> None:
    """Log a finished result unless the store has it, and put back whatever of it was deleted."""
    record = read_json(folder / "run.json")
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    same = f"tags.`afterheat.result_md5` = '{folder_md5(folder)}'"
    if found := client.search_runs(experiments, same, max_results=1):
        run = Run(client, found[0].info.run_id, found[0].info.experiment_id)
        models = record["models"].items()
        if not all(is_current(client, n, folder / MODELS / n, held_out) for n, held_out in models):
            _register_models(run, folder)
        show_report(run, folder)
        return
    with open_run(client, record["study"], record["name"]) as run:
        trials = {t["name"]: run.log_child(Method(**t), "trial") for t in record["trials"]}
        log_result(run, folder, trials)


def _register_models(run: Run, folder: Path) -> None:
    record = read_json(folder / "run.json")
    for name, held_out in record["models"].items():
        version = register(run, name, folder / MODELS / name, held_out, record["origin"])
        if name == record["name"]:
            run.log(tags={"afterheat.model_version": version})


def show_report(run: Run, folder: Path) -> None:
    """Put a result's files in its run and under `reports/`, with the run named in the report."""
    record, tags = read_json(folder / "run.json"), run.client.get_run(run.id).data.tags
    dirty = ", with changes" if tags.get("mlflow.source.git.dirty") == "True" else ""
    about = {
        "Afterheat release": tags.get("version.afterheat", "unknown"),
        "Workspace's commit": tags.get("mlflow.source.git.commit", "none") + dirty,
        "MLflow run": run.id,
    }
    link = ui_link(run.client, f"experiments/{run.experiment}/runs/{run.id}")
    with tempfile.TemporaryDirectory() as scratch:
        shown = Path(scratch)
        for file in folder.glob("[!.]*.*"):
            shutil.copyfile(file, shown / file.name)
        sign_report(shown / "report.html", about, link)
        if not run.files() >= {file.name for file in shown.iterdir()}:
            run.log_files(shown)
        for name in {record["name"], report_name(record)}:
            with output_folder(REPORTS / name).replacing() as fresh:
                shutil.copytree(shown, fresh, dirs_exist_ok=True)
    write_index()
