"""Which rows of a simulator's table are runs that failed.

A failed run leaves a blank, or a mark such as -999, 1e30 or 0. A mark is known by its value where
no simulator would compute it. A value that could be real, such as 0, is a mark if the other rows
cannot explain it: real zeros fill a region of the inputs and their neighbours approach them, while
failures lie scattered among rows that predict something else.
"""

import re
from typing import Literal

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.errors import InputError, source_of
from afterheat.core.statistics.gaussian_process import GaussianProcess
from afterheat.surrogate.settings import Settings

_NINES = re.compile(r"-(9{2,}(\.9+)?)|9{3,}(\.9+)?")
# A value so many times larger than any other, and above a billion, is an overflow or a fill value.
_HUGE_RATIO, _HUGE = 1e5, 1e9
# An output with fewer other values than this is a count or a class, and has no marks to find.
_FEWEST_VALUES = 10
_PILOT_ROWS = 400
_ROWS_NAMED = 30
_REMEDY = "surrogate.failure_marks lists the values that mark a failure; [] says that none does."


def without_failed_runs(table: pd.DataFrame, settings: Settings) -> tuple[pd.DataFrame, list[str]]:
    """The sound rows, and a sentence on each kind of row that was left out or is in doubt."""
    names, notes = [*settings.inputs, *settings.outputs], []
    for name in table[names].columns[table[names].isna().all()]:
        raise InputError(f"{source_of(table)}, column {name}: no row has a value.")
    if (blank := table[names].isna().any(axis=1).to_numpy()).any():
        columns = ", ".join(table[names].columns[table[names].isna().any()][:5])
        notes.append(f"Left out as failed runs, for a blank in {columns}: {_rows(table, blank)}.")
    table = table[~blank]
    # On the inputs' ranks, so that neither their units nor their spacing matter.
    x = table[settings.inputs].rank(pct=True).to_numpy()
    failed = np.zeros(len(table), bool)
    for name in settings.outputs:
        y = table[name].to_numpy()
        for value, verdict in _marks(x, y, failed, settings.failure_marks).items():
            rows = (y == value) & ~failed
            if verdict == "failed" and rows.any():
                notes.append(
                    f"Left out as failed runs, since {name} is {value:g}: {_rows(table, rows)}."
                )
                failed |= rows
            elif rows.any():
                notes.append(
                    f"Kept as real, though it may mark failed runs: {name} is {value:g}, far from "
                    f"its other values, in one region of the inputs: {_rows(table, rows)}."
                )
    if len(notes) > blank.any() and settings.failure_marks is None:
        notes.append(_REMEDY)
    return table[~failed], notes


def _marks(
    x: FloatArray, y: FloatArray, failed: BoolArray, stated: list[float] | None
) -> dict[float, Literal["failed", "doubtful"]]:
    if stated is not None:
        return dict.fromkeys(stated, "failed")
    x, y = x[~failed], y[~failed]
    certain = _certain_marks(y)
    marks: dict[float, Literal["failed", "doubtful"]] = dict.fromkeys(certain, "failed")
    x, y = x[~np.isin(y, certain)], y[~np.isin(y, certain)]
    for value in _suspects(y):
        marked = y == value
        others = y[~marked]
        if len(np.unique(others)) < _FEWEST_VALUES:
            continue
        gap = max(others.min() - value, value - others.max())
        # A heavy tail leaves gaps of its own, but not down to exactly zero.
        far = gap > np.ptp(others) * (1 if value == 0 else 10)
        if _fill_a_region(x, marked):
            if far:
                marks[value] = "doubtful"
        elif far or _unexplained(x, y, marked):
            marks[value] = "failed"
            x, y = x[~marked], others
    return marks


def _certain_marks(y: FloatArray) -> list[float]:
    """Huge values, and rows of nines or a -1 that lie outside all the other values."""
    values = np.unique(y)
    sizes = np.unique(np.abs(values))
    jumps = [
        size
        for below, size in zip(sizes[-4:-1], sizes[-3:], strict=False)
        if len(sizes) > 4 and size > max(_HUGE, _HUGE_RATIO * below)
    ]
    huge = np.abs(values) >= min(jumps, default=np.inf)
    nines = np.array([bool(_NINES.fullmatch(f"{value:.10g}")) for value in values], dtype=bool)
    others = values[~huge & ~nines & (values != -1)]
    if len(others) < 2:
        return []
    gap = np.maximum(others.min() - values, values - others.max())
    wrong_sign = (values < 0) & (others.min() >= 0) & (len(others) >= _FEWEST_VALUES)
    outside = nines & (gap > np.ptp(others)) | (nines | (values == -1)) & wrong_sign
    return list(values[huge | outside])


def _suspects(y: FloatArray) -> list[float]:
    """Values that people use as marks, round extremes, and one that recurs where no other does."""
    values, counts = np.unique(y, return_counts=True)
    if len(values) <= _FEWEST_VALUES:
        return []
    usual = [v for v in values if v in (0, -1) or _NINES.fullmatch(f"{v:.10g}")]
    extremes = [v for v in values[[0, -1]] if float(f"{v:.1e}") == v]
    second, first = np.argsort(counts)[-2:]
    recurring = [values[first]] if counts[first] >= 2 * counts[second] else []
    return sorted({*usual, *extremes, *recurring}, key=lambda value: -abs(value - np.median(y)))


def _fill_a_region(x: FloatArray, marked: BoolArray) -> bool:
    """Whether the marked rows lie together: at one end of an input, or beside one another."""
    inside, outside = x[marked], x[~marked]
    if (inside.max(axis=0) < outside.min(axis=0)).any():
        return True
    if (inside.min(axis=0) > outside.max(axis=0)).any():
        return True
    neighbours = KDTree(x).query(inside[:_PILOT_ROWS], k=[2, 3, 4])[1]
    # Scattered rows have marked neighbours by chance alone; a region's have mostly such.
    return bool(marked[neighbours].mean() > marked.mean() + 0.45 * (1 - marked.mean()))


def _unexplained(x: FloatArray, y: FloatArray, marked: BoolArray) -> bool:
    """Whether a Gaussian process of the other rows expects something else at the marked ones.

    It works on the output's ranks, which serve an output that spans decades too.
    """
    others = np.sort(y[~marked])
    ranks = (np.searchsorted(others, y) + np.searchsorted(others, y, "right")) / (2 * len(others))
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~marked))[:_PILOT_ROWS]
    process = GaussianProcess("matern52", tuning_rows=150, iterations=30)
    process.fit(x[rows], ranks[rows, None])
    misses = np.abs(np.clip(process.predict(x[marked])[:, 0], 0, 1) - ranks[marked])
    return bool(np.median(misses) > max(0.08, 6 * np.median(np.abs(process.residuals_))))


def _rows(table: pd.DataFrame, mask: BoolArray) -> str:
    numbers = [str(number) for number in table.index[mask]]
    more = f" and {len(numbers) - _ROWS_NAMED} more" if len(numbers) > _ROWS_NAMED else ""
    return f"row{'s' * (len(numbers) > 1)} {', '.join(numbers[:_ROWS_NAMED])}{more}"
