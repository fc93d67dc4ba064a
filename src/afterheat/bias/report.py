"""The report: its words, its tables, and figures after those of Shama et al. (2023)."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from afterheat.bias.benchmarks import Benchmarks
from afterheat.bias.comparison import DEFAULT, FOREST, MOCABA, Comparison, Evidence
from afterheat.bias.findings import (
    ALL_ROWS,
    WITHOUT_OUTLIERS,
    Findings,
    bias_table,
    combined_z_table,
    groups,
    r_squared,
    subgroup_table,
)
from afterheat.bias.paper.gaussian import correlation_between
from afterheat.bias.quantity import Quantity
from afterheat.bias.uncertainty import Sources, Uncertainty
from afterheat.core.statistics.intervals import Z_95, rmse, wilson_interval
from afterheat.core.study.plots import COLORS, new_figure, plain
from afterheat.core.study.result import Topic


def answer(findings: Findings) -> str:
    whole, quantity = findings.comparisons[ALL_ROWS].evidence, findings.benchmarks.quantity
    bias, margin, show = whole.bias, findings.margin_pct.median(), quantity.show
    kind = "simulated measurements" if findings.origin == "simulated" else "measurements"
    one, many = ("assembly", "assemblies") if quantity.heat else ("case", "cases")
    return (
        f"On {len(bias)} {kind} of {whole.cases['assembly'].nunique()} {many}, calculated minus "
        f"measured is {show(bias.mean())} with a scatter of {show(bias.std(ddof=1))}; an unseen "
        f"{one}'s bias is predicted to {show(findings.scores[ALL_ROWS].at[DEFAULT, 'rmse'])}, and "
        f"the 95/95 upper bound typically lies {abs(margin):.2g}% "
        f"{'above' if margin >= 0 else 'below'} the calculated value."
    )


def input_notes(benchmarks: Benchmarks, uncertainty: Uncertainty) -> list[str]:
    """What was left out, assumed or repaired."""
    left_out = [
        f"{len(rows)} row(s) left out, from row {rows['row'].iloc[0]}: each {reason}."
        for reason, rows in benchmarks.left_out.groupby("reason")
    ]
    return [*left_out, *benchmarks.notes, *uncertainty.notes]


def topics(findings: Findings) -> list[Topic]:
    return [
        *_margin(findings),
        *_methods(findings),
        *_benchmarks(findings),
        *_uncertainties(findings),
        _significance(findings),
        _outliers(findings),
        *_papers_measures(findings),
    ]


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["rows"]).reset_index()


def _margin(findings: Findings) -> list[Topic]:
    cases, quantity = findings.benchmarks.cases, findings.benchmarks.quantity
    text = (
        "With 95% confidence, the bound lies above the true value of 95% of unmeasured cases like "
        "these. It covers the shared bias, the facilities' systematic errors and each case's own "
        "error. Measurements add noise, so more of them may pass it.\n\n"
        f"The registered models were fitted on {'the rows ' * (findings.used != ALL_ROWS)}"
        f"{findings.used}. Held out, {findings.in_domain.mean():.0%} of the benchmarks fall in the "
        "area of applicability of the rest."
    )
    found = [Topic("The margin", text, figure=margins(cases, findings.margin_pct, quantity))]
    if findings.truth is not None:
        text = (
            "The campaign is simulated, so the true heat of its unmeasured assemblies is known. "
            "Errors and widths are in W. This shows the method, and says nothing about real fuel: "
            "the model gives a bound only with allow_simulated=true."
        )
        found.append(Topic("Against simulated truth", text, findings.truth.reset_index()))
    return found


def _methods(findings: Findings) -> list[Topic]:
    whole, quantity = findings.comparisons[ALL_ROWS], findings.benchmarks.quantity
    count, folds = whole.evidence.cases["assembly"].nunique(), whole.folds.max() + 1
    coverage = findings.scores[ALL_ROWS].at[DEFAULT, "coverage"]
    low, high = wilson_interval(coverage * count, count)
    unit = "in W" if quantity.heat else "in the quantity's unit"
    in_folds = f" (the default leaves out one of {folds} folds)" * int(folds < count)
    text = (
        f"Each bias is predicted with all of that benchmark's measurements left out{in_folds}. "
        f"Errors and widths are {unit}. rmse_gap is the default's RMSE less the method's, with a "
        "95% interval from resampling whole benchmarks: where that spans zero, these data cannot "
        "tell the two apart. An R² near or below zero means no skill beyond the mean.\n\n"
        f"The default's 95% intervals cover {coverage:.1%} of the measurements "
        f"({low:.0%} to {high:.0%}). Bars show one standard deviation over the resamples."
    )
    figure = predicted_against_observed(whole, quantity)
    by_group = f"Held-out errors and 95% intervals, {unit}. A lower interval score is better."
    return [
        Topic("Predicting the bias", text, _stacked(findings.scores), figure),
        Topic("Intervals by group", by_group, subgroup_table(whole)),
    ]


def _benchmarks(findings: Findings) -> list[Topic]:
    benchmarks = findings.benchmarks
    label = benchmarks.quantity.label("Calculated minus measured")
    text = [
        f"{label}. The code under study is {benchmarks.codes[0]}.",
        *input_notes(benchmarks, findings.uncertainty),
    ]
    found = [Topic("The benchmarks", "\n\n".join(text), bias_table(findings.codes))]
    if len(benchmarks.left_out):
        found.append(Topic("Rows left out", "No result uses these rows.", benchmarks.left_out))
    return found


def _uncertainties(findings: Findings) -> list[Topic]:
    evidence, sources = findings.comparisons[ALL_ROWS].evidence, findings.uncertainty.sources
    found = []
    if sources:
        budget = sources.budget().groupby(evidence.cases["reactor_type"].to_numpy()).mean()
        text = (
            "Nuclear data and design are perturbed apart, and their variances added. The "
            "cross-section uncertainties are assumed. The table gives means over the benchmarks."
        )
        table, figure = (
            budget.reset_index(names="reactor_type"),
            uncertainties(evidence.cases, sources),
        )
        found = [
            Topic("Uncertainty of the calculation", text, table, figure),
            Topic(
                "Which parameters matter",
                "How closely the heat follows each design and operating parameter.",
                figure=parameter_correlations(sources),
            ),
        ]
    text = (
        "Every benchmark sees the same perturbations, so these correlations measure similarity. "
        "They do not mean that real assemblies share their design errors."
    )
    text = text if sources else "The correlations of the calculated values, as given."
    found.append(Topic("Correlations", text, figure=correlation_maps(evidence, sources)))
    if evidence.cases["facility"].nunique() > 1:
        text = "How alike the benchmarks of one facility are, and those of two."
        found.append(
            Topic("Correlations by facility", text, figure=facility_correlations(evidence))
        )
    return found


def _significance(findings: Findings) -> Topic:
    verdict = "is" if abs(findings.combined_z) > Z_95 else "is not"
    text = (
        f"The combined z of all rows is {findings.combined_z:.2f}: the bias {verdict} significant "
        "at 5%, given the uncertainties of calculation and measurement. How measurements correlate "
        "within a facility is unknown, so the figure spans the range."
    )
    figure = combined_z(combined_z_table(findings.codes))
    return Topic("Is the bias significant?", text, figure=figure)


def _outliers(findings: Findings) -> Topic:
    cases, scores = findings.benchmarks.cases, findings.outliers
    judges = " and ".join(findings.codes) if len(findings.codes) > 1 else "the one code at hand"
    text = (
        f"{scores['outlier'].sum()} measurement(s) stand out by their aggregated z, for {judges}. "
        "Any that do are worth checking at their source. They stay in the registered models unless "
        "bias.outliers.drop is true."
    )
    table = cases[["id", "calculated", "measured"]].join(scores)[scores["outlier"]]
    table = table.drop(columns="outlier").reset_index()
    figure = outliers(findings.codes, scores, findings.benchmarks.quantity)
    return Topic("Outliers", text, table if len(table) else None, figure)


def _papers_measures(findings: Findings) -> list[Topic]:
    quantity, whole = findings.benchmarks.quantity, findings.comparisons[ALL_ROWS]
    rest = findings.comparisons.get(WITHOUT_OUTLIERS)
    text = (
        f"Medians over {len(whole.informing.rows)} resamples of one measurement per benchmark, as "
        "in Shama et al. (2023). r2_eq14 divides by the variance before outliers were removed, so "
        "it counts their removal as skill; r2 is on identical rows. ks_p tests whether predicted "
        "and observed biases have one distribution, which is no test of accuracy."
        + " The figure is without the outliers."
        * (rest is not None)
    )
    figure = rest and predicted_against_observed(rest, quantity)
    leaf = whole.informing.values
    informing = (
        f"The forest averages the few benchmarks most correlated with its target: "
        f"{leaf.mean():.1f} on average, and 2 to 5 in {((leaf >= 2) & (leaf <= 5)).mean():.0%} of "
        "predictions."
    )
    return [
        Topic("The paper's measures", text, _stacked(findings.protocol), figure),
        Topic("What informs the forest", informing, figure=informing_benchmarks(whole, quantity)),
    ]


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
