import json
import shutil
from importlib import metadata

import pytest

import afterheat
from afterheat.core.files import file_md5, folder_md5


def test_a_run_records_what_it_did(first_run):
    (run,) = first_run.runs()
    assert run.info.status == "FINISHED"
    assert run.data.params.items() >= {"seed": "0", "line.trials": "4"}.items()
    assert run.data.tags["afterheat.data"] == "simulated"
    assert run.data.tags["version.afterheat"] == metadata.version("afterheat")
    assert len(run.data.metrics) == 2
    assert [method.data.metrics["error"] for method in first_run.runs("method")] == [0, 2]
    trials = first_run.runs("trial")
    assert [trial.data.tags["mlflow.parentRunId"] for trial in trials] == [run.info.run_id] * 4
    best = min(trials, key=lambda trial: trial.data.metrics["loss"])
    roles = {run.info.run_name: run.data.tags["afterheat.role"] for run in trials}
    assert [name for name, role in roles.items() if role == "best trial"] == [best.info.run_name]
    curve = first_run.client.get_metric_history(trials[0].info.run_id, "train_loss")
    assert [point.value for point in curve] == [3, 2, 1]
    artifacts = {file.path for file in first_run.client.list_artifacts(run.info.run_id)}
    assert {"report.html", "metrics.json", "predictions.csv", "versions.json"} <= artifacts
    assert first_run.champion("line") == first_run.champion("line-paper") == 1


def test_a_copy_works_by_itself_and_leaves_the_original_alone(first_run, after_a_run, tmp_path):
    before = folder_md5(first_run.path / "mlruns")
    after_a_run.toy("run", "line", "--set", "line.tilt=1")
    assert folder_md5(first_run.path / "mlruns") == before
    after_a_run.path = after_a_run.path.rename(tmp_path / "moved")
    printed = after_a_run.toy("predict", "line-custom", "x.csv", "--set", "offset=1").stdout
    assert printed == "id,x,y,options_used\n0E2,3.0,10.0,offset=1.0\n"


def test_the_champion_falls_only_to_a_version_that_is_no_worse_on_the_same_folds(here, caplog):
    caplog.set_level("INFO", "afterheat")

    def run(*settings):
        afterheat.run("line", overrides=settings, name="mine")
        return caplog.text, here.champion("mine")

    assert run("line.tilt=0.5")[1] == 1
    said, champion = run("line.tilt=0.9")
    assert champion == 1
    assert "mine version 2 is not the champion" in said
    assert run("line.tilt=0.9", "seed=1")[1] == 3
    assert run("line.scored=false", "seed=2")[1] == 3
    with pytest.raises(afterheat.InputError, match="has no held-out score"):
        afterheat.promote("mine", 4)


def test_publishing_fills_an_empty_store_once(after_a_run):
    (after_a_run.path / "mlflow.db").unlink()
    for folder in ("mlruns", "reports"):
        shutil.rmtree(after_a_run.path / folder)
    after_a_run.toy("publish")
    after_a_run.toy("publish")
    assert [len(after_a_run.runs(kind)) for kind in (None, "trial", "method")] == [1, 4, 2]
    assert len(after_a_run.client.search_model_versions()) == 2
    assert "The plain slope is 2." in (after_a_run.path / "reports/index.html").read_text()


def test_the_same_seed_gives_the_same_result_and_no_second_version(first_run, after_a_run):
    after_a_run.toy("run", "line")
    assert folder_md5(after_a_run.path / "results/line") == folder_md5(
        first_run.path / "results/line"
    )
    assert len(after_a_run.runs()) == 2
    assert after_a_run.champion("line") == 1


def test_a_users_file_gets_its_own_model_and_its_text_stays_text(after_a_run):
    (data := after_a_run.path / "Pool 2's.csv").write_text("Länge;y;note\n1;5,5;=1+1\n2;11;<b>\n")
    options = ["--column", "Länge=x", "--set", "line.label=<script>"]
    after_a_run.toy("run", "line", "--data", data.name, *options)
    report = after_a_run.path / "reports/line-pool-2-s-custom"
    assert json.loads((report / "metrics.json").read_text())["error"] == 0
    assert "'=1+1" in (report / "predictions.csv").read_text()
    for page in (report / "report.html", report.parent / "index.html"):
        assert "&lt;script&gt;" in page.read_text()
        assert "<script>" not in page.read_text()
    assert after_a_run.runs()[-1].inputs.dataset_inputs[0].dataset.digest == file_md5(data)


def test_bad_data_exit_with_two_and_mark_the_run_failed(after_a_run):
    (after_a_run.path / "bad.csv").write_text("x,y\n1,two\n")
    said = after_a_run.toy("run", "line", "--data", "bad.csv", code=2).stderr
    assert said.endswith("Error: bad.csv, row 2, column y: 'two' is not a number.\n")
    assert after_a_run.runs()[-1].info.status == "FAILED"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "lien", "x.csv"], "Did you mean line?"),
        (["predict", "models:/line/1", "x.csv", "--set", "ofset=1"], "Did you mean offset?"),
        (["predict", "line", "x.csv", "--out", "./x.csv"], "would overwrite an input"),
        (["run", "line", "--set", "line.trails=3"], "Did you mean line.trials?"),
        (["run", "line", "--name", "line", "--set", "seed=1"], "kept for a built-in model"),
    ],
)
def test_mistakes_get_one_message(first_run, arguments, message):
    said = first_run.toy(*arguments, code=2).stderr
    assert message in said
    assert said.count("\n") == 1
