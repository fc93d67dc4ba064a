"""Serpent's `_dep.m`, of versions 1 and 2: MATLAB arrays with a row for each listed nuclide."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.constants import Avogadro

from afterheat.conversion.fissions import (
    MWD_PER_GRAM,
    TOLERANCE,
    FissionEnergy,
    fission_energy,
    heavy_metal_grams,
    mass_number,
    name_of,
)
from afterheat.conversion.steps import Steps, check_inventory, chosen, shutdown_days
from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError
from afterheat.core.messages import warn

_ASSIGNMENT = re.compile(r"^\s*(\S+)\s*=\s*(?:\[([^\[\]]*)\]|([\d.E+-]+)\s*;)", re.M | re.I)
_TOTAL_ZAI = 0
_OXYGEN_PER_GRAM = 32 / 238
# Rounding to six digits, and the neptunium-239 that few lists hold.
_RESOLUTION_MWD_KG = 0.3
_ADVICE = "Use `set inventory all`, or add Th-232 and the isotopes of uranium and plutonium."


class _File:
    """The file's numeric arrays, each checked as it is asked for."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        text = re.sub("%.*", "", text)
        self.arrays = {name: rows or scalar for name, rows, scalar in _ASSIGNMENT.findall(text)}
        if text.count("[") != text.count("]") or not {"DAYS", "ZAI"} <= self.arrays.keys():
            raise InputError(
                f"{path} lacks DAYS, ZAI or the end of an array: it is cut short, or not Serpent's "
                "_dep.m."
            )
        self.days, self.zais = self._numbers("DAYS"), self._numbers("ZAI").astype(int).tolist()
        names = (name_of(zai // 10_000, zai // 10 % 1000, zai % 10) for zai in self.zais)
        self.nuclides = {name: row for row, name in enumerate(names) if name}
        self.materials = re.findall(r"^MAT_(.+)_MDENS$", "\n".join(self.arrays), re.M)

    def by_step(self, name: str) -> FloatArray | None:
        if name not in self.arrays:
            return None
        values = self._numbers(name)
        # Serpent 1 gives a volume once.
        if len(values) != len(self.days) and not (len(values) == 1 and name.endswith("VOLUME")):
            raise self._damaged(f"{name} has {len(values)} step(s), and DAYS {len(self.days)}")
        return np.resize(values, len(self.days))

    def by_nuclide(self, name: str) -> FloatArray | None:
        """(nuclides, steps), in the order of `zais`."""
        if name not in self.arrays:
            return None
        lengths = [len(row.split()) for row in self.arrays[name].splitlines() if row.strip()]
        if len(lengths) != len(self.zais):
            raise self._damaged(f"{name} has {len(lengths)} row(s), and ZAI {len(self.zais)}")
        for length in set(lengths) - {len(self.days)}:
            raise self._damaged(f"{name} has a row of {length} step(s), and DAYS {len(self.days)}")
        return self._numbers(name).reshape(len(self.zais), -1)

    def listed(self, values: FloatArray) -> pd.DataFrame:
        """A step-by-nuclide table from a `by_nuclide` array."""
        return pd.DataFrame(values[list(self.nuclides.values())].T, columns=list(self.nuclides))

    def total(self, values: FloatArray | None) -> FloatArray | None:
        """The row that counts unlisted nuclides too."""
        if values is None or _TOTAL_ZAI not in self.zais:
            return None
        return values[self.zais.index(_TOTAL_ZAI)]

    def _numbers(self, name: str) -> FloatArray:
        words = self.arrays[name].split()
        values = np.asarray(pd.to_numeric(np.array(words), errors="coerce"), dtype=float)
        for position in np.flatnonzero(~np.isfinite(values)):
            raise self._damaged(f"{name} holds {words[position][:20]}, which is no finite number")
        if not words:
            raise self._damaged(f"{name} is empty")
        return values

    def _damaged(self, cause: str) -> InputError:
        return InputError(f"{self.path} is damaged: {cause}.")


def read_serpent(path: Path, text: str, material: str | None) -> list[Steps]:
    """Each material that holds fuel, or the named one; `total` is the sum over all."""
    file = _File(path, text)
    if not {"U235", "U238"} <= file.nuclides.keys():
        raise InputError(
            f"{path} does not list both U-235 and U-238, so its uranium is unknown. {_ADVICE}"
        )
    chosen(str(path), material, [*file.materials, "total"])
    wanted = [material] if material else file.materials or ["total"]
    if not (found := [steps for name in wanted if (steps := _steps(file, name))]):
        known = ", ".join(file.materials[:20]) or "none"
        raise InputError(f"{path} has no fuel in {', '.join(wanted[:20])}. Its materials: {known}.")
    return found


def _amounts(file: _File, name: str) -> dict[str, FloatArray]:
    """Of grams, moles and watts, those that the file gives for a material."""
    if name == "total" and name not in file.materials and "TOT_MASS" not in file.arrays:
        # Serpent 1 leaves its totals for MATLAB to add up.
        parts = [_amounts(file, part) for part in file.materials]
        if not parts:
            raise InputError(f"{file.path} gives no masses: it is cut short.")
        shared = set.intersection(*map(set, parts))
        return {unit: np.sum([part[unit] for part in parts], axis=0) for unit in shared}
    prefix = _prefix(file, name)
    volume = file.by_step(f"{prefix}VOLUME")
    has_volume = volume is not None and (volume > 0).all()
    cm3 = volume if volume is not None and has_volume else 1.0
    density, atoms = (file.by_nuclide(prefix + kind) for kind in ("MDENS", "ADENS"))
    amounts = {
        "grams": file.by_nuclide(f"{prefix}MASS") if density is None else density * cm3,
        "moles": None if atoms is None else atoms * cm3 * 1e24 / Avogadro,
        "watts": file.by_nuclide(f"{prefix}H") if has_volume else None,
    }
    return {unit: values for unit, values in amounts.items() if values is not None}


def _prefix(file: _File, name: str) -> str:
    return f"MAT_{name}_" if name in file.materials else "TOT_"


def _steps(file: _File, name: str) -> Steps | None:
    """None for a material without fuel."""
    source, amounts = f"{file.path}, material {name}", _amounts(file, name)
    grams, own = file.listed(amounts["grams"]), file.by_step(f"{_prefix(file, name)}BURNUP")
    check_inventory(source, file.days, grams)
    if not (heavy := heavy_metal_grams(grams)[0]):
        if own is not None and own.any():
            raise InputError(
                f"{source}: it burns, but none of its heavy metal is listed. {_ADVICE}"
            )
        return None
    if (burnup := file.by_step("BU") if own is None else own) is None:
        raise InputError(f"{source} is damaged: it has neither a BURNUP of its own nor BU.")
    if burnup[0] < 0 or (np.diff(burnup) < 0).any() or burnup[-1] > 1000:
        raise InputError(f"{source} is damaged: its burnup is not a rising series of MWd/kgU.")
    energy = burnup * heavy / (1000 - burnup[0] / MWD_PER_GRAM)
    powered = np.diff(burnup) > 0
    # Out of the reactor, decay into unlisted nuclides would pass for fission.
    shown = FissionEnergy(*(powered * bound for bound in fission_energy(grams, file.days))).summed()
    stated, floor = energy[1:] - energy[0], _RESOLUTION_MWD_KG * heavy / 1000
    in_all = FissionEnergy(shown.least[-1:], shown.most[-1:])
    balanced = powered.any() and in_all.allows(stated[-1:], TOLERANCE, 0)
    _check_heavy_metal(file, source, amounts, bool(balanced))
    if own is None and name != "total" and len(file.materials) > 1:
        warn(f"{source}: burnup is left empty, since the file gives none by material.")
        energy = np.full(len(energy), np.nan)
    elif not shown.allows(stated, 1.5, floor):
        warn(
            f"{source}: burnup is left empty. It is {1000 * stated[-1] / heavy:.4g} MWd/kg, "
            f"and the heavy atoms lost show at most {1000 * shown.most[-1] / heavy:.4g}; they "
            "disagree there, or on an earlier step."
        )
        energy = np.full(len(energy), np.nan)
    shutdown = shutdown_days(file.days, powered)
    return Steps(name, file.days, grams, energy, shutdown, file.total(amounts.get("watts")))


def _check_heavy_metal(
    file: _File, source: str, amounts: dict[str, FloatArray], balanced: bool
) -> None:
    """Refuse a material whose list may lack heavy metal, by which every amount is divided.

    The `total` row shows how much mass is unlisted. Beyond an oxide's oxygen, that mass may be
    gadolinia, an alloy or a salt, or else thorium or plutonium. It is taken to be light if both
    are listed, or if the listed atoms lost match the burnup (`balanced`) and the unlisted atoms do
    not weigh as much as a heavy oxide's.
    """
    grams = file.listed(amounts["grams"])
    first, heavy = grams.iloc[0], heavy_metal_grams(grams)[0]
    all_grams, all_moles = (file.total(amounts.get(unit)) for unit in ("grams", "moles"))
    oxygen = max(_OXYGEN_PER_GRAM * heavy - first.get("O16", 0), 0)
    unexplained = np.inf if all_grams is None else all_grams[0] - first.sum() - oxygen
    plutonium = ["Pu239", *(["Pu240", "Pu241", "Pu242"] if first.get("Pu239", 0) > 0 else [])]
    has_plutonium = set(plutonium) <= set(first.index)
    if unexplained < 0.015 * heavy or (has_plutonium and "Th232" in first):
        return
    heavy_oxide = False
    if all_moles is not None:
        listed = (first / [mass_number(name) for name in first.index]).sum()
        # An atom of ThO2 or PuO2 weighs 88 to 91 on average, and one of Gd2O3 or Er2O3 under 77.
        heavy_oxide = unexplained > 82 * (all_moles[0] - listed - oxygen / 16) > 0
    if not (has_plutonium and balanced) or heavy_oxide:
        share = "" if all_grams is None else f" is {heavy / all_grams[0]:.0%} of its mass, and"
        extent = "most" if np.isfinite(unexplained) and unexplained > heavy else "some"
        raise InputError(
            f"{source}: {extent} of the heavy metal is not listed, it seems. What is listed{share} "
            f"cannot be shown to be all the fuel, so amounts per tonne would be too high. {_ADVICE}"
        )
