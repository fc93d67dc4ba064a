"""Finding failed, stuck and drifting sensors, and averaging the rest without a step.

Arrays are (row, sensor). No verdict on a row rests on a later day, so that a day's estimate is
the same however much of the log follows it.
"""

from itertools import product

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from afterheat.core.arrays import BoolArray, FloatArray, IntArray
from afterheat.leakage.clock import Event, day_of, stretches
from afterheat.leakage.schemas import DEW_POINT, HUMIDITY, OUTSIDE, SPANS, TEMPERATURE, Span

# A move this far from the other sensors' within an hour is a fault, not the air.
_JUMP = {TEMPERATURE: 2.0, DEW_POINT: 4.0, HUMIDITY: 15.0}
# For noisy sensors, the least jump is so many of their usual moves.
_JUMP_IN_MOVES = 10
_STUCK_HOURS, _STUCK_BAROMETER_HOURS, _STUCK_ROWS = 4.0, 12.0, 8
_RECENT_ROWS = 48
# A lone sensor is stuck once its repeats are this unlikely, going by how often it used to change.
_STUCK_CHANCE = 1e-6
# The gauge is stuck once it has missed so many of its own least steps, and this much at least.
_MISSED_STEPS, _MISSED_HPA, _COARSEST_STEP_HPA = 3.0, 1.0, 1.0
_DRIFT_DAYS, _LEAST_DRIFT_K = (2, 4, 8), 0.3
_NEIGHBOUR_DAYS, _NEIGHBOUR_FACTOR = 6, 5.0
_REPORTED_BLANK_HOURS = 2.0


def screen(
    values: FloatArray,
    names: list[str],
    kind: str,
    hours: FloatArray,
    outage_hours: float,
    expected: FloatArray | None = None,
    span: Span | None = None,
) -> tuple[FloatArray, list[Event]]:
    """The readings of one kind of sensor with the faulty ones blanked, and what was found.

    The inside gauge has no other to check it, and is given how the gas law `expected` it to move.
    """
    blank = np.isnan(values)
    impossible = ~(span or SPANS[kind]).holds(values) & ~blank
    values = np.where(impossible, np.nan, values)
    stuck, suspect = _stuck(values, hours, kind, expected)
    astray = drifting = np.zeros_like(blank)
    if kind in _JUMP and len(names) >= 3:
        astray = _astray(values, hours, _JUMP[kind], outage_hours)
    if kind == TEMPERATURE and len(names) >= 4:
        drifting = _drifting(np.where(stuck | astray, np.nan, values), hours, outage_hours)
    faults = (
        (blank, "failed sensor", "gives no reading", _REPORTED_BLANK_HOURS),
        (impossible, "failed sensor", "reads an impossible value", 0),
        (astray, "failed sensor", "jumped away from the others", 0),
        (stuck & ~astray, "stuck sensor", "does not change", 0),
        (drifting, "drifting sensor", "moves steadily away from the others", 0),
    )
    events = [
        Event(hours[first], hours[last], fault, f"{names[sensor]} {cause}")
        for mask, fault, cause, least_hours in faults
        for sensor in np.flatnonzero(mask.any(axis=0))
        for first, last in stretches(mask[:, sensor])
        if hours[last] - hours[first] >= least_hours
    ]
    return np.where(stuck | suspect | astray | drifting, np.nan, values), events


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


