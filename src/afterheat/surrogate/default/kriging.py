"""Gaussian processes as the emulator's candidates: which kernel, which steps, and how good.

A smooth kernel cannot follow a jump. So jumps along single inputs are looked for first, and the
side of each on which a row lies becomes one more input.
"""

from dataclasses import dataclass, replace
from math import log
from typing import Annotated

import numpy as np
from pydantic import PlainValidator

from afterheat.core.arrays import BoolArray, FloatArray, IntArray
from afterheat.core.statistics.gaussian_process import PILOT_ROWS, GaussianProcess
from afterheat.core.statistics.gaussian_process_kernel import Kernel
from afterheat.core.statistics.held_out import group_folds

_FEWEST_ROWS_BESIDE = 4


@dataclass(frozen=True)
class Step:
    """A jump somewhere between two neighbouring values of one input."""

    column: int
    below: float
    above: float

    def side(self, x: FloatArray) -> FloatArray:
        """The chance that each row lies past the jump, which is anywhere in the gap alike."""
        return np.clip((x[:, self.column] - self.below) / (self.above - self.below), 0, 1)


def with_steps(x: FloatArray, steps: list[Step]) -> FloatArray:
    """The inputs, and one more column for each step."""
    return np.column_stack([x, *(step.side(x) for step in steps)])


def likeliest_step(
    x: FloatArray, precision: FloatArray, y: FloatArray, columns: IntArray
) -> Step | None:
    """The step that a Gaussian process with this precision matrix most lacks, if significant.

    A score test of every threshold on these inputs, by running sums. With no jump each score is
    chi-squared on one degree of freedom, so the largest of m is about 2 ln m.
    """
    centred = y - y.mean(axis=0)
    weights = precision @ centred
    weights /= np.sqrt((centred * weights).mean(axis=0)) + 1e-300
    best, best_score = None, 2 * log(x.size) + 6
    for column, values in zip(columns.tolist(), x.T[columns], strict=True):
        order = np.argsort(values)
        ordered = precision[np.ix_(order, order)]
        information = np.cumsum(2 * np.tril(ordered).sum(axis=1) - np.diag(ordered))
        scores = (np.cumsum(weights[order], axis=0) ** 2).mean(axis=1) / np.abs(information)
        scores = np.where(np.diff(values[order]) > 0, scores[:-1], 0)
        scores[: _FEWEST_ROWS_BESIDE - 1] = scores[1 - _FEWEST_ROWS_BESIDE :] = 0
        at = int(scores.argmax())
        if scores[at] > best_score:
            best, best_score = Step(column, *values[order[at : at + 2]].tolist()), scores[at]
    return best


_MOST_STEPS = 16
_RUN_FOLDS = 20
# Past a small table, two thirds of the rows tune a kernel nearly as well as four fifths.
_LARGE_FOLDS = 3
_COMPARED_ROWS = 800
# A merely rough output gains a little from any step. True steps must cut the log error by this.
_WORTH_STEPS = 0.2
_ADDITIVE_DEGREE, _WORTH_DEGREES = 8, 0.1
# With this many rows to each hyperparameter, tuning flatters the error by a few percent at most.
_ROWS_PER_HYPERPARAMETER = 25


@dataclass(frozen=True)
class Kriging:
    """A Gaussian process on the inputs and on the side of each step that a row lies on."""

    process: Annotated[GaussianProcess, PlainValidator(GaussianProcess.from_state)]
    steps: list[Step]

    @property
    def name(self) -> str:
        rotated = ["rotated"] if self.process.hyperparameters_.shear.any() else []
        trend = f"trend of degree {len(self.process.hyperparameters_.log_degree)}"
        steps = [f"{len(self.steps)} step(s)"] if self.steps else []
        return f"Gaussian process ({', '.join([self.process.kernel, trend, *rotated, *steps])})"

    def predict(self, x: FloatArray) -> FloatArray:
        return self.process.predict(with_steps(x, self.steps))

    def thinned(self, x: FloatArray, y: FloatArray, centres: int) -> "Kriging":
        return Kriging(self.process.thinned(with_steps(x, self.steps), y, centres), self.steps)

    def step_error(self, x: FloatArray) -> FloatArray:
        """For a row in a step's gap, how far its prediction is from the farther side's; else 0."""
        features = with_steps(x, self.steps)
        errors = np.zeros((len(x), self.process.weights_.shape[1]))
        for column in range(x.shape[1], features.shape[1]):
            in_gap = features[:, column] % 1 > 0
            if in_gap.any():
                sides = np.stack([features[in_gap]] * 3)
                sides[0, :, column], sides[1, :, column] = 0, 1
                before, after, between = (self.process.predict(side) for side in sides)
                errors[in_gap] += np.maximum(np.abs(before - between), np.abs(after - between))
        return errors


