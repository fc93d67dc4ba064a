"""The monitoring log: its columns, and the unit slips that would spoil an estimate."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.errors import InputError, refuse, source_of
from afterheat.core.messages import warn
from afterheat.core.statistics.intervals import interval_names
from afterheat.core.tables import Column, Schema, spelling_key
from afterheat.leakage.settings import Plant

PRESSURE, OUTSIDE, INFLOW = "pressure_hPa", "atmospheric_pressure_hPa", "air_inflow_Nm3_h"
TEMPERATURE, DEW_POINT, HUMIDITY = "temperature_C", "dew_point_C", "humidity_pct"
RATE, LOWER, UPPER = interval_names("leak_rate_Nm3_h")
_, LINEAR_LOWER, LINEAR_UPPER = interval_names("leak_rate_if_linear_Nm3_h")
VALVE, IMPOSED = "vent_valve_open", "imposed_leak_wt_pct_day"
TRUE_LEAK = "true_leak_rate_Nm3_h"
PLANT_FACTS = ("free_volume_m3", "limit_Nm3_h")
MAX_DIFFERENCE_HPA = 300.0
_DEW_POINT_TOLERANCE_K = 2.0


@dataclass(frozen=True)
class Span:
    """What a working sensor can read, and the likely slip when a whole column lies outside."""

    low: float
    high: float
    hint: str

    def holds(self, values: FloatArray) -> BoolArray:
        return (values >= self.low) & (values <= self.high)


_ABSOLUTE = "Give absolute pressure in hPa (mbar): not gauge pressure, bar, kPa or Pa"
SPANS = {
    PRESSURE: Span(500, 1500, f"{_ABSOLUTE}. A test at several bar is for `afterheat leak-test`"),
    OUTSIDE: Span(600, 1100, _ABSOLUTE),
    INFLOW: Span(-1, 2000, "Give the air that enters as a positive flow in Nm3/h"),
    TEMPERATURE: Span(-20, 70, "Give °C, not K or °F"),
    DEW_POINT: Span(-60, 60, "Give °C, not K or °F"),
    HUMIDITY: Span(1, 105, "Give per cent, not a fraction"),
}
_MOISTURE = [DEW_POINT, HUMIDITY]
TEST_PRESSURE = Span(500, 15_000, _ABSOLUTE)
_VALVE_WORDS = {"open": 1, "opened": 1, "true": 1, "yes": 1, "on": 1}
_VALVE_WORDS |= {"closed": 0, "close": 0, "shut": 0, "false": 0, "no": 0, "off": 0}
_SENSOR_KINDS = {spelling_key(kind): kind for kind in (TEMPERATURE, DEW_POINT, HUMIDITY)}

_NEEDED_SENSORS = ((f"{TEMPERATURE}_1",), (f"{DEW_POINT}_1", f"{HUMIDITY}_1"))


def _sensor_column(header: str) -> Column | None:
    found = re.fullmatch(r"(\D+)(\d{0,6})", spelling_key(header))
    if not found or found[1] not in _SENSOR_KINDS:
        return None
    return Column(f"{_SENSOR_KINDS[found[1]]}_{int(found[2] or 1)}", blank=True)


LOG = Schema(
    "monitoring log",
    (
        Column("time", "time"),
        *(Column(name, blank=True) for name in (PRESSURE, OUTSIDE)),
        Column(INFLOW, required=False, blank=True),
        Column(VALVE, "text", required=False, blank=True),
        Column("free_volume_m3", required=False, low=1, high=1_000_000),
        Column("limit_Nm3_h", required=False, low=1e-9),
        Column("startup", "text", required=False),
        Column(TRUE_LEAK, required=False, low=0),
    ),
    match=_sensor_column,
    alternatives=_NEEDED_SENSORS,
    max_rows=2_000_000,
    layout="historian",
)


PRESSURE_TEST = Schema(
    "pressure test",
    (
        Column("time", "time"),
        Column(PRESSURE, blank=True),
        Column(INFLOW, required=False, blank=True),
        Column(IMPOSED, required=False, blank=True, low=0, high=100),
    ),
    match=_sensor_column,
    alternatives=_NEEDED_SENSORS,
    layout="historian",
)


def log_schema(plant: Plant) -> Schema:
    """LOG, but with the flow column needed, so that one message names all that is missing."""
    flow = (INFLOW, "the setting leakage.no_inflow=true, for a plant that feeds in no air")
    return LOG if plant.no_inflow else replace(LOG, alternatives=(*_NEEDED_SENSORS, flow))


def sensor_names(log: pd.DataFrame, kind: str) -> list[str]:
    """The columns of one kind of sensor, by rising number."""
    pattern = re.compile(rf"{kind}_\d+")
    names = [name for name in log.columns.tolist() if pattern.fullmatch(name)]
    return sorted(names, key=sensor_number)


def sensor_number(name: str) -> int:
    return int(name.rpartition("_")[2])


def channel_names(log: pd.DataFrame) -> dict[str, list[str]]:
    """Every channel's column, by kind."""
    single = {name: [name] * (name in log) for name in (PRESSURE, OUTSIDE, INFLOW)}
    return single | {kind: sensor_names(log, kind) for kind in _SENSOR_KINDS.values()}


