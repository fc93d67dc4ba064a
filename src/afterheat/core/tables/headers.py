"""Which column a header names, and in what unit.

A unit travels in the header's text. A units row adds it as `Burnup [MWd/tU]`. The user's mapping
gives `burnup_MWd_kgU [from MWd/tU]`, where `from` says that it overrules the name's own unit.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from afterheat.core.errors import InputError, did_you_mean
from afterheat.core.messages import warn
from afterheat.core.tables import units
from afterheat.core.tables.schema import Column, Schema, spelling_key
from afterheat.core.tables.units import Unit, bracketed, endings, unit_in_name, without_unit

LONGEST_HEADER = 200
_OVERRULES = "from "
_GAUGE_WORD = re.compile(r"(?i)gau?ge|überdruck|differential|relative")
_ABSOLUTE = re.compile(r"(?i)((pa|bar|psi)\W*a|abs\w*)\W*$")
_REMARK = re.compile(r"(?:(?:[A-Za-z][a-z]{2,}|\d+)[ .,-]*)+")


@dataclass(frozen=True)
class Heading:
    """A header as it was understood. `unit` is the user's spelling, or '' for our own unit.

    Of two headers for one column, that with the lower `doubt` is used.
    """

    column: Column
    unit: str = ""
    doubt: int = 0
    contradicts_name: bool = False


def unit_of(column: Column, schema: Schema) -> Unit | None:
    """The unit that we hold a column in."""
    if column.kind != "number":
        return None
    if column.unit:
        quantity = next(iter(units.quantities_of(column.unit)), "")
        return Unit(quantity, column.unit, difference=units.is_difference(column.name))
    if column.name == "relative_sd":
        return Unit("ratio", "fraction")
    named = unit_in_name(column.name)
    if named is None and schema.is_component(column):
        return Unit("share" if schema.column_for("basis") else "share by mass", "pct")
    return named


def heading_of(header: str, schema: Schema) -> Heading | None:
    """The column that a header names, as it stands or with another unit."""
    if column := schema.column_for(header):
        return Heading(column)
    if len(header) > LONGEST_HEADER:
        return None
    name, unit = bracketed(header)
    if unit and (column := schema.column_for(name)):
        return _with_unit(column, unit, schema)
    for stem, ending in [(name, unit)] if unit else endings(header):
        if column := _column_in_another_unit(stem, ending, schema):
            return Heading(column, ending, doubt=1)
    # A known name with an unknown unit is refused later, unless a better header is there too.
    column = column_without_unit(name, schema) if unit else None
    return Heading(column, unit, doubt=2) if column else None


def column_without_unit(header: str, schema: Schema) -> Column | None:
    """The column that a header would name, if it had a unit."""
    key = spelling_key(header)
    for column in schema.columns:
        stems = (spelling_key(without_unit(name)) for name in (column.name, *column.aliases))
        if column.kind == "number" and key in stems:
            return column
    return None


def _with_unit(column: Column, text: str, schema: Schema) -> Heading | None:
    unit, ours = text.removeprefix(_OVERRULES), unit_of(column, schema)
    if column.kind != "number" and units.quantities_of(unit):
        return None
    if unit != text:
        return Heading(column, unit)
    if ours is None or ours.is_same(unit):
        return Heading(column, unit, doubt=1)
    if ours.pint_name(unit) is None:
        return Heading(column, unit, doubt=2)
    named = ours.suffix != "fraction" and unit_in_name(column.name) is not None
    return Heading(column, unit, doubt=1, contradicts_name=named)


def _column_in_another_unit(stem: str, unit: str, schema: Schema) -> Column | None:
    quantities = units.quantities_of(unit)
    suffixes = [suffix for quantity in quantities for suffix in units.SUFFIXES.get(quantity, ())]
    names = [f"{stem}_{suffix}" for suffix in suffixes]
    if numbered := re.fullmatch(r"(\D+?)[\s_#-]*(\d+)", stem):
        names += [f"{numbered[1]}_{suffix}_{numbered[2]}" for suffix in suffixes]
    for name in [*names, stem] if quantities else []:
        column = schema.column_for(name)
        ours = column and unit_of(column, schema)
        if not (column and ours and ours.pint_name(unit)):
            continue
        # `enrichment_wt_pct_ppm` does not name a unit twice: it is something else.
        if name != stem or unit_in_name(column.name) is None or ours.suffix == "fraction":
            return column
    return None


class Renamer:
    """Applies the user's mapping to a header, keeping the unit that either of them names."""

    def __init__(self, mapping: Mapping[str, str], schema: Schema) -> None:
        self.targets = {spelling_key(theirs): ours for theirs, ours in mapping.items()} | {
            **mapping
        }
        self.schema = schema

    def target(self, header: str) -> str | None:
        """What the mapping says of a header, with or without the unit in its brackets."""
        if not self.targets or len(header) > LONGEST_HEADER:
            return None
        names = (header, spelling_key(header), name := bracketed(header)[0], spelling_key(name))
        return next((self.targets[name] for name in names if name and name in self.targets), None)

    def rename(self, headers: Iterable[object]) -> list[str]:
        names = [str(header).strip() for header in headers]
        # Among T_A, T_B and so on, T_F is not in Fahrenheit.
        lettered = {name[:-1] for name in names if re.search(r"[\W_][ABE]$", name)}
        return [self._renamed(name, name[:-1] in lettered) for name in names]

    def _renamed(self, header: str, lettered: bool) -> str:
        target = self.target(header)
        if target is None:
            return header
        name, unit = bracketed(target)
        column = self.schema.column_for(name)
        if column is None and (heading := heading_of(target, self.schema)):
            column, name, unit = heading.column, heading.column.name, heading.unit
        ours = (unit_of(column, self.schema) if column else None) or unit_in_name(name)
        if not unit and not lettered:
            unit = _unit_in_header(header, ours)
        if ours and ours.quantity == "absolute pressure" and not _ABSOLUTE.search(unit):
            own = ours.pint_name(_unit_in_header(header, ours))
            if own == units.GAUGE or (_GAUGE_WORD.search(header) and not _GAUGE_WORD.search(name)):
                unit = unit if ours.pint_name(unit) == units.GAUGE else f"{unit or 'Pa'} gauge"
        if not unit or (column and column.kind == "text" and ours is None):
            return name
        return f"{name} [{_OVERRULES}{unit}]"


