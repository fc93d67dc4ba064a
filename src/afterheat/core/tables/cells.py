"""Numbers from cells as people type them. What could mean two things is refused."""

from collections.abc import Container

import pandas as pd
import pyarrow as pa

from afterheat.core.errors import refuse

NO_VALUE = ("", "nan", "na", "n/a", "n.a.", "null", "none")
SPREADSHEET_ERROR = r"#[A-Z][A-Z/0_ ]+[!?]|#N/A|#NV|#GETTING_DATA|#{3,}|Err:\d+"
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_PLAIN_NUMBER = rf"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}"
_EITHER_MARK = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_DECIMAL_COMMA = rf"[+-]?(?:[1-9]\d{{0,2}}(?:\.\d{{3}})+(?:,\d+)?|\d*,\d+{_EXPONENT})"
_DECIMAL_POINT = rf"[+-]?(?:[1-9]\d{{0,2}}(?:,\d{{3}})+(?:\.\d+)?|\d*\.\d+{_EXPONENT})"


def plain_numbers(cells: pd.DataFrame) -> pd.DataFrame | None:
    """Floats from columns of stripped text, if each cell is empty or as a program writes it."""
    try:
        numbers = {
            name: pa.array(text.mask(text == "")).cast(pa.float64()).to_numpy(zero_copy_only=False)
            for name, text in cells.items()
        }
    except pa.ArrowInvalid:
        return None
    return pd.DataFrame(numbers, cells.index)


def refuse_errors(cells: pd.DataFrame, name: str) -> None:
    """Refuse a spreadsheet's error value, which must not pass for an empty cell or for a name."""
    cause = "is a spreadsheet's error, or a formula that was never calculated. Mend or empty it"
    refuse(cells, cells[name].str.fullmatch(SPREADSHEET_ERROR), name, cause)


def parse_numbers(cells: pd.DataFrame, at_least_ten: Container[str] = ()) -> pd.DataFrame:
    """Floats from columns of stripped text; NaN where a cell gives no value.

    `1,234` is a decimal if other cells prove the comma to be the decimal mark. It is over a
    thousand if its column has such a number as `1,234.5`, or is one of `at_least_ten`.
    """
    cells = cells.copy()
    unusual = [name for name in cells if not cells[name].str.fullmatch(_PLAIN_NUMBER).all()]
    for name in unusual:
        refuse_errors(cells, name)
        # Normalising would turn 10³ into 103, and 1½ into 11⁄2.
        refuse(cells, cells[name].str.contains("[¹²³⁰-₉①-⑳]"), name, "is not a number")
        text = cells[name].str.normalize("NFKC").str.replace("[−–]", "-", regex=True)
        text = text.str.replace(r"^([+-]?\d*\.\d*)[dD]([+-]\d+)$", r"\1e\2", regex=True)  # Fortran
        grouped = text.str.fullmatch(r"[+-]?\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?")
        cells[name] = text.mask(grouped, text[grouped].str.replace("[ '’]", "", regex=True))
    if any(cells[name].str.contains(",", regex=False).any() for name in unusual):
        _use_decimal_points(cells, at_least_ten)
    for name in unusual:
        empty = cells[name].str.lower().isin(NO_VALUE)
        refuse(cells, ~(empty | cells[name].str.fullmatch(_PLAIN_NUMBER)), name, "is not a number")
        cells[name] = cells[name].mask(empty)
    return cells.astype("float64[pyarrow]").astype(float)


def _use_decimal_points(cells: pd.DataFrame, at_least_ten: Container[str]) -> None:
    doubtful = {name: cells[name].str.fullmatch(_EITHER_MARK) for name in cells}
    sure = {
        mark: {name: cells[name].str.fullmatch(pattern) & ~doubtful[name] for name in cells}
        for mark, pattern in ((",", _DECIMAL_COMMA), (".", _DECIMAL_POINT))
    }
    marks = [mark for mark in sure if any(rows.any() for rows in sure[mark].values())]
    for name in cells:
        text = cells[name]
        decimal = thousands = pd.Series(False, text.index)
        if len(marks) == 1:
            decimal = doubtful[name] & text.str.contains(marks[0], regex=False)
            if text[sure[marks[0]][name]].str.contains(r"[.,]\d{3}[.,]").any():
                thousands = doubtful[name] & ~decimal
        if name in at_least_ten:
            thousands = thousands | (doubtful[name] & ~decimal & text.str.match(r"\d[.,]"))
        cause = (
            "could be a decimal or a thousands separator. Use one decimal mark, and no separator"
        )
        refuse(cells, doubtful[name] & ~decimal & ~thousands, name, cause)
        text = text.mask(sure[","][name] | thousands, text.str.replace(".", ""))
        text = text.mask(sure["."][name] | thousands, text.str.replace(",", ""))
        cells[name] = text.mask(sure[","][name] | decimal, text.str.replace(",", "."))
