"""Bounds on casks' total heat, and the cooling that brings each within its limit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from afterheat.bias.model import DefaultModel, upper_bound
from afterheat.bias.physics import heat_over_time
from afterheat.bias.scope import Applications
from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError, refuse
from afterheat.core.tables import Column, Schema, check_table

CASK_COLUMNS = (
    Column("cask_id", "text"),
    Column("limit_W", required=False, low=1, hint="Give watts for the whole cask"),
)
STEPS_PER_YEAR = 100
CURVE_POINTS = 80


def cask_schema(model: DefaultModel) -> Schema:
    """The model's assemblies table, with each assembly's cask."""
    return replace(model.schema, columns=(*model.schema.columns, *CASK_COLUMNS))


def cask_totals(
    model: DefaultModel,
    assemblies: pd.DataFrame,
    limit_W: float | None = None,
    cycles: pd.DataFrame | None = None,
    allow_simulated: bool = False,
) -> pd.DataFrame:
    """A row for each cask: its heat and 95/95 bound, and with a limit, the years to wait.

    A cask has a bound only if all its assemblies are in the area of applicability.
    """
    table = check_table(assemblies, cask_schema(model))
    limits = _limits(table, limit_W)
    if "assembly_id" in table:
        twice = table.duplicated(["cask_id", "assembly_id"]) & table["assembly_id"].notna()
        refuse(table, twice, "assembly_id", "is in this cask already")
    # With the user's own code, cycles serve only to say how the heat decays.
    applications = model.scope.applications(
        table, cycles if model.scope.quantity.own_code else None
    )
    cask = table["cask_id"]
    totals = _totals(model, applications, cask)
    bounded, verdict = model.scope.verdict(totals.pop("reason").to_numpy(), allow_simulated)
    totals["decay_heat_bound_W"] = totals["decay_heat_bound_W"].where(bounded)
    if limits is not None:
        totals["limit_W"] = limits
        within = (totals["decay_heat_bound_W"] <= limits).astype("boolean").where(bounded)
        totals["meets_limit"] = within
        totals["wait_years"] = np.where(within.fillna(False), 0.0, np.nan)
        waiting = cask.isin(totals.index[totals["wait_years"].isna()]).to_numpy()
        if waiting.any() and (allow_simulated or model.scope.origin != "simulated"):
            waits = _waits(model, applications.take(waiting), table[waiting], cycles, limits)
            totals["wait_years"] = totals["wait_years"].fillna(waits["wait_years"])
            later = waits["note"].reindex(totals.index, fill_value="")
            verdict["note"] = np.where(bounded, later, verdict["note"])
    return totals.assign(**verdict).reset_index()


def _limits(table: pd.DataFrame, limit_W: float | None) -> pd.Series | None:
    if limit_W is not None:
        if "limit_W" in table:
            raise InputError("Give the limit in the column limit_W or as an option, not both.")
        if not 1 <= limit_W < np.inf:
            raise InputError(f"The limit must be at least 1 W, not {limit_W:g}.")
        table = table.assign(limit_W=float(limit_W))
    if "limit_W" not in table:
        return None
    limits = table.groupby("cask_id", sort=False)["limit_W"]
    differs = table["limit_W"] != limits.transform("first")
    refuse(table, differs, "limit_W", "differs from an earlier row of this cask")
    return limits.first()


def _totals(model: DefaultModel, applications: Applications, cask: pd.Series) -> pd.DataFrame:
    """Shared errors add up draw by draw; own errors add under the model's `own_correlation`."""
    codes, names = pd.factorize(cask)
    sums = np.zeros((3, len(names), len(model.posterior.coefficients)))
    place = pd.Series(codes, cask.index)
    for block in applications.blocks():
        centre, own_sd = model.true_values(block)
        for total, values in zip(sums, (centre, own_sd, own_sd**2), strict=True):
            by_cask = pd.DataFrame(values).groupby(place[block.cases.index].to_numpy())
            total[list(by_cask.groups)] += by_cask.sum(skipna=False).to_numpy()
    centre, linear, squares = sums
    own_sd = np.sqrt(model.own_correlation * linear**2 + (1 - model.own_correlation) * squares)
    reasons = pd.Series(applications.reasons, cask.index, dtype="str")
    located = ("row " + cask.index.astype("str") + ": " + reasons)[reasons != ""]
    columns = {
        "assemblies": np.bincount(codes),
        "decay_heat_W": centre.mean(axis=1),
        "decay_heat_bound_W": upper_bound(centre, own_sd),
        "reason": located.groupby(cask).first().reindex(names, fill_value="").to_numpy(),
    }
    return pd.DataFrame(columns, pd.Index(names, name="cask_id"))


def _waits(
    model: DefaultModel,
    applications: Applications,
    table: pd.DataFrame,
    cycles: pd.DataFrame | None,
    limits: pd.Series,
) -> pd.DataFrame:
    """The further cooling after which each cask's bound is within its limit, by bisection."""
    cases, cask = applications.cases, table["cask_id"]
    regions = model.scope.domain.regions.values()
    oldest = max((region.ranges["cooling_years"][1] for region in regions), default=1.0)
    decay = _decay_curves(table, cycles, oldest + cases["cooling_years"].max())

    def after(steps: pd.Series) -> pd.DataFrame:
        years = cases["cooling_years"] + cask.map(steps) / STEPS_PER_YEAR
        heat = cases["calculated"] * decay(years) / decay(cases["cooling_years"])
        aged = cases.assign(cooling_years=years, calculated=heat, scale=heat)
        return _totals(model, model.scope.place(aged), cask)

    limits = limits[cask.unique()]
    low = pd.Series(-1, limits.index)
    high = pd.Series(int(np.ceil(oldest * STEPS_PER_YEAR)), limits.index)
    while (high - low > 1).any():
        middle = (low + high + 1) // 2
        within = after(middle)["decay_heat_bound_W"] <= limits
        low, high = low.where(within, middle), middle.where(within, high)
    final = after(high)
    known = (final["reason"] == "") & (final["decay_heat_bound_W"] <= limits)
    note = "it leaves the area of applicability before it meets the limit; " + final["reason"]
    return pd.DataFrame(
        {"wait_years": (high / STEPS_PER_YEAR).where(known), "note": note.mask(known, "")}
    )


def _decay_curves(
    table: pd.DataFrame, cycles: pd.DataFrame | None, last_year: float
) -> Callable[[pd.Series], FloatArray]:
    """Each assembly's heat as a function of its cooling time, from the depletion model."""
    grid = np.linspace(0, np.log(np.clip(last_year, 2, 1e5)), CURVE_POINTS)
    curves = np.log(heat_over_time(table, cycles, np.exp(grid).clip(1, 1e5)))

    def heat(years: pd.Series) -> FloatArray:
        points = zip(np.log(years.clip(lower=1)), curves, strict=True)
        return np.exp([np.interp(at, grid, curve) for at, curve in points])

    return heat
