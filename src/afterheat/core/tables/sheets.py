"""A file's cells as text, before anything is known of the table in them."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from afterheat.core.arrays import IntArray
from afterheat.core.errors import InputError

TOP_ROWS = 150
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",;\t|"
_PADDING = " \t\r\n\xa0\0\x1a\ufeff\u200b"
_ROWS_OF_TEXT = pa.large_list(pa.large_string())

NumberedRows = Iterable[tuple[int, list[str]]]


class Grid:
    """The rows that are not empty, as one flat array of stripped cells.

    Attributes
    ----------
    numbers : the rows' numbers in the file.
    lengths, filled, reach : of each row, its cells, those with text, and the last one's position.
    """

    def __init__(self, rows: pa.Array, numbers: IntArray) -> None:
        self._cells = pc.utf8_trim(rows.flatten(), _PADDING)
        offsets = rows.offsets.to_numpy().astype(int)
        with_text = np.flatnonzero(pc.binary_length(self._cells).to_numpy())
        ends = np.searchsorted(with_text, offsets)
        kept = np.diff(ends) > 0
        self._starts = offsets[:-1][kept]
        self.numbers, self.lengths = numbers[kept], np.diff(offsets)[kept]
        self.filled = np.diff(ends)[kept]
        self.reach = with_text[ends[1:][kept] - 1] + 1 - self._starts

    @classmethod
    def of(cls, rows: NumberedRows) -> "Grid":
        by_number = dict(rows)
        return cls(pa.array(list(by_number.values()), _ROWS_OF_TEXT), np.fromiter(by_number, int))

    def __len__(self) -> int:
        return len(self.numbers)

    def row(self, index: int) -> list[str]:
        return self._cells.slice(self._starts[index], self.reach[index]).to_pylist()

    def column(self, rows: IntArray, position: int) -> pd.api.extensions.ExtensionArray:
        """The cells at one position of these rows; '' where a row is shorter."""
        where = pa.array(self._starts[rows] + position, mask=self.lengths[rows] <= position)
        return pd.array(self._cells.take(where).fill_null(""), dtype="str")


@dataclass(frozen=True)
class Sheet:
    """A workbook's sheet, or a text file split at one separator.

    `top` is the start of the grid, which is made only for the sheet that holds the table. It is
    given the header's width.
    """

    name: str
    top: list[list[str]]
    grid: Callable[[int], Grid]
    is_text: bool = False


def top_of(rows: NumberedRows) -> list[list[str]]:
    """The first rows that are not empty."""
    top: list[list[str]] = []
    stripped = ([cell.strip(_PADDING) for cell in row] for _, row in rows)
    with suppress(csv.Error):  # the sheet's grid reports it, if this is the right separator
        top.extend(islice(filter(any, stripped), TOP_ROWS))
    return top


def text_sheets(path: Path, most_rows: int) -> list[Sheet]:
    """A text file under each separator that it might have."""
    from charset_normalizer import from_bytes

    # Every encoding that fits is kept. The library's ranking takes some UTF-8 for Windows text.
    fitting = from_bytes(
        path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False
    )
    text = min(fitting, key=lambda match: match.encoding == "cp1252", default=None)
    if text is None:
        raise InputError(f"{path} is not UTF-8, UTF-16 or Windows text. Save it as CSV UTF-8.")
    lines = io.StringIO(str(text), newline="").readlines()
    limit_rows(path, len(lines) - sum(map(str.isspace, lines)) - TOP_ROWS, most_rows)
    split = _split_quoted if '"' in str(text) else _split
    return [
        Sheet(
            separator,
            top_of(enumerate(_reader(lines, separator))),
            partial(split, path, lines, separator),
            is_text=True,
        )
        for separator in _SEPARATORS
    ]


def limit_rows(path: Path, rows: int, most_rows: int) -> None:
    if rows > most_rows:
        raise InputError(f"{path} has more than the {most_rows:,} rows allowed. Split it.")


def _reader(lines: list[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _split(path: Path, lines: list[str], separator: str, width: int) -> Grid:
    rows = pc.split_pattern(pa.array(lines, pa.large_string()), separator)
    return Grid(rows, np.arange(1, len(lines) + 1))


def _split_quoted(path: Path, lines: list[str], separator: str, width: int) -> Grid:
    return Grid.of(_records(path, [*lines, "\n"], separator, width))


def _records(
    path: Path, lines: list[str], separator: str, width: int
) -> Iterator[tuple[int, list[str]]]:
    """The rows, unless a stray quote has made one cell of several of them.

    A quoted cell may hold line breaks. It is no such cell if it runs to the empty line that ends
    `lines`, if its row has another width than the header, or if two of its lines are whole rows,
    which is what a pair of ditto marks gives.
    """
    reader, line, number = _reader(lines, separator), 0, 0
    with suppress(csv.Error):
        for number, row in enumerate(reader, 1):
            if reader.line_num > line + 1:
                whole = sum(x.count(separator) + 1 >= width for x in lines[line : reader.line_num])
                if whole > 1 or reader.line_num == len(lines) or (whole and len(row) != width):
                    number -= 1
                    break
            line = reader.line_num
            yield number, row
        else:
            return
    raise InputError(
        f'{path}, row {number + 1}: a quote (") opens a cell here that is never closed, or that '
        "swallows the rows below. Remove the quote, or write out what a ditto mark stands for."
    )
