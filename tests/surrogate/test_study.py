from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from afterheat.core.errors import AfterheatWarning, InputError
from afterheat.core.models import predict_table
from afterheat.surrogate import study
from afterheat.surrogate.paper.analyses import speed_up
from afterheat.surrogate.paper.network import fit_relu_net

COLUMNS = ("surrogate.inputs=[a,b]", "surrogate.outputs=[y,fixed]")


def table(rows):
    frame = pd.DataFrame(np.random.default_rng(0).random((rows, 2)), columns=["a", "b"])
    return frame.assign(y=np.sin(4 * frame["a"]) + frame["b"], fixed=3.0)


@pytest.fixture
def run(quick_job, tmp_path):
    def on(frame, *overrides):
        frame.to_csv(tmp_path / "runs.csv", index=False)
        return study.run(quick_job("surrogate", *overrides, data=tmp_path / "runs.csv"))

    return on


def test_the_emulator_beats_the_net_and_the_baseline(result):
    metrics = result.metrics
    assert metrics["mse"] < min(metrics["paper_mse"], metrics["baseline_mse"]) / 10
    assert metrics["relative_sd_gap_pct"] < metrics["paper_relative_sd_gap_pct"]
    assert result.origin == "simulated"


def test_a_users_table_leaves_a_model_of_it(run):
    result = run(pd.concat([table(50)] * 2), *COLUMNS)
    row = predict_table(result.model.model, pd.DataFrame({"a": [0.5], "b": [0.5]})).iloc[0]
    assert row["y"] == pytest.approx(np.sin(2) + 0.5, abs=1e-3)
    assert (row["fixed"], row["trained_on"]) == (3.0, "user")
    assert (result.metrics["training_rows"], result.metrics["test_rows"]) == (40, 10)


def test_an_input_keeps_the_unit_that_it_was_trained_in(run):
    model = run(table(30).rename(columns={"a": "a (m)"}), *COLUMNS).model.model
    metres, millimetres = (
        predict_table(model, pd.DataFrame({name: [value], "b": 0.5}))["y"].item()
        for name, value in (("a (m)", 0.5), ("a (mm)", 500))
    )
    assert millimetres == pytest.approx(metres)


def test_a_users_estimator_is_compared_on_the_same_rows(quick_job, tmp_path):
    table(50).to_csv(tmp_path / "runs.csv", index=False)
    job = quick_job("surrogate", *COLUMNS, data=tmp_path / "runs.csv")
    job.own_methods = {"ridge": Ridge()}
    result = study.run(job)
    errors = {method.name: method.metrics["mse"] for method in result.methods}
    assert errors["default"] == result.metrics["mse"] < errors["ridge"] < 1
    assert result.held_out.groupby("method").size().to_dict() == dict.fromkeys(errors, 10)


@pytest.mark.parametrize("name", ["blank", "marked"])
def test_failed_runs_are_named_and_left_out(quick_job, name):
    columns = ("surrogate.inputs=[a,b]", "surrogate.outputs=[z]")
    path = Path(__file__).with_name("cases") / f"failed_runs_{name}.csv"
    with pytest.warns(AfterheatWarning) as caught:
        result = study.run(quick_job("surrogate", *columns, data=path))
    assert any("rows 7, 19, 42." in str(warning.message) for warning in caught)
    assert (result.predictions["z"] - result.predictions["z_input"]).abs().max() < 0.01
    answer = predict_table(result.model.model, pd.read_csv(path)).query("z_input > 0")
    assert (answer["z"] - answer["z_input"]).abs().max() < 0.01


def time_steps(runs, seed):
    """Twelve steps of each run. Runs differ by more than their first input shows."""
    rng = np.random.default_rng(seed)
    run = np.repeat(np.arange(runs), 12)
    a, b = rng.random(runs)[run], np.tile(np.linspace(0, 1, 12), runs)
    y = a + b**2 + 0.05 * rng.normal(size=runs)[run]
    return pd.DataFrame(
        {"source": [f"case{n}.h5" for n in run], "a": a, "b": b, "y": y, "fixed": 3}
    )


def test_steps_of_one_run_are_held_out_together_and_intervals_are_for_new_runs(run):
    result = run(time_steps(30, seed=0), *COLUMNS)
    assert result.predictions.groupby("a").size().tolist() == [12] * 6
    new = predict_table(result.model.model, time_steps(300, seed=1))
    assert new["y_input"].between(new["y_lower"], new["y_upper"]).mean() > 0.88


@pytest.mark.parametrize(
    ("frame", "overrides", "message"),
    [
        (time_steps(4, seed=0), (*COLUMNS, "surrogate.run_column=source"), "4 run.* too few"),
        (table(3), COLUMNS, "3 distinct"),
        (pd.concat([table(10)] * 10), COLUMNS, "10 distinct"),
        (table(50), (), "Name the table's columns"),
        (table(50), (COLUMNS[0], "surrogate.outputs=[a]"), "named twice"),
        (table(50), (COLUMNS[0], "surrogate.outputs=[fixed]"), "every output is constant"),
        (table(50).assign(y=np.nan), COLUMNS, "column y: no row has a value"),
    ],
)
def test_unusable_tables_are_refused(run, frame, overrides, message):
    with pytest.raises(InputError, match=message):
        run(frame, *overrides)


def test_the_relu_net_predicts_in_the_tables_units(settings):
    x = np.random.default_rng(0).uniform([1000, 0], [2000, 1e-3], (200, 2))
    y = x @ [[1.0], [1e6]] + 5000
    params = {"layers": 2, "neurons": 30, "learning_rate": 0.01, "batch_size": 64}
    net, curves = fit_relu_net(x, y, params, settings.net, seed=0)
    assert (
        np.square(net.predict(x) - y).mean() / y.var() < 3 * min(curves["validation_loss"]) < 0.01
    )


def test_the_speed_up_is_the_papers():
    """Albà et al. (2023), section 3.2: just over ten for 5,072 runs."""
    assert speed_up(5072, 58, 105, 5e-4, 500) == pytest.approx(10.1, abs=0.05)
