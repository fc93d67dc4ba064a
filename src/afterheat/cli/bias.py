"""Commands on a registered bias model."""

from pathlib import Path
from typing import Annotated

import typer

from afterheat import bias
from afterheat.cli.options import Columns, Cycles, File, ModelName, Out, column_map

AllowSimulated = Annotated[
    bool, typer.Option("--allow-simulated", help="Give bounds from a simulated campaign.")
]
Extrapolate = Annotated[
    bool, typer.Option("--extrapolate", help="Use bounds outside the area of applicability too.")
]
On = Annotated[
    str | None,
    typer.Option("--on", metavar="DATE", help="The day for which FILE's cooling is counted."),
]
Report = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="For the reviewer's page; by default under reports/."),
]


def cask(
    model: ModelName,
    file: File,
    limit_W: Annotated[
        float | None,
        typer.Option("--limit-W", "--limit", help="Each cask's limit, unless FILE has limit_W."),
    ] = None,
    extrapolate: Extrapolate = False,
    allow_simulated: AllowSimulated = False,
    on: On = None,
    report: Report = None,
    out: Out = None,
    cycles: Cycles = None,
    columns: Columns = None,
) -> None:
    """Bound each cask's total heat, and find the cooling that brings it within a limit."""
    from afterheat.core.tables import write_table

    totals = bias.cask_totals(
        model,
        file,
        limit_W,
        cycles,
        allow_simulated,
        extrapolate=extrapolate,
        on=on,
        columns=column_map(columns),
        report=report or Path("reports", f"cask-{file.stem}"),
    )
    write_table(totals, out)


def load(
    model: ModelName,
    file: File,
    casks: Annotated[
        Path, typer.Option(metavar="FILE", help="The casks, with a row for each zone.")
    ],
    extrapolate: Extrapolate = False,
    allow_simulated: AllowSimulated = False,
    on: On = None,
    report: Report = None,
    out: Out = None,
    cycles: Cycles = None,
    columns: Columns = None,
) -> None:
    """Plan which assemblies go into which casks and zones, within every limit at 95/95."""
    from afterheat.core.tables import write_table

    plan = bias.plan_loading(
        model,
        file,
        casks,
        cycles,
        extrapolate=extrapolate,
        allow_simulated=allow_simulated,
        on=on,
        columns=column_map(columns),
        report=report or Path("reports", f"load-{file.stem}"),
    )
    write_table(plan, out)


def measure_next(
    model: ModelName,
    file: File,
    count: Annotated[int, typer.Option(min=1, max=1000, help="How many to choose.")] = 10,
    on: On = None,
    out: Out = None,
    cycles: Cycles = None,
    columns: Columns = None,
) -> None:
    """Rank the assemblies whose measurement would most sharpen the bounds on all of them."""
    from afterheat.core.tables import write_table

    picks = bias.measure_next(model, file, count, cycles, on=on, columns=column_map(columns))
    write_table(picks, out)


def register(app: typer.Typer) -> None:
    for command in (cask, load, measure_next):
        app.command()(command)
