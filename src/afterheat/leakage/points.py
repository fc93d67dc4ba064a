"""The mass curve as the two-hourly points that the filters read."""

import numpy as np

from afterheat.core.arrays import FloatArray, IntArray
from afterheat.leakage import bank as kalman
from afterheat.leakage.bank import Point
from afterheat.leakage.clock import JITTER, day_of
from afterheat.leakage.mass import TYPICAL_K, MassCurve, group_means, group_starts

POINT_HOURS = 2.0
_HEAT_LAG_HOURS = {kalman.HEAT_FAST: 3.0, kalman.HEAT_SLOW: 36.0}
_WARM_UP_HOURS, _WARM_UP_FIRST_DAY_K = 60.0, 1.0
# No balance is better than its rounding and its formula for vapour pressure.
_LEAST_SCATTER_K = 0.0001


def air_per_kelvin(curve: MassCurve) -> float:
    """The air, in Nm3, that seems lost when the thermometers read 1 K too high."""
    return curve.content_Nm3 / TYPICAL_K


def daily_points(curve: MassCurve, outage_hours: float) -> list[list[Point]]:
    """Each day's points. Those that venting or a spike has touched are left out."""
    starts = group_starts((curve.hours + JITTER / 10) // POINT_HOURS)
    calm = group_means(curve.disturbed.astype(float), starts) == 0
    days: list[list[Point]] = [[] for _ in curve.day_starts]
    if not calm.any():
        return days

    def means(values: FloatArray) -> FloatArray:
        return group_means(values, starts)[calm]

    def steps(values: FloatArray) -> FloatArray:
        return np.diff(means(values), axis=0, prepend=means(values)[:1])

    hours, step_hours, metered = means(curve.hours), steps(curve.hours), steps(curve.metered_Nm3)
    # The meter's error on the usual flow cannot be told from parasitic flow, and counts as that.
    metering = step_hours < outage_hours
    so_far = np.cumsum(metered * metering) / np.maximum(np.cumsum(step_hours * metering), JITTER)
    counts = np.diff(starts, append=len(curve.hours))[calm]
    least = _LEAST_SCATTER_K * air_per_kelvin(curve)
    columns = (
        hours,
        # A log begins like a start-up after an outage.
        np.append(np.inf, step_hours[1:]),
        means(curve.balance_Nm3 - curve.balance_Nm3[0]),
        means(curve.scatter_Nm3) ** 2 / counts + least**2,
        steps(curve.exposure_h),
        steps(curve.outward_h),
        metered,
        metered - so_far * step_hours,
        steps(curve.process_noise_Nm3_2),
        _observations(curve, starts[calm], hours, outage_hours),
        steps(curve.released_Nm3),
    )
    for day, *values in zip(day_of(hours).tolist(), *columns, strict=True):
        if day < len(days):
            days[day].append(Point(*values))
    return days


def _observations(
    curve: MassCurve, firsts: IntArray, hours: FloatArray, outage_hours: float
) -> FloatArray:
    """How much of each state shows in each point."""
    observations = np.zeros((len(hours), kalman.STATES))
    observations[:, [kalman.LEVEL, kalman.FAST, kalman.SLOW]] = 1
    first = curve.day_starts[0]
    angle = 2 * np.pi * (hours + first.hour + first.minute / 60) / 24
    observations[:, kalman.SINE], observations[:, kalman.COSINE] = np.sin(angle), np.cos(angle)
    for state, lag_hours in _HEAT_LAG_HOURS.items():
        observations[:, state] = _lagged_warming(curve, lag_hours)[firsts]
    observations[:, kalman.WARM_UP] = _warm_up(curve, outage_hours)[firsts]
    observations[:, kalman.HEAT_FAST :] *= air_per_kelvin(curve)
    return observations


def _warm_up(curve: MassCurve, outage_hours: float) -> FloatArray:
    """From 1 at each start-up down to 0; less, or nothing, where its first day hardly warms."""
    shape, days = np.zeros(len(curve.hours)), day_of(curve.hours)
    restarts = 1 + np.flatnonzero(np.diff(curve.hours) >= outage_hours)
    for rows in np.split(np.arange(len(shape)), restarts):
        since, first_day = curve.hours[rows] - curve.hours[rows[0]], days[rows] == days[rows[0]]
        rise = curve.temperature_C[rows[first_day][-1]] - curve.temperature_C[rows[0]]
        pace = rise * 24 / max(since[first_day][-1], POINT_HOURS) / _WARM_UP_FIRST_DAY_K
        shape[rows] = np.clip(pace, 0, 1) * np.exp(-since / _WARM_UP_HOURS)
    return shape


def _lagged_warming(curve: MassCurve, lag_hours: float) -> FloatArray:
    """The mean temperature's rise as a slow, unmeasured zone would follow it, K.

    It is driven by earlier readings only: a point's own reading shares that point's noise, and a
    fit would use it to cancel the noise, whatever that did to the heat-up.
    """
    rise, steps = curve.temperature_C - curve.temperature_C[0], np.diff(curve.hours)
    driving = np.where(steps > 3 * curve.step_hours, rise[1:], rise[:-1])
    lagged = [0.0]
    for keep, value in zip(np.exp(-steps / lag_hours).tolist(), driving.tolist(), strict=True):
        lagged.append(value + keep * (lagged[-1] - value))
    return np.array(lagged)
