"""The registered models: the default, and the paper's network."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from afterheat.core.errors import InputError, refuse
from afterheat.core.models import from_state
from afterheat.core.tables import Schema
from afterheat.viscosity import schemas
from afterheat.viscosity.curves import Curves
from afterheat.viscosity.domain import Domain
from afterheat.viscosity.ensemble import Ensemble
from afterheat.viscosity.paper import PaperFit
from afterheat.viscosity.schemas import answer_table


@dataclass(frozen=True)
class DefaultModel:
    """Viscosity, its interval and the chance of pouring, for any silicate at any temperature."""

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


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    if "ensemble" not in state:
        return state
    return state | {"ensemble": state["ensemble"] | {"isokom_network": None}}


def load(state: dict[str, Any], version: int) -> DefaultModel | PaperModel:
    if version < 2:
        state = _from_format_1(state)
    model: DefaultModel | PaperModel = from_state(DefaultModel | PaperModel, state)
    return model
