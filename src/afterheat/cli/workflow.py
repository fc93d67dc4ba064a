"""The commands that every study shares."""

from pathlib import Path
from typing import Annotated, Any

import typer

import afterheat
from afterheat.cli.options import (
    Columns,
    Cycles,
    Experiment,
    File,
    ModelName,
    Out,
    Overrides,
    column_map,
)
from afterheat.core.errors import InputError
from afterheat.core.messages import say

StudyName = Annotated[
    str,
    typer.Argument(
        metavar="STUDY", help="bias, surrogate, bram, viscosity, leakage or an added one."
    ),
]
Data = Annotated[Path | None, typer.Option("--data", metavar="FILE", help="Your own table.")]
Name = Annotated[str | None, typer.Option("--name", metavar="MODEL", help="The model's name.")]
OwnMethods = Annotated[
    list[str] | None,
    typer.Option("--method", metavar="MODULE:NAME", help="Your estimator, to compare; repeatable."),
]


def run(
    context: typer.Context,
    study: Annotated[
        str, typer.Argument(help="bias, surrogate, bram, viscosity, leakage, an added one, or all.")
    ],
    data: Data = None,
    experiment: Experiment = None,
    overrides: Overrides = None,
    name: Name = None,
    cycles: Cycles = None,
    columns: Columns = None,
    method: OwnMethods = None,
) -> None:
    """Run a study: log it to MLflow, register its model and write its report."""
    import os

    import pandas as pd

    from afterheat.core.study.contract import study_names
    from afterheat.core.tables import write_table

    if study == "all":
        if data or name or cycles or column_map(columns) or method:
            raise InputError("--data, --name, --cycles, --column and --method need one study.")
        os.environ.pop("MLFLOW_RUN_ID", None)  # five studies cannot share one run
    settings = [*(overrides or ()), *_settings_given_as_options(context.args)]
    rows = []
    for each in study_names() if study == "all" else [study]:
        outcome = afterheat.run(
            each,
            data,
            experiment,
            settings,
            name,
            columns=column_map(columns),
            method=method,
            cycles=cycles,
        )
        rows.append((outcome.model, outcome.report / "report.html", outcome.answer))
    write_table(pd.DataFrame(rows, columns=["model", "report", "answer"]))


def _settings_given_as_options(words: list[str]) -> list[str]:
    """`mlflow run -P seed=1` arrives as `--seed 1`."""
    keys, values = words[::2], words[1::2]
    if len(keys) != len(values) or not all(key.startswith("--") for key in keys):
        raise InputError(f"Unexpected arguments: {' '.join(words)}. See `afterheat run --help`.")
    return [f"{key[2:]}={value}" for key, value in zip(keys, values, strict=True)]


def sweep(
    study: StudyName,
    over: Annotated[
        list[str], typer.Option(metavar="KEY=A,B", help="A setting and its values; repeatable.")
    ],
    data: Data = None,
    experiment: Experiment = None,
    overrides: Overrides = None,
    name: Name = None,
    cycles: Cycles = None,
    columns: Columns = None,
    method: OwnMethods = None,
) -> None:
    """Run a study for each combination of settings, and compare them."""
    from afterheat.core.settings import parse_override
    from afterheat.core.tables import write_table

    if lacking := [each for each in over if "=" not in each]:
        raise InputError(f"--over takes KEY=A,B, not {lacking[0]!r}.")
    values = dict(parse_override(f"{each.replace('=', '=[', 1)}]") for each in over)
    if len(values) < len(over):
        raise InputError("--over names a setting twice. Give its values together: KEY=A,B.")
    options: dict[str, Any] = {"columns": column_map(columns), "method": method, "cycles": cycles}
    done = afterheat.sweep(study, values, data, experiment, overrides or (), name, **options)
    say(f"{done.answer}\nReport: {done.report / 'report.html'}")
    write_table(done.table)


def add(
    study: StudyName,
    name: Annotated[str, typer.Option(help="The name of the stage and of its model.")],
    data: Data = None,
    experiment: Experiment = None,
    overrides: Overrides = None,
    cycles: Cycles = None,
    columns: Columns = None,
    method: OwnMethods = None,
) -> None:
    """Add a run to the DVC pipeline, and put its tables under DVC."""
    options: dict[str, Any] = {
        "columns": column_map(columns),
        "method": method or (),
        "cycles": cycles,
    }
    afterheat.add_stage(study, name, data, experiment, overrides or (), **options)
    say(f"Added the stage {name}. Run it with `dvc repro {name}`.")


def rerun(
    run_id: Annotated[str, typer.Argument(metavar="RUN_ID", help="From MLflow, or the report.")],
    data: Data = None,
    cycles: Cycles = None,
    method: OwnMethods = None,
) -> None:
    """Repeat a recorded run, and list what differs in data, code, versions and metrics."""
    from afterheat.core.tables import write_table

    done = afterheat.rerun(run_id, data, method=method, cycles=cycles)
    kinds = ", ".join(done.differences["kind"].unique()) or "nothing"
    say(f"What differs: {kinds}.\nReport: {done.outcome.report / 'report.html'}")
    write_table(done.differences)


def promote(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A registered name.")],
    version: Annotated[int, typer.Argument(metavar="VERSION")],
    reason: Annotated[str, typer.Option(help="Kept with the version.")] = "",
) -> None:
    """Make a version the champion, or roll back to one."""
    afterheat.promote(model, version, reason)


def predict(
    model: ModelName,
    file: File,
    out: Out = None,
    options: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="One of the model's options; repeatable."),
    ] = None,
    cycles: Cycles = None,
    columns: Columns = None,
    on: Annotated[str | None, typer.Option(metavar="DATE", help="The date of the heat.")] = None,
) -> None:
    """Add a model's predictions and 95% intervals to a table."""
    from afterheat.core.settings import parse_override
    from afterheat.core.tables import read_table, write_table

    # A setting may be written with its study in front, as it is for `run`.
    chosen = {key.rpartition(".")[2]: value for key, value in map(parse_override, options or ())}
    if on:
        chosen["on"] = on
    if cycles:
        from afterheat.depletion.schemas import CYCLES

        chosen["cycles"] = read_table(cycles, CYCLES, column_map(columns))
    write_table(afterheat.predict(model, file, column_map(columns), **chosen), out)


def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Make a workspace in which `dvc repro` and `mlflow run` work."""
    afterheat.init(folder)
    say(f"Made the workspace {folder}. In it, run `dvc repro` or `afterheat run STUDY`.")


def ui(port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Serve the MLflow UI on loopback."""
    afterheat.ui(port)


def summary() -> None:
    """Print each report's answer."""
    print(afterheat.summary())


def make_data(study: str) -> None:
    """Generate a study's default data under data/ (a DVC stage)."""
    afterheat.make_data(study)


def publish() -> None:
    """Log the pipeline's results that the store lacks (a DVC stage)."""
    afterheat.publish()


def code_hash() -> None:
    """Print a hash of the installed code (a DVC stage)."""
    print(afterheat.code_hash())


def register(app: typer.Typer) -> None:
    app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(run)
    for command in (
        predict,
        sweep,
        add,
        rerun,
        promote,
        summary,
        ui,
        init,
        make_data,
        publish,
        code_hash,
    ):
        app.command()(command)
