"""The study's figures, and `leak-rate`'s."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from afterheat.core.study.plots import COLORS, new_figure
from afterheat.leakage.monitor import Analysis
from afterheat.leakage.schemas import LOWER, RATE, UPPER

_RATE_LABEL = "Leak rate at 60 hPa (Nm³/h)"
_STATUS_COLORS = {"below": COLORS[2], "unknown": COLORS[6], "above": COLORS[1]}
_MARKED_DAYS = 120


def log_figure(analysis: Analysis, true_Nm3_h: float | None = None) -> Figure:
    """The pressure difference, the mass curve, and each day's estimate with its interval."""
    figure, (pressure, mass, leak) = new_figure(3, size=(8, 8), sharex=True)
    curve, days, limit = analysis.curve, analysis.days, analysis.limit_Nm3_h
    elapsed = curve.hours / 24
    breaks = 1 + np.flatnonzero(np.diff(curve.hours) > 3 * curve.step_hours)
    balance = curve.balance_Nm3 - curve.released_Nm3
    balance = np.where(curve.disturbed, np.nan, balance - balance[0])
    for axes, values in ((pressure, curve.difference_hPa), (mass, balance)):
        axes.plot(np.insert(elapsed, breaks, np.nan), np.insert(values, breaks, np.nan), lw=1)
    if vents := [event.start / 24 for event in analysis.events if event.kind == "venting"]:
        whole_height = mass.get_xaxis_transform()
        mass.vlines(vents, 0, 1, COLORS[4], ":", transform=whole_height, label="venting")
        mass.legend(loc="upper left")
    pressure.set_ylabel("Inside minus outside (hPa)")
    mass.set_ylabel("Dry air held, less what was\nmetered in or vented (Nm³)")
    leak.fill_between(days.index, days[LOWER], days[UPPER], alpha=0.25, label="95% interval")
    for status, color in _STATUS_COLORS.items():
        if len(called := days.loc[days["status"] == status, RATE]):
            size = 6 if len(days) < _MARKED_DAYS else 2
            leak.plot(called.index, called, "o", color=color, ms=size, label=status)
    leak.axhline(limit, color=COLORS[1], ls="--", lw=1, label="limit")
    if true_Nm3_h is not None:
        leak.axhline(true_Nm3_h, color="black", lw=1, label="true leak")
    top = max(2 * limit, 1.3 * days[RATE].max(), 1.1 * days[UPPER].median())
    leak.set(xlabel="Days since the log began", ylabel=_RATE_LABEL, ylim=(0, top))
    figure.legend(*leak.get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure


def error_by_day(answers: pd.DataFrame, last_day: int) -> Figure:
    """Each method's RMSE as the days pass."""
    figure, axes = new_figure(size=(8, 4))
    answers = answers[answers["day"] <= last_day]
    squares = (answers[RATE] - answers["reference"]) ** 2
    for method, own in squares.groupby(answers["method"].to_numpy(), sort=False):
        by_day = own.groupby(answers.loc[own.index, "day"]).mean() ** 0.5
        axes.plot(by_day.index, by_day, "o-", ms=4, label=method)
    axes.set(xlabel="Day of the start-up", ylabel="RMSE (Nm³/h)", ylim=(0, None))
    figure.legend(loc="outside right upper")
    return figure


def first_day(answers: pd.DataFrame, methods: list[str], reference: str) -> Figure:
    """Day 1's estimates against the reference, a panel for each method."""
    figure, panels = new_figure(1, len(methods), sharex=True, sharey=True)
    for axes, method in zip(panels, methods, strict=True):
        rows = answers[(answers["method"] == method) & (answers["day"] == 1)]
        axes.plot(rows["reference"], rows[RATE], "o", ms=3)
        axes.axline((0, 0), slope=1, color=COLORS[6], lw=1)
        axes.set(title=method, xlabel=f"{reference.capitalize()} (Nm³/h)")
    panels[0].set_ylabel("Estimate after one day (Nm³/h)")
    return figure


def training_curves(curves: dict[str, dict[str, list[float]]]) -> Figure:
    """The CNN's loss on its training and test days, a panel for each split."""
    figure, panels = new_figure(1, len(curves), sharey=True)
    for axes, (split, curve) in zip(panels, curves.items(), strict=True):
        for name, label in (("train_loss", "training days"), ("validation_loss", "test days")):
            axes.semilogy(1 + np.arange(len(curve[name])), curve[name], label=label)
        axes.set(title=f"Split by {split}", xlabel="Epoch")
    panels[0].set_ylabel("Mean squared error on labels (Nm³/h)²")
    panels[0].legend()
    return figure
