"""The default study's parts, set up once for the benchmark cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from afterheat.bram.consistency import ConsistencyTest
from afterheat.bram.data import DEPLETION_FILE, SPREAD_FILE
from afterheat.bram.depletion_table import with_plutonium
from afterheat.bram.inference.likelihood import Likelihood
from afterheat.bram.inference.priors import Prior
from afterheat.bram.model import Surrogate
from afterheat.bram.plutonium import PlutoniumAccount
from afterheat.bram.ratios import PAPER_RATIOS, Ratio
from afterheat.bram.settings import DECLARED, SamplerSettings, Settings
from afterheat.bram.simulator import decay_per_year
from afterheat.bram.surrogates import Training, fit_surrogate, prepare
from afterheat.bram.verification import build_likelihood, history_priors
from afterheat.core.running.datasets import default_data
from afterheat.core.settings import load_settings

SEED = 0


@dataclass(frozen=True)
class Bench:
    settings: Settings
    training: Training
    surrogate: Surrogate
    spread: pd.DataFrame
    priors: dict[str, Prior]
    account: PlutoniumAccount

    def likelihood(
        self, prior: Prior, kind: str = "correlated", ratios: Sequence[Ratio] = PAPER_RATIOS
    ) -> Likelihood:
        errors = self.settings.errors.model_copy(update={"likelihood": kind})
        measurement_sd = np.full(len(ratios), errors.measurement_sd)
        return build_likelihood(ratios, measurement_sd, self.surrogate, self.spread, prior, errors)

    def test(
        self, prior: Prior, kind: str = "correlated", ratios: Sequence[Ratio] = PAPER_RATIOS
    ) -> ConsistencyTest:
        likelihood, domain = self.likelihood(prior, kind, ratios), self.surrogate.domain
        return ConsistencyTest(prior, likelihood, domain, self.settings.consistency, SEED)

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
    folder = default_data("bram", settings, SEED)
    training = prepare(with_plutonium(pd.read_csv(folder / DEPLETION_FILE)), decay_per_year)
    surrogate = fit_surrogate(training, "simulated")
    return Bench(
        settings,
        training,
        surrogate,
        pd.read_parquet(folder / SPREAD_FILE),
        history_priors(settings, PAPER_RATIOS, surrogate.domain),
        PlutoniumAccount(surrogate, settings.fuel_mass_t, SEED),
    )
