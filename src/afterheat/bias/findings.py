"""Everything that the study finds, for its metrics and its report."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from afterheat.bias.comparison import DEFAULT, FOREST, MOCABA, Comparison, Evidence
from afterheat.bias.data import Benchmarks
from afterheat.bias.uncertainty import Uncertainty
from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.statistics.intervals import Z_95, plus_or_minus
from afterheat.core.study.result import Method, Origin, metric_name
from afterheat.core.tables import joined

ALL_ROWS = "all rows"
WITHOUT_OUTLIERS = "without outliers"


@dataclass(frozen=True)
class Findings:
    """`comparisons`, `scores` and `protocol` hold all rows and, if there are outliers, the rest.

    `used` names the rows behind the models, and `bounds` is the default's answer for assemblies
    like the benchmarks.
    """

    origin: Origin
    benchmarks: Benchmarks
    uncertainty: Uncertainty
    codes: dict[str, Evidence]
    z: FloatArray
    combined_z: float
    outliers: pd.DataFrame
    comparisons: dict[str, Comparison]
    scores: dict[str, pd.DataFrame]
    protocol: dict[str, pd.DataFrame]
    used: str
    bounds: pd.DataFrame
    in_domain: BoolArray
    truth: pd.DataFrame | None

    @property
    def margin_pct(self) -> pd.Series:
        """How far each bound lies above the calculated value."""
        cases, bound = self.benchmarks.cases, self.bounds[self.benchmarks.quantity.column("bound")]
        return 100 * (bound - cases["calculated"]) / cases["scale"]

    def metrics(self) -> dict[str, float]:
        """Flat; a name without a method is the default's, on all rows."""
        whole = self.comparisons[ALL_ROWS]
        metrics = {
            "measurements": len(whole.evidence.bias),
            "assemblies": whole.evidence.cases["assembly"].nunique(),
            "rows_left_out": len(self.benchmarks.left_out),
            "outliers": self.outliers["outlier"].sum(),
            "bias_mean": whole.evidence.bias.mean(),
            "bias_sd": whole.evidence.bias.std(ddof=1),
            "combined_z": self.combined_z,
            "median_margin_pct": self.margin_pct.median(),
            "in_domain": self.in_domain.mean(),
            "forest_informing_benchmarks": whole.informing.values.mean(),
        }
        if sources := self.uncertainty.sources:
            metrics |= {name: values.mean() for name, values in sources.budget().items()}
        for rows, scores in self.scores.items():
            tail = "" if rows == ALL_ROWS else rows
            metrics |= _flat(scores, "", tail) | _flat(self.protocol[rows], "resampled", tail)
        if self.truth is not None:
            metrics |= _flat(self.truth, "truth", "")
        return {name: float(value) for name, value in metrics.items() if np.isfinite(value)}

    def methods(self) -> list[Method]:
        scores = self.scores[ALL_ROWS]
        return [Method(str(name), row.dropna().to_dict()) for name, row in scores.iterrows()]

    def predictions(self) -> pd.DataFrame:
        """The benchmarks in the file's order, each predicted with its assembly left out."""
        quantity, table = self.benchmarks.quantity, self.benchmarks.table
        evidence, methods, informing, _ = self.comparisons[ALL_ROWS]
        estimates = {"calculated": evidence.cases["calculated"]} if quantity.own_code else {}
        estimates |= plus_or_minus("bias", methods[DEFAULT].bias, Z_95 * methods[DEFAULT].sd)
        added = {quantity.column(name): values for name, values in estimates.items()} | {
            f"observed_bias{quantity.suffix}": evidence.bias,
            f"forest_bias{quantity.suffix}": methods[FOREST].bias,
            f"mocaba_bias{quantity.suffix}": methods[MOCABA].bias,
            "forest_benchmarks": informing.by_row(),
            "z_score": self.z,
            **self.outliers.rename(columns={"z": "outlier_z", "second_z": "second_outlier_z"}),
            "in_domain": self.in_domain,
            "trained_on": self.origin,
        }
        return joined(table, pd.DataFrame(added, table.index)).sort_index()


def _flat(table: pd.DataFrame, head: str, tail: str) -> dict[str, float]:
    flat = {}
    for (method, score), value in table.stack().items():
        if method != DEFAULT or not score.startswith("rmse_gap"):
            flat[metric_name("" if method == DEFAULT else method, head, score, tail)] = value
    return flat
