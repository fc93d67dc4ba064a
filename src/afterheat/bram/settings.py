"""The study's settings. A declaration is the fields `sampled_on`, `fuel_mass_t` and `histories`."""

import re
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from afterheat.core.study.sections import Section

DECLARED = "declared"
DAYS_PER_YEAR = 365.25


def _pair(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def _rising(pair: tuple[Any, Any]) -> tuple[Any, Any]:
    if pair[0] > pair[1]:
        raise ValueError("a range is written [low, high]")
    return pair


def _not_a_number(value: Any) -> Any:
    # Pydantic would read a bare year as seconds since 1970.
    if isinstance(value, int | float):
        raise ValueError("a date is written YYYY-MM-DD")
    return value


Day = Annotated[date, BeforeValidator(_not_a_number)]
Positive = Annotated[float, Field(gt=0)]
Fraction = Annotated[float, Field(gt=0, le=1)]
_ONE_VALUE_OR_A_RANGE = BeforeValidator(_pair)
_RISING = AfterValidator(_rising)
Range = Annotated[tuple[Positive, Positive], _ONE_VALUE_OR_A_RANGE, _RISING]
MOST_SPREAD = 1.0  # a bare cylindrical core has 0.87
_Spread = Annotated[float, Field(ge=0, le=MOST_SPREAD)]
SpreadRange = Annotated[tuple[_Spread, _Spread], _ONE_VALUE_OR_A_RANGE, _RISING]


class Batch(Section):
    """The fuel of one discharge. A range is an unknown with a uniform prior."""

    start: Day
    end: Day
    burnup_MWd_kgU: Range
    burnup_spread: SpreadRange | None = None
    core_fraction: Annotated[tuple[Fraction, Fraction], _ONE_VALUE_OR_A_RANGE, _RISING] = (1, 1)
    mixing: Range = (1, 1)
    reprocessed: Annotated[tuple[Day, Day], _ONE_VALUE_OR_A_RANGE, _RISING] | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.start >= self.end:
            raise ValueError(f"start ({self.start}) must come before end ({self.end})")
        if self.reprocessed and self.reprocessed[0] < self.end:
            raise ValueError(f"reprocessed ({self.reprocessed[0]}) is before end ({self.end})")
        return self


class Reactor(Section):
    """A light-water cell. Its power is typical of its type unless it is given."""

    reactor_type: Literal["PWR", "BWR"]
    lattice: str
    enrichment_wt_pct: float = Field(ge=0.7, le=6)
    specific_power_W_gU: float | None = Field(None, ge=1, le=50)


class LightWaterSettings(Section):
    burnup_MWd_kgU: Annotated[
        tuple[Annotated[float, Field(ge=0.1, le=10)], Annotated[float, Field(ge=20, le=80)]],
        _RISING,
    ]
    fuel_temperature_sd_K: float = Field(ge=0, le=300)
    boron_sd_ppm: float = Field(ge=0, le=400)
    void_sd: float = Field(ge=0, le=0.4)
    enrichment_sd: float = Field(ge=0, le=0.2)


class DataSettings(Section):
    specific_power_W_gU: float = Field(ge=0.05, le=5)
    burnup_MWd_kgU: Annotated[
        tuple[Annotated[float, Field(ge=0.001, le=1)], Annotated[float, Field(ge=1.1, le=8)]],
        _RISING,
    ]
    burnups: int = Field(ge=6, le=48)
    cooling_times: int = Field(ge=8, le=48)
    draws: int = Field(ge=16, le=2000)
    power_sd: float = Field(ge=0, le=1)
    temperature_sd_K: float = Field(ge=0, le=100)
    pitch_sd: float = Field(ge=0, le=0.1)
    burnup_sd: float = Field(ge=0, le=0.1)
    light_water: LightWaterSettings


class ErrorSettings(Section):
    likelihood: Literal["correlated", "paper"]
    paper_sd: float = Field(ge=0.005, le=0.5)
    measurement_sd: float = Field(ge=0.0001, le=0.5)
    model_sd: float = Field(ge=0.01, le=0.5)
    plutonium_sd: float = Field(ge=0, le=0.5)
    light_water_tail_dof: float | None = Field(gt=2)
    contamination_probability: float = Field(ge=0, lt=1)
    contamination_g_tU: Annotated[
        tuple[Annotated[float, Field(ge=1e-6)], Annotated[float, Field(le=1e6)]], _RISING
    ]


class SamplerSettings(Section):
    library: Literal["nutpie", "pymc"]
    chains: int = Field(ge=2, le=16)
    tune: int = Field(ge=10, le=20_000)
    draws: int = Field(ge=20, le=20_000)
    attempts: int = Field(ge=1, le=5)
    max_r_hat: float = Field(gt=1, le=1.1)
    min_ess: float = Field(ge=100)
    max_divergent_share: float = Field(ge=0, le=0.05)


class ConsistencySettings(Section):
    false_alarm_rate: float = Field(ge=0.001, le=0.2)
    power: float = Field(ge=0.5, le=0.99)
    honest_simulations: int = Field(ge=200, le=100_000)
    false_simulations: int = Field(ge=40, le=10_000)
    prior_points: int = Field(ge=32, le=4096)

    @model_validator(mode="after")
    def _can_reject(self) -> Self:
        if self.honest_simulations * self.false_alarm_rate < 10:
            raise ValueError("honest_simulations must be at least 10 / false_alarm_rate")
        return self


History = Annotated[list[Batch], Field(min_length=1, max_length=40)]


class Settings(Section):
    """The `bram` block of `params.yaml`, which explains each field. See `load_settings`."""

    sampled_on: Day
    fuel_mass_t: float = Field(gt=0, le=5000)
    histories: dict[str, History] = Field(max_length=8)
    burnup_spread: SpreadRange
    reactor: Reactor | None
    depletion_table: str | None = Field(min_length=1)
    material: str | None
    wide_cooling_margin_years: float = Field(ge=0, le=100)
    weights: Literal["evidence", "loo"]
    reproduce_paper: bool
    data: DataSettings
    errors: ErrorSettings
    sampler: SamplerSettings
    consistency: ConsistencySettings

    @property
    def cell_burnups_MWd_kgU(self) -> tuple[float, float]:
        """The range over which the built-in cell is tabulated."""
        return (self.data.light_water if self.reactor else self.data).burnup_MWd_kgU

    @property
    def oldest_years(self) -> float:
        """From the earliest start of any history to the sampling."""
        first = min(batch.start for history in self.histories.values() for batch in history)
        return (self.sampled_on - first).days / DAYS_PER_YEAR

    @field_validator("histories")
    @classmethod
    def _declared_first(cls, histories: dict[str, list[Batch]]) -> dict[str, list[Batch]]:
        if DECLARED not in histories:
            raise ValueError(f"one history must be named {DECLARED}: the one that is tested")
        for name in histories:
            # The names end up in those of metrics and files.
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,60}", name):
                raise ValueError(f"name a history with up to 60 of a-z, 0-9, - and _, not {name!r}")
        return {DECLARED: histories[DECLARED], **histories}

    @model_validator(mode="after")
    def _sampled_last(self) -> Self:
        for name, batches in self.histories.items():
            for number, batch in enumerate(batches, 1):
                last = batch.reprocessed[1] if batch.reprocessed else batch.end
                if last >= self.sampled_on:
                    raise ValueError(
                        f"batch {number} of the history {name} has the date {last}, which is not "
                        f"before sampled_on ({self.sampled_on})"
                    )
        return self
