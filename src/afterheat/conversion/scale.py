"""ORIGEN as SCALE 6.2 and later hold it: the tables of its `.out` file, and `ii.json`."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.constants import Avogadro

from afterheat.conversion.fissions import (
    ESTIMATED_MEV,
    fission_energy,
    heavy_metal_grams,
    mass_number,
    name_of,
)
from afterheat.conversion.steps import (
    SECONDS_PER_DAY,
    Steps,
    check_inventory,
    chosen,
    shutdown_days,
    verified,
)
from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError
from afterheat.core.messages import warn
from afterheat.core.nuclides import nuclide_name

_SECTION = re.compile(r"^=+ +(\w.*?) for case '(.*)' \(#\d+/\d+\).*$", re.M)
_TABLE = re.compile(
    r"(Nuclide|Element) concentrations in (grams|gram-atoms|moles|watts)(?:, (.+))?"
)
_GROUPS = ("light elements", "actinides", "fission products")
_ROW = re.compile(r"^ *([a-z]{1,2}(?:-\d+m?\d?)?|totals) +(\S.*)$", re.M)
# Five digits are printed, so uranium-238 is rounded by up to 50 g in a tonne.
_PRINTED_MWD_KG = 0.15
# The amounts in `ii.json` are single-precision numbers.
_SINGLE_PRECISION_MWD_KG = 5e-4


def fortran_numbers(text: str) -> FloatArray:
    """The numbers of a line, NaN for any other word. Fortran drops the E of `1.0-100`."""
    words = re.sub(r"(\d)([+-]\d{3})\b", r"\1E\2", text).split()
    return np.asarray(pd.to_numeric(np.array(words), errors="coerce"), dtype=float)


@dataclass
class _Case:
    """One case. Its arrays have a value for each step, and its tables one more for the start."""

    name: str
    seconds: FloatArray
    megawatts: FloatArray
    start_seconds: float
    start_MWd: float
    tables: dict[tuple[str, str, str], pd.DataFrame] = field(default_factory=dict)

    def grams(self) -> pd.DataFrame | None:
        for unit in ("grams", "gram-atoms", "moles"):
            if (table := self._whole("Nuclide", unit, needed=("actinides",))) is not None:
                table = table.drop(columns="totals")
                return table if unit == "grams" else table * list(map(mass_number, table))
        return None

    def watts(self) -> FloatArray:
        for kind in ("Nuclide", "Element"):
            if (table := self._whole(kind, "watts", needed=_GROUPS[1:])) is not None:
                return table["totals"].to_numpy()
        return np.full(len(self.seconds) + 1, np.nan)

    def _whole(self, kind: str, unit: str, needed: tuple[str, ...]) -> pd.DataFrame | None:
        """The table of all nuclides or, failing that, the sum of the groups' tables."""
        if (kind, unit, "") in self.tables:
            return self.tables[kind, unit, ""]
        parts = {g: self.tables[kind, unit, g] for g in _GROUPS if (kind, unit, g) in self.tables}
        if not set(needed) <= parts.keys():
            return None
        return pd.concat(parts.values()).groupby(level=0).sum()


def read_origen_tables(path: Path, text: str, material: str | None) -> list[Steps]:
    """A material for each chain of cases that follow one another, named after its first case."""
    chains: list[list[_Case]] = []
    for case in _cases(path, text):
        if chains and _follows(chains[-1][-1], case):
            chains[-1].append(case)
        else:
            chains.append([case])
    if "ORIGEN finished successfully" not in text:
        warn(f"{path}: ORIGEN did not finish, so its last cases may be missing.")
    found = [steps for chain in chains if (steps := _chain_steps(path, chain))]
    if not found:
        raise InputError(
            f"{path} prints no table of nuclides with the actinides in it. Add "
            "`print{ nuc{ total=yes units=[GRAMS WATTS] } }` to its cases."
        )
    names = [steps.material for steps in found]
    found = [
        replace(steps, material=f"{name} {names[: at + 1].count(name)}")
        if names.count(name := steps.material) > 1
        else steps
        for at, steps in enumerate(found)
    ]
    wanted = chosen(str(path), material, [steps.material for steps in found])
    return [
        verified(f"{path}, case {steps.material}", steps, _PRINTED_MWD_KG)
        for steps in found
        if steps.material in wanted
    ]


