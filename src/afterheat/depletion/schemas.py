"""The tables that describe assemblies. Importing them loads none of the physics."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from afterheat.core.errors import refuse
from afterheat.core.tables import Column, Schema
from afterheat.depletion.designs import DESIGNS, PLUTONIUM_VECTOR
from afterheat.depletion.limits import MORE_RANGES, MOST_BURNUP_PER_FISSILE_WT_PCT, RANGES

_HINTS = {
    "enrichment_wt_pct": "Give U-235 in weight per cent of the uranium, such as 3.2",
    "burnup_MWd_kgU": "The unit is MWd/kgU, or GWd/tU: divide MWd/tU by 1,000",
    "cooling_years": "The unit is years since the end of irradiation",
    "specific_power_W_gU": "The unit is W/gU, or MW/tU, such as 30",
    "fuel_temperature_K": "The unit is kelvin, for the fuel at power, such as 900",
    "void_fraction": "Give a fraction, such as 0.4, not per cent",
    "fuel_density_g_cm3": "The unit is g/cm³ of UO2, such as 10.3",
    "plutonium_wt_pct": "Give the fresh fuel's plutonium in weight per cent of its heavy metal",
    "burnup_spread": "Give a relative standard deviation, such as 0.15",
    **dict.fromkeys(("pellet_diameter_mm", "rod_diameter_mm", "pitch_mm"), "Give one rod's, in mm"),
}
_ALIASES = {
    "enrichment_wt_pct": ("initial_enrichment_wt_pct", "U235_enrichment_wt_pct"),
    "burnup_MWd_kgU": ("discharge_burnup_MWd_kgU", "average_burnup_MWd_kgU"),
    "cooling_years": ("cooling_time_years",),
    "plutonium_wt_pct": ("Pu_wt_pct", "Pu_content_wt_pct", "plutonium_content_wt_pct"),
    "uranium_kg": ("initial_U_kg", "initial_uranium_kg", "uranium_mass_kg", "U_mass_kg"),
    "heavy_metal_kg": ("initial_HM_kg", "initial_heavy_metal_kg"),
    "plutonium_kg": ("Pu_kg", "initial_Pu_kg", "initial_plutonium_kg"),
    "gadolinia_rods": ("Gd_rods",),
    "fuel_design": ("design", "assembly_design", "assembly_type"),
    "blanket": ("blankets", "axial_blanket"),
    "insert": ("inserts", "insert_type"),
}
# Tighter than the model's own: in a power reactor a lower value is a slip of unit.
_LOWEST = {"burnup_MWd_kgU": 0.1, "specific_power_W_gU": 1.0, "fuel_temperature_K": 550.0}
_REQUIRED = ("enrichment_wt_pct", "burnup_MWd_kgU", "cooling_years")
_PLUTONIUM_CONTENT = re.compile(r"(?!.*\d{3})(.*[\W_])?(pu|plutonium|mox)([\W_].*)?", re.I)


def _optional(name: str, low: float, high: float, hint: str) -> Column:
    aliases = _ALIASES.get(name, ())
    return Column(name, required=False, blank=True, low=low, high=high, hint=hint, aliases=aliases)


def _ranged(name: str) -> Column:
    low, high = (RANGES | MORE_RANGES)[name]
    column = _optional(name, _LOWEST.get(name, low), high, _HINTS.get(name, ""))
    return replace(column, required=True, blank=False) if name in _REQUIRED else column


def _text(name: str) -> Column:
    return Column(name, "text", required=False, blank=True, aliases=_ALIASES.get(name, ()))


def _initial_plutonium(header: str) -> Column | None:
    """Passing over a column such as `Pu_fissile` would treat MOX as uranium fuel."""
    if not _PLUTONIUM_CONTENT.fullmatch(header) or re.search(r"_k?g(_|$)", header):
        return None
    hint = (
        "`afterheat deplete` takes MOX by its plutonium_wt_pct. If this is not the fresh fuel's "
        "plutonium, rename the column"
    )
    return Column(header, required=False, blank=True, high=0, hint=hint)


def _plutonium_in_records(header: str) -> Column | None:
    """A result such as `Pu239_g_tU` is not the fresh fuel's `Pu239_wt_pct` in another unit."""
    if header.removesuffix("_g_tU") in PLUTONIUM_VECTOR and header.endswith("_g_tU"):
        return Column(header, required=False, blank=True)
    return _initial_plutonium(header)


