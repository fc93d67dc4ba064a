"""Which assembly goes into which cask: the most assemblies, then the most heat, then level casks.

A cask's bound is a percentile over posterior draws, so it is not a sum over its assemblies, though
it is close to one. A small pool is solved exactly, by dynamic programming over its subsets. For a
larger one HiGHS chooses the assemblies under the nearest linear limits, and exchanges of two at a
time then mend what the true bounds forbid, use up what they allow, and level the heat.

Zones need no variables. Assemblies fit a cask's cells if and only if the hottest fits the cell with
the highest limit, the second hottest the next, and so on.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, milp

from afterheat.core.arrays import BoolArray, FloatArray, IntArray, blocks

POOL = -1
MOST_FOR_EXACT = 14
# Heat too small to move an assembly for, as a share of a mean assembly's.
_NEGLIGIBLE = 1e-4


class Cask(NamedTuple):
    cell_limits: tuple[float, ...]  # descending
    limit: float
    day: int  # which row of the problem's arrays holds on its date


@dataclass(frozen=True)
class Problem:
    """Arrays are (days, assemblies), in W. An assembly that may not be loaded has no finite bound.

    `own_margin` is the part of a bound that is for the assembly's own error, which partly averages
    out in a cask. `cask_bounds(day, assemblies, members)` is the true bound of each set that the
    rows of `members` mark among those assemblies.
    """

    casks: list[Cask]
    heat: FloatArray
    bound: FloatArray
    own_margin: FloatArray
    own_correlation: float
    cask_bounds: Callable[[int, IntArray, BoolArray], FloatArray]

    @property
    def worth(self) -> FloatArray:
        """The heat that each assembly takes out of the pool, counted on the last day."""
        return self.heat[-1]

    def fits(self, cask: Cask) -> BoolArray:
        """Which assemblies the cask could take on their own."""
        return self.bound[cask.day] <= min(cask.cell_limits[0], cask.limit)

    def shares(self, cask: Cask) -> FloatArray:
        """About what each assembly adds to the cask's bound, when that is full."""
        bound, rho = self.bound[cask.day], self.own_correlation
        usual = np.median(bound[self.fits(cask)]) if self.fits(cask).any() else cask.limit
        count = np.clip(cask.limit / usual, 1, len(cask.cell_limits))
        return bound - (1 - np.sqrt(rho + (1 - rho) / count)) * self.own_margin[cask.day]


def pack(problem: Problem) -> IntArray:
    """Each assembly's cask, by position, or `POOL`."""
    candidates = np.flatnonzero(np.any([problem.fits(cask) for cask in problem.casks], axis=0))
    if len(candidates) <= MOST_FOR_EXACT:
        return exactly(problem, candidates)
    return nearly(problem)


def nearly(problem: Problem) -> IntArray:
    """A plan close to the best. It starts from the hottest choice of as many as the linear limits
    allow. If the true bounds cannot hold that many, the coolest choice is tried too.
    """
    plans = []
    for sign in (1, -1):
        start = _by_linear_programs(problem, sign * problem.worth)
        plans.append(_by_exchanges(problem, start))
        if (plans[-1] != POOL).sum() >= (start != POOL).sum():
            break
    return max(plans, key=lambda home: ((home != POOL).sum(), problem.worth[home != POOL].sum()))


