"""Boosted trees of one output, stored as text and the same on every run."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from afterheat.core.arrays import FloatArray


@dataclass(frozen=True)
class Trees:
    """A LightGBM model in its own text format."""

    text: str
    name = "boosted trees"

    def predict(self, x: FloatArray) -> FloatArray:
        return np.reshape(self._booster.predict(x, num_threads=1), (-1, 1))

    @cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.text)


def fit_trees(
    x: FloatArray,
    y: FloatArray,
    seed: int,
    weight: FloatArray | None = None,
    **parameters: Any,
) -> Trees:
    """`y` is (rows, 1), and `parameters` are LightGBM's."""
    import lightgbm

    parameters |= {"seed": seed, "num_threads": 1, "force_col_wise": True, "verbosity": -1}
    rows = lightgbm.Dataset(x, y[:, 0], weight=weight)
    return Trees(lightgbm.train(parameters, rows).model_to_string())
