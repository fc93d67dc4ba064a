"""OpenMC's `depletion_results.h5`. OpenMC itself is not on PyPI, so h5py reads it."""

import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import periodictable
from periodictable.constants import avogadro_number

from afterheat.conversion.steps import heavy_metal_tonnes, step_table
from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError
from afterheat.core.messages import warn
from afterheat.core.nuclides import nuclide_name

_SECONDS_PER_DAY = 86_400
_ALL_FISSIONED_MWD_KGU = 1000


def read_openmc(path: Path, material: str | None) -> pd.DataFrame:
    """All the fuel together, or one material by its id or name."""
    with h5py.File(path) as file:
        if not {"number", "nuclides", "materials", "time"} <= file.keys():
            raise InputError(f"{path} is HDF5, but not OpenMC's depletion_results.h5.")
        days = file["time"][:, 0] / _SECONDS_PER_DAY
        # The earliest versions of the format call this dataset `power`.
        watts = _at_step_start(file["source_rate" if "source_rate" in file else "power"], 1)
        k_eff = _at_step_start(file["eigenvalues"], 2)[:, 0]
        ids = list(file["materials"])
        chosen = ids if material is None else _material_ids(file, material, path)
        grams = _grams(file, chosen)
    if not (tonnes := heavy_metal_tonnes(grams)):
        raise InputError(f"{path} starts with no heavy metal, so it has no inventory per tonne.")
    burnup = np.r_[0, np.cumsum(watts[:-1] * np.diff(days))] / 1e9 / tonnes
    if len(chosen) < len(ids):
        warn(f"{path}: burnup is left empty, since the file gives no power by material.")
        burnup[:] = np.nan
    elif burnup[-1] > _ALL_FISSIONED_MWD_KGU:
        warn(f"{path}: burnup is left empty, since the source rate cannot be in watts.")
        burnup[:] = np.nan
    # OpenMC writes zero for a step on which it solved no transport problem.
    extras = {"k_eff": np.where(k_eff > 0, k_eff, np.nan)}
    label = chosen[0] if len(chosen) == 1 else "all"
    return step_table(label, days, watts[:-1] > 0, burnup, grams, extras)


def _at_step_start(dataset: Any, dimensions: int) -> FloatArray:
    """A dataset without the axis of integrator stages, which not every version has."""
    return np.asarray(dataset[:, 0] if dataset.ndim > dimensions else dataset[:], dtype=float)


def _material_ids(file: Any, wanted: str, path: Path) -> list[str]:
    names = {
        key: np.array(group.attrs.get("name", key)).astype(str).item()
        for key, group in file["materials"].items()
    }
    if found := [key for key, name in names.items() if wanted in (key, name)]:
        return found
    raise InputError(f"{path} has no material {wanted}. It has {', '.join(list(names)[:20])}.")


def _grams(file: Any, materials: list[str]) -> pd.DataFrame:
    rows = [file["materials"][key].attrs["index"] for key in materials]
    atoms = _at_step_start(file["number"], 3)[:, rows].sum(axis=1)
    grams = {}
    for theirs, group in file["nuclides"].items():
        if name := nuclide_name(theirs):
            moles = atoms[:, group.attrs["atom number index"]] / avogadro_number
            grams[name] = moles * _molar_mass(name)
    return pd.DataFrame(grams)


def _molar_mass(nuclide: str) -> float:
    symbol, digits, _ = re.split(r"(\d+)", nuclide, maxsplit=1)
    element, nucleons = periodictable.elements.symbol(symbol), int(digits)
    return float(element[nucleons].mass if nucleons in element.isotopes else nucleons)
