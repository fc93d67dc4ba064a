"""The registered model: Gaussian-process surrogates of nuclide amounts (Jung et al., 3.2)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import PlainValidator

from afterheat.bram.ratios import BURNUP_COLUMN, COOLING_COLUMN, INPUTS, UNIT
from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.gaussian_process import GaussianProcess
from afterheat.core.statistics.intervals import interval_names
from afterheat.core.tables import Schema


def coordinates(inputs: FloatArray, offset_years: float) -> FloatArray:
    """Log burnup and log (cooling + offset), in which amounts change slowly."""
    return np.log(inputs + np.array([0.0, offset_years]))


def regular_grid(ranges: FloatArray, points: tuple[int, int]) -> tuple[FloatArray, FloatArray]:
    """Rows that span two `ranges` (input, low or high), the second input fastest; and the steps."""
    axes = [np.linspace(low, high, n) for (low, high), n in zip(ranges, points, strict=True)]
    rows = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    return rows, np.array([axis[1] - axis[0] for axis in axes])


@dataclass(frozen=True)
class Surrogate:
    """Grams per tonne of uranium, from burnup and cooling time.

    The process holds log amounts with each nuclide's own decay taken out. `half_width` is that of
    the 95% interval on a log amount: it covers interpolation, not the depletion code's own error.
    """

    process: Annotated[GaussianProcess, PlainValidator(GaussianProcess.from_state)]
    nuclides: list[str]
    decay_per_year: FloatArray
    offset_years: float
    domain: FloatArray  # (burnup or cooling, low or high)
    half_width: FloatArray
    trained_on: str

    schema = Schema("burnup and cooling", (BURNUP_COLUMN, COOLING_COLUMN))

    @property
    def example(self) -> pd.DataFrame:
        return pd.DataFrame({INPUTS[0]: [0.28, 0.65], INPUTS[1]: [8.0, 35.0]})

    @property
    def options(self) -> Mapping[str, Any]:
        return {}

    def log_grams(self, inputs: FloatArray) -> FloatArray:
        """(rows, nuclides) for `inputs` (rows, burnup and cooling) inside the domain."""
        undecayed = self.process.predict(coordinates(inputs, self.offset_years))
        return undecayed - np.outer(inputs[:, 1], self.decay_per_year)

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        inputs = table[INPUTS].to_numpy()
        nearest = np.clip(inputs, *self.domain.T)
        centre = self.log_grams(nearest)
        half_width = np.tile(self.half_width, (len(inputs), 1))
        outside = ~np.isclose(inputs, nearest, rtol=1e-9, atol=0).all(axis=1)
        if outside.any():
            change = self._extrapolation(inputs[outside], nearest[outside])
            centre[outside] += change
            half_width[outside] += np.abs(change)
        names = [name for nuclide in self.nuclides for name in interval_names(nuclide + UNIT)]
        bounds = np.stack([centre, centre - half_width, centre + half_width], axis=-1)
        grams = np.exp(np.minimum(bounds, np.log(1e6))).reshape(len(inputs), -1)
        added = pd.DataFrame(grams, table.index, names)
        return added.assign(in_domain=~outside, trained_on=self.trained_on)

    def _extrapolation(self, inputs: FloatArray, nearest: FloatArray) -> FloatArray:
        """The change in log amounts by the edge's power law in burnup, and by decay."""
        step = np.where(inputs[:, 0] > nearest[:, 0], -0.05, 0.05)[:, None]
        inward = nearest * np.exp(step * [1, 0])
        exponent = (self.log_grams(inward) - self.log_grams(nearest)) / step
        distance = np.log(np.maximum(inputs[:, :1] / nearest[:, :1], 1e-12))
        return exponent * distance - np.outer(inputs[:, 1] - nearest[:, 1], self.decay_per_year)
