"""The registered models: a surrogate of a user's table, and one of the depletion model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from afterheat.core.arrays import BoolArray, FloatArray, blocks
from afterheat.core.statistics.intervals import interval_names
from afterheat.core.tables import Column, Schema
from afterheat.depletion.schemas import ASSEMBLIES, check_combinations
from afterheat.surrogate.cooling import PAPER_YEARS, Cooling, heat_name
from afterheat.surrogate.default.emulator import Emulator
from afterheat.surrogate.paper.network import ReluNet
from afterheat.surrogate.settings import Distribution

Predictor = Emulator | ReluNet
Inputs = Mapping[str, FloatArray]

# How far an ignored column may be from the design that was trained on, as a share of it.
_SAME_DESIGN = 0.01
_BLOCK_ROWS = 2048


@dataclass(frozen=True)
class Surrogate(ABC):
    """What `predict`, `uq` and `suggest` need of a predictor and the names of its `inputs`."""

    predictor: Predictor
    inputs: list[str]

    trained_on: ClassVar[str]
    options: ClassVar[Mapping[str, Any]] = {}

    @property
    @abstractmethod
    def schema(self) -> Schema: ...

    @property
    @abstractmethod
    def example(self) -> pd.DataFrame: ...

    @abstractmethod
    def inputs_of(self, table: pd.DataFrame) -> Inputs:
        """The numbers that the outputs depend on, from a checked table."""

    @abstractmethod
    def output_names(self, inputs: Inputs) -> list[str]: ...

    @abstractmethod
    def default_distributions(self, share: float) -> tuple[dict[str, Distribution], str]:
        """The uncertainty to assume where the user gives none, and the words for it."""

    def evaluate(self, inputs: Inputs, intervals: bool) -> FloatArray:
        """Estimates and, with `intervals`, lower and upper bounds: (1 or 3, outputs, rows)."""
        x = self._matrix(inputs)
        bands = self.predictor.predict_interval(x) if intervals else self.predictor.predict(x)[None]
        return bands.transpose(0, 2, 1)

    def covers(self, inputs: Inputs, enlarged: float = 1.0) -> BoolArray:
        return self.predictor.domain.contains(self._matrix(inputs), enlarged)

    def in_domain(self, table: pd.DataFrame, inputs: Inputs) -> BoolArray:
        """Whether the table's `inputs` are covered, and its other columns say nothing against."""
        return self.covers(inputs)

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        inputs = self.inputs_of(table)
        added = interval_table(self.evaluate(inputs, True), self.output_names(inputs), table.index)
        labels = {
            "in_domain": self.in_domain(table, inputs),
            "trained_on": self.trained_on,
            "interval": "emulation error only",
        }
        return pd.concat([added, pd.DataFrame(labels, table.index)], axis=1)

    def state(self) -> dict[str, Any]:
        return vars(self) | {"predictor": [type(self.predictor).__name__, self.predictor.state()]}

    def _matrix(self, inputs: Inputs) -> FloatArray:
        return np.array([inputs[name] for name in self.inputs]).T


@dataclass(frozen=True)
class TableSurrogate(Surrogate):
    """A surrogate of any simulator, with the columns of the user's table."""

    outputs: list[str]

    trained_on = "user"

    @property
    def schema(self) -> Schema:
        return Schema("simulator inputs", tuple(Column(name) for name in self.inputs))

    @property
    def example(self) -> pd.DataFrame:
        centre = self.predictor.domain.restore(np.zeros((1, len(self.inputs))))
        return pd.DataFrame(centre, columns=self.inputs)

    def inputs_of(self, table: pd.DataFrame) -> Inputs:
        return {name: table[name].to_numpy() for name in self.inputs}

    def output_names(self, inputs: Inputs) -> list[str]:
        return self.outputs

    def default_distributions(self, share: float) -> tuple[dict[str, Distribution], str]:
        # A share of the value would leave the domain of an input that was hardly varied.
        domain = self.predictor.domain
        spans = domain.high - domain.low
        distributions = {
            name: Distribution(kind="lognormal", relative_sd=min(sd, 0.9))
            if logarithmic
            else Distribution(sd=sd)
            for name, sd, logarithmic, levels in zip(
                self.inputs,
                share * spans * domain.deviation,
                domain.logarithmic,
                domain.levels,
                strict=True,
            )
            if not levels.size
        }
        return distributions, f"each input's standard deviation is {share:.0%} of its domain"


