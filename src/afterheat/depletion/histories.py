"""How a fuel was operated, and the steps in which that is followed."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from afterheat.core.errors import InputError
from afterheat.depletion.designs import OUTAGE_DAYS_PER_DAY_AT_POWER, TYPICAL
from afterheat.depletion.limits import check_range

STEPS_PER_HISTORY = 16
_XENON_DAYS = 3.0
_TYPICAL_CYCLES = 4


@dataclass(frozen=True)
class Cycle:
    """A period at constant power, and the outage that follows it.

    Parameters
    ----------
    burnup_MWd_kgU
        Gained in this cycle.
    specific_power_W_gU
        Per gram of initial heavy metal.
    boron_ppm
        The cycle's mean, dissolved in a PWR's water.
    outage_days
        Until the next cycle starts. The last cycle's is not used.
    """

    burnup_MWd_kgU: float
    specific_power_W_gU: float
    boron_ppm: float = 0.0
    outage_days: float = 0.0

    @property
    def days(self) -> float:
        return 1000 * self.burnup_MWd_kgU / self.specific_power_W_gU


History = tuple[Cycle, ...]

# Ringhals 2's assembly C20: Albà et al. (2023), table 6.
C20: History = (
    Cycle(11.247, 10.9, 143.0, 85.0),
    Cycle(9.377, 35.1, 459.0, 56.0),
    Cycle(7.454, 23.9, 342.0, 1927.0),
    Cycle(7.642, 28.7, 299.0),
)


def check_history(history: History) -> None:
    """Refuse a history outside the model's range."""
    if not history or not all(cycle.burnup_MWd_kgU > 0 for cycle in history):
        raise InputError("A history needs at least one cycle, and a burnup above zero in each.")
    check_range(burnup_MWd_kgU=sum(cycle.burnup_MWd_kgU for cycle in history))
    for cycle in history:
        check_range(
            specific_power_W_gU=cycle.specific_power_W_gU,
            boron_ppm=cycle.boron_ppm,
            outage_days=cycle.outage_days,
        )


def typical_history(
    reactor_type: str,
    burnup_MWd_kgU: float,
    specific_power_W_gU: float | None = None,
    boron_ppm: float | None = None,
    outage_days: float | None = None,
) -> History:
    """Four equal cycles, whatever the burnup, so that results are smooth in it.

    Parameters
    ----------
    reactor_type
        PWR or BWR, which sets the power and boron where they are left out.
    burnup_MWd_kgU, specific_power_W_gU, boron_ppm
        The total burnup, and the same power and boron in each cycle.
    outage_days
        The total between cycles; 14% of the days at power if left out.

    Returns
    -------
    tuple of Cycle
    """
    typical = TYPICAL[reactor_type]
    cycle = Cycle(
        burnup_MWd_kgU / _TYPICAL_CYCLES,
        typical.specific_power_W_gU if specific_power_W_gU is None else specific_power_W_gU,
        typical.boron_ppm if boron_ppm is None else boron_ppm,
    )
    check_range(specific_power_W_gU=cycle.specific_power_W_gU)
    if outage_days is None:
        outage_days = OUTAGE_DAYS_PER_DAY_AT_POWER * cycle.days * _TYPICAL_CYCLES
    outages = _TYPICAL_CYCLES - 1
    return (*[replace(cycle, outage_days=outage_days / outages)] * outages, cycle)


def stretched(
    history: History,
    burnup_MWd_kgU: float | None = None,
    boron_ppm: float | None = None,
    outage_days: float | None = None,
) -> History:
    """The history scaled to a total burnup, mean boron and total outage, at the same powers.

    Albà et al. (2023), appendix A.
    """

    def factor(name: str, wanted: float | None, cycles: int = 1) -> float:
        present = sum(getattr(cycle, name) for cycle in history) / cycles
        if wanted and not present:
            raise InputError(f"The history has no {name} to scale to {wanted:g}.")
        return 1.0 if wanted is None or not present else wanted / present

    burnup, outage = factor("burnup_MWd_kgU", burnup_MWd_kgU), factor("outage_days", outage_days)
    boron = factor("boron_ppm", boron_ppm, len(history))
    return tuple(
        Cycle(
            burnup * cycle.burnup_MWd_kgU,
            cycle.specific_power_W_gU,
            boron * cycle.boron_ppm,
            outage * cycle.outage_days,
        )
        for cycle in history
    )


def through_burnups(
    burnups_MWd_kgU: Iterable[float], specific_power_W_gU: float, boron_ppm: float = 0.0
) -> History:
    """Unbroken operation, with a cycle ending at each of the ascending burnups."""
    ends = pairwise([0.0, *burnups_MWd_kgU])
    return tuple(Cycle(end - start, specific_power_W_gU, boron_ppm) for start, end in ends)


class Step(NamedTuple):
    idle_days: float  # before the step
    days: float
    burnup_MWd_kgU: float
    boron_ppm: float
    ends_cycle: bool


def steps_of(history: History, steps: int = STEPS_PER_HISTORY) -> list[Step]:
    """About `steps` steps, and a short one at each start-up, in which xenon builds up.

    A cycle's number of steps follows its share of the burnup, not the burnup itself, so that
    scaling a history never changes it.
    """
    total, schedule = sum(cycle.burnup_MWd_kgU for cycle in history), []
    for before, cycle in zip((None, *history), history, strict=False):
        count = max(1, ceil(steps * cycle.burnup_MWd_kgU / total - 1e-9))
        idle = before.outage_days if before else 0.0
        start_up = [1 / (1 / _XENON_DAYS + 2 * count / cycle.days)] if idle or not before else []
        lengths = start_up + [(cycle.days - sum(start_up)) / count] * count
        for number, days in enumerate(lengths, 1):
            burnup = cycle.burnup_MWd_kgU * days / cycle.days
            last = number == len(lengths)
            schedule.append(Step(idle if number == 1 else 0.0, days, burnup, cycle.boron_ppm, last))
    return schedule
