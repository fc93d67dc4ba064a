import numpy as np
import pandas as pd
import pytest

from afterheat.bram.paper_selection import pair_scores, select_ratios
from afterheat.bram.surrogates import GAUSSIAN_PROCESS, score_surrogates
from afterheat.core.errors import InputError
from afterheat.core.models import predict_table
from tests.bram.conftest import toy_grams


def table(burnup, years):
    return pd.DataFrame({"burnup_MWd_kgU": burnup, "cooling_years": years})


def test_a_stored_surrogate_matches_the_closed_form(surrogate, stored):
    rng = np.random.default_rng(0)
    burnup, years = rng.uniform(0.01, 3, 200), rng.uniform(0, 60, 200)
    found = predict_table(stored("bram", surrogate), table(burnup, years))
    for name, grams in toy_grams(burnup, years).items():
        assert found[f"{name}_g_tU"].to_numpy() == pytest.approx(grams, rel=5e-3)
    assert found["in_domain"].all() and (found["Pu_g_tU_lower"] < found["Pu_g_tU_upper"]).all()


def test_beyond_the_table_rows_are_flagged_and_intervals_widen(surrogate):
    burnup, years = np.array([5.0, 0.003, 1.0]), np.array([10.0, 10.0, 90.0])
    found, truth = predict_table(surrogate, table(burnup, years)), toy_grams(burnup, years)
    assert not found["in_domain"].any()
    assert (found["Eu155_g_tU_lower"] < truth["Eu155"]).all()
    assert (truth["Eu155"] < found["Eu155_g_tU_upper"]).all()
    assert np.isfinite(predict_table(surrogate, table([0, 200], [1e6, 0])).filter(like="g_tU")).all(
        axis=None
    )


def test_burnup_in_the_wrong_unit_is_refused(surrogate):
    with pytest.raises(InputError, match="MWd/tU"):
        predict_table(surrogate, table([300.0], [5.0]))


def test_whole_burnups_are_held_out_and_the_process_beats_the_baselines(training):
    burnups = training.inputs[:, 0]
    assert not set(burnups[training.held_out]) & set(burnups[~training.held_out])
    scores = score_surrogates(training).query("cooling == 'all'").set_index("method")
    assert scores["rmse_pct"].idxmin() == GAUSSIAN_PROCESS


def test_a_pair_is_scored_by_its_worse_marginal():
    axis = np.linspace(1, 3, 150)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    z = (grid[:, [0, 1, 0]] - 2) / [0.1, 0.2, 0.1]
    scores = pair_scores(z, grid, np.zeros(2))
    assert scores[0, 1] == pytest.approx(0.2 / 2, rel=1e-3)
    assert scores[0, 2] == pytest.approx(axis.std() / 2, rel=1e-3)


def test_the_selection_finds_the_clock(surrogate):
    best = select_ratios(surrogate, np.array([[0.1, 1.0], [5.0, 30.0]]), 0.05, seed=0)
    assert best[["first", "second"]].eq("Eu-153/Eu-155").any(axis=1).mean() > 0.9
