"""What both registered models know besides their method: the code, and where they apply."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from afterheat.bias import physics
from afterheat.bias.applicability import Domain, Loadings, Similarity
from afterheat.bias.physics import ERRORS, RESULTS, Controls
from afterheat.bias.quantity import Quantity
from afterheat.core.arrays import FloatArray, blocks
from afterheat.core.errors import InputError, source_of
from afterheat.core.messages import warn
from afterheat.depletion.records import Date, Records, records_of

SIMULATED = "the model was trained on a simulated campaign; allow_simulated=true gives a bound"
OTHER_PHYSICS = (
    "the depletion model has changed since this model was calibrated to it, so it gives no "
    "bound; retrain it with `afterheat run bias{}`"
)
ON_OWN_DATA = " --data BENCHMARKS --set bias.code=afterheat --name MODEL"
UNKNOWN_ID = "its id was not in the samples or matrix that trained the model"
NO_MASS = "uranium_kg: the cell has no value"
TOO_SOON = "cooling_years is under an hour"
# Applications per block of work, to keep memory flat.
BLOCK = 1000


class Applications(NamedTuple):
    """Cases to predict; why each is outside the area of applicability, and how far."""

    cases: pd.DataFrame
    loadings: Loadings
    reasons: np.ndarray
    distance: FloatArray

    def take(self, rows: Any) -> "Applications":
        rest = self.loadings.take(rows), self.reasons[rows], self.distance[rows]
        return Applications(self.cases.iloc[rows], *rest)

    def blocks(self) -> list["Applications"]:
        return [self.take(rows) for rows in blocks(len(self.cases), BLOCK)]

    @property
    def similarity(self) -> FloatArray:
        """The share of the benchmarks' evidence that holds for each: 1 inside the area."""
        return np.exp(-0.5 * self.distance**2)


@dataclass(frozen=True)
class Scope:
    """`controls` are those of a model of the built-in code. Before format 3 none were stored.

    `former_defaults` are the inputs, by column and reactor type, that the built-in code assumed
    when the model was trained and assumes no longer.
    """

    quantity: Quantity
    origin: str
    similarity: Similarity
    domain: Domain
    min_correlation: float
    controls: Controls | None
    former_defaults: dict[str, dict[str, float]] = field(default_factory=dict)

    def withheld(self, allow_simulated: bool) -> str:
        """Why no row gets a bound, or empty text."""
        simulated = self.origin == "simulated"
        if self.quantity.own_code and not (self.controls and self.controls.unchanged):
            return OTHER_PHYSICS.format("" if simulated else ON_OWN_DATA)
        return SIMULATED if simulated and not allow_simulated else ""

    def applications(
        self, table: pd.DataFrame, cycles: pd.DataFrame | None = None, on: Date = None
    ) -> Applications:
        """A checked table beside the benchmarks, with its heat if the code is the built-in one."""
        if cycles is not None and not self.quantity.own_code:
            raise InputError("This model corrects your own calculated values, and takes no cycles.")
        if not self.quantity.heat:
            return self.place(self.quantity.cases(table, table["calculated"].to_numpy()))
        cases, records = self.read(table, cycles, on)
        inserts = records.fuel[["insert_cobalt_g_tU", "insert_heat_W_tU"]].sum(axis=1).any()
        if not (self.quantity.own_code or inserts):
            alone = self.place(cases)
            if not any(alone.reasons):
                return alone
        now = physics.calculate(records)[:, 0]
        return self.place(self.with_heat(cases, now, now))

    def read(
        self, table: pd.DataFrame, cycles: pd.DataFrame | None, on: Date
    ) -> tuple[pd.DataFrame, Records]:
        """Assemblies as cases that still lack the built-in model's results, and as its records."""
        former = {
            name: table["reactor_type"].str.upper().map(by_type).astype(float)
            for name, by_type in self.former_defaults.items()
        }
        filled = {name: table.get(name, values).fillna(values) for name, values in former.items()}
        records = records_of(table.assign(**filled), cycles, on)
        records.faults.refuse_if_hopeless()
        described = physics.described(records)
        for message in records.faults.messages:
            warn(f"Left empty: {message}")
        if self.quantity.own_code:
            massless = records.fuel["heavy_metal_kg"].isna()
            if massless.all():
                raise InputError(f"{source_of(table)} needs uranium_kg, for the heat in watts.")
            described.loc[massless & (described["left_empty"] == ""), "left_empty"] = NO_MASS
            calculated = np.full(len(table), np.nan)
        else:
            described = described.drop(columns="history")
            calculated = table["calculated_W"].to_numpy()
        cases = self.quantity.cases(table, calculated)
        return cases.assign(**dict(described.items()), **dict.fromkeys(ERRORS, 0.0)), records

    def with_heat(self, cases: pd.DataFrame, now: FloatArray, then: FloatArray) -> pd.DataFrame:
        """The cases with the built-in model's `RESULTS`, of the table's time and of the one wanted.

        Another code's heat decays as the built-in one's does, and an insert's is added to it.
        What that code was told is not known, so benchmarks can test all of its errors.
        """
        found = pd.DataFrame(then, cases.index, pd.Index(RESULTS))
        fuel_W = found["fuel_W"]
        if not self.quantity.own_code:
            fuel_W = cases["calculated"] * fuel_W / now[:, 0]
            for name in ("shared_sd", "own_sd"):
                found[name] = np.hypot(found[name], found[f"unsaid_{name}"])
            found[["unsaid_shared_sd", "unsaid_own_sd", "history_sd"]] = 0.0
        left_empty = cases["left_empty"].mask(fuel_W.isna() & (cases["left_empty"] == ""), TOO_SOON)
        heat = (fuel_W + found["insert_W"]).where(left_empty == "")
        errors = dict(found[ERRORS].items())
        return cases.assign(**errors, calculated=heat, scale=heat, left_empty=left_empty)

    def place(self, cases: pd.DataFrame) -> Applications:
        """Cases beside the benchmarks."""
        loadings = self.similarity.loadings(cases)
        if self.quantity.heat:
            distance, reasons = self.domain.standing(cases)
            if "left_empty" in cases:
                reasons = np.where(cases["left_empty"] == "", reasons, cases["left_empty"])
        else:
            nearest = loadings.correlation(self.similarity.benchmarks).max(axis=1)
            unlike = f"no benchmark correlates with it by {self.min_correlation:g} or more"
            reasons = np.where(nearest < self.min_correlation, unlike, "").astype(object)
            reasons[~self.similarity.knows(cases)] = UNKNOWN_ID
            distance = np.zeros(len(cases))
        return Applications(cases, loadings, reasons, distance)

    def verdict(self, reasons: np.ndarray, withheld: str) -> dict[str, Any]:
        """The columns that say why a row has no bound."""
        in_domain = reasons == ""
        both = np.where(in_domain, withheld, reasons + f"; {withheld}")
        note = both if withheld else reasons
        return {"in_domain": in_domain, "trained_on": self.origin, "note": note}
