"""A pressure test's figure and page."""

from base64 import b64encode
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from afterheat.core.messages import say
from afterheat.core.outputs import OutputFolder
from afterheat.core.results.report import render
from afterheat.core.study.plots import COLORS, new_figure
from afterheat.leakage.air import KELVIN
from afterheat.leakage.clock import Event
from afterheat.leakage.mass_point import (
    LEAK,
    STABILISATION,
    TEST,
    UPPER,
    VERIFICATION,
)
from afterheat.leakage.settings import PressureTestSettings


@dataclass(frozen=True)
class PressureTest:
    """`readings` has a row for each usable reading, and `results` one for each hour."""

    source: str
    settings: PressureTestSettings
    readings: pd.DataFrame
    results: pd.DataFrame
    events: list[Event]


def write_report(test: PressureTest, folder: OutputFolder) -> None:
    last = test.results.iloc[-1]
    answer = (
        f"Status: {last['status']}. After {last['test_hours']:.1f} hours the leak is "
        f"{last[LEAK]:.4f} wt% a day, with a 95% upper limit of {last[UPPER]:.4f}. {last['reason']}"
    )
    methods = pd.DataFrame(
        [
            ("Mass point, allowing for correlated errors", last[LEAK], last[UPPER]),
            ("Mass point, standard limit", last[LEAK], last["standard_upper_wt_pct_day"]),
            ("Total time", last["total_time_wt_pct_day"], last["total_time_upper_wt_pct_day"]),
        ],
        columns=["Method", "Leak, wt% a day", "One-sided 95% upper limit"],
    )
    phases = test.readings.groupby("phase", sort=False)["time"].agg(["first", "last", "size"])
    phases = phases.reset_index().set_axis(["Phase", "From", "To", "Readings"], axis=1)
    with folder.replacing() as fresh:
        page, picture = (fresh / name for name in folder.names)
        _figure(test).savefig(picture)
        image = b64encode(picture.read_bytes()).decode()
        shown = {"answer": answer, "methods": methods, "phases": phases, "last": last}
        text = render("leak_test.html", "afterheat.leakage", test=test, image=image, **shown)
        page.write_text(text, encoding="utf-8")
    say(f"The figure and the report are in {folder.path}.")
    say(answer)


def _figure(test: PressureTest) -> Figure:
    """The mean temperature, the mass with its lines, and the leak as the test goes on."""
    figure, (temperature, mass, leak) = new_figure(3, size=(8, 8), sharex=True)
    first = test.readings[test.readings["phase"] == TEST].iloc[0]
    for phase, color in {
        STABILISATION: COLORS[6],
        TEST: COLORS[0],
        VERIFICATION: COLORS[4],
    }.items():
        if len(rows := test.readings[test.readings["phase"] == phase]):
            hours, pct = rows["hours"] - first["hours"], 100 * (rows["mass"] / first["mass"] - 1)
            temperature.plot(hours, rows["kelvin"] - KELVIN, color=color, label=phase)
            mass.plot(hours, pct, ".", color=color, ms=3)
            if phase != STABILISATION and len(rows) > 1:
                mass.plot(hours, np.polyval(np.polyfit(hours, pct, 1), hours), color="black", lw=1)
    temperature.set_ylabel("Mean temperature (°C)")
    temperature.legend()
    mass.set_ylabel("Dry air, change since\nthe test began (wt%)")
    rows = test.results[test.results["phase"] == TEST]
    lines = {
        LEAK: "mass point",
        UPPER: "upper limit",
        "standard_upper_wt_pct_day": "standard limit",
    }
    for (name, label), style in zip(lines.items(), ("o-", "-", ":"), strict=True):
        leak.plot(rows["test_hours"], rows[name], style, color=COLORS[0], ms=3, label=label)
    allowed, share = test.settings.limit_wt_pct_day or 0, test.settings.acceptance_share
    leak.axhline(allowed, color=COLORS[1], lw=1, label="allowed")
    leak.axhline(share * allowed, color=COLORS[1], ls="--", lw=1, label=f"{share:g} of that")
    span = (min(0, 1.5 * rows[LEAK].iloc[-1]), 1.5 * max(allowed, rows[LEAK].iloc[-1]))
    leak.set(xlabel="Hours since the test began", ylabel="Leak (wt% a day)", ylim=span)
    figure.legend(*leak.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure
