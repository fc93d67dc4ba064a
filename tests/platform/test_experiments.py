"""Sweeps, reruns, promotions and added stages, on the sixth study."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import afterheat
from afterheat import InputError
from afterheat.core.results.sweep import Point, compare
from afterheat.core.running import sweep as sweeping
from tests.platform.conftest import with_sixth_study


def test_a_sweep_resumes_under_one_parent_and_promotes_the_best(here, monkeypatch):
    over, real, begun = {"line.tilt": [1.0, 0.0, 0.5]}, sweeping.run_tracked, []

    def interrupted_once(plan, tags):
        begun.append(plan.job.settings.tilt)
        if len(begun) == 3:
            raise KeyboardInterrupt
        return real(plan, tags)

    monkeypatch.setattr(sweeping, "run_tracked", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        afterheat.sweep("line", over, overrides=["line.trials=1"])
    done = afterheat.sweep("line", over, overrides=["line.trials=1"])
    assert begun == [1.0, 0.0, 0.5, 0.5]
    parents = [run.data.tags.get("mlflow.parentRunId") for run in here.runs()]
    assert parents == [None, None, *[done.run_id] * 3]
    # The errors are tilt * (1, 2).
    assert done.table["difference"].tolist() == pytest.approx(
        np.sqrt(2.5) * np.array([0, -1, -0.5])
    )
    assert here.champion(done.model) == 2
    assert "line.tilt=0.0" in (done.report / "report.html").read_text()


def test_seeds_give_a_difference_the_paired_t_interval():
    from scipy.stats import ttest_rel

    scores = {"a": [1.0, 1.4, 0.9], "b": [0.8, 1.1, 0.85]}
    points = [
        Point(
            {"line.label": label, "seed": seed},
            {"name": "m", "report": "m", "origin": "simulated"}
            | {"models": {"m": {"score": score, "metric": "RMSE", "held_out": f"{label}{seed}"}}},
            {},
            None,
            "1",
        )
        for label in scores
        for seed, score in enumerate(scores[label])
    ]
    found = compare(points)
    interval = found.table.loc[1, ["difference_lower", "difference_upper"]]
    assert interval.tolist() == pytest.approx(
        ttest_rel(scores["b"], scores["a"]).confidence_interval()
    )
    assert "within the uncertainty" in found.answer
    assert found.best is None


@pytest.mark.parametrize(
    ("over", "message"),
    [({"line.tilt": [0, "steep"]}, "line.tilt"), ({"seed": range(501)}, "at most 500")],
)
def test_a_wrong_sweep_is_refused_before_any_run(here, over, message):
    with pytest.raises(InputError, match=message):
        afterheat.sweep("line", over)
    assert len(here.runs()) == 1


def test_two_runs_with_other_settings_keep_a_report_each(here):
    one, two = (afterheat.run("line", overrides=[f"line.label={label}"]) for label in ("A", "B"))
    assert one.model == two.model == "line-custom"
    assert "The A slope" in (one.report / "report.html").read_text()
    assert one.run_id in (one.report / "report.html").read_text()
    assert "The B slope" in Path("reports/line-custom/report.html").read_text()
    index = Path("reports/index.html").read_text()
    assert index.count("line.label = A") == index.count("line.label = B") == 1


def test_a_rerun_keeps_the_settings_and_names_what_changed(here):
    (data := Path("points.csv")).write_text("X 1,y\n1,3\n")
    first = afterheat.run("line", data, overrides=["seed=3"], columns={"X 1": "x"})
    Path("params.yaml").write_text("line: {tilt: 5}\n")
    assert afterheat.rerun(first.run_id).differences.empty
    data.write_text("X 1,y\n1,4\n")
    again = afterheat.rerun(first.run_id)
    assert again.differences[["kind", "name"]].to_numpy().tolist() == [["data", "data"]]
    assert again.outcome.answer == "The plain slope is 4."
    with pytest.raises(InputError, match="There is no run"):
        afterheat.rerun("0" * 32)


def test_a_rollback_is_recorded_and_outlasts_publishing(here):
    Path("params.yaml").write_text("seed: 1\n")
    afterheat.run("line")
    afterheat.promote("line", 1, "seed 1 was a trial")
    afterheat.publish()
    assert here.champion("line") == 1
    tags = here.client.get_model_version("line", "1").tags
    (note,) = (text for key, text in tags.items() if key.startswith("promoted."))
    assert note.endswith("in place of version 2: seed 1 was a trial")
    with pytest.raises(InputError, match="There is no model"):
        afterheat.promote("line", 9)


def test_a_study_that_takes_no_estimator_says_so(here):
    with pytest.raises(InputError, match="compares no estimators"):
        afterheat.run("line", method="sklearn.linear_model:Ridge")


@pytest.mark.deployment
def test_an_added_stage_runs_under_dvc_and_a_queued_experiment_reaches_the_store(empty):
    empty.env = {"PYTHONPATH": with_sixth_study(), "LOKY_MAX_CPU_COUNT": "1"}
    empty.run("git", "init")
    empty.run("afterheat", "init", ".")
    publish = {"cmd": "python -m afterheat publish", "always_changed": True}
    (empty.path / "dvc.yaml").write_text(yaml.safe_dump({"stages": {"publish": publish}}))
    pd.DataFrame({"x": [1], "y": [5]}).to_csv(empty.path / "my points.csv", index=False)
    label = "line.label=it's $HOME; `x`"
    empty.run("afterheat", "add", "line", "--name", "a", "--data", "my points.csv", "--set", label)
    assert (empty.path / "my points.csv.dvc").exists()
    empty.run("dvc", "repro")
    assert "it's $HOME; `x` slope is 5" in empty.run("afterheat", "summary").stdout
    shown = json.loads(empty.run("dvc", "metrics", "show", "--json").stdout)
    assert shown[""]["data"]["results/a/headline.json"]["data"]["error"] == 0

    (empty.path / "mlflow.db").unlink()
    empty.run("dvc", "repro")
    assert empty.champion("a") == 1
    for key, value in {"name": "t", "email": "t@example.org"}.items():
        empty.run("git", "config", f"user.{key}", value)
    empty.run("git", "add", ".")
    empty.run("git", "commit", "-m", "First")
    empty.run("dvc", "exp", "run", "--temp", "-S", "seed=1")
    empty.run("dvc", "exp", "run", "--queue", "-S", "seed=2")
    empty.run("dvc", "exp", "run", "--run-all")
    assert [run.data.params["seed"] for run in empty.runs()] == ["0", "1", "2"]
    assert empty.champion("a") == 3
    assert (
        ",5.0," in empty.run("afterheat", "predict", "a", "my points.csv", "--column", "y=z").stdout
    )
