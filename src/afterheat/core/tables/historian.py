"""A plant historian's export: a row for each reading, quality flags, and text for values."""

import re
from collections.abc import Iterable, Mapping
from unicodedata import normalize

import numpy as np
import pandas as pd
from pandas.api import types

from afterheat.core.errors import InputError, refuse, source_of
from afterheat.core.messages import warn
from afterheat.core.tables.cells import NO_VALUE
from afterheat.core.tables.headers import Heading, Renamer, heading_of, overruling_unit
from afterheat.core.tables.schema import Column, spelling_key
from afterheat.core.tables.times import parse_times
from afterheat.core.tables.units import bracketed, names_unit

TIME = "time"
# Each field's headers, the likeliest first.
_HEADERS = {
    TIME: "time timestamp datetime dateandtime timestamputc timeutc utc localtime ts zeitstempel",
    "date": "date datum",
    "tag": "tag tagname tagid point pointname pointid signal channel sensor variable item name",
    "value": "value val reading pv wert",
    "quality": "quality qualityflag qualitycode qual isgood flag status q",
    "unit": "unit units uom engunits engineeringunits eu",
}
FIELDS = {header: field for field, headers in _HEADERS.items() for header in headers.split()}
_FLAG_OF_COLUMN = re.compile(r"(?i)(.+?)[\s_.:/(\[-]+(?:quality|qual|status|flag|q)[)\]]?")
_GOOD = re.compile(r"good|ok|valid|normal|gut|g$")
_BAD = re.compile(r"bad|uncertain|questionable|suspect|invalid|fail|substitut|stale")
_OPC_GOOD = range(192, 220)


def by_time(frame: pd.DataFrame, renamer: Renamer) -> pd.DataFrame:
    """The log with a row for each time and a column for each tag, less its flagged readings.

    Headers are left for `renamer` to map, but for the time's.
    """
    frame = frame.loc[:, ~frame.columns.duplicated() | ~frame.columns.isin(FIELDS)]
    fields = _fields(frame, renamer)
    if TIME not in fields and "date" not in fields:
        return frame
    frame = _with_time(frame, fields, renamer)
    if "tag" in fields and "value" in fields and not frame.empty:
        return _pivoted(frame, fields, renamer)
    return _without_flagged(frame, fields.get("quality"), renamer)


def _fields(frame: pd.DataFrame, renamer: Renamer) -> dict[str, str]:
    """The header of each field that the export has."""
    unique = frame.columns[~frame.columns.duplicated(keep=False)]
    keys = {spelling_key(bracketed(renamer.target(h) or h)[0]): h for h in reversed(unique)}
    return {field: keys[key] for key, field in reversed(FIELDS.items()) if key in keys}


def _with_time(frame: pd.DataFrame, fields: dict[str, str], renamer: Renamer) -> pd.DataFrame:
    """With one column of dates and times, under our header."""
    header = fields.get(TIME) or fields["date"]
    if TIME in fields and "date" in fields:
        clock = _as_text(frame[header])
        if clock.str.fullmatch(r"(?i)(\d\d?:\d\d[\d:.,]*( ?[ap]m)?)?").all():
            dates = _as_text(frame[fields["date"]]).str.removesuffix(" 00:00:00")
            frame = frame.drop(columns=header).assign(**{fields["date"]: dates + " " + clock})
            header = fields["date"]
    order = overruling_unit(renamer.target(header) or "")[1] or overruling_unit(header)[1]
    fields[TIME] = f"{TIME} [{order}]" if order else TIME
    return frame.rename(columns={header: fields[TIME]})


