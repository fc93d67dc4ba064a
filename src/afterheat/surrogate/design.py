"""Which rows to simulate: a first design from ranges, and the next rows for a fitted emulator."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.stats import qmc

from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError, refuse
from afterheat.core.tables import Column, ColumnMap, Schema, as_table
from afterheat.surrogate.default.blend import Blend
from afterheat.surrogate.default.emulator import Emulator
from afterheat.surrogate.default.kriging import with_steps
from afterheat.surrogate.model import Surrogate, open_surrogate

RANGES = Schema(
    "ranges",
    (
        Column("name", "text"),
        Column("low"),
        Column("high"),
        Column("scale", "text", required=False, blank=True, choices=("linear", "log")),
    ),
    max_rows=200,
)
MOST_FIRST_ROWS = 100_000
MOST_NEXT_ROWS = 500
# Optimising a Latin hypercube takes time that grows with the square of its rows.
_MOST_OPTIMISED_ROWS = 1000
_CANDIDATES = 2048
_REFERENCE_POINTS = 1024
_GUIDING_BLENDS = 4


def first_design(ranges: pd.DataFrame, rows: int, seed: int) -> pd.DataFrame:
    """A space-filling Latin hypercube over a checked `RANGES` table."""
    if rows > MOST_FIRST_ROWS:
        raise InputError(f"A first design has at most {MOST_FIRST_ROWS:,} rows.")
    optimisation = "random-cd" if 2 < rows <= _MOST_OPTIMISED_ROWS and len(ranges) > 1 else None
    unit = qmc.LatinHypercube(len(ranges), optimization=optimisation, rng=seed).random(rows)
    return pd.DataFrame(_spanning(ranges, unit), columns=ranges["name"].tolist())


def suggest(
    model: Surrogate | str | None = None,
    rows: int = 20,
    ranges: pd.DataFrame | Path | str | None = None,
    *,
    seed: int = 0,
    columns: ColumnMap = None,
) -> pd.DataFrame:
    """The next rows worth simulating for a surrogate, or a first design from ranges alone.

    Parameters
    ----------
    model : str or model, optional
        A surrogate's registered name or URI, or what `open_model` returned.
    rows : int
        How many to suggest.
    ranges : data frame or file, optional
        With `name`, `low`, `high` and, if wanted, `scale` (`linear` or `log`). With a model, they
        replace the span of its training rows in those inputs.
    seed : int
        For the candidate rows.
    columns : dict, optional
        From your headers to Afterheat's.

    Returns
    -------
    data frame
        A column for each input, the most useful row first.
    """
    spans = None if ranges is None else as_table(ranges, RANGES, columns)
    if rows < 1:
        raise InputError("Ask for one row at least.")
    if model is None:
        if spans is None:
            raise InputError("Name a MODEL, or give --ranges FILE for a first design.")
        return first_design(spans, rows, seed)
    predictor, inputs, labels = open_surrogate(model).least_known()
    if not isinstance(predictor, Emulator):
        raise InputError("The paper's net has no variance to guide it. Use the default model.")
    if rows > MOST_NEXT_ROWS:
        raise InputError(f"Ask for at most {MOST_NEXT_ROWS} rows, then train again.")
    if spans is not None:
        cause = f"is not one of this model's inputs: {', '.join(inputs)}"
        refuse(spans, ~spans["name"].isin(inputs), "name", cause)
        spans = spans.assign(position=[inputs.index(name) for name in spans["name"]])
    chosen = next_rows(predictor, rows, seed, spans)[:, : len(inputs)]
    return pd.DataFrame(chosen, columns=inputs).assign(**labels)


def next_rows(
    emulator: Emulator, rows: int, seed: int, ranges: pd.DataFrame | None = None
) -> FloatArray:
    """Rows that, one after another, most cut the variance over the region (Cohn, 1996).

    `ranges` replaces the training span of the inputs at its `position`s.
    """
    if not emulator.blends:
        raise InputError("Every output of this model is constant, so no row is worth more.")
    sequence = qmc.Sobol(len(emulator.domain.mean), rng=seed)
    unit = sequence.random(_CANDIDATES)
    # An interpolant is weakest at the edges, so half the candidates crowd there.
    unit[::2] = np.sin(np.pi / 2 * unit[::2]) ** 2
    candidates = np.unique(_region(emulator, unit, ranges), axis=0)
    reference = _region(emulator, sequence.random(_REFERENCE_POINTS), ranges)
    worst = sorted(emulator.blends, key=lambda blend: -blend.error.max())[:_GUIDING_BLENDS]
    points = [emulator.domain.standardise(x) for x in (candidates, reference)]
    guides = [_Guide(blend, emulator.rows, *points) for blend in worst]
    chosen: list[int] = []
    for _ in range(min(rows, len(candidates))):
        gain = np.sum([guide.gain() for guide in guides], axis=0)
        gain[chosen] = -np.inf
        chosen.append(int(gain.argmax()))
        for guide in guides:
            guide.observe(chosen[-1])
    return candidates[chosen]


class _Guide:
    """One blend's posterior covariance, which new rows change before their outputs are known."""

    def __init__(
        self, blend: Blend, known: FloatArray, candidates: FloatArray, reference: FloatArray
    ) -> None:
        process, steps = blend.guide.process, blend.guide.steps
        self.count = len(candidates)
        points = with_steps(np.vstack([candidates, reference]), steps)
        known = with_steps(known, steps)
        explained = solve_triangular(
            process.factor(known), process.covariance(known, points), lower=True
        )
        prior = process.covariance(points[: self.count], points)
        self.covariance = prior - explained[:, : self.count].T @ explained
        self.noise = process.noise()
        # A reference point counts by the error that it would add in the outputs' own units.
        self.weights = blend.importance(reference)
        self.weights /= np.abs(np.diag(self.covariance)).mean() + self.noise

    def gain(self) -> FloatArray:
        variance = np.abs(np.diag(self.covariance)) + self.noise
        return np.square(self.covariance[:, self.count :]) @ self.weights / variance

    def observe(self, candidate: int) -> None:
        row = self.covariance[candidate]
        self.covariance -= np.outer(row[: self.count] / (abs(row[candidate]) + self.noise), row)


