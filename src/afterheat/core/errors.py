"""Errors that the user can mend, and the wording of their messages."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


class InputError(ValueError):
    """Bad input. The command line prints the message alone and exits with 2."""


class StoreError(OSError):
    """The MLflow store cannot be reached or written. The command line exits with 1."""


class AfterheatWarning(UserWarning):
    """A caveat that bears on a result. Filter or catch it with the `warnings` module."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or nothing if none is near."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[nearest[0]]}?" if nearest else ""


def source_of(table: pd.DataFrame) -> str:
    """What to call a table in a message: its file, if it came from one."""
    return str(table.attrs.get("source", "the table"))


def refuse(table: pd.DataFrame, mask: Any, column: str, cause: str) -> None:
    """Raise for the first row that the boolean `mask` marks, if it marks any.

    The message reads `FILE, row N, column C: VALUE CAUSE.`, so begin `cause` with a verb. Where
    the cell is empty, or `column` is not one of the table's, the value is left out.
    """
    if not mask.any():
        return
    rows = table.loc[mask]
    value = rows[column].dropna().get(rows.index[0], "") if column in table else ""
    shown = f"{value:.10g} " if isinstance(value, float) else f"{str(value)[:60]!r} "
    others = f" The same goes for {len(rows) - 1} more row(s)." if len(rows) > 1 else ""
    raise InputError(
        f"{source_of(table)}, row {rows.index[0]}, column {column}: "
        f"{shown if str(value) else ''}{cause.rstrip('.')}.{others}"
    )
