"""Each day's status against the limit, and the reason for it.

An estimate is not enough for an all-clear. A containment that holds no pressure shows no leak,
however open it is, so `below` also needs the log itself to show that pressure was lately held.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.statistics.intervals import LEVEL
from afterheat.leakage.air import REFERENCE_DIFFERENCE_HPA
from afterheat.leakage.clock import JITTER, Event, day_of
from afterheat.leakage.mass import SUDDEN_LOSS, MassCurve, group_means, group_starts
from afterheat.leakage.schemas import RATE
from afterheat.leakage.settings import EstimatorSettings

MAX_DIFFERENCE_HPA = 2 * REFERENCE_DIFFERENCE_HPA
HELD_HOURS = 12.0
# Nearer than this to the outside pressure, even a large opening moves little air.
_NEAR_ZERO_HPA = 5.0
_MOST_DOUBTFUL_SHARE = 0.15
_MOST_STEPS_A_DAY = 2
# An alarm under the plant's assumptions stands if it keeps this chance without them. Waiting to
# rule out every flatter law would delay it by days.
_SECONDED_CHANCE = 0.8
# The test for an open containment: the hours in a mean, how many means, and its thresholds.
_MEAN_HOURS, _MEANS, _LEAST_MEANS = 2.0, 12, 8
_LEAST_WEATHER_HPA_H, _MOST_MOVEMENT, _LEAST_CORRELATION = 0.08, 0.5, 0.6


def open_leaks(curve: MassCurve) -> FloatArray:
    """On each day when the inside pressure followed the weather, a rough leak; otherwise blank.

    A closed containment keeps its air, so the weather moves the pressure difference. An open one
    keeps the difference near zero, and the weather moves its air instead. The leak is the ratio of
    the two movements, which the gauges' noise can only make too small.
    """
    starts = group_starts((curve.hours + JITTER / 10) // _MEAN_HOURS)
    hours, difference, valve = (
        group_means(values, starts)
        for values in (curve.hours, curve.difference_hPa, curve.valve_open.astype(float))
    )
    flow, weather = (
        np.diff(group_means(values, starts)) / np.diff(hours)
        for values in (curve.balance_Nm3, curve.outside_hPa)
    )
    movement, days = np.diff(difference) / np.diff(hours), day_of(hours)
    leaks = np.full(len(curve.day_starts), np.nan)
    for last in np.flatnonzero((np.diff(days, append=np.inf) > 0) & (days < len(leaks))):
        means, steps = (slice(max(last + 1 - _MEANS, 0), end) for end in (last + 1, last))
        level = np.abs(difference[means]).max() < _NEAR_ZERO_HPA and not valve[means].any()
        if last + 1 < _LEAST_MEANS or not level or weather[steps].std() < _LEAST_WEATHER_HPA_H:
            continue
        if_closed = movement[steps] - flow[steps] / curve.Nm3_per_hPa
        if (
            movement[steps].std() < _MOST_MOVEMENT * if_closed.std()
            and np.corrcoef(flow[steps], weather[steps])[0, 1] > _LEAST_CORRELATION
        ):
            spread_hPa = max(difference[means].std(), 0.01)
            leaks[days[last]] = REFERENCE_DIFFERENCE_HPA * flow[steps].std() / spread_hPa
    return leaks


def judge(curve: MassCurve, days: pd.DataFrame, settings: EstimatorSettings) -> pd.DataFrame:
    """`status`, `reason`, `status_if_linear` and `in_domain` for the days of `estimate_days`.

    `days` also says which were `measured`, and on which the containment was `open`.
    """
    day = {name: days[name].to_numpy() for name in days}
    difference, ends = curve.difference_hPa, curve.day_ends
    doubts = _doubts(curve, day, settings)
    in_domain = ~np.any(list(doubts.values()), axis=0)
    lost, restarted = _latest(curve, curve.unexplained), _latest(curve, curve.restarts)
    since, positive = np.maximum(lost, restarted), difference >= settings.held_hPa
    held_again = _held(curve, np.abs(difference) >= settings.held_hPa, since) | (lost <= restarted)
    lately = np.maximum(since, ends - 24 * settings.held_days)

    # Each of these withholds the all-clear, and the first that applies is the day's reason.
    unknown = doubts | {
        "Air left or entered suddenly, and pressure has not been held since.": ~held_again,
        "Most of the last 24 hours have no usable readings: see the day's events.": ~_held(
            curve, ~curve.disturbed, ends - 24
        ),
        "The air held changes in steps that no leak explains.": day["steps"] > _MOST_STEPS_A_DAY,
        (
            f"The containment has not lately held +{settings.held_hPa:g} hPa for "
            f"{HELD_HOURS:g} hours, so nothing shows how it leaks outward."
        ): ~_held(curve, positive, lately),
        "The pressure is so near the outside's that an opening would not show.": ~_held(
            curve, np.abs(difference) >= _NEAR_ZERO_HPA, ends - 24
        ),
        "The interval holds the limit.": day["probability_above"] >= (1 - LEVEL) / 2,
        "The interval is under the limit, but not yet by the margin that an all-clear needs.": ~(
            _clear(day, "", settings) & _clear(day, "linear_", settings)
        ),
    }
    alarm = day["linear_probability_above"] >= settings.above_probability
    inward = (curve.daily(difference) <= -_NEAR_ZERO_HPA) & (curve.daily(curve.doubtful_share) == 0)
    above = {
        "The inside pressure follows the weather, so the containment is open.": day["open"],
        "The outward leak exceeds the limit.": (
            day["probability_above"] >= settings.above_probability
        ),
        "The leak exceeds the limit if it is linear, and very likely otherwise too.": (
            alarm & (day["probability_above"] >= _SECONDED_CHANCE)
        ),
        "Air leaks in faster than the limit lets it out.": alarm & inward,
    }
    refuted = _held(curve, positive, ends - 24) & in_domain & (day["probability_above"] < 0.5)
    ended = refuted | (np.diff(restarted, prepend=0) > 0) | np.isnan(day[RATE])
    standing = "It was above the limit, and no positive pressure has since shown otherwise."
    above[standing] = _until(np.any(list(above.values()), axis=0), ended)

    reasons = above | unknown
    calls = ["above"] * len(above) + ["unknown"] * len(unknown)
    cleared = "Positive pressure was lately held, and the outward leak is under the limit."
    linear_clear = _clear(day, "linear_", settings) & in_domain & held_again
    columns = {
        "status": np.select(list(reasons.values()), calls, "below"),
        "reason": np.select(list(reasons.values()), list(reasons), cleared),
        "status_if_linear": np.select(
            [alarm | day["open"], linear_clear], ["above", "below"], "unknown"
        ),
        "in_domain": in_domain,
    }
    return pd.DataFrame(columns, days.index)


def _doubts(
    curve: MassCurve, day: dict[str, np.ndarray], settings: EstimatorSettings
) -> dict[str, BoolArray]:
    """Why the balance cannot be trusted on a day. It may still raise the alarm.

    A leak far beyond its prior lets no pressure build up, so its size is lost in the gauges'
    errors. A parasitic flow far beyond its prior, or one that takes back half of the metered air,
    is the sign of a wrong volume or flow unit.
    """
    parasitic, sd = day["parasitic_Nm3_h"], settings.parasitic_sd_Nm3_h
    least = -np.maximum(curve.daily(curve.inflow_Nm3_h), sd) / 2
    return {
        "The day has no usable readings: see its events.": ~day["measured"],
        "An instrument is stuck, or most thermometers are out: see the day's events.": (
            curve.daily(curve.doubtful_share) > _MOST_DOUBTFUL_SHARE
        ),
        f"The pressure difference is over {MAX_DIFFERENCE_HPA:g} hPa.": (
            np.abs(curve.daily(curve.difference_hPa)) > MAX_DIFFERENCE_HPA
        ),
        "The leak is too large to be measured well.": day[RATE] > settings.gross_leak_Nm3_h,
        "The unmetered flow points to a wrong free volume or flow unit.": (
            (parasitic > 3 * sd) | (parasitic < least)
        ),
    }


def _clear(day: dict[str, np.ndarray], prefix: str, settings: EstimatorSettings) -> BoolArray:
    """The all-clear needs more than an interval under the limit, as it is asked for every day.

    That stricter test leaves out a leak that may just have opened, which no log can exclude; the
    interval still has to allow for one.
    """
    above, lasting = day[f"{prefix}probability_above"], day[f"{prefix}above_and_unchanged"]
    return (above < (1 - LEVEL) / 2) & (1 - lasting >= settings.below_probability)


def _latest(curve: MassCurve, marked: BoolArray) -> FloatArray:
    """The hour of the last marked slot up to each day's end, or -1."""
    hours = np.append(-1.0, curve.hours[marked])
    return hours[np.searchsorted(hours, curve.day_ends, "right") - 1]


