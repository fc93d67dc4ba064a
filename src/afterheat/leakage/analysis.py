"""A monitoring log, day by day: the leak rate, its interval, and a status against the limit."""

from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd

from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.errors import InputError, source_of
from afterheat.core.statistics.intervals import LEVEL
from afterheat.leakage.air import REFERENCE_DIFFERENCE_HPA
from afterheat.leakage.balance import Memory, estimate_days
from afterheat.leakage.clock import Event, day_of, stretches
from afterheat.leakage.mass import MassCurve, mass_curve
from afterheat.leakage.schemas import LOWER, RATE, UPPER, volume_and_limit
from afterheat.leakage.settings import Plant

MAX_DIFFERENCE_HPA = 2 * REFERENCE_DIFFERENCE_HPA
_MOST_DOUBTFUL_SHARE = 0.15
_SURE_OF_CHANGE = 0.9
_EVENTS_SHOWN_A_DAY = 5


@dataclass(frozen=True)
class Analysis:
    """`days` has a row for each day, and `memory` serves the same plant's next log."""

    days: pd.DataFrame
    events: list[Event]
    curve: MassCurve
    memory: Memory
    limit_Nm3_h: float


def analyse_in_turn(
    logs: list[pd.DataFrame], plant: Plant, earlier: Memory | None = None
) -> list[Analysis]:
    """Analyse one plant's checked logs, each with the memory of those before it."""
    analyses: list[Analysis] = []
    for log in logs:
        analyses.append(analyse(log, plant, analyses[-1].memory if analyses else earlier))
    return analyses


def analyse(log: pd.DataFrame, plant: Plant, earlier: Memory | None = None) -> Analysis:
    """Analyse a checked log."""
    volume, limit = volume_and_limit(log, plant)
    curve = mass_curve(log, plant, volume)
    estimates, memory = estimate_days(curve, limit, plant.estimator, earlier)
    measured = estimates[RATE].notna().to_numpy()
    if not measured.any():
        raise InputError(
            f"{source_of(log)}: the air held changes too fast for a leak throughout. Check "
            "leakage.free_volume_m3 and the units of pressure and flow."
        )
    estimates = estimates.ffill(limit=ceil(plant.estimator.outage_hours / 24))
    difference = _daily(curve, curve.difference_hPa)
    in_domain = measured & _in_domain(curve, difference, estimates, plant)
    events = sorted([*curve.events, *_leak_changes(estimates)])
    days = estimates[[RATE, LOWER, UPPER]].assign(
        status=_status(estimates, in_domain, plant),
        in_domain=in_domain,
        probability_above=estimates["probability_above"],
        parasitic_Nm3_h=estimates["parasitic_Nm3_h"],
        pressure_difference_hPa=difference,
        start=curve.day_starts,
        events=_events_by_day(events, len(estimates)),
    )
    return Analysis(days, events, curve, memory, limit)


def _daily(curve: MassCurve, values: FloatArray) -> FloatArray:
    """Each day's mean, blank on a day without data."""
    days, count = day_of(curve.hours), len(curve.day_starts)
    rows = np.bincount(days, minlength=count)
    return (np.bincount(days, values, count) / np.where(rows > 0, rows, np.nan))[:count]


def _in_domain(
    curve: MassCurve, difference_hPa: FloatArray, estimates: pd.DataFrame, plant: Plant
) -> BoolArray:
    """Days on which the balance can be trusted.

    A parasitic flow far beyond its prior, or one that takes back half of the metered air, is
    rather the sign of a wrong volume or flow unit. A leak far beyond its prior lets no pressure
    build up, so its size is lost in the barometers' errors.
    """
    inflow = _daily(curve, curve.inflow_Nm3_h)
    parasitic, sd = estimates["parasitic_Nm3_h"].to_numpy(), plant.estimator.parasitic_sd_Nm3_h
    return (
        (np.abs(difference_hPa) <= MAX_DIFFERENCE_HPA)
        & (_daily(curve, curve.doubtful_share) <= _MOST_DOUBTFUL_SHARE)
        & (estimates[RATE].to_numpy() <= 3 * plant.estimator.leak_sd_Nm3_h)
        & (parasitic <= 3 * sd)
        & (parasitic >= -np.maximum(inflow, sd) / 2)
    )


def _status(estimates: pd.DataFrame, in_domain: BoolArray, plant: Plant) -> np.ndarray:
    """A day outside the domain can raise the alarm, but cannot give the all-clear.

    The all-clear needs more than an interval under the limit, because it is asked for every day.
    That stricter test leaves out a leak that may just have opened, which no log can exclude while
    the pressure difference is near zero; the interval still has to allow for one.
    """
    above, lasting = estimates[["probability_above", "above_and_unchanged"]].to_numpy().T
    clear = (above < (1 - LEVEL) / 2) & (1 - lasting >= plant.estimator.below_probability)
    calls = [above >= plant.estimator.above_probability, clear & in_domain]
    return np.select(calls, ["above", "below"], "unknown")


def _leak_changes(estimates: pd.DataFrame) -> list[Event]:
    sure = (estimates["probability_changed"] >= _SURE_OF_CHANGE).to_numpy()
    return [
        Event(24.0 * day, 24.0 * day, "leak change", "the leak has changed in the last few days")
        for day, _ in stretches(sure)
    ]


def _events_by_day(events: list[Event], count: int) -> list[str]:
    found: list[dict[str, None]] = [{} for _ in range(count)]
    for event in events:
        first, last = day_of(np.array([event.start, event.end]))
        for texts in found[first : last + 1]:
            texts[f"{event.kind}: {event.detail}"] = None
    shown = _EVENTS_SHOWN_A_DAY
    return [
        "; ".join([*list(texts)[:shown], *[f"{len(texts) - shown} more"] * (len(texts) > shown)])
        for texts in found
    ]


def event_table(analysis: Analysis) -> pd.DataFrame:
    """Every event, with its first day and its times on the log's own clock."""
    table = pd.DataFrame(analysis.events, columns=["start", "end", "kind", "detail"])
    starts = analysis.curve.day_starts
    for name in ("end", "start"):
        hours = table[name].to_numpy(dtype=float)
        day = np.minimum(day_of(hours), len(starts) - 1)
        table[name] = (starts[day] + pd.to_timedelta(hours - 24 * day, unit="h")).round("min")
    table.insert(0, "day", day + 1)
    return table


def verdict(analysis: Analysis) -> str:
    """The last estimate as a sentence."""
    days = analysis.days.dropna(subset=RATE)
    last, limit = days.iloc[-1], f"the limit of {analysis.limit_Nm3_h:g}"
    words = {"unknown": f"not yet known to be below or above {limit}"}
    doubt = "" if last["in_domain"] else " That day is outside the estimator's domain."
    alarms = days.index[days["status"] == "above"]
    alarm = f" First called above on day {alarms[0]}." if len(alarms) else ""
    return (
        f"Day {days.index[-1]}: {last[RATE]:.2f} Nm3/h at 60 hPa (95% interval {last[LOWER]:.2f} "
        f"to {last[UPPER]:.2f}), {words.get(last['status'], last['status'] + ' ' + limit)}."
        f"{doubt}{alarm}"
    )
