"""How like the benchmarks a case is: its correlation with them, and the area of applicability."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import PlainValidator

from afterheat.bias.physics import MOX, inputs_of
from afterheat.bias.quantity import PROPERTIES, coordinates
from afterheat.core.arrays import BoolArray, FloatArray, blocks
from afterheat.core.models import StoredFrame
from afterheat.core.statistics.gaussian_process import GaussianProcess

# The interpolation is tuned on the components that matter, and on enough rows to be quick.
TUNING_COMPONENTS = 6
TUNING_ROWS = 200


class Loadings(NamedTuple):
    """Cases' relative uncertainties, along the principal components of the benchmarks'."""

    components: FloatArray  # (cases, components)
    variance: FloatArray  # in all: what the components miss, no benchmark shares
    burnup_sd: FloatArray  # of the heat, from the assembly's own burnup error; else zero

    def take(self, rows: Any) -> "Loadings":
        return Loadings._make(part[rows] for part in self)

    def correlation(self, other: "Loadings") -> FloatArray:
        covariance = self.components @ other.components.T
        return covariance / np.sqrt(np.outer(self.variance, other.variance))


@dataclass(frozen=True)
class Similarity:
    """Loadings by id for applications that were perturbed, and by interpolation for assemblies."""

    benchmarks: Loadings
    ids: list[str]
    applications: Loadings
    interpolation: Annotated[GaussianProcess, PlainValidator(GaussianProcess.from_state)] | None
    interpolation_variance: float
    span: FloatArray  # (low and high, inputs); beyond it the interpolation is held level

    @classmethod
    def fit(
        cls,
        cases: pd.DataFrame,
        heat: bool,
        factor: FloatArray,
        burnup_sd: FloatArray,
        applications: pd.DataFrame,
    ) -> Self:
        """From covariance factors: the benchmarks', and the applications' by id."""
        if not heat:
            measured = pd.DataFrame(factor, cases["id"]).groupby(level=0).first()
            applications = pd.concat([applications, measured])
        _, singular, basis = np.linalg.svd(factor, full_matrices=False)
        basis = basis[singular > 1e-7 * singular[0]].T
        known = Loadings(factor @ basis, np.vecdot(factor, factor), burnup_sd)
        others = applications.to_numpy()
        typical = np.full(len(others), np.median(burnup_sd))
        listed = Loadings(others @ basis, np.vecdot(others, others), typical)
        if not heat:
            return cls(known, list(applications.index), listed, None, 0.0, np.empty((2, 0)))
        x, rows = np.unique(_inputs(cases), axis=0, return_index=True)
        y = np.column_stack([burnup_sd, known.components])[rows]
        tuned = GaussianProcess("matern52", warp=False, tuning_rows=TUNING_ROWS, iterations=40)
        process = tuned.tune(x, y[:, : TUNING_COMPONENTS + 1]).conditioned(x, y)
        missed = np.nan_to_num(process.residuals_[:, 1:] ** 2).sum(axis=1).mean()
        span = np.array([x.min(axis=0), x.max(axis=0)]) + np.outer([-REACH, REACH], np.ptp(x, 0))
        return cls(known, list(applications.index), listed, process, float(missed), span)

    def of(self, rows: BoolArray) -> Self:
        """With only these rows as the benchmarks."""
        return replace(self, benchmarks=self.benchmarks.take(rows))

    def knows(self, cases: pd.DataFrame) -> BoolArray:
        """Which cases the user's samples or matrix hold."""
        return cases["id"].isin(self.ids).to_numpy()

    def loadings(self, cases: pd.DataFrame) -> Loadings:
        """A case that is neither listed nor an assembly shares nothing with the benchmarks."""
        if self.interpolation is None:
            values = np.zeros((len(cases), 1 + self.benchmarks.components.shape[1]))
            missed = float(np.median(self.benchmarks.variance))
        else:
            values = self.interpolation.predict(np.nan_to_num(_inputs(cases)).clip(*self.span))
            missed = self.interpolation_variance
        components, least = values[:, 1:], self.benchmarks.burnup_sd.min()
        variance = np.vecdot(components, components) + missed
        found = Loadings(components, variance, np.maximum(values[:, 0], least))
        listed = self.knows(cases)
        places = pd.Index(self.ids, dtype="str").get_indexer(cases["id"][listed])
        for part, stored in zip(found, self.applications, strict=True):
            part[listed] = stored[places]
        return found


