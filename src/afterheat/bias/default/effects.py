"""The hierarchical model's effects and priors, built from the benchmarks' inputs alone.

Where the code is the built-in one, part of a benchmark's bias comes from what its row left unsaid,
such as its power. That is the benchmark's noise, and no fault of the code. It does not average
out, because a plant ran all its fuel alike. So each batch of benchmarks (one facility, lattice and
knowledge of the history) has effects of its own, as large as the depletion model says that the
unsaid things may be. Like a facility's error, they are never taken off another assembly's heat.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
import pandas as pd

from afterheat.bias.applicability import UNIT_DISTANCE, Loadings
from afterheat.bias.default.hierarchical import Design, Posterior, Prior, Priors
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
    # These come last, because a true value has every effect but them.
    "unsaid": Prior(1.0, 0.4),
    "facility": Prior(0.35, 0.7),
}
# A user's code may be off by any amount. The built-in one's error is known roughly.
BUILT_IN_MEAN_PRIOR = Prior(1.0, 0.7)
# Of an assembly's own scatter, and of its own share of what was unsaid.
OWN_PRIORS = [Prior(0.6, 1.0), Prior(1.0, 0.4)]
NOISE_PRIOR = Prior(1.0, 0.5)

COMPONENTS = 10
LOCAL_COMPONENTS = 14
LANDMARKS = 200
LENGTH = 1.5
UNSAID_TREND = 0.5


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
        levels = {name: sorted(set(values.dropna())) for name, values in _factors(cases).items()}
        x = _position(cases, loadings, heat)
        overall = np.full(x.shape[1], max(np.linalg.norm(x.std(axis=0)), 1e-3))
        centre, spread = (
            x.mean(axis=0),
            np.maximum(x.std(axis=0), UNIT_DISTANCE) if heat else overall,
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
        own = [loadings.burnup_sd if self.heat else np.full(len(cases), self.typical["sd"])]
        if self.levels["batch"]:
            own.append(cases["unsaid_own_sd"].to_numpy())
        return Design(
            effects=np.hstack(list(self._blocks(cases, loadings, noise_sd).values())),
            own_sd=np.column_stack(own),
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
        built_in = bool(self.levels["batch"])
        priors = BLOCK_PRIORS | ({"mean": BUILT_IN_MEAN_PRIOR} if built_in else {})
        columns = self.columns(cases, loadings).items()
        blocks = [(at, priors[name.partition(":")[0]]) for name, at in columns]
        return Priors(blocks, OWN_PRIORS[: 1 + built_in], NOISE_PRIOR)

    def of_true_value(self, design: Design) -> FloatArray:
        """The effects on calculated minus true, which no facility or batch of benchmarks enters."""
        batches = len(self.levels["batch"])
        unsaid = (batches + len(self.levels["reactor_type"])) * (1 + len(self.centre))
        effects = design.effects.copy()
        effects[:, -2 * (len(self.levels["facility"]) + 1) - (unsaid if batches else 0) :] = 0
        return effects

    def unsaid_scales(self, posterior: Posterior) -> FloatArray:
        """What multiplies an application's unsaid errors, (shared and own, draws, reactor types).

        Benchmarks can show them to be larger than the depletion model says. They cannot show them
        to be smaller, since the next plant need not have run its fuel as these did.
        """
        types = len(self.levels["reactor_type"])
        if not self.levels["batch"]:
            return np.ones((2, *posterior.own_scale.shape[:-1]))
        learnt = [posterior.block_scale[..., -1 - types : -1], posterior.own_scale[..., 1]]
        return np.maximum(learnt, 1)

    def unvalidated_variance(self, loadings: Loadings) -> FloatArray:
        """Relative variance in directions that the benchmarks do not test; it stays in full."""
        return np.maximum(_remainder(loadings) - self.typical["remainder"], 0)

    def _codes(self, cases: pd.DataFrame) -> dict[str, IntArray]:
        if len(self.levels["facility"]) == 1:
            cases = cases.assign(facility=cases["facility"].fillna(self.levels["facility"][0]))
        factors = _factors(cases)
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
        for at, kind in enumerate(self.levels["reactor_type"] if self.levels["batch"] else []):
            batches = [*(name.startswith(kind) for name in self.levels["batch"]), True]
            size = dummies["reactor_type"][:, at] * cases["unsaid_shared_sd"].to_numpy()
            # A batch's power, say, goes with its burnup and its age.
            shape = size[:, None] * np.column_stack([np.ones(len(x)), UNSAID_TREND * x])
            block = dummies["batch"][:, batches, None] * shape[:, None]
            blocks[f"unsaid: {kind}"] = block.reshape(len(cases), -1)
        # A facility may be off in proportion to its uncertainty, or by a constant factor.
        gain = np.exp(self.noise_law[:, :, 0].mean())
        facility = dummies["facility"]
        blocks["facility"] = np.hstack([facility * noise_sd[:, None], facility * gain])
        return blocks


def _factors(cases: pd.DataFrame) -> dict[str, pd.Series]:
    kind, facility = cases["reactor_type"], cases["facility"]
    lattice = kind + cases["lattice"]
    batch = lattice + " " + cases["history"] + " " + facility
    return {"reactor_type": kind, "lattice": lattice, "facility": facility, "batch": batch}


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
