"""The registered models: a surrogate of a user's table, and one of the depletion model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from afterheat.core.arrays import BoolArray, FloatArray, IntArray, blocks
from afterheat.core.errors import InputError
from afterheat.core.models import from_state
from afterheat.core.statistics.intervals import interval_names
from afterheat.core.tables import Column, Schema
from afterheat.depletion.designs import DESIGNS
from afterheat.depletion.records import Date, cooling_on, records_of
from afterheat.depletion.schemas import RECORDS
from afterheat.surrogate.cooling import PAPER_YEARS, Cooling, heat_name, with_build_up
from afterheat.surrogate.default.emulator import Emulator
from afterheat.surrogate.domain import Domain
from afterheat.surrogate.paper.network import ReluNet
from afterheat.surrogate.settings import Distribution

Predictor = Emulator | ReluNet
Inputs = Mapping[str, FloatArray]

# How far a fixed quantity may be from what was trained on, as a share of it.
_SAME_DESIGN = 0.002
_BLOCK_ROWS = 2048


# What a model of a bare rod, of uniform burnup, leaves out of an assembly.
BARE_ROD = dict.fromkeys(
    [
        "cobalt_g_tU",
        "burnup_spread",
        "blanket",
        "gadolinia",
        "insert_cobalt_g_tU",
        "insert_heat_W_tU",
    ],
    0.0,
)


class Question(NamedTuple):
    """A table as a surrogate sees it. Each array has a value for each row."""

    inputs: Inputs
    as_trained: BoolArray  # whether all that is not an input is as it was in training
    labels: Mapping[str, Any]  # further columns for the answer


class Surrogate(ABC):
    """What `predict`, `uq` and `suggest` need of a model."""

    trained_on: ClassVar[str]
    options: ClassVar[Mapping[str, Any]] = {}

    @property
    @abstractmethod
    def schema(self) -> Schema: ...

    @property
    @abstractmethod
    def example(self) -> pd.DataFrame: ...

    @abstractmethod
    def inputs_of(self, table: pd.DataFrame) -> Question:
        """The numbers that the outputs depend on, from a checked table."""

    @abstractmethod
    def output_names(self, inputs: Inputs) -> list[str]: ...

    @abstractmethod
    def evaluate(self, inputs: Inputs, intervals: bool) -> FloatArray:
        """Estimates and, with `intervals`, lower and upper bounds: (1 or 3, outputs, rows)."""

    @abstractmethod
    def covers(self, inputs: Inputs, enlarged: float = 1.0) -> BoolArray:
        """Whether each row is in the domain, `enlarged` by a factor about its centre."""

    @abstractmethod
    def default_distributions(self, share: float) -> tuple[dict[str, Distribution], str]:
        """The uncertainty to assume where the user gives none, and the words for it."""

    @abstractmethod
    def least_known(self) -> tuple[Predictor, list[str], dict[str, Any]]:
        """The predictor that most needs more rows, its leading inputs, and what selects it."""

    def predict(self, table: pd.DataFrame) -> pd.DataFrame:
        inputs, as_trained, labels = self.inputs_of(table)
        added = interval_table(self.evaluate(inputs, True), self.output_names(inputs), table.index)
        labels = {
            **labels,
            "in_domain": as_trained & self.covers(inputs),
            "trained_on": self.trained_on,
            "interval": "emulation error only",
        }
        return pd.concat([added, pd.DataFrame(labels, table.index)], axis=1)


@dataclass(frozen=True)
class TableSurrogate(Surrogate):
    """A surrogate of any simulator, with the columns of the user's table."""

    predictor: Predictor
    inputs: list[str]
    outputs: list[str]
    units: dict[str, str] = field(default_factory=dict)  # that the table gave beside its names

    trained_on = "user"

    @property
    def schema(self) -> Schema:
        columns = tuple(Column(name, unit=self.units.get(name)) for name in self.inputs)
        return Schema("simulator inputs", columns)

    @property
    def example(self) -> pd.DataFrame:
        centre = self.predictor.domain.restore(np.zeros((1, len(self.inputs))))
        return pd.DataFrame(centre, columns=self.inputs)

    def inputs_of(self, table: pd.DataFrame) -> Question:
        inputs = {name: table[name].to_numpy() for name in self.inputs}
        return Question(inputs, np.ones(len(table), bool), {})

    def evaluate(self, inputs: Inputs, intervals: bool) -> FloatArray:
        return _bands(self.predictor, _matrix(inputs, self.inputs), intervals)

    def covers(self, inputs: Inputs, enlarged: float = 1.0) -> BoolArray:
        return self.predictor.domain.contains(_matrix(inputs, self.inputs), enlarged)

    def least_known(self) -> tuple[Predictor, list[str], dict[str, Any]]:
        return self.predictor, self.inputs, {}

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
class DesignSurrogate:
    """One design's heat on a grid of times, and then its inventory at discharge.

    `ranges` are its inputs, each with the lowest and highest value that it is trusted for. `fixed`
    is the rest of the fuel that it was trained on, under the names of `Records.fuel`.
    `half_lives_years` give the predictor its further inputs: see `with_build_up`.
    """

    predictor: Predictor
    ranges: dict[str, tuple[float, float]]
    fixed: dict[str, Any]
    half_lives_years: list[float] = field(default_factory=list)

    def bands(self, inputs: Inputs, intervals: bool) -> FloatArray:
        x = with_build_up({name: inputs[name] for name in self.ranges}, self.half_lives_years)
        return _bands(self.predictor, x, intervals)

    def covers(self, x: FloatArray, enlarged: float) -> BoolArray:
        low, high = np.array(list(self.ranges.values())).T
        return (np.abs(2 * x - high - low) <= (enlarged + 1e-9) * (high - low)).all(axis=1)

    def is_fuel(self, fuel: pd.DataFrame) -> BoolArray:
        same = [
            fuel[name] == value
            if isinstance(value, str)
            else (fuel[name] - value).abs() <= _SAME_DESIGN * value
            for name, value in self.fixed.items()
        ]
        return np.all(same, axis=0)


