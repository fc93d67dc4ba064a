"""What may happen to a containment, and how likely it is before the log has spoken.

Every chance and scale here is assumed, and wide enough for a plant's own log to overrule it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from afterheat.core.arrays import BoolArray, FloatArray, IntArray
from afterheat.leakage import bank as kalman
from afterheat.leakage.bank import (
    GRID,
    LAW_OF,
    LEAK,
    MODELS,
    PARASITIC,
    Bank,
    Branch,
    branched,
)
from afterheat.leakage.settings import EstimatorSettings

# How far a cycle's flow may lie from the plant's mean, and the assumed chance of each spread.
SPREADS_NM3_H = np.array([0.15, 0.4, 1.0, 3.0])
_SPREAD_CHANCES = np.array([0.2, 0.35, 0.3, 0.15])
# However steady the past was, an outage can bring something new.
_SURPRISE = 0.1
_REMEMBERED_CYCLES = 20


class ParasiticPrior(NamedTuple):
    """A mixture of normal distributions, one for each spread."""

    weights: FloatArray
    means: FloatArray
    variances: FloatArray


def parasitic_prior(cycles: FloatArray, vague_sd: float) -> ParasiticPrior:
    """The next cycle's flow, from rows of earlier cycles' (estimate, variance), in Nm3/h.

    A random-effects model: flows scatter about the plant's mean, and neither the mean nor the
    scatter is known. With no cycles, the prior is the vague one.
    """
    means, variances = np.zeros(len(SPREADS_NM3_H)), np.full(len(SPREADS_NM3_H), vague_sd**2)
    log_weights = np.log(_SPREAD_CHANCES)
    for estimate, variance in cycles[-_REMEMBERED_CYCLES:]:
        total = variances + SPREADS_NM3_H**2 + variance
        log_weights = log_weights - (np.log(total) + (estimate - means) ** 2 / total) / 2
        gain = variances / total
        means, variances = means + gain * (estimate - means), (1 - gain) * variances
    learnt = np.exp(log_weights - log_weights.max())
    weights = (1 - _SURPRISE) * learnt / learnt.sum() + _SURPRISE * _SPREAD_CHANCES
    return ParasiticPrior(weights, means, variances + SPREADS_NM3_H**2)


# Kinds of change: none lately, a leak that opens at one of these hours of the day, a step in the
# parasitic flow, and a new cycle under each spread of parasitic flow.
OPENING_HOURS = np.array([0.0, 8.0, 16.0])
SETTLED, OPENING = 0, 1
PARASITIC_STEP = OPENING + len(OPENING_HOURS)
NEW_CYCLE = PARASITIC_STEP + 1
_RARE = np.isin(np.arange(NEW_CYCLE + len(SPREADS_NM3_H)), range(OPENING, NEW_CYCLE))

SIZE = 240
_SETTLING_DAYS = 6
_FAST_CHANCES = np.array([0.1, 0.15, 0.2, 0.25, 0.18, 0.1, 0.02])
_SLOW_CHANCES = np.array([0.06, 0.1, 0.2, 0.27, 0.22, 0.12, 0.03])
_WANDER_CHANCES = np.array([0.15, 0.2, 0.25, 0.24, 0.13, 0.03])
_HEAT_ERROR_CHANCES = np.array([0.5, 0.5])
LAW_CHANCES = np.array([0.75, 0.1, 0.15])
# Those chances count for this many of the plant's own cycles.
_LAW_PRIOR_CYCLES = 2.0
_PARASITIC_STEPS_PER_OPENING = 0.1
# The mean and sd of a sudden change in a flow, as shares of its prior scale. Both flows mostly
# grow, so air that begins to go missing is taken for a leak.
_JUMPS = {LEAK: (0.25, 0.4), PARASITIC: (0.8, 0.5)}
_ERROR_SHIFTS_PER_DAY = 0.0003
_CHANGE_AT_VENTING = 0.2

# Standard deviations: the flow meter's gain, the share of any warming that the thermometers miss,
# and in kelvin, an unseen warm-up after closure and an unseen daily swing. Each may move by a
# fraction of this in an outage.
_COEFFICIENT_SD = {
    kalman.METER: 0.03,
    kalman.HEAT_FAST: 0.08,
    kalman.HEAT_SLOW: 0.08,
    kalman.WARM_UP: 0.4,
    kalman.SINE: 0.04,
    kalman.COSINE: 0.04,
}
_OUTAGE_SHIFT = 0.15


def first_bank(settings: EstimatorSettings, Nm3_per_K: float) -> Bank:
    """Every error model and leak law, before any log."""
    chances = (
        _FAST_CHANCES[kalman.FAST_OF]
        * _SLOW_CHANCES[kalman.SLOW_OF]
        * _WANDER_CHANCES[kalman.WANDER_OF]
        * _HEAT_ERROR_CHANCES[kalman.HEAT_ERROR_OF]
        * LAW_CHANCES[LAW_OF]
    )
    change, age = np.zeros((2, MODELS), dtype=np.int64)
    mean, shape = np.zeros((kalman.STATES, MODELS)), (kalman.STATES, kalman.STATES, MODELS)
    bank = Bank(np.arange(MODELS), change, age, np.log(chances), mean, np.zeros(shape))
    bank.redraw(LEAK, 0.0, settings.leak_sd_Nm3_h**2)
    bank.redraw(PARASITIC, 0.0, settings.parasitic_sd_Nm3_h**2)
    _loosen_coefficients(bank, 1.0)
    _forget_errors(bank, Nm3_per_K)
    return bank


def next_day(bank: Bank, laws: FloatArray, settings: EstimatorSettings, size: int) -> Bank:
    """Let each hypothesis go on, meet a new leak or parasitic flow, or grow noisier or quieter."""
    # Gaussian states can go negative and a leak cannot, so a plainly negative one loses weight.
    sd = np.sqrt(bank.covariance[LEAK, LEAK])
    bank.log_weight += log_ndtr(np.clip(bank.mean[LEAK] / sd + 4, -5, 10))
    going_on = (bank.change != SETTLED) & (bank.age < _SETTLING_DAYS)
    change = np.where(going_on, np.where(is_opening(bank), OPENING, bank.change), SETTLED)
    age, chance = np.where(going_on, bank.age + 1, 0), settings.openings_per_day
    branches = [
        Branch(1.0, bank.model, change, age),
        Branch(chance * _PARASITIC_STEPS_PER_OPENING, bank.model, PARASITIC_STEP, 0),
        *(Branch(_ERROR_SHIFTS_PER_DAY, near[bank.model], change, age) for near in _NEIGHBOURS),
        *(
            Branch(chance / len(OPENING_HOURS) * share, model, opening, 0)
            for share, model in _new_laws(bank, laws)
            for opening in range(OPENING, PARASITIC_STEP)
        ),
    ]
    bank = branched(bank, branches, size, _RARE)
    stepped = (bank.change == PARASITIC_STEP) & (bank.age == 0)
    _jump(bank, PARASITIC, settings.parasitic_sd_Nm3_h, stepped)
    return bank


def open_leaks(bank: Bank, slot: int, settings: EstimatorSettings) -> None:
    """Free the leak of the hypotheses in which it changes at this one of the opening hours."""
    due = (bank.change == OPENING + slot) & (bank.age == 0)
    _jump(bank, LEAK, settings.leak_sd_Nm3_h, due)


def _jump(bank: Bank, state: int, scale: float, chosen: BoolArray) -> None:
    mean, sd = _JUMPS[state]
    bank.mean[state, chosen] += mean * scale
    bank.covariance[state, state, chosen] += (sd * scale) ** 2


def is_opening(bank: Bank) -> BoolArray:
    """The hypotheses in which the leak has changed within the last days."""
    return (bank.change >= OPENING) & (bank.change < PARASITIC_STEP)


def after_venting(
    bank: Bank, parasitic: ParasiticPrior, laws: FloatArray, settings: EstimatorSettings
) -> Bank:
    """Venting mostly changes nothing but the level, yet valves have been worked."""
    return _new_cycle(bank, parasitic, laws, settings, _CHANGE_AT_VENTING)


def after_outage(
    bank: Bank,
    parasitic: ParasiticPrior,
    laws: FloatArray,
    settings: EstimatorSettings,
    Nm3_per_K: float,
) -> Bank:
    """A new start-up keeps the error model and the sensors' blind spots, and forgets the leak."""
    bank = _new_cycle(bank, parasitic, laws, settings, 1.0)
    _loosen_coefficients(bank, _OUTAGE_SHIFT)
    # In another season, a daily swing may have any other size and phase.
    swing = [kalman.SINE, kalman.COSINE]
    bank.covariance[swing, swing] += (bank.mean[swing] ** 2).sum(axis=0)
    _forget_errors(bank, Nm3_per_K)
    return bank


