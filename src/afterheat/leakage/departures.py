"""The outward leak when the containment or its instruments depart from the plant's assumptions.

The Kalman bank takes a leak to be the same in both directions and no steeper than linear, and the
instruments not to drift. Where that is wrong the leak at +60 hPa may be far larger than the bank
finds, so each day the last two weeks are fitted again under every combination of

- an exponent from 0.5 to 1.5;
- a symmetric leak, or inward and outward flows that have nothing to do with each other;
- one event, on any of those days: none, a change of the leak, a step in the parasitic flow, or
  the start of a drift. A drifting gauge adds a constant to the mass curve's slope, and a drifting
  flow meter or parasitic flow adds a ramp.

Each combination is a linear model with at most four coefficients and a normal prior, so its
posterior and its evidence have closed forms. All share one error covariance, the mean of those
that the bank has learnt, and one Cholesky factor of it whitens every regressor at once: generalised
least squares. The models that the bank holds too only serve to weigh the bank against the rest.
Every chance and scale here is assumed.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import log_ndtr, softmax

from afterheat.core.arrays import BoolArray, FloatArray, IntArray
from afterheat.leakage import bank as kalman
from afterheat.leakage.bank import Bank, Point
from afterheat.leakage.mass import CYCLE_SHARE, LEAK_EXPONENTS, TYPICAL_HPA, TYPICAL_K
from afterheat.leakage.settings import EstimatorSettings

WINDOW_DAYS = 14
_EXPONENT_CHANCES = np.array([0.52, 0.1, 0.12, 0.08, 0.18])  # of each of the LEAK_EXPONENTS
_ONE_SIDED_CHANCE = 0.3
# The prior scale of an outward flow of its own: in limits, and at least, in a symmetric leak's.
_OUTWARD_LIMITS, _LEAST_OUTWARD_SCALE = 2.0, 0.1
# A drift's standard deviations: a gauge's, and a flow's as a share of the air that it has to carry.
_GAUGE_HPA_DAY, _FLOW_SHARE_DAY, _LEAST_FLOW_NM3_H = 0.4, 0.01, 5.0
_DRIFT_FROM_THE_START, _DRIFTS_PER_DAY, _STEPS_PER_DAY, _CHANGE_AT_VENTING = 0.3, 0.01, 0.0004, 0.1
# A window is halved while its best chi-square lies this many standard deviations too high.
_MISFIT = 5.0

_LEAK, _INWARD = 0, 1
_NUISANCE = [kalman.PARASITIC, kalman.METER, *range(kalman.HEAT_FAST, kalman.STATES)]


class Prior(NamedTuple):
    """The bank's mean and covariance after the point at this position."""

    position: int
    mean: FloatArray
    covariance: FloatArray


@dataclass
class Record:
    """What the bank has read since the last start-up.

    `steps` holds the variance of the step in the level that it saw at each point, mostly zero.
    `priors` are taken at the start-up and at each day's end, and a window begins at one of them.
    `departed` says that the last day's estimate was not the bank's.
    """

    points: list[Point] = field(default_factory=list)
    steps: list[float] = field(default_factory=list)
    priors: list[Prior] = field(default_factory=list)
    departed: bool = False

    def add(self, point: Point, step: float = 0.0) -> None:
        self.points.append(point)
        self.steps.append(step)

    def mark(self, bank: Bank) -> None:
        prior = Prior(len(self.points) - 1, *bank.mean_and_covariance())
        self.priors = [*self.priors[-WINDOW_DAYS:], prior]


class Departures(NamedTuple):
    """Each model's posterior chance, and its outward leak before the cut at zero, Nm3/h.

    `lasting` is each model's weight in the all-clear's stricter test: 0 for a leak that has just
    changed, which no log can exclude, and otherwise 1 or more.
    """

    chance: FloatArray
    mean: FloatArray
    sd: FloatArray
    lasting: FloatArray


class _Models(NamedTuple):
    """Each model's prior chance, and its coefficients' regressors and prior standard deviations."""

    chance: FloatArray
    columns: IntArray
    scales: FloatArray
    lasting: FloatArray
    in_bank: BoolArray


