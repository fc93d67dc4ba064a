import numpy as np
import pytest
from scipy.special import logsumexp

from afterheat.bram import weights
from afterheat.bram.consistency import (
    UNDERSTATEMENTS,
    ConsistencyTest,
    Sensitivity,
    covering_quantiles,
)
from afterheat.bram.inference.kernels import BURNUP, COOLING, CORE_FRACTION, MIXING, SPREAD
from afterheat.bram.inference.posterior import Problem
from afterheat.bram.inference.priors import Prior, even_prior, misstated_prior
from afterheat.bram.inference.sampling import fit
from afterheat.bram.paper_experiments import burnup_findings, prior_cases
from afterheat.bram.plutonium import summary
from afterheat.bram.verification import Finding, Verdict, weighted_posteriors
from tests.bram.conftest import toy_grams


@pytest.fixture(scope="module")
def observed(likelihood, prior):
    return likelihood.clean_ratios(prior.middle[None])[0]


@pytest.fixture(scope="module")
def account(fuel):
    return fuel.account(50.0, seed=0)


@pytest.fixture(scope="module")
def finding_of(likelihood, prior, surrogate, settings):
    def find(observed, factor=1.0, settings=settings):
        stated = misstated_prior(prior, factor)
        test = ConsistencyTest(stated, likelihood, surrogate.domain, settings.consistency, 0)
        return Finding(test, observed, settings, 0)

    return find


@pytest.fixture(scope="module")
def by_brute_force(likelihood, prior, observed, settings):
    """A posterior, and prior draws with their log likelihoods to check it against."""
    problem = Problem(prior, likelihood, observed + np.array([0.1, 0.2, 0.1, 0.15, -0.1]))
    points = np.random.default_rng(0).normal(size=(8000, problem.dimensions))
    return fit(problem, settings.sampler, 0), points, problem.log_likelihood(points)


def test_the_chains_agree_with_importance_sampling(by_brute_force):
    posterior, points, values = by_brute_force
    expected = np.exp(values - logsumexp(values)) @ points
    assert posterior.converged and np.abs(expected).max() > 0.4
    assert posterior.points.mean(axis=0) == pytest.approx(expected, abs=0.17)


def test_the_evidence_is_the_prior_mean_of_the_likelihood(by_brute_force):
    posterior, _, values = by_brute_force
    expected = logsumexp(values) - np.log(len(values))
    assert weights.log_evidence(posterior, 0) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("threshold", [np.inf, -np.inf], ids=["smoothed", "refitted"])
def test_leave_one_out_is_a_ratio_of_evidences(by_brute_force, settings, monkeypatch, threshold):
    posterior, points, values = by_brute_force
    monkeypatch.setattr(weights, "HIGH_PARETO_K", threshold)
    loo = weights.leave_one_out(posterior, settings.sampler, 0)
    others = [logsumexp(posterior.problem.without(i).log_likelihood(points)) for i in range(5)]
    assert loo.log_density == pytest.approx(logsumexp(values) - others, abs=0.2)
    assert loo.refits == (5 if threshold < 0 else 0)


def test_the_papers_weight_is_the_share_of_ratios_that_favour_a_history():
    def scores(values):
        return weights.LeaveOneOut(np.array(values, float), np.zeros(8), True)

    found = weights.loo_weights({"a": scores([3] * 5 + [-0.1] * 3), "b": scores([0] * 8)})
    assert found == {"a": 5 / 8, "b": 3 / 8}
    assert weights.loo_weights({"a": scores([1] * 8), "b": scores([1] * 8)})["a"] == 0.5


def test_the_evidence_gives_posterior_probabilities():
    assert weights.evidence_weights({"a": np.log(3), "b": 0.0})["a"] == pytest.approx(0.75)


@pytest.fixture(scope="module")
def honest(likelihood, prior, surrogate, settings):
    many = settings.consistency.model_copy(update={"honest_simulations": 2000, "prior_points": 128})
    return ConsistencyTest(prior, likelihood, surrogate.domain, many, 0)


def test_false_alarms_keep_to_their_rate_at_every_vertex_and_reach_it_at_one(honest, prior):
    rng = np.random.default_rng(1)
    vertices = prior.at(np.vstack([prior.corners, rng.random((8, prior.unknowns)) < 0.5]))
    samples = honest.likelihood.simulate(np.repeat(vertices, 800, axis=0), rng)
    rates = (honest.p_values(samples) <= 0.05).reshape(len(vertices), -1).mean(axis=1)
    assert 0.03 < rates.max() < 0.075


def test_false_alarms_keep_to_their_rate_with_every_parameter_unknown(honest, prior):
    loose = prior.with_range(CORE_FRACTION, 0.3, 1).with_range(MIXING, 0.5, 2)
    test = ConsistencyTest(loose, honest.likelihood, honest.domain, honest.settings, 0)
    rng = np.random.default_rng(1)
    pool, chosen = covering_quantiles(loose, honest.likelihood, 20, seed=1)
    vertices = loose.at(pool[chosen[:20]])
    samples = honest.likelihood.simulate(np.repeat(vertices, 600, axis=0), rng)
    assert (test.p_values(samples) <= 0.05).reshape(20, -1).mean(axis=1).max() < 0.08


