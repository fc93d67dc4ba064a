"""Small networks in NumPy: the forward pass, and the Levenberg-Marquardt step that fits them."""

from collections.abc import Callable, Sequence

import numpy as np

from afterheat.core.arrays import FloatArray

_LEAST_DAMPING, _MOST_DAMPING = 1e-8, 1e10


def forward(
    inputs: np.ndarray,
    layers: Sequence[tuple[np.ndarray, np.ndarray]],
    activation: Callable[[np.ndarray], np.ndarray],
) -> list[np.ndarray]:
    """The inputs, each hidden layer's activations, and last the outputs, which are linear.

    Parameters
    ----------
    inputs : shape (rows, inputs)
    layers : pairs of weights and biases
        Weights are (inputs, outputs); a leading axis evaluates several networks at once.
    """
    values = [inputs]
    for depth, (weights, biases) in enumerate(layers, 1):
        total = values[-1] @ weights
        total += biases
        values.append(activation(total) if depth < len(layers) else total)
    return values


def split_biases(layers: Sequence[FloatArray]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Weights and biases, from matrices whose last row holds the biases."""
    return [(layer[:-1], layer[-1]) for layer in layers]


def logistic(total: np.ndarray) -> np.ndarray:
    """The logistic function, with no exponential to overflow."""
    return (1 + np.tanh(total / 2)) / 2


def damped_step(
    cost: Callable[[FloatArray], float],
    weights: FloatArray,
    curvature: FloatArray,
    descent: FloatArray,
    damping: float,
    factors: tuple[float, float],
) -> tuple[FloatArray, float] | None:
    """Weights of lower cost and the next damping, or None at a minimum.

    The damping falls by the first of `factors` after a success, and rises by the second after a
    failure.
    """
    from scipy.linalg.lapack import dposv

    current = cost(weights)
    while damping < _MOST_DAMPING:
        damped = curvature.copy()
        np.einsum("ii->i", damped)[:] += damping
        _, step, indefinite = dposv(damped.T, descent, lower=True, overwrite_a=True)
        if not indefinite and cost(weights + step) < current:
            return weights + step, max(damping / factors[0], _LEAST_DAMPING)
        damping *= factors[1]
    return None
