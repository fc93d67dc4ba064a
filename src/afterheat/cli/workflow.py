"""The commands that every study shares."""

from pathlib import Path
from typing import Annotated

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


def run(
    context: typer.Context,
    study: Annotated[
        str, typer.Argument(help="bias, surrogate, bram, viscosity, leakage, an added one, or all.")
    ],
    data: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own table.")] = None,
    experiment: Experiment = None,
    overrides: Overrides = None,
    name: Annotated[str | None, typer.Option(metavar="MODEL", help="The model's name.")] = None,
    cycles: Cycles = None,
    columns: Columns = None,
) -> None:
    """Run a study: log it to MLflow, register its model and write its report."""
    import os

    import pandas as pd

    from afterheat.core.study.contract import study_names
    from afterheat.core.tables import write_table

    if study == "all":
        if data or name or cycles or columns:
            raise InputError("--data, --name, --cycles and --column need one study, not all.")
        os.environ.pop("MLFLOW_RUN_ID", None)  # five studies cannot share one run
    settings = [*(overrides or ()), *_settings_given_as_options(context.args)]
    rows = []
    for each in study_names() if study == "all" else [study]:
        outcome = afterheat.run(
            each, data, experiment, settings, name, columns=column_map(columns), cycles=cycles
        )
        rows.append((outcome.model, outcome.report / "report.html", outcome.answer))
    write_table(pd.DataFrame(rows, columns=["model", "report", "answer"]))


def _settings_given_as_options(words: list[str]) -> list[str]:
    """`mlflow run -P seed=1` arrives as `--seed 1`."""
    keys, values = words[::2], words[1::2]
    if len(keys) != len(values) or not all(key.startswith("--") for key in keys):
        raise InputError(f"Unexpected arguments: {' '.join(words)}. See `afterheat run --help`.")
    return [f"{key[2:]}={value}" for key, value in zip(keys, values, strict=True)]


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
) -> None:
    """Add a model's predictions and 95% intervals to a table."""
    from afterheat.core.settings import parse_override
    from afterheat.core.tables import read_table, write_table

    # A setting may be written with its study in front, as it is for `run`.
    chosen = {key.rpartition(".")[2]: value for key, value in map(parse_override, options or ())}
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
    """Log the built-in studies' results that the store lacks (a DVC stage)."""
    afterheat.publish()


def code_hash() -> None:
    """Print a hash of the installed code (a DVC stage)."""
    print(afterheat.code_hash())


def register(app: typer.Typer) -> None:
    app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(run)
    for command in (predict, summary, ui, init, make_data, publish, code_hash):
        app.command()(command)
