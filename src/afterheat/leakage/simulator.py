"""A simulated containment after closure. Every constant here is assumed.

The leak acts on the amount of air alone. Pressure follows from the gas law, and the sensors see
the zones, so nothing in a log knows the leak except through the physics.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from afterheat.core.arrays import FloatArray
from afterheat.core.workspace import shipped
from afterheat.leakage.air import KELVIN, dew_point, leak_share, saturation_pressure
from afterheat.leakage.settings import DataSettings

STEP_MINUTES = 10
STEP_HOURS = STEP_MINUTES / 60
NORMAL_K_PER_HPA = KELVIN / 1013.25
VENT_OPENS_HPA, VENT_CLOSES_HPA, VENTED_SHARE_PER_HOUR = 60.0, -40.0, 0.025
UNSEEN_VOLUME_SHARE = 0.1
OUTAGE_DAYS = 40
FIRST_CLOSURE = pd.Timestamp("2001-01-01")

Generator = np.random.Generator


@dataclass(frozen=True)
class Containment:
    """What stays from one start-up to the next. The last zone has no sensor."""

    design: DataSettings
    volume_m3: float
    zone_share: FloatArray
    zone_rise_K: FloatArray
    zone_hours: FloatArray
    zone_outdoor_coupling: FloatArray
    thermometer_gain: FloatArray
    flow_meter_gain: float


@dataclass(frozen=True)
class Opening:
    """A leak that takes another size at the first step past `hour` under enough pressure."""

    hour: FloatArray
    leak_Nm3_h: FloatArray | float
    least_difference_hPa: float


def build_containment(design: DataSettings, rng: Generator) -> Containment:
    """Draw a plant. Its true volume and zone shares differ a little from the stated ones."""
    zones, noise = design.zones, design.noise
    sensors = np.bincount(np.arange(design.thermometers) % zones, minlength=zones)
    seen = (sensors + 1e-9) * np.exp(0.15 * noise * rng.normal(size=zones))
    unseen = min(UNSEEN_VOLUME_SHARE * noise, 0.5)
    return Containment(
        design=design,
        volume_m3=design.free_volume_m3 * (1 + 0.01 * noise * rng.normal()),
        zone_share=np.append(seen / seen.sum() * (1 - unseen), unseen),
        zone_rise_K=rng.uniform(4, 12, zones + 1),
        zone_hours=rng.uniform(24, 72, zones + 1),
        zone_outdoor_coupling=rng.uniform(0.02, 0.2, zones + 1),
        thermometer_gain=1 + 0.03 * noise * rng.normal(size=design.thermometers),
        flow_meter_gain=1 + 0.02 * noise * rng.normal(),
    )


def simulate(
    plant: Containment, count: int, days: int, rng: Generator, opening: Opening | None = None
) -> list[pd.DataFrame]:
    """The logs of `count` start-ups, each with its `true_leak_rate_Nm3_h`."""
    design, steps = plant.design, days * 24 * 60 // STEP_MINUTES
    outside_hPa, outside_C, first_hour = _weather(design, steps, count, rng)
    zones_C = _zone_temperatures(plant, outside_C, rng)
    mean_K = 1 / ((1 / (zones_C + KELVIN)) @ plant.zone_share)
    vapour_hPa = _vapour(zones_C, rng)
    inflow = _instrument_air(design, steps, count, rng)
    parasitic = design.parasitic_Nm3_h + design.noise * (
        0.3 * rng.normal(size=count) + _wander(rng, (steps, count), 0.15, hours=48)
    )
    hPa_per_Nm3 = mean_K / (plant.volume_m3 * NORMAL_K_PER_HPA)
    difference_hPa, leak = _balance(
        plant, hPa_per_Nm3, vapour_hPa - outside_hPa, inflow + parasitic, opening, rng
    )
    sampled = slice(None, None, design.sample_minutes // STEP_MINUTES)
    truth = (outside_hPa + difference_hPa, outside_hPa, inflow, zones_C, vapour_hPa)
    channels = _read_sensors(plant, *(values[sampled] for values in truth), rng=rng)
    channels["true_leak_rate_Nm3_h"] = leak[sampled]
    readings = np.stack(list(channels.values()), axis=-1)
    minutes = pd.to_timedelta(np.arange(steps)[sampled] * STEP_MINUTES, unit="min")
    logs = []
    for number in range(count):
        offset = pd.Timedelta(days=number * (days + OUTAGE_DAYS), hours=first_hour[number] % 24)
        log = pd.DataFrame(readings[:, number], columns=list(channels))
        log.insert(0, "time", FIRST_CLOSURE + offset + minutes)
        logs.append(_with_gaps(log, days, rng) if design.noise else log)
    return logs


def _lagged(values: FloatArray, hours: float, step_hours: float = STEP_HOURS) -> FloatArray:
    """A first-order lag along the first axis, at rest at the first value."""
    keep = np.exp(-step_hours / hours)
    return lfilter([1 - keep], [1, -keep], values - values[0], axis=0) + values[0]


def _wander(rng: Generator, shape: tuple[int, ...], sd: float, hours: float) -> FloatArray:
    """A stationary Ornstein-Uhlenbeck process along the first axis."""
    keep = np.exp(-STEP_HOURS / hours)
    shocks = rng.normal(0, sd, shape)
    shocks[1:] *= np.sqrt(1 - keep**2)
    return lfilter([1], [1, -keep], shocks, axis=0)


def _weather(
    design: DataSettings, steps: int, count: int, rng: Generator
) -> tuple[FloatArray, FloatArray, list[int]]:
    """Measured pressure and temperature from a random hour on, turning back at the span's ends."""
    weather = pd.read_csv(shipped(f"data/weather/{design.weather}.csv"))
    first, last = (24 * day for day in design.weather_days)
    span, needed = last - first, int(steps * STEP_HOURS)
    start = rng.integers(max(span - needed, 1), size=count)
    elapsed = start + STEP_HOURS * np.arange(steps)[:, None]
    hour = last - np.abs(elapsed % (2 * span) - span)
    pressure, temperature = (
        np.interp(hour, weather["hour_of_year"], weather[name])
        for name in ("pressure_hPa", "temperature_C")
    )
    return pressure, temperature, start.tolist()


