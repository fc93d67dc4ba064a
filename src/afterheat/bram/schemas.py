"""The study's tables: a sample's ratios, and amounts by burnup and cooling time."""

from afterheat.core.nuclides import nuclide_name
from afterheat.core.tables import Column, Schema

PLUTONIUM = "Pu"  # all its isotopes
UNIT = "_g_tU"
INPUTS = ["burnup_MWd_kgU", "cooling_years"]
BURNUP_COLUMN = Column(INPUTS[0], low=0, high=200, hint="Is it in MWd/tU? Divide by 1,000.")
COOLING_COLUMN = Column(INPUTS[1], low=0, high=1e7)

RATIOS = Schema(
    "isotope ratios",
    (
        Column("ratio", "text"),
        Column("value", low=1e-15, high=1e15, hint="Give the ratio of atoms."),
        Column(
            "relative_sd",
            required=False,
            blank=True,
            low=0,
            high=0.5,
            hint="Give a fraction: 0.02 for 2%.",
        ),
    ),
    max_rows=100,
)


def _nuclide_column(header: str) -> Column | None:
    name = nuclide_name(header[: -len(UNIT)]) if header.lower().endswith(UNIT.lower()) else None
    # Depletion solvers leave rounding errors of either sign where there is nothing.
    hint = "Give grams per tonne of uranium."
    return Column(name + UNIT, blank=True, low=-1e-6, high=1.01e6, hint=hint) if name else None


DEPLETION = Schema(
    "depletion",
    (BURNUP_COLUMN, COOLING_COLUMN, Column("material", "text", required=False, blank=True)),
    _nuclide_column,
    max_rows=100_000,
)
