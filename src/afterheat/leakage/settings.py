"""The `leakage` block of params.yaml."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from afterheat.core.study.sections import Section

Weight = Annotated[float, Field(ge=0)]
DayOfYear = Annotated[int, Field(ge=0, le=363)]
Leak = Annotated[float, Field(ge=0, le=500)]
Difference = Annotated[float, Field(ge=-100, lt=60)]


class DataSettings(Section):
    """A simulated plant and its start-ups."""

    free_volume_m3: float = Field(ge=5_000, le=500_000)
    limit_Nm3_h: float = Field(gt=0)
    zones: int = Field(ge=1, le=50)
    thermometers: int = Field(ge=1, le=200)
    hygrometers: int = Field(ge=1, le=200)
    hygrometer_kind: Literal["dew_point_C", "humidity_pct"]
    sample_minutes: Literal[10, 20, 30, 60, 120, 240]
    weather: Literal["JFK", "EWR"]
    weather_days: tuple[DayOfYear, DayOfYear]
    earlier_startups: int = Field(ge=3, le=100)
    earlier_days: int = Field(ge=8, le=60)
    unseen_startups: int = Field(ge=2, le=1000)
    unseen_days: int = Field(ge=5, le=30)
    faulty_startups: int = Field(ge=1, le=1000)
    leak_Nm3_h: tuple[Leak, Leak]
    leak_exponent: float = Field(ge=0.5, le=1.5)
    inward_share: float = Field(ge=0, le=10)
    instrument_air_Nm3_h: float = Field(ge=0, le=50)
    parasitic_Nm3_h: float = Field(ge=-20, le=20)
    start_hPa: tuple[Difference, Difference]
    noise: float = Field(ge=0, le=10)

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        if self.weather_days[1] - self.weather_days[0] < 30:
            raise ValueError("weather_days must span 30 days or more")
        if self.leak_Nm3_h[0] > self.leak_Nm3_h[1] or self.start_hPa[0] > self.start_hPa[1]:
            raise ValueError("leak_Nm3_h and start_hPa are [lowest, highest]")
        return self


class EstimatorSettings(Section):
    """What the mass balance assumes before it has seen a log."""

    leak_sd_Nm3_h: float = Field(gt=0, le=1000)
    parasitic_sd_Nm3_h: float = Field(gt=0, le=1000)
    openings_per_day: float = Field(gt=0, le=0.2)
    volume_relative_sd: float = Field(ge=0, le=0.3)
    vent_flow_Nm3_h: float = Field(gt=0)
    outage_hours: float = Field(ge=12)
    below_probability: float = Field(ge=0.975, lt=1)
    above_probability: float = Field(ge=0.975, lt=1)
    held_hPa: float = Field(ge=5, le=60)
    held_days: float = Field(ge=1, le=14)

    @property
    def gross_leak_Nm3_h(self) -> float:
        """A leak beyond this is far outside its prior."""
        return 3 * self.leak_sd_Nm3_h


class PaperSettings(Section):
    days: int = Field(ge=12, le=10_000)
    test_days: int = Field(ge=2)
    epochs: int = Field(ge=1, le=100_000)
    trials: int = Field(ge=1, le=10_000)
    search_epochs: int = Field(ge=1, le=100_000)

    @model_validator(mode="after")
    def _days_are_left_to_train_on(self) -> Self:
        if 2 * self.test_days > self.days:
            raise ValueError("test_days may be half of days at most")
        return self


class Plant(Section):
    """What is known of a containment and its sensors."""

    free_volume_m3: float | None = Field(ge=1, le=1_000_000)
    limit_Nm3_h: float | None = Field(gt=0)
    no_inflow: bool
    volume_weights: tuple[Weight, ...]
    humidity_weights: tuple[Weight, ...]
    humidity_thermometers: tuple[int, ...]
    normal_temperature_C: float = Field(ge=0, le=30)
    normal_pressure_hPa: float = Field(ge=950, le=1050)
    estimator: EstimatorSettings


class PressureTestSettings(Section):
    """The integrated leak-rate test. Leaks are in per cent of the air held, a day."""

    limit_wt_pct_day: float | None = Field(gt=0, le=100)
    acceptance_share: float = Field(gt=0, le=1)
    verification_share: float = Field(gt=0, le=1)
    least_hours: float = Field(ge=1, le=168)
    stabilisation_hours: float | None = Field(ge=0, le=168)
    stable_K_h: float = Field(gt=0)


class Settings(Plant):
    """The `leakage` block of the settings: a plant, its pressure test and the study.

    Make one with `afterheat.load_settings("leakage", Settings, "plant.yaml")`. `params.yaml`
    describes every field, with its unit.
    """

    test: PressureTestSettings
    paper: PaperSettings
    held_out_share: float = Field(gt=0, le=0.7)
    data: DataSettings
