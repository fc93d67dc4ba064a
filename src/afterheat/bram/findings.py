"""Everything that the study finds, as numbers and tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from afterheat.bram.consistency import OVERSTATEMENTS, UNDERSTATEMENTS
from afterheat.bram.inference.posterior import Posterior
from afterheat.bram.inference.priors import PARAMETERS
from afterheat.bram.inference.sampling import as_netcdf, stacking_weights
from afterheat.bram.plutonium import PlutoniumAccount, summary
from afterheat.bram.settings import DECLARED
from afterheat.bram.surrogates import GAUSSIAN_PROCESS
from afterheat.bram.verification import Finding, Verdict, explains
from afterheat.bram.weights import evidence_weights, log_evidence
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
        papers = paper_metrics(self.by_paper, self.account)
        return [
            *(Method(f"history {name}", figures) for name, figures in self.by_history.items()),
            Method("history declared, by the paper", papers),
            *(Method(f"surrogate: {name}", dict(row)) for name, row in self._surrogates.iterrows()),
        ]

    def predictions(self) -> pd.DataFrame:
        return batch_table(self.histories)

    def files(self) -> dict[str, pd.DataFrame | bytes]:
        posteriors = {
            f"{kind}_{name}.nc": as_netcdf(fit, self.account.at(fit.problem, fit.points))
            for name, finding in self.histories.items()
            for kind, fit in (("posterior", finding.posterior), ("wide", finding.wide))
        }
        return {"ratios.csv": ratio_table(self.declared), **posteriors}

    @property
    def _surrogates(self) -> pd.DataFrame:
        overall = self.surrogate_scores[self.surrogate_scores["cooling"] == "all"]
        return overall.drop(columns="cooling").set_index("method")


def finding_metrics(finding: Finding, account: PlutoniumAccount) -> dict[str, float]:
    """One history's figures. Those that rest on chains which did not converge are NaN."""
    verdict, power = finding.verdict, finding.settings.consistency.power
    sensitivity, basis = finding.sensitivity, finding.basis
    judged = verdict is not Verdict.NOT_CONVERGED
    total = summary(account.posterior([(1.0, basis)]), "plutonium_kg")
    return {
        "consistency_p_value": finding.p_value if judged else np.nan,
        "p_value_at_range_ends": finding.p_value_at_range_ends if judged else np.nan,
        "consistent": float(verdict is Verdict.CONSISTENT) if judged else np.nan,
        "informative": float(finding.informative),
        "converged": float(judged),
        "detectable_understatement_pct": 100 * sensitivity.smallest(UNDERSTATEMENTS, power),
        "detectable_overstatement_pct": 100 * sensitivity.smallest(OVERSTATEMENTS, power),
        "concealed_core_power": sensitivity.concealed_core_power,
        **(total if judged and explains(basis) else dict.fromkeys(total, np.nan)),
        **basis.diagnostics,
        "pareto_k": float(finding.loo.pareto_k.max()),
    }


def paper_metrics(finding: Finding, account: PlutoniumAccount) -> dict[str, float]:
    """The baseline: under the paper's likelihood, and its total whatever the test says."""
    posterior = finding.posterior
    total = summary(account.posterior([(1.0, posterior)]), "plutonium_kg")
    figures = {"consistency_p_value": finding.p_value, **total} if posterior.converged else {}
    return figures | posterior.diagnostics


def comparison_table(findings: Mapping[str, Finding]) -> pd.DataFrame:
    """Leave-one-out scores and evidence of the histories whose chains converged."""
    loos = {name: f.loo for name, f in findings.items() if f.loo.converged}
    evidence = {n: log_evidence(findings[n].posterior, findings[n].seed) for n in loos}
    columns = {
        "elpd_loo": {name: loo.log_density.sum() for name, loo in loos.items()},
        "loo_refits": {name: loo.refits for name, loo in loos.items()},
        "loo_weight": stacking_weights({name: loo.log_density for name, loo in loos.items()}),
        "log_evidence": evidence,
        "evidence_weight": evidence_weights(evidence),
    }
    return pd.DataFrame(columns, pd.Index(findings, name="history"), dtype=float)


def batch_table(findings: Mapping[str, Finding]) -> pd.DataFrame:
    """Each batch's median and 95% interval, under its stated ranges and under wide priors."""
    rows = []
    for name, finding in findings.items():
        for priors, posterior in {"stated": finding.posterior, "wide": finding.wide}.items():
            shown = np.flatnonzero(finding.wide.problem.prior.free.any(axis=0))
            for number, draws in enumerate(posterior.batches.swapaxes(0, 1), 1):
                row = {"history": name, "priors": priors, "batch": number}
                for parameter in shown:
                    row |= summary(draws[:, parameter], PARAMETERS[parameter])
                rows.append(row | {"converged": posterior.converged})
    return pd.DataFrame(rows)


def sampler_table(posteriors: Mapping[str, Posterior]) -> pd.DataFrame:
    return pd.DataFrame(
        {"fit": name, "draws": len(p.points), **p.diagnostics, "converged": p.converged}
        for name, p in posteriors.items()
    )


def ratio_table(finding: Finding) -> pd.DataFrame:
    """Each ratio as measured and as the history predicts it, with its error and diagnostics."""
    likelihood = finding.test.likelihood
    errors, contamination = likelihood.errors, finding.test.contamination(finding.observed)
    variance = np.diag(errors.covariance) + (errors.loadings**2).sum(axis=1)
    return pd.DataFrame(
        {
            "ratio": [str(ratio) for ratio in likelihood.ratios],
            "value": np.exp(finding.observed),
            "predicted": np.exp(likelihood.clean_ratios(finding.test.prior.middle[None])[0]),
            "total_relative_sd": np.sqrt(variance),
            "contamination_probability": 1 - contamination[likelihood.terms.element, 0],
            "pareto_k": finding.loo.pareto_k,
        }
    )