def _cases(path: Path, text: str) -> Iterator[_Case]:
    case = None
    _, *parts = _SECTION.split(text)
    for title, name, rest in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        source, body = f"{path}, case {name}", re.split(r"^={20}", rest, maxsplit=1, flags=re.M)[0]
        if title == "History overview":
            if case:
                yield case
            case = _history(source, name, body)
        elif table := _TABLE.fullmatch(title):
            if case is None or case.name != name:
                raise InputError(f"{source} is damaged: its History overview is missing.")
            kind, unit, group = table.groups("")
            source += f": the table of {unit}"
            case.tables[kind, unit, group] = rows = _table(source, body, case)
            if kind == "Nuclide" and unit != "watts" and group in ("", "actinides"):
                _check_sum(source, rows)
    if case:
        yield case


def _history(source: str, name: str, body: str) -> _Case:
    headers = next((line.split() for line in body.splitlines() if line.split()[:1] == ["step"]), [])
    rows = [fortran_numbers(line) for line in re.findall(r"^ *\d+ .*", body, re.M)]
    sound = all(len(row) == len(headers) and np.isfinite(row).all() for row in rows)
    if not (rows and sound and {"dt", "t", "power", "energy"} <= set(headers)):
        raise InputError(f"{source} is damaged: its History overview cannot be read.")
    step = dict(zip(headers, np.transpose(rows), strict=True))
    earlier = step["energy"][0] - step["power"][0] * step["dt"][0] / SECONDS_PER_DAY
    # What is left of the difference of two rounded numbers is no earlier time or energy.
    start = (step["t"][0] - step["dt"][0]) * (step["t"][0] > 1.0002 * step["dt"][0])
    earlier *= earlier > 2e-4 * step["energy"][0]
    return _Case(name, step["dt"], step["power"], start, earlier)


def _table(source: str, body: str, case: _Case) -> pd.DataFrame:
    """A column for each row of the printed table, `totals` among them."""
    times = len(case.seconds) + 1
    rows: dict[str, list[float]] = defaultdict(list)
    for label, numbers in _ROW.findall(body):
        rows[nuclide_name(label) or label].extend(fortran_numbers(numbers))
    if "totals" not in rows:
        raise InputError(f"{source} is cut short: it has no totals row.")
    for label, values in rows.items():
        if len(values) % times or not np.isfinite(values).all():
            raise InputError(f"{source} is damaged: {label} does not have {times} numbers.")
    return pd.DataFrame({k: np.reshape(v, (-1, times)).sum(axis=0) for k, v in rows.items()})


def _check_sum(source: str, table: pd.DataFrame) -> None:
    if not np.allclose(table.drop(columns="totals").sum(axis=1), table["totals"], rtol=0.002):
        raise InputError(
            f"{source} does not add up to its totals: a row is lost, or the cutoff is too high."
        )


def _follows(before: _Case, case: _Case) -> bool:
    """Whether a case starts with the fuel that the one before it ended with."""
    ended, started = before.grams(), case.grams()
    if ended is None or started is None:
        end = before.start_seconds + before.seconds.sum()
        return bool(np.isclose(case.start_seconds, end, 1e-3, 1e-4 * case.seconds[0]))
    last, first = ended.iloc[-1].align(started.iloc[0], fill_value=0)
    return bool(np.allclose(first, last, rtol=1e-3, atol=1e-5 * last.sum()))


