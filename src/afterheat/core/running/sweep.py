"""A run for each combination of settings, under one parent run."""

import json
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from io import BytesIO
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import pandas as pd

from afterheat.core.errors import InputError
from afterheat.core.files import file_md5, json_md5
from afterheat.core.messages import say
from afterheat.core.results.folder import output_folder, settings_of, slug, write_described
from afterheat.core.results.report import REPORTS
from afterheat.core.results.sweep import Comparison, Point, compare
from afterheat.core.running.runner import Methods, Plan, Table, model_name, prepared, run_tracked
from afterheat.core.tables import ColumnMap, write_table
from afterheat.core.tracking.publishing import show_report
from afterheat.core.tracking.registry import promote
from afterheat.core.tracking.runs import PARENT, Run, markdown_text, open_run
from afterheat.core.tracking.store import experiment_id, open_store
from afterheat.core.workspace import code_hash

MOST_RUNS = 500


@dataclass(frozen=True)
class Sweep:
    """What a sweep leaves.

    Attributes
    ----------
    model : str
        The name under which every run registered its model.
    answer : str
        The sentences that open the report.
    table : data frame
        A row for each combination of settings: its mean score over the seeds, and its
        `difference` from the first row, with a 95% interval where one can be had.
    report : Path
        The folder of `report.html`.
    run_id : str
        The parent run's.
    """

    model: str
    answer: str
    table: pd.DataFrame
    report: Path
    run_id: str


def sweep(
    study: str,
    over: Mapping[str, Sequence[Any]],
    data: Table | None = None,
    experiment: Path | str | None = None,
    overrides: Iterable[str] = (),
    name: str | None = None,
    *,
    columns: ColumnMap = None,
    method: Methods = None,
    **tables: Table | None,
) -> Sweep:
    """Run a study for each combination of settings, and compare them.

    After a crash, the same call goes on from the first unfinished run. Where the combinations were
    scored on the same rows, the best one's model becomes the champion.

    Parameters
    ----------
    study : str
    over : dict
        Each setting's values, such as `{"seed": [0, 1, 2], "bias.forest.trees": [50, 200]}`.
    data, experiment, overrides, name, columns, method, **tables
        As for `run`.

    Returns
    -------
    Sweep
    """
    _check(study, over)
    combinations = [dict(zip(over, values, strict=True)) for values in product(*over.values())]
    if name is None:
        files = [Path(each) for each in (data, experiment) if isinstance(each, Path | str)]
        name = f"{model_name(study, None, [*files], False)}-sweep"
    overrides = list(overrides)
    with ExitStack() as stack:
        plans = []
        for values in combinations:
            chosen = [*overrides, *(f"{key}={json.dumps(value)}" for key, value in values.items())]
            given = study, data, experiment, chosen, name, columns, method, tables
            plans.append(stack.enter_context(prepared(*given, own_report=True)))
        report = REPORTS / f"{name}-over-{slug('-'.join(k.rpartition('.')[2] for k in over))}"
        stack.enter_context(output_folder(report).reserved())
        return _run_all(plans, combinations, report)


def _check(study: str, over: Mapping[str, Sequence[Any]]) -> None:
    if (runs := prod(map(len, over.values()))) < 2:
        raise InputError("A sweep needs two runs or more: --over KEY=A,B.")
    if runs > MOST_RUNS:
        raise InputError(f"That is {runs:,} runs, and a sweep takes at most {MOST_RUNS}.")
    for key, values in over.items():
        if key != "seed" and not key.startswith(f"{study}."):
            raise InputError(f"--over {key}: a sweep takes `seed`, or a key under `{study}.`.")
        if len(set(map(json.dumps, values))) < len(values):
            raise InputError(f"--over {key} names a value twice.")


def _run_all(plans: list[Plan], combinations: list[dict[str, Any]], report: Path) -> Sweep:
    study, name, keys = plans[0].job.study, plans[0].name, [_key(plan) for plan in plans]
    tags = {"afterheat.sweep": json_md5(keys)}
    with open_store() as client:
        same = f"tags.`afterheat.sweep` = '{tags['afterheat.sweep']}'"
        last = client.search_runs([experiment_id(client, study)], same, max_results=1)
        resumed = next((run.info.run_id for run in last if run.info.status != "FINISHED"), None)
        with open_run(client, study, report.name, tags, resumed) as parent:
            points = []
            for number, (plan, values, key) in enumerate(
                zip(plans, combinations, keys, strict=True)
            ):
                label = ", ".join(f"{key}={value}" for key, value in values.items())
                say(f"Run {number + 1} of {len(plans)}: {label}")
                if (done := _finished(parent, key)) is None:
                    marks = {
                        PARENT: parent.id,
                        "afterheat.sweep_point": key,
                        "mlflow.runName": label,
                    }
                    done = run_tracked(plan, marks).run_id
                points.append(_point(Run(client, done, parent.experiment), values))
            comparison = compare(points)
            _show(comparison, points, parent, report.name)
            if best := comparison.best:
                promote(name, best.version, f"the best of the sweep {parent.id}")
    return Sweep(name, comparison.answer, comparison.table, report, parent.id)


def _key(plan: Plan) -> str:
    job = plan.job
    files = [file_md5(path) for path in (job.data, *job.tables.values()) if path]
    return json_md5([plan.name, settings_of(job), files, [*job.own_methods], code_hash()])


def _finished(parent: Run, key: str) -> str | None:
    wanted = f"tags.`{PARENT}` = '{parent.id}' and tags.`afterheat.sweep_point` = '{key}'"
    runs = parent.client.search_runs([parent.experiment], f"{wanted} and status = 'FINISHED'")
    return str(runs[0].info.run_id) if runs else None


def _point(run: Run, values: dict[str, Any]) -> Point:
    held_out = None
    if "held_out.csv" in run.files():
        held_out = pd.read_csv(BytesIO(run.read("held_out.csv")), dtype={"group": str})
    record, headline = (json.loads(run.read(name)) for name in ("run.json", "headline.json"))
    version = run.client.get_run(run.id).data.tags["afterheat.model_version"]
    return Point(values, record, headline, held_out, version)


def _show(comparison: Comparison, points: list[Point], parent: Run, name: str) -> None:
    first = points[0].record
    shared = {
        part: {key: value for key, value in first[part].items() if key not in points[0].values}
        for part in ("settings", "changed", "given", "inputs")
    }
    record = shared | {
        "study": first["study"],
        "name": name,
        "question": "Which settings are best?",
    }
    parent.log(
        params={f"over.{key}": [point.values[key] for point in points] for key in points[0].values},
        tags={
            "mlflow.note.content": markdown_text(comparison.answer),
            "afterheat.data": comparison.origin,
        },
    )
    with tempfile.TemporaryDirectory() as scratch:
        write_described(
            comparison, record | {"models": {}, "methods": [], "trials": []}, Path(scratch)
        )
        write_table(comparison.table, Path(scratch, "sweep.csv"))
        show_report(parent, Path(scratch))