def exactly(problem: Problem, candidates: IntArray) -> IntArray:
    """The best plan. A set of assemblies is a bit mask, and each cask in turn adds a set to it."""
    count = len(candidates)
    members = (np.arange(2**count)[:, None] >> np.arange(count)) % 2 == 1
    before = added = np.zeros(1, np.int32)  # every pair of disjoint sets
    for bit in 2 ** np.arange(count, dtype=np.int32):
        before, added = np.r_[before, before | bit, before], np.r_[added, added, added | bit]
    allowed = {cask: _allowed_sets(problem, cask, candidates, members) for cask in problem.casks}
    heats = [members @ problem.heat[cask.day, candidates] for cask in problem.casks]
    size, worth = members.sum(axis=1), members @ problem.worth[candidates]

    def nearest_to(level: float) -> list[int]:
        """Each cask's set, in the best plan when levelness is the squared distance from `level`."""
        best, steps = np.where(size == 0, 0.0, np.inf), []
        for cask, heat in zip(problem.casks, heats, strict=True):
            cost, usable = (heat - level) ** 2, allowed[cask][added]
            old, new = before[usable], added[usable]
            steps.append((best, np.where(allowed[cask], cost, np.inf)))
            best, totals = np.full(len(size), np.inf), best[old] + cost[new]
            np.minimum.at(best, old | new, totals)
        tied = np.isfinite(best)
        for aim in (size, worth):
            tied &= aim >= aim[tied].max() - 1e-6
        left, sets, every = np.where(tied, best, np.inf).argmin(), [], np.arange(len(size))
        for earlier, cost in reversed(steps):
            within = every[every & ~left == 0]
            sets.append(within[(earlier[left ^ within] + cost[within]).argmin()])
            left ^= sets[-1]
        return sets[::-1]

    # Casks of different dates change the mean heat too, so it is taken from a first plan.
    sets = nearest_to(0.0)
    for _ in range(2 if len({cask.day for cask in problem.casks}) > 1 else 0):
        sets = nearest_to(np.mean([heat[each] for heat, each in zip(heats, sets, strict=True)]))
    home = np.full(len(problem.worth), POOL)
    for number, each in enumerate(sets):
        home[candidates[members[each]]] = number
    return home


def _allowed_sets(problem: Problem, cask: Cask, rows: IntArray, members: BoolArray) -> BoolArray:
    bounds = -np.sort(-np.where(members, problem.bound[cask.day, rows], 0), axis=1)
    allowed = (bounds <= np.r_[cask.cell_limits, np.zeros(len(rows))][: len(rows)]).all(axis=1)
    sets, fit = np.flatnonzero(allowed)[1:], np.isfinite(problem.bound[cask.day, rows])
    for some in blocks(len(sets), 1000) if len(sets) else []:
        totals = problem.cask_bounds(cask.day, rows[fit], members[sets[some]][:, fit])
        allowed[sets[some]] = totals <= cask.limit
    return allowed


def _by_linear_programs(problem: Problem, worth: FloatArray) -> IntArray:
    """A plan that holds every cell's limit, and comes close to every cask's.

    Identical casks are pooled, with a variable for each assembly that fits them. Two linear
    programs find the most assemblies and then the most `worth`. A third rounds that answer: without
    the heat limits it is a network flow, whose solutions are whole numbers.
    """
    numbers: dict[Cask, list[int]] = {}
    for number, cask in enumerate(problem.casks):
        numbers.setdefault(cask, []).append(number)
    fitting = [np.flatnonzero(problem.fits(cask)) for cask in numbers]
    cell_rows, cells, heat_rows, limits = [], [], [], []
    for (cask, alike), rows in zip(numbers.items(), fitting, strict=True):
        # Those too hot for one zone must not outnumber the cells of all higher zones.
        steps = np.unique([0, *cask.cell_limits])[:-1, None]
        cell_rows.append(sparse.csr_array(problem.bound[cask.day, rows] > steps, dtype=float))
        cells += list(len(alike) * (np.array(cask.cell_limits) > steps).sum(axis=1))
        heat_rows.append(sparse.csr_array(problem.shares(cask)[None, rows] / cask.limit))
        limits.append(len(alike))
    assembly, size = np.concatenate(fitting), len(problem.worth)
    once = sparse.eye_array(size, format="csc")[:, assembly]
    flow = LinearConstraint(
        sparse.vstack([once, sparse.block_diag(cell_rows)]), ub=[1] * size + cells
    )
    heat = LinearConstraint(sparse.block_diag(heat_rows), ub=limits)

    def most(aim: FloatArray, *constraints: LinearConstraint, upper: Any = 1) -> FloatArray:
        return np.asarray(milp(-aim, constraints=constraints, bounds=(0, upper)).x)

    ones = np.ones(len(assembly))
    count = np.floor(most(ones, flow, heat).sum() + 1e-6)
    as_many = LinearConstraint(ones, count, count)
    share = most(worth[assembly] / np.abs(worth).max(), flow, heat, as_many)
    chosen = most(share, flow, as_many, upper=1.0 * (share > 1e-9)) > 0.5

    home, kind = np.full(size, POOL), np.repeat(np.arange(len(numbers)), list(map(len, fitting)))
    for at, (cask, alike) in enumerate(numbers.items()):
        rows = assembly[chosen & (kind == at)]
        # Dealt out from the hottest down, to and fro, each cask gets its share of every zone's.
        home[rows[np.argsort(-problem.bound[cask.day, rows])]] = np.resize(
            alike + alike[::-1], len(rows)
        )
    return home


