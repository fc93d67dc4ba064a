"""Heat and inventory at any cooling time, from heat on a grid and the inventory at discharge."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from afterheat.core.arrays import FloatArray

PAPER_YEARS = (2, 5, *range(10, 31), 100, 1000)
# Decay constants, per year, that span whatever still gives heat from 1 to 100,000 years.
_HEAT_RATES = np.geomspace(2e-7, 6.0, 60)
# After so many mean lives, not one atom of a tonne is left.
_GONE = 70.0


def heat_name(years: float | None, unit: str = "W_tU") -> str:
    return f"decay_heat_{unit}" if years is None else f"decay_heat_{years:.4g}y_{unit}"


@dataclass(frozen=True)
class Cooling:
    """Heat is known at `years`. Decay is `modes` exp(-`rates` t) `amplitudes`.

    Arrays of bands hold an estimate and, if there are three, its lower and upper bound.
    """

    years: FloatArray
    nuclides: list[str]
    rates: FloatArray
    modes: FloatArray
    amplitudes: FloatArray

    def heat_at(self, heat: FloatArray, years: FloatArray) -> FloatArray:
        """From `heat` (bands, grid, rows) to (bands, 1, rows), at each row's own `years`."""
        return self._interpolated(heat, years, lambda w, h: np.einsum("gr,bgr->br", w, h)[:, None])

    def heat_at_paper_years(self, heat: FloatArray) -> FloatArray:
        """From `heat` (bands, grid, rows) to (bands, 25, rows)."""
        return self._interpolated(heat, np.array(PAPER_YEARS), lambda w, h: w.T @ h)

    def grams_at(self, grams: FloatArray, years: FloatArray) -> FloatArray:
        """The exact decay of `grams` (bands, nuclides, rows) over each row's `years`.

        More of a parent never gives less of a daughter, so bounds stay bounds.
        """
        return np.maximum(
            self.modes @ (_survival(self.rates, years) * (self.amplitudes @ grams)), 0
        )

    def _interpolated(
        self, heat: FloatArray, years: FloatArray, weigh: Callable[..., FloatArray]
    ) -> FloatArray:
        """NaN before the grid starts. The grid's half-widths add in quadrature."""
        weights = self._exponential_fit.T @ _survival(_HEAT_RATES, years)
        weights[:, years < self.years[0]] = np.nan
        estimate = weigh(weights, heat[:1])
        if len(heat) == 1:
            return estimate
        below, above = np.sqrt(weigh(weights**2, np.square(heat[1:] - heat[0])))
        return np.concatenate([estimate, estimate - below, estimate + above])

    @cached_property
    def _exponential_fit(self) -> FloatArray:
        """From heat on the grid to the amplitudes of a sum of exponentials through it.

        Decay heat is such a sum, so this is some twenty times closer than a polynomial in logs.
        """
        # Heat falls about as time to the power -0.7, which sets the amplitudes' natural sizes.
        sizes = _HEAT_RATES**0.7
        basis = _survival(_HEAT_RATES, self.years).T * sizes
        totals = basis.sum(axis=1)
        return sizes[:, None] * np.linalg.pinv(basis / totals[:, None]) / totals


def cooling_from(years: FloatArray, nuclides: list[str], decay_per_year: FloatArray) -> Cooling:
    """`decay_per_year` is the matrix in d(grams)/dt = matrix @ grams."""
    growth, modes = np.linalg.eig(decay_per_year)
    return Cooling(years, nuclides, -growth.real, modes.real, np.linalg.inv(modes.real))


def _survival(rates: FloatArray, years: FloatArray) -> FloatArray:
    mean_lives = np.minimum(rates[:, None] * np.maximum(years, 0), _GONE)
    return np.exp(-mean_lives) * (mean_lives < _GONE)


def with_build_up(inputs: Mapping[str, FloatArray], half_lives_years: list[float]) -> FloatArray:
    """The inputs as columns, and then the log activity at discharge for each of these half-lives.

    In the first years, heat follows the last months' power through a few fission products, which
    makes it a sharp function of burnup, power and outages together. A nuclide made at a constant
    yield has that shape in closed form, here over four equal cycles. Given those as further inputs,
    an emulator has a much smoother function to learn.
    """
    columns = list(inputs.values())
    for half_life in half_lives_years:
        burnup, power = (
            np.maximum(inputs[n], 1e-3) for n in ("burnup_MWd_kgU", "specific_power_W_gU")
        )
        per_day, cycle_days = np.log(2) / (365.25 * half_life), 1000 * burnup / power / 4
        kept = np.exp(-per_day * (cycle_days + np.maximum(inputs["outage_days"], 0) / 3))
        cycles = 1 + kept + kept**2 + kept**3
        columns.append(np.log(-power * np.expm1(-per_day * cycle_days) * cycles))
    return np.column_stack(columns)
