import tracemalloc
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter

from afterheat.core.errors import AfterheatWarning, InputError
from afterheat.core.tables import SHEET, Column, Schema, read_table

CASES = Path(__file__).parent / "cases"
GLASS = Schema("glass", (Column("SiO2"), Column("Li2O", required=False, blank=True)), partial=True)
FUEL = Schema(
    "fuel",
    (
        Column("cask_id", "text", required=False, blank=True),
        Column("uranium_kg"),
        Column("sd_pct", required=False, blank=True),
        Column("void_fraction", required=False, blank=True),
    ),
)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, 2):
                sheet.write_row(number, 1, row)
    return path


def test_an_error_cell_is_not_an_empty_one():
    with pytest.raises(InputError, match="row 3, column Li2O: '#DIV/0!' is a spreadsheet's error"):
        read_table(CASES / "error_cell.xlsx", GLASS)


def test_a_stray_cell_far_away_takes_no_memory(monkeypatch):
    monkeypatch.delattr("python_calamine.CalamineWorkbook")  # whose memory is not traced
    tracemalloc.start()
    table = read_table(CASES / "stray_cell.xlsx", GLASS)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert table["SiO2"].tolist() == [55]
    assert peak < 20e6


def test_a_formula_with_no_result_is_not_an_empty_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["SiO2", "Li2O"])
    book.active.append([55, "=2+2"])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"row 2, column Li2O: .* never calculated"):
        read_table(tmp_path / "a.xlsx", GLASS)


@pytest.mark.parametrize("per_cent", [False, True])
def test_cells_mean_what_they_show(tmp_path, per_cent):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["cask_id", "uranium_kg", "sd_pct", "void_fraction"])
        sheet.merge_range("A2:A3", "K1")
        sheet.write_column("B2", [450, 460])
        if per_cent:
            sheet.write_row("C2", [0.02, 0.4], book.add_format({"num_format": "0.0%"}))
        else:
            sheet.write_row("C2", [2, 0.4])
    table = read_table(tmp_path / "a.xlsx", FUEL)
    assert table.loc[2].tolist() == ["K1", 450, 2, 0.4]
    assert table.loc[3, "cask_id"] == "K1"


def test_the_one_sheet_with_a_table_is_found_and_a_note_beside_it_is_kept(tmp_path):
    rows = [["uranium_kg"], [450], [460, None, "weighed again"]]
    with pytest.warns(AfterheatWarning, match="not used: column_4"):
        table = read_table(workbook(tmp_path / "a.xlsx", notes=[["by"], ["lab"]], fuel=rows), FUEL)
    assert table["uranium_kg"].to_dict() == {4: 450, 5: 460}


def test_of_two_sheets_with_a_table_one_must_be_named(tmp_path):
    old, new = [["uranium_kg", "sd_pct"], [450, 1]], [["uranium_kg"], [460]]
    path = workbook(tmp_path / "a.xlsx", old=old, new=new)
    with pytest.raises(InputError, match=r"sheets old, new .* --sheet"):
        read_table(path, FUEL)
    assert read_table(path, FUEL, {SHEET: "New"})["uranium_kg"].tolist() == [460]
    with pytest.raises(InputError, match=r"no sheet newer\. Did you mean new"):
        read_table(path, FUEL, {SHEET: "newer"})
