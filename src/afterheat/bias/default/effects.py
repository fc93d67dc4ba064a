"""The hierarchical model's effects and priors, built from the benchmarks' inputs alone."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
import pandas as pd

from afterheat.bias.applicability import Loadings
from afterheat.bias.default.hierarchical import Design, Prior, Priors
from afterheat.bias.quantity import coordinates
from afterheat.core.arrays import FloatArray, IntArray

# Scales are multiples of the calculation's typical uncertainty, or of the stated one for the
# calorimeter and the noise. A spread of 1 leaves a factor of 7 either way inside 95%.
BLOCK_PRIORS = {
    "mean": Prior(50.0, 0.01),
    "similarity": Prior(0.5, 1.0),
    "local": Prior(0.25, 1.0),
    "reactor type": Prior(0.4, 1.0),
    "lattice": Prior(0.15, 1.0),
    "trend": Prior(0.15, 1.0),
    "offset": Prior(0.15, 1.0),
    # Last, because a true value has every effect but this one.
    "facility": Prior(0.35, 0.7),
}
OWN_PRIOR = Prior(0.6, 1.0)
NOISE_PRIOR = Prior(1.0, 0.5)

COMPONENTS = 10
LOCAL_COMPONENTS = 14
LANDMARKS = 200
LENGTH = 1.5
# The least that counts as one unit of enrichment (wt%), burnup (MWd/kgU) and log cooling time.
LEAST_SPREAD = np.array([0.5, 8.0, 0.4])


@dataclass(frozen=True)
class Effects:
    """Turns cases into a `Design`. Each list of levels gets one more column, for any other."""

    heat: bool
    levels: dict[str, list[str]]
    centre: FloatArray
    spread: FloatArray
    landmarks: FloatArray
    projection: FloatArray
    typical: dict[str, float]
    main_facility: IntArray  # by reactor type
    noise_law: (
        FloatArray  # (facilities, reactor types, 2): log relative sd at the typical scale, slope
    )

    @classmethod
    def fit(cls, cases: pd.DataFrame, loadings: Loadings, heat: bool) -> Self:
        levels = {name: sorted(set(values)) for name, values in _factors(cases).items()}
        x = _position(cases, loadings, heat)
        overall = np.full(x.shape[1], max(np.linalg.norm(x.std(axis=0)), 1e-3))
        centre, spread = (
            x.mean(axis=0),
            np.maximum(x.std(axis=0), LEAST_SPREAD) if heat else overall,
        )
        points = np.unique(_points(cases, (x - centre) / spread), axis=0)
        landmarks = points[:: -(-len(points) // LANDMARKS)]
        values, vectors = np.linalg.eigh(_kernel(landmarks, landmarks))
        kept = np.flatnonzero(values > 1e-6 * values[-1])[-LOCAL_COMPONENTS:]
        typical = {
            "sd": float(np.sqrt(np.median(loadings.variance))),
            "scale": float(cases["scale"].median()),
            "remainder": float(np.median(_remainder(loadings))),
        }
        counts = pd.crosstab(cases["reactor_type"], cases["facility"])
        counts = counts.loc[levels["reactor_type"], levels["facility"]].to_numpy()
        laws = [
            [_noise_law(cases, facility, kind, typical["scale"]) for kind in levels["reactor_type"]]
            for facility in levels["facility"]
        ]
        projection, main = vectors[:, kept] / np.sqrt(values[kept]), counts.argmax(axis=1)
        return cls(
            heat, levels, centre, spread, landmarks, projection, typical, main, np.array(laws)
        )

    def design(self, cases: pd.DataFrame, loadings: Loadings) -> Design:
        """An unnamed facility is the only one, or else an unknown one as noisy as the main one."""
        codes = self._codes(cases)
        kind = np.maximum(codes["reactor_type"], 0)
        facility = np.where(codes["facility"] < 0, self.main_facility[kind], codes["facility"])
        level, slope = self.noise_law[facility, kind].T
        usual = np.exp(level) * (cases["scale"].to_numpy() / self.typical["scale"]) ** slope
        stated = (cases["measurement_sd"] / cases["scale"]).to_numpy()
        noise_sd = np.where(np.isnan(stated), usual, stated)
        return Design(
            effects=np.hstack(list(self._blocks(cases, loadings, noise_sd).values())),
            own_sd=loadings.burnup_sd if self.heat else np.full(len(cases), self.typical["sd"]),
            noise_sd=noise_sd,
            assembly=pd.factorize(cases.get("assembly", cases.index), sort=True)[0],
            reactor_type=kind,
            facility=facility,
        )

    def columns(self, cases: pd.DataFrame, loadings: Loadings) -> dict[str, slice]:
        """Where each block lies in the design."""
        blocks = self._blocks(cases, loadings, np.ones(len(cases)))
        edges = pairwise(accumulate((block.shape[1] for block in blocks.values()), initial=0))
        return {name: slice(*edge) for name, edge in zip(blocks, edges, strict=True)}

    def priors(self, cases: pd.DataFrame, loadings: Loadings) -> Priors:
        columns = self.columns(cases, loadings)
        return Priors(
            [(at, BLOCK_PRIORS[name]) for name, at in columns.items()], OWN_PRIOR, NOISE_PRIOR
        )

    def of_true_value(self, design: Design) -> FloatArray:
        """The effects on calculated minus true, which no facility's error enters."""
        effects = design.effects.copy()
        effects[:, -2 * (len(self.levels["facility"]) + 1) :] = 0
        return effects

    def unvalidated_variance(self, loadings: Loadings) -> FloatArray:
        """Relative variance in directions that the benchmarks do not test; it stays in full."""
        return np.maximum(_remainder(loadings) - self.typical["remainder"], 0)

    def _codes(self, cases: pd.DataFrame) -> dict[str, IntArray]:
        factors = _factors(cases)
        if len(self.levels["facility"]) == 1:
            factors["facility"] = factors["facility"].fillna(self.levels["facility"][0])
        return {name: pd.Index(self.levels[name]).get_indexer(factors[name]) for name in factors}

    def _blocks(
        self, cases: pd.DataFrame, loadings: Loadings, noise_sd: FloatArray
    ) -> dict[str, FloatArray]:
        dummies = {n: np.eye(len(self.levels[n]) + 1)[c] for n, c in self._codes(cases).items()}
        x, sd = (
            (_position(cases, loadings, self.heat) - self.centre) / self.spread,
            self.typical["sd"],
        )
        blocks = {
            "mean": np.full((len(cases), 1), sd),
            "similarity": loadings.components[:, :COMPONENTS],
            "local": sd * _kernel(_points(cases, x), self.landmarks) @ self.projection,
        }
        if self.heat:
            types = dummies["reactor_type"]
            blocks["reactor type"], blocks["lattice"] = sd * types, sd * dummies["lattice"]
            blocks["trend"] = sd * (types[:, :-1, None] * x[:, None]).reshape(len(cases), -1)
            # An error of so many watts, whatever the heat.
            blocks["offset"] = sd * self.typical["scale"] / cases[["scale"]].to_numpy()
        # A facility may be off in proportion to its uncertainty, or by a constant factor.
        gain = np.exp(self.noise_law[:, :, 0].mean())
        facility = dummies["facility"]
        blocks["facility"] = np.hstack([facility * noise_sd[:, None], facility * gain])
        return blocks


