"""From a sample and histories to verdicts and a plutonium total."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import chi2

from afterheat.bram.consistency import ConsistencyTest, Sensitivity
from afterheat.bram.data import SLOPE
from afterheat.bram.errors import changes_near, correlated_errors, paper_errors
from afterheat.bram.inference.kernels import BURNUP, COOLING, SPREAD, Lookup
from afterheat.bram.inference.likelihood import Likelihood
from afterheat.bram.inference.posterior import Posterior, Problem
from afterheat.bram.inference.priors import PARAMETERS, Prior, declared_prior, wide_prior
from afterheat.bram.inference.sampling import fit
from afterheat.bram.model import Surrogate
from afterheat.bram.plutonium import PlutoniumAccount, summary
from afterheat.bram.ratios import PLUTONIUM, Ratio, mass_number, nuclides_of
from afterheat.bram.settings import DECLARED, ErrorSettings, Settings
from afterheat.bram.uneven_core import Shape, smooth_core, tabulate, two_zones
from afterheat.bram.weights import (
    LeaveOneOut,
    evidence_weights,
    leave_one_out,
    log_evidence,
    loo_weights,
)
from afterheat.core.arrays import FloatArray
from afterheat.core.errors import InputError
from afterheat.core.statistics.intervals import Z_95

# Measurements that would miss a burnup declared at half, or at twice, its value say nothing.
GROSS_MISSTATEMENTS, LEAST_POWER = (-0.5, 1.0), 0.9
UNEXPLAINED_P = 1e-4


class Verdict(StrEnum):
    """What a sample says of a history. Each member equals its text, such as "consistent"."""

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
        name: declared_prior(
            history, settings.sampled_on, settings.burnup_spread, reprocessing=reprocessing
        )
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
                    f"{least:.4g} to {most:.4g}. Check the unit. Or name a light-water cell in "
                    "bram.reactor, or give a bram.depletion_table, that covers it."
                )
    return priors


@dataclass(frozen=True)
class FuelModel:
    """What a reactor's fuel comes to hold, and how well that is known.

    `changes` and `by_power` are the data stage's tables of the built-in cell, and `assay_sd` the
    model's errors against measured fuel, by nuclide.
    """

    surrogate: Surrogate
    changes: pd.DataFrame
    by_power: pd.DataFrame
    assay_sd: pd.Series
    light_water: bool = False
    _lookups: dict[tuple[tuple[str, ...], Shape], Lookup] = field(default_factory=dict)

    def lookup(self, nuclides: Sequence[str], shape: Shape = smooth_core) -> Lookup:
        """Moles of nuclides, and kilograms of all plutonium, per tonne of uranium."""
        if (key := (tuple(nuclides), shape)) not in self._lookups:
            grams = np.array([1000 if n == PLUTONIUM else mass_number(n) for n in nuclides])
            self._lookups[key] = tabulate(self.surrogate, self.by_power, nuclides, grams, shape)
        return self._lookups[key]

    def account(self, fuel_mass_t: float, seed: int) -> PlutoniumAccount:
        return PlutoniumAccount(self.lookup([PLUTONIUM]), fuel_mass_t, seed)

    def likelihood(
        self,
        ratios: Sequence[Ratio],
        measurement_sd: FloatArray,
        prior: Prior,
        settings: ErrorSettings,
    ) -> Likelihood:
        """The likelihood of these ratios, with errors as they are at the burnups of `prior`."""
        nuclides = nuclides_of(ratios)
        papers = paper_errors(len(ratios), settings.paper_sd)
        likelihood = Likelihood(tuple(ratios), tuple(nuclides), self.lookup(nuclides), papers)
        if settings.likelihood == "paper":
            return likelihood
        names, burnups = [*nuclides, PLUTONIUM], prior.middle[:, BURNUP]
        joint, library_sd, slopes = changes_near(
            self.changes, np.average(burnups, weights=burnups), names
        )
        # A spread does not fix the core's shape. Another shape's effect is one standard deviation.
        widest = prior.with_range(SPREAD, prior.high[:, SPREAD], prior.high[:, SPREAD]).middle[None]
        other = replace(likelihood, lookup=self.lookup(nuclides, two_zones))
        by_shape = np.append(np.log(other.mixture(widest) / likelihood.mixture(widest)), 0.0)
        model_sd = self.assay_sd.reindex(names).astype(float).fillna(settings.model_sd)
        model_sd[PLUTONIUM] = settings.plutonium_sd
        interpolation_sd = pd.Series(self.surrogate.half_width / Z_95, self.surrogate.nuclides)
        own_sd = (model_sd**2 + library_sd**2 + interpolation_sd[names] ** 2) ** 0.5
        # The record's error of burnup is that of light-water fuel and its operators' calculations.
        by_burnup = self.assay_sd[SLOPE] * slopes if self.light_water else 0 * slopes
        joint += np.outer(by_shape, by_shape) + np.outer(by_burnup, by_burnup)
        errors = correlated_errors(ratios, measurement_sd, joint, own_sd, settings)
        tail_dof = settings.light_water_tail_dof if self.light_water else None
        return replace(likelihood, errors=replace(errors, tail_dof=tail_dof))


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
    def sensitivity(self) -> Sensitivity:
        return self.test.sensitivity(self.observed)

    @cached_property
    def posterior(self) -> Posterior:
        """Under the history's own ranges."""
        return self._fit(self.test.prior)

    @cached_property
    def wide(self) -> Posterior:
        """Under priors that keep the history's batches, but not their burnups or spreads."""
        prior = wide_prior(
            self.test.prior, self.test.domain, self.settings.wide_cooling_margin_years
        )
        low, high = self.settings.burnup_spread
        spreads = np.minimum(prior.low[:, SPREAD], low), np.maximum(prior.high[:, SPREAD], high)
        return self._fit(prior.with_range(SPREAD, *spreads))

    @cached_property
    def loo(self) -> LeaveOneOut:
        return leave_one_out(self.posterior, self.settings.sampler, self.seed)

    @cached_property
    def informative(self) -> bool:
        power = self.test.sensitivity(self.observed, GROSS_MISSTATEMENTS).power
        return min(power.values()) >= min(self.settings.consistency.power, LEAST_POWER)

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

    def total(
        self, account: PlutoniumAccount, parts: Collection[tuple[float, Posterior]]
    ) -> dict[str, float]:
        """`plutonium_kg` from weighted posteriors, with an interval fair to this history."""
        draws = account.posterior(parts) if parts else np.array([np.nan])
        if self.rejected or self.settings.errors.likelihood == "paper":
            return summary(draws, "plutonium_kg")
        return summary(draws, "plutonium_kg", account.bounds(self.test, self.observed))

    def _fit(self, prior: Prior) -> Posterior:
        problem = Problem(prior, self.test.likelihood, self.observed)
        return fit(problem, self.settings.sampler, self.seed)


def explains(posterior: Posterior) -> bool:
    """Whether any draw fits the ratios, with the best contamination and allowing for all errors."""
    problem, terms = posterior.problem, posterior.problem.likelihood.terms
    batches, shared = problem.unpack(posterior.points[:: -(-len(posterior.points) // 500)])
    target = problem.observed - shared @ terms.loadings.T
    white = (problem.likelihood.predicted(batches) - target[:, None]) @ terms.whitening.T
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
        weights = loo_weights(
            {n: leave_one_out(p, sampler, declared.seed) for n, p in chosen.items()}
        )
    else:
        evidence = {name: log_evidence(p, declared.seed) for name, p in chosen.items()}
        weights = evidence_weights(evidence)
    return {name: (weights[name], posterior) for name, posterior in chosen.items()}