@dataclass(frozen=True)
class AssemblySurrogate(Surrogate):
    """A surrogate of the depletion model, which reads a table as `deplete` does.

    A row of a design that it lacks is answered by the first, out of domain. `defaults` replace
    those of `deplete`, for a model of the paper's one history.
    """

    designs: list[DesignSurrogate]
    cooling: Cooling
    defaults: dict[str, float]

    trained_on = "simulated"

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(name for design in self.designs for name in design.ranges))

    @property
    def schema(self) -> Schema:
        columns = (replace(c, required=False) if c.kind == "text" else c for c in RECORDS.columns)
        return replace(RECORDS, columns=tuple(columns))

    @property
    def example(self) -> pd.DataFrame:
        assembly = {"reactor_type": "PWR", "lattice": "15x15", "enrichment_wt_pct": 3.5}
        return pd.DataFrame([assembly | {"burnup_MWd_kgU": 40.0, "cooling_years": 20.0}])

    def predict(self, table: pd.DataFrame, on: Date = None) -> pd.DataFrame:
        if on is None:
            return super().predict(table)
        table = dated(table, on)
        return table[["cooling_years"]].join(super().predict(table))

    def inputs_of(self, table: pd.DataFrame) -> Question:
        timed = "cooling_years" in table or "discharge_date" in table
        given = {name: _column(table, name).fillna(x) for name, x in self.defaults.items()}
        if not timed:
            given["cooling_years"] = pd.Series(0.0, table.index)
        if "reactor_type" not in table:
            boiling = _column(table, "lattice").isin(list(DESIGNS["BWR"]))
            given["reactor_type"] = boiling.map({True: "BWR", False: "PWR"}).astype("str")
        records = records_of(table.assign(**given))
        fuel, faults = records.fuel, records.faults
        cause = "makes this MOX, which `afterheat deplete` calculates and the surrogate does not"
        faults.add(fuel["plutonium_wt_pct"] > 0, "plutonium_wt_pct", cause, mistake=False)
        faults.refuse_if_hopeless()

        names = [*self.inputs, *["cooling_years"] * timed]
        inputs = {name: fuel[name].where(faults.sound).to_numpy(float) for name in names}
        if "uranium_kg" in table or "heavy_metal_kg" in table:
            inputs["uranium_kg"] = fuel["heavy_metal_kg"].to_numpy(float)
        position, as_trained = np.zeros(len(fuel)), np.zeros(len(fuel), bool)
        for number, design in enumerate(self.designs):
            rows = (fuel["lattice"] == design.fixed["lattice"]).to_numpy()
            if rows.any():
                position[rows], as_trained[rows] = number, design.is_fuel(fuel[rows])
        inputs["design"] = np.where(faults.sound, position, np.nan)
        return Question(inputs, as_trained, {"left_empty": faults.reasons})

    def output_names(self, inputs: Inputs) -> list[str]:
        years = [None] if "cooling_years" in inputs else PAPER_YEARS
        units = ["W_tU", *(["W"] if "uranium_kg" in inputs else [])]
        heats = [heat_name(time, unit) for unit in units for time in years]
        return [*heats, *(f"{nuclide}_g_tU" for nuclide in self.cooling.nuclides)]

    def evaluate(self, inputs: Inputs, intervals: bool) -> FloatArray:
        """Without `cooling_years`, heat at the paper's 25 times and the inventory at discharge."""
        shape = len(self.output_names(inputs)), 3 if intervals else 1, len(inputs["design"])
        values = np.full(shape, np.nan)
        for design, at, block in self._blocks(inputs):
            bands = design.bands(block, intervals)
            heat, grams = np.split(bands, [len(self.cooling.years)], axis=1)
            if "cooling_years" in block:
                heat = self.cooling.heat_at(heat, block["cooling_years"])
                grams = self.cooling.grams_at(grams, block["cooling_years"])
            else:
                heat = self.cooling.heat_at_paper_years(heat)
            watts = [heat * block["uranium_kg"] / 1000] if "uranium_kg" in block else []
            values[..., at] = np.concatenate([heat, *watts, grams], axis=1).transpose(1, 0, 2)
        return values.transpose(1, 0, 2)

    def covers(self, inputs: Inputs, enlarged: float = 1.0) -> BoolArray:
        inside = np.zeros(len(inputs["design"]), bool)
        for design, at, block in self._blocks(inputs):
            inside[at] = design.covers(_matrix(block, design.ranges), enlarged)
        years = inputs.get("cooling_years", self.cooling.years[:1])
        return inside & (years >= self.cooling.years[0]) & (years <= self.cooling.years[-1])

    def default_distributions(self, share: float) -> tuple[dict[str, Distribution], str]:
        distributions = dict.fromkeys(self.inputs, Distribution(relative_sd=share))
        return distributions, f"each input is normal, with {share:.0%} of its value"

    def least_known(self) -> tuple[Predictor, list[str], dict[str, Any]]:
        def error(design: DesignSurrogate) -> float:
            blends = design.predictor.blends if isinstance(design.predictor, Emulator) else []
            return max((blend.error.max() for blend in blends), default=0)

        worst = max(self.designs, key=error)
        labels = {name: worst.fixed[name] for name in ("reactor_type", "lattice")}
        return worst.predictor, list(worst.ranges), labels

    def _blocks(self, inputs: Inputs) -> Iterator[tuple[DesignSurrogate, IntArray, Inputs]]:
        """Each design's rows, a few at a time: their positions, and their inputs."""
        for number, design in enumerate(self.designs):
            rows = np.flatnonzero(inputs["design"] == number)
            for part in blocks(len(rows), _BLOCK_ROWS) if len(rows) else ():
                yield design, rows[part], {name: x[rows[part]] for name, x in inputs.items()}


