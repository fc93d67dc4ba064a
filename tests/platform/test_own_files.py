"""Afterheat replaces only what it made, and refuses before any work."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import afterheat
from afterheat import InputError
from afterheat.core.files import folder_md5

POINTS = "x,y\n1,3\n2,6\n"


@pytest.mark.parametrize("parent", ["results", "reports"])
def test_a_users_folder_of_the_same_name_is_left_alone(here, parent):
    Path(parent, "site-a").mkdir()
    (data := Path(parent, "site-a", "points.csv")).write_text(POINTS)
    with pytest.raises(InputError, match="was not made by Afterheat"):
        afterheat.run("line", data, name="site-a")
    assert data.read_text() == POINTS
    assert len(here.runs()) == 1


def test_a_link_out_of_the_workspace_is_not_followed(here, first_run):
    before = folder_md5(first_run.path / "reports/line")
    Path("reports/site-a").symlink_to(first_run.path / "reports/line")
    with pytest.raises(InputError, match="was not made by Afterheat"):
        afterheat.run("line", name="site-a")
    assert folder_md5(first_run.path / "reports/line") == before


def test_notes_beside_a_report_outlive_the_next_run_and_an_edited_file_stops_it(here):
    (notes := Path("reports/line/notes.txt")).write_text("mine")
    afterheat.run("line")
    assert notes.read_text() == "mine"
    Path("reports/line/predictions.csv").write_text(POINTS)
    with pytest.raises(InputError, match="holds predictions"):
        afterheat.run("line")


def test_a_run_does_not_overwrite_the_table_that_it_reads(here):
    afterheat.run("line", name="mine")
    with pytest.raises(InputError, match="would overwrite an input"):
        afterheat.run("line", "reports/mine/predictions.csv", name="mine")


def test_a_strangers_record_is_named_or_passed_over(here):
    Path("reports/other").mkdir()
    Path("reports/other/run.json").write_text("[1]")
    assert "The plain slope" in afterheat.summary()
    Path("results/bias").mkdir()
    Path("results/bias/run.json").write_text("{}")
    with pytest.raises(InputError, match="not Afterheat's"):
        afterheat.publish()


def test_a_kill_while_files_are_replaced_leaves_a_report(here, monkeypatch):
    real = Path.replace

    def dying(source, target):
        if Path(target).match("reports/line/report.html"):
            raise KeyboardInterrupt
        return real(source, target)

    Path("params.yaml").write_text("line: {label: second}\n")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        afterheat.run("line")
    assert "The plain slope" in Path("reports/line/report.html").read_text()
    afterheat.run("line")
    assert "The second slope" in Path("reports/line/report.html").read_text()


def damage(workspace):
    for file in workspace.path.glob("mlruns/**/arrays.npz"):
        file.write_text("half")


LOSSES = {
    "files": lambda workspace: shutil.rmtree(workspace.path / "mlruns"),
    "version": lambda workspace: workspace.client.delete_model_version("line", "1"),
    "alias": lambda workspace: workspace.client.delete_registered_model_alias("line", "champion"),
    "arrays": damage,
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("again", [afterheat.publish, lambda: afterheat.run("line")])
def test_running_again_mends_a_lost_champion(here, loss, again):
    LOSSES[loss](here)
    with pytest.raises(InputError, match="again"):
        afterheat.predict("line", "x.csv")
    again()
    assert afterheat.predict("line", "x.csv")["y"].item() == 6
    files = here.client.list_artifacts(here.runs()[-1].info.run_id)
    assert "report.html" in {file.path for file in files}


def test_a_data_frame_trains_a_model_that_answers_on_the_callers_index(here):
    frame = pd.DataFrame({"x": [2, 1], "y": [6, 3]}, index=["b", "a"])
    answer = afterheat.predict(afterheat.run("line", frame).model, frame[["x"]])
    assert answer["y"].to_dict() == {"b": 6, "a": 3}
