"""A second, plainer simulator that shares no code, weather or error structure with the study's.

One well-mixed volume, Euler steps, Magnus's vapour formula and synthetic weather. The thermometers
share one error, whose kind the estimator is not told.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from afterheat.core.arrays import FloatArray

VOLUME_M3, LIMIT_NM3_H = 50_000.0, 5.0


@dataclass(frozen=True)
class PlainPlant:
    error_K: float = 0.04
    error_hours: float = 12.0
    drift_K_day: float = 0.0
    daily_error_K: float = 0.0
    heat_up_K: float = 0.0
    missed_share: float = 0.0
    scatter: float = 1.0
    start_hPa: float = -40.0
    step_hours: float = 0.5
    exponent: float = 1.0
    inward_share: float = 1.0
    inflow_Nm3_h: float = 9.0
    restless_share: float = 0.0
    thermometers: int = 5
    vented_hPa: float = 100.0


def plain_log(
    plant: PlainPlant, leak: FloatArray | float, parasitic: float, days: int, seed: int
) -> pd.DataFrame:
    """A start-up's log. `leak` may hold a value for each row."""
    rng, step = np.random.default_rng(seed), plant.step_hours
    hours = np.arange(0, 24 * days, step)

    def wander(sd: float, span_hours: float) -> FloatArray:
        keep, values = np.exp(-step / span_hours), rng.normal(0, sd, len(hours))
        for row in range(1, len(hours)):
            values[row] = keep * values[row - 1] + np.sqrt(1 - keep**2) * values[row]
        return values

    def wave(size: float, period_hours: float) -> FloatArray:
        return size * np.sin(2 * np.pi * (hours / period_hours + rng.random()))

    outside = 1000 + wave(6, rng.uniform(90, 200)) + wave(3, rng.uniform(40, 80)) + wave(0.5, 12)
    rise = plant.heat_up_K * (1 - np.exp(-hours / rng.uniform(20, 50)))
    celsius, dew = 26 + rise + wave(0.4, 24), 11 + 0.3 * rise + wave(0.5, 130)
    vapour = 6.1094 * np.exp(17.625 * dew / (dew + 243.04))
    hPa_per_Nm3 = 1013.25 * (celsius + 273.15) / 273.15 / VOLUME_M3
    air = (outside[0] + plant.start_hPa - vapour[0]) / hPa_per_Nm3[0]
    inside, leaks = np.empty(len(hours)), np.broadcast_to(leak, len(hours))
    restless = wander(plant.restless_share, 6) if plant.restless_share else 0 * hours
    inflow = plant.inflow_Nm3_h * (1 + restless)
    for row in range(len(hours)):
        inside[row] = air * hPa_per_Nm3[row] + vapour[row]
        share = (inside[row] - outside[row]) / 60
        lost = step * leaks[row] * abs(share) ** plant.exponent
        # In one step a gross leak can do no more than level the pressures.
        lost = min(lost, 60 * abs(share) / hPa_per_Nm3[row])
        air += step * (inflow[row] + parasitic) - lost * (1 if share > 0 else -plant.inward_share)
        air -= plant.vented_hPa / hPa_per_Nm3[row] * (share > 1)
    felt = celsius + wander(plant.error_K, plant.error_hours) + wave(plant.daily_error_K, 24)
    felt += plant.drift_K_day * rng.normal() * hours / 24 - plant.missed_share * rise
    channels = {
        "pressure_hPa": (inside, 0.05),
        "atmospheric_pressure_hPa": (outside, 0.1),
        "air_inflow_Nm3_h": (inflow, plant.inflow_Nm3_h / 90),
        **{f"temperature_C_{n}": (felt + n - 3, 0.05) for n in range(1, plant.thermometers + 1)},
        **{f"dew_point_C_{n}": (dew, 0.1) for n in range(1, 3)},
    }
    noisy = {
        name: true + plant.scatter * rng.normal(0, sd, len(hours))
        for name, (true, sd) in channels.items()
    }
    time = pd.Timestamp("2024-05-06 08:00") + pd.to_timedelta(hours, unit="h")
    facts = {"free_volume_m3": VOLUME_M3, "limit_Nm3_h": LIMIT_NM3_H}
    return pd.DataFrame({"time": time, **noisy, **facts, "true_leak_rate_Nm3_h": leaks})
