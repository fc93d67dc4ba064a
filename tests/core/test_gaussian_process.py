import numpy as np
import pytest
from sklearn.gaussian_process.kernels import RBF, Matern

from afterheat.core.statistics.gaussian_process import GaussianProcess
from afterheat.core.statistics.gaussian_process_kernel import negative_log_likelihood


def simulate(rows, seed):
    x = np.random.default_rng(seed).uniform([0.05, 100, -1], [1, 900, 1], (rows, 3))
    return x, np.column_stack([np.log(x[:, 0]) * x[:, 1], np.sin(2 * x[:, 2] + x[:, 0])])


def test_smooth_outputs_are_interpolated_closely():
    x, y = simulate(150, 0)
    unseen, truth = simulate(300, 1)
    error = GaussianProcess().fit(x, y).predict(unseen) - truth
    assert (error.std(axis=0) < 0.003 * truth.std(axis=0)).all()


def test_noise_is_averaged_away():
    x, y = simulate(300, 0)
    noisy = y[:, 1:] + np.random.default_rng(2).normal(0, 0.1, (300, 1))
    process = GaussianProcess().fit(x, noisy)
    assert (process.predict(x) - y[:, 1:]).std() < 0.035
    assert process.residuals_.std() == pytest.approx(0.1, rel=0.15)


@pytest.mark.parametrize(("kernel", "degree"), [("gaussian", 3), ("matern52", 6)])
def test_gradient_matches_finite_differences(kernel, degree):
    rng = np.random.default_rng(0)
    unit, y = rng.uniform(-1, 1, (25, 3)), rng.normal(size=(25, 2))
    shape = GaussianProcess(iterations=1, degree=degree).fit(unit, y).hyperparameters_
    point = rng.normal(0, 0.4, shape.flat().size)

    def evaluate(vector):
        return negative_log_likelihood(shape.filled(vector), unit, y, kernel)

    steps = 1e-6 * np.eye(point.size)
    numeric = [(evaluate(point + s)[0] - evaluate(point - s)[0]) / 2e-6 for s in steps]
    np.testing.assert_allclose(evaluate(point)[1].flat(), numeric, atol=1e-6)


@pytest.mark.parametrize(("kernel", "peer"), [("gaussian", RBF()), ("matern52", Matern(nu=2.5))])
def test_kernels_match_scikit_learn(kernel, peer):
    x, y = simulate(20, 0)
    process = GaussianProcess(kernel, iterations=1).fit(x, y)
    process.hyperparameters_.log_trend[:] = -50
    np.testing.assert_allclose(process.covariance(x, x) - 1, peer(process.position_), atol=1e-12)


def test_residuals_equal_leaving_each_row_out():
    x, y = simulate(40, 0)
    process = GaussianProcess("matern52").fit(x, y)
    left_out = y[0] - process.conditioned(x[1:], y[1:]).predict(x[:1])[0]
    np.testing.assert_allclose(process.residuals_[0], left_out, rtol=0.02)


def test_constant_columns_and_repeated_rows_are_served():
    x, y = simulate(30, 0)
    x = np.tile(np.column_stack([x, np.ones(30)]), (2, 1))
    y = np.tile(np.column_stack([y, np.full(30, 7.0)]), (2, 1))
    np.testing.assert_allclose(GaussianProcess().fit(x, y).predict(x), y, atol=0.1)


def test_a_thinned_process_predicts_and_knows_its_error():
    x, y = simulate(600, 0)
    unseen, truth = simulate(600, 1)
    thin = GaussianProcess(tuning_rows=100).fit(x, y).thinned(x, y, centres=80)
    error = np.abs(thin.predict(unseen) - truth).mean(axis=0)
    assert len(thin.position_) == 80
    assert (error < 0.003 * truth.std(axis=0)).all()
    np.testing.assert_allclose(np.abs(thin.residuals_).mean(axis=0), error, rtol=0.3)


def test_state_round_trip():
    x, y = simulate(30, 0)
    process = GaussianProcess(rotate=True).fit(x, y)
    restored = GaussianProcess.from_state(process.state())
    np.testing.assert_array_equal(restored.predict(x + 0.01), process.predict(x + 0.01))
