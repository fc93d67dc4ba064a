import numpy as np
import pandas as pd
import pytest

from afterheat.surrogate.failed_runs import without_failed_runs
from benchmarks.surrogate.tables import SIMULATORS, simulated_table

X = np.random.default_rng(0).random((120, 3))
A, B, C = X.T
OUTPUTS = {
    "far from zero": 320 + 20 * np.sin(3 * A) + 30 * B * C,
    "near zero": 0.05 + 5 * A * B + C,
    "of both signs": 4 * A - 2 + B * C,
    "over decades": np.exp(9 * A * B + C),
}
FAILED = [6, 18, 41, 77]


@pytest.fixture
def left_out(settings):
    def find(y, x=X, **changes):
        table = pd.DataFrame(np.column_stack([x, y])).add_prefix("c")
        names = {"inputs": list(table)[: x.shape[1]], "outputs": list(table)[x.shape[1] :]}
        kept, notes = without_failed_runs(table, settings.model_copy(update=names | changes))
        return list(table.index.difference(kept.index)), " ".join(notes)

    return find


def marked(y, rows, mark):
    y = y.copy()
    y[rows] = mark
    return y


@pytest.mark.parametrize("mark", [np.nan, -999, -9999.9, 99999, 1e30, 9.969e36, 0, -1])
@pytest.mark.parametrize("kind", OUTPUTS)
def test_scattered_marks_are_left_out(left_out, kind, mark):
    assert left_out(marked(OUTPUTS[kind], FAILED, mark))[0] == FAILED


@pytest.mark.parametrize("mark", [-999, 1e30, 0, 1e6])
def test_a_single_mark_is_left_out(left_out, mark):
    assert left_out(marked(OUTPUTS["far from zero"], 18, mark))[0] == [18]


def test_marks_of_several_kinds_are_left_out(left_out):
    assert left_out(marked(OUTPUTS["far from zero"], FAILED, [-999, 1e30, 0, 0]))[0] == FAILED


def test_failures_in_one_region_are_left_out_or_remarked(left_out):
    hot, y = list(np.flatnonzero(A > 0.9)), OUTPUTS["far from zero"]
    assert left_out(marked(y, hot, -999))[0] == hot
    rows, notes = left_out(marked(y, hot, 0))
    assert not rows
    assert "may mark failed runs" in notes
    assert left_out(marked(y, hot, 0), failure_marks=[0])[0] == hot
    assert left_out(marked(y, hot, -999), failure_marks=[]) == ([], "")


@pytest.mark.parametrize(
    "y",
    [
        np.maximum(A + B + C - 1.5, 0),
        np.maximum(A + B - 0.25, 0),
        np.minimum(A + B, 1),
        np.floor(4 * A),
        np.round(1000 + 20 * (A - B)),
        np.round(4 * A - 2 + B, 1),
        1e24 * np.exp(23 * A * B),
        np.random.default_rng(0).poisson(30 * A**2),
    ],
)
def test_real_zeros_plateaus_counts_and_tails_are_kept(left_out, y):
    assert left_out(y) == ([], "")


@pytest.mark.parametrize("rows", [40, 300])
@pytest.mark.parametrize("kind", SIMULATORS)
def test_sound_tables_lose_no_row(left_out, kind, rows):
    x, y = simulated_table(kind, rows, 0)
    assert left_out(y, x) == ([], "")