def _inputs(assemblies: pd.DataFrame) -> FloatArray:
    return np.column_stack([coordinates(assemblies), assemblies["reactor_type"] == "BWR"])


# Fewer assemblies of a reactor type say next to nothing about their scatter.
MIN_OF_TYPE = 5
# The area reaches past the benchmarks by this share of their range, plus the resolution.
REACH = 0.1
# Differences that do not count, in wt%, MWd/kgU and log years; and as a share of anything else.
RESOLUTION = np.array([0.1, 1.0, 0.05])
RELATIVE_RESOLUTION = 0.1
# Heat follows from the properties, so its own range is there to catch slips of unit.
HEAT_FACTOR = 2.0
# Assumed: the operation that benchmarks stand for if they do not state their own.
ORDINARY = {
    "specific_power_W_gU": [10.0, 50.0],
    "fuel_temperature_K": [650.0, 1200.0],
    "boron_ppm": [0.0, 1200.0],
    "void_fraction": [0.0, 0.7],
    "outage_days": [0.0, 3000.0],
}
# A benchmark speaks for fuel of its own lattice that has cooled up to this many times as long.
COOLING_FACTOR = 1.5
# Below this relative error, it does not matter how much of a history was told.
NEGLIGIBLE_HISTORY_SD = 0.015
# Assumed: one unit of distance, in wt%, MWd/kgU and log years. Another lattice is one unit away.
UNIT_DISTANCE = np.array([0.5, 8.0, 0.4])
_PEER_COLUMNS = ["lattice", "history", "cooling_years", "history_sd"]
_PAIRS_AT_ONCE = 1_000_000


class Standing(NamedTuple):
    """How far each case lies outside the area, and why; zero and empty text for those inside."""

    distance: FloatArray
    reasons: np.ndarray