def _pivoted(frame: pd.DataFrame, fields: dict[str, str], renamer: Renamer) -> pd.DataFrame:
    times = frame[fields[TIME]]
    if not types.is_datetime64_any_dtype(times):
        text = frame[[]].assign(time=_as_text(times))
        first = text[~text[TIME].duplicated()]
        parsed = parse_times(first, {TIME: overruling_unit(fields[TIME])[1]})[TIME]
        times = text[TIME].map(parsed.set_axis(first[TIME]))
    tags = _as_text(frame[fields["tag"]])
    refuse(frame, times.isna(), fields[TIME], "the cell has no value")
    refuse(frame, tags == "", fields["tag"], "the cell has no value")
    if "unit" in fields:
        tags = _with_units(frame, tags, fields["unit"], renamer)
    values = _as_text(frame[fields["value"]])
    if "quality" in fields:
        bad = _flagged(frame, fields["quality"])
        values = values.mask(bad, "")
        _tell_gaps(frame, tags[bad].value_counts().items(), "that are not flagged good")
    readings = pd.DataFrame({TIME: times, "tag": tags, "value": values}).drop_duplicates()
    given = readings[readings["value"] != ""]
    repeated = frame.index.isin(given.index[given.duplicated([TIME, "tag"])])
    cause = "differs from an earlier reading of its tag at the same time. If the clocks went back"
    refuse(frame, repeated, fields["value"], f"{cause}, export the times in UTC")
    wide = _table_of(readings, renamer, source_of(frame))
    # A column such as the plant's volume may stand beside the readings.
    for header in frame.columns.difference(list(fields.values()), sort=False):
        if _column(header, renamer) and header not in wide:
            wide[header] = frame[header]
    wide.attrs = frame.attrs
    return wide


def _table_of(readings: pd.DataFrame, renamer: Renamer, source: str) -> pd.DataFrame:
    """A row for each time at which a sensor was read, numbered as that time's first reading."""
    tags = list(readings["tag"].unique())
    columns = {tag: _column(tag, renamer) for tag in tags}
    # A state, such as a valve's, is logged when it changes, and holds until it changes again.
    states = [tag for tag, c in columns.items() if c and (c.kind == "text" or not c.blank)]
    sensors = [tag for tag in tags if columns[tag] and tag not in states] or tags
    readings[TIME] = _on_one_clock(readings, sensors, source)
    times = readings.loc[readings["tag"].isin(sensors), TIME].drop_duplicates().sort_values()
    readings = readings[readings[TIME].isin(times) | readings["tag"].isin(states)]
    if readings[TIME].nunique() * len(tags) > 50 * len(readings) + 100_000:
        raise InputError(f"{source}: few of its {len(tags):,} tags were read at the same times.")
    readings = readings[readings["value"] != ""].drop_duplicates([TIME, "tag"])
    wide = readings.pivot(index=TIME, columns="tag", values="value")
    wide = wide.reindex(wide.index.union(pd.Index(times)), columns=tags).astype("str")
    wide[states] = wide[states].ffill()
    wide = wide.loc[times].fillna("").rename_axis(columns=None).set_axis(times.index)
    wide.insert(0, TIME, times, allow_duplicates=True)
    return wide


def _column(header: str, renamer: Renamer) -> Column | None:
    heading = heading_of(renamer.target(header) or header, renamer.schema)
    return heading.column if heading else None


def _with_units(frame: pd.DataFrame, tags: pd.Series, header: str, renamer: Renamer) -> pd.Series:
    units = _as_text(frame[header])
    unit_of_tag = units[units != ""].groupby(tags).first()
    changed = (units != "") & (units != tags.map(unit_of_tag))
    refuse(frame, changed, header, "differs from the unit of its tag's earlier readings")
    headers = {
        tag: f"{tag} [{unit}]"
        for tag, unit in unit_of_tag.items()
        if not names_unit(str(tag), unit)
    }
    return tags.map({tag: headers.get(tag, tag) for tag in tags.unique()})


def _on_one_clock(readings: pd.DataFrame, tags: list[str], source: str) -> pd.Series:
    """Times rounded to a typical tag's sampling step, if each tag was logged at its own times."""
    used = readings[readings["tag"].isin(tags)].sort_values(TIME)
    if len(used) > 0.6 * used[TIME].nunique() * len(tags):
        return readings[TIME]
    steps = used.groupby("tag")[TIME].diff().groupby(used["tag"]).median().dropna()
    if steps.empty or steps.median() < pd.Timedelta(seconds=1):
        return readings[TIME]
    step = steps.median().round("min" if steps.median() > pd.Timedelta(seconds=50) else "s")
    warn(f"{source}: the tags' times differ, so each is rounded to {step.total_seconds():g} s.")
    start = used[TIME].iloc[0]
    return start + (readings[TIME] - start).dt.round(step)