def _unit_in_header(header: str, ours: Unit | None) -> str:
    name, unit = bracketed(header)
    if unit and (ours is None or units.quantities_of(unit) or not _REMARK.fullmatch(unit)):
        return unit
    if ours is None:
        return "%" if units.names_unit(header, "%") else ""
    for _, ending in endings(name):
        # A single word that is another quantity's unit, as in `Temp_day`, is only a word.
        foreign = units.quantities_of(ending) and re.search(r"[\s_/]", ending)
        if ours.pint_name(ending) or foreign:
            return ending
    if unit:
        warn(f"In the header {header}, {unit!r} is not a known unit, so {ours.suffix} is assumed.")
    return ""


def overruling_unit(header: str) -> tuple[str, str]:
    """A header's name, and the unit that the file or the mapping put in its brackets."""
    name, unit = bracketed(header)
    return name, unit.removeprefix(_OVERRULES)


def headings_of(headers: list[str], schema: Schema, source: str) -> list[Heading | None]:
    """Each header's heading, or None for one that is not used. Two for one column are refused."""
    found = [heading_of(header, schema) for header in headers]
    best: dict[str, int] = {}
    for rival in sorted(filter(None, found), key=lambda heading: heading.doubt):
        best.setdefault(rival.column.name, rival.doubt)
    found = [h if h and h.doubt == best[h.column.name] else None for h in found]
    seen: dict[str, str] = {}
    for header, heading in zip(headers, found, strict=True):
        name = heading.column.name if heading else header
        if heading and name in seen:
            raise InputError(
                f"{source}: two headers both name the column {name}: {seen[name]} and {header}."
            )
        seen[name] = header
    return found


