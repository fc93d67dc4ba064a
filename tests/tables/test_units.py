import os
import subprocess
import sys

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from afterheat.cli.main import app
from afterheat.cli.options import Columns, column_map, with_table_options
from afterheat.core.errors import InputError
from afterheat.core.tables import Column, Schema, as_table, units

pytestmark = pytest.mark.filterwarnings("ignore::afterheat.core.errors.AfterheatWarning")


def value_of(ours, header, value, target=None):
    frame = pd.DataFrame({header: [value]})
    table = as_table(frame, Schema("test", (Column(ours),)), target and {header: target})
    return table[ours].item()


@pytest.mark.parametrize(
    ("ours", "header", "value", "expected"),
    [
        ("burnup_MWd_kgU", "Burnup (MWd/tU)", 41500, 41.5),
        ("burnup_MWd_kgU", "BURNUP_GWD_MTHM", 41.5, 41.5),
        ("pressure_hPa", "Pressure, psia", 1, 68.94757293),
        ("pressure_hPa", "Pressure [kPa]", 101.325, 1013.25),
        ("pressure_hPa", "Pressure (bar(a))", 4, 4000),
        ("temperature_C", "Temperature °F", 212, 100),
        ("temperature_C_2", "Temperature 2 (K)", 300, 26.85),
        ("temperature_C_2", "temperature_F_2", -40, -40),
        ("fuel_temperature_K", "fuel_temperature_C", 600, 873.15),
        ("delta_T_K", "delta_T_F", 9, 5),
        ("viscosity_Pa_s", "viscosity_poise", 38, 3.8),
        ("viscosity_Pa_s", "Viscosity (dPa·s)", 38, 3.8),
        ("viscosity_Pa_s", "Viscosity (mPa s)", 3800, 3.8),
        ("log10_viscosity_Pa_s", "log10 viscosity (P)", 3, 2),
        ("enrichment_wt_pct", "Enrichment (w/o U-235)", 3.3, 3.3),
        ("enrichment_wt_pct", "Enrichment (weight fraction)", 0.033, 3.3),
        ("void_fraction", "Void fraction (%)", 40, 0.4),
        ("relative_sd", "relative_sd (%)", 0.3, 0.003),
        ("cooling_years", "cooling_days", 730.5, 2),
        ("uranium_kg", "Uranium (MTU)", 0.461, 461),
        ("measured_W", "Measured (kW)", 0.47, 470),
        ("measured_W", "Measured (mW)", 470, 0.47),
        ("free_volume_m3", "Free volume (ft³)", 1000, 28.316846592),
        ("air_inflow_Nm3_h", "Air inflow (scfm 60F)", 1, 1.69901080 * 491.67 / 519.67),
        ("a", "a [pcm]", 3, 3),
    ],
)
def test_a_unit_in_a_header_is_converted(ours, header, value, expected):
    assert value_of(ours, header, value) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    ("header", "target", "value", "expected"),
    [
        ("eta_poise", "viscosity_Pa_s", 38, 3.8),
        ("BU", "burnup_MWd_kgU", 41.5, 41.5),
        ("BU (assembly average)", "burnup_MWd_kgU", 41.5, 41.5),
        ("BU (MWd/t)", "burnup_MWd_kgU", 41500, 41.5),
        ("Temp_day", "temperature_C", 20, 20),
        ("1TE-4501.PV", "temperature_C [degF]", 212, 100),
        ("T_F", "temperature_C [C]", 20, 20),
        ("Gauge 1", "pressure_hPa [kPa abs]", 100, 1000),
    ],
)
def test_a_mapped_header_is_converted_only_if_it_names_a_unit(header, target, value, expected):
    assert value_of(target.split()[0], header, value, target) == expected


def test_a_sensor_lettered_f_is_not_in_fahrenheit():
    frame = pd.DataFrame({"T_E": [20.0], "T_F": [21.0]})
    table = as_table(frame, Schema("test", (Column("T_C"),)), {"T_F": "T_C"})
    assert table["T_C"].item() == 21


