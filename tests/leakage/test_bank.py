import numpy as np
import pytest
from scipy.stats import multivariate_normal

from afterheat.leakage import bank as kalman
from afterheat.leakage.bank import Bank, Branch, Point, branched
from afterheat.leakage.hypotheses import SPREADS_NM3_H, first_bank, parasitic_prior

NM3_PER_K = 150.0


def leak_moments(bank):
    mean, covariance = bank.mean_and_covariance()
    return mean[kalman.LEAK], covariance[kalman.LEAK, kalman.LEAK]


def test_a_filter_equals_generalised_least_squares(plant):
    model = np.ravel_multi_index((3, 3, 3, 0, 1, 0), kalman.GRID)
    every = first_bank(plant.estimator, NM3_PER_K)
    bank = Bank(**{name: values[..., [model]] for name, values in vars(every).items()})
    fast, slow, wander = bank.error_variances(NM3_PER_K)[:, 0]
    hours = 2.0 * np.arange(60)
    exposure = -0.6 * hours + 0.004 * hours**2
    lag = np.abs(hours[:, None] - hours)
    summed = 2.0 * np.tri(60, k=-1)
    design = np.column_stack([hours, -exposure])
    covariance = (
        fast * np.exp(-lag / kalman.FAST_HOURS)
        + slow * np.exp(-lag / kalman.SLOW_HOURS)
        + summed @ (wander * np.exp(-lag / kalman.WANDER_HOURS[0])) @ summed.T
        + 4 * np.eye(60)
    )
    balance = np.random.default_rng(0).multivariate_normal(design @ [1.5, 3], covariance)

    observation = np.isin(np.arange(kalman.STATES), [kalman.LEVEL, kalman.FAST, kalman.SLOW]) * 1.0
    start = bank.log_weight[0]
    for hour, value, step in zip(hours, balance, np.diff(exposure, prepend=0), strict=True):
        point = Point(
            hour, 2.0, value, 4.0, *np.full((2, 3), step), 0.0, 0.0, 0.0, observation, 0.0
        )
        if hour == 0:
            bank.anchor(point)
        else:
            bank.advance(point, NM3_PER_K)
            bank.observe(point, np.array([False]))

    # Differences remove the unknown level.
    y, x, noise = np.diff(balance), np.diff(design, axis=0), np.diff(np.diff(covariance), axis=0)
    prior = np.diag([plant.estimator.parasitic_sd_Nm3_h, plant.estimator.leak_sd_Nm3_h]) ** 2
    posterior = np.linalg.inv(x.T @ np.linalg.solve(noise, x) + np.linalg.inv(prior))
    mean = posterior @ x.T @ np.linalg.solve(noise, y)
    evidence = multivariate_normal(cov=noise + x @ prior @ x.T).logpdf(y)
    assert leak_moments(bank) == pytest.approx((mean[1], posterior[1, 1]))
    assert bank.log_weight[0] - start == pytest.approx(evidence + 59 * np.log(2 * np.pi) / 2)


def test_merging_keeps_the_mean_and_variance(plant):
    bank = first_bank(plant.estimator, NM3_PER_K)
    bank.mean[:] = np.random.default_rng(0).normal(5, 30, bank.mean.shape)
    merged = branched(bank, [Branch(1.0, bank.model % 3, 0, 0)], 10, np.array([False]))
    assert len(merged.model) == 3
    assert leak_moments(merged) == pytest.approx(leak_moments(bank))


def test_without_cycles_the_parasitic_prior_is_vague():
    prior = parasitic_prior(np.empty((0, 2)), 5.0)
    assert prior.means.tolist() == [0] * 4
    assert prior.variances == pytest.approx(25 + SPREADS_NM3_H**2)


@pytest.mark.parametrize(("scatter", "likeliest"), [(0.1, 0), (3.0, 3)])
def test_the_parasitic_prior_learns_the_scatter_of_cycles(scatter, likeliest):
    flows = 2 + scatter * np.tile([-1, 1], 5)
    prior = parasitic_prior(np.column_stack([flows, np.full(10, 1e-4)]), 1000.0)
    assert prior.weights.argmax() == likeliest
    assert prior.weights.min() > 0.01
    assert prior.means == pytest.approx(2, abs=1e-3)
    assert prior.variances == pytest.approx(1.1 * SPREADS_NM3_H**2, rel=1e-2)
