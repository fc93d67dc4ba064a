from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import logsumexp
from scipy.stats import beta, multivariate_normal, norm

from afterheat.bram.errors import assay_errors, factor_analysis
from afterheat.bram.inference.deviance import MOST_PENALTY, nearest, predictions_of
from afterheat.bram.inference.kernels import (
    CORE_FRACTION,
    MIXING,
    SINCE_REPROCESSING,
    batch_amounts,
    log_posterior,
)
from afterheat.bram.inference.likelihood import natural_moles_per_gram
from afterheat.bram.inference.posterior import Problem
from afterheat.bram.inference.priors import even_prior
from afterheat.bram.ratios import Ratio, mass_number
from afterheat.bram.uneven_core import smooth_core
from tests.bram.conftest import DECAY, RATIOS, toy_grams

AMERICIUM = Ratio("Am241", "Am243")


def exact_ratios(batches, ratios=RATIOS):
    grams = toy_grams(batches[:, 0], batches[:, 1])
    weights = batches[:, CORE_FRACTION] * batches[:, MIXING]
    moles = {name: weights @ grams[name] / mass_number(name) for ratio in ratios for name in ratio}
    return np.array([moles[top] / moles[bottom] for top, bottom in ratios])


def kernel(problem, point):
    prior, likelihood = problem.prior, problem.likelihood
    arrays = prior.low, prior.high, likelihood.lookup, likelihood.terms, problem.observed
    return log_posterior(point, *arrays)


@pytest.fixture(params=["correlated", "paper"])
def everything_unknown(request, likelihood_of, prior):
    likelihood = likelihood_of((*RATIOS, AMERICIUM), likelihood=request.param)
    loose = prior.with_range(CORE_FRACTION, 0.3, 1).with_range(MIXING, 0.5, 2)
    loose = loose.with_range(SINCE_REPROCESSING, 1, 5)
    shifts = [0.7, 0.1, -0.1, 0.05, 0, 0.1]  # The first is large enough to read as contamination.
    return Problem(loose, likelihood, likelihood.clean_ratios(loose.middle[None])[0] + shifts)


def test_the_mixture_is_equation_3_in_atoms(likelihood, prior):
    batches = even_prior(prior).middle
    batches[0, CORE_FRACTION], batches[3, MIXING] = 0.4, 2.0
    found = np.exp(likelihood.clean_ratios(batches[None])[0])
    assert found == pytest.approx(exact_ratios(batches), rel=2e-3)


@pytest.mark.parametrize("spread", [0.05, 0.45, 1.0])
def test_a_core_has_the_spread_that_it_is_given(spread):
    shares, weights = smooth_core(spread)
    assert weights @ shares == pytest.approx(1)
    assert weights @ (shares - 1) ** 2 == pytest.approx(spread**2)


@pytest.mark.parametrize(("burnup", "spread"), [(0.3, 0.2), (0.3, 0.75), (2.5, 0.45)])
def test_an_uneven_batch_is_the_average_of_its_parts(likelihood, burnup, spread):
    """At 2.5 MWd/kgU the hottest fuel lies beyond the surrogate's table."""
    peak, size = 1 + 3 * spread, 3 / spread - 1
    shares = peak * beta(size / peak, size - size / peak).ppf((np.arange(4000) + 0.5) / 4000)
    grams = toy_grams(burnup * shares, 10.0)
    grams["Sm149"] = grams["Sm149"] * shares**0.2
    expected = [grams[name].mean() / mass_number(name) for name in likelihood.nuclides]
    found = likelihood.mixture(np.array([[[burnup, 10, 1, 1, 0, spread]]]))[0]
    assert found == pytest.approx(expected, rel=6e-3)


def test_a_nuclide_that_the_cell_lacks_follows_the_tables_own_power_law(fuel):
    lookup = replace(fuel, by_power=fuel.by_power.drop(columns="Sm148"), _lookups={}).lookup(
        ["Sm148"]
    )
    found = batch_amounts(lookup, np.array([[2.5, 10, 1, 1, 0, 0.6]]))
    assert found[0, 0] == pytest.approx(0.4 * 2.5**2 * (1 + 0.6**2) / 148, rel=5e-3)


def test_a_record_against_assays_replaces_the_assumed_error(fuel, settings, prior):
    def variance(**changes):
        likelihood = replace(fuel, **changes).likelihood(
            RATIOS, np.full(5, 0.02), prior, settings.errors
        )
        return np.diag(likelihood.errors.total_covariance)

    change = variance(assay_sd=pd.Series({"Sm149": 0.1})) - variance()
    assert change == pytest.approx([0, 0, 0, 0.1**2 - 0.05**2, 0], abs=1e-9)
    assert assay_errors()["Nd148"] < settings.errors.model_sd and "Ba134" not in assay_errors()


def test_the_deviance_of_a_clean_sample_is_its_mahalanobis_distance(likelihood_of, prior):
    likelihood = likelihood_of(RATIOS[::-1], contamination_probability=0)
    histories = prior.at(np.random.default_rng(0).random((20, prior.unknowns)))
    observed = likelihood.simulate(histories[:6], np.random.default_rng(1))
    gaps = observed[:, None] - likelihood.clean_ratios(histories)
    squares = (gaps @ np.linalg.inv(likelihood.errors.total_covariance) * gaps).sum(axis=-1)
    found = nearest(
        predictions_of(likelihood, histories), observed.copy(), np.full(6, np.inf), 0, 20
    )
    assert found[0] == pytest.approx(squares.min(axis=1))
    assert found[2] == pytest.approx(gaps[np.arange(6), squares.argmin(axis=1)])


