from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from afterheat.core.errors import AfterheatWarning, InputError
from afterheat.depletion import deplete, estimate_heat
from afterheat.depletion.designs import rods_on_a_side
from afterheat.depletion.records import read_records

CASES = Path(__file__).with_name("cases")


def test_a_plants_records_give_a_heat_for_all_but_mox_without_plutonium():
    with pytest.warns(AfterheatWarning, match="Left empty.*MOX") as caught:
        result = deplete(CASES / "plant_records.csv", on="2027-01-01")
    assert len(caught) == 1
    mox = result["fuel_type"] == "MOX"
    assert mox.sum() == 8 and result["left_empty"][mox].str.contains("no plutonium").all()
    assert result["decay_heat_W"][mox].isna().all()
    rest = result[~mox]
    assert (rest["left_empty"] == "").all() and not rest["assumed"].str.contains("lattice").any()
    assert (rest["decay_heat_W_lower"] < rest["decay_heat_W"]).all()
    assert (rest["decay_heat_W"] < rest["decay_heat_W_upper"]).all()
    assert rest["cooling_years"].min() == pytest.approx(183 / 365.25)
    assert ((rest["decay_heat_of_insert_W"] > 0) == rest["insert"].notna()).all()


def test_a_plutonium_mass_makes_mox():
    row = deplete(CASES / "mox_as_uo2.csv").iloc[0]
    assert row["decay_heat_W"] == pytest.approx(0.459 * row["decay_heat_W_tU"])
    by_content = pd.read_csv(CASES / "mox_as_uo2.csv").drop(columns="plutonium_kg")
    same = deplete(by_content.assign(plutonium_wt_pct=3900 / 459))
    assert same["decay_heat_W"][0] == pytest.approx(row["decay_heat_W"])
    uranium = deplete(by_content.assign(enrichment_wt_pct=4.0, uranium_kg=459))
    assert 2 < row["decay_heat_W"] / uranium["decay_heat_W"][0] < 3.5


def test_a_mox_result_can_be_read_again_as_input():
    first = deplete(CASES / "mox_as_uo2.csv", nuclides=["Pu239"])
    again = deplete(first)
    assert again["decay_heat_W"].equals(first["decay_heat_W"])
    assert again["Pu239_g_tU"].equals(first["Pu239_g_tU"])


def test_bred_plutonium_does_not_make_mox(assemblies):
    with pytest.warns(AfterheatWarning, match="bred"):
        result = deplete(assemblies[:1].assign(Pu_kg=4.2))
    assert result["decay_heat_W"][0] == deplete(assemblies[:1])["decay_heat_W"][0]


def test_a_stated_vector_is_the_fresh_fuels(assemblies):
    vector = {"Pu239_wt_pct": 93.0, "Pu240_wt_pct": 7.0}
    table = assemblies[:1].assign(enrichment_wt_pct=0.25, plutonium_wt_pct=5, burnup_MWd_kgU=0.1)
    row = deplete(table.assign(**vector), nuclides=["Pu239", "Pu242"]).iloc[0]
    assert row["Pu239_g_tU"] == pytest.approx(46_500, rel=0.01) and row["Pu242_g_tU"] < 1
    assert "plutonium_vector" not in row["assumed"]


@pytest.mark.parametrize("on", [None, "2026-01-01"])
def test_a_date_that_contradicts_the_cooling_is_refused(on):
    table = pd.read_csv(CASES / "ignored_columns.csv").iloc[:, :9]
    with pytest.raises(InputError, match="row 1, column cooling_years: 180 contradicts"):
        deplete(table.assign(cooling_years=180), on=on)
    assert deplete(table, on="2042-01-01")["decay_heat_W"].notna().all()


def test_dates_need_a_day_and_a_day_needs_dates(assemblies):
    with pytest.raises(InputError, match="needs a column discharge_date"):
        deplete(assemblies, on="2030-01-01")
    dated = assemblies.drop(columns="cooling_years").assign(discharge_date="2001-01-01")
    with pytest.raises(InputError, match="Add --on DATE"):
        deplete(dated)
    with pytest.raises(InputError, match="not a clear date"):
        deplete(dated, on="next spring")