def _stuck(
    values: FloatArray, hours: FloatArray, kind: str, expected: FloatArray | None
) -> tuple[BoolArray, BoolArray]:
    """Readings that have held one value for longer than coarse rounding would explain.

    Also those that are suspect: a day that ends on a gauge which may just have stuck would
    otherwise raise a false alarm before that is known.
    """
    moves = np.nan_to_num(np.diff(carried(values), axis=0, prepend=values[:1]))
    since, rows = last_true(moves != 0), np.arange(len(values))[:, None]
    repeats, sensors, day = rows - since, np.arange(values.shape[1]), day_of(hours)
    least_hours = _STUCK_BAROMETER_HOURS if kind == OUTSIDE else _STUCK_HOURS
    still = (hours[:, None] - hours[since] >= least_hours) & (repeats > 0)
    stuck, suspect = np.zeros((2, *values.shape), dtype=bool)

    def lately(happened: BoolArray) -> FloatArray:
        """On what share of the rows before the sensor stopped."""
        counts, before = np.cumsum(happened, axis=0), np.maximum(since - _RECENT_ROWS, 0)
        return (counts[since, sensors] - counts[before, sensors]) / (since - before + 1)

    if still.any():
        # A sensor that flickered until it stopped is stuck; one that settled smoothly is not.
        turning = lately(moves * np.roll(moves, 1, axis=0) < 0)
        stuck = (turning >= 1 / 3) & (turning * since >= 6)
        if (others := values.shape[1] - 1) > 0:
            changes = np.cumsum((moves != 0).sum(axis=1))
            stuck |= changes[:, None] - changes[since] >= others * np.maximum(repeats / 2, 6)
        stuck &= repeats >= _STUCK_ROWS
        if kind not in _JUMP:
            changing = lately(moves != 0)
            stuck |= (changing >= 0.5) & (repeats * np.log1p(-changing) < np.log(_STUCK_CHANCE))
    if expected is not None:
        step = np.minimum.accumulate(np.where(moves != 0, np.abs(moves), _COARSEST_STEP_HPA))
        missed = np.abs(expected[:, None] - expected[since])
        stuck |= missed > np.maximum(_MISSED_STEPS * step, _MISSED_HPA)
        suspect = (missed > _MISSED_STEPS / 2 * step) & (np.diff(day, append=np.inf) > 0)[:, None]

    def from_the_stop(found: BoolArray) -> BoolArray:
        """A verdict reaches back to where the sensor stopped, though not into an earlier day."""
        if not found.any():
            return found
        following = len(values) - 1 - last_true(found[::-1])[::-1]
        return (
            np.take_along_axis(found, following, axis=0)
            & (np.take_along_axis(since, following, axis=0) < rows)
            & (day[following] == day[:, None])
        )

    # A sensor stays stuck until it moves.
    stuck = last_true(stuck & still) > since
    return from_the_stop(stuck & ~np.isnan(values)), from_the_stop(suspect)


def _drifting(values: FloatArray, hours: FloatArray, outage_hours: float) -> BoolArray:
    """Readings of a thermometer whose daily means have drifted, from then until an outage."""
    found = np.zeros(values.shape, dtype=bool)
    restarts = 1 + np.flatnonzero(np.diff(hours) >= outage_hours)
    for rows in np.split(np.arange(len(values)), restarts):
        daily = pd.DataFrame(filled(values[rows])).groupby(day_of(hours[rows]))
        means = daily.mean().to_numpy()
        verdicts = _leaves_the_rest(means) | _leaves_its_neighbours(means)
        found[rows] = np.maximum.accumulate(verdicts)[daily.ngroup()]
    return found & ~np.isnan(values)


def _leaves_the_rest(means: FloatArray) -> BoolArray:
    """The days by which a thermometer has moved steadily beyond all the others.

    Zones warm at their own pace, so its lead must be well beyond the range of the rest, now and on
    earlier days; the more so, the fewer there are.
    """
    verdicts, factor = np.zeros(means.shape, dtype=bool), 1.5 + 50 / (means.shape[1] - 1) ** 2
    for days, sign in product((n for n in _DRIFT_DAYS if n < len(means)), (1, -1)):
        change, early = (
            np.nan_to_num(sign * (means[n : len(means) - days + n] - means[:-days]))
            for n in (days, days // 2)
        )
        ordered = np.sort(change)
        rest = ordered[:, -2] - ordered[:, 0]
        rest = np.maximum(rest, np.cumsum(rest) / (1 + np.arange(len(rest))))
        allowed = factor * rest + 0.3 * np.abs(np.median(change, axis=1))
        far = change - ordered[:, [-2]] > np.maximum(allowed, _LEAST_DRIFT_K)[:, None]
        whole, half = (each - np.median(each, 1, keepdims=True) for each in (change, early))
        verdicts[days:] |= far & (np.abs(2 * half - whole) < whole / 2)
    return verdicts


def _leaves_its_neighbours(means: FloatArray) -> BoolArray:
    """The same where each zone has several thermometers, however unlike the zones are.

    Every other thermometer then follows a neighbour closely. This one follows none, though it
    would but for a straight line.
    """
    verdicts, days = np.zeros(means.shape, dtype=bool), np.arange(_NEIGHBOUR_DAYS)
    days = (days - days.mean()) / np.linalg.norm(days - days.mean())
    for last in range(len(days) - 1, len(means)):
        courses = means[last + 1 - len(days) : last + 1].T
        courses = np.nan_to_num(courses - courses.mean(axis=1, keepdims=True))
        nearest, but_for_a_line = (
            np.sort(cdist(each, each))[:, 1]
            for each in (courses, courses - np.outer(courses @ days, days))
        )
        *_, usual, worst = np.sort(nearest)
        far = worst > max(_NEIGHBOUR_FACTOR * usual, 2 * _LEAST_DRIFT_K)
        verdicts[last] = far & (nearest == worst) & (but_for_a_line <= usual)
    return verdicts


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
