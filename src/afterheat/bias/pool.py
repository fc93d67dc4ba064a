"""Assemblies in a pool: the bounds on their heat at any date, alone or together in casks."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from afterheat.bias import physics
from afterheat.bias.model import DefaultModel, upper_bound
from afterheat.bias.scope import BLOCK, Applications
from afterheat.core.arrays import FloatArray, IntArray, blocks
from afterheat.core.errors import InputError, source_of
from afterheat.core.messages import warn
from afterheat.depletion.records import YEAR, Date, Records, date_of

STEPS_PER_YEAR = 100
LONGEST_WAIT_YEARS = 200
# Waits at which the heat is calculated, close enough to interpolate it within 0.02%.
_WAITS = np.geomspace(1, 1 + LONGEST_WAIT_YEARS, 120) - 1
_CASKS_AT_ONCE = 200
# A user's heat is far from the built-in model's when it differs both by this factor and by so many
# standard deviations. It is then named, and if it is the lower it gets no bound.
FAR_FACTOR, FAR_SDS = 1.2, 3.0
# Assumed: how much assemblies of one reactor type differ in mass.
_MASS_SD = 0.08
_LISTED_ROWS = 10


def default_model(model: Any) -> tuple[DefaultModel, dict[str, str]]:
    """The bias study's default model, and its name and version if it was opened from a store."""
    name, about = "This", dict[str, str]()
    if isinstance(model, str):
        from afterheat.core.tracking.registry import open_described

        name, (model, about) = model, open_described(model)
    if not isinstance(model, DefaultModel):
        raise InputError(f"{name} is not a bias study's default model, which this command needs.")
    return model, about