def test_a_contaminated_element_costs_a_penalty_and_no_misfit(likelihood, prior):
    nodes = likelihood.predicted(prior.middle[None])[0]
    observed = nodes[:1].copy()
    observed[0, 0] = nodes[np.searchsorted(nodes[:, 0], nodes[0, 0] + 1.5), 0]
    predictions = predictions_of(likelihood, prior.middle[None])
    deviance, misfit, _ = nearest(predictions, observed, np.array([np.inf]), 0, 1)
    assert misfit[0] < 1e-9 and 5 < deviance[0] < MOST_PENALTY


def test_americium_stops_growing_at_reprocessing(likelihood_of):
    found = likelihood_of((AMERICIUM,)).clean_ratios(np.array([[[0.5, 30, 1, 1, 28.0, 0]]]))
    at_reprocessing = exact_ratios(np.array([[0.5, 2, 1, 1, 0]]), [AMERICIUM])
    assert np.exp(found[0]) == pytest.approx(at_reprocessing * np.exp(-28 * DECAY["Am241"]), 2e-3)


def test_the_papers_likelihood_is_equation_2(likelihood_of, prior):
    likelihood = likelihood_of(likelihood="paper")
    model = np.exp(likelihood.clean_ratios(prior.middle[None])[0])
    measured = model * [1.1, 0.9, 1.0, 1.03, 0.8]
    found, _ = likelihood.evaluate(prior.middle[None], np.zeros((1, 0)), np.log(measured))
    per_log_ratio = norm.logpdf(measured, model, 0.05 * measured) + np.log(measured)
    assert found[0] == pytest.approx(per_log_ratio.sum())


def test_contamination_is_summed_out_element_by_element(likelihood, prior):
    batches, shared = prior.middle[None], np.array([[0.5, -1.0, 0.2]])
    predicted, errors = likelihood.predicted(batches)[0], likelihood.errors
    predicted = predicted + shared @ errors.loadings.T
    observed, expected = predicted[0] + [1.0, -0.1, 0.1, 0.0, 0.05], 0.0
    for rows in ([0], [1, 2], [3], [4]):
        density = multivariate_normal(observed[rows], errors.covariance[np.ix_(rows, rows)])
        expected += logsumexp(density.logpdf(predicted[:, rows]), b=errors.contamination_prior)
    found, nodes = likelihood.evaluate(batches, shared, observed)
    assert found[0] == pytest.approx(expected)
    assert nodes[0, likelihood.elements.index("Ba"), 0] < 1e-6


def test_a_swamped_element_has_its_natural_ratio(likelihood, prior):
    swamped = np.exp(likelihood.predicted(prior.middle[None])[0, -1])
    assert swamped[3] == pytest.approx(11.25 / 13.82, rel=5e-3)  # IUPAC's Sm-148 and Sm-149
    assert natural_moles_per_gram("Eu155") == natural_moles_per_gram("Cd113m") == 0


def test_ratios_that_share_an_isotope_are_correlated(likelihood):
    covariance = likelihood.errors.covariance
    assert covariance[1, 2] / np.sqrt(covariance[1, 1] * covariance[2, 2]) > 0.3
    assert covariance[0, 1] == 0


def test_factor_analysis_recovers_a_covariance_of_its_own_form():
    rng, groups = np.random.default_rng(1), np.repeat(np.arange(6), 2)
    same, loadings, own = groups[:, None] == groups, rng.normal(size=(12, 2)), rng.random((12, 12))
    covariance = 0.01 * (loadings @ loadings.T + (own @ own.T) * same / 10)
    found, rest = factor_analysis(covariance, same)
    assert found @ found.T + rest == pytest.approx(covariance, abs=2e-4)
    assert not rest[~same].any()


def test_the_gradient_is_that_of_the_density(everything_unknown):
    point = np.random.default_rng(2).normal(size=everything_unknown.dimensions)

    def density(x):
        return everything_unknown.log_likelihood(x[None])[0] - x @ x / 2

    expected = approx_fprime(point, density, 1e-7)
    assert kernel(everything_unknown, point)[1] == pytest.approx(expected, rel=1e-3, abs=1e-4)


def test_the_pymc_model_has_the_same_density(everything_unknown):
    from afterheat.bram.inference.pymc_model import build_model

    problem, model = everything_unknown, build_model(everything_unknown)
    density = model.compile_logp(jacobian=False, mode="FAST_COMPILE")
    gaps = []
    for point in np.random.default_rng(3).normal(size=(3, problem.dimensions)):
        unknowns, shared = np.split(point, [problem.prior.unknowns])
        values = {"unknowns_interval__": norm.logcdf(unknowns) - norm.logsf(unknowns)}
        values |= {"shared": shared} if shared.size else {}
        gaps.append(density(values) - kernel(problem, point)[0] - unknowns @ unknowns / 2)
    assert np.ptp(gaps) < 1e-7


def test_the_order_of_batches_and_their_common_size_do_not_matter(likelihood, prior):
    shuffled = replace(prior, low=prior.low[::-1], high=prior.high[::-1]).with_range(MIXING, 3, 3)
    first, second = (likelihood.clean_ratios(p.middle[None]) for p in (prior, shuffled))
    assert first == pytest.approx(second)
