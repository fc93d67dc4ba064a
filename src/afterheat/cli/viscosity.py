"""`afterheat glass`: questions for a registered viscosity model."""

from pathlib import Path
from typing import Annotated, Any

import typer

from afterheat.cli.options import Columns, Experiment, File, ModelName, Out, Overrides, column_map
from afterheat.core.errors import InputError

glass = typer.Typer(
    help="Curves, temperatures, VFT, oxide effects, pouring and waste loading.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


def register(app: typer.Typer) -> None:
    app.add_typer(glass, name="glass")


def _answer(
    tool: str, model: str, file: Path, columns: list[str] | None, out: Path | None, *arguments: Any
) -> None:
    from afterheat import viscosity
    from afterheat.core.tables import write_table

    answer = getattr(viscosity, tool)(model, file, *arguments, columns=column_map(columns))
    write_table(answer, out)


@glass.command()
def curve(
    model: ModelName,
    file: File,
    start: Annotated[float, typer.Option("--from", metavar="°C")] = 900,
    end: Annotated[float, typer.Option("--to", metavar="°C")] = 1300,
    step: Annotated[float, typer.Option(min=0.1, metavar="°C")] = 25,
    columns: Columns = None,
    out: Out = None,
) -> None:
    """Each glass's viscosity over a range of temperatures."""
    if not 0 <= (end - start) / step <= 100_000:
        raise InputError("--to must lie at or above --from, and within 100,000 steps of it.")
    temperatures = [round(start + step * i, 6) for i in range(int((end - start) / step + 1e-9) + 1)]
    _answer("curves", model, file, columns, out, temperatures)


@glass.command()
def temperature(
    model: ModelName,
    file: File,
    viscosity: Annotated[list[float], typer.Option(metavar="PA_S", help="In Pa·s; repeatable.")],
    columns: Columns = None,
    out: Out = None,
) -> None:
    """The temperature at which each glass has a given viscosity."""
    _answer("temperature_at", model, file, columns, out, viscosity)


@glass.command()
def vft(
    model: ModelName,
    file: File,
    between: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="°C °C", help="The range to fit; by default 10¹² to 1 Pa·s."),
    ] = None,
    columns: Columns = None,
    out: Out = None,
) -> None:
    """Coefficients of log10(η / Pa·s) = A + B / (T − T0), with T in °C."""
    _answer("vft_coefficients", model, file, columns, out, between)


@glass.command()
def effects(
    model: ModelName,
    file: File,
    oxide: Annotated[
        list[str] | None, typer.Option(metavar="FORMULA", help="Repeatable; by default the file's.")
    ] = None,
    step: Annotated[float, typer.Option(metavar="PERCENT", help="In each row's basis.")] = 1,
    columns: Columns = None,
    out: Out = None,
) -> None:
    """How more of each oxide moves the viscosity, with the rest renormalised."""
    _answer("oxide_effects", model, file, columns, out, oxide or (), step)


@glass.command()
def pour(
    model: ModelName,
    file: File,
    window: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="PA_S PA_S", help="Its two ends; by default the model's."),
    ] = None,
    columns: Columns = None,
    out: Out = None,
) -> None:
    """The probability that each row's viscosity lies in the pouring window."""
    _answer("pouring_probability", model, file, columns, out, window)


@glass.command()
def loading(
    model: ModelName,
    wastes: Annotated[Path, typer.Argument(metavar="WASTES", help="A glasses table of wastes.")],
    additives: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A glasses table of frits or additives.")
    ] = None,
    experiment: Experiment = None,
    overrides: Overrides = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw each property against loading (.png, .pdf, .svg)."),
    ] = None,
    columns: Columns = None,
    out: Out = None,
) -> None:
    """For each waste, the recipe with the highest loading that meets every limit.

    The limits stand under viscosity.loading; experiments/viscosity/hanford.yaml holds PNNL's.
    """
    from afterheat.core.tables import write_table
    from afterheat.viscosity import waste_loading

    settings = experiment, overrides or ()
    answer = waste_loading(
        model, wastes, additives, *settings, plot=plot, columns=column_map(columns)
    )
    write_table(answer, out)