# Uranium fuel of a named lattice, in which every value must be within the model's range.
ASSEMBLIES = Schema(
    "assemblies",
    (
        _text("assembly_id"),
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

VECTOR_COLUMNS = {f"{name}_wt_pct": name for name in PLUTONIUM_VECTOR}
# The numbers of a plant's records, with the limits that `records` applies row by row.
NUMBERS = (
    *(column for column in ASSEMBLIES.columns if column.kind == "number"),
    *map(_ranged, MORE_RANGES),
    *(_optional(name, 0, 100, "Give weight per cent of the plutonium") for name in VECTOR_COLUMNS),
    _optional("heavy_metal_kg", 1, 1000, "Give one assembly's initial heavy metal, in kg"),
    _optional("plutonium_kg", 0, 150, "Give one assembly's initial plutonium, in kg"),
    _optional("gadolinia_rods", 0, 60, "Give the number of rods that hold gadolinia"),
    _optional("insert_heat_W", 0, 5000, "Give the insert's own heat, in W"),
)

# A plant's records. A cell that is empty or out of range stops its own row only.
RECORDS = Schema(
    "assemblies",
    (
        _text("assembly_id"),
        Column("reactor_type", "text", blank=True),
        *map(_text, ("lattice", "fuel_design", "fuel_type", "blanket", "insert")),
        Column("discharge_date", "time", required=False, blank=True),
        *(
            replace(c, required=c.name in _REQUIRED[:2], blank=True, low=None, high=None)
            for c in NUMBERS
        ),
    ),
    match=_plutonium_in_records,
    max_rows=ASSEMBLIES.max_rows,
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
    """Refuse what no single column of a checked `ASSEMBLIES` table shows, and MOX."""
    for mask, column, cause in mismatches(table):
        refuse(table, mask, column, cause)
    for column, mox in naming_mox(table).items():
        refuse(table, mox, str(column), "names MOX, which only `afterheat deplete` covers")


def mismatches(table: pd.DataFrame) -> Iterator[tuple[pd.Series, str, str]]:
    """The rows whose columns do not go together, with the column to blame and the cause."""
    for kind, designs in DESIGNS.items():
        foreign = (table["reactor_type"] == kind) & ~table["lattice"].isin(list(designs))
        yield foreign, "lattice", f"is not a {kind} lattice: {', '.join(designs)}"
    for kind, column in (("PWR", "void_fraction"), ("BWR", "boron_ppm")):
        if column in table:
            mixed_up = (table["reactor_type"] == kind) & (table[column] > 0)
            yield mixed_up, column, f"is above zero in a {kind}. Leave it empty"
    # Some three fifths of reactor-grade plutonium are fissile.
    fissile = table["enrichment_wt_pct"] + 0.6 * np.nan_to_num(table.get("plutonium_wt_pct", 0.0))
    cause = (
        "is far beyond what fuel of this enrichment can reach. If the fuel is MOX, give its "
        "plutonium_wt_pct"
    )
    beyond = table["burnup_MWd_kgU"] > MOST_BURNUP_PER_FISSILE_WT_PCT * fissile
    yield beyond, "burnup_MWd_kgU", cause


def naming_mox(table: pd.DataFrame) -> pd.DataFrame:
    """Which cells of the table's text columns name MOX, but for an earlier result's reasons."""
    text = table.filter(regex="^(?!left_empty)").select_dtypes(["object", "str", "category"])
    word = r"(?i)(?:^|[^a-z])(?:mox|mixed.oxide|puo2|u.?pu)(?:[^a-z]|$)"
    return text.apply(lambda cells: cells.astype("str").str.contains(word, na=False))
