"""Trained networks, evaluated with NumPy alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from afterheat.core.arrays import FloatArray, blocks
from afterheat.core.statistics.networks import forward

# Few enough rows for the hidden layers to stay in the processor's cache.
_BLOCK_ROWS = 256


@dataclass(frozen=True)
class Networks:
    """Like-shaped SiLU networks, each with a linear path from its input to its output.

    Weights are (networks, inputs, outputs), and biases (networks, 1, outputs).
    """

    centre: FloatArray
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    linear: np.ndarray

    def __call__(self, inputs: FloatArray) -> FloatArray:
        """Every network's outputs, (networks, rows, outputs)."""
        centred = (inputs - self.centre).astype(np.float32)
        outputs = [self._forward(centred[rows]) for rows in blocks(len(centred), _BLOCK_ROWS)]
        return np.concatenate(outputs, axis=1, dtype=float)

    def _forward(self, inputs: np.ndarray) -> np.ndarray:
        layers = list(zip(self.weights, self.biases, strict=True))
        return forward(inputs, layers, _silu_of_twice)[-1] + inputs @ self.linear


def _silu_of_twice(total: np.ndarray) -> np.ndarray:
    """In place, and with no exponential to overflow."""
    total *= 1 + np.tanh(total)
    return total


def error_root(outputs: Any, xp: Any = np) -> Any:
    """An error network's six outputs as the triangular `root` of curves.

    Zeros give errors of the size usual between laboratories. `xp` is numpy or torch.
    """
    a, b, c = (xp.exp(xp.clip(outputs[..., i], -3, 3)) for i in range(3))
    ba, ca, cb = (outputs[..., i] for i in range(3, 6))
    rows = xp.stack([4 * a, 0 * a, 0 * a, b * ba, b, 0 * a, c * ca, c * cb, c], -1)
    return 0.06 * rows.reshape(*a.shape, 3, 3)
