"""From a plant's records to the depletion model's inputs. This loads none of the physics.

What a row leaves unsaid gets a typical value, and is noted, so that the interval can allow for it.
"""

import datetime
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from afterheat.core.errors import InputError, refuse, source_of
from afterheat.core.tables import Column, ColumnMap, Schema, as_table, check_table
from afterheat.depletion import designs
from afterheat.depletion.designs import DESIGNS, PLUTONIUM_VECTOR, TYPICAL
from afterheat.depletion.faults import Faults
from afterheat.depletion.histories import Cycle, History
from afterheat.depletion.limits import LOWEST_MOX_ENRICHMENT_WT_PCT, MORE_RANGES, RANGES
from afterheat.depletion.schemas import (
    CYCLES,
    NUMBERS,
    RECORDS,
    VECTOR_COLUMNS,
    mismatches,
    naming_mox,
)

Table: TypeAlias = pd.DataFrame | Path | str
Date: TypeAlias = str | datetime.date | None
# Whether the rows' discharges must be past, may be still to come, or need not be given at all.
Discharges: TypeAlias = Literal["past", "any", "unused"]

DAY = pd.Timedelta(days=1)
YEAR = 365.25 * DAY
_BURNUP_ROUNDING = 0.01
# Reprocessed uranium holds U-236, which breeds much more Pu-238.
_OTHER_FUELS = r"\b(?:th|tho2|thori\w+|eru|ure|rep\W?u|reprocessed|metal\w*|remix)\b"
_GEOMETRY = {
    "pellet_diameter_mm": "pellet_diameter",
    "rod_diameter_mm": "rod_diameter",
    "pitch_mm": "pitch",
}
# The column that tells each thing which a row may leave unsaid.
_TOLD_BY = {
    "power": "specific_power_W_gU",
    "outages": "outage_days",
    "fuel_temperature": "fuel_temperature_K",
    "hardware": "cobalt_g_tU",
    "axial_profile": "burnup_spread",
    "gadolinia": "gadolinia_rods",
    "blanket": "blanket",
}


@dataclass(frozen=True)
class Records:
    """A table of assemblies, ready for the model. All is by position, on one index."""

    table: pd.DataFrame  # the user's, checked
    fuel: pd.DataFrame  # every input, with defaults in place
    unsaid: pd.DataFrame  # of booleans
    cycles: dict[str, History]  # by assembly_id; boron is NaN where none is given
    faults: Faults


def read_records(
    assemblies: Table,
    cycles: Table | None = None,
    on: Date = None,
    columns: ColumnMap = None,
    discharges: Discharges = "past",
) -> Records:
    """Read and check a user's tables."""
    table = as_table(assemblies, RECORDS, columns)
    dated = None if cycles is None else as_table(cycles, CYCLES, columns)
    records = records_of(table, dated, on, discharges)
    records.faults.refuse_if_hopeless()
    return records


