"""Bounds where the benchmarks are poor evidence: unknown histories, other fuel, other physics."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from afterheat.bias import physics
from afterheat.bias.benchmarks import read_benchmarks
from afterheat.bias.casks import cask_totals
from afterheat.bias.default import hierarchical
from afterheat.bias.loading import plan_loading
from afterheat.bias.physics import Controls, own_heat
from afterheat.core.errors import InputError
from afterheat.core.models import load_model, predict_table
from afterheat.core.tables import check_table
from afterheat.depletion import designs
from afterheat.depletion.calorimetry import REFERENCE, read_calorimetry
from afterheat.depletion.schemas import CYCLES

BOUND, EXTRAPOLATED = "decay_heat_bound_W", "decay_heat_extrapolated_bound_W"
STORED = Path(__file__).parents[1] / "stored"
FUEL = ["lattice", "enrichment_wt_pct", "burnup_MWd_kgU", "cooling_years", "specific_power_W_gU"]


def boiling(rows):
    return pd.DataFrame(rows, columns=FUEL).assign(reactor_type="BWR", uranium_kg=178.0)


@pytest.fixture(scope="module")
def old_plant(built_in_model):
    """The built-in code is exact, but is not told that the short-cooled fuel ran at half power."""
    rng = np.random.default_rng(0)
    kinds = [("7x7", 2.3, 7, 11)] * 30 + [("10x10", 11, 25, 27)] * 15
    table = boiling(
        (lattice, rng.uniform(2, 3), rng.uniform(15, 38), rng.uniform(first, last), power)
        for lattice, first, last, power in kinds
    )
    table["measured_W"] = own_heat(table, None) * rng.normal(1, 0.015, len(table))
    return built_in_model(table.drop(columns="specific_power_W_gU"))


def test_unknown_histories_are_not_taken_off_fuel_of_known_power(old_plant):
    grid = boiling(product(["7x7", "10x10"], [2.5], [18, 33], [2.5, 5, 15], [22, 40]))
    answer = predict_table(old_plant, grid)
    assert (answer["decay_heat_W"] / answer["calculated_W"]).between(0.96, 1.04).all()
    assert (answer[EXTRAPOLATED] > 1.03 * answer["calculated_W"]).all()


def test_the_area_takes_design_cooling_and_knowledge_together(old_plant):
    rows = {
        "": ("7x7", 2.5, 28, 3, np.nan),
        "told more, or less": ("7x7", 2.5, 28, 3, 22),
        "of this lattice has such a cooling time": ("10x10", 2.5, 28, 3, np.nan),
        "known to have this lattice": ("9x9", 2.5, 28, 15, np.nan),
    }
    answer = predict_table(old_plant, boiling([*rows.values(), ("10x10", 2.5, 28, 20, 27)]))
    assert list(answer["in_domain"]) == [True, False, False, False, True]
    assert all(words in note for words, note in zip(rows, answer["note"], strict=False))
    assert answer[BOUND].equals(answer[EXTRAPOLATED].where(answer["in_domain"]))


def test_a_short_cooled_bwr_of_high_power_does_not_pass(old_plant):
    fuel = boiling([("10x10", 2.5, 33, 2.5, 40)]).assign(cask_id="K")
    assert cask_totals(old_plant, fuel, 600)["meets_limit"].isna().all()
    assert not cask_totals(old_plant, fuel, 600, extrapolate=True)["meets_limit"].any()


def test_cycles_are_needed_for_neither_benchmarks_nor_applications(old_plant):
    fuel = boiling([("7x7", 2.5, 30, 3, np.nan)]).assign(assembly_id="A")
    starts = pd.date_range("2000", periods=3, freq="400D")
    cycles = pd.DataFrame({"start": starts, "end": starts + pd.Timedelta(days=340)})
    cycles = cycles.assign(assembly_id="A", burnup_MWd_kgU=10.0)
    told, untold = (predict_table(old_plant, fuel, cycles=c).iloc[0] for c in (cycles, None))
    assert told["calculated_W"] < told[EXTRAPOLATED] < 1.2 * told["calculated_W"]
    assert told["calculated_W"] < untold[EXTRAPOLATED]
    kept = Controls.of(fuel, fuel.assign(history="cycles"), check_table(cycles, CYCLES))
    assert np.exp(kept.results[0, 0]) == pytest.approx(told["calculated_W"])


def test_credit_fades_and_the_bound_widens_with_distance(heat_model):
    fuel = pd.concat([heat_model.example] * 4).assign(enrichment_wt_pct=[4.2, 4.9, 5.3, 6.0])
    answer = predict_table(heat_model, fuel.assign(burnup_MWd_kgU=48, calculated_W=600))
    margin = answer[EXTRAPOLATED].to_numpy() / 600 - 1
    assert list(answer["in_domain"]) == [True, False, False, False]
    assert (np.diff(margin) > 0).all() and margin[0] < 0.03 and 0.06 < margin[-1] < 0.12


def test_a_code_that_was_too_low_pays_for_it_at_any_distance(heat_model):
    low = replace(heat_model.posterior, coefficients=-5 * heat_model.posterior.coefficients)
    far = heat_model.example.assign(enrichment_wt_pct=6.0)
    answer = predict_table(replace(heat_model, posterior=low), far).iloc[0]
    assert answer[EXTRAPOLATED] > 1.06 * answer["decay_heat_W"] > 1.12 * answer["calculated_W"]


def test_a_plants_records_are_bounded_on_a_date_row_by_row(old_plant):
    records = pd.DataFrame(
        {
            "reactor_type": "BWR",
            "fuel_design": ["GE14", "", "GE14", "GE14"],
            "enrichment_wt_pct": [2.5, 2.5, 0.25, 2.5],
            "plutonium_wt_pct": [0, 0, 5, 0],
            "burnup_MWd_kgU": [30, 30, 30, 300],
            "discharge_date": "2010-01-01",
            "uranium_kg": 178,
        },
        index=list("wxyz"),
    )
    answer = predict_table(old_plant, records, on="2030-01-01")
    plain = predict_table(old_plant, boiling([("10x10", 2.5, 30, 20, np.nan)]))
    assert answer.at["w", BOUND] == pytest.approx(plain.at[0, BOUND])
    assert list(answer[EXTRAPOLATED].notna()) == [True, True, True, False]
    assert list(answer["in_domain"]) == [True, False, False, False]
    assert "MOX" in answer.at["y", "note"] and "burnup_MWd_kgU" in answer.at["z", "note"]
    with pytest.raises(InputError, match="contradicts discharge_date"):
        predict_table(old_plant, records.assign(cooling_years=90))


def test_there_is_no_bound_without_convergence(built_in_model, heat_table, monkeypatch):
    monkeypatch.setattr(hierarchical, "LONGEST_CHAIN", 60)
    model = built_in_model(heat_table.drop(columns="calculated_W"))
    answer = predict_table(model, model.example).iloc[0]
    assert answer[[BOUND, EXTRAPOLATED]].isna().all() and "did not converge" in answer["note"]


def test_a_change_of_the_physics_withholds_the_bounds(old_plant, stored, monkeypatch):
    fuel = boiling([("10x10", 2.5, 28, 20, 27)]).assign(cask_id="K")
    assert predict_table(stored("bias", old_plant), fuel)[BOUND].notna().all()
    monkeypatch.setitem(designs.TYPICAL, "BWR", designs.TYPICAL["BWR"]._replace(cobalt_g_tU=30))
    model = stored("bias", old_plant)
    answer = predict_table(model, fuel).iloc[0]
    assert answer["decay_heat_W"] > 0 and answer[[BOUND, EXTRAPOLATED]].isna().all()
    assert "afterheat run bias --data" in answer["note"]
    assert cask_totals(model, fuel, 900, extrapolate=True)["meets_limit"].isna().all()
    with pytest.raises(InputError, match="afterheat run bias --data"):
        plan_loading(model, fuel, pd.DataFrame(), extrapolate=True)


@pytest.mark.parametrize(("name", "released_W"), [("bias", 443.303), ("bias-paper", 434.335)])
def test_a_model_of_format_1_keeps_its_estimate_and_gives_no_bound(name, released_W):
    model = load_model(STORED / "format_1" / name)
    answer = predict_table(model, model.example, allow_simulated=True).iloc[0]
    assert answer["decay_heat_W"] == pytest.approx(released_W, rel=0.003)
    assert answer[[BOUND, EXTRAPOLATED]].isna().all() and "afterheat run bias" in answer["note"]


def test_the_errors_add_up_to_the_depletion_models_interval():
    from afterheat.depletion import estimate_heat
    from afterheat.depletion.records import read_records

    fuel = boiling([("8x8", 3, 30, 4, np.nan), ("8x8", 3, 30, 40, 20)])
    errors = physics.calculate(read_records(fuel))[:, 0, 2:6]
    assert np.linalg.norm(errors, axis=1) == pytest.approx(estimate_heat(fuel).sd)


def test_public_calorimetry_is_known_to_be_measured(reference, quick_job):
    table, settings = read_calorimetry(reference(REFERENCE)), quick_job("bias").settings
    assert read_benchmarks(table, None, settings).public
    assert read_benchmarks(table[table["facility"] == "Clab"], None, settings).public
    assert not read_benchmarks(
        table.assign(measured_W=table["measured_W"] + 1), None, settings
    ).public
