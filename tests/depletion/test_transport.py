import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import i0e, i1e, k0e, k1e

from afterheat.depletion.cells import graphite_cell, light_water_cell
from afterheat.depletion.collision import (
    escape_probability,
    escape_table,
    first_flights,
    rod_to_rod_paths,
    square_lattice_dancoff,
)
from afterheat.depletion.irradiation import fresh_fuel
from afterheat.depletion.library import element, grid
from afterheat.depletion.slowing_down import kinematics, scatterers, sweep
from afterheat.depletion.spectrum import Lattice


@pytest.mark.parametrize("x", [0.02, 0.3, 1.0, 4.0, 30.0])
def test_escape_from_a_cylinder_follows_case_de_hoffmann_and_placzek(x):
    i0, i1, k0, k1 = i0e(x), i1e(x), k0e(x), k1e(x)
    exact = 2 * x / 3 * (2 * (x * (k1 * i1 + k0 * i0) - 1) + k1 * i1 / x - k0 * i1 + k1 * i0)
    assert escape_probability(2 * x, escape_table()) == pytest.approx(exact, rel=2e-4)


@given(st.floats(0.05, 1), st.floats(0.1, 4), st.floats(0.1, 4), st.floats(0.02, 0.3))
def test_first_flights_are_reciprocal_probabilities(cladding, coolant, bypass, share):
    radii, totals = np.array([0.41, 0.475, 0.71]), np.array([[cladding, coolant, bypass]])
    flights = first_flights(radii, totals, 0.2, share)[0]
    sizes = np.r_[np.pi * radii[0] / 2, np.r_[np.pi * np.diff(radii**2), 0.2] * totals[0]]
    assert flights.min() >= 0
    np.testing.assert_allclose(flights.sum(1), 1)
    np.testing.assert_allclose(sizes[:, None] * flights, (sizes[:, None] * flights).T, atol=1e-12)


def test_paths_between_rods_have_cauchys_mean_chords():
    fuel, rod, pitch = 0.41, 0.475, 1.26
    share, cladding, coolant = rod_to_rod_paths(fuel, rod, pitch).T
    areas = np.array([np.pi * (rod**2 - fuel**2), pitch**2 - np.pi * rod**2])
    assert share.sum() == pytest.approx(1, abs=0.005)
    assert share @ cladding == pytest.approx(areas[0] / (2 * fuel), rel=0.005)
    # The few rays down the open lanes are long, and are not followed.
    assert share @ coolant == pytest.approx(areas[1] / (2 * fuel), rel=0.05)


def test_the_dancoff_factor_agrees_with_random_rays():
    rng, fuel, pitch, total = np.random.default_rng(0), 0.42, 1.24, 1.4
    angle, offset = rng.uniform(0, np.pi / 2, 40_000), rng.uniform(-fuel, fuel, 40_000)
    x, y = pitch * np.mgrid[:6, :6].reshape(2, -1, 1)[:, 1:]
    miss = y * np.cos(angle) - x * np.sin(angle) - offset
    reach = x * np.cos(angle) + y * np.sin(angle) - np.sqrt(np.abs(fuel**2 - miss**2))
    path = np.where(np.abs(miss) < fuel, reach, 99).min(0) - np.sqrt(fuel**2 - offset**2)
    polar = rng.uniform(0, np.pi / 2, 40_000)
    expected = np.average(np.exp(-total * path / np.cos(polar)), weights=np.cos(polar) ** 2)
    radii = np.array([fuel, 0.45, pitch / np.sqrt(np.pi)])
    assert square_lattice_dancoff(radii, np.full((1, 2), total)) == pytest.approx(
        expected, rel=0.015
    )


@pytest.mark.parametrize("absorption", [0.0, 0.05])
def test_slowing_down_in_hydrogen_follows_the_closed_form(absorption):
    """Fuel and surroundings of one material are an infinite medium."""
    groups, bins = grid(), kinematics()
    regions = scatterers([{"U": 0.0, "H": 0.05}] + [{"H": 0.05}] * 3)
    regions.cross_section[:, 1:] = 1.0
    totals = np.full((groups.resonance.stop - groups.resonance.start, 3), 1 + absorption)
    radii = np.array([0.4, 0.5, 0.6, 0.7])
    sources = np.zeros((4, len(totals)))
    sources[:, 0] = np.diff(radii**2, prepend=0) / radii[-1] ** 2
    fuel = np.full(len(groups.bin_edges) - 1, 1 + absorption)
    flights = first_flights(radii, totals)
    _, thermal = sweep(bins, regions, flights, totals, fuel, 0 * fuel, 0.8, escape_table(), sources)
    born, absorbed = groups.edges[groups.resonance][:2].mean(), absorption / (1 + absorption)
    assert element("H").mass == pytest.approx(1, abs=1e-3)
    assert thermal.sum() == pytest.approx((1 - absorbed) * (4 / born) ** absorbed, rel=1e-3)


def k_infinity(cell, boron=0.0):
    return Lattice(cell).spectrum(fresh_fuel(cell), boron).k_infinity


def test_reactivity_coefficients_have_their_textbook_sizes():
    cool, hot = (light_water_cell("PWR", "17x17", 3.1, fuel_temperature_K=t) for t in (800, 1000))
    assert -3 < 1e5 * (1 / k_infinity(cool) - 1 / k_infinity(hot)) / 200 < -1.5
    assert -11 < 1e5 * (1 / k_infinity(cool) - 1 / k_infinity(cool, 500.0)) / 500 < -7
    wet, dry = (light_water_cell("BWR", "8x8", 3.0, void_fraction=v) for v in (0.2, 0.7))
    assert -120 < 1e5 * (1 / k_infinity(wet) - 1 / k_infinity(dry)) / 50 < -30


def test_natural_uranium_is_critical_in_graphite_but_not_in_water():
    assert (
        k_infinity(light_water_cell("PWR", "17x17", 0.711)) < 1 < k_infinity(graphite_cell()) < 1.1
    )
