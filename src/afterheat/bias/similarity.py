"""How any case's calculated value moves with the benchmarks', without perturbing it again."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from afterheat.bias.quantity import coordinates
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
    interpolation: GaussianProcess | None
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

    def state(self) -> dict[str, Any]:
        return vars(self) | {"interpolation": self.interpolation and self.interpolation.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        process = state["interpolation"] and GaussianProcess.from_state(state["interpolation"])
        loadings = {name: Loadings(*state[name]) for name in ("benchmarks", "applications")}
        state = state | loadings | {"interpolation": process}
        return cls(**state)


def _inputs(assemblies: pd.DataFrame) -> FloatArray:
    return np.column_stack([coordinates(assemblies), assemblies["reactor_type"] == "BWR"])
