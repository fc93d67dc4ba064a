"""`afterheat uq` and `afterheat suggest`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from afterheat.cli.options import Columns, Experiment, File, ModelName, Out, Overrides, column_map
from afterheat.core.errors import InputError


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
    on: Annotated[
        str | None, typer.Option(metavar="DATE", help="Count discharge_date to this day.")
    ] = None,
    experiment: Experiment = None,
    overrides: Overrides = None,
    columns: Columns = None,
    out: Out = None,
) -> None:
    """Carry the inputs' uncertainty through a surrogate, for every row of a table.

    Give distributions and correlations under surrogate.uq, in an --experiment file or by --set.
    """
    from afterheat import surrogate
    from afterheat.core.settings import load_params
    from afterheat.core.study.sections import checked
    from afterheat.core.tables import write_table

    shorthand = [] if draws is None else [f"surrogate.uq.draws={draws}"]
    params = load_params(experiment, [*(overrides or ()), *shorthand])
    table = surrogate.uq(
        model,
        file,
        outputs=[name.strip() for name in outputs.split(",") if name.strip()],
        settings=checked(surrogate.Settings, params["surrogate"], "surrogate").uq,
        sobol=sobol,
        total=total,
        on=on,
        seed=params["seed"],
        columns=column_map(columns),
    )
    write_table(table, out)


def suggest(
    model: Annotated[
        str | None, typer.Argument(metavar="[MODEL]", help="A surrogate, or a viscosity model.")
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
    """The next rows worth simulating, or melts worth measuring; or a first design from --ranges."""
    from afterheat import open_model, surrogate, viscosity
    from afterheat.core.settings import load_params
    from afterheat.core.tables import write_table

    seed = load_params(overrides=overrides or ())["seed"]
    opened: Any = None if model is None else open_model(model)
    if opened is None or isinstance(opened, surrogate.Surrogate):
        table = surrogate.suggest(opened, rows, ranges, seed=seed, columns=column_map(columns))
    elif isinstance(opened, viscosity.ViscosityModel):
        table = viscosity.suggest(opened, rows, ranges, seed=seed, columns=column_map(columns))
    else:
        raise InputError(f"{model} is neither a surrogate nor a viscosity model.")
    write_table(table, out)
