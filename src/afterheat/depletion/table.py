"""The depletion model over a table of assemblies."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.errors import InputError
from afterheat.core.messages import warn
from afterheat.core.tables import as_table, joined
from afterheat.depletion.assemblies import Assembly, read_assemblies
from afterheat.depletion.batches import in_batches
from afterheat.depletion.chain import evaluation_named
from afterheat.depletion.chain import nuclides as followed
from afterheat.depletion.draws import draw_design, draw_nuclear_data
from afterheat.depletion.fleet import heat_factors
from afterheat.depletion.inventory import positions
from afterheat.depletion.irradiation import irradiate
from afterheat.depletion.limits import SHORTEST_COOLING_FOR_HEAT_YEARS
from afterheat.depletion.schemas import ASSEMBLIES, CYCLES

Table: TypeAlias = pd.DataFrame | Path | str

_FEWEST_DRAWS, _MOST_DRAWS = 10, 5000
_TIMES_AT_ONCE = 5000
_MOST_CELLS = 50_000_000
# Until then Ce-144, Ru-106 and Cs-134 matter, and they follow the power as well as the burnup.
_YEARS_OF_POWER = 8
_TOO_SOON = "heat and activity are left empty: the model gives them from 1 year of cooling on"


def deplete(
    assemblies: Table,
    cycles: Table | None = None,
    *,
    nuclides: Sequence[str] = (),
    evaluation: str = "ENDF/B",
    draws: int = 0,
    seed: int = 0,
) -> pd.DataFrame:
    """The table's rows in order, with decay heat and activity at each row's cooling time.

    Each of `nuclides` adds its mass, heat and activity; `["all"]` names every one. `evaluation`
    is the library of yields and decay data, ENDF/B or JEFF. With `draws`, the heat gets a standard
    deviation from nuclear data and one from design and operation; neither holds the model's error.
    """
    table, irradiations = _load(assemblies, cycles)
    emitters = evaluation_named(evaluation).emitters
    wanted = emitters if list(nuclides) == ["all"] else nuclides
    heated = list(dict.fromkeys(emitters[at] for at in positions(wanted, emitters)))
    weighed = [name for name in heated if name in followed().index]
    columns = ["decay_heat_W_tU", "activity_Bq_tU", *(f"{name}_g_tU" for name in weighed)]
    columns += [f"{name}_{unit}_tU" for unit in ("W", "Bq") for name in heated]
    _check_size(len(table), len(columns), draws)

    cooling = table["cooling_years"].to_numpy()
    too_soon = cooling < SHORTEST_COOLING_FOR_HEAT_YEARS
    tasks = [(assembly, cooling[assembly.rows]) for assembly in irradiations]
    results = in_batches(partial(_results, evaluation, weighed, heated), tasks, "Depleting")
    discharged, blocks = zip(*results, strict=True)
    values, dated = np.empty((len(table), len(columns))), np.empty(len(table), bool)
    for assembly, block in zip(irradiations, blocks, strict=True):
        values[assembly.rows], dated[assembly.rows] = block, assembly.from_cycles

    added = pd.DataFrame(values, table.index, pd.Index(columns))
    if draws:
        sources = {
            "nuclear_data": draw_nuclear_data(draws, seed, evaluation=evaluation),
            "design": draw_design(draws, seed),
        }
        for source, drawn in sources.items():
            factors = heat_factors(irradiations, discharged, cooling[:, None], drawn, evaluation)
            spread = 100 * factors.std(0, ddof=1)[:, 0]
            added[f"decay_heat_sd_{source}_pct"] = np.where(too_soon, np.nan, spread)
    if "uranium_kg" in table:
        added.insert(1, "decay_heat_W", added["decay_heat_W_tU"] * table["uranium_kg"] / 1000)
    _warn_of_assumed_power(table, ~dated & ~too_soon)
    added["history_used"] = np.where(dated, "cycles", "typical")
    added["left_empty"] = np.where(too_soon, _TOO_SOON, "")
    return joined(table, added)


def k_infinity_by_step(
    assemblies: Table, cycles: Table | None = None, *, evaluation: str = "ENDF/B"
) -> pd.DataFrame:
    """The lattice's k-infinity at power, for each row of the table and each step of its history."""
    table, irradiations = _load(assemblies, cycles)
    blocks = in_batches(partial(_by_step, evaluation), irradiations, "Depleting")
    by_row = {row: block for a, block in zip(irradiations, blocks, strict=True) for row in a.rows}
    blocks = [by_row[row] for row in range(len(table))]
    rows = np.repeat(np.arange(len(table)), [len(block) for block in blocks])
    steps = pd.DataFrame(np.vstack(blocks), columns=["days", "burnup_MWd_kgU", "k_infinity"])
    return table.filter(["assembly_id"]).iloc[rows].reset_index().join(steps)


def _warn_of_assumed_power(table: pd.DataFrame, typical: BoolArray) -> None:
    power = table.get("specific_power_W_gU", pd.Series(np.nan, table.index))
    if count := (typical & power.isna() & (table["cooling_years"] < _YEARS_OF_POWER)).sum():
        warn(
            f"{count} row(s) have cooled under {_YEARS_OF_POWER} years and have neither cycles nor "
            "specific_power_W_gU. Their heat depends on the last cycles' power, which is assumed."
        )


def _check_size(rows: int, columns: int, draws: int) -> None:
    if draws and not _FEWEST_DRAWS <= draws <= _MOST_DRAWS:
        raise InputError(f"Ask for {_FEWEST_DRAWS} to {_MOST_DRAWS:,} draws, not {draws:,}.")
    if rows * (columns + draws) > _MOST_CELLS:
        raise InputError(
            f"{rows:,} rows of {columns + draws:,} results and draws are more than the "
            f"{_MOST_CELLS:,} values allowed. Ask for fewer nuclides or draws, or split the table."
        )


def _load(assemblies: Table, cycles: Table | None) -> tuple[pd.DataFrame, list[Assembly]]:
    """The checked table, and its distinct irradiations."""
    table = as_table(assemblies, ASSEMBLIES)
    return table, read_assemblies(table, None if cycles is None else as_table(cycles, CYCLES))


def _results(
    evaluation: str, weighed: list[str], heated: list[str], task: tuple[Assembly, FloatArray]
) -> tuple[FloatArray, FloatArray]:
    """The moles at discharge, and the results [row, column]."""
    assembly, years = task
    discharge = irradiate(assembly.cell, assembly.history, evaluation).discharge
    blocks = []
    for start in range(0, len(years), _TIMES_AT_ONCE):
        fuel = discharge.cooled(years[start : start + _TIMES_AT_ONCE])
        by_nuclide = fuel.grams(weighed), fuel.watts(heated), fuel.becquerels(heated)
        blocks.append(np.column_stack([fuel.decay_heat_W_tU, fuel.activity_Bq_tU, *by_nuclide]))
    return discharge.amounts, np.vstack(blocks)


def _by_step(evaluation: str, assembly: Assembly) -> FloatArray:
    run = irradiate(assembly.cell, assembly.history, evaluation)
    return np.column_stack([run.days, run.burnup_MWd_kgU, run.k_infinity])
