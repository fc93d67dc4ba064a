"""The shipped data against published values."""

import numpy as np
import pytest

from afterheat.depletion import library
from afterheat.depletion.chain import SECONDS_PER_YEAR, evaluation_named, nuclides
from afterheat.depletion.limits import EVALUATIONS


def row(reaction):
    return nuclides().reactions.index(reaction)


@pytest.mark.parametrize("stem", ["library", "emissions", "covariances"])
def test_the_files_are_small_and_hold_no_pickles(stem):
    path = library.path_of(stem)
    assert path.stat().st_size < 5e6
    with np.load(path, allow_pickle=False) as file:
        assert all(file[key].dtype != object for key in file)


@pytest.mark.parametrize(
    ("reaction", "barns"), [("fission U235", 584.6), ("capture U238", 2.68), ("capture Co59", 37.2)]
)
def test_cross_sections_at_2200_m_s(reaction, barns):
    edges, thermal = library.grid().edges, library.grid().thermal
    energy = np.sqrt(edges[1:] * edges[:-1])[thermal][::-1]
    values = library.reactions().by_group[0, row(reaction), thermal][::-1]
    found = np.exp(np.interp(np.log(0.0253), np.log(energy), np.log(values)))
    assert found == pytest.approx(barns, rel=0.01)


@pytest.mark.parametrize("kelvin", [293.6, 800, 1500])
def test_doppler_broadening_keeps_the_resonance_integral_of_u238(kelvin):
    data, grid = library.reactions(), library.grid()
    by_bin = np.exp(library.at_temperature(data.log_by_bin, data.temperatures, kelvin))
    resolved = by_bin[list(data.shielded).index(row("capture U238"))]
    by_group = data.by_group[0, row("capture U238")] * (grid.edges[:-1] > 0.5)
    integral = resolved @ -np.diff(np.log(grid.bin_edges)) + by_group @ -np.diff(np.log(grid.edges))
    assert integral == pytest.approx(275.0, rel=0.005)


def test_water_scatters_thermal_neutrons_into_a_maxwellian():
    water, grid = library.element("H"), library.grid()
    matrix = water.thermal[2]
    balance = np.vstack([(matrix - np.diag(matrix.sum(1))).T, np.ones(len(matrix))])
    flux = np.linalg.lstsq(balance, np.eye(len(matrix) + 1)[-1])[0]
    middles = (grid.edges[1:] + grid.edges[:-1])[grid.thermal] / 2
    assert flux @ middles == pytest.approx(2 * 8.617e-5 * water.temperatures[2], rel=0.02)


@pytest.mark.parametrize("label", EVALUATIONS)
def test_each_fission_gives_two_products_and_a_few_neutrons(label):
    yields, chain = evaluation_named(label).constants.yields, nuclides()
    np.testing.assert_allclose(yields.sum(1), 2, atol=0.004)
    parents = np.array([235, 238, 239, 241])
    np.testing.assert_allclose(
        parents + 1 - yields @ chain.mass_u.round(), [2.43, 2.8, 2.88, 2.95], atol=0.3
    )


def test_caesium_137_in_endf_b():
    data, at = evaluation_named("ENDF/B"), nuclides().index["Cs137"]
    # Independent yields summed through the decay data fall 1% short of the evaluated total.
    assert data.constants.yields[0, at] == pytest.approx(0.06188, rel=0.012)
    assert data.relative_sd.yields[0, at] == pytest.approx(0.005, rel=0.02)
    assert np.log(2) / data.constants.decay_per_s[at] / SECONDS_PER_YEAR == pytest.approx(
        30.08, 1e-3
    )
