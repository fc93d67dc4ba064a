"""Calculated over measured decay heat of whole assemblies, beside SCALE 5's."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.reference import reference_file
from afterheat.core.statistics.intervals import cluster_bootstrap
from afterheat.core.study.plots import new_figure
from afterheat.depletion.calorimetry import REFERENCE, read_calorimetry
from afterheat.depletion.designs import TYPICAL
from afterheat.depletion.histories import C20
from afterheat.depletion.table import deplete
from benchmarks.harness import check

_SHORT = "GE-Morris and HEDL PWR"
_STEEL_CLAD = "San Onofre"
# The most that the mean may differ from one, and the largest standard deviation, in per cent.
_TARGETS = {"Clab PWR": (1.0, 1.3), "Clab BWR": (1.5, 2.6), _SHORT: (3.0, None)}
_KNOWN_MISSES = ("Clab BWR: sd, %", f"{_SHORT}: mean, % from one")
# Assumed: typical of assemblies with Inconel grids.
_COBALT_G_TU = {"PWR": 75.0, "BWR": 24.0}
_TYPICAL_BURNUP = 35.0
# Assumed: each zone's share of the length, and its burnup over the mean.
_AXIAL_ZONES = ((0.2, 0.68), (0.8, 1.08))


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
    return check(name, statistic(errors), *limits, name in _KNOWN_MISSES) | {
        "lower_95": lower,
        "upper_95": upper,
        "rows": len(part),
        "rows_with_SCALE": len(both),
        "Afterheat_on_those": statistic(both["Afterheat"]),
        "SCALE_5": statistic(both["SCALE 5"]),
    }


def _typical_power(table: pd.DataFrame) -> pd.Series:
    return table["reactor_type"].map(lambda kind: TYPICAL[kind].specific_power_W_gU)


def same_residence(table: pd.DataFrame) -> pd.DataFrame:
    """As if a higher burnup came from more power, and not from more years in the core."""
    share = table["burnup_MWd_kgU"] / _TYPICAL_BURNUP
    return table.assign(specific_power_W_gU=share * _typical_power(table))


def _with_axial_profile(table: pd.DataFrame) -> pd.DataFrame:
    def errors(peaking: float) -> pd.Series:
        burnup, power = peaking * table["burnup_MWd_kgU"], peaking * _typical_power(table)
        part = table.assign(burnup_MWd_kgU=burnup, specific_power_W_gU=power)
        return _compared(part, None)["Afterheat"]

    mean = sum(length * errors(peaking) for length, peaking in _AXIAL_ZONES)
    return table.assign(Afterheat=np.asarray(mean))


def calorimetry_variants(folder: Path) -> pd.DataFrame:
    """How the comparison moves with what is not known of these assemblies."""
    table, cycles = _measurements(), c20_cycles()
    untargeted = ~table["subset"].isin(list(_TARGETS))
    table, others = table[~untargeted], table[untargeted]
    boiling = table["reactor_type"] == "BWR"
    variants = {
        "typical history for C20 too": _compared(table, None),
        "JEFF yields and decay data": _compared(table, cycles, evaluation="JEFF"),
        "cobalt in the hardware": _compared(
            table.assign(cobalt_g_tU=table["reactor_type"].map(_COBALT_G_TU)), cycles
        ),
        "a fifth more power": _compared(
            table.assign(specific_power_W_gU=1.2 * _typical_power(table)), cycles
        ),
        "the same time in the core": _compared(same_residence(table), cycles),
        "an axial profile": _with_axial_profile(table),
        "void of 0.3": _compared(table[boiling].assign(void_fraction=0.3), None),
        "half the power": _compared(
            others.assign(specific_power_W_gU=_typical_power(others) / 2), None
        ),
    }
    return pd.DataFrame(
        check(f"{variant}, {subset}: mean, % from one", errors.mean()) | {"sd": errors.std()}
        for variant, result in variants.items()
        for subset, errors in result.groupby("subset")["Afterheat"]
    )
