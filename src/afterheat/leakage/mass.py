"""From a log to its mass curve: the dry air held, less the air that was metered in."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from afterheat.core.arrays import BoolArray, FloatArray, IntArray
from afterheat.core.errors import InputError, source_of
from afterheat.leakage import schemas
from afterheat.leakage.air import KELVIN, leak_share
from afterheat.leakage.clock import JITTER, Clock, Event, day_of, read_clock, stretches
from afterheat.leakage.readings import Readings
from afterheat.leakage.sensors import last_true
from afterheat.leakage.settings import Plant

LEAK_EXPONENTS = np.array([1.0, 0.75, 0.5, 1.25, 1.5])
SUDDEN_LOSS = "sudden loss"
SLOT_HOURS = 0.5
TYPICAL_K, TYPICAL_HPA = 300.0, 1013.25
_SETTLING_HOURS = 1.0
_SCATTER_SLOTS = 144
# A release of this share of the air, some 10 hPa, ends a cycle.
CYCLE_SHARE = 0.01


@dataclass(frozen=True)
class MassCurve:
    """A log as half-hourly means, or as its own rows where those are further apart.

    Attributes
    ----------
    balance_Nm3
        Rises with parasitic flow and falls with the leak: Wang et al. (2021), eq. 4, integrated.
    exposure_h, outward_h
        The time integral of `leak_share`, a column for each exponent; and of its positive part.
    doubtful_share
        Of the rows with a stuck instrument, or most thermometers out.
    process_noise_Nm3_2
        The variance that gaps and a restless flow have added so far.
    released_Nm3
        The sum so far of venting and other sudden changes.
    disturbed, unexplained
        The slots that those changes or a spike spoil; and of them, those that no valve explains.
    restarts
        The first slot after each outage.
    day_ends
        The hour of each day's last row.
    """

    hours: FloatArray
    balance_Nm3: FloatArray
    inflow_Nm3_h: FloatArray
    metered_Nm3: FloatArray
    exposure_h: FloatArray
    outward_h: FloatArray
    outside_hPa: FloatArray
    difference_hPa: FloatArray
    temperature_C: FloatArray
    doubtful_share: FloatArray
    process_noise_Nm3_2: FloatArray
    scatter_Nm3: FloatArray
    released_Nm3: FloatArray
    disturbed: BoolArray
    unexplained: BoolArray
    valve_open: BoolArray
    restarts: BoolArray
    step_hours: float
    content_Nm3: float
    day_starts: pd.DatetimeIndex
    day_ends: FloatArray
    events: list[Event]

    @property
    def cycle_release_Nm3(self) -> float:
        return CYCLE_SHARE * self.content_Nm3

    @property
    def Nm3_per_hPa(self) -> float:
        return self.content_Nm3 / TYPICAL_HPA

    def daily(self, values: FloatArray) -> FloatArray:
        """Each day's mean, blank on a day without data."""
        days, count = day_of(self.hours), len(self.day_starts)
        rows = np.bincount(days, minlength=count)
        return (np.bincount(days, values, count) / np.where(rows > 0, rows, np.nan))[:count]


