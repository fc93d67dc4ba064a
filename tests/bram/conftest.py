"""A toy reactor in closed form, so that inference is tested apart from the depletion model."""

import numpy as np
import pandas as pd
import pytest

from afterheat.bram.data import DRAW, LIBRARY, SLOPE
from afterheat.bram.ratios import Ratio
from afterheat.bram.surrogates import fit_surrogate, prepare
from afterheat.bram.verification import FuelModel, history_priors

RATIOS = (
    Ratio("Ba134", "Ba137"),
    Ratio("Gd154", "Gd157"),
    Ratio("Gd154", "Gd155"),
    Ratio("Sm148", "Sm149"),
    Ratio("Eu153", "Eu155"),
)
DECAY = {"Eu155": 0.146, "Am241": 0.0016}


def toy_grams(burnup, years):
    left = np.exp(-DECAY["Eu155"] * years)
    return {
        "Ba134": 0.1 * burnup**2 * (1.2 - np.exp(-0.33 * years)),
        "Ba137": 36 * burnup * (1.05 - np.exp(-0.023 * years)),
        "Eu153": burnup,
        "Eu155": 0.2 * burnup * left,
        "Gd154": 0.05 * burnup**2,
        "Gd155": 0.2 * burnup * (1.1 - left),
        "Gd157": 0.003 * burnup / (0.05 + burnup),
        "Sm148": 0.4 * burnup**2,
        "Sm149": 6 * burnup / (1 + 6 * burnup),
        "Am241": burnup**3 * (1.05 - np.exp(-0.048 * years)) * np.exp(-DECAY["Am241"] * years),
        "Am243": 1e-3 * burnup**4,
        "Pu": 950 * burnup / (1 + 0.15 * burnup),
    }


def toy_table(burnups, years):
    burnup, cooling = (axis.ravel() for axis in np.meshgrid(burnups, years, indexing="ij"))
    amounts = {f"{name}_g_tU": grams for name, grams in toy_grams(burnup, cooling).items()}
    return pd.DataFrame({"burnup_MWd_kgU": burnup, "cooling_years": cooling, **amounts})


def toy_by_power():
    """The toy as the built-in cell, in which only Sm-149 feels the power."""
    axes = [0.1, 0.3, 1, 2, 4], np.geomspace(0.01, 12, 24), np.append(0, np.geomspace(0.5, 60, 15))
    names = ["relative_power", "burnup_MWd_kgU", "cooling_years"]
    table = pd.MultiIndex.from_product(axes, names=names).to_frame(index=False)
    grams = pd.DataFrame(toy_grams(*table.to_numpy().T[1:]))
    grams["Sm149"] *= table["relative_power"] ** 0.2
    return table.join(np.log(grams))


@pytest.fixture(scope="session")
def settings(quick_job):
    return quick_job("bram").settings


@pytest.fixture(scope="session")
def training():
    table = toy_table(np.geomspace(0.01, 3, 14), np.append(0, np.geomspace(0.5, 60, 15)))
    return prepare(table, lambda names: np.array([DECAY.get(name, 0.0) for name in names]))


@pytest.fixture(scope="session")
def surrogate(training):
    return fit_surrogate(training, "simulated")


@pytest.fixture(scope="session")
def prior(settings, surrogate):
    return history_priors(settings, RATIOS, surrogate.domain)["declared"]


@pytest.fixture(scope="session")
def fuel(surrogate):
    rng = np.random.default_rng(0)
    common = rng.normal(size=(102, 1)) * rng.normal(0, 0.03, len(surrogate.nuclides))
    changes = pd.DataFrame(common + rng.normal(0, 0.02, common.shape), columns=surrogate.nuclides)
    changes = changes.assign(kind=[LIBRARY, SLOPE] + [DRAW] * 100, burnup_MWd_kgU=0.3)
    return FuelModel(surrogate, changes, toy_by_power(), pd.Series({SLOPE: 0.04}))


@pytest.fixture(scope="session")
def likelihood_of(settings, fuel, prior):
    def build(ratios=RATIOS, **changes):
        errors = settings.errors.model_copy(update=changes)
        measured = np.full(len(ratios), 0.02)
        return fuel.likelihood(ratios, measured, prior, errors)

    return build


@pytest.fixture(scope="session")
def likelihood(likelihood_of):
    return likelihood_of()
