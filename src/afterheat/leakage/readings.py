"""The containment's state on each row of a log, from the sensors that work."""

from dataclasses import dataclass, field

import numpy as np

from afterheat.core.arrays import BoolArray, FloatArray
from afterheat.core.errors import InputError
from afterheat.leakage import schemas
from afterheat.leakage.air import KELVIN, saturation_pressure
from afterheat.leakage.clock import Event, stretches
from afterheat.leakage.schemas import DEW_POINT, HUMIDITY, INFLOW, OUTSIDE, PRESSURE, TEMPERATURE
from afterheat.leakage.sensors import carried, filled, last_true, screen, weighted_mean
from afterheat.leakage.settings import Plant

# The barometer's or the flow meter's last reading stands in for a blank for this long.
_HELD_HOURS = 3.0
_MOST_BLIND_SHARE = 0.5
# A channel that has never changed is remarked on after this long.
_CONSTANT_HOURS = 12.0


@dataclass
class Readings:
    """A log's channels by kind, in time order. Each method screens those that it reads.

    `events` gathers the faults found. `doubtful` marks rows that are used though an instrument is
    stuck, or most thermometers are out.
    """

    values: dict[str, FloatArray]
    names: dict[str, list[str]]
    hours: FloatArray
    plant: Plant
    events: list[Event] = field(default_factory=list, init=False)
    doubtful: BoolArray = field(init=False)

    def __post_init__(self) -> None:
        self.doubtful = np.zeros(len(self.hours), dtype=bool)

    def kelvin_and_vapour(self) -> tuple[FloatArray, FloatArray]:
        """The mean temperature, K, and the mean vapour pressure, hPa."""
        names, plant, sound_C = self.names, self.plant, self._screened(TEMPERATURE)
        weights = _weights(plant.volume_weights, names[TEMPERATURE], "volume_weights")
        self.doubtful |= np.isnan(sound_C) @ weights > _MOST_BLIND_SHARE
        local_C = filled(sound_C)
        # The air in a zone goes as its volume over its temperature, so the mean is harmonic.
        kelvin = 1 / weighted_mean(1 / (local_C + KELVIN), weights)
        beside = _thermometers_beside(names, plant)
        beside_C = local_C[:, beside] if beside else (kelvin - KELVIN)[:, None]
        by_dew_point = saturation_pressure(self._screened(DEW_POINT))
        by_humidity = self._screened(HUMIDITY) / 100 * saturation_pressure(beside_C)
        hygrometers = names[DEW_POINT] + names[HUMIDITY]
        weights = _weights(plant.humidity_weights, hygrometers, "humidity_weights")
        return kelvin, weighted_mean(filled(np.hstack([by_dew_point, by_humidity])), weights)

    def pressure(
        self, kelvin: FloatArray, fed_hPa: FloatArray | float, span: schemas.Span
    ) -> FloatArray:
        """The inside pressure, hPa. `fed_hPa` is what the metered air has added so far."""
        first = np.append(self.values[PRESSURE][span.holds(self.values[PRESSURE])], np.nan)[0]
        expected = first * np.log(carried(kelvin)) + fed_hPa
        self._doubt_if_constant(PRESSURE, kelvin)
        return self._screened(PRESSURE, expected, span)[:, 0]

    def outside(self, kelvin: FloatArray) -> FloatArray:
        """The outside pressure, hPa."""
        self._doubt_if_constant(OUTSIDE, kelvin)
        return self._bridged(self._screened(OUTSIDE)[:, 0])

    def inflow(self) -> FloatArray:
        """The metered flow, Nm3/h."""
        if self.plant.no_inflow:
            return np.zeros(len(self.hours))
        given, sound = self.values[INFLOW][:, 0], self._screened(INFLOW)[:, 0]
        # A meter that has stopped flickering may be dead or shut off. Its reading stands, in doubt.
        frozen = np.isnan(sound) & schemas.SPANS[INFLOW].holds(given)
        self.doubtful |= frozen
        # One that never changed may be a nominal figure, whose error counts as parasitic flow.
        self._report(self._constant(INFLOW) & (given != 0), "constant reading", INFLOW)
        return self._bridged(np.where(frozen, given, sound))

    def _screened(
        self, kind: str, expected: FloatArray | None = None, span: schemas.Span | None = None
    ) -> FloatArray:
        values, names = self.values[kind], self.names[kind]
        if names:
            outage_hours = self.plant.estimator.outage_hours
            values, found = screen(values, names, kind, self.hours, outage_hours, expected, span)
            self.events += found
        return values

    def _bridged(self, values: FloatArray) -> FloatArray:
        last = last_true(~np.isnan(values))
        return np.where(self.hours - self.hours[last] <= _HELD_HOURS, values[last], np.nan)

    def _constant(self, kind: str) -> BoolArray:
        values = self.values[kind][:, 0]
        same = np.fmax.accumulate(values) == np.fmin.accumulate(values)
        return same & (self.hours - self.hours[0] >= _CONSTANT_HOURS)

    def _doubt_if_constant(self, kind: str, kelvin: FloatArray) -> None:
        """A gauge that has never changed is stuck, if the log is noisy enough to tell."""
        moves = np.diff(kelvin, prepend=kelvin[0])
        turns = np.cumsum(moves * np.roll(moves, 1) < 0)
        stuck = self._constant(kind) & (turns > np.arange(len(turns)) / 10)
        self.doubtful |= stuck
        self._report(stuck, "stuck sensor", kind)

    def _report(self, rows: BoolArray, kind: str, name: str) -> None:
        self.events += [
            Event(self.hours[first], self.hours[last], kind, f"{name} has never changed")
            for first, last in stretches(rows)
        ]


def _weights(given: tuple[float, ...], sensors: list[str], setting: str) -> FloatArray:
    weights = np.array(given) if given else np.ones(len(sensors))
    if len(weights) != len(sensors) or weights.sum() == 0:
        raise InputError(
            f"Setting leakage.{setting} needs {len(sensors)} weights, not all zero, for "
            f"{', '.join(sensors)}; it has {len(weights)}."
        )
    return weights / weights.sum()


def _thermometers_beside(names: dict[str, list[str]], plant: Plant) -> list[int]:
    """The position of each humidity sensor's thermometer; none where the mean must serve."""
    thermometers, hygrometers = (
        [schemas.sensor_number(name) for name in names[kind]]
        for kind in (schemas.TEMPERATURE, schemas.HUMIDITY)
    )
    given = plant.humidity_thermometers
    if given and (len(given) != len(hygrometers) or not set(given) <= set(thermometers)):
        raise InputError(
            f"Setting leakage.humidity_thermometers needs, for each of the {len(hygrometers)} "
            f"humidity sensors, one of the thermometer numbers {thermometers}."
        )
    return [thermometers.index(n) for n in given or (hygrometers == thermometers) * hygrometers]
