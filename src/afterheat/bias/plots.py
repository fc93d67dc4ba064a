"""The report's figures, after figures 4 to 12 of Shama et al. (2023)."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from afterheat.bias.comparison import DEFAULT, FOREST, MOCABA, Comparison, Evidence
from afterheat.bias.evaluation import groups, r_squared
from afterheat.bias.paper.significance import correlation_between
from afterheat.bias.quantity import Quantity
from afterheat.bias.uncertainty import Sources
from afterheat.core.statistics.intervals import Z_95, rmse
from afterheat.core.study.plots import COLORS, new_figure, plain

BURNUP = "Burnup (MWd/kgU)"
GREY = COLORS[-1]


def _by_group(axes: Any, cases: pd.DataFrame, x: Any, y: Any) -> None:
    for label, rows in groups(cases).items():
        axes.plot(
            np.asarray(x)[rows], np.asarray(y)[rows], "o", ms=4, alpha=0.8, label=plain(label)
        )


def uncertainties(cases: pd.DataFrame, sources: Sources) -> Figure:
    figure, (left, right) = new_figure(1, 2)
    budget, burnup = sources.budget(), cases["burnup_MWd_kgU"]
    names = {"calculated": "both", "design": "design", "nuclear_data": "nuclear data"}
    for column, label in names.items():
        left.plot(burnup, budget[f"{column}_sd_pct"], "o", ms=3, label=label)
    left.set(xlabel=BURNUP, ylabel="Uncertainty of calculated heat (%, 1σ)", ylim=(0, None))
    _by_group(right, cases, burnup, budget["design_variance_fraction"])
    right.set(xlabel=BURNUP, ylabel="Design's fraction of the variance")
    left.set_ylim(top=1.25 * left.get_ylim()[1])
    left.legend(loc="upper left", ncols=3, fontsize="small", columnspacing=0.5, handletextpad=0)
    right.legend()
    return figure


def parameter_correlations(sources: Sources) -> Figure:
    figure, axes = new_figure()
    names = [
        name.replace("_", " ").replace("power", "power and burnup") for name in sources.parameters
    ]
    axes.boxplot(sources.parameters, tick_labels=names, orientation="horizontal")
    axes.set(xlabel="Correlation with calculated heat, over the benchmarks")
    axes.invert_yaxis()
    return figure


def correlation_maps(evidence: Evidence, sources: Sources | None) -> Figure:
    maps = {"All sources": evidence.correlation}
    if sources:
        maps["Nuclear data alone"] = correlation_between(sources.nuclear, sources.nuclear)
    burnup = evidence.cases.get("burnup_MWd_kgU")
    order = np.arange(len(evidence.bias)) if burnup is None else np.argsort(-burnup.to_numpy())
    label = "Benchmark, by id" if burnup is None else "Benchmark, from high burnup to low"
    figure, panels = new_figure(1, len(maps), squeeze=False)
    for axes, (title, matrix) in zip(panels[0], maps.items(), strict=True):
        image = axes.imshow(matrix[np.ix_(order, order)], vmax=1)
        axes.set(title=title, xlabel=label, ylabel=label)
        axes.grid(False)
        figure.colorbar(image, label="Correlation", shrink=0.8)
    return figure


def facility_correlations(evidence: Evidence) -> Figure:
    """Within and between the four largest facilities."""
    cases, (figure, axes) = evidence.cases, new_figure()
    facility, assembly = cases["facility"].to_numpy(), cases["assembly"].to_numpy()
    names = sorted(cases["facility"].value_counts().index[:4])
    for at, first in enumerate(names):
        for second in names[at:]:
            pairs = np.outer(facility == first, facility == second) & (
                assembly[:, None] != assembly
            )
            if pairs.any():
                low, median, high = np.quantile(evidence.correlation[pairs], [0.025, 0.5, 0.975])
                bars, label = [[median - low], [high - median]], plain(f"{first} with {second}")
                axes.errorbar([median], [label], xerr=bars, fmt="o", color=COLORS[0], capsize=4)
    axes.set(xlabel="Correlation between benchmarks (median and central 95%)")
    return figure


def combined_z(table: pd.DataFrame) -> Figure:
    figure, axes = new_figure()
    axes.axhspan(-Z_95, Z_95, color=GREY, alpha=0.12, lw=0, label="not significant at 5%")
    for (code, kind), curve in table.groupby(["code", "reactor_type"], sort=False):
        axes.plot(curve["correlation"], curve["combined_z"], "o-", ms=3, label=f"{code}, {kind}")
    axes.set(xlabel="Assumed correlation between measurements at one facility", ylabel="Combined z")
    axes.legend(ncols=2)
    return figure


def outliers(codes: dict[str, Evidence], scores: pd.DataFrame, quantity: Quantity) -> Figure:
    figure, panels = new_figure(2, len(codes), squeeze=False, sharex=True, sharey="row")
    for (top, bottom), prefix, (code, evidence) in zip(
        panels.T, ("", "second_"), codes.items(), strict=False
    ):
        rows, measured = scores.loc[evidence.cases.index], evidence.cases["measured"]
        _by_group(top, evidence.cases, measured, evidence.bias)
        if (flagged := rows["outlier"].to_numpy()).any():
            top.plot(
                measured[flagged], evidence.bias[flagged], "ko", ms=11, mfc="none", label="outlier"
            )
        top.set(title=code, ylabel=quantity.label("Calculated − measured"))
        bottom.vlines(measured, 0, rows[f"{prefix}cooks_distance"], color=GREY)
        bottom.set(xlabel=quantity.label("Measured"), ylabel="Cook's distance")
    panels[0, 0].legend(fontsize="small")
    return figure


def predicted_against_observed(comparison: Comparison, quantity: Quantity) -> Figure:
    figure, panels = new_figure(1, 3, sharex=True, sharey=True)
    cases, bias = comparison.evidence.cases, comparison.evidence.bias
    for axes, name in zip(panels, (DEFAULT, FOREST, MOCABA), strict=True):
        predicted, _, resampled = comparison.methods[name]
        axes.errorbar(bias, predicted, resampled.by_row("std"), fmt="none", color=GREY, lw=0.6)
        _by_group(axes, cases, bias, predicted)
        axes.axline((0, 0), slope=1, color=GREY, lw=1)
        scores = (
            f"RMSE {quantity.show(rmse(bias - predicted))}, R² {r_squared(bias, predicted):.2f}"
        )
        axes.set(title=f"{name}\n{scores}", xlabel=quantity.label("Observed bias"))
    panels[0].set_ylabel(quantity.label("Predicted bias"))
    panels[0].legend()
    return figure


def informing_benchmarks(comparison: Comparison, quantity: Quantity) -> Figure:
    figure, (left, right) = new_figure(1, 2)
    bias = comparison.evidence.bias
    order, places = np.argsort(bias), np.arange(1, len(bias) + 1)
    left.plot(places, bias[order], "o", ms=3, label="observed")
    left.plot(places, comparison.methods[FOREST].bias[order], "o", ms=3, label="the forest's")
    left.set(xlabel="Benchmark, in order of observed bias", ylabel=quantity.label("Bias"))
    left.legend()
    right.hist(comparison.informing.values.ravel(), bins=20)
    right.set(xlabel="Benchmarks in the forest's leaf (mean over trees)", ylabel="Predictions")
    return figure


def margins(cases: pd.DataFrame, margin_pct: pd.Series, quantity: Quantity) -> Figure:
    figure, axes = new_figure()
    x, above = cases["calculated"], 100 * (cases["measured"] - cases["calculated"]) / cases["scale"]
    _by_group(axes, cases, x, above)
    axes.plot(x, margin_pct, "k_", label="95/95 bound on the true value")
    axes.set(xlabel=quantity.label("Calculated"), ylabel="Measured or bound, above calculated (%)")
    axes.legend()
    return figure
