import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import curve_fit, least_squares

from afterheat.viscosity.myega import (
    TAIL_DOF,
    Curves,
    fit_vft,
    jacobian,
    kelvin_at,
    log_viscosity,
    passing_through,
    physical,
    shifted,
)

parameters = st.lists(st.floats(-3, 3), min_size=3, max_size=3).map(np.array)
KELVIN = np.linspace(700, 2000, 14)


def prior(rows=1, scale=0.1):
    root = scale * np.array([[3.0, 0, 0], [0.3, 1, 0], [0, 0.5, 1]])
    return Curves.of(np.zeros((rows, 3)), root, np.ones((rows, 1)))


@given(parameters)
def test_every_curve_falls_and_inverts(p):
    curve = log_viscosity(p, KELVIN)
    assert (np.diff(curve) < 0).all()
    np.testing.assert_allclose(kelvin_at(p, curve), KELVIN, rtol=1e-6)


@given(parameters)
def test_the_curve_is_myega_as_published(p):
    span, t12, bend = physical(p)
    floor, fragility, x = 12 - span, span * (1 + bend), np.linspace(0.3, 1, 8)
    myega = floor + (12 - floor) * x * np.exp((fragility / (12 - floor) - 1) * (x - 1))
    np.testing.assert_allclose(log_viscosity(p, t12 / x), myega, atol=1e-10)


def test_a_viscosity_below_the_asymptote_has_no_temperature():
    assert np.isnan(kelvin_at(np.zeros(3), -2.6))


@given(parameters)
def test_jacobian_equals_the_complex_step_derivative(p):
    steps = [log_viscosity(p + 1e-20j * unit, KELVIN).imag / 1e-20 for unit in np.eye(3)]
    np.testing.assert_allclose(jacobian(p, KELVIN), np.transpose(steps), atol=1e-10)


@pytest.mark.parametrize("miss", [0.05, -0.4, 1.5])
def test_anchoring_finds_the_mode_that_scipy_finds(miss):
    curves, kelvin = prior(), np.array([1400.0])
    (centre,), (scale,) = curves.at(kelvin)
    root = curves.root[0] * np.sqrt((TAIL_DOF + (miss / scale) ** 2) / (TAIL_DOF + 1))

    def residuals(offset):
        return [*offset, (log_viscosity(root @ offset, 1400.0) - centre - miss) / 0.02]

    mode = root @ least_squares(residuals, np.zeros(3), xtol=1e-12, ftol=1e-12).x
    anchored = curves.anchored(kelvin[None], np.array([[centre + miss]]), sd=0.0)
    np.testing.assert_allclose(anchored.parameters[0], mode, atol=2e-3)


def test_anchors_narrow_only_the_rows_that_have_them():
    kelvin = np.array([[np.nan, np.nan], [1400, np.nan], [1400, 1200]])
    anchored = prior(3).anchored(kelvin, log_viscosity(np.zeros(3), kelvin), sd=0.02)
    before, after = (curves.at(np.full(3, 1250.0))[1] for curves in (prior(3), anchored))
    assert list(anchored.anchors) == [0, 1, 2]
    assert before[0] == after[0] > after[1] > after[2]


def test_a_curve_passes_through_the_point_that_it_is_given():
    parameters = np.random.default_rng(0).normal(0, 0.5, (50, 3))
    kelvin = 1.05 * kelvin_at(parameters, 2.5)
    assert log_viscosity(passing_through(parameters, kelvin, 2.5), kelvin) == pytest.approx(2.5)


def test_a_shifted_curve_reaches_another_curves_values():
    start, end = np.random.default_rng(0).normal(0, 0.4, (2, 50, 3))
    kelvin = np.linspace(1100, 1500, 5)
    before, target = (log_viscosity(p[:, None], kelvin) for p in (start, end))
    moved = shifted(start, kelvin, target - before, steps=4)
    np.testing.assert_allclose(log_viscosity(moved[:, None], kelvin), target, atol=0.07)


def test_vft_fit_recovers_a_vft_curve_and_agrees_with_scipy_on_another():
    def vft(t, a, b, t0):
        return a + b / (t - t0)

    kelvin = np.linspace(850, 1600, 15)
    exact, other = vft(kelvin, -2.585, 4215, 536), log_viscosity(np.zeros(3), kelvin)
    *found, misfit = fit_vft(np.array([kelvin, kelvin]), np.array([exact, other]))
    by_scipy, _ = curve_fit(vft, kelvin, other, (-2, 4000, 500))
    np.testing.assert_allclose(np.transpose(found), [(-2.585, 4215, 536), by_scipy], rtol=1e-3)
    assert misfit[0] < 1e-5
