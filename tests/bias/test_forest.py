import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from afterheat.bias.paper.forest import Growth, draw_bags, out_of_bag, weights_at_unity
from afterheat.bias.paper.protocol import (
    cooks_distance,
    draw_resamples,
    forest_leave_one_out,
    outlier_scores,
)


def scikit_trees(x, y, bags, growth):
    """scikit-learn's tree on each of our bootstrap samples, with the times each row was drawn."""
    order = np.argsort(x, kind="stable")
    for size, place, weight in zip(*bags, strict=True):
        drawn = np.zeros(len(x))
        drawn[order[place[:size]]] = np.diff(weight)[:size]
        tree = DecisionTreeRegressor(
            min_samples_split=growth.min_split, min_samples_leaf=growth.min_leaf
        )
        yield tree.fit(x[:, None], y, sample_weight=drawn), drawn


@pytest.mark.parametrize("growth", [Growth(2, 1), Growth(6, 1), Growth(2, 5)])
@pytest.mark.parametrize("levels", [2**20, 16])  # with few levels, many correlations tie
def test_trees_are_scikit_learns_on_the_same_bootstrap_samples(growth, levels):
    rng = np.random.default_rng(0)
    x, y = rng.integers(levels, size=40) / levels, rng.normal(size=40)
    bags = draw_bags(40, 25, rng)
    trees = list(scikit_trees(x, y, bags, growth))
    weights, _ = weights_at_unity(x[None], y, bags, growth)
    assert weights[0] @ y == pytest.approx(np.mean([tree.predict([[1]]) for tree, _ in trees]))
    votes = [np.where(drawn, np.nan, tree.predict(x[:, None])) for tree, drawn in trees]
    assert out_of_bag(x[None], y, bags, growth)[0] == pytest.approx(np.nanmean(votes, axis=0))


def test_bags_draw_as_many_times_as_there_are_benchmarks():
    bags = draw_bags(200, 300, np.random.default_rng(0))
    assert (bags.weight[np.arange(300), bags.size] == 200).all()
    assert bags.size.mean() / 200 == pytest.approx(1 - np.exp(-1), abs=0.01)


def test_resamples_take_one_measurement_of_each_assembly_and_miss_none():
    assembly = np.array(list("abacbaaaa"))
    resamples = draw_resamples(assembly, 3, np.random.default_rng(0))
    assert (assembly[resamples] == list("abc")).all()
    assert set(resamples.ravel()) == set(range(len(assembly)))


def similar_cases(count):
    position = np.linspace(0, 1, count)
    return np.exp(-((position[:, None] - position) ** 2)), position


def test_an_assembly_does_not_inform_its_own_prediction():
    correlation, position = similar_cases(20)
    assembly = np.arange(20) // 2

    def predicted(bias):
        rng = np.random.default_rng(0)
        resamples = draw_resamples(assembly, 4, rng)
        return forest_leave_one_out(correlation, bias, resamples, 30, Growth(2, 1), rng)[0].by_row()

    moved = predicted(position + 100 * (assembly == 3)) - predicted(position)
    assert (moved[assembly == 3] == 0).all()
    assert moved[assembly == 4].min() > 1


def test_a_gross_error_stands_out_and_its_neighbours_do_not():
    rng = np.random.default_rng(0)
    correlation, _ = similar_cases(60)
    bias = rng.normal(size=60) + 9 * (np.arange(60) == 25)
    scores = outlier_scores(
        correlation, bias, draw_resamples(range(60), 3, rng), 40, Growth(6, 1), rng
    )
    assert list(scores.index[scores["z"].abs() > 3]) == [25]
    assert scores["cooks_distance"].idxmax() == 25


def test_cooks_distance_is_the_shift_of_the_line_without_the_point():
    x, y = np.random.default_rng(0).normal(size=(2, 12))
    line = np.polyval(np.polyfit(x, y, 1), x)
    shifts = [
        np.polyval(np.polyfit(np.delete(x, i), np.delete(y, i), 1), x) - line for i in range(12)
    ]
    expected = np.sum(np.square(shifts), axis=1) / (2 * np.sum((y - line) ** 2) / 10)
    assert cooks_distance(x[None], y[None])[0] == pytest.approx(expected)
