"""The sampler against dense Gaussian algebra."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from afterheat.bias.default import hierarchical
from afterheat.bias.default.hierarchical import Design, Prior, Priors

ROWS = 30
_rng = np.random.default_rng(0)
ASSEMBLY = _rng.permutation(np.arange(ROWS) // 2)
DESIGN = Design(
    effects=_rng.normal(size=(ROWS // 2, 4))[ASSEMBLY],
    own_sd=_rng.uniform(0.8, 1.2, (ROWS, 1)),
    noise_sd=_rng.uniform(0.3, 0.6, ROWS),
    assembly=ASSEMBLY,
    reactor_type=np.zeros(ROWS, dtype=int),
    facility=np.zeros(ROWS, dtype=int),
)


def unshared(own, noise):
    same = ASSEMBLY[:, None] == ASSEMBLY
    return same * np.outer(DESIGN.own_sd, DESIGN.own_sd) * own**2 + np.diag(
        (noise * DESIGN.noise_sd) ** 2
    )


def covariance(block, own, noise):
    return block**2 * DESIGN.effects @ DESIGN.effects.T + unshared(own, noise)


BIAS = _rng.multivariate_normal(np.zeros(ROWS), covariance(0.6, 0.7, 1.5))


def priors(spread):
    return Priors([(slice(0, 4), Prior(1.0, spread))], [Prior(1.0, spread)], Prior(1.0, spread))


def posterior(spread):
    return hierarchical.sample(
        DESIGN, BIAS, np.ones((40, ROWS), bool), priors(spread), 200, 0
    ).pooled()


def test_with_fixed_scales_it_is_generalised_least_squares():
    weighted = DESIGN.effects.T @ np.linalg.inv(unshared(1, 1))
    expected = np.linalg.inv(weighted @ DESIGN.effects + np.eye(4))
    draws = posterior(1e-6)
    assert draws.coefficients.mean(axis=0) == pytest.approx(expected @ weighted @ BIAS, abs=0.015)
    assert np.cov(draws.coefficients.T) == pytest.approx(expected, abs=0.008)
    by_assembly = expected @ weighted @ np.eye(ROWS // 2)[ASSEMBLY]
    assert hierarchical.influence(draws, DESIGN, priors(1e-6)) == pytest.approx(
        by_assembly, abs=1e-5
    )


def test_scales_follow_the_posterior_found_by_quadrature():
    axes = np.linspace(-3, 1.5, 16), np.linspace(-2.5, 0.8, 16), np.linspace(-0.4, 1.3, 12)
    grid = np.reshape(np.meshgrid(*axes), (3, -1)).T
    log_density = [
        multivariate_normal.logpdf(BIAS, cov=covariance(*np.exp(at))) - at @ at / 2 for at in grid
    ]
    weight = np.exp(log_density - np.max(log_density))
    mean = np.average(grid, axis=0, weights=weight)
    sd = np.sqrt(np.average((grid - mean) ** 2, axis=0, weights=weight))
    draws = posterior(1.0)
    logs = np.log([draws.block_scale.ravel(), draws.own_scale.ravel(), draws.noise_scale.ravel()])
    assert logs.mean(axis=1) == pytest.approx(mean, abs=0.05)
    assert logs.std(axis=1) == pytest.approx(sd, rel=0.12)


def test_a_chain_is_blind_to_its_held_out_rows():
    held_out = ASSEMBLY == 3
    used = np.array([~held_out, np.ones(ROWS, bool)])
    before, after = (
        hierarchical.sample(DESIGN, bias, used, priors(1.0), 20, 0).coefficients
        for bias in (BIAS, BIAS + 50 * held_out)
    )
    assert np.array_equal(before[:, 0], after[:, 0])
    assert not np.allclose(before[:, 1], after[:, 1])


def test_own_terms_add_in_quadrature():
    split = DESIGN._replace(own_sd=DESIGN.own_sd * [0.6, 0.8])
    fixed = priors(1e-6)
    draws = hierarchical.sample(
        split, BIAS, np.ones((40, ROWS), bool), fixed._replace(own=fixed.own * 2), 100, 0
    ).pooled()
    weighted = DESIGN.effects.T @ np.linalg.inv(unshared(1, 1))
    expected = np.linalg.solve(weighted @ DESIGN.effects + np.eye(4), weighted @ BIAS)
    assert draws.coefficients.mean(axis=0) == pytest.approx(expected, abs=0.02)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(("memory", "apart"), [(0, 0), (0.8, 0), (0.5, 0.5)])
def test_the_diagnostics_are_arvizs(memory, apart):
    import arviz
    from scipy.signal import lfilter

    noise = np.random.default_rng(1).standard_normal((4, 1000))
    chains = lfilter([1], [1, -memory], noise) + apart * np.arange(4)[:, None]
    r_hat, size = hierarchical.diagnostics(chains.T[:, :, None])
    assert r_hat == pytest.approx(arviz.rhat(chains), abs=1e-6)
    expected = min(arviz.ess(chains), arviz.ess(chains, method="quantile", prob=0.95))
    assert size == pytest.approx(expected, rel=0.03)


def test_chains_run_on_until_they_converge():
    def watched(draws):
        return draws.block_scale

    _, found = hierarchical.sample_to_convergence(DESIGN, BIAS, priors(1.0), watched, (4, 50), 0)
    assert found.reached and found.draws > 50
