"""`workspace:` artifact locations, and with them all that leans on MLflow's private parts.

MLflow records absolute paths, which break when a workspace is moved or copied. Afterheat's own
runs and models are recorded as `workspace:/mlruns/...`, which means the folder beside the SQLite
file. No public API changes a location, so this file knows MLflow's tables, some of its server's
endpoints and two of its variables. `tests/platform/test_store.py` fails if MLflow changes them.
"""

import json
import os
import posixpath
import re
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import FileInfo
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository
from mlflow.store.artifact.mlflow_artifacts_repo import MlflowArtifactsRepository
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.mlflow_tags import MLFLOW_MODEL_VERSIONS
from mlflow.utils.rest_utils import augmented_raise_for_status, http_request

ROOT = "workspace:/mlruns/"
SERVER_STORE_VARIABLE = "_MLFLOW_SERVER_FILE_STORE"
SERVED_MODEL_VARIABLE = "__pyfunc_model_path__"

_OWN_RUNS = "SELECT run_uuid FROM tags WHERE key IN ('version.afterheat', 'afterheat.kind')"


def sqlite_file(uri: str) -> Path | None:
    """The database file that a tracking URI names, if it names one."""
    if not uri.startswith("sqlite:///"):
        return None
    from sqlalchemy import make_url

    return Path(make_url(uri).database or "").resolve()


def is_serving_a_model() -> bool:
    """Whether this process is `mlflow models serve`."""
    return SERVED_MODEL_VARIABLE in os.environ


def registration_tags(name: str, version: str) -> dict[str, str]:
    """What makes a logged model's page in the UI link to its registered version."""
    return {MLFLOW_MODEL_VERSIONS: json.dumps([{"name": name, "version": int(version)}])}


def repository(artifact_uri: str, tracking_uri: str | None = None, **options: Any) -> Any:
    """Where such a location's files are, seen from this process."""
    # Inside `mlflow server`, only this variable knows the store.
    store = os.environ.get(SERVER_STORE_VARIABLE) or tracking_uri or mlflow.get_tracking_uri()
    path = posixpath.normpath(artifact_uri.removeprefix(ROOT))
    if not artifact_uri.startswith(ROOT) or path.startswith(("/", "..")):
        raise ValueError(f"{artifact_uri} lies outside the workspace's mlruns folder.")
    if store.startswith(("http://", "https://")):
        return _ServedWorkspace(path, store)
    database = sqlite_file(store)
    home = database.parent if database else Path.cwd()
    # A plain `mlflow server` puts what its clients upload under mlartifacts.
    places = [home / "mlruns" / path, home / "mlartifacts" / path]
    folder = next(filter(Path.exists, places), places[0])
    return LocalArtifactRepository(folder.as_uri(), tracking_uri=tracking_uri, **options)


