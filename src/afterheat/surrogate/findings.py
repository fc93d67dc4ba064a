"""Everything that the study finds, for its metrics and its report."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from afterheat.core.statistics.intervals import with_interval
from afterheat.core.study.result import Method, Origin
from afterheat.core.tables import joined
from afterheat.surrogate import evaluation
from afterheat.surrogate.comparison import Comparison
from afterheat.surrogate.evaluation import EMULATOR, METHODS, NET, PREFIXES
from afterheat.surrogate.model import interval_table
from afterheat.surrogate.paper.agreement import largest_gap
from afterheat.surrogate.settings import Settings


@dataclass(frozen=True)
class Analyses:
    """What needs more runs of the simulator, and so is found for the depletion model alone."""

    own_design: dict[str, float]
    run_seconds: float
    spreads: pd.DataFrame
    indices: pd.DataFrame

    def metrics(self) -> dict[str, float]:
        metrics = {"own_design_mse": self.own_design["mse"]}
        for method in (EMULATOR, NET):
            gaps = {
                "sobol_gap": largest_gap(self.indices, method, ["first_order", "total_order"]),
                "relative_sd_gap_pct": largest_gap(self.spreads, method, ["relative_sd_pct"]),
            }
            metrics |= {PREFIXES[method] + name: gap for name, gap in gaps.items()}
        return metrics


@dataclass(frozen=True)
class Findings:
    """Scores are on the test rows, at the size where the methods are compared."""

    origin: Origin
    seed: int
    settings: Settings
    comparison: Comparison
    analyses: Analyses | None

    @cached_property
    def scores(self) -> dict[str, dict[str, float]]:
        split, chosen = self.comparison.split, self.comparison.chosen
        return {method: evaluation.scores(split, chosen[method]) for method in METHODS}

    @cached_property
    def by_output(self) -> pd.DataFrame:
        return evaluation.by_output(self.comparison.split, self.comparison.chosen)

    @property
    def learning_curve(self) -> pd.DataFrame:
        if self.analyses is None:
            return self.comparison.curve
        own = {"method": "emulator, own design", "rows": self.settings.own_design_rows}
        return pd.concat([self.comparison.curve, pd.DataFrame([own | self.analyses.own_design])])

    def metrics(self) -> dict[str, float]:
        """Flat; a name without a method is the default's."""
        split, chosen = self.comparison.split, self.comparison.chosen
        ratio = evaluation.mse_ratio(split, chosen[NET], chosen[EMULATOR], self.seed)
        return {
            **{PREFIXES[m] + name: v for m in METHODS for name, v in self.scores[m].items()},
            **with_interval("mse_ratio", *ratio),
            **evaluation.domain_rates(split, chosen[EMULATOR].domain, self.seed),
            "training_rows": self.comparison.rows,
            "test_rows": len(split.test),
            **(self.analyses.metrics() if self.analyses else {}),
        }

    def methods(self) -> list[Method]:
        comparison = self.comparison
        return [
            Method(
                method,
                scores,
                comparison.net_params if method == NET else {},
                comparison.fitted[method, comparison.rows].curves,
            )
            for method, scores in self.scores.items()
        ]

    def predictions(self) -> pd.DataFrame:
        """The test rows with what an emulator that never saw them says. The truth is `X_input`."""
        split, emulator = self.comparison.split, self.comparison.chosen[EMULATOR]
        bands, test = split.bands(emulator).transpose(0, 2, 1), split.test
        in_domain = emulator.domain.contains(test[split.inputs].to_numpy())
        labels = pd.DataFrame({"in_domain": in_domain, "trained_on": self.origin}, test.index)
        added = interval_table(bands, split.outputs, test.index).join(labels)
        return joined(test[[*split.inputs, *split.outputs]], added)

    def files(self) -> dict[str, pd.DataFrame]:
        files = {"learning_curve.csv": self.learning_curve, "error_by_output.csv": self.by_output}
        if self.analyses:
            files |= {"uncertainty.csv": self.analyses.spreads, "sobol.csv": self.analyses.indices}
        return files
