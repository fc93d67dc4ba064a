"""Draws of uncertain inputs around their nominal values, and Sobol' indices from such draws."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from scipy.stats import qmc

from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError
from afterheat.surrogate.settings import Distribution


def probabilities(
    names: Sequence[str], correlations: Sequence[tuple[str, str, float]], draws: int, seed: int
) -> FloatArray:
    """A Latin hypercube (draws, inputs) on (0, 1), joined by a Gaussian copula."""
    matrix = np.eye(len(names))
    for first, second, coefficient in correlations:
        i, j = names.index(first), names.index(second)
        if i == j:
            raise InputError(f"{first} is given a correlation with itself.")
        if matrix[i, j] not in (0, coefficient):
            raise InputError(f"The correlation of {first} with {second} is given two values.")
        matrix[i, j] = matrix[j, i] = coefficient
    variances, axes = np.linalg.eigh(matrix)
    if variances.min() < -1e-9:
        raise InputError(
            "The correlations contradict one another: their matrix has the negative eigenvalue "
            f"{variances.min():.3g}."
        )
    scores = ndtri(qmc.LatinHypercube(len(names), rng=seed).random(draws))
    return ndtr(scores @ (axes * np.sqrt(np.abs(variances))) @ axes.T)


def quantiles(
    distribution: Distribution, nominal: FloatArray, p: FloatArray, own_sd: FloatArray | None = None
) -> FloatArray:
    """Values at probabilities `p` (draws,) around each of `nominal` (rows,): (rows, draws).

    The nominal value is the mean or, of a triangle between `low` and `high`, the mode. Bounds
    beside a standard deviation truncate. `own_sd` gives each row its own, in the input's unit.
    """
    centre, kind = nominal[:, None], distribution.kind
    low = -np.inf if distribution.low is None else distribution.low
    high = np.inf if distribution.high is None else distribution.high
    if distribution.sd is None and distribution.relative_sd is None and own_sd is None:
        if kind == "uniform":
            return np.tile(low + (high - low) * p, (len(nominal), 1))
        return low + (high - low) * _triangle(p, (centre - low) / (high - low))
    sd = (distribution.sd or 0.0) + (distribution.relative_sd or 0.0) * np.abs(centre)
    sd = sd if own_sd is None else own_sd[:, None]
    if kind == "lognormal":
        sigma = np.sqrt(np.log1p((sd / centre) ** 2))
        bounds = np.log(np.maximum([low, high], 1e-300))
        return np.exp(_truncated("normal", np.log(centre) - sigma**2 / 2, sigma, p, *bounds))
    return _truncated(kind, centre, sd, p, low, high)


def perturbed(
    nominal: Mapping[str, FloatArray],
    distributions: Mapping[str, Distribution],
    p: FloatArray,
    own_sds: Mapping[str, FloatArray],
) -> dict[str, FloatArray]:
    """Each input's draws, row after row. `p` has a column for each of `distributions`."""
    draws = {name: np.repeat(values, len(p)) for name, values in nominal.items()}
    for (name, distribution), column in zip(distributions.items(), p.T, strict=True):
        inside = np.clip(column, 1e-9, 1 - 1e-9)
        draws[name] = quantiles(distribution, nominal[name], inside, own_sds.get(name)).ravel()
    return draws


def _truncated(
    kind: str, mean: FloatArray, sd: FloatArray, p: FloatArray, low: float, high: float
) -> FloatArray:
    cumulative, inverse = {
        "normal": (ndtr, ndtri),
        "uniform": (lambda z: np.clip(0.5 + z / 12**0.5, 0, 1), lambda q: (q - 0.5) * 12**0.5),
        "triangular": (_triangle_cumulative, lambda q: (_triangle(q, 0.5) - 0.5) * 24**0.5),
    }[kind]
    if np.isfinite([low, high]).any():
        first, last = (cumulative((bound - mean) / (sd + 1e-150)) for bound in (low, high))
        p = first + (last - first) * p
    return mean + sd * inverse(p)


def _triangle(p: FloatArray, mode: FloatArray | float) -> FloatArray:
    """The quantile function of a triangle on [0, 1]."""
    return np.where(p < mode, np.sqrt(p * mode), 1 - np.sqrt((1 - p) * (1 - mode)))


def _triangle_cumulative(z: FloatArray) -> FloatArray:
    tail = (1 - np.minimum(np.abs(z) / 6**0.5, 1)) ** 2 / 2
    return np.where(z < 0, tail, 1 - tail)


_COLUMNS = {
    "S1": "first_order",
    "S1_conf": "first_order_error",
    "ST": "total_order",
    "ST_conf": "total_order_error",
}


def saltelli_probabilities(inputs: int, samples: int, seed: int) -> FloatArray:
    """Saltelli's design on the unit cube: `inputs` + 2 rows for each sample.

    The samples are rounded up to a power of two, at which a Sobol' sequence is balanced.
    """
    from SALib.sample import sobol as sampler

    balanced = 1 << (samples - 1).bit_length()
    return sampler.sample(_problem(inputs), balanced, calc_second_order=False, seed=seed)


def sobol_indices(
    values: FloatArray, inputs: Sequence[str], outputs: Sequence[str], seed: int
) -> pd.DataFrame:
    """A row for each output and input, from `values` (design rows, outputs).

    Errors are 95% bootstrap half-widths. An output that does not vary has blank indices.
    """
    from SALib.analyze import sobol as analysis

    tables = []
    for output, column in zip(outputs, values.T, strict=True):
        found = dict.fromkeys(_COLUMNS, np.nan)
        if np.ptp(column) > 0:
            # SALib takes a seed of zero for none.
            found = analysis.analyze(_problem(len(inputs)), column, False, 50, seed=seed + 1)
        indices = {ours: found[theirs] for theirs, ours in _COLUMNS.items()}
        tables.append(pd.DataFrame({"output": output, "input": inputs} | indices))
    return pd.concat(tables, ignore_index=True)


def _problem(inputs: int) -> dict[str, Any]:
    return {"num_vars": inputs, "names": list(range(inputs)), "bounds": [[0, 1]] * inputs}
