import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from afterheat.bias.casks import cask_totals
from afterheat.bias.comparison import moments_of_others
from afterheat.core.models import predict_table


def test_the_default_study_is_labelled_simulated_and_scored_on_truth(simulated):
    assert simulated.origin == "simulated" and "simulated" in simulated.answer
    assert simulated.metrics["truth_bound_coverage"] > 0.8
    assert len(simulated.predictions) == simulated.metrics["measurements"] == 45


def test_uncertainties_are_of_the_papers_size(simulated):
    # Shama et al. (2023), section 5.2: about 2% from design, under 1% from nuclear data.
    assert 1.2 < simulated.metrics["design_sd_pct"] < 2.8
    assert 0.2 < simulated.metrics["nuclear_data_sd_pct"] < 1.2


def test_a_simulated_model_bounds_real_fuel_only_when_asked(simulated, stored):
    for candidate in (simulated.model, simulated.paper_model):
        model = stored("bias", candidate.model)
        plain = predict_table(model, model.example).iloc[0]
        asked = predict_table(model, model.example, allow_simulated=True).iloc[0]
        assert plain["in_domain"] and np.isnan(plain["decay_heat_bound_W"])
        assert plain["trained_on"] == "simulated" and "allow_simulated" in plain["note"]
        assert asked["decay_heat_bound_W"] > asked["decay_heat_W"] > 400
    cask = cask_totals(simulated.model.model, model.example.assign(cask_id="K"), 450)
    assert cask[["decay_heat_bound_W", "meets_limit", "wait_years"]].isna().all(axis=None)


def test_every_method_finds_a_plain_bias(heat_result):
    scores = {method.name: method.metrics["rmse"] for method in heat_result.methods}
    assert min(scores, key=scores.get) == "default"
    assert max(scores["paper's forest"], scores["MOCABA"]) < scores["no correction"]
    assert heat_result.metrics["coverage"] > 0.88


def test_neither_the_order_of_rows_nor_a_users_estimator_changes_a_result(
    run_on, heat_result, heat_table, heat_samples
):
    again = run_on(
        heat_table.iloc[::-1],
        "bias.hierarchical.draws=150",
        samples=heat_samples,
        methods={"your line": LinearRegression()},
    )
    assert {name: again.metrics[name] for name in heat_result.metrics} == pytest.approx(
        heat_result.metrics
    )
    held_out = again.held_out.groupby("method")
    line, default = (held_out.get_group(name) for name in ("your line", "default"))
    assert list(line["fold"]) == list(default["fold"])
    assert again.metrics["your_line_rmse"] < 0.6 * again.metrics["no_correction_rmse"]
    assert line["observed"].between(line["lower"], line["upper"]).mean() > 0.85
    assert list(again.predictions["assembly_id"]) == list(heat_table["assembly_id"])[::-1]


@pytest.mark.parametrize("drop", [False, True])
def test_an_outlier_needs_both_codes_and_stays_unless_dropped(
    run_on, heat_table, heat_samples, drop
):
    table = heat_table.assign(second_calculated_W=heat_table["calculated_W"] + 1)
    table.loc[1, "measured_W"] -= 60
    table.loc[10, "calculated_W"] += 60
    result = run_on(table, f"bias.outliers.drop={drop}", samples=heat_samples)
    assert list(result.predictions.query("outlier")["assembly_id"]) == ["M002"]
    assert ("M002" in result.model.model.names) != drop
    metrics, topics = result.metrics, {topic.title: topic for topic in result.topics}
    without = topics["Without the outliers"]
    rmse = without.table.set_index("Method").at["default", "RMSE (W)"]
    assert rmse == metrics["rmse_without_outliers"]
    assert f"RMSE {rmse:.3g} W" in without.figure.axes[0].get_title()
    assert not any("RMSE" in name for name in topics["The paper's measures"].table)
    assert metrics["rmse_without_outliers"] < metrics["rmse"]
    assert (
        metrics["forest_resampled_r2_eq14_without_outliers"]
        > metrics["forest_resampled_r2_without_outliers"]
    )


def test_plain_means_leave_the_whole_assembly_out():
    mean, _ = moments_of_others(np.array([1.0, 3, 5, 9]), np.array([0, 0, 1, 2]))
    assert mean == pytest.approx([7, 7, 13 / 3, 3])