@pytest.mark.parametrize(
    ("header", "target"),
    [
        ("Pressure (psig)", None),
        ("Pressure (bar(g))", None),
        ("Pressure, kPa (g)", None),
        ("pressure_barg", None),
        ("Pressure (psi)", None),
        ("P_psig", "pressure_hPa"),
        ("P_psig", "pressure_hPa [kPa]"),
        ("gauge_pressure_hPa", "pressure_hPa"),
        ("Gauge pressure", "pressure_hPa"),
        ("PT1", "pressure_hPa [barg]"),
    ],
)
def test_gauge_pressure_is_never_taken_for_absolute(header, target):
    with pytest.raises(InputError, match="gauge"):
        value_of("pressure_hPa", header, 1000, target)


@pytest.mark.parametrize(
    ("ours", "header"),
    [
        ("enrichment_wt_pct", "U235_at_pct"),
        ("air_inflow_Nm3_h", "flow_m3_h"),
        ("air_inflow_Nm3_h", "Flow (scfm)"),
        ("viscosity_Pa_s", "eta (centistokes)"),
        ("calculated_W", "heat_W_tU"),
        ("measurement_sd", "sd (%)"),
    ],
)
def test_a_unit_that_cannot_be_converted_is_refused(ours, header):
    with pytest.raises(InputError, match=r"unit|standard foot"):
        value_of(ours, header, 1, ours)


def test_our_own_header_wins_over_one_in_another_unit():
    frame = pd.DataFrame({"T (°F)": [0.0], "T_C": [20.0]})
    assert as_table(frame, Schema("test", (Column("T_C"),))).iloc[0].to_dict() == {
        "T (°F)": 0,
        "T_C": 20,
    }


def test_a_unit_that_a_table_gave_can_be_asked_of_the_next():
    first = as_table(
        pd.DataFrame({"T (K)": [300], "rho (pcm)": [5]}), Schema("a", (Column("T"), Column("rho")))
    )
    schema = Schema(
        "b", tuple(Column(name, unit=unit) for name, unit in first.attrs["units"].items())
    )
    second = pd.DataFrame({"T (°C)": [100], "rho [pcm]": [5]})
    assert as_table(second, schema).iloc[0].tolist() == [373.15, 5]
    with pytest.raises(InputError, match="'cents' is not a known unit"):
        as_table(second.rename(columns={"rho [pcm]": "rho [cents]"}), schema)


def test_pint_knows_every_unit_that_can_be_asked_for():
    for quantity, suffixes in units.SUFFIXES.items():
        ours = units.Unit(quantity, suffixes[0])
        assert all(map(ours.pint_name, suffixes))
        for name, spellings in units._QUANTITIES[quantity].items():
            assert {ours.pint_name(spelling) for spelling in spellings.split()} == {name}
            if name != units.GAUGE:
                assert ours.convert(pd.Series([500.0]).to_numpy(), spellings.split()[0]) > 0


def test_a_mapping_file_and_a_sheet_reach_a_command_with_its_columns(tmp_path):
    def show(columns: Columns = None):
        print(column_map(columns))

    (path := tmp_path / "tags.csv").write_text("Tag;Ours;Unit\nPT=1;pressure_hPa;psia\nX;;\nT;a;\n")
    (program := typer.Typer()).command()(with_table_options(show))
    options = ["--mapping", str(path), "--sheet", "A=B", "--column", "T=b"]
    shown = CliRunner().invoke(program, options, catch_exceptions=False).output
    assert shown.strip() == str({"PT=1": "pressure_hPa [psia]", "T": "b", "--sheet": "A=B"})


def test_every_command_with_column_has_mapping_and_sheet():
    def commands(group):
        for command in group.commands.values():
            yield from commands(command) if hasattr(command, "commands") else [command]

    options = [
        {name for option in command.params for name in option.opts}
        for command in commands(typer.main.get_command(app))
    ]
    reading = [names for names in options if "--column" in names]
    assert len(reading) > 10
    assert all({"--mapping", "--sheet"} <= names for names in reading)


def test_an_ascii_locale_changes_nothing(tmp_path):
    (path := tmp_path / "a.csv").write_text("Größe,low,high\nÅ,0,1\n", encoding="utf-8")
    command = ["suggest", "--ranges", path, "--rows", "2", "--column", "Größe=name"]
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(
        [sys.executable, "-m", "afterheat", *command], env=os.environ | locale, capture_output=True
    )
    assert done.stdout.decode().startswith("Å"), done.stderr