def fit_krigings(
    x: FloatArray, y: FloatArray, tuning_rows: int, runs: IntArray | None
) -> list[Kriging]:
    """The best kernel, steps and trend along the inputs' axes and, if it gains, rotated too.

    Candidates are compared on the first rows. Each is tuned briefly, from the hyperparameters of
    the one before, unless the process will serve alone: for several outputs, or with `runs`.
    """
    rows, thorough = slice(_COMPARED_ROWS), y.shape[1] > 1 or runs is not None
    columns = np.arange(x.shape[1])
    if runs is not None:
        # The rows of one run share its error, and would pass it off as a step between runs.
        _, first, run = np.unique(runs, return_index=True, return_inverse=True)
        columns = np.flatnonzero((x != x[first[run]]).any(axis=0))
    steps, pilot = _find_steps(x[rows], y[rows], columns)
    features = with_steps(x, steps)

    def fitted(process: GaussianProcess, start: GaussianProcess) -> GaussianProcess:
        # A longer trend has its own optimum, far from that of a short one.
        afresh = (thorough or process.degree == _ADDITIVE_DEGREE) and not process.rotate
        return process.fit(features[rows], y[rows], None if afresh else start.hyperparameters_)

    kernels: tuple[Kernel, ...] = ("gaussian", "matern52")
    blank = GaussianProcess(tuning_rows=tuning_rows)
    if not thorough:
        blank = replace(blank, iterations=50, tolerance=2e-4)
    both = [fitted(replace(blank, kernel=kernel), pilot) for kernel in kernels]
    aligned = min(both, key=_log_error)
    # Outputs that are nearly a sum of curves, one for each input, need far fewer rows this way.
    additive = fitted(replace(aligned, degree=_ADDITIVE_DEGREE), aligned)
    if _log_error(additive) < _log_error(aligned) - _WORTH_DEGREES:
        aligned = additive
    rotated = fitted(replace(aligned, rotate=True), aligned)
    gains = _log_error(rotated) < _log_error(aligned) - 0.03
    kept = [aligned, rotated] if gains else [aligned]
    if len(x) > _COMPARED_ROWS:
        kept = [process.conditioned(features, y) for process in kept]
    return [Kriging(process, steps) for process in kept]


def held_out_residuals(model: Kriging, x: FloatArray, y: FloatArray, folds: int) -> FloatArray:
    """Each row's leave-one-out error, under hyperparameters tuned without its fold."""
    process, features = model.process, with_steps(x, model.steps)
    rows, width = features.shape
    hyperparameters = 4 * width + process.rotate * width * (width - 1)
    if rows >= _ROWS_PER_HYPERPARAMETER * hyperparameters:
        return process.residuals_
    # A fold must find the rotation for itself, and in a small table the optimum too.
    unturned = process.hyperparameters_._replace(shear=np.zeros((width, width)))
    start, folds = (unturned, min(folds, _LARGE_FOLDS)) if rows > PILOT_ROWS else (None, folds)
    residuals = np.empty_like(y)
    for held in fold_masks(rows, folds):
        tuned = replace(process).tune(features[~held], y[~held], start)
        residuals[held] = tuned.conditioned(features, y).residuals_[held]
    # The folds may find a better optimum than this process did, and then do not speak for it.
    own = process.residuals_
    return np.where(np.abs(residuals).mean(axis=0) < np.abs(own).mean(axis=0), own, residuals)


def new_run_residuals(
    model: Kriging, x: FloatArray, y: FloatArray, runs: IntArray, seed: int
) -> FloatArray:
    """Each row's error with its whole run left out: its neighbours in that run would flatter it."""
    features, residuals = with_steps(x, model.steps), np.empty_like(y)
    fold = group_folds(runs, min(_RUN_FOLDS, len(np.unique(runs))), seed)
    for held in fold == np.unique(fold)[:, None]:
        others = model.process.conditioned(features[~held], y[~held])
        residuals[held] = y[held] - others.predict(features[held])
    return residuals


def fold_masks(rows: int, folds: int) -> list[BoolArray]:
    """Consecutive blocks of rows that are already shuffled."""
    return [np.arange(rows) * folds // rows == fold for fold in range(folds)]


def _find_steps(
    x: FloatArray, y: FloatArray, columns: IntArray
) -> tuple[list[Step], GaussianProcess]:
    """Add the likeliest step while there is one, and keep as many as lower the error.

    The quick process that was fitted with those steps comes second.
    """
    quick = GaussianProcess("matern52", tuning_rows=PILOT_ROWS, iterations=30, tolerance=1e-3)
    steps: list[Step] = []
    fits = [replace(quick).fit(x, y)]
    errors = [_log_error(fits[0])]
    while len(steps) < min(_MOST_STEPS, errors.index(min(errors)) + 2):
        step = likeliest_step(x, fits[-1].precision(with_steps(x, steps)), y, columns)
        if step is None or step in steps:
            break
        steps.append(step)
        fits.append(replace(quick).fit(with_steps(x, steps), y))
        errors.append(_log_error(fits[-1]) + 0.03 * len(steps))
    count = int(np.argmin(errors)) if min(errors) < errors[0] - _WORTH_STEPS else 0
    return steps[:count], fits[count]


def _log_error(process: GaussianProcess) -> float:
    return float(np.log(np.abs(process.residuals_).mean(axis=0) + 1e-300).mean())
