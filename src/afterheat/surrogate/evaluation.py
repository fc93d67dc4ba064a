"""Scores of fitted methods on the test rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.statistics.held_out import Estimate, rmse_ratio
from afterheat.core.statistics.intervals import interval_metrics
from afterheat.surrogate.domain import Domain
from afterheat.surrogate.split import Split

EMULATOR, NET, BASELINE = "emulator", "ReLU net (paper)", "response surface"
METHODS = (EMULATOR, NET, BASELINE)
PREFIXES = {EMULATOR: "", NET: "paper_", BASELINE: "baseline_"}


def scores(split: Split, predictor: Any) -> dict[str, float]:
    """The paper's MSE on standardised outputs, and the intervals' quality on the same scale."""
    truth, estimate, lower, upper = split.standardised(predictor)
    return {"mse": float(np.square(estimate - truth).mean())} | interval_metrics(
        truth, lower, upper
    )


def by_output(split: Split, predictors: Mapping[str, Any]) -> pd.DataFrame:
    """Each method's MSE on each output that varies, and the emulator's coverage."""
    table = pd.DataFrame({"output": split.varying})
    for method, predictor in predictors.items():
        truth, estimate, lower, upper = split.standardised(predictor)
        table[f"mse, {method}"] = np.square(estimate - truth).mean(axis=0)
        if method == EMULATOR:
            table["coverage, emulator"] = ((lower <= truth) & (truth <= upper)).mean(axis=0)
    return table


def by_subgroup(split: Split, predictors: Mapping[str, Any]) -> pd.DataFrame:
    """The intervals in the lower and the upper half of each input."""
    values = {method: split.standardised(p)[[0, 2, 3]] for method, p in predictors.items()}
    rows = []
    for name in split.inputs:
        upper = (split.test[name] > split.test[name].median()).to_numpy()
        for half, chosen in (("lower", ~upper), ("upper", upper)) if upper.any() else ():
            rows.append(
                {"input": name, "half": half, "rows": chosen.sum()}
                | {
                    f"{metric}, {method}": value
                    for method, bounds in values.items()
                    for metric, value in interval_metrics(*bounds[:, chosen]).items()
                }
            )
    return pd.DataFrame(rows)


def mse_ratio(split: Split, worse: Any, better: Any, seed: int) -> Estimate:
    """One predictor's MSE over another's, with its 95% interval from resampling the test rows."""
    first, second = (values[1] - values[0] for values in map(split.standardised, (worse, better)))
    runs = split.runs(split.test)
    ratio = rmse_ratio(first, second, np.arange(len(first)) if runs is None else runs, seed)
    return Estimate(*(bound**2 for bound in ratio))


def domain_rates(split: Split, domain: Domain, seed: int) -> dict[str, float]:
    """The share of test rows accepted, and rejected with one input a third of its span outside."""
    x, known = split.test[split.inputs].to_numpy(), split.train[split.inputs].to_numpy()
    known, moved = domain.standardise(known), domain.standardise(x)
    reach = np.where(np.ptp(known, axis=0) > 0, np.ptp(known, axis=0) / 3, 1.0)
    beyond = np.stack([known.min(axis=0) - reach, known.max(axis=0) + reach])
    side, column = np.random.default_rng(seed).integers([[2], [x.shape[1]]], size=(2, len(x)))
    moved[np.arange(len(x)), column] = beyond[side, column]
    return {
        "domain_acceptance": float(domain.contains(x).mean()),
        "domain_rejection": float(1 - domain.contains(domain.restore(moved)).mean()),
    }
