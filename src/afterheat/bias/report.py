"""The report: its words, its tables, and figures after those of Shama et al. (2023)."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from afterheat.bias.benchmarks import Benchmarks
from afterheat.bias.comparison import (
    DEFAULT,
    FOREST,
    MEAN,
    MEAN_BY_TYPE,
    UNCORRECTED,
    Comparison,
    Evidence,
)
from afterheat.bias.default.hierarchical import LEAST_EFFECTIVE_DRAWS, MOST_R_HAT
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
from afterheat.core.statistics.intervals import Z_95, interval_names, rmse, wilson_interval
from afterheat.core.study.plots import COLORS, new_figure, plain
from afterheat.core.study.result import Topic

BURNUP = "Burnup (MWd/kgU)"
GREY = COLORS[-1]
_BUDGET = {
    "reactor_type": "Reactor type",
    "nuclear_data_sd_pct": "From nuclear data (%, 1σ)",
    "design_sd_pct": "From design and operation (%, 1σ)",
    "calculated_sd_pct": "From both (%, 1σ)",
    "design_variance_fraction": "Design's fraction of the variance",
}


def answer(findings: Findings) -> str:
    whole, quantity = findings.comparisons[ALL_ROWS].evidence, findings.benchmarks.quantity
    bias, margin, show = whole.bias, findings.margin_pct.median(), quantity.show
    kind = "simulated measurements" if findings.origin == "simulated" else "measurements"
    one, many = ("assembly", "assemblies") if quantity.heat else ("case", "cases")
    bound = (
        f"the 95/95 upper bound typically lies {abs(margin):.2g}% "
        f"{'above' if margin >= 0 else 'below'} the calculated value"
    )
    return (
        f"On {len(bias)} {kind} of {whole.cases['assembly'].nunique()} {many}, calculated minus "
        f"measured is {show(bias.mean())} with a scatter of {show(bias.std(ddof=1))}; an unseen "
        f"{one}'s bias is predicted to {show(findings.scores[ALL_ROWS].at[DEFAULT, 'rmse'])}, and "
        f"{bound if findings.convergence.reached else 'the sampler did not converge to a bound'}."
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
        *_outliers(findings),
        *_papers_measures(findings),
    ]


def _headed(table: pd.DataFrame, headers: dict[str, str]) -> pd.DataFrame:
    """These columns, under these words. Those that the words give in per cent were shares."""
    table = table.reset_index().filter(headers)
    shares = [name for name in ("coverage", "in_domain", "bound_coverage") if name in table]
    table[shares] = (100 * table[shares]).round(1)
    return table.rename(columns=headers)


def _interval_headers(quantity: Quantity) -> dict[str, str]:
    return {
        "coverage": "Coverage (%)",
        "interval_width": quantity.label("Width"),
        "interval_score": quantity.label("Interval score"),
    }


def _margin(findings: Findings) -> list[Topic]:
    cases, quantity = findings.benchmarks.cases, findings.benchmarks.quantity
    sampler = findings.convergence
    text = (
        "A benchmark is a case that was both calculated and measured, and its bias is calculated "
        "minus measured. The default is a Bayesian hierarchical model of that bias. Its 95/95 "
        "bound lies, with 95% confidence, above the true value of 95% of unmeasured cases like "
        "these. It covers the shared bias, the facilities' systematic errors and each case's own "
        "error. Measurements add noise, so more of them may pass it.\n\n"
        f"The registered models were fitted on {'the rows ' * (findings.used != ALL_ROWS)}"
        f"{findings.used}. They give that bound only in their area of applicability, where the "
        f"benchmarks are evidence. Held out, {findings.in_domain.mean():.0%} of the benchmarks "
        "fall in the area of the rest.\n\n"
        f"After {sampler.draws:,} draws in each chain, the sampler's R-hat is {sampler.r_hat:.3f} "
        f"and its effective sample size {sampler.effective_draws:,.0f}. A bound needs at most "
        f"{MOST_R_HAT} and at least {LEAST_EFFECTIVE_DRAWS}"
        f"{'.' if sampler.reached else ', so this model gives none.'}"
    )
    figure = margins(cases, findings.margin_pct, quantity)
    found = [Topic("The margin", text, figure=figure, key=True)]
    if findings.truth is not None:
        text = (
            "The campaign is simulated, so the true heat of its unmeasured assemblies is known. "
            "This shows the method, and says nothing about real fuel: the model gives a bound "
            "only with allow_simulated=true."
        )
        headers = {
            "method": "Method",
            "rmse": "RMSE of the heat (W)",
            "coverage": "Coverage of 95% intervals (%)",
            "interval_width": "Width (W)",
            "in_domain": "In the area (%)",
            "bound_coverage": "Under the bound (%)",
            "median_margin_pct": "Median margin (%)",
        }
        found.append(Topic("Against simulated truth", text, _headed(findings.truth, headers)))
    return found


def _methods(findings: Findings) -> list[Topic]:
    whole, quantity = findings.comparisons[ALL_ROWS], findings.benchmarks.quantity
    count, folds = whole.evidence.cases["assembly"].nunique(), whole.folds.max() + 1
    coverage = findings.scores[ALL_ROWS].at[DEFAULT, "coverage"]
    low, high = wilson_interval(coverage * count, count)
    in_folds = f" (the default leaves out one of {folds} folds)" * int(folds < count)
    text = (
        f"Each bias is predicted with all of that benchmark's measurements left out{in_folds}. "
        "The paper's methods are a random forest on how closely benchmarks correlate, and MOCABA, "
        "a Gaussian update of the calculated values by the measurements.\n\n"
        "RMSE is the root mean square error. Where the interval of a difference in it spans zero, "
        "these data cannot tell the two methods apart. An R² near or below zero means no skill "
        "beyond the mean. The interval score adds a penalty for each miss to the width: lower is "
        f"better. The default's 95% intervals cover {coverage:.1%} of the measurements "
        f"({low:.0%} to {high:.0%}). Bars show one standard deviation over the resamples."
    )
    headers = {"group": "Group", "rows": "Rows", "method": "Method", "rmse": quantity.label("RMSE")}
    by_group = _headed(subgroup_table(whole), headers | _interval_headers(quantity))
    return [
        _scores("Predicting the bias", text, findings, ALL_ROWS),
        Topic("Intervals by group", "Held-out errors and 95% intervals.", by_group),
    ]


def _scores(title: str, text: str, findings: Findings, rows: str) -> Topic:
    """Every method's scores on these rows, and a figure of the same predictions."""
    quantity, scores = findings.benchmarks.quantity, findings.scores[rows]
    gaps = scores[interval_names("rmse_gap")].drop(DEFAULT)
    gap = gaps.apply(lambda row: "{:.2g} ({:.2g} to {:.2g})".format(*row), axis=1)
    headers = {
        "method": "Method",
        "rmse": quantity.label("RMSE"),
        "gap": quantity.label("The default's RMSE less this, with 95% interval"),
        "r2": "R²",
    }
    table = _headed(scores.assign(gap=gap).round({"r2": 2}), headers | _interval_headers(quantity))
    figure = predicted_against_observed(findings.comparisons[rows], quantity)
    return Topic(title, text, table, figure)