def _held(curve: MassCurve, slots: BoolArray, since: FloatArray) -> BoolArray:
    """Whether such slots, undisturbed, fill HELD_HOURS between `since` and each day's end."""
    hours = curve.hours[slots & ~curve.disturbed]
    count = np.searchsorted(hours, curve.day_ends, "right") - np.searchsorted(hours, since, "right")
    return count * curve.step_hours >= HELD_HOURS


def _until(begun: BoolArray, ended: BoolArray) -> BoolArray:
    """True from each beginning to the next end."""
    days = 1 + np.arange(len(begun))
    last_begun, last_ended = (np.maximum.accumulate(days * each) for each in (begun, ended))
    return (last_begun > 0) & (last_begun >= last_ended)


def named_venting(curve: MassCurve, gross: BoolArray, settings: EstimatorSettings) -> list[Event]:
    """The curve's events, where a sudden loss is venting if pressure was afterwards held again.

    That has to come before the next day with a `gross` leak.
    """
    held = curve.hours[(np.abs(curve.difference_hPa) >= settings.held_hPa) & ~curve.disturbed]
    gross_ends = np.append(curve.day_ends[gross], np.inf)

    def held_again(event: Event) -> bool:
        span = (event.end, gross_ends[np.searchsorted(gross_ends, event.end)])
        count = np.diff(np.searchsorted(held, span))[0]
        return bool(count * curve.step_hours >= HELD_HOURS)

    return [
        replace(event, kind="venting") if event.kind == SUDDEN_LOSS and held_again(event) else event
        for event in curve.events
    ]