def _without_flagged(frame: pd.DataFrame, whole_row: str | None, renamer: Renamer) -> pd.DataFrame:
    """A wide log whose tags have a column of flags each, or one for the whole row."""
    if frame.columns.has_duplicates:
        return frame
    readings = [h for h in frame.columns if _column(h, renamer) and bracketed(h)[0] != TIME]
    by_name = {spelling_key(name): h for h in readings for name in (bracketed(h)[0], h)}
    by_name = {
        key.removesuffix("pv").removesuffix("value"): h for key, h in by_name.items()
    } | by_name
    flags = {
        header: [by_name[spelling_key(found[1])]]
        for header in frame.columns
        if (found := _FLAG_OF_COLUMN.fullmatch(header)) and spelling_key(found[1]) in by_name
    }
    # A column headed `status` may describe the plant, and not its readings.
    words = _as_text(frame[whole_row]).str.lower().unique() if whole_row else ()
    if whole_row and ("qual" in whole_row.lower() or any(map(_BAD.match, words))):
        flags[whole_row] = [h for h in readings if (c := _column(h, renamer)) and c.blank]
    frame, counts = frame.copy(), []
    for flag, headers in flags.items():
        bad = _flagged(frame, flag)
        for header in headers:
            frame[header] = frame[header].mask(bad)
            counts.append((header, int(bad.sum())))
    _tell_gaps(frame, counts, "that are not flagged good")
    return frame.drop(columns=list(flags))


def _flagged(frame: pd.DataFrame, header: str) -> pd.Series:
    """Marks the readings whose flag is not good. An empty flag is good."""
    typed = _as_text(frame[header])
    flags = typed.map({flag: normalize("NFKC", flag).lower() for flag in typed.unique()})
    kinds = set(flags.unique()) - {""}
    good = {f for f in kinds if _GOOD.match(f) or (f.isdecimal() and int(f[:9]) in _OPC_GOOD)}
    if re.search("(?i)good", header) or (kinds <= {"true", "false"} and "qual" in header.lower()):
        good |= kinds & {"true", "yes", "1"}
    codes = {flag for flag in kinds - good if not _BAD.match(flag)}
    if not good and codes:
        # 0 is good in OPC UA and bad in OPC DA. One code throughout tells nothing either way.
        unclear = flags.isin(codes) & (len(codes) > 1 or (flags == "").any())
        refuse(frame, unclear, header, "could mean good or bad. Export the flags as Good and Bad")
        good = codes
    return ~flags.isin(good | {""})


def without_status_text(cells: pd.DataFrame, headings: Mapping[str, Heading]) -> pd.DataFrame:
    """The cells, with gaps for such readings as `Bad`, `I/O Timeout` and `#N/A`."""
    counts = []
    for name, heading in headings.items():
        if heading.column.blank:
            text = cells[name]
            status = ~text.str.match(r"[+−–-]?[.,]?[0-9０-９]")
            counts.append((name, int((~text[status].str.lower().isin(NO_VALUE)).sum())))
            cells[name] = text.mask(status, "")
    _tell_gaps(cells, counts, "that are text, and not numbers,")
    return cells


def _tell_gaps(frame: pd.DataFrame, counts: Iterable[tuple[object, int]], which: str) -> None:
    if listed := ", ".join([f"{count} of {name}" for name, count in counts if count][:30]):
        warn(f"{source_of(frame)}: readings {which} are taken as gaps: {listed}.")


def _as_text(values: pd.Series) -> pd.Series:
    text = values.astype("str").fillna("").str.strip()
    return text.str.removesuffix(".0") if values.dtype == np.float64 else text
