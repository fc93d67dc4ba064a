"""Where a model has data."""

from dataclasses import dataclass, replace

import numpy as np

from afterheat.core.arrays import BoolArray, FloatArray, IntArray, blocks
from afterheat.viscosity.data import Measurements
from afterheat.viscosity.networks import position

MAX_LANDMARKS = 2500
# Any element may reach this share of the atoms other than oxygen, seen in training or not.
TRACE = 0.01
MARGIN_K = 50.0
MARGIN_LOG10 = 0.5


@dataclass(frozen=True)
class Domain:
    """A glass is familiar within `reach` of a landmark, with every element in its range.

    Landmarks are the training glasses, or an even sample of their publications.
    """

    landmarks: np.ndarray
    reach: float
    lowest: FloatArray
    highest: FloatArray
    kelvin: FloatArray
    log_viscosity: FloatArray

    def novelty(self, fractions: FloatArray) -> FloatArray:
        """The distance to the nearest landmark, in units of `reach`."""
        return _nearest(position(fractions), self.landmarks) / self.reach

    def holds_glass(self, fractions: FloatArray, novelty: FloatArray) -> BoolArray:
        in_range = (fractions >= self.lowest) & (fractions <= self.highest)
        return in_range.all(axis=1) & (novelty <= 1)

    def holds_point(self, kelvin: FloatArray, log_viscosity: FloatArray) -> BoolArray:
        return (np.clip(kelvin, *self.kelvin) == kelvin) & (
            np.clip(log_viscosity, *self.log_viscosity) == log_viscosity
        )

    def spanning(self, other: "Domain") -> "Domain":
        """With the other's temperatures and viscosities too."""
        kelvin = np.sort([*self.kelvin, *other.kelvin])[[0, -1]]
        levels = np.sort([*self.log_viscosity, *other.log_viscosity])[[0, -1]]
        return replace(self, kelvin=kelvin, log_viscosity=levels)


def fit_domain(data: Measurements, bag: IntArray, seed: int) -> tuple[Domain, FloatArray]:
    """The domain, and the novelty that each glass would have if its bag were left out."""
    place, own = position(data.fractions), data.glasses["own"].to_numpy()
    shuffled = data.glasses.sample(frac=1, random_state=seed)
    in_turn = shuffled.iloc[shuffled.groupby("group").cumcount().argsort(kind="stable")]
    chosen = in_turn.groupby("own").head(MAX_LANDMARKS).index.to_numpy()
    distance = np.empty(len(bag))
    for number in np.unique(bag):
        others = place[chosen[bag[chosen] != number]]
        distance[bag == number] = _nearest(place[bag == number], others)

    lowest, highest = data.fractions.min(axis=0), data.fractions.max(axis=0)
    # The range of a few glasses is likely to be narrower than that of their family.
    margin = (highest - lowest) * max(0.02, min(10 / len(bag), 0.5)) + TRACE
    domain = Domain(
        place[chosen].astype(np.float32),
        max(float(np.quantile(distance, 0.96)) * (1 + 3 / len(bag)), 0.02),
        lowest - margin,
        highest + margin,
        _bulk(data.kelvin, own[data.glass], MARGIN_K),
        _bulk(data.measured, own[data.glass], MARGIN_LOG10),
    )
    return domain, distance / domain.reach


def _bulk(values: FloatArray, own: BoolArray, margin: float) -> FloatArray:
    """The range of all but the extreme thousandths, and of all the user's own values."""
    kept = np.concatenate([np.quantile(values, [0.001, 0.999]), values[own]])
    return np.array([kept.min() - margin, kept.max() + margin])


def _nearest(places: FloatArray, landmarks: np.ndarray) -> FloatArray:
    # Half the squared distance, less a term that all landmarks share, is one matrix product.
    left = np.column_stack([places, np.ones(len(places))]).astype(np.float32)
    right = np.vstack([-landmarks.T, np.square(landmarks).sum(axis=1) / 2]).astype(np.float32)
    closest = np.concatenate([(left[at] @ right).argmin(axis=1) for at in blocks(len(left), 128)])
    return np.linalg.norm(places - landmarks[closest], axis=1)
