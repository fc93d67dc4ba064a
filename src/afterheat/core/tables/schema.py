"""What a table must hold, and the check that it does."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from afterheat.core.errors import InputError, did_you_mean, refuse, source_of
from afterheat.core.nuclides import nuclide_name
from afterheat.core.tables.cells import parse_numbers, parse_times

ROW = "row"


@dataclass(frozen=True)
class Column:
    """One column. Bounds are inclusive; `hint` follows the message when one is broken.

    `required` says that the header must be there, `blank` that its cells may be empty.
    """

    name: str
    kind: Literal["number", "text", "time"] = "number"
    required: bool = True
    blank: bool = False
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()
    hint: str = ""
    unit: str | None = None
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Schema:
    """A kind of table. `match` recognises patterned headers, such as oxides or sensors."""

    name: str
    columns: tuple[Column, ...]
    match: Callable[[str], Column | None] | None = None
    max_rows: int = 1_000_000
    layout: Literal["historian", "laboratory"] | None = None
    partial: bool = False

    def column_for(self, header: str) -> Column | None:
        """The column that a header names, in any letter case and punctuation."""
        listed = self._by_spelling.get(header) or self._by_spelling.get(spelling_key(header))
        return listed or (self.match(header) if self.match and header else None)

    @cached_property
    def _by_spelling(self) -> dict[str, Column]:
        loose = {spelling_key(n): c for c in self.columns for n in (*c.aliases, c.name)}
        return loose | {column.name: column for column in self.columns}


def spelling_key(text: str) -> str:
    """What stays of a name when letter case, punctuation and a nuclide's spelling go."""
    text = unicodedata.normalize("NFKC", text).replace("%", "pct").replace("×", "x").strip()
    first, *rest = re.split("[_ ]", text)
    return re.sub(r"[\W_]", "", "".join([nuclide_name(first) or first, *rest]).casefold())


def check_table(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """A copy with the schema's headers and types, or an InputError that names the fault.

    Other columns are kept as they are. The index counts rows as the user's file does, or from 1.
    """
    table = frame.copy()
    if table.index.name != ROW or not table.index.is_unique:
        table.index = pd.RangeIndex(1, len(table) + 1, name=ROW)
    if len(table) > schema.max_rows:
        raise InputError(f"{source_of(table)} has more than the {schema.max_rows:,} rows allowed.")
    columns = _name_columns(table, schema)
    if table.empty:
        raise InputError(f"{source_of(table)} has a header but no rows.")
    _convert(table, columns)
    for column in columns:
        if not column.required and not column.blank and table[column.name].isna().all():
            del table[column.name]
        else:
            _check_values(table, column)
    return table


def _name_columns(table: pd.DataFrame, schema: Schema) -> list[Column]:
    headers = [str(header).strip() for header in table.columns]
    found = [schema.column_for(header) for header in headers]
    names = [column.name if column else h for h, column in zip(headers, found, strict=True)]
    table.columns = pd.Index(names)
    for name in table.columns[table.columns.duplicated()]:
        raise InputError(f"{source_of(table)}: two headers both name the column {name}.")
    unknown = [header for header, column in zip(headers, found, strict=True) if column is None]
    for column in schema.columns:
        if column.name in names:
            continue
        mend = f"If one holds it in that unit, add --column THEIRS={column.name}."
        if column.required:
            near = did_you_mean(column.name, unknown).replace("Did you mean", "Is it")
            raise InputError(
                f"{source_of(table)}: the {schema.name} table has no column {column.name}.{near} "
                f"Its headers are {', '.join(headers[:30])}. {mend}"
            )
        # Passing over a misspelt optional column would silently put a default in its place.
        for header in _near_misses(column, unknown):
            raise InputError(
                f"{source_of(table)}, column {header}: this looks like {column.name}, but the "
                f"name or unit differs. If it is that, in that unit, add --column "
                f"{header}={column.name}; if it is something else, rename it."
            )
    return [column for column in found if column]


def _near_misses(column: Column, headers: Iterable[str]) -> list[str]:
    if column.kind != "number":
        return []
    wanted, unitless = spelling_key(column.name), spelling_key(column.name.rsplit("_", 1)[0])
    keys = {header: spelling_key(header) for header in headers}
    return [
        header
        for header, key in keys.items()
        # Other digits mean another nuclide, oxide or sensor, not a slip.
        if re.sub(r"\D", "", key) == re.sub(r"\D", "", wanted)
        and (key == unitless or SequenceMatcher(None, key, wanted).ratio() > 0.86)
    ]


def _convert(table: pd.DataFrame, columns: list[Column]) -> None:
    as_text: dict[str, list[str]] = {"number": [], "time": [], "text": []}
    for column in columns:
        values = table[column.name]
        if column.kind == "number" and types.is_numeric_dtype(values):
            if values.dtype != np.float64:
                table[column.name] = values.astype(float)
        elif column.kind == "time" and types.is_datetime64_any_dtype(values):
            table[column.name] = pd.to_datetime(values, utc=True).dt.tz_localize(None)
        else:
            text = values.astype("str").fillna("").str.strip()
            if types.is_float_dtype(values):
                text = text.str.removesuffix(".0")
            table[column.name] = text
            as_text[column.kind].append(column.name)
    for kind, parse in (("number", parse_numbers), ("time", parse_times)):
        if as_text[kind]:
            table[as_text[kind]] = parse(table[as_text[kind]])
    for name in as_text["text"]:
        spellings = {text: unicodedata.normalize("NFC", text) for text in table[name].unique()}
        changed = any(typed != composed for typed, composed in spellings.items())
        text = table[name].map(spellings) if changed else table[name]
        table[name] = text.mask(text == "")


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
