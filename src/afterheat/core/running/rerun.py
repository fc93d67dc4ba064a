"""A recorded run again, and what has changed since."""

import json
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import isclose
from pathlib import Path
from typing import Any

import pandas as pd

from afterheat.core.errors import InputError
from afterheat.core.messages import warn
from afterheat.core.running.runner import Methods, Outcome, Table, prepared, run_tracked
from afterheat.core.study.contract import find_study
from afterheat.core.study.sections import Section
from afterheat.core.tracking.runs import VERSIONS, recorded_run
from afterheat.core.tracking.store import open_store

_CODE_TAGS = {"afterheat.code_md5": "Afterheat's files", "mlflow.source.git.commit": "commit"}


@dataclass(frozen=True)
class Rerun:
    """A repeated run.

    Attributes
    ----------
    outcome : Outcome
        The new run's. Its model's name ends in `-rerun`, so that it displaces no champion.
    differences : data frame
        `kind` (data, code, version, setting or metric), `name`, `then` and `now`.
    """

    outcome: Outcome
    differences: pd.DataFrame


def rerun(
    run_id: str, data: Table | None = None, *, method: Methods = None, **tables: Table | None
) -> Rerun:
    """Repeat a recorded run with its own settings and seed, and say what differs.

    Parameters
    ----------
    run_id : str
        MLflow's.
    data, **tables : data frames or files, optional
        The run's tables, if they are not in the workspace where they were.
    method : estimator, optional
        As for `run`. A run's record never makes Afterheat import code, so name it again.

    Returns
    -------
    Rerun
    """
    record, then = _recorded(run_id)
    study = record["study"]
    if record.get("own_methods") and not method:
        warn(f"Left out: {', '.join(record['own_methods'])}. Name it with --method to compare it.")
    named = {role: table for role, table in {"data": data, **tables}.items() if table is not None}
    files = _tables_of(record, named)
    nested = _nested(record["settings"])
    block = _still_known(find_study(study).settings, record.get("block", nested.get(study, {})))
    columns = record.get("columns", nested.get("column"))
    name = f"{record['name'].removesuffix('-rerun')[:94]}-rerun"
    with tempfile.TemporaryDirectory() as scratch:
        settings = Path(scratch, "settings.yaml")
        settings.write_text(json.dumps({"seed": nested["seed"], study: block}), encoding="utf-8")
        with prepared(study, None, settings, (), name, columns, method, files) as plan:
            outcome = run_tracked(plan, {"afterheat.rerun_of": run_id})
    return Rerun(outcome, _differences(then, _recorded(outcome.run_id)[1]))


def _recorded(run_id: str) -> tuple[dict[str, Any], dict[str, Mapping[str, Any]]]:
    """A run's record, and the facts to compare, by kind."""
    with open_store(create=False) as client:
        run, tags = recorded_run(client, run_id)
        if "afterheat.study" not in tags or not run.files() >= {"run.json", "metrics.json"}:
            raise InputError(f"Run {run_id} is not a study's finished run, or lost its files.")
        record, metrics = (json.loads(run.read(name)) for name in ("run.json", "metrics.json"))
        # Releases up to 0.2 kept the versions in tags.
        versions = {k.partition(".")[2]: v for k, v in tags.items() if k.startswith("version.")}
        versions |= json.loads(run.read(VERSIONS)) if VERSIONS in run.files() else {}
    roles = {path: role for role, path in record.get("given", {}).items()}
    return record, {
        "data": {roles.get(path, path): md5 for path, md5 in record["inputs"].items()},
        "code": {words: tags.get(tag) for tag, words in _CODE_TAGS.items()},
        "version": versions,
        "setting": record["settings"],
        "metric": metrics,
    }


def _tables_of(record: Mapping[str, Any], named: Mapping[str, Table]) -> dict[str, Table]:
    if "given" not in record and record["origin"] == "user" and not named:
        raise InputError(
            f"That run did not record which of {', '.join(record['inputs'])} was its table. "
            "Name it with --data."
        )
    files = {**record.get("given", {}), **named}
    for role in files.keys() - named.keys():
        if not Path(files[role]).is_file():
            raise InputError(f"That run read {files[role]}, which is not here. Use --{role}.")
    return files


def _nested(settings: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        *parents, last = key.split(".", 1 if key.startswith("column.") else -1)
        place = nested
        for parent in parents:
            place = place.setdefault(parent, {})
        place[last] = value
    return nested


def _still_known(kind: Any, block: Any) -> Any:
    """The block without the settings that this release no longer has."""
    if not (isinstance(kind, type) and issubclass(kind, Section) and isinstance(block, dict)):
        return block
    fields = kind.model_fields
    return {k: _still_known(fields[k].annotation, v) for k, v in block.items() if k in fields}


def _differences(then: Mapping[str, Any], now: Mapping[str, Any]) -> pd.DataFrame:
    rows: Iterable[tuple[str, str, Any, Any]] = (
        (kind, name, then[kind].get(name), now[kind].get(name))
        for kind in then
        for name in {**then[kind], **now[kind]}
    )
    changed = [row for row in rows if not _same(*row[2:])]
    return pd.DataFrame(changed, columns=["kind", "name", "then", "now"], dtype=object)


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return isclose(one, other, rel_tol=1e-9)
    return bool(one == other)
