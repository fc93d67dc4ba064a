"""Afterheat outside its checkout."""

import json
import shutil
import sysconfig
import urllib.request
import venv

import pytest
import yaml

from afterheat.core.study.contract import study_names
from benchmarks.servers import free_port
from tests.conftest import ROOT
from tests.platform.browser import layout_faults
from tests.platform.conftest import SIXTH_STUDY, Workspace

pytestmark = pytest.mark.deployment


def installed(folder, *sources):
    """A workspace whose Afterheat comes from `sources`, and whose libraries are the tests' own."""
    venv.create(home := folder / "venv", symlinks=True)
    (packages,) = home.glob("lib/*/site-packages")
    (folder / "work").mkdir()
    workspace = Workspace(folder / "work")
    workspace.run("pip", "--python", home / "bin/python", "install", "--no-deps", *sources)
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    scripts = sysconfig.get_path("scripts")
    workspace.env = {"PATH": f"{home}/bin:{scripts}:/usr/bin:/bin", "PYTHONPATH": ""}
    where = workspace.run("python", "-c", "import afterheat; print(afterheat.__file__)").stdout
    assert where.startswith(str(packages))
    return workspace


def quick_settings():
    files = [ROOT / "experiments" / study / "quick.yaml" for study in study_names()]
    return yaml.safe_dump({k: v for f in files for k, v in yaml.safe_load(f.read_bytes()).items()})


ASK = """
import importlib.util, sys, mlflow
for name in ("afterheat", "torch", "lightning", "pymc", "dvc"):
    assert not importlib.util.find_spec(name), name
model = mlflow.pyfunc.load_model(sys.argv[1])
assert "trained_on" in model.predict(model.input_example)
"""


def answers_elsewhere(workspace, folder):
    """Each model's folder answers, and one is served, from an environment of its requirements."""
    away = Workspace(folder / "away")
    copies = [
        shutil.copytree(file.parent, away.path / "models" / file.parents[1].name)
        for file in workspace.path.glob("mlruns/*/models/*/artifacts/MLmodel")
    ]
    venv.create(home := away.path / "venv", symlinks=True)
    install = ["install", "--no-compile", "-r", copies[0] / "requirements.txt"]
    away.run("pip", "--python", home / "bin/python", *install)
    away.env = {"PATH": f"{home}/bin:/usr/bin:/bin", "PYTHONPATH": ""}
    for copy in copies:
        away.run("python", "-c", ASK, copy)
    port, example = free_port(), (copies[0] / "serving_input_example.json").read_bytes()
    serve = ["mlflow", "models", "serve", "-m", copies[0], "-p", port, "--env-manager", "local"]
    with away.serving(port, *serve):
        address, headers = f"http://127.0.0.1:{port}", {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{address}/invocations", example, headers)
        with urllib.request.urlopen(request) as reply:
            assert "trained_on" in json.load(reply)["predictions"][0]


def test_from_a_wheel_all_studies_run_in_an_empty_folder_and_in_a_new_workspace(tmp_path):
    Workspace(ROOT).run("python", "-m", "build", "--outdir", tmp_path / "dist")
    workspace = installed(tmp_path, *(tmp_path / "dist").glob("*.whl"))
    (tmp_path / "quick.yaml").write_text(quick_settings())
    workspace.run("afterheat", "run", "all", "--experiment", tmp_path / "quick.yaml")
    assert [workspace.champion(f"{study}-quick") for study in study_names()] == [1] * 5
    pages = list(workspace.path.glob("reports/**/*.html"))
    assert len(pages) == 6
    assert not list(layout_faults(pages))
    answers_elsewhere(workspace, tmp_path)

    workspace.run("afterheat", "init", "project")
    project = Workspace(workspace.path / "project", workspace.env)
    (project.path / "params.yaml").write_text(f"seed: 0\n{quick_settings()}")
    project.run("dvc", "repro", "leakage")
    project.run("mlflow", "run", ".", "-e", "leakage", "-P", "seed=1", "--env-manager", "local")
    assert project.champion("leakage") == project.champion("leakage-custom") == 1


def test_from_a_git_url_a_workspace_names_that_commit_and_a_sixth_study_needs_no_edit(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git repository")
    workspace = installed(tmp_path, f"git+{ROOT.as_uri()}", SIXTH_STUDY)
    workspace.run("afterheat", "init", ".")
    commit = Workspace(ROOT).run("git", "rev-parse", "HEAD").stdout.strip()
    environment = (workspace.path / "python_env.yaml").read_text()
    assert f"git+{ROOT.as_uri()}@{commit}" in environment
    workspace.run("afterheat", "run", "line")
    assert workspace.champion("line") == 1
