import numpy as np
import pytest
from scipy.special import logsumexp

from afterheat.bram import weights as comparison
from afterheat.bram.consistency import UNDERSTATEMENTS, ConsistencyTest, Sensitivity
from afterheat.bram.inference.kernels import BURNUP, CORE_FRACTION, MIXING
from afterheat.bram.inference.posterior import Problem
from afterheat.bram.inference.priors import misstated_prior
from afterheat.bram.inference.sampling import fit, stacking_weights
from afterheat.bram.paper_experiments import burnup_findings, prior_cases
from afterheat.bram.plutonium import PlutoniumAccount, summary
from afterheat.bram.verification import Finding, Verdict, weighted_posteriors
from tests.bram.conftest import toy_grams


@pytest.fixture(scope="module")
def observed(likelihood, prior):
    return likelihood.clean_ratios(prior.middle[None])[0]


@pytest.fixture(scope="module")
def account(surrogate):
    return PlutoniumAccount(surrogate, 50.0, seed=0)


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
    assert comparison.log_evidence(posterior, 0) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("threshold", [np.inf, -np.inf], ids=["smoothed", "refitted"])
def test_leave_one_out_is_a_ratio_of_evidences(by_brute_force, settings, monkeypatch, threshold):
    posterior, points, values = by_brute_force
    monkeypatch.setattr(comparison, "HIGH_PARETO_K", threshold)
    loo = comparison.leave_one_out(posterior, settings.sampler, 0)
    others = [logsumexp(posterior.problem.without(i).log_likelihood(points)) for i in range(5)]
    assert loo.log_density == pytest.approx(logsumexp(values) - others, abs=0.2)
    assert loo.refits == (5 if threshold < 0 else 0)


def test_weights_have_their_closed_forms():
    mirrored = {"a": np.array([0.0, -3.0]), "b": np.array([-3.0, 0.0])}
    assert stacking_weights(mirrored) == pytest.approx({"a": 0.5, "b": 0.5}, abs=1e-3)
    assert stacking_weights({"a": np.full(3, -1.0), "b": np.zeros(3)})["b"] > 0.99
    assert comparison.evidence_weights({"a": np.log(3), "b": 0.0})["a"] == pytest.approx(0.75)


def test_false_alarms_keep_to_their_rate_and_false_burnups_are_found(finding_of, prior, observed):
    honest, rng = finding_of(observed).test, np.random.default_rng(1)
    samples = honest.likelihood.simulate(prior.at(rng.random((1000, prior.unknowns))), rng)
    assert 0.02 < np.mean(honest.p_values(samples) <= 0.05) < 0.08
    assert np.mean(finding_of(observed, 0.5).test.p_values(samples) <= 0.05) > 0.9


def test_the_smallest_detectable_size_is_beyond_the_last_miss():
    power = dict.fromkeys(UNDERSTATEMENTS, 1.0) | {-0.1: 0.96, -0.15: 0.9}
    assert Sensitivity(power, 0).smallest(UNDERSTATEMENTS, 0.95) == pytest.approx(0.175)
    assert Sensitivity(power | {-0.75: 0.5}, 0).smallest(UNDERSTATEMENTS, 0.95) == np.inf


def test_plutonium_counts_the_fuel_discharged_and_not_its_mixing(account, prior):
    batches = prior.middle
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
    finding = finding_of(likelihood.predicted(prior.middle[None], np.zeros((1, 3)))[0, -1])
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
    cases = prior_cases(prior, likelihood_of(likelihood="paper"), surrogate.domain, settings, 0)
    assert (burnup_findings(cases)["wrong_share_in_lowest_quarter"] > 0.5).all()


def test_burnups_all_at_one_end_of_their_ranges_keep_to_the_second_p_value(
    finding_of, prior, observed
):
    test, rng = finding_of(observed).test, np.random.default_rng(1)
    lowest = prior.with_range(BURNUP, prior.low[:, BURNUP], prior.low[:, BURNUP])
    samples = test.likelihood.simulate(lowest.at(rng.random((500, lowest.unknowns))), rng)
    assert np.mean(test.p_values(samples) <= 0.05) > 0.15
    assert np.mean(test.p_values_at_range_ends(samples) <= 0.05) < 0.1
    halved = finding_of(observed, 0.5)
    assert halved.p_value <= halved.p_value_at_range_ends < 0.05
