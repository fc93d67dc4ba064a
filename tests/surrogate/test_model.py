import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from afterheat import deplete
from afterheat.core.errors import InputError
from afterheat.core.models import predict_table, save_model
from afterheat.depletion.cells import light_water_cell
from afterheat.depletion.designs import DESIGNS
from afterheat.depletion.histories import C20
from afterheat.depletion.irradiation import irradiate
from afterheat.surrogate.assemblies import decay_of_inventory
from afterheat.surrogate.data import GRID_YEARS, NUCLIDES, PAPER_OUTPUTS


@pytest.fixture(scope="module")
def discharge():
    return irradiate(light_water_cell("PWR", "15x15", 3.095), C20).discharge


def test_cooling_matches_the_depletion_model_at_any_time(discharge):
    years, cooling = np.array([1.5, 3.3, 47.0, 420.0, 31_000.0]), decay_of_inventory()
    cooled = discharge.cooled(years)
    heat = np.tile(discharge.cooled(GRID_YEARS).decay_heat_W_tU[:, None], (1, 1, len(years)))
    grams = np.tile(discharge.grams(NUCLIDES)[:, None], (1, 1, len(years)))
    np.testing.assert_allclose(cooling.heat_at(heat, years)[0, 0], cooled.decay_heat_W_tU, 1e-4)
    np.testing.assert_allclose(
        cooling.grams_at(grams, years)[0].T, cooled.grams(NUCLIDES), 1e-4, 1e-9
    )


def test_every_design_gets_the_heat_and_inventory_of_deplete(result):
    table = pd.DataFrame(
        [(kind, lattice) for kind in DESIGNS for lattice in [*DESIGNS[kind], None]],
        columns=["reactor_type", "lattice"],
    ).assign(enrichment_wt_pct=4.2, burnup_MWd_kgU=48.0, cooling_years=2.0, uranium_kg=300)
    table = pd.concat([table, table.assign(specific_power_W_gU=18.0)]).iloc[::-1]
    ours, theirs = predict_table(result.model.model, table), deplete(table, nuclides=["Pu241"])
    # The quick settings give each design an eighth of the default's rows.
    for name in ("decay_heat_W", "Pu241_g_tU"):
        np.testing.assert_allclose(ours[name], theirs[name], rtol=0.025)
    assert ours.index.equals(table.index)
    assert list(ours.iloc[0, -3:]) == [True, "simulated", "emulation error only"]
    assert ours["in_domain"].all()


def test_heat_can_be_asked_for_on_a_date(result, assembly):
    dated = assembly.drop(columns="cooling_years").assign(discharge_date="2010-01-01")
    on_date = predict_table(result.model.model, dated, on="2030-01-01")["decay_heat_W_tU"]
    np.testing.assert_allclose(
        on_date, predict_table(result.model.model, assembly)["decay_heat_W_tU"]
    )


@pytest.mark.parametrize(
    "change",
    [
        {"specific_power_W_gU": 60},
        {"pellet_diameter_mm": 8.2},
        {"cobalt_g_tU": 0},
        {"insert": "BPRA"},
        {"gadolinia_rods": 8},
        {"burnup_MWd_kgU": 71},
        {"cooling_years": 0.5},
    ],
)
def test_what_the_model_never_saw_is_out_of_domain(result, assembly, change):
    assert not predict_table(result.model.model, assembly.assign(**change))["in_domain"].item()


def test_the_papers_model_vouches_only_for_the_papers_fuel(result, assembly):
    power = 35_720 / sum(cycle.days for cycle in C20)
    c20 = assembly.assign(specific_power_W_gU=power, cobalt_g_tU=0, burnup_spread=0)
    answer = predict_table(result.paper_model.model, pd.concat([assembly, c20]))
    assert answer["in_domain"].tolist() == [False, True]


def test_mox_is_left_empty_with_its_reason(result, assembly):
    mox = assembly.assign(enrichment_wt_pct=0.25, plutonium_wt_pct=8.0)
    answer = predict_table(result.model.model, pd.concat([assembly, mox]))
    assert answer["decay_heat_W_tU"].isna().tolist() == [False, True]
    assert answer["in_domain"].tolist() == [True, False]
    assert "MOX" in answer["left_empty"].iloc[1]
    with pytest.raises(InputError, match="MOX"):
        predict_table(result.model.model, assembly.assign(fuel="MOX"))


def test_without_a_cooling_time_the_outputs_are_the_papers(result, assembly):
    timeless = predict_table(result.model.model, assembly.drop(columns="cooling_years"))
    at_twenty = predict_table(result.model.model, assembly)["decay_heat_W_tU"]
    assert len(set(PAPER_OUTPUTS) & set(timeless)) == 53
    np.testing.assert_allclose(timeless["decay_heat_20y_W_tU"], at_twenty)


def test_stored_models_predict_the_same(result, linear_model, stored):
    for model in (result.model.model, result.paper_model.model, linear_model):
        before = predict_table(model, model.example)
        after = predict_table(stored("surrogate", model), model.example)
        pd.testing.assert_frame_equal(after, before, rtol=1e-7)


def test_a_stored_model_needs_no_heavy_library(result, tmp_path):
    save_model(result.model.model, "surrogate", tmp_path)
    script = (
        "import sys, pathlib; from afterheat.core.models import load_model, predict_table;"
        "model = load_model(pathlib.Path(sys.argv[1])); predict_table(model, model.example);"
        "assert not {'torch', 'numba', 'sklearn', 'scipy', 'lightgbm'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
