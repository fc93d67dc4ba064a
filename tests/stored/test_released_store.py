"""A whole workspace that the released code makes here and now opens with this code."""

import subprocess
from io import StringIO

import pandas as pd
import pytest

import afterheat
from tests.conftest import ROOT
from tests.platform.conftest import Workspace
from tests.stored.test_formats import STORED

RELEASE = "1a9c1aa"
STUDIES = ("bias", "surrogate", "bram", "viscosity", "leakage")
MAKE = f"""
import afterheat
for study in {STUDIES}:
    quick = f"../release/experiments/{{study}}/quick.yaml"
    afterheat.run(study, None, quick, name=f"old-{{study}}")
    question = f"{STORED}/format_1/{{study}}/question.csv"
    afterheat.predict(f"old-{{study}}", question).to_csv(f"{{study}}.csv", index=False)
"""
# Answers that were unsafe, and that the changelog lists.
MENDED = {
    "bias": ["note"],
    "surrogate": ["in_domain"],
    "leakage": ["leak_rate_Nm3_h_lower", "leak_rate_Nm3_h_upper", "probability_above"],
}
# The built-in code now reads its cross sections from tables, which are good to 0.3% in heat.
TOLERANCE = {"bias": 3e-3}


@pytest.mark.deployment
def test_its_models_answer_alike_and_its_runs_go_on(tmp_path, monkeypatch):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("this copy lacks the project's history")
    release, workspace = tmp_path / "release", Workspace(tmp_path / "made")
    for folder in (release, workspace.path):
        folder.mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=release, check=True)
    workspace.run("python", "-c", MAKE, env={"PYTHONPATH": f"{release}/src"})
    workspace.path = workspace.path.rename(tmp_path / "moved")
    monkeypatch.chdir(workspace.path)

    for study in STUDIES:
        answer = afterheat.predict(f"old-{study}", STORED / "format_1" / study / "question.csv")
        before = pd.read_csv(f"{study}.csv").drop(columns=MENDED.get(study, []))
        now = pd.read_csv(StringIO(answer.to_csv(index=False)))
        pd.testing.assert_frame_equal(
            now[before.columns], before, rtol=TOLERANCE.get(study, 1e-4), obj=study
        )
    script = (
        "import mlflow; model = mlflow.pyfunc.load_model('models:/old-viscosity@champion');"
        "print(model.predict(model.input_example).columns)"
    )
    assert "log10_viscosity_Pa_s" in workspace.run("python", "-c", script).stdout
    assert afterheat.summary().count("old-") == len(STUDIES)
    (old,) = (run for run in workspace.runs() if run.info.run_name == "old-leakage")
    assert "code" in afterheat.rerun(old.info.run_id).differences["kind"].to_numpy()
    afterheat.run(
        "viscosity", None, release / "experiments/viscosity/quick.yaml", name="old-viscosity"
    )
    assert len(workspace.client.search_model_versions("name = 'old-viscosity'")) == 2
