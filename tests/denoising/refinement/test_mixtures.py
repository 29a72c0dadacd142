import numpy as np
import pytest
from scipy.stats import norm

from eigenspike.denoising.refinement.mixtures import fit_mixture


def test_a_spike_and_a_slab_are_seen_through_the_noise():
    rng = np.random.default_rng(0)
    truth = 3 * rng.standard_normal(20_000) * (rng.random(20_000) < 0.1)
    observed = truth + 0.4 * rng.standard_normal(20_000)
    prior, _ = fit_mixture(observed[:, None], np.array([[0.16]]), 7, rng)
    learned = prior.posterior(observed[:, None] / 0.16, np.array([[1 / 0.16]])).mean.ravel()
    slab, spike = 0.1 * norm.pdf(observed, scale=9.16**0.5), 0.9 * norm.pdf(observed, scale=0.4)
    best = slab / (slab + spike) * 9 / 9.16 * observed
    # The slab may come out as several parts. Linear shrinkage has three times the error.
    assert np.mean((learned - truth) ** 2) < 1.1 * np.mean((best - truth) ** 2)
    assert prior.masses.max() == pytest.approx(0.9, abs=0.025)


def test_unequal_clusters_are_found_as_atoms_through_correlated_noise():
    rng = np.random.default_rng(0)
    centres, masses = np.array([[3, 3], [-2, 1], [0, -1.5], [1, 0.5]]), [0.02, 0.18, 0.3, 0.5]
    noise = np.array([[0.1, 0.06], [0.06, 0.2]])
    observed = rng.choice(centres, 1500, p=masses) + rng.multivariate_normal([0, 0], noise, 1500)
    prior, _ = fit_mixture(observed, noise, 12, rng)
    # The smallest cluster's 30 points place it within 0.08.
    assert prior.means[np.argsort(prior.masses)] == pytest.approx(centres, abs=0.25)
    assert not prior.variances.any()


def test_a_gaussian_is_one_part_with_the_noise_taken_off():
    rng = np.random.default_rng(0)
    observed = rng.normal(2, np.sqrt(1.5), (5000, 1))
    prior, _ = fit_mixture(observed, np.array([[0.5]]), 7, rng)
    assert (prior.means.item(), prior.variances.item()) == pytest.approx((observed.mean(), observed.var() - 0.5))
