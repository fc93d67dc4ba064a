"""False alarms, power and the plutonium total's coverage, on simulated samples."""

from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from afterheat.bram.consistency import ConsistencyTest
from afterheat.bram.inference.kernels import BURNUP, COOLING, SPREAD
from afterheat.bram.inference.priors import Prior, even_prior, misstated_prior
from afterheat.bram.plutonium import summary
from afterheat.bram.settings import DECLARED
from afterheat.bram.verification import Finding, weighted_posteriors
from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.statistics.intervals import interval_metrics, wilson_interval
from benchmarks.bram.bench import SEED, default_bench, rate
from benchmarks.bram.simulator import World, world
from benchmarks.harness import resumable

CASES, FITTED_CASES = 600, 100
FIRST_SEED = 10_000
# Every burnup's place in its range.
PLACES = {"at the bottom": 0.0, "anywhere": None, "at the top": 1.0}
SPREADS, TYPICAL_SPREAD = (0.0, 0.45, 0.75), 0.45

Case = tuple[World, FloatArray]


def _cases(spread: float, burnup: float | None = None, cooling: float | None = None) -> list[Case]:
    """Worlds and true histories, anywhere in the declared ranges unless a place is given."""
    prior = default_bench().declared.with_range(SPREAD, spread, spread)
    for parameter, place in {BURNUP: burnup, COOLING: cooling}.items():
        if place is not None:
            value = (prior.low + place * (prior.high - prior.low))[:, parameter]
            prior = prior.with_range(parameter, value, value)
    histories = prior.at(np.random.default_rng(FIRST_SEED).random((CASES, prior.unknowns)))
    return [(world(FIRST_SEED + n), batches) for n, batches in enumerate(histories)]


def _rejected(
    test: ConsistencyTest, cases: list[Case], natural_g_tU: float | None = None
) -> BoolArray:
    observed = np.array([each.log_ratios(batches, natural_g_tU) for each, batches in cases])
    return test.p_values(observed) <= test.settings.false_alarm_rate


def _finding(test: ConsistencyTest, case: Case) -> Finding:
    bench = default_bench()
    settings = bench.settings.model_copy(update={"sampler": bench.light_sampler})
    return Finding(test, case[0].log_ratios(case[1]), settings, SEED)


def _total(finding: Finding) -> dict[str, float]:
    return finding.total(default_bench().account, weighted_posteriors({DECLARED: finding}).values())


def fairness(folder: Path) -> pd.DataFrame:
    """True declarations, wherever the truth lies in them.

    Where the test passes, the coverage is that of the profile interval alone, which needs no
    chains. The study's interval contains it, so its own coverage is no less.
    """
    bench, rows = default_bench(), []
    test = bench.test(bench.declared)
    most = wilson_interval(test.settings.false_alarm_rate * CASES, CASES)[1]

    def covered(case: Case) -> bool:
        finding = _finding(test, case)
        if finding.rejected:
            _, lower, upper = _total(finding).values()
        else:
            lower, upper = bench.account.bounds(test, finding.observed)
        return lower <= case[0].plutonium_kg(case[1]) <= upper

    for (place, burnup), spread in product(PLACES.items(), SPREADS):
        cases, name = _cases(spread, burnup), f"burnups {place}, spread {spread:g}"
        rows.append(rate(f"false alarms: {name}", _rejected(test, cases), high=most))
        rows.append(rate(f"coverage: {name}", np.array(list(map(covered, cases))), low=0.92))
    for corner in product((0.0, 0.8), (0.0, 1.0), (0.0, 1.0)):
        name = "false alarms: spread {:g}, burnups at {:g} and cooling at {:g} of their ranges"
        rows.append(rate(name.format(*corner), _rejected(test, _cases(*corner)), high=most))
    return pd.DataFrame(rows)