def test_fuel_cools_from_the_end_of_its_last_cycle(assemblies, cycles):
    dated = assemblies.drop(columns="cooling_years").assign(discharge_date="2004-10-28")
    years = read_records(dated, cycles, "2013-10-28").fuel["cooling_years"]
    np.testing.assert_allclose(years, [10, 9], atol=0.01)


@pytest.mark.parametrize(
    ("column", "value", "reason"),
    [
        ("burnup_MWd_kgU", None, "has no value"),
        ("burnup_MWd_kgU", 95, "95 is above the limit of 80"),
        ("burnup_MWd_kgU", 0, "below the limit"),
        ("enrichment_wt_pct", 0.72, "far beyond"),
        ("reactor_type", "CANDU", "CANDU is not one of PWR, BWR"),
        ("reactor_type", None, "has no value"),
        ("discharge_date", "2040-01-01", "is after 2030-01-01"),
        ("discharge_date", None, "has no value"),
        ("insert", "surveillance capsule", "insert_heat_W"),
        ("fuel_type", "ERU", "neither UO2"),
    ],
)
def test_a_row_that_cannot_be_calculated_does_not_stop_the_others(column, value, reason):
    good = {"reactor_type": "PWR", "enrichment_wt_pct": 4, "burnup_MWd_kgU": 45}
    good |= {"discharge_date": "2020-01-01"}
    with pytest.warns(AfterheatWarning, match="row 2"):
        result = deplete(pd.DataFrame([good, good | {column: value}, good]), on="2030-01-01")
    assert result["left_empty"][1].startswith(("burnup", column)) and reason in result.left_empty[1]
    assert result["decay_heat_W_tU_upper"].isna().tolist() == [False, True, False]


def test_faulty_cycles_stop_their_own_assembly_only(assemblies, cycles):
    table = assemblies.iloc[[0, 1, 1]].assign(assembly_id=["0E2", "B7", "B8"])
    heat = estimate_heat(table, cycles.assign(start=["2001-01-01", "2002-01-01"]))
    assert "previous cycle" in heat.left_empty[0] and np.isfinite(heat.heat_W_tU[1:]).all()


@pytest.mark.parametrize(
    ("name", "side"),
    [
        ("W 17x17 RFA-2", 17),
        ("17 × 17", 17),
        ("AFA-3G", 17),
        ("AFA 2G 14x14", 14),
        ("W1717WO", 17),
        ("B1515B4", 15),
        ("Mark-B11", 15),
        ("Mark-BW", 17),
        ("G4608G4a", 8),
        ("GE14", 10),
        ("GE-11", 9),
        ("GE 8x8", 8),
        ("GNF2", 10),
        ("ATRIUM 10XM", 10),
        ("SVEA-96 Optima2", 10),
        ("SVEA-64", 8),
        ("batch 12", None),
    ],
)
def test_a_vendors_name_tells_the_lattice(name, side):
    assert rods_on_a_side(name) == side


def test_an_unknown_design_gets_a_typical_lattice_and_is_named(assemblies):
    with pytest.warns(AfterheatWarning, match="no lattice for HTP"):
        result = deplete(assemblies.assign(lattice=["HTP", "8x8"]))
    assert result["assumed"].str.contains("lattice").tolist() == [True, False]


def test_an_insert_adds_its_heat(assemblies):
    inserts = [None, "none", "Thimble plug", "BPRA", "RCCA", "RCCA"]
    table = assemblies.iloc[[0] * 6].assign(insert=inserts, insert_heat_W=[None] * 5 + [25])
    result = deplete(table)
    own = result["decay_heat_of_insert_W"].to_numpy()
    assert 0 == own[0] == own[1] < own[2] < own[3] < own[4] and own[5] == pytest.approx(25)
    np.testing.assert_allclose(result["decay_heat_W"] - own, result["decay_heat_W"].iloc[0])
