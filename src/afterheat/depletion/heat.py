"""Each assembly's decay heat, with the terms of its interval."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from afterheat.core.arrays import FloatArray
from afterheat.core.tables import ColumnMap
from afterheat.depletion.assemblies import Assembly, assemblies_of, in_batches
from afterheat.depletion.chain import JOULES_PER_MOLE_EV, evaluation_named, nuclides
from afterheat.depletion.discharge import discharged
from afterheat.depletion.inventory import Inventory
from afterheat.depletion.limits import SHORTEST_COOLING_FOR_HEAT_YEARS, check_range
from afterheat.depletion.records import Date, Discharges, Records, Table, read_records
from afterheat.depletion.uncertainty import TERMS, loadings

Z_95 = 1.959964
TOO_SOON = "heat and activity are left empty: the model gives them from 1 hour of cooling on"
_TIMES_AT_ONCE = 5000

# More results [..., column] of cooled fuel.
Measure = Callable[[Inventory], FloatArray]


@dataclass(frozen=True)
class HeatEstimate:
    """The decay heat of a table's rows, by position. A row that is left empty holds NaN.

    Attributes
    ----------
    heat_W_tU : shape (rows,) or (rows, times)
        Per tonne of initial heavy metal, with hardware and insert.
    loadings : the shape of the heat, and then one for each of `TERMS`
        The signed change in the heat's logarithm for one standard deviation of each term.
    insert_W_tU
        The insert's part of the heat.
    fuel
        Each row's inputs as they were used, with the defaults in place.
    unsaid
        For each row and thing, such as `power` or `lattice`, whether it had to be assumed.
    left_empty
        Each row's reason, or an empty string.
    """

    heat_W_tU: FloatArray
    loadings: FloatArray
    insert_W_tU: FloatArray
    fuel: pd.DataFrame
    unsaid: pd.DataFrame
    left_empty: np.ndarray

    @property
    def heat_W(self) -> FloatArray:
        """The whole assembly's; NaN where the row gives no mass."""
        return (self.heat_W_tU.T * self.fuel["heavy_metal_kg"].to_numpy() / 1000).T

    @property
    def sd(self) -> FloatArray:
        """The standard deviation of the heat's logarithm."""
        return np.linalg.norm(self.loadings, axis=-1)

    def interval(self) -> tuple[FloatArray, FloatArray]:
        """The factors on the heat that give its two-sided 95% interval."""
        return np.exp(-Z_95 * self.sd), np.exp(Z_95 * self.sd)


def estimate_heat(
    assemblies: Table,
    cycles: Table | None = None,
    *,
    on: Date = None,
    cooling_years: ArrayLike | None = None,
    evaluation: str = "ENDF/B",
    direct: bool = False,
    columns: ColumnMap = None,
) -> HeatEstimate:
    """The heat that `deplete` gives, as arrays, with each term of its interval.

    Parameters
    ----------
    assemblies, cycles, on, evaluation, direct, columns
        As for `deplete`.
    cooling_years : shape (times,) or (rows, times), optional
        Times that replace each row's own, and give the results a second axis. One under an hour
        gives NaN.

    Returns
    -------
    HeatEstimate
    """
    discharges: Discharges = "past" if cooling_years is None else "unused"
    records = read_records(assemblies, cycles, on, columns, discharges)
    return heat_of(records, cooling_years, evaluation, direct)


def heat_of(
    records: Records,
    cooling_years: ArrayLike | None = None,
    evaluation: str = "ENDF/B",
    direct: bool = False,
) -> HeatEstimate:
    """As `estimate_heat`, for tables that have been read."""
    years = records.fuel["cooling_years"].to_numpy()
    if cooling_years is not None:
        times = np.fmax(np.atleast_2d(np.asarray(cooling_years, float)), 0)
        years = np.broadcast_to(times, (len(years), times.shape[1]))
    return estimate_from(records, years, cool(records, years, evaluation, direct))


def cool(
    records: Records,
    years: FloatArray,
    evaluation: str,
    direct: bool,
    measure: Measure | None = None,
    measured: int = 0,
) -> FloatArray:
    """[*years.shape, result]: heat, Co-60's and the short-lived part of it, then the `measured`."""
    evaluation_named(evaluation)
    check_range(cooling_years=years[records.faults.sound].max(initial=0))
    assemblies = assemblies_of(records)
    tasks = [(assembly, years[assembly.rows]) for assembly in assemblies]
    blocks = in_batches(partial(_cooled, evaluation, direct, measure), tasks, "Depleting")
    results = np.full((*years.shape, 3 + measured), np.nan)
    for assembly, block in zip(assemblies, blocks, strict=True):
        results[assembly.rows] = block
    return results


def _cooled(
    evaluation: str, direct: bool, measure: Measure | None, task: tuple[Assembly, FloatArray]
) -> FloatArray:
    assembly, years = task
    discharge, cobalt = discharged(assembly, evaluation, direct), nuclides().index["Co60"]
    per_mole = discharge.decay_per_s[cobalt] * discharge.decay_eV[cobalt] * JOULES_PER_MOLE_EV
    blocks = []
    for start in range(0, years.size, _TIMES_AT_ONCE):
        fuel = discharge.cooled(years.ravel()[start : start + _TIMES_AT_ONCE])
        heat = fuel.decay_heat_W_tU
        parts = fuel.amounts[:, cobalt] * per_mole, fuel.short_lived_heat_W_tU + 0 * heat
        blocks.append(np.column_stack([heat, *parts, *([measure(fuel)] if measure else [])]))
    return np.vstack(blocks).reshape(*years.shape, -1)


def estimate_from(records: Records, years: FloatArray, results: FloatArray) -> HeatEstimate:
    """From what `cool` gave for these years."""
    fuel, sound = records.fuel, records.faults.sound
    times = years.reshape(len(fuel), -1)
    heat, cobalt, short = np.moveaxis(results[..., :3].reshape(*times.shape, 3), -1, 0)
    in_insert = fuel["insert_cobalt_g_tU"] / (fuel["insert_cobalt_g_tU"] + fuel["cobalt_g_tU"])
    typical = cobalt * in_insert.fillna(0.0).to_numpy()[:, None]
    stated = fuel["insert_heat_W_tU"].to_numpy()[:, None]
    total = heat + stated
    parts = {"hardware": cobalt - typical, "insert": typical, "short_lived": short}

    terms = np.full((*times.shape, len(TERMS)), np.nan)
    for at in range(times.shape[1] if sound.any() else 0):
        shares = {name: part[sound, at] / heat[sound, at] for name, part in parts.items()}
        terms[sound, at] = loadings(fuel[sound], records.unsaid[sound], times[sound, at], shares)
    terms *= (heat / total)[..., None]
    too_soon = sound & (times < SHORTEST_COOLING_FOR_HEAT_YEARS).all(1)
    return HeatEstimate(
        total.reshape(years.shape),
        terms.reshape(*years.shape, -1),
        (typical + stated + 0 * heat).reshape(years.shape),
        fuel,
        records.unsaid,
        np.where(too_soon, TOO_SOON, records.faults.reasons),
    )
