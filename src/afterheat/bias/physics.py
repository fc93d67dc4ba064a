"""The study's calls on the depletion model.

The physics is imported only when it is called: inside its area of applicability, a model of
another code needs neither the compiler nor the library.
"""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from io import StringIO
from typing import Any, Self

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.core.errors import AfterheatWarning, InputError
from afterheat.core.tables import Schema, check_table
from afterheat.depletion.faults import Faults
from afterheat.depletion.limits import RANGES
from afterheat.depletion.records import Records, of_reactor, records_of
from afterheat.depletion.schemas import ASSEMBLIES, CYCLES

# Relative errors. `shared` ones are common to a plant's assemblies, and `own` ones are not.
ERRORS = [
    "shared_sd",  # nuclear data, the model and the design: what benchmarks can test
    "own_sd",
    "unsaid_shared_sd",  # the history, and whatever else the row does not give
    "unsaid_own_sd",
    "history_sd",  # the history's part of those two
]
RESULTS = ["fuel_W", "insert_W", *ERRORS]
NO_LATTICE = "no stated lattice"
MOX = "MOX"

CONTROL_ROWS = 40
# A change in the benchmarks' heat, or in its relative errors, that no bound would notice.
NEGLIGIBLE_CHANGE = 1e-3


def described(records: Records) -> pd.DataFrame:
    """What the records say of each row's design, cooling and history."""
    fuel, unsaid = records.fuel, records.unsaid
    lattice = fuel["lattice"].mask(unsaid["lattice"], NO_LATTICE)
    history = np.select([~unsaid["history"], ~unsaid["power"]], ["cycles", "power"], "typical")
    return fuel[["reactor_type", "cooling_years"]].assign(
        lattice=lattice.mask(fuel["plutonium_wt_pct"] > 0, MOX).astype("str"),
        history=history,
        left_empty=records.faults.reasons,
    )


def calculate(records: Records, later: Any = 0.0, rows: Any = slice(None)) -> FloatArray:
    """The built-in model's `RESULTS`, (rows, times, results), after `later` more years of cooling.

    `later` is (times,) or (rows, times). A row without a mass gets a typical one.
    """
    from afterheat.depletion.heat import heat_of
    from afterheat.depletion.uncertainty import TERMS

    fuel, faults = records.fuel.iloc[rows], Faults(records.table.iloc[rows])
    faults.reasons = records.faults.reasons[rows]
    chosen = replace(records, fuel=fuel, unsaid=records.unsaid.iloc[rows], faults=faults)
    years = np.clip(fuel[["cooling_years"]].to_numpy() + later, *RANGES["cooling_years"])
    heat = heat_of(chosen, years)
    kg = fuel["heavy_metal_kg"].fillna(of_reactor(fuel, "heavy_metal_kg")).to_numpy()[:, None]
    shared = np.array([term.shared for term in TERMS])
    history = np.array([term.source == "history" for term in TERMS])
    unsaid = history | [term.source == "unsaid" for term in TERMS]
    parts = [kind * share for kind in (~unsaid, unsaid) for share in (shared, 1 - shared)]
    errors = np.sqrt(heat.loadings**2 @ np.column_stack([*parts, history]))
    watts = [heat.heat_W_tU - heat.insert_W_tU, heat.insert_W_tU]
    return np.dstack([*(per_tonne * kg / 1000 for per_tonne in watts), errors])


def own_heat(
    table: pd.DataFrame, cycles: pd.DataFrame | None, evaluation: str = "ENDF/B"
) -> FloatArray:
    """The built-in model's heat in W; NaN without a uranium mass or outside its range."""
    from afterheat.depletion.heat import heat_of

    records = records_of(inputs_of(table), cycles)
    records.faults.refuse_if_hopeless()
    return heat_of(records, evaluation=evaluation).heat_W


def inputs_of(table: pd.DataFrame, schema: Schema = ASSEMBLIES) -> pd.DataFrame:
    """The columns that describe the fuel."""
    return table.filter([column.name for column in schema.columns])


def perturbed_heat(
    table: pd.DataFrame, cycles: pd.DataFrame | None, draws: int, seed: int
) -> tuple[FloatArray, FloatArray, FloatArray, pd.DataFrame]:
    """Nominal heat in W; its relative changes (draws, rows) by nuclear data and by design; and
    the design parameters' standard scores. Every row sees the same draws.
    """
    from afterheat.depletion.draws import draw_design, draw_nuclear_data
    from afterheat.depletion.fleet import sample_heat

    design, nuclear = draw_design(draws, seed), draw_nuclear_data(draws, seed)
    heat = sample_heat(inputs_of(table), cycles, nuclear=nuclear, design=design)
    nominal = heat.nominal * np.asarray(table.get("uranium_kg", np.nan)) / 1000
    assert heat.nuclear is not None and heat.design is not None
    return nominal, heat.nuclear / heat.nominal - 1, heat.design / heat.nominal - 1, design


@dataclass(frozen=True)
class Controls:
    """Some of the benchmarks, as CSV text, with what the built-in model made of them in training.

    A bias is that of one version of the physics. Recalculating these rows shows whether today's
    is still that one, whatever was changed and whether or not anyone announced it.
    """

    assemblies: str
    cycles: str
    results: FloatArray

    @classmethod
    def of(cls, table: pd.DataFrame, cases: pd.DataFrame, cycles: pd.DataFrame | None) -> Self:
        """Rows of every design and kind of history, across the range of cooling times."""
        kinds = ["reactor_type", "lattice", "history"]
        order = cases.sort_values("cooling_years", kind="stable")
        spread = np.linspace(0, len(order) - 1, CONTROL_ROWS).round().astype(int)
        rows = order.index[spread].union(order.drop_duplicates(kinds).index).unique()
        text = inputs_of(table.loc[rows]).to_csv(index=False), ""
        if cycles is not None:
            its = cycles[cycles["assembly_id"].isin(table.loc[rows, "assembly_id"])]
            text = text[0], inputs_of(its, CYCLES).to_csv(index=False) if len(its) else ""
        return cls(*text, _recalculated(*text))

    @cached_property
    def unchanged(self) -> bool:
        """Whether today's physics gives these rows the same heat and the same errors."""
        try:
            now = _recalculated(self.assemblies, self.cycles)
        except InputError:
            return False
        return now.shape == self.results.shape and bool(
            np.abs(now - self.results).max() <= NEGLIGIBLE_CHANGE
        )


def _recalculated(assemblies: str, cycles: str) -> FloatArray:
    """The logarithm of each row's heat, and its `ERRORS`."""

    def read(text: str, schema: Schema) -> pd.DataFrame:
        return check_table(pd.read_csv(StringIO(text), dtype=str, keep_default_na=False), schema)

    with warnings.catch_warnings(action="ignore", category=AfterheatWarning):
        records = records_of(read(assemblies, ASSEMBLIES), read(cycles, CYCLES) if cycles else None)
        results = calculate(records)[:, 0]
    return np.column_stack([np.log(results[:, 0]), results[:, 2:]])
