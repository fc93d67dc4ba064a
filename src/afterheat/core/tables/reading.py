"""The one reader of users' tables: CSV, TSV, workbooks, Parquet and data frames."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa

from afterheat.core.errors import InputError, did_you_mean, refuse, source_of
from afterheat.core.files import existing_file
from afterheat.core.messages import warn
from afterheat.core.tables import historian, laboratory
from afterheat.core.tables.checking import check_table, numbered
from afterheat.core.tables.headers import Renamer
from afterheat.core.tables.locating import table_in
from afterheat.core.tables.schema import ROW, Column, Schema
from afterheat.core.tables.sheets import Sheet, limit_rows, text_sheets
from afterheat.core.tables.workbooks import WORKBOOKS, workbook_sheets
from afterheat.core.tables.writing import unguarded

MAX_BYTES = 500_000_000
MAX_WORKBOOK_BYTES = 50_000_000
# Under this key a header mapping holds the sheets to read. No sheet's name can have a "/".
SHEET = "--sheet"
MAPPING = Schema(
    "mapping",
    (
        Column("theirs", "text", aliases=("header", "tag", "their_header", "from", "source")),
        Column("ours", "text", blank=True, aliases=("column", "our_column", "afterheat", "to")),
        Column("unit", "text", required=False, blank=True, aliases=("units", "their_unit")),
    ),
    max_rows=10_000,
    partial=True,
)
_UNUSED_LISTED = "unused_columns_listed"
_MOST_LISTED = 40

ColumnMap = Mapping[str, str] | Path | str | None


def read_table(path: Path | str, schema: Schema, columns: ColumnMap = None) -> pd.DataFrame:
    """The file's table, checked against `schema`, with a warning that lists unused columns.

    Parameters
    ----------
    path : file
        Text, a workbook or Parquet.
    schema : Schema
    columns : dict or file, optional
        From their headers to ours, as `header_map` takes it.
    """
    path, mapping = existing_file(path), header_map(columns)
    sheet_names = mapping.pop(SHEET, "")
    renamer, suffix, title = Renamer(mapping, schema), path.suffix.lower(), ""
    limit = MAX_WORKBOOK_BYTES if suffix in WORKBOOKS else MAX_BYTES
    if path.stat().st_size > limit:
        raise InputError(f"{path} is larger than the {limit // 10**6} MB allowed. Split it.")
    if suffix == ".parquet":
        frame = _read_parquet(path, schema)
    elif suffix in WORKBOOKS:
        frame, title = table_in(path, _named(path, workbook_sheets(path), sheet_names), renamer)
    else:
        frame, title = table_in(path, text_sheets(path, schema.max_rows), renamer)
        frame = unguarded(frame)
    frame = _renamed(frame, renamer)
    if schema.layout == "laboratory":
        frame = laboratory.by_temperature(laboratory.with_basis(frame, schema, title), schema)
    return _with_unused_listed(check_table(frame, schema), schema)


def as_table(
    table: pd.DataFrame | Path | str, schema: Schema, columns: ColumnMap = None
) -> pd.DataFrame:
    """A user's data frame or file as a checked table, with a warning that lists unused columns."""
    if not isinstance(table, pd.DataFrame):
        return read_table(table, schema, columns)
    mapping = header_map(columns)
    mapping.pop(SHEET, None)
    frame = _renamed(table, Renamer(mapping, schema))
    return _with_unused_listed(check_table(frame, schema), schema)


def header_map(columns: ColumnMap) -> dict[str, str]:
    """A user's mapping of headers, as a plain dict.

    Parameters
    ----------
    columns : dict, file or None
        From their headers to ours. Ours may be followed by the unit that theirs is in, as in
        `{"1PT-4501.PV": "pressure_hPa [psia]"}`, and the key `"--sheet"` names a workbook's sheet.
        A file is a table with the columns `theirs`, `ours` and, if wanted, `unit`.
    """
    if not isinstance(columns, Path | str):
        return {str(theirs): ours for theirs, ours in (columns or {}).items()}
    table = read_table(columns, MAPPING).dropna(subset="ours")
    refuse(table, table["theirs"].duplicated(), "theirs", "is mapped in an earlier row too")
    ours = table["ours"]
    if "unit" in table:
        unit = table["unit"].str.strip("[]-")
        ours = ours.mask(unit.fillna("") != "", ours + " [" + unit + "]")
    return dict(zip(table["theirs"], ours, strict=True))


def _renamed(frame: pd.DataFrame, renamer: Renamer) -> pd.DataFrame:
    frame = numbered(frame)
    if renamer.schema.layout == "historian":
        frame = historian.by_time(frame, renamer)
    return frame.set_axis(renamer.rename(frame.columns), axis="columns")


def _with_unused_listed(table: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    if schema.partial or table.attrs.get(_UNUSED_LISTED):
        return table
    table.attrs[_UNUSED_LISTED] = True
    if unused := [name for name in table.columns if schema.column_for(name) is None]:
        more = f" and {len(unused) - _MOST_LISTED} more" if len(unused) > _MOST_LISTED else ""
        listed = ", ".join(unused[:_MOST_LISTED])
        warn(f"Columns of {source_of(table)} that are not used: {listed}{more}.")
    return table


def _named(path: Path, sheets: list[Sheet], names: str) -> list[Sheet]:
    """The sheets that `--sheet` names, or all if it names none."""
    wanted = [name.strip().casefold() for name in names.split("/") if name.strip()]
    chosen = [sheet for sheet in sheets if sheet.name.strip().casefold() in wanted]
    if chosen or not wanted:
        return chosen or sheets
    known = [sheet.name for sheet in sheets]
    raise InputError(
        f"{path} has no sheet {names.replace('/', ' or ')}.{did_you_mean(names, known)} "
        f"Its sheets are {', '.join(known)}. --sheet may be repeated, for each workbook."
    )


def _read_parquet(path: Path, schema: Schema) -> pd.DataFrame:
    import pyarrow.parquet as pq

    try:
        limit_rows(path, pq.read_metadata(path).num_rows, schema.max_rows)
        frame = pd.read_parquet(path)
    except (InputError, PermissionError):
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error
    frame = frame.reset_index(drop=frame.index.name in (None, ROW), allow_duplicates=True)
    frame.attrs = {"source": str(path)}
    return frame