def records_of(
    table: pd.DataFrame,
    cycles: pd.DataFrame | None = None,
    on: Date = None,
    discharges: Discharges = "past",
) -> Records:
    """As `read_records`, for tables that are checked already. No row's fault is raised."""
    absent = {c.name: c.kind for c in RECORDS.columns if c.name not in table}
    empty = {"number": float, "text": "str", "time": "datetime64[us]"}
    given = table.assign(**{n: pd.Series(None, table.index, empty[k]) for n, k in absent.items()})
    given["reactor_type"] = given["reactor_type"].str.upper()
    faults = Faults(given)
    for name in ("reactor_type", "enrichment_wt_pct", "burnup_MWd_kgU"):
        faults.add(given[name].isna(), name, "the cell has no value", mistake=False)
    other = ~given["reactor_type"].isin(list(DESIGNS))
    faults.add(other, "reactor_type", f"is not one of {', '.join(DESIGNS)}", mistake=False)

    unmodelled = given["fuel_type"].str.contains(_OTHER_FUELS, case=False)
    faults.add(unmodelled, "fuel_type", "is neither UO2 of fresh uranium nor MOX", mistake=False)

    fuel = given[[column.name for column in NUMBERS]].copy()
    fuel[["assembly_id", "reactor_type"]] = given[["assembly_id", "reactor_type"]]
    unsaid = pd.DataFrame({thing: given[column].isna() for thing, column in _TOLD_BY.items()})
    _check_ranges(given, faults)
    _read_plutonium(given, fuel, unsaid, faults)
    _read_design(given, fuel, unsaid, faults)
    _read_inserts(given, fuel, faults)

    histories, shutdown = ({}, None) if cycles is None else _read_cycles(given, cycles, faults)
    fuel["from_cycles"] = given["assembly_id"].isin(list(histories))
    unsaid.insert(0, "history", ~fuel["from_cycles"])
    unsaid.loc[fuel["from_cycles"], ["power", "outages"]] = False
    borated = [name for name, its in histories.items() if not np.isnan(its[-1].boron_ppm)]
    unsaid["moderation"] = given["boron_ppm"].isna() & ~given["assembly_id"].isin(borated)
    unsaid.loc[given["reactor_type"] == "BWR", "moderation"] = given["void_fraction"].isna()
    if discharges != "unused":
        fuel["cooling_years"] = _read_cooling(given, on, shutdown, faults)
    if discharges == "past":
        faults.add(fuel["cooling_years"] < 0, "discharge_date", f"is after {on}", mistake=False)
    _fill_in(fuel, faults)
    return Records(table, fuel, unsaid, histories, faults)


def date_of(on: str | datetime.date) -> pd.Timestamp:
    """A date, read as one in a table would be."""
    try:
        schema = Schema("dates", (Column("on", "time"),))
        return check_table(pd.DataFrame({"on": [str(on)]}), schema)["on"].iloc[0]
    except InputError as error:
        raise InputError(f"{on!r} is not a clear date. Write it as 2030-06-30.") from error


def cooling_on(table: pd.DataFrame, on: Date) -> pd.Series:
    """Each row's years of cooling: from `discharge_date` to `on`, or else its `cooling_years`.

    A row that gives both is refused if they contradict each other.
    """
    years = table.get("cooling_years", pd.Series(np.nan, table.index))
    dates = table.get("discharge_date", pd.Series(None, table.index, "datetime64[us]"))
    if dates.isna().all() and (on is not None or years.isna().all()):
        need = "discharge_date, to count from with --on"
        if on is None:
            need = "cooling_years, or discharge_date with --on DATE"
        raise InputError(f"{source_of(table)} needs a column {need}.")
    if on is None and years.isna().all():
        raise InputError(
            f"{source_of(table)} has discharge dates and no cooling_years. Add --on DATE, the day "
            "for which you want the heat."
        )
    elapsed = ((pd.Timestamp.now() if on is None else date_of(on)) - dates) / YEAR
    rounding = np.where(years == years.round(), 0.51, 0.06)
    if on is None:
        cause = (
            "contradicts discharge_date, since that many years have not yet passed. Keep one of "
            "the two columns, and give --on DATE if it is the date"
        )
        refuse(table, years - elapsed > rounding, "cooling_years", cause)
        return years
    cause = f"contradicts the time from discharge_date to {on}. Keep one of the two columns"
    refuse(table, (years - elapsed).abs() > rounding, "cooling_years", cause)
    return elapsed.fillna(years)


def _read_cooling(
    given: pd.DataFrame, on: Date, shutdown: pd.Series | None, faults: Faults
) -> pd.Series:
    """Fuel cools from the end of its last cycle, which may be well before its discharge."""
    if shutdown is not None:
        cause = "is before the end of this assembly's last cycle"
        faults.add(given["discharge_date"] < shutdown - DAY, "discharge_date", cause)
    if shutdown is None or on is None:
        years = cooling_on(given, on)
    else:
        dated = given.assign(discharge_date=given["discharge_date"].fillna(shutdown))
        years = ((date_of(on) - shutdown) / YEAR).fillna(cooling_on(dated, on))
    column = "cooling_years" if on is None else "discharge_date"
    faults.add(years.isna(), column, "the cell has no value", mistake=False)
    return years