def all_channels(log: pd.DataFrame) -> list[str]:
    """Every channel's column: the pressures, the flow, and then the sensors."""
    return [name for names in channel_names(log).values() for name in names]


def readings_of(log: pd.DataFrame) -> dict[str, FloatArray]:
    """Every channel's readings as (row, sensor), by kind."""
    channels = channel_names(log)
    values = log[[name for names in channels.values() for name in names]].to_numpy(dtype=float)
    ends = np.cumsum([len(names) for names in channels.values()])
    return dict(zip(channels, np.split(values, ends[:-1], axis=1), strict=True))


def check_log(log: pd.DataFrame, plant: Plant) -> dict[str, FloatArray]:
    """A monitoring log's `readings_of`, unless it lacks a kind or gives one in another unit."""
    if INFLOW not in log and not plant.no_inflow:
        raise InputError(
            f"{source_of(log)} has no column {INFLOW}. If no air is fed into this containment, say "
            "so with --set leakage.no_inflow=true, or for a registered model, --set no_inflow=true."
        )
    readings = check_readings(log, SPANS)
    if plant.no_inflow and INFLOW in log:
        cause = "is a flow, but the setting leakage.no_inflow says that there is none"
        refuse(log, np.abs(readings[INFLOW][:, 0]) > 1, INFLOW, cause)
    far = np.abs(readings[PRESSURE] - readings[OUTSIDE])[:, 0] > MAX_DIFFERENCE_HPA
    if far.mean() > 0.5:
        cause = f"is over {MAX_DIFFERENCE_HPA:g} hPa from {OUTSIDE}. {_ABSOLUTE}"
        refuse(log, far, PRESSURE, cause)
    return readings


def check_readings(log: pd.DataFrame, spans: dict[str, Span]) -> dict[str, FloatArray]:
    """`readings_of`, unless columns are empty or in another unit than their `spans`.

    A few impossible readings are a failed sensor, which is reported and worked around.
    """
    channels, readings = channel_names(log), readings_of(log)
    for kind, span in spans.items():
        values = readings[kind]
        wrong = ~span.holds(values) & ~np.isnan(values)
        if wrong.sum() > span.holds(values).sum():
            worst = wrong.sum(axis=0).argmax()
            cause = f"is outside {span.low:g} to {span.high:g}, like most readings. {span.hint}"
            refuse(log, wrong[:, worst], channels[kind][worst], cause)
    for kinds in (*([kind] for kind in spans if kind not in _MOISTURE), _MOISTURE):
        names = [name for kind in kinds for name in channels[kind]]
        if names and all(np.isnan(readings[kind]).all() for kind in kinds):
            raise InputError(f"{source_of(log)}, column {names[0]}: every cell is empty.")
    warmest = np.fmax.reduce(readings[TEMPERATURE], axis=1, keepdims=True)
    wet = readings[DEW_POINT] > warmest + _DEW_POINT_TOLERANCE_K
    if 2 * wet.sum() > wet.size:
        worst = wet.sum(axis=0).argmax()
        cause = f"is above every temperature of its row. {SPANS[DEW_POINT].hint}"
        refuse(log, wet[:, worst], channels[DEW_POINT][worst], cause)
    return readings


def valve_open(log: pd.DataFrame) -> BoolArray:
    """The rows on which the log says that the vent valve was open. A blank says nothing."""
    if VALVE not in log:
        return np.zeros(len(log), dtype=bool)
    text = log[VALVE].astype("str").str.lower()
    opening = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
    opening = opening.fillna(text.map(_VALVE_WORDS))
    unknown = (opening.isna() & text.notna()).to_numpy()
    # A few other words are a historian's bad readings.
    if unknown.mean() > 0.5:
        refuse(log, unknown, VALVE, "is neither open nor closed. Give 1 and 0")
    return (opening > 0).to_numpy()


def contradicted_facts(log: pd.DataFrame, plant: Plant) -> list[str]:
    """Those that the log and the plant both give, and differently beyond rounding."""
    given = {name: getattr(plant, name) for name in PLANT_FACTS if name in log}
    return [
        name
        for name, value in given.items()
        if value and not np.allclose(log[name], value, rtol=1e-3, atol=0)
    ]


def volume_and_limit(log: pd.DataFrame, plant: Plant) -> tuple[float, float]:
    """The free volume and the limit: the settings', or else the log's own columns'."""
    for name in contradicted_facts(log, plant):
        warn(
            f"{source_of(log)} gives {name} as {log[name].iloc[0]:g}, but the setting of "
            f"{getattr(plant, name):g} is used. Check that both are of the same plant."
        )
    facts = []
    for name in PLANT_FACTS:
        value = getattr(plant, name)
        if value is None and name in log:
            value = float(log[name].iloc[0])
            refuse(log, (log[name] != value).to_numpy(), name, "differs from the first row's")
        if value is None:
            raise InputError(
                f"The setting leakage.{name} is required, since no default fits every plant. "
                f"Add --set leakage.{name}=VALUE, or give the log a column {name}."
            )
        facts.append(value)
    return facts[0], facts[1]
