import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterheat.bias.model import tolerance_factor, upper_bound
from afterheat.bias.paper import gaussian
from afterheat.bias.paper.gaussian import (
    combined_z_score,
    correlation_between,
    covariance_factor,
    measurement_covariance,
    z_scores,
)


def problem(seed, cases=7, measured=5):
    rng = np.random.default_rng(seed)
    prior = np.cov(rng.normal(size=(cases, 30)))
    noise = measurement_covariance(
        rng.uniform(0.2, 1, measured), rng.integers(2, size=measured), 0.4
    )
    return prior, noise, rng.normal(size=measured)


@given(st.integers(0, 1000))
def test_mocaba_is_the_gaussian_update_in_information_form(seed):
    prior, noise, bias = problem(seed)
    seen = np.eye(5, 7)
    covariance = np.linalg.inv(np.linalg.inv(prior) + seen.T @ np.linalg.inv(noise) @ seen)
    mean, posterior = gaussian.mocaba_update(prior, noise, bias)
    assert posterior == pytest.approx(covariance)
    assert mean == pytest.approx(covariance @ seen.T @ np.linalg.solve(noise, bias))


@given(st.integers(0, 1000))
def test_leaving_one_out_equals_an_update_without_it(seed):
    prior, noise, bias = problem(seed, cases=5)
    noise = np.diag(np.diag(noise))
    mean, covariance = gaussian.mocaba_update(prior, noise[:4, :4], bias[:4])
    predicted, sd = gaussian.mocaba_leave_one_out(prior + noise, bias)
    assert predicted[4] == pytest.approx(mean[4])
    assert sd[4] ** 2 == pytest.approx(covariance[4, 4] + noise[4, 4])


def test_factors_give_numpys_covariance_and_correlation():
    draws = np.random.default_rng(0).normal(5, 1, (4, 50))
    factor = covariance_factor(draws)
    assert factor @ factor.T == pytest.approx(np.cov(draws))
    assert correlation_between(factor, factor) == pytest.approx(np.corrcoef(draws))


@pytest.mark.parametrize("rho", [0, 0.3, 1])
def test_combined_z_of_equally_correlated_scores(rho):
    sd = np.arange(1.0, 10)
    covariance = measurement_covariance(sd, ["one"] * 9, rho)
    assert z_scores(2 * sd, covariance) == pytest.approx(2)
    assert combined_z_score(2 * sd, covariance) == pytest.approx(2 * np.sqrt(9 / (1 + 8 * rho)))


def test_facilities_are_independent():
    covariance = measurement_covariance(np.ones(4), list("aabb"), 1.0)
    assert combined_z_score(np.ones(4), covariance) == pytest.approx(np.sqrt(2))


@pytest.mark.parametrize(("count", "tabulated"), [(10, 2.911), (20, 2.396), (50, 2.065)])
def test_the_bound_on_a_normal_sample_is_the_tabulated_tolerance_limit(count, tabulated):
    # The posterior of a sample with mean 0 and sd 1, under the reference prior.
    rng = np.random.default_rng(0)
    sd = np.sqrt((count - 1) / rng.chisquare(count - 1, 200_000))
    assert upper_bound(rng.normal(0, sd / np.sqrt(count)), sd) == pytest.approx(
        tabulated, abs=0.015
    )
    assert tolerance_factor(count) == pytest.approx(tabulated, abs=0.001)
