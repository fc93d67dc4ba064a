"""The containment's mean state, from the sensors that work.

Arrays are (row, sensor). No verdict on a row rests on a later day, so that a day's estimate is
the same however much of the log follows it.
"""

import numpy as np
import pandas as pd

from afterheat.core.arrays import BoolArray, FloatArray, IntArray
from afterheat.core.errors import InputError
from afterheat.leakage import schemas
from afterheat.leakage.air import KELVIN, saturation_pressure
from afterheat.leakage.clock import Clock, Event, day_of, stretches
from afterheat.leakage.schemas import DEW_POINT, HUMIDITY, OUTSIDE, SPANS, TEMPERATURE
from afterheat.leakage.settings import Plant

# The barometer's or the flow meter's last reading stands in for a blank for this long.
_HELD_HOURS = 3.0
_MOST_BLIND_SHARE = 0.5


def mean_air(
    log: pd.DataFrame, clock: Clock, plant: Plant
) -> tuple[dict[str, FloatArray], list[Event]]:
    """One pressure, temperature, vapour pressure and flow for each row."""
    names, readings, events = schemas.channel_names(log), {}, []
    for kind, columns in names.items():
        readings[kind] = log[columns].to_numpy()[clock.rows]
        if columns:
            readings[kind], found = screen(
                readings[kind], columns, kind, clock.hours, plant.estimator.outage_hours
            )
            events += found
    weights = _weights(plant.volume_weights, names[schemas.TEMPERATURE], "volume_weights")
    local_C = filled(readings[schemas.TEMPERATURE])
    # The air in a zone goes as its volume over its temperature, so the mean is harmonic.
    kelvin = 1 / weighted_mean(1 / (local_C + KELVIN), weights)
    beside = _thermometers_beside(names, plant)
    beside_C = local_C[:, beside] if beside else (kelvin - KELVIN)[:, None]
    vapour = np.hstack(
        [
            saturation_pressure(readings[schemas.DEW_POINT]),
            readings[schemas.HUMIDITY] / 100 * saturation_pressure(beside_C),
        ]
    )
    hygrometers = names[schemas.DEW_POINT] + names[schemas.HUMIDITY]
    vapour_weights = _weights(plant.humidity_weights, hygrometers, "humidity_weights")
    # A meter that has stopped flickering may be dead or shut off. Its reading stands, in doubt.
    inflow = log[[schemas.INFLOW]].to_numpy()[clock.rows]
    frozen = np.isnan(readings[schemas.INFLOW]) & schemas.SPANS[schemas.INFLOW].holds(inflow)
    readings[schemas.INFLOW] = np.where(frozen, inflow, readings[schemas.INFLOW])
    blind = np.isnan(readings[schemas.TEMPERATURE]) @ weights > _MOST_BLIND_SHARE
    air = {
        "kelvin": kelvin,
        "vapour": weighted_mean(filled(vapour), vapour_weights),
        "doubtful": (blind | frozen[:, 0]).astype(float),
        schemas.PRESSURE: readings[schemas.PRESSURE][:, 0],
    }
    for name in (schemas.OUTSIDE, schemas.INFLOW):
        last = last_true(~np.isnan(readings[name][:, 0]))
        fresh = clock.hours - clock.hours[last] <= _HELD_HOURS
        air[name] = np.where(fresh, readings[name][last, 0], np.nan)
    return air, events


def _weights(given: tuple[float, ...], sensors: list[str], setting: str) -> FloatArray:
    weights = np.array(given) if given else np.ones(len(sensors))
    if len(weights) != len(sensors) or weights.sum() == 0:
        raise InputError(
            f"Setting leakage.{setting} needs {len(sensors)} weights, not all zero, for "
            f"{', '.join(sensors)}; it has {len(weights)}."
        )
    return weights / weights.sum()


def _thermometers_beside(names: dict[str, list[str]], plant: Plant) -> list[int]:
    """The position of each humidity sensor's thermometer; none where the mean must serve."""
    thermometers, hygrometers = (
        [schemas.sensor_number(name) for name in names[kind]]
        for kind in (schemas.TEMPERATURE, schemas.HUMIDITY)
    )
    given = plant.humidity_thermometers
    if given and (len(given) != len(hygrometers) or not set(given) <= set(thermometers)):
        raise InputError(
            f"Setting leakage.humidity_thermometers needs, for each of the {len(hygrometers)} "
            f"humidity sensors, one of the thermometer numbers {thermometers}."
        )
    return [thermometers.index(n) for n in given or (hygrometers == thermometers) * hygrometers]


# A move this far from the other sensors' within an hour is a fault, not the air.
_JUMP = {TEMPERATURE: 2.0, DEW_POINT: 4.0, HUMIDITY: 15.0}
# For noisy sensors, the least jump is so many of their usual moves.
_JUMP_IN_MOVES = 10
_STUCK_HOURS, _STUCK_BAROMETER_HOURS, _STUCK_ROWS = 4.0, 12.0, 8
_RECENT_ROWS = 48
_REPORTED_BLANK_HOURS = 2.0


