import numpy as np
import pytest

from afterheat.core.errors import InputError
from afterheat.depletion.chain import evaluation_named, nuclides
from afterheat.depletion.covariances import (
    SPECTRA,
    cross_section_errors,
    cross_section_uncertainty,
    yield_errors,
    yield_uncertainty,
)
from afterheat.depletion.draws import draw_nuclear_data
from afterheat.depletion.limits import EVALUATIONS


@pytest.fixture(scope="module")
def draws():
    return draw_nuclear_data(2000, 0)


@pytest.mark.parametrize("spectrum", SPECTRA)
def test_cross_sections_are_drawn_with_their_stated_spread_and_no_bias(draws, spectrum):
    factors, sd = draws.by_spectrum[spectrum], cross_section_uncertainty(spectrum)["relative_sd"]
    np.testing.assert_allclose(factors.std(0), sd, rtol=0.12)
    assert (np.abs(factors.mean(0) - 1) < 0.1 * sd).all()


def test_yields_and_half_lives_are_drawn_with_their_stated_spread(draws):
    factors, stated = draws.parameters(), yield_uncertainty()["relative_sd"]
    spreads = {"yield Cs137 from U235": stated["U235", "Cs137"], "half-life Cs137": 0.003}
    np.testing.assert_allclose(factors[list(spreads)].std(), list(spreads.values()), rtol=0.06)


def test_each_quantity_has_unit_variance_in_its_causes():
    for errors in (cross_section_errors(), yield_errors("JEFF")):
        np.testing.assert_allclose(errors.loadings.power(2).sum(1), 1, atol=2e-3)


def test_what_the_evaluation_lacks_is_assumed_and_never_certain():
    table = cross_section_uncertainty("graphite")
    assert table.loc["capture Cs134"].tolist() == [pytest.approx(0.1), 0, "assumed"]
    # The evaluation gives this one no variance at thermal energies.
    assert table.loc["fission Pu238", "basis"] == "partly assumed"
    assert table.loc["fission Pu238", "relative_sd"] > 0.05
    # The neutron standards know thermal fission of U-235 to about a third of a per cent.
    assert table.loc["fission U235"].tolist()[::2] == [pytest.approx(0.0035, rel=0.15), "evaluated"]
    assert table["relative_sd"].min() > 0.002
    with pytest.raises(InputError, match="'heavy_water' is not one of"):
        cross_section_uncertainty("heavy_water")


def test_one_draw_is_one_error_in_all_spectra(draws):
    at, other = map(nuclides().reactions.index, ["capture U238", "capture Pu240"])
    water, graphite = draws.cross_sections, draws.by_spectrum["graphite"]
    assert 0.7 < np.corrcoef(water[:, at], graphite[:, at])[0, 1] < 0.999
    assert abs(np.corrcoef(water[:, at], water[:, other])[0, 1]) < 0.1


@pytest.mark.parametrize("label", EVALUATIONS)
def test_drawn_yields_still_give_two_products_a_fission(label):
    drawn = draw_nuclear_data(300, 0, ["yields"], label).constants.yields
    sd = yield_errors(label).relative_sd * evaluation_named(label).constants.yields
    if_independent = np.linalg.norm(sd, axis=1)
    assert (drawn.sum(-1).std(0) < if_independent / 3).all()
