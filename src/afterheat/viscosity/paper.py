"""The methods of Ferguson et al. (2011): linear regression, and a small sigmoid network.

Both map temperature and the commonest components to log10 viscosity, all scaled to zero mean
and unit variance.
"""

from dataclasses import dataclass, replace

import numpy as np

from afterheat.core.arrays import BoolArray, FloatArray, IntArray
from afterheat.core.statistics.networks import damped_step, forward, logistic
from afterheat.viscosity.data import Measurements
from afterheat.viscosity.settings import PaperSettings

# Levenberg–Marquardt's cost grows with the points, and 200 weights gain little from more.
MAX_POINTS = 5000


@dataclass(frozen=True)
class PaperFit:
    """A network of `units` sigmoids (eqs. 2 and 3), or with none the linear model (eq. 1).

    Its inputs are kelvin, then the atom fractions numbered in `elements`. `centre` and `scale`
    end with the output's.
    """

    elements: IntArray
    centre: FloatArray
    scale: FloatArray
    units: int
    weights: FloatArray

    def inputs(self, fractions: FloatArray, kelvin: FloatArray) -> FloatArray:
        return np.column_stack([kelvin, fractions[:, self.elements]])

    def scaled(self, inputs: FloatArray) -> FloatArray:
        """Standardised inputs, with a column of ones for the bias."""
        return np.column_stack(
            [(inputs - self.centre[:-1]) / self.scale[:-1], np.ones(len(inputs))]
        )

    def __call__(self, inputs: FloatArray) -> FloatArray:
        """log10 Pa·s."""
        x = self.scaled(inputs)
        output = network(self.weights, x, self.units)[0] if self.units else x @ self.weights
        return self.centre[-1] + self.scale[-1] * output

    def predict(self, data: Measurements) -> FloatArray:
        return self(self.inputs(data.fractions[data.glass], data.kelvin))


def network(weights: FloatArray, x: FloatArray, units: int) -> tuple[FloatArray, FloatArray]:
    """The output and the hidden units. `weights` holds the first layer, the second, the bias."""
    first = weights[: -units - 1].reshape(-1, units), np.zeros(units)
    _, hidden, output = forward(x, [first, (weights[-units - 1 : -1], weights[-1])], logistic)
    return output, hidden


def network_jacobian(weights: FloatArray, x: FloatArray, units: int) -> FloatArray:
    """The output's derivatives by the weights, (rows, weights)."""
    _, hidden = network(weights, x, units)
    by_sum = hidden * (1 - hidden) * weights[-units - 1 : -1]
    by_first = (x[:, :, None] * by_sum[:, None, :]).reshape(len(x), -1)
    return np.column_stack([by_first, hidden, np.ones(len(x))])


def fit_regression(data: Measurements, settings: PaperSettings) -> PaperFit:
    """Multiple linear regression on all the points (section 3.1)."""
    fit, x, y = _standardised(data, settings.components)
    return replace(fit, weights=np.linalg.lstsq(x, y, rcond=1e-8)[0].astype(float))


def fit_network(
    data: Measurements, stops: BoolArray, settings: PaperSettings, seed: int
) -> tuple[PaperFit, dict[str, list[float]]]:
    """Levenberg–Marquardt on squared errors plus squared weights, with its scaled MSE curves.

    Training ends early on the points that `stops` marks, the paper's "testing" set (section 3.3).
    """
    fit, x, y = _standardised(data, settings.components)
    rng, units, ridge = np.random.default_rng(seed), settings.hidden_units, settings.regularisation
    train, test = (rng.permutation(np.flatnonzero(m))[:MAX_POINTS] for m in (~stops, stops))
    weights = rng.normal(scale=x.shape[1] ** -0.5, size=(x.shape[1] + 1) * units + 1)

    def errors(weights: FloatArray, rows: IntArray) -> FloatArray:
        return y[rows] - network(weights, x[rows], units)[0]

    def cost(weights: FloatArray) -> float:
        return float(np.square(errors(weights, train)).sum() + ridge * weights @ weights)

    history, damping = [weights], 10.0
    curves: dict[str, list[float]] = {"train_loss": [], "validation_loss": []}
    for iteration in range(settings.iterations + 1):
        for name, rows in zip(curves, (train, test), strict=True):
            curves[name].append(float(np.square(errors(weights, rows)).mean()))
        best = int(np.argmin(curves["validation_loss"]))
        if iteration - best >= settings.patience:
            break
        slope = network_jacobian(weights, x[train], units)
        curvature = slope.T @ slope + ridge * np.eye(len(weights))
        descent = slope.T @ errors(weights, train) - ridge * weights
        if (step := damped_step(cost, weights, curvature, descent, damping, (10, 10))) is None:
            break
        weights, damping = step
        history.append(weights)
    return replace(fit, units=units, weights=history[best]), curves


def sensitivity(fit: PaperFit, inputs: FloatArray, column: int) -> FloatArray:
    """Change in output over change in one input, the others held fixed (eq. 8)."""
    step = 1e-3 * fit.scale[column]
    perturbed = inputs.copy()
    perturbed[:, column] += step
    return (fit(perturbed) - fit(inputs)) / step


def _standardised(data: Measurements, components: int) -> tuple[PaperFit, FloatArray, FloatArray]:
    glasses_with = (data.fractions > 0).sum(axis=0)
    commonest = np.argsort(-glasses_with, kind="stable")[:components]
    elements = commonest[glasses_with[commonest] > 0]
    table = np.column_stack([data.kelvin, data.fractions[:, elements][data.glass], data.measured])
    scale = np.where(np.ptp(table, axis=0) > 1e-12, table.std(axis=0), 1.0)
    fit = PaperFit(elements, table.mean(axis=0), scale, 0, np.empty(0))
    return fit, fit.scaled(table[:, :-1]), (data.measured - fit.centre[-1]) / scale[-1]
