"""Many simulated plants of one design, so that no figure rests on one plant's luck."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from afterheat.core.parallel import parallel_map
from afterheat.leakage.analysis import analyse_in_turn
from afterheat.leakage.evaluation import unseen_days
from afterheat.leakage.schemas import PLANT_FACTS, TRUE_LEAK
from afterheat.leakage.settings import Settings
from afterheat.leakage.simulator import Opening, build_containment, simulate

LEAST_OPENING_HPA = 15.0


@dataclass(frozen=True)
class Scenario:
    """How the unseen start-ups differ from the plant's earlier ones. Leaks are in limits."""

    leak: tuple[float, float] | None = None
    opens_to: float | None = None
    days: int = 10
    history: bool = True


def plant_of(settings: Settings) -> Settings:
    """The settings with the simulated plant's stated volume and limit."""
    return settings.model_copy(update=settings.data.model_dump(include=set(PLANT_FACTS)))


def fleet_days(
    settings: Settings, scenarios: dict[str, Scenario], seeds: range, startups: int
) -> pd.DataFrame:
    """The days of so many start-ups in each `scenario`, on one plant for each seed."""
    work = partial(_plant_days, settings, scenarios, startups)
    return pd.concat(parallel_map(work, seeds, "Plants"), ignore_index=True)


def _plant_days(
    settings: Settings, scenarios: dict[str, Scenario], startups: int, seed: int
) -> pd.DataFrame:
    design, rng = settings.data, np.random.default_rng(seed)
    limit = design.limit_Nm3_h
    plant, containment = plant_of(settings), build_containment(design, rng)
    earlier = simulate(containment, design.earlier_startups, design.earlier_days, rng)
    memory = analyse_in_turn(earlier, plant)[-1].memory
    tables = []
    for name, scenario in scenarios.items():
        leaks = [limit * share for share in scenario.leak] if scenario.leak else design.leak_Nm3_h
        opening = None
        if scenario.opens_to:
            hours = rng.uniform(48, 24 * (scenario.days - 4), startups)
            opening = Opening(hours, scenario.opens_to * limit, LEAST_OPENING_HPA)
        changed = replace(containment, design=design.model_copy(update={"leak_Nm3_h": leaks}))
        logs = simulate(changed, startups, scenario.days, rng, opening)
        named = {f"{seed}-{number}": log for number, log in enumerate(logs)}
        days = unseen_days(plant, memory if scenario.history else None, named)
        onsets = {key: _onset_day(log) for key, log in named.items()}
        tables.append(days.assign(scenario=name, plant=seed, onset=days["startup"].map(onsets)))
    return pd.concat(tables)


def _onset_day(log: pd.DataFrame) -> float:
    """When the last leak began, in days since closure."""
    leak = log[TRUE_LEAK]
    return (log["time"][leak == leak.iloc[-1]].iloc[0] - log["time"].iloc[0]) / pd.Timedelta(days=1)
