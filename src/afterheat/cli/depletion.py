"""`afterheat deplete` and `afterheat fetch`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from afterheat.cli.options import Columns, Cycles, File, Out, Overrides, column_map, workers_from
from afterheat.core.errors import InputError
from afterheat.core.files import not_read


class Evaluation(StrEnum):
    ENDF = "ENDF/B"
    JEFF = "JEFF"


class Dataset(StrEnum):
    CALORIMETRY = "calorimetry"


def deplete(
    file: File,
    cycles: Cycles = None,
    on: Annotated[
        str | None, typer.Option(metavar="DATE", help="The heat on this day, from discharge_date.")
    ] = None,
    total: Annotated[
        bool, typer.Option("--total", help="Give the table's total heat against time instead.")
    ] = False,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="As --total, and draw it in this file.")
    ] = None,
    gamma: Annotated[
        bool, typer.Option("--gamma", help="Add the gamma source by energy group.")
    ] = False,
    nuclides: Annotated[
        str, typer.Option(metavar="U235,Pu239", help="Add their mass, heat and activity; or `all`.")
    ] = "",
    evaluation: Annotated[
        Evaluation, typer.Option(case_sensitive=False, help="The yields and decay data.")
    ] = Evaluation.ENDF,
    draws: Annotated[
        int, typer.Option(min=0, help="Add two sampled standard deviations, from so many draws.")
    ] = 0,
    seed: Annotated[int, typer.Option(min=0, help="Of the draws.")] = 0,
    steps: Annotated[
        bool, typer.Option("--steps", help="Give k-infinity by burnup step instead.")
    ] = False,
    direct: Annotated[
        bool, typer.Option("--direct", help="Solve each assembly's own spectra, which is slower.")
    ] = False,
    column: Columns = None,
    overrides: Overrides = None,
    out: Out = None,
) -> None:
    """Decay heat of the assemblies in FILE with its 95% interval, by the built-in model."""
    from afterheat import depletion
    from afterheat.core.tables import write_table
    from afterheat.depletion.pool import figure_format

    total = total or figure is not None
    if steps + total + bool(nuclides or draws or gamma) > 1:
        raise InputError(
            "--steps and --total each give a table of their own, which takes no --nuclides, "
            "--gamma or --draws."
        )
    if figure:
        figure_format(figure)
    wanted = [name.strip() for name in nuclides.split(",") if name.strip()]
    model: dict[str, Any] = {"evaluation": evaluation.value, "columns": column_map(column)}
    more: dict[str, Any] = {"nuclides": wanted, "gamma": gamma, "draws": draws, "seed": seed}
    with workers_from(overrides), not_read(*filter(None, [figure])):
        if steps:
            result = depletion.k_infinity_by_step(file, cycles, **model)
        elif total:
            result = depletion.pool_heat(file, cycles, on=on, direct=direct, **model)
        else:
            result = depletion.deplete(file, cycles, on=on, direct=direct, **model, **more)
    if figure:
        depletion.plot_pool_heat(result, figure)
    write_table(result, out)


def fetch(name: Annotated[Dataset, typer.Argument(metavar="NAME")], out: Out = None) -> None:
    """Public data, pinned by checksum. `calorimetry`: measured decay heat, as benchmarks."""
    from afterheat.core.tables import write_table
    from afterheat.depletion.calorimetry import fetch_calorimetry

    write_table({Dataset.CALORIMETRY: fetch_calorimetry}[name](), out)


def register(app: typer.Typer) -> None:
    app.command()(deplete)
    app.command()(fetch)
