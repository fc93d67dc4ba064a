"""MLflow runs: opening them, filling them, and marking how they ended."""

import getpass
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from math import isfinite
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from afterheat.core.errors import InputError
from afterheat.core.files import json_md5
from afterheat.core.installation import package_versions
from afterheat.core.study.result import Method
from afterheat.core.tracking.internals import keep_in_workspace
from afterheat.core.tracking.store import experiment_id, redacted
from afterheat.core.workspace import code_hash, state_folder

PARENT = "mlflow.parentRunId"
VERSIONS = "versions.json"
_CURVE_POINTS = 200
_LONGEST_VALUE = 6000


@dataclass(frozen=True)
class Run:
    """An open run."""

    client: MlflowClient
    id: str
    experiment: str

    def log(
        self,
        metrics: Mapping[str, float | None] | None = None,
        params: Mapping[str, Any] | None = None,
        tags: Mapping[str, Any] | None = None,
        curves: Mapping[str, Sequence[float]] | None = None,
    ) -> None:
        """Log in one batch. Long curves are thinned here, and kept whole in the result."""
        points = [(name, 0, value) for name, value in (metrics or {}).items()]
        for name, curve in (curves or {}).items():
            steps = range(len(curve) - 1, -1, -1 - len(curve) // _CURVE_POINTS)
            points += [(name, step, curve[step]) for step in reversed(steps)]
        now = int(time.time() * 1000)
        self.client.log_batch(
            self.id,
            [
                Metric(_key(name), float(value), now, step)
                for name, step, value in points
                if value is not None and isfinite(value)
            ],
            [Param(_key(name), _text(value)) for name, value in (params or {}).items()],
            [RunTag(_key(name), _text(value)) for name, value in (tags or {}).items()],
        )

    def log_settings(self, settings: Mapping[str, Any]) -> None:
        """Log those that `mlflow run` has not: it may have spelt them another way."""
        known = self.client.get_run(self.id).data.params
        self.log(params={key: value for key, value in settings.items() if _key(key) not in known})

    def log_child(self, method: Method, kind: str) -> "Run":
        """A finished child run for a trial or a compared method."""
        tags = {PARENT: self.id, "afterheat.kind": kind}
        created = self.client.create_run(self.experiment, tags=tags, run_name=method.name)
        child = Run(self.client, created.info.run_id, self.experiment)
        child.log(method.metrics, method.params, curves=method.curves)
        self.client.set_terminated(child.id)
        return child

    def log_data(self, hashes: Mapping[str, str]) -> None:
        """Each input's hash, as a tag and as a dataset."""
        self.log(tags={f"data.md5.{name}": md5 for name, md5 in hashes.items()})
        datasets = [Dataset(name[-500:], md5, "local", "{}") for name, md5 in hashes.items()]
        self.client.log_inputs(self.id, [DatasetInput(dataset) for dataset in datasets])

    def log_files(self, folder: Path) -> None:
        """The visible files that lie directly in a folder."""
        for path in sorted(folder.glob("[!.]*")):
            if path.is_file():
                self.client.log_artifact(self.id, str(path))

    def files(self) -> set[str]:
        """The names of its artifacts."""
        return {file.path for file in self.client.list_artifacts(self.id)}

    def read(self, name: str) -> bytes:
        """One of its artifacts."""
        with tempfile.TemporaryDirectory() as scratch:
            return Path(self.client.download_artifacts(self.id, name, scratch)).read_bytes()


def _key(name: str) -> str:
    """A name that MLflow accepts. One that had to change gets a suffix, to stay distinct."""
    clean = re.sub(r"[^\w\-. ]", "_", name.replace("/", "."))[:240].lstrip(".")
    return clean if clean == name.replace("/", ".") else f"{clean}_{json_md5(name)[:6]}"


def _text(value: Any) -> str:
    return redacted(str(value)[:_LONGEST_VALUE])


def recorded_run(client: MlflowClient, run_id: str) -> tuple[Run, dict[str, str]]:
    """The run that a user names, and its tags."""
    try:
        found = client.get_run(run_id)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            raise
        raise InputError(f"There is no run {run_id}.") from None
    return Run(client, run_id, found.info.experiment_id), found.data.tags


def markdown_text(text: str) -> str:
    """The UI renders notes and descriptions as Markdown, and they may quote a user's text."""
    return re.sub(r"([\\`*\[\]<>|])", r"\\\1", text)


@contextmanager
def open_run(
    client: MlflowClient,
    experiment: str,
    name: str,
    tags: Mapping[str, str] | None = None,
    resumed: str | None = None,
) -> Iterator[Run]:
    """A new run, a `resumed` one, or the one that `mlflow run` began; marked by how the block ends.

    The process holds a lock for as long as it lives, so the next run can tell that it was killed.
    """
    running = state_folder("running") / json_md5(client.tracking_uri if _is_remote(client) else "")
    running.mkdir(exist_ok=True)
    _mark_killed_runs(client, running)
    if joined := os.environ.pop("MLFLOW_RUN_ID", None) or resumed:
        client.update_run(joined, status="RUNNING")
        info = client.get_run(joined).info
    else:
        info = client.create_run(experiment_id(client, experiment), run_name=name).info
    run = Run(client, info.run_id, info.experiment_id)
    if not (joined and run.files()):
        keep_in_workspace(client.tracking_uri, run.id, info.artifact_uri)
    with FileLock(running / f"{run.id}.lock"):
        (running / run.id).touch()
        try:
            run.log(tags={"mlflow.runName": name, **_provenance(), **(tags or {})})
            client.log_dict(run.id, package_versions(), VERSIONS)
            yield run
        except BaseException as error:
            # If the store is what failed, the marker stays and the next run closes this one.
            with suppress(Exception):
                cause = error if isinstance(error, InputError) else repr(error)
                note = f"This run failed: {markdown_text(str(cause))}"
                run.log(tags={"afterheat.error": cause, "mlflow.note.content": note})
                client.set_terminated(
                    run.id, "FAILED" if isinstance(error, Exception) else "KILLED"
                )
                (running / run.id).unlink()
            raise
        client.set_terminated(run.id)
        (running / run.id).unlink()
    (running / f"{run.id}.lock").unlink(missing_ok=True)


def _is_remote(client: MlflowClient) -> bool:
    return not client.tracking_uri.startswith("sqlite:")


def _mark_killed_runs(client: MlflowClient, running: Path) -> None:
    for marker in running.glob("?" * 32):
        lock = marker.with_suffix(".lock")
        with suppress(Timeout), FileLock(lock, blocking=False):
            with suppress(MlflowException):  # the user may have deleted the run
                info = client.get_run(marker.name).info
                unfinished = f"tags.`{PARENT}` = '{info.run_id}' and status = 'RUNNING'"
                children = client.search_runs([info.experiment_id], unfinished)
                for each in (info, *(child.info for child in children)):
                    if each.status == "RUNNING":
                        client.set_terminated(each.run_id, "KILLED")
            marker.unlink(missing_ok=True)
            lock.unlink(missing_ok=True)


def _provenance() -> dict[str, str]:
    """Who ran which code: the release, its files' hash, and the workspace's commit."""
    tags = {
        "mlflow.user": getpass.getuser(),
        "version.afterheat": metadata.version("afterheat"),
        "afterheat.code_md5": code_hash(),
    }
    with suppress(OSError, subprocess.CalledProcessError):
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        found = subprocess.run(describe, capture_output=True, text=True, check=True).stdout
        commit, _, dirty = found.strip().partition("-")
        tags |= {"mlflow.source.git.commit": commit, "mlflow.source.git.dirty": str(bool(dirty))}
    return tags
