"""What the study finds: held-out scores, the bias's significance, and the run's metrics."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from afterheat.bias.applicability import Domain
from afterheat.bias.benchmarks import Benchmarks
from afterheat.bias.comparison import (
    DEFAULT,
    FOREST,
    MEAN,
    MEAN_BY_TYPE,
    MOCABA,
    Comparison,
    Evidence,
    HeldOut,
)
from afterheat.bias.default.hierarchical import Convergence
from afterheat.bias.paper.gaussian import combined_z_score
from afterheat.bias.uncertainty import Uncertainty
from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.statistics.held_out import rmse_gap
from afterheat.core.statistics.intervals import (
    Z_95,
    interval_metrics,
    plus_or_minus,
    rmse,
    with_interval,
)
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
    convergence: Convergence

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
            "r_hat": self.convergence.r_hat,
            "effective_sample_size": self.convergence.effective_draws,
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
        evidence, methods, informing, folds = self.comparisons[ALL_ROWS]
        estimates = {"calculated": evidence.cases["calculated"]} if quantity.own_code else {}
        estimates |= plus_or_minus("bias", methods[DEFAULT].bias, Z_95 * methods[DEFAULT].sd)
        added = {quantity.column(name): values for name, values in estimates.items()} | {
            f"observed_bias{quantity.suffix}": evidence.bias,
            f"forest_bias{quantity.suffix}": methods[FOREST].bias,
            f"mocaba_bias{quantity.suffix}": methods[MOCABA].bias,
            "forest_benchmarks": informing.by_row(),
            "z_score": self.z,
            **self.outliers.rename(columns={"z": "outlier_z", "second_z": "second_outlier_z"}),
            "fold": folds,
            "in_domain": self.in_domain,
            "trained_on": self.origin,
        }
        return joined(table, pd.DataFrame(added, table.index)).sort_index()

    def held_out(self) -> pd.DataFrame:
        """Every method's prediction of each measured bias."""
        evidence, methods, _, folds = self.comparisons[ALL_ROWS]
        known = {"fold": folds, "group": evidence.cases["assembly"], "observed": evidence.bias}
        parts = (
            pd.DataFrame({"method": name, **known, "predicted": bias}).assign(
                lower=bias - Z_95 * sd, upper=bias + Z_95 * sd
            )
            for name, (bias, sd, _) in methods.items()
        )
        return pd.concat(parts, ignore_index=True)


def _flat(table: pd.DataFrame, head: str, tail: str) -> dict[str, float]:
    flat = {}
    for (method, score), value in table.stack().items():
        if method != DEFAULT or not score.startswith("rmse_gap"):
            flat[
                metric_name({DEFAULT: "", FOREST: "forest"}.get(method, method), head, score, tail)
            ] = value
    return flat


ASSUMED_CORRELATIONS = np.linspace(0, 1, 11)


def r_squared(bias: FloatArray, predicted: FloatArray) -> float:
    """The share of these rows' variance that the predictions of these same rows remove."""
    variance = bias.var()
    return float(1 - np.mean((bias - predicted) ** 2) / variance) if variance else np.nan


def interval_scores(
    bias: FloatArray, method: HeldOut, rows: BoolArray | slice = slice(None)
) -> dict[str, float]:
    mean, half = method.bias[rows], Z_95 * method.sd[rows]
    return {
        "rmse": rmse(bias[rows] - mean),
        **interval_metrics(bias[rows], mean - half, mean + half),
    }