def _chain_steps(path: Path, chain: list[_Case]) -> Steps | None:
    """The steps whose nuclides were printed. The others still count for time and burnup."""
    lengths = np.concatenate([case.seconds for case in chain]) / SECONDS_PER_DAY
    megawatts = np.concatenate([case.megawatts for case in chain])
    days = chain[0].start_seconds / SECONDS_PER_DAY + np.r_[0, lengths.cumsum()]
    energy = chain[0].start_MWd + np.r_[0, (megawatts * lengths).cumsum()]
    printed, first = [], 0
    for case in chain:
        if (table := case.grams()) is not None:
            printed.append(table.assign(watts=case.watts()).set_axis(table.index + first))
        first += len(case.seconds)
    if not printed:
        return None
    grams = pd.concat(printed).groupby(level=0).first()
    watts, at = grams.pop("watts").to_numpy(), grams.index.to_numpy()
    if not heavy_metal_grams(grams)[0]:
        return None
    check_inventory(f"{path}, case {chain[0].name}", days[at], grams)
    shutdown, heat = shutdown_days(days, megawatts > 0), None if np.isnan(watts).all() else watts
    return Steps(chain[0].name, days[at], grams, energy[at], shutdown[at], heat)


def read_inventory_interface(path: Path, text: str, material: str | None) -> list[Steps]:
    """A material for each response. The format holds no power, so burnup is the inventory's."""
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is cut short, or not JSON: {error}.") from error
    if not isinstance(content, dict) or not {"data", "definitions", "responses"} <= content.keys():
        raise InputError(f"{path} is JSON, but not SCALE's Inventory Interface (ii.json).")
    wanted = chosen(str(path), material, list(content["responses"]))
    if not (found := [steps for name in wanted if (steps := _response(path, content, name))]):
        raise InputError(f"{path} has no heavy metal in {', '.join(wanted[:20]) or 'it'}.")
    warn(
        f"{path} holds no power, so burnup is estimated from the heavy atoms lost, at "
        f"{ESTIMATED_MEV} MeV each. It may be a few per cent from SCALE's own."
    )
    return found


def _response(path: Path, content: dict[str, Any], name: str) -> Steps | None:
    source, response = f"{path}, response {name}", content["responses"][name]
    units = response["amountUnits"], response["timeUnits"]
    if units != ("MOLES", "SECONDS"):
        raise InputError(f"{source} is in {' and '.join(units)}; only MOLES and SECONDS are read.")
    ids = content["definitions"]["nuclideVectors"][response["nuclideVectorHash"]]
    data = pd.DataFrame([content["data"]["nuclides"][key] for key in ids])
    days = np.array(response["time"], dtype=float) / SECONDS_PER_DAY
    if not len(days) or [len(row) for row in response["amount"]] != [len(ids)] * len(days):
        raise InputError(f"{source} is damaged: its amounts do not match its times and nuclides.")
    moles = np.array(response["amount"], dtype=float)
    if not np.isfinite(moles).all():
        raise InputError(f"{source} is damaged: it holds amounts that are not numbers.")
    # Where one case ends and the next begins, the same time is written twice.
    kept = np.r_[True, (np.diff(days) != 0) | np.diff(moles, axis=0).any(axis=1)]
    days, moles = days[kept], moles[kept]
    identities = data[["atomicNumber", "massNumber", "isomericState"]].to_numpy().tolist()
    names = np.array([name_of(*identity) for identity in identities])
    grams = pd.DataFrame((moles * data["mass"].to_numpy()).T).groupby(names, sort=False).sum().T
    check_inventory(source, days, grams)
    if not (heavy := heavy_metal_grams(grams)[0]):
        return None
    shown = fission_energy(grams, days)
    floor = _SINGLE_PRECISION_MWD_KG * heavy / 1000
    if (shown.most < -10 * floor).any():
        raise InputError(f"{source}: its heavy metal grows, so it is not one fuel's history.")
    powered = shown.under_power(floor)
    energy = np.r_[0, (shown.most * powered).cumsum()] * ESTIMATED_MEV / 200
    watts = moles @ (Avogadro * data["decayConstant"] * data["decayEnergy"]).to_numpy()
    return Steps(name, days, grams, energy, shutdown_days(days, powered), watts)
