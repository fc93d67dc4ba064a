"""From a sample and histories to verdicts and a plutonium total."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import chi2

from afterheat.bram.consistency import ConsistencyTest, Sensitivity
from afterheat.bram.errors import correlated_errors, paper_errors, spread_near
from afterheat.bram.inference.kernels import BURNUP, COOLING
from afterheat.bram.inference.likelihood import Likelihood
from afterheat.bram.inference.posterior import Posterior, Problem
from afterheat.bram.inference.priors import PARAMETERS, Prior, declared_prior, wide_prior
from afterheat.bram.inference.sampling import fit, stacking_weights
from afterheat.bram.model import Surrogate
from afterheat.bram.ratios import PLUTONIUM, Ratio, mass_number, nuclides_of
from afterheat.bram.settings import DECLARED, ErrorSettings, Settings
from afterheat.bram.surrogates import tabulate
from afterheat.bram.weights import LeaveOneOut, evidence_weights, leave_one_out, log_evidence
from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError
from afterheat.core.statistics.intervals import Z_95

# Measurements that would miss a burnup declared at half, or at twice, its value say nothing.
GROSS_MISSTATEMENTS = (-0.5, 1.0)
UNEXPLAINED_P = 1e-4


class Verdict(StrEnum):
    CONSISTENT = "consistent"
    INCONSISTENT = "inconsistent"
    UNINFORMATIVE = "the data say nothing"
    NOT_CONVERGED = "no verdict"


def history_priors(
    settings: Settings, ratios: Sequence[Ratio], domain: FloatArray
) -> dict[str, Prior]:
    """Each history's declared ranges, which must lie within the surrogates' domain."""
    reprocessing = "Am241" in nuclides_of(ratios)
    priors = {
        name: declared_prior(history, settings.sampled_on, reprocessing=reprocessing)
        for name, history in settings.histories.items()
    }
    for name, prior in priors.items():
        for parameter in (BURNUP, COOLING):
            low, high = prior.low[:, parameter], prior.high[:, parameter]
            least, most = domain[parameter]
            for batch in np.flatnonzero((low < least * (1 - 1e-9)) | (high > most * (1 + 1e-9))):
                raise InputError(
                    f"Setting bram.histories.{name}, batch {batch + 1}: {PARAMETERS[parameter]} of "
                    f"{low[batch]:.4g} to {high[batch]:.4g} leaves the depletion table's range, "
                    f"{least:.4g} to {most:.4g}. Check the unit, or give a bram.depletion_table "
                    "that covers it."
                )
    return priors


def build_likelihood(
    ratios: Sequence[Ratio],
    measurement_sd: FloatArray,
    surrogate: Surrogate,
    spread: pd.DataFrame,
    prior: Prior,
    settings: ErrorSettings,
) -> Likelihood:
    """The likelihood of these ratios, with errors as they are at the burnups of `prior`."""
    nuclides = nuclides_of(ratios)
    lookup = tabulate(surrogate, nuclides, np.array([mass_number(name) for name in nuclides]))
    if settings.likelihood == "paper":
        errors = paper_errors(len(ratios), settings.paper_sd)
    else:
        burnups = prior.middle[:, BURNUP]
        typical = np.average(burnups, weights=burnups)
        draws, library_sd = spread_near(spread, typical, [*nuclides, PLUTONIUM])
        interpolation_sd = pd.Series(surrogate.half_width / Z_95, surrogate.nuclides)
        nuclide_sd = np.hypot(library_sd, interpolation_sd[library_sd.index])
        errors = correlated_errors(ratios, measurement_sd, draws, nuclide_sd, settings)
    return Likelihood(tuple(ratios), tuple(nuclides), lookup, errors)


@dataclass
class Finding:
    """What one sample says of one history. Each part is worked out when it is first asked for."""

    test: ConsistencyTest
    observed: FloatArray
    settings: Settings
    seed: int

    @cached_property
    def p_value(self) -> float:
        return float(self.test.p_values(self.observed[None])[0])

    @cached_property
    def p_value_at_range_ends(self) -> float:
        return float(self.test.p_values_at_range_ends(self.observed[None])[0])

    @cached_property
    def sensitivity(self) -> Sensitivity:
        return self.test.sensitivity(self.observed)

    @cached_property
    def posterior(self) -> Posterior:
        """Under the history's own ranges."""
        return self._fit(self.test.prior)

    @cached_property
    def wide(self) -> Posterior:
        """Under priors that keep the history's batches, but not their burnups."""
        margin = self.settings.wide_cooling_margin_years
        return self._fit(wide_prior(self.test.prior, self.test.domain, margin))

    @cached_property
    def loo(self) -> LeaveOneOut:
        return leave_one_out(self.posterior, self.settings.sampler, self.seed)

    @cached_property
    def informative(self) -> bool:
        power = self.test.sensitivity(self.observed, GROSS_MISSTATEMENTS).power
        return min(power.values()) >= self.settings.consistency.power

    @property
    def rejected(self) -> bool:
        return self.p_value <= self.settings.consistency.false_alarm_rate

    @property
    def basis(self) -> Posterior:
        """The posterior to believe: a history that is false or untested must not confine it."""
        return self.posterior if not self.rejected and self.informative else self.wide

    @property
    def verdict(self) -> Verdict:
        if not self.basis.converged:
            return Verdict.NOT_CONVERGED
        if self.rejected:
            return Verdict.INCONSISTENT
        return Verdict.CONSISTENT if self.informative else Verdict.UNINFORMATIVE

    def _fit(self, prior: Prior) -> Posterior:
        problem = Problem(prior, self.test.likelihood, self.observed)
        return fit(problem, self.settings.sampler, self.seed)


def explains(posterior: Posterior) -> bool:
    """Whether any draw fits the ratios, with the best contamination and allowing for all errors."""
    problem, terms = posterior.problem, posterior.problem.likelihood.terms
    batches, shared = problem.unpack(posterior.points[:: -(-len(posterior.points) // 500)])
    white = (problem.likelihood.predicted(batches, shared) - problem.observed) @ terms.whitening.T
    by_element = white**2 @ (terms.element[:, None] == np.arange(terms.elements))
    misfit = by_element.min(axis=1).sum(axis=1) + (shared**2).sum(axis=1)
    return bool(misfit.min() < chi2.isf(UNEXPLAINED_P, len(problem.observed)))


def weighted_posteriors(findings: Mapping[str, Finding]) -> dict[str, tuple[float, Posterior]]:
    """The posteriors that make up the plutonium total, with their weights.

    They are those of the consistent histories if the declaration is one. Otherwise they are the
    wide ones. There are none if there is no verdict, or if not even wide priors explain the sample.
    """
    declared = findings[DECLARED]
    if declared.verdict is Verdict.NOT_CONVERGED:
        return {}
    if declared.verdict is Verdict.CONSISTENT:
        chosen = {n: f.posterior for n, f in findings.items() if f.verdict is Verdict.CONSISTENT}
    else:
        chosen = {n: f.wide for n, f in findings.items() if f.wide.converged and explains(f.wide)}
    if len(chosen) < 2:
        weights = dict.fromkeys(chosen, 1.0)
    elif declared.settings.weights == "loo":
        sampler = declared.settings.sampler
        weights = stacking_weights(
            {n: leave_one_out(p, sampler, declared.seed).log_density for n, p in chosen.items()}
        )
    else:
        evidence = {name: log_evidence(p, declared.seed) for name, p in chosen.items()}
        weights = evidence_weights(evidence)
    return {name: (weights[name], posterior) for name, posterior in chosen.items()}
