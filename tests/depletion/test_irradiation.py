import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterheat.core.errors import InputError
from afterheat.depletion.cells import graphite_cell, light_water_cell
from afterheat.depletion.chain import nuclides
from afterheat.depletion.designs import DESIGNS
from afterheat.depletion.histories import C20, Cycle, stretched, through_burnups, typical_history
from afterheat.depletion.irradiation import fresh_fuel, irradiate


def test_c20_is_as_its_paper_describes(c20):
    assert c20.burnup_MWd_kgU[-1] == pytest.approx(35.72)
    assert c20.days[-1] == pytest.approx(sum(cycle.days for cycle in C20) + 2068)
    assert c20.k_infinity[0] > 1.2 > 1 > c20.k_infinity[-1]


def test_stretching_follows_the_papers_appendix():
    history = stretched(C20, burnup_MWd_kgU=50, boron_ppm=600, outage_days=300)
    assert history[1].burnup_MWd_kgU == pytest.approx(9.377 / 35.72 * 50)
    assert history[1].boron_ppm == pytest.approx(459 / 310.75 * 600)
    assert history[1].outage_days == pytest.approx(56 / 2068 * 300)
    assert history[1].specific_power_W_gU == 35.1


@settings(max_examples=25)
@given(
    st.sampled_from([(kind, name) for kind in DESIGNS for name in DESIGNS[kind]]),
    st.floats(0.7, 6),
    st.floats(0.1, 80),
    st.floats(1, 100),
    st.floats(293.6, 1500),
    st.sampled_from(["ENDF/B", "JEFF"]),
)
def test_any_history_keeps_nucleons_and_releases_its_burnup(
    design, enrichment, burnup, power, kelvin, evaluation
):
    cell = light_water_cell(*design, enrichment, fuel_temperature_K=kelvin)
    run = irradiate(cell, typical_history(design[0], burnup, power), evaluation)
    fuel, nucleons = run.discharge, nuclides().mass_u.round()
    change = fuel.amounts - fresh_fuel(cell)
    fissions = -change[nucleons > 200].sum()
    assert fuel.amounts.min() >= 0
    assert change[(nucleons > 60) & (nucleons < 200)].sum() == pytest.approx(
        2 * fissions, rel=0.003
    )
    # The only nucleons that come or go are neutrons: those absorbed, less those of fission.
    assert -1.6 < change @ nucleons / fissions < 2.5 / run.k_infinity.min() - 2.3
    assert 201.5 < burnup * 8.64e13 / 96485e6 / fissions < 212
    heat = fuel.cooled([1, 10, 100, 1000]).decay_heat_W_tU
    assert (np.diff(heat) < 0).all() and heat[-1] > 0


# The rays of the Dancoff factor leave slight kinks in the geometry.
@pytest.mark.parametrize(
    ("name", "limit"), [("burnup", 5e-5), ("enrichment", 5e-5), ("kelvin", 5e-5), ("pellet", 2e-3)]
)
def test_fourth_differences_show_no_jump(name, limit):
    def logs(step):
        values = {"burnup": 40, "enrichment": 3.5, "kelvin": 1000, "pellet": 8.1}
        values[name] *= 1 + 0.01 * step
        burnup, enrichment, kelvin, pellet = values.values()
        cell = light_water_cell(
            "PWR", "17x17", enrichment, fuel_temperature_K=kelvin, pellet_diameter_mm=pellet
        )
        fuel = irradiate(cell, stretched(C20, burnup)).discharge
        return np.log(np.r_[fuel.cooled(10).decay_heat_W_tU, fuel.grams(["Pu239", "Cm244"])])

    assert np.abs(np.diff([logs(step) for step in range(-2, 3)], 4, axis=0)).max() < limit


def test_a_burnup_grid_agrees_with_single_runs():
    names = ["Pu239", "Ba134", "Cd113", "Gd157", "Sm148"]
    grid = irradiate(graphite_cell(), through_burnups([0.1, 0.3, 0.7], 0.5)).cycle_ends
    alone = irradiate(graphite_cell(), through_burnups([0.3], 0.5)).discharge
    np.testing.assert_allclose(
        grid.cooled([5]).moles(names)[1], alone.cooled([5]).moles(names), 2e-3
    )


def test_hardware_cobalt_adds_its_heat_and_changes_nothing_else(c20):
    cell = light_water_cell("PWR", "15x15", 3.095, fuel_temperature_K=887, cobalt_g_tU=75)
    fuel = irradiate(cell, C20).discharge.cooled(5)
    extra = fuel.decay_heat_W_tU - c20.discharge.cooled(5).decay_heat_W_tU
    assert extra == pytest.approx(fuel.watts(["Co60"])[0]) and extra > 20


def test_heat_is_empty_in_the_first_hour_but_the_inventory_is_not(c20):
    fuel = c20.discharge.cooled([0, 0.9 / 8766, 1 / 8766])
    assert np.isnan(fuel.decay_heat_W_tU).tolist() == [True, True, False]
    assert (fuel.grams(["Cs137"]) > 1000).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: light_water_cell("PWR", "8x8", 3), "no PWR 8x8"),
        (lambda run: light_water_cell("PWR", "17x17", 20), "enrichment_wt_pct is 20"),
        (lambda run: light_water_cell("PWR", "17x17", 3, pellet_diameter_mm=9.6), "narrower"),
        (lambda run: graphite_cell(pitch_cm=5), "wider"),
        (lambda run: irradiate(graphite_cell(), ()), "at least one cycle"),
        (lambda run: irradiate(graphite_cell(), (Cycle(90, 30),)), "burnup_MWd_kgU is 90"),
        (lambda run: irradiate(graphite_cell(), C20, "JENDL"), "ENDF/B or JEFF"),
        (lambda run: run.discharge.cooled(-1), "cooling_years is -1"),
        (lambda run: run.discharge.cooled(2e5), "cooling_years is 200000"),
        (lambda run: run.discharge.grams(["H3"]), "does not follow H3"),
    ],
)
def test_what_lies_outside_the_range_is_refused(c20, call, message):
    with pytest.raises(InputError, match=message):
        call(c20)
