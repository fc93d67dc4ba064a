"""A real study, on its smallest settings, through DVC, `mlflow run` and a served model."""

import json
import shutil
import urllib.error
import urllib.request
from graphlib import TopologicalSorter
from io import StringIO

import grimp
import pandas as pd
import pytest
import yaml

from afterheat.core.settings import load_params
from afterheat.core.study.contract import study_names
from benchmarks.servers import free_port
from tests.conftest import ROOT
from tests.platform.conftest import Workspace

PIPELINE = yaml.safe_load((ROOT / "dvc.yaml").read_bytes())
GLASS = {"SiO2": 55, "B2O3": 15, "Na2O": 20, "Al2O3": 10, "basis": "mol", "temperature_C": 1150}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A new workspace whose pipeline is the viscosity study alone, reproduced once."""
    workspace = Workspace(tmp_path_factory.mktemp("project"))
    workspace.run("git", "init")
    workspace.run("afterheat", "init", ".")
    quick = load_params(ROOT / "experiments/viscosity/quick.yaml", ["parallel.workers=1"])
    (workspace.path / "params.yaml").write_text(yaml.safe_dump(quick))
    pipeline = yaml.safe_load((workspace.path / "dvc.yaml").read_bytes())
    stages = {name: pipeline["stages"][name] for name in ("code", "viscosity", "publish")}
    stages["publish"]["deps"] = ["results/viscosity"]
    pipeline = {"stages": stages, "metrics": ["results/viscosity/metrics.json"]}
    (workspace.path / "dvc.yaml").write_text(yaml.safe_dump(pipeline))
    pd.DataFrame([GLASS]).to_csv(workspace.path / "glass.csv", index=False)
    workspace.run("dvc", "repro")
    workspace.run("git", "add", ".")
    workspace.run(
        "git", "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m", "First"
    )
    return workspace


def test_dvc_repro_logs_one_run_with_dvcs_own_hashes(project):
    assert "Running the" not in project.run("dvc", "repro").stderr
    (run,) = project.runs()
    lock = yaml.safe_load((project.path / "dvc.lock").read_bytes())["stages"]["viscosity"]
    hashes = {entry["path"]: entry["md5"] for entry in lock["deps"]}
    logged = {used.dataset.name: used.dataset.digest for used in run.inputs.dataset_inputs}
    assert logged == {path: md5 for path, md5 in hashes.items() if path.startswith("data/")}
    assert run.data.tags["afterheat.data"] == "measured"
    assert project.runs("trial")


def test_a_clone_pulls_its_results_and_fills_its_own_store(project, tmp_path):
    project.run("dvc", "remote", "add", "--local", "--default", "shelf", tmp_path / "remote")
    project.run("dvc", "push")
    project.run("git", "clone", ".", tmp_path / "clone")
    clone = Workspace(tmp_path / "clone")
    shutil.copy(project.path / ".dvc/config.local", clone.path / ".dvc")
    clone.run("dvc", "pull")
    assert "Running the" not in clone.run("dvc", "repro").stderr
    (run,) = clone.runs()
    assert run.data.tags["mlflow.source.git.commit"] in clone.run("git", "rev-parse", "@").stdout
    assert clone.champion("viscosity") == 1
    assert clone.run("git", "status", "--porcelain").stdout == ""


def test_dvc_exp_run_changes_a_parameter_and_metrics_diff_shows_it(project, tmp_path):
    copy = project.copy_to(tmp_path / "copy")
    copy.run("dvc", "exp", "run", "-S", "seed=1")
    assert json.loads(copy.run("dvc", "metrics", "diff", "--json").stdout)
    assert [run.data.params["seed"] for run in copy.runs()] == ["0", "1"]


def test_mlflow_run_fills_the_run_that_it_opened(project, tmp_path):
    copy = project.copy_to(tmp_path / "copy")
    options = ["-e", "viscosity", "-P", "seed=2", "-P", "name=mine", "--env-manager", "local"]
    copy.run("mlflow", "run", ".", *options)
    _, run = copy.runs()
    assert (run.info.status, run.data.params["seed"]) == ("FINISHED", "2")
    assert run.data.metrics
    assert run.info.artifact_uri.startswith("workspace:")
    assert copy.champion("mine") == 1


def test_the_cli_pyfunc_and_a_served_model_agree(project):
    printed = project.run("afterheat", "predict", "viscosity", "glass.csv").stdout
    expected = pd.read_csv(StringIO(printed))["log10_viscosity_Pa_s"][0]
    uri, port = "models:/viscosity@champion", free_port()
    script = f"""
import sys, mlflow, pandas
answer = mlflow.pyfunc.load_model({uri!r}).predict(pandas.read_csv("glass.csv"))
print(answer["log10_viscosity_Pa_s"].item(), {{"torch", "lightning", "pymc"}} & set(sys.modules))
"""
    value, heavy = project.run("python", "-c", script).stdout.split(maxsplit=1)
    assert (float(value), heavy) == (pytest.approx(expected), "set()\n")

    def ask(row):
        body = json.dumps({"dataframe_records": [row]}).encode()
        address, headers = (
            f"http://127.0.0.1:{port}/invocations",
            {"Content-Type": "application/json"},
        )
        with urllib.request.urlopen(urllib.request.Request(address, body, headers)) as reply:
            return json.load(reply)["predictions"][0]

    serve = ["mlflow", "models", "serve", "-m", uri, "-p", port, "--env-manager", "local"]
    with project.serving(port, *serve):
        served = ask(GLASS | {"anchor_temperature_C": None, "anchor_viscosity_Pa_s": None})
        assert served["log10_viscosity_Pa_s"] == pytest.approx(expected)
        assert served["anchor_temperature_C"] is None
        with pytest.raises(urllib.error.HTTPError) as refusal:
            ask(GLASS | {"SiO2": 15})
        assert refusal.value.code == 400
        assert b"row 1" in refusal.value.read()


@pytest.mark.parametrize("stage", sorted(PIPELINE["stages"].keys() - {"publish"}))
def test_a_stage_depends_on_all_the_code_that_it_imports(stage):
    study = stage.removesuffix("_data")
    entry = f"afterheat.{study}.{'study' if stage in study_names() else 'data'}"
    imported = grimp.build_graph("afterheat", cache_dir=None).find_upstream_modules(entry)
    deps = [f"{dep.removesuffix('.py')}/" for dep in PIPELINE["stages"][stage]["deps"]]
    for module in sorted({entry, *imported}):
        path = f"src/{module.replace('.', '/')}"
        assert (ROOT / path).is_dir() or f"{path}/".startswith(tuple(deps)), module


def test_no_imports_go_round_in_a_circle():
    graph = grimp.build_graph("afterheat", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules
