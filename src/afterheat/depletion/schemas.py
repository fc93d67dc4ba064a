"""The tables that describe assemblies. Importing them loads none of the physics."""

import re

import pandas as pd

from afterheat.core.errors import refuse
from afterheat.core.tables import Column, Schema
from afterheat.depletion.designs import DESIGNS
from afterheat.depletion.limits import RANGES

_HINTS = {
    "enrichment_wt_pct": "Give U-235 in weight per cent, such as 3.2. MOX is not modelled",
    "burnup_MWd_kgU": "The unit is MWd/kgU, or GWd/tU: divide MWd/tU by 1,000",
    "cooling_years": "The unit is years since the end of irradiation",
    "specific_power_W_gU": "The unit is W/gU, or MW/tU, such as 30",
    "fuel_temperature_K": "The unit is kelvin, for the fuel at power, such as 900",
    "void_fraction": "Give a fraction, such as 0.4, not per cent",
    "fuel_density_g_cm3": "The unit is g/cm³ of UO2, such as 10.3",
    **dict.fromkeys(("pellet_diameter_mm", "rod_diameter_mm", "pitch_mm"), "Give one rod's, in mm"),
}
# Tighter than the model's own: in a power reactor a lower value is a slip of unit.
_LOWEST = {"burnup_MWd_kgU": 0.1, "specific_power_W_gU": 1.0, "fuel_temperature_K": 550.0}
_REQUIRED = ("enrichment_wt_pct", "burnup_MWd_kgU", "cooling_years")
_PLUTONIUM_CONTENT = re.compile(r"(?!.*\d{3})(.*[\W_])?(pu|plutonium|mox)([\W_].*)?", re.I)


def _ranged(name: str) -> Column:
    low, high = RANGES[name]
    required, hint = name in _REQUIRED, _HINTS.get(name, "")
    return Column(name, "number", required, not required, _LOWEST.get(name, low), high, hint=hint)


def _initial_plutonium(header: str) -> Column | None:
    """Passing over a column such as `Pu_wt_pct` would treat MOX as uranium fuel."""
    if not _PLUTONIUM_CONTENT.fullmatch(header) or re.search(r"_k?g(_|$)", header):
        return None
    hint = "MOX is not modelled. If this is not the fresh fuel's plutonium, rename the column"
    return Column(header, required=False, blank=True, high=0, hint=hint)


def _optional(name: str, low: float, high: float, hint: str) -> Column:
    return Column(name, required=False, blank=True, low=low, high=high, hint=hint)


ASSEMBLIES = Schema(
    "assemblies",
    (
        Column("assembly_id", "text", required=False, blank=True),
        Column("reactor_type", "text", choices=tuple(DESIGNS)),
        Column(
            "lattice", "text", choices=tuple(name for kind in DESIGNS.values() for name in kind)
        ),
        *map(_ranged, RANGES),
        _optional("uranium_kg", 1, 1000, "Give one assembly's initial uranium, in kg"),
    ),
    match=_initial_plutonium,
    max_rows=500_000,
)

CYCLES = Schema(
    "cycles",
    (
        Column("assembly_id", "text"),
        Column("start", "time"),
        Column("end", "time"),
        Column("burnup_MWd_kgU", low=0, high=80, hint=_HINTS["burnup_MWd_kgU"]),
        _ranged("boron_ppm"),
    ),
)

_WATTS = "Give the whole assembly's heat, in W"
BENCHMARKS = Schema(
    "benchmarks",
    (
        *ASSEMBLIES.columns,
        Column("measured_W", low=1, high=50_000, hint=_WATTS),
        _optional("calculated_W", 1, 50_000, _WATTS),
        _optional("measurement_sd_W", 0, 5_000, "Give one standard deviation, in W"),
        Column("facility", "text", required=False, blank=True),
    ),
    match=_initial_plutonium,
)


def check_combinations(table: pd.DataFrame) -> None:
    """Refuse what no single column of a checked assemblies table shows, and MOX."""
    for kind, designs in DESIGNS.items():
        foreign = (table["reactor_type"] == kind) & ~table["lattice"].isin(list(designs))
        refuse(table, foreign, "lattice", f"is not a {kind} lattice: {', '.join(designs)}")
    for kind, column in (("PWR", "void_fraction"), ("BWR", "boron_ppm")):
        if column in table:
            mixed_up = (table["reactor_type"] == kind) & (table[column] > 0)
            refuse(table, mixed_up, column, f"is above zero in a {kind}. Leave it empty")
    for column in table.select_dtypes(["object", "str", "category"]):
        mox = table[column].astype("str").str.contains(r"(?i)(?:^|[^a-z])mox(?:[^a-z]|$)", na=False)
        refuse(table, mox, column, "names MOX, and the depletion model covers uranium fuel only")
