"""A sweep's runs compared: each combination's difference from the first, with its uncertainty."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite, nan
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import stdtrit

from afterheat.core.statistics.held_out import Estimate, rmse_gap
from afterheat.core.statistics.intervals import LEVEL, rmse, with_interval
from afterheat.core.study.plots import new_figure, plain
from afterheat.core.study.result import Origin, Topic


@dataclass(frozen=True)
class Point:
    """One finished run: its swept values, its `run.json`, its scores and its model's version."""

    values: dict[str, Any]
    record: dict[str, Any]
    headline: dict[str, float]
    held_out: pd.DataFrame | None
    version: str

    @property
    def model(self) -> dict[str, Any]:
        return dict(self.record["models"][self.record["name"]])


@dataclass(frozen=True)
class Comparison:
    """`best` is the first seed's run of the best combination, if their scores can be compared."""

    answer: str
    origin: Origin
    topics: Sequence[Topic]
    metrics: Mapping[str, float]
    table: pd.DataFrame
    best: Point | None


def compare(points: list[Point]) -> Comparison:
    """Seeds are repeats, so the runs that differ only in their seed make one combination."""
    runs: dict[str, list[Point]] = {}
    for point in points:
        named = [f"{key}={value}" for key, value in point.values.items() if key != "seed"]
        runs.setdefault(", ".join(named) or "every seed", []).append(point)
    first = next(iter(runs.values()))
    same_rows = all(_fingerprints(each) == _fingerprints(first) for each in runs.values())
    scores = {label: [run.model["score"] for run in each] for label, each in runs.items()}
    metric = points[0].model["metric"]
    errors = {label: _errors(each) for label, each in runs.items()} if same_rows else {}
    if len(runs) > 1 and _are_paired(list(errors.values())):
        measure, source = "held-out RMSE", "resampling whole held-out groups"
        base = next(iter(errors.values()))
        gaps = [rmse_gap(e["error"], base["error"], e["group"], 0) for e in errors.values()]
    else:
        measure, source = metric, "the scatter over seeds, by Student's t"
        gaps = [_mean(np.subtract(each, next(iter(scores.values())))) for each in scores.values()]
    gaps[0] = Estimate(0.0, nan, nan)

    rows = []
    for (label, each), gap in zip(runs.items(), gaps, strict=True):
        headline = pd.DataFrame([run.headline for run in each]).mean().to_dict()
        own = {"settings": label, "seeds": len(each)} | with_interval(
            "score", *_mean(scores[label])
        )
        rows.append(headline | own | with_interval("difference", *gap))
    table = pd.DataFrame(rows)
    table = table[[*own, *(name for name in table if name not in own)]]
    comparable = same_rows and len(runs) > 1 and table["score"].notna().all()
    best = list(runs.values())[int(table["score"].argmin())][0] if comparable else None

    text = (
        f"The score is the default method's {metric}, averaged over the seeds; lower is better. "
        f"Each difference is in {measure}, from the first row, and its 95% interval comes from "
        f"{source}.\n\nThe best of several scores flatters its winner. Check it on new data."
    )
    topics = [
        Topic("The differences", text, _in_words(table, measure), _figure(table, measure)),
        Topic("Every run", "Each has a report of its own under reports/.", _every_run(points)),
    ]
    answer = _answer(table, metric, measure, same_rows)
    return Comparison(answer, points[0].record["origin"], topics, {}, table, best)


def _fingerprints(runs: list[Point]) -> list[str]:
    return [run.model["held_out"] for run in runs]


def _errors(runs: list[Point]) -> pd.DataFrame:
    """The default's held-out errors, over all the seeds."""
    tables = [run.held_out for run in runs if run.held_out is not None]
    if len(tables) < len(runs):
        return pd.DataFrame()
    rows = pd.concat(tables, ignore_index=True).query("method == 'default'").reset_index()
    return rows[["group", "observed"]].assign(error=rows["predicted"] - rows["observed"])


def _are_paired(errors: list[pd.DataFrame]) -> bool:
    if not errors or any(each.empty or not isfinite(rmse(each["error"])) for each in errors):
        return False
    rows = [each[["group", "observed"]] for each in errors]
    return rows[0]["group"].nunique() > 1 and all(each.equals(rows[0]) for each in rows)


def _mean(values: Any) -> Estimate:
    """With no interval from a single value."""
    mean, count = float(np.mean(values)), len(values)
    if count < 2:
        return Estimate(mean, nan, nan)
    half = stdtrit(count - 1, (1 + LEVEL) / 2) * np.std(values, ddof=1) / np.sqrt(count)
    return Estimate(mean, mean - half, mean + half)


def _worded(row: Any, name: str) -> str:
    lower, upper = row[f"{name}_lower"], row[f"{name}_upper"]
    return f"{row[name]:.3g}" + (f" ({lower:.3g} to {upper:.3g})" if isfinite(lower) else "")


def _answer(table: pd.DataFrame, metric: str, measure: str, same_rows: bool) -> str:
    first = table.iloc[0]
    if len(table) == 1:
        return f"Over {first['seeds']} seeds, the mean {metric} is {_worded(first, 'score')}."
    ranked = table.sort_values("score", kind="stable")
    best, other = ranked.iloc[0], ranked.drop(index=0).iloc[0]
    if not isfinite(other["difference_lower"]):
        verdict = "One seed gives that no interval: add --over seed=0,1,2."
    elif other["difference_lower"] <= 0 <= other["difference_upper"]:
        verdict = "That is within the uncertainty."
    else:
        verdict = "That is beyond the uncertainty."
    return (
        f"The lowest {metric}, {best['score']:.3g}, comes with {best['settings']}. The {measure} "
        f"with {other['settings']} differs from that with {first['settings']} by "
        f"{_worded(other, 'difference')}. {verdict}"
        + ("" if same_rows else " The settings change what is scored, so no winner is promoted.")
    )


def _in_words(table: pd.DataFrame, measure: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Settings": table["settings"],
            "Seeds": table["seeds"],
            "Score (95% interval over seeds)": table.apply(_worded, axis=1, name="score"),
            f"Difference in {measure} (95% interval)": table.apply(
                _worded, axis=1, name="difference"
            ),
        }
    )


def _every_run(points: list[Point]) -> pd.DataFrame:
    return pd.DataFrame(
        {key.rpartition(".")[2].replace("_", " "): str(value) for key, value in run.values.items()}
        | {"Score": run.model["score"], "Version": run.version, "Report": run.record["report"]}
        for run in points
    )


def _figure(table: pd.DataFrame, measure: str) -> Figure:
    name = "difference" if len(table) > 1 else "score"
    figure, axes = new_figure(size=(8, 1.3 + 0.35 * len(table)))
    axes.hlines(table.index, table[f"{name}_lower"], table[f"{name}_upper"])
    axes.plot(table[name], table.index, "o")
    axes.set_yticks(table.index, [plain(label) for label in table["settings"]])
    axes.set_ylim(len(table) - 0.5, -0.5)
    axes.set_xlabel(plain(f"{measure}, less the first's" if len(table) > 1 else measure))
    if len(table) > 1:
        axes.axvline(0, color="0.4", linewidth=1)
    return figure
