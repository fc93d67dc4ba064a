"""Isotope ratios, and the study's tables: a sample's, and amounts by burnup and cooling time."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.core.errors import refuse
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


def element_of(nuclide: str) -> str:
    return re.split(r"\d", nuclide)[0]


def mass_number(nuclide: str) -> int:
    return int(re.findall(r"\d+", nuclide)[0])


class Ratio(NamedTuple):
    """Atoms of one nuclide over atoms of another, as in `Ratio("Ba134", "Ba136")`."""

    numerator: str
    denominator: str

    def __str__(self) -> str:
        return "/".join(re.sub(r"(?=\d)", "-", nuclide, count=1) for nuclide in self)


PAPER_RATIOS = (  # Jung et al., table 3
    Ratio("Ba134", "Ba136"),
    Ratio("Ba134", "Ba137"),
    Ratio("Cd110", "Cd113"),
    Ratio("Eu151", "Eu155"),
    Ratio("Eu153", "Eu155"),
    Ratio("Gd154", "Gd155"),
    Ratio("Gd154", "Gd157"),
    Ratio("Sm148", "Sm149"),
)


def nuclides_of(ratios: Sequence[Ratio]) -> list[str]:
    return sorted({nuclide for ratio in ratios for nuclide in ratio})


def contrasts(ratios: Sequence[Ratio]) -> FloatArray:
    """The matrix that turns log amounts of `nuclides_of(ratios)` into log ratios."""
    nuclides = np.array(nuclides_of(ratios))
    return np.array([1.0 * (nuclides == top) - (nuclides == bottom) for top, bottom in ratios])


def read_ratios(table: pd.DataFrame) -> tuple[Ratio, ...]:
    """The ratios that a checked table names."""
    names = table["ratio"].map(lambda text: [nuclide_name(part) for part in re.split("[/:]", text)])
    unreadable = names.map(lambda parts: len(parts) != 2 or None in parts)
    refuse(table, unreadable, "ratio", "is not two nuclides, as in Ba-134/Ba-136")
    ratios = tuple(Ratio(*parts) for parts in names)
    refuse(
        table,
        np.array([element_of(top) != element_of(bottom) for top, bottom in ratios]),
        "ratio",
        "compares two elements, which reprocessing and storage separate by unknown amounts",
    )
    matrix = contrasts(ratios)
    ranks = [np.linalg.matrix_rank(matrix[:rows]) for rows in range(1, len(ratios) + 1)]
    refuse(
        table,
        np.diff(ranks, prepend=0) == 0,
        "ratio",
        "repeats or follows from the rows above, so it would count twice. Average replicates, "
        "and give an element fewer ratios than it has isotopes in the table",
    )
    return ratios


def require_nuclides(table: pd.DataFrame, ratios: Sequence[Ratio], known: Collection[str]) -> None:
    """Refuse the first ratio of a nuclide that has no surrogate."""
    for nuclide in nuclides_of(ratios):
        if nuclide not in known:
            others = [name for name in known if element_of(name) == element_of(nuclide)]
            refuse(
                table,
                np.array([nuclide in ratio for ratio in ratios]),
                "ratio",
                f"needs {nuclide}, which the depletion table lacks. Its isotopes of that "
                f"element: {', '.join(others) or 'none'}",
            )
