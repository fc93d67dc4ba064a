"""The distinct irradiations of a table, each with its cell and history."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import isnan
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from afterheat.core.errors import InputError
from afterheat.core.parallel import parallel_map
from afterheat.depletion.cells import Cell, light_water_cell
from afterheat.depletion.designs import PLUTONIUM_VECTOR
from afterheat.depletion.histories import Cycle, History, typical_history
from afterheat.depletion.records import Records, records_of

T = TypeVar("T")
R = TypeVar("R")

# Some two seconds of work, which is what a new worker needs to start.
_BATCH = 1000


class Fuel(NamedTuple):
    """The inputs that decide an assembly's inventory at discharge, with none left unsaid."""

    reactor_type: str
    lattice: str
    enrichment_wt_pct: float
    burnup_MWd_kgU: float
    specific_power_W_gU: float
    outage_days: float
    boron_ppm: float
    void_fraction: float
    fuel_temperature_K: float
    pellet_diameter_mm: float
    rod_diameter_mm: float
    pitch_mm: float
    fuel_density_g_cm3: float
    cobalt_g_tU: float  # with that of an insert
    burnup_spread: float
    gadolinia: float  # these two are multiples of what `anchors` holds
    blanket: float
    plutonium_wt_pct: float
    Pu238_wt_pct: float
    Pu239_wt_pct: float
    Pu240_wt_pct: float
    Pu241_wt_pct: float
    Pu242_wt_pct: float
    Am241_wt_pct: float


@dataclass(frozen=True)
class Assembly:
    """One irradiation, and the rows of the table that share it, by position."""

    fuel: Fuel
    cycles: History | None
    rows: list[int]

    @property
    def cell(self) -> Cell:
        fuel = self.fuel
        return light_water_cell(
            fuel.reactor_type,
            fuel.lattice,
            fuel.enrichment_wt_pct,
            fuel_temperature_K=fuel.fuel_temperature_K,
            void_fraction=fuel.void_fraction,
            pellet_diameter_mm=fuel.pellet_diameter_mm,
            rod_diameter_mm=fuel.rod_diameter_mm,
            pitch_mm=fuel.pitch_mm,
            fuel_density_g_cm3=fuel.fuel_density_g_cm3,
            cobalt_g_tU=fuel.cobalt_g_tU,
            plutonium_wt_pct=fuel.plutonium_wt_pct,
            plutonium_vector={name: getattr(fuel, f"{name}_wt_pct") for name in PLUTONIUM_VECTOR},
        )

    @property
    def history(self) -> History:
        fuel = self.fuel
        if self.cycles is None:
            operation = fuel.specific_power_W_gU, fuel.boron_ppm, fuel.outage_days
            return typical_history(fuel.reactor_type, fuel.burnup_MWd_kgU, *operation)
        # The assemblies table's burnup stands; the cycles' sum differs from it by rounding at most.
        scale = fuel.burnup_MWd_kgU / sum(cycle.burnup_MWd_kgU for cycle in self.cycles)
        return tuple(
            Cycle(
                cycle.burnup_MWd_kgU * scale,
                cycle.specific_power_W_gU * scale,
                fuel.boron_ppm if isnan(cycle.boron_ppm) else cycle.boron_ppm,
                cycle.outage_days,
            )
            for cycle in self.cycles
        )

    def changed(self, **inputs: float | str) -> "Assembly":
        return replace(self, fuel=self.fuel._replace(**inputs))  # type: ignore[arg-type]


def assemblies_of(records: Records) -> list[Assembly]:
    """Those that can be calculated. Rows that differ only in cooling or in mass share one."""
    rows: dict[tuple[str | None, Fuel], list[int]] = {}
    sound = np.flatnonzero(records.faults.sound)
    fuel = records.fuel.iloc[sound]
    fuel = fuel.assign(cobalt_g_tU=fuel["cobalt_g_tU"] + fuel["insert_cobalt_g_tU"])
    inputs = map(Fuel._make, zip(*(fuel[name].tolist() for name in Fuel._fields), strict=True))
    for row, name, each in zip(sound.tolist(), fuel["assembly_id"].tolist(), inputs, strict=True):
        rows.setdefault((name if name in records.cycles else None, each), []).append(row)
    return [Assembly(each, records.cycles.get(name or ""), at) for (name, each), at in rows.items()]


def read_assemblies(table: pd.DataFrame, cycles: pd.DataFrame | None = None) -> list[Assembly]:
    """The irradiations of a checked table, every row of which must be calculated."""
    records = records_of(table, cycles)
    if records.faults.messages:
        raise InputError("\n".join(records.faults.messages))
    return assemblies_of(records)


def in_batches(function: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
    """`function` of each item, in order, spread over the workers a batch at a time."""
    batches = [items[start : start + _BATCH] for start in range(0, len(items), _BATCH)]
    results = parallel_map(partial(_each, function), batches, f"{label}, in batches of {_BATCH}")
    return [result for batch in results for result in batch]


def _each(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return [function(item) for item in items]
