"""`leak-test` on simulated pressure tests. Their simulator shares no code with the product."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import linregress
from scipy.stats import t as student

from afterheat.core.settings import load_settings
from afterheat.leakage import Settings, leak_test
from benchmarks.harness import check

# The limit's error models were settled on seeds from 9,000 on.
SEEDS = range(200)
LEAK = 0.1


def pressure_test_log(
    seed: int = 0,
    leak: float = LEAK,
    hours: float = 24,
    minutes: float = 15,
    noise: float = 1,
    error_K: float = 0,
    error_hours: float = 3,
    cooling_K: float = 0.4,
    cooling_hours: float = 8,
    imposed: float = 0,
) -> pd.DataFrame:
    """A test at 4 bar. An `imposed` leak follows it for six hours. Leaks are in wt% a day."""
    rng, step = np.random.default_rng(seed), minutes / 60
    time = np.arange(0, hours + 6 * bool(imposed) + step / 2, step)
    lost = leak * time + imposed * np.maximum(time - hours, 0)
    celsius, dew = 26 + cooling_K * np.exp(-time / cooling_hours), 15 + 0.01 * time
    vapour = 6.1094 * np.exp(17.625 * dew / (dew + 243.04))
    layers_K = np.arange(12) / 2 - 3
    kelvin = 1 / np.mean(1 / (celsius[:, None] + layers_K + 273.15), axis=1)
    pressure = 3980 * np.exp(-lost / 2400) * kelvin / 299.15 + vapour
    keep, shocks = np.exp(-step / error_hours), rng.normal(0, error_K, len(time))
    shocks[1:] *= np.sqrt(1 - keep**2)
    felt = celsius + lfilter([1], [1, -keep], shocks)
    channels = {
        "pressure_hPa": (pressure, 0.02),
        **{f"temperature_C_{n}": (felt + layer, 0.02) for n, layer in enumerate(layers_K, 1)},
        **{f"dew_point_C_{n}": (dew, 0.05) for n in range(1, 4)},
    }
    log = {
        name: true + noise * rng.normal(0, sd, len(time)) for name, (true, sd) in channels.items()
    }
    if imposed:
        log["imposed_leak_wt_pct_day"] = imposed * (time > hours + step / 2)
    stamps = pd.Timestamp("2025-04-01 08:00") + pd.to_timedelta(time, unit="h").round("s")
    return pd.DataFrame({"time": stamps, **log})


def _settings() -> Settings:
    return load_settings("leakage", Settings, overrides=["leakage.test.limit_wt_pct_day=0.2"])


def pressure_test_exactness(folder: Path) -> pd.DataFrame:
    """Noise-free leaks, and the mass-point figures against SciPy's regression."""
    settings, errors = _settings(), []
    for leak, hours, cooling_K in product((0.02, 0.1, 0.5), (8, 24), (0.4, 3)):
        log = pressure_test_log(leak=leak, hours=hours, noise=0, cooling_K=cooling_K)
        errors.append(leak_test(log, settings).iloc[-1]["leak_wt_pct_day"] / leak - 1)
    # With one thermometer and no vapour to speak of, the mass is simply pressure over temperature.
    log = pressure_test_log()[["time", "pressure_hPa", "temperature_C_1"]].assign(dew_point_C_1=-60)
    mass = log["pressure_hPa"] / (log["temperature_C_1"] + 273.15)
    line, last = linregress(np.arange(len(log)) / 4, mass), leak_test(log, settings).iloc[-1]
    slopes = -line.slope + np.array([0, student.ppf(0.95, len(log) - 2) * line.stderr])
    ours = last[["leak_wt_pct_day", "standard_upper_wt_pct_day"]].to_numpy(dtype=float)
    apart = np.abs(ours / (2400 * slopes / line.intercept) - 1).max()
    return pd.DataFrame(
        [
            check("noise-free leak, worst error", np.abs(errors).max(), high=0.005),
            check("mass point against SciPy, worst difference", apart, high=1e-4),
        ]
    )


def pressure_test_coverage(folder: Path, seeds: range = SEEDS) -> pd.DataFrame:
    """How often each upper limit lies above the true leak, as the errors grow more correlated."""
    settings, rows = _settings(), []
    for hours, minutes, error_K, error_hours in [
        (24, 15, 0.0, 1),
        (24, 15, 0.01, 1),
        (24, 15, 0.02, 3),
        (24, 5, 0.005, 6),
        (24, 15, 0.05, 8),
        (8, 10, 0.02, 2),
    ]:
        design = {
            "hours": hours,
            "minutes": minutes,
            "error_K": error_K,
            "error_hours": error_hours,
        }
        logs = (pressure_test_log(seed, **design) for seed in seeds)
        last = pd.DataFrame(leak_test(log, settings).iloc[-1] for log in logs)
        label = f"{hours} h, error of {error_K} K lasting {error_hours} h"
        holds, most = last.filter(like="upper") >= LEAK, 0.99 if error_K else None
        ours = holds["leak_wt_pct_day_upper"].mean()
        rows += [
            check(
                f"{label}: upper limit holds", ours, 0.93, most, 0.9 if error_hours == 6 else None
            ),
            check(f"{label}: standard limit holds", holds["standard_upper_wt_pct_day"].mean()),
        ]
    return pd.DataFrame(rows)
