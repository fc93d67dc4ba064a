"""The study's report: its words, tables and figures."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.intervals import interval_metrics
from afterheat.core.study.plots import COLORS, new_figure, plain
from afterheat.core.study.result import Origin, Topic
from afterheat.surrogate.comparison import BASELINE, EMULATOR, NET, Comparison
from afterheat.surrogate.paper.analyses import SIMULATOR, Analyses
from afterheat.surrogate.settings import DataSettings, Settings

_WORST_OUTPUTS = 15
_MSE = "Test MSE (output variances)"
_MOST_OUTPUTS = 60
_MOST_PANELS = 6
_SHOWN = [
    *(f"decay_heat_{years}y_W_tU" for years in (2, 5, 10, 100, 1000)),
    *(f"{name}_g_tU" for name in ("U235", "Pu239", "Am241", "Cm244", "Cs137", "Sr90")),
]


def answer(comparison: Comparison, origin: Origin) -> str:
    ours, papers = comparison.scores[EMULATOR], comparison.scores[NET]
    rows = f"{comparison.rows:,}"
    source = f"From {rows} rows of your table"
    if origin == "simulated":
        source = f"In the paper's five-input experiment, from {rows} simulated runs"
    return (
        f"{source}, the default emulator predicts {len(comparison.split.test):,} unseen ones to "
        f"{100 * ours['mse'] ** 0.5:.2g}% of the outputs' standard deviation (the paper's net: "
        f"{100 * papers['mse'] ** 0.5:.2g}%). Its 95% intervals, for emulation error only, cover "
        f"{ours['coverage']:.1%} of them."
    )


def registered_answer(errors: pd.DataFrame, rows: int) -> str:
    return (
        f"The registered surrogate is within {errors['largest_pct'].max():.2g}% of the depletion "
        f"model's heat on {rows:,} unseen simulated assemblies of {len(errors)} designs."
    )


def registered_model(errors: pd.DataFrame, data: DataSettings) -> Topic:
    headers = {
        "design": "Design",
        "rms_pct": "RMS error of heat, %",
        "largest_pct": "Largest error, %",
        "coverage": "Share inside the 95% interval",
    }
    return Topic(
        "The registered surrogate",
        "A surrogate, or emulator, is a quick statistical copy of a simulator. This one copies "
        f"`afterheat deplete`, with its defaults, from {data.design_rows} runs of each design. Its "
        "inputs are enrichment, burnup, specific power, fuel temperature, outage days, and boron "
        "or void. The table is for other runs, at 1 to 100,000 years of cooling. These errors are "
        "against the depletion model, whose own interval `deplete` gives.",
        errors.rename(columns=headers),
    )


def failed_runs(notes: list[str]) -> Topic:
    return Topic("Failed runs", "\n\n".join(notes))


def accuracy(
    comparison: Comparison,
    curve: pd.DataFrame,
    by_output: pd.DataFrame,
    settings: Settings,
    origin: Origin,
) -> list[Topic]:
    """The sections that every table gets."""
    split, emulator, net = comparison.split, comparison.chosen[EMULATOR], settings.net
    methods = list(comparison.chosen)
    choices = emulator.choices().set_axis(split.outputs)
    worst = np.argsort(-choices["cross_validated_error"].to_numpy(), kind="stable")
    truth = split.test[split.outputs].to_numpy()[:, worst]
    hardest = by_output.join(choices, on="output").nlargest(_WORST_OUTPUTS, f"mse, {EMULATOR}")
    scores = {
        "method": "Method",
        "mse": "Mean squared error",
        "coverage": "Share inside the 95% interval",
        "interval_width": "Interval width",
        "interval_score": "Interval score",
    }
    by_size = curve.pivot(index="rows", columns="method", values="mse")
    by_size = by_size[list(curve["method"].unique())[:6]].add_prefix("MSE, ")
    outputs = {
        "output": "Output",
        f"mse, {EMULATOR}": "MSE, default",
        f"mse, {NET}": "MSE, paper's net",
        f"coverage, {EMULATOR}": "Default's coverage",
        "transform": "Transform",
        "models": "Models, with their weights",
    }
    rows = (
        "The rows are the paper's experiment: five inputs on the history of one 15x15 PWR assembly."
        if origin == "simulated"
        else "The registered models were then refitted on every row."
    )
    return [
        Topic(
            "Methods compared",
            "The paper is Albà et al. (2023), whose method is a neural net with ReLU activations. "
            "The default is an emulator that chooses among Gaussian processes, a small net and "
            "boosted trees by cross-validation. The baseline is a quadratic response surface. All "
            f"had the same training rows and test rows. {rows}\n\n"
            "Each output is divided by its standard deviation, and the figures are means over the "
            "outputs. The interval score is the width plus a penalty for each miss; lower is "
            "better. An interval says how far a method may be from the simulator, not how far the "
            "simulator is from reality.\n\n"
            f"The paper's net had {net.trials} trial(s) of at most {net.most_steps:,} steps each. "
            "A longer search makes it more accurate: see experiments/surrogate/paper.yaml.",
            curve[(curve["rows"] == comparison.rows) & curve["method"].isin(methods)]
            .filter(scores)
            .rename(columns=scores),
        ),
        Topic(
            "Learning curves",
            "The mean squared error (MSE) on the same test rows as training rows are added. While "
            "a curve still falls, more simulations will help, and `afterheat suggest` says which."
            + (' "Own rows" were chosen that way.' if origin == "simulated" else ""),
            by_size.rename_axis(index="Training rows", columns=None).reset_index(),
            _learning_curves(curve),
            key=True,
        ),
        Topic(
            "Error by output",
            "The table lists the outputs that the default finds hardest, with what it chose for "
            "each. Coverage is the share of test rows inside its 95% interval. "
            "error_by_output.csv has every output.",
            hardest.filter(outputs).rename(columns=outputs),
            _errors_by_output(by_output, methods),
        ),
        Topic(
            "Intervals",
            "The figure shows the default on the outputs that are hardest to emulate. The table "
            "gives its intervals in the lower and upper half of each input, beside the baseline's.",
            _by_half(comparison),
            _residuals([split.outputs[j] for j in worst], truth, split.bands(emulator)[..., worst]),
        ),
    ]


def _by_half(comparison: Comparison) -> pd.DataFrame:
    split, rows = comparison.split, []
    ours, baseline = (split.standardised(comparison.chosen[m]) for m in (EMULATOR, BASELINE))
    for name in split.inputs:
        upper = (split.test[name] > split.test[name].median()).to_numpy()
        for half, at in (("lower", ~upper), ("upper", upper)) if upper.any() else ():
            first, second = (
                interval_metrics(y[at], low[at], high[at]) for y, _, low, high in (ours, baseline)
            )
            rows.append(
                {
                    "Input": name,
                    "Half": half,
                    "Coverage": first["coverage"],
                    "Width": first["interval_width"],
                    "Score": first["interval_score"],
                    "Baseline's coverage": second["coverage"],
                    "Baseline's score": second["interval_score"],
                }
            )
    return pd.DataFrame(rows)


def uncertainty(analyses: Analyses, data: DataSettings) -> list[Topic]:
    """The sections on the paper's two analysed assemblies."""
    spreads, gaps = analyses.spreads, analyses.metrics()
    shown = spreads[spreads["output"].isin(["decay_heat_20y_W_tU", "Sr90_g_tU", "Am241_g_tU"])]
    table = shown.pivot(index=["assembly", "output"], columns="source", values="relative_sd_pct")
    table = table[[SIMULATOR, EMULATOR, NET]].add_prefix("Standard deviation, %: ")
    return [
        Topic(
            "Uncertainty",
            f"Around two assemblies, the five inputs were drawn {data.draws:,} times, normally, "
            f"with a standard deviation of {data.relative_sd:.0%}: the paper's arbitrary choice, "
            "not a physical one. C20 is the paper's assembly. Over all outputs, the default's "
            f"relative standard deviation is within {gaps['relative_sd_gap_pct']:.2g} percentage "
            "points of the depletion model's, and the net's within "
            f"{gaps['paper_relative_sd_gap_pct']:.2g}. Bars are bootstrap standard errors; "
            "uncertainty.csv has every output.",
            table.rename_axis(index=["Assembly", "Output"], columns=None).reset_index(),
            _spreads(spreads),
        ),
        Topic(
            "Sensitivity",
            "A total-order Sobol' index is the share of an output's variance that involves one "
            f"input. On the same {data.sobol_samples:,} samples, every first and total-order index "
            f"from the default is within {gaps['sobol_gap']:.2g} of the depletion model's, and "
            f"from the net within {gaps['paper_sobol_gap']:.2g}. All three share the sampling "
            "error that sobol.csv lists, which is why bars can pass one; `afterheat uq --sobol` "
            "takes far more samples.",
            figure=_total_indices(analyses.indices),
        ),
    ]


