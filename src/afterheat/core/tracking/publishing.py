"""From a result folder to the MLflow store and `reports/`."""

import shutil
from pathlib import Path

from mlflow import MlflowClient

from afterheat.core.files import folder_md5, read_json
from afterheat.core.messages import say
from afterheat.core.results.folder import MODELS, output_folder
from afterheat.core.results.report import REPORTS, write_index
from afterheat.core.study.result import Method
from afterheat.core.tracking.registry import is_current, register
from afterheat.core.tracking.runs import Run, open_run


def log_result(run: Run, folder: Path, trials: list[Run]) -> None:
    """Fill a run whose `trials` are logged already, register its models, and show its report."""
    record = read_json(folder / "run.json")
    origin = {"afterheat.data": record["origin"]}
    timings = {f"time.{key}": value for key, value in read_json(folder / "timings.json").items()}
    run.log_settings(record["settings"])
    run.log_data(record["inputs"])
    run.log(
        read_json(folder / "metrics.json") | timings,
        tags={"afterheat.study": record["study"], "mlflow.note.content": _plain(record["answer"])},
    )
    methods = [run.log_child(Method(**method), "method") for method in record["methods"]]
    for each in (run, *trials, *methods):
        each.log(tags=origin)
    run.log_files(folder)
    _register_models(run, folder)
    _replace_report(folder, record["name"])
    # Last, so that a run cut short never passes for a published one.
    run.log(tags={"afterheat.result_md5": folder_md5(folder)})


def publish_result(client: MlflowClient, folder: Path) -> None:
    """Log a finished result, unless the store has it already."""
    record = read_json(folder / "run.json")
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    same = f"tags.`afterheat.result_md5` = '{folder_md5(folder)}'"
    if found := client.search_runs(experiments, same, max_results=1):
        _replace_report(folder, record["name"])
        models = record["models"].items()
        if not all(is_current(client, n, folder / MODELS / n, held_out) for n, held_out in models):
            _register_models(Run(client, found[0].info.run_id, found[0].info.experiment_id), folder)
        return
    with open_run(client, record["study"], record["name"]) as run:
        log_result(run, folder, [run.log_child(Method(**t), "trial") for t in record["trials"]])


def _register_models(run: Run, folder: Path) -> None:
    record = read_json(folder / "run.json")
    for name, held_out in record["models"].items():
        say(register(run, name, folder / MODELS / name, held_out, record["origin"]))


def _replace_report(folder: Path, name: str) -> None:
    with output_folder(REPORTS / name).replacing() as fresh:
        for file in filter(Path.is_file, folder.iterdir()):
            shutil.copyfile(file, fresh / file.name)
    write_index()


def _plain(text: str) -> str:
    """The UI renders a run's note as Markdown, and the answer may quote a user's text."""
    return "".join(f"\\{character}" if character in "\\`*[]<>" else character for character in text)
