"""Bounds on casks' total heat, and the cooling that brings each within its limit."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.bias.model import DefaultModel
from afterheat.bias.pool import LONGEST_WAIT_YEARS, Pool, default_model
from afterheat.bias.review import Review
from afterheat.core.errors import InputError, refuse
from afterheat.core.tables import Column, ColumnMap, as_table
from afterheat.depletion.records import Date, Table
from afterheat.depletion.schemas import CYCLES

LIMIT = Column("limit_W", required=False, low=1, hint="Give watts for the whole cask")
CELL_LIMIT = Column("cell_limit_W", required=False, blank=True, low=1, hint="Give watts")
_CASK_COLUMNS = (
    Column("cask_id", "text", blank=True),
    LIMIT,
    CELL_LIMIT,
    Column("zone", "text", required=False, blank=True),
    Column("loading_date", "time", required=False, blank=True),
    Column("stays_because", "text", required=False, blank=True),
)
BOUND = "decay_heat_bound_W"
EXTRAPOLATED = "decay_heat_extrapolated_bound_W"


def cask_totals(
    model: DefaultModel | str,
    assemblies: Table,
    limit_W: float | None = None,
    cycles: Table | None = None,
    allow_simulated: bool = False,
    *,
    extrapolate: bool = False,
    on: Date = None,
    columns: ColumnMap = None,
    report: Path | str | None = None,
) -> pd.DataFrame:
    """Bound each cask's total heat, and find the cooling that brings it within its limit.

    Parameters
    ----------
    model : str or model
        A bias study's default model: its registered name, an MLflow URI, or the opened model.
    assemblies : data frame or file
        The table that the model takes, with `cask_id`. It may have `limit_W`, `cell_limit_W` and
        `loading_date`, so a plan from `plan_loading` will do.
    limit_W : float, optional
        Every cask's limit, in W.
    cycles : data frame or file, optional
        The assemblies' operating histories.
    allow_simulated : bool
        Give bounds from a model that was trained on a simulated campaign.
    extrapolate : bool
        Judge casks outside the area of applicability too, by their extrapolated bound.
    on : date, optional
        The day to which cooling is counted from `discharge_date`.
    columns : dict, optional
        From your headers to Afterheat's.
    report : folder, optional
        Where to write `cask.html`, a page for a reviewer.

    Returns
    -------
    data frame
        A row for each cask, with `decay_heat_W` and its one-sided 95/95 bounds, in W.
        `decay_heat_bound_W` is empty unless every assembly is in the area of applicability. With a
        limit, it adds `meets_limit` and `wait_years`.
    """
    options = {"limit_W": limit_W, "extrapolate": extrapolate, "on": on, "columns": columns}
    opened, about = default_model(model)
    review = Review("cask", report, about, {"assemblies": assemblies, "cycles": cycles}, options)
    with review.reserved():
        schema = replace(opened.schema, columns=(*opened.schema.columns, *_CASK_COLUMNS))
        table = _in_casks(as_table(assemblies, schema, columns), limit_W)
        dated = None if cycles is None else as_table(cycles, CYCLES, columns)
        placed = table.reindex(columns=[column.name for column in _CASK_COLUMNS])
        pool = Pool.read(opened, table, dated, on, placed["loading_date"])
        totals, cells = judge(pool, placed, allow_simulated, extrapolate)
        review.write(pool, totals, cells)
    return totals


def _in_casks(table: pd.DataFrame, limit_W: float | None) -> pd.DataFrame:
    """The rows that are in a cask. Only a plan's may name none: an empty cell may be a slip."""
    stays = table.reindex(columns=["stays_because"])["stays_because"].notna()
    refuse(table, table["cask_id"].isna() & ~stays, "cask_id", "the cell has no value")
    table = table[table["cask_id"].notna()]
    if table.empty:
        raise InputError("No assembly is in a cask.")
    if limit_W is not None:
        if "limit_W" in table:
            raise InputError("Give the limit in the column limit_W or as an option, not both.")
        if not 1 <= limit_W < np.inf:
            raise InputError(f"The limit must be at least 1 W, not {limit_W:g}.")
        table = table.assign(limit_W=float(limit_W))
    return one_for_each_cask(table, "limit_W", "loading_date")


