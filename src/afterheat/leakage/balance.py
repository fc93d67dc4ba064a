"""The default estimator: the whole mass balance, read one day at a time."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, ndtr

from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.intervals import LEVEL
from afterheat.leakage import hypotheses
from afterheat.leakage.bank import HEAT_ERROR_OF, LAW_OF, LEAK, PARASITIC, WANDER, Bank, Point
from afterheat.leakage.hypotheses import ParasiticPrior, parasitic_prior
from afterheat.leakage.mass import LEAK_EXPONENTS, MassCurve
from afterheat.leakage.points import air_per_kelvin, daily_points
from afterheat.leakage.schemas import LOWER, RATE, UPPER
from afterheat.leakage.settings import EstimatorSettings

COLUMNS = (
    RATE,
    LOWER,
    UPPER,
    "probability_above",
    "above_and_unchanged",
    "probability_changed",
    "parasitic_Nm3_h",
)
_TAIL = (1 - LEVEL) / 2
# Until the log has ranked the error models, more of them are kept.
_EARLY_HOURS = 84.0
_SHORTEST_CYCLE_HOURS = 72.0
_LATE_HOUR = 16.0
# Until a cycle is on record, the interval and the status take thermometers that miss much of the
# heat-up to be this much likelier than the estimate does. Even odds cover too little.
_FIRST_CYCLE_ODDS = 3.0


@dataclass
class Memory:
    """What one plant's logs have taught so far.

    `cycles` holds each finished cycle's parasitic flow as (estimate, variance). `laws` counts
    those cycles by their leak law, each shared out by its chances.
    """

    bank: Bank
    cycles: FloatArray
    cycle_hours: float
    total_hours: float
    laws: FloatArray

    def end_cycle(self, settings: EstimatorSettings) -> ParasiticPrior:
        """Put the cycle on record, if it was long enough to tell; the next cycle's prior."""
        if self.cycle_hours >= _SHORTEST_CYCLE_HOURS:
            self.cycles = np.vstack([self.cycles, self.bank.moments(PARASITIC)])
            self.laws += np.bincount(LAW_OF[self.bank.model], self.bank.weights, len(self.laws))
            self.cycle_hours = 0.0
        return parasitic_prior(self.cycles, settings.parasitic_sd_Nm3_h)


def estimate_days(
    curve: MassCurve, limit_Nm3_h: float, settings: EstimatorSettings, earlier: Memory | None = None
) -> tuple[pd.DataFrame, Memory]:
    """Each day's estimate from the curve up to that day, and the memory afterwards.

    With the memory of the same plant's `earlier` logs, the curve is read as a new start-up. A day
    without usable data is blank.
    """
    memory = deepcopy(earlier) or Memory(
        bank=hypotheses.first_bank(settings, air_per_kelvin(curve)),
        cycles=np.empty((0, 2)),
        cycle_hours=0.0,
        total_hours=0.0,
        laws=np.zeros(len(LEAK_EXPONENTS)),
    )
    rows = np.full((len(curve.day_starts), len(COLUMNS)), np.nan)
    for day, points in enumerate(daily_points(curve, settings.outage_hours)):
        if points:
            bank = _read_day(memory, points, settings, curve)
            heat_error_odds = 1.0 if len(memory.cycles) else _FIRST_CYCLE_ODDS
            rows[day] = _summary(bank, limit_Nm3_h, settings.volume_relative_sd, heat_error_odds)
    days = pd.RangeIndex(1, len(rows) + 1, name="day")
    return pd.DataFrame(rows, days, COLUMNS), memory


def _read_day(
    memory: Memory, points: list[Point], settings: EstimatorSettings, curve: MassCurve
) -> Bank:
    """Teach the memory a day's points, and return the bank that gives that day's estimate."""
    Nm3_per_K, opened, before_venting = air_per_kelvin(curve), 0, None
    if points[0].step_hours < settings.outage_hours:
        size = hypotheses.SIZE * (3 if memory.total_hours < _EARLY_HOURS else 1)
        memory.bank = hypotheses.next_day(memory.bank, memory.laws, settings, size)
    for point in points:
        while opened < np.searchsorted(hypotheses.OPENING_HOURS, point.hour % 24, "right"):
            hypotheses.open_leaks(memory.bank, opened, settings)
            opened += 1
        if point.step_hours >= settings.outage_hours:
            _start_up(memory, point, settings, Nm3_per_K)
            continue
        memory.bank.advance(point, Nm3_per_K)
        memory.cycle_hours += point.step_hours
        memory.total_hours += point.step_hours
        if abs(point.release_Nm3) > curve.cycle_release_Nm3:
            # A cycle that is a few hours old has nothing to say yet.
            before_venting = memory.bank if point.hour % 24 >= _LATE_HOUR else None
            prior = memory.end_cycle(settings)
            memory.bank = hypotheses.after_venting(memory.bank, prior, memory.laws, settings)
        if abs(point.release_Nm3) > 1e-6:
            memory.bank.anchor(point)
        else:
            memory.bank.observe(point)
    return before_venting or memory.bank


def _start_up(memory: Memory, point: Point, settings: EstimatorSettings, Nm3_per_K: float) -> None:
    if memory.total_hours > 0:
        prior = memory.end_cycle(settings)
        memory.bank = hypotheses.after_outage(memory.bank, prior, memory.laws, settings, Nm3_per_K)
    memory.cycle_hours = 0.0
    memory.bank.anchor(point)


def _summary(
    bank: Bank, limit: float, volume_relative_sd: float, heat_error_odds: float
) -> list[float]:
    """The posterior of the leak, cut off at zero: the values of COLUMNS."""
    mean = bank.mean[LEAK]
    sd = np.sqrt(bank.covariance[LEAK, LEAK] + (volume_relative_sd * mean) ** 2)
    positive = log_ndtr(mean / sd)
    even = np.exp(bank.log_weight + positive - (bank.log_weight + positive).max())
    weights = even * heat_error_odds ** HEAT_ERROR_OF[bank.model]
    even, weights = even / even.sum(), weights / weights.sum()
    kept = weights > 1e-6
    shares = np.array([even, weights, weights])[:, kept]
    centre, scale, floor = (values[kept] for values in (mean, sd, positive))

    def chance_above(leaks: FloatArray) -> FloatArray:
        return np.vecdot(np.exp(log_ndtr((centre - leaks[:, None]) / scale) - floor), shares)

    chances = np.array([0.5, 1 - _TAIL, _TAIL])
    quantiles, step = np.zeros(3), (np.maximum(centre, 0) + 4 * scale).max()
    for _ in range(20):
        step /= 2
        quantiles += step * (chance_above(quantiles + step) > chances)
    # Cut off at zero, equal tails would never reach a tight containment's true value.
    if bank.weights @ ndtr(-mean / sd) > _TAIL:
        quantiles[1] = 0.0
    above = weights * np.exp(log_ndtr((mean - limit) / sd) - positive)
    changed = hypotheses.is_opening(bank)
    parasitic = weights @ (bank.mean[PARASITIC] + bank.mean[WANDER])
    return [*quantiles, above.sum(), above @ ~changed, weights @ changed, parasitic]