@dataclass(frozen=True)
class AssemblySurrogate(Surrogate):
    """A surrogate of one PWR design: heat on a grid of times, then the inventory at discharge.

    `design` holds the columns that were never varied, and `defaults` stand in for blank inputs.
    """

    cooling: Cooling
    design: dict[str, Any]
    defaults: dict[str, float]

    trained_on = "simulated"

    @property
    def schema(self) -> Schema:
        needed = set(self.inputs) - set(self.defaults)
        columns = (replace(c, required=c.name in needed) for c in ASSEMBLIES.columns)
        return replace(ASSEMBLIES, columns=tuple(columns))

    @property
    def example(self) -> pd.DataFrame:
        assembly = {name: self.design[name] for name in ("reactor_type", "lattice")}
        assembly |= {"enrichment_wt_pct": 3.5, "burnup_MWd_kgU": 40.0, "cooling_years": 20.0}
        return pd.DataFrame([assembly])

    def inputs_of(self, table: pd.DataFrame) -> Inputs:
        # Only MOX is refused. Another reactor or lattice is answered, out of domain.
        check_combinations(table.assign(reactor_type=np.nan, lattice=np.nan))
        given = table.reindex(columns=self.inputs).fillna(self.defaults)
        given = given.join(table.filter(["cooling_years", "uranium_kg"]))
        return {name: given[name].to_numpy(float) for name in given}

    def output_names(self, inputs: Inputs) -> list[str]:
        years = [None] if "cooling_years" in inputs else PAPER_YEARS
        units = ["W_tU", *(["W"] if "uranium_kg" in inputs else [])]
        heats = [heat_name(time, unit) for unit in units for time in years]
        return [*heats, *(f"{nuclide}_g_tU" for nuclide in self.cooling.nuclides)]

    def evaluate(self, inputs: Inputs, intervals: bool) -> FloatArray:
        """Without `cooling_years`, heat at the paper's 25 times and the inventory at discharge."""
        rows = len(inputs[self.inputs[0]])
        values = np.empty((len(self.output_names(inputs)), 3 if intervals else 1, rows))
        for at in blocks(rows, _BLOCK_ROWS):
            block = {name: column[at] for name, column in inputs.items()}
            heat, grams = np.split(super().evaluate(block, intervals), [len(self.cooling.years)], 1)
            if "cooling_years" in block:
                heat = self.cooling.heat_at(heat, block["cooling_years"])
                grams = self.cooling.grams_at(grams, block["cooling_years"])
            else:
                heat = self.cooling.heat_at_paper_years(heat)
            watts = [heat * block["uranium_kg"] / 1000] if "uranium_kg" in block else []
            out = values[..., at].transpose(1, 0, 2)
            np.concatenate([heat, *watts, grams], axis=1, out=out)
        return values.transpose(1, 0, 2)

    def covers(self, inputs: Inputs, enlarged: float = 1.0) -> BoolArray:
        years = inputs.get("cooling_years", self.cooling.years[:1])
        known = (years >= self.cooling.years[0]) & (years <= self.cooling.years[-1])
        return super().covers(inputs, enlarged) & known

    def in_domain(self, table: pd.DataFrame, inputs: Inputs) -> BoolArray:
        inside = self.covers(inputs)
        for name in self.design.keys() & set(table.columns):
            column, trained = table[name], self.design[name]
            if isinstance(trained, str):
                same = column == trained
            else:
                same = (column - trained).abs() <= _SAME_DESIGN * trained
            inside &= (same | column.isna()).to_numpy()
        return inside

    def default_distributions(self, share: float) -> tuple[dict[str, Distribution], str]:
        distributions = dict.fromkeys(self.inputs, Distribution(relative_sd=share))
        return distributions, f"each of the five inputs is normal, with {share:.0%} of its value"

    def state(self) -> dict[str, Any]:
        return super().state() | {"cooling": asdict(self.cooling)}


def interval_table(bands: FloatArray, names: list[str], index: pd.Index) -> pd.DataFrame:
    """`X`, `X_lower` and `X_upper` for each name, from `bands` (3, outputs, rows)."""
    columns = [column for name in names for column in interval_names(name)]
    values = bands.transpose(1, 0, 2).reshape(len(columns), -1)
    return pd.DataFrame(values.T, index, columns, copy=False)


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Such an emulator did not confine its bounds."""
    kind, stored = state["predictor"]
    spans = {"spans": np.full(len(stored["sources"]), np.inf)} if kind == "Emulator" else {}
    return state | {"predictor": [kind, stored | spans]}


def load(state: dict[str, Any], version: int) -> Surrogate:
    if version < 2:
        state = _from_format_1(state)
    kind, stored = state["predictor"]
    predictor = (Emulator if kind == "Emulator" else ReluNet).from_state(stored)
    if "cooling" not in state:
        return TableSurrogate(predictor, state["inputs"], state["outputs"])
    cooling = Cooling(**state["cooling"])
    return AssemblySurrogate(
        predictor, state["inputs"], cooling, state["design"], state["defaults"]
    )
