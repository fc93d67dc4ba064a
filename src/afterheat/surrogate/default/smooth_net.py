"""A small tanh network of one output, fitted by Levenberg-Marquardt.

The weight decay follows the evidence (MacKay, 1992), so that one setting serves both exact and
noisy outputs.
"""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.networks import damped_step, forward, split_biases

_ITERATIONS = 70
_DECAY_UPDATED_EVERY = 5
# A large table's net takes its shape from some of the rows, and is finished on them all.
_SHAPING_ROWS, _SHAPING_ITERATIONS = 3000, 55


@dataclass(frozen=True)
class SmoothNet:
    """Each layer is a matrix whose last row holds the biases. Inputs are standardised."""

    layers: list[FloatArray]
    name = "smooth net"

    def predict(self, x: FloatArray) -> FloatArray:
        return _forward(self.layers, x)[-1]


def fit_smooth_net(x: FloatArray, y: FloatArray, seed: int) -> SmoothNet:
    """Two hidden layers, as wide as the number of rows supports; `y` is (rows, 1)."""
    width = int(np.clip(np.sqrt(len(x)) / 2.5, 4, 16))
    rng = np.random.default_rng(seed)
    sizes = (x.shape[1], width, width, 1)
    layers = [rng.normal(0, 0.7 / np.sqrt(a), (a + 1, b)) for a, b in pairwise(sizes)]
    mean, deviation = y.mean(), y.std() or 1.0
    target = (y[:, 0] - mean) / deviation
    weights = np.concatenate([layer.ravel() for layer in layers])
    decay, damping = 0.1, 10.0

    def cost(trial: FloatArray, rows: slice) -> float:
        residual = target[rows] - _forward(_unpacked(trial, sizes), x[rows])[-1][:, 0]
        return float(residual @ residual + decay * trial @ trial)

    for iteration in range(1, _ITERATIONS + 1):
        rows = slice(_SHAPING_ROWS if iteration <= _SHAPING_ITERATIONS else None)
        prediction, jacobian = output_and_jacobian(_unpacked(weights, sizes), x[rows])
        residual, gram = target[rows] - prediction, (jacobian.T @ jacobian).astype(float)
        if iteration % _DECAY_UPDATED_EVERY == 0:
            curvature = np.abs(np.linalg.eigvalsh(gram))
            determined = min((curvature / (curvature + decay)).sum(), len(residual) - 1)
            noise = residual @ residual / (len(residual) - determined)
            decay = float(np.clip(determined * noise / (weights @ weights + 1e-9), 1e-7, 10))
        descent = jacobian.T @ residual.astype(np.float32) - decay * weights
        np.einsum("ii->i", gram)[:] += decay
        if step := damped_step(partial(cost, rows=rows), weights, gram, descent, damping, (3, 4)):
            weights, damping = step
        elif len(residual) == len(x):
            break
        else:
            damping = 1.0
    *hidden, last = _unpacked(weights, sizes)
    last = last * deviation
    last[-1] += mean
    return SmoothNet([*hidden, last])


def output_and_jacobian(layers: list[FloatArray], x: FloatArray) -> tuple[FloatArray, np.ndarray]:
    """The output of each row, and its derivative by every weight, in the layers' order.

    The derivatives only choose a direction, for which single precision is ample.
    """
    *activations, output = _forward(layers, x)
    jacobian = np.empty((sum(layer.size for layer in layers), len(x)), np.float32)
    end, sensitivity = len(jacobian), np.ones((1, len(x)), np.float32)
    for layer, activation in zip(layers[::-1], activations[::-1], strict=True):
        block = jacobian[end - layer.size : end].reshape(*layer.shape, -1)
        inputs = activation.T.astype(np.float32, order="C")
        np.multiply(inputs[:, None], sensitivity, out=block[:-1])
        block[-1], end = sensitivity, end - layer.size
        sensitivity = layer[:-1].astype(np.float32) @ sensitivity * (1 - inputs**2)
    return output[:, 0], jacobian.T


def _forward(layers: list[FloatArray], x: FloatArray) -> list[FloatArray]:
    return forward(x, split_biases(layers), np.tanh)


def _unpacked(weights: FloatArray, sizes: tuple[int, ...]) -> list[FloatArray]:
    shapes = [(a + 1, b) for a, b in pairwise(sizes)]
    parts = np.split(weights, np.cumsum([a * b for a, b in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
