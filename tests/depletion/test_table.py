import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from afterheat.cli.main import app
from afterheat.core.errors import InputError
from afterheat.depletion.cells import light_water_cell
from afterheat.depletion.histories import Cycle
from afterheat.depletion.irradiation import irradiate
from afterheat.depletion.table import deplete


def test_rows_keep_their_order_and_get_their_own_cooling(assemblies):
    table = assemblies.iloc[[0, 1, 0, 0]].assign(cooling_years=[10, 15, 1e-5, 40])
    result = deplete(table, nuclides=["cs-137", "137mBa", "Cs137"])
    assert result["assembly_id"].tolist() == ["0E2", "B7", "0E2", "0E2"]
    first, other, soon, late = (row for _, row in result.iterrows())
    assert first["decay_heat_W"] == pytest.approx(0.46 * first["decay_heat_W_tU"])
    assert np.isnan(other["decay_heat_W"]) and other["decay_heat_W_tU"] > 0
    assert np.isnan(soon["decay_heat_W_tU"]) and "1 hour" in soon["left_empty"]
    assert late["Cs137_g_tU"] / first["Cs137_g_tU"] == pytest.approx(0.5 ** (30 / 30.08), rel=1e-4)
    assert first["Ba137m_W_tU"] > first["Cs137_W_tU"] > 0


def test_a_cycles_table_is_the_history_that_its_dates_describe(assemblies, cycles):
    history = (Cycle(18, 36, 600, 230), Cycle(12, 40, 450))
    fuel = irradiate(light_water_cell("PWR", "17x17", 3.0), history).discharge.cooled(10)
    result = deplete(assemblies.assign(cobalt_g_tU=0, burnup_spread=0), cycles[::-1], direct=True)
    assert result["history_used"].tolist() == ["cycles", "typical"]
    assert result["decay_heat_W_tU"].iloc[0] == pytest.approx(fuel.decay_heat_W_tU)


def test_a_cycle_without_burnup_is_an_outage(assemblies, cycles):
    idle = pd.DataFrame([["0E2", "2002-06-01", "2002-12-01", 0.0, None]], columns=cycles.columns)
    pd.testing.assert_frame_equal(
        deplete(assemblies, pd.concat([cycles, idle])), deplete(assemblies, cycles)
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"burnup_MWd_kgU": [30, 28000]}, "row 2, column burnup_MWd_kgU.*MWd/tU"),
        ({"enrichment_wt_pct": [0.03, 3]}, "row 1, column enrichment_wt_pct.*per cent"),
        ({"void_fraction": [None, 40]}, "row 2, column void_fraction.*fraction"),
        ({"void_fraction": [0.4, 0.4]}, "row 1, column void_fraction.*PWR"),
        ({"boron_ppm": [500, 500]}, "row 2, column boron_ppm.*BWR"),
        ({"uranium_kg": [0.46, 0.18]}, "row 1, column uranium_kg"),
        ({"pitch_mm": [1.26, None]}, "row 1, column pitch_mm.*in mm"),
        ({"pitch_mm": [None, 12]}, "row 2, column pitch_mm.*narrower than the pitch"),
        ({"lattice": ["17x17", "17x17"]}, "row 2, column lattice.*not a BWR"),
        ({"fuel": ["MOX", "MOX"]}, "row 1, column fuel.*MOX"),
        ({"Pu_wt_pct": [0, 7]}, "row 2, column enrichment_wt_pct.*MOX"),
        ({"Pu_fissile": [0, 7]}, "row 2, column Pu_fissile.*MOX"),
        ({"enrichment_wt_pct": 0.72, "burnup_MWd_kgU": 45}, "burnup_MWd_kgU.*far beyond"),
        ({"enrichment_wt_pct": 0.25, "plutonium_wt_pct": 0.08}, "too little for MOX"),
        ({"enrichment_wt_pct": 0.25, "Pu_wt_pct": 8, "Pu239_wt_pct": 5}, "do not add up"),
        ({"fuel_design": ["GE14", None], "lattice": None}, "row 1, column fuel_design.*not a PWR"),
        ({"fuel_design": ["W 15x15", None]}, "row 1, column fuel_design.*lattice that the row"),
        ({"cooling_years": [10, 1e6]}, "row 2, column cooling_years"),
    ],
)
def test_bad_assemblies_are_refused_by_row_and_column(assemblies, changes, message):
    with pytest.raises(InputError, match=message):
        deplete(assemblies.assign(**changes))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"burnup_MWd_kgU": [18, 30]}, "running total"),
        ({"start": ["2001-01-01", "2002-01-01"]}, "row 2, column start.*previous cycle"),
        ({"end": ["2000-01-01", "2003-10-28"]}, "row 1, column end"),
        ({"end": ["2001-01-20", "2003-10-28"]}, "row 1, column burnup_MWd_kgU.*power"),
        ({"assembly_id": ["X", "X"]}, "No assembly_id"),
    ],
)
def test_bad_cycles_are_refused(assemblies, cycles, changes, message):
    with pytest.raises(InputError, match=message):
        deplete(assemblies, cycles.assign(**changes))


