"""Feed the table reader damaged files, and print each kind of crash that it meets.

    python scripts/fuzz_tables.py [ROUNDS] [SEED]

Every file must be read or refused with an InputError. The exit status is 1 if one was not.
"""

import csv
import io
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from pathlib import Path

import xlsxwriter

from afterheat.core.errors import InputError
from afterheat.core.tables import Schema, read_table
from afterheat.depletion.schemas import ASSEMBLIES, CYCLES
from afterheat.leakage.schemas import LOG
from afterheat.viscosity.schemas import MEASUREMENTS

SLOW_SECONDS = 2.0
TAGS = {"PT1": "pressure_hPa [psia]", "BU": "burnup_MWd_kgU", "when": "time [dd/mm/yyyy]"}
CHANNELS = ("PT1", "atmospheric_pressure_hPa", "air_inflow_Nm3_h", "temperature_C_1")
SAMPLES: list[tuple[Schema, str]] = [
    (
        ASSEMBLIES,
        "Pool 2\nassembly_id,reactor_type,lattice,Enrichment,BU,cooling_days,note\n"
        ',,,wt%,MWd/tU,d,\nA,PWR,17x17,3.3,36000,4000,"a, b"\nB,BWR,8x8,2.9,30000,5000,\n'
        "Total,,,,66000,,\n",
    ),
    (CYCLES, "assembly_id,start,end,BU\nA,13/06/2010,1 May 2011,12.5\nA,2011-06-20,5.3.12,11\n"),
    (
        LOG,
        "Timestamp,tag,value,quality,unit\n"
        + "".join(f"2025-05-05 0{h}:00,{tag},14.5,Good,\n" for h in range(3) for tag in CHANNELS),
    ),
    (
        LOG,
        f"Date,Time,{','.join(CHANNELS)},PT1 status\n13.05.2025,10:00,14.5,1010,9,Bad,192\n"
        "13.05.2025,11:00,14.6,1011,9,25,24\n",
    ),
    (
        MEASUREMENTS,
        "Oxide,G1,G2\n,wt%,wt%\nSiO2,75,74\nNa2O,25,26\nCr2O3,<0.01,n.d.\nTotal,100,100\n"
        "Viscosity 1050 °C (P),91,85\nViscosity 1150 °C (P),38,35\n",
    ),
    (MEASUREMENTS, "glass_id,SiO2 (mol%),Na2O,η at 1150 °C [Pa s]\nG,75,25,3.8\nH,70,30,2\n"),
]
ODD_CELLS = (
    *("", "", '"', "-", "1e999", "1,234", "1.234,5", "10³", "٣", "#REF!", "\0", "()", "[]", "5%"),
    *("[from ]", "(K)", "°F", "psig", "Total", "Mean", "time", "value", "basis", "31/02/2024"),
    *("0000-00-00", "9999-12-31 24:00", "2024-01-01T00:00+99", "9" * 400, "a " * 300, "a\nb"),
)


def damaged_rows(text: str, dice: random.Random) -> list[list[str]]:
    """The sample with a few cells, rows or columns replaced, repeated, moved or lost."""
    rows = list(csv.reader(io.StringIO(text)))
    cells = [cell for row in rows for cell in row]
    for _ in range(dice.randint(1, 3)):
        row = dice.choice(rows)
        at, other = dice.randrange(len(row) + 1), dice.choice(dice.choice([ODD_CELLS, cells]))
        match dice.randrange(8):
            case 0:
                rows.insert(dice.randrange(len(rows)), list(row))
            case 1:
                rows = rows[: dice.randint(1, len(rows))]
            case 2:
                rows = [each for each in rows if each is not row] or rows
            case 3:
                rows = [each[:at] + each[at + 1 :] for each in rows]
            case 4:
                rows = [each[: at + 1] + each[at:] for each in rows]
            case 5:
                row[at : at + 1] = ["".join(row[at : at + 1]) + other]
            case _:
                row[at : at + 1] = [other]
    return rows


def save_workbook(path: Path, rows: list[list[str]], dice: random.Random) -> None:
    """Half of the workbooks also lose a stretch of one of their parts."""
    with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book:
        sheet = book.add_worksheet()
        style = book.add_format({"num_format": dice.choice(["General", "0%", "yyyy-mm-dd"])})
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row, style if number == 3 else None)
    if dice.random() < 0.5:
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        name = dice.choice([name for name in parts if re.search("sheet|shared|styles|book", name)])
        at = dice.randrange(len(parts[name]))
        parts[name] = parts[name][:at] + parts[name][at + dice.randint(1, 20) :]
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in parts.items():
                archive.writestr(name, content)


def fuzz(rounds: int = 5000, seed: int = 0) -> int:
    """The number of distinct faults found."""
    dice, faults, read = random.Random(seed), set(), 0
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for _ in range(rounds):
            schema, text = dice.choice(SAMPLES)
            rows = damaged_rows(text, dice)
            if dice.random() < 0.1:
                save_workbook(path := Path(folder, "table.xlsx"), rows, dice)
            else:
                text = "\n".join(map(dice.choice(",;\t").join, rows))
                path = Path(folder, "table.csv")
                path.write_bytes(text.encode(dice.choice(["utf-8", "utf-16", "cp1252"]), "replace"))
            fault, started = "", time.process_time()
            try:
                read += len(read_table(path, schema, TAGS)) > 0
            except InputError:
                pass
            except Exception as error:
                ours = [
                    f for f in traceback.extract_tb(error.__traceback__) if "tables" in f.filename
                ]
                fault = f"{Path(ours[-1].filename).name}:{ours[-1].lineno} {error!r:.80}"
            if time.process_time() - started > SLOW_SECONDS:
                fault = f"slow on a {schema.name} table"
            if fault and fault.split()[0] not in faults:
                faults.add(fault.split()[0])
                print(f"{fault}\n    {rows!r:.600}")
    print(f"{rounds} files: {read} read, {len(faults)} distinct fault(s).")
    return len(faults)


if __name__ == "__main__":
    sys.exit(fuzz(*map(int, sys.argv[1:])) > 0)
