import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import linregress

from afterheat.leakage.mass import mass_curve
from afterheat.leakage.paper import learners, training
from afterheat.leakage.paper.images import MinMax, cnn_forward, smoothed
from afterheat.leakage.paper.plant_method import extrapolated_labels, leak_by_line, plant_method
from afterheat.leakage.schemas import RATE, UPPER


def line(difference):
    return 1.5 - 3 * difference / 60


def test_the_plants_method_recovers_a_noise_free_leak(simulated, plant):
    rates = plant_method(mass_curve(simulated(noise=0), plant, 50_000))[RATE]
    assert rates[:4].isna().all()
    assert rates[4:].to_numpy() == pytest.approx(3, rel=0.02)


def test_the_line_and_its_interval_match_scipy():
    difference = np.linspace(-40, 40, 8)
    gain = line(difference) + np.random.default_rng(0).normal(0, 0.2, 8)
    fit, day = linregress(difference, gain), leak_by_line(difference, gain).loc[8]
    assert day[RATE] == pytest.approx(-60 * fit.slope)
    assert day[UPPER] - day[RATE] == pytest.approx(60 * fit.stderr * 2.4469, rel=1e-4)


def test_the_line_waits_for_five_consecutive_days_and_15_hPa():
    difference = np.linspace(-40, 40, 12)
    broken = np.where(np.arange(12) == 3, np.nan, line(difference))
    assert leak_by_line(difference, broken)[RATE].first_valid_index() == 9
    slow = 2.0 * np.arange(12)
    assert leak_by_line(slow, line(slow))[RATE].first_valid_index() == 9


def test_the_line_forgets_all_but_20_points():
    difference = np.linspace(-40, 60, 21)
    rates = leak_by_line(difference, line(difference) + 9 * (np.arange(21) == 0))[RATE]
    assert rates[21] == pytest.approx(3)
    assert rates[20] > 4


def test_smoothing_is_the_mean_of_five_points():
    values = np.random.default_rng(0).normal(size=(20, 2))
    assert smoothed(values)[4:] == pytest.approx(pd.DataFrame(values).rolling(5).mean()[4:].values)


def test_labels_follow_the_later_estimates_back():
    rates = pd.Series([np.nan] * 4 + [2.5, 2.6, 2.7], range(1, 8))
    assert extrapolated_labels(rates)[:2].tolist() == pytest.approx([2.1, 2.2])


def test_scaling_uses_the_training_range_only():
    train = np.stack([np.full((48, 10), 10.0), np.full((48, 10), 20.0)])
    assert np.unique(MinMax.fit(train).scale(train + 10)).tolist() == [1, 2]


def test_the_cnn_has_the_shapes_of_figure_6():
    network, image = training.cnn(48, 31), torch.zeros(2, 1, 48, 31)
    shapes = [tuple(network[:depth](image).shape[1:]) for depth in (1, 5, 11, 12)]
    assert shapes == [(10, 46, 29), (5, 21, 12), (50,), (1,)]


def test_the_cnn_learns_and_runs_alike_in_numpy():
    images = np.random.default_rng(0).random((8, 48, 31))
    options = {"epochs": 20, "batch_size": 8, "learning_rate": 0.003, "weight_decay": 0}
    network, curves = training.train("CNN", (images, np.linspace(-1, 1, 8)), None, 0, **options)
    assert curves["train_loss"][-1] < curves["train_loss"][0] / 4
    found = cnn_forward(training.weights_of(network), images)
    assert found == pytest.approx(training.predict(network, images), abs=1e-5)


def test_only_the_papers_split_parts_a_start_up():
    table = pd.DataFrame({"startup": np.repeat(list("abcdefghij"), 5), "day": [1, 2, 3, 4, 5] * 10})
    days = learners.earliest_days(learners.Days(table.assign(label=1.0), np.zeros((50, 1, 1))), 34)
    names = days.table["startup"]
    random, whole = learners.random_days(days, 7, 0), learners.whole_startups(days, 7, 0)
    assert (len(names), names.nunique(), random.sum()) == (34, 10, 7)
    assert set(names[random]) & set(names[~random])
    assert whole.any()
    assert not set(names[whole]) & set(names[~whole])
