"""Dates and times from cells as people type them. What could mean two things is refused."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from afterheat.core.errors import refuse
from afterheat.core.tables.cells import NO_VALUE, refuse_errors

_ISO = r"(?:[12]\d{3}-\d\d-\d\d(?:[ T](?:[01]\d|2[0-3]):\d\d(?::[0-5]\d(?:\.\d{1,6})?)?)?)?"
_MONTH_NAMES = (
    *("jan january januar", "feb february februar", "mar march mär märz mrz", "apr april"),
    *("may mai maj", "jun june juni", "jul july juli", "aug august", "sep sept september"),
    *("oct october okt oktober", "nov november", "dec december dez dezember"),
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONE_HOURS |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_MONTH = "|".join(sorted(_MONTHS, key=len, reverse=True))
# In order: a weekday, 31st, ISO's compact form, Chinese and Japanese dates, 31JAN2024.
_TIDYING = (
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+", ""),
    (r"(\d)(?:st|nd|rd|th)\b(?: of\b)?", r"\1"),
    (r"^(\d{4})(\d\d)(\d\d)[t _-]?(\d\d)(\d\d)(\d\d)", r"\1-\2-\3 \4:\5:\6"),
    (r"^(\d{4})(\d\d)(\d\d)[t _-]?(\d\d)(\d\d)", r"\1-\2-\3 \4:\5"),
    (r"^(\d{4})(\d\d)(\d\d)($|[t ])", r"\1-\2-\3\4"),
    (r"^(\d{4})年 ?(\d+)月 ?(\d+)日", r"\1-\2-\3"),
    (rf"^(\d+)({_MONTH})(\d)", r"\1 \2 \3"),
)
_PARTS = (
    rf"^(?P<first>\d{{4}}|\d\d?|{_MONTH})(?P<mark>[./, -]+)(?P<second>\d\d?|{_MONTH})[./, -]+"
    r"(?P<third>\d{4}|\d\d?)\.?(?:(?: at |[ t,:_]+)(?P<hour>\d\d?)"
    r"(?:[:.h](?P<minute>[0-5]\d)(?:[:.](?P<seconds>[0-5]\d(?:[.,]\d+)?))?)?"
    rf" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<zone>{'|'.join(_ZONE_HOURS)})? ?"
    r"(?:(?P<hours_ahead>[+-]\d\d?)(?::?(?P<minutes_ahead>\d\d))?)?)?$"
)
_SERIAL = r"\d{5}(?:[.,]\d+)?"
_DAY_ZERO = {"excel 1900": "1899-12-30", "excel 1904": "1904-01-01"}
_FIRST_YEAR_OF_TWO_DIGITS = 1969


def parse_times(cells: pd.DataFrame, formats: Mapping[str, str]) -> pd.DataFrame:
    """Times without a zone from columns of stripped text; those with an offset become UTC.

    `formats` has what a column's header says of its dates, such as `dd/mm/yyyy`. Without it, the
    order of day and month is that which some date in the table proves.
    """
    times, parts = {}, {}
    for name in map(str, cells):
        text = cells[name]
        if text.str.fullmatch(_ISO).all():
            times[name] = pd.to_datetime(text, format="ISO8601", errors="coerce")
        elif text.str.fullmatch(r"(?:1[0-8]\d{8}(?:\d{3}|\.\d+)?)?").all():
            count = text.mask(text == "").astype(float)  # Unix time, from 2001 to 2030
            milliseconds = count.where(count > 1e11, count * 1000).round()
            times[name] = pd.to_datetime(milliseconds, unit="ms")
        elif text.str.fullmatch(rf"(?:{_SERIAL})?").all():
            times[name] = _serial_dates(cells, name, formats.get(name, ""))
        else:
            refuse_errors(cells, name)
            parts[name] = _parts(text)
    proven = _proven_order(pd.concat(parts.values())) if parts else None
    for name, part in parts.items():
        order = _stated_order(formats.get(name, "")) or _settled(cells, name, part, proven)
        times[name] = _dates(part, order) + _clock(cells, name, part)
    for name, parsed in times.items():
        wrong = parsed.isna() & ~cells[name].str.lower().isin(NO_VALUE)
        cause = "is not a date with a day, a month and a year. Write it as 2024-01-31 12:00"
        refuse(cells, wrong, name, cause)
    return pd.DataFrame({name: times[str(name)].dt.as_unit("us") for name in cells}, cells.index)


def _serial_dates(cells: pd.DataFrame, name: str, system: str) -> pd.Series:
    """Dates from a spreadsheet's count of days, which starts in 1900 or, on old Macs, in 1904."""
    text, origin = cells[name], _DAY_ZERO.get(system.lower())
    cause = (
        "is a spreadsheet's count of days, from 1900 or from 1904. Format the cells as dates, or "
        f"say which: --column 'THEIRS={name} [excel 1900]'"
    )
    refuse(cells, (text != "") & (origin is None), name, cause)
    days = text.mask(text == "").str.replace(",", ".").astype(float)
    return pd.to_datetime((days * 86_400).round(), unit="s", origin=origin)


