import io

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from afterheat.cli.viscosity import glass as commands
from afterheat.core.errors import InputError
from afterheat.core.models import predict_table, save_model
from afterheat.viscosity import tools
from afterheat.viscosity.schemas import LOG_VISCOSITY


def test_temperature_at_inverts_the_curve_of_an_anchored_glass(model, glass):
    glass = glass.assign(anchor_temperature_C=1100, anchor_viscosity_Pa_s=20)
    found = tools.temperature_at(model, glass, [20, 1e6, 0.001]).reset_index()
    assert found["temperature_C"][0] == pytest.approx(1100, abs=10)
    assert (
        found["temperature_C_lower"][1]
        < found["temperature_C"][1]
        < found["temperature_C_upper"][1]
    )
    assert list(found["temperature_C"].isna()) == [False, False, True]
    assert not found["in_domain"][2]
    back = tools.curves(model, glass, found["temperature_C"][:2].to_numpy())
    np.testing.assert_allclose(back[LOG_VISCOSITY], np.log10([20, 1e6]))


def test_vft_coefficients_give_the_curve_back(model, glass):
    celsius = np.linspace(950, 1250, 7)
    vft = tools.vft_coefficients(model, glass, (950, 1250)).iloc[0]
    rebuilt = vft["vft_A_log10_Pa_s"] + vft["vft_B_K"] / (celsius - vft["vft_T0_C"])
    np.testing.assert_allclose(
        rebuilt, tools.curves(model, glass, celsius)[LOG_VISCOSITY], atol=0.005
    )


def test_the_default_vft_range_holds_the_pouring_window(model, glass):
    hottest = tools.temperature_at(model, glass, [2])["temperature_C"].item()
    assert tools.vft_coefficients(model, glass)["vft_to_C"].item() > hottest


@pytest.mark.parametrize(
    ("tool", "arguments", "times"),
    [
        (tools.pouring_probability, (), 1),
        (tools.vft_coefficients, (), 1),
        (tools.temperature_at, ([5],), 1),
        (tools.curves, ([1000, 1100],), 2),
        (tools.oxide_effects, (["Li2O", "Na2O"],), 2),
    ],
)
def test_answers_are_on_the_callers_index(model, tool, arguments, times):
    glasses = model.example.set_axis([7, 0])
    answer = tool(model, glasses, *arguments)
    assert list(answer.index) == list(np.repeat([7, 0], times))
    alone = tool(model, glasses.loc[[0]], *arguments)
    pd.testing.assert_frame_equal(answer.loc[[0]], alone, rtol=1e-3)


def test_an_effect_is_the_difference_of_two_predictions(model):
    def level(**oxides):
        table = pd.DataFrame([oxides]).assign(basis="wt", temperature_C=1200)
        return table, predict_table(model, table)[LOG_VISCOSITY].item()

    table, before = level(SiO2=60, B2O3=20, Na2O=20)
    effects = tools.oxide_effects(model, table, ["na2o", "Li2O"], step_pct=4)
    expected = [level(SiO2=57, B2O3=19, Na2O=24), level(SiO2=57.6, B2O3=19.2, Na2O=19.2, Li2O=4)]
    np.testing.assert_allclose(
        effects["effect_log10"], [y - before for _, y in expected], atol=1e-4
    )
    assert tools.oxide_effects(model, table, ["Li2O"], step_pct=-1)["effect_log10"].isna().all()


def test_silica_stiffens_and_lithia_thins_a_borosilicate(model, glass):
    effect = tools.oxide_effects(model, glass).set_index("oxide")["effect_log10"]
    assert effect["Li2O"] < effect["Na2O"] < 0 < effect["SiO2"]


def test_adjoining_windows_add_up(model, glass):
    low, high, both = (
        tools.pouring_probability(model, glass, window)["pour_probability"].item()
        for window in ((1, 4), (4, 30), (1, 30))
    )
    assert 0 < low < both
    assert low + high == pytest.approx(both)


def test_bad_questions_are_refused(model, result, glass):
    for ask, message in [
        (lambda: tools.curves(model, glass, [5000]), "between 20 and 3000"),
        (lambda: tools.temperature_at(model, glass, [-1]), "A viscosity"),
        (lambda: tools.vft_coefficients(model, glass, (1200, 900)), "end"),
        (lambda: tools.oxide_effects(model, glass, ["Li20"]), "Li2O"),
        (lambda: tools.pouring_probability(model, glass, (8, 2)), "window"),
        (lambda: tools.vft_coefficients(result.paper_model.model, glass), "default kind"),
    ]:
        with pytest.raises(InputError, match=message):
            ask()


@pytest.mark.parametrize(
    ("words", "column", "rows"),
    [
        ("curve --from 1000 --to 1200 --step 100", LOG_VISCOSITY, 6),
        ("temperature --viscosity 5 --viscosity 100", "temperature_C_upper", 4),
        ("vft --between 950 1250", "vft_B_K", 2),
        ("effects --oxide Li2O", "effect_log10", 2),
        ("pour --window 2 10", "pour_probability", 2),
    ],
)
def test_commands(model, tmp_path, words, column, rows):
    save_model(model, "viscosity", tmp_path / "artifacts" / "model")
    (tmp_path / "MLmodel").touch()
    model.example.to_csv(tmp_path / "glasses.csv", index=False)
    outcome = CliRunner().invoke(
        commands,
        [*words.split(), str(tmp_path), str(tmp_path / "glasses.csv")],
        catch_exceptions=False,
    )
    assert pd.read_csv(io.StringIO(outcome.stdout))[column].notna().sum() == rows
