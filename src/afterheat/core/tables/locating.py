"""Where a file's table is: its sheet, header and units, and the totals and notes that end it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.core.arrays import IntArray
from afterheat.core.errors import InputError
from afterheat.core.messages import say, warn
from afterheat.core.tables import historian, laboratory, units
from afterheat.core.tables.cells import NO_VALUE
from afterheat.core.tables.headers import LONGEST_HEADER, Renamer, column_without_unit, heading_of
from afterheat.core.tables.schema import ROW, spelling_key
from afterheat.core.tables.sheets import Grid, Sheet

_ROWS_ABOVE_HEADER = 50
_ROWS_BELOW_TABLE = 20
_WORD = re.compile(r"[^\W\deE]|^[eE]")  # a letter that is not an exponent's
_VALUE = re.compile(r"(?!1/[^\W\d]|1$)[<>≤+−-]? ?[.,]?\d")  # a number or a date, not 1/cm
_FIGURES = re.compile(r"[<+−-]?[.,]?\d[-+\d.,:/ eETZ]*(?:[AP]M|%)?")
_DECIMAL = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?")
_NO_UNIT = re.compile(r"(?i)[-–—/1]*|n/?a|none|units?:?|text|id|name|dimensionless|unitless")
_DATE_FORMAT = re.compile(r"(?i)(?:dd?|mm?|yy(?:yy)?)\W(?:dd?|m+)\W.*|utc|local")
_TOTAL = r"(?:grand |sub-?)?totals?|sum|summe|summa|gesamt|σ"
_STATISTIC = (
    r"mean|average|avg|median|min(?:imum)?|max(?:imum)?|count|st(?:an)?d(?:ard)?\W*(?:dev\w*)?"
)
_SUMMARY_LABEL = re.compile(rf"(?i)(?:(?P<total>{_TOTAL})|{_STATISTIC})(?:[.:]| \(.*\)| of .*)?")
_NOTE = re.compile(r"[#*`]|//|-{3}|={3}|(?i:end\b)|.*(?:: |\s\S+\s)")


@dataclass(frozen=True)
class _Place:
    """A row or a column of a sheet that may be the header, with the columns that it names."""

    sheet: Sheet
    position: int
    known: frozenset[str]
    words: int
    sideways: bool = False


def table_in(path: Path, sheets: Sequence[Sheet], renamer: Renamer) -> tuple[pd.DataFrame, str]:
    """The table as text, under headers that carry its units, and the text above it."""
    place = _header_place(path, sheets, renamer)
    sheet, start = place.sheet, place.position
    if place.sideways:
        grid, above = _turned(path, sheet, start, renamer)
        frame = _frame(f"{path}{laboratory.TURNED}", grid, 0, False, renamer)
        return frame, above
    width = max(position for position, cell in enumerate(sheet.top[start], 1) if cell)
    frame = _frame(str(path), sheet.grid(width), start, sheet.is_text, renamer)
    return frame, "\n".join(cell for row in sheet.top[:start] for cell in row)


def _header_place(path: Path, sheets: Sequence[Sheet], renamer: Renamer) -> _Place:
    """Of all sheets or separators, and all their first rows, the most like the table's header."""
    schema = renamer.schema

    @cache
    def named(cell: str) -> str | None:
        if target := renamer.target(cell):
            return target if schema.partial else _column_name(target, renamer)
        return _column_name(cell, renamer) if _WORD.search(cell) and ";" not in cell else None

    def place(sheet: Sheet, position: int, cells: list[str], sideways: bool = False) -> _Place:
        words = sum(bool(_WORD.search(cell)) and ";" not in cell for cell in cells)
        return _Place(sheet, position, frozenset(filter(None, map(named, cells))), words, sideways)

    def best_of(sheet: Sheet) -> _Place:
        places = [place(sheet, n, row) for n, row in enumerate(sheet.top[:_ROWS_ABOVE_HEADER])]
        if schema.layout == "laboratory":
            for n in range(4):
                labels = [row[n] for row in sheet.top if any(row[n + 1 :])]
                places += [p for p in [place(sheet, n, labels, sideways=True)] if len(p.known) > 1]
        # Of rows that name as many known columns, the first: a data row may hold more text.
        return max(places, key=lambda p: (len(p.known), 0 if p.known else p.words))

    places = [best_of(sheet) for sheet in sheets if sheet.top]
    best = max(places, key=lambda p: (len(p.known), p.words), default=None)
    if best is None or not (best.known or best.words):
        raise InputError(f"{path} is empty, or has no header row.")
    if not best.sheet.is_text and len(places) > 1:
        needed = best.known & {column.name for column in schema.columns if column.required}
        rivals = [
            p for p in places if needed <= p.known and 2 * len(p.known) >= len(best.known) > 0
        ]
        if len(rivals) > 1:
            names = ", ".join(p.sheet.name for p in rivals)
            raise InputError(
                f"{path}: the sheets {names} could each be the table. Add --sheet NAME."
            )
        say(f"{path}: reading the sheet {best.sheet.name}.")
    return best