@dataclass(frozen=True)
class Region:
    """Where one reactor type's benchmarks are evidence.

    It has a range for each column, and an ellipsoid that cuts off the corners. Within those, an
    assembly needs a peer: a benchmark of its lattice, of about its age, of whose history the code
    was told as much. Models stored before format 3 list no peers.
    """

    ranges: dict[str, list[float]]
    centre: FloatArray
    whitening: FloatArray
    radius: float
    peers: StoredFrame | None

    @classmethod
    def fit(cls, cases: pd.DataFrame) -> Self:
        x = coordinates(cases)
        reach = REACH * np.ptp(x, axis=0) + RESOLUTION
        box = np.array([x.min(axis=0) - reach, x.max(axis=0) + reach])
        box[:, -1] = np.exp(box[:, -1])
        ranges = dict(zip(PROPERTIES, box.T.tolist(), strict=True)) | ORDINARY
        for name, values in inputs_of(cases).select_dtypes("number").items():
            if name not in PROPERTIES and values.notna().any():
                low, high = values.min(), values.max()
                past = REACH * (high - low) + RELATIVE_RESOLUTION * high
                ranges[str(name)] = [low - past, high + past]
        heat = cases["calculated"]
        ranges["calculated"] = [heat.min() / HEAT_FACTOR, heat.max() * HEAT_FACTOR]
        # Repeat measurements would pull the ellipsoid towards their assembly.
        once = x[~cases["assembly"].duplicated()]
        centre, covariance = once.mean(axis=0), np.cov(once.T) + np.diag(RESOLUTION**2)
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
        farthest = np.linalg.norm((x - centre) @ whitening, axis=1).max()
        # A few assemblies understate how far the next one may lie.
        radius = float(farthest * (1 + REACH + 6 / len(once)))
        peers = cases[_PEER_COLUMNS].fillna({"history": ""}).drop_duplicates()
        return cls(ranges, centre, whitening, radius, peers.reset_index(drop=True))

    def standing(self, cases: pd.DataFrame) -> Standing:
        """The distance adds up, in quadrature, how far each condition is missed."""
        x = coordinates(cases)
        box = np.transpose([self.ranges[name] for name in PROPERTIES])
        box[:, -1] = np.log(box[:, -1])
        nearest = x.clip(*box)
        gaps = {}
        for name, (low, high) in self.ranges.items():
            column = "calculated_W" if name == "calculated" else name
            reason = f"{column} is outside {max(low, 0):.3g} to {high:.4g}"
            if name in PROPERTIES:
                gaps[reason] = (np.abs(x - nearest) / UNIT_DISTANCE)[:, PROPERTIES.index(name)]
            elif name in cases:
                past = (cases[name] - cases[name].clip(low, high)).abs().fillna(0).to_numpy()
                gaps[reason] = past / max((high - low) / 2, 1e-9)
        corner = np.linalg.norm((nearest - self.centre) @ self.whitening, axis=1) / self.radius
        gaps["no benchmark combines such an enrichment, burnup and cooling time"] = corner - 1
        if self.peers is not None:
            size = max(_PAIRS_AT_ONCE // len(self.peers), 1)
            parts = [_from_peers(cases[rows], self.peers) for rows in blocks(len(cases), size)]
            gaps |= dict(zip(_NO_PEER, np.hstack(parts), strict=True))
        missed = np.nan_to_num(list(gaps.values())).clip(min=0)
        first = np.array(list(gaps), dtype=object)[(missed > 0).argmax(axis=0)]
        return Standing(np.linalg.norm(missed, axis=0), np.where(missed.any(axis=0), first, ""))


_NO_PEER = (
    "no benchmark is known to have this lattice",
    "no benchmark of this lattice has such a cooling time",
    "its heat depends on its history, and the code was told more, or less, of the benchmarks'",
)


def _from_peers(cases: pd.DataFrame, peers: pd.DataFrame) -> FloatArray:
    """How far each case is from its nearest peer in lattice, cooling and history: (3, cases)."""

    def differs(name: str) -> BoolArray:
        codes = pd.factorize(pd.concat([cases[name].fillna(""), peers[name]]))[0]
        return codes[: len(cases), None] != codes[len(cases) :]

    years = np.maximum(cases[["cooling_years"]].to_numpy(), 1e-3)
    cooling = np.abs(np.log(years / peers["cooling_years"].to_numpy())) - np.log(COOLING_FACTOR)
    at_stake = np.fmax(cases[["history_sd"]].to_numpy(), peers["history_sd"].to_numpy())
    history = differs("history") * (at_stake / NEGLIGIBLE_HISTORY_SD - 1)
    gaps = np.clip([differs("lattice"), cooling / UNIT_DISTANCE[-1], history], 0, None)
    # Where its lattice was measured, only those benchmarks count.
    squares = np.nan_to_num(gaps[1] ** 2 + gaps[2] ** 2) + 1e6 * gaps[0]
    return gaps[:, np.arange(len(cases)), squares.argmin(axis=1)]


@dataclass(frozen=True)
class Domain:
    """The area of applicability: a region for each reactor type that has enough benchmarks."""

    regions: dict[str, Region]

    @classmethod
    def fit(cls, cases: pd.DataFrame) -> Self:
        types = cases.groupby("reactor_type")
        enough = [(name, rows) for name, rows in types if rows["assembly"].nunique() >= MIN_OF_TYPE]
        return cls({str(name): Region.fit(rows) for name, rows in enough})

    def standing(self, cases: pd.DataFrame) -> Standing:
        """MOX, and a reactor type without a region, are infinitely far."""
        too_few = f"fewer than {MIN_OF_TYPE} assemblies of this reactor_type were measured"
        mox = (cases["lattice"] == MOX).to_numpy()
        reasons = np.where(mox, "no benchmark is MOX", too_few).astype(object)
        distance = np.full(len(cases), np.inf)
        for name, region in self.regions.items():
            if (rows := (cases["reactor_type"] == name).to_numpy() & ~mox).any():
                distance[rows], reasons[rows] = region.standing(cases[rows])
        return Standing(distance, reasons)
