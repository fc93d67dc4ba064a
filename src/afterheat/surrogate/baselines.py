"""The baseline: a quadratic response surface by ridge regression."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from afterheat.core.arrays import FloatArray
from afterheat.core.statistics.intervals import student_half_width
from afterheat.surrogate.paper.network import with_bounds

# With more, the cross terms would outnumber the rows of most tables.
_MOST_QUADRATIC_INPUTS = 20


@dataclass(frozen=True)
class ResponseSurface:
    pipeline: Pipeline
    half_width: FloatArray

    def predict_interval(self, x: FloatArray) -> FloatArray:
        return with_bounds(self.pipeline.predict(x).reshape(len(x), -1), self.half_width)


def fit_response_surface(x: FloatArray, y: FloatArray) -> ResponseSurface:
    """Each output's penalty and interval come from its leave-one-out errors."""
    degree = 2 if x.shape[1] <= _MOST_QUADRATIC_INPUTS else 1
    ridge = RidgeCV(np.logspace(-4, 3, 8), alpha_per_target=True, store_cv_results=True)
    pipeline = make_pipeline(StandardScaler(), PolynomialFeatures(degree), ridge).fit(x, y)
    errors = np.sqrt(ridge.cv_results_).reshape(len(x), y.shape[1], -1)
    return ResponseSurface(pipeline, student_half_width(errors).min(axis=1))