def _parts(text: pd.Series) -> pd.DataFrame:
    """Each date's three fields and its clock, as numbers where they are; NaN if it is no date."""
    if not text.str.isascii().all():
        text = text.str.normalize("NFKC")
    tidy = pc.utf8_lower(pa.array(text))
    for pattern, replacement in _TIDYING:
        tidy = pc.replace_substring_regex(tidy, pattern, replacement)
    found = pc.extract_regex(tidy, _PARTS)
    part = pd.DataFrame(index=text.index)
    for field in found.type:
        cells = pc.struct_field(found, field.name).to_pandas().set_axis(text.index).fillna("")
        part[field.name] = cells.astype("str")
    part["named"] = np.select([part[f].isin(_MONTHS) for f in ("first", "second")], [1, 2], 0)
    part["year_first"] = part["first"].str.fullmatch(r"\d{4}")
    part["short_year"] = ~part["year_first"] & (part["third"].str.len() == 2)
    part["behind"] = part["hours_ahead"].str.startswith("-")
    for name in part.columns.intersection(re.findall(r"<(\w+)>", _PARTS)):
        if name not in ("mark", "half", "zone"):
            codes, spellings = pd.factorize(part[name])
            numbers = [_MONTHS.get(s) or float(s.replace(",", ".") or "nan") for s in spellings]
            part[name] = np.array(numbers, float)[codes]
    return part


def _in_figures(part: pd.DataFrame) -> pd.Series:
    return (part["named"] == 0) & ~part["year_first"] & part["first"].notna()


def _proven_order(parts: pd.DataFrame) -> str | None:
    dates = parts[_in_figures(parts)]
    if (dates["first"] > 12).any():
        return "dmy"
    if (dates["second"] > 12).any():
        return "mdy"
    return "dmy" if dates["mark"].str.contains(".", regex=False).any() else None


def _stated_order(text: str) -> str | None:
    found = re.match(r"([dmy])\1*\W?(?!\1)([dmy])\2*\W?(?!\1|\2)([dmy])", text.lower())
    return "".join(found.groups()) if found and found[2] != "y" else None


def _settled(cells: pd.DataFrame, name: str, part: pd.DataFrame, proven: str | None) -> str:
    figures = _in_figures(part)
    remedy = f"Write dates as 2024-01-31, or give the order: --column 'THEIRS={name} [dd/mm/yyyy]'"
    if proven is None:
        differing = figures & (part["first"] != part["second"])
        refuse(cells, differing, name, f"could be day/month or month/day. {remedy}")
    short = figures & part["short_year"] & ~part["mark"].str.contains(".", regex=False)
    if proven != "mdy" and not (part["third"][short] > 31).any():
        refuse(cells, short, name, f"could begin or end with its year. {remedy}")
    return proven or "dmy"


def _dates(part: pd.DataFrame, order: str) -> pd.Series:
    cases = [part["year_first"], part["named"] == 1, part["named"] == 2]
    fields = part[["first", "second", "third"]].to_numpy()
    year, month, day = (
        np.select(
            cases,
            [fields[:, each.index(letter)] for each in ("ymd", "mdy", "dmy")],
            fields[:, order.index(letter)],
        )
        for letter in "ymd"
    )
    start = _FIRST_YEAR_OF_TWO_DIGITS
    year = np.where(part["short_year"], start + (year - start) % 100, year)
    sound = (year >= 1000) & (year < 3000) & (month <= 12) & (day <= 31)
    compact = np.where(sound, 10_000 * year + 100 * month + day, 0).astype(int).astype(str)
    return pd.to_datetime(pd.Series(compact, part.index), format="%Y%m%d", errors="coerce")


def _clock(cells: pd.DataFrame, name: str, part: pd.DataFrame) -> pd.Series:
    """The time since midnight, less the zone's offset."""
    zoned = (part["zone"] != "") | part["hours_ahead"].notna()
    bare = part["first"].notna() & ~zoned & zoned.any()
    refuse(cells, bare, name, "has no UTC offset, but other rows have one")
    part = part.fillna(0)
    hour = part["hour"].where(part["hour"] <= np.where(part["half"] == "", 24, 12))
    hour = hour.where(part["half"] == "", hour % 12 + 12 * (part["half"] == "p"))
    hour -= part["zone"].map(_ZONE_HOURS).astype(float).fillna(0) + part["hours_ahead"]
    minutes = 60 * hour + part["minute"] - np.where(part["behind"], -1, 1) * part["minutes_ahead"]
    return pd.to_timedelta(((60 * minutes + part["seconds"]) * 1e6).round(), "us").dt.as_unit("us")
