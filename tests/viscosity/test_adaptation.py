import numpy as np
import pandas as pd
import pytest

from afterheat import InputError, predict
from afterheat.core.statistics.intervals import rmse
from afterheat.core.tables import check_table
from afterheat.viscosity import ViscosityModel, curves, evaluation, oxide_effects, suggest
from afterheat.viscosity.comparison import predict_mixture
from afterheat.viscosity.data import own_measurements
from afterheat.viscosity.ensemble import adapted
from afterheat.viscosity.schemas import LOG_VISCOSITY, MEASUREMENTS

RANGES = pd.DataFrame(
    [
        ("SiO2", 40, 55),
        ("B2O3", 10, 18),
        ("Al2O3", 4, 9),
        ("Li2O", 1, 5),
        ("Na2O", 10, 18),
        ("Fe2O3", 5, 12),
    ],
    columns=["name", "low", "high"],
)


def measured(table):
    return own_measurements(check_table(table, MEASUREMENTS))


def adapted_to(model, table):
    return ViscosityModel(adapted(model.ensemble, measured(table), 0), "user", model.options)


@pytest.fixture(scope="module")
def mine(model, campaign, stored):
    return stored("viscosity", adapted_to(model, campaign.head(60)))


@pytest.mark.parametrize("alone", [False, True])
def test_a_dozen_glasses_predict_their_family_as_a_mixture_does_with_a_narrow_interval(
    model, campaign, alone
):
    known, unseen = measured(campaign.head(60)), measured(campaign.tail(90))
    ensemble = adapted(None if alone else model.ensemble, known, 0)
    scores = evaluation.scores(evaluation.predict_points(ensemble, unseen))
    assert scores["rmse"] < 1.15 * rmse(predict_mixture(known, unseen) - unseen.measured)
    assert scores["coverage"] >= 0.9
    assert scores["interval_width"] < 0.2


def test_one_glass_in_poise_does_not_spoil_the_rest(model, campaign):
    table = campaign.head(60).copy()
    table.loc[:4, "viscosity_Pa_s"] *= 10
    answers = evaluation.predict_points(
        adapted_to(model, table).ensemble, measured(campaign.tail(90))
    )
    assert evaluation.scores(answers)["rmse"] < 0.07


def test_far_from_the_users_glasses_the_model_answers_as_it_did(model, mine):
    soda_lime = model.example.iloc[1:]
    columns = [*evaluation.ANSWER, "pour_probability", "in_domain"]
    pd.testing.assert_frame_equal(
        predict(mine, soda_lime)[columns], predict(model, soda_lime)[columns]
    )


def test_the_correction_fades_with_no_jump_and_no_rising_curve(mine, campaign):
    ends = pd.concat([campaign.head(1), mine.example.tail(1)]).filter(regex="O").fillna(0)
    share = np.linspace(0, 1, 200)[:, None]
    path = pd.DataFrame(np.hstack([1 - share, share]) @ ends.to_numpy(), columns=ends.columns)
    answer = curves(mine, path.assign(basis="wt"), [500, 800, 1150, 1500])
    levels = answer[evaluation.ANSWER].to_numpy().reshape(200, 4, 3)
    assert (np.diff(levels[..., 0]) < 0).all()
    assert np.abs(np.diff(levels[:, 2], axis=0)).max() < 0.1


def test_an_effect_is_known_better_for_an_oxide_that_the_user_varied(mine, campaign):
    effects = oxide_effects(mine, campaign.head(1), ["Na2O", "K2O"])["effect_sd_log10"]
    assert 0 < effects.iloc[0] < effects.iloc[1]


def test_suggested_melts_lie_in_their_ranges_and_teach_more_than_random_ones(model):
    oxides, (low, high) = list(RANGES["name"]), RANGES[["low", "high"]].T.to_numpy()
    melts = suggest(model, 8, RANGES)
    np.testing.assert_allclose(melts[oxides].sum(axis=1), 100, atol=0.01)
    assert ((melts[oxides] >= low) & (melts[oxides] <= high)).all(axis=None)

    drawn = np.random.default_rng(0).uniform(low, high, (132, len(oxides)))
    drawn = pd.DataFrame(100 * drawn / drawn.sum(axis=1, keepdims=True), columns=oxides)

    def truth(table):
        level = table[oxides] @ [0.06, -0.02, 0.06, -0.2, -0.06, 0] - 0.5
        return table[oxides].assign(basis="wt", temperature_C=1150, **{LOG_VISCOSITY: level})

    def error(table):
        fitted = adapted_to(model, truth(table)).ensemble
        return evaluation.scores(evaluation.predict_points(fitted, measured(truth(drawn[32:]))))[
            "rmse"
        ]

    assert error(melts) < np.median([error(drawn[n : n + 8]) for n in range(0, 32, 8)])


def test_an_adapted_model_asks_for_the_oxide_that_it_has_not_seen_vary(mine):
    ranges = pd.concat(
        [RANGES, pd.DataFrame({"name": ["UO3", "CaO"], "low": [4, 0], "high": [6, 8]})]
    )
    assert suggest(mine, 1, ranges)["CaO"].item() > 4


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        (None, "--ranges"),
        (RANGES.head(3), "sum to 54 and 82"),
        (RANGES.replace("Li2O", "lithia"), "row 4, column name"),
        (RANGES.assign(low=RANGES["high"] + 1), "below the range's low end"),
    ],
)
def test_bad_ranges_are_refused(model, ranges, message):
    with pytest.raises(InputError, match=message):
        suggest(model, 3, ranges)