def _column_name(cell: str, renamer: Renamer) -> str | None:
    if len(cell) > LONGEST_HEADER:
        return None
    if heading := heading_of(cell, renamer.schema):
        return heading.column.name
    if column := column_without_unit(cell, renamer.schema):
        return column.name
    is_log = renamer.schema.layout == "historian"
    return historian.FIELDS.get(spelling_key(units.bracketed(cell)[0])) if is_log else None


def _turned(path: Path, sheet: Sheet, labels: int, renamer: Renamer) -> tuple[Grid, str]:
    """A sheet with its glasses in columns as one with them in rows, and the text above it."""
    grid = sheet.grid(max(map(len, sheet.top)))
    rows = [grid.row(index)[labels:] for index in range(len(grid))]
    names = [row and _column_name(renamer.target(row[0]) or row[0], renamer) for row in rows]
    known = np.flatnonzero(
        [bool(name) and len(row) > 1 for name, row in zip(names, rows, strict=True)]
    )
    for index in known[grid.lengths[known] != grid.lengths[known[0]]] if sheet.is_text else ():
        raise _ragged(str(path), grid.numbers[index], grid.lengths[index], grid.lengths[known[0]])
    amounts = list(zip_longest(*(rows[index] for index in known), fillvalue=""))
    if not any(_VALUE.match(cell) for cells in amounts[1:] for cell in cells):
        raise InputError(f"{path} names components, but gives no amounts beside them.")
    # A column of remarks, with no amount in it, is not a glass.
    remarks = [
        n
        for n, cells in enumerate(amounts)
        if n and not any(_VALUE.match(cell) or units.quantities_of(cell) for cell in cells)
    ]
    if listed := [cell for n in remarks for cell in [r[n] for r in rows if any(r[n : n + 1])][:1]]:
        warn(f"Columns of {path} that are not used: {', '.join(listed)}.")
    rows = [[cell for n, cell in enumerate(row) if n not in remarks] for row in rows]
    first = next(n for n, row in enumerate(rows) if names[n] and len(row) > 1)
    width = len(rows[first])
    start = next(n for n, row in enumerate(rows) if len(row) >= width)
    title = "\n".join(cell for row in rows[: start + 1] for cell in row)
    body = []
    unit = ""
    for row in (row for row in rows[start:] if len(row) > 1):
        # A row that says wt% under each glass is the unit of the components below it.
        cells = set(filter(None, map(_unit, row[1:])))
        is_share = len(cells) == 1 and "share" in units.quantities_of(min(cells))
        if is_share and row[0].lower() != laboratory.BASIS:
            unit = min(cells)
            continue
        column = renamer.schema.column_for(renamer.target(row[0]) or row[0])
        if unit and column and renamer.schema.is_component(column):
            row[0] = f"{row[0]} [{unit}]"
        elif not row[0] and all("share" in units.quantities_of(cell) for cell in row[1:]):
            row = [laboratory.BASIS, *(units.basis_of(cell) or "" for cell in row[1:])]
        body.append(row)
    if start < first and laboratory.GLASS not in names and body[0] is rows[start]:
        body[0][0] = laboratory.GLASS
        if len(body[0]) > 2 and _NO_UNIT.fullmatch(body[0][1]) and body[0][1] != "1":
            body[0][1] = ""
    return Grid.of(enumerate(map(list, zip_longest(*body, fillvalue="")))), title