def _factors(cases: pd.DataFrame) -> dict[str, pd.Series]:
    kind = cases["reactor_type"]
    return {"reactor_type": kind, "lattice": kind + cases["lattice"], "facility": cases["facility"]}


def _position(cases: pd.DataFrame, loadings: Loadings, heat: bool) -> FloatArray:
    """Assemblies are near in their properties; other cases are near if they are correlated."""
    if heat:
        return coordinates(cases)
    return loadings.components[:, :COMPONENTS] / np.sqrt(loadings.variance)[:, None]


def _points(cases: pd.DataFrame, standardised: FloatArray) -> FloatArray:
    return np.column_stack([standardised / LENGTH, cases["reactor_type"] == "BWR"])


def _kernel(a: FloatArray, b: FloatArray) -> FloatArray:
    return np.exp(a @ b.T - 0.5 * (np.vecdot(a, a)[:, None] + np.vecdot(b, b)))


def _remainder(loadings: Loadings) -> FloatArray:
    leading = loadings.components[:, :COMPONENTS]
    return loadings.variance - np.vecdot(leading, leading)


def _noise_law(cases: pd.DataFrame, facility: str, kind: str, scale: float) -> list[float]:
    """A power law of the stated relative sd, between a constant sd and a constant share."""
    here = cases[cases["facility"] == facility]
    rows = here[here["reactor_type"] == kind] if kind in set(here["reactor_type"]) else here
    x, y = np.log(rows["scale"] / scale), np.log(rows["measurement_sd"] / rows["scale"])
    slope = np.clip(np.mean((x - x.mean()) * y) / (x.var(ddof=0) + 1e-6), -1, 0)
    return [y.mean() - slope * x.mean(), slope]
