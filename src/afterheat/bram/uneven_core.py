"""What a batch holds when its fuel did not burn evenly, tabulated for the kernels.

Fuel that ran at x times the batch's mean power ends at x times its mean burnup. The batch holds
the average over x, whose relative standard deviation is the `burnup_spread`. Most of the paper's
ratios grow with the square of burnup, so an uneven core looks like an even one of higher burnup.

A part's amounts are the surrogate's at its burnup. The built-in cell supplies what the surrogate
does not know: the effect of the part's power, and of burnups beyond the depletion table.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.interpolate import make_interp_spline
from scipy.special import roots_sh_jacobi

from afterheat.bram.data import RELATIVE_POWER
from afterheat.bram.inference.kernels import Lookup
from afterheat.bram.model import Surrogate, coordinates, regular_grid
from afterheat.bram.ratios import INPUTS
from afterheat.bram.settings import MOST_SPREAD
from afterheat.core.arrays import FloatArray

# From a spread above zero, the parts' burnups over their mean, and their shares of the fuel.
Shape = Callable[[float], tuple[FloatArray, FloatArray]]

BURNUPS, COOLING_TIMES, SPREADS = 64, 96, 11
PARTS = 8


def smooth_core(spread: float) -> tuple[FloatArray, FloatArray]:
    """Gauss's quadrature of a beta distribution, from zero to three deviations above the mean.

    That is near a cylindrical core's: a reflected one has a spread of 0.47 and a peak of 2.1.
    """
    peak, a_plus_b = 1 + 3 * spread, 3 / spread - 1
    nodes, weights = roots_sh_jacobi(PARTS, a_plus_b - 1, a_plus_b / peak)
    return peak * nodes, weights / weights.sum()


def two_zones(spread: float) -> tuple[FloatArray, FloatArray]:
    """A core of quite another shape, to show how much the shape matters."""
    return np.array([max(1 - spread, 1e-3), 1 + spread]), np.full(2, 0.5)


def tabulate(
    surrogate: Surrogate,
    by_power: pd.DataFrame,
    nuclides: Sequence[str],
    grams_per_unit: FloatArray,
    shape: Shape = smooth_core,
) -> Lookup:
    """These nuclides over mean burnup, spread and cooling time, per tonne of uranium.

    `by_power` is the data stage's table of the built-in cell.
    """
    offset = surrogate.offset_years
    corners = coordinates(surrogate.domain.T, offset)
    grid, steps = regular_grid(corners.T, (BURNUPS, COOLING_TIMES))
    log_burnups, log_times = grid[::COOLING_TIMES, 0], grid[:COOLING_TIMES, 1]
    columns = [surrogate.nuclides.index(nuclide) for nuclide in nuclides]
    decay = surrogate.decay_per_year[columns]
    # Like the surrogate's process, all the tables have each nuclide's own decay taken out.
    table = surrogate.process.predict(grid)[:, columns].reshape(BURNUPS, COOLING_TIMES, -1)
    even = make_interp_spline(log_burnups, table, k=1)

    powers, burnups, years = (np.unique(by_power[name]) for name in (RELATIVE_POWER, *INPUTS))
    cell = (
        by_power.reindex(columns=nuclides)
        .to_numpy()
        .reshape(len(powers), -1, len(years), len(columns))
    )
    by_time = make_interp_spline(
        np.log(years + offset), cell + np.outer(years, decay), k=1, axis=2, check_finite=False
    )
    cell = by_time(np.minimum(log_times, np.log(years[-1] + offset)))
    # A nuclide that the cell does not follow keeps to the power law at the table's edge.
    cell = np.where(np.isnan(cell), even(np.log(burnups)), cell)
    at_power = make_interp_spline(np.log(powers), cell, k=2)

    def in_cell(share: float, at: FloatArray) -> FloatArray:
        rows = at_power(np.log(np.clip(share, powers[0], powers[-1])))
        return make_interp_spline(np.log(burnups), rows, k=1)(at)

    def part(share: float) -> FloatArray:
        own = log_burnups + np.log(share)
        inside = np.clip(own, log_burnups[0], log_burnups[-1])
        return np.exp(even(inside) + in_cell(share, own) - in_cell(1.0, inside))

    variances = np.linspace(0, MOST_SPREAD**2, SPREADS)
    uneven = [
        np.log(sum(weight * part(share) for share, weight in zip(*shape(spread), strict=True)))
        for spread in np.sqrt(variances[1:])
    ]
    return Lookup(
        np.stack([table, *uneven], axis=1) - np.log(grams_per_unit),
        corners[0].copy(),
        steps,
        float(variances[1]),
        offset,
        np.array(nuclides) == "Am241",
        decay,
    )
