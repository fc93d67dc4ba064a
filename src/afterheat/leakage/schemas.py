"""The monitoring log: its columns, and the unit slips that would spoil an estimate."""

import re
from dataclasses import dataclass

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
    PRESSURE: Span(500, 1500, _ABSOLUTE),
    OUTSIDE: Span(600, 1100, _ABSOLUTE),
    INFLOW: Span(-1, 2000, "Give the air that enters as a positive flow in Nm3/h"),
    TEMPERATURE: Span(-20, 70, "Give °C, not K or °F"),
    DEW_POINT: Span(-60, 60, "Give °C, not K or °F"),
    HUMIDITY: Span(1, 105, "Give per cent, not a fraction"),
}
_SENSOR_KINDS = {spelling_key(kind): kind for kind in (TEMPERATURE, DEW_POINT, HUMIDITY)}


def _sensor_column(header: str) -> Column | None:
    found = re.fullmatch(r"(\D+)(\d{0,6})", spelling_key(header))
    if not found or found[1] not in _SENSOR_KINDS:
        return None
    return Column(f"{_SENSOR_KINDS[found[1]]}_{int(found[2] or 1)}", blank=True)


LOG = Schema(
    "monitoring log",
    (
        Column("time", "time"),
        *(Column(name, blank=True) for name in (PRESSURE, OUTSIDE, INFLOW)),
        Column("free_volume_m3", required=False, low=1, high=1_000_000),
        Column("limit_Nm3_h", required=False, low=1e-9),
        Column("startup", "text", required=False),
        Column(TRUE_LEAK, required=False, low=0),
    ),
    match=_sensor_column,
    max_rows=2_000_000,
    layout="historian",
)


def sensor_names(log: pd.DataFrame, kind: str) -> list[str]:
    """The columns of one kind of sensor, by rising number."""
    names = [name for name in log.columns.tolist() if re.fullmatch(rf"{kind}_\d+", name)]
    return sorted(names, key=sensor_number)


def sensor_number(name: str) -> int:
    return int(name.rpartition("_")[2])


def channel_names(log: pd.DataFrame) -> dict[str, list[str]]:
    """Every channel's column, by kind."""
    single = {name: [name] for name in (PRESSURE, OUTSIDE, INFLOW)}
    return single | {kind: sensor_names(log, kind) for kind in _SENSOR_KINDS.values()}


def all_channels(log: pd.DataFrame) -> list[str]:
    """Every channel's column: the pressures, the flow, and then the sensors."""
    return [name for names in channel_names(log).values() for name in names]


def check_log(log: pd.DataFrame) -> None:
    """Refuse a log that lacks a kind of sensor, or gives one in another unit.

    A few impossible readings are a failed sensor, which is reported and worked around.
    """
    channels = channel_names(log)
    if not channels[TEMPERATURE] or not channels[DEW_POINT] + channels[HUMIDITY]:
        raise InputError(
            f"{source_of(log)}: a monitoring log needs the columns {TEMPERATURE}_1, ... and "
            f"{DEW_POINT}_1, ... or {HUMIDITY}_1, ... Map other headers with --column THEIRS=OURS."
        )
    for kind, names in channels.items():
        values, span = log[names].to_numpy(), SPANS[kind]
        wrong = ~span.holds(values) & ~np.isnan(values)
        if wrong.sum() > span.holds(values).sum():
            worst = wrong.sum(axis=0).argmax()
            cause = f"is outside {span.low:g} to {span.high:g}, like most readings. {span.hint}"
            refuse(log, wrong[:, worst], names[worst], cause)
    moisture = channels[DEW_POINT] + channels[HUMIDITY]
    for names in ([PRESSURE], [OUTSIDE], [INFLOW], channels[TEMPERATURE], moisture):
        if np.isnan(log[names].to_numpy()).all():
            raise InputError(f"{source_of(log)}, column {names[0]}: every cell is empty.")
    warmest = log[channels[TEMPERATURE]].max(axis=1).to_numpy()[:, None]
    wet = log[channels[DEW_POINT]].to_numpy() > warmest + _DEW_POINT_TOLERANCE_K
    if 2 * wet.sum() > wet.size:
        worst = wet.sum(axis=0).argmax()
        cause = f"is above every temperature of its row. {SPANS[DEW_POINT].hint}"
        refuse(log, wet[:, worst], channels[DEW_POINT][worst], cause)
    far = np.abs(log[PRESSURE] - log[OUTSIDE]).to_numpy() > MAX_DIFFERENCE_HPA
    if far.mean() > 0.5:
        cause = f"is over {MAX_DIFFERENCE_HPA:g} hPa from {OUTSIDE}. {_ABSOLUTE}"
        refuse(log, far, PRESSURE, cause)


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
