from itertools import pairwise

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from afterheat.core.statistics.trees import fit_trees
from afterheat.surrogate.default.blend import Trees, blend_weights
from afterheat.surrogate.default.emulator import fit_emulator
from afterheat.surrogate.default.smooth_net import fit_smooth_net, output_and_jacobian
from afterheat.surrogate.default.spread import fit_spread
from afterheat.surrogate.default.transforms import Transform, choose_transforms
from afterheat.surrogate.domain import fit_domain
from afterheat.surrogate.model import TableSurrogate
from benchmarks.surrogate.tables import simulated_split


def uniform(rows, seed, inputs=2):
    return np.random.default_rng(seed).random((rows, inputs))


def awkward(x):
    """A step, ten decades, zeros, and a constant."""
    a, b = x.T
    step, decades = np.sin(3 * b) + 2 * (a > 0.55), np.exp(23 * a * b)
    return np.column_stack([step, decades, np.maximum(a + b - 1, 0), np.full(len(x), 7.0)])


@pytest.fixture(scope="module")
def emulator(settings):
    x = uniform(120, 0)
    return fit_emulator(x, awkward(x), settings.emulator, seed=0)


def test_a_step_is_found_and_left_sharp(emulator):
    x = uniform(500, 1)
    x = x[np.abs(x[:, 0] - 0.55) > 0.03]
    assert np.abs(emulator.predict(x) - awkward(x))[:, 0].max() < 0.01


def test_the_interval_spans_both_sides_where_a_step_may_lie(emulator):
    x = np.array([[0.55, 0.5]])
    _, lower, upper = emulator.predict_interval(x)[:, 0, 0]
    assert lower < np.sin(1.5) + 0.01
    assert upper > np.sin(1.5) + 1.99


def test_decades_zeros_and_constants_are_served(emulator):
    x = uniform(500, 1)
    truth, (estimate, lower, upper) = awkward(x), emulator.predict_interval(x)
    assert np.abs(estimate[:, 1] / truth[:, 1] - 1).max() < 0.05
    assert lower[:, 2].min() == 0
    assert (estimate - truth)[:, 2].std() < 0.02
    assert (np.stack([estimate, lower, upper])[..., 3] == 7).all()


def test_state_round_trip(emulator, stored):
    x = uniform(50, 2)
    restored = stored("surrogate", TableSurrogate(emulator, [*"ab"], [*"wxyz"])).predictor
    np.testing.assert_array_equal(restored.predict_interval(x), emulator.predict_interval(x))


def test_repeated_rows_do_not_narrow_the_intervals(settings):
    x = uniform(40, 0)
    y = x[:, :1] + np.random.default_rng(1).normal(0, 0.1, (40, 1))
    once = fit_emulator(x, y, settings.emulator, 0)
    twice = fit_emulator(np.vstack([x, x]), np.vstack([y, y]), settings.emulator, 0)
    np.testing.assert_array_equal(twice.predict_interval(x), once.predict_interval(x))


def test_many_outputs_share_a_process_but_a_misfit_gets_its_own(settings):
    def simulate(x):
        smooth = [np.cos(k * x[:, 0] / 4 + x[:, 1]) for k in range(9)]
        return np.column_stack([*smooth, np.sin(14 * x[:, 2])])

    x, unseen = uniform(90, 0, 3), uniform(200, 1, 3)
    generous = settings.emulator.model_copy(update={"own_model_rows": 90, "good_enough": 0})
    fitted = fit_emulator(x, simulate(x), generous, 0)
    assert [blend for blend, _ in fitted.sources] == [0] * 9 + [1]
    assert (fitted.predict(unseen) - simulate(unseen))[:, -1].std() < 0.01


def test_a_shared_process_is_the_same_whatever_the_callers_threads(settings):
    x, fits = uniform(200, 0, 3), []
    y = np.cos(np.outer(x[:, 0], np.arange(9) / 4) + x[:, 1:2] * x[:, 2:])
    for threads in (1, 2):
        with threadpool_limits(threads):
            fits.append(fit_emulator(x, y, settings.emulator, 0))
    np.testing.assert_array_equal(*(fit.predict_interval(uniform(20, 1, 3)) for fit in fits))


def test_intervals_follow_noise_that_grows_along_an_input():
    rng = np.random.default_rng(0)
    x, unseen = rng.uniform(-1.7, 1.7, (2, 2000, 2))
    noise, fresh = (rng.normal(0, np.exp(points[:, :1])) for points in (x, unseen))
    covered = np.abs(fresh) <= fit_spread(x, x[:, 1:], noise).half_width(unseen, unseen[:, 1:])
    for half in (unseen[:, 0] < 0, unseen[:, 0] > 0):
        assert 0.92 < covered[half].mean() < 0.98


