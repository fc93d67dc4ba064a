"""The default estimator: the whole mass balance, read one day at a time."""

from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, ndtr, softmax
from threadpoolctl import ThreadpoolController

from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.intervals import LEVEL
from afterheat.leakage import hypotheses
from afterheat.leakage.bank import (
    HEAT_ERROR_OF,
    LAW_OF,
    LAWS,
    LEAK,
    NO_RELEASE_NM3,
    PARASITIC,
    WANDER,
    Bank,
    Point,
)
from afterheat.leakage.departures import Departures, Record, departures
from afterheat.leakage.hypotheses import ParasiticPrior, parasitic_prior
from afterheat.leakage.mass import MassCurve
from afterheat.leakage.points import air_per_kelvin, daily_points
from afterheat.leakage.schemas import LINEAR_LOWER, LINEAR_UPPER, LOWER, RATE, UPPER
from afterheat.leakage.settings import EstimatorSettings

# The "linear" ones are the bank's alone. `steps` counts the day's steps in the level.
COLUMNS = (
    RATE,
    LOWER,
    UPPER,
    LINEAR_LOWER,
    LINEAR_UPPER,
    "probability_above",
    "above_and_unchanged",
    "linear_probability_above",
    "linear_above_and_unchanged",
    "probability_changed",
    "parasitic_Nm3_h",
    "steps",
)
_TAIL = (1 - LEVEL) / 2
# Until the log has ranked the error models, more of them are kept.
_EARLY_HOURS = 84.0
_SHORTEST_CYCLE_HOURS = 72.0
_LATE_HOUR = 16.0
# Until a cycle is on record, the interval and the status take thermometers that miss much of the
# heat-up to be this much likelier than the estimate does. Even odds cover too little.
_FIRST_CYCLE_ODDS = 3.0
# The estimate is the bank's until the log leaves its assumptions less than the first chance. It is
# the bank's again once the second chance lies on each side of it.
_LEAST_BANK_CHANCE, _LEAST_SIDE_CHANCE = 0.05, 0.15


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
            mean, covariance = self.bank.mean_and_covariance()
            cycle = mean[PARASITIC], covariance[PARASITIC, PARASITIC]
            self.cycles = np.vstack([self.cycles, cycle])
            self.laws += np.bincount(LAW_OF[self.bank.model], self.bank.weights, len(self.laws))
            self.cycle_hours = 0.0
        return parasitic_prior(self.cycles, settings.parasitic_sd_Nm3_h)


# Matrices this small are slower on several threads.
@ThreadpoolController().wrap(limits=1)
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
        laws=np.zeros(LAWS),
    )
    rows = np.full((len(curve.day_starts), len(COLUMNS)), np.nan)
    record = Record()
    for day, points in enumerate(daily_points(curve, settings.outage_hours)):
        if points:
            bank, record = _read_day(memory, record, points, settings, curve)
            others = departures(record, bank, air_per_kelvin(curve), limit_Nm3_h, settings)
            record.mark(memory.bank)
            odds = 1.0 if len(memory.cycles) else _FIRST_CYCLE_ODDS
            steps = np.count_nonzero(record.steps[-len(points) :])
            row, record.departed = _summary(
                bank, others, limit_Nm3_h, settings, odds, record.departed
            )
            rows[day] = [*row, steps]
    days = pd.RangeIndex(1, len(rows) + 1, name="day")
    return pd.DataFrame(rows, days, COLUMNS), memory


def _read_day(
    memory: Memory,
    record: Record,
    points: list[Point],
    settings: EstimatorSettings,
    curve: MassCurve,
) -> tuple[Bank, Record]:
    """Teach the memory a day's points; the bank that gives the day's estimate, and the record."""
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
            record = Record([point], [0.0])
            record.mark(memory.bank)
            continue
        memory.bank.advance(point, Nm3_per_K)
        memory.cycle_hours += point.step_hours
        memory.total_hours += point.step_hours
        if abs(point.release_Nm3) > curve.cycle_release_Nm3:
            # A cycle that is a few hours old has nothing to say yet.
            before_venting = memory.bank if point.hour % 24 >= _LATE_HOUR else None
            prior = memory.end_cycle(settings)
            memory.bank = hypotheses.after_venting(memory.bank, prior, memory.laws, settings)
        if abs(point.release_Nm3) > NO_RELEASE_NM3:
            memory.bank.anchor(point)
            record.add(point)
        else:
            record.add(point, memory.bank.observe(point, hypotheses.is_opening(memory.bank)))
    return before_venting or memory.bank, record


