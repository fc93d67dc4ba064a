"""Small tables with a known bias, whose correlations need no depletion."""

import numpy as np
import pandas as pd
import pytest

from afterheat.bias import data, study
from afterheat.bias.applicability import Similarity
from afterheat.bias.benchmarks import read_benchmarks
from afterheat.bias.model import DefaultModel
from afterheat.bias.paper.gaussian import covariance_factor


def fleet(count, prefix, seed):
    """Assemblies with a rough calculated heat, which is 2% high for PWRs and 1% low for BWRs."""
    table = data.draw_fleet(count, prefix, np.random.default_rng(seed))
    heat = 0.11 * table["burnup_MWd_kgU"] * table["uranium_kg"] / np.sqrt(table["cooling_years"])
    share = np.where(table["reactor_type"] == "PWR", 0.02, -0.01)
    return table.assign(calculated_W=heat, true_W=heat * (1 - share))


def perturbed(table, seed=0):
    """Sixty perturbed results for each assembly, one column each."""
    modes = np.array(
        [
            0.02 + 0 * table["cooling_years"],
            0.0003 * table["burnup_MWd_kgU"],
            0.03 / table["cooling_years"],
        ]
    )
    changes = np.random.default_rng(seed).standard_normal((60, 3)) @ modes
    return pd.DataFrame(
        table["calculated_W"].to_numpy() * (1 + changes), columns=table["assembly_id"]
    )


@pytest.fixture(scope="session")
def heat_table():
    table = fleet(56, "M", 1)
    table = pd.concat([table, table.iloc[::3]], ignore_index=True)
    sd = 0.004 * table["calculated_W"]
    measured = np.random.default_rng(2).normal(table.pop("true_W"), sd)
    return table.assign(measured_W=measured, measurement_sd_W=sd)


@pytest.fixture(scope="session")
def run_on(quick_job, tmp_path_factory):
    """run_on(table, samples=frame) or run_on(table, correlation=frame) is the study's result."""

    def run(table, *overrides, methods=None, **inputs):
        folder = tmp_path_factory.mktemp("inputs")
        table.to_csv(folder / "benchmarks.csv", index=False)
        for name, frame in inputs.items():
            frame.to_csv(folder / f"{name}.csv", index=False)
        paths = [f"bias.{name}={folder / name}.csv" for name in inputs]
        job = quick_job("bias", *paths, *overrides, data=folder / "benchmarks.csv")
        job.own_methods = methods or {}
        return study.run(job)

    return run


@pytest.fixture(scope="session")
def simulated(quick_job):
    return study.run(quick_job("bias"))


@pytest.fixture(scope="session")
def heat_samples(heat_table):
    return perturbed(heat_table.drop_duplicates("assembly_id"))


@pytest.fixture(scope="session")
def heat_result(run_on, heat_table, heat_samples):
    return run_on(heat_table, "bias.hierarchical.draws=150", samples=heat_samples)


@pytest.fixture(scope="session")
def heat_model(heat_result):
    return heat_result.model.model


@pytest.fixture(scope="session")
def built_in_model(quick_job):
    """built_in_model(table) is the default model of the built-in code, without a whole study."""

    def fit(table):
        settings = quick_job("bias").settings
        benchmarks = read_benchmarks(table, None, settings)
        cases, every = benchmarks.cases, np.ones(len(benchmarks.cases), bool)
        factor = covariance_factor(
            perturbed(cases.assign(assembly_id=0, calculated_W=1.0)).T.values
        )
        none = pd.DataFrame(factor[:0])
        similarity = Similarity.fit(cases, True, factor, np.full(len(cases), 0.02), none)
        scope = study.scope_of(benchmarks, similarity, every, None, "user", settings)
        return DefaultModel.fit(scope, cases, settings.hierarchical, 0.2, seed=0)

    return fit