def _check_ranges(given: pd.DataFrame, faults: Faults) -> None:
    for column in NUMBERS:
        values, hint = given[column.name], f". {column.hint}" if column.hint else ""
        low = LOWEST_MOX_ENRICHMENT_WT_PCT if column.name == "enrichment_wt_pct" else column.low
        faults.add(values < low, column.name, f"is below the limit of {column.low:g}{hint}")
        cause = f"is above the limit of {column.high:g}{hint}"
        faults.add(values > column.high, column.name, cause)


def _read_plutonium(
    given: pd.DataFrame, fuel: pd.DataFrame, unsaid: pd.DataFrame, faults: Faults
) -> None:
    """The plutonium content and vector of MOX, and each assembly's heavy metal."""
    naming = naming_mox(given)
    metal = given["heavy_metal_kg"].fillna(given["uranium_kg"] + given["plutonium_kg"])
    by_mass = 100 * given["plutonium_kg"] / metal
    content = given["plutonium_wt_pct"].fillna(by_mass)
    # Safeguards records list the plutonium that enriched uranium has bred, at most 1.5% of it.
    bred = (content < 1.6) & (given["enrichment_wt_pct"] > 1) & ~naming.any(axis=1)
    fuel["bred_plutonium"], content = bred & (content > 0), content.mask(bred, 0.0)
    mox, needed = content > 0, "Give its plutonium_wt_pct"

    for column, named in naming.items():
        cause = f"names MOX, but the row gives no plutonium. {needed}"
        faults.add(named & ~mox, str(column), cause, mistake=False)
    cause = f"needs uranium_kg or heavy_metal_kg beside it. {needed}"
    faults.add(content.isna() & (given["plutonium_kg"] > 0), "plutonium_kg", cause, mistake=False)
    high = MORE_RANGES["plutonium_wt_pct"][1]
    faults.add(content > high, "plutonium_kg", f"is over {high:g}% of the heavy metal")
    low = RANGES["enrichment_wt_pct"][0]
    cause = f"is below the limit of {low:g}, for uranium fuel. If it is MOX: {needed.lower()}"
    faults.add(~mox & (given["enrichment_wt_pct"] < low), "enrichment_wt_pct", cause)
    cause = "is too high for the uranium of MOX. Give its U-235 alone, such as 0.25"
    faults.add(mox & (given["enrichment_wt_pct"] > 2), "enrichment_wt_pct", cause)
    cause = "is too little for MOX. Give the fresh fuel's plutonium in per cent, such as 8"
    faults.add(mox & (content < 1), "plutonium_wt_pct", cause)

    vector = given[list(VECTOR_COLUMNS)]
    stated = mox & vector.notna().any(axis=1)
    # Fabricators count Am-241 inside the hundred or on top of it.
    adds_up = (vector.sum(axis=1) > 98) & (vector.iloc[:, :-1].sum(axis=1) < 102)
    cause = "and the other isotopes do not add up to 100% of the plutonium"
    faults.add(stated & ~adds_up, "Pu239_wt_pct", cause)
    for column, name in VECTOR_COLUMNS.items():
        fuel[column] = vector[column].fillna(0.0).where(stated, PLUTONIUM_VECTOR[name])
    unsaid["plutonium_vector"] = mox & ~stated
    fuel["plutonium_wt_pct"] = content.fillna(0.0)
    from_uranium = given["uranium_kg"] / (1 - fuel["plutonium_wt_pct"] / 100)
    fuel["heavy_metal_kg"] = given["heavy_metal_kg"].fillna(from_uranium)


