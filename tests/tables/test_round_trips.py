"""Whatever is written comes back with the same rows and values, or is refused."""

import csv
import io
from contextlib import nullcontext, suppress
from datetime import datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterheat.core.errors import InputError
from afterheat.core.tables import Column, Schema, check_table, read_table, write_table

pytestmark = pytest.mark.filterwarnings("ignore::afterheat.core.errors.AfterheatWarning")

SCHEMA = Schema("test", (Column("id", "text"), Column("x"), Column("at", "time")))
TIMES = st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)).map(
    lambda time: time.replace(microsecond=0)
)
NUMBERS = st.floats(-1e12, 1e12).map(lambda number: float(f"{number:.12g}"))
IDS = st.text("aZ07 ,;|\t\n\"'=+-@#.é°€", min_size=1, max_size=8).map(str.strip).filter(bool)
ROWS = st.lists(st.tuples(IDS, NUMBERS, TIMES), min_size=1, max_size=5)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


def rows_of(path):
    return list(read_table(path, SCHEMA)[["id", "x", "at"]].itertuples(index=False, name=None))


def is_doubtful(rows):
    """Whether an id is a ditto mark, an error value, or has a line that looks like a row."""
    return any(n in ('"', "''", '-"-') or "\n" in n or n.startswith("#") for n, _, _ in rows)


@given(ROWS, st.sampled_from(["csv", "tsv", "xlsx", "parquet"]))
def test_our_own_output_reads_back(folder, rows, ending):
    write_table(pd.DataFrame(rows, columns=["id", "x", "at"]), path := folder / f"a.{ending}")
    with suppress(InputError) if is_doubtful(rows) else nullcontext():
        assert rows_of(path) == rows


@given(
    ROWS,
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "Pool 2, spring\n\n"]),
)
def test_another_programs_output_reads_back(folder, rows, separator, encoding, newline, title):
    rows = [(f"A{name}", x, at) for name, x, at in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=newline).writerows(
        [["id", "x", "at"], *rows]
    )
    (path := folder / "a.csv").write_bytes((title + text.getvalue()).encode(encoding))
    with suppress(InputError) if is_doubtful(rows) else nullcontext():
        assert rows_of(path) == rows


@given(st.lists(st.text('a ",', max_size=3), min_size=2, max_size=6), st.integers(0, 3))
def test_unescaped_notes_never_lose_a_row(folder, notes, position):
    rows = [["id", "x", "at"], *([f"A{n}", str(n), "2024-01-31"] for n in range(len(notes)))]
    for row, note in zip(rows, ["note", *notes], strict=True):
        row.insert(position, note)
    (path := folder / "a.csv").write_text("\n".join(map(",".join, rows)))
    with suppress(InputError):
        assert [x for _, x, _ in rows_of(path)] == list(range(len(notes)))


@given(
    st.lists(TIMES, min_size=1, max_size=4),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%d/%m/%y", "%d-%b-%y"]),
    st.sampled_from([" %H:%M:%S", " %I:%M:%S %p"]),
)
def test_dates_are_read_rightly_or_called_ambiguous(times, date, clock):
    frame = pd.DataFrame({"at": [time.strftime(date + clock) for time in times]})
    try:
        assert check_table(frame, Schema("test", SCHEMA.columns[2:]))["at"].tolist() == times
    except InputError as error:
        assert "could" in str(error) and "/" in date
