"""The user's benchmarks, samples and matrices."""

import numpy as np
import pandas as pd
import pytest

from afterheat.bias.uncertainty import correlation_factor
from afterheat.core.errors import InputError
from afterheat.core.models import predict_table

# Two families of critical experiments, a case like each, and one like neither.
IDS = [f"0E{number}" for number in range(16)] + ["like-a", "like-b", "stranger"]
FAMILY = np.array([0] * 8 + [1] * 8 + [0, 1, 2])
MATRIX = np.where(FAMILY[:, None] == FAMILY, 0.97, 0.2) + 0.03 * np.eye(19)
KEFF = pd.DataFrame(
    {
        "id": IDS[:16],
        "measured": 1.0,
        "calculated": np.random.default_rng(0).normal(np.repeat([1.008, 0.995], 8), 0.001),
        "measurement_sd": 0.001,
        "calculated_sd_pct": 1.0,
    }
)


def as_file(matrix, ids=IDS):
    return pd.DataFrame(matrix, pd.Index(ids, name="id"), ids).reset_index()


@pytest.mark.parametrize("source", ["correlation", "samples by column", "samples by row"])
def test_any_quantity_is_predicted_from_the_cases_like_it(run_on, stored, source):
    draws = np.random.default_rng(1).multivariate_normal(np.ones(19), 1e-4 * MATRIX, 300)
    samples = pd.DataFrame(draws, columns=IDS)
    given = {
        "correlation": as_file(MATRIX).iloc[::-1, ::-1].rename(columns=str.upper),
        "samples by column": samples,
        "samples by row": samples.T.reset_index(names="id"),
    }[source]
    result = run_on(KEFF, **{source.split()[0]: given})
    asked = pd.DataFrame({"id": [*IDS[16:], "unheard of"], "calculated": 0.95})
    for candidate in (result.model, result.paper_model):
        answer = predict_table(stored("bias", candidate.model), asked)
        assert answer["bias"][:2].to_numpy() == pytest.approx([0.008, -0.005], abs=0.0015)
        assert list(answer["in_domain"]) == list(answer["bound"].notna()) == [1, 1, 0, 0]
    width = predict_table(result.model.model, asked).eval("bias_upper - bias_lower")
    assert width[2] > 3 * width[0]


def test_measurements_that_agree_exactly_leave_the_burnup_error(run_on, heat_table, heat_samples):
    exact = heat_table.assign(
        measured_W=heat_table["calculated_W"] * 0.97, note=range(len(heat_table))
    )
    result = run_on(exact, samples=heat_samples)
    assert result.metrics["median_margin_pct"] == pytest.approx(-3 + 1.645 * 1.67 * 1.25, abs=0.6)


def test_a_quantity_may_be_negative_or_zero(run_on):
    centred = KEFF.assign(measured=0.0, calculated=KEFF["calculated"] - 1, calculated_sd=0.01)
    result = run_on(centred, correlation=as_file(MATRIX).drop(columns="id"))
    assert result.metrics["rmse"] < 0.3 * result.metrics["overall_mean_rmse"]


def test_rounding_is_repaired_and_reported():
    points = np.random.default_rng(0).normal(size=(30, 3))
    rounded = pd.DataFrame(np.corrcoef(points).round(3))
    factor, notes = correlation_factor(rounded, "m.csv")
    assert np.linalg.eigvalsh(rounded)[0] < 0 and "repaired" in notes[0]
    assert factor @ factor.T == pytest.approx(rounded.to_numpy(), abs=0.003)
    assert np.vecdot(factor, factor) == pytest.approx(1)
    assert correlation_factor(pd.DataFrame(MATRIX), "m.csv")[1] == []


def changed(matrix, value, *places):
    matrix = matrix.copy()
    for place in places:
        matrix[place] = value
    return as_file(matrix)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (as_file(MATRIX, ["other", *IDS[1:]]), r"row 2, column id: '0E0' is not among the ids"),
        (as_file(MATRIX).iloc[:-1], "'stranger' heads a row or a column, but not both"),
        (as_file(MATRIX * 1e-4), "diagonal"),
        (changed(MATRIX, 0.5, (0, 1)), "mirror image"),
        (changed(MATRIX, -0.9, (0, 1), (1, 0)), "not a correlation matrix"),
        (changed(MATRIX, np.nan, (2, 1)), "row 4, column 0E1"),
    ],
)
def test_faulty_matrices_are_refused(run_on, matrix, message):
    with pytest.raises(InputError, match=message):
        run_on(KEFF, correlation=matrix)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda s: s.iloc[:, 1:], "'M001' is not among the ids"),
        (lambda s: s.iloc[:3], "3 draw"),
        (lambda s: s.assign(M002=400.0), "'M002' are the same in every draw"),
        (lambda s: s - s.mean(), "not their changes"),
    ],
)
def test_faulty_samples_are_refused(run_on, heat_table, heat_samples, spoil, message):
    with pytest.raises(InputError, match=message):
        run_on(heat_table, samples=spoil(heat_samples))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.iloc[:3], "3 distinct benchmark"),
        (lambda t: t.assign(measured_W=t["measured_W"] * 5), "row 2, column measured_W.*units"),
        (lambda t: t.assign(assembly_id="M001"), "its own id"),
        (lambda t: t.assign(measurement_sd_W=0), "measurement_sd_W: 0 is too small"),
        (lambda t: t.iloc[[0, 1, 2, 30, 31, 32]], "5 assemblies of one reactor_type"),
        (lambda t: t.assign(measured_W=t["calculated_W"]), "are the same"),
        (lambda t: t.drop(columns=["calculated_W", "uranium_kg"]), "needs calculated_W"),
        (lambda t: t.rename(columns={"measured_W": "measured"}), "no column measured_W"),
    ],
)
def test_faulty_benchmarks_are_refused(run_on, heat_table, heat_samples, spoil, message):
    with pytest.raises(InputError, match=message):
        run_on(spoil(heat_table), samples=heat_samples)


def test_another_quantity_needs_its_own_correlations(run_on):
    with pytest.raises(InputError, match=r"bias\.samples or bias\.correlation"):
        run_on(KEFF)


def test_rows_that_cannot_be_used_are_listed(run_on, heat_table, heat_samples):
    table = pd.concat([heat_table.iloc[:12], heat_table.iloc[[0]]], ignore_index=True)
    table.loc[4, "calculated_W"] = np.nan
    result = run_on(table.drop(columns="measurement_sd_W"), samples=heat_samples)
    topics = {topic.title: topic for topic in result.topics}
    assert list(topics["Rows left out"].table["Row"]) == [6, 14]
    assert len(result.predictions) == 11 and "11 row(s) state no" in topics["The benchmarks"].text
