"""The MLflow store and its UI: SQLite in the workspace, or what `MLFLOW_TRACKING_URI` names."""

import os
import re
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

import mlflow
import sqlalchemy
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from afterheat.core.errors import InputError, StoreError
from afterheat.core.files import replacing
from afterheat.core.messages import say
from afterheat.core.study.contract import study_names
from afterheat.core.tracking.internals import ROOT, give_back_locations, sqlite_file
from afterheat.core.workspace import state_folder, workspace_root

# A dead server fails in seconds, and standard output is left to tables.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")


def tracking_uri() -> str:
    """The store's URI. A server's credentials move to the variables that MLflow never prints."""
    if not mlflow.is_tracking_uri_set():
        uri = _sqlite_uri(workspace_root() / "mlflow.db")
        if workspace_root() != Path.cwd():
            mlflow.set_tracking_uri(uri)  # its registry would look in the working folder
        return uri
    uri = str(mlflow.get_tracking_uri())
    if database := sqlite_file(uri):
        return _sqlite_uri(database)
    parts = urlsplit(uri)
    if parts.scheme in ("http", "https") and parts.username:
        os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(parts.username)
        os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(parts.password or "")
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    return uri


def registry_uri() -> str:
    """The model registry's URI: the store's, unless `MLFLOW_REGISTRY_URI` names another."""
    return os.environ.get("MLFLOW_REGISTRY_URI") or tracking_uri()


def _sqlite_uri(database: Path) -> str:
    return sqlalchemy.URL.create("sqlite", database=str(database)).render_as_string()


@contextmanager
def open_store(create: bool = True) -> Iterator[MlflowClient]:
    """A client. Whatever goes wrong with the store inside becomes one StoreError."""
    uri = tracking_uri()
    database = sqlite_file(uri)
    if database and not create and not database.exists():
        raise InputError("This folder has no runs or models yet. Start with `afterheat run STUDY`.")
    try:
        if database and create:
            _prepare(database)
        elif uri.startswith(("postgresql", "mysql", "mssql")):
            # MLflow would try a dead database for minutes.
            sqlalchemy.create_engine(uri).connect().close()
        yield MlflowClient(uri, registry_uri())
    except (MlflowException, SQLAlchemyError, sqlite3.Error) as error:
        # SQLAlchemy may put advice for programmers on the line before the cause.
        cause = re.sub(r"\(raised as a result.*", "", str(error)).strip().partition("\n")[0]
        raise StoreError(redacted(f"The MLflow store at {uri} failed: {cause}")) from None


def store_lock(client: MlflowClient) -> FileLock:
    """Held while a name is created or a champion chosen, so that runs side by side take turns."""
    return _lock_beside(sqlite_file(client.tracking_uri) or state_folder("running") / "store")


def _lock_beside(database: Path) -> FileLock:
    return FileLock(database.with_name(f"{database.name}.lock"), is_singleton=True)


def _prepare(database: Path) -> None:
    with _lock_beside(database):
        if not database.exists():
            # A crash in the first migration must not leave half a store behind. MLflow keeps its
            # file open, and Windows renames no open file, so a copy takes the store's place.
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
                MlflowClient(_sqlite_uri(Path(scratch, "new.db"))).search_experiments(max_results=1)
                with replacing(database) as fresh:
                    shutil.copyfile(Path(scratch, "new.db"), fresh)
        MlflowClient(_sqlite_uri(database))
        give_back_locations(database, study_names())


def experiment_id(client: MlflowClient, name: str) -> str:
    """The experiment of that name, created or restored if need be."""
    with store_lock(client):
        experiment = client.get_experiment_by_name(name)
        if experiment is None:
            location = ROOT + name if _is_a_workspaces(client) else None
            try:
                kind = {"mlflow.experimentKind": "custom_model_development"}
                return str(client.create_experiment(name, location, kind))
            except MlflowException as error:
                # On a shared server, a colleague's run may have been quicker.
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
                experiment = client.get_experiment_by_name(name)
        if experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        return str(experiment.experiment_id)


def _is_a_workspaces(client: MlflowClient) -> bool:
    if sqlite_file(client.tracking_uri):
        return True
    return any(each.artifact_location.startswith(ROOT) for each in client.search_experiments())


def ui_link(client: MlflowClient, page: str, port: int = 5000) -> str:
    """A page of the MLflow UI, in the mode that has the model registry."""
    store = client.tracking_uri
    server = redacted(store) if store.startswith("http") else f"http://127.0.0.1:{port}"
    return f"{server.rstrip('/')}/#/{page}?workflowType=machine_learning"


def ui(port: int = 5000) -> None:
    """Serve this workspace's store and the MLflow UI on loopback. The server replaces this process.

    Parameters
    ----------
    port : int
        On 127.0.0.1.
    """
    with open_store() as client:
        for each in client.search_experiments(order_by=["name"]):
            say(f"{each.name}: {ui_link(client, f'experiments/{each.experiment_id}/runs', port)}")
        say(f"Models: {ui_link(client, 'models', port)}")
    if (store := client.tracking_uri).startswith("http"):
        return
    # The URI goes by the environment, since any user can read a command line.
    settings = {
        "MLFLOW_BACKEND_STORE_URI": store,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "UVICORN_ACCESS_LOG": "false",
    }
    server = ["server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    if database := sqlite_file(store):
        server += ["--artifacts-destination", (database.parent / "mlruns").as_uri()]
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", *server], os.environ | settings)


def redacted(text: str) -> str:
    """The text without the user, password and secret query values of any URI in it."""
    text = re.sub(r"(?<=://)\S*@(?=[\w\[./])", "", text)
    return re.sub(r"(?i)([?&]\w*(?:password|token|secret|key)\w*=)[^&\s]*", r"\1***", text)
