"""The `surrogate` block of `params.yaml`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from afterheat.core.study.sections import Section

# Fewer held-out errors than 19 cannot bound a 95% interval.
FEWEST_TRAINING_ROWS = 20
MOST_ROWS = 100_000

Rows = Annotated[int, Field(ge=FEWEST_TRAINING_ROWS, le=MOST_ROWS)]
Width = Annotated[int, Field(ge=1, le=5000)]
Rate = Annotated[float, Field(gt=0, le=1)]
Correlation = Annotated[float, Field(ge=-1, le=1)]


class DataSettings(Section):
    rows: Rows
    design_rows: int = Field(ge=40, le=2500)
    relative_sd: float = Field(gt=0, le=0.1)
    draws: int = Field(ge=10, le=100_000)
    sobol_samples: int = Field(ge=4, le=2**14)


class NetSettings(Section):
    trials: int = Field(ge=1, le=10_000)
    search_each_size: bool
    layers: tuple[Annotated[int, Field(ge=1, le=10)], Annotated[int, Field(ge=1, le=10)]]
    neurons: tuple[Width, Width]
    learning_rate: tuple[Rate, Rate]
    batch_sizes: list[Annotated[int, Field(ge=1)]] = Field(min_length=1)
    epochs: int = Field(ge=1, le=100_000)
    patience: int = Field(ge=1)
    most_steps: int = Field(ge=1)

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        if any(low > high for low, high in (self.layers, self.neurons, self.learning_rate)):
            raise ValueError("layers, neurons and learning_rate are each [lowest, highest]")
        return self


class EmulatorSettings(Section):
    folds: int = Field(ge=2, le=20)
    tuning_rows: int = Field(ge=FEWEST_TRAINING_ROWS, le=3000)
    kriging_rows: int = Field(ge=50, le=8000)
    centres: int = Field(ge=10, le=2000)
    few_outputs: int = Field(ge=0)
    good_enough: float = Field(ge=0)
    own_model_rows: int = Field(ge=0)


class Distribution(Section):
    """The uncertainty of one input around each row's value. Only some fields suit each kind."""

    kind: Literal["normal", "lognormal", "uniform", "triangular"] = "normal"
    sd: float | None = Field(default=None, ge=0)
    relative_sd: float | None = Field(default=None, ge=0, lt=1)
    low: float | None = None
    high: float | None = None

    @model_validator(mode="after")
    def _has_one_width(self) -> Self:
        widths = (self.sd is not None) + (self.relative_sd is not None)
        if self.low is not None and self.high is not None:
            if self.low >= self.high:
                raise ValueError("low must be below high")
            widths += self.kind in ("uniform", "triangular")
        if widths != 1:
            raise ValueError(
                "give one of sd and relative_sd or, for a uniform or triangular kind, low and high"
            )
        return self


class UncertaintySettings(Section):
    draws: int = Field(ge=50, le=200_000)
    sobol_samples: int = Field(ge=16, le=2**15)
    default_relative_sd: float = Field(gt=0, lt=1)
    distributions: dict[str, Distribution]
    correlations: list[tuple[str, str, Correlation]]


class Settings(Section):
    inputs: list[str] = Field(max_length=60)
    outputs: list[str] = Field(max_length=500)
    run_column: str | None
    failure_marks: list[float] | None
    test_share: float = Field(gt=0, le=0.5)
    simulator_seconds: float = Field(gt=0)
    data: DataSettings
    test_rows: int = Field(ge=10)
    training_rows: Rows
    learning_curve: list[Rows] = Field(max_length=20)
    own_design_rows: int = Field(ge=2 * FEWEST_TRAINING_ROWS, le=1000)
    bootstrap_resamples: int = Field(ge=10, le=100_000)
    net: NetSettings
    emulator: EmulatorSettings
    uq: UncertaintySettings

    @model_validator(mode="after")
    def _rows_suffice(self) -> Self:
        needed = self.test_rows + max([self.training_rows, *self.learning_curve])
        if needed > self.data.rows:
            raise ValueError(f"the test and training rows need data.rows of {needed} or more")
        return self