def test_the_result_stands_on_the_callers_index(assemblies):
    table = assemblies.set_axis(["b", "a"])
    table["heat"] = deplete(table)["decay_heat_W_tU"]
    assert table["heat"].tolist() == deplete(assemblies)["decay_heat_W_tU"].tolist()
    assert deplete(assemblies.iloc[[1, 0, 1]]).index.tolist() == [1, 0, 1]


def test_a_rows_answer_does_not_depend_on_the_other_rows(assemblies):
    together = deplete(assemblies, gamma=True).select_dtypes("number")
    for row in range(2):
        alone = deplete(assemblies.iloc[[row]], gamma=True)[together.columns]
        pd.testing.assert_frame_equal(alone, together.iloc[[row]], check_exact=True)


def test_the_sources_are_those_of_the_fuel(assemblies):
    table = assemblies[:1].assign(cooling_years=30, cobalt_g_tU=0)
    row = deplete(table, gamma=True, nuclides=["Ba137m", "Cm244"]).iloc[0]
    # 90% of Ba-137m's decays give its 662 keV line. A gram of Cm-244 gives 1.1e7 neutrons a second.
    assert row["gammas_0.45_to_0.7_MeV_per_s_tU"] / row["Ba137m_Bq_tU"] == pytest.approx(0.9, 0.02)
    assert 1.1e7 < row["neutrons_per_s_tU"] / row["Cm244_g_tU"] < 1.35e7


def test_the_nuclides_heats_add_up_to_the_assemblys(assemblies):
    result = deplete(assemblies, nuclides=["all"])
    parts = result.filter(regex=r"^[A-Z]\w+_W_tU$").sum(axis=1)
    np.testing.assert_allclose(parts, result["decay_heat_W_tU"])


def test_a_result_can_be_read_again_as_input(assemblies):
    first = deplete(assemblies, nuclides=["Pu239"])
    again = deplete(first, evaluation="JEFF")
    assert again["decay_heat_W_tU_input"].equals(first["decay_heat_W_tU"])
    assert (again["decay_heat_W_tU"] / first["decay_heat_W_tU"]).between(0.98, 0.999).all()


def command(tmp_path, table, *options):
    table.to_csv(tmp_path / "fuel.csv", index=False)
    result = CliRunner().invoke(app, ["deplete", str(tmp_path / "fuel.csv"), *options])
    assert result.exit_code == 0, result.exception
    return pd.read_csv(io.StringIO(result.stdout), dtype={"assembly_id": str})


def test_the_command_gives_the_functions_table_and_uncertainties(tmp_path, assemblies):
    result = command(tmp_path, assemblies[:1], "--nuclides", "U235, Pu239", "--draws", "20")
    expected = deplete(assemblies[:1], nuclides=["Pu239"])
    assert result["Pu239_g_tU"][0] == pytest.approx(expected["Pu239_g_tU"].iloc[0])
    assert (
        0.2
        < result["decay_heat_sd_nuclear_data_pct"][0]
        < result["decay_heat_sd_design_pct"][0]
        < 3
    )


def test_the_command_gives_k_infinity_by_step(tmp_path, assemblies):
    by_assembly = command(tmp_path, assemblies, "--steps").groupby("assembly_id")
    np.testing.assert_allclose(by_assembly["burnup_MWd_kgU"].last(), [30, 28])
    assert (by_assembly["k_infinity"].first() > by_assembly["k_infinity"].last() + 0.2).all()


def test_the_schemas_load_without_the_physics():
    code = "import sys, afterheat.depletion.schemas; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
