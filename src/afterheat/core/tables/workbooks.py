"""A workbook's cells as text.

Calamine reads every format, and quickly. But it holds the whole rectangle up to the farthest cell,
reads a formula that was never calculated as empty, and cannot tell 2% from 0.02. An xlsx file with
one of those three goes to openpyxl, which is slower.
"""

import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from afterheat.core.errors import InputError
from afterheat.core.tables.sheets import Grid, Sheet, top_of

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_UNPACKED_BYTES = 1_000_000_000
_UNCALCULATED_CELL = re.compile(
    rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_PER_CENT = re.compile(rb'<xf [^>]*numFmtId="(?:9|10)"|formatCode="[^"]*%')

Cells = dict[int, list[str]]
Merged = Iterable[tuple[tuple[int, int], tuple[int, int]]]


def workbook_sheets(path: Path) -> list[Sheet]:
    """Every sheet of a workbook."""
    try:
        read = _by_openpyxl if _needs_care(path) else _by_calamine
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it skips
            return [_sheet(*sheet) for sheet in read(path)]
    except (InputError, KeyboardInterrupt, SystemExit, MemoryError, PermissionError):
        raise
    except BaseException as error:  # a damaged file raises anything, even a Rust panic
        raise InputError(f"{path} cannot be read as a workbook: {error}") from error


def _sheet(name: str, cells: Cells, merged: Merged) -> Sheet:
    # A cell that is merged down a column, such as a cask's name, holds for each of its rows.
    for (first, left), (last, right) in merged:
        value = cells.get(first + 1, [])[left : left + 1]
        for number in range(first + 2, last + 2) if value and left == right else ():
            if row := cells.get(number):
                row += [""] * (left + 1 - len(row))
                row[left] = value[0]
    return Sheet(name, top_of(cells.items()), lambda width: Grid.of(cells.items()))


def _text(value: Any) -> str:
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else str(getattr(value, "value", value))


def _by_calamine(path: Path) -> Iterator[tuple[str, Cells, Merged]]:
    from python_calamine import CalamineWorkbook

    merges = path.suffix.lower() != ".ods"
    with CalamineWorkbook.from_path(path) as book:
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
            rows: Any = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            cells = {n: [*map(_text, row)] for n, row in enumerate(rows, 1) if any(row) or 0 in row}
            yield name, cells, sheet.merged_cell_ranges if merges else ()


def _needs_care(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB. Split it.")
        names = archive.namelist()
        if "xl/styles.xml" in names and _shows_per_cent(archive.read("xl/styles.xml")):
            return True
        sheets = (archive.read(n) for n in names if re.fullmatch(r"xl/worksheets/[^/]+\.xml", n))
        return any(_is_mostly_empty(xml) or _uncalculated(xml) for xml in sheets)


def _shows_per_cent(styles: bytes) -> bool:
    return bool(_PER_CENT.search(re.sub(rb"(?s)<cellStyleXfs.*</cellStyleXfs>", b"", styles)))


def _uncalculated(xml: bytes) -> list[bytes]:
    return _UNCALCULATED_CELL.findall(xml) if b"<f" in xml else []


def _is_mostly_empty(xml: bytes) -> bool:
    last_row = re.match(rb'row r="(\d+)"', xml[xml.rfind(b'row r="') :][:30])
    far = set(re.findall(rb' r="([A-Z]{2,3})\d+"[^>/]*>', xml))
    width = max((26 ** (len(name) - 1) * (name[0] - ord("A") + 2) for name in far), default=26)
    return last_row is not None and int(last_row[1]) * width > 1e6 + 10 * xml.count(b"c r=")


def _by_openpyxl(path: Path) -> Iterator[tuple[str, Cells, Merged]]:
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.utils.cell import coordinate_to_tuple

    def position(reference: bytes) -> tuple[int, int]:
        row, column = coordinate_to_tuple(reference.decode())
        return row - 1, column - 1

    with path.open("rb") as file:
        reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        reader.read()
        parts = {sheet.name: relation.target for sheet, relation in reader.parser.find_sheets()}
        for sheet in reader.wb.worksheets:
            sheet.reset_dimensions()
            cells = {n: _shown(row) for n, row in enumerate(sheet.iter_rows(), 1) if row}
            xml = reader.archive.read(parts[sheet.title])
            for row, column in map(position, _uncalculated(xml)):
                shown = cells[row + 1]
                shown += [""] * (column + 1 - len(shown))
                shown[column] = "#UNCALCULATED!"
            ranges = re.findall(rb'mergeCell ref="(\w+):(\w+)"', xml)
            yield sheet.title, cells, [(position(start), position(end)) for start, end in ranges]


def _shown(row: Iterable[Any]) -> list[str]:
    cells = [
        f"{100 * cell.value:.15g}%"
        if type(cell.value) in (int, float) and "%" in re.sub(r'".*?"|\\.', "", cell.number_format)
        else _text(cell.value)
        for cell in row
    ]
    while cells and not cells[-1].strip():
        cells.pop()
    return cells
