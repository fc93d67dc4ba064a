"""What is validated, decay heat or any other quantity, and its tables as one kind of case.

A table of cases has the columns `id`, `reactor_type`, `lattice`, `facility`, `calculated`,
`measurement_sd` and `scale`; assemblies keep their properties too.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.core.errors import refuse
from afterheat.core.tables import Column, Schema
from afterheat.depletion.schemas import ASSEMBLIES

PROPERTIES = ("enrichment_wt_pct", "burnup_MWd_kgU", "cooling_years")
UNNAMED = "all"

ID = Column("id", "text")
FACILITY = Column("facility", "text", required=False, blank=True)
CALCULATED_W = Column("calculated_W", low=1, high=50_000, hint="Give watts per assembly")


@dataclass(frozen=True)
class Quantity:
    """Biases are modelled as shares of a scale: the calculated value, or else `unit`.

    A `unit` serves quantities that can be zero or negative. `own_code` says that the calculated
    heat is the built-in depletion model's.
    """

    heat: bool
    own_code: bool = False
    unit: float | None = None

    @property
    def suffix(self) -> str:
        """What its columns' names end in."""
        return "_W" if self.heat else ""

    def column(self, name: str) -> str:
        """A result's name for this quantity: `bias_lower` is `bias_W_lower` for heat."""
        stem, _, end = name.partition("_")
        heat_stem = {"corrected": "decay_heat", "bound": "decay_heat_bound"}.get(stem, stem)
        return f"{heat_stem}_W_{end}".rstrip("_") if self.heat else name

    def show(self, value: float) -> str:
        return f"{value:.3g} W" if self.heat else f"{value:.3g}"

    def label(self, name: str) -> str:
        return f"{name} (W)" if self.heat else f"{name} (in the quantity's unit)"

    @property
    def schema(self) -> Schema:
        """The table that a model of this quantity takes."""
        sd = Column(f"measurement_sd{self.suffix}", required=False, blank=True, low=0)
        if not self.heat:
            return Schema("applications", (ID, Column("calculated"), sd, FACILITY))
        columns = (*ASSEMBLIES.columns, replace(ID, required=False, blank=True), sd, FACILITY)
        if not self.own_code:
            return replace(ASSEMBLIES, columns=(*columns, CALCULATED_W))
        needed: dict[str, Any] = {"uranium_kg": {"required": True, "blank": False}}
        return replace(
            ASSEMBLIES, columns=tuple(replace(c, **needed.get(c.name, {})) for c in columns)
        )

    @property
    def example(self) -> pd.DataFrame:
        if not self.heat:
            return pd.DataFrame({"id": ["case-1"], "calculated": [1.0]})
        assembly = {"reactor_type": "PWR", "lattice": "17x17", "uranium_kg": 460.0}
        assembly |= dict(zip(PROPERTIES, (3.3, 36.0, 18.0), strict=True))
        return pd.DataFrame([assembly | ({} if self.own_code else {"calculated_W": 470.0})])

    def cases(self, table: pd.DataFrame, calculated: FloatArray) -> pd.DataFrame:
        """A checked table as cases. An unstated id, facility or uncertainty stays empty."""
        blank = pd.Series(np.nan, table.index)
        ids = table.get("id", blank.astype("str"))
        if self.heat:
            cases = table[[c.name for c in ASSEMBLIES.columns if c.name in table]]
            ids = ids.fillna(table.get("assembly_id", ids))
        else:
            cases = table[[]].assign(reactor_type=UNNAMED, lattice=UNNAMED)
        if self.unit is None:
            cause = "is not positive, as every benchmark's is"
            refuse(table, calculated <= 0, f"calculated{self.suffix}", cause)
        return cases.assign(
            id=ids,
            facility=table.get("facility", blank.astype("str")),
            calculated=calculated,
            measurement_sd=table.get(f"measurement_sd{self.suffix}", blank),
            scale=calculated if self.unit is None else self.unit,
        )


def coordinates(cases: pd.DataFrame) -> FloatArray:
    """Enrichment, burnup and the logarithm of cooling time, (cases, 3)."""
    enrichment, burnup, cooling = cases[list(PROPERTIES)].to_numpy(dtype=float).T
    return np.column_stack([enrichment, burnup, np.log(np.maximum(cooling, 1e-3))])
