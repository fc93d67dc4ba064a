import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from afterheat.core.errors import AfterheatWarning, InputError
from afterheat.core.models import predict_table
from afterheat.leakage import study
from afterheat.leakage.data import ARCHIVE_FILE
from afterheat.leakage.faults import FAULTS
from afterheat.leakage.schemas import LINEAR_LOWER, LINEAR_UPPER, RATE

FACTS = {"free_volume_m3": 50_000, "limit_Nm3_h": 5}
SET_FACTS = [f"leakage.{name}={value}" for name, value in FACTS.items()]


@pytest.fixture(scope="module")
def result(quick_job):
    job = quick_job("leakage")
    job.own_methods = {"ridge": Ridge()}
    return study.run(job)


@pytest.fixture(scope="module")
def archive(quick_job):
    """The simulated start-ups as a plant would have them: no names, no truth."""
    table = pd.read_parquet(quick_job("leakage").default_data() / ARCHIVE_FILE)
    return table.drop(columns=["startup", "true_leak_rate_Nm3_h", *FACTS])


def test_the_study_scores_every_method_and_says_that_it_is_simulated(result):
    names = {method.name for method in result.methods}
    assert names >= {"default", "plant's method", "paper CNN", "paper ANN", "paper SVR", "ridge"}
    assert result.origin == "simulated"
    assert "simulation only" in result.answer
    assert result.metrics["rmse_day_10"] < result.metrics["rmse_day_1"]
    assert np.isfinite(list(result.metrics.values())).all()


def test_every_learner_is_scored_on_the_same_days(result):
    held_out = result.held_out.groupby("method")
    assert (
        held_out.size().to_dict().items() >= {"default": 30, "ridge": 30, "paper CNN": 30}.items()
    )
    for method in result.methods:
        if method.name != "plant's method":
            rows = held_out.get_group(method.name)
            squares = (rows["predicted"] - rows["observed"]) ** 2
            assert method.metrics["rmse_days_1_to_5"] == pytest.approx(squares.mean() ** 0.5)


def test_the_study_reports_on_every_fault(result):
    (table,) = (topic.table for topic in result.topics if "assumptions fail" in topic.title)
    assert table["Fault"].tolist() == list(FAULTS)
    assert table["Called below"].sum() == 0
    assert table.set_index("Fault").loc["frozen gauge", "Faulty instrument named"] == 1


def test_both_models_answer_alike_after_storage(result, stored):
    log = result.files["simulated_log.csv"]
    for candidate in (result.model, result.paper_model):
        model = stored("leakage", candidate.model)
        days = predict_table(model, log, **FACTS)
        pd.testing.assert_frame_equal(days, predict_table(candidate.model, log, **FACTS))
        assert days["day"].tolist() == list(range(1, 11))
        assert len(predict_table(model, model.example)) == 1
        with pytest.raises(InputError, match="free_volume_m3 is required"):
            predict_table(model, log)


def test_the_simulated_plant_is_not_remembered(result):
    assert result.model.model.memory is None


def test_a_users_archive_is_remembered_for_that_plant_only(
    quick_job, archive, result, stored, tmp_path
):
    archive.to_parquet(tmp_path / "archive.parquet")
    own = study.run(quick_job("leakage", *SET_FACTS, data=tmp_path / "archive.parquet"))
    model, log = stored("leakage", own.model.model), result.files["simulated_log.csv"]

    def width(**options):
        day = predict_table(model, log, **options).iloc[0]
        return day[LINEAR_UPPER] - day[LINEAR_LOWER]

    assert own.origin == "user"
    assert own.predictions["startup"].nunique() == 3
    with pytest.warns(AfterheatWarning, match="earlier cycles are not used.*not 51000"):
        assert width() < width(free_volume_m3=51_000) / 2
    assert width(free_volume_m3=50_001) == pytest.approx(width(), rel=0.01)
    with pytest.warns(AfterheatWarning, match="do not share the columns temperature_C_22"):
        assert not predict_table(model, log.drop(columns="temperature_C_22"))["history_used"].any()
    for name, value in {"free_volume_m3": 70_000, "limit_Nm3_h": 2}.items():
        with pytest.raises(InputError, match=f"column {name}: the log gives {value}"):
            predict_table(model, log.assign(**{name: value}))
    assert len(predict_table(model, log.assign(limit_Nm3_h=2), limit_Nm3_h=2)) == 10
    with pytest.raises(InputError, match="needs 22 weights"):
        width(volume_weights=[1, 2])


def test_one_start_up_is_too_few_to_train_on(quick_job, archive, tmp_path):
    archive[:300].to_csv(tmp_path / "one.csv", index=False)
    with pytest.raises(InputError, match="holds 1 start-up"):
        study.run(quick_job("leakage", *SET_FACTS, data=tmp_path / "one.csv"))


def test_the_command_writes_days_events_and_a_figure(simulated, tmp_path):
    simulated(1.0, days=20).to_csv(tmp_path / "unit 1.csv", index=False)
    code = "from afterheat.cli.main import main; main()"
    words = ["leak-rate", "unit 1.csv", *(word for fact in SET_FACTS for word in ("--set", fact))]
    done = subprocess.run(
        [sys.executable, "-c", code, *words], cwd=tmp_path, capture_output=True, text=True
    )
    folder = tmp_path / "reports" / "leak-rate-unit 1"
    assert pd.read_csv(io.StringIO(done.stdout))[RATE].iloc[-1] == pytest.approx(1, abs=0.7)
    assert "has not lately held +10 hPa" in done.stderr
    assert "venting" in pd.read_csv(folder / "events.csv")["kind"].tolist()
    assert (folder / "leak_rate.png").read_bytes().startswith(b"\x89PNG")