def screen(
    values: FloatArray, names: list[str], kind: str, hours: FloatArray, outage_hours: float
) -> tuple[FloatArray, list[Event]]:
    """The readings of one kind of sensor with the faulty ones blanked, and what was found."""
    blank = np.isnan(values)
    impossible = ~SPANS[kind].holds(values) & ~blank
    values = np.where(impossible, np.nan, values)
    stuck = _stuck(values, hours, kind)
    astray = np.zeros_like(blank)
    if kind in _JUMP and len(names) >= 3:
        astray = _astray(values, hours, _JUMP[kind], outage_hours)
    faults = (
        (blank, "failed sensor", "gives no reading", _REPORTED_BLANK_HOURS),
        (impossible, "failed sensor", "reads an impossible value", 0),
        (astray, "failed sensor", "jumped away from the others", 0),
        (stuck & ~astray, "stuck sensor", "does not change", 0),
    )
    events = [
        Event(hours[first], hours[last], fault, f"{names[sensor]} {cause}")
        for mask, fault, cause, least_hours in faults
        for sensor in np.flatnonzero(mask.any(axis=0))
        for first, last in stretches(mask[:, sensor])
        if hours[last] - hours[first] >= least_hours
    ]
    return np.where(stuck | astray, np.nan, values), events


def filled(values: FloatArray) -> FloatArray:
    """Each blank as the sensor's last reading plus what the others have moved since.

    Merely leaving a sensor out would shift the mean by its offset, which reads as lost air.
    """
    if not np.isnan(values).any():
        return values
    moves = np.diff(values, axis=0, prepend=values[:1])
    moving = ~np.isnan(moves)
    common = np.cumsum(np.nansum(moves, axis=1) / np.maximum(moving.sum(axis=1), 1))[:, None]
    estimate = common + carried(values - common)
    return np.where(np.isnan(values).all(axis=1, keepdims=True), np.nan, estimate)


def weighted_mean(values: FloatArray, weights: FloatArray) -> FloatArray:
    """The mean over the sensors that have a value; blank where none has."""
    total = ~np.isnan(values) @ weights
    return np.nan_to_num(values) @ weights / np.where(total > 0, total, np.nan)


def carried(values: FloatArray) -> FloatArray:
    """Each blank as the last value before it."""
    return np.take_along_axis(values, last_true(~np.isnan(values)), axis=0)


def last_true(mask: BoolArray) -> IntArray:
    """The latest row so far where the mask holds, or row 0."""
    rows = np.arange(len(mask)).reshape(-1, *[1] * (mask.ndim - 1))
    return np.maximum.accumulate(np.where(mask, rows, 0), axis=0)


def _stuck(values: FloatArray, hours: FloatArray, kind: str) -> BoolArray:
    """Readings that have held one value for longer than coarse rounding would explain."""
    moves = np.nan_to_num(np.diff(carried(values), axis=0, prepend=values[:1]))
    since = last_true(moves != 0)
    rows = np.arange(len(values))[:, None]
    least_hours = _STUCK_BAROMETER_HOURS if kind == OUTSIDE else _STUCK_HOURS
    still = (rows - since >= _STUCK_ROWS) & (hours[:, None] - hours[since] >= least_hours)
    if not still.any():
        return still
    # A sensor that flickered until it stopped is stuck; one that settled smoothly is not.
    turns = np.cumsum(moves * np.roll(moves, 1, axis=0) < 0, axis=0)
    before = np.maximum(since - _RECENT_ROWS, 0)
    sensors = np.arange(values.shape[1])
    stuck = turns[since, sensors] - turns[before, sensors] >= np.maximum((since - before) / 3, 6)
    if (others := values.shape[1] - 1) > 0:
        changes = np.cumsum((moves != 0).sum(axis=1))
        stuck |= changes[:, None] - changes[since] >= others * np.maximum((rows - since) / 2, 6)
    stuck &= still & ~np.isnan(values)
    # The verdict reaches back to where the sensor stopped, though not into an earlier day.
    following = len(values) - 1 - last_true(stuck[::-1])[::-1]
    day = day_of(hours)
    return (
        np.take_along_axis(stuck, following, axis=0)
        & (np.take_along_axis(since, following, axis=0) < rows)
        & (day[following] == day[:, None])
    )


def _astray(values: FloatArray, hours: FloatArray, jump: float, outage_hours: float) -> BoolArray:
    """Readings after a jump that the other sensors did not share, until it is undone."""
    restart = np.diff(hours, prepend=hours[0]) >= outage_hours
    moves = np.nan_to_num(np.diff(carried(values), axis=0, prepend=values[:1]))
    if np.abs(moves[~restart]).max() <= jump / 2:
        return np.zeros(values.shape, dtype=bool)
    own = moves - np.median(moves, axis=1, keepdims=True)
    waited = np.diff(hours[last_true(~np.isnan(values))], axis=0, prepend=hours[0])
    usual = np.cumsum(np.minimum(np.abs(own), jump).mean(axis=1)) / (1 + np.arange(len(own)))
    allowed = np.maximum(jump * np.sqrt(np.maximum(waited, 1)), _JUMP_IN_MOVES * usual[:, None])
    jumps = np.cumsum(np.where(np.abs(own) > allowed, own, 0), axis=0)
    # An outage is when sensors are mended and calibrated.
    astray = np.abs(jumps - jumps[last_true(restart)]) > jump
    return astray & ~np.isnan(values)
