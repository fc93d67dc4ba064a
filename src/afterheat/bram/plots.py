"""The report's figures."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from afterheat.bram.consistency import Sensitivity
from afterheat.bram.inference.kernels import BURNUP, COOLING
from afterheat.bram.inference.posterior import Posterior
from afterheat.bram.inference.priors import Prior
from afterheat.bram.weights import Contest
from afterheat.core.arrays import FloatArray
from afterheat.core.study.plots import COLORS, new_figure

LABELS = {BURNUP: "Burnup (MWd/kgU)", COOLING: "Cooling time (years)"}
BATCHES_ACROSS = 6
BLUE, ORANGE, *_, GREY = COLORS


def posterior_figure(posterior: Posterior, stated: Prior, truth: FloatArray | None) -> Figure:
    """Each batch's burnup and cooling time, over the `stated` ranges: figures 2 to 4."""
    batches = posterior.batches
    count = batches.shape[1]
    columns = min(count, BATCHES_ACROSS)
    rows = 2 * -(-count // columns)
    size = (max(2.5 * columns, 6.0), 2.2 * rows + 0.5)
    figure, grid = new_figure(rows, columns, size, squeeze=False)
    for axes in grid.flat:
        axes.set(visible=False)
    for batch in range(count):
        for row, (parameter, label) in enumerate(LABELS.items()):
            axes = grid[2 * (batch // columns) + row, batch % columns]
            draws = batches[:, batch, parameter]
            if np.ptp(draws) > 0:
                axes.hist(draws, 25, density=True, color=BLUE, label="Posterior")
            ends = stated.low[batch, parameter], stated.high[batch, parameter]
            axes.plot(
                ends, [0, 0], "|-", color=GREY, lw=3, ms=12, clip_on=False, label="Stated range"
            )
            if truth is not None:
                axes.axvline(truth[batch, parameter], color=ORANGE, label="Simulated truth")
            axes.set(
                visible=True, xlabel=label, yticks=[], title="" if row else f"Batch {batch + 1}"
            )
            axes.locator_params(axis="x", nbins=4)
    figure.supylabel("Probability density", fontsize="medium")
    figure.legend(*grid[1, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def residual_figure(names: list[str], honest: FloatArray, observed: FloatArray) -> Figure:
    """The sample beside clean, honest ones (samples, ratios), all as logs over the prediction."""
    spans = np.exp(np.quantile(honest, [0.025, 0.975], axis=0))
    figure, axes = new_figure(size=(6.8, 1.8 + 0.3 * len(names)))
    rows = np.arange(len(names))
    axes.axvline(1, color=GREY, lw=1)
    axes.hlines(rows, *spans, color=BLUE, lw=7, alpha=0.4, label="95% of clean, honest samples")
    axes.plot(np.exp(observed), rows, "o", color=ORANGE, label="This sample")
    axes.set(xscale="log", yticks=rows, yticklabels=names, ylim=(len(names) - 0.5, -0.5))
    axes.set_xlabel("Ratio over what the middle of the declaration predicts")
    left, right = axes.get_xlim()
    step = max(np.log(right), -np.log(left)) / 3.3
    ticks = [
        float(f"{tick:.3g}") for tick in np.exp(step * np.arange(-3, 4)) if left < tick < right
    ]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def power_figure(sensitivities: Mapping[str, Sensitivity], power: float) -> Figure:
    figure, axes = new_figure()
    for name, sensitivity in sensitivities.items():
        sizes, rates = np.array(sorted(sensitivity.power.items())).T
        axes.plot(1 + sizes, 100 * rates, "o-", ms=3, label=name)
    axes.axhline(100 * power, color=GREY, ls=":", label="Counts as detectable")
    ticks = [0.25, 0.5, 0.7, 1, 1.3, 2, 4]
    axes.set(xscale="log", xlabel="Declared over true burnup, in every batch", ylim=(0, 103))
    axes.set(ylabel="Declarations rejected (%)", xticks=ticks, xticklabels=map(str, ticks))
    axes.minorticks_off()
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def totals_figure(totals: Mapping[str, Sequence[float]], truth: float | None) -> Figure:
    """For each label, an estimate of the plutonium and its lower and upper bound."""
    figure, axes = new_figure(size=(6.8, 1.3 + 0.5 * len(totals)))
    for row, (estimate, lower, upper) in enumerate(totals.values()):
        axes.hlines(row, lower, upper, color=BLUE, lw=7, alpha=0.4)
        axes.plot(estimate, row, "o", color=BLUE)
        axes.annotate(
            f"{estimate:.3g}", (estimate, row), (0, 7), textcoords="offset points", ha="center"
        )
    if truth is not None:
        axes.axvline(truth, color=ORANGE, label="Simulated truth")
        figure.legend(loc="outside upper center")
    axes.set(yticks=range(len(totals)), yticklabels=list(totals), ylim=(len(totals) - 0.5, -0.7))
    axes.set_xlabel("Plutonium (kg), with its 95% interval")
    return figure


def plutonium_figure(panels: Mapping[str, tuple[FloatArray, FloatArray, float]]) -> Figure:
    """For each title, draws of the prior and posterior totals and the true total: figure 6."""
    figure, grid = new_figure(1, len(panels), squeeze=False)
    for axes, (title, (prior, posterior, truth)) in zip(grid[0], panels.items(), strict=True):
        least, most = np.quantile(np.append(prior, posterior), [0.0005, 0.9995])
        bins = np.linspace(0.999 * least, 1.001 * most, 60)
        axes.hist(prior, bins, density=True, color=GREY, alpha=0.4, label="Stated ranges alone")
        axes.hist(posterior, bins, density=True, color=BLUE, alpha=0.7, label="With the sample")
        axes.axvline(truth, color=ORANGE, label="Simulated truth")
        axes.set(title=title, xlabel="Plutonium (kg)", ylabel="Probability density (1/kg)")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def weights_figure(contests: Mapping[str, Contest]) -> Figure:
    """Each history's weight, with each as the truth: figure 5, and evidence beside it."""
    figure, grid = new_figure(1, 2, sharey=True)
    places, width = np.arange(len(contests)), 0.8 / len(contests)
    by_method = {
        "LOO-CV, averaged over the ratios": [contest.loo_weights for contest in contests.values()],
        "Marginal likelihood": [contest.evidence_weights for contest in contests.values()],
    }
    for axes, (title, weights) in zip(grid, by_method.items(), strict=True):
        for number, name in enumerate(contests):
            heights = [by_name[name] for by_name in weights]
            at = places - 0.4 + (number + 0.5) * width
            axes.bar_label(axes.bar(at, heights, width, label=f"Fitted: {name}"), fmt="%.2f")
        axes.set(title=title, xlabel="True history", xticks=places, xticklabels=list(contests))
    grid[0].set(ylabel="Weight", ylim=(0, 1.1))
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure
