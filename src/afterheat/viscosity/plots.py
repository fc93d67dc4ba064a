"""The report's figures."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from afterheat.core.study.plots import COLORS, new_figure, plain
from afterheat.viscosity.data import Measurements
from afterheat.viscosity.ensemble import Ensemble
from afterheat.viscosity.evaluation import ANCHOR_C, ANSWER, MEASURED
from afterheat.viscosity.myega import KELVIN
from afterheat.viscosity.schemas import LOG_VISCOSITY
from afterheat.viscosity.settings import LOGARITHMS, Limit

_MOST_WASTES = 6
_UNIT = "log₁₀ Pa·s"


def parity(tables: Mapping[str, pd.DataFrame]) -> Figure:
    """Predicted against measured, a panel per method, on common axes."""
    size = 3.2 * len(tables), 3.6
    figure, axes = new_figure(1, len(tables), size, sharex=True, sharey=True)
    measured = next(iter(tables.values()))[MEASURED]
    limits = measured.min() - 0.5, measured.max() + 0.5
    for panel, (name, table) in zip(axes, tables.items(), strict=True):
        panel.plot(limits, limits, color=COLORS[-1], linewidth=0.8)
        shown = table[LOG_VISCOSITY].clip(*limits)
        panel.scatter(table[MEASURED], shown, s=7, alpha=0.4, linewidths=0, clip_on=False)
        panel.set(title=plain(name), xlabel=f"Measured, {_UNIT}", xlim=limits, ylim=limits)
    axes[0].set_ylabel(f"Predicted unseen, {_UNIT}")
    return figure


def example_curves(ensemble: Ensemble, test: Measurements, anchor_sd: float) -> Figure:
    """Up to three unseen glasses with the most points, each from another group."""
    counted = test.glasses.assign(points=np.bincount(test.glass))
    chosen = counted.sort_values("points", ascending=False, kind="stable").groupby("group").head(1)
    figure, axes = new_figure(1, min(len(chosen), 3), squeeze=False)
    for panel, glass in zip(axes[0], chosen.index, strict=False):
        kelvin, measured = test.kelvin[test.glass == glass], test.measured[test.glass == glass]
        grid = np.linspace(kelvin.min() - 25, kelvin.max() + 25, 60)
        anchor = np.full((len(grid), 1), np.abs(kelvin - KELVIN - ANCHOR_C).argmin())
        prior = ensemble.curves(test.fractions[[glass] * len(grid)])
        anchored = prior.anchored(kelvin[anchor], measured[anchor], anchor_sd)
        labels = ("from composition, 95%", "given the ringed point, 95%")
        for curves, label, color in zip((prior, anchored), labels, COLORS, strict=False):
            centre, lower, upper = ensemble.predict(curves, grid)[ANSWER].T.to_numpy()
            panel.plot(grid - KELVIN, centre, color=color, label=label)
            panel.fill_between(grid - KELVIN, lower, upper, color=color, alpha=0.18, linewidth=0)
        panel.plot(kelvin - KELVIN, measured, "k.", label="measured")
        panel.plot(kelvin[anchor[0]] - KELVIN, measured[anchor[0]], "ko", fillstyle="none", ms=10)
        name = ", ".join(chosen.loc[glass, ["source", "glass_id"]].dropna().astype(str))
        panel.set(title=plain(name[:40]), xlabel="Temperature, °C", ylabel=f"Viscosity, {_UNIT}")
    axes[0, 0].legend()
    return figure


def splits(table: pd.DataFrame) -> Figure:
    """Each repeat's error, by what was kept apart."""
    figure, axes = new_figure()
    units = list(table["split by"].unique())
    for i, (method, rows) in enumerate(table.groupby("method", sort=False)):
        place = rows["split by"].map(units.index) + 0.16 * i - 0.08
        axes.plot(place, rows["rmse"], "o", alpha=0.7, label=method)
    axes.set_xticks(range(len(units)), units)
    axes.set(xlabel="Unit of the 20/40/40 split", ylabel=f"RMSE on the unseen 40%, {_UNIT}")
    axes.set(xlim=(-0.5, len(units) - 0.5), ylim=0)
    axes.legend()
    return figure


def sensitivities(table: pd.DataFrame) -> Figure:
    """The paper's figure 4, for the elements that vary most."""
    figure, axes = new_figure()
    for element, rows in table.groupby("element", sort=False):
        axes.plot(rows["atom_pct"], rows["sensitivity"], label=element)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(xlabel="Element, % of the atoms other than oxygen", ylabel=f"{_UNIT} per point added")
    figure.legend(loc="outside right upper")
    return figure


def effects(table: pd.DataFrame) -> Figure:
    """Bars of each oxide's effect, with the networks' disagreement."""
    figure, axes = new_figure()
    ordered = table.sort_values("effect_log10")
    axes.barh(ordered["oxide"], ordered["effect_log10"], xerr=ordered["effect_sd_log10"])
    axes.set_xlabel(f"Change in {_UNIT} for 1 wt% more (± one standard deviation)")
    return figure


def against_loading(
    wastes: Mapping[str, tuple[Mapping[str, pd.DataFrame], float]], limits: Mapping[str, Limit]
) -> Figure:
    """A panel for each limit. Each waste has its sweeps, and the loading that was found."""
    columns = min(len(limits), 4)
    rows = -(-len(limits) // columns)
    figure, axes = new_figure(rows, columns, (max(3.3 * columns, 7), 2.7 * rows + 1), squeeze=False)
    for panel, (name, limit) in zip(axes.flat, limits.items(), strict=False):
        for (waste, (sweeps, found)), color in zip(
            wastes.items(), COLORS[:_MOST_WASTES], strict=False
        ):
            loading, (value, lower, upper) = sweeps[name].index, sweeps[name].T.to_numpy()
            panel.plot(loading, value, color=color, label=plain(waste))
            panel.fill_between(loading, lower, upper, color=color, alpha=0.15, linewidth=0)
            panel.plot(found, np.interp(found, loading, value), "o", color=color)
        for end in {limit.low, limit.high} - {None}:
            panel.axhline(end, color="black", linestyle="--", linewidth=1)
        scale = "log" if limit.property in LOGARITHMS else "linear"
        panel.set(title=plain(name), xlabel="Waste loading, wt%", yscale=scale)
    for panel in axes.flat[len(limits) :]:
        panel.set_visible(False)
    shown = f" The first {_MOST_WASTES} wastes are shown." if len(wastes) > _MOST_WASTES else ""
    figure.suptitle(
        f"Dashes: limits. Bands: margins. Dots: the recipes found.{shown}", size="medium"
    )
    figure.legend(*axes.flat[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure
