"""The study's findings as metrics, words, tables and figures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from afterheat.core.study.plots import COLORS, new_figure
from afterheat.core.study.result import Method, Origin, Topic, metric_name
from afterheat.leakage import evaluation
from afterheat.leakage.analysis import Analysis, verdict
from afterheat.leakage.evaluation import BALANCE, KEY, MEAN, SCORED_DAYS
from afterheat.leakage.monitor import log_figure
from afterheat.leakage.paper.learners import Comparison
from afterheat.leakage.schemas import RATE


@dataclass(frozen=True)
class Findings:
    """What the study measured on the unseen start-ups; `example` is the first of them."""

    origin: Origin
    true_leak_known: bool
    earlier_startups: int
    days: pd.DataFrame
    answers: pd.DataFrame
    scores: pd.DataFrame
    ratios: pd.DataFrame
    calls: pd.DataFrame
    comparison: Comparison
    example: Analysis

    @property
    def reference(self) -> str:
        return "true leak" if self.true_leak_known else "paper's label"

    def metrics(self) -> dict[str, float]:
        """Flat; a name without a method is the default's."""
        own = _day_metrics(self.scores[self.scores["method"] == BALANCE])
        ratios = {
            metric_name("rmse over", row["against"], "day", row["day"]): row["rmse_ratio"]
            for row in self.ratios.to_dict("records")
        }
        calls = {metric_name(row["call"]): row["share"] for row in self.calls.to_dict("records")}
        return own | ratios | calls | {"in_domain_share": float(self.days["in_domain"].mean())}

    def methods(self) -> list[Method]:
        curves = {
            metric_name(split, name): curve
            for split, both in self.comparison.curves.items()
            for name, curve in both.items()
        }
        return [
            Method(
                str(name),
                _day_metrics(rows),
                self.comparison.params.get(str(name), {}),
                curves if name == "CNN" else {},
            )
            for name, rows in self.scores.groupby("method", sort=False)
        ]

    def predictions(self) -> pd.DataFrame:
        """The unseen start-ups' days, with the CNN's answer beside the default's."""
        cnn = self.comparison.answers["CNN"][[*KEY, RATE]].rename(columns={RATE: f"cnn_{RATE}"})
        table = self.days.merge(cnn, how="left", on=KEY).assign(trained_on=self.origin)
        table = table.rename(columns={"label": "label_Nm3_h", "reference": "reference_Nm3_h"})
        return table[[*KEY, *table.columns.drop(KEY)]]


def _day_metrics(scores: pd.DataFrame) -> dict[str, float]:
    wide = scores.drop(columns=["method", "startups"]).set_index("day").stack().dropna()
    return {f"{name}_day_{day}": value for (day, name), value in wide.to_dict().items()}


SIMULATION_ONLY = "The method is checked on simulation only: no public measured log was found."


def answer(findings: Findings) -> str:
    errors = findings.scores.set_index(["method", "day"])["rmse"]
    first, last = errors[BALANCE].index[[0, -1]]
    kind = "simulated " if findings.origin == "simulated" else ""
    return (
        f"On {findings.days['startup'].nunique()} unseen {kind}start-ups, the mass balance's RMSE "
        f"against the {findings.reference} is {errors[BALANCE, first]:.2f} Nm3/h on day {first} "
        f"(the paper's CNN: {errors['CNN', first]:.2f}; guessing the mean: "
        f"{errors[MEAN, first]:.2f}) and {errors[BALANCE, last]:.2f} on day {last}. "
        f"{SIMULATION_ONLY}"
    )


