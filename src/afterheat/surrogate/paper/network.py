"""The paper's method: a ReLU net on standardised columns, and the search over its table 3.

It is trained with torch, and stored and served in NumPy.
"""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import ceil
from typing import Any

import numpy as np

from afterheat.core.arrays import FloatArray, blocks
from afterheat.core.statistics.intervals import student_half_width
from afterheat.core.statistics.networks import forward, split_biases
from afterheat.core.study.result import Method
from afterheat.surrogate.domain import Domain, fit_domain
from afterheat.surrogate.settings import NetSettings

_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class ReluNet:
    """Layers are matrices whose last row holds the biases; they take and give the table's units.

    The paper has no intervals. These are one width for each output, from the validation rows.
    """

    layers: list[FloatArray]
    half_width: FloatArray
    domain: Domain

    def predict(self, x: FloatArray) -> FloatArray:
        layers, parts = split_biases(self.layers), blocks(len(x), _BLOCK_ROWS)
        return np.vstack([forward(x[rows], layers, partial(np.maximum, 0))[-1] for rows in parts])

    def predict_interval(self, x: FloatArray) -> FloatArray:
        return with_bounds(self.predict(x), self.half_width)


def with_bounds(estimate: FloatArray, half_width: FloatArray) -> FloatArray:
    return np.stack([estimate, estimate - half_width, estimate + half_width])


_VALIDATION_SHARE = 0.2
_STEPS_AVERAGED = 1000


def suggest_net(trial: Any, settings: NetSettings) -> dict[str, Any]:
    return {
        "layers": trial.suggest_int("layers", *settings.layers),
        "neurons": trial.suggest_int("neurons", *settings.neurons),
        "learning_rate": trial.suggest_float("learning_rate", *settings.learning_rate, log=True),
        "batch_size": trial.suggest_categorical("batch_size", settings.batch_sizes),
    }


def score_net(
    params: dict[str, Any], x: FloatArray, y: FloatArray, settings: NetSettings, seed: int
) -> Method:
    """The paper's objective: the mean validation MSE over the last 1,000 steps."""
    _, curves = fit_relu_net(x, y, params, settings, seed)
    epochs = ceil(_STEPS_AVERAGED / _steps_per_epoch(len(x), params))
    loss = np.mean(curves["validation_loss"][-epochs:])
    return Method("ReLU net", {"loss": float(loss)}, params, curves)


def fit_relu_net(
    x: FloatArray, y: FloatArray, params: dict[str, Any], settings: NetSettings, seed: int
) -> tuple[ReluNet, dict[str, list[float]]]:
    """Adam on the standardised MSE, stopped early on a fifth of the rows; with its loss curves."""
    import torch

    from afterheat.core.statistics.training import train_network

    order = np.random.default_rng(seed).permutation(len(x))
    validation, train = np.split(order, [ceil(_VALIDATION_SHARE * len(x))])
    x_mean, x_scale = x[train].mean(axis=0), _scale(x[train])
    y_mean, y_scale = y[train].mean(axis=0), _scale(y[train])
    tensors = [torch.tensor(a).float() for a in ((x - x_mean) / x_scale, (y - y_mean) / y_scale)]

    torch.manual_seed(seed)
    sizes = [x.shape[1], *[params["neurons"]] * params["layers"], y.shape[1]]
    linears = [torch.nn.Linear(a, b) for a, b in pairwise(sizes)]
    modules = [module for linear in linears for module in (linear, torch.nn.ReLU())]
    curves = train_network(
        torch.nn.Sequential(*modules[:-1]),
        lambda network, inputs, outputs: torch.nn.functional.mse_loss(network(inputs), outputs),
        [tensor[train] for tensor in tensors],
        [tensor[validation] for tensor in tensors],
        epochs=min(settings.epochs, ceil(settings.most_steps / _steps_per_epoch(len(x), params))),
        batch_size=params["batch_size"],
        learning_rate=params["learning_rate"],
        patience=settings.patience,
        seed=seed,
    )

    # The standardisation is folded into the first and the last layer.
    layers = [torch.vstack([m.weight.T, m.bias]).detach().double().numpy() for m in linears]
    layers[0][:-1] /= x_scale[:, None]
    layers[0][-1] -= x_mean @ layers[0][:-1]
    layers[-1] *= y[train].std(axis=0)
    layers[-1][-1] += y_mean
    domain = fit_domain(x)
    residuals = y[validation] - ReluNet(layers, np.empty(0), domain).predict(x[validation])
    return ReluNet(layers, student_half_width(residuals), domain), curves


def _scale(values: FloatArray) -> FloatArray:
    return np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1.0)


def _steps_per_epoch(rows: int, params: dict[str, Any]) -> int:
    return ceil((1 - _VALIDATION_SHARE) * rows / params["batch_size"])
