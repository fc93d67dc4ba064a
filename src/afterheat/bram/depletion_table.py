"""A depletion table, the data stage's or a user's, made ready for the surrogates."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from afterheat.bram.data import TYPICAL_COOLING_YEARS
from afterheat.bram.ratios import (
    INPUTS,
    PLUTONIUM,
    UNIT,
    element_of,
)
from afterheat.bram.settings import Settings
from afterheat.bram.simulator import cooled_table
from afterheat.core.arrays import BoolArray
from afterheat.core.errors import InputError, refuse, source_of
from afterheat.depletion.chain import nuclides
from afterheat.depletion.inventory import inventory_of

BURNUP, COOLING = INPUTS
FEWEST_BURNUPS, MOST_STEPS = 4, 40
# How much of a nuclide may be missing because the table lacks the parents that decay into it.
TOLERATED_LOSS = 0.05
# A table that runs this many times as far as the built-in cell's is of another kind of reactor.
FAR_BEYOND = 3.0


def with_plutonium(table: pd.DataFrame) -> pd.DataFrame:
    """The table with a column for the sum of the plutonium isotopes."""
    isotopes = [name for name in table if name.endswith(UNIT) and element_of(name) == PLUTONIUM]
    return pd.concat([table, table[isotopes].sum(axis=1).rename(PLUTONIUM + UNIT)], axis=1)


def from_user(
    table: pd.DataFrame,
    settings: Settings,
    tracked: Sequence[str],
    measured: Collection[str],
    typical_grams: pd.Series,
) -> pd.DataFrame:
    """The inputs and the `tracked` and `measured` nuclides that a user's table can supply.

    A table whose own cooling times reach the oldest batch is used as it is. Otherwise its rows at
    discharge are decayed; `typical_grams`, an inventory at discharge, shows which parents that
    needs.
    """
    needed, oldest = [*measured, "Pu239"], settings.oldest_years
    for name in needed:
        if name + UNIT not in table:
            raise InputError(
                f"{source_of(table)} has no column {name}{UNIT}, which the ratios or the "
                "plutonium total need."
            )
    table = _one_material(table, settings.material)
    table = table[table[BURNUP] > 0]
    _refuse_conflicts(table)
    _refuse_another_reactor(table, settings)
    table = table.drop_duplicates(INPUTS).sort_values(INPUTS)
    names = [name for name in dict.fromkeys([*tracked, *needed]) if name + UNIT in table]
    times = table.groupby(BURNUP)[COOLING]
    cooled = table[(times.transform("size") >= 3) & (times.transform("max") >= oldest)]
    discharged = table[table[COOLING] == 0]
    if cooled[BURNUP].nunique() >= FEWEST_BURNUPS:
        _refuse_nothing(cooled, needed)
        kept = _thinned(cooled[BURNUP]) & cooled.groupby(BURNUP)[COOLING].transform(_thinned)
        ready = cooled.loc[kept, [*INPUTS, *(name + UNIT for name in names)]]
    elif len(discharged) >= FEWEST_BURNUPS:
        _refuse_nothing(discharged, needed)
        rows = discharged[_thinned(discharged[BURNUP])]
        ready = _decayed(rows, names, needed, typical_grams, settings)
    else:
        raise InputError(
            f"{source_of(table)} needs at least {FEWEST_BURNUPS} burnups above zero, each with "
            f"{COOLING} of 0, or each with three or more cooling times that reach {oldest:.3g} "
            "years, the start of the oldest batch."
        )
    usable = (ready > 0).all() | ready.columns.isin(INPUTS)
    return ready.loc[:, usable].reset_index(drop=True)


def _one_material(table: pd.DataFrame, material: str | None) -> pd.DataFrame:
    found = table["material"].dropna().unique().tolist() if "material" in table else []
    if material is None and len(found) < 2:
        return table
    if material not in found:
        raise InputError(
            f"{source_of(table)}, column material: set bram.material to one of its materials "
            f"({', '.join(found[:20]) or 'it names none'}), the one that stands for the whole core."
        )
    return table[table["material"] == material]


def _refuse_another_reactor(table: pd.DataFrame, settings: Settings) -> None:
    highest, cells = table[BURNUP].max(), settings.cell_burnups_MWd_kgU[1]
    if settings.reactor is None and highest > FAR_BEYOND * cells:
        raise InputError(
            f"{source_of(table)} runs to {highest:.3g} MWd/kgU, far beyond the {cells:g} of the "
            "graphite cell, whose errors it would be given. Name its reactor, as in bram.reactor: "
            "{reactor_type: PWR, lattice: 15x15, enrichment_wt_pct: 4.0}."
        )


def _refuse_conflicts(table: pd.DataFrame) -> None:
    plutonium = table["Pu239" + UNIT]
    first = plutonium.groupby([table[name] for name in INPUTS]).transform("first")
    cause = "has other amounts in an earlier row of the same cooling time; give one case only"
    refuse(table, (plutonium - first).abs() > 1e-3 * first, BURNUP, cause)


def _refuse_nothing(table: pd.DataFrame, names: Sequence[str]) -> None:
    for name in names:
        cause = "must be above zero wherever the burnup is, for the surrogate takes its logarithm"
        refuse(table, ~(table[name + UNIT] > 0), name + UNIT, cause)


def _thinned(values: pd.Series) -> pd.Series:
    """Marks at most `MOST_STEPS` of the distinct values, closer together at the start."""
    distinct = np.unique(values)
    places = np.rint(np.linspace(0, 1, MOST_STEPS) ** 2 * (len(distinct) - 1)).astype(int)
    return values.isin(distinct if len(distinct) <= MOST_STEPS else distinct[places])


def _decayed(
    rows: pd.DataFrame,
    names: list[str],
    needed: list[str],
    typical_grams: pd.Series,
    settings: Settings,
) -> pd.DataFrame:
    followed = nuclides().names
    grams = rows.reindex(columns=[name + UNIT for name in followed])
    lost = _losses(typical_grams, absent=grams.isna().any().to_numpy())
    mend = f"cooling steps up to {settings.oldest_years:.3g} years at each burnup"
    for name in needed:
        if name not in followed:
            raise InputError(f"{source_of(rows)}: {name} cannot be decayed here. Add {mend}.")
        if lost[name].sum() > TOLERATED_LOSS:
            parents = lost.index[lost[name] > TOLERATED_LOSS / 10]
            raise InputError(
                f"{source_of(rows)}: {name} cannot be decayed without its parents. Add the "
                f"columns {', '.join(parents + UNIT)}, or {mend}."
            )
    whole = [name for name in names if lost[name].sum() <= TOLERATED_LOSS]
    discharged = inventory_of(followed, grams.fillna(0.0).clip(lower=0))
    return cooled_table(rows[BURNUP].to_numpy(), discharged, whole, settings.data.cooling_times)


def _losses(typical_grams: pd.Series, absent: BoolArray) -> pd.DataFrame:
    """The share of each cooled nuclide (columns) that comes from each absent parent (rows)."""
    alone = inventory_of(typical_grams.index, np.diag(typical_grams))
    each = alone.cooled(TYPICAL_COOLING_YEARS).amounts.clip(min=0)
    shares = each / np.maximum(each.sum(axis=0), np.finfo(float).tiny)
    return pd.DataFrame(shares, typical_grams.index, typical_grams.index)[absent]