def _zone_temperatures(plant: Containment, outside_C: FloatArray, rng: Generator) -> FloatArray:
    """Heat-up, the weather through the walls, and ventilation: (step, start-up, zone), °C."""
    (steps, count), zones = outside_C.shape, len(plant.zone_share)
    hours = STEP_HOURS * np.arange(steps)[:, None, None]
    heating_hours = np.maximum(hours - rng.uniform(0, 12, (count, 1)), 0)
    rise = plant.zone_rise_K * rng.uniform(0.7, 1.3, (count, 1))
    rise *= 1 + 0.05 * rng.normal(size=(count, zones))
    pace = plant.zone_hours * rng.uniform(0.7, 1.3, (count, 1))
    outdoors = _lagged(outside_C, hours=12)[..., None] - 15
    return (
        rng.uniform(20, 25, (count, 1))
        + rise * (1 - np.exp(-heating_hours / pace))
        + plant.zone_outdoor_coupling * outdoors
        + _wander(rng, (steps, count, 1), 0.2, hours=24)
        + plant.design.noise * _wander(rng, (steps, count, zones), 0.3, hours=18)
    )


def _vapour(zones_C: FloatArray, rng: Generator) -> FloatArray:
    """Wet surfaces dry out as the air warms, and the coolers take some of it back; hPa."""
    saturated = saturation_pressure(_lagged(zones_C.mean(axis=2), hours=24))
    humidity = rng.uniform(0.3, 0.5, saturated.shape[1])
    return saturated * humidity * np.exp(_wander(rng, saturated.shape, 0.04, hours=36))


def _instrument_air(design: DataSettings, steps: int, count: int, rng: Generator) -> FloatArray:
    level = design.instrument_air_Nm3_h * rng.uniform(0.85, 1.15, count)
    return level * np.exp(design.noise * _wander(rng, (steps, count), 0.1, hours=8))


