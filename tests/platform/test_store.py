"""A store that others share, and all that leans on MLflow's private parts."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from mlflow import server
from mlflow.pyfunc import scoring_server

import afterheat
from afterheat.core.tracking import internals
from benchmarks.servers import free_port
from tests.platform.conftest import Workspace


def test_mlflow_still_has_the_variables():
    assert internals.SERVER_STORE_VARIABLE == server.BACKEND_STORE_URI_ENV_VAR
    assert internals.SERVED_MODEL_VARIABLE == scoring_server._SERVER_MODEL_PATH


def other_project(workspace):
    """A run and a model of somebody else's, and a function that gives their locations."""
    client = workspace.client
    experiment = client.create_experiment("other", str(workspace.path / "mlruns/7"))
    run = client.create_run(experiment).info.run_id
    model = client.create_logged_model(experiment, "theirs", run).model_id
    client.create_registered_model("theirs")
    client.create_model_version("theirs", f"models:/{model}", run)
    return lambda: [
        client.get_experiment(experiment).artifact_location,
        client.get_run(run).info.artifact_uri,
        client.get_logged_model(model).artifact_location,
        client.get_model_version_download_uri("theirs", "1"),
    ]


def test_other_projects_keep_their_locations_and_get_back_those_that_were_changed(here):
    locations = other_project(here)
    before = locations()
    afterheat.publish()
    assert locations() == before
    with closing(sqlite3.connect("mlflow.db")) as tables, tables:
        for table, column in [
            ("experiments", "artifact_location"),
            ("runs", "artifact_uri"),
            ("logged_models", "artifact_location"),
            ("model_versions", "storage_location"),
        ]:
            change = f"UPDATE {table} SET {column} = replace({column}, ?, 'workspace:')"
            tables.execute(change, [str(here.path)])
    assert all(location.startswith("workspace:") for location in locations())
    afterheat.publish()
    assert locations() == before
    assert here.client.get_experiment_by_name("line").artifact_location == "workspace:/mlruns/line"


def test_a_run_in_somebody_elses_experiment_moves_with_the_workspace(here, monkeypatch):
    run = here.client.create_run("0").info.run_id
    monkeypatch.setenv("MLFLOW_RUN_ID", run)
    afterheat.run("line", name="joined")
    assert here.client.get_run(run).info.artifact_uri.startswith("workspace:")
    assert here.client.get_model_version_download_uri("joined", "1").startswith("workspace:")
    assert not here.client.get_experiment("0").artifact_location.startswith("workspace:")


def test_a_models_pages_describe_it(first_run):
    version = first_run.client.get_model_version("line", "1")
    assert "Held-out tilt: 0." in version.description
    assert "**Needs:** x" in first_run.client.get_registered_model("line").description
    tags = first_run.client.get_logged_model(version.source.removeprefix("models:/")).tags
    assert json.loads(tags["mlflow.modelVersions"]) == [{"name": "line", "version": 1}]


@pytest.mark.deployment
@pytest.mark.parametrize(
    "command",
    [
        ["afterheat", "ui"],
        ["mlflow", "server", "--backend-store-uri", "sqlite:///mlflow.db", "--workers", "1"],
    ],
    ids=["afterheat", "mlflow"],
)
def test_a_client_over_http_reads_and_writes_through_the_server(after_a_run, tmp_path, command):
    port = free_port()
    client = Workspace(tmp_path / "client", {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}"})
    client.path.mkdir()
    table = Path(after_a_run.path, "x.csv")
    quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with after_a_run.serving(port, *command, "--port", port, env=quiet):
        assert ",6.0," in client.toy("predict", "line", table).stdout
        client.toy("run", "line", "--set", "line.tilt=1", "--name", "remote")
        assert ",9.0," in client.toy("predict", "remote", table).stdout
    assert not (client.path / "mlruns").exists()
    assert ",9.0," in after_a_run.toy("predict", "remote", table).stdout
