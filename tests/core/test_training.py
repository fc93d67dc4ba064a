import pytest
import torch

from afterheat.core.statistics.training import train_network


def squared_error(network, x, y):
    return ((network(x) - y) ** 2).mean()


def fit(validation_sign, **options):
    torch.manual_seed(0)
    x, line = torch.linspace(-1, 1, 64)[:, None], torch.nn.Linear(1, 1)
    validation = (x, validation_sign * 3 * x)
    settings = {"epochs": 60, "batch_size": 32, "learning_rate": 0.2, "seed": 0}
    curves = train_network(line, squared_error, (x, 3 * x), validation, **settings, **options)
    return line, curves, squared_error(line, *validation).item()


def test_a_line_is_learnt():
    line, curves, _ = fit(1, one_cycle=True)
    assert line.weight.item() == pytest.approx(3, abs=0.02)
    assert len(curves["train_loss"]) == 60


def test_early_stopping_restores_the_best_epoch():
    _, curves, loss = fit(-1, patience=3)
    assert len(curves["validation_loss"]) < 10
    assert loss == pytest.approx(min(curves["validation_loss"]))
