"""One material's depletion steps: checked against its own inventory, and put per tonne."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from afterheat.conversion.fissions import (
    MWD_PER_GRAM,
    TOLERANCE,
    fission_energy,
    heavy_metal_grams,
    is_irradiated,
)
from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.errors import InputError
from afterheat.core.messages import warn

SECONDS_PER_DAY = 86_400
DAYS_PER_YEAR = 365.25
# Solvers leave tiny negative amounts. As a share of all the mass, more than this is damage.
_MOST_NEGATIVE = 1e-6


@dataclass(frozen=True)
class Steps:
    """What a reader found for one material. Arrays have a value for each step.

    `grams` has a column for each nuclide, with NaN where the file does not list it. `energy_MWd`
    counts from fresh fuel, and is NaN where it is not known. `shutdown_days` is when the reactor
    last ran, or NaN if it has not yet. `heat_W` and `grams` are for the same amount of fuel.
    """

    material: str
    days: FloatArray
    grams: pd.DataFrame
    energy_MWd: FloatArray
    shutdown_days: FloatArray
    heat_W: FloatArray | None = None
    extras: Mapping[str, FloatArray] = field(default_factory=dict)


def shutdown_days(days: FloatArray, powered: BoolArray) -> FloatArray:
    """For each step, the end of the last interval under power. `powered` has one for each."""
    return np.fmax.accumulate(np.where(np.r_[False, powered], days, np.nan))


def check_inventory(source: str, days: FloatArray, grams: pd.DataFrame) -> None:
    """Refuse times and amounts that no sound calculation gives."""
    if not np.isfinite(days).all() or (np.diff(days) < 0).any():
        raise InputError(f"{source} is damaged: its times are not numbers in rising order.")
    values = grams.fillna(0).to_numpy()
    for step, column in np.argwhere(values < -_MOST_NEGATIVE * np.abs(values[0]).sum()):
        name = grams.columns[column]
        raise InputError(f"{source} is damaged: {name} is negative at {days[step]:g} days.")


def verified(source: str, steps: Steps, resolution_MWd_kg: float) -> Steps:
    """The steps, without their energy if the heavy atoms lost contradict it.

    For an inventory that lists every nuclide. `resolution_MWd_kg` is the least burnup that its
    rounding lets one see.
    """
    shown = fission_energy(steps.grams, steps.days)
    floor = resolution_MWd_kg * heavy_metal_grams(steps.grams)[0] / 1000
    stated = np.diff(steps.energy_MWd)
    # One step may be further off than the sum: a code holds the flux, not the power, within it.
    if shown.allows(stated, 1.5, floor) and shown.summed().allows(
        stated.cumsum(), TOLERANCE, floor
    ):
        return steps
    kilograms = heavy_metal_grams(steps.grams)[0] / 1000
    warn(
        f"{source}: burnup is left empty. The stated power and times give "
        f"{stated.sum() / kilograms:.4g} MWd/kg, and the heavy atoms lost show "
        f"{shown.most.sum() / kilograms:.4g}; they disagree in all, or on some step. The power may "
        "not be in watts, or not this fuel's alone, or a restart may have lost steps."
    )
    fissioning = shown.under_power(floor)
    shutdown = shutdown_days(steps.days, fissioning) if fissioning.any() else steps.shutdown_days
    return replace(steps, energy_MWd=np.full(len(steps.days), np.nan), shutdown_days=shutdown)


def step_table(source: str, steps: Steps) -> pd.DataFrame:
    """A row for each step, per tonne of the fresh fuel's heavy metal."""
    energy, shutdown, first = steps.energy_MWd, steps.shutdown_days, steps.grams.iloc[0]
    earlier_MWd = np.nan_to_num(energy[0])
    tonnes = (heavy_metal_grams(steps.grams)[0] + earlier_MWd / MWD_PER_GRAM) / 1e6
    uranium = first.filter(regex=r"^U\d").fillna(0)
    enrichment = 100 * uranium.get("U235", 0) / (uranium.sum() or np.nan)
    if earlier_MWd > 0:
        enrichment = np.nan
        warn(
            f"{source}, material {steps.material}: the first step is not fresh fuel, so enrichment "
            "is left empty. The initial heavy metal is worked back from that step's burnup."
        )
    elif is_irradiated(steps.grams):
        enrichment, energy = np.nan, np.full(len(energy), np.nan)
        warn(
            f"{source}, material {steps.material}: the first step holds fission products, and the "
            "file does not give their burnup. Enrichment and burnup are left empty, and amounts "
            "are per tonne of the heavy metal left at that step."
        )
    else:
        shutdown = np.fmax(shutdown, steps.days[0])
    columns = {
        "material": steps.material,
        "enrichment_wt_pct": enrichment,
        "time_days": steps.days,
        "burnup_MWd_kgU": energy / tonnes / 1000,
        "cooling_years": (steps.days - shutdown) / DAYS_PER_YEAR,
        **steps.extras,
    }
    if steps.heat_W is not None:
        columns["decay_heat_W_tU"] = steps.heat_W / tonnes
    inventory = steps.grams.clip(lower=0).reset_index(drop=True) / tonnes
    return pd.concat([pd.DataFrame(columns), inventory.add_suffix("_g_tU")], axis=1)


def chosen(source: str, material: str | None, names: list[str]) -> list[str]:
    """All these materials, or the one that the user asked for."""
    if material is None or material in names:
        return names if material is None else [material]
    raise InputError(f"{source} has no material {material}. It has {', '.join(names[:20])}.")
