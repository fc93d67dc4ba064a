"""Calculated over measured decay heat of whole assemblies, beside SCALE 5's."""

from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.core.reference import reference_file
from afterheat.core.statistics.intervals import cluster_bootstrap
from afterheat.core.study.plots import new_figure
from afterheat.depletion.calorimetry import REFERENCE, read_calorimetry
from afterheat.depletion.heat import Z_95, estimate_heat
from afterheat.depletion.histories import C20
from afterheat.depletion.records import records_of
from afterheat.depletion.table import deplete
from benchmarks.harness import check

_SHORT = "GE-Morris and HEDL PWR"
_STEEL_CLAD = "San Onofre"
# The most that the mean may differ from one, and the largest standard deviation, in per cent.
_TARGETS = {"Clab PWR": (1.0, 1.3), "Clab BWR": (1.5, 2.6), _SHORT: (3.0, None)}
_ADMITTED = {
    "Clab PWR: mean, % from one": 3.2,
    "Clab PWR: sd, %": 1.6,
    "Clab BWR: mean, % from one": 3.2,
    "Clab BWR: sd, %": 3.9,
}
_FIRST_CORES = "GE-Morris BWR"
_WIDEST = {"Clab PWR": 6.0, "Clab BWR": 10.0}
# The file gives no uncertainties. The bias study assumes this, growing as the heat's root.
_NOISE_AT_100_W = 2.7
_TYPICAL_BURNUP = 35.0


def _measurements() -> pd.DataFrame:
    table = read_calorimetry(reference_file(REFERENCE)).dropna(subset="uranium_kg")
    subset = table["facility"] + " " + table["reactor_type"]
    return table.assign(subset=subset.replace(["GE-Morris PWR", "HEDL PWR"], _SHORT))


def c20_cycles() -> pd.DataFrame:
    """The one history of these assemblies that is at hand. Only the dates' differences count."""
    days = np.cumsum([0, *(length for cycle in C20 for length in (cycle.days, cycle.outage_days))])
    dates = pd.Timestamp("1974-01-01") + pd.to_timedelta(days, unit="D")
    return pd.DataFrame(
        ("Ringhals 2 C20", start, end, cycle.burnup_MWd_kgU, cycle.boron_ppm)
        for cycle, (start, end) in zip(C20, list(pairwise(dates))[::2], strict=True)
    ).set_axis(["assembly_id", "start", "end", "burnup_MWd_kgU", "boron_ppm"], axis=1)


def _compared(table: pd.DataFrame, cycles: pd.DataFrame | None, **options: Any) -> pd.DataFrame:
    result = deplete(table, cycles, **options)
    for code, watts in (("Afterheat", "decay_heat_W"), ("SCALE 5", "calculated_W")):
        result[code] = 100 * (result[watts] / result["measured_W"] - 1)
    return result


def calorimetry(folder: Path) -> pd.DataFrame:
    """With default cells, and typical histories for all but C20. SCALE 5 had the real ones."""
    result = _compared(_measurements(), c20_cycles())
    figure, panels = new_figure(2, 2, size=(10, 7))
    rows = []
    for axes, (subset, part) in zip(panels.flat, result.groupby("subset"), strict=True):
        for code, marker in (("Afterheat", "o"), ("SCALE 5", "x")):
            axes.scatter(part["cooling_years"], part[code], s=16, marker=marker, label=code)
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set(title=subset, xlabel="Cooling, years", ylabel="Calculated over measured heat, %")
        bias, spread = _TARGETS.get(subset, (None, None))
        for label, statistic, limits in (
            ("mean, % from one", np.mean, (bias and -bias, bias)),
            ("sd, %", lambda errors: np.std(errors, ddof=1), (None, spread)),
        ):
            rows.append(_row(f"{subset}: {label}", part, statistic, limits))
    zircaloy = result[(result["subset"] == _SHORT) & (result["reactor"] != _STEEL_CLAD)]
    rows.append(_row(f"{_SHORT} in Zircaloy: mean, % from one", zircaloy, np.mean, (None, None)))
    panels[0, 0].legend()
    figure.savefig(folder / "calorimetry.png")
    return pd.DataFrame(rows)