@pytest.mark.parametrize("kind", ["none", "sqrt", "log", "asinh"])
def test_transforms_invert(kind):
    transform, y = Transform(kind, 3.0, None), np.geomspace(1e-6, 1e9, 16)
    np.testing.assert_allclose(transform.inverse(transform.forward(y)), y)


def test_the_transform_that_straightens_an_output_is_chosen():
    x = uniform(60, 0)
    line = 6 * x[:, 0] + 5 * x[:, 1]
    chosen = choose_transforms(x, np.column_stack([line + 0.1, np.exp(line)]))
    assert [transform.kind for transform in chosen] == ["none", "log"]


def test_independent_errors_are_blended_and_a_poor_candidate_is_left_out():
    residuals = np.random.default_rng(0).normal(0, [1, 1, 20], (4000, 3))
    np.testing.assert_allclose(blend_weights(residuals), [0.5, 0.5, 0], atol=0.051)


def test_the_net_jacobian_matches_finite_differences():
    rng = np.random.default_rng(0)
    layers, x = [rng.normal(size=(a + 1, b)) for a, b in pairwise((2, 3, 3, 1))], uniform(5, 0)
    output, jacobian = output_and_jacobian(layers, x)
    slopes = []
    for layer in layers:
        for index in np.ndindex(layer.shape):
            layer[index] += 1e-7
            slopes.append((output_and_jacobian(layers, x)[0] - output) / 1e-7)
            layer[index] -= 1e-7
    np.testing.assert_allclose(jacobian, np.transpose(slopes), atol=1e-5)


def test_the_net_and_the_trees_learn():
    x, unseen = 3 * uniform(300, 0) - 1.5, 3 * uniform(300, 1) - 1.5
    net = fit_smooth_net(x, 50 + np.sin(x[:, :1] - x[:, 1:]), seed=0)
    assert np.abs(net.predict(unseen) - 50 - np.sin(unseen[:, :1] - unseen[:, 1:])).mean() < 0.003
    lightgbm = fit_trees(x, np.floor(x[:, :1]), seed=0, min_data_in_leaf=3)
    trees = Trees(lightgbm.text)
    np.testing.assert_allclose(trees.predict(unseen), lightgbm.predict(unseen), atol=1e-12)
    assert np.median(np.abs(trees.predict(unseen) - np.floor(unseen[:, :1]))) < 0.01


def test_the_domain_accepts_ordinary_rows_and_rejects_extrapolations():
    def draw(seed):
        rng = np.random.default_rng(seed)
        a, switch = rng.normal(size=300), rng.integers(2, size=300)
        return np.column_stack(
            [a, a + rng.normal(0, 0.1, 300), 10 ** rng.uniform(0, 6, 300), switch]
        )

    domain = fit_domain(draw(0))
    assert domain.contains(draw(1)).mean() > 0.95
    strangers = [[6, 6, 100, 0], [1, -1, 100, 0], [0, 0, 0.01, 0], [0, 0, -5, 0], [0, 0, 100, 0.5]]
    assert not domain.contains(np.array(strangers, dtype=float)).any()


def test_a_poor_emulators_bounds_stay_near_what_the_table_holds(settings):
    split = simulated_split("stepped", 60, 8)
    y = split.y[:, [1]]
    estimate, lower, upper = fit_emulator(split.x, y, settings.emulator, 0).predict_interval(
        split.unseen
    )
    assert (upper - lower <= 2.001 * (np.ptp(y) + np.abs(estimate))).all()
    assert np.mean((lower <= split.truth[:, [1]]) & (split.truth[:, [1]] <= upper)) > 0.9


def test_a_nearly_exact_emulator_still_covers_its_own_error(settings):
    split = simulated_split("stepped", 60, 7)
    emulator = fit_emulator(split.x, split.y[:, :1], settings.emulator, 0)
    _, lower, upper = emulator.predict_interval(split.unseen)
    assert np.mean((lower <= split.truth[:, :1]) & (split.truth[:, :1] <= upper)) > 0.8


def test_a_shared_process_is_not_thinned_at_the_cost_of_accuracy(settings):
    x, unseen = uniform(150, 0, 3), uniform(200, 1, 3)
    y, truth = (
        np.cos(np.outer(p[:, 0], np.arange(9) / 4) + p[:, 1:2] * p[:, 2:]) for p in (x, unseen)
    )
    errors = []
    for centres in (40, 2000):
        chosen = settings.emulator.model_copy(update={"centres": centres})
        errors.append((fit_emulator(x, y, chosen, 0).predict(unseen) - truth).std())
    assert errors[0] < 1.2 * errors[1]
