"""The paper's CNN and ANN, trained in Lightning: Wang et al. (2021), figure 6."""

import numpy as np
import torch
from torch import Tensor, nn

from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.training import train_network

HIDDEN_UNITS = 50


def cnn(rows: int, channels: int) -> nn.Sequential:
    """Two 3 × 3 convolutions of 10 and 5 filters, each pooled 2 × 2, then 50 sigmoid units.

    The paper names neither the convolutions' activation nor the place of its batch
    normalisation. Assumed: ReLU, and one normalisation after each pooling.
    """
    height, width = (((side - 2) // 2 - 2) // 2 for side in (rows, channels))
    return nn.Sequential(
        *(nn.Conv2d(1, 10, 3), nn.MaxPool2d(2), nn.ReLU(), nn.BatchNorm2d(10)),
        *(nn.Conv2d(10, 5, 3), nn.MaxPool2d(2), nn.ReLU(), nn.BatchNorm2d(5)),
        *ann(5, height * width),
    ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def ann(rows: int, channels: int) -> nn.Sequential:
    """The CNN's last layers alone, on the whole image. The paper does not draw its ANN."""
    return nn.Sequential(
        nn.Flatten(),
        nn.Linear(rows * channels, HIDDEN_UNITS),
        nn.Sigmoid(),
        nn.Linear(HIDDEN_UNITS, 1),
    )


def train(
    name: str,
    days: tuple[FloatArray, FloatArray],
    watched: tuple[FloatArray, FloatArray] | None,
    seed: int,
    **options: float,
) -> tuple[nn.Sequential, dict[str, list[float]]]:
    """The "CNN" or "ANN" fitted to (scaled images, labels) by mean squared error, and its curves.

    The `watched` days only draw a curve: as in the paper, nothing stops the training early.
    """
    torch.manual_seed(seed)
    network = {"CNN": cnn, "ANN": ann}[name](*days[0].shape[1:])
    curves = train_network(
        network,
        _mean_squared_error,
        [_tensor(values) for values in days],
        [_tensor(values) for values in watched] if watched else None,
        epochs=int(options["epochs"]),
        batch_size=int(options["batch_size"]),
        learning_rate=options["learning_rate"],
        weight_decay=options["weight_decay"],
        seed=seed,
    )
    return network, curves


def predict(network: nn.Sequential, images: FloatArray) -> FloatArray:
    with torch.no_grad():
        return network(_tensor(images)[:, None])[:, 0].double().numpy()


def weights_of(network: nn.Sequential) -> dict[str, FloatArray]:
    """The weights by torch's own names, for `images.cnn_forward`."""
    return {name: np.array(values.numpy()) for name, values in network.state_dict().items()}


def _tensor(values: FloatArray) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def _mean_squared_error(network: nn.Module, images: Tensor, labels: Tensor) -> Tensor:
    return nn.functional.mse_loss(network(images[:, None])[:, 0], labels)
