"""Everything that the study finds, for its metrics and its report."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from afterheat.core.study.result import Method, Origin
from afterheat.viscosity import evaluation
from afterheat.viscosity.comparison import DEFAULT
from afterheat.viscosity.data import Measurements
from afterheat.viscosity.default.ensemble import Ensemble
from afterheat.viscosity.model import DefaultModel, PaperModel


@dataclass(frozen=True)
class Findings:
    """Held-out predictions are described tables: see `evaluation.described`.

    `points` and `anchored` are the default's and `mixture` the baseline's, on every held-out
    point. `compared` holds each method's within the paper's scope. `example` is one fold's fit,
    with glasses that it has not seen.
    """

    origin: Origin
    seed: int
    data: Measurements
    cleaning: pd.DataFrame | None
    points: pd.DataFrame
    anchored: pd.DataFrame
    mixture: pd.DataFrame
    compared: dict[str, pd.DataFrame]
    accepted: pd.Series
    splits: pd.DataFrame
    params: dict[str, dict[str, Any]]
    curves: dict[str, dict[str, list[float]]]
    example: tuple[Ensemble, Measurements]
    model: DefaultModel
    paper_model: PaperModel

    def metrics(self) -> dict[str, float]:
        """Flat, and all the default's."""
        metrics = evaluation.scores(self.points)
        for name, table in {"compared": self.compared[DEFAULT], "anchored": self.anchored}.items():
            if len(table):
                metrics |= {f"{name}_{k}": value for k, value in evaluation.scores(table).items()}
        return metrics | {
            "domain_acceptance": float(self.points["in_domain"].mean()),
            "domain_rejection": float(1 - self.accepted.iloc[1:].max()),
        }

    def methods(self) -> list[Method]:
        return [
            Method(n, evaluation.scores(table), self.params.get(n, {}), self.curves.get(n, {}))
            for n, table in self.compared.items()
        ]

    def predictions(self) -> pd.DataFrame:
        """The held-out points, with the rows of the user's file where they came from one."""
        table = self.points.drop(columns=["group", "waste_like", "molten"]).round(4)
        table = table.assign(trained_on=self.origin).rename_axis("row")
        return table.reset_index(drop=self.origin != "user")
