"""What parts a measured ratio from its prediction: the default's errors, and the paper's."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from afterheat.bram.data import DRAW, LIBRARY
from afterheat.bram.inference.likelihood import Errors
from afterheat.bram.ratios import INPUTS, PLUTONIUM, Ratio, contrasts, element_of, nuclides_of
from afterheat.bram.settings import ErrorSettings
from afterheat.core.arrays import BoolArray, FloatArray

# Assumed, for a nuclide of a user's table that the built-in cell does not follow.
UNKNOWN_SD = 0.15


def spread_near(
    spread: pd.DataFrame, burnup_MWd_kgU: float, nuclides: Sequence[str]
) -> tuple[pd.DataFrame, pd.Series]:
    """Log changes (draws, nuclides) at the nearest tabulated burnup, and a further error of each.

    That error is the whole difference between ENDF/B and JEFF, taken as one standard deviation:
    the libraries differ by far more than their own stated uncertainties.
    """
    distance = np.abs(np.log(spread[INPUTS[0]] / burnup_MWd_kgU))
    rows = spread[distance == distance.min()].set_index("kind").reindex(columns=nuclides)
    return rows.loc[DRAW].fillna(0.0), rows.loc[LIBRARY].abs().fillna(UNKNOWN_SD)


SHARED_ERRORS = 3
# Levels of contamination lie this many standard deviations of a ratio apart. The sum over them
# then ripples by about 1% around the integral.
NODE_SPACING = 2.0


def correlated_errors(
    ratios: Sequence[Ratio],
    measurement_sd: FloatArray,
    draws: pd.DataFrame,
    nuclide_sd: pd.Series,
    settings: ErrorSettings,
) -> Errors:
    """Errors that arise in nuclides, so that ratios which share an isotope share its error.

    `draws` (draws, nuclides and `PLUTONIUM`) are log changes under other nuclear data and
    operating conditions. `nuclide_sd` are further independent errors of the same columns.
    """
    nuclides, matrix = nuclides_of(ratios), contrasts(ratios)
    changes = np.column_stack([draws[nuclides].to_numpy() @ matrix.T, draws[PLUTONIUM]])
    groups = np.array([*(element_of(ratio.numerator) for ratio in ratios), "total"])
    loadings, within = factor_analysis(
        changes.T @ changes / len(changes), groups[:, None] == groups
    )
    independent = settings.model_sd**2 + nuclide_sd[nuclides].to_numpy() ** 2
    measured = measurement_sd[:, None] * matrix / np.sqrt(2)
    covariance = within[:-1, :-1] + (matrix * independent) @ matrix.T + measured @ measured.T
    levels, prior = _contamination_levels(settings, np.sqrt(np.diag(covariance).min()))
    plutonium = within[-1, -1] + nuclide_sd[PLUTONIUM] ** 2 + settings.plutonium_sd**2
    return Errors(
        covariance, loadings[:-1], loadings[-1], float(np.sqrt(plutonium)), levels, prior, False
    )


def factor_analysis(covariance: FloatArray, same_group: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Loadings L and a block-diagonal rest R with L L' + R near `covariance`.

    The EM algorithm of Rubin and Thayer (1982), which keeps R positive definite.
    """
    jitter = 1e-6 * np.eye(len(covariance))
    values, vectors = np.linalg.eigh(covariance * ~same_group)
    loadings = (vectors * np.sqrt(np.maximum(values, 0)))[:, -SHARED_ERRORS:]
    rest = covariance * same_group + jitter
    for _ in range(200):
        gain = np.linalg.solve(loadings @ loadings.T + rest, loadings).T
        moment = np.eye(len(gain)) - gain @ loadings + gain @ covariance @ gain.T
        loadings = np.linalg.solve(moment, gain @ covariance).T
        rest = (covariance - loadings @ gain @ covariance) * same_group + jitter
    return loadings, (rest + rest.T) / 2


def _contamination_levels(
    settings: ErrorSettings, ratio_sd: float
) -> tuple[FloatArray, FloatArray]:
    """A clean node, then a log-uniform grid in g/tU; and their probabilities."""
    probability, (low, high) = settings.contamination_probability, settings.contamination_g_tU
    if probability == 0:
        return np.zeros(1), np.ones(1)
    count = 1 + int(np.ceil(np.log(high / low) / (NODE_SPACING * min(ratio_sd, 0.1))))
    levels = np.append(0.0, np.geomspace(low, high, count))
    return levels, np.append(1 - probability, np.full(count, probability / count))


def paper_errors(ratios: int, relative_sd: float) -> Errors:
    """Independent normal errors, a fixed share of each measured value: Jung et al., eq. 2."""
    return Errors(
        covariance=relative_sd**2 * np.eye(ratios),
        loadings=np.zeros((ratios, 0)),
        plutonium_loadings=np.zeros(0),
        plutonium_sd=0.0,
        contamination_g_tU=np.zeros(1),
        contamination_prior=np.ones(1),
        linear=True,
    )
