"""ORIGEN2's printed output, `tape6`. Each OUT command prints a few vectors, a column for each."""

import re
from collections.abc import Iterator
from itertools import pairwise, starmap
from math import log
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from afterheat.conversion.fissions import MWD_PER_GRAM, TOLERANCE, heavy_metal_grams
from afterheat.conversion.scale import fortran_numbers
from afterheat.conversion.steps import (
    DAYS_PER_YEAR,
    SECONDS_PER_DAY,
    Steps,
    check_inventory,
    chosen,
    shutdown_days,
)
from afterheat.core.errors import InputError
from afterheat.core.messages import warn
from afterheat.core.nuclides import nuclide_name

_GROUP = re.compile(r"ACTIVATION PRODUCTS|ACTINIDES\+DAUGHTERS|FISSION PRODUCTS")
_TABLE = re.compile(r"NUCLIDE TABLE: +(?:CONCENTRATIONS, (GRAMS)|THERMAL POWER, (WATTS))")
_ROW = re.compile(r"^[ 0]([A-Z ][A-Z][ \d]{2}\dM?|TOTAL) +(\S.*)$", re.M)
_ACTINIDES, _FISSION_PRODUCTS = "ACTINIDES+DAUGHTERS", "FISSION PRODUCTS"
_DAYS = {"SEC": 1 / SECONDS_PER_DAY, "MIN": 1 / 1440, "HR": 1 / 24, "D": 1, "YR": DAYS_PER_YEAR}
_PU241_MEAN_LIFE_DAYS = 14.35 * DAYS_PER_YEAR / log(2)


class _Vector(NamedTuple):
    """One column. `days` is on ORIGEN2's own clock, which a decay may set back to zero."""

    days: float
    powered: bool
    grams: pd.Series
    fission_product_grams: float
    watts: float
    stated_MWd: float


def read_origen2(path: Path, text: str, material: str | None) -> list[Steps]:
    """A material, numbered from 1, for each series of vectors that describe one fuel."""
    series: list[list[_Vector]] = []
    for number, block in enumerate(text.split("REACTIVITY AND BURNUP DATA")[1:], 1):
        vectors = list(_vectors(f"{path}, output {number}", block))
        known = series[-1] if series else []
        fresh = [v for v in vectors if not any(v.grams.equals(seen.grams) for seen in known)]
        if known and (len(fresh) < len(vectors) or (fresh and _follows(known[-1], fresh[0]))):
            known += fresh
        elif vectors:
            series.append(vectors)
    if not series:
        raise InputError(
            f"{path} prints no nuclide table of the actinides in grams. Ask for it with OPTA."
        )
    names = chosen(str(path), material, [str(n) for n in range(1, len(series) + 1)])
    return [_steps(f"{path}, material {name}", name, series[int(name) - 1]) for name in names]


def _vectors(source: str, block: str) -> Iterator[_Vector]:
    """Those of one OUT command that hold heavy metal."""
    head = block.partition("OUTPUT UNIT")[0]
    lines = [re.search(rf"^ {label} (.*)", head, re.M) for label in ("TIME, SEC", "SP POW,MW")]
    if not (lines[0] and lines[1]):
        return  # the file's own table of contents, or one that is cut short
    seconds, megawatts = (fortran_numbers(line[1]) for line in lines if line)
    tables = _tables(source, block, len(seconds))
    if ("GRAMS", _ACTINIDES) not in tables:
        return
    grams = (
        pd.concat(t for (unit, _), t in tables.items() if unit == "GRAMS").groupby(level=0).sum()
    )
    grams = grams[[name for name in grams if nuclide_name(name)]]

    def total(unit: str, group: str) -> pd.Series:
        return (
            tables[unit, group]["TOTAL"] if (unit, group) in tables else grams.iloc[:, 0] * np.nan
        )

    watts = total("WATTS", _ACTINIDES) + total("WATTS", _FISSION_PRODUCTS)
    watts += total("WATTS", "ACTIVATION PRODUCTS").fillna(0)
    stated = re.search(r"BURNUP= *(\S+) MWD", block)
    for at in np.flatnonzero(heavy_metal_grams(grams)):
        yield _Vector(
            _finest_time(seconds[at] / SECONDS_PER_DAY, head),
            bool(megawatts[at] > 0),
            grams.iloc[at],
            total("GRAMS", _FISSION_PRODUCTS)[at],
            watts[at],
            fortran_numbers(stated[1])[0] if stated else np.nan,
        )


