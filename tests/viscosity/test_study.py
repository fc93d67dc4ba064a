import numpy as np
import pytest
from sklearn.linear_model import Ridge

from afterheat.core.errors import InputError
from afterheat.core.models import predict_table, save_model
from afterheat.core.statistics.intervals import rmse
from afterheat.viscosity import study
from afterheat.viscosity.evaluation import MEASURED

SMALLEST = "viscosity.sciglass_share=0.1", "viscosity.search.trials=1"


@pytest.fixture
def run_on(quick_job, tmp_path):
    def run(table, *overrides, own_methods=()):
        table.to_csv(tmp_path / "mine.csv", index=False)
        job = quick_job("viscosity", *overrides, data=tmp_path / "mine.csv")
        job.own_methods = dict(own_methods)
        return study.run(job)

    return run


def errors(result):
    return {method.name: method.metrics["rmse"] for method in result.methods}


def test_the_default_beats_the_paper_and_is_calibrated(result):
    assert min(errors(result), key=errors(result).get) == "default"
    assert 0.9 <= result.metrics["all_points_coverage"] <= 0.99
    assert result.metrics["anchored_rmse"] < result.metrics["rmse"]
    assert result.metrics["domain_acceptance"] >= 0.9
    assert result.metrics["domain_rejection"] >= 0.95
    assert result.origin == "measured"


def test_a_metrics_name_means_the_same_in_the_run_and_its_methods(result):
    default = next(method for method in result.methods if method.name == "default")
    assert default.metrics.items() <= result.metrics.items()
    rows = result.held_out.query("method == 'default'")
    assert rmse(rows["predicted"] - rows["observed"]) == pytest.approx(result.metrics["rmse"])
    assert (result.held_out.groupby("group")["fold"].nunique() == 1).all()


@pytest.fixture
def folder_of(tmp_path):
    def save(model):
        save_model(model, "viscosity", tmp_path / "artifacts" / "model")
        (tmp_path / "MLmodel").touch()
        return f"viscosity.adaptation.model={tmp_path}"

    return save


def test_a_stored_model_is_adapted_without_training_and_only_once(
    run_on, folder_of, model, campaign, monkeypatch
):
    monkeypatch.delattr("afterheat.viscosity.fitting.fit_ensemble")
    result = run_on(campaign.head(60), folder_of(model), own_methods={"ridge": Ridge(1e-4)})
    mine = result.model.model
    np.testing.assert_array_equal(
        mine.ensemble.curve_networks.linear, model.ensemble.curve_networks.linear
    )
    assert errors(result)["default"] < errors(result)["ridge"] < 0.2
    assert result.metrics["interval_width"] < 0.3
    with pytest.raises(InputError, match="already holds"):
        run_on(campaign, folder_of(mine))


@pytest.mark.parametrize("most_adapted", [200, 0])
def test_own_glasses_join_sciglass_and_are_scored_alone(run_on, campaign, most_adapted):
    offset = campaign.assign(viscosity_Pa_s=10 * campaign["viscosity_Pa_s"])
    result = run_on(offset, f"viscosity.adaptation.most_glasses={most_adapted}", *SMALLEST)
    measured = np.log10(offset["viscosity_Pa_s"])
    np.testing.assert_allclose(result.predictions[MEASURED], measured, atol=1e-4)
    assert errors(result)["default"] < errors(result)["SciGlass alone"] / 2
    assert "Check your units" in result.answer
    model = result.model.model
    answer = predict_table(model, model.example)
    assert answer["in_domain"].iloc[1]
    assert set(answer["trained_on"]) == {"user"}


def test_own_glasses_alone_repeat_and_know_their_limits(run_on, campaign):
    result = run_on(campaign, "viscosity.base=none")
    assert result.metrics == run_on(campaign, "viscosity.base=none").metrics
    assert result.metrics["rmse"] < 0.15
    model = result.model.model
    assert predict_table(model, campaign)["in_domain"].all()
    assert not predict_table(model, model.example)["in_domain"].iloc[1]
    assert not predict_table(model, campaign.assign(temperature_C=700))["in_domain"].any()


def test_many_glasses_alone_train_networks_with_one_search(run_on, campaign):
    result = run_on(campaign, "viscosity.base=none", "viscosity.adaptation.most_glasses=0")
    assert result.model.model.ensemble.pnnl_blend is None
    assert result.metrics["rmse"] < 0.15


def test_ten_unnamed_glasses_at_one_temperature_are_enough(run_on, campaign):
    table = campaign[campaign["temperature_C"] == 1100].head(10).drop(columns="glass_id")
    metrics = run_on(table, "viscosity.base=none").metrics
    assert np.isfinite(list(metrics.values())).all()
    assert "anchored_rmse" not in metrics


def test_too_little_data_is_refused(run_on, quick_job, campaign):
    with pytest.raises(InputError, match=r"has 3 distinct glass.*anchor"):
        run_on(campaign.head(15))
    with pytest.raises(InputError, match="--data"):
        study.run(quick_job("viscosity", "viscosity.base=none"))
