"""A user's table of simulator runs: its columns, as the settings name them."""

import pandas as pd

from afterheat.core.errors import InputError, source_of
from afterheat.core.messages import warn
from afterheat.core.tables import Column, Schema
from afterheat.surrogate.settings import MOST_ROWS, Settings

_MOST_CELLS = 5_000_000
_CONVERTED_RUN = "source"
_FEWEST_RUNS = 6
_ADDED = ("in_domain", "trained_on", "interval")


def user_schema(settings: Settings) -> Schema:
    """The columns that the settings name, once they are known to be distinct."""
    if not settings.inputs or not settings.outputs:
        raise InputError(
            "Name the table's columns: --set 'surrogate.inputs=[a,b]' "
            "--set 'surrogate.outputs=[c,d]'."
        )
    names = [*settings.inputs, *settings.outputs]
    added = [*_ADDED, *(f"{name}_{end}" for name in settings.outputs for end in ("lower", "upper"))]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{name} is named twice in surrogate.inputs and surrogate.outputs.")
        if name in added:
            raise InputError(f"Predictions add a column {name}. Rename yours with --column.")
    hint = "Is it a code's mark for a failed run?"
    columns = tuple(Column(name, low=-1e100, high=1e100, hint=hint) for name in names)
    if (run := settings.run_column or _CONVERTED_RUN) not in names:
        columns += (Column(run, "text", required=settings.run_column is not None),)
    return Schema("simulator", columns, max_rows=min(MOST_ROWS, _MOST_CELLS // len(names)))


def run_column(table: pd.DataFrame, settings: Settings) -> str | None:
    """The column that ties several rows to one simulator run, if whole runs can be held out."""
    name = settings.run_column or _CONVERTED_RUN
    if name not in table or table[name].is_unique:
        return None
    if (runs := table[name].nunique()) >= _FEWEST_RUNS:
        return name
    if settings.run_column:
        raise InputError(
            f"{source_of(table)}, column {name}: {runs} run(s) are too few to hold whole runs out. "
            f"{_FEWEST_RUNS} are needed."
        )
    warn(f"With {runs} run(s) in column {name}, errors and intervals hold along those runs only.")
    return None


def check_variety(train: pd.DataFrame, settings: Settings) -> None:
    """Refuse training rows that hold nothing to learn."""
    for role, names in (("input", settings.inputs), ("output", settings.outputs)):
        if (train[names].nunique() == 1).all():
            raise InputError(f"{source_of(train)}: every {role} is constant in the training rows.")
