import numpy as np
import pandas as pd
import pytest

from scripts.assay_errors import Record, fitted_errors


def records(reactors, samples):
    """Three nuclides over a fourth, of which the first is wrong by 20% and the rest by 2%."""
    rng = np.random.default_rng(0)
    effects = pd.DataFrame(np.column_stack([np.eye(3), -np.ones(3)]), columns=list("abcd"))
    errors = rng.normal(0, [0.2, 0.02, 0.02, 0.02], (reactors, 4))
    return [
        Record(str(reactor), effects.to_numpy() @ error, 1e-6 * np.eye(3), effects)
        for reactor, error in enumerate(errors)
        for _ in range(samples)
    ]


def test_the_sizes_of_the_errors_are_recovered():
    found = fitted_errors(records(150, 1), assumed_sd=0.05)["relative_sd"]
    assert found.to_numpy() == pytest.approx([0.2, 0.02, 0.02, 0.02], rel=0.25)


def test_a_reactors_samples_count_as_one():
    once, repeated = (fitted_errors(records(3, samples), 0.05) for samples in (1, 10))
    pd.testing.assert_frame_equal(once, repeated, rtol=1e-3)
