"""From checked tables to cells and histories."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.errors import InputError, refuse, source_of
from afterheat.core.messages import warn
from afterheat.depletion.cells import Cell, light_water_cell
from afterheat.depletion.designs import TYPICAL
from afterheat.depletion.histories import Cycle, History, check_history, typical_history
from afterheat.depletion.limits import RANGES
from afterheat.depletion.schemas import check_combinations

_CELL = (
    "reactor_type",
    "lattice",
    "enrichment_wt_pct",
    "fuel_temperature_K",
    "void_fraction",
    "pellet_diameter_mm",
    "rod_diameter_mm",
    "pitch_mm",
    "fuel_density_g_cm3",
    "cobalt_g_tU",
)
_HISTORY = ("reactor_type", "burnup_MWd_kgU", "specific_power_W_gU", "boron_ppm", "outage_days")
_BURNUP_ROUNDING = 0.01
_DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Assembly:
    """One irradiation, and the rows of the table that share it, by position."""

    cell: Cell
    history: History
    rows: list[int]
    from_cycles: bool


def read_assemblies(table: pd.DataFrame, cycles: pd.DataFrame | None = None) -> list[Assembly]:
    """The distinct irradiations of a table: rows that differ only in cooling share one."""
    check_combinations(table)
    dated = {} if cycles is None else _dated_cycles(table, cycles)
    rows: dict[tuple[Any, ...], list[int]] = {}
    described = table.filter(dict.fromkeys(["assembly_id", *_CELL, *_HISTORY]))
    for position, record in enumerate(described.to_dict("records")):
        if record.get("assembly_id") not in dated:
            record.pop("assembly_id", None)
        given = tuple((name, value) for name, value in record.items() if not pd.isna(value))
        rows.setdefault(given, []).append(position)
    assemblies = []
    for given, positions in rows.items():
        try:
            assemblies.append(_assembly(dict(given), positions, dated))
        except InputError as error:
            row = table.index[positions[0]]
            raise InputError(f"{source_of(table)}, row {row}: {error}") from error
    return assemblies


def _assembly(given: dict[str, Any], rows: list[int], dated: dict[str, History]) -> Assembly:
    cell = light_water_cell(**{name: given[name] for name in _CELL if name in given})
    if "assembly_id" not in given:
        history = typical_history(**{name: given[name] for name in _HISTORY if name in given})
        return Assembly(cell, history, rows, from_cycles=False)
    boron = given.get("boron_ppm", TYPICAL[cell.reactor_type].boron_ppm)
    history = tuple(
        replace(cycle, boron_ppm=boron) if np.isnan(cycle.boron_ppm) else cycle
        for cycle in dated[given["assembly_id"]]
    )
    # The assemblies table's burnup stands; the cycles' sum differs from it by rounding at most.
    scale = given["burnup_MWd_kgU"] / sum(cycle.burnup_MWd_kgU for cycle in history)
    history = tuple(
        Cycle(c.burnup_MWd_kgU * scale, c.specific_power_W_gU * scale, c.boron_ppm, c.outage_days)
        for c in history
    )
    check_history(history)
    return Assembly(cell, history, rows, from_cycles=True)


def _dated_cycles(table: pd.DataFrame, cycles: pd.DataFrame) -> dict[str, History]:
    """The cycles of each assembly of the table that has any. Boron is NaN where none is given."""
    if "assembly_id" not in table:
        raise InputError(f"{source_of(table)} needs an assembly_id column to match the cycles to.")
    cycles = cycles[cycles["assembly_id"].isin(table["assembly_id"])]
    if cycles.empty:
        raise InputError(f"No assembly_id of {source_of(cycles)} is in {source_of(table)}.")
    cycles = cycles.sort_values(["assembly_id", "start"], kind="stable")
    refuse(cycles, cycles["end"] <= cycles["start"], "end", "is not after the cycle's start")
    overlap = cycles["start"] < cycles.groupby("assembly_id")["end"].shift()
    refuse(cycles, overlap, "start", "is before the end of this assembly's previous cycle")

    burnup = cycles.groupby("assembly_id")["burnup_MWd_kgU"].sum()
    mismatch = (table["assembly_id"].map(burnup) / table["burnup_MWd_kgU"] - 1).abs()
    cause = (
        f"is not the sum of this assembly's rows in {source_of(cycles)}. Each of those holds "
        "the burnup gained in one cycle, not the running total"
    )
    refuse(table, mismatch > _BURNUP_ROUNDING, "burnup_MWd_kgU", cause)

    # A cycle spent outside the core is part of an outage.
    cycles = cycles[cycles["burnup_MWd_kgU"] > 0]
    power = 1000 * cycles["burnup_MWd_kgU"] / ((cycles["end"] - cycles["start"]) / _DAY)
    low, high = RANGES["specific_power_W_gU"]
    cause = f"between these dates means a power outside {low:g} to {high:g} W/gU"
    refuse(cycles, ~power.between(low, high), "burnup_MWd_kgU", cause)
    boron = cycles.get("boron_ppm", pd.Series(np.nan, cycles.index))
    boiling = cycles["assembly_id"].isin(table.loc[table["reactor_type"] == "BWR", "assembly_id"])
    refuse(cycles, boiling & (boron > 0), "boron_ppm", "is above zero in a BWR. Leave it empty")
    outage = (cycles.groupby("assembly_id")["start"].shift(-1) - cycles["end"]) / _DAY

    dated: dict[str, History] = {}
    columns = cycles["assembly_id"], cycles["burnup_MWd_kgU"], power, boron, outage.fillna(0)
    for name, *values in zip(*columns, strict=True):
        dated[name] = (*dated.get(name, ()), Cycle(*values))
    if undated := int((~table["assembly_id"].isin(list(dated))).sum()):
        warn(f"{undated} row(s) of {source_of(table)} have no cycles, and get a typical history.")
    return dated
