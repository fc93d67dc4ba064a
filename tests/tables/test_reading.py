import io
from dataclasses import replace
from datetime import datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from python_calamine import CalamineWorkbook

from afterheat.core.errors import AfterheatWarning, InputError
from afterheat.core.nuclides import nuclide_name
from afterheat.core.tables import Column, Schema, as_table, check_table, read_table, write_table

pytestmark = pytest.mark.filterwarnings("ignore::afterheat.core.errors.AfterheatWarning")

SCHEMA = Schema(
    "test",
    (
        Column("assembly_id", "text"),
        Column("reactor_type", "text", choices=("PWR", "BWR")),
        Column("end", "time"),
        Column("burnup_MWd_kgU", low=0, high=80, hint="Is it in MWd/tU?"),
        Column("Cs137_g_tU"),
        Column("fuel_temperature_K", required=False),
    ),
    max_rows=5,
)
HEADER = "assembly_id,reactor_type,end,burnup_MWd_kgU,Cs137_g_tU\n"
CLEAN = HEADER + "0E2,PWR,2020-03-14,41.5,1234.5\nÅ07,BWR,2021-01-02,3.125,-0.25\n"
EXPECTED = pd.DataFrame(
    {
        "assembly_id": ["0E2", "Å07"],
        "reactor_type": ["PWR", "BWR"],
        "end": [datetime(2020, 3, 14), datetime(2021, 1, 2)],
        "burnup_MWd_kgU": [41.5, 3.125],
        "Cs137_g_tU": [1234.5, -0.25],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def dated(first, second):
    return CLEAN.replace("2020-03-14", first).replace("2021-01-02", second)


@pytest.fixture
def read(tmp_path):
    def read(content, columns=None):
        path = tmp_path / "fuel.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, SCHEMA, columns).reset_index(drop=True)

    return read


FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234,5", "1.234,5"),
    "thousands spaces": EUROPEAN.replace("1234,5", "1\xa0234,5"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "title": "Pool 2, spring inventory\n\n" + EUROPEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "letter case": CLEAN.replace(HEADER, HEADER.upper()).replace("PWR", "pwr"),
    "headers as words": CLEAN.replace("burnup_MWd_kgU", "Burnup (MWd/kgU)"),
    "nuclide with a dash": CLEAN.replace("Cs137", "Cs-137"),
    "nuclide with its mass first": CLEAN.replace("Cs137", "137Cs"),
    "typographic minus": CLEAN.replace("-0.25", "−0.25"),
    "full-width digits": CLEAN.replace("41.5", "４１.５"),
    "decomposed accent": CLEAN.replace("Å", "A\u030a"),
    "day first": dated("14/03/2020", "02/01/2021"),
    "month first": dated("3/14/2020", "1/2/2021"),
    "dots": dated("14.03.2020", "2.1.2021"),
    "year first": dated("2020/03/14", "2021/1/2"),
    "month names": dated("14 Mar 2020", '"January 2, 2021"'),
    "twelve-hour clock": dated("3/14/2020 12:00 AM", "1/2/2021 12:00 AM"),
    "offsets": dated("2020-03-14T02:00+02:00", "2021-01-02T00:00Z"),
    "Windows text": CLEAN.encode("cp1252"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Fortran exponent": CLEAN.replace("1234.5", "1.2345D+03"),
    "units row": CLEAN.replace(HEADER, HEADER + "-,,[date],[GWd/tU],g/t\n"),
    "units row in another unit": "assembly_id,reactor_type,end,Burnup,Cs-137\n,,,MWd/tHM,kg/tU\n"
    + "0E2,PWR,2020-03-14,41500,1.2345\nÅ07,BWR,2021-01-02,3125,-0.00025\n",
    "units above the header": ",,,MWd/tU,g/t\n"
    + CLEAN.replace("_MWd_kgU", "").replace("41.5", "41500").replace("3.125", "3125"),
    "another unit in the name": CLEAN.replace("kgU", "tU")
    .replace("41.5", "41500")
    .replace("3.125", "3125"),
    "unit in a cell": CLEAN.replace("41.5", "41500 MWd/tU"),
    "totals row": CLEAN + "Total,,,44.625,1234.25\n",
    "totals row with every cell filled": CLEAN + "Total,PWR,2021-01-02,44.6,1234\n",
    "totals row with no label": CLEAN + ",,,44.625,1234.25\n",
    "statistics and a note": CLEAN + "Mean,,,22.3,617\nMax,,,41.5,\n\nSource: pool records\n",
    "comment": CLEAN.replace("Å07", "# checked twice\nÅ07"),
    "header again": CLEAN.replace("Å07", HEADER + "Å07"),
    "two-digit years, month first": dated("3/14/20", "1/2/21"),
    "two-digit years, dots": dated("14.03.20", "02.01.21"),
    "serial dates": dated("43904", "44198").replace(",end,", ",end [excel 1900],"),
    "order in the header": dated("14/03/20", "02/01/21").replace(",end,", ",End (dd/mm/yy),"),
    "empty optional column": CLEAN.replace("\n", ",\n").replace("tU,", "tU,fuel_temperature_K"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, form):
    assert_frame_equal(read(FORMS[form]), EXPECTED)


FAULTS = {
    r"fuel.csv, row 2, column burnup_MWd_kgU: 41500 is above .* MWd/tU": CLEAN.replace(
        "41.5", "41500"
    ),
    "row 4, column burnup_MWd_kgU: 'ca. 41' is not a number": "Title\n\n"
    + CLEAN.replace("41.5", "ca. 41"),
    "row 2, column burnup_MWd_kgU: the cell has no value": CLEAN.replace("41.5", "n/a"),
    "not a finite number": CLEAN.replace("1234.5", "1e999"),
    "'1,234' could be a decimal or a thousands": CLEAN.replace("1234.5", '"1,234"'),
    "'1.234' could be a decimal or a thousands": EUROPEAN.replace("1234,5", "1.234"),
    "day/month or month/day": dated("04/03/2020", "02/01/2021"),
    "'43904' is a spreadsheet's count of days": dated("43904", "44198"),
    "'14/03/20' could begin or end with its year": dated("14/03/20", "02/01/21"),
    "row 3, column end: '3/15/2021' is not a date": dated("14/03/2020", "3/15/2021"),
    "has no UTC offset": dated("2020-03-14T02:00+02:00", "2021-01-02T00:00"),
    "'CANDU' is not one of PWR, BWR": CLEAN.replace("BWR", "CANDU"),
    "row 2: it has 6 cell": CLEAN.replace("41.5", "41,5"),
    "row 3: it has 4 cell": CLEAN.removesuffix(",-0.25\n"),
    "'Total' marks a summary row": CLEAN + "Total,PWR,2021-01-02,50,1000\n",
    "no column burnup_MWd_kgU. Is it burnp_MWd_kgU": CLEAN.replace("burnup", "burnp"),
    "no columns reactor_type, end, Cs137_g_tU": "assembly_id,burnup_MWd_kgU\nA,40\n",
    "looks like fuel_temperature_K": CLEAN.replace("\n", ",600\n").replace(
        "tU,600", "tU,fuel_temperature"
    ),
    "'at% FIMA' is not a known unit of burnup": CLEAN.replace("_MWd_kgU", " (at% FIMA)"),
    "name says MWd_kgU, but the unit says MWd/tU": CLEAN.replace(HEADER, HEADER + ",,,MWd/tU,\n"),
    "'#N/A' is a spreadsheet's error": CLEAN.replace("41.5", "#N/A"),
    "'#REF!' is a spreadsheet's error": CLEAN.replace("0E2", "#REF!"),
    "'10³' is not a number": CLEAN.replace("1234.5", "10³"),
    "is a ditto mark": CLEAN.replace("Å07", "〃"),
    "two headers": CLEAN.replace("\n", ",6\n").replace("tU,6", "tU,cs-137_g_tU"),
    "no rows": HEADER,
    "is empty": "",
    "not UTF-8, UTF-16 or Windows text": b"\x81\x8d\xff",
    "more than the 5 rows": CLEAN + CLEAN.removeprefix(HEADER) * 2,
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(read, message):
    with pytest.raises(InputError, match=message):
        read(FAULTS[message])


@pytest.mark.parametrize(
    "notes",
    [
        ('"bent grid', "ok", "ok"),
        ('"', '"', "ok"),
        ('"bent grid', "ok", '12" long'),
        ('"', "ok", "x" * 200_000),
    ],
)
@pytest.mark.parametrize("row", ["{id},{note},35", "{id},35,{note}"])
def test_a_stray_quote_cannot_swallow_rows(tmp_path, notes, row):
    lines = [row.format(id="id", note="note").replace("35", "x"), row.format(id="A", note="ok")]
    lines += [row.format(id=f"B{n}", note=note) for n, note in enumerate(notes)]
    (path := tmp_path / "a.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match="row 3: a quote"):
        read_table(path, Schema("test", (Column("x"),)))


def test_a_quoted_cell_may_span_lines(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        'id,x,note\nA,1,"bent, twice\nand scored"\nB,2,12" long'
    )
    with pytest.warns(AfterheatWarning, match="a.csv that are not used: id, note"):
        table = read_table(path, Schema("test", (Column("x"),)))
    assert table["note"].tolist() == ["bent, twice\nand scored", '12" long']


def test_unused_columns_are_listed_once():
    with pytest.warns(AfterheatWarning, match="not used: insert") as caught:
        as_table(as_table(EXPECTED.assign(insert="RCCA"), SCHEMA), SCHEMA)
    assert len(caught) == 1


def test_a_row_named_mean_is_data_if_it_is_complete(read):
    assert read(CLEAN.replace("0E2", "A").replace("Å07", "Mean"))["assembly_id"].tolist() == [
        "A",
        "Mean",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "2025-05-13T14:30:00.000",
        "2025-05-13 14:30:00,000",
        "20250513T143000",
        "202505131430",
        "13-May-25 14:30:00",
        "13MAY2025:14:30:00",
        "Tuesday, May 13th, 2025 at 2:30 p.m.",
        "13. Mai 2025 14.30",
        "5/13/25 2:30 PM",
        "2025年5月13日 14:30",
        "2025-05-13 16:30 CEST",
        "2025-05-13 11:00-03:30",
        "Tue, 13 May 2025 16:30:00 GMT+2",
        "1747146600",
        "1747146600000",
    ],
)
def test_a_time_in_any_ordinary_spelling(text):
    table = check_table(pd.DataFrame({"at": [text]}), Schema("test", (Column("at", "time"),)))
    assert table["at"].item() == datetime(2025, 5, 13, 14, 30)


def test_a_thousands_separator_is_settled_by_its_column():
    frame = pd.DataFrame({"T": ["1,150", "950"], "x": ["1,234", "2,345.5"]})
    table = check_table(frame, Schema("test", (Column("T", low=20), Column("x"))))
    assert table.to_dict("list") == {"T": [1150, 950], "x": [1234, 2345.5]}


def test_one_message_names_all_that_is_wrong_with_the_headers():
    schema = replace(SCHEMA, alternatives=(("dew_point_C_1", "humidity_pct_1"),))
    frame = pd.DataFrame({"end": 1, "Burnup (at%)": 1, "fuel_temperature": [1]})
    with pytest.raises(InputError) as caught:
        check_table(frame, schema)
    message = str(caught.value)
    assert "assembly_id, reactor_type, Cs137_g_tU, dew_point_C_1 or humidity_pct_1." in message
    assert "looks like fuel_temperature_K" in message
    assert "'at%' is not a known unit of burnup" in message


def test_a_frame_may_have_its_units_as_a_second_level_of_labels():
    text = FORMS["units row in another unit"]
    frame = pd.read_csv(io.StringIO(text), header=[0, 1], dtype=str)
    assert_frame_equal(as_table(frame, SCHEMA).reset_index(drop=True), EXPECTED)


def test_headers_can_be_mapped(read):
    assert_frame_equal(
        read(CLEAN.replace("burnup_MWd_kgU", "BU"), {"bu": "burnup_MWd_kgU"}), EXPECTED
    )


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "parquet"])
def test_what_is_written_reads_back(tmp_path, ending):
    write_table(EXPECTED, path := tmp_path / f"out.{ending}")
    assert_frame_equal(read_table(path, SCHEMA).reset_index(drop=True), EXPECTED)


@pytest.mark.parametrize("ending", ["xlsx", "parquet"])
def test_a_damaged_file_is_refused(tmp_path, ending):
    (path := tmp_path / f"a.{ending}").write_text(CLEAN)
    with pytest.raises(InputError, match="cannot be read"):
        read_table(path, SCHEMA)


def test_a_file_past_the_limit_is_refused_unread(read, monkeypatch):
    monkeypatch.setattr("afterheat.core.tables.reading.MAX_BYTES", 10)
    with pytest.raises(InputError, match="larger than"):
        read(CLEAN)


def test_text_never_becomes_a_formula(tmp_path, capsys):
    frame = pd.DataFrame({"=id": ["=1+1", "@x", "-1.5", "-2+3"], "value": -1.0})
    write_table(frame)
    assert capsys.readouterr().out.split() == [
        "'=id,value",
        "'=1+1,-1.0",
        "'@x,-1.0",
        "-1.5,-1.0",
        "'-2+3,-1.0",
    ]
    write_table(frame, tmp_path / "a.xlsx")
    sheet = CalamineWorkbook.from_path(tmp_path / "a.xlsx")
    assert sheet.get_sheet_by_index(0, load_merged_cells=False).to_python()[1][0] == "=1+1"


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from(".,")
)
def test_numbers_are_read_exactly_under_either_decimal_mark(numbers, mark):
    numbers = [*numbers, 0.5]
    frame = pd.DataFrame({"x": [repr(number).replace(".", mark) for number in numbers]})
    assert check_table(frame, Schema("numbers", (Column("x"),)))["x"].tolist() == numbers


def test_a_checked_table_checks_to_itself_and_the_original_is_untouched():
    frame = EXPECTED.astype({"burnup_MWd_kgU": str})
    once = check_table(frame, SCHEMA)
    assert_frame_equal(check_table(once, SCHEMA), once)
    assert frame["burnup_MWd_kgU"].tolist() == ["41.5", "3.125"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("cs-137", "Cs137"),
        ("137Cs", "Cs137"),
        ("99Mo", "Mo99"),
        ("99mTc", "Tc99m"),
        ("242Am", "Am242"),
        ("Am242_m1", "Am242m"),
        ("U 235", "U235"),
        ("x1", None),
        ("U2", None),
    ],
)
def test_nuclide_spellings(text, name):
    assert nuclide_name(text) == name