def check_headings(
    headers: list[str], found: list[Heading | None], schema: Schema, source: str
) -> None:
    """Refuse, in one message, every missing column, misspelt header and unusable unit."""
    unknown = [header for header, heading in zip(headers, found, strict=True) if heading is None]
    present = {heading.column.name for heading in found if heading}
    absent = [column for column in schema.columns if column.name not in present]
    faults = []
    missing = [column.name for column in absent if column.required]
    kinds = present | {re.sub(r"_\d+$", "_1", name) for name in present}
    missing += [" or ".join(group) for group in schema.alternatives if kinds.isdisjoint(group)]
    if missing:
        guesses = [did_you_mean(name, unknown).removeprefix(" Did you mean ") for name in missing]
        asked = "".join(
            f" Is {name if len(missing) > 1 else 'it'} {guess}"
            for name, guess in zip(missing, guesses, strict=True)
            if guess
        )
        faults.append(
            f"the {schema.name} table has no column{'s' * (len(missing) > 1)} {', '.join(missing)}."
            f"{asked} Its headers are {', '.join(header[:60] for header in headers[:30])}. "
            f"Name yours with --column THEIRS=OURS, or several with --mapping FILE."
        )
    # Passing over a misspelt optional column would silently put a default in its place.
    faults += [
        f"column {header}: this looks like {column.name}, but the name or unit differs. If it is "
        f"that, add --column '{header}={column.name}'; if it is something else, rename it."
        for column in absent
        if not column.required
        for header in _near_misses(column, unknown)
    ]
    for header, heading in zip(headers, found, strict=True):
        if heading and (cause := unit_fault(heading, schema)):
            faults.append(f"column {header.replace('[' + _OVERRULES, '[')}: {cause}")
    if faults:
        raise InputError(f"{source}{':' if missing else ','} " + "\nAlso, ".join(faults[:20]))


def unit_fault(heading: Heading, schema: Schema) -> str | None:
    """Why the heading's unit cannot be converted to ours, if it cannot."""
    column, unit, ours = heading.column, heading.unit, unit_of(heading.column, schema)
    if not unit or column.kind != "number":
        return None

    def remedy(spelling: str) -> str:
        return f"--column 'THEIRS={column.name} [{spelling}]'"

    if ours is None:
        relative = "sd" in column.name.split("_") and units.are_same(unit, "%")
        return "this must be in the value's own unit, not in per cent." if relative else None
    if heading.contradicts_name:
        return f"the name says {ours.suffix}, but the unit says {unit}. Say which: {remedy(unit)}."
    if ours.pint_name(unit) == units.GAUGE:
        return (
            "this is a gauge pressure, and the absolute pressure is needed. Add the pressure that "
            f"the gauge refers to. If it is absolute already, say so: {remedy('kPa abs')}."
        )
    if spelling_key(unit) == "psi" and "atmospheric" not in column.name:
        return f"psi could be gauge or absolute pressure. If it is absolute, add {remedy('psia')}."
    if ours.pint_name(unit) is None:
        if spelling_key(unit) in ("scfm", "scfh") and ours.suffix == "Nm3_h":
            return f"a standard foot is at 60, 68 or 70 °F. Say which: {remedy(unit + ' 68F')}."
        return (
            f"{unit!r} is not a known unit of {ours.quantity or 'this column'}. If the column is "
            f"in {ours.suffix}, add {remedy(ours.suffix)}."
        )
    return None


def in_unit(heading: Heading, unit: str) -> Heading:
    """The heading of cells that carry a unit of their own."""
    return replace(heading, unit=unit, contradicts_name=False)


def _near_misses(column: Column, headers: Iterable[str]) -> list[str]:
    if column.kind != "number":
        return []
    wanted = spelling_key(column.name)
    unitless = {
        spelling_key(column.name.rsplit("_", 1)[0]),
        spelling_key(without_unit(column.name)),
    }

    def is_near(key: str) -> bool:
        # Other digits mean another nuclide, oxide or sensor, not a slip.
        same_digits = re.sub(r"\D", "", key) == re.sub(r"\D", "", wanted)
        return key in unitless or (
            same_digits and SequenceMatcher(None, key, wanted).ratio() > 0.86
        )

    return [
        header
        for header in headers
        if len(header) <= LONGEST_HEADER
        and any(is_near(spelling_key(name)) for name in {header, bracketed(header)[0]})
    ]
