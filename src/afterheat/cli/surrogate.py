"""`afterheat uq` and `afterheat suggest`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from afterheat.cli.options import Columns, Experiment, File, ModelName, Out, Overrides, column_map
from afterheat.core.errors import InputError

if TYPE_CHECKING:
    from afterheat.surrogate.model import Surrogate


def register(app: typer.Typer) -> None:
    app.command()(uq)
    app.command()(suggest)


def uq(
    model: ModelName,
    file: File,
    outputs: Annotated[
        str, typer.Option(metavar="A,B", help="Only these outputs.", show_default=False)
    ] = "",
    draws: Annotated[int | None, typer.Option(help="Short for --set surrogate.uq.draws=N.")] = None,
    sobol: Annotated[bool, typer.Option("--sobol", help="Give Sobol' indices instead.")] = False,
    total: Annotated[bool, typer.Option("--total", help="Give the sum over all rows.")] = False,
    experiment: Experiment = None,
    overrides: Overrides = None,
    columns: Columns = None,
    out: Out = None,
) -> None:
    """Carry the inputs' uncertainty through a surrogate, for every row of a table.

    Give distributions and correlations under surrogate.uq, in an --experiment file or by --set.
    """
    from afterheat.core.settings import load_params
    from afterheat.core.study.sections import checked
    from afterheat.core.tables import read_table, write_table
    from afterheat.surrogate.settings import Settings
    from afterheat.surrogate.uq import Propagation

    if sobol and total:
        raise InputError("Choose one of --sobol and --total.")
    shorthand = [] if draws is None else [f"surrogate.uq.draws={draws}"]
    params = load_params(experiment, [*(overrides or ()), *shorthand])
    settings = checked(Settings, params["surrogate"], "surrogate").uq
    surrogate = _open_surrogate(model)
    table = read_table(file, surrogate.schema, column_map(columns))
    names = [name.strip() for name in outputs.split(",") if name.strip()]
    study = Propagation(surrogate, table, settings, params["seed"], names)
    write_table(study.sobol() if sobol else study.total() if total else study.by_row(), out)


def suggest(
    model: Annotated[
        str | None, typer.Argument(metavar="[MODEL]", help="A surrogate's name or URI.")
    ] = None,
    rows: Annotated[int, typer.Option(min=1, help="How many rows to suggest.")] = 20,
    ranges: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of name, low, high and, if wanted, scale."),
    ] = None,
    overrides: Overrides = None,
    columns: Columns = None,
    out: Out = None,
) -> None:
    """The next rows worth simulating for a surrogate, or a first design from --ranges alone."""
    from afterheat.core.settings import load_params
    from afterheat.core.tables import read_table, write_table
    from afterheat.surrogate import design

    seed = load_params(overrides=overrides or ())["seed"]
    spans = read_table(ranges, design.RANGES, column_map(columns)) if ranges else None
    if model is not None:
        write_table(design.suggest(_open_surrogate(model), rows, seed, spans), out)
    elif spans is not None:
        write_table(design.first_design(spans, rows, seed), out)
    else:
        raise InputError("Name a MODEL, or give --ranges FILE for a first design.")


def _open_surrogate(name: str) -> Surrogate:
    from afterheat.core.tracking.registry import open_model
    from afterheat.surrogate.model import Surrogate

    model = open_model(name)
    if not isinstance(model, Surrogate):
        raise InputError(f"{name} was not made by the surrogate study, as this command needs.")
    return model