def _start_up(memory: Memory, point: Point, settings: EstimatorSettings, Nm3_per_K: float) -> None:
    if memory.total_hours > 0:
        prior = memory.end_cycle(settings)
        memory.bank = hypotheses.after_outage(memory.bank, prior, memory.laws, settings, Nm3_per_K)
    memory.cycle_hours = 0.0
    memory.bank.anchor(point)


class _Posterior(NamedTuple):
    """Of the leak: a mixture of normal distributions, each cut off at zero."""

    chance: FloatArray
    mean: FloatArray
    sd: FloatArray
    lasting: FloatArray

    def above(self, limit: float) -> tuple[float, float]:
        """The chance that the leak exceeds the limit; and that it does so with no late change."""
        z = self.mean / self.sd
        chances = self.chance * np.exp(log_ndtr(z - limit / self.sd) - log_ndtr(z))
        return chances.sum(), chances @ self.lasting

    def exceeded_with(self, *chances: float) -> FloatArray:
        """The leaks that are exceeded with these chances, by bisection."""
        chance, mean, sd, _ = (values[self.chance > 1e-6] for values in self)
        # A part that lies further below zero is a spike there all the same.
        mean = np.maximum(mean, -30 * sd)
        chance = chance / ndtr(mean / sd)
        leaks, step = np.zeros(len(chances)), (np.maximum(mean, 0) + 4 * sd).max()
        while step > 1e-4:
            step /= 2
            leaks += step * (ndtr((mean - (leaks + step)[:, None]) / sd) @ chance > chances)
        return leaks


def _summary(
    bank: Bank,
    others: Departures,
    limit: float,
    settings: EstimatorSettings,
    odds: float,
    departed: bool,
) -> tuple[list[float], bool]:
    """The values of COLUMNS but the last, and whether the estimate has left the bank's."""
    mean = bank.mean[LEAK]
    sd = np.hypot(np.sqrt(bank.covariance[LEAK, LEAK]), settings.volume_relative_sd * mean)
    log_weight = bank.log_weight + log_ndtr(mean / sd)
    weights = softmax(log_weight + np.log(odds) * HEAT_ERROR_OF[bank.model])
    changed = hypotheses.is_opening(bank)
    linear = _Posterior(weights, mean, sd, np.where(changed, 0.0, 1.0))
    bank_chance = max(1 - others.chance.sum(), 0)
    if weights @ mean > settings.gross_leak_Nm3_h:
        # The departures' priors do not reach so far.
        bank_chance, others = 1.0, others._replace(chance=0 * others.chance)
    others = others._replace(sd=np.hypot(others.sd, settings.volume_relative_sd * others.mean))
    parts = zip(linear._replace(chance=bank_chance * weights), others, strict=True)
    whole = _Posterior(*map(np.concatenate, parts))
    (rate,) = linear._replace(chance=softmax(log_weight)).exceeded_with(0.5)
    off_centre = abs(whole.above(rate)[0] - 0.5) > 0.5 - _LEAST_SIDE_CHANCE
    if departed := bool(off_centre and (departed or bank_chance < _LEAST_BANK_CHANCE)):
        (rate,) = whole.exceeded_with(0.5)
    bounds = np.array([each.exceeded_with(1 - _TAIL, _TAIL) for each in (whole, linear)])
    # Cut off at zero, equal tails would never reach a tight containment's true value.
    if bank.weights @ ndtr(-mean / sd) > _TAIL:
        bounds[[not departed, True], 0] = 0.0
    bounds[0] = min(bounds[0, 0], rate), max(bounds[0, 1], rate)
    parasitic = weights @ (bank.mean[PARASITIC] + bank.mean[WANDER])
    chances = [*whole.above(limit), *linear.above(limit), weights @ changed]
    return [rate, *bounds.ravel(), *chances, parasitic], departed
