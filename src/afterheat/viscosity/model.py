"""The registered models: the default, and the paper's network."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.errors import InputError, refuse
from afterheat.core.models import from_state
from afterheat.core.study.result import Model
from afterheat.core.tables import Schema
from afterheat.viscosity import schemas
from afterheat.viscosity.calibration import Calibration
from afterheat.viscosity.domain import Domain
from afterheat.viscosity.ensemble import ERROR_EXTRAS, Ensemble
from afterheat.viscosity.myega import Curves
from afterheat.viscosity.paper import PaperFit
from afterheat.viscosity.schemas import answer_table


@dataclass(frozen=True)
class ViscosityModel:
    """Viscosity, its interval and the chance of pouring, for any silicate at any temperature.

    It is what `afterheat.open_model` gives for a run of the viscosity study. Ask it with
    `afterheat.predict`, or with this package's functions.
    """

    ensemble: Ensemble
    trained_on: str
    options: dict[str, float]

    @property
    def schema(self) -> Schema:
        return schemas.GLASSES

    @property
    def example(self) -> pd.DataFrame:
        return schemas.EXAMPLE

    def curves(self, table: pd.DataFrame, anchor_sd_log10: float | None = None) -> Curves:
        """Each row's curve in a checked table, sharpened by that row's anchor columns."""
        sd = self.options["anchor_sd_log10"] if anchor_sd_log10 is None else anchor_sd_log10
        if not 0 <= sd <= 1:
            raise InputError(f"anchor_sd_log10 must lie between 0 and 1, not {sd:g}.")
        fractions, glass = schemas.distinct_glasses(table)
        return (
            self.ensemble.curves(fractions).take(glass).anchored(*schemas.anchor_points(table), sd)
        )

    def predict(
        self,
        table: pd.DataFrame,
        /,
        window_low_Pa_s: float,
        window_high_Pa_s: float,
        anchor_sd_log10: float,
    ) -> pd.DataFrame:
        if not 0 < window_low_Pa_s < window_high_Pa_s:
            raise InputError(
                "The pouring window needs 0 < window_low_Pa_s < window_high_Pa_s, "
                f"not {window_low_Pa_s:g} and {window_high_Pa_s:g}."
            )
        curves, kelvin = self.curves(table, anchor_sd_log10), schemas.kelvin(table)
        window = np.log10([window_low_Pa_s, window_high_Pa_s])
        added = self.ensemble.predict(curves, kelvin).assign(
            trained_on=self.trained_on,
            pour_probability=self.ensemble.probability(curves, kelvin, *window),
            anchors_used=curves.anchors,
        )
        return added.set_axis(table.index)


@dataclass(frozen=True)
class PaperModel:
    """The paper's network, with one interval width from its errors on held-out groups."""

    fit: PaperFit
    half_width: float
    domain: Domain
    trained_on: str

    @property
    def schema(self) -> Schema:
        return schemas.GLASSES

    @property
    def example(self) -> pd.DataFrame:
        return schemas.EXAMPLE

    @property
    def options(self) -> dict[str, float]:
        return {}

    def predict(self, table: pd.DataFrame, /) -> pd.DataFrame:
        anchored = np.isfinite(schemas.anchor_points(table)[0]).any(axis=1)
        refuse(table, anchored, "anchor_temperature_C", "is an anchor: use the default model")
        fractions, glass = schemas.distinct_glasses(table)
        kelvin = schemas.kelvin(table)
        centre = self.fit(self.fit.inputs(fractions[glass], kelvin))
        familiar = self.domain.holds_glass(fractions, self.domain.novelty(fractions))[glass]
        in_domain = familiar & self.domain.holds_point(kelvin, centre)
        added = answer_table(centre, self.half_width, in_domain)
        return added.assign(trained_on=self.trained_on).set_axis(table.index)


def default_model(model: Model | str) -> ViscosityModel:
    """The model, or the one of that registered name or URI, if it has curves."""
    if not isinstance(model := opened(model), ViscosityModel):
        raise InputError("This needs a viscosity model of the default kind, such as `viscosity`.")
    return model


def opened(model: Model | str) -> Model:
    if not isinstance(model, str):
        return model
    from afterheat.core.tracking.registry import open_model

    return open_model(model)


def load(state: dict[str, Any], version: int) -> ViscosityModel | PaperModel:
    if version < 3 and "ensemble" in state:
        state = state | {"ensemble": _from_format_2(state["ensemble"])}
    model: ViscosityModel | PaperModel = from_state(ViscosityModel | PaperModel, state)
    return model


def _from_format_2(ensemble: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 calibrated all families alike, and their error networks had fewer inputs."""
    ensemble, errors = dict(ensemble), ensemble["error_networks"]
    calibration = vars(Calibration.from_quantiles(ensemble.pop("quantiles")))
    more = len(ensemble["curve_networks"]["centre"]) + ERROR_EXTRAS - len(errors["centre"])
    first, linear = (
        np.pad(weights, [(0, 0), (0, more), (0, 0)])
        for weights in (errors["weights"][0], errors["linear"])
    )
    padded = {
        "centre": np.pad(errors["centre"], (0, more)),
        "weights": [first, *errors["weights"][1:]],
        "linear": linear,
    }
    return ensemble | {"calibration": calibration, "error_networks": errors | padded}
