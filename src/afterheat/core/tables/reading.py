"""The one table reader: CSV, TSV, workbooks and Parquet."""

import csv
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from afterheat.core.errors import InputError
from afterheat.core.files import existing_file
from afterheat.core.tables.schema import ROW, Schema, check_table, spelling_key

MAX_BYTES = 500_000_000
MAX_WORKBOOK_BYTES = 50_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
_WORD = re.compile(r"[^\W\deE]|^[eE]")  # a letter that is not an exponent's
_SUMMARY_LABEL = re.compile(r"(grand )?(total|sum|mean|average)s?:?", re.I)

ColumnMap = Mapping[str, str] | None
Rows = Iterator[list[str]]


def read_table(
    path: Path | str, schema: Schema, columns: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """The file's table, checked against `schema`. `columns` maps their headers to ours."""
    path = existing_file(path)
    renames = {spelling_key(theirs): ours for theirs, ours in (columns or {}).items()}
    suffix = path.suffix.lower()
    limit = MAX_WORKBOOK_BYTES if suffix in WORKBOOKS else MAX_BYTES
    if path.stat().st_size > limit:
        raise InputError(f"{path} is larger than the {limit // 10**6} MB allowed. Split it.")
    if suffix == ".parquet":
        frame = _read_parquet(path, schema)
    else:
        readings = _sheets(path) if suffix in WORKBOOKS else _splittings(path, schema)
        try:
            frame = _read_cells(path, readings, schema, renames)
        except csv.Error as error:
            raise InputError(f"{path} cannot be read as a table: {error}.") from error
    frame.columns = pd.Index([renames.get(spelling_key(str(h)), h) for h in frame.columns])
    frame.attrs["source"] = str(path)
    return check_table(frame, schema)


def header_map(columns: ColumnMap) -> dict[str, str]:
    """From their headers to ours."""
    return dict(columns or {})


def as_table(
    table: pd.DataFrame | Path | str, schema: Schema, columns: ColumnMap = None
) -> pd.DataFrame:
    """A checked table from a data frame or a file."""
    if isinstance(table, pd.DataFrame):
        return check_table(table.rename(columns=header_map(columns)), schema)
    return read_table(table, schema, columns)


def _read_parquet(path: Path, schema: Schema) -> pd.DataFrame:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        _limit_rows(path, pq.read_metadata(path).num_rows, schema)
        frame = pd.read_parquet(path)
    except pa.ArrowException as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error
    return frame.reset_index(drop=frame.index.name in (None, ROW))


def _limit_rows(path: Path, rows: int, schema: Schema) -> None:
    if rows > schema.max_rows:
        raise InputError(f"{path} has more than the {schema.max_rows:,} rows allowed. Split it.")


def _sheets(path: Path) -> dict[str, Rows]:
    from python_calamine import CalamineError, CalamineWorkbook

    def text(cell: Any) -> str:
        return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}") from error
    return {name: ([text(cell) for cell in row] for row in rows) for name, rows in sheets.items()}


def _splittings(path: Path, schema: Schema) -> dict[str, Rows]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = file.readlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8 or xlsx.") from error
    _limit_rows(path, sum(not line.isspace() for line in lines) - _ROWS_ABOVE_HEADER, schema)
    return {
        separator: csv.reader(lines, delimiter=separator, skipinitialspace=True)
        for separator in _SEPARATORS
    }


def _read_cells(
    path: Path, readings: dict[str, Rows], schema: Schema, renames: Mapping[str, str]
) -> pd.DataFrame:
    """The table under whichever row, of whichever sheet or separator, is most like its header."""

    def likeness(row: list[str]) -> tuple[int, int]:
        cells = [cell.strip() for cell in row if ";" not in cell]
        known = [schema.column_for(renames.get(spelling_key(cell), cell)) for cell in cells]
        return sum(map(bool, known)), sum(bool(_WORD.search(cell)) for cell in cells)

    tops = {key: list(islice(rows, _ROWS_ABOVE_HEADER)) for key, rows in readings.items()}
    scores = {key: [likeness(row) for row in top] for key, top in tops.items() if top}
    chosen = max(scores, key=lambda key: max(scores[key]), default=None)
    if chosen is None or max(scores[chosen]) == (0, 0):
        raise InputError(f"{path} is empty, or has no header row.")
    best = max(scores[chosen])
    rivals = [key for key in scores if max(scores[key])[0] == best[0] > 0]
    if path.suffix.lower() in WORKBOOKS and len(rivals) > 1:
        raise InputError(f"{path}: the sheets {', '.join(rivals)} could each be the table.")
    # Of rows that name as many known columns, the first: a data row may hold more text.
    ranks = [score[0] if best[0] else score[1] for score in scores[chosen]]
    start = ranks.index(max(ranks))
    header, *body = [*tops[chosen][start:], *readings[chosen]]
    return _frame(path, [cell.strip() for cell in header], dict(enumerate(body, start + 2)))


def _frame(path: Path, header: list[str], body: dict[int, list[str]]) -> pd.DataFrame:
    width = max(position for position, name in enumerate(header, 1) if name)
    body = {number: row for number, row in body.items() if any(map(str.strip, row))}
    for number, row in body.items():
        if len(row) < width or any(map(str.strip, row[width:])):
            raise InputError(
                f"{path}, row {number}: it has {len(row)} cell(s) under {width} headers. Look for "
                "a note, a missing separator, or a decimal comma in a comma-separated file."
            )
    for number, row in islice(reversed(body.items()), 3):
        if label := next((c for c in row if _SUMMARY_LABEL.fullmatch(c.strip())), None):
            raise InputError(f"{path}, row {number}: {label!r} marks a summary row. Remove it.")
    index = pd.Index(list(body), name=ROW, dtype="int64")
    frame = pd.DataFrame([row[:width] for row in body.values()], index, range(width), dtype="str")
    frame.columns = pd.Index([name or f"column_{n}" for n, name in enumerate(header[:width], 1)])
    unnamed = [f"column_{n}" for n, name in enumerate(header[:width], 1) if not name]
    return frame.drop(columns=[name for name in unnamed if (frame[name] == "").all()])