def mass_curve(log: pd.DataFrame, plant: Plant, volume_m3: float) -> MassCurve:
    """Check a log, screen its sensors, and find its gaps and venting."""
    values, clock = schemas.check_log(log, plant), read_clock(log)
    in_order = {kind: each[clock.rows] for kind, each in values.items()}
    readings = Readings(in_order, schemas.channel_names(log), clock.hours, plant)
    (kelvin, vapour), inflow = readings.kelvin_and_vapour(), readings.inflow()
    content = volume_m3 * KELVIN / TYPICAL_K
    fed_hPa = _integral(np.nan_to_num(inflow), clock.hours) * TYPICAL_HPA / content
    inside = readings.pressure(kelvin, fed_hPa, schemas.SPANS[schemas.PRESSURE])
    table = np.array([clock.hours, kelvin, vapour, inflow, inside, readings.outside(kelvin)])
    usable = ~np.isnan(table).any(axis=0)
    if usable.sum() < 4:
        faults = "".join(f" {event.detail}." for event in sorted(readings.events)[:3])
        raise InputError(
            f"{source_of(log)}: fewer than four rows hold every kind of reading.{faults}"
        )
    hours, kelvin, vapour, inflow, inside, outside = table[:, usable]
    normal_K_per_hPa = (plant.normal_temperature_C + KELVIN) / plant.normal_pressure_hPa
    held = volume_m3 * normal_K_per_hPa * (inside - vapour) / kelvin
    metered, shares = (
        _integral(inflow, hours),
        leak_share((inside - outside)[:, None], LEAK_EXPONENTS),
    )
    process_noise = _process_noise(inflow, hours, np.cumsum(clock.doubt)[usable], clock.step)
    starts = group_starts((hours + JITTER / 10) // SLOT_HOURS)
    slot_hours, balance = group_means(hours, starts), group_means(held - metered, starts)
    scatter = _scatter(balance, slot_hours)
    openings = np.diff(np.cumsum(schemas.valve_open(log)[clock.rows])[usable], prepend=0)
    valve_open = group_means(openings, starts) > 0
    released, disturbed, unexplained, releases = _releases(
        balance, slot_hours, scatter, valve_open, plant
    )
    day_starts = _day_starts(log, clock)
    last_rows = np.searchsorted(day_of(clock.hours), np.arange(len(day_starts)), "right") - 1
    return MassCurve(
        hours=slot_hours,
        balance_Nm3=balance,
        inflow_Nm3_h=group_means(inflow, starts),
        metered_Nm3=group_means(metered, starts),
        exposure_h=group_means(_integral(shares, hours), starts),
        outward_h=group_means(_integral(np.maximum(shares, 0), hours), starts),
        outside_hPa=group_means(outside, starts),
        difference_hPa=group_means(inside - outside, starts),
        temperature_C=group_means(kelvin, starts) - KELVIN,
        doubtful_share=group_means(readings.doubtful[usable].astype(float), starts),
        process_noise_Nm3_2=group_means(process_noise, starts),
        scatter_Nm3=scatter,
        released_Nm3=released,
        disturbed=disturbed,
        unexplained=unexplained,
        valve_open=valve_open,
        restarts=np.diff(slot_hours, prepend=slot_hours[0]) >= plant.estimator.outage_hours,
        step_hours=max(clock.step, SLOT_HOURS),
        content_Nm3=content,
        day_starts=day_starts,
        day_ends=clock.hours[last_rows],
        events=sorted(
            [*clock.events, *readings.events, *releases, *_gaps(hours, clock.step, plant)]
        ),
    )


def group_starts(labels: FloatArray | IntArray) -> IntArray:
    """Where each run of equal labels begins."""
    return np.flatnonzero(np.diff(labels, prepend=-np.inf))


def group_means(values: FloatArray, starts: IntArray) -> FloatArray:
    """The mean of each run along the first axis."""
    return (np.add.reduceat(values, starts).T / np.diff(starts, append=len(values))).T


def _integral(rate: FloatArray, hours: FloatArray) -> FloatArray:
    areas = ((rate[1:] + rate[:-1]).T / 2 * np.diff(hours)).T
    return np.concatenate([np.zeros_like(rate[:1]), np.cumsum(areas, axis=0)])


def _process_noise(
    inflow: FloatArray, hours: FloatArray, doubts: FloatArray, step: float
) -> FloatArray:
    """The variance of the metered sum, from what the flow did between rows and in gaps."""
    steps = np.diff(hours)
    between = (np.diff(inflow) * steps) ** 2 / 4
    unseen = (0.15 * inflow[1:] * np.maximum(steps - 1.5 * step, 0)) ** 2
    return np.cumsum(np.append(0, between + unseen + np.diff(doubts) * inflow[1:] ** 2))


def _scatter(balance: FloatArray, hours: FloatArray) -> FloatArray:
    """The white noise on each point, from how far recent points lie off their neighbours' line."""
    share = (hours[1:-1] - hours[:-2]) / (hours[2:] - hours[:-2])
    off = balance[1:-1] - balance[:-2] - share * (balance[2:] - balance[:-2])
    off = np.abs(off) / np.sqrt(1 + share**2 + (1 - share) ** 2)
    starts = group_starts(day_of(hours))
    ends = np.append(starts[1:], len(hours))
    recent = (off[max(end - 2 - _SCATTER_SLOTS, 0) : max(end - 2, 0)] for end in ends)
    medians = [np.median(values) if len(values) else 0.0 for values in recent]
    return np.repeat(medians, ends - starts) / 0.6745


def _releases(
    balance: FloatArray, hours: FloatArray, scatter: FloatArray, valve: BoolArray, plant: Plant
) -> tuple[FloatArray, BoolArray, BoolArray, list[Event]]:
    """Sudden changes, and those through an open valve.

    Returns their running sum, the slots that they spoil, those of them that no valve explains, and
    their events.
    """
    changes, steps = np.diff(balance, prepend=balance[0]), np.diff(hours, prepend=hours[0])
    allowed = plant.estimator.vent_flow_Nm3_h * np.maximum(steps, SLOT_HOURS)
    allowed = np.minimum(allowed, 6 * plant.estimator.vent_flow_Nm3_h + 0.25 * allowed)
    sudden = np.abs(changes) > np.maximum(allowed, 5 * np.sqrt(2) * scatter)
    sudden |= valve | np.append(False, valve[:-1])
    sudden &= steps < plant.estimator.outage_hours
    since = hours - hours[last_true(sudden)]
    disturbed = (np.cumsum(sudden) > 0) & (since < _SETTLING_HOURS + JITTER)
    changes, unexplained, events = np.where(sudden, changes, 0), np.zeros_like(sudden), []
    for first, last in stretches(disturbed):
        slots = slice(first, last + 1)
        net, explained = changes[slots].sum(), valve[slots].any()
        if abs(net) < np.abs(changes[slots]).max() / 2 and not explained:
            changes[slots] = 0
            events.append(Event(hours[first], hours[first], "spike", "readings left out"))
            continue
        unexplained[slots] = not explained
        loss = "venting" if explained else SUDDEN_LOSS
        kind, way = (loss, "left") if net < 0 else ("air intake", "entered")
        end = hours[first + np.flatnonzero(sudden[slots])[-1]]
        events.append(Event(hours[first], end, kind, f"{abs(net):.0f} Nm3 {way}"))
    return np.cumsum(changes), disturbed, unexplained, events


def _gaps(hours: FloatArray, step: float, plant: Plant) -> list[Event]:
    steps = np.diff(hours)
    return [
        Event(
            hours[row] + step,
            hours[row + 1],
            "outage" if steps[row] >= plant.estimator.outage_hours else "gap",
            f"no usable rows for {steps[row]:.1f} hours",
        )
        for row in np.flatnonzero(steps > max(1.75 * step, SLOT_HOURS + JITTER))
    ]


def _day_starts(log: pd.DataFrame, clock: Clock) -> pd.DatetimeIndex:
    """When each day begins on the log's own clock. One closing row does not make a day."""
    begins = 24.0 * np.arange(day_of(clock.hours[-2:-1])[0] + 1)
    before = np.searchsorted(clock.hours, begins + JITTER / 10) - 1
    stamps = pd.DatetimeIndex(log["time"].to_numpy()[clock.rows[before]])
    return (stamps + pd.to_timedelta(begins - clock.hours[before], unit="h")).round("s")
