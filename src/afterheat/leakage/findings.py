"""Everything that the study finds, for its metrics and its report."""

from dataclasses import dataclass

import pandas as pd

from afterheat.core.study.result import Method, Origin, metric_name
from afterheat.leakage.comparison import Comparison
from afterheat.leakage.evaluation import BALANCE, KEY
from afterheat.leakage.monitor import Analysis
from afterheat.leakage.schemas import RATE


@dataclass(frozen=True)
class Findings:
    """What the study measured on the unseen start-ups; `example` is the first of them."""

    origin: Origin
    true_leak_known: bool
    earlier_startups: int
    days: pd.DataFrame
    answers: pd.DataFrame
    scores: pd.DataFrame
    ratios: pd.DataFrame
    calls: pd.DataFrame
    comparison: Comparison
    example: Analysis

    @property
    def reference(self) -> str:
        return "true leak" if self.true_leak_known else "paper's label"

    def metrics(self) -> dict[str, float]:
        """Flat; a name without a method is the default's."""
        own = _day_metrics(self.scores[self.scores["method"] == BALANCE])
        ratios = {
            metric_name("rmse over", row["against"], "day", row["day"]): row["rmse_ratio"]
            for row in self.ratios.to_dict("records")
        }
        calls = {metric_name(row["call"]): row["share"] for row in self.calls.to_dict("records")}
        return own | ratios | calls | {"in_domain_share": float(self.days["in_domain"].mean())}

    def methods(self) -> list[Method]:
        curves = {
            metric_name(split, name): curve
            for split, both in self.comparison.curves.items()
            for name, curve in both.items()
        }
        return [
            Method(
                str(name),
                _day_metrics(rows),
                self.comparison.params.get(str(name), {}),
                curves if name == "CNN" else {},
            )
            for name, rows in self.scores.groupby("method", sort=False)
        ]

    def predictions(self) -> pd.DataFrame:
        """The unseen start-ups' days, with the CNN's answer beside the default's."""
        cnn = self.comparison.answers["CNN"][[*KEY, RATE]].rename(columns={RATE: f"cnn_{RATE}"})
        table = self.days.merge(cnn, how="left", on=KEY).assign(trained_on=self.origin)
        table = table.rename(columns={"label": "label_Nm3_h", "reference": "reference_Nm3_h"})
        return table[[*KEY, *table.columns.drop(KEY)]]


def _day_metrics(scores: pd.DataFrame) -> dict[str, float]:
    wide = scores.drop(columns=["method", "startups"]).set_index("day").stack().dropna()
    return {f"{name}_day_{day}": value for (day, name), value in wide.to_dict().items()}
