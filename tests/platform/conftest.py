import os
import shutil
import subprocess
import sys
import time
import tomllib
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from afterheat.core.study import contract
from benchmarks.servers import end, listening
from tests.conftest import ROOT

SIXTH_STUDY = ROOT / "tests" / "sixth_study"


@cache
def _installed():
    """What pip would record of the sixth study's package, in a folder that lasts the tests."""
    project = tomllib.loads((SIXTH_STUDY / "pyproject.toml").read_text())["project"]
    folder = TemporaryDirectory()
    record = Path(folder.name, "afterheat_line-1.0.dist-info")
    record.mkdir()
    (record / "METADATA").write_text("Name: afterheat-line\nVersion: 1.0\n")
    target = project["entry-points"]["afterheat.studies"]["line"]
    (record / "entry_points.txt").write_text(f"[afterheat.studies]\nline = {target}\n")
    return folder


def with_sixth_study():
    return f"{ROOT}/src:{ROOT}:{SIXTH_STUDY}:{_installed().name}"


@dataclass
class Workspace:
    """A folder in which commands run as a user's would, each in a new process."""

    path: Path
    env: dict = field(default_factory=dict)

    def start(self, *command, env=None, **options):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        base = {
            "PATH": path,
            "PYTHONPATH": f"{ROOT}/src:{ROOT}",
            "MLFLOW_DISABLE_TELEMETRY": "true",
        }
        environment = os.environ | base | self.env | (env or {})
        words = [str(word) for word in command]
        return subprocess.Popen(words, cwd=self.path, env=environment, text=True, **options)

    def run(self, *command, code=0, **options):
        process = self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
        out, err = process.communicate(timeout=900)
        assert process.returncode == code, out + err
        return subprocess.CompletedProcess(command, code, out, err)

    def toy(self, *arguments, env=None, **options):
        """`afterheat`, with the sixth study installed."""
        env = {"PYTHONPATH": with_sixth_study(), "LOKY_MAX_CPU_COUNT": "1"} | (env or {})
        module = "tests.platform.crashing" if "CRASH_IN" in env else "afterheat"
        return self.run("python", "-m", module, *arguments, env=env, **options)

    @contextmanager
    def serving(self, port, *command, **options):
        """A server on loopback, ended with all that it started."""
        with (self.path / f"server-{port}.log").open("w+") as log:
            process = self.start(*command, stdout=log, stderr=log, **options)
            try:
                wait_until(lambda: listening(port) or process.poll() is not None)
                assert listening(port), Path(log.name).read_text()
                yield process
            finally:
                end(process)

    @property
    def client(self):
        from mlflow import MlflowClient

        uri = self.env.get("MLFLOW_TRACKING_URI", f"sqlite:///{self.path}/mlflow.db")
        return MlflowClient(uri, uri)

    def runs(self, kind=None):
        """The parent runs, or the children of one kind, oldest first."""
        experiments = [each.experiment_id for each in self.client.search_experiments()]
        runs = self.client.search_runs(experiments, order_by=["start_time"])
        return [run for run in runs if run.data.tags.get("afterheat.kind") == kind]

    def champion(self, name):
        return int(self.client.get_model_version_by_alias(name, "champion").version)

    def copy_to(self, path):
        return Workspace(Path(shutil.copytree(self.path, path)))


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "empty").mkdir()
    return Workspace(tmp_path / "empty")


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("first_run"))
    (workspace.path / "x.csv").write_text("id,x\n0E2,3\n")
    workspace.toy("run", "line")
    return workspace


@pytest.fixture
def after_a_run(first_run, tmp_path):
    """A copy of a workspace in which the `line` study has run once."""
    return first_run.copy_to(tmp_path / "a copy")


@pytest.fixture
def here(after_a_run, monkeypatch):
    """That copy as this process's working folder, with the sixth study installed."""
    monkeypatch.chdir(after_a_run.path)
    for folder in (SIXTH_STUDY, _installed().name):
        monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(contract, "_entry_points", contract._entry_points.__wrapped__)
    return after_a_run