def _read_design(
    given: pd.DataFrame, fuel: pd.DataFrame, unsaid: pd.DataFrame, faults: Faults
) -> None:
    """The lattice, from its own column or a vendor's name. An unknown name tells nothing."""
    sides = {
        column: given[column].map(designs.rods_on_a_side, na_action="ignore").astype(float)
        for column in ("lattice", "fuel_design")
    }
    cause = "is not of the lattice that the row gives"
    faults.add((sides["lattice"] - sides["fuel_design"]).abs() > 0, "fuel_design", cause)
    side = sides["lattice"].fillna(sides["fuel_design"])
    # The few designs just outside the model's own, such as 18x18, are given the nearest.
    nearest = side.replace({6: 7, 11: 10, 13: 14, 18: 17})
    unsaid["lattice"] = side.isna() | (side != nearest)
    typical = given["reactor_type"].map({kind: its.lattice for kind, its in TYPICAL.items()})
    fuel["lattice"] = nearest.map({n: f"{n:g}x{n:g}" for n in nearest.dropna()}).fillna(typical)
    for mask, column, cause in mismatches(fuel):
        if column == "lattice":
            faults.add(mask & sides["lattice"].isna(), "fuel_design", cause)
        faults.add(mask, column, cause)

    unsaid["rods"] = given[list(_GEOMETRY)].isna().any(axis=1)
    pattern, pellet, rod = designs.THIN_RODS
    name = given["lattice"].fillna("") + " " + given["fuel_design"].fillna("")
    thin = (side == 17) & name.str.contains(pattern, case=False)
    for column, mm in (("pellet_diameter_mm", pellet), ("rod_diameter_mm", rod)):
        fuel.loc[thin & given[column].isna(), column] = mm

    # Each is a multiple of what `anchors` holds. An enriched blanket counts as half of one.
    words = given["blanket"].str.lower()
    none, natural = words.str.fullmatch(designs.NOTHING), words.str.match(r"nat|y|true|1$")
    fuel["blanket"] = np.select([words.isna() | none, natural], [0.0, 1.0], 0.5)
    share = given["gadolinia_rods"].fillna(0.0) / _of_design(fuel, "rods")
    fuel["gadolinia"] = (share / designs.GADOLINIA_SHARE_OF_RODS).clip(upper=2)


def _read_inserts(given: pd.DataFrame, fuel: pd.DataFrame, faults: Faults) -> None:
    def cobalt_g(name: str) -> float:
        kinds = designs.INSERT_COBALT_G.items()
        parts = [part.strip() for part in re.split("[+,;&]", name.lower())]
        found = ((g for kind, g in kinds if re.match(kind, part)) for part in parts)
        return sum(next(each, np.nan) for each in found)

    grams = given["insert"].map(cobalt_g, na_action="ignore").astype(float)
    typical = given["insert"].notna() & given["insert_heat_W"].isna()
    cause = "is not a BPRA, RCCA, thimble plug or source. Give its insert_heat_W"
    faults.add(typical & grams.isna(), "insert", cause, mistake=False)
    metal_kg = fuel["heavy_metal_kg"].fillna(of_reactor(fuel, "heavy_metal_kg"))
    fuel["insert_cobalt_g_tU"] = grams.where(typical, 0.0) * 1000 / metal_kg
    fuel["insert_heat_W_tU"] = given["insert_heat_W"].fillna(0.0) * 1000 / metal_kg


def _of_design(fuel: pd.DataFrame, field: str) -> pd.Series:
    values = {name: getattr(its, field) for kind in DESIGNS.values() for name, its in kind.items()}
    return fuel["lattice"].map(values).astype(float)


def of_reactor(fuel: pd.DataFrame, field: str) -> pd.Series:
    """What is typical of each row's reactor type."""
    values = {kind: getattr(its, field) for kind, its in TYPICAL.items()}
    return fuel["reactor_type"].map(values).astype(float)


