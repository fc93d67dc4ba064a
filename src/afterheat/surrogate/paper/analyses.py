"""The paper's analyses of a surrogate.

Its section 3.3 asks whether uncertainty and sensitivity come out as on the simulator itself, and
its equation 1 how much time is saved.
"""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.core.parallel import using_workers
from afterheat.surrogate.comparison import EMULATOR, NET, PREFIXES, Comparison
from afterheat.surrogate.data import INPUTS, MONTE_CARLO, PAPER_OUTPUTS, RANGES, SOBOL, simulate
from afterheat.surrogate.default.emulator import Emulator, fit_emulator
from afterheat.surrogate.design import first_design, next_rows
from afterheat.surrogate.sampling import sobol_indices
from afterheat.surrogate.settings import EmulatorSettings

SIMULATOR = "depletion model"


@dataclass(frozen=True)
class Analyses:
    """What needs more runs of the simulator, and so is found for the depletion model alone."""

    own_design: dict[str, float]
    run_seconds: float
    spreads: pd.DataFrame
    indices: pd.DataFrame

    def metrics(self) -> dict[str, float]:
        metrics = {"own_design_mse": self.own_design["mse"]}
        for method in (EMULATOR, NET):
            gaps = {
                "sobol_gap": largest_gap(self.indices, method, ["first_order", "total_order"]),
                "relative_sd_gap_pct": largest_gap(self.spreads, method, ["relative_sd_pct"]),
            }
            metrics |= {PREFIXES[method] + name: gap for name, gap in gaps.items()}
        return metrics


def own_design(rows: int, settings: EmulatorSettings, seed: int) -> tuple[Emulator, float]:
    """An emulator that chose its rows, as `afterheat suggest` would, and one run's CPU seconds.

    Half are a space-filling first design, and half are suggested by the emulator of those.
    """
    ranges = pd.DataFrame(RANGES, ["low", "high"]).T.rename_axis("name").reset_index()
    ranges["position"] = range(len(INPUTS))

    def emulator_of(runs: pd.DataFrame) -> Emulator:
        return fit_emulator(runs[INPUTS].to_numpy(), runs[PAPER_OUTPUTS].to_numpy(), settings, seed)

    # One process, so that its clock sees the work.
    with using_workers(1):
        first = simulate(first_design(ranges, rows // 2, seed).to_numpy())
        chosen = next_rows(emulator_of(first), rows - len(first), seed, ranges)
        start = time.process_time()
        second = simulate(chosen)
        seconds = (time.process_time() - start) / len(chosen)
    return emulator_of(pd.concat([first, second])), seconds


def monte_carlo(
    runs: pd.DataFrame, predictors: Mapping[str, Any], resamples: int, seed: int
) -> pd.DataFrame:
    """Each output's mean and relative standard deviation, with their bootstrap errors."""
    tables = []
    for labels, values in _by_source(runs, MONTE_CARLO, predictors):
        draws, mean = len(values), values.mean(axis=0)
        shares = np.random.default_rng(seed).multinomial(draws, [1 / draws] * draws, resamples)
        shares = np.vstack([np.ones(draws), shares]) / draws  # the sample itself comes first
        shift = shares @ (values - mean)
        variance = (shares @ (values - mean) ** 2 - shift**2) * draws / (draws - 1)
        relative_sd = 100 * np.sqrt(np.abs(variance)) / (mean + shift)
        columns = {
            "output": PAPER_OUTPUTS,
            "mean": mean,
            "mean_error": shift[1:].std(axis=0),
            "relative_sd_pct": relative_sd[0],
            "relative_sd_error_pct": relative_sd[1:].std(axis=0),
        }
        tables.append(pd.DataFrame(labels | columns))
    return pd.concat(tables, ignore_index=True)


def sobol(runs: pd.DataFrame, predictors: Mapping[str, Any], seed: int) -> pd.DataFrame:
    """Sobol' indices of the simulator and of each predictor, on the very same inputs."""
    tables = [
        sobol_indices(values, INPUTS, PAPER_OUTPUTS, seed).assign(**labels)
        for labels, values in _by_source(runs, SOBOL, predictors)
    ]
    return pd.concat(tables).set_index(["assembly", "source"]).reset_index()


def largest_gap(table: pd.DataFrame, source: str, columns: list[str]) -> float:
    """The largest difference between one source's figures and the simulator's."""
    ours, theirs = (table.loc[table["source"] == name, columns] for name in (source, SIMULATOR))
    return float(np.abs(ours.to_numpy() - theirs.to_numpy()).max())


def _by_source(
    runs: pd.DataFrame, analysis: str, predictors: Mapping[str, Any]
) -> Iterator[tuple[dict[str, Any], FloatArray]]:
    for assembly, rows in runs[runs["analysis"] == analysis].groupby("assembly", sort=False):
        yield {"assembly": assembly, "source": SIMULATOR}, rows[PAPER_OUTPUTS].to_numpy()
        for name, predictor in predictors.items():
            yield {"assembly": assembly, "source": name}, predictor.predict(rows[INPUTS].to_numpy())


# Two assemblies, each with 1,000 Monte Carlo and 1,536 Sobol' runs.
_PAPER_EVALUATIONS = 5072


def speed_ups(comparison: Comparison, simulator: str, run_seconds: float) -> dict[str, float]:
    """Measured CPU times, and the paper's eq. 1 for its own workload and for a large one."""
    x = np.resize(
        comparison.split.first(comparison.rows)[0],
        (_PAPER_EVALUATIONS, len(comparison.split.inputs)),
    )
    timings: dict[str, float] = {}
    for method in (EMULATOR, NET):
        prefix, fit = PREFIXES[method], comparison.fitted[method, comparison.rows]
        start = time.process_time()
        fit.predictor.predict(x)
        evaluation_s = (time.process_time() - start) / len(x)
        timings |= {f"{prefix}training_s": fit.seconds, f"{prefix}evaluation_s": evaluation_s}
        for count in (_PAPER_EVALUATIONS, 10_000_000):
            timings[f"{prefix}speed_up_over_{simulator}_at_{count}_runs"] = speed_up(
                count, run_seconds, fit.seconds, evaluation_s, comparison.rows
            )
    return timings


def speed_up(
    evaluations: int, simulation_s: float, training_s: float, evaluation_s: float, rows: int
) -> float:
    """The paper's eq. 1: the simulator's time over the surrogate's, its training rows included."""
    surrogate_s = training_s + evaluations * evaluation_s + rows * simulation_s
    return evaluations * simulation_s / surrogate_s
