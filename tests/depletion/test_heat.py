from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from afterheat.cli.main import app
from afterheat.core.errors import AfterheatWarning, InputError
from afterheat.depletion import TERMS, deplete, estimate_heat, pool_heat
from afterheat.depletion.assemblies import read_assemblies
from afterheat.depletion.discharge import discharged
from afterheat.depletion.inventory import inventory_of
from benchmarks.depletion.speed import random_assemblies
from scripts.depletion_tables import axial_moles

HOUR = 1 / 8766
YEARS = [HOUR, 0.1, 2, 10, 50, 1000]
NAMES = [term.name for term in TERMS]


def test_the_tables_give_the_direct_calculations_heat(assemblies, cycles):
    """After a change to the library or the spectrum, run `python -m scripts.depletion_tables`."""
    for table, dated in ((random_assemblies(24, seed=5), None), (assemblies, cycles)):
        fast, direct = (
            estimate_heat(table, dated, cooling_years=YEARS, direct=each).heat_W_tU
            for each in (False, True)
        )
        assert (fast != direct).any()
        np.testing.assert_allclose(fast, direct, rtol=3e-3)


@pytest.mark.parametrize("beyond", [{"boron_ppm": 2400}, {"pitch_mm": 15}, {"outage_days": 9000}])
def test_fuel_outside_the_tables_is_calculated_directly(assemblies, beyond):
    table = assemblies[:1].assign(**beyond)
    assert estimate_heat(table).heat_W == estimate_heat(table, direct=True).heat_W


def test_the_axial_profile_is_that_of_zones_depleted_one_by_one(assemblies):
    for assembly in read_assemblies(assemblies.assign(burnup_MWd_kgU=38, enrichment_wt_pct=3.9)):
        fuel = discharged(assembly, direct=True)
        zones = axial_moles(assembly, assembly.fuel.burnup_spread)
        grams = zones / fuel.amounts.clip(1e-300) * fuel.grams(fuel.nuclides)
        expected = inventory_of(fuel.nuclides, grams).cooled(YEARS[2:]).decay_heat_W_tU
        np.testing.assert_allclose(fuel.cooled(YEARS[2:]).decay_heat_W_tU, expected, rtol=3e-3)


def test_the_default_holds_what_every_assembly_has(assemblies):
    table = assemblies.assign(cooling_years=4)
    default = estimate_heat(table).heat_W_tU
    for without in ({"cobalt_g_tU": 0}, {"burnup_spread": 0}):
        assert (default > 1.005 * estimate_heat(table.assign(**without)).heat_W_tU).all()


def test_the_interval_narrows_as_the_row_says_more(assemblies, cycles):
    table = assemblies[:1].drop(columns="lattice").assign(cooling_years=3)
    widths = [estimate_heat(table).sd[0]]
    for told in (
        {"lattice": "17x17"},
        {"specific_power_W_gU": 38},
        {"outage_days": 110},
        {"cobalt_g_tU": 75},
        {"boron_ppm": 450},
        {"gadolinia_rods": 0, "blanket": "none"},
    ):
        table = table.assign(**told)
        widths.append(estimate_heat(table).sd[0])
    widths.append(estimate_heat(table, cycles).sd[0])
    assert (np.diff(widths) < 0).all() and 0.02 < widths[-1] < 0.04


@pytest.mark.parametrize(
    ("term", "moved"),
    [
        ("moderation", {"boron_ppm": 650}),
        ("fuel_temperature", {"fuel_temperature_K": 1000}),
        ("hardware", {"cobalt_g_tU": 120}),
    ],
)
def test_a_loading_is_what_moving_its_input_does(assemblies, term, moved):
    table = assemblies[:1].assign(enrichment_wt_pct=4.2, burnup_MWd_kgU=51)
    heat, other = (estimate_heat(t, cooling_years=YEARS) for t in (table, table.assign(**moved)))
    change = np.log(other.heat_W_tU / heat.heat_W_tU)
    np.testing.assert_allclose(heat.loadings[..., NAMES.index(term)], change, 0.25, 1e-3)


