"""A historian's and a laboratory's layouts, under the studies' own schemas."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from afterheat.core.errors import AfterheatWarning, InputError
from afterheat.core.tables import as_table, read_table
from afterheat.leakage.schemas import LOG
from afterheat.viscosity.schemas import COMPOSITIONS, GLASSES, MEASUREMENTS

pytestmark = pytest.mark.filterwarnings("ignore::afterheat.core.errors.AfterheatWarning")

SHEET = Path(__file__).parent / "cases" / "lab_sheet_cp1252.csv"
WIDE = pd.DataFrame(
    {
        "time": pd.date_range("2025-05-13 10:00", periods=4, freq="30min", unit="us"),
        "pressure_hPa": [990.0, 991.0, 992.0, 993.0],
        "atmospheric_pressure_hPa": 1010.0,
        "air_inflow_Nm3_h": 10.5,
        "temperature_C_1": [25.0, np.nan, 30.0, 35.0],
        "dew_point_C_1": 10.0,
    }
)
LONG = WIDE.melt("time", var_name="tag")
BAD = LONG["value"].isna()
LONG = LONG.fillna(0).assign(quality=np.where(BAD, "Bad", "Good"))
PLANT = {"pressure_hPa": "1PT-4501.PV", "temperature_C_1": "1TE-4501.PV"}
IN_PLANT_UNITS = WIDE.assign(
    pressure_hPa=WIDE["pressure_hPa"] / 68.94757293168, temperature_C_1=[77, np.nan, 86, 95]
).rename(columns=PLANT | {"time": "Timestamp"})
FLAGS = ["Good", "Uncertain", "Good", "Good"]

LOGS = {
    "long": LONG,
    "long, newest first": LONG.sort_values("time", ascending=False, kind="stable"),
    "long, with OPC codes": LONG.assign(quality=np.where(BAD, 24, 192)),
    "long, with IsGood": LONG.drop(columns="quality").assign(IsGood=~BAD),
    "long, with a reading twice": pd.concat([LONG, LONG[:2]]),
    "long, with a reading missing": LONG[~BAD].drop(columns="quality"),
    "long, under other headers": LONG.set_axis(["Timestamp", "TagName", "Value", "Status"], axis=1),
    "long, each tag at its own times": LONG.assign(
        time=LONG["time"] + pd.to_timedelta(LONG.index // 4, "s")
    ),
    "text for a reading": WIDE.astype(object).fillna("I/O Timeout"),
    "a column of flags": WIDE.fillna(0).assign(**{"temperature_C_1 Quality": FLAGS}),
    "date and time apart": WIDE.assign(time=WIDE["time"].dt.time, Date="13.05.2025"),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="a.csv"):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


def assert_is_the_log(table):
    assert_frame_equal(table.reset_index(drop=True), WIDE, check_like=True, rtol=1e-10)


@pytest.mark.parametrize("form", LOGS)
def test_a_historians_export_reads_as_the_plain_log(saved, form):
    assert_is_the_log(read_table(saved(LOGS[form]), LOG))
    assert_is_the_log(as_table(LOGS[form], LOG))


def test_a_file_maps_a_plants_tags_and_units(saved):
    rows = "Timestamp,time,\n1PT-4501.PV,pressure_hPa,psia\n1TE-4501.PV,temperature_C_1,°F\n"
    tags = saved("theirs,ours,unit\n" + rows, "tags.csv")
    assert_is_the_log(read_table(saved(IN_PLANT_UNITS), LOG, tags))
    assert_is_the_log(
        read_table(saved(IN_PLANT_UNITS.melt("Timestamp", var_name="tag")), LOG, tags)
    )


def test_the_export_may_give_the_units(saved):
    units = {"1PT-4501.PV": "psia", "1TE-4501.PV": "DEG F"}
    mapping = {theirs: ours for ours, theirs in PLANT.items()}
    long = IN_PLANT_UNITS.melt("Timestamp", var_name="tag")
    assert_is_the_log(read_table(saved(long.assign(UOM=long["tag"].map(units))), LOG, mapping))
    header, body = IN_PLANT_UNITS.to_csv(index=False).split("\n", 1)
    more = "Description,Dome,Outside,Air,Upper floor,Dew\nUnits,psia,mbar,Nm³/h,°F,°C"
    assert_is_the_log(read_table(saved(f"{header}\n{more}\n{body}"), LOG, mapping))


def test_a_state_holds_until_it_changes(saved):
    changes = "2025-05-13 09:00:00,startup,first,Good\n2025-05-13 10:40:00,startup,second,Good\n"
    log = read_table(saved(LONG.to_csv(index=False) + changes), LOG)
    assert log.pop("startup").tolist() == ["first", "first", "second", "second"]
    assert_is_the_log(log)


def test_gaps_are_counted(saved):
    with pytest.warns(AfterheatWarning, match="gaps: 1 of temperature_C_1"):
        read_table(saved(LONG), LOG)


@pytest.mark.parametrize(
    ("message", "log"),
    [
        ("could mean good or bad", LONG.assign(quality=BAD.astype(int))),
        ("row 22.* differs from an earlier reading", pd.concat([LONG, LONG[:1].assign(value=1)])),
    ],
)
def test_an_unclear_export_is_refused(saved, message, log):
    with pytest.raises(InputError, match=message):
        read_table(saved(log), LOG)


def test_a_laboratorys_sheet_is_three_glasses_or_six_points():
    glasses = read_table(SHEET, COMPOSITIONS)
    assert glasses["glass_id"].tolist() == ["G1", "G2", "G3"]
    assert glasses["basis"].tolist() == ["wt"] * 3
    assert glasses["Cr2O3"].tolist() == [0, 0.1, 0]
    points = read_table(SHEET, MEASUREMENTS)
    assert points["SiO2"].tolist() == [49.7, 49.7, 48.2, 48.2, 51.1, 51.1]
    assert points["temperature_C"].tolist() == [1050, 1150] * 3
    assert points["viscosity_Pa_s"].tolist() == [9.1, 3.8, 8.5, 3.5, 9.9, 4.2]


def test_a_sheet_with_a_temperature_is_a_row_for_each_glass(saved):
    sheet = SHEET.read_text(encoding="cp1252") + "Temperature (°C),1100,1100,1100\n"
    assert read_table(saved(sheet), GLASSES)["temperature_C"].tolist() == [1100] * 3


@pytest.mark.parametrize(
    "sheet",
    [
        "glass_id,SiO2 (mol%),Na2O (mol%),Temperature (°C),Viscosity (P)\nG,75,25,1150,38",
        "glass_id,SiO2,Na2O,1150 °C,1250 °C\n,mol%,mol%,dPa·s,dPa·s\nG,75,25,38,n.d.",
        "Compositions in mol%\nglass_id,SiO2,Na2O,viscosity_1150C_Pa_s\nG,75,25,3.8",
        "glass_id,SiO2_mol_pct,Na2O mol fraction,η (P) at 1423.15 K\nG,75,0.25,38",
        "Oxide (mol%);G\nSiO2;75,0\nNa2O;25,0\nViscosity at 1150°C [Pa·s];3,8",
        "Component,Unit,G\nSiO2,mol%,75\nNa2O,mol%,25\nViscosity 1150 °C,P,38",
        "Oxide,G,Method\n,mol%,\nSiO2,75,XRF\nNa2O,25,ICP\nViscosity 1150 °C (P),38,spindle",
        ",G\nbasis,mol\nSiO2,75\nNa2O,25\ntemperature_C,1150\nviscosity_Pa_s,3.8",
    ],
)
def test_a_glass_however_it_is_laid_out(saved, sheet):
    assert read_table(saved(sheet), MEASUREMENTS).to_dict("records") == [
        {
            "glass_id": "G",
            "basis": "mol",
            "SiO2": 75,
            "Na2O": 25,
            "temperature_C": 1150,
            "viscosity_Pa_s": 3.8,
        }
    ]


@pytest.mark.parametrize(
    ("message", "sheet"),
    [
        ("contradicts the header", "basis,SiO2 (wt%),temperature_C\nmol,100,1150"),
        ("by mass and .* by moles", "SiO2 (wt%),Na2O (mol%),temperature_C\n75,25,1150"),
        ("row 3: it has 2 cell", "Oxide (wt%),G,H\nSiO2,75,96\nLi2O,4\ntemperature_C,900,900"),
        ("no known unit", "basis,SiO2,Viscosity 1150 °C\nwt,100,38"),
        ("'<5' is not a number", "basis,SiO2,Li2O,η 1150 °C (P)\nwt,96,<5,38"),
        ("no column basis", "With 25 wt% waste\nSiO2,Na2O,η 1150 °C (P)\n75,25,38"),
    ],
)
def test_an_unclear_sheet_is_refused(saved, message, sheet):
    with pytest.raises(InputError, match=message):
        read_table(saved(sheet), MEASUREMENTS)
