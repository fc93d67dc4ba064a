"""The paper's method as it is stored and served: a ReLU net on standardised columns, in NumPy."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from afterheat.core.arrays import FloatArray, blocks
from afterheat.core.statistics.networks import forward, split_biases
from afterheat.surrogate.domain import Domain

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

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "ReluNet":
        return cls(state["layers"], state["half_width"], Domain(**state["domain"]))


def with_bounds(estimate: FloatArray, half_width: FloatArray) -> FloatArray:
    return np.stack([estimate, estimate - half_width, estimate + half_width])
