"""False alarms, power and the plutonium total's coverage, on simulated samples."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afterheat.bram.consistency import ConsistencyTest
from afterheat.bram.inference.kernels import BURNUP, COOLING
from afterheat.bram.inference.likelihood import natural_moles_per_gram
from afterheat.bram.inference.priors import misstated_prior
from afterheat.bram.plutonium import PlutoniumAccount, summary
from afterheat.bram.ratios import PAPER_RATIOS, nuclides_of
from afterheat.bram.settings import DECLARED, Settings
from afterheat.bram.verification import Finding, weighted_posteriors
from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.parallel import parallel_map
from afterheat.core.statistics.intervals import interval_metrics, wilson_interval
from benchmarks.bram.bench import SEED, default_bench
from benchmarks.bram.simulator import Case, simulate
from benchmarks.harness import check, resumable

CASES, FITTED_CASES, EDGE_CASES = 600, 200, 100
FIRST_SEED = 10_000
STATED = {"honest": 1.0, "understated 30%": 0.7, "overstated 30%": 1.3}
EDGES = {
    "every discharge on its end date": (COOLING, "low"),
    "every burnup at the bottom of its range": (BURNUP, "low"),
    "every burnup at the top of its range": (BURNUP, "high"),
}


def _case(edge: str | None, seed: int) -> Case:
    """The declared batches, anywhere in their ranges, and then one more core to conceal."""
    bench, rng = default_bench(), np.random.default_rng(seed)
    prior = bench.declared
    batches = prior.at(rng.random((1, prior.unknowns)))[0]
    if edge:
        parameter, side = EDGES[edge]
        batches[:, parameter] = getattr(prior, side)[:, parameter]
    concealed = batches[-1].copy()
    concealed[[BURNUP, COOLING]] = rng.uniform(0.22, 0.33), rng.uniform(1, prior.high[0, COOLING])
    return simulate(
        np.vstack([batches, concealed]), nuclides_of(PAPER_RATIOS), bench.settings, seed
    )


@cache
def _cases(count: int, edge: str | None = None) -> list[Case]:
    return [_case(edge, seed) for seed in range(FIRST_SEED, FIRST_SEED + count)]


def _dirty(cases: list[Case], g_tU: float) -> list[Case]:
    natural = g_tU * np.array([natural_moles_per_gram(name) for name in cases[0].nuclides])
    return [replace(case, natural=natural) for case in cases]


def _ratios(cases: list[Case], batches: int | None = -1, clean: bool = False) -> FloatArray:
    return np.array([case.log_ratios(PAPER_RATIOS, batches, clean=clean) for case in cases])


def _rate(name: str, hits: BoolArray, **target: Any) -> dict[str, Any]:
    lower, upper = wilson_interval(hits.sum(), len(hits))
    return check(name, hits.mean(), **target) | {"cases": len(hits), "lower": lower, "upper": upper}


def detection(folder: Path) -> pd.DataFrame:
    """The test alone, which needs no chains."""
    bench, cases = default_bench(), _cases(CASES)
    level = bench.settings.consistency.false_alarm_rate

    def alarm(factor: float, kind: str = "correlated") -> Callable[[FloatArray], BoolArray]:
        test = bench.test(misstated_prior(bench.declared, factor), kind)
        return lambda observed: test.p_values(observed) <= level

    honest, papers = alarm(1.0), alarm(1.0, "paper")
    alarms, jeff = honest(_ratios(cases)), np.array([case.evaluation == "JEFF" for case in cases])
    rows = [
        _rate("false alarms", alarms, high=wilson_interval(level * CASES, CASES)[1]),
        _rate("false alarms, ENDF/B cases", alarms[~jeff]),
        _rate("false alarms, JEFF cases", alarms[jeff]),
        _rate("false alarms, no contamination", honest(_ratios(cases, clean=True))),
        *(_rate(f"false alarms, {e}", honest(_ratios(_cases(EDGE_CASES, e)))) for e in EDGES),
        *(
            _rate(f"false alarms, {g:g} g/tU of every element", honest(_ratios(_dirty(cases, g))))
            for g in (0.1, 1, 10, 1000)
        ),
        _rate("false alarms, the paper's likelihood", papers(_ratios(cases))),
        _rate("the same, no contamination", papers(_ratios(cases, clean=True))),
        _rate("detected: one concealed core", honest(_ratios(cases, None))),
    ]
    by_both = {f"false alarms, {e}": (1.0, _cases(EDGE_CASES, e)) for e in list(EDGES)[1:]}
    by_both |= {f"detected: {n}": (f, cases) for n, f in list(STATED.items())[1:]}
    for name, (factor, some) in by_both.items():
        test = bench.test(misstated_prior(bench.declared, factor))
        hits = test.p_values_at_range_ends(_ratios(some)) <= level
        rows.append(_rate(f"{name}, by the p-value at the ranges' ends", hits))
    for name, factor in list(STATED.items())[1:]:
        false = alarm(factor)
        rows.append(_rate(f"detected: {name}", false(_ratios(cases)), low=0.95))
        rows.append(_rate(f"detected: {name}, no contamination", false(_ratios(cases, clean=True))))
    return pd.DataFrame(rows)


def plutonium_coverage(folder: Path) -> pd.DataFrame:
    """The study's own total for one declared history, from shorter chains than its default."""
    bench = default_bench()
    settings = bench.settings.model_copy(update={"sampler": bench.light_sampler})
    tests = {name: bench.test(misstated_prior(bench.declared, f)) for name, f in STATED.items()}
    tests["honest, the paper's likelihood"] = bench.test(bench.declared, "paper")
    fit_cases = partial(_totals, tests, bench.account, settings)
    cases, blocks = _cases(FITTED_CASES), []
    for first in range(0, FITTED_CASES, 50):
        parts = [cases[at : at + 25] for at in (first, first + 25)]
        compute = partial(lambda parts: pd.concat(parallel_map(fit_cases, parts)), parts)
        blocks.append(resumable(folder / f"{first}.parquet", compute))
    rows = []
    for name, group in pd.concat(blocks).groupby("declaration", sort=False):
        found = group.dropna()
        covered = group["true_kg"].between(group["kg_lower"], group["kg_upper"]).to_numpy()
        target = {"honest": {"low": 0.92, "high": 0.98}}.get(
            name, {"low": 0.92} if name in STATED else {}
        )
        scores = interval_metrics(found["true_kg"], found["kg_lower"], found["kg_upper"])
        rows.append(
            _rate(f"coverage: {name}", covered, **target)
            | {key: scores[key] for key in ("interval_width", "interval_score")}
            | {"no_total": len(group) - len(found), "uninformative": int(group["silent"].sum())}
        )
    return pd.DataFrame(rows)


def _totals(
    tests: dict[str, ConsistencyTest],
    account: PlutoniumAccount,
    settings: Settings,
    cases: list[Case],
) -> pd.DataFrame:
    rows = []
    for case in cases:
        observed, true_kg = case.log_ratios(PAPER_RATIOS, -1), case.plutonium_kg[:-1].sum()
        findings = {name: Finding(test, observed, settings, SEED) for name, test in tests.items()}
        papers = findings.pop("honest, the paper's likelihood").posterior
        totals = {
            "honest, the paper's likelihood": account.posterior([(1.0, papers)]),
            "honest, the declaration alone": account.prior([findings["honest"].posterior.problem]),
        }
        for name, finding in findings.items():
            # The three declarations have the same wide priors, so one fit serves them all.
            finding.wide = findings["honest"].wide
            parts = weighted_posteriors({DECLARED: finding})
            totals[name] = account.posterior(parts.values()) if parts else np.array([np.nan])
        silent = {name: not (f.rejected or f.informative) for name, f in findings.items()}
        rows += [
            {"declaration": name, "true_kg": true_kg, "silent": silent.get(name, False)}
            | summary(draws, "kg")
            for name, draws in totals.items()
        ]
    return pd.DataFrame(rows)