@dataclass(frozen=True)
class Pool:
    """Assemblies as they are on `date`. Rows go by position, and times in years from that date."""

    model: DefaultModel
    table: pd.DataFrame
    date: pd.Timestamp | None
    cases: pd.DataFrame
    records: Records
    now: FloatArray  # the built-in model's results
    doubts: np.ndarray  # what is suspect about each row's calculated_W, or empty text

    @classmethod
    def read(
        cls,
        model: DefaultModel,
        table: pd.DataFrame,
        cycles: pd.DataFrame | None,
        on: Date,
        dates: pd.Series,
    ) -> Self:
        """From a checked table. `dates` are those on which its heat will be wanted, if any."""
        quantity = model.scope.quantity
        if not quantity.heat:
            raise InputError("This is not a model of decay heat.")
        given = {name for name in ("cooling_years", "discharge_date") if name in table}
        given = {name for name in given if table[name].notna().any()}
        if dates.notna().all() and quantity.own_code and "cooling_years" not in given:
            on = dates.max()
        elif dates.notna().any() and on is None:
            held = "cooling_years" if quantity.own_code else "calculated_W"
            raise InputError(
                f"Casks have dates. Add --on DATE: the day on which the {held} of "
                f"{source_of(table)} hold, and on which any cask without a date is loaded."
            )
        counted_from = None if dates.notna().any() and given == {"cooling_years"} else on
        cases, records = model.scope.read(table, cycles, counted_from)
        now, date = physics.calculate(records)[:, 0], None if on is None else date_of(on)
        pool = cls(model, table, date, cases, records, now, np.full(len(table), "", object))
        pool = pool if quantity.own_code else pool._doubted()
        pool._report_faults()
        return pool

    @property
    def ids(self) -> pd.Series:
        return self.table.get("assembly_id", self.cases["id"]).fillna(self.cases["id"])

    @property
    def names(self) -> pd.Series:
        """What to call each row."""
        rows = "row " + self.table.index.to_series().astype("str")
        return self.ids.fillna(rows)

    def years_until(self, dates: pd.Series) -> FloatArray:
        """An empty date stands for the pool's own."""
        if dates.isna().all():
            return np.zeros(len(dates))
        return ((dates - self.date) / YEAR).fillna(0.0).to_numpy()

    def at(self, years: Any, rows: Any = slice(None), then: Any = None) -> Applications:
        """The rows after so many years, for which `then` may hold the built-in model's results."""
        cases, now = self.cases.iloc[rows], self.now[rows]
        if then is None:
            later = np.broadcast_to(years, len(cases))[:, None]
            then = physics.calculate(self.records, later, rows)[:, 0] if later.any() else now
        cases = cases.assign(cooling_years=cases["cooling_years"] + years)
        return self.model.scope.place(self.model.scope.with_heat(cases, now, then))

    def bounds(self, fuel: Applications) -> FloatArray:
        """Each assembly's extrapolated bound, which inside the area is its ordinary one."""
        errors = self.model.errors(fuel)
        parts = (errors.take(rows) for rows in blocks(len(fuel.cases), BLOCK))
        return np.concatenate([upper_bound(*self.model.true_values(part)) for part in parts])

    def cask_bounds(self, fuel: Applications, cask: IntArray) -> FloatArray:
        """The same for the total of each cask. They are numbered from 0."""
        errors, found = self.model.errors(fuel), np.empty(cask.max() + 1)
        known = ~np.isnan(errors.calculated)
        for some in blocks(len(found), _CASKS_AT_ONCE):
            numbers = np.arange(len(found))[some]
            rows = known & np.isin(cask, numbers)
            found[some] = self.model.cask_bounds(errors.take(rows), numbers[:, None] == cask[rows])
        found[cask[~known]] = np.nan
        return found

    def waits(
        self,
        rows: IntArray,
        start: FloatArray,
        cask: IntArray,
        limits: FloatArray,
        cell_limits: FloatArray,
    ) -> tuple[FloatArray, np.ndarray]:
        """The further years after which each cask holds its limits, found by bisection.

        `start`, `cask` and `cell_limits` are by row, and a limit may be infinite. Also returns
        why each row is outside the area of applicability by then, if it is.
        """
        curves = physics.calculate(self.records, start[:, None] + _WAITS, rows)
        curves[..., 0] = np.log(curves[..., 0])

        def after(steps: IntArray) -> tuple[Any, Applications]:
            years = steps[cask] / STEPS_PER_YEAR
            place = np.interp(np.log1p(years), np.log1p(_WAITS), np.arange(len(_WAITS)))
            below, each = np.minimum(place.astype(int), len(_WAITS) - 2), np.arange(len(rows))
            share = (place - below)[:, None]
            then = (1 - share) * curves[each, below] + share * curves[each, below + 1]
            then[:, 0] = np.exp(then[:, 0])
            fuel = self.at(start + years, rows, then)
            within = self.cask_bounds(fuel, cask) <= limits
            if np.isfinite(cell_limits).any():
                within[cask[self.bounds(fuel) > cell_limits]] = False
            return within, fuel

        low = np.full(len(limits), -1)
        high = np.full(len(limits), LONGEST_WAIT_YEARS * STEPS_PER_YEAR)
        while (high - low > 1).any():
            middle = (low + high + 1) // 2
            within = after(middle)[0]
            low, high = np.where(within, low, middle), np.where(within, middle, high)
        within, fuel = after(high)
        return np.where(within, high / STEPS_PER_YEAR, np.nan), fuel.reasons

    def _doubted(self) -> Self:
        """With each calculated_W compared, less its known bias, with the built-in model's heat."""
        fuel, (built_in, insert) = self.at(0.0), self.now[:, :2].T
        gap = np.log((self.model.corrected(self.model.errors(fuel)) - insert) / built_in)
        massless = self.records.fuel["heavy_metal_kg"].isna().to_numpy()
        sd = np.hypot(np.linalg.norm(self.now[:, 2:6], axis=1), _MASS_SD * massless)
        far = np.maximum(np.log(FAR_FACTOR), FAR_SDS * sd)
        doubts = self.doubts.copy()
        for row in np.flatnonzero(np.abs(gap) > far):
            doubts[row] = (
                f"calculated_W is {self.cases['calculated'].iloc[row]:.4g} W, far from the "
                f"built-in model's {built_in[row]:.4g} W"
            )
        left_empty = self.cases["left_empty"].mask(gap < -far, doubts)
        return replace(self, cases=self.cases.assign(left_empty=left_empty), doubts=doubts)

    def _report_faults(self) -> None:
        """Refuse an assembly that is listed twice, and name the doubted ones with it or without."""
        ids, index, source = self.ids, self.table.index, source_of(self.table)
        cask, twice = (
            self.table.reindex(columns=["cask_id"], fill_value="")["cask_id"].fillna(""),
            [],
        )
        first_rows = index.to_series().groupby(ids).first()
        for row, name in ids[ids.duplicated() & ids.notna()].items():
            first = first_rows[name]
            where = "in this cask" if cask[row] else "listed"
            if cask[row] != cask[first]:
                where = f"in cask {cask[row]} here, and in cask {cask[first]}"
            twice.append(
                f"{source}, row {row}: assembly {name!r} is {where} already (row {first})."
            )
        doubted = [
            f"{source}, row {row}{'' if pd.isna(name) else f', assembly {name!r}'}: {doubt}."
            for row, name, doubt in zip(index, ids, self.doubts, strict=True)
            if doubt
        ]
        if doubted:
            advice = "Check each. If it is right, give its uranium_kg and its power or cycles."
            doubted = [*_first_of(doubted), advice]
        if twice:
            raise InputError("\n".join([*_first_of(twice), *doubted]))
        if doubted:
            warn("\n".join(doubted))


def _first_of(lines: list[str]) -> list[str]:
    more = len(lines) - _LISTED_ROWS
    return lines[:_LISTED_ROWS] + [f"The same goes for {more} more."] * (more > 0)
