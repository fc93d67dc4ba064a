"""OpenMC's `depletion_results.h5`. OpenMC itself is not on PyPI, so h5py reads it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import periodictable
from scipy.constants import Avogadro

from afterheat.conversion.fissions import heavy_metal_grams
from afterheat.conversion.steps import (
    SECONDS_PER_DAY,
    Steps,
    check_inventory,
    chosen,
    shutdown_days,
    verified,
)
from afterheat.core.arrays import FloatArray, IntArray
from afterheat.core.errors import InputError
from afterheat.core.messages import warn
from afterheat.core.nuclides import nuclide_name

_RESOLUTION_MWD_KG = 1e-4


def read_openmc(path: Path, material: str | None) -> list[Steps]:
    """All the fuel together, or one material by its id or name."""
    with h5py.File(path) as file:
        if not {"number", "nuclides", "materials", "time"} <= file.keys():
            raise InputError(f"{path} is HDF5, but not OpenMC's depletion_results.h5.")
        atoms, spans = _at_step_start(file["number"], 3), file["time"][:] / SECONDS_PER_DAY
        # The earliest versions of the format call this dataset `power`.
        watts = _at_step_start(file["source_rate" if "source_rate" in file else "power"], 1)
        k_eff = _at_step_start(file["eigenvalues"], 2)[:, 0]
        if not len(atoms) == len(spans) == len(watts) == len(k_eff):
            raise InputError(f"{path} is damaged: its datasets differ in their number of steps.")
        rows = _written_steps(path, atoms, spans)
        ids = _material_ids(path, file, material)
        positions = [file["materials"][key].attrs["index"] for key in ids]
        everything = _grams(file, atoms.sum(axis=1)[rows])
        grams = _grams(file, atoms[:, positions].sum(axis=1)[rows]) if material else everything
    if not (heavy := heavy_metal_grams(grams))[0]:
        raise InputError(f"{path} starts with no heavy metal, so it has no inventory per tonne.")
    days = _clock(path, spans[rows], heavy)
    check_inventory(str(path), days, grams)
    megawatts = watts[rows][:-1] / 1e6
    steps = Steps(
        material=ids[0] if len(ids) == 1 else "all",
        days=days,
        grams=everything,
        energy_MWd=np.r_[0, np.cumsum(megawatts * np.diff(days))],
        shutdown_days=shutdown_days(days, megawatts > 0),
        # OpenMC writes zero for a step on which it solved no transport problem.
        extras={"k_eff": np.where(k_eff > 0, k_eff, np.nan)[rows]},
    )
    steps = replace(verified(str(path), steps, _RESOLUTION_MWD_KG), grams=grams)
    if heavy[0] < 0.9999 * heavy_metal_grams(everything)[0]:
        warn(f"{path}: burnup is left empty, since the file gives no power by material.")
        steps = replace(steps, energy_MWd=np.full(len(days), np.nan))
    return [steps]


def _at_step_start(dataset: Any, dimensions: int) -> FloatArray:
    """A dataset without the axis of integrator stages, which not every version has."""
    return np.asarray(dataset[:, 0] if dataset.ndim > dimensions else dataset[:], dtype=float)


def _written_steps(path: Path, atoms: FloatArray, spans: FloatArray) -> IntArray:
    """The rows to keep. A restart can leave rows of zeros, and repeat the row that it began at."""
    for step in np.flatnonzero(~np.isfinite(atoms).all(axis=(1, 2))):
        raise InputError(f"{path} is damaged: step {step} holds amounts that are not numbers.")
    written = np.flatnonzero(atoms.any(axis=(1, 2)))
    if not written.size:
        raise InputError(f"{path} holds no step that was written.")
    if written[0]:
        raise InputError(
            f"{path}: its first {written[0]} step(s) were never written, as when a run is "
            "restarted in another folder, so the fresh fuel is unknown. "
            "Restart beside the first run's file."
        )
    if unwritten := len(atoms) - len(written):
        warn(f"{path}: {unwritten} step(s) were never written, and are left out.")
    repeated = (np.diff(spans[written])[:-1, 0] == 0) & ~np.diff(atoms[written], axis=0).any((1, 2))
    return written[~np.r_[repeated, False]]


def _clock(path: Path, spans: FloatArray, heavy: FloatArray) -> FloatArray:
    """Each step's start, on a clock that runs on where a restart set the file's own back."""
    starts, ends = spans.T
    set_back = np.maximum(ends[:-1] - starts[1:], 0)
    set_back[set_back < 1e-9 * ends[:-1]] = 0
    if ((set_back > 0) & (np.diff(heavy) > 1e-6 * heavy[0])).any():
        raise InputError(f"{path}: its time and its fuel both go back, so it holds several runs.")
    if set_back.any():
        warn(f"{path}: a restart set the time back. Times are counted on from the steps before.")
    return starts + np.r_[0, set_back.cumsum()]


def _material_ids(path: Path, file: Any, wanted: str | None) -> list[str]:
    names = {
        key: np.array(group.attrs.get("name", key)).astype(str).item()
        for key, group in file["materials"].items()
    }
    named = [key for key, name in names.items() if name == wanted]
    return named or chosen(str(path), wanted, list(names))


def _grams(file: Any, atoms: FloatArray) -> pd.DataFrame:
    grams = {}
    for theirs, group in file["nuclides"].items():
        if name := nuclide_name(theirs):
            grams[name] = atoms[:, group.attrs["atom number index"]] / Avogadro * _molar_mass(name)
    return pd.DataFrame(grams)


def _molar_mass(nuclide: str) -> float:
    symbol, digits, _ = re.split(r"(\d+)", nuclide, maxsplit=1)
    element, nucleons = periodictable.elements.symbol(symbol), int(digits)
    return float(element[nucleons].mass if nucleons in element.isotopes else nucleons)