def _benchmarks(findings: Findings) -> list[Topic]:
    benchmarks, label = findings.benchmarks, findings.benchmarks.quantity.label
    text = [
        f"The code under study is {benchmarks.codes[0]}.",
        *input_notes(benchmarks, findings.uncertainty),
    ]
    if benchmarks.quantity.own_code:
        told = benchmarks.cases["history"].value_counts()
        text.append(
            f"It was given the cycles of {told.get('cycles', 0)} row(s) and the mean power of "
            f"{told.get('power', 0)}, and took a typical history for {told.get('typical', 0)}. "
            "What a row leaves unsaid counts as that benchmark's noise, and not as the code's bias."
        )
    headers = {"code": "Code", "group": "Group", "rows": "Rows", "mean": label("Mean bias")}
    headers |= {"sd": label("Scatter"), "mean_pct": "Mean bias (%)", "sd_pct": "Scatter (%)"}
    found = [
        Topic("The benchmarks", "\n\n".join(text), _headed(bias_table(findings.codes), headers))
    ]
    if len(benchmarks.left_out):
        table = benchmarks.left_out.rename(columns=str.capitalize)
        found.append(Topic("Rows left out", "No result uses these rows.", table))
    return found


def _uncertainties(findings: Findings) -> list[Topic]:
    evidence, sources = findings.comparisons[ALL_ROWS].evidence, findings.uncertainty.sources
    found = []
    if sources:
        budget = sources.budget().groupby(evidence.cases["reactor_type"].to_numpy()).mean()
        text = (
            "Nuclear data and design are perturbed apart, and their variances added. The "
            "table gives means over the benchmarks."
        )
        table, figure = (
            _headed(budget.rename_axis("reactor_type"), _BUDGET),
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
        f"A z-score is a bias over its standard deviation. "
        f"The combined z of all rows is {findings.combined_z:.2f}: the bias {verdict} significant "
        "at 5%, given the uncertainties of calculation and measurement. How measurements correlate "
        "within a facility is unknown, so the figure spans the range."
    )
    figure = combined_z(combined_z_table(findings.codes))
    return Topic("Is the bias significant?", text, figure=figure)


