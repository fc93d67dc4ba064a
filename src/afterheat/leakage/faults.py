"""Simulated start-ups that break the estimator's assumptions, by sizes that it is not told."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from afterheat.leakage.simulator import Containment, Generator, Opening, simulate

_GAUGE, _BAROMETER, _METER = "pressure_hPa", "atmospheric_pressure_hPa", "air_inflow_Nm3_h"
# In limits: a leak that must never be called below, and a tight containment.
LEAKING, TIGHT = (1.2, 1.6), (0.0, 0.4)
OPENINGS_NM3_H = (100.0, 3000.0)


@dataclass(frozen=True)
class Fault:
    """A change to the plant's design, a faulty instrument, or a gross opening.

    An instrument is one of `channels`. It sticks, or drifts either way by `size` a day: in its own
    unit, or for a gain as a share of its reading.
    """

    design: dict[str, float] = field(default_factory=dict)
    channels: tuple[str, ...] = ()
    kind: Literal["sticks", "offset", "gain"] = "sticks"
    size: float = 0.0
    opens: bool = False


FAULTS = {
    "none": Fault(),
    "outward only": Fault({"inward_share": 0.0}),
    "exponent 0.5": Fault({"leak_exponent": 0.5}),
    "exponent 1.5": Fault({"leak_exponent": 1.5}),
    "drifting gauge": Fault({}, (_GAUGE, _GAUGE, _BAROMETER), "offset", 0.5),
    "frozen gauge": Fault({}, (_GAUGE, _GAUGE, _BAROMETER)),
    "drifting meter": Fault({}, (_METER,), "gain", 0.01),
    "frozen meter": Fault({}, (_METER,)),
    "drifting thermometer": Fault({}, ("temperature_C_1",), "offset", 0.5),
    "no inflow": Fault({"instrument_air_Nm3_h": 0.0, "parasitic_Nm3_h": 0.0}),
    "gross opening": Fault(opens=True),
}


def simulate_fault(
    plant: Containment,
    fault: Fault,
    leak: tuple[float, float],
    count: int,
    days: int,
    rng: Generator,
) -> list[pd.DataFrame]:
    """The logs of `count` start-ups with that fault, and a leak in that range of limits."""
    leaks = tuple(share * plant.design.limit_Nm3_h for share in leak)
    design = plant.design.model_copy(update=fault.design | {"leak_Nm3_h": leaks})
    opening = None
    if fault.opens:
        least, most = np.log(OPENINGS_NM3_H)
        sizes = np.exp(rng.uniform(least, most, count))
        opening = Opening(24 * rng.uniform(2, days - 2, count), sizes, -np.inf)
    logs = simulate(replace(plant, design=design), count, days, rng, opening)
    return [with_fault(log, fault, rng) for log in logs]


def with_fault(log: pd.DataFrame, fault: Fault, rng: Generator) -> pd.DataFrame:
    """The log with the fault's instrument spoilt. Half of all drifts begin with the log."""
    if not fault.channels:
        return log
    name = str(rng.choice(fault.channels))
    days = ((log["time"] - log["time"].iloc[0]) / pd.Timedelta(days=1)).to_numpy()
    values, onset = log[name].to_numpy(), rng.uniform(1, days[-1] - 1)
    if fault.kind == "sticks":
        return log.assign(**{name: np.where(days < onset, values, values[days >= onset][0])})
    drift = rng.choice([-1, 1]) * fault.size * np.maximum(days - onset * rng.integers(2), 0)
    return log.assign(**{name: values + drift * (values if fault.kind == "gain" else 1)})