def departures(
    record: Record, bank: Bank, Nm3_per_K: float, limit: float, settings: EstimatorSettings
) -> Departures:
    """The models that the bank lacks. What their chances leave of 1 is the bank's own."""
    priors = [prior for prior in record.priors if prior.position < len(record.points) - 1]
    if not priors:
        return Departures(*np.empty((4, 0)))
    while True:
        found, misfit = _fit(record, priors, bank, Nm3_per_K, limit, settings)
        if misfit <= _MISFIT or len(priors) <= 2:
            return found
        priors = priors[len(priors) // 2 :]


def _fit(
    record: Record,
    priors: list[Prior],
    bank: Bank,
    Nm3_per_K: float,
    limit: float,
    settings: EstimatorSettings,
) -> tuple[Departures, float]:
    """Fit every model to the changes between points, from the first prior on."""
    first = priors[0]
    # A Point of arrays for the window, and one for its steps, which end at the later points.
    window: list[Any] = [np.array(v) for v in zip(*record.points[first.position :], strict=True)]
    points, steps = Point(*window), Point(*(values[1:] for values in window))
    covariance = _error_covariance(points, bank, Nm3_per_K)
    covariance += np.diag(np.add(steps.process_noise, record.steps[first.position + 1 :]))
    shown = np.diff(points.observation, axis=0)
    shown[:, kalman.PARASITIC], shown[:, kalman.METER] = steps.step_hours, steps.unusual_inflow_Nm3
    nuisance = shown[:, _NUISANCE]
    covariance += nuisance @ first.covariance[np.ix_(_NUISANCE, _NUISANCE)] @ nuisance.T
    gains = np.diff(points.balance_Nm3) - nuisance @ first.mean[_NUISANCE]

    daily = np.array([prior.position - first.position for prior in priors])
    regressors, models = _models(steps, daily, Nm3_per_K, limit, settings)
    used = np.abs(steps.release_Nm3) <= kalman.NO_RELEASE_NM3
    root = cholesky(covariance[np.ix_(used, used)], lower=True, check_finite=False)
    both = np.column_stack([regressors, gains])[used]
    whitened = solve_triangular(root, both, lower=True, check_finite=False)
    gram = whitened.T @ whitened

    # In units of each coefficient's prior standard deviation, the prior precision is the identity.
    columns, scales = models.columns, models.scales
    precision = gram[columns[:, :, None], columns[:, None]] * scales[:, :, None] * scales[:, None]
    precision += np.eye(columns.shape[1])
    score, spread = gram[columns, -1] * scales, np.linalg.inv(precision)
    centre = np.vecdot(spread, score[:, None])
    chi_square = gram[-1, -1] - np.vecdot(centre, score)
    mean, variance, log_positive = _given_positive_inward(centre, spread)
    log_chance = np.log(models.chance) - (chi_square + np.linalg.slogdet(precision)[1]) / 2
    chance = softmax(log_chance + log_positive + log_ndtr(mean / np.sqrt(variance)))
    own, scale, count = ~models.in_bank, scales[:, _LEAK], max(used.sum(), 1)
    found = (chance, mean * scale, np.sqrt(variance) * scale, models.lasting)
    misfit = (chi_square.min() - count) / np.sqrt(2 * count)
    return Departures(*(values[own] for values in found)), misfit


def _error_covariance(points: Point, bank: Bank, Nm3_per_K: float) -> FloatArray:
    """Of the changes between points, averaged over the bank's error models."""
    hours, steps = np.asarray(points.hour), np.asarray(points.step_hours)[1:]
    lag = np.abs(hours[:, None] - hours)
    fast, slow, wander = bank.error_variances(Nm3_per_K) * bank.weights
    level = fast.sum() * np.exp(-lag / kalman.FAST_HOURS) + np.diag(points.variance)
    level += slow.sum() * np.exp(-lag / kalman.SLOW_HOURS)
    covariance = np.diff(np.diff(level), axis=0)
    for kind, span in enumerate(kalman.WANDER_HOURS):
        variance = wander[kalman.WANDER_HOURS_OF[bank.model] == kind].sum()
        covariance += np.outer(variance * steps, steps) * np.exp(-lag[:-1, :-1] / span)
    return covariance


def _models(
    steps: Point, daily: IntArray, Nm3_per_K: float, limit: float, settings: EstimatorSettings
) -> tuple[FloatArray, _Models]:
    """The regressors, and every model as a choice of four: the leak, its inward flow, an event's.

    An event begins at a day's first step (`daily`) or at a venting.
    """
    hours, laws = np.asarray(steps.step_hours), len(LEAK_EXPONENTS)
    cycle_release_Nm3 = CYCLE_SHARE * Nm3_per_K * TYPICAL_K
    vented = np.flatnonzero(np.asarray(steps.release_Nm3) < -cycle_release_Nm3)[-3:]
    onsets = np.concatenate([daily, vented])
    after = np.arange(len(hours))[:, None] >= onsets
    constant = after * hours[:, None]
    ramp = constant * (np.cumsum(constant, axis=0) - constant / 2) / 24
    # A shape is an exponent, first for a symmetric leak and then for an outward one.
    shapes = -np.hstack([steps.exposure_h, steps.outward_h])
    before = (~after[:, :, None] * shapes[:, None]).reshape(len(hours), -1)
    blocks = [shapes, steps.outward_h - steps.exposure_h, constant, ramp, before]
    inward_at, constant_at, ramp_at, before_at = np.cumsum([b.shape[1] for b in blocks[:-1]])

    def chances(at_start: float, daily_chance: float) -> FloatArray:
        later = [daily_chance] * (len(daily) - 1) + [_CHANGE_AT_VENTING] * len(vented)
        return np.array([at_start, *later])

    kinds = {
        "none": np.ones(1),
        "drift": chances(_DRIFT_FROM_THE_START, _DRIFTS_PER_DAY),
        "step": chances(_STEPS_PER_DAY, _STEPS_PER_DAY),
        "change": chances(settings.openings_per_day, settings.openings_per_day),
    }
    event_chance = np.concatenate(list(kinds.values()))
    event, shape = np.indices((len(event_chance), 2 * laws)).reshape(2, -1)
    kind = np.repeat(list(kinds), [len(each) for each in kinds.values()])[event]
    onset = np.concatenate([np.arange(len(each)) for each in kinds.values()])[event]
    law, one_sided = shape % laws, shape >= laws
    drift, step, change = (kind == name for name in ("drift", "step", "change"))

    outward_sd = max(_OUTWARD_LIMITS * limit, _LEAST_OUTWARD_SCALE * settings.leak_sd_Nm3_h)
    # A valve that has been worked may no longer seat. So once the pressure is positive again, the
    # all-clear is as wary of a new leak as it is at a start-up.
    age, tested = constant.sum(axis=0), steps.outward_h[:, 0] @ after > 1
    lasting = np.where(
        np.arange(len(onsets)) < len(daily),
        age > 24 * settings.held_days,
        (tested & (age > 24)) / _CHANGE_AT_VENTING,
    )
    leak_sd = np.where(one_sided, outward_sd, settings.leak_sd_Nm3_h)
    gauge_sd = _GAUGE_HPA_DAY / 24 * Nm3_per_K * TYPICAL_K / TYPICAL_HPA
    flow_sd = _FLOW_SHARE_DAY * max(np.sum(steps.inflow_Nm3) / hours.sum(), _LEAST_FLOW_NM3_H)
    event_column = np.where(change, before_at + onset * 2 * laws + shape, constant_at + onset)
    event_sd = drift * gauge_sd + step * settings.parasitic_sd_Nm3_h + change * leak_sd
    sidedness = np.where(one_sided, _ONE_SIDED_CHANCE, 1 - _ONE_SIDED_CHANCE)
    return np.hstack(blocks), _Models(
        chance=event_chance[event] * _EXPONENT_CHANCES[law] * sidedness,
        columns=np.column_stack([shape, inward_at + law, event_column, ramp_at + onset]),
        scales=np.column_stack(
            [leak_sd, one_sided * settings.leak_sd_Nm3_h, event_sd, drift * flow_sd]
        ),
        lasting=np.where(change, lasting[onset], 1.0),
        in_bank=~one_sided & (law < kalman.LAWS) & ~drift,
    )


def _given_positive_inward(centre: FloatArray, spread: FloatArray) -> tuple[FloatArray, ...]:
    """The leak's mean and variance once the inward flow is cut off at zero, and the log chance.

    Air that could leak out under negative pressure would hide any parasitic flow, and with it any
    outward leak. These are the moments of a truncated normal, carried over by the covariance.
    """
    sd = np.sqrt(spread[:, _INWARD, _INWARD])
    z, slope = centre[:, _INWARD] / sd, spread[:, _LEAK, _INWARD] / sd
    log_positive = log_ndtr(z)
    shift = np.exp(-(z**2) / 2 - log_positive) / np.sqrt(2 * np.pi)
    variance = spread[:, _LEAK, _LEAK] - slope**2 * np.clip(shift * (shift + z), 0, 1)
    return centre[:, _LEAK] + slope * shift, variance, log_positive
