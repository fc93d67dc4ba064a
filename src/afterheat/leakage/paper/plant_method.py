"""The plant's own method: Wang et al. (2021), equations 1 to 4."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.intervals import LEVEL
from afterheat.leakage.air import REFERENCE_DIFFERENCE_HPA
from afterheat.leakage.clock import day_of
from afterheat.leakage.mass import MassCurve
from afterheat.leakage.schemas import LOWER, RATE, UPPER

CONSECUTIVE_DAYS, LEAST_RANGE_HPA, MOST_POINTS = 5, 15.0, 20
# The paper does not define a valid day. Assumed: no venting, and this share of its readings.
VALID_SHARE = 0.6


def daily_rates(curve: MassCurve) -> tuple[FloatArray, FloatArray]:
    """Each day's mean pressure difference, hPa, and unmetered gain of air, Nm3/h (eq. 2).

    Both are blank on a day that is not valid.
    """
    difference, gain = np.full((2, len(curve.day_starts)), np.nan)
    days = day_of(curve.hours)
    for day in range(len(gain)):
        today = days == day
        used = today & ~curve.disturbed
        enough = used.sum() >= max(VALID_SHARE * 24 / curve.step_hours, 3)
        if enough and np.ptp(curve.released_Nm3[today]) == 0:
            gain[day] = np.polyfit(curve.hours[used], curve.balance_Nm3[used], 1)[0]
            difference[day] = curve.difference_hPa[used].mean()
    return difference, gain


def leak_by_line(difference_hPa: FloatArray, gain_Nm3_h: FloatArray) -> pd.DataFrame:
    """Each day's leak at 60 hPa, from the line through the latest 20 daily rates (eq. 3).

    The line's intercept is the parasitic flow. A day is blank until five consecutive days have
    been valid, and while the points span 15 hPa or less. The interval is Student's, on the slope.
    """
    rows = np.full((len(gain_Nm3_h), 3), np.nan)
    valid, begun = ~np.isnan(gain_Nm3_h), False
    for day in range(CONSECUTIVE_DAYS - 1, len(rows)):
        begun = begun or bool(valid[day + 1 - CONSECUTIVE_DAYS : day + 1].all())
        points = np.flatnonzero(valid[: day + 1])[-MOST_POINTS:]
        if begun and np.ptp(difference_hPa[points]) > LEAST_RANGE_HPA:
            share = difference_hPa[points] / REFERENCE_DIFFERENCE_HPA
            (leak, _), covariance = np.polyfit(share, -gain_Nm3_h[points], 1, cov=True)
            half = stdtrit(len(points) - 2, (1 + LEVEL) / 2) * np.sqrt(covariance[0, 0])
            rows[day] = leak, leak - half, leak + half
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="day"), [RATE, LOWER, UPPER])


def plant_method(curve: MassCurve) -> pd.DataFrame:
    """The plant's estimate and its interval on each day of one start-up."""
    return leak_by_line(*daily_rates(curve))


def extrapolated_labels(plant_rates: pd.Series) -> pd.Series:
    """The line in time through the plant's own estimates, on every day of the start-up.

    Blank where the plant's method never gave an estimate.
    """
    known = plant_rates.dropna()
    if known.empty:
        return plant_rates
    line = np.polyfit(known.index, known, deg=min(len(known) - 1, 1))
    return pd.Series(np.polyval(line, plant_rates.index), plant_rates.index)
