"""The one Lightning training loop."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from math import ceil, inf
from typing import Any, Self

import lightning
import numpy as np
import torch
from lightning.pytorch.plugins.environments import LightningEnvironment
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn

from afterheat.core.arrays import FloatArray

Loss = Callable[..., Tensor]

for _name in ("lightning.pytorch", "lightning.fabric"):
    logging.getLogger(_name).setLevel(logging.ERROR)


def train_network(
    network: nn.Module,
    loss: Loss,
    train: Sequence[Tensor],
    validation: Sequence[Tensor] | None = None,
    *,
    epochs: int,
    batch_size: int,
    learning_rate: float,
    seed: int,
    weight_decay: float = 0.0,
    patience: int | None = None,
    one_cycle: bool = False,
    clip_norm: float | None = None,
) -> dict[str, list[float]]:
    """Train in place with Adam on `loss(network, *batch)`; return the loss curves by epoch.

    Tensors share their first axis. With `patience`, training stops after so many epochs without
    a better validation loss, and the best weights are restored. `one_cycle` warms the rate up and
    anneals it. `seed` orders the batches; seed torch before building the network.
    """
    batches = _Batches(train, batch_size, torch.Generator().manual_seed(seed))
    optimizer = torch.optim.AdamW(
        network.parameters(), learning_rate, weight_decay=weight_decay, fused=True
    )
    plan: dict[str, Any] = {"optimizer": optimizer}
    if one_cycle:
        steps = max(epochs * len(batches), 20)
        cycle = torch.optim.lr_scheduler.OneCycleLR(optimizer, learning_rate, steps, pct_start=0.1)
        plan["lr_scheduler"] = {"scheduler": cycle, "interval": "step"}
    task = _Task(network, loss, validation, patience, plan, clip_norm)
    _fit(task, batches, epochs)
    if task.best_weights:
        network.load_state_dict(task.best_weights)
    network.eval()
    return {name: curve for name, curve in task.curves.items() if curve}


class LightningRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A user's Lightning module as a scikit-learn estimator.

    The module's `training_step` gets batches of standardised `(x, y)`, both two-dimensional, and
    its `forward` maps `x` to `y`. It may have the attributes `max_epochs` and `batch_size`.
    """

    def __init__(self, module: Any, random_state: int | None = None) -> None:
        self.module, self.random_state = module, random_state

    def fit(self, x: ArrayLike, y: ArrayLike) -> Self:
        tables = np.asarray(x, dtype=float), np.reshape(y, (len(np.asarray(y)), -1))
        self.scalers_ = [StandardScaler().fit(table) for table in tables]
        tensors = [_scaled(*pair) for pair in zip(self.scalers_, tables, strict=True)]
        generator = torch.manual_seed(self.random_state or 0)
        self.module_ = deepcopy(self.module)
        self.module_.eval()(tensors[0])  # sizes any lazy layers
        batches = _Batches(tensors, getattr(self.module, "batch_size", 64), generator)
        _fit(self.module_, batches, getattr(self.module, "max_epochs", 100))
        return self

    def predict(self, x: ArrayLike) -> FloatArray:
        inputs, outputs = self.scalers_
        with torch.no_grad():
            scaled = self.module_.eval()(_scaled(inputs, np.asarray(x, dtype=float))).double()
        return np.asarray(outputs.inverse_transform(scaled.reshape(len(scaled), -1).numpy()))


def _scaled(scaler: StandardScaler, table: FloatArray) -> Tensor:
    return torch.as_tensor(scaler.transform(table), dtype=torch.float32)


def _fit(task: Any, batches: "_Batches", epochs: int) -> None:
    with warnings.catch_warnings():
        # Lightning's advice is about data loaders and accelerators, which tiny nets do not use.
        warnings.filterwarnings("ignore", module="lightning")
        # Left to itself, Lightning takes a SLURM job's tasks for its own ranks.
        trainer = lightning.Trainer(
            max_epochs=epochs,
            accelerator="cpu",
            devices=1,
            barebones=True,
            plugins=[LightningEnvironment()],
        )
        trainer.fit(task.train(), batches)


@dataclass
class _Batches:
    """Shuffled slices of whole tensors, far quicker than a DataLoader that collates rows."""

    tensors: Sequence[Tensor]
    size: int
    generator: torch.Generator

    def __len__(self) -> int:
        return ceil(len(self.tensors[0]) / self.size)

    def __iter__(self) -> Iterator[list[Tensor]]:
        order = torch.randperm(len(self.tensors[0]), generator=self.generator)
        for rows in order.tensor_split(len(self)):
            yield [tensor[rows] for tensor in self.tensors]


class _Task(lightning.LightningModule):
    def __init__(
        self,
        network: nn.Module,
        loss: Loss,
        validation: Sequence[Tensor] | None,
        patience: int | None,
        plan: dict[str, Any],
        clip_norm: float | None,
    ) -> None:
        super().__init__()
        self.network, self.loss, self.validation = network, loss, validation
        self.patience, self.plan, self.clip_norm = patience, plan, clip_norm
        self.curves: dict[str, list[float]] = {"train_loss": [], "validation_loss": []}
        self.batch_losses: list[float] = []
        self.best_loss, self.best_epoch = inf, 0
        self.best_weights: dict[str, Tensor] = {}

    def configure_optimizers(self) -> Any:
        return self.plan

    def on_before_optimizer_step(self, optimizer: Any) -> None:
        if self.clip_norm is not None:
            nn.utils.clip_grad_norm_(self.network.parameters(), self.clip_norm)

    def training_step(self, batch: list[Tensor]) -> Tensor:
        loss = self.loss(self.network, *batch)
        self.batch_losses.append(loss.item())
        return loss

    def on_train_epoch_end(self) -> None:
        self.curves["train_loss"].append(sum(self.batch_losses) / len(self.batch_losses))
        self.batch_losses.clear()
        if self.validation is None:
            return
        with torch.no_grad():
            loss = self.loss(self.network.eval(), *self.validation).item()
        self.network.train()
        self.curves["validation_loss"].append(loss)
        if self.patience is None:
            return
        if loss < self.best_loss:
            self.best_loss, self.best_epoch = loss, self.current_epoch
            self.best_weights = deepcopy(self.network.state_dict())
        self.trainer.should_stop = self.current_epoch - self.best_epoch >= self.patience
