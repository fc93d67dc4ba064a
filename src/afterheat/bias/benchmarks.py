"""The benchmarks table, of decay heats or any other quantity: reading it, and choosing the code."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from afterheat.bias import physics
from afterheat.bias.applicability import MIN_OF_TYPE
from afterheat.bias.physics import ERRORS, own_heat
from afterheat.bias.quantity import CALCULATED_W, FACILITY, ID, UNNAMED, Quantity
from afterheat.bias.settings import Settings
from afterheat.core.errors import InputError, did_you_mean, refuse, source_of
from afterheat.core.files import json_md5
from afterheat.core.tables import Column, Schema, as_table
from afterheat.core.tables.units import are_same
from afterheat.depletion import schemas
from afterheat.depletion.records import records_of

# The paper's methods hold matrices of every pair of measurements.
MAX_MEASUREMENTS = 3000
_OPTIONAL = (
    Column("calculated_sd_pct", required=False, low=1e-6, high=100),
    Column("calculated_sd", required=False, low=1e-300),
)
HEAT_BENCHMARKS = replace(
    schemas.BENCHMARKS,
    columns=(
        *schemas.BENCHMARKS.columns,
        replace(CALCULATED_W, name="second_calculated_W", required=False, blank=True),
        replace(ID, required=False),
        _OPTIONAL[0],
        replace(_OPTIONAL[1], name="calculated_sd_W"),
    ),
    max_rows=MAX_MEASUREMENTS,
)
OTHER_BENCHMARKS = Schema(
    "benchmarks",
    (
        ID,
        Column("measured"),
        Column("calculated"),
        Column("measurement_sd"),
        Column("second_calculated", required=False, blank=True),
        FACILITY,
        *_OPTIONAL,
    ),
    max_rows=MAX_MEASUREMENTS,
)
# Enough to find the header row, and to see which of the two a file is.
ANY_BENCHMARKS = Schema(
    "benchmarks",
    tuple(
        Column(name, "text", required=False, blank=True)
        for name in ("measured_W", "measured", "calculated", "id", "reactor_type", "lattice")
    ),
    partial=True,
    max_rows=MAX_MEASUREMENTS,
)
TRUTH = replace(
    HEAT_BENCHMARKS, columns=(*schemas.BENCHMARKS.columns, Column("true_W")), max_rows=10_000
)


MIN_ASSEMBLIES = 6
MAX_FACILITIES = 20
# No code is off by these factors; a unit is.
MAX_HEAT_RATIO = 3.0
MAX_OTHER_RATIO = 20.0
# Below this share of the value, an uncertainty is lost in the rounding of the covariances.
LEAST_RELATIVE_SD = 1e-6
# What one assembly's rows must agree on, to 1%.
IDENTITY = ("reactor_type", "lattice", "enrichment_wt_pct", "burnup_MWd_kgU")
# The hash of each facility's and reactor type's measured heats in `afterheat fetch calorimetry`.
_PUBLIC = {
    "725f6d127c48b752ed690e186003841c",  # Clab, BWR
    "9f0bcd6ce08e36ffb603a8873ee5948c",  # Clab, PWR
    "0210611c6a56a9e02fdd2cfde0382a8f",  # GE-Morris, BWR
    "270c528c4abb0c9dbd68b99d14fa2e85",  # GE-Morris, PWR
    "726a93ed65dfc7d22dd65a6545aa7e1e",  # HEDL, PWR
}


@dataclass(frozen=True)
class Benchmarks:
    """The usable rows of the user's `table`, and the same rows as `cases`.

    Those add `assembly` (the unit that splits keep whole), `measured`, and `second`, another
    code's value. `left_out` gives the row and reason of the rest. `public` says that the
    measurements are the public calorimetry's.
    """

    quantity: Quantity
    table: pd.DataFrame
    cases: pd.DataFrame
    codes: tuple[str, str]
    left_out: pd.DataFrame
    notes: tuple[str, ...]
    public: bool


def read_benchmarks(
    frame: pd.DataFrame, cycles: pd.DataFrame | None, settings: Settings
) -> Benchmarks:
    """Check a table of either kind, and calculate its heat if the built-in code is wanted."""
    heat = "measured_W" in frame or ("reactor_type" in frame and "measured" not in frame)
    heat |= "reactor_type" in frame and "id" not in frame
    table = as_table(frame, HEAT_BENCHMARKS if heat else OTHER_BENCHMARKS)
    table = _of_facilities(table, settings.facilities)
    if not heat and not (settings.samples or settings.correlation):
        raise InputError(
            f"{source_of(table)} is not a table of decay heats (it has no measured_W), so the "
            "depletion model cannot correlate its cases. Set bias.samples or bias.correlation."
        )
    if not heat and (settings.code == "afterheat" or cycles is not None):
        raise InputError("bias.code=afterheat and --cycles need a table of assemblies.")
    if heat:
        schemas.check_combinations(table)
    quantity, codes, values = _heat_codes(table, cycles, settings) if heat else _other_codes(table)
    cases = quantity.cases(table, values[0]).assign(
        measured=table[f"measured{quantity.suffix}"], second=values[1]
    )
    if heat:
        cases = cases.assign(**_what_was_told(table, cycles, quantity))
    public = heat and _is_public(table)
    cases["assembly"] = _assemblies(table) if heat else cases["id"]
    cases["id"] = cases["id"].fillna(cases["assembly"])
    reason = pd.Series("", table.index)
    reason[table.duplicated()] = "repeats an earlier row exactly"
    reason[cases["calculated"].isna()] = f"has no value from {codes[0]}"
    left_out = pd.DataFrame({"id": cases["id"], "reason": reason})[reason != ""].reset_index()
    # In this order, the results do not depend on that of the file.
    cases = cases[reason == ""].sort_values(["assembly", "calculated", "measured"])
    table = table.loc[cases.index]
    notes = _complete(cases, table, quantity, settings)
    _check_size(cases, table, heat)
    return Benchmarks(quantity, table, cases, codes, left_out, notes, public)


def _is_public(table: pd.DataFrame) -> bool:
    groups = table.filter(["facility", "reactor_type"]).fillna("")
    heats = table["measured_W"].round(3).groupby([groups[name] for name in groups])
    return all(json_md5(sorted(values.tolist())) in _PUBLIC for _, values in heats)


def _what_was_told(
    table: pd.DataFrame, cycles: pd.DataFrame | None, quantity: Quantity
) -> dict[str, Any]:
    """How much of each history the built-in code had, and the errors that this leaves."""
    if not quantity.own_code:
        return dict.fromkeys(ERRORS, 0.0)
    records = records_of(physics.inputs_of(table), cycles)
    errors = physics.calculate(records)[:, 0, -len(ERRORS) :].T
    return dict(zip(ERRORS, errors, strict=True), history=physics.described(records)["history"])


def _of_facilities(table: pd.DataFrame, facilities: list[str]) -> pd.DataFrame:
    known = sorted(set(table["facility"].dropna())) if "facility" in table else []
    for name in set(facilities) - set(known):
        hint = did_you_mean(name, known) or f" It has: {', '.join(known) or 'none'}."
        raise InputError(f"bias.facilities: {source_of(table)} has no facility {name!r}.{hint}")
    return table[table["facility"].isin(facilities)] if facilities else table


Codes = tuple[Quantity, tuple[str, str], tuple[np.ndarray, np.ndarray]]


def _heat_codes(table: pd.DataFrame, cycles: pd.DataFrame | None, settings: Settings) -> Codes:
    """The code to validate, and a second for the outliers: the first two that have values."""
    values = {
        name: table[name].to_numpy()
        for name in ("calculated_W", "second_calculated_W")
        if name in table and table[name].notna().any()
    }
    if settings.code == "table" and "calculated_W" not in values:
        raise InputError(f"bias.code=table, but {source_of(table)} has no calculated_W.")
    own_code = settings.code == "afterheat" or "calculated_W" not in values
    has_mass = "uranium_kg" in table and table["uranium_kg"].notna().any()
    if own_code and not has_mass:
        raise InputError(
            f"{source_of(table)} needs calculated_W from your code, or uranium_kg for Afterheat "
            "to calculate watts."
        )
    if own_code:
        values = {"Afterheat": own_heat(table, cycles)} | values
    for name, calculated in values.items():
        _check_units(table, "measured_W", name, calculated, MAX_HEAT_RATIO)
    if (
        not own_code
        and len(values) == 1
        and has_mass
        and not (settings.samples or settings.correlation)
    ):
        values["Afterheat"] = own_heat(table, cycles)
    (first, calculated), (second, other), *_ = [*values.items(), ("", np.full(len(table), np.nan))]
    return Quantity(heat=True, own_code=own_code), (first, second), (calculated, other)


def _other_codes(table: pd.DataFrame) -> Codes:
    units = table.attrs.get("units", {})
    stated = [name for name in ("measured", "calculated", "measurement_sd") if name in units]
    if not all(are_same(units[stated[0]], units[name]) for name in stated):
        listed = ", ".join(f"{name} in {units[name]}" for name in stated)
        raise InputError(f"{source_of(table)} has {listed}. Give them in one unit.")
    calculated = table["calculated"].to_numpy()
    # Near zero, a bias is no share of the value.
    relative = (calculated > 0).all() and (table["measured"] > 0).all()
    if relative:
        _check_units(table, "measured", "calculated", calculated, MAX_OTHER_RATIO)
    unit = (
        None if relative else float(table[["calculated", "measured"]].abs().mean(axis=None)) or 1.0
    )
    second = table.get("second_calculated", pd.Series(np.nan, table.index))
    codes = ("calculated", "second_calculated" if second.notna().any() else "")
    return Quantity(heat=False, unit=unit), codes, (calculated, second.to_numpy())


def _check_units(
    table: pd.DataFrame, column: str, code: str, calculated: np.ndarray, ratio: float
) -> None:
    off = np.abs(np.log(calculated / table[column])) > np.log(ratio)
    refuse(
        table, off, column, f"differs from {code} by over a factor of {ratio:g}. Check the units"
    )


def _assemblies(table: pd.DataFrame) -> pd.Series:
    """Each row's assembly. Unnamed rows with the same design and burnup count as one."""
    first_row = table.index.to_series().groupby([table[name] for name in IDENTITY]).transform("min")
    names = first_row.map(table["id"]) if "id" in table else "row " + first_row.astype("str")
    names = table["assembly_id"].fillna(names) if "assembly_id" in table else names
    for column in IDENTITY:
        values, first = table[column], table[column].groupby(names).transform("first")
        differs = (
            values != first if values.dtype != float else (values - first).abs() > 0.01 * first
        )
        cause = "differs from an earlier row of this assembly_id. Give each assembly its own id"
        refuse(table, differs, column, cause)
    return names


