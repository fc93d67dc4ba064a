"""The study's figures."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from afterheat.core.arrays import FloatArray
from afterheat.core.study.plots import COLORS, new_figure, plain
from afterheat.surrogate.evaluation import EMULATOR, METHODS, NET
from afterheat.surrogate.paper.agreement import SIMULATOR

_MSE = "Test MSE (output variances)"
_MOST_OUTPUTS = 60
_MOST_PANELS = 6
_SHOWN = [
    *(f"decay_heat_{years}y_W_tU" for years in (2, 5, 10, 100, 1000)),
    *(f"{name}_g_tU" for name in ("U235", "Pu239", "Am241", "Cm244", "Cs137", "Sr90")),
]


def learning_curves(curve: pd.DataFrame) -> Figure:
    figure, axes = new_figure()
    for method, rows in curve.groupby("method", sort=False):
        axes.loglog(rows["rows"], rows["mse"], "o-" if len(rows) > 1 else "*", ms=8, label=method)
    sizes = curve["rows"].unique()
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.set_xticks([], minor=True)
    axes.set(xlabel="Training rows", ylabel=_MSE)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def errors_by_output(table: pd.DataFrame) -> Figure:
    shown = table.nlargest(_MOST_OUTPUTS, f"mse, {EMULATOR}").sort_index()
    figure, axes = new_figure(size=(6.4, 1.6 + 0.17 * len(shown)))
    for method in METHODS:
        axes.semilogx(shown[f"mse, {method}"], range(len(shown)), "o", ms=5, label=method)
    axes.set_yticks(range(len(shown)), map(plain, shown["output"]), fontsize=8)
    axes.set(xlabel=_MSE, ylim=(len(shown) - 0.5, -0.5))
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def residuals(names: list[str], truth: FloatArray, bands: FloatArray) -> Figure:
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


def spreads(table: pd.DataFrame) -> Figure:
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


def total_indices(table: pd.DataFrame) -> Figure:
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
