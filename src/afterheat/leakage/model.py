"""The registered models: the mass balance, and the paper's CNN. Both answer a row for each day."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.errors import InputError
from afterheat.core.study.sections import checked
from afterheat.core.tables import Schema
from afterheat.leakage import schemas
from afterheat.leakage.default.balance import Memory
from afterheat.leakage.default.bank import Bank
from afterheat.leakage.default.hypotheses import LAW_CHANCES
from afterheat.leakage.mass import mass_curve
from afterheat.leakage.monitor import analyse
from afterheat.leakage.paper.images import STARTUP_DAYS, MinMax, day_images
from afterheat.leakage.paper.network import cnn_forward
from afterheat.leakage.schemas import LOWER, RATE, UPPER
from afterheat.leakage.settings import Plant

_LISTS = ("volume_weights", "humidity_weights", "humidity_thermometers")
_NORMAL_STATE = ("normal_temperature_C", "normal_pressure_hPa")
_EXAMPLE_READINGS = {schemas.TEMPERATURE: 30.0, schemas.DEW_POINT: 12.0, schemas.HUMIDITY: 35.0}
# An image is in the CNN's domain if most of it lies this near to the training days' range.
_RANGE_MARGIN, _SHARE_IN_RANGE = 0.5, 0.98


@dataclass(frozen=True)
class _PlantModel:
    """A model whose options are the plant's facts. A volume or limit of 0 is one not given."""

    plant: Plant
    channels: list[str]
    trained_on: str

    @property
    def schema(self) -> Schema:
        return schemas.LOG

    @property
    def example(self) -> pd.DataFrame:
        """Half a day in a tight containment."""
        hours = np.arange(12)
        return pd.DataFrame(
            {
                "time": [f"2025-01-01 {hour:02}:00" for hour in hours],
                schemas.PRESSURE: 980 + 0.2 * hours,
                schemas.OUTSIDE: 1013.0,
                schemas.INFLOW: 9.0,
                **{name: _EXAMPLE_READINGS[name.rpartition("_")[0]] for name in self.channels[3:]},
                "free_volume_m3": 50_000.0,
                "limit_Nm3_h": 5.0,
            }
        )

    @property
    def options(self) -> dict[str, Any]:
        facts = self.plant.model_dump(mode="json")
        return {name: facts[name] or 0.0 for name in (*schemas.PLANT_FACTS, *_NORMAL_STATE)} | {
            name: json.dumps(facts[name]) for name in _LISTS
        }

    def _plant_from(self, options: dict[str, Any]) -> Plant:
        facts = self.options | options
        facts |= {name: facts[name] or None for name in schemas.PLANT_FACTS}
        for name in _LISTS:
            try:
                facts[name] = json.loads(facts[name])
            except ValueError:
                raise InputError(f"Option {name} takes a list such as [1,2,3].") from None
        return checked(Plant, self.plant.model_dump() | facts, "leakage")

    def _common_state(self) -> dict[str, Any]:
        plant = self.plant.model_dump(mode="json")
        return {"plant": plant, "channels": self.channels, "trained_on": self.trained_on}


@dataclass(frozen=True)
class DefaultModel(_PlantModel):
    """The mass balance. Trained on a user's archive, it remembers that plant's cycles."""

    memory: Memory | None

    def predict(self, table: pd.DataFrame, /, **options: Any) -> pd.DataFrame:
        plant = self._plant_from(options)
        # Another volume or other sensors mean another plant, of which the memory says nothing.
        same_volume = plant.free_volume_m3 == self.plant.free_volume_m3
        same_plant = same_volume and self.channels == schemas.all_channels(table)
        days = analyse(table, plant, self.memory if same_plant else None).days
        return days.assign(start=days["start"].astype("str"), trained_on=self.trained_on)

    def state(self) -> dict[str, Any]:
        memory = self.memory and vars(self.memory) | {"bank": vars(self.memory.bank)}
        return self._common_state() | {"kind": "balance", "memory": memory}


@dataclass(frozen=True)
class PaperModel(_PlantModel):
    """The paper's CNN, with an interval from its errors on start-ups that it had not seen."""

    network: dict[str, Any]
    half_width_Nm3_h: float

    def predict(self, table: pd.DataFrame, /, **options: Any) -> pd.DataFrame:
        plant = self._plant_from(options)
        volume, limit = schemas.volume_and_limit(table, plant)
        count = len(mass_curve(table, plant, volume).day_starts)
        scaling = MinMax(self.network["low"], self.network["span"])
        images = scaling.scale(day_images(table, self.channels, count))
        output = cnn_forward(self.network["weights"], images)
        rate = self.network["centre"] + self.network["spread"] * output
        lower, upper = rate - self.half_width_Nm3_h, rate + self.half_width_Nm3_h
        day = pd.RangeIndex(1, count + 1, name="day")
        near = (np.abs(images - 0.5) <= 0.5 + _RANGE_MARGIN).mean(axis=(1, 2)) >= _SHARE_IN_RANGE
        in_domain = near & (day <= STARTUP_DAYS)
        calls = [in_domain & (lower > limit), in_domain & (upper < limit)]
        columns = {RATE: rate, LOWER: lower, UPPER: upper}
        return pd.DataFrame(columns, day).assign(
            status=np.select(calls, ["above", "below"], "unknown"),
            in_domain=in_domain,
            trained_on=self.trained_on,
        )

    def state(self) -> dict[str, Any]:
        own = {"kind": "cnn", "network": self.network, "half_width": self.half_width_Nm3_h}
        return self._common_state() | own


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Such a memory held the leak laws' chances fixed, as one of countless cycles does."""
    if not state.get("memory"):
        return state
    return state | {"memory": state["memory"] | {"laws": 1e9 * LAW_CHANCES}}


def load(state: dict[str, Any], version: int) -> DefaultModel | PaperModel:
    if version < 2:
        state = _from_format_1(state)
    common = (Plant(**state["plant"]), state["channels"], state["trained_on"])
    if state["kind"] == "cnn":
        return PaperModel(*common, state["network"], state["half_width"])
    stored = state["memory"]
    return DefaultModel(*common, stored and Memory(**stored | {"bank": Bank(**stored["bank"])}))
