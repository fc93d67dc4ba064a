"""Numbers and dates from cells as people type them. What could mean two things is refused."""

import pandas as pd

from afterheat.core.errors import refuse

_NO_VALUE = ("", "nan", "na", "n/a", "#n/a", "null", "none")
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_PLAIN_NUMBER = rf"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}"
_EITHER_MARK = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_DECIMAL_COMMA = rf"[+-]?(?:[1-9]\d{{0,2}}(?:\.\d{{3}})+(?:,\d+)?|\d*,\d+{_EXPONENT})"
_DECIMAL_POINT = rf"[+-]?(?:[1-9]\d{{0,2}}(?:,\d{{3}})+(?:\.\d+)?|\d*\.\d+{_EXPONENT})"
_YEAR_LAST = r"^(\d{1,2})([./-])(\d{1,2})[./-](\d{4})"
_UTC_OFFSET = r":\d\d(?:\.\d+)?\s*(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"


def parse_numbers(cells: pd.DataFrame) -> pd.DataFrame:
    """Floats from columns of stripped text; NaN where a cell gives no value.

    `1,234` counts as a decimal only if other cells prove the comma to be the decimal mark.
    """
    cells = cells.copy()
    unusual = [name for name in cells if not cells[name].str.fullmatch(_PLAIN_NUMBER).all()]
    for name in unusual:
        text = cells[name].str.normalize("NFKC").str.replace("−", "-")
        grouped = text.str.fullmatch(r"[+-]?\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?")
        cells[name] = text.mask(grouped, text[grouped].str.replace("[ ']", "", regex=True))
    if any(cells[name].str.contains(",", regex=False).any() for name in unusual):
        _use_decimal_points(cells)
    for name in unusual:
        empty = cells[name].str.lower().isin(_NO_VALUE)
        refuse(cells, ~(empty | cells[name].str.fullmatch(_PLAIN_NUMBER)), name, "is not a number")
        cells[name] = cells[name].mask(empty)
    return cells.astype("float64[pyarrow]").astype(float)


def _use_decimal_points(cells: pd.DataFrame) -> None:
    doubtful = {name: cells[name].str.fullmatch(_EITHER_MARK) for name in cells}
    sure = {
        mark: {name: cells[name].str.fullmatch(pattern) & ~doubtful[name] for name in cells}
        for mark, pattern in ((",", _DECIMAL_COMMA), (".", _DECIMAL_POINT))
    }
    marks = [mark for mark in sure if any(rows.any() for rows in sure[mark].values())]
    for name in cells:
        text = cells[name]
        settled = text.str.contains(marks[0], regex=False) & (len(marks) == 1) if marks else False
        refuse(
            cells,
            doubtful[name] & ~pd.Series(settled, index=text.index),
            name,
            "could be a decimal or a thousands separator. Use one decimal mark, and no separator",
        )
        text = text.mask(sure[","][name], text.str.replace(".", ""))
        text = text.mask(sure["."][name], text.str.replace(",", ""))
        cells[name] = text.mask(sure[","][name] | doubtful[name], text.str.replace(",", "."))


def parse_times(cells: pd.DataFrame) -> pd.DataFrame:
    """Times without a zone from columns of stripped text; those with an offset become UTC."""
    order = _day_and_month_order(cells)
    return pd.DataFrame({name: _parse_time(cells, name, order) for name in cells}, cells.index)


def _day_and_month_order(cells: pd.DataFrame) -> str:
    """The replacement that puts a year-last date in ISO order, for the whole table."""
    dated = {name: cells[name][cells[name].str.contains(r"^\d{1,2}[./-]\d")] for name in cells}
    parts = {name: text.str.extract(_YEAR_LAST).dropna() for name, text in dated.items()}
    if any(((part[0].astype(int) > 12) | (part[1] == ".")).any() for part in parts.values()):
        return r"\4-\3-\1"
    if not any((part[2].astype(int) > 12).any() for part in parts.values()):
        for name, part in parts.items():
            differing = part.index[part[0].astype(int) != part[2].astype(int)]
            cause = "could be day/month or month/day. Write dates as 2024-01-31"
            refuse(cells, cells.index.isin(differing), name, cause)
    return r"\4-\1-\3"


def _parse_time(cells: pd.DataFrame, name: str, order: str) -> pd.Series:
    text = cells[name].str.replace(_YEAR_LAST, order, regex=True)
    given = ~text.str.lower().isin(_NO_VALUE)
    year_first = text.str.contains(r"^\d{4}[./-]\d{1,2}[./-]\d{1,2}|^\d{8}(?:T|$)")
    month_named = text.str.contains(
        r"(?:^|\D)\d{1,2}[. -]+[A-Za-z]{3,9}[., -]+\d{4}|[A-Za-z]{3,9}\.? \d{1,2},? \d{4}"
    )
    times = pd.to_datetime(text.where(year_first), format="ISO8601", utc=True, errors="coerce")
    times = times.dt.as_unit("us")
    # Only the few spellings with one reading reach the slow, permissive parser.
    left = times.isna() & (month_named | (year_first & text.str.contains(r"(?i)[ap]m$")))
    times[left] = pd.to_datetime(text[left], format="mixed", utc=True, errors="coerce")
    cause = "is not a date with a day and a four-digit year. Write it as 2024-01-31 12:00"
    refuse(cells, given & times.isna(), name, cause)
    zoned = text.str.contains(_UTC_OFFSET)
    refuse(cells, given & ~zoned & zoned.any(), name, "has no UTC offset, but other rows have one")
    return times.dt.tz_localize(None)
