"""Everything that the study finds, as numbers and tables. Each is worked out when asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from afterheat.bram.consistency import OVERSTATEMENTS, UNDERSTATEMENTS, ConsistencyTest, Sensitivity
from afterheat.bram.inference.kernels import SPREAD
from afterheat.bram.inference.likelihood import Likelihood
from afterheat.bram.inference.posterior import Posterior
from afterheat.bram.inference.priors import PARAMETERS, Prior, even_prior
from afterheat.bram.inference.sampling import as_netcdf
from afterheat.bram.plutonium import PlutoniumAccount, summary
from afterheat.bram.ratios import Ratio
from afterheat.bram.settings import DECLARED, ErrorSettings, Settings
from afterheat.bram.verification import Finding, FuelModel, Verdict, explains, weighted_posteriors
from afterheat.bram.weights import contest, evidence_weights, log_evidence, loo_weights
from afterheat.core.arrays import FloatArray
from afterheat.core.study.result import Method

# How closely the report supposes that a spread could be declared.
SPREAD_TOLERANCE = 0.05


@dataclass(frozen=True)
class Findings:
    """One sample against each history. Without `measured` log ratios, the sample is simulated."""

    fuel: FuelModel
    priors: dict[str, Prior]
    ratios: tuple[Ratio, ...]
    relative_sd: FloatArray
    measured: FloatArray | None
    settings: Settings
    seed: int

    @property
    def truth(self) -> FloatArray | None:
        """The batches that a simulated sample is made from."""
        return self.priors[DECLARED].middle if self.measured is None else None

    @cached_property
    def likelihood(self) -> Likelihood:
        return self._likelihood(self.settings.errors)

    @cached_property
    def papers_likelihood(self) -> Likelihood:
        return self._likelihood(self.settings.errors.model_copy(update={"likelihood": "paper"}))

    @cached_property
    def predicted(self) -> FloatArray:
        """Log ratios of clean waste, at the middle of every declared range."""
        return self.likelihood.clean_ratios(self.priors[DECLARED].middle[None])[0]

    @cached_property
    def observed(self) -> FloatArray:
        noise = np.random.default_rng(self.seed).normal(0, self.relative_sd)
        return self.predicted + noise if self.measured is None else self.measured

    @cached_property
    def account(self) -> PlutoniumAccount:
        return self.fuel.account(self.settings.fuel_mass_t, self.seed)

    @cached_property
    def histories(self) -> dict[str, Finding]:
        return {name: self._finding(prior, self.likelihood) for name, prior in self.priors.items()}

    @property
    def declared(self) -> Finding:
        return self.histories[DECLARED]

    @cached_property
    def parts(self) -> dict[str, tuple[float, Posterior]]:
        """The weighted posteriors behind the plutonium total."""
        return weighted_posteriors(self.histories)

    @cached_property
    def total(self) -> dict[str, float]:
        return self.declared.total(self.account, self.parts.values())

    @cached_property
    def by_history(self) -> dict[str, dict[str, float]]:
        return {name: self._figures(finding) for name, finding in self.histories.items()}

    @cached_property
    def with_declared_spread(self) -> Sensitivity | None:
        """The power if each batch's spread were declared closely, at the middle of its range."""
        prior = self.priors[DECLARED]
        low, high = (prior.middle[:, SPREAD] + sign * SPREAD_TOLERANCE for sign in (-1, 1))
        if (prior.low[:, SPREAD] > low - 1e-9).all():
            return None
        narrow = np.clip([low, high], prior.low[:, SPREAD], prior.high[:, SPREAD])
        return self._finding(prior.with_range(SPREAD, *narrow), self.likelihood).sensitivity

    @cached_property
    def by_paper(self) -> dict[str, float]:
        """The paper's result: even cores, its likelihood, and its weights from plain PSIS-LOO."""
        priors = {name: even_prior(prior) for name, prior in self.priors.items()}
        sampler = self.settings.sampler.model_copy(update={"library": "nutpie"})
        found = contest(
            priors, self.papers_likelihood, self.observed, sampler, self.seed, refit=False
        )
        parts = [(found.loo_weights[name], fit) for name, fit in found.posteriors.items()]
        draws = self.account.posterior(parts) if found.converged else np.array([np.nan])
        return {
            "consistency_p_value": self._finding(priors[DECLARED], self.papers_likelihood).p_value,
            **summary(draws, "plutonium_kg"),
            "declared_weight": found.loo_weights[DECLARED] if found.converged else np.nan,
        }

    @property
    def by_default(self) -> dict[str, float]:
        """The figures of `by_paper`, by the chosen method."""
        return {
            "consistency_p_value": self.by_history[DECLARED]["consistency_p_value"],
            **self.total,
            "declared_weight": self.parts.get(DECLARED, (np.nan,))[0],
        }

    @cached_property
    def compared(self) -> pd.DataFrame:
        """Leave-one-out scores and evidence of the histories whose chains converged."""
        loos = {name: f.loo for name, f in self.histories.items() if f.loo.converged}
        evidence = {name: log_evidence(self.histories[name].posterior, self.seed) for name in loos}
        columns = {
            "elpd_loo": {name: loo.log_density.sum() for name, loo in loos.items()},
            "loo_refits": {name: loo.refits for name, loo in loos.items()},
            "loo_weight": loo_weights(loos),
            "log_evidence": evidence,
            "evidence_weight": evidence_weights(evidence),
        }
        return pd.DataFrame(columns, pd.Index(self.histories, name="history"), dtype=float)

    def before_the_sample(self, names: list[str], label: str) -> dict[str, float]:
        """The plutonium that these histories imply by themselves."""
        findings = [self.histories[name] for name in names]
        draws = self.account.prior([finding.posterior.problem for finding in findings])
        return summary(draws, label, *(self.account.bounds(finding.test) for finding in findings))

    def metrics(self) -> dict[str, float]:
        """Flat; an alternative history's figures end in its name."""
        sharper = self.with_declared_spread or self.declared.sensitivity
        return {
            **{
                key if name == DECLARED else f"{key}_{name}": value
                for name, figures in self.by_history.items()
                for key, value in {**figures, **self.compared.loc[name]}.items()
            },
            **{f"declared_spread_{key}": value for key, value in self.detectable(sharper).items()},
            **self.total,
            **self.before_the_sample([DECLARED], "declared_plutonium_kg"),
            **self.before_the_sample(list(self.histories), "prior_plutonium_kg"),
        }

    def methods(self) -> list[Method]:
        return [Method("default", self.by_default), Method("paper", self.by_paper)]

    def detectable(self, sensitivity: Sensitivity) -> dict[str, float]:
        power = self.settings.consistency.power
        return {
            "detectable_understatement_pct": 100 * sensitivity.smallest(UNDERSTATEMENTS, power),
            "detectable_overstatement_pct": 100 * sensitivity.smallest(OVERSTATEMENTS, power),
            "concealed_core_power": sensitivity.concealed_core_power,
        }

    def batch_table(self) -> pd.DataFrame:
        """Each batch's median and 95% interval, under its stated ranges and under wide priors."""
        rows = []
        for name, finding in self.histories.items():
            for priors, posterior in {"stated": finding.posterior, "wide": finding.wide}.items():
                shown = np.flatnonzero(finding.wide.problem.prior.free.any(axis=0))
                for number, draws in enumerate(posterior.batches.swapaxes(0, 1), 1):
                    row = {"history": name, "priors": priors, "batch": number}
                    for parameter in shown:
                        row |= summary(draws[:, parameter], PARAMETERS[parameter])
                    rows.append(row | {"converged": posterior.converged})
        return pd.DataFrame(rows)

    def ratio_table(self) -> pd.DataFrame:
        """Each ratio as measured and as declared, with its error and diagnostics."""
        contamination = self.declared.test.contamination(self.observed)
        return pd.DataFrame(
            {
                "ratio": [str(ratio) for ratio in self.ratios],
                "value": np.exp(self.observed),
                "predicted": np.exp(self.predicted),
                "total_relative_sd": np.sqrt(np.diag(self.likelihood.errors.total_covariance)),
                "contamination_probability": 1 - contamination[self.likelihood.terms.element, 0],
                "pareto_k": self.declared.loo.pareto_k,
            }
        )

    def files(self) -> dict[str, pd.DataFrame | bytes]:
        posteriors = {
            f"{kind}_{name}.nc": as_netcdf(fit, self.account.at(fit.problem, fit.points))
            for name, finding in self.histories.items()
            for kind, fit in (("posterior", finding.posterior), ("wide", finding.wide))
        }
        return {"ratios.csv": self.ratio_table(), **posteriors}

    def _likelihood(self, errors: ErrorSettings) -> Likelihood:
        return self.fuel.likelihood(self.ratios, self.relative_sd, self.priors[DECLARED], errors)

    def _finding(self, prior: Prior, likelihood: Likelihood) -> Finding:
        domain = self.fuel.surrogate.domain
        test = ConsistencyTest(prior, likelihood, domain, self.settings.consistency, self.seed)
        return Finding(test, self.observed, self.settings, self.seed)

    def _figures(self, finding: Finding) -> dict[str, float]:
        """One history's figures. Those that rest on chains which did not converge are NaN."""
        verdict, basis = finding.verdict, finding.basis
        judged = verdict is not Verdict.NOT_CONVERGED
        return {
            "consistency_p_value": finding.p_value if judged else np.nan,
            "consistent": float(verdict is Verdict.CONSISTENT) if judged else np.nan,
            "informative": float(finding.informative),
            "converged": float(judged),
            **self.detectable(finding.sensitivity),
            **finding.total(self.account, [(1.0, basis)] if judged and explains(basis) else []),
            **basis.diagnostics,
            "pareto_k": float(finding.loo.pareto_k.max()),
        }


def sampler_table(posteriors: Mapping[str, Posterior]) -> pd.DataFrame:
    """The diagnostics of some fits, as the report shows them."""
    return pd.DataFrame(
        {
            "Fit": name,
            "Draws": len(posterior.points),
            "R-hat": posterior.diagnostics["r_hat"],
            "Effective draws": round(posterior.diagnostics["ess_bulk"], 0),
            "In the tails": round(posterior.diagnostics["ess_tail"], 0),
            "Divergences": posterior.diagnostics["divergences"],
            "Converged": "yes" if posterior.converged else "no",
        }
        for name, posterior in posteriors.items()
    )