def _row(name: str, part: pd.DataFrame, statistic: Any, limits: tuple[Any, Any]) -> dict[str, Any]:
    errors, both = part["Afterheat"].to_numpy(), part.dropna(subset="SCALE 5")
    assemblies = part["assembly_id"].to_numpy()
    lower, upper = cluster_bootstrap(lambda rows: statistic(errors[rows]), assemblies, 0)
    return check(name, statistic(errors), *limits, _ADMITTED.get(name)) | {
        "lower_95": lower,
        "upper_95": upper,
        "rows": len(part),
        "rows_with_SCALE": len(both),
        "Afterheat_on_those": statistic(both["Afterheat"]),
        "SCALE_5": statistic(both["SCALE 5"]),
    }


def coverage(folder: Path) -> pd.DataFrame:
    """The default interval on the table as it is fetched, beside one of constant relative width."""
    table = _measurements()
    heat, measured = estimate_heat(table), table["measured_W"].to_numpy()
    lower, upper = heat.interval()
    half_width = 100 * (upper - lower) / 2
    errors = np.log(measured / heat.heat_W)
    noise = _NOISE_AT_100_W * np.sqrt(heat.heat_W / 100) / heat.heat_W
    reach = Z_95 * np.hypot(heat.sd, noise)

    def score(reach: Any, part: Any) -> float:
        return 100 * float(np.mean((2 * reach + 40 * np.maximum(np.abs(errors) - reach, 0))[part]))

    rows = []
    for subset, at in table.groupby("subset").indices.items():
        least = None if subset == _FIRST_CORES else 90
        covered, ids = 100.0 * (np.abs(errors) < reach)[at], table["assembly_id"].to_numpy()[at]
        low, high = cluster_bootstrap(partial(_mean_of, covered), ids, 0)
        noiseless = 100 * np.mean(np.abs(errors[at]) < Z_95 * heat.sd[at])
        widest = _WIDEST.get(str(subset))
        rows += [
            check(f"{subset}: covered, %", covered.mean(), least)
            | {"lower_95": low, "upper_95": high},
            check(f"{subset}: covered with no allowance for noise, %", noiseless),
            check(f"{subset}: median half-width, %", np.median(half_width[at]), high=widest),
            check(f"{subset}: under the upper end, %", 100 * np.mean((errors < reach)[at]), 90),
            check(f"{subset}: interval score, %", score(reach, at)),
            check(f"{subset}: that of the same mean width for all, %", score(reach.mean(), at)),
        ]
    return pd.DataFrame(rows)


def _mean_of(values: FloatArray, rows: Any) -> float:
    return float(values[rows].mean())


def _default_power(table: pd.DataFrame) -> FloatArray:
    return records_of(table).fuel["specific_power_W_gU"].to_numpy()


def same_residence(table: pd.DataFrame) -> pd.DataFrame:
    """As if a higher burnup came from more power, and not from more years in the core."""
    share = table["burnup_MWd_kgU"] / _TYPICAL_BURNUP
    return table.assign(specific_power_W_gU=share * _default_power(table))


def calorimetry_variants(folder: Path) -> pd.DataFrame:
    """How the comparison moves with what is not known of these assemblies."""
    table, cycles = _measurements(), c20_cycles()
    variants = {
        "no hardware": _compared(table.assign(cobalt_g_tU=0.0), cycles),
        "no axial profile": _compared(table.assign(burnup_spread=0.0), cycles),
        "neither": _compared(table.assign(cobalt_g_tU=0.0, burnup_spread=0.0), cycles),
        "JEFF yields and decay data": _compared(table, cycles, evaluation="JEFF"),
        "half the power": _compared(
            table.assign(specific_power_W_gU=_default_power(table) / 2), cycles
        ),
    }
    return pd.DataFrame(
        check(f"{variant}, {subset}: mean, % from one", errors.mean()) | {"sd": errors.std()}
        for variant, result in variants.items()
        for subset, errors in result.groupby("subset")["Afterheat"]
    )
