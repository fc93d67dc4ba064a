"""The `afterheat` program: its commands, and how it ends."""

import atexit
import gc
import io
import logging
import os
import sys
import warnings
from typing import Any

import typer

from afterheat.cli import bias, conversion, depletion, leakage, surrogate, viscosity, workflow
from afterheat.cli.options import with_table_options
from afterheat.core.errors import AfterheatWarning, InputError
from afterheat.core.messages import LOGGER

app = typer.Typer(
    help="Numbers with error bars for spent fuel, waste glass and containment.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _commands in (workflow, depletion, conversion, bias, surrogate, viscosity, leakage):
    _commands.register(app)


def _add_table_options(group: typer.Typer) -> None:
    for command in group.registered_commands:
        if command.callback:
            command.callback = with_table_options(command.callback)
    for inner in group.registered_groups:
        if inner.typer_instance:
            _add_table_options(inner.typer_instance)


_add_table_options(app)


def main() -> None:
    """Bad input exits with 2, and a failing disk or store with 1, each with one message."""
    # The collector would walk the libraries' objects again and again while they are imported, and
    # once more at exit.
    gc.set_threshold(100_000, 50, 100)
    atexit.register(gc.freeze)
    # MLflow would log a traceback, and perhaps a URI with its password, beside our message.
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "CRITICAL")
    # Tables are UTF-8 wherever they go, whatever the locale says.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    _show_messages()
    try:
        app(prog_name="afterheat")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


def _show_messages() -> None:
    """Progress and caveats go to standard error as plain lines."""
    LOGGER.addHandler(logging.StreamHandler())
    LOGGER.setLevel(logging.INFO)
    LOGGER.propagate = False
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if issubclass(category, AfterheatWarning):
            LOGGER.warning(str(message))
        else:
            usual(message, category, *where, **more)

    warnings.showwarning = show
    warnings.simplefilter("default", AfterheatWarning)
