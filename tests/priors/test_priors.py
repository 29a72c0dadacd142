import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.stats import multivariate_normal, norm

from eigenspike.priors import Discrete, Gaussian, Prior, Rademacher, Sparse, Spherical
from eigenspike.priors.channel import Mixture, divergence_free

PRIORS = [Spherical(), Gaussian(), Rademacher(), Sparse(0.05), Sparse(1), Discrete([-1, 0, 3], [0.6, 0.2, 0.2])]


@pytest.mark.parametrize("prior", PRIORS, ids=repr)
def test_columns_have_norm_about_one(prior):
    columns = prior.sample(40_000, 2, 0)
    assert columns.shape == (40_000, 2)
    # The widest case, 5% sparse, has a squared norm of deviation √(19/n) = 0.022.
    np.testing.assert_allclose(columns.T @ columns, np.eye(2), atol=0.09)


def test_spherical_frames_are_orthonormal_and_have_no_favourite_sign():
    frames = np.array([Spherical().sample(4, 3, seed) for seed in range(400)])
    np.testing.assert_allclose(frames.mT @ frames, np.broadcast_to(np.eye(3), (400, 3, 3)), atol=1e-12)
    assert np.abs(frames.mean(axis=0)).max() < 4 * 0.5 / np.sqrt(400)


def test_gaussian_columns_are_orthogonal_with_chi_squared_norms():
    grams = np.array([(columns := Gaussian().sample(6, 3, seed)).T @ columns for seed in range(1000)])
    assert np.abs(grams[:, 0, 1:]).max() < 1e-12
    assert 6 * grams[:, 2, 2].mean() == pytest.approx(4, abs=4 * np.sqrt(8 / 1000))


@given(st.sampled_from(PRIORS), st.floats(0, 300))
def test_closed_forms_agree_with_the_mixture(prior, precision):
    field = np.linspace(-1, 1, 41) * (5 + 6 * precision)
    np.testing.assert_allclose(prior.denoise(field, precision), Prior.denoise(prior, field, precision), atol=1e-9)


@given(st.sampled_from(PRIORS), st.floats(0, 10))
def test_the_posterior_variance_is_the_slope_of_the_mean(prior, precision):
    field = np.linspace(-8, 8, 33)
    above, below = (prior.denoise(field + shift, precision)[0] for shift in (1e-5, -1e-5))
    np.testing.assert_allclose(prior.denoise(field, precision)[1], (above - below) / 2e-5, atol=1e-6)


@pytest.mark.parametrize("snr", [0.01, 1, 4, 30])
def test_mmse_matches_adaptive_integration(snr):
    values, masses = np.array([-1, 0, 1]) / np.sqrt(0.1), np.array([0.05, 0.9, 0.05])

    def explained(y):
        joint = masses * norm.pdf(y, np.sqrt(snr) * values)
        return (joint @ values) ** 2 / joint.sum()

    reach = np.sqrt(snr) * values[-1] + 10
    assert Sparse(0.1).mmse(snr) == pytest.approx(1 - quad(explained, -reach, reach, limit=200)[0], abs=1e-8)


def test_a_joint_posterior_matches_gaussian_conditioning():
    rng = np.random.default_rng(0)
    masses, means = np.array([0.3, 0.7]), rng.normal(size=(2, 2))
    variances = np.array([[[1.0, 0.4], [0.4, 0.5]], np.zeros((2, 2))])
    noise, observed = np.array([[0.6, -0.2], [-0.2, 0.9]]), rng.normal(size=(5, 2))
    precision = np.linalg.inv(noise)

    def conditioned(y):
        parts = list(zip(means, variances, strict=True))
        joint = masses * [multivariate_normal.pdf(y, mean, variance + noise) for mean, variance in parts]
        shrunk = [mean + variance @ np.linalg.solve(variance + noise, y - mean) for mean, variance in parts]
        return joint @ shrunk / joint.sum(), joint.sum()

    posterior = Mixture(masses, means, variances).posterior(observed @ precision, precision)
    np.testing.assert_allclose(posterior.mean, [conditioned(y)[0] for y in observed])
    ratios = [conditioned(y)[1] / multivariate_normal.pdf(y, cov=noise) for y in observed]
    np.testing.assert_allclose(posterior.log_evidence, np.log(ratios))
    slopes = [[(conditioned(y + h)[0] - conditioned(y - h)[0]) / 2e-5 for h in 1e-5 * noise] for y in observed]
    np.testing.assert_allclose(posterior.mean_covariance, np.mean(slopes, axis=0), atol=1e-8)


def test_a_linear_denoiser_has_no_divergence_free_part():
    observed, jacobian = np.random.default_rng(0).normal(size=(9, 2)), np.array([[1.0, 2.0], [3.0, 4.0]])
    denoised = np.array([jacobian @ row for row in observed])
    np.testing.assert_allclose(divergence_free(observed, denoised, jacobian), 0, atol=1e-12)


def test_discrete_values_are_rescaled_but_not_centred():
    prior = Discrete([0, 7], [0.75, 0.25])
    assert set(np.round(10 * prior.sample(100, 1, 0).ravel(), 9)) == {0, 2}
    assert (prior.mean, prior.is_symmetric) == (0.5, False)
    assert Discrete([3, -3, 0], [0.2, 0.2, 0.6]).is_symmetric


def test_priors_are_values():
    assert len({*PRIORS, *pickle.loads(pickle.dumps(PRIORS))}) == len(PRIORS)
    assert Discrete(np.array([1, -1]), [0.5, 0.5]) == Discrete((1.0, -1.0), (0.5, 0.5))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Sparse(0), "share of non-zero"),
        (lambda: Sparse(float("nan")), "share of non-zero"),
        (lambda: Sparse("0.1"), "share of non-zero"),
        (lambda: Discrete([1, 2], [1]), "same length"),
        (lambda: Discrete([1, 2], [0.5, 0.6]), "sum to 1"),
        (lambda: Discrete([0, 2], [1, 0]), "must not be 0"),
        (lambda: Spherical().sample(2, 3), "do not fit"),
    ],
)
def test_an_impossible_prior_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
