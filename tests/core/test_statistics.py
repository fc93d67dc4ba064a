import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from afterheat.core.errors import InputError
from afterheat.core.statistics.held_out import group_folds, rmse_gap, rmse_of, rmse_ratio
from afterheat.core.statistics.intervals import (
    cluster_bootstrap,
    conformal_quantile,
    interval_metrics,
    rmse,
    student_half_width,
    wilson_interval,
)


def test_interval_score_by_hand():
    scores = interval_metrics([0, 3], [-1, 0], [1, 2])
    assert scores == pytest.approx({"coverage": 0.5, "interval_width": 2, "interval_score": 22})


def test_conformal_rank_and_too_few_scores():
    assert conformal_quantile(np.arange(1, 100)) == 95
    assert conformal_quantile(np.arange(1, 20)) == 19
    assert conformal_quantile(np.arange(1, 19)) == np.inf


@pytest.mark.parametrize(("hits", "trials"), [(0, 10), (190, 200), (7, 7)])
def test_wilson_agrees_with_scipy(hits, trials):
    expected = stats.binomtest(hits, trials).proportion_ci(method="wilson")
    assert wilson_interval(hits, trials) == pytest.approx(tuple(expected), abs=1e-12)


def test_repeats_within_a_group_do_not_narrow_the_bootstrap():
    means = np.random.default_rng(0).normal(size=100)
    values, groups = np.repeat(means, 9), np.repeat(np.arange(100), 9)
    lower, upper = cluster_bootstrap(lambda rows: values[rows].mean(), groups, seed=0)
    assert upper - lower == pytest.approx(2 * 1.96 * stats.sem(means), rel=0.1)


@given(st.lists(st.sampled_from("abcdefgh")), st.integers(0, 99))
def test_groups_stay_whole_whatever_the_row_order(groups, seed):
    groups = [*groups, "x", "y", "z"]
    folds = group_folds(groups, 3, seed)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == {0, 1, 2}
    assert group_folds(groups[::-1], 3, seed).tolist() == folds[::-1].tolist()


def test_too_few_groups():
    with pytest.raises(InputError, match="at least 5 groups"):
        group_folds(["a", "a", "b"], 5, 0)


def test_paired_errors_are_resampled_together_and_by_whole_groups():
    rng = np.random.default_rng(0)
    groups = rng.integers(30, size=200)
    errors = rng.normal(size=30)[groups]
    assert rmse_ratio(errors, 2 * errors, groups, 0) == pytest.approx((0.5, 0.5, 0.5))
    own = rmse_of(errors, groups, 0)
    assert rmse_gap(errors, 0 * errors, groups, 0) == pytest.approx(own)
    plainly = cluster_bootstrap(lambda rows: rmse(errors[rows]), groups, 0)
    assert own == pytest.approx((rmse(errors), *plainly))


def test_students_half_width_covers_a_new_error():
    errors = np.random.default_rng(0).normal(size=(5, 20_000))
    covered = np.abs(errors[0]) <= student_half_width(errors[1:])
    assert covered.mean() == pytest.approx(0.95, abs=0.005)
