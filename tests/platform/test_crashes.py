import resource
import signal

import pytest

from afterheat.core.files import folder_md5
from benchmarks.servers import free_port
from tests.platform.conftest import with_sixth_study


def test_a_killed_search_resumes_and_is_marked_by_the_next_run(after_a_run):
    (log := after_a_run.path / "trials.log").unlink()
    command = ["run", "line", "--set", "line.trials=8"]
    after_a_run.toy(
        *command,
        env={"CRASH_IN": "afterheat_line:objective", "CRASH_AFTER": "5"},
        code=-signal.SIGKILL,
    )
    after_a_run.toy(*command)
    assert len(log.read_text().splitlines()) == len(set(log.read_text().splitlines())) == 8
    assert [run.info.status for run in after_a_run.runs()] == ["FINISHED", "KILLED", "FINISHED"]


def without_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))


@pytest.mark.parametrize(
    "accident",
    [
        {"env": {"CRASH_IN": "numpy:savez"}, "code": -signal.SIGKILL},
        {"env": {"CRASH_IN": "mlflow.pyfunc:save_model"}, "code": -signal.SIGKILL},
        {"preexec_fn": without_room, "code": 1},
    ],
    ids=["killed writing the result", "killed writing the model", "no room"],
)
def test_an_accident_leaves_the_champion_and_report_and_the_next_run_ends(after_a_run, accident):
    (after_a_run.path / "params.yaml").write_text("seed: 1\nline: {tilt: 1}\n")
    report = folder_md5(after_a_run.path / "reports/line")
    assert "Traceback" not in after_a_run.toy("run", "line", **accident).stderr
    assert after_a_run.toy("predict", "line", "x.csv").stdout.endswith(",6.0,offset=0.0\n")
    assert folder_md5(after_a_run.path / "reports/line") == report
    after_a_run.toy("run", "line")
    assert after_a_run.champion("line") == 2
    assert "RUNNING" not in {run.info.status for run in after_a_run.runs()}


@pytest.mark.parametrize("scheme", ["http", "postgresql+psycopg2"])
def test_an_unreachable_store_is_one_message_without_the_password(empty, scheme):
    uri = f"{scheme}://ann:hunter2@127.0.0.1:{free_port()}/runs"
    env = {"MLFLOW_TRACKING_URI": uri, "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
    said = empty.toy("run", "line", env=env, code=1).stderr
    assert said.startswith("Error: The MLflow store at")
    assert "hunter2" not in said


def test_four_runs_at_once_on_a_fresh_store(empty):
    empty.env = {"PYTHONPATH": with_sixth_study()}
    runs = [empty.start("afterheat", "run", "line", "--seed", n) for n in range(4)]
    assert [run.wait() for run in runs] == [0] * 4
    assert [run.info.status for run in empty.runs()] == ["FINISHED"] * 4
    assert len(empty.client.search_model_versions("name = 'line-custom'")) == 4
