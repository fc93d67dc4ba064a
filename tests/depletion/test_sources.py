"""Neutrons, photons, and the first year of cooling, against published values and closed forms."""

import numpy as np
import pandas as pd
import pytest

from afterheat.depletion import short_lived
from afterheat.depletion.cells import graphite_cell
from afterheat.depletion.chain import AVOGADRO, JOULES_PER_MOLE_EV, SECONDS_PER_YEAR, nuclides
from afterheat.depletion.draws import POWER_SD
from afterheat.depletion.histories import C20, Cycle
from afterheat.depletion.inventory import inventory_of
from afterheat.depletion.irradiation import irradiate
from afterheat.depletion.limits import EVALUATIONS
from afterheat.depletion.sampling import sample
from afterheat.depletion.sources import (
    GAMMA_EDGES_MEV,
    gamma_source,
    neutron_source,
    neutrons_per_mole,
    photons_per_mole,
)

HOUR = 3600 / SECONDS_PER_YEAR


def only(reaction):
    return np.eye(len(nuclides().reactions))[nuclides().reactions.index(reaction)]


def group_of(MeV):
    return np.searchsorted(GAMMA_EDGES_MEV, MeV) - 1


@pytest.mark.parametrize("label", EVALUATIONS)
@pytest.mark.parametrize(
    ("name", "fission", "alpha_n"),
    [
        ("Pu240", 1.02e3, 141),
        ("Pu242", 1.72e3, 2.0),
        ("Cm244", 1.08e7, 7.7e4),
        ("Cf252", 2.34e12, 6e5),
    ],
)
def test_customary_neutrons_of_a_gram_in_oxide(label, name, fission, alpha_n):
    source = neutron_source(inventory_of([name], [1], label))
    assert source == pytest.approx((fission, alpha_n), rel=0.04)


@pytest.mark.parametrize("label", EVALUATIONS)
@pytest.mark.parametrize(
    ("name", "MeV", "photons"), [("Cs137", 0.6617, 0.851), ("Co60", 1.2529, 1.998)]
)
def test_published_gamma_lines(label, name, MeV, photons):
    fuel = inventory_of([name], [1], label).cooled(2)
    number, energy = (part[group_of(MeV)] for part in gamma_source(fuel))
    assert number / fuel.becquerels([name])[0] == pytest.approx(photons, rel=0.005)
    assert energy / number == pytest.approx(MeV, rel=1e-3)


def test_spontaneous_fission_gives_the_hardest_photons():
    fuel = inventory_of(["Cm244"], [1]).cooled(2)
    per_neutron = gamma_source(fuel).photons_per_s[group_of(5)] / neutron_source(fuel).total
    assert 0.005 < per_neutron < 0.1


def test_sources_per_mole_give_the_inventorys(c20):
    fuel = c20.discharge.cooled([1, 40])
    neutrons, photons = neutrons_per_mole("ENDF/B").total, photons_per_mole("ENDF/B").MeV_per_s
    np.testing.assert_allclose(fuel.amounts @ neutrons, neutron_source(fuel).total)
    np.testing.assert_allclose(fuel.amounts @ photons, gamma_source(fuel).MeV_per_s)


def test_photons_stay_in_their_groups_and_carry_a_part_of_the_heat(c20):
    fuel = c20.discharge.cooled([HOUR, 24 * HOUR, 0.1, 5, 30])
    number, energy = gamma_source(fuel)
    assert (energy >= 0.98 * number * GAMMA_EDGES_MEV[:-1])[:, :-1].all()
    assert (energy <= 1.02 * number * GAMMA_EDGES_MEV[1:])[:, :-1].all()
    share = energy.sum(1) * 1e6 * JOULES_PER_MOLE_EV / AVOGADRO / fuel.decay_heat_W_tU
    assert ((share > 0.2) & (share < 0.65)).all()


def test_fuel_without_its_shutdown_has_no_photons_in_the_first_year():
    photons = gamma_source(inventory_of(["Cs137"], [1]).cooled([0.5, 2])).photons_per_s
    assert np.isnan(photons[0]).all() and np.isfinite(photons[1]).all()


@pytest.mark.parametrize("days", [0.01, 1, np.inf])
def test_uranium_239_follows_batemans_closed_form(days):
    """The chain turns a capture into Np-239 at once. The term is U-239's decays, and the delay."""
    uranium, neptunium = np.log(2) / np.array([23.45 * 60, 2.356 * 86400])
    seconds = np.array([3600, 7000, 3e4, 3e5])

    def endless(t):
        lag = neptunium / (uranium - neptunium)
        return np.exp(-uranium * t) + lag * (np.exp(-neptunium * t) - np.exp(-uranium * t))

    found = short_lived.becquerels("ENDF/B", only("capture U238"), seconds / SECONDS_PER_YEAR, days)
    expected = endless(seconds) - endless(seconds + days * 86400)
    np.testing.assert_allclose(found / AVOGADRO, expected, rtol=0.01, atol=2e-6)


def test_the_term_starts_after_half_an_hour_and_ends_smoothly_at_a_year():
    watts = short_lived.watts("JEFF", only("fission Pu239"), [0, HOUR / 3, HOUR, 0.999, 1, 50])
    assert np.isnan(watts[:2]).all()
    assert abs(watts[3]) < 1e-8 * watts[2] and (watts[4:] == 0).all()


def test_a_row_does_not_depend_on_the_others():
    rates = np.array([only("fission U235"), 2 * only("capture U238"), only("fission Pu241")])
    years, days = np.array([HOUR, 5 * HOUR, 3]), np.array([2, 400, 9])
    alone = [short_lived.photons("ENDF/B", *row) for row in zip(rates, years, days, strict=True)]
    np.testing.assert_allclose(short_lived.photons("ENDF/B", rates, years, days), alone)


def test_heat_after_an_hour_and_a_day_is_the_textbook_share_of_the_power():
    fuel = irradiate(graphite_cell(), (Cycle(0.5, 0.5),)).discharge.cooled([HOUR, 24 * HOUR])
    np.testing.assert_allclose(fuel.decay_heat_W_tU / 0.5e6, [0.0135, 0.0055], rtol=0.1)


def test_the_first_hours_heat_follows_a_draws_power(cell, c20):
    runs = sample(cell, C20, design=pd.DataFrame({"power": [0.0, 1.0]}))
    drawn, nominal = (f.cooled(HOUR).decay_heat_W_tU for f in (runs.discharge, c20.discharge))
    np.testing.assert_allclose(drawn / nominal, [1, 1 + POWER_SD], atol=0.002)