def _by_exchanges(problem: Problem, home: IntArray) -> IntArray:
    """From a plan that holds the cells' limits to one that holds all, and no exchange betters."""
    plan, casks = _Exchanges(problem, home), range(len(problem.casks))
    while overloaded := [number for number in casks if plan.excess[number] > 0]:
        # Between casks first; then for a cooler assembly of the pool; only then for none.
        if not any([plan.relieve(number, with_pool=False) for number in overloaded]):  # noqa: C419
            worst = int(plan.excess.argmax())
            if not plan.relieve(worst, with_pool=True):
                plan.unload(worst)
    while any([plan.improve(number) for number in casks]):  # noqa: C419
        pass
    return plan.home[:-1]


class _Options(NamedTuple):
    """Every exchange of one of a cask's assemblies, or none (`out`), for any other assembly."""

    out: IntArray
    possible: BoolArray  # (out, assemblies): the cells allow it
    excess_here: FloatArray  # the estimated bound less the limit, after the exchange
    excess_there: FloatArray


class _Exchanges:
    """A plan under change.

    Its arrays have one more cask, the pool, and one more assembly, which is none. Both are last,
    and all their heats are zero.
    """

    def __init__(self, problem: Problem, home: IntArray) -> None:
        def padded(by_cask: list[FloatArray]) -> FloatArray:
            return np.pad(np.nan_to_num(by_cask, posinf=1e12), (0, 1))

        casks = problem.casks
        self.problem, self.home = problem, np.append(home, POOL)
        self.bound = padded([problem.bound[cask.day] for cask in casks])
        self.heat = padded([problem.heat[cask.day] for cask in casks])
        self.share = padded([problem.shares(cask) for cask in casks])
        self.worth = np.append(problem.worth, 0)
        self.negligible = _NEGLIGIBLE * self.worth[self.worth > 0].mean()
        self.excess, self.total = np.zeros((2, len(casks) + 1))
        # The hottest assembly that could take each one's place, or a free cell of each cask.
        self.room, self.free = np.full(len(self.home), np.inf), np.zeros(len(casks))
        for number in range(len(casks)):
            self._settle(number, self._excess(number))

    def relieve(self, number: int, with_pool: bool) -> bool:
        """Make the exchange that most lessens the casks' excess, if any does."""
        out, possible, here, there = self._options(number)
        home, before = self.home[:-1], self.excess.clip(min=0)
        relief = before[number] + before[home] - here.clip(min=0) - there.clip(min=0)
        possible &= (relief > self.negligible) | (here <= 0) & (there <= 0)
        possible &= (home == POOL) == with_pool
        lost = with_pool * (self.worth[out, None] - self.worth[:-1])
        for exchange in _best_first(relief - 1e-3 * lost, possible, out):
            if self._exchange(number, *exchange, lambda old, new: new < old):
                return True
        return False

    def unload(self, number: int) -> None:
        """Return to the pool the coolest assembly that is enough, or else the hottest."""
        rows = np.flatnonzero(self.home == number)
        rows = rows[np.argsort(self.share[number, rows])]
        enough = np.searchsorted(self.share[number, rows], self.excess[number])
        self._exchange(number, rows[min(enough, len(rows) - 1)], -1, lambda old, new: True)

    def improve(self, number: int) -> bool:
        """Make the best exchange for the first aim that any serves, within all limits."""
        out, possible, here, there = self._options(number)
        possible &= (here <= 0) & (there <= 0)
        home, every = self.home[:-1], np.arange(len(self.home) - 1)
        from_pool, worth = home == POOL, self.worth[:-1] - self.worth[out, None]
        up_here = self.heat[number, :-1] - self.heat[number, out, None]
        up_there = self.heat[:, out].T[:, home] - self.heat[home, every]
        off, casks = self.total - self.total[:-1].mean(), len(self.free)
        leveller = (up_here + up_there) ** 2 / casks - up_here * (2 * off[number] + up_here)
        leveller -= up_there * (2 * off[home] + up_there)
        aims = (
            (-worth, from_pool & (out == -1)[:, None]),  # the coolest leaves room for more
            (worth, from_pool & (worth > self.negligible)),
            (leveller, ~from_pool & (leveller > (10 * self.negligible) ** 2)),
        )
        return any(
            self._exchange(number, *exchange, lambda old, new: new == 0)
            for gain, serves in aims
            for exchange in _best_first(gain, possible & serves, out)
        )

    def _options(self, number: int) -> _Options:
        out, home = np.append(np.flatnonzero(self.home == number), -1), self.home[:-1]
        room = np.append(self.room[out[:-1]], self.free[number])
        possible = (self.bound[number, :-1] <= room[:, None]) & (home != number)
        possible &= self.bound[:, out].T[:, home] <= self.room[:-1]
        here = self.excess[number] + self.share[number, :-1] - self.share[number, out, None]
        without = self.excess[home] - self.share[home, np.arange(len(home))]
        return _Options(out, possible, here, without + self.share[:, out].T[:, home])

    def _exchange(
        self, number: int, out: int, into: int, accept: Callable[[float, float], bool]
    ) -> bool:
        """Make an exchange if `accept` takes the two casks' true excess, before and after."""
        other, before = self.home[into], self.home.copy()
        self.home[[out, into]] = other, number
        self.home[-1] = POOL
        excess = {each: self._excess(each) for each in (number, other) if each != POOL}
        old = self.excess[list(excess)].clip(min=0).sum()
        if not accept(old, np.clip(list(excess.values()), 0, None).sum()):
            self.home = before
            return False
        self.room[self.home == POOL] = np.inf
        for each, value in excess.items():
            self._settle(each, value)
        return True

    def _excess(self, number: int) -> float:
        cask, rows = self.problem.casks[number], np.flatnonzero(self.home == number)
        if self.bound[number, rows].sum() < 0.95 * cask.limit:  # plainly within it
            return float(self.share[number, rows].sum() - cask.limit)
        together = self.problem.cask_bounds(cask.day, rows, np.ones((1, len(rows)), bool))
        return float(together[0] - cask.limit)

    def _settle(self, number: int, excess: float) -> None:
        """Bring a cask's sums up to date, and the room that each of its places would leave."""
        limits, rows = np.array(self.problem.casks[number].cell_limits), self.home == number
        self.excess[number], self.total[number] = excess, self.heat[number, rows].sum()
        order = np.flatnonzero(rows)[np.argsort(-self.bound[number, rows])]
        # A newcomer can have a cell if its holder, and all after it down to the vacancy, can each
        # move one cell down.
        stuck = self.bound[number, order] > np.append(limits[1:], 0)[: len(order)]
        highest = np.maximum.accumulate(np.append(0, stuck * np.arange(1, len(order) + 1)))
        room = np.append(limits, 0)[highest]
        self.room[order], self.free[number] = room[:-1], room[-1]


def _best_first(gain: FloatArray, among: BoolArray, out: IntArray) -> Iterator[tuple[int, int]]:
    """The best exchange; then, in case its true bounds forbid it, ever more cautious ones."""
    places = np.flatnonzero(among)
    gains = gain.ravel()[places]
    for rank in (0, 1, 2, 4, 8, 16, 32, 64):
        if rank < len(places):
            best = np.argpartition(-gains, rank)[rank] if rank else gains.argmax()
            row, into = divmod(int(places[best]), gain.shape[1])
            yield int(out[row]), into