def _complete(
    cases: pd.DataFrame, table: pd.DataFrame, quantity: Quantity, settings: Settings
) -> tuple[str, ...]:
    """Fill in the facilities and uncertainties that are not stated, and say what was assumed."""
    sd, column = cases["measurement_sd"], f"measurement_sd{quantity.suffix}"
    refuse(
        table, sd < LEAST_RELATIVE_SD * cases["scale"], column, "is too small for an uncertainty"
    )
    if quantity.heat:
        refuse(table, sd > cases["measured"], column, "is more than the measured heat itself")
    at_100_W = settings.assumed.measurement_sd_at_100_W
    cases["measurement_sd"] = sd.fillna(at_100_W * np.sqrt(cases["calculated"].abs() / 100))
    cases["facility"] = cases["facility"].fillna(UNNAMED)
    assumed = (
        f"{sd.isna().sum()} row(s) state no measurement uncertainty. It is assumed to be "
        f"{at_100_W:g} W at 100 W, growing as the square root of the heat."
    )
    return (assumed,) if sd.isna().any() else ()


def _check_size(cases: pd.DataFrame, table: pd.DataFrame, heat: bool) -> None:
    count = cases["assembly"].nunique()
    if count < MIN_ASSEMBLIES:
        raise InputError(
            f"{source_of(table)} has {count} distinct benchmark(s) with a calculated value. "
            f"A bias and its scatter need at least {MIN_ASSEMBLIES}."
        )
    if heat and cases.groupby("reactor_type")["assembly"].nunique().max() < MIN_OF_TYPE:
        raise InputError(
            f"{source_of(table)}: a bound needs {MIN_OF_TYPE} assemblies of one reactor_type."
        )
    if (facilities := cases["facility"].nunique()) > MAX_FACILITIES:
        raise InputError(
            f"{source_of(table)}, column facility: it names {facilities} facilities, and at most "
            f"{MAX_FACILITIES} are allowed. Merge the small ones."
        )
    if (cases["calculated"] == cases["measured"]).all():
        raise InputError(f"{source_of(table)}: the calculated and measured columns are the same.")