def one_for_each_cask(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """The table with these columns filled within each cask, whose rows must agree on them."""
    for name in table.columns.intersection(columns):
        first = table.groupby("cask_id")[name].transform("first")
        differs = table[name].notna() & (table[name] != first)
        refuse(table, differs, name, "differs from an earlier row of this cask")
        table = table.assign(**{name: first})
    return table


def judge(
    pool: Pool, placed: pd.DataFrame, allow_simulated: bool, extrapolate: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each cask, and one for each of their assemblies.

    `placed` has `cask_id`, `zone`, `limit_W`, `cell_limit_W` and `loading_date` for rows of the
    pool, on the pool's index.
    """
    model, rows = pool.model, pool.table.index.get_indexer(placed.index)
    years, withheld = pool.years_until(placed["loading_date"]), model.withheld(allow_simulated)
    fuel, (cask, names) = pool.at(years, rows), pd.factorize(placed["cask_id"])
    blank = np.nan if withheld else 0.0

    def first(reasons: np.ndarray, of: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Each cask's first reason, with the row that it is about."""
        text = pd.Series(reasons, placed.index[of], dtype="str")
        ids = (" (assembly " + pool.ids + ")").fillna("")[text.index]
        located = ("row " + text.index.astype("str") + ": " + text + ids).where(text != "")
        by_cask = located.groupby(cask[of]).first().reindex(range(len(names)))
        return by_cask.fillna("").to_numpy(dtype=object)

    cells = placed.assign(
        assembly=pool.names.iloc[rows],
        cooling_years=fuel.cases["cooling_years"],
        decay_heat_W=model.corrected(model.errors(fuel)),
        bound_W=pool.bounds(fuel) + blank,
        note=np.where(pool.doubts[rows] == "", fuel.reasons, pool.doubts[rows]),
    )
    bound, verdict = pool.cask_bounds(fuel, cask) + blank, first(fuel.reasons)
    totals = pd.DataFrame(
        {
            "cask_id": names,
            "assemblies": np.bincount(cask),
            "decay_heat_W": np.bincount(cask, cells["decay_heat_W"]),
            BOUND: np.where(verdict == "", bound, np.nan),
            EXTRAPOLATED: bound,
        }
    )
    notes = [model.scope.verdict(verdict, withheld)["note"], first(pool.doubts[rows])]
    if placed[["limit_W", "cell_limit_W"]].notna().any(axis=None):
        totals["limit_W"] = placed["limit_W"].groupby(cask).first()
        limits = totals["limit_W"].fillna(np.inf).to_numpy()
        cell_limits = placed["cell_limit_W"].fillna(np.inf).to_numpy()
        too_hot = first(np.where(cells["bound_W"] > cell_limits, "above its cell_limit_W", ""))
        within = pd.Series((bound <= limits) & (too_hot == ""), dtype="boolean")
        totals["meets_limit"] = within.where(totals[EXTRAPOLATED if extrapolate else BOUND].notna())
        totals["wait_years"] = np.where(totals["meets_limit"].fillna(False), 0.0, np.nan)
        notes.append(too_hot)
        waiting = np.flatnonzero(totals["wait_years"].isna() & ~np.isnan(bound))
        if len(waiting):
            its = np.isin(cask, waiting)
            number = np.searchsorted(waiting, cask[its])
            wait, outside = pool.waits(
                rows[its], years[its], number, limits[waiting], cell_limits[its]
            )
            later = np.full(len(names), "", object)
            if not extrapolate:
                later = first(outside, its)
                later[later != ""] = _LEAVES + later[later != ""]
            later[waiting[np.isnan(wait)]] = _NEVER
            totals.loc[waiting, "wait_years"] = np.where(later[waiting] == "", wait, np.nan)
            notes.append(np.where(totals["meets_limit"].notna(), later, ""))
    note = ["; ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*notes, strict=True)]
    return totals.assign(**model.scope.verdict(verdict, withheld) | {"note": note}), cells


_LEAVES = "it leaves the area of applicability before it meets the limit; "
_NEVER = f"it does not meet the limit within {LONGEST_WAIT_YEARS} years"
