"""The study's findings as metrics, words, tables and figures."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from afterheat.core.statistics.intervals import rmse
from afterheat.core.study.plots import COLORS, new_figure, plain
from afterheat.core.study.result import Method, Origin, Topic, metric_name
from afterheat.leakage import evaluation
from afterheat.leakage.analysis import Analysis, verdict
from afterheat.leakage.data import FAULTY_DAYS
from afterheat.leakage.evaluation import BALANCE, IF_LINEAR, KEY, MEAN, PLANT, SCORED_DAYS
from afterheat.leakage.faults import LEAKING
from afterheat.leakage.monitor import log_figure
from afterheat.leakage.paper.images import STARTUP_DAYS
from afterheat.leakage.paper.learners import LEARNERS, Comparison
from afterheat.leakage.schemas import LOWER, RATE, UPPER

SIMULATION_ONLY = "The method is checked on simulation only: no public measured log was found."
_RUN_NAMES = {BALANCE: "default"} | {name: f"paper {name}" for name in LEARNERS}
_HEADERS = {
    "day": "Day",
    "method": "Method",
    "against": "Against",
    "call": "Call",
    "group": "Kind",
    "fault": "Fault",
    "startups": "Start-ups",
    "days": "Days",
    "rmse": "RMSE, Nm3/h",
    "coverage": "Share inside the 95% interval",
    "interval_width": "Mean width, Nm3/h",
    "interval_score": "Interval score, Nm3/h",
    "rmse_ratio": "Ratio of RMSEs",
    "ratio_lower": "95% interval, from",
    "ratio_upper": "to",
    "share": "Share",
    "share_lower": "95% interval, from",
    "share_upper": "to",
    "called_below": "Called below",
    "called_below_if_linear": "Called below if linear",
    "called_above": "Called above",
    "instrument_named": "Faulty instrument named",
}
_SPLIT_HEADERS = {
    "learner": "Learner",
    "test": "Tested on",
    "test_days": "Test days",
    "training_rmse": "Training RMSE, Nm3/h",
    "rmse_against_labels": "Test RMSE against labels, Nm3/h",
    "r2_against_labels": "R² against labels",
    "rmse": "Test RMSE, Nm3/h",
}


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
    faults: pd.DataFrame | None
    comparison: Comparison
    example: Analysis

    @property
    def reference(self) -> str:
        return "true leak" if self.true_leak_known else "paper's label"

    def metrics(self) -> dict[str, float]:
        """Flat; a name without a method is the default's."""
        own = self._metrics_of(BALANCE)
        ratios = {
            metric_name("rmse over", row["against"], "day", row["day"]): row["rmse_ratio"]
            for row in self.ratios.to_dict("records")
        }
        calls = {metric_name(row["call"]): row["share"] for row in self.calls.to_dict("records")}
        if self.faults is not None:
            wrong = self.faults["called_below"].sum() / self.faults["startups"].sum()
            calls["faulty_ever_called_below"] = wrong
        return own | ratios | calls | {"in_domain_share": float(self.days["in_domain"].mean())}

    def _metrics_of(self, method: str) -> dict[str, float]:
        scores = self.scores[self.scores["method"] == method].drop(columns=["method", "startups"])
        wide = scores.set_index("day").stack().dropna()
        metrics = {f"{name}_day_{day}": value for (day, name), value in wide.to_dict().items()}
        if len(first := self._first_days().query("method == @method")):
            metrics["rmse_days_1_to_5"] = rmse(first[RATE] - first["reference"])
        return metrics

    def _first_days(self) -> pd.DataFrame:
        """The days that every method answers, but the plant's, which begins on the last."""
        answers = self.answers
        return answers[(answers["day"] <= STARTUP_DAYS) & (answers["method"] != PLANT)]

    def held_out(self) -> pd.DataFrame:
        names = {"startup": "group", "reference": "observed", RATE: "predicted"}
        table = self._first_days().rename(columns=names | {LOWER: "lower", UPPER: "upper"})
        table = table.assign(method=table["method"].replace(_RUN_NAMES), fold=0)
        return table[["method", "fold", *names.values(), "lower", "upper"]]

    def methods(self) -> list[Method]:
        curves = {
            metric_name(split, name): curve
            for split, both in self.comparison.curves.items()
            for name, curve in both.items()
        }
        return [
            Method(
                _RUN_NAMES.get(name, name),
                self._metrics_of(name),
                self.comparison.params.get(name, {}),
                curves if name == "CNN" else {},
            )
            for name in self.scores["method"].unique()
        ]

    def predictions(self) -> pd.DataFrame:
        """The unseen start-ups' days, with the CNN's answer beside the default's."""
        cnn = self.comparison.answers["CNN"][[*KEY, RATE]].rename(columns={RATE: f"cnn_{RATE}"})
        table = self.days.merge(cnn, how="left", on=KEY).assign(trained_on=self.origin, fold=0)
        table = table.drop(columns="least_leak", errors="ignore")
        table = table.rename(columns={"label": "label_Nm3_h", "reference": "reference_Nm3_h"})
        return table[[*KEY, *table.columns.drop(KEY)]]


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
            "A start-up is the time after a containment is closed. Instrument air then raises its "
            "pressure, so air first leaks in and later out. The leak is quoted at 60 hPa above "
            "the outside pressure. Afterheat's default method, the mass balance, fits the curve of "
            "the air held, and each day's estimate uses the log up to that day.\n\n"
            "Its interval stays wide until positive pressure has been held, since the outward leak "
            "may differ from the inward one. The narrower interval holds if the leak is linear and "
            f"symmetric, as plants assume.\n\n{verdict(findings.example)}",
            figure=log_figure(findings.example, truth),
        ),
        Topic(
            "Every method on the unseen start-ups",
            "Wang et al. (2021) train a convolutional network (CNN), a plain network (ANN) and a "
            "support vector regression (SVR) on each day's readings. Their labels come from the "
            "plant's method, a line through daily losses of air that answers from the fifth day. "
            f"All methods know the same {findings.earlier_startups} earlier start-ups. The "
            f"learners train on {comparison.training_days} of their days, and answer for the "
            "first five days only.\n\n"
            f"RMSE is the root mean square error against the {findings.reference}. The interval "
            f"score is the width plus a penalty for each miss; lower is better.{caution}",
            _headed(findings.scores),
            error_by_day(findings.answers, max(SCORED_DAYS)),
            key=True,
        ),
        Topic(
            "The mass balance against each of the others",
            "Its RMSE over theirs, on the start-ups where both answer, with a bootstrap interval. "
            "Under 1, the mass balance is the better.",
            _headed(findings.ratios),
            first_day(findings.answers, [BALANCE, "CNN"], findings.reference),
        ),
        Topic(
            "Calls against the limit",
            f"The limit is {limit:g} Nm3/h, and tight means at most "
            f"{evaluation.TIGHT_SHARE_OF_LIMIT * limit:g}. The status says below only once "
            "positive pressure has been held. The status if linear does not wait for that.",
            _headed(findings.calls),
        ),
        *_fault_topic(findings.faults),
        Topic(
            "Coverage by kind of start-up",
            "The mass balance's 95% intervals, on days 1, 3, 5 and 10 together.",
            _headed(evaluation.coverage_by_group(findings.days, limit)),
        ),
        Topic(
            "The paper's split, beside a split by start-up",
            "The paper draws its test days at random, so most have a sibling from the same "
            "start-up, with nearly the same label, among the training days. A learner can then "
            "score by recognising the start-up. Only the other two tests measure a new one.",
            comparison.splits[list(_SPLIT_HEADERS)].rename(columns=_SPLIT_HEADERS),
            training_curves(comparison.curves),
        ),
    ]