def detection(folder: Path) -> pd.DataFrame:
    """The test alone, with burnups anywhere in their ranges."""
    bench = default_bench()
    cases, even, unknown = _cases(TYPICAL_SPREAD), _cases(0.0), bench.declared
    declared = unknown.with_range(SPREAD, TYPICAL_SPREAD - 0.05, TYPICAL_SPREAD + 0.05)

    def stated(prior: Prior, factor: float) -> ConsistencyTest:
        return bench.test(misstated_prior(prior, factor))

    honest, halved, close = stated(unknown, 1), stated(unknown, 0.5), stated(declared, 1)
    papers, rng = bench.test(even_prior(unknown), "paper"), np.random.default_rng(FIRST_SEED)
    concealing = []
    for each, batches in cases:
        core = batches[-1].copy()
        core[[BURNUP, COOLING]] = rng.uniform(0.22, 0.33), rng.uniform(1, unknown.high[0, COOLING])
        concealing.append((each, np.vstack([batches, core])))
    found = {
        "halved": (_rejected(halved, cases), {"low": 0.9}),
        "halved, in an even core": (_rejected(halved, even), {}),
        "understated 30%": (_rejected(stated(unknown, 0.7), cases), {}),
        "overstated 30%": (_rejected(stated(unknown, 1.3), cases), {}),
        "one concealed core": (_rejected(honest, concealing), {}),
        "spread declared, understated 30%": (_rejected(stated(declared, 0.7), cases), {"low": 0.8}),
        "spread declared, overstated 30%": (
            _rejected(stated(declared, 1.3), cases),
            {"low": 0.8, "admitted": 0.57},
        ),
        "spread declared, overstated 43%": (_rejected(stated(declared, 1 / 0.7), cases), {}),
        "spread declared, true at the bottom": (_rejected(close, _cases(TYPICAL_SPREAD, 0.0)), {}),
        "spread declared, true at the top": (_rejected(close, _cases(TYPICAL_SPREAD, 1.0)), {}),
        **{
            f"true, with {g:g} g/tU of every natural element": (_rejected(honest, cases, g), {})
            for g in (0, 0.1, 1, 10, 1000)
        },
        "true, by the paper's assumptions": (_rejected(papers, cases), {}),
    }
    return pd.DataFrame(rate(f"rejected: {n}", hits, **aim) for n, (hits, aim) in found.items())


def plutonium_intervals(folder: Path) -> pd.DataFrame:
    """The study's own total, from shorter chains than its default, beside other intervals."""
    bench, cases = default_bench(), _cases(TYPICAL_SPREAD)[:FITTED_CASES]
    tests = {
        "true": bench.test(bench.declared),
        "halved": bench.test(misstated_prior(bench.declared, 0.5)),
        "paper": bench.test(even_prior(bench.declared), "paper"),
    }
    blocks = [
        resumable(folder / f"{first}.parquet", partial(_totals, tests, cases[first : first + 25]))
        for first in range(0, FITTED_CASES, 25)
    ]
    rows = []
    for name, group in pd.concat(blocks).groupby("interval", sort=False):
        found = group.dropna()
        covered = group["true_kg"].between(group["lower"], group["upper"]).to_numpy()
        scores = interval_metrics(found["true_kg"], found["lower"], found["upper"])
        rows.append(
            rate(f"coverage: {name}", covered, low=0.92 if name.startswith("default") else None)
            | {key: scores[key] for key in ("interval_width", "interval_score")}
            | {"no_total": len(group) - len(found)}
        )
    return pd.DataFrame(rows)


def _totals(tests: dict[str, ConsistencyTest], cases: list[Case]) -> pd.DataFrame:
    account, rows = default_bench().account, []
    for case in cases:
        true, halved, papers = (_finding(tests[name], case) for name in ("true", "halved", "paper"))
        totals = {
            "default, true declaration": _total(true),
            "default, halved declaration": _total(halved),
            "the posterior alone": summary(account.posterior([(1.0, true.posterior)]), "kg"),
            "the declaration alone": summary(
                account.prior([true.posterior.problem]), "kg", account.bounds(true.test)
            ),
            "the paper's": summary(account.posterior([(1.0, papers.posterior)]), "kg"),
        }
        for name, total in totals.items():
            _, lower, upper = total.values()
            true_kg = case[0].plutonium_kg(case[1])
            rows.append({"interval": name, "true_kg": true_kg, "lower": lower, "upper": upper})
    return pd.DataFrame(rows)