def _frame(source: str, grid: Grid, start: int, is_text: bool, renamer: Renamer) -> pd.DataFrame:
    typed = grid.row(start)
    header, first = _with_units(source, grid, start, renamer)
    rows = np.arange(first, _end(source, grid, first, len(header)))
    rows = rows[~_asides(grid, rows, typed)]
    for index in rows[(grid.lengths[rows] < len(header)) | (grid.reach[rows] > len(header))]:
        # In a workbook, only a row that is wholly beside the table cannot be placed.
        if is_text or not any(grid.row(index)[: len(header)]):
            cells = grid.lengths[index] if is_text else grid.reach[index]
            raise _ragged(source, grid.numbers[index], cells, len(header))
    beside = rows[grid.reach[rows] > len(header)]
    unnamed = {n for index in beside for n, cell in enumerate(grid.row(index)) if cell}
    columns = {n: grid.column(rows, n) for n in sorted({*range(len(header)), *unnamed})}
    names = dict(enumerate(header))
    columns = {n: cells for n, cells in columns.items() if names.get(n) or (cells != "").any()}
    frame = pd.DataFrame(columns, pd.Index(grid.numbers[rows], name=ROW, dtype="int64"))
    frame.columns = pd.Index([names.get(n) or f"column_{n + 1}" for n in columns])
    frame.attrs["source"] = source
    return frame


def _ragged(source: str, row: int, cells: int, expected: int) -> InputError:
    return InputError(
        f"{source}, row {row}: it has {cells} cell(s), and the table {expected}. Look for a note, "
        "a stray quote, a missing separator, or a decimal comma in a comma-separated file."
    )


def _asides(grid: Grid, rows: IntArray, header: list[str]) -> np.ndarray:
    """Marks comment lines, and the header where it is repeated in files that were joined."""
    first = pd.Series(grid.column(rows, 0))
    marks = (first.str.match(r"# |//") & (grid.filled[rows] == 1) & (len(header) > 1)).to_numpy()
    repeated = np.flatnonzero((first == header[0]) & bool(header[0]))
    return marks | np.isin(
        np.arange(len(rows)), [n for n in repeated if grid.row(rows[n]) == header]
    )


def _unit(cell: str) -> str:
    """A units row's cell without its brackets; '' if it says that there is no unit."""
    cell = re.sub(r"^\[(.*)\]$|^\((.*)\)$", r"\1\2", cell).strip()
    return "" if _NO_UNIT.fullmatch(cell) else cell


def _with_units(source: str, grid: Grid, start: int, renamer: Renamer) -> tuple[list[str], int]:
    """The header with the units from a row next to it, and the index of the first row of data."""
    header = [" ".join(cell.split()) for cell in grid.row(start)]
    near = [grid.row(index) for index in range(start + 1, min(start + 14, len(grid)))]
    wordy = next((n for n, row in enumerate(near) if any(map(_VALUE.match, row))), 0)
    numeric = {n for row in near[wordy:] for n, cell in enumerate(row) if _FIGURES.fullmatch(cell)}

    def known_units(row: list[str]) -> int:
        return sum(bool(units.quantities_of(_unit(c))) for n, c in enumerate(row) if n in numeric)

    def is_units(row: list[str]) -> bool:
        """Whether it has nothing over the columns of text, as a row of data would."""
        over_text = [
            cell
            for n, cell in enumerate(row[: len(header)])
            if n not in numeric and cell != header[n] and not re.match(r"[(\[]", cell)
        ]
        missing = all(cell.lower() in NO_VALUE for cell in row)
        return not missing and not any(
            _unit(cell) and not _DATE_FORMAT.fullmatch(cell) for cell in over_text
        )

    below = near[: wordy if wordy <= 3 else 0]
    row = max(below, key=known_units, default=[])
    if row and (is_units(row) or 2 * known_units(row) > len(numeric)):
        first = start + 1 + below.index(row) + 1
        first += sum(map(is_units, below[below.index(row) + 1 :]))
        numbers = " and ".join(map(str, grid.numbers[start + 1 : first]))
        say(f"{source}: row {numbers} is read as part of the header, for its units.")
    else:
        first, row = start + 1, grid.row(start - 1) if start else []
        if not 0 < known_units(row) == sum(bool(_unit(cell)) for cell in row):
            return header, first
    for n, cell in enumerate(row[: len(header)]):
        unit = _unit(cell)
        if header[n] and unit and cell != header[n] and not units.names_unit(header[n], unit):
            header[n] += f" [{unit}]"
    return header, first