def _outliers(findings: Findings) -> list[Topic]:
    cases, scores = findings.benchmarks.cases, findings.outliers
    judges = " and ".join(findings.codes) if len(findings.codes) > 1 else "the one code at hand"
    text = (
        f"{scores['outlier'].sum()} measurement(s) stand out by their aggregated z, for {judges}. "
        "Any that do are worth checking at their source. They stay in the registered models unless "
        "bias.outliers.drop is true."
    )
    quantity = findings.benchmarks.quantity
    headers = {"row": "Row", "id": "Id", "calculated": quantity.label("Calculated")}
    headers |= {"measured": quantity.label("Measured"), "z": "z", "second_z": "z, second code"}
    table = _headed(cases.join(scores)[scores["outlier"]], headers)
    figure = outliers(findings.codes, scores, quantity)
    found = [Topic("Outliers", text, table if len(table) else None, figure)]
    if WITHOUT_OUTLIERS in findings.scores:
        text = "Every method, fitted and scored again without those measurements."
        found.append(_scores("Without the outliers", text, findings, WITHOUT_OUTLIERS))
    return found


def _papers_measures(findings: Findings) -> list[Topic]:
    quantity, whole = findings.benchmarks.quantity, findings.comparisons[ALL_ROWS]
    text = (
        f"The paper scores {len(whole.informing.rows)} resamples of one measurement per benchmark; "
        "these are the medians. Its equation 14 divides by the variance before outliers were "
        "removed, so it counts their removal as skill. The Kolmogorov-Smirnov test asks whether "
        "predicted and observed biases have one distribution, which is no test of accuracy."
    )
    headers = {"rows": "Rows", "method": "Method", "r2_eq14": "R² by equation 14"}
    headers |= {"ks_p": "Kolmogorov-Smirnov p"}
    table = _headed(pd.concat(findings.protocol, names=["rows"]).round({"r2_eq14": 2}), headers)
    leaf = whole.informing.values
    informing = (
        f"The forest averages the few benchmarks most correlated with its target: "
        f"{leaf.mean():.1f} on average, and 2 to 5 in {((leaf >= 2) & (leaf <= 5)).mean():.0%} of "
        "predictions."
    )
    return [
        Topic("The paper's measures", text, table),
        Topic("What informs the forest", informing, figure=informing_benchmarks(whole, quantity)),
    ]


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
    names = [name for name in comparison.methods if name not in (MEAN, MEAN_BY_TYPE, UNCORRECTED)]
    figure, panels = new_figure(1, len(names), sharex=True, sharey=True)
    cases, bias = comparison.evidence.cases, comparison.evidence.bias
    for axes, name in zip(panels, names, strict=True):
        predicted, _, resampled = comparison.methods[name]
        axes.errorbar(bias, predicted, resampled.by_row("std"), fmt="none", color=GREY, lw=0.6)
        _by_group(axes, cases, bias, predicted)
        axes.axline((0, 0), slope=1, color=GREY, lw=1)
        scores = (
            f"RMSE {quantity.show(rmse(bias - predicted))}, R² {r_squared(bias, predicted):.2f}"
        )
        axes.set(title=f"{plain(name)}\n{scores}", xlabel=quantity.label("Observed bias"))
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
