"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import typer

from afterheat.core.errors import InputError
from afterheat.core.files import not_read


def _not_an_input(context: typer.Context, out: Path | None) -> Path | None:
    if out:
        context.with_resource(not_read(out))
    return out


ModelName = Annotated[
    str, typer.Argument(metavar="MODEL", help="A registered name, or any MLflow model URI.")
]
File = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, TSV, xlsx or Parquet table.")]
Out = Annotated[
    Path | None,
    typer.Option(
        "--out",
        metavar="FILE",
        help="Write the table here (.csv, .tsv, .xlsx, .parquet), not to standard output.",
        callback=_not_an_input,
    ),
]
Cycles = Annotated[
    Path | None, typer.Option("--cycles", metavar="FILE", help="The assemblies' cycles table.")
]
Experiment = Annotated[
    Path | None, typer.Option("--experiment", metavar="FILE", help="Settings over params.yaml.")
]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One setting; repeatable.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="THEIRS=OURS",
        help="Read a header as ours; repeatable. Add its unit as in 'PT1=pressure_hPa [psia]'.",
    ),
]
_MappingFile = Annotated[
    Path | None,
    typer.Option(
        "--mapping", metavar="FILE", help="A table of theirs, ours and unit, for headers."
    ),
]
_Sheets = Annotated[
    list[str] | None,
    typer.Option("--sheet", metavar="NAME", help="The workbook's sheet to read; repeatable."),
]


def with_table_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command with `--mapping` and `--sheet`, if it takes `--column`.

    Both reach it as further `--column` pairs, so whatever reads or records those has them too.
    """
    hints = get_type_hints(command, include_extras=True)
    name = next((name for name, hint in hints.items() if hint == Columns), None)
    if name is None:
        return command

    @functools.wraps(command)
    def extended(mapping_file: Path | None, sheets: list[str] | None, **options: Any) -> Any:
        from afterheat.core.tables import SHEET, header_map

        further = header_map(mapping_file) | ({SHEET: "/".join(sheets)} if sheets else {})
        pairs = [f"{theirs}={ours}" for theirs, ours in further.items()]
        return command(**options | {name: [*pairs, *(options[name] or ())] or None})

    hints |= {"mapping_file": _MappingFile, "sheets": _Sheets}
    parameters = list(inspect.signature(command).parameters.values())
    parameters += [
        inspect.Parameter(added, inspect.Parameter.KEYWORD_ONLY, default=None)
        for added in ("mapping_file", "sheets")
    ]
    extended.__annotations__ = hints
    extended.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [parameter.replace(annotation=hints[parameter.name]) for parameter in parameters]
    )
    return extended


def column_map(pairs: Iterable[str] | None) -> dict[str, str]:
    """The `--column` options as a mapping from their headers to ours."""
    mapping = {}
    for typed in pairs or ():
        # Under an ASCII locale, Python hands over the bytes of a ° undecoded.
        pair = typed.encode(errors="surrogateescape").decode(errors="replace")
        theirs, _, ours = pair.partition("=") if pair.startswith("--") else pair.rpartition("=")
        if not theirs.strip() or not ours.strip():
            raise InputError(f"--column takes THEIRS=OURS, not {pair!r}.")
        mapping[theirs.strip()] = ours.strip()
    return mapping


def workers_from(overrides: Iterable[str] | None) -> AbstractContextManager[None]:
    """Spread the work inside as the `parallel` settings and `--set parallel.…` say."""
    from afterheat.core.parallel import using_workers
    from afterheat.core.settings import ParallelSettings, load_settings

    settings = load_settings("parallel", ParallelSettings, overrides=overrides or ())
    return using_workers(settings.workers, settings.scheduler)
