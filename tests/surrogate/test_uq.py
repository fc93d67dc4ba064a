import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy import stats

from afterheat.core.errors import InputError
from afterheat.surrogate.propagation import Propagation, uq
from afterheat.surrogate.sampling import quantiles
from afterheat.surrogate.settings import Distribution, UncertaintySettings

CENTRE = pd.DataFrame({"a": [5.0], "b": [4.0]})
NORMAL = {"a": {"sd": 0.3}, "b": {"relative_sd": 0.2}}


@pytest.fixture
def propagate(linear_model, settings):
    def make(table=CENTRE, model=linear_model, outputs=(), **changes):
        fields = settings.uq.model_dump() | {"distributions": NORMAL, "draws": 4000} | changes
        return Propagation(model, table, UncertaintySettings(**fields), 0, outputs)

    return make


@pytest.mark.parametrize(
    ("fields", "peer"),
    [
        ({"sd": 2}, stats.norm(10, 2)),
        ({"relative_sd": 0.2, "low": 9, "high": 16}, stats.truncnorm(-0.5, 3, 10, 2)),
        ({"kind": "lognormal", "sd": 2}, stats.lognorm(np.log(1.04) ** 0.5, scale=10 / 1.04**0.5)),
        ({"kind": "uniform", "low": 8, "high": 13}, stats.uniform(8, 5)),
        ({"kind": "uniform", "sd": 3**-0.5, "low": 9.5}, stats.uniform(9.5, 1.5)),
        ({"kind": "triangular", "low": 8, "high": 13}, stats.triang(0.4, 8, 5)),
        ({"kind": "triangular", "sd": 6**-0.5, "low": 10}, stats.triang(0, 10, 1)),
    ],
)
def test_distributions_match_scipy(fields, peer):
    p = np.linspace(0.01, 0.99, 9)
    np.testing.assert_allclose(
        quantiles(Distribution(**fields), np.array([10.0]), p)[0], peer.ppf(p)
    )


@pytest.mark.parametrize("fields", [{}, {"sd": 1, "relative_sd": 0.1}, {"low": 0, "high": 1}])
def test_a_distribution_needs_exactly_one_width(fields):
    with pytest.raises(ValidationError, match="give one of"):
        Distribution(**fields)


@pytest.mark.parametrize("rho", [0.0, 0.7, -0.5])
def test_a_sum_has_its_closed_form_spread(propagate, rho):
    row = propagate(correlations=[("a", "b", rho)]).by_row().iloc[0]
    sd = (0.6**2 + 0.8**2 + 2 * rho * 0.6 * 0.8) ** 0.5
    assert row["y"] == pytest.approx(14, abs=0.01)
    assert row["y_sd"] == pytest.approx(sd, rel=0.03)
    assert row["y_upper"] - row["y_lower"] == pytest.approx(3.92 * sd, rel=0.05)
    assert row["in_domain"]


def test_a_row_does_not_depend_on_the_others(propagate):
    table = pd.DataFrame({"a": [*np.linspace(2, 8, 20), 5.0], "b": 4.0})
    together, alone = propagate(table).by_row().iloc[-1], propagate().by_row().iloc[0]
    assert together["z_upper"] == pytest.approx(alone["z_upper"], rel=1e-6)


def test_a_row_may_carry_its_own_standard_deviation(propagate):
    table = pd.concat([CENTRE] * 2).assign(a_sd=[0.1, 0.5])
    spread = propagate(table, distributions={}).by_row()["y_sd"]
    np.testing.assert_allclose(spread, [0.2, 1.0], rtol=0.02)


def test_draws_that_leave_the_domain_are_flagged(propagate):
    row = propagate(distributions={"a": {"sd": 5}}).by_row().iloc[0]
    assert 0.85 < row["draws_near_domain"] < 0.93
    assert not row["in_domain"]


def test_totals_add_independent_and_shared_errors(propagate):
    total = propagate(pd.concat([CENTRE] * 9), outputs=["y"]).total()
    np.testing.assert_allclose(total["total"], 9 * 14, rtol=1e-3)
    np.testing.assert_allclose(total["total_sd"], [3, 9], rtol=0.05)


def test_sobol_indices_of_a_sum_are_its_shares_of_variance(propagate):
    indices = propagate(outputs=["y"]).sobol()
    np.testing.assert_allclose(
        indices[["first_order", "total_order"]].T, [[0.36, 0.64]] * 2, atol=0.01
    )


def test_sobol_indices_are_refused_for_correlated_inputs(propagate):
    with pytest.raises(InputError, match="a and b are correlated"):
        propagate(correlations=[("a", "b", 0.5)]).sobol()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"distributions": {"c": {"sd": 1}}}, "no input c"),
        ({"outputs": ["w"]}, "no output w"),
        ({"correlations": [("a", "a", 0.5)]}, "with itself"),
        ({"distributions": {"a": {"sd": 1, "low": 6}}}, "row 1, column a"),
    ],
)
def test_faulty_requests_are_named(propagate, changes, message):
    with pytest.raises(InputError, match=message):
        propagate(**changes).by_row()


def test_contradictory_correlations_are_refused(propagate, result, assembly):
    a, b, c = "burnup_MWd_kgU", "boron_ppm", "outage_days"
    pairs = [(a, b, 0.9), (b, c, 0.9), (a, c, -0.9)]
    with pytest.raises(InputError, match="contradict"):
        propagate(assembly, result.model.model, distributions={}, correlations=pairs).by_row()


def test_an_ordinary_assembly_is_in_domain_under_the_default_uncertainty(
    propagate, result, assembly
):
    assert propagate(assembly, result.model.model, distributions={}).by_row()["in_domain"].item()


def test_a_total_needs_every_assemblys_mass(propagate, result, assembly):
    table = pd.concat([assembly] * 2).assign(uranium_kg=[450, None])
    with pytest.raises(InputError, match="row 2, column uranium_kg"):
        propagate(table, result.model.model, distributions={}).total()


def test_caesium_carries_the_uncertainty_of_burnup(propagate, result, assembly):
    burnup = {"burnup_MWd_kgU": {"relative_sd": 0.02}}
    row = propagate(assembly, result.model.model, ["Cs-137"], distributions=burnup).by_row().iloc[0]
    assert row["Cs137_g_tU_sd"] / row["Cs137_g_tU"] == pytest.approx(0.02, rel=0.1)


def test_the_answer_is_on_the_callers_index(linear_model):
    table = pd.DataFrame({"a": [2.0, 7.0], "b": 4.0, "a_sd": 0.1}, ["second", "first"])
    assert uq(linear_model, table)["y"].to_dict() == pytest.approx({"second": 8, "first": 18}, 1e-3)
