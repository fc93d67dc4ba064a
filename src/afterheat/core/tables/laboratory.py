"""A glass laboratory's sheet: wt% or mol% in headers, traces, and a column for each temperature."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from afterheat.core.errors import InputError, refuse, source_of
from afterheat.core.messages import warn
from afterheat.core.tables import units
from afterheat.core.tables.cells import NO_VALUE
from afterheat.core.tables.headers import Heading, heading_of, headings_of, overruling_unit
from afterheat.core.tables.schema import ROW, Schema

BASIS, GLASS, TEMPERATURE, VISCOSITY = "basis", "glass_id", "temperature_C", "viscosity_Pa_s"
TURNED = " (as a row for each glass)"
_NOT_FOUND = r"n\.? ?[dm]\.?|n/d|b\.?d\.?l?\.?|tr\.?|trace|not detected|[-–—]+|< ?(?:lod|loq|m?dl)"
# A larger detection limit, in per cent, could hide enough to move a viscosity.
_BELOW_LIMIT = r"[<≤] ?(?:0?[.,]\d+|1(?:[.,]0+)?) ?%?"
_BASIS_IN_TITLE = re.compile(
    r"(?i)(?<![\d\w])(?<!\d )(?:wt|weight|mass|mole?)\.?[ -]?(?:%|percent)"
)
_AT_TEMPERATURE = re.compile(
    r"(?i)(?P<log>(?:log(?:10)?|lg)[\s_(]*)?(?P<word>visc[a-z.]*|η|eta)?[\s_,)]*"
    r"(?:[(\[]?(?P<before>[^\W\d][^\d()\[\]]*?)[)\]]?[\s_,]*)??(?:at|@)?[\s_(]*"
    r"(?P<degrees>\d{3,4}(?:\.\d+)?)[\s_]*(?P<scale>(?:°|º|deg)? ?[CKF](?![a-z])|℃)?\)?"
    r"[\s_,/]*(?P<after>.*)"
)


def with_basis(frame: pd.DataFrame, schema: Schema, title: str = "") -> pd.DataFrame:
    """With a `basis` column, if the components' headers or else the title say wt% or mol%."""
    if schema.column_for(BASIS) is None:
        return frame
    found = headings_of(list(frame.columns), schema, source_of(frame))
    used = {header: h for header, h in zip(frame.columns, found, strict=True) if h}
    bases = {
        basis: header
        for header, heading in used.items()
        if schema.is_component(heading.column) and (basis := units.basis_of(heading.unit))
    }
    if len(bases) > 1:
        raise InputError(
            f"{source_of(frame)}: the column {bases['wt']} is by mass and {bases['mol']} by moles. "
            "Give all of a glass in one basis."
        )
    own = next((header for header, h in used.items() if h.column.name == BASIS), None)
    if own is None and not bases:
        bases = {units.basis_of(unit) or "": "" for unit in _BASIS_IN_TITLE.findall(title)}
        if len(bases) != 1:
            return frame
        warn(f"{source_of(frame)}: the compositions are taken as {min(bases)}%, as its title says.")
    for basis, header in bases.items():
        if own is None:
            return frame.assign(**{BASIS: basis})
        given = frame[own].astype("str").fillna("").str.strip().str.lower()
        other = "mol" if basis == "wt" else "wt"
        refuse(frame, given.str.startswith(other), own, f"contradicts the header {header}")
    return frame


def by_temperature(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """A row for each measurement, from columns such as `Viscosity 1150 °C (P)`."""
    wanted = schema.column_for(TEMPERATURE)
    measured = schema.column_for(VISCOSITY) is not None
    headings = [heading_of(header, schema) for header in frame.columns]
    given = any(heading and heading.column is wanted for heading in headings)
    if wanted is None or given or not (measured or wanted.required):
        return frame
    points = {
        position: point
        for position, header in enumerate(frame.columns)
        if headings[position] is None and (point := _point(header, source_of(frame)))
    }
    if not points:
        return frame
    glasses = frame.iloc[:, [n for n in range(frame.shape[1]) if n not in points]]
    parts = []
    for position, (celsius, header) in points.items():
        text = frame.iloc[:, position].astype("str").fillna("")
        blank = text.str.lower().isin(NO_VALUE) | text.str.fullmatch(_NOT_FOUND, case=False)
        parts.append(
            glasses.assign(**{TEMPERATURE: celsius, header: text})[~blank | (not measured)]
        )
    if len(kinds := sorted({header for _, header in points.values()})) > 1:
        raise InputError(f"{source_of(frame)} mixes {' and '.join(kinds)}. Use one unit.")
    table = pd.concat(parts).sort_index(kind="stable")
    if len(unmeasured := frame.index.difference(table.index)):
        warn(f"{source_of(frame)}: {len(unmeasured)} glass(es) with no viscosity are left out.")
    table.index = pd.RangeIndex(1, len(table) + 1, name=ROW)
    table.attrs["source"] = (
        f"{source_of(frame).removesuffix(TURNED)} (as a row for each measurement)"
    )
    return table


def _point(header: str, source: str) -> tuple[float, str] | None:
    """The temperature in °C that a header names, and our header for its viscosities."""
    name, unit = overruling_unit(header)
    if not units.quantities_of(unit):
        name, unit = header, ""
    found = _AT_TEMPERATURE.fullmatch(name)
    if not found:
        return None
    named = (unit, found["after"], found["before"] or "")
    unit = next((text for text in named if "viscosity" in units.quantities_of(text)), "")
    if not unit and not found["word"]:
        return None
    if any(text and not units.are_same(text, unit) for text in named[1:] if unit):
        return None  # such as a viscosity's standard deviation
    if not unit:
        raise InputError(
            f"{source}, column {header}: the viscosity has no known unit. Head the column as "
            f"'Viscosity {found['degrees']} °C (Pa s)', or map it to that with --column."
        )
    degrees = np.array([float(found["degrees"])])
    celsius = units.Unit("temperature", "C").convert(degrees, found["scale"] or "C")[0]
    unit = next((usual for usual in ("Pa s", "P", "cP") if units.are_same(usual, unit)), unit)
    return float(celsius), f"{'log10_' if found['log'] else ''}viscosity [{unit}]"


def without_traces(
    cells: pd.DataFrame, headings: Mapping[str, Heading], schema: Schema
) -> pd.DataFrame:
    """The cells, with 0 for a component's `<0.01` or `n.d.`, and a gap for another `n.d.`."""
    zeroed = []
    for name, heading in headings.items():
        text = cells[name]
        absent = text.str.fullmatch(_NOT_FOUND, case=False)
        if schema.is_component(heading.column):
            in_ppm = units.are_same(heading.unit, "ppm")
            absent |= text.str.fullmatch(r"[<≤] ?\d{1,3}(?:[.,]\d+)?" if in_ppm else _BELOW_LIMIT)
            zeroed += [name] * bool(absent.any())
            cells[name] = text.mask(absent, "0")
        elif heading.column.blank:
            cells[name] = text.mask(absent, "")
    if zeroed:
        warn(f"{source_of(cells)}: 0 is taken where {', '.join(zeroed)} was not detected.")
    return cells
