import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from afterheat.core.errors import InputError
from afterheat.core.models import predict_table, save_model
from afterheat.viscosity.evaluation import ANSWER
from afterheat.viscosity.oxides import COMPONENTS
from afterheat.viscosity.schemas import LOG_VISCOSITY
from afterheat.viscosity.training import Stack


def width(answer):
    return (answer[ANSWER[2]] - answer[ANSWER[1]]).item()


def test_numpy_networks_equal_the_torch_ones():
    stack, inputs = Stack(3, [5, 8, 8, 2], seed=0), np.random.default_rng(0).normal(size=(300, 5))
    for parameter in stack.parameters():
        parameter.data.normal_(generator=torch.Generator().manual_seed(1))
    expected = stack(torch.tensor(inputs - 1, dtype=torch.float32)).detach()
    np.testing.assert_allclose(stack.frozen(np.ones(5))(inputs), expected, rtol=1e-4, atol=1e-4)


def test_both_models_survive_storage(result, stored):
    for model in (result.model.model, result.paper_model.model):
        again = predict_table(stored("viscosity", model), model.example)
        pd.testing.assert_frame_equal(again, predict_table(model, model.example))


def test_a_stored_model_needs_no_heavy_library(model, tmp_path):
    save_model(model, "viscosity", tmp_path)
    code = (
        "import sys, pathlib; from afterheat.core.models import *;"
        "m = load_model(pathlib.Path(sys.argv[1])); predict_table(m, m.example);"
        "print({'torch', 'sklearn', 'scipy', 'matplotlib', 'optuna'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True) == "set()\n"


def test_no_curve_rises_whatever_the_glass_or_its_anchor(model):
    rng = np.random.default_rng(0)
    glasses = pd.DataFrame(
        100 * rng.dirichlet(np.full(len(COMPONENTS), 0.02), 200), None, COMPONENTS
    )
    anchors = pd.DataFrame(
        {
            "anchor_temperature_C": rng.uniform(20, 3000, 100),
            "anchor_log10_viscosity_Pa_s": rng.uniform(-3, 16, 100),
        }
    )
    temperatures = pd.DataFrame({"temperature_C": np.linspace(20, 3000, 30), "basis": "wt"})
    answer = predict_table(model, glasses.join(anchors).merge(temperatures, how="cross"))
    assert np.isfinite(answer[[*ANSWER, "pour_probability"]]).all(axis=None)
    assert (np.diff(answer[LOG_VISCOSITY].to_numpy().reshape(200, 30)) <= 0).all()
    assert not answer["in_domain"].any()


def test_an_anchor_moves_and_narrows_the_curve(model, glass):
    before = predict_table(model, glass)
    measured = before[LOG_VISCOSITY].item() + 0.4
    after = predict_table(
        model, glass.assign(anchor_temperature_C=1150, anchor_viscosity_Pa_s=10**measured)
    )
    assert after[LOG_VISCOSITY].item() == pytest.approx(measured, abs=0.03)
    assert width(after) < width(before) / 2
    assert after["anchors_used"].item() == 1


def test_an_anchor_in_the_wrong_column_leaves_the_domain(model, glass):
    glasses = glass.iloc[[0, 0]].assign(
        anchor_temperature_C=1150, anchor_log10_viscosity_Pa_s=[0.8, 6.3]
    )
    assert list(predict_table(model, glasses)["in_domain"]) == [True, False]


def test_a_prediction_is_given_in_pascal_seconds_too(model, glass):
    answer = predict_table(model, glass.assign(viscosity_Pa_s=900.0))
    plain = answer[[name.removeprefix("log10_") for name in ANSWER]]
    np.testing.assert_allclose(np.log10(plain), answer[ANSWER])
    assert answer["viscosity_Pa_s_input"].item() == 900


def test_a_measured_column_is_no_anchor(model, glass):
    plain = predict_table(model, glass)[ANSWER]
    for measured in ({"viscosity_Pa_s": 900.0}, {LOG_VISCOSITY: 3.0}):
        pd.testing.assert_frame_equal(predict_table(model, glass.assign(**measured))[ANSWER], plain)


def test_bad_anchors_are_refused(model, result, glass):
    first = {"anchor_temperature_C": 1100, "anchor_viscosity_Pa_s": 5}
    with pytest.raises(InputError, match="needs both"):
        predict_table(model, glass.assign(anchor_viscosity_Pa_s=5))
    with pytest.raises(InputError, match="rise with temperature"):
        predict_table(
            model, glass.assign(**first, anchor2_temperature_C=1200, anchor2_viscosity_Pa_s=50)
        )
    with pytest.raises(InputError, match="default model"):
        predict_table(result.paper_model.model, glass.assign(**first))


def test_the_interval_holds_95_percent_of_the_probability(model, glass):
    _, lower, upper = predict_table(model, glass)[ANSWER].iloc[0]
    window = {"window_low_Pa_s": 10**lower, "window_high_Pa_s": 10**upper}
    assert predict_table(model, glass, **window)["pour_probability"].item() == pytest.approx(0.95)


def test_an_oxide_that_the_data_lack_acts_as_its_relative_and_only_as_a_trace(model):
    def with_oxide(name, amount):
        row = {"SiO2": 60 - amount, "B2O3": 15, "Na2O": 20, "Al2O3": 5, name: amount}
        return predict_table(model, pd.DataFrame([row]).assign(basis="mol", temperature_C=1150))

    trace, relative = with_oxide("Am2O3", 0.3), with_oxide("Nd2O3", 0.3)[LOG_VISCOSITY].item()
    assert trace[LOG_VISCOSITY].item() == pytest.approx(relative, abs=0.01)
    assert trace["in_domain"].item()
    assert not with_oxide("Am2O3", 3)["in_domain"].item()
