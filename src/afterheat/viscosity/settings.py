"""The `viscosity` block of params.yaml."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from afterheat.core.study.sections import Section


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if not 0 < bounds[0] <= bounds[1]:
        raise ValueError("must be [low, high], both above zero")
    return bounds


Range = Annotated[tuple[float, float], AfterValidator(_ascending)]


class EnsembleSettings(Section):
    bags: int = Field(ge=2, le=20)
    networks_per_bag: int = Field(ge=1, le=10)
    layers: int = Field(ge=1, le=8)
    steps: int = Field(ge=20, le=100_000)
    error_steps: int = Field(ge=20, le=100_000)
    batch_size: int = Field(ge=16, le=8192)
    user_share: float = Field(ge=0, le=0.5)


class SearchSettings(Section):
    trials: int = Field(ge=1, le=2000)
    widths: list[Annotated[int, Field(ge=2, le=1024)]] = Field(min_length=1)
    learning_rate: Range
    weight_decay: Range
    penalty: Range


class PaperSettings(Section):
    components: int = Field(ge=1, le=60)
    hidden_units: int = Field(ge=1, le=30)
    regularisation: float = Field(ge=0, le=1000)
    iterations: int = Field(ge=1, le=5000)
    patience: int = Field(ge=1, le=5000)
    repeats: int = Field(ge=1, le=200)


class PredictionSettings(Section):
    window_low_Pa_s: float = Field(gt=0, le=1e16)
    window_high_Pa_s: float = Field(gt=0, le=1e16)
    anchor_sd_log10: float = Field(ge=0, le=1)

    @model_validator(mode="after")
    def _window_is_open(self) -> Self:
        if self.window_low_Pa_s >= self.window_high_Pa_s:
            raise ValueError("window_low_Pa_s must be below window_high_Pa_s")
        return self


class Settings(Section):
    base: Literal["sciglass", "none"]
    sciglass_share: float = Field(ge=0.1, le=1)
    folds: int = Field(ge=2, le=20)
    ensemble: EnsembleSettings
    search: SearchSettings
    paper: PaperSettings
    prediction: PredictionSettings
