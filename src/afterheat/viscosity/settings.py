"""The `viscosity` block of params.yaml."""

from math import e
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from afterheat.core.study.sections import Section


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if not 0 < bounds[0] <= bounds[1]:
        raise ValueError("must be [low, high], both above zero")
    return bounds


Range = Annotated[tuple[float, float], AfterValidator(_ascending)]

# The base of the logarithm on which a property is modelled, and its margins are given.
LOGARITHMS = dict.fromkeys(("viscosity", "pnnl_viscosity", "conductivity"), 10.0)
LOGARITHMS |= dict.fromkeys(("pct", "tclp", "k3_corrosion"), e)
_ANY_LIMIT = "property low high model_margin composition_margin"
# The further fields that a property's limit needs, and those that it may have.
_FIELDS = {
    "viscosity": ("temperature_C", ""),
    "pnnl_viscosity": ("temperature_C", ""),
    "conductivity": ("temperature_C", ""),
    "tclp": ("element", ""),
    "oxides": ("oxides", "over before_retention"),
    "surrogate": ("model output basis", "inputs"),
}


class EnsembleSettings(Section):
    bags: int = Field(ge=2, le=20)
    networks_per_bag: int = Field(ge=1, le=10)
    layers: int = Field(ge=1, le=8)
    steps: int = Field(ge=20, le=100_000)
    error_steps: int = Field(ge=20, le=100_000)
    batch_size: int = Field(ge=16, le=8192)
    user_share: float = Field(ge=0, le=0.5)
    pnnl_share: float = Field(ge=0, le=0.5)


class AdaptationSettings(Section):
    model: str | None
    most_glasses: int = Field(ge=0, le=400)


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


class Limit(Section):
    """One limit on a glass. docs/waste-loading.md gives each property's unit and scale."""

    property: Literal[
        "viscosity",
        "pnnl_viscosity",
        "conductivity",
        "pct",
        "tclp",
        "sulfate",
        "k3_corrosion",
        "liquidus_phosphate",
        "liquidus_zirconia",
        "spinel",
        "nepheline",
        "oxides",
        "surrogate",
    ]
    low: float | None = None
    high: float | None = None
    model_margin: float | None = Field(None, ge=0)
    composition_margin: float | None = Field(None, ge=0)
    temperature_C: float | None = Field(None, ge=500, le=2000)
    element: str | None = None
    oxides: dict[str, float] | None = Field(None, min_length=1)
    over: dict[str, float] | None = Field(None, min_length=1)
    before_retention: bool | None = None
    model: str | None = None
    output: str | None = None
    basis: Literal["wt_pct", "mol_pct", "mass_fraction", "mole_fraction"] | None = None
    inputs: dict[str, float] | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        ends = [end for end in (self.low, self.high) if end is not None]
        if not ends or ends != sorted(set(ends)):
            raise ValueError("needs low, high, or both with low the lower")
        if self.property in LOGARITHMS and ends[0] <= 0:
            raise ValueError(f"a limit on {self.property} must be above zero")
        needed, allowed = _FIELDS.get(self.property, ("", ""))
        given = {name for name, value in self if value is not None} - set(_ANY_LIMIT.split())
        if missing := set(needed.split()) - given:
            raise ValueError(f"a limit on {self.property} needs {', '.join(sorted(missing))}")
        if extra := given - {*needed.split(), *allowed.split()}:
            raise ValueError(f"a limit on {self.property} takes no {', '.join(sorted(extra))}")
        return self


class LoadingSettings(Section):
    confidence: float = Field(ge=0.5, le=0.999)
    composition_relative_sd: float = Field(ge=0, le=0.3)
    retention: Literal["all", "hanford"]
    temperature_C: float = Field(ge=500, le=2000)
    additives: dict[str, Annotated[dict[str, PositiveFloat], Field(min_length=1)]]
    limits: dict[str, Limit] = Field(min_length=1)


class Settings(Section):
    base: Literal["sciglass", "none"]
    sciglass_share: float = Field(ge=0.1, le=1)
    folds: int = Field(ge=2, le=20)
    ensemble: EnsembleSettings
    adaptation: AdaptationSettings
    search: SearchSettings
    paper: PaperSettings
    prediction: PredictionSettings
    loading: LoadingSettings
