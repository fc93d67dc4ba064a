"""Training the curve, error and isokom networks with Lightning."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

import numpy as np
import torch
from torch import Tensor, nn

from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.training import Loss, train_network
from afterheat.viscosity.myega import SCATTER, TAIL_DOF, log_viscosity, tolerance
from afterheat.viscosity.networks import Networks, error_root

LossCurves = dict[str, list[float]]


@dataclass(frozen=True)
class Recipe:
    """The shape of some networks, and how they are trained.

    `penalty` multiplies the squared weights and is set against the summed loss of the glasses,
    so it fades as the data grow.
    """

    width: int
    layers: int
    steps: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    penalty: float


class Stack(nn.Module):
    """`Networks` in torch. One batched product trains them all for little more than one's cost."""

    def __init__(self, count: int, sizes: Sequence[int], seed: int) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        weights = [
            torch.randn(count, fan_in, fan_out, generator=generator) * 0.5 / fan_in**0.5
            for fan_in, fan_out in pairwise(sizes)
        ]
        self.weights = nn.ParameterList([*weights[:-1], 0.1 * weights[-1]])
        self.biases = nn.ParameterList(torch.zeros(count, 1, size) for size in sizes[1:])
        self.linear = nn.Parameter(torch.zeros(count, sizes[0], sizes[-1]))

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = inputs = inputs.expand(len(self.linear), -1, -1)
        *layers, (last, last_bias) = zip(self.weights, self.biases, strict=True)
        for weight, bias in layers:
            hidden = nn.functional.silu(torch.baddbmm(bias, hidden, weight, beta=2, alpha=2))
        return torch.baddbmm(last_bias, hidden, last) + inputs @ self.linear

    def squared_weights(self) -> Tensor:
        return sum((weight.square().sum() for weight in self.weights), self.linear.square().sum())

    def frozen(self, centre: FloatArray) -> Networks:
        weights, biases = ([p.detach().numpy() for p in ps] for ps in (self.weights, self.biases))
        return Networks(centre, weights, biases, self.linear.detach().numpy())


def train_curve_networks(
    inputs: FloatArray,
    kelvin: FloatArray,
    measured: FloatArray,
    weight: FloatArray,
    share: FloatArray,
    recipe: Recipe,
    seed: int,
) -> tuple[Networks, LossCurves]:
    """Networks from a glass's features to its curve's parameters.

    `kelvin`, `measured` and `weight` are (glasses, points). `share` is (glasses, networks): how
    often each network is shown each glass in an epoch, or zero to hold the glass out.
    """

    def loss(
        outputs: Tensor, kelvin: Tensor, y: Tensor, tolerance: Tensor, weight: Tensor
    ) -> Tensor:
        error = (log_viscosity(outputs[:, :, None], kelvin, torch) - y) / tolerance
        # A laboratory's error shifts a whole curve, so the curve's shape is the better measured.
        shape = error - (weight * error).sum(-1, keepdim=True) / weight.sum(-1, keepdim=True)
        return (weight * (_robust(error, 0.1) + 2 * _robust(shape, 0.03))).sum(-1)

    targets = kelvin, measured, tolerance(measured), weight
    return _train(inputs, targets, share, loss, 3, recipe, seed)


def train_error_networks(
    inputs: FloatArray,
    slope: FloatArray,
    error: FloatArray,
    weight: FloatArray,
    share: FloatArray,
    recipe: Recipe,
    seed: int,
) -> tuple[Networks, LossCurves]:
    """Networks from a glass's features to the scales of its curve's held-out error.

    `slope` is the curve's Jacobian at each point. The loss is the Laplace likelihood of each
    error, both alone and given each other point of its glass as an anchor.
    """

    def loss(outputs: Tensor, slope: Tensor, error: Tensor, weight: Tensor) -> Tensor:
        spread, noise = slope @ error_root(outputs, torch), SCATTER**2
        covariance = spread @ spread.mT
        variance = covariance.diagonal(dim1=-2, dim2=-1)
        alone = _laplace(error, variance + noise)
        # As in Curves.anchored, with anchors along the last axis.
        stretch = (TAIL_DOF + error.square() / (variance + noise)) / (TAIL_DOF + 1)
        gain = covariance * (stretch / (stretch * variance + noise))[..., None, :]
        left = (variance[..., None] - gain * covariance).clamp(min=0) * stretch[..., None, :]
        anchored = _laplace(error[..., None] - gain * error[:, None], left + noise)
        pairs = (weight[:, None] > 0) * (1 - torch.eye(weight.shape[1]))
        pairs = pairs / pairs.sum(-1, keepdim=True).clamp(min=1)
        return (weight * (alone + (pairs * anchored).sum(-1))).sum(-1)

    return _train(inputs, (slope, error, weight), share, loss, 6, recipe, seed)


def train_isokom_network(
    inputs: FloatArray, isokom: FloatArray, recipe: Recipe, seed: int
) -> Networks:
    """One network from a glass's features to its scaled `isokom`, (glasses, 1)."""

    def loss(outputs: Tensor, isokom: Tensor) -> Tensor:
        return torch.sqrt((outputs - isokom).square() + 0.3**2)[..., 0]

    return _train(inputs, (isokom,), np.ones_like(isokom), loss, 1, recipe, seed)[0]


def _robust(error: Tensor, rounding: float) -> Tensor:
    """Absolute error, rounded near zero, then logarithmic: some sources are off by decades."""
    return torch.log1p(torch.sqrt(error.square() + rounding**2) - rounding)


def _laplace(error: Tensor, variance: Tensor) -> Tensor:
    return error.abs() * variance.rsqrt() + variance.log() / 2


def _train(
    inputs: FloatArray,
    targets: Sequence[FloatArray],
    share: FloatArray,
    loss_by_glass: Loss,
    outputs: int,
    recipe: Recipe,
    seed: int,
) -> tuple[Networks, LossCurves]:
    count, centre = share.shape[1], inputs.mean(axis=0)
    stack = Stack(count, [inputs.shape[1], *[recipe.width] * recipe.layers, outputs], seed)
    # An input that never varies, such as an absent element, must not act through random weights.
    stack.weights[0].data[:, np.ptp(inputs, axis=0) == 0] = 0

    def loss(stack: Stack, inputs: Tensor, shown: Tensor, *targets: Tensor) -> Tensor:
        misfit = (shown.T * loss_by_glass(stack(inputs), *targets)).mean()
        return misfit + recipe.penalty * stack.squared_weights() / share.size

    rows = np.repeat(np.arange(len(share)), share.max(axis=1).astype(int))
    tensors = [
        torch.tensor(array, dtype=torch.float32)[rows]
        for array in (inputs - centre, share > 0, *targets)
    ]
    batches = ceil(len(rows) / recipe.batch_size)
    torch.set_flush_denormal(True)  # decayed weights would otherwise slow every product
    curves = train_network(
        stack,
        loss,
        tensors,
        epochs=ceil(recipe.steps / max(batches, 4)),
        batch_size=recipe.batch_size,
        learning_rate=recipe.learning_rate,
        weight_decay=recipe.weight_decay,
        one_cycle=True,
        seed=seed,
    )
    torch.set_flush_denormal(False)
    return stack.frozen(centre), curves
