"""A monitoring log, day by day: the leak rate, its interval, and a status against the limit."""

from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd

from afterheat.core.errors import InputError, source_of
from afterheat.leakage.balance import Memory, estimate_days
from afterheat.leakage.clock import Event, day_of, stretches
from afterheat.leakage.mass import MassCurve, mass_curve
from afterheat.leakage.schemas import (
    LINEAR_LOWER,
    LINEAR_UPPER,
    LOWER,
    RATE,
    UPPER,
    volume_and_limit,
)
from afterheat.leakage.settings import Plant
from afterheat.leakage.status import judge, named_venting, open_leaks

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
    gaping = open_leaks(curve)
    is_open = ~np.isnan(gaping)
    gross = is_open | (estimates[RATE] > plant.estimator.gross_leak_Nm3_h).to_numpy()
    if gross.any():
        # So little pressure is left that the gauges' offsets decide the size, which is rough.
        estimates.loc[is_open, RATE] = gaping[is_open]
        estimates.loc[is_open, "probability_above"] = 1.0
        rate = estimates.loc[gross, RATE]
        for lower, upper in ((LOWER, UPPER), (LINEAR_LOWER, LINEAR_UPPER)):
            estimates.loc[gross, lower], estimates.loc[gross, upper] = rate / 2, 2 * rate
            estimates.loc[is_open, upper] = np.inf
    calls = judge(curve, estimates.assign(measured=measured, open=is_open), plant.estimator)
    events = sorted([*named_venting(curve, gross, plant.estimator), *_leak_changes(estimates)])
    columns = {
        **{name: estimates[name] for name in (RATE, LOWER, UPPER)},
        "status": calls["status"],
        "in_domain": calls["in_domain"],
        "probability_above": estimates["probability_above"],
        "parasitic_Nm3_h": estimates["parasitic_Nm3_h"],
        "pressure_difference_hPa": curve.daily(curve.difference_hPa),
        "start": curve.day_starts,
        "events": _events_by_day(events, len(estimates)),
        "status_if_linear": calls["status_if_linear"],
        **{name: estimates[name] for name in (LINEAR_LOWER, LINEAR_UPPER)},
        "reason": calls["reason"],
    }
    return Analysis(pd.DataFrame(columns, estimates.index), events, curve, memory, limit)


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
    alarms = days.index[days["status"] == "above"]
    alarm = f" First called above on day {alarms[0]}." if len(alarms) else ""
    return (
        f"Day {days.index[-1]}: {last[RATE]:.2f} Nm3/h at 60 hPa (95% interval {last[LOWER]:.2f} "
        f"to {last[UPPER]:.2f}), {words.get(last['status'], last['status'] + ' ' + limit)}."
        f" {last['reason']}{alarm}"
    )
