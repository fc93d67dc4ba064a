"""How like the benchmarks a case is: its correlation with them, and the area of applicability."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import PlainValidator

from afterheat.bias.quantity import PROPERTIES, coordinates
from afterheat.core.arrays import BoolArray, FloatArray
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
            return cls(known, list(applications.index), listed, None, 0.0)
        x, rows = np.unique(_inputs(cases), axis=0, return_index=True)
        y = np.column_stack([burnup_sd, known.components])[rows]
        tuned = GaussianProcess("matern52", warp=False, tuning_rows=TUNING_ROWS, iterations=40)
        process = tuned.tune(x, y[:, : TUNING_COMPONENTS + 1]).conditioned(x, y)
        missed = np.nan_to_num(process.residuals_[:, 1:] ** 2).sum(axis=1).mean()
        return cls(known, list(applications.index), listed, process, float(missed))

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
            values, missed = self.interpolation.predict(_inputs(cases)), self.interpolation_variance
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
_NOT_A_PROPERTY = {"calculated", "measured", "measurement_sd", "scale", "second", *PROPERTIES}


@dataclass(frozen=True)
class Region:
    """One reactor type's benchmarks: a range for each column, and an ellipsoid for the corners."""

    ranges: dict[str, list[float]]
    centre: FloatArray
    whitening: FloatArray
    radius: float

    @classmethod
    def fit(cls, cases: pd.DataFrame) -> Self:
        x = coordinates(cases)
        reach = REACH * np.ptp(x, axis=0) + RESOLUTION
        box = np.array([x.min(axis=0) - reach, x.max(axis=0) + reach])
        box[:, -1] = np.exp(box[:, -1])
        ranges = dict(zip(PROPERTIES, box.T.tolist(), strict=True)) | ORDINARY
        for name, values in cases.select_dtypes("number").items():
            if name not in _NOT_A_PROPERTY and values.notna().any():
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
        return cls(ranges, centre, whitening, float(farthest * (1 + REACH + 6 / len(once))))

    def reasons(self, cases: pd.DataFrame) -> np.ndarray:
        distance = np.linalg.norm((coordinates(cases) - self.centre) @ self.whitening, axis=1)
        corner = "no benchmark combines such an enrichment, burnup and cooling time"
        reasons = np.where(distance > self.radius, corner, "").astype(object)
        for name, (low, high) in reversed(self.ranges.items()):
            if name in cases:
                outside = ((cases[name] < low) | (cases[name] > high)).to_numpy()
                column = "calculated_W" if name == "calculated" else name
                reasons[outside] = f"{column} is outside {max(low, 0):.3g} to {high:.4g}"
        return reasons


@dataclass(frozen=True)
class Domain:
    """A region for each reactor type that has enough benchmarks."""

    regions: dict[str, Region]

    @classmethod
    def fit(cls, cases: pd.DataFrame) -> Self:
        types = cases.groupby("reactor_type")
        enough = [(name, rows) for name, rows in types if rows["assembly"].nunique() >= MIN_OF_TYPE]
        return cls({str(name): Region.fit(rows) for name, rows in enough})

    def reasons(self, cases: pd.DataFrame) -> np.ndarray:
        """Why each assembly lies outside; empty text for those inside."""
        too_few = f"fewer than {MIN_OF_TYPE} assemblies of this reactor_type were measured"
        reasons = np.full(len(cases), too_few, dtype=object)
        for name, region in self.regions.items():
            rows = (cases["reactor_type"] == name).to_numpy()
            reasons[rows] = region.reasons(cases[rows])
        return reasons
