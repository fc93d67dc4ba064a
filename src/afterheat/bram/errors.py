"""What parts a measured ratio from its prediction: the default's errors, and the paper's."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from afterheat.bram.data import DRAW, LIBRARY, SLOPE
from afterheat.bram.inference.likelihood import Errors
from afterheat.bram.ratios import INPUTS, PLUTONIUM, Ratio, contrasts, element_of, nuclides_of
from afterheat.bram.settings import ErrorSettings
from afterheat.core.arrays import BoolArray, FloatArray

ASSAY_ERRORS = Path(__file__).with_name("assay_errors.csv")
# Assumed, for a nuclide of a user's table that the built-in cell does not follow.
UNKNOWN_SD = 0.15
SHARED_ERRORS = 3
# Levels of contamination lie this many standard deviations of a ratio apart. The sum over them
# then ripples by about 1% around the integral.
NODE_SPACING = 2.0


def assay_errors() -> pd.Series:
    """The model's errors against measured fuel, beyond what its draws explain.

    `scripts/assay_errors.py` derives one for each nuclide, and one, named `burnup`, that moves
    them all as an error of burnup would.
    """
    return pd.read_csv(ASSAY_ERRORS, index_col="error_of")["relative_sd"]


class Changes(NamedTuple):
    """How log amounts move, by nuclide.

    `library_sd` is the whole difference between ENDF/B and JEFF, taken as one standard deviation:
    the libraries differ by far more than their own stated uncertainties.
    """

    covariance: pd.DataFrame  # under the draws, about the nominal amounts
    library_sd: pd.Series
    by_log_burnup: pd.Series


def changes_near(table: pd.DataFrame, burnup_MWd_kgU: float, nuclides: Sequence[str]) -> Changes:
    """From the data stage's table, at its nearest burnup."""
    distance = np.abs(np.log(table[INPUTS[0]] / burnup_MWd_kgU))
    rows = (
        table[distance == distance.min()].set_index("kind").reindex(columns=nuclides).astype(float)
    )
    draws, library_sd = rows.loc[DRAW].fillna(0.0), rows.loc[LIBRARY].abs().fillna(UNKNOWN_SD)
    return Changes(draws.T @ draws / len(draws), library_sd, rows.loc[SLOPE].fillna(1.0))


def correlated_errors(
    ratios: Sequence[Ratio],
    measurement_sd: FloatArray,
    joint: pd.DataFrame,
    own_sd: pd.Series,
    settings: ErrorSettings,
) -> Errors:
    """Errors that arise in nuclides, so that ratios which share an isotope share its error.

    `joint` is a covariance of the log amounts of the nuclides and of `PLUTONIUM`, and `own_sd`
    are further independent errors of the same.
    """
    nuclides, matrix = nuclides_of(ratios), contrasts(ratios)
    names, with_total = [*nuclides, PLUTONIUM], block_diag(matrix, 1.0)
    groups = np.array([*(element_of(ratio.numerator) for ratio in ratios), "total"])
    loadings, within = factor_analysis(
        with_total @ joint.loc[names, names].to_numpy() @ with_total.T, groups[:, None] == groups
    )
    own, measured = matrix * own_sd[nuclides].to_numpy(), measurement_sd[:, None] * matrix
    covariance = within[:-1, :-1] + own @ own.T + measured @ measured.T / 2
    levels, prior = _contamination_levels(settings, np.sqrt(np.diag(covariance).min()))
    plutonium_sd = float(np.sqrt(within[-1, -1] + own_sd[PLUTONIUM] ** 2))
    return Errors(covariance, loadings[:-1], loadings[-1], plutonium_sd, levels, prior, False)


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
