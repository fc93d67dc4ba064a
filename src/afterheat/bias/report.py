"""The report's words and tables."""

import pandas as pd

from afterheat.bias import evaluation, plots
from afterheat.bias.comparison import DEFAULT
from afterheat.bias.data import Benchmarks
from afterheat.bias.findings import ALL_ROWS, WITHOUT_OUTLIERS, Findings
from afterheat.bias.uncertainty import Uncertainty
from afterheat.core.statistics.intervals import Z_95, wilson_interval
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
    found = [Topic("The margin", text, figure=plots.margins(cases, findings.margin_pct, quantity))]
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
    figure = plots.predicted_against_observed(whole, quantity)
    by_group = f"Held-out errors and 95% intervals, {unit}. A lower interval score is better."
    return [
        Topic("Predicting the bias", text, _stacked(findings.scores), figure),
        Topic("Intervals by group", by_group, evaluation.subgroup_table(whole)),
    ]


def _benchmarks(findings: Findings) -> list[Topic]:
    benchmarks = findings.benchmarks
    label = benchmarks.quantity.label("Calculated minus measured")
    text = [
        f"{label}. The code under study is {benchmarks.codes[0]}.",
        *input_notes(benchmarks, findings.uncertainty),
    ]
    found = [Topic("The benchmarks", "\n\n".join(text), evaluation.bias_table(findings.codes))]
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
            plots.uncertainties(evidence.cases, sources),
        )
        found = [
            Topic("Uncertainty of the calculation", text, table, figure),
            Topic(
                "Which parameters matter",
                "How closely the heat follows each design and operating parameter.",
                figure=plots.parameter_correlations(sources),
            ),
        ]
    text = (
        "Every benchmark sees the same perturbations, so these correlations measure similarity. "
        "They do not mean that real assemblies share their design errors."
    )
    text = text if sources else "The correlations of the calculated values, as given."
    found.append(Topic("Correlations", text, figure=plots.correlation_maps(evidence, sources)))
    if evidence.cases["facility"].nunique() > 1:
        text = "How alike the benchmarks of one facility are, and those of two."
        found.append(
            Topic("Correlations by facility", text, figure=plots.facility_correlations(evidence))
        )
    return found


def _significance(findings: Findings) -> Topic:
    verdict = "is" if abs(findings.combined_z) > Z_95 else "is not"
    text = (
        f"The combined z of all rows is {findings.combined_z:.2f}: the bias {verdict} significant "
        "at 5%, given the uncertainties of calculation and measurement. How measurements correlate "
        "within a facility is unknown, so the figure spans the range."
    )
    figure = plots.combined_z(evaluation.combined_z_table(findings.codes))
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
    figure = plots.outliers(findings.codes, scores, findings.benchmarks.quantity)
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
    figure = rest and plots.predicted_against_observed(rest, quantity)
    leaf = whole.informing.values
    informing = (
        f"The forest averages the few benchmarks most correlated with its target: "
        f"{leaf.mean():.1f} on average, and 2 to 5 in {((leaf >= 2) & (leaf <= 5)).mean():.0%} of "
        "predictions."
    )
    return [
        Topic("The paper's measures", text, _stacked(findings.protocol), figure),
        Topic(
            "What informs the forest", informing, figure=plots.informing_benchmarks(whole, quantity)
        ),
    ]
