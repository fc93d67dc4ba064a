"""The glasses table, and what is read from its columns."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from afterheat.core.arrays import BoolArray, FloatArray, IntArray
from afterheat.core.errors import InputError, did_you_mean, refuse, source_of
from afterheat.core.statistics.intervals import plus_or_minus, with_interval
from afterheat.core.tables import Column, Schema
from afterheat.viscosity.myega import KELVIN
from afterheat.viscosity.oxides import (
    COMPONENTS,
    UNNAMED,
    atom_fractions,
    component_name,
    molar_mass,
)

LOG_VISCOSITY = "log10_viscosity_Pa_s"
VISCOSITY = "viscosity_Pa_s"
OTHERS = "Others"
ANCHORS = ("anchor_", "anchor2_")
TEMPERATURE_RANGE_C = (20.0, 3000.0)
VISCOSITY_RANGE_PA_S = (1e-3, 1e16)
TOTAL_TOLERANCE_PCT = 5.0
MAX_OTHERS_PCT = 10.0
# More than a viscometer's scatter, so a curve that rises by this much is a fault in the table.
MAX_RISE_LOG10 = 0.2

# A smaller gap in the sum is rounding.
_CLOSES_PCT = 0.25

# An oxide that is not in the list, or has a zero typed for its O. NO is a row number.
_FORMULA = re.compile(r"(?!NO$)[A-Z][A-Za-z]?\d?O\d{0,2}|[A-Z][a-z]\d?0\d?|[BKPV]20\d?")


def _component(header: str) -> Column | None:
    name = OTHERS if header.casefold() in ("other", "others") else component_name(header)
    if name is None:
        return None
    return Column(name, required=False, blank=True, low=0, high=105, hint="Give percentages")


def _temperature(prefix: str = "") -> Column:
    name, optional = f"{prefix}temperature_C", bool(prefix)
    return Column(name, "number", not optional, optional, *TEMPERATURE_RANGE_C, hint="Give °C")


def _viscosities(prefix: str = "") -> tuple[Column, Column]:
    hint = f"Logarithms go in {prefix}{LOG_VISCOSITY}, plain values in {prefix}{VISCOSITY}"
    low, high = VISCOSITY_RANGE_PA_S
    return (
        Column(prefix + VISCOSITY, required=False, blank=True, low=low, high=high, hint=hint),
        Column(prefix + LOG_VISCOSITY, required=False, blank=True, low=-3, high=16, hint=hint),
    )


_GLASS = (
    Column("basis", "text", choices=("mol", "wt", "mol%", "wt%")),
    Column("glass_id", "text", required=False, blank=True),
    Column("source", "text", required=False, blank=True),
)
_ANCHORS = tuple(c for prefix in ANCHORS for c in (_temperature(prefix), *_viscosities(prefix)))


def _glasses(name: str, *columns: Column, max_rows: int = 1_000_000) -> Schema:
    return Schema(name, (*_GLASS, *columns), _component, max_rows, layout="laboratory")


COMPOSITIONS = _glasses("glasses", *_ANCHORS)
GLASSES = _glasses("glasses", _temperature(), *_ANCHORS)
MEASUREMENTS = replace(
    _glasses("glasses", _temperature(), *_viscosities(), max_rows=500_000),
    alternatives=((VISCOSITY, LOG_VISCOSITY),),
)
WASTES = _glasses("wastes", max_rows=1000)
ADDITIVES = _glasses("additives", max_rows=40)

EXAMPLE = pd.DataFrame(
    {
        "glass_id": ["borosilicate", "soda-lime"],
        "basis": "wt",
        "SiO2": [48.0, 73.0],
        "B2O3": [14.0, 0.0],
        "Al2O3": [6.0, 1.0],
        "Li2O": [3.0, 0.0],
        "Na2O": [13.0, 14.0],
        "CaO": [5.0, 12.0],
        "Fe2O3": [7.0, 0.0],
        "ZrO2": [4.0, 0.0],
        "temperature_C": [1150.0, 1300.0],
    }
)


def answer_table(
    centre: FloatArray, half_width: FloatArray | float, in_domain: BoolArray | bool
) -> pd.DataFrame:
    """The columns that every method's prediction has."""
    logs = plus_or_minus(LOG_VISCOSITY, centre, half_width)
    plain = with_interval(VISCOSITY, *(10 ** np.minimum(log, 300) for log in logs.values()))
    return pd.DataFrame(logs | plain | {"in_domain": in_domain})


def components_of(table: pd.DataFrame) -> list[str]:
    """The component columns of a checked table."""
    return [name for name in table.columns if name in COMPONENTS]


def percentages(table: pd.DataFrame) -> pd.DataFrame:
    """The components in percent of the row's basis, once their totals have been checked."""
    _refuse_misspelt_components(table)
    names = components_of(table)
    if not names:
        raise InputError(
            f"{source_of(table)} has no oxide columns. Head each with its formula alone, as SiO2."
        )
    amounts = np.nan_to_num(table[names].to_numpy())
    others = np.nan_to_num(table[OTHERS].to_numpy()) if OTHERS in table else 0.0
    total = amounts.sum(axis=1) + others
    in_percent = np.where(np.abs(100 * total - 100) <= TOTAL_TOLERANCE_PCT, 100.0, 1.0)
    _refuse_unknown_components(table, 100 - total * in_percent, in_percent)
    off = np.abs(total * in_percent - 100) > TOTAL_TOLERANCE_PCT
    cause = (
        f"the oxides sum to {total[off.argmax()]:.4g}, not to 100 ± {TOTAL_TOLERANCE_PCT:g} "
        f"(or to 1). Read as oxides: {', '.join(names)}"
    )
    refuse(table, off, f"{names[0]} to {names[-1]}", cause)
    cause = f"leaves over {MAX_OTHERS_PCT:g}% of the glass unnamed. Give its oxides columns"
    refuse(table, others * in_percent > MAX_OTHERS_PCT, OTHERS, cause)
    return pd.DataFrame(amounts * in_percent[:, None], table.index, names)


