"""What is validated, decay heat or any other quantity, and its tables as one kind of case.

A table of cases has the columns `id`, `reactor_type`, `lattice`, `history`, `facility`,
`calculated`, `measurement_sd` and `scale`. Assemblies keep their properties too, and have the
columns of `physics.ERRORS`. `history` is what the built-in code was told (`cycles`, `power` or
`typical`), and is empty for another code.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray
from afterheat.core.errors import refuse
from afterheat.core.tables import Column, Schema
from afterheat.depletion.schemas import ASSEMBLIES, RECORDS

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
        if not self.heat:
            return name
        if name.endswith("bound"):
            return f"decay_heat_{name}_W"
        stem, _, end = name.partition("_")
        return f"{stem.replace('corrected', 'decay_heat')}_W_{end}".rstrip("_")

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
        columns = (*RECORDS.columns, replace(ID, required=False, blank=True), sd, FACILITY)
        return replace(RECORDS, columns=columns if self.own_code else (*columns, CALCULATED_W))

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
            history=blank.astype("str"),
            facility=table.get("facility", blank.astype("str")),
            calculated=calculated,
            measurement_sd=table.get(f"measurement_sd{self.suffix}", blank),
            scale=calculated if self.unit is None else self.unit,
        )


def coordinates(cases: pd.DataFrame) -> FloatArray:
    """Enrichment, burnup and the logarithm of cooling time, (cases, 3)."""
    enrichment, burnup, cooling = cases[list(PROPERTIES)].to_numpy(dtype=float).T
    return np.column_stack([enrichment, burnup, np.log(np.maximum(cooling, 1e-3))])
