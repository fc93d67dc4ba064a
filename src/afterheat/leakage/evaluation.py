"""Scores of every method on the same start-ups.

A table of answers has a row for each `method`, `startup` and `day`, with the estimate, its
interval, the paper's `label`, and the `reference`: the true leak if known, or else the label.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from afterheat.core.statistics.held_out import rmse_ratio
from afterheat.core.statistics.intervals import (
    interval_metrics,
    rmse,
    wilson_interval,
    with_interval,
)
from afterheat.leakage.analysis import Analysis, analyse
from afterheat.leakage.balance import Memory
from afterheat.leakage.paper.plant_method import extrapolated_labels, plant_method
from afterheat.leakage.schemas import LINEAR_LOWER, LINEAR_UPPER, LOWER, RATE, TRUE_LEAK, UPPER
from afterheat.leakage.settings import Plant

BALANCE, IF_LINEAR = "mass balance", "mass balance, if linear"
PLANT, MEAN = "plant's method", "mean of the labels"
SCORED_DAYS = (1, 3, 5, 10)
KEY = ["startup", "day"]
TIGHT_SHARE_OF_LIMIT = 0.4


def startup_days(name: str, log: pd.DataFrame, analysis: Analysis) -> pd.DataFrame:
    """A start-up's days: the mass balance, the plant's method (`plant_…`), label and reference."""
    plant = plant_method(analysis.curve)
    labels = extrapolated_labels(plant[RATE])
    days = analysis.days.join(plant.add_prefix("plant_")).assign(label=labels, reference=labels)
    return (with_truth(days, log) if TRUE_LEAK in log else days).reset_index().assign(startup=name)


def with_truth(days: pd.DataFrame, log: pd.DataFrame) -> pd.DataFrame:
    """The days with the true leak at their end as `reference`, and its `least_leak` in them."""
    truth = log[TRUE_LEAK].groupby(1 + (log["time"] - log["time"].min()).dt.days)
    return days.assign(reference=truth.last(), least_leak=truth.min())


def unseen_days(plant: Plant, memory: Memory | None, logs: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """`startup_days` of each log. None learns from another, so all start from one memory."""
    tables = (startup_days(name, log, analyse(log, plant, memory)) for name, log in logs.items())
    return pd.concat(tables, ignore_index=True)


def answer_table(days: pd.DataFrame, others: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The mass balance's and the plant's answers, and those of `others` by method."""
    bounds = [RATE, LOWER, UPPER]
    plant = days.drop(columns=bounds).rename(columns={f"plant_{name}": name for name in bounds})
    linear = days.assign(**{LOWER: days[LINEAR_LOWER], UPPER: days[LINEAR_UPPER]})
    methods = {BALANCE: days, IF_LINEAR: linear, PLANT: plant} | others
    tables = [table[[*KEY, *bounds]].assign(method=name) for name, table in methods.items()]
    known = days[[*KEY, "label", "reference"]]
    return pd.concat(tables).merge(known, on=KEY).dropna(subset=[RATE, "reference"])


def scores(answers: pd.DataFrame) -> pd.DataFrame:
    """Each method's errors and intervals on each scored day."""
    rows = [
        {"method": method, "day": day, "startups": len(group)}
        | {"rmse": rmse(group[RATE] - group["reference"])}
        | {"rmse_against_labels": float(np.sqrt(((group[RATE] - group["label"]) ** 2).mean()))}
        | interval_metrics(group["reference"], group[LOWER], group[UPPER])
        for (day, method), group in _scored(answers).groupby(["day", "method"], sort=False)
    ]
    return pd.DataFrame(rows).sort_values("day", kind="stable", ignore_index=True)


def rmse_ratios(answers: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The mass balance's RMSE over each other method's, where both answer, with its interval."""
    errors = _scored(answers).assign(error=lambda table: table[RATE] - table["reference"])
    errors = errors.pivot(index=["day", "startup"], columns="method", values="error")
    rows = []
    for day, today in errors.groupby("day"):
        for other in today.columns.drop([BALANCE, IF_LINEAR]):
            if len(pair := today[[BALANCE, other]].dropna().to_numpy()):
                ratio = rmse_ratio(pair[:, 0], pair[:, 1], np.arange(len(pair)), seed)
                rows.append((day, other, *ratio))
    return pd.DataFrame(
        rows, columns=["day", "against", "rmse_ratio", "ratio_lower", "ratio_upper"]
    )


def coverage_by_group(days: pd.DataFrame, limit: float) -> pd.DataFrame:
    """The mass balance's intervals on the scored days, by kind of start-up."""
    days = days.assign(
        vented=days["events"].str.contains("venting|sudden loss").groupby(days["startup"]).cummax()
    )
    days = _scored(days).dropna(subset=[RATE, "reference"])
    tight, over = days["reference"] <= TIGHT_SHARE_OF_LIMIT * limit, days["reference"] > limit
    groups = {
        "leak up to 0.4 of the limit": tight,
        "leak from there to the limit": ~tight & ~over,
        "leak above the limit": over,
        "after venting": days["vented"],
        "days with a gap": days["events"].str.contains("gap"),
    }
    return pd.DataFrame(
        {"group": name, "days": int(rows.sum())}
        | interval_metrics(*(days.loc[rows, column] for column in ("reference", LOWER, UPPER)))
        for name, rows in groups.items()
        if rows.any()
    )


def calls(days: pd.DataFrame, limit: float) -> pd.DataFrame:
    """How often the status is right in time, or wrong on any day, by start-up."""
    rows = []
    for name, hits in _call_outcomes(days.dropna(subset="reference"), limit):
        if len(hits):
            share = with_interval("share", hits.mean(), *wilson_interval(hits.sum(), len(hits)))
            rows.append({"call": name, "startups": len(hits)} | share)
    return pd.DataFrame(rows)


def _call_outcomes(days: pd.DataFrame, limit: float) -> Iterator[tuple[str, pd.Series]]:
    leak = days.groupby("startup")["reference"]
    tight, over = leak.max() <= TIGHT_SHARE_OF_LIMIT * limit, leak.min() >= limit

    def ever(status: str, last_day: float = np.inf, column: str = "status") -> pd.Series:
        called = (days[column] == status) & (days["day"] <= last_day)
        return called.groupby(days["startup"]).any()

    yield "tight, called below by day 5 if linear", ever("below", 5, "status_if_linear")[tight]
    yield "tight, called below by day 5", ever("below", 5)[tight]
    yield "tight, called below by day 10", ever("below", 10)[tight]
    yield "tight, ever called above", ever("above")[tight]
    yield "over the limit, called above by day 5", ever("above", 5)[over]
    yield "over the limit, ever called below", ever("below")[over]


def under_faults(days: pd.DataFrame, limit: float) -> pd.DataFrame:
    """For each `fault`, how many of its start-ups got each call while leaking over the limit."""
    leaking = days["least_leak"] > limit
    found = {
        "called_below": (days["status"] == "below") & leaking,
        "called_below_if_linear": (days["status_if_linear"] == "below") & leaking,
        "called_above": (days["status"] == "above") & leaking,
        "instrument_named": days["events"].str.contains("stuck|drifting"),
    }
    ever = pd.DataFrame(found).groupby([days["fault"], days["startup"]], sort=False).any()
    return ever.assign(startups=1).groupby("fault", sort=False).sum().reset_index()


def _scored(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["day"].isin(SCORED_DAYS)]
