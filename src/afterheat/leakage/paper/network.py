"""The paper's CNN as it is stored and served."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.networks import forward, logistic

_BATCH_NORM_EPSILON = 1e-5


def cnn_forward(weights: dict[str, FloatArray], images: FloatArray) -> FloatArray:
    """`training.cnn` in NumPy, so that the stored model runs without torch."""
    maps = images[..., None]
    for convolution, norm in ((0, 3), (4, 7)):
        patches = sliding_window_view(maps, (3, 3), axis=(1, 2))
        maps = np.einsum("nhwcij,fcij->nhwf", patches, weights[f"{convolution}.weight"])
        maps = sliding_window_view(maps, (2, 2), axis=(1, 2))[:, ::2, ::2].max(axis=(-2, -1))
        maps = np.maximum(maps + weights[f"{convolution}.bias"], 0)
        sd = np.sqrt(weights[f"{norm}.running_var"] + _BATCH_NORM_EPSILON)
        maps = (maps - weights[f"{norm}.running_mean"]) / sd * weights[f"{norm}.weight"]
        maps = maps + weights[f"{norm}.bias"]
    flat = maps.transpose(0, 3, 1, 2).reshape(len(maps), -1)
    dense = [(weights[f"{layer}.weight"].T, weights[f"{layer}.bias"]) for layer in (9, 11)]
    return forward(flat, dense, logistic)[-1][:, 0]