def _end(source: str, grid: Grid, first: int, width: int) -> int:
    """The index after the last row of data: totals and notes below it are left out, and named."""
    end = len(grid)
    lowest = max(first + 1, end - _ROWS_BELOW_TABLE)
    while end > lowest and (_is_note(grid, end - 1, width) or _label(grid.row(end - 1))):
        end -= 1
    data = np.arange(first, end)
    if (
        end > first + 2
        and _has_gap(grid, data[:-1], end - 1)
        and _adds_up(grid, data[:-1], end - 1)
    ):
        end -= 1
    else:
        # A glass may be named "Average". A summary lacks what other rows have, or sums them up.
        while end < len(grid) and (label := _label(grid.row(end))):
            if _has_gap(grid, data, end) or _adds_up(grid, data, end):
                break
            if label["total"]:
                raise InputError(
                    f"{source}, row {grid.numbers[end]}: {label[0]!r} marks a summary row, but "
                    "it is not the sum of those above. Remove or rename it."
                )
            end += 1
    if end < len(grid):
        numbers = ", ".join(map(str, grid.numbers[end:]))
        warn(f"{source}: row(s) {numbers} are left out, as totals or notes below the table.")
    return end


def _label(row: list[str]) -> re.Match[str] | None:
    words = [cell for cell in row if cell and not _VALUE.match(cell) and _unit(cell)]
    return _SUMMARY_LABEL.fullmatch(words[0]) if words and any(map(_VALUE.match, row)) else None


def _is_note(grid: Grid, index: int, width: int) -> bool:
    row = grid.row(index)
    if width < 3 or grid.filled[index] > 1:
        return False
    return bool(_NOTE.match(row[-1]) or _SUMMARY_LABEL.fullmatch(row[-1]) or len(row) > width)


def _has_gap(grid: Grid, data: IntArray, index: int) -> bool:
    """Whether a row is empty where all the data have a value, or has a word among numbers."""
    above = [grid.row(n) for n in data[-_ROWS_BELOW_TABLE:]]
    for cell, *others in zip_longest(grid.row(index), *above, fillvalue=""):
        if all(others) and not _unit(cell) and cell != "1":
            return True
        if _SUMMARY_LABEL.fullmatch(cell) and all(map(_FIGURES.fullmatch, others)):
            return True
    return False


def _adds_up(grid: Grid, data: IntArray, index: int) -> bool:
    """Whether each of a row's numbers is its column's sum or, in a labelled row, a statistic."""
    row = grid.row(index)
    numbers = {n: c.replace(",", ".") for n, c in enumerate(row) if _DECIMAL.fullmatch(c)}
    labelled = _label(row) is not None
    if not numbers or not (labelled or len(numbers) == grid.filled[index]):
        return False
    for position, cell in numbers.items():
        text = pd.Series(grid.column(data, position)).str.replace(",", ".")
        above = pd.to_numeric(text, errors="coerce").astype(float)
        summaries = above.agg(["sum", "mean", "median", "min", "max"] if labelled else ["sum"])
        last_digit = 10.0 ** -len(cell.partition(".")[2])
        slack = 0.51 * last_digit if labelled else min(0.51 * last_digit, 1e-3 * abs(float(cell)))
        if not np.isclose(summaries, float(cell), 1e-9, slack).any():
            return False
    return True
