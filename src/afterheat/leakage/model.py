"""The registered models: the mass balance, and the paper's CNN. Both answer a row for each day."""

import json
from dataclasses import dataclass
from math import isclose
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.errors import InputError, source_of
from afterheat.core.messages import warn
from afterheat.core.models import from_state
from afterheat.core.study.sections import checked
from afterheat.core.tables import Schema
from afterheat.leakage import schemas
from afterheat.leakage.analysis import analyse
from afterheat.leakage.balance import Memory
from afterheat.leakage.hypotheses import LAW_CHANCES
from afterheat.leakage.mass import mass_curve
from afterheat.leakage.paper.images import STARTUP_DAYS, MinMax, cnn_forward, day_images
from afterheat.leakage.schemas import LOWER, RATE, UPPER
from afterheat.leakage.settings import Plant

_LISTS = ("volume_weights", "humidity_weights", "humidity_thermometers")
_NORMAL_STATE = ("normal_temperature_C", "normal_pressure_hPa")
_EXAMPLE_READINGS = {schemas.TEMPERATURE: 30.0, schemas.DEW_POINT: 12.0, schemas.HUMIDITY: 35.0}
# Volumes this near to each other are one plant's.
_SAME_VOLUME = 0.01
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
                schemas.INFLOW: 0.0 if self.plant.no_inflow else 9.0,
                **{
                    name: value
                    for name in self.channels
                    if (value := _EXAMPLE_READINGS.get(name.rpartition("_")[0]))
                },
                "free_volume_m3": self.plant.free_volume_m3 or 50_000.0,
                "limit_Nm3_h": self.plant.limit_Nm3_h or 5.0,
            }
        )

    @property
    def options(self) -> dict[str, Any]:
        facts = self.plant.model_dump(mode="json")
        return (
            {name: facts[name] or 0.0 for name in (*schemas.PLANT_FACTS, *_NORMAL_STATE)}
            | {name: json.dumps(facts[name]) for name in _LISTS}
            | {"no_inflow": self.plant.no_inflow}
        )

    def _plant_for(self, log: pd.DataFrame, options: dict[str, Any]) -> Plant:
        """The model's plant under the options. A log that says it is another one is refused."""
        for name in schemas.contradicted_facts(log, self.plant):
            if options.get(name, own := self.options[name]) == own:
                raise InputError(
                    f"{source_of(log)}, column {name}: the log gives {log[name].iloc[0]:g}, but "
                    f"this model is of a plant with {own:g}. If the log is right, add --set "
                    f"{name}={log[name].iloc[0]:g}; if not, mend or remove the column."
                )
        facts = self.options | options
        facts |= {name: facts[name] or None for name in schemas.PLANT_FACTS}
        for name in _LISTS:
            try:
                facts[name] = json.loads(facts[name])
            except ValueError:
                raise InputError(f"Option {name} takes a list such as [1,2,3].") from None
        return checked(Plant, self.plant.model_dump() | facts, "leakage")


@dataclass(frozen=True)
class DefaultModel(_PlantModel):
    """The mass balance. Trained on a user's archive, it remembers that plant's cycles."""

    memory: Memory | None

    def predict(self, table: pd.DataFrame, /, **options: Any) -> pd.DataFrame:
        plant = self._plant_for(table, options)
        memory = self._memory_for(table, plant)
        days = analyse(table, plant, memory).days
        return days.assign(
            start=days["start"].astype("str"),
            trained_on=self.trained_on,
            history_used=memory is not None,
        )

    def _memory_for(self, log: pd.DataFrame, plant: Plant) -> Memory | None:
        """Another volume or other sensors mean another plant, of which the memory says nothing."""
        if self.memory is None:
            return None
        own, given = self.plant.free_volume_m3 or 0.0, schemas.volume_and_limit(log, plant)[0]
        if not isclose(own, given, rel_tol=_SAME_VOLUME):
            cause = f"it was trained on a volume of {own:g} m3, not {given:g}"
        elif other := sorted(set(self.channels) ^ set(schemas.all_channels(log))):
            cause = f"the log and its archive do not share the columns {', '.join(other)}"
        else:
            return self.memory
        warn(f"The model's earlier cycles are not used, so its intervals are wider: {cause}.")
        return None


@dataclass(frozen=True)
class PaperModel(_PlantModel):
    """The paper's CNN, with an interval from its errors on start-ups that it had not seen.

    Its labels assume a linear, symmetric leak, so only `status_if_linear` can be `below`.
    """

    network: dict[str, Any]
    half_width_Nm3_h: float

    def predict(self, table: pd.DataFrame, /, **options: Any) -> pd.DataFrame:
        plant = self._plant_for(table, options)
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
            status=np.where(calls[0], "above", "unknown"),
            status_if_linear=np.select(calls, ["above", "below"], "unknown"),
            in_domain=in_domain,
            trained_on=self.trained_on,
        )


def load(state: dict[str, Any], version: int) -> DefaultModel | PaperModel:
    """A stored model of any format."""
    if version < 2 and state.get("memory"):
        # Such a memory held the leak laws' chances fixed, as one of countless cycles does.
        state["memory"]["laws"] = 1e9 * LAW_CHANCES
    if version < 3 and state.pop("kind") == "cnn":
        state["half_width_Nm3_h"] = state.pop("half_width")
    if version < 3:
        state["plant"]["no_inflow"] = False
        state["plant"]["estimator"] |= {"held_hPa": 10.0, "held_days": 3.0}
    model: DefaultModel | PaperModel = from_state(DefaultModel | PaperModel, state)
    return model
