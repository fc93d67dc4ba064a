"""Arguments and options that several commands share."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated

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
    typer.Option("--column", metavar="THEIRS=OURS", help="Read a header as ours; repeatable."),
]


def column_map(pairs: Iterable[str] | None) -> dict[str, str]:
    """The `--column` options as a mapping from their headers to ours."""
    mapping = {}
    for pair in pairs or ():
        theirs, _, ours = pair.rpartition("=")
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
