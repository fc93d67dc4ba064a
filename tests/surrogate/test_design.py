import numpy as np
import pandas as pd
import pytest

from afterheat.core.errors import InputError
from afterheat.core.models import predict_table
from afterheat.core.tables import check_table
from afterheat.surrogate.default.emulator import fit_emulator
from afterheat.surrogate.design import RANGES, first_design, next_rows, suggest


def ranges(*rows):
    return check_table(pd.DataFrame(rows, columns=["name", "low", "high", "scale"]), RANGES)


def test_a_first_design_fills_every_stratum_on_its_scale():
    design = first_design(ranges(("a", 2, 12, "linear"), ("b", 1, 1e10, "log")), 10, seed=0)
    assert sorted((design["a"] - 2).astype(int)) == list(range(10))
    assert sorted(np.log10(design["b"]).astype(int)) == list(range(10))


@pytest.mark.parametrize(
    ("row", "column"),
    [(("b", 2, 1, None), "high"), (("b", 0, 1, "log"), "low"), (("a", 0, 1, None), "name")],
)
def test_faulty_ranges_are_named(row, column):
    with pytest.raises(InputError, match=f"row 2, column {column}"):
        first_design(ranges(("a", 0, 1, None), row), 10, seed=0)


def test_suggestions_go_where_rows_are_missing_and_keep_switches_on_their_levels(settings):
    rng = np.random.default_rng(0)
    x = np.column_stack(
        [np.r_[rng.uniform(0, 0.3, 20), rng.uniform(0.7, 1, 20)], np.arange(40) % 2]
    )
    emulator = fit_emulator(x, np.sin(25 * x[:, :1]) * (1 + x[:, 1:]), settings.emulator, 0)
    chosen = next_rows(emulator, 3, seed=0)
    assert (np.abs(chosen[:, 0] - 0.5) < 0.2).all()
    assert set(chosen[:, 1]) <= {0, 1}
    assert len(np.unique(chosen, axis=0)) == 3


def test_ranges_move_the_suggestions(linear_model):
    rows = suggest(linear_model, 5, ranges(("b", 20, 30, None)))
    assert rows["b"].between(20, 30).all()
    assert rows["a"].between(0, 10).all()


def test_the_papers_net_cannot_suggest(result):
    with pytest.raises(InputError, match="default model"):
        suggest(result.paper_model.model, 5)


def test_the_built_in_model_suggests_assemblies_that_it_can_read(result):
    rows = suggest(result.model.model, 3)
    assert predict_table(result.model.model, rows)["in_domain"].all()