def topics(findings: Findings) -> list[Topic]:
    comparison, limit = findings.comparison, findings.example.limit_Nm3_h
    truth = findings.days["reference"].iloc[0] if findings.true_leak_known else None
    caution = (
        " The archive gives no true leak, so the reference is the paper's label: the plant's own "
        "estimates, extrapolated back. It has an error of its own, which inflates every RMSE and "
        "lowers every coverage here, and it flatters the plant's method."
    ) * (not findings.true_leak_known)
    return [
        Topic(
            "One start-up, day by day",
            f"{verdict(findings.example)} Each day's estimate uses the log up to that day. Air "
            "leaks in while the containment is below the outside pressure, and out above it.",
            figure=log_figure(findings.example, truth),
        ),
        Topic(
            "Every method on the unseen start-ups",
            f"All methods know the same {findings.earlier_startups} earlier start-ups. The "
            f"learners train on {comparison.training_days} of their days, and answer for the "
            "first five days only; the plant's method answers from the fifth. Errors, widths and "
            f"scores are in Nm3/h, and `rmse` is against the {findings.reference}.{caution}",
            findings.scores,
            error_by_day(findings.answers, max(SCORED_DAYS)),
        ),
        Topic(
            "The mass balance against each of the others",
            "Its RMSE over theirs, on the start-ups where both answer, with a 95% bootstrap "
            "interval.",
            findings.ratios,
            first_day(findings.answers, [BALANCE, "CNN"], findings.reference),
        ),
        Topic(
            "Calls against the limit",
            f"The limit is {limit:g} Nm3/h, and tight means at most "
            f"{evaluation.TIGHT_SHARE_OF_LIMIT * limit:g}. Shares have 95% intervals.",
            findings.calls,
        ),
        Topic(
            "Coverage by kind of start-up",
            "The mass balance's 95% intervals, on days 1, 3, 5 and 10 together.",
            evaluation.coverage_by_group(findings.days, limit),
        ),
        Topic(
            "The paper's split, beside a split by start-up",
            "The paper draws its test days at random, so most have a sibling from the same "
            "start-up, with nearly the same label, among the training days. A learner can then "
            "score by recognising the start-up. Only the other two tests measure a new one.",
            comparison.splits,
            training_curves(comparison.curves),
        ),
    ]


def error_by_day(answers: pd.DataFrame, last_day: int) -> Figure:
    """Each method's RMSE as the days pass."""
    figure, axes = new_figure(size=(8, 4))
    answers = answers[answers["day"] <= last_day]
    squares = (answers[RATE] - answers["reference"]) ** 2
    for method, own in squares.groupby(answers["method"].to_numpy(), sort=False):
        by_day = own.groupby(answers.loc[own.index, "day"]).mean() ** 0.5
        axes.plot(by_day.index, by_day, "o-", ms=4, label=method)
    axes.set(xlabel="Day of the start-up", ylabel="RMSE (Nm³/h)", ylim=(0, None))
    figure.legend(loc="outside right upper")
    return figure


def first_day(answers: pd.DataFrame, methods: list[str], reference: str) -> Figure:
    """Day 1's estimates against the reference, a panel for each method."""
    figure, panels = new_figure(1, len(methods), sharex=True, sharey=True)
    for axes, method in zip(panels, methods, strict=True):
        rows = answers[(answers["method"] == method) & (answers["day"] == 1)]
        axes.plot(rows["reference"], rows[RATE], "o", ms=3)
        axes.axline((0, 0), slope=1, color=COLORS[6], lw=1)
        axes.set(title=method, xlabel=f"{reference.capitalize()} (Nm³/h)")
    panels[0].set_ylabel("Estimate after one day (Nm³/h)")
    return figure


def training_curves(curves: dict[str, dict[str, list[float]]]) -> Figure:
    """The CNN's loss on its training and test days, a panel for each split."""
    figure, panels = new_figure(1, len(curves), sharey=True)
    for axes, (split, curve) in zip(panels, curves.items(), strict=True):
        for name, label in (("train_loss", "training days"), ("validation_loss", "test days")):
            axes.semilogy(1 + np.arange(len(curve[name])), curve[name], label=label)
        axes.set(title=f"Split by {split}", xlabel="Epoch")
    panels[0].set_ylabel("Mean squared error on labels (Nm³/h)²")
    panels[0].legend()
    return figure