def dated(table: pd.DataFrame, on: Date) -> pd.DataFrame:
    """The table with its discharge dates turned into years of cooling on a day."""
    return table.assign(cooling_years=cooling_on(table, on)).drop(columns="discharge_date")


def open_surrogate(model: Surrogate | str) -> Surrogate:
    """The surrogate of a registered name or URI, or the one given."""
    opened: Any = model
    if isinstance(model, str):
        from afterheat.core.tracking.registry import open_model

        opened = open_model(model)
    if not isinstance(opened, Surrogate):
        name = model if isinstance(model, str) else "This model"
        raise InputError(f"{name} was not made by the surrogate study, as this command needs.")
    return opened


def _column(table: pd.DataFrame, name: str) -> pd.Series:
    return table[name] if name in table else pd.Series(np.nan, table.index)


def _matrix(inputs: Inputs, names: Iterable[str]) -> FloatArray:
    return np.array([inputs[name] for name in names]).T


def _bands(predictor: Predictor, x: FloatArray, intervals: bool) -> FloatArray:
    bands = predictor.predict_interval(x) if intervals else predictor.predict(x)[None]
    return bands.transpose(0, 2, 1)


def interval_table(bands: FloatArray, names: list[str], index: pd.Index) -> pd.DataFrame:
    """`X`, `X_lower` and `X_upper` for each name, from `bands` (3, outputs, rows)."""
    columns = [column for name in names for column in interval_names(name)]
    values = bands.transpose(1, 0, 2).reshape(len(columns), -1)
    return pd.DataFrame(values.T, index, columns, copy=False)


def load(state: dict[str, Any], version: int) -> Surrogate:
    """A stored surrogate, of any format."""
    state = state if version >= 3 else _migrated(state)
    model: Surrogate = from_state(
        AssemblySurrogate if "cooling" in state else TableSurrogate, state
    )
    return model


def _migrated(state: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 named each part's class, and their built-in model was one bare rod's."""
    kind, predictor = state["predictor"]
    if kind == "Emulator":
        blends = [b | {"members": [m for _, m in b["members"]]} for b in predictor["blends"]]
        # Format 1 did not confine its bounds.
        spans = predictor.get("spans", np.full(len(predictor["sources"]), np.inf))
        predictor = predictor | {"blends": blends, "spans": spans}
    if "cooling" not in state:
        return state | {"predictor": predictor}
    domain = from_state(Domain, predictor["domain"])
    ends = domain.restore(np.stack([domain.low, domain.high])).T.tolist()
    ranges = dict(zip(state["inputs"], ends, strict=True))
    design = {"predictor": predictor, "ranges": ranges, "fixed": state["design"] | BARE_ROD}
    return {"designs": [design], "cooling": state["cooling"], "defaults": state["defaults"]}
