from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm

from afterheat.bram.errors import factor_analysis
from afterheat.bram.inference.kernels import (
    CORE_FRACTION,
    MIXING,
    SINCE_REPROCESSING,
    log_posterior,
)
from afterheat.bram.inference.likelihood import natural_moles_per_gram
from afterheat.bram.inference.posterior import Problem
from afterheat.bram.ratios import Ratio, mass_number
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
    batches = prior.middle
    batches[0, CORE_FRACTION], batches[3, MIXING] = 0.4, 2.0
    found = np.exp(likelihood.clean_ratios(batches[None])[0])
    assert found == pytest.approx(exact_ratios(batches), rel=2e-3)


def test_americium_stops_growing_at_reprocessing(likelihood_of):
    found = likelihood_of((AMERICIUM,)).clean_ratios(np.array([[[0.5, 30, 1, 1, 28.0]]]))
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
    predicted, errors = likelihood.predicted(batches, shared)[0], likelihood.errors
    observed, expected = predicted[0] + [1.0, -0.1, 0.1, 0.0, 0.05], 0.0
    for rows in ([0], [1, 2], [3], [4]):
        density = multivariate_normal(observed[rows], errors.covariance[np.ix_(rows, rows)])
        expected += logsumexp(density.logpdf(predicted[:, rows]), b=errors.contamination_prior)
    found, nodes = likelihood.evaluate(batches, shared, observed)
    assert found[0] == pytest.approx(expected)
    assert nodes[0, likelihood.elements.index("Ba"), 0] < 1e-6


def test_a_swamped_element_has_its_natural_ratio(likelihood, prior):
    swamped = np.exp(likelihood.predicted(prior.middle[None], np.zeros((1, 3)))[0, -1])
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