def _region(emulator: Emulator, unit: FloatArray, ranges: pd.DataFrame | None) -> FloatArray:
    """Points of the unit cube as inputs that could be simulated."""
    domain, known = emulator.domain, emulator.rows
    x = domain.restore(known.min(axis=0) + np.ptp(known, axis=0) * unit)
    # Where inputs move together, most of their box is empty: look between known rows instead.
    outside = np.flatnonzero(~domain.contains(domain.snapped(x)))
    first, second = known[(unit[outside, :2].T * 1e6).astype(int) % len(known)][[0, -1]]
    x[outside] = domain.restore(first + unit[outside, -1:] * (second - first) / 2)
    x = domain.snapped(x)
    if ranges is not None:
        positions = ranges["position"].to_numpy()
        x[:, positions] = _spanning(ranges, unit[:, positions])
    return x


def _spanning(ranges: pd.DataFrame, unit: FloatArray) -> FloatArray:
    low, high = ranges["low"].to_numpy(), ranges["high"].to_numpy()
    logarithmic = (ranges["scale"] == "log").to_numpy() if "scale" in ranges else low != low
    refuse(ranges, ranges["name"].duplicated(), "name", "is listed twice")
    refuse(ranges, high < low, "high", "is below the range's low end")
    refuse(ranges, logarithmic & (low <= 0), "low", "is not positive, as a log scale needs")
    x = low + (high - low) * unit
    x[:, logarithmic] = (
        low[logarithmic] * (high[logarithmic] / low[logarithmic]) ** unit[:, logarithmic]
    )
    return x