def method_table(comparison: Comparison, seed: int) -> pd.DataFrame:
    """A row for each method. `rmse_gap` is the default's RMSE less its own, paired by assembly."""
    bias, assembly = comparison.evidence.bias, comparison.evidence.cases["assembly"]
    ours = bias - comparison.methods[DEFAULT].bias
    rows = {}
    for name, method in comparison.methods.items():
        paired = with_interval("rmse_gap", *rmse_gap(ours, bias - method.bias, assembly, seed))
        scores = interval_scores(bias, method)
        rows[name] = {
            "rmse": scores.pop("rmse"),
            "r2": r_squared(bias, method.bias),
            **paired,
            **scores,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method").sort_values("rmse")


def subgroup_table(comparison: Comparison) -> pd.DataFrame:
    """The default's errors and intervals beside the plain mean's, by facility and reactor type."""
    cases, bias = comparison.evidence.cases, comparison.evidence.bias
    baseline = MEAN_BY_TYPE if MEAN_BY_TYPE in comparison.methods else MEAN
    rows = [
        {"group": group, "rows": members.sum(), "method": name}
        | interval_scores(bias, comparison.methods[name], members)
        for group, members in groups(cases).items()
        for name in (DEFAULT, baseline)
    ]
    return pd.DataFrame(rows)


def groups(cases: pd.DataFrame) -> dict[str, BoolArray]:
    """The rows of each facility and reactor type, under a label that names what varies."""
    varying = [name for name in ("facility", "reactor_type") if cases[name].nunique() > 1]
    labels = cases[varying or ["reactor_type"]].agg(" ".join, axis=1)
    return {label: (labels == label).to_numpy() for label in sorted(set(labels))}


def protocol_table(comparison: Comparison, original: Comparison) -> pd.DataFrame:
    """The paper's measures, on one measurement per assembly, as medians over the resamples.

    Equation 14 divides by the variance of the `original` biases, before any outlier was removed,
    so that removal counts as skill. `r2` divides by that of the rows predicted.
    """
    initial = original.evidence.bias[original.informing.rows].var(axis=1).mean()
    rows = {}
    for name in (DEFAULT, FOREST, MOCABA):
        drawn, predicted = comparison.methods[name].resampled
        observed = comparison.evidence.bias[drawn]
        errors = observed - predicted
        rows[name] = {
            "r2_eq14": np.median(1 - errors.var(axis=1) / initial) if initial else np.nan,
            "r2": np.median(list(map(r_squared, observed, predicted))),
            "rmse": np.median(list(map(rmse, errors))),
            "ks_p": np.median(stats.ks_2samp(observed, predicted, axis=1, method="asymp").pvalue),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")


def bias_table(codes: dict[str, Evidence]) -> pd.DataFrame:
    """Each code's bias by group: the paper's table 1."""
    rows = []
    for code, evidence in codes.items():
        relative = 100 * evidence.bias / evidence.cases["scale"]
        everything = {"all": np.ones(len(relative), dtype=bool)}
        for group, members in (groups(evidence.cases) | everything).items():
            bias = pd.Series(evidence.bias[members])
            moments = (bias.mean(), bias.std(), relative[members].mean(), relative[members].std())
            rows.append((code, group, members.sum(), *moments))
    return pd.DataFrame(rows, columns=["code", "group", "rows", "mean", "sd", "mean_pct", "sd_pct"])


def combined_z_table(codes: dict[str, Evidence]) -> pd.DataFrame:
    """The combined z of each code and reactor type, against the assumed correlation (figure 7)."""
    rows = []
    for code, evidence in codes.items():
        for kind in sorted(set(evidence.cases["reactor_type"])):
            part = evidence.take((evidence.cases["reactor_type"] == kind).to_numpy())
            apart, together = part.covariance(0), part.covariance(1)
            for rho in ASSUMED_CORRELATIONS:
                z = combined_z_score(part.bias, apart + rho * (together - apart))
                rows.append((code, kind, rho, z))
    return pd.DataFrame(rows, columns=["code", "reactor_type", "correlation", "combined_z"])


def held_out_in_domain(comparison: Comparison, min_correlation: float) -> BoolArray:
    """Whether each benchmark lies in the area of applicability of the other folds."""
    evidence, folds = comparison.evidence, comparison.folds
    if not evidence.heat:
        return (evidence.correlation * (folds[:, None] != folds)).max(axis=1) >= min_correlation
    inside = np.empty(len(folds), dtype=bool)
    for fold in np.unique(folds):
        rows = folds == fold
        inside[rows] = Domain.fit(evidence.cases[~rows]).standing(evidence.cases[rows])[0] == 0
    return inside


def truth_scores(applications: pd.DataFrame, predicted: pd.DataFrame) -> dict[str, float]:
    """Predictions for simulated assemblies against their true heat."""
    true, inside = applications["true_W"], predicted["in_domain"]
    intervals = interval_metrics(
        true, predicted["decay_heat_W_lower"], predicted["decay_heat_W_upper"]
    )
    margin = (predicted["decay_heat_bound_W"] / true - 1)[inside]
    return {
        "rmse": rmse(true - predicted["decay_heat_W"]),
        **intervals,
        "in_domain": inside.mean(),
        "bound_coverage": (margin >= 0).mean(),
        "median_margin_pct": 100 * margin.median(),
    }