def _balance(
    plant: Containment,
    hPa_per_Nm3: FloatArray,
    empty_difference_hPa: FloatArray,
    gain_Nm3_h: FloatArray,
    opening: Opening | None,
    rng: Generator,
) -> tuple[FloatArray, FloatArray]:
    """Integrate the dry air held, by Heun's method: the pressure difference and leak by step."""
    design, (steps, count) = plant.design, hPa_per_Nm3.shape
    difference, leaks = np.empty((steps, count)), np.empty((steps, count))
    leak = np.asarray(rng.uniform(*design.leak_Nm3_h, count))
    air = (rng.uniform(*design.start_hPa, count) - empty_difference_hPa[0]) / hPa_per_Nm3[0]
    venting = np.zeros(count, dtype=bool)

    def outflow(difference_hPa: FloatArray) -> FloatArray:
        share = leak_share(difference_hPa, design.leak_exponent)
        return np.where(share < 0, design.inward_share * share, share)

    for step in range(steps):
        now = difference[step] = air * hPa_per_Nm3[step] + empty_difference_hPa[step]
        if opening:
            due = (step * STEP_HOURS >= opening.hour) & (now >= opening.least_difference_hPa)
            leak = np.where(due & ~venting, opening.leak_Nm3_h, leak)
        leaks[step] = leak
        venting = (venting | (now > VENT_OPENS_HPA)) & (now > VENT_CLOSES_HPA)
        vent = venting * VENTED_SHARE_PER_HOUR * air
        after = min(step + 1, steps - 1)
        early = gain_Nm3_h[step] - leak * outflow(now) - vent
        then = (air + STEP_HOURS * early) * hPa_per_Nm3[after] + empty_difference_hPa[after]
        late = gain_Nm3_h[after] - leak * outflow(then) - vent
        air = air + STEP_HOURS * (early + late) / 2
    return difference, leaks


def _read_sensors(
    plant: Containment,
    inside_hPa: FloatArray,
    outside_hPa: FloatArray,
    inflow: FloatArray,
    zones_C: FloatArray,
    vapour_hPa: FloatArray,
    *,
    rng: Generator,
) -> dict[str, FloatArray]:
    """Every channel by its header, as (sample, start-up)."""
    design = plant.design
    step_hours = design.sample_minutes / 60
    days = np.arange(len(inflow))[:, None] * step_hours / 24

    def read(true: FloatArray, scatter: float, offset: float, drift_per_day: float) -> FloatArray:
        fixed = rng.normal(size=(2, true.shape[1]))
        error = scatter * rng.normal(size=true.shape) + offset * fixed[0]
        return true + design.noise * (error + drift_per_day * fixed[1] * days)

    channels = {
        "pressure_hPa": read(inside_hPa, 0.1, 0.3, 0.005),
        "atmospheric_pressure_hPa": read(outside_hPa, 0.1, 0.3, 0.005),
        "air_inflow_Nm3_h": read(plant.flow_meter_gain * inflow, 0.2, 0.05, 0.0),
    }
    felt_C = _lagged(zones_C, 0.25 * design.noise + 1e-9, step_hours)
    for number, gain in enumerate(plant.thermometer_gain):
        local_C = 20 + gain * (felt_C[..., number % design.zones] - 20)
        channels[f"temperature_C_{number + 1}"] = read(local_C, 0.05, 0.2, 0.005)
    for number in range(design.hygrometers):
        dew_C = read(dew_point(vapour_hPa), 0.1, 0.3, 0.01)
        humidity = saturation_pressure(dew_C) / saturation_pressure(
            felt_C[..., number % design.zones]
        )
        by_kind = {"dew_point_C": dew_C, "humidity_pct": 100 * humidity}
        channels[f"{design.hygrometer_kind}_{number + 1}"] = by_kind[design.hygrometer_kind]
    return channels


def _with_gaps(log: pd.DataFrame, days: int, rng: Generator) -> pd.DataFrame:
    """The logger stops about once a week, for up to eight hours."""
    hours = ((log["time"] - log["time"].iloc[0]) / pd.Timedelta(hours=1)).to_numpy()
    starts = rng.uniform(1, 24 * days, rng.poisson(days / 7))[:, None]
    lost = (hours > starts) & (hours < starts + rng.uniform(1, 8, starts.shape))
    return log[~lost.any(axis=0)].reset_index(drop=True)
