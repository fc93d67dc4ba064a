"""The default study's parts, set up once for the benchmark cases."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from afterheat.bram.consistency import ConsistencyTest
from afterheat.bram.inference.likelihood import Likelihood
from afterheat.bram.inference.priors import Prior
from afterheat.bram.plutonium import PlutoniumAccount
from afterheat.bram.ratios import PAPER_RATIOS
from afterheat.bram.settings import DECLARED, SamplerSettings, Settings
from afterheat.bram.study import fuel_model
from afterheat.bram.surrogates import Training
from afterheat.bram.verification import FuelModel, history_priors
from afterheat.core.arrays import BoolArray
from afterheat.core.running.runner import new_job
from afterheat.core.settings import load_settings
from afterheat.core.statistics.intervals import wilson_interval
from benchmarks.harness import check

SEED = 0


@dataclass(frozen=True)
class Bench:
    settings: Settings
    fuel: FuelModel
    training: Training
    priors: dict[str, Prior]

    def likelihood(self, prior: Prior, kind: str = "correlated") -> Likelihood:
        errors = self.settings.errors.model_copy(update={"likelihood": kind})
        measurement_sd = np.full(len(PAPER_RATIOS), errors.measurement_sd)
        return self.fuel.likelihood(PAPER_RATIOS, measurement_sd, prior, errors)

    def test(self, prior: Prior, kind: str = "correlated") -> ConsistencyTest:
        likelihood, domain = self.likelihood(prior, kind), self.fuel.surrogate.domain
        return ConsistencyTest(prior, likelihood, domain, self.settings.consistency, SEED)

    @property
    def account(self) -> PlutoniumAccount:
        return self.fuel.account(self.settings.fuel_mass_t, SEED)

    @property
    def light_sampler(self) -> SamplerSettings:
        """Short chains, for cases that take hundreds of fits."""
        light = {"chains": 2, "tune": 200, "draws": 600, "max_r_hat": 1.05, "min_ess": 100}
        return self.settings.sampler.model_copy(update=light)

    @property
    def declared(self) -> Prior:
        return self.priors[DECLARED]


@cache
def default_bench() -> Bench:
    settings = load_settings("bram", Settings)
    fuel, training = fuel_model(new_job("bram", settings, SEED))
    return Bench(
        settings, fuel, training, history_priors(settings, PAPER_RATIOS, fuel.surrogate.domain)
    )


def rate(name: str, hits: BoolArray, **target: Any) -> dict[str, Any]:
    """A row for the share of hits, with its 95% interval."""
    lower, upper = wilson_interval(hits.sum(), len(hits))
    return check(name, hits.mean(), **target) | {"cases": len(hits), "lower": lower, "upper": upper}
