"""`afterheat leak-rate` and `afterheat leak-test`."""

from pathlib import Path
from typing import Annotated

import typer

from afterheat.cli.options import Columns, Experiment, File, Out, Overrides, column_map

History = Annotated[
    list[Path] | None,
    typer.Option(
        "--history", metavar="FILE", help="An earlier log of this plant; repeatable, oldest first."
    ),
]
Folder = Annotated[
    Path | None,
    typer.Option(
        "--report",
        metavar="DIR",
        help="Where the figure and the report go; by default reports/COMMAND-NAME.",
    ),
]


def leak_rate(
    file: File,
    history: History = None,
    overrides: Overrides = None,
    experiment: Experiment = None,
    columns: Columns = None,
    out: Out = None,
    report: Folder = None,
) -> None:
    """Estimate a containment's leak rate from its monitoring log, day by day."""
    from afterheat.core.settings import load_settings
    from afterheat.core.tables import write_table
    from afterheat.leakage import monitor
    from afterheat.leakage.settings import Settings

    settings = load_settings("leakage", Settings, experiment, overrides or ())
    folder = report or Path("reports", f"leak-rate-{file.stem}")
    days = monitor.leak_rate(
        file, settings, history or [], columns=column_map(columns), report=folder
    )
    write_table(days, out)


def leak_test(
    file: File,
    overrides: Overrides = None,
    experiment: Experiment = None,
    columns: Columns = None,
    out: Out = None,
    report: Folder = None,
) -> None:
    """Evaluate a containment's integrated leak-rate test, hour by hour."""
    from afterheat.core.settings import load_settings
    from afterheat.core.tables import write_table
    from afterheat.leakage import pressure_test
    from afterheat.leakage.settings import Settings

    settings = load_settings("leakage", Settings, experiment, overrides or ())
    folder = report or Path("reports", f"leak-test-{file.stem}")
    hours = pressure_test.leak_test(file, settings, columns=column_map(columns), report=folder)
    write_table(hours, out)


def register(app: typer.Typer) -> None:
    app.command("leak-rate")(leak_rate)
    app.command("leak-test")(leak_test)