def test_a_false_spread_does_not_confine_the_total(honest, account, prior, settings):
    truth, even = prior.with_range(SPREAD, 0.75, 0.75).middle[None], even_prior(prior)
    test = ConsistencyTest(even, honest.likelihood, honest.domain, settings.consistency, 0)
    finding = Finding(test, honest.likelihood.clean_ratios(truth)[0], settings, 0)
    _, lower, upper = finding.total(
        account, weighted_posteriors({"declared": finding}).values()
    ).values()
    assert finding.rejected and lower < account.nominal(truth)[0] < upper


def test_halved_burnups_are_found_in_an_uneven_core(finding_of, likelihood, prior, observed):
    truth, rng = prior.with_range(SPREAD, 0.45, 0.45), np.random.default_rng(1)
    samples = likelihood.simulate(truth.at(rng.random((500, truth.unknowns))), rng)
    assert np.mean(finding_of(observed, 0.5).test.p_values(samples) <= 0.05) > 0.9


def test_a_declaration_of_exact_values_is_tested_at_its_rate(
    likelihood, prior, surrogate, settings
):
    exact, rng = (
        Prior(prior.middle, prior.middle + np.eye(6)[COOLING] / 365),
        np.random.default_rng(1),
    )
    test = ConsistencyTest(exact, likelihood, surrogate.domain, settings.consistency, 0)
    samples = likelihood.simulate(exact.at(np.zeros((2000, 5))), rng)
    assert np.mean(test.p_values(samples) <= 0.05) == pytest.approx(0.05, abs=0.025)


@pytest.mark.parametrize(("end", "spread"), [("low", 0.75), ("high", 0.0)])
def test_the_plutonium_is_covered_with_every_burnup_at_one_end(honest, account, prior, end, spread):
    truth, rng = prior.middle, np.random.default_rng(2)
    truth[:, BURNUP], truth[:, SPREAD] = getattr(prior, end)[:, BURNUP], spread
    errors, covered = honest.likelihood.errors, []
    for shared in rng.normal(size=(100, 3)):
        own = rng.multivariate_normal(np.zeros(5), errors.covariance)
        sample = honest.likelihood.clean_ratios(truth[None])[0] + errors.loadings @ shared + own
        error = errors.plutonium_loadings @ shared + rng.normal(0, errors.plutonium_sd)
        lower, upper = account.bounds(honest, sample)
        covered.append(lower < account.nominal(truth[None])[0] * np.exp(error) < upper)
    assert np.mean(covered) > 0.9


def test_the_smallest_detectable_size_is_beyond_the_last_miss():
    power = dict.fromkeys(UNDERSTATEMENTS, 1.0) | {-0.1: 0.96, -0.15: 0.9}
    assert Sensitivity(power, 0).smallest(UNDERSTATEMENTS, 0.95) == pytest.approx(0.175)
    assert Sensitivity(power | {-0.75: 0.5}, 0).smallest(UNDERSTATEMENTS, 0.95) == np.inf


def test_plutonium_counts_the_fuel_discharged_and_not_its_mixing(account, prior):
    batches = even_prior(prior).middle
    batches[0, CORE_FRACTION], batches[1, MIXING] = 0.5, 3.0
    expected = 50 * batches[:, CORE_FRACTION] @ toy_grams(batches[:, BURNUP], 0)["Pu"] / 1000
    assert account.nominal(batches[None])[0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("factor", "verdict"), [(1.0, Verdict.CONSISTENT), (0.5, Verdict.INCONSISTENT)]
)
def test_the_total_covers_the_truth_whatever_is_declared(
    finding_of, observed, account, prior, factor, verdict
):
    finding = finding_of(observed, factor)
    total = summary(account.posterior(weighted_posteriors({"declared": finding}).values()), "kg")
    assert finding.verdict is verdict
    assert total["kg_lower"] < account.nominal(prior.middle[None])[0] < total["kg_upper"]


def test_a_swamped_sample_neither_accuses_nor_confirms(finding_of, likelihood, prior):
    finding = finding_of(likelihood.predicted(prior.middle[None])[0, -1])
    assert finding.verdict is Verdict.UNINFORMATIVE
    assert finding.basis is finding.wide


def test_ratios_that_no_burnup_explains_give_no_total(finding_of, observed):
    finding = finding_of(observed + np.array([-4.0, 0, 2, 0, -3]))
    assert finding.rejected
    assert weighted_posteriors({"declared": finding}) == {}


def test_chains_that_did_not_converge_give_no_verdict(finding_of, observed, settings):
    short = settings.sampler.model_copy(update={"tune": 10, "draws": 20, "attempts": 1})
    finding = finding_of(observed, settings=settings.model_copy(update={"sampler": short}))
    assert finding.verdict is Verdict.NOT_CONVERGED
    assert weighted_posteriors({"declared": finding}) == {}


def test_wrong_priors_pile_up_at_their_bound(likelihood_of, prior, surrogate, settings):
    papers = likelihood_of(likelihood="paper")
    cases = prior_cases(even_prior(prior), papers, surrogate.domain, settings, 0)
    assert (burnup_findings(cases)["Share in the lowest quarter of a wrong range"] > 0.5).all()