def _tables(source: str, block: str, columns: int) -> dict[tuple[str, str], pd.DataFrame]:
    """By unit and group of nuclides, each joined over its pages."""
    rows: dict[tuple[str, str], dict[str, np.ndarray]] = {}
    for page in block.split("OUTPUT UNIT"):
        if (table := _TABLE.search(page)) and (group := _GROUP.search(page)):
            found = rows.setdefault((table[1] or table[2], group[0]), {})
            for label, numbers in _ROW.findall(page.partition("CUMULATIVE TABLE")[0]):
                name, values = (
                    nuclide_name(label.replace(" ", "")) or label,
                    fortran_numbers(numbers),
                )
                if len(values) != columns or not np.isfinite(values).all():
                    raise InputError(f"{source} is damaged: {name} lacks its {columns} numbers.")
                found[name] = values
    for (unit, group_name), found in rows.items():
        what = f"{source}: the table of {group_name.lower()} in {unit.lower()}"
        if "TOTAL" not in found:
            raise InputError(f"{what} is cut short: it has no TOTAL row.")
        if not np.allclose(np.sum(list(found.values()), axis=0), 2 * found["TOTAL"], 1e-3, 1e-20):
            raise InputError(f"{what} does not add up to its TOTAL row.")
    return {key: pd.DataFrame(found) for key, found in rows.items()}


def _finest_time(days: float, head: str) -> float:
    """A time of three digits, or the column's heading, such as `1244.0D`, if that has more."""
    for digits, unit in re.findall(rf"(\d+\.\d)({'|'.join(_DAYS)})\b", head):
        if float(digits) >= 10 and abs(float(digits) * _DAYS[unit] - days) <= 0.005 * days:
            return float(digits) * _DAYS[unit]
    return days


def _follows(before: _Vector, vector: _Vector) -> bool:
    """Whether a vector can be the same fuel, later."""
    first, second = heavy_metal_grams(pd.DataFrame([before.grams, vector.grams]))
    return bool((0.9 if vector.powered else 0.999) * first <= second <= 1.0001 * first)


def _elapsed_days(before: _Vector, vector: _Vector) -> float:
    """At shutdown the clock may or may not be set back. The decay of Pu-241 tells which."""
    running_on = vector.days - before.days
    if running_on <= 0:
        return vector.days
    if vector.powered or not before.powered:
        return running_on
    start, end = before.grams.get("Pu241", 0), vector.grams.get("Pu241", 0)
    decayed = _PU241_MEAN_LIFE_DAYS * log(start / end) if min(start, end) > 0 else np.inf
    return running_on if abs(decayed - running_on) < before.days / 2 else vector.days


def _steps(source: str, name: str, vectors: list[_Vector]) -> Steps:
    # A vector that was moved to be the start of a decay is printed again.
    vectors = [
        v for at, v in enumerate(vectors) if not at or not v.grams.equals(vectors[at - 1].grams)
    ]
    for before, vector in pairwise(vectors):
        if not _follows(before, vector):
            raise InputError(f"{source}: its columns are not one fuel at rising times.")
    days = np.cumsum([vectors[0].days, *starmap(_elapsed_days, pairwise(vectors))])
    grams = pd.DataFrame([vector.grams for vector in vectors])
    check_inventory(source, days, grams)
    # Only the whole irradiation's energy is printed in full, so it is shared out by fission mass.
    fissioned = np.array([vector.fission_product_grams for vector in vectors])
    if np.isnan(fissioned).any():
        warn(f"{source}: burnup is left empty, since the fission products' grams are not printed.")
    MWd_per_gram = vectors[int(fissioned.argmax())].stated_MWd / (fissioned.max() or np.nan)
    if fissioned.max() > 0 and not 1 / TOLERANCE < MWd_per_gram / MWD_PER_GRAM < TOLERANCE:
        warn(f"{source}: the stated burnup does not match the fission products, and is left empty.")
        MWd_per_gram = np.nan
    shutdown = shutdown_days(days, np.array([vector.powered for vector in vectors[1:]], dtype=bool))
    if vectors[0].powered:
        shutdown = np.fmax(shutdown, days[0])
    watts = np.array([vector.watts for vector in vectors])
    energy = np.where(fissioned == 0, 0, fissioned * MWd_per_gram)
    return Steps(name, days, grams, energy, shutdown, None if np.isnan(watts).all() else watts)