def test_the_nuclear_terms_are_the_sampled_spread(assemblies):
    nuclear = [name.startswith("nuclear") for name in NAMES]
    tabulated = 100 * np.linalg.norm(estimate_heat(assemblies[:1]).loadings[:, nuclear])
    sampled = deplete(assemblies[:1], draws=100, seed=3)["decay_heat_sd_nuclear_data_pct"][0]
    assert tabulated == pytest.approx(sampled, rel=0.25)


def test_a_rows_upper_end_allows_for_a_power_that_it_does_not_state():
    table = pd.read_csv(Path(__file__).with_name("cases") / "bwr_short.csv").iloc[:, :8]
    hot, _ = deplete(table)["decay_heat_W"]
    assert hot > 745
    assert deplete(table.iloc[:, :7])["decay_heat_W_upper"][0] > hot


def test_heat_falls_smoothly_from_one_hour(assemblies):
    heat = estimate_heat(assemblies[:1], cooling_years=np.geomspace(HOUR, 3, 200))
    # An hour after shutdown, fuel gives some 1.3% of its power.
    assert heat.heat_W_tU[0, 0] / 38e6 == pytest.approx(0.013, rel=0.1)
    slopes = np.diff(np.log(heat.heat_W_tU[0]))
    assert (slopes < 0).all() and np.abs(np.diff(slopes)).max() < 0.005
    assert np.isfinite(heat.sd).all()


@pytest.fixture
def pool(assemblies):
    table = assemblies.iloc[[0] * 100].drop(columns=["assembly_id", "cooling_years"])
    return table.assign(discharge_date="2020-01-01")


def test_shared_errors_do_not_average_out_in_a_total(pool):
    one = deplete(pool[:1], on="2030-01-01").iloc[0]
    alone, total = (pool_heat(p, on="2030-01-01", years=[0]).iloc[0] for p in (pool[:1], pool))
    assert alone["decay_heat_W_upper"] == pytest.approx(one["decay_heat_W_upper"])
    assert total["decay_heat_W"] == pytest.approx(100 * one["decay_heat_W"])
    margin = total["decay_heat_W_upper"] - total["decay_heat_W"]
    assert 60 < margin / (one["decay_heat_W_upper"] - one["decay_heat_W"]) < 90


def test_a_later_discharge_joins_the_total_at_its_peak(pool):
    table = pool[:2].assign(discharge_date=["2020-01-01", "2030-03-17"])
    total = pool_heat(table, on="2030-01-01")
    peak = total.loc[total["decay_heat_W"].idxmax()]
    assert peak["date"] == pd.Timestamp("2030-03-17") and peak["decay_heat_W"] > 200_000
    assert (total["assemblies"] == 1 + (total["date"] >= peak["date"])).all()
    assert pool_heat(table[1:], on="2030-01-01")["decay_heat_W_upper"][0] == 0


def test_a_total_names_what_it_leaves_out_and_counts_nothing_twice(pool):
    with pytest.warns(AfterheatWarning) as caught:
        total = pool_heat(pool[:3].assign(uranium_kg=[460, None, 460]), on="2030-01-01")
    assert "too low: it leaves out 1 row" in str(caught[-1].message)
    assert (total[["assemblies", "assemblies_left_out"]] == [2, 1]).all(axis=None)
    with pytest.raises(InputError, match=r"row 2, column assembly_id.*twice"):
        pool_heat(pool[:2].assign(assembly_id="A"), on="2030-01-01")


def test_the_command_gives_a_total_and_its_figure(tmp_path, pool):
    pool.to_csv(tmp_path / "pool.csv", index=False)
    command = ["deplete", str(tmp_path / "pool.csv"), "--on", "2030-01-01", "--total", "--figure"]
    result = CliRunner().invoke(app, [*command, str(tmp_path / "pool.svg")])
    assert result.stdout.startswith("years_later,date,decay_heat_W,")
    assert "Decay heat of 100 assemblies" in (tmp_path / "pool.svg").read_text()
    refused = CliRunner().invoke(app, [*command, str(tmp_path / "pool.csv")])
    assert refused.exit_code and len(pd.read_csv(tmp_path / "pool.csv")) == 100
