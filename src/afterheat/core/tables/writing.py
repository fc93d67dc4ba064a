"""The one table writer, and results joined to their input."""

import re
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from afterheat.core.errors import InputError
from afterheat.core.files import replacing
from afterheat.core.tables.workbooks import WORKBOOKS

# A spreadsheet runs a cell that starts so, unless the whole cell is a number. Text that already has
# apostrophes in front gets one more, so that reading can always take one off.
_FORMULA = re.compile(r"'*(?![+-][\d.,]*([eE][+-]?\d+)?$)[=+\-@\t\r]")


def joined(table: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Columns added row by row. An input column that one would replace is kept as `NAME_input`."""
    for name in table.columns.intersection(added.columns):
        kept = f"{name}_input"
        while kept in table:
            kept += "_input"
        table = table.rename(columns={name: kept})
    return pd.concat([table, added.set_axis(table.index)], axis=1)


def write_table(frame: pd.DataFrame, path: Path | None = None) -> None:
    """Write a table in which no text can run as a formula.

    Parameters
    ----------
    frame : data frame
    path : Path, optional
        Its ending names the format. Without it, CSV goes to standard output.
    """
    if path is None or (path.exists() and not path.is_file()):
        _inert(frame).to_csv(path or sys.stdout, index=False, lineterminator="\n")
        return
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS[1:]:
        raise InputError(f"{path}: only .xlsx workbooks are written.")
    with replacing(path) as fresh:
        if suffix == ".parquet":
            frame.to_parquet(fresh, index=False)
        elif suffix == ".xlsx":
            options = {"strings_to_formulas": False, "strings_to_urls": False}
            frame.to_excel(
                fresh, index=False, engine="xlsxwriter", engine_kwargs={"options": options}
            )
        else:
            separator = "\t" if suffix == ".tsv" else ","
            _inert(frame).to_csv(fresh, sep=separator, index=False, lineterminator="\n")


def _inert(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with an apostrophe before any text that a spreadsheet would run."""

    def guard(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    text = frame.select_dtypes(["object", "str", "category"])
    guarded = {name: text[name].map(guard) for name in text}
    frame = frame.copy()
    for name, values in guarded.items():
        frame[name] = values
    return frame.rename(columns=guard)


def unguarded(frame: pd.DataFrame) -> pd.DataFrame:
    """A text file's cells without the apostrophe that `write_table` puts before a formula."""

    def restore(cell: str) -> str:
        return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell

    frame = frame.rename(columns=restore)
    for position, (_, cells) in enumerate(frame.items()):
        if cells.str.startswith("'").any():
            frame.isetitem(position, cells.map(restore))
    return frame
