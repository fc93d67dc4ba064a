"""The benchmarks tables, of decay heats or of any other quantity."""

from dataclasses import replace

from afterheat.bias.quantity import CALCULATED_W, FACILITY, ID
from afterheat.core.tables import Column, Schema
from afterheat.depletion import schemas

# A study takes --cycles if it names their schema here.
CYCLES = schemas.CYCLES
# The paper's methods hold matrices of every pair of measurements.
MAX_MEASUREMENTS = 3000
_OPTIONAL = (
    Column("calculated_sd_pct", required=False, low=1e-6, high=100),
    Column("calculated_sd", required=False, low=1e-300),
)
HEAT_BENCHMARKS = replace(
    schemas.BENCHMARKS,
    columns=(
        *schemas.BENCHMARKS.columns,
        replace(CALCULATED_W, name="second_calculated_W", required=False, blank=True),
        replace(ID, required=False),
        _OPTIONAL[0],
        replace(_OPTIONAL[1], name="calculated_sd_W"),
    ),
    max_rows=MAX_MEASUREMENTS,
)
OTHER_BENCHMARKS = Schema(
    "benchmarks",
    (
        ID,
        Column("measured"),
        Column("calculated"),
        Column("measurement_sd"),
        Column("second_calculated", required=False, blank=True),
        FACILITY,
        *_OPTIONAL,
    ),
    max_rows=MAX_MEASUREMENTS,
)
# Enough to find the header row, and to see which of the two a file is.
ANY_BENCHMARKS = Schema(
    "benchmarks",
    tuple(
        Column(name, "text", required=False, blank=True)
        for name in ("measured_W", "measured", "calculated", "id", "reactor_type", "lattice")
    ),
    max_rows=MAX_MEASUREMENTS,
)
TRUTH = replace(
    HEAT_BENCHMARKS, columns=(*schemas.BENCHMARKS.columns, Column("true_W")), max_rows=10_000
)
