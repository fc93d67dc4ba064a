"""Scores: of held-out predictions, of the bias's significance, and against simulated truth."""

import numpy as np
import pandas as pd
from scipy import stats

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
from afterheat.bias.domain import Domain
from afterheat.bias.paper.significance import combined_z_score
from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.statistics.held_out import rmse_gap
from afterheat.core.statistics.intervals import Z_95, interval_metrics, rmse, with_interval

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
        inside[rows] = Domain.fit(evidence.cases[~rows]).reasons(evidence.cases[rows]) == ""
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