class _ServedWorkspace(MlflowArtifactsRepository):
    """A run's or a model's files, for a client that reaches the workspace over HTTP.

    Uploads go through the server's artifact proxy. Reads use the endpoints that the UI uses, where
    the server itself resolves the location, so they find the workspace's earlier files too.
    """

    def __init__(self, path: str, server: str) -> None:
        super().__init__(f"mlflow-artifacts:/{path}", server)
        if not (found := re.search(r"/((?:m-)?[0-9a-f]{32})/artifacts/?(.*)", path)):
            raise MlflowException(f"{ROOT}{path} belongs to no run or model.")
        self._server, (self._owner, self._folder) = server, found.groups()

    def log_artifact(self, local_file: str, artifact_path: str | None = None) -> None:
        super().log_artifact(local_file, artifact_path)
        arrived = [posixpath.basename(file.path) for file in self.list_artifacts(artifact_path)]
        if Path(local_file).name not in arrived:
            raise MlflowException(
                "The server keeps uploads outside its workspace. Start it with `afterheat ui`, or "
                "with `--artifacts-destination` set to the workspace's mlruns folder."
            )

    def list_artifacts(self, path: str | None = None) -> list[FileInfo]:
        listing = self._get(
            path,
            run=("/api/2.0/mlflow/artifacts/list", "path"),
            model=(
                f"/api/2.0/mlflow/logged-models/{self._owner}/artifacts/directories",
                "artifact_directory_path",
            ),
        )
        return [
            FileInfo(
                posixpath.join(path or "", posixpath.basename(file["path"])),
                file.get("is_dir", False),
                int(file["file_size"]) if "file_size" in file else None,
            )
            for file in listing.json().get("files", [])
        ]

    def _download_file(self, remote_file_path: str, local_path: str) -> None:
        reply = self._get(
            remote_file_path,
            run=("/get-artifact", "path"),
            model=(
                f"/ajax-api/2.0/mlflow/logged-models/{self._owner}/artifacts/files",
                "artifact_file_path",
            ),
        )
        Path(local_path).write_bytes(reply.content)

    def _get(self, path: str | None, run: tuple[str, str], model: tuple[str, str]) -> Any:
        """`run` and `model` are each an endpoint, and its name for the path."""
        is_model = self._owner.startswith("m-")
        endpoint, key = model if is_model else run
        params = {
            key: posixpath.join(self._folder, path or "").strip("/") or None,
            "run_id": None if is_model else self._owner,
        }
        reply = http_request(get_default_host_creds(self._server), endpoint, "GET", params=params)
        augmented_raise_for_status(reply)
        return reply


@contextmanager
def _tables(database: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        yield connection


def keep_in_workspace(tracking_uri: str, owner: str, location: str) -> None:
    """Make one of Afterheat's own runs or logged models, which has no files yet, movable.

    `mlflow run` opens its run in an experiment with MLflow's default, absolute, location.
    """
    database = sqlite_file(tracking_uri)
    default = re.fullmatch(r"(?:file:|/|\w:).*/mlruns/(\d+/.+)", location)
    if not (database and default):
        return
    with _tables(database) as tables:
        for table, column, key in (
            ("runs", "artifact_uri", "run_uuid"),
            ("logged_models", "artifact_location", "model_id"),
        ):
            statement = f"UPDATE {table} SET {column} = ? WHERE {key} = ?"
            tables.execute(statement, (ROOT + default[1], owner))


def give_back_locations(database: Path, studies: Collection[str]) -> None:
    """Restore the absolute locations of other projects' experiments, which release 0.2 changed."""
    words = {"old": ROOT, "new": f"{database.parent / 'mlruns'}/"}
    with _tables(database) as tables:
        changed = tables.execute(
            "SELECT experiment_id, name, artifact_location, experiment_id IN "
            f"(SELECT experiment_id FROM runs WHERE run_uuid IN ({_OWN_RUNS})) "
            "FROM experiments WHERE artifact_location LIKE :old || '%'",
            words,
        ).fetchall()
        for experiment, name, location, has_own_runs in changed:
            if location == ROOT + name and (has_own_runs or name in studies):
                continue
            for table, column, rows in _located_rows():
                tables.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE {column} LIKE :old || '%' AND {rows}",
                    words | {"id": experiment, "inside": f"{location}/%"},
                )


def _located_rows() -> list[tuple[str, str, str]]:
    """Each table and column that holds a location, and which of its rows are not Afterheat's."""

    def foreign(column: str, run: str) -> str:
        return f"{column} LIKE :inside AND coalesce({run}, '') NOT IN ({_OWN_RUNS})"

    return [
        ("runs", "artifact_uri", foreign("artifact_uri", "run_uuid")),
        ("logged_models", "artifact_location", foreign("artifact_location", "source_run_id")),
        ("model_versions", "storage_location", foreign("storage_location", "run_id")),
        ("model_versions", "source", foreign("source", "run_id")),
        ("trace_tags", "value", "key = 'mlflow.artifactLocation' AND value LIKE :inside"),
        ("experiments", "artifact_location", "experiment_id = :id"),
    ]
