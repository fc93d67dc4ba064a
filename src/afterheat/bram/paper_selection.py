"""Choosing the ratios that say most about burnup and cooling time: Jung et al., section 3.2."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import qmc

from afterheat.bram.model import Surrogate, regular_grid
from afterheat.bram.ratios import INPUTS, PAPER_RATIOS, PLUTONIUM, Ratio, element_of, mass_number
from afterheat.core.arrays import FloatArray

TEST_POINTS = 32
GRID_POINTS = (96, 64)
# Assumed: the least that a nuclide must reach, throughout the range, to be measured.
DETECTION_LIMIT_G_TU = 1e-5
# Reprocessing takes these out of the waste, or changes them by its date.
ACTINIDES = ("U", PLUTONIUM, "Am")


def select_ratios(
    surrogate: Surrogate, ranges: FloatArray, relative_sd: float, seed: int
) -> pd.DataFrame:
    """The best pair of ratios at each of a set of test points, beside the best of table 3.

    `ranges` is (burnup or cooling, low or high). A pair's score is the larger of the two marginal
    posteriors' standard deviation over mean, on a grid under uniform priors.
    """
    grid, cell = regular_grid(ranges, GRID_POINTS)
    tests = qmc.scale(qmc.Sobol(2, rng=seed).random(TEST_POINTS), *ranges.T)
    ratios = candidate_ratios(surrogate, grid)
    on_grid, at_tests = (_log_ratios(surrogate, ratios, inputs) for inputs in (grid, tests))
    papers = [ratios.index(ratio) for ratio in PAPER_RATIOS if ratio in ratios]
    rows = []
    for point, observed in zip(tests, at_tests, strict=True):
        scores = pair_scores(np.expm1(on_grid - observed) / relative_sd, grid, cell)
        first, second = np.unravel_index(scores.argmin(), scores.shape)
        rows.append(
            {
                **dict(zip(INPUTS, point, strict=True)),
                "first": str(ratios[first]),
                "second": str(ratios[second]),
                "score": scores.min(),
                "score_of_table_3": scores[np.ix_(papers, papers)].min(initial=np.inf),
            }
        )
    return pd.DataFrame(rows)


def candidate_ratios(surrogate: Surrogate, grid: FloatArray) -> list[Ratio]:
    """Every lighter over heavier isotope of one fission product that can be detected."""
    least = np.exp(surrogate.log_grams(grid).min(axis=0))
    measurable = [
        name
        for name, grams in zip(surrogate.nuclides, least, strict=True)
        if grams >= DETECTION_LIMIT_G_TU and element_of(name) not in ACTINIDES
    ]
    pairs = combinations(sorted(measurable, key=mass_number), 2)
    return [Ratio(*pair) for pair in pairs if element_of(pair[0]) == element_of(pair[1])]


def pair_scores(z: FloatArray, grid: FloatArray, cell: FloatArray) -> FloatArray:
    """Scores (ratios, ratios) from each ratio's standard score `z` (grid points, ratios)."""
    # The floor keeps products of far tails from underflowing, which is slow.
    likelihood = np.exp(-0.5 * np.minimum(z * z, 300.0))
    mass, scores = likelihood.T @ likelihood, []
    for values, width in zip(grid.T, cell, strict=True):
        first = likelihood * np.sqrt(values)[:, None]
        second = likelihood * values[:, None]
        mean = first.T @ first / mass
        # No posterior is known more closely than the grid's cell.
        variance = second.T @ second / mass - mean**2 + width**2 / 12
        scores.append(np.sqrt(variance) / mean)
    return np.where(np.eye(len(mass), dtype=bool), np.inf, np.maximum(*scores))


def _log_ratios(surrogate: Surrogate, ratios: Sequence[Ratio], inputs: FloatArray) -> FloatArray:
    top, bottom = ([surrogate.nuclides.index(r[side]) for r in ratios] for side in (0, 1))
    log_grams = surrogate.log_grams(inputs)
    return log_grams[:, top] - log_grams[:, bottom]
