"""A bank of Kalman filters on the mass curve, one for each hypothesis.

The mass curve is the dry air held, less the air metered in. Over a step of `h` hours its true
level gains parasitic flow and loses the leak:

    level' = level + h (parasitic + wander) - exposure * leak + unusual inflow * meter gain

where the exposure is the time integral of (pressure difference / 60 hPa) ** n. A point shows that
level plus errors, chiefly of the mean temperature: a fast and a slow one that come and go, a share
of the heat-up that the thermometers miss, and a daily swing. All of this is linear in the twelve
states, so a Kalman filter gives their exact posterior once three things are fixed: the sizes of
the errors, the exponent n, and when the leak last changed. A hypothesis is one such choice.

Each hypothesis has its own filter. `advance` is the filter's prediction step and `observe` its
update, which also multiplies the hypothesis's weight by the likelihood of the point. The weights
are thus posterior probabilities, and the sizes of the errors are learnt from the log itself. Once
a day every hypothesis branches into what may happen next (see `hypotheses`). To keep their number
bounded, `branched` merges alike children into one Gaussian of the same mean and covariance, and
drops the least likely: an interacting multiple-model filter.

The last axis of every array runs over the hypotheses, so that one NumPy call serves them all.
Stored models hold positions in GRID, so a change to it needs a migration.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from afterheat.core.arrays import BoolArray, FloatArray, IntArray

# The state: the true balance; the cycle's parasitic flow, the leak and the flow meter's gain; three
# errors that come and go; and the coefficients of errors that follow the heat-up and the day.
STATES = 12
LEVEL, PARASITIC, LEAK, METER, FAST, SLOW, WANDER = range(7)
HEAT_FAST, HEAT_SLOW, WARM_UP, SINE, COSINE = range(7, STATES)
ERRORS = [FAST, SLOW, WANDER]

# The error models. FAST and SLOW are errors in the balance, and WANDER in its slope: a parasitic
# flow that wanders, or a sensor that drifts. Each is an Ornstein-Uhlenbeck process, whose size is
# given as the unseen temperature change that would cause it.
FAST_HOURS, SLOW_HOURS = 4.0, 24.0
FAST_K = np.array([0.0002, 0.003, 0.008, 0.018, 0.04, 0.09, 0.25])
SLOW_K = np.array([0.0005, 0.008, 0.02, 0.04, 0.08, 0.18, 0.5])
WANDER_K_DAY = np.array([0.0002, 0.004, 0.012, 0.025, 0.05, 0.15])  # its change per root day
WANDER_HOURS = np.array([36.0, 300.0])
# Whether the thermometers follow a heat-up well or badly: a scale on those coefficients' prior.
HEAT_ERROR = np.array([0.125, 1.0])
LAWS = 3  # the first so many of `mass.LEAK_EXPONENTS`
GRID = (*map(len, (FAST_K, SLOW_K, WANDER_K_DAY, WANDER_HOURS, HEAT_ERROR)), LAWS)
MODELS = int(np.prod(GRID))
PLACES = np.array(np.unravel_index(np.arange(MODELS), GRID))
FAST_OF, SLOW_OF, WANDER_OF, WANDER_HOURS_OF, HEAT_ERROR_OF, LAW_OF = PLACES
_HOURS = np.array(np.broadcast_arrays(FAST_HOURS, SLOW_HOURS, WANDER_HOURS[WANDER_HOURS_OF]))
_WANDER_K_HOUR = WANDER_K_DAY[WANDER_OF] / 24 * np.sqrt(_HOURS[2] / 48)
_VARIANCES = np.array([FAST_K[FAST_OF], SLOW_K[SLOW_OF], _WANDER_K_HOUR]) ** 2

_STEP_CHANCE = 0.002
# With less exposure than this, a step says nothing of the leak.
_LEAST_EXPOSURE_H = 0.02
NO_RELEASE_NM3 = 1e-6


class Point(NamedTuple):
    """One mean of the mass curve, with what has happened since the one before.

    `variance` is its white noise and `process_noise` the variance that the step adds to the level,
    both in Nm3². `observation` is its row of the observation matrix: how much of each state shows.
    """

    hour: float
    step_hours: float
    balance_Nm3: float
    variance: float
    exposure_h: FloatArray
    outward_h: FloatArray
    inflow_Nm3: float
    unusual_inflow_Nm3: float
    process_noise: float
    observation: FloatArray
    release_Nm3: float


@dataclass
class Bank:
    """The hypotheses: their error model, last change and its age in days, weight and state."""

    model: IntArray
    change: IntArray
    age: IntArray
    log_weight: FloatArray
    mean: FloatArray
    covariance: FloatArray

    @property
    def weights(self) -> FloatArray:
        weights = np.exp(self.log_weight - self.log_weight.max())
        return weights / weights.sum()

    def mean_and_covariance(self) -> tuple[FloatArray, FloatArray]:
        """Of all the states, over all the hypotheses."""
        weights = self.weights
        mean = self.mean @ weights
        apart = self.mean - mean[:, None]
        return mean, self.covariance @ weights + (apart * weights) @ apart.T

    def redraw(
        self,
        state: int,
        mean: FloatArray | float,
        variance: FloatArray | float,
        chosen: np.ndarray | slice = slice(None),
    ) -> None:
        """Forget a state in the chosen hypotheses, and give it a new prior."""
        self.covariance[state, :, chosen] = self.covariance[:, state, chosen] = 0
        self.mean[state, chosen], self.covariance[state, state, chosen] = mean, variance

    def advance(self, point: Point, Nm3_per_K: float) -> None:
        """Carry every state forward to the point: Wang et al. (2021), eq. 4, over one step."""
        mean, covariance, hours = self.mean, self.covariance, point.step_hours
        exposure = point.exposure_h[LAW_OF[self.model]]
        kept = np.exp(-hours / _HOURS[:, self.model])
        for moved in (mean[:, None], covariance, covariance.swapaxes(0, 1)):
            moved[LEVEL] += hours * (moved[PARASITIC] + moved[WANDER]) - exposure * moved[LEAK]
            moved[LEVEL] += point.unusual_inflow_Nm3 * moved[METER]
            moved[FAST : WANDER + 1] *= kept[:, None]
        covariance[ERRORS, ERRORS] += self.error_variances(Nm3_per_K) * (1 - kept**2)
        covariance[LEVEL, LEVEL] += point.process_noise

    def error_variances(self, Nm3_per_K: float) -> FloatArray:
        """The stationary variance of each of the ERRORS."""
        return _VARIANCES[:, self.model] * Nm3_per_K**2

    def observe(self, point: Point, opening: BoolArray) -> float:
        """Update every state and weight on the point; the variance of the step seen there, or 0.

        A point far from a hypothesis's forecast is, for that hypothesis, a step in the level. That
        costs it weight, so an airlock's puff is shrugged off while a lasting flow is not. The
        hypotheses with an `opening` leak put the step down to the leak, however large that makes
        it, so they are the ones that predict the next point if the flow lasts.
        """
        cross = (point.observation @ self.covariance.reshape(STATES, -1)).reshape(STATES, -1)
        variance = np.maximum(point.observation @ cross, 0) + point.variance
        innovation = point.balance_Nm3 - point.observation @ self.mean
        square = innovation**2
        usual = -(np.log(variance) + square / variance) / 2
        stepped = np.log(_STEP_CHANCE) - (np.log(variance + square) + 1) / 2
        self.log_weight += np.maximum(usual, stepped)
        step, seen = np.where(stepped > usual, 100 * square, 0), 0.0
        if step.any():
            exposure = point.exposure_h[LAW_OF[self.model]]
            exposed = opening & (np.abs(exposure) > _LEAST_EXPOSURE_H)
            per_Nm3 = np.divide(-1, exposure, out=np.zeros_like(step), where=exposed)
            change = per_Nm3 * innovation
            # A leak may close as suddenly, but cannot become plainly negative.
            per_Nm3 *= self.mean[LEAK] + change > -0.2 * np.abs(change)
            for state, share in ((LEVEL, 1.0), (LEAK, per_Nm3)):
                self.covariance[state, LEVEL] += step * share
                self.covariance[state, LEAK] += step * share * per_Nm3
                cross[state] += step * share
            if (weights := self.weights) @ (step > 0) > 0.5:
                seen = float(weights @ step)
        root = np.sqrt(variance + step)
        cross /= root
        self.mean += cross * (innovation / root)
        self.covariance -= cross[:, None] * cross
        return seen

    def anchor(self, point: Point) -> None:
        """Take the level from the point alone, as after venting."""
        self.redraw(LEVEL, 0.0, 0.0)
        cross = np.tensordot(point.observation, self.covariance, 1)
        self.mean[LEVEL] = point.balance_Nm3 - point.observation @ self.mean
        self.covariance[LEVEL] = self.covariance[:, LEVEL] = -cross
        self.covariance[LEVEL, LEVEL] = point.observation @ cross + point.variance


class Branch(NamedTuple):
    """A child of each hypothesis, with its chance. A scalar serves for all of them."""

    chance: FloatArray | float
    model: IntArray
    change: IntArray | int
    age: IntArray | int


def branched(bank: Bank, branches: list[Branch], size: int, rare: BoolArray) -> Bank:
    """The `size` likeliest children, those of one model, change and age merged into one.

    Half as many places again go to the kinds of change that `rare` marks, which would otherwise be
    dropped before the log could speak for them.
    """
    weights, count = bank.weights, len(bank.model)
    shares = np.concatenate([weights * branch.chance for branch in branches])
    keys = np.concatenate([(b.age * len(rare) + b.change) * MODELS + b.model for b in branches])
    totals = np.bincount(keys, shares)
    ranked = np.flatnonzero(totals > 1e-200)
    ranked = ranked[np.argsort(-totals[ranked], kind="stable")]
    is_rare = rare[ranked // MODELS % len(rare)]
    kept = np.concatenate([ranked[~is_rare][:size], ranked[is_rare][: size // 2]])
    slot = np.full(len(totals), -1)
    slot[kept] = np.arange(len(kept))
    links = np.flatnonzero(slot[keys] >= 0)
    mixing = csr_array(
        (shares[links] / totals[keys[links]], (slot[keys[links]], links % count)),
        shape=(len(kept), count),
    )
    centre = (bank.mean @ weights)[:, None]
    parents = bank.mean - centre
    mean = (mixing @ parents.T).T.copy()
    second = (bank.covariance + parents[:, None] * parents).reshape(-1, count)
    covariance = (mixing @ second.T).T.copy().reshape(STATES, STATES, -1) - mean[:, None] * mean
    age, change = np.divmod(kept // MODELS, len(rare))
    return Bank(kept % MODELS, change, age, np.log(totals[kept]), mean + centre, covariance)
