"""A plan for loading casks from a pool, with every cell and every cask within its limit."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.bias import physics
from afterheat.bias.casks import BOUND, CELL_LIMIT, EXTRAPOLATED, LIMIT, judge, one_for_each_cask
from afterheat.bias.model import Z_ONE_SIDED, DefaultModel, upper_bound
from afterheat.bias.packing import POOL, Cask, Problem, pack
from afterheat.bias.pool import Pool, default_model
from afterheat.bias.review import Review
from afterheat.bias.scope import BLOCK, Applications
from afterheat.core.arrays import BoolArray, FloatArray, IntArray, blocks
from afterheat.core.errors import InputError, refuse
from afterheat.core.messages import say, warn
from afterheat.core.tables import Column, ColumnMap, Schema, as_table, joined
from afterheat.depletion.records import DAY, YEAR, Date, Table
from afterheat.depletion.schemas import CYCLES

CASKS = Schema(
    "casks",
    (
        Column("cask_id", "text"),
        Column("zone", "text"),
        Column("cells", low=1, high=200),
        replace(CELL_LIMIT, required=True, blank=False),
        replace(LIMIT, required=True, blank=True),
        Column("date", "time", required=False, blank=True, aliases=("loading_date",)),
    ),
    max_rows=5000,
)
MOST_ASSEMBLIES = 20_000
# Assemblies times casks that differ in their date or limits: the linear programs' variables.
MOST_CHOICES = 200_000
# A plan must still hold when its bounds are calculated again, with other rounding.
_ROUNDING = 1 - 1e-9


def plan_loading(
    model: DefaultModel | str,
    assemblies: Table,
    casks: Table,
    cycles: Table | None = None,
    *,
    extrapolate: bool = False,
    allow_simulated: bool = False,
    on: Date = None,
    columns: ColumnMap = None,
    report: Path | str | None = None,
) -> pd.DataFrame:
    """Choose and place assemblies so that every cell and every cask holds its limit at 95/95.

    The aims, in order: load the most assemblies, take the most heat out of the pool, and level the
    casks' heat.

    Parameters
    ----------
    model : str or model
        A bias study's default model: its registered name, an MLflow URI, or the opened model.
    assemblies : data frame or file
        The pool, as the table that the model takes.
    casks : data frame or file
        A row for each zone: `cask_id`, `zone`, `cells`, `cell_limit_W`, the cask's `limit_W`, and
        optionally the `date` on which it is loaded.
    cycles : data frame or file, optional
        The assemblies' operating histories.
    extrapolate : bool
        Load assemblies outside the area of applicability too, by their extrapolated bound.
    allow_simulated : bool
        Take bounds from a model that was trained on a simulated campaign.
    on : date, optional
        The day on which `cooling_years` and `calculated_W` hold, and on which a cask without a
        date is loaded.
    columns : dict, optional
        From your headers to Afterheat's.
    report : folder, optional
        Where to write `load.html`, a page for a reviewer.

    Returns
    -------
    data frame
        The assemblies in order, on a data frame's own index, with `cask_id`, `zone`,
        `cell_limit_W`, and their heat and its bounds in W on the day of loading. Those that stay
        have no cask, but `stays_because` and `wait_years`, counted from the last loading.
    """
    inputs = {"assemblies": assemblies, "casks": casks, "cycles": cycles}
    options = {"extrapolate": extrapolate, "on": on, "columns": columns}
    opened, about = default_model(model)
    review = Review("load", report, about, inputs, options)
    with review.reserved():
        if withheld := opened.withheld(allow_simulated):
            raise InputError(f"There are no bounds to plan with: {withheld}.")
        table = as_table(assemblies, replace(opened.schema, max_rows=MOST_ASSEMBLIES), columns)
        zones = _read_zones(casks, columns, len(table))
        dated = None if cycles is None else as_table(cycles, CYCLES, columns)
        pool = Pool.read(opened, table, dated, on, zones["date"])
        years, zones["day"] = np.unique(pool.years_until(zones["date"]), return_inverse=True)
        results = physics.calculate(pool.records, years)
        days = [pool.at(later, then=results[:, day]) for day, later in enumerate(years)]
        problem = _problem(opened, days, zones, extrapolate)
        home = pack(problem)
        placed = _placed(problem, home, zones, table.index)
        staying = _staying(pool, problem, home, days[-1], years[-1], extrapolate)
        totals, cells = None, None
        if len(placed):
            totals, cells = judge(pool, placed, allow_simulated, extrapolate)
        summary = _summary(totals, staying, zones["cask_id"].nunique())
        (warn if len(staying) else say)(summary)
        review.write(pool, totals, cells, staying, summary)
    day = np.array([*(cask.day for cask in problem.casks), -1])[home]
    plan = joined(table, _columns(pool, days, day, placed, staying))
    if isinstance(assemblies, pd.DataFrame) and len(assemblies) == len(plan):
        return plan.set_axis(assemblies.index)
    return plan.reset_index(drop=True)


def _read_zones(casks: Table, columns: ColumnMap, assemblies: int) -> pd.DataFrame:
    zones = one_for_each_cask(as_table(casks, CASKS, columns), "limit_W", "date")
    refuse(zones, zones["limit_W"].isna(), "limit_W", "the cell has no value")
    refuse(zones, zones["cells"] % 1 != 0, "cells", "is not a whole number")
    refuse(zones, zones.duplicated(["cask_id", "zone"]), "zone", "is in this cask already")
    if "date" not in zones:
        zones["date"] = pd.NaT
    kinds = len(set(_casks(zones.assign(day=pd.factorize(zones["date"])[0]))))
    if kinds * assemblies > MOST_CHOICES:
        raise InputError(
            f"{assemblies:,} assemblies and {kinds} different casks or dates are more than the "
            f"{MOST_CHOICES:,} pairs allowed. Plan fewer campaigns at a time."
        )
    return zones


def _cells(zones: pd.DataFrame) -> list[pd.DataFrame]:
    """For each cask, a row for each of its cells, from the highest limit down."""
    cells = zones.loc[zones.index.repeat(zones["cells"].astype(int))]
    return [
        its.sort_values("cell_limit_W", ascending=False, kind="stable")
        for _, its in cells.groupby("cask_id", sort=False)
    ]


def _casks(zones: pd.DataFrame) -> list[Cask]:
    return [
        Cask(
            tuple(_ROUNDING * its["cell_limit_W"]),
            _ROUNDING * its["limit_W"].iloc[0],
            int(its["day"].iloc[0]),
        )
        for its in _cells(zones)
    ]


def _problem(
    model: DefaultModel, days: list[Applications], zones: pd.DataFrame, extrapolate: bool
) -> Problem:
    errors = [model.errors(fuel) for fuel in days]
    bound, own_margin = np.empty((2, len(days), len(days[0].cases)))
    for day, fuel in enumerate(days):
        for rows in blocks(len(fuel.cases), BLOCK):
            values = model.true_values(errors[day].take(rows))
            bound[day, rows] = upper_bound(*values)
            own_margin[day, rows] = Z_ONE_SIDED * values.own_sd.mean(axis=1)
        bound[day, np.isnan(bound[day]) | ((fuel.reasons != "") & (not extrapolate))] = np.inf

    def cask_bounds(day: int, rows: IntArray, members: BoolArray) -> FloatArray:
        return model.cask_bounds(errors[day].take(rows), members)

    heat, rho = np.nan_to_num([model.corrected(each) for each in errors]), model.own_correlation
    return Problem(_casks(zones), heat, bound, np.nan_to_num(own_margin), rho, cask_bounds)


def _placed(problem: Problem, home: IntArray, zones: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
    """Each loaded assembly's cell: the hottest have those with the highest limits."""
    parts = []
    for number, cells in enumerate(_cells(zones)):
        rows = np.flatnonzero(home == number)
        rows = rows[np.argsort(-problem.bound[problem.casks[number].day, rows], kind="stable")]
        parts.append(cells.iloc[: len(rows)].set_axis(index[rows]))
    placed = pd.concat(parts).rename(columns={"date": "loading_date"})
    return placed[["cask_id", "zone", "limit_W", "cell_limit_W", "loading_date"]]


