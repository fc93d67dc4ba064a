"""The `bias` block of `params.yaml`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from afterheat.core.study.sections import Section


class Assumed(Section):
    burnup_sd_pct: float = Field(gt=0, le=20)
    burnup_sensitivity: float = Field(gt=0, le=5)
    own_correlation: float = Field(ge=0, le=1)
    measurement_sd_at_100_W: float = Field(gt=0, le=100)
    calculated_sd_pct: float = Field(gt=0, le=100)
    measurement_correlation: float = Field(ge=0, le=0.99)


class ForestSettings(Section):
    trees: int = Field(ge=10, le=10_000)
    resamples: int = Field(ge=1, le=1000)
    min_split: int = Field(ge=2, le=1000)
    min_leaf: int = Field(ge=1, le=1000)


class OutlierSettings(Section):
    z: float = Field(ge=2, le=100)
    trees: int = Field(ge=10, le=10_000)
    drop: bool


class HierarchicalSettings(Section):
    chains: int = Field(ge=1, le=32)
    draws: int = Field(ge=50, le=2000)
    folds: int = Field(ge=2, le=1000)


class DataSettings(Section):
    assemblies: int = Field(ge=14, le=3000)
    measurements: int = Field(ge=14, le=3000)
    applications: int = Field(ge=7, le=10_000)
    draws: int = Field(ge=10, le=2000)
    shared_design: float = Field(ge=0, le=5)
    calorimeter_sd_pct: float = Field(ge=0, le=10)
    misreadings: int = Field(ge=0, le=10)
    misreading_pct: float = Field(ge=0, le=30)

    @model_validator(mode="after")
    def _every_assembly_is_measured(self) -> Self:
        if self.measurements < self.assemblies:
            raise ValueError("there must be at least as many measurements as assemblies")
        return self


class Settings(Section):
    code: Literal["auto", "table", "afterheat"]
    facilities: list[str]
    samples: str | None
    correlation: str | None
    draws: int = Field(ge=20, le=2000)
    assumed: Assumed
    forest: ForestSettings
    outliers: OutlierSettings
    hierarchical: HierarchicalSettings
    min_correlation: float = Field(ge=0, le=1)
    data: DataSettings

    @model_validator(mode="after")
    def _one_source_of_correlation(self) -> Self:
        if self.samples and self.correlation:
            raise ValueError("give samples or correlation, not both")
        return self
