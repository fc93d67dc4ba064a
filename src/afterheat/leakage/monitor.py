"""`afterheat leak-rate`: logs in; a table, the events and a figure out."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from afterheat.core.errors import InputError, source_of
from afterheat.core.messages import say
from afterheat.core.outputs import OutputFolder
from afterheat.core.tables import ColumnMap, as_table, write_table
from afterheat.leakage.analysis import Analysis, analyse_in_turn, event_table, verdict
from afterheat.leakage.mass import SUDDEN_LOSS
from afterheat.leakage.schemas import LINEAR_LOWER, LINEAR_UPPER, LOWER, RATE, UPPER, log_schema
from afterheat.leakage.settings import Plant

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EVENTS, _FIGURE = "events.csv", "leak_rate.png"
_EVENTS_SAID = 20
_RATE_LABEL = "Leak rate at 60 hPa (Nm³/h)"
_MARKED_DAYS = 120


def leak_rate(
    log: pd.DataFrame | Path | str,
    plant: Plant,
    history: Iterable[pd.DataFrame | Path | str] = (),
    *,
    columns: ColumnMap = None,
    report: Path | str | None = None,
) -> pd.DataFrame:
    """Estimate a containment's leak rate from its monitoring log, day by day.

    Parameters
    ----------
    log : data frame or file
        `time`, the absolute pressures inside and outside (hPa), the metered inflow (Nm3/h),
        thermometers (°C), and dew points (°C) or relative humidities (%).
    plant : Settings
        The `leakage` block, with `free_volume_m3` and `limit_Nm3_h`.
    history : list of data frames or files
        The same plant's earlier logs, oldest first.
    columns : dict or file, optional
        From your headers to Afterheat's.
    report : folder, optional
        Where to write `events.csv` and `leak_rate.png`.

    Returns
    -------
    data frame
        A row for each day, from the log up to that day's end: the outward leak at 60 hPa as
        `leak_rate_Nm3_h`, its 95% interval as `_lower` and `_upper`, and the `status` against the
        limit with its `reason`. `status_if_linear` is the earlier answer that the plant's
        assumption of a linear, symmetric leak allows.
    """
    folder = None
    if report is not None:
        folder = OutputFolder(Path(report), (_EVENTS, _FIGURE), _made_without_manifest)
    with folder.reserved() if folder else nullcontext():
        *earlier, last = (as_table(table, log_schema(plant), columns) for table in (*history, log))
    for table in earlier:
        if table.equals(last):
            raise InputError(
                f"The history ({source_of(table)}) is the log itself, which would be counted twice."
            )
    analysis = analyse_in_turn([*earlier, last], plant)[-1]
    if folder:
        _write_report(analysis, folder)
    return analysis.days.reset_index()


def log_figure(analysis: Analysis, true_Nm3_h: float | None = None) -> Figure:
    """The pressure difference, the mass curve, and each day's estimate with its interval."""
    from afterheat.core.study.plots import COLORS, new_figure

    figure, (pressure, mass, leak) = new_figure(3, size=(8, 8), sharex=True)
    curve, days, limit = analysis.curve, analysis.days, analysis.limit_Nm3_h
    elapsed = curve.hours / 24
    breaks = 1 + np.flatnonzero(np.diff(curve.hours) > 3 * curve.step_hours)
    balance = curve.balance_Nm3 - curve.released_Nm3
    balance = np.where(curve.disturbed, np.nan, balance - balance[0])
    for axes, values in ((pressure, curve.difference_hPa), (mass, balance)):
        axes.plot(np.insert(elapsed, breaks, np.nan), np.insert(values, breaks, np.nan), lw=1)
    losses = ("venting", SUDDEN_LOSS)
    if vents := [event.start / 24 for event in analysis.events if event.kind in losses]:
        whole_height = mass.get_xaxis_transform()
        mass.vlines(
            vents, 0, 1, COLORS[4], ":", transform=whole_height, label="venting or sudden loss"
        )
        mass.legend()
    pressure.set_ylabel("Inside minus outside (hPa)")
    mass.set_ylabel("Dry air held, less what was\nmetered in or vented (Nm³)")
    top = max(2 * limit, 1.3 * days[RATE].max())
    for bounds, label in (
        ((LOWER, UPPER), "95% interval"),
        ((LINEAR_LOWER, LINEAR_UPPER), "if linear"),
    ):
        lower, upper = (days[name].clip(upper=top) for name in bounds)
        shade = 0.15 if bounds[0] == LOWER else 0.3
        leak.fill_between(days.index, lower, upper, color=COLORS[0], lw=0, alpha=shade, label=label)
    for status, color in {"below": COLORS[2], "unknown": COLORS[6], "above": COLORS[1]}.items():
        if len(called := days.loc[days["status"] == status, RATE]):
            size = 6 if len(days) < _MARKED_DAYS else 2
            leak.plot(called.index, called, "o", color=color, ms=size, label=status)
    leak.axhline(limit, color=COLORS[1], ls="--", lw=1, label="limit")
    if true_Nm3_h is not None:
        leak.axhline(true_Nm3_h, color="black", lw=1, label="true leak")
    leak.set(xlabel="Days since the log began", ylabel=_RATE_LABEL, ylim=(0, top))
    figure.legend(*leak.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _made_without_manifest(folder: Path) -> list[Path]:
    """Releases up to 0.2 listed no files. Theirs are known by the events' header."""
    events = folder / _EVENTS
    ours = events.is_file() and events.read_bytes().startswith(b"day,start,end,kind,detail\n")
    return [events, folder / _FIGURE] if ours else []


def _write_report(analysis: Analysis, folder: OutputFolder) -> None:
    events = event_table(analysis)
    with folder.replacing() as fresh:
        write_table(events, fresh / _EVENTS)
        log_figure(analysis).savefig(fresh / _FIGURE)
    for event in events.head(_EVENTS_SAID).to_dict("records"):
        say("Day {day}, {start:%Y-%m-%d %H:%M}, {kind}: {detail}".format_map(event))
    say(f"The figure and {len(events)} event(s) are in {folder.path}.")
    say(verdict(analysis))