def _refuse_unknown_components(
    table: pd.DataFrame, shortfall: FloatArray, in_percent: FloatArray
) -> None:
    """Refuse an unknown column that holds just what the oxides lack of 100%."""
    if shortfall.max() < _CLOSES_PCT:
        return
    for header in table.columns:
        if GLASSES.column_for(header) is None and MEASUREMENTS.column_for(header) is None:
            text = table[header].astype("str").str.replace(",", ".")
            amount = pd.to_numeric(text, errors="coerce").fillna(0).to_numpy() * in_percent
            if np.abs(shortfall - amount).sum() < np.abs(shortfall).sum() / 4:
                raise InputError(
                    f"{source_of(table)}, column {header}: it brings the oxides to 100%, but is "
                    "not a component that the model knows. Give its oxides columns of their own "
                    f"(Ln2O3 for mixed lanthanides), or head it {OTHERS} to leave it out."
                )


def _refuse_misspelt_components(table: pd.DataFrame) -> None:
    # Passing over a few percent of Li2O would move the answer by more than its interval.
    for header in table.columns.difference(COMPONENTS):
        meant = _component_within(header)
        if (meant and meant not in table) or _FORMULA.fullmatch(header):
            nearest = did_you_mean(meant or header.replace("0", "O"), COMPONENTS)
            raise InputError(
                f"{source_of(table)}, column {header}: this looks like an oxide, but is not one "
                f"that the model knows.{nearest} Head it with a known formula alone, or count it "
                "under Others."
            )


def _component_within(header: str) -> str | None:
    """The component that starts a header such as `Li2O (wt%)`, `f_mol` or `FeOt`."""
    oxide = re.match(r"[A-Z][a-z]?\d?O\d*", header)
    if oxide and oxide[0] in COMPONENTS:
        return oxide[0]
    with_unit = re.match(r"(\w+?)[\s_(\[]*(wt|mol|mass|pct|%)", header, re.IGNORECASE)
    return component_name(with_unit[1]) if with_unit else None


def mass_fractions(table: pd.DataFrame) -> pd.DataFrame:
    """The components and `Others` by mass, summing to one."""
    amounts = percentages(table)
    in_percent = amounts.sum(axis=1) / table[list(amounts)].sum(axis=1)
    masses = [molar_mass(name) for name in (*amounts, UNNAMED)]
    amounts[OTHERS] = np.nan_to_num(_numbers(table, OTHERS)) * in_percent
    amounts *= np.where(by_weight(table)[:, None], 1.0, masses)
    return amounts.div(amounts.sum(axis=1), axis=0)


def by_weight(table: pd.DataFrame) -> BoolArray:
    """Marks the rows in wt%, as against mol%."""
    return table["basis"].isin(("wt", "wt%")).to_numpy()


def distinct_glasses(table: pd.DataFrame) -> tuple[FloatArray, IntArray]:
    """The atom fractions of each distinct composition, and which of them each row is."""
    amounts, weighed = percentages(table), by_weight(table)
    keys = pd.util.hash_pandas_object(amounts.assign(basis=weighed), index=False)
    _, first, glass = np.unique(keys.to_numpy(), return_index=True, return_inverse=True)
    return atom_fractions(amounts.to_numpy()[first], list(amounts), weighed[first]), glass


def kelvin(table: pd.DataFrame, prefix: str = "") -> FloatArray:
    """A temperature column in kelvin; NaN where it is empty or absent."""
    return _numbers(table, f"{prefix}temperature_C") + KELVIN


def log_viscosity_of(table: pd.DataFrame, prefix: str = "") -> FloatArray:
    """log10 Pa·s from whichever of the two viscosity columns is filled; NaN if neither is."""
    given = _numbers(table, prefix + LOG_VISCOSITY)
    derived = np.log10(_numbers(table, prefix + VISCOSITY))
    cause = f"disagrees with {prefix}{VISCOSITY}"
    refuse(table, np.abs(given - derived) > 0.06, prefix + LOG_VISCOSITY, cause)
    return np.where(np.isnan(given), derived, given)


def anchor_points(table: pd.DataFrame) -> tuple[FloatArray, FloatArray]:
    """Kelvin and log10 Pa·s of each row's anchors, (rows, 2), with NaN for those not given."""
    temperature = np.column_stack([kelvin(table, prefix) for prefix in ANCHORS])
    measured = np.column_stack([log_viscosity_of(table, prefix) for prefix in ANCHORS])
    for i, prefix in enumerate(ANCHORS):
        half = np.isnan(temperature[:, i]) != np.isnan(measured[:, i])
        cause = f"needs both this temperature and {prefix}{VISCOSITY} or {prefix}{LOG_VISCOSITY}"
        refuse(table, half, f"{prefix}temperature_C", cause)
    rise = (np.diff(measured) * np.sign(np.diff(temperature)))[:, 0]
    cause = "makes the two anchors' viscosity rise with temperature"
    refuse(table, rise > MAX_RISE_LOG10, "anchor2_temperature_C", cause)
    return temperature, measured


def _numbers(table: pd.DataFrame, name: str) -> FloatArray:
    return table[name].to_numpy() if name in table else np.full(len(table), np.nan)
