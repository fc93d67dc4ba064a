"""Afterheat outside its checkout."""

import sysconfig
import venv

import pytest
import yaml

from afterheat.core.study.contract import study_names
from tests.conftest import ROOT
from tests.platform.conftest import Workspace

pytestmark = pytest.mark.deployment


def installed(folder, source):
    """A workspace whose Afterheat comes from `source`, and whose libraries are the tests' own."""
    venv.create(home := folder / "venv", symlinks=True)
    (packages,) = home.glob("lib/*/site-packages")
    (folder / "work").mkdir()
    workspace = Workspace(folder / "work")
    workspace.run("pip", "--python", home / "bin/python", "install", "--no-deps", source)
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    scripts = sysconfig.get_path("scripts")
    workspace.env = {"PATH": f"{home}/bin:{scripts}:/usr/bin:/bin", "PYTHONPATH": ""}
    where = workspace.run("python", "-c", "import afterheat; print(afterheat.__file__)").stdout
    assert where.startswith(str(packages))
    return workspace


def quick_settings():
    files = [ROOT / "experiments" / study / "quick.yaml" for study in study_names()]
    return yaml.safe_dump({k: v for f in files for k, v in yaml.safe_load(f.read_bytes()).items()})


def test_from_a_wheel_all_studies_run_in_an_empty_folder_and_in_a_new_workspace(tmp_path):
    Workspace(ROOT).run("python", "-m", "build", "--outdir", tmp_path / "dist")
    workspace = installed(tmp_path, *(tmp_path / "dist").glob("*.whl"))
    (tmp_path / "quick.yaml").write_text(quick_settings())
    workspace.run("afterheat", "run", "all", "--experiment", tmp_path / "quick.yaml")
    assert [workspace.champion(f"{study}-quick") for study in study_names()] == [1] * 5

    workspace.run("afterheat", "init", "project")
    project = Workspace(workspace.path / "project", workspace.env)
    (project.path / "params.yaml").write_text(f"seed: 0\n{quick_settings()}")
    project.run("dvc", "repro", "leakage")
    project.run("mlflow", "run", ".", "-e", "leakage", "-P", "seed=1", "--env-manager", "local")
    assert project.champion("leakage") == project.champion("leakage-custom") == 1


def test_from_a_git_url_a_model_says_how_to_install_that_commit(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git repository")
    workspace = installed(tmp_path, f"git+{ROOT.as_uri()}")
    workspace.run(
        "afterheat", "run", "viscosity", "--experiment", ROOT / "experiments/viscosity/quick.yaml"
    )
    commit = Workspace(ROOT).run("git", "rev-parse", "HEAD").stdout.strip()
    requirements = next(workspace.path.glob("mlruns/**/requirements.txt")).read_text()
    assert f"afterheat @ git+{ROOT.as_uri()}@{commit}" in requirements