def _staying(
    pool: Pool,
    problem: Problem,
    home: IntArray,
    last: Applications,
    years: float,
    extrapolate: bool,
) -> pd.DataFrame:
    """Which limit keeps each assembly in the pool, and how long until a cell could take it."""
    rows = np.flatnonzero(home == POOL)
    bound, outside = pool.bounds(last)[rows], last.reasons[rows]
    highest = max(min(cask.cell_limits[0], cask.limit) for cask in problem.casks)
    any_cell = max(cask.cell_limits[0] for cask in problem.casks)
    free, has_cell = False, np.zeros(len(rows), bool)
    for number, cask in enumerate(problem.casks):
        held = -np.sort(-problem.bound[cask.day, home == number])
        if len(held) < len(cask.cell_limits):
            with_it = -np.sort(-np.c_[np.tile(held, (len(rows), 1)), problem.bound[cask.day, rows]])
            free = True
            has_cell |= (with_it <= cask.cell_limits[: len(held) + 1]).all(axis=1)
    causes = [
        (np.isnan(bound), "it has no bound"),
        ((outside != "") & (not extrapolate), "it is outside the area of applicability"),
        (bound > any_cell, f"cell_limit_W: its bound is above the highest, {any_cell:.5g} W"),
        (has_cell | (bound > highest), "limit_W: a cask with it would be above its total limit"),
        (np.full(len(rows), free), "cell_limit_W: the cells that could take it are all filled"),
    ]
    masks, texts = zip(*causes, strict=True)
    because = np.select(masks, texts, default="cells: every cell is filled")
    wait = np.where(np.isnan(bound), np.nan, 0.0)
    if (hot := bound > highest).any():
        count = hot.sum()
        limits = np.full(count, highest), np.full(count, np.inf)
        wait[hot], outside[hot] = pool.waits(
            rows[hot], np.full(count, years), np.arange(count), *limits
        )
    if not extrapolate:
        wait[outside != ""] = np.nan
    columns = {"stays_because": because, "wait_years": wait}
    staying = pd.DataFrame(columns, pool.table.index[rows])
    if pool.date is not None:
        days = np.ceil((years + wait) * (YEAR / DAY) - 1e-6)
        staying["earliest_date"] = pool.date + pd.to_timedelta(days, unit="D")
    return staying.assign(assembly=pool.names.iloc[rows], bound_W=bound, note=last.reasons[rows])


def _columns(
    pool: Pool, days: list[Applications], day: IntArray, placed: pd.DataFrame, staying: pd.DataFrame
) -> pd.DataFrame:
    """What a plan adds to the pool's table. Each row is taken on its own `day`."""
    index, model = pool.table.index, pool.model
    (heat, bound), reasons = np.empty((2, len(index))), np.empty(len(index), object)
    for each in np.unique(day):
        fuel = days[each].take(rows := day == each)
        heat[rows], bound[rows] = model.corrected(model.errors(fuel)), pool.bounds(fuel)
        reasons[rows] = fuel.reasons
    dated = ["loading_date"] if pool.date is not None else []
    heats = {
        "decay_heat_W": heat,
        BOUND: np.where(reasons == "", bound, np.nan),
        EXTRAPOLATED: bound,
    }
    verdict = model.scope.verdict(reasons, "")
    verdict["note"] = np.where(pool.doubts == "", reasons, pool.doubts)
    parts = [
        placed[["cask_id", "zone", "cell_limit_W", *dated]].reindex(index),
        pd.DataFrame(heats, index),
        staying.filter(["stays_because", "wait_years", "earliest_date"]).reindex(index),
        pd.DataFrame(verdict, index),
    ]
    return pd.concat(parts, axis=1)


def _summary(totals: pd.DataFrame | None, staying: pd.DataFrame, casks: int) -> str:
    sentences = ["No assembly can be loaded."]
    if totals is not None:
        heat = np.pad(totals["decay_heat_W"], (0, casks - len(totals)))
        loaded = totals["assemblies"].sum()
        sentences = [
            f"{loaded:,} of {loaded + len(staying):,} assemblies go into {len(totals)} cask(s), "
            f"with {heat.sum() / 1000:,.1f} kW. The casks' heat is level to a coefficient of "
            f"variation of {100 * heat.std() / heat.mean():.2f}%."
        ]
    for reason, count in staying["stays_because"].value_counts().items():
        hint = " --extrapolate would take them." * str(reason).endswith("applicability")
        sentences.append(f"{count:,} stay in the pool ({reason}).{hint}")
    return " ".join(sentences)
