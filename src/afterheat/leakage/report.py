"""The study's findings in words, tables and figures."""

import pandas as pd

from afterheat.core.study.result import Topic
from afterheat.leakage import evaluation, plots
from afterheat.leakage.evaluation import BALANCE, CORRECTED, MEAN, SCORED_DAYS
from afterheat.leakage.findings import Findings
from afterheat.leakage.monitor import verdict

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
            figure=plots.log_figure(findings.example, truth),
        ),
        Topic(
            "Every method on the unseen start-ups",
            f"All methods know the same {findings.earlier_startups} earlier start-ups. The "
            f"learners train on {comparison.training_days} of their days, and answer for the "
            "first five days only; the plant's method answers from the fifth. Errors, widths and "
            f"scores are in Nm3/h, and `rmse` is against the {findings.reference}.{caution}",
            findings.scores,
            plots.error_by_day(findings.answers, max(SCORED_DAYS)),
        ),
        Topic(
            "The mass balance against each of the others",
            "Its RMSE over theirs, on the start-ups where both answer, with a 95% bootstrap "
            f"interval. {_on_the_correction(findings.ratios)}",
            findings.ratios,
            plots.first_day(findings.answers, [BALANCE, "CNN"], findings.reference),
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
            plots.training_curves(comparison.curves),
        ),
    ]


def _on_the_correction(ratios: pd.DataFrame) -> str:
    helped = ratios.loc[(ratios["against"] == CORRECTED) & (ratios["ratio_lower"] > 1), "day"]
    days = ", ".join(map(str, helped))
    outcome = f"lowers the error on day(s) {days}" if days else "lowers the error on no day"
    return f"The learned correction {outcome} beyond doubt. The registered model does not apply it."
