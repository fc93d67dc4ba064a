import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from afterheat.core.settings import load_settings
from afterheat.core.statistics.intervals import rmse
from afterheat.core.tables import check_table
from afterheat.viscosity import paper as network
from afterheat.viscosity.comparison import NETWORK, paper_splits
from afterheat.viscosity.data import own_measurements
from afterheat.viscosity.schemas import MEASUREMENTS
from afterheat.viscosity.settings import Settings


@pytest.fixture(scope="module")
def data(campaign):
    return own_measurements(check_table(campaign, MEASUREMENTS))


@pytest.fixture(scope="module")
def settings():
    return load_settings("viscosity", Settings).paper


def test_regression_and_its_sensitivity_agree_with_scikit_learn(data, settings):
    fit = network.fit_regression(data, settings)
    inputs = fit.inputs(data.fractions[data.glass], data.kelvin)
    other = LinearRegression().fit(inputs[:, :-1], data.measured)
    np.testing.assert_allclose(fit.predict(data), other.predict(inputs[:, :-1]), atol=1e-6)
    np.testing.assert_allclose(network.sensitivity(fit, inputs, 0), other.coef_[0], rtol=1e-6)


def test_network_jacobian_equals_the_complex_step_derivative():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(6, 4)), rng.normal(size=5 * 7 + 1)
    steps = [network.network(weights + 1e-20j * u, x, 7)[0].imag / 1e-20 for u in np.eye(36)]
    np.testing.assert_allclose(network.network_jacobian(weights, x, 7), np.transpose(steps))


def test_the_network_keeps_its_best_weights_and_beats_regression(data, settings):
    stops = np.arange(len(data.points)) % 3 == 0
    fit, curves = network.fit_network(data, stops, settings, seed=0)
    error = rmse((fit.predict(data) - data.measured)[stops])
    assert (error / fit.scale[-1]) ** 2 == pytest.approx(min(curves["validation_loss"]))
    assert error < rmse(network.fit_regression(data, settings).predict(data) - data.measured)


def test_a_split_of_points_flatters_the_network(data, settings):
    errors = paper_splits(data, settings, seed=0).groupby(["method", "split by"])["rmse"].median()
    assert errors[NETWORK, "point (the paper's)"] < errors[NETWORK, "glass"]
