"""The leakage study, in the order of Wang et al. (2021), figure 2, beside the mass balance."""

from functools import partial

import pandas as pd

from afterheat.core.arrays import blocks
from afterheat.core.errors import InputError, source_of
from afterheat.core.parallel import parallel_map
from afterheat.core.statistics.intervals import rmse, student_half_width
from afterheat.core.study.job import Job
from afterheat.core.study.result import Candidate, Origin, Result, fingerprint
from afterheat.leakage import evaluation, report, schemas
from afterheat.leakage.analysis import analyse, analyse_in_turn
from afterheat.leakage.balance import Memory
from afterheat.leakage.data import ARCHIVE_FILE, FAULTS_FILE, Archive, split_archive, startups_of
from afterheat.leakage.evaluation import BALANCE, KEY
from afterheat.leakage.model import DefaultModel, PaperModel
from afterheat.leakage.paper.images import STARTUP_DAYS
from afterheat.leakage.paper.learners import compare_learners, first_days
from afterheat.leakage.report import Findings
from afterheat.leakage.schemas import RATE
from afterheat.leakage.settings import Plant, Settings

_STARTUPS_A_TASK = 14
_HEADLINE = ("rmse_days_1_to_5", "rmse_day_1", "rmse_day_10", "coverage_day_10")
_SIMULATED_PLANT = {
    "no_inflow": False,
    "volume_weights": (),
    "humidity_weights": (),
    "humidity_thermometers": (),
    "normal_temperature_C": 0.0,
    "normal_pressure_hPa": 1013.25,
}


def run(job: Job[Settings]) -> Result:
    origin: Origin = "user" if job.data else "simulated"
    table, archive, plant = _read(job)
    channels = schemas.all_channels(table)

    # The earlier start-ups teach the mass balance its plant, and give the paper its labels.
    history = analyse_in_turn(list(archive.earlier.values()), plant)
    memory, limit = history[-1].memory, history[-1].limit_Nm3_h
    tables = map(evaluation.startup_days, archive.earlier, archive.earlier.values(), history)
    earlier = pd.concat(tables, ignore_index=True)
    unseen = _unseen_days(archive.unseen, plant, memory, "Unseen start-ups")
    if unseen["label"].isna().all():
        raise InputError(f"{source_of(table)}: the plant's method labels no held-out start-up.")
    comparison = compare_learners(
        job,
        first_days(earlier, archive.earlier, channels),
        first_days(unseen, archive.unseen, channels),
        channels,
    )
    answers = evaluation.answer_table(unseen, comparison.answers)
    findings = Findings(
        origin=origin,
        true_leak_known=schemas.TRUE_LEAK in table,
        earlier_startups=len(archive.earlier),
        days=unseen,
        answers=answers,
        scores=evaluation.scores(answers),
        ratios=evaluation.rmse_ratios(answers, job.seed),
        calls=evaluation.calls(unseen, limit),
        faults=None if job.data else _faults(job, plant, memory, limit),
        comparison=comparison,
        example=analyse(next(iter(archive.unseen.values())), plant, memory),
    )
    model, paper_model = _candidates(archive, plant, channels, memory, findings)
    metrics = findings.metrics()
    return Result(
        answer=report.answer(findings),
        origin=origin,
        metrics=metrics,
        methods=findings.methods(),
        predictions=findings.predictions(),
        topics=report.topics(findings),
        model=model,
        paper_model=paper_model,
        files={"scores.csv": findings.scores} | ({} if job.data else _example_logs(archive)),
        headline=[name for name in _HEADLINE if name in metrics],
        held_out=findings.held_out(),
    )


def _read(job: Job[Settings]) -> tuple[pd.DataFrame, Archive, Plant]:
    settings = job.settings
    table = job.read(job.data or job.default_data() / ARCHIVE_FILE, schemas.LOG)
    facts = settings.model_dump(include=set(Plant.model_fields))
    if job.data:
        facts |= dict(
            zip(schemas.PLANT_FACTS, schemas.volume_and_limit(table, settings), strict=True)
        )
    else:
        # The settings' plant is the user's own; the simulated one's facts are in its log.
        facts |= dict.fromkeys(schemas.PLANT_FACTS) | _SIMULATED_PLANT
    plant = Plant(**facts)
    schemas.check_log(table, plant)
    startups = startups_of(table, settings.estimator.outage_hours)
    share = round(settings.held_out_share * len(startups))
    archive = split_archive(startups, share if job.data else settings.data.unseen_startups)
    return table, archive, plant


def _unseen_days(
    logs: dict[str, pd.DataFrame], plant: Plant, memory: Memory, label: str
) -> pd.DataFrame:
    named = list(logs.items())
    tasks = [dict(named[block]) for block in blocks(len(named), _STARTUPS_A_TASK)]
    work = partial(evaluation.unseen_days, plant, memory)
    return pd.concat(parallel_map(work, tasks, label), ignore_index=True)


def _faults(job: Job[Settings], plant: Plant, memory: Memory, limit: float) -> pd.DataFrame:
    table = job.read(job.default_data() / FAULTS_FILE, schemas.LOG)
    logs = {str(name): log for name, log in table.groupby("startup", sort=False)}
    days = _unseen_days(logs, plant, memory, "Start-ups with faults")
    return evaluation.under_faults(days.assign(fault=days["startup"].str.split("/").str[0]), limit)


def _candidates(
    archive: Archive, plant: Plant, channels: list[str], memory: Memory, findings: Findings
) -> tuple[Candidate, Candidate]:
    """Both models, scored on the unseen start-ups' first five days.

    Only a user's own plant is remembered: what the simulator did says nothing of a real one.
    """
    first = findings.answers[findings.answers["day"] <= STARTUP_DAYS]
    errors = {
        name: (rows[RATE] - rows["reference"]).to_numpy() for name, rows in first.groupby("method")
    }
    remembered = None
    if findings.origin == "user":
        remembered = analyse_in_turn(list(archive.unseen.values()), plant, memory)[-1].memory
    common = (plant, channels, findings.origin)
    balance = DefaultModel(*common, remembered)
    network = PaperModel(
        *common, findings.comparison.network, float(student_half_width(errors["CNN"]))
    )
    held_out = fingerprint(findings.days[[*KEY, "reference", "pressure_difference_hPa"]].round(2))
    metric = "RMSE on the first five days of unseen start-ups, Nm3/h"
    return (
        Candidate(balance, rmse(errors[BALANCE]), held_out, metric),
        Candidate(network, rmse(errors["CNN"]), held_out, metric),
    )


def _example_logs(archive: Archive) -> dict[str, pd.DataFrame]:
    """Simulated logs to try `leak-rate` on: a start-up, and the three before it."""
    hidden = ["startup", schemas.TRUE_LEAK, *schemas.PLANT_FACTS]
    return {
        "simulated_log.csv": next(iter(archive.unseen.values())).drop(columns=hidden),
        "simulated_history.csv": pd.concat(list(archive.earlier.values())[-3:]).drop(
            columns=hidden
        ),
    }