def _fault_topic(faults: pd.DataFrame | None) -> Iterator[Topic]:
    if faults is not None:
        yield Topic(
            "When the assumptions fail",
            f"Further simulated start-ups of {FAULTY_DAYS} days leak {LEAKING[0]:g} to "
            f"{LEAKING[1]:g} times the limit, each with a fault that the mass balance is not told "
            "of. Those with a gross opening are tight until it, and count from the next day. The "
            "table counts start-ups that got each call on any day: below is a false all-clear. A "
            "lone instrument's drift cannot be named, and is allowed for in the interval instead.",
            _headed(faults),
        )


def _headed(table: pd.DataFrame) -> pd.DataFrame:
    return table[[name for name in _HEADERS if name in table]].rename(columns=_HEADERS)


def error_by_day(answers: pd.DataFrame, last_day: int) -> Figure:
    """Each method's RMSE as the days pass."""
    figure, axes = new_figure(size=(8, 4))
    answers = answers[(answers["day"] <= last_day) & (answers["method"] != IF_LINEAR)]
    squares = (answers[RATE] - answers["reference"]) ** 2
    for method, own in squares.groupby(answers["method"].to_numpy(), sort=False):
        by_day = own.groupby(answers.loc[own.index, "day"]).mean() ** 0.5
        axes.plot(by_day.index, by_day, "o-", ms=4, label=plain(method))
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