def _fill_in(fuel: pd.DataFrame, faults: Faults) -> None:
    of_type = ("fuel_temperature_K", "boron_ppm", "void_fraction", "cobalt_g_tU", "burnup_spread")
    defaults: dict[str, Any] = {
        **{name: of_reactor(fuel, name) for name in of_type},
        **{name: _of_design(fuel, field) for name, field in _GEOMETRY.items()},
        "specific_power_W_gU": _of_design(fuel, "specific_power_W_gU"),
        "fuel_density_g_cm3": designs.FUEL_DENSITY_G_CM3,
    }
    for name, values in defaults.items():
        fuel[name] = fuel[name].fillna(values)
    days = 1000 * fuel["burnup_MWd_kgU"] / fuel["specific_power_W_gU"]
    fuel["outage_days"] = fuel["outage_days"].fillna(designs.OUTAGE_DAYS_PER_DAY_AT_POWER * days)
    cobalt = fuel["cobalt_g_tU"] + fuel["insert_cobalt_g_tU"]
    faults.add(cobalt > RANGES["cobalt_g_tU"][1], "insert", "is too large for so little fuel")
    pellet, rod, pitch = (fuel[name] for name in _GEOMETRY)
    cause = "does not fit: a pellet is narrower than its rod, and a rod narrower than the pitch"
    faults.add(pellet >= rod, "pellet_diameter_mm", cause)
    faults.add(rod >= pitch, "pitch_mm", cause)


def _read_cycles(
    given: pd.DataFrame, cycles: pd.DataFrame, faults: Faults
) -> tuple[dict[str, History], pd.Series]:
    """The cycles of each assembly that has any, and the end of each row's last."""
    ids = given["assembly_id"]
    if ids.isna().all():
        raise InputError(f"{source_of(given)} needs an assembly_id column to match the cycles to.")
    cycles = cycles[cycles["assembly_id"].isin(ids)]
    if cycles.empty:
        raise InputError(f"No assembly_id of {source_of(cycles)} is in {source_of(given)}.")
    cycles = cycles.sort_values(["assembly_id", "start"], kind="stable")
    backwards = cycles["end"] <= cycles["start"]
    faults.add_cycles(cycles, backwards, "end", "is not after the cycle's start")
    overlap = cycles["start"] < cycles.groupby("assembly_id")["end"].shift()
    cause = "is before the end of this assembly's previous cycle"
    faults.add_cycles(cycles, overlap, "start", cause)

    burnup = cycles.groupby("assembly_id")["burnup_MWd_kgU"].sum()
    mismatch = (ids.map(burnup) / given["burnup_MWd_kgU"] - 1).abs()
    cause = (
        f"is not the sum of this assembly's rows in {source_of(cycles)}. Each of those holds "
        "the burnup gained in one cycle, not the running total"
    )
    faults.add(mismatch > _BURNUP_ROUNDING, "burnup_MWd_kgU", cause)

    # A cycle spent outside the core is part of an outage.
    cycles = cycles[cycles["burnup_MWd_kgU"] > 0]
    power = 1000 * cycles["burnup_MWd_kgU"] / ((cycles["end"] - cycles["start"]) / DAY)
    low, high = RANGES["specific_power_W_gU"]
    cause = f"between these dates means a power outside {low:g} to {high:g} W/gU"
    faults.add_cycles(cycles, ~power.between(low, high), "burnup_MWd_kgU", cause)
    boron = cycles.get("boron_ppm", pd.Series(np.nan, cycles.index))
    boiling = cycles["assembly_id"].isin(ids[given["reactor_type"] == "BWR"])
    cause = "is above zero in a BWR. Leave it empty"
    faults.add_cycles(cycles, boiling & (boron > 0), "boron_ppm", cause)
    outage = (cycles.groupby("assembly_id")["start"].shift(-1) - cycles["end"]) / DAY
    longest = RANGES["outage_days"][1]
    faults.add_cycles(cycles, outage > longest, "end", f"is {longest:g} days before the next start")

    dated: dict[str, History] = {}
    columns = cycles["assembly_id"], cycles["burnup_MWd_kgU"], power, boron, outage.fillna(0)
    for name, *values in zip(*columns, strict=True):
        dated[name] = (*dated.get(name, ()), Cycle(*values))
    ends = cycles.groupby("assembly_id")["end"].max().reindex(ids)
    return dated, ends.set_axis(ids.index)