def _learning_curves(curve: pd.DataFrame) -> Figure:
    figure, axes = new_figure()
    for method, rows in curve.groupby("method", sort=False):
        axes.loglog(
            rows["rows"], rows["mse"], "o-" if len(rows) > 1 else "*", ms=8, label=plain(method)
        )
    sizes = curve["rows"].unique()
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.set_xticks([], minor=True)
    axes.set(xlabel="Training rows", ylabel=_MSE)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def _errors_by_output(table: pd.DataFrame, methods: list[str]) -> Figure:
    shown = table.nlargest(_MOST_OUTPUTS, f"mse, {EMULATOR}").sort_index()
    figure, axes = new_figure(size=(6.4, 1.6 + 0.17 * len(shown)))
    for method in methods:
        axes.semilogx(shown[f"mse, {method}"], range(len(shown)), "o", ms=5, label=plain(method))
    axes.set_yticks(range(len(shown)), map(plain, shown["output"]), fontsize=8)
    axes.set(xlabel=_MSE, ylim=(len(shown) - 0.5, -0.5))
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def _residuals(names: list[str], truth: FloatArray, bands: FloatArray) -> Figure:
    """Errors and intervals on the test rows, for the first few outputs."""
    count = min(len(names), _MOST_PANELS)
    columns = min(count, 3 if count > 4 else 2)
    figure, grid = new_figure(-(-count // columns), columns, squeeze=False)
    for j, axes in enumerate(grid.flat):
        if j >= count:
            axes.remove()
            continue
        actual, (estimate, lower, upper) = truth[:300, j], bands[:, :300, j]
        axes.vlines(estimate, lower - estimate, upper - estimate, COLORS[5], lw=1, alpha=0.5)
        axes.plot(estimate, actual - estimate, ".", ms=4)
        axes.set(xlabel=f"Predicted {plain(names[j])}", ylabel="Simulated minus predicted")
    figure.suptitle("Errors on unseen rows (dots) and 95% intervals (bars)")
    return figure


def _spreads(table: pd.DataFrame) -> Figure:
    """The paper's figure 6: each output's relative standard deviation against the simulator's."""
    figure, panels = new_figure(1, table["assembly"].nunique())
    for axes, (assembly, rows) in zip(panels, table.groupby("assembly", sort=False), strict=True):
        truth = rows.loc[rows["source"] == SIMULATOR, "relative_sd_pct"]
        for source, style in ((EMULATOR, "o"), (NET, "x")):
            ours = rows[rows["source"] == source]
            errors = ours["relative_sd_error_pct"]
            axes.errorbar(truth, ours["relative_sd_pct"], errors, fmt=style, ms=4, label=source)
        axes.axline((1, 1), (2, 2), color=COLORS[6], lw=0.8)
        axes.set(title=assembly, xscale="log", yscale="log", ylabel="Surrogate's sd / mean (%)")
        axes.set_xlabel("Depletion model's sd / mean (%)")
    panels[0].legend()
    return figure


def _total_indices(table: pd.DataFrame) -> Figure:
    """The paper's figure 7, from the emulator and from the simulator."""
    shown = table[table["output"].isin(_SHOWN) & (table["source"] != NET)]
    figure, grid = new_figure(2, 2, size=(10, 7), sharex=True, sharey=True)
    groups = shown.groupby(["assembly", "source"], sort=False)
    for axes, ((assembly, source), rows) in zip(grid.flat, groups, strict=True):
        left = np.zeros(len(_SHOWN))
        for name, bars in rows.groupby("input", sort=False):
            axes.barh(bars["output"], bars["total_order"], left=left, label=name)
            left += bars["total_order"].to_numpy()
        axes.set_title(f"{assembly}: {source}")
    grid[0, 0].invert_yaxis()
    figure.supxlabel("Total-order Sobol' index")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure
