"""The command for other codes' output."""

from pathlib import Path
from typing import Annotated

import typer

from afterheat.cli.options import Out


def convert(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    nuclides: Annotated[str, typer.Option(help="Only these, such as U235,Cs-137.")] = "",
    material: Annotated[str | None, typer.Option(help="Only this material.")] = None,
    out: Out = None,
) -> None:
    """Turn the depletion output of OpenMC, Serpent or ORIGEN into a table."""
    from afterheat.conversion.table import convert
    from afterheat.core.tables import write_table

    write_table(convert(files, filter(None, nuclides.split(",")), material), out)


def register(app: typer.Typer) -> None:
    app.command()(convert)
