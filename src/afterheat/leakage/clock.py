"""Elapsed time from a log's time stamps, and the events that are placed on it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from afterheat.core.arrays import BoolArray, FloatArray, IntArray
from afterheat.core.errors import InputError, refuse, source_of


@dataclass(frozen=True, order=True)
class Event:
    """From `start` to `end`, in hours since the log began."""

    start: float
    end: float
    kind: str
    detail: str


def stretches(mask: BoolArray) -> list[tuple[int, int]]:
    """The first and last position of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return list(zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True))


MAX_YEARS = 60
MAX_STEP_HOURS = 6.0
# Stamps may wobble by this much, in hours, and still count as regular.
JITTER = 0.05
# Clocks go forward in these months, north or south, in the small hours of a Sunday.
_SPRING_MONTHS = (3, 4, 9, 10)


@dataclass(frozen=True)
class Clock:
    """The log's rows in time order.

    `doubt` marks rows whose distance from the row before may be wrong by an hour.
    """

    rows: IntArray
    hours: FloatArray
    doubt: FloatArray
    step: float
    events: list[Event]


def day_of(hours: FloatArray) -> IntArray:
    """Whole days since the log began, from 0."""
    return ((hours + JITTER / 10) // 24).astype(np.int64)


def read_clock(log: pd.DataFrame) -> Clock:
    """Order the rows, drop repeated ones, and undo daylight saving."""
    stamps = log["time"].to_numpy()
    shown = (stamps - stamps.min()) / np.timedelta64(1, "h")
    cause = f"is over {MAX_YEARS} years after the log's first time"
    refuse(log, shown > MAX_YEARS * 8766, "time", cause)
    rows = np.arange(len(log))
    if len(np.unique(shown)) < len(shown):
        rows = rows[~log.duplicated().to_numpy()]
    step = _usual_step(log, shown)
    if np.median(np.diff(shown[rows])) < 0:
        rows = rows[::-1]
    if (np.diff(shown[rows]) <= -1).any():
        rows = rows[np.argsort(shown[rows], kind="stable")]
    hours, repeated = _undo_repeated_hours(shown[rows], step)
    order = np.argsort(hours, kind="stable")
    rows, hours, repeated = rows[order], hours[order], repeated[order]
    steps = np.diff(hours, prepend=-step)
    clash = np.isin(np.arange(len(log)), rows[steps == 0])
    refuse(log, clash, "time", "is also another row's time, with other readings")
    # One lost hour and a clock change look alike, so the balance trusts neither reading.
    odd = np.abs(np.abs(steps - step) - 1) < JITTER
    skipped = odd & (steps > step)
    skipped[skipped] = _is_spring_night(stamps[rows[skipped]])
    hours = hours - np.cumsum(skipped)
    events = [
        Event(hour, hour, "clock change", f"the clock went {way} an hour; undone")
        for way, changed in (("forward", skipped), ("back", repeated))
        for hour in hours[changed].tolist()
    ]
    return Clock(rows, hours, (odd | repeated).astype(float), step, events)


def _usual_step(log: pd.DataFrame, shown: FloatArray) -> float:
    steps = np.diff(np.unique(shown))
    if len(steps) < 3:
        raise InputError(f"{source_of(log)}, column time: a log needs four times or more.")
    step = float(np.median(steps))
    if step > MAX_STEP_HOURS + JITTER:
        raise InputError(
            f"{source_of(log)}, column time: rows are {step:g} hours apart, and may be "
            f"{MAX_STEP_HOURS:g} at most."
        )
    return step


def _undo_repeated_hours(shown: FloatArray, step: float) -> tuple[FloatArray, np.ndarray]:
    """Add an hour from each repeated hour on, whether its rows follow or interleave the first."""
    hours, repeated = shown.copy(), np.zeros(len(shown), dtype=bool)
    again = 1 + np.flatnonzero(shown[1:] <= np.maximum.accumulate(shown)[:-1])
    for rows in np.split(again, 1 + np.flatnonzero(np.diff(shown[again]) > 24)):
        if len(rows) * step >= 0.65 and np.ptp(shown[rows]) < 1 and step < 1 + JITTER:
            hours[rows] += 1
            hours[rows[-1] + 1 :] += 1
            repeated[rows[0]] = True
    return hours, repeated


def _is_spring_night(stamps: np.ndarray) -> np.ndarray:
    times = pd.DatetimeIndex(stamps)
    return np.asarray(
        times.month.isin(_SPRING_MONTHS) & (times.day_of_week == 6) & (times.hour <= 4)
    )
