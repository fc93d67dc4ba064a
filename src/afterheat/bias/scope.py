"""What both registered models know besides their method: the code, and where they apply."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from afterheat.bias.applicability import Domain, Loadings, Similarity
from afterheat.bias.physics import own_heat
from afterheat.bias.quantity import Quantity
from afterheat.core.arrays import BoolArray, FloatArray, blocks
from afterheat.core.errors import InputError
from afterheat.depletion.schemas import check_combinations

SIMULATED = "the model was trained on a simulated campaign; allow_simulated=true gives a bound"
UNKNOWN_ID = "its id was not in the samples or matrix that trained the model"
OPTIONS = {"allow_simulated": False}
LISTED_BENCHMARKS = 5
# Applications per block of work, to keep memory flat.
BLOCK = 2000


class Applications(NamedTuple):
    """Cases to predict, and why each is outside the area of applicability, if it is."""

    cases: pd.DataFrame
    loadings: Loadings
    reasons: np.ndarray

    def take(self, rows: Any) -> "Applications":
        return Applications(self.cases.iloc[rows], self.loadings.take(rows), self.reasons[rows])

    def blocks(self) -> list["Applications"]:
        return [self.take(rows) for rows in blocks(len(self.cases), BLOCK)]


@dataclass(frozen=True)
class Scope:
    quantity: Quantity
    origin: str
    similarity: Similarity
    domain: Domain
    min_correlation: float

    def applications(self, table: pd.DataFrame, cycles: pd.DataFrame | None = None) -> Applications:
        """A checked table, with the heat calculated if the code is the built-in one."""
        quantity = self.quantity
        if quantity.heat:
            check_combinations(table)
        if cycles is not None and not quantity.own_code:
            raise InputError("This model corrects your own calculated values, and takes no cycles.")
        if quantity.own_code:
            calculated = own_heat(table, cycles)
        else:
            calculated = table[f"calculated{quantity.suffix}"].to_numpy()
        return self.place(quantity.cases(table, calculated))

    def place(self, cases: pd.DataFrame) -> Applications:
        """Cases beside the benchmarks."""
        loadings = self.similarity.loadings(cases)
        if self.quantity.heat:
            reasons = self.domain.reasons(cases)
            unsolved = cases["calculated"].isna().to_numpy() & (reasons == "")
            reasons[unsolved] = "outside the depletion model's range"
        else:
            nearest = loadings.correlation(self.similarity.benchmarks).max(axis=1)
            unlike = f"no benchmark correlates with it by {self.min_correlation:g} or more"
            reasons = np.where(nearest < self.min_correlation, unlike, "").astype(object)
            reasons[~self.similarity.knows(cases)] = UNKNOWN_ID
        return Applications(cases, loadings, reasons)

    def verdict(
        self, reasons: np.ndarray, allow_simulated: bool
    ) -> tuple[BoolArray, dict[str, Any]]:
        """Which rows get a bound, and the columns that say why the rest do not."""
        in_domain = reasons == ""
        withheld = SIMULATED if self.origin == "simulated" and not allow_simulated else ""
        note = np.where(in_domain, withheld, reasons)
        return note == "", {"in_domain": in_domain, "trained_on": self.origin, "note": note}

    def columns(
        self,
        applications: Applications,
        estimates: dict[str, FloatArray],
        informed: dict[str, Any],
        allow_simulated: bool,
    ) -> pd.DataFrame:
        """A prediction's columns. `estimates` are named as for any quantity, `bound` among them."""
        bounded, verdict = self.verdict(applications.reasons, allow_simulated)
        estimates = estimates | {"bound": np.where(bounded, estimates["bound"], np.nan)}
        if self.quantity.own_code:
            estimates = {"calculated": applications.cases["calculated"].to_numpy()} | estimates
        named = {self.quantity.column(name): values for name, values in estimates.items()}
        return pd.DataFrame(named | informed | verdict, applications.cases.index)


def informed_by(weights: FloatArray, names: list[str]) -> dict[str, Any]:
    """From (applications, benchmarks) weights: their effective number, and the heaviest by name."""
    size = np.nan_to_num(np.abs(weights))
    heaviest = np.argsort(-size, axis=1, kind="stable")[:, :LISTED_BENCHMARKS]
    return {
        "effective_benchmarks": (size.sum(axis=1) ** 2 / np.vecdot(size, size).clip(1e-300)).round(
            1
        ),
        "informed_by": [
            "; ".join(names[at] for at in places if row[at] > 0)
            for row, places in zip(size, heaviest, strict=True)
        ],
    }
