"""The loading solver, on bounds that need no model, against exhaustive search."""

from itertools import permutations, product

import numpy as np
import pytest

from afterheat.bias import packing
from afterheat.bias.packing import POOL, Cask, Problem


def problem_of(heat, casks):
    """A bound is 3% above the heat, and 5% more for own errors that correlate by 0.2."""
    heat = np.asarray(heat, float) * np.array([[1.0], [0.85]])

    def cask_bounds(day, rows, members):
        own = 0.05 * heat[day, rows]
        spread = np.sqrt(0.2 * (members @ own) ** 2 + 0.8 * members @ own**2)
        return members @ (1.03 * heat[day, rows]) + spread

    return Problem(casks, heat, 1.08 * heat, 0.05 * heat, 0.2, cask_bounds)


def random_problem(seed, assemblies, casks, cells):
    rng = np.random.default_rng(seed)
    kinds = [
        Cask(
            tuple(np.sort(rng.choice([600.0, 1100.0], cells))[::-1]),
            cells * rng.uniform(450, 800),
            int(rng.integers(2)),
        )
        for _ in range(2)
    ]
    chosen = [kinds[rng.integers(2)] for _ in range(casks)]
    return problem_of(rng.uniform(250, 1150, assemblies), chosen)


def holds(problem, cask, rows, placings=permutations):
    bounds, limits = problem.bound[cask.day, rows], np.array(cask.cell_limits)
    in_cells = len(rows) <= len(limits) and any(
        (bounds <= cells).all() for cells in placings(limits, len(rows))
    )
    everyone = np.ones((1, len(rows)), bool)
    return in_cells and problem.cask_bounds(cask.day, rows, everyone)[0] <= cask.limit


def aims(problem, home):
    heats = [problem.heat[cask.day, home == at].sum() for at, cask in enumerate(problem.casks)]
    return (home != POOL).sum(), round(problem.worth[home != POOL].sum(), 6), -np.var(heats)


def is_safe(problem, home):
    for at, cask in enumerate(problem.casks):
        rows = np.flatnonzero(home == at)
        rows = rows[np.argsort(-problem.heat[0, rows])]
        if not holds(problem, cask, rows, lambda limits, count: [limits[:count]]):
            return False
    return True


@pytest.mark.parametrize("seed", range(8))
def test_a_small_plan_is_that_of_exhaustive_search(seed):
    problem = random_problem(seed, 7 - seed % 2, 2 + seed % 2, 3)
    plans = map(np.array, product(range(POOL, len(problem.casks)), repeat=len(problem.worth)))
    best = next(
        home
        for home in sorted(plans, key=lambda home: aims(problem, home), reverse=True)
        if all(holds(problem, c, np.flatnonzero(home == at)) for at, c in enumerate(problem.casks))
    )
    home = packing.pack(problem)
    assert is_safe(problem, home)
    assert aims(problem, home) == pytest.approx(aims(problem, best))


@pytest.mark.parametrize("seed", range(12))
def test_the_method_for_large_pools_comes_close_to_the_exact_one(seed):
    problem = random_problem(seed, 11, 2, 4)
    home = packing.nearly(problem)
    found, best = aims(problem, home), aims(problem, packing.pack(problem))
    assert is_safe(problem, home)
    assert found[0] == best[0] and found[1] > 0.97 * best[1]


def test_a_large_pool_is_levelled():
    heat = np.random.default_rng(0).uniform(300, 900, 300)
    problem = problem_of(heat, [Cask((1100.0,) * 20 + (630.0,) * 12, 24_000.0, 0)] * 10)
    home = packing.pack(problem)
    count, _, variance = aims(problem, home)
    assert is_safe(problem, home) and count == 300
    assert np.sqrt(-variance) < 1e-4 * heat.sum() / 10


def test_where_the_casks_limit_binds_the_coolest_set_the_count_and_the_limit_is_used_up():
    heat = np.random.default_rng(1).uniform(300, 900, 200)
    cask = Cask((1100.0,) * 32, 12_000.0, 0)
    problem = problem_of(heat, [cask] * 4)
    home = packing.pack(problem)
    # No bound of a cask is less than this multiple of its heat.
    least = 1.03 + 0.05 * np.sqrt(0.2 + 0.8 / 32)
    assert is_safe(problem, home)
    assert (home != POOL).sum() == np.searchsorted(least * np.sort(heat).cumsum(), 48_000)
    assert least * heat[home != POOL].sum() > 0.998 * 48_000
