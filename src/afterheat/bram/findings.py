"""Everything that the study finds, for its metrics and its report."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from afterheat.bram import evaluation
from afterheat.bram.inference.diagnostics import as_netcdf
from afterheat.bram.inference.posterior import Posterior
from afterheat.bram.plutonium import PlutoniumAccount, summary
from afterheat.bram.settings import DECLARED
from afterheat.bram.surrogates import GAUSSIAN_PROCESS
from afterheat.bram.verification import Finding
from afterheat.core.arrays import FloatArray
from afterheat.core.study.result import Method, Origin


@dataclass(frozen=True)
class Findings:
    """`histories` are examined under the chosen likelihood, and the declaration `by_paper` too.

    `parts` are the weighted posteriors behind the plutonium total. `truth` holds the batches that
    a simulated sample was made from.
    """

    origin: Origin
    histories: dict[str, Finding]
    by_paper: Finding
    by_history: dict[str, dict[str, float]]
    compared: pd.DataFrame
    parts: dict[str, tuple[float, Posterior]]
    account: PlutoniumAccount
    surrogate_scores: pd.DataFrame
    truth: FloatArray | None

    @property
    def declared(self) -> Finding:
        return self.histories[DECLARED]

    @cached_property
    def plutonium(self) -> tuple[FloatArray, FloatArray, float | None]:
        """Kilograms: draws before the sample, draws after it, and any true total."""
        account, truth = self.account, self.truth
        return (
            account.prior([finding.posterior.problem for finding in self.histories.values()]),
            account.posterior(self.parts.values()) if self.parts else np.array([np.nan]),
            None if truth is None else float(account.nominal(truth[None])[0]),
        )

    def metrics(self) -> dict[str, float]:
        """Flat; an alternative history's figures end in its name."""
        before, after, _ = self.plutonium
        declared = self.account.prior([self.declared.posterior.problem])
        return {
            **{
                key if name == DECLARED else f"{key}_{name}": value
                for name, figures in self.by_history.items()
                for key, value in {**figures, **self.compared.loc[name]}.items()
            },
            **summary(after, "plutonium_kg"),
            **summary(declared, "declared_plutonium_kg"),
            **summary(before, "prior_plutonium_kg"),
            **self._surrogates.loc[GAUSSIAN_PROCESS].add_prefix("surrogate_"),
        }

    def methods(self) -> list[Method]:
        papers = evaluation.paper_metrics(self.by_paper, self.account)
        return [
            *(Method(f"history {name}", figures) for name, figures in self.by_history.items()),
            Method("history declared, by the paper", papers),
            *(Method(f"surrogate: {name}", dict(row)) for name, row in self._surrogates.iterrows()),
        ]

    def predictions(self) -> pd.DataFrame:
        return evaluation.batch_table(self.histories)

    def files(self) -> dict[str, pd.DataFrame | bytes]:
        posteriors = {
            f"{kind}_{name}.nc": as_netcdf(fit, self.account.at(fit.problem, fit.points))
            for name, finding in self.histories.items()
            for kind, fit in (("posterior", finding.posterior), ("wide", finding.wide))
        }
        return {"ratios.csv": evaluation.ratio_table(self.declared), **posteriors}

    @property
    def _surrogates(self) -> pd.DataFrame:
        overall = self.surrogate_scores[self.surrogate_scores["cooling"] == "all"]
        return overall.drop(columns="cooling").set_index("method")
