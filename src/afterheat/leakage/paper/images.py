"""The paper's inputs (Wang et al., 2021, eq. 6 to 8), and its CNN's answer to them in NumPy."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError, source_of
from afterheat.core.statistics.networks import forward, logistic
from afterheat.leakage.clock import read_clock
from afterheat.leakage.schemas import SPANS, channel_names

ROWS_A_DAY, SMOOTHED_POINTS, STARTUP_DAYS = 48, 5, 5
# Two rounds of a 3 × 3 convolution and 2 × 2 pooling leave nothing of a narrower image.
LEAST_WIDTH = 10


def smoothed(values: FloatArray) -> FloatArray:
    """The mean of each row and the four before it (eq. 6, N = 5, h = 0.2)."""
    padded = np.pad(values, ((SMOOTHED_POINTS - 1, 0), (0, 0)), mode="edge")
    return sliding_window_view(padded, SMOOTHED_POINTS, axis=0).mean(axis=-1)


def day_images(log: pd.DataFrame, channels: list[str], days: int) -> FloatArray:
    """A log's first days as (day, half-hour, channel), with gaps bridged and then smoothed."""
    for name in set(channels) - set(log.columns):
        raise InputError(f"{source_of(log)} has no column {name}, which the network was fitted on.")
    clock, half_hours = read_clock(log), np.arange(days * ROWS_A_DAY) / 2
    spans = {name: SPANS[kind] for kind, names in channel_names(log).items() for name in names}
    grid = np.full((len(half_hours), len(channels)), np.nan)
    for column, values in enumerate(log[channels].to_numpy()[clock.rows].T):
        if (sound := spans[channels[column]].holds(values)).any():
            grid[:, column] = np.interp(half_hours, clock.hours[sound], values[sound])
    return smoothed(grid).reshape(days, ROWS_A_DAY, len(channels))


@dataclass(frozen=True)
class MinMax:
    """Each channel's range in the training days (eq. 8)."""

    low: FloatArray
    span: FloatArray

    @classmethod
    def fit(cls, images: FloatArray) -> "MinMax":
        rows = images.reshape(-1, images.shape[-1])
        low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
        return cls(low, np.where(high > low, high - low, 1.0))

    def scale(self, images: FloatArray) -> FloatArray:
        """Images on that range; a dead channel, or one added to fill the width, reads 0.5."""
        scaled = np.nan_to_num((images - self.low) / self.span, nan=0.5)
        missing = max(LEAST_WIDTH - scaled.shape[-1], 0)
        return np.pad(scaled, ((0, 0), (0, 0), (0, missing)), constant_values=0.5)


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