def _new_cycle(
    bank: Bank,
    parasitic: ParasiticPrior,
    laws: FloatArray,
    settings: EstimatorSettings,
    chance: float,
) -> Bank:
    branches = [
        Branch(chance * share * weight, model, NEW_CYCLE + spread, 0)
        for share, model in _new_laws(bank, laws)
        for spread, weight in enumerate(parasitic.weights)
    ]
    unchanged = Branch(1 - chance, bank.model, bank.change, bank.age)
    bank = branched(bank, [unchanged, *branches], SIZE, _RARE)
    fresh = np.flatnonzero((bank.change >= NEW_CYCLE) & (bank.age == 0))
    spread = bank.change[fresh] - NEW_CYCLE
    bank.redraw(LEAK, 0.0, settings.leak_sd_Nm3_h**2, fresh)
    bank.redraw(PARASITIC, parasitic.means[spread], parasitic.variances[spread], fresh)
    return bank


def _new_laws(bank: Bank, laws: FloatArray) -> list[tuple[FloatArray, IntArray]]:
    """A new leak follows the old one's law half of the time, or else any law by its chance.

    `laws` counts the plant's cycles that followed each, which the chances learn from.
    """
    old, chances = LAW_OF[bank.model], _LAW_PRIOR_CYCLES * LAW_CHANCES + laws
    return [
        ((chance + (old == law)) / 2, bank.model - old + law)
        for law, chance in enumerate(chances / chances.sum())
    ]


def _forget_errors(bank: Bank, Nm3_per_K: float) -> None:
    for state, variance in zip(kalman.ERRORS, bank.error_variances(Nm3_per_K), strict=True):
        bank.redraw(state, 0.0, variance)


def _loosen_coefficients(bank: Bank, share: float) -> None:
    heat_error = kalman.HEAT_ERROR[kalman.HEAT_ERROR_OF[bank.model]]
    for state, sd in _COEFFICIENT_SD.items():
        heating = state in (kalman.HEAT_FAST, kalman.HEAT_SLOW, kalman.WARM_UP)
        bank.covariance[state, state] += (share * sd * (heat_error if heating else 1)) ** 2


def _neighbours() -> list[IntArray]:
    """Each model with one of its errors' sizes or spans a level up, or a level down."""
    moves = np.eye(len(GRID), dtype=int)
    return [
        np.ravel_multi_index(tuple(kalman.PLACES + way * moves[:, [axis]]), GRID, "clip")
        for axis in range(4)
        for way in (-1, 1)
    ]


_NEIGHBOURS = _neighbours()
