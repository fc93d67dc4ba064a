"""From a table as it was typed to the columns, types and units that a schema asks for."""

import unicodedata

import numpy as np
import pandas as pd
from pandas.api import types

from afterheat.core.errors import InputError, refuse, source_of
from afterheat.core.messages import say
from afterheat.core.tables import historian, laboratory, units
from afterheat.core.tables.cells import parse_numbers, plain_numbers, refuse_errors
from afterheat.core.tables.headers import (
    Heading,
    Renamer,
    check_headings,
    headings_of,
    in_unit,
    unit_fault,
    unit_of,
)
from afterheat.core.tables.schema import ROW, Column, Schema, spelling_key
from afterheat.core.tables.times import parse_times

_DITTO_MARKS = ('"', "''", "”", "“", "„", "〃", '-"-', "ditto", "Ditto")
_NUMBER_WITH_UNIT = r"([+-]?[\d.,]*\d(?:[eE][+-]?\d+)?)\s*((?:[%°℃℉]|[^\W\deE]).*)"


def check_table(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """A copy with the schema's headers, types and units, or an InputError that names the fault.

    Other columns are kept as they are. The index counts rows as the user's file does, or from 1.
    Where a header gives a unit and our column has none, it is kept in `attrs["units"]`, by column.
    """
    table = numbered(frame)
    if schema.layout == "historian":
        table = historian.by_time(table, Renamer({}, schema))
    if len(table) > schema.max_rows:
        raise InputError(f"{source_of(table)} has more than the {schema.max_rows:,} rows allowed.")
    if schema.layout == "laboratory":
        table = laboratory.with_basis(table, schema)
    headings = _name_columns(table, schema)
    if table.empty:
        raise InputError(f"{source_of(table)} has a header but no rows.")
    _convert(table, headings, schema)
    for column in (heading.column for heading in headings):
        if not column.required and not column.blank and table[column.name].isna().all():
            del table[column.name]
        else:
            _check_values(table, column)
    return table


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy whose index gives each row the number by which messages name it."""
    table = frame.copy()
    if table.index.name != ROW or not table.index.is_unique:
        table.index = pd.RangeIndex(1, len(table) + 1, name=ROW)
    table.columns = pd.Index([_header(label) for label in table.columns])
    return table


def _header(label: object) -> str:
    """Of two levels of labels, as `read_csv(header=[0, 1])` gives them, the second is a unit."""
    if not (isinstance(label, tuple) and len(label) == 2):
        return str(label).strip()
    name, unit = str(label[0]).strip(), str(label[1]).strip("[]()- ")
    silent = not unit or unit.startswith("Unnamed") or units.names_unit(name, unit)
    return name if silent else f"{name} [{unit}]"


def _name_columns(table: pd.DataFrame, schema: Schema) -> list[Heading]:
    headers = list(table.columns)
    found = headings_of(headers, schema, source_of(table))
    check_headings(headers, found, schema, source_of(table))
    taken = {heading.column.name for heading in found if heading}
    names = []
    for header, heading in zip(headers, found, strict=True):
        name, copies = heading.column.name if heading else header, 1
        while not heading and name in taken:  # two columns of notes may share a header
            copies += 1
            name = f"{header} #{copies}"
        taken.add(name)
        names.append(name)
    table.columns = pd.Index(names)
    return [heading for heading in found if heading]


def _convert(table: pd.DataFrame, headings: list[Heading], schema: Schema) -> None:
    as_text: dict[str, dict[str, Heading]] = {"number": {}, "time": {}, "text": {}}
    for heading in headings:
        name, kind = heading.column.name, heading.column.kind
        values = table[name]
        if kind == "number" and types.is_numeric_dtype(values):
            if values.dtype != np.float64 or heading.unit:
                table[name] = _in_our_unit(values.astype(float), heading, schema)
        elif kind == "time" and types.is_datetime64_any_dtype(values):
            table[name] = pd.to_datetime(values, utc=True).dt.tz_localize(None)
        else:
            text = values.astype("str").fillna("").str.strip()
            table[name] = text.str.removesuffix(".0") if types.is_float_dtype(values) else text
            as_text[kind][name] = heading
    if numbers := as_text["number"]:
        table[list(numbers)] = _numbers(table[list(numbers)], numbers, schema)
    if times := as_text["time"]:
        formats = {name: heading.unit for name, heading in times.items()}
        table[list(times)] = parse_times(table[list(times)], formats)
    for name in as_text["text"]:
        table[name] = _text(table, name)
    given = {
        h.column.name: h.unit
        for h in headings
        if h.unit and h.column.kind == "number" and unit_of(h.column, schema) is None
    }
    if given:
        table.attrs["units"] = table.attrs.get("units", {}) | given
    converted = [
        f"{heading.column.name} from {heading.unit}"
        for heading in headings
        if heading.unit and (ours := unit_of(heading.column, schema))
        if not ours.is_same(heading.unit)
    ]
    if converted:
        say(f"{source_of(table)}: converted {', '.join(converted)}.")


def _in_our_unit(values: pd.Series, heading: Heading, schema: Schema) -> pd.Series:
    if not heading.unit or (ours := unit_of(heading.column, schema)) is None:
        return values
    return pd.Series(ours.convert(values.to_numpy(), heading.unit), values.index)


def _numbers(cells: pd.DataFrame, headings: dict[str, Heading], schema: Schema) -> pd.DataFrame:
    own_units: dict[str, pd.Series] = {}
    numbers = plain_numbers(cells)
    if numbers is None:
        if schema.layout == "historian":
            cells = historian.without_status_text(cells, headings)
        if schema.layout == "laboratory":
            cells = laboratory.without_traces(cells, headings, schema)
        for name, heading in headings.items():
            cells[name], own_units[name] = _split_off_units(cells, heading, schema)
        large = [name for name, h in headings.items() if (h.column.low or 0) >= 10 and not h.unit]
        numbers = parse_numbers(cells, large)
    for name, heading in headings.items():
        typed = numbers[name]
        if heading.unit:
            numbers[name] = _in_our_unit(typed, heading, schema)
        for unit, rows in own_units[name].groupby(own_units[name]) if name in own_units else ():
            # Where we know of no unit, 40% is 0.4, as it is to a spreadsheet.
            ours = unit_of(heading.column, schema) or units.Unit("ratio", "fraction")
            numbers.loc[rows.index, name] = ours.convert(typed[rows.index].to_numpy(), str(unit))
    return numbers


def _split_off_units(
    cells: pd.DataFrame, heading: Heading, schema: Schema
) -> tuple[pd.Series, pd.Series]:
    """The cells less any unit typed in them, as in `450 kg`, and those cells' units."""
    text = cells[heading.column.name]
    typed = text[text.str.contains(r"\d\s*[^\d\s.,eE+-]")]
    parts = typed.str.extract(f"^{_NUMBER_WITH_UNIT}$").dropna()
    has_unit = unit_of(heading.column, schema) is not None
    usable = [
        unit
        for unit in parts[1].unique()
        if (has_unit or unit == "%") and not unit_fault(in_unit(heading, unit), schema)
        if units.basis_of(unit) is None or not schema.is_component(heading.column)
    ]
    parts = parts[parts[1].isin(usable)]
    return text.mask(text.index.isin(parts.index), parts[0]) if len(parts) else text, parts[1]


def _text(table: pd.DataFrame, name: str) -> pd.Series:
    refuse_errors(table, name)
    text = table[name]
    refuse(table, text.isin(_DITTO_MARKS), name, "is a ditto mark. Write the value out")
    if not text.str.isascii().all():
        spellings = {cell: unicodedata.normalize("NFC", cell) for cell in text.unique()}
        text = text.map(spellings).str.replace("\xa0", " ")
    return text.mask(text == "")


def _check_values(table: pd.DataFrame, column: Column) -> None:
    name, hint = column.name, f". {column.hint}" if column.hint else ""
    values = table[name]
    if not column.blank:
        refuse(table, values.isna().to_numpy(), name, "the cell has no value")
    if column.kind == "number":
        numbers = values.to_numpy()
        refuse(table, np.isinf(numbers), name, "is not a finite number")
        if column.low is not None:
            refuse(table, numbers < column.low, name, f"is below the limit of {column.low:g}{hint}")
        if column.high is not None:
            cause = f"is above the limit of {column.high:g}{hint}"
            refuse(table, numbers > column.high, name, cause)
    if column.choices:
        choices = {spelling_key(choice): choice for choice in column.choices}
        chosen = values.map({v: choices.get(spelling_key(v)) for v in values.dropna().unique()})
        cause = f"is not one of {', '.join(column.choices)}{hint}"
        refuse(table, values.notna() & chosen.isna(), name, cause)
        table[name] = chosen.astype("str")
