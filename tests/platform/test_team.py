"""A team's MLflow server and a Dask cluster, both on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import Client

from afterheat.core.files import folder_md5
from benchmarks.servers import end, free_port
from tests.conftest import ROOT
from tests.platform.conftest import Workspace, wait_until

pytestmark = pytest.mark.deployment


@pytest.fixture
def postgres():
    programs = next(Path("/usr/lib/postgresql").glob("*/bin"), None)
    if programs is None:
        pytest.skip("Debian's PostgreSQL is not installed")
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [programs / program, "-D", f"{folder}/db", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        port = free_port()
        call("initdb", "--auth=trust", "--username=mlflow", "--no-sync", "--encoding=UTF8")
        call("pg_ctl", "start", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k {folder}")
        yield f"postgresql+psycopg2://mlflow@127.0.0.1:{port}/postgres"
        call("pg_ctl", "stop", "-m", "immediate")


def test_a_colleague_uses_a_model_through_the_server_and_no_password_is_kept(
    postgres, empty, tmp_path
):
    port, (server, colleague) = free_port(), (Workspace(tmp_path / name) for name in ("s", "c"))
    for workspace in (server, colleague):
        workspace.path.mkdir()
    empty.env = colleague.env = {"MLFLOW_TRACKING_URI": f"http://ann:hunter2@127.0.0.1:{port}"}
    (colleague.path / "x.csv").write_text("x\n3\n")
    command = ["mlflow", "server", "--backend-store-uri", postgres, "--port", port, "--workers", 1]
    with server.serving(port, *command, env={"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}):
        said = empty.toy("run", "line")
        assert colleague.toy("predict", "line", "x.csv").stdout.endswith("\n3.0,6.0,offset=0.0\n")
        (run,) = empty.runs()
        assert run.info.artifact_uri.startswith("mlflow-artifacts:")
        assert "hunter2" not in f"{said}{run}{empty.client.search_model_versions()}"
    assert list(server.path.rglob("report.html"))
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and b"hunter2" in p.read_bytes()]


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address and its two workers, each in a folder of its own."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    places = [Workspace(tmp_path / name) for name in ("scheduler", "one", "two")]
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        for place in places:
            place.path.mkdir()
        stack.enter_context(places[0].serving(port, "dask", "scheduler", "--port", port, *loopback))
        worker = ["dask", "worker", address, "--nthreads", 1, "--no-nanny", *loopback]
        workers = [place.start(*worker, stderr=subprocess.DEVNULL) for place in places[1:]]
        for process in workers:
            stack.callback(end, process)
        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


def test_dask_gives_the_local_result_even_if_a_worker_is_killed(cluster, empty):
    address, workers = cluster
    rows = "".join(f"PWR,17x17,3.5,{20 + n / 400},10\n" for n in range(6000))
    header = "reactor_type,lattice,enrichment_wt_pct,burnup_MWd_kgU,cooling_years\n"
    (empty.path / "pool.csv").write_text(header + rows)
    local = empty.run("afterheat", "deplete", "pool.csv").stdout
    on_dask = ["afterheat", "deplete", "pool.csv", "--set", f"parallel.scheduler={address}"]
    process = empty.start(*on_dask, "--out", "dask.csv")
    with Client(address) as client:
        wait_until(lambda: all(client.processing().values()) or process.poll() is not None)
    assert process.poll() is None, "the work never reached the cluster"
    workers[0].kill()
    assert process.wait(timeout=600) == 0
    assert (empty.path / "dask.csv").read_text() == local


def test_a_study_with_its_data_search_and_folds_runs_on_dask(cluster, empty):
    command = [
        "afterheat",
        "run",
        "leakage",
        "--experiment",
        ROOT / "experiments/leakage/quick.yaml",
    ]
    empty.run(*command, "--name", "there", "--set", f"parallel.scheduler={cluster[0]}")
    shutil.rmtree(empty.path / ".afterheat")
    empty.run(*command, "--name", "here")
    here, there = (folder_md5(empty.path / "reports" / name, "*.csv") for name in ("here", "there"))
    assert here == there
