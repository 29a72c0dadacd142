import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from posterior_oracles import importance_sampled_mean
from scipy import integrate

import eigenspike as es
from eigenspike.laws import Quartic, Semicircle, Uniform
from eigenspike.methods.bayes.contour import rank_one_weights
from eigenspike.methods.bayes.sampler import sampled_weights
from eigenspike.methods.overlaps import measured_overlaps
from eigenspike.priors import Gaussian, Spherical

both_priors = pytest.mark.parametrize("prior", [Spherical(), Gaussian()], ids=repr)


@both_priors
@pytest.mark.parametrize("powers", [[1.2], [-1], [1.2, 0.6], [1, 1], [1, -0.7]])
def test_at_n_5_the_estimate_is_within_3_percent_of_importance_sampling(powers, prior):
    # The matrix is quiet enough for draws from the prior to reach the posterior.
    matrix = 0.6 * es.Model([1.5, -1], 2).sample(5, rng=3).matrix
    assumed = es.Model(powers, 1.5, Semicircle(0.2, 1.3), prior)
    expected = importance_sampled_mean(
        matrix, powers, 1.5, prior == Gaussian(), np.random.default_rng(0), 10**5, 0.2, 1.3
    )
    assert np.linalg.norm(es.estimate(matrix, assumed).to_dense() - expected) < 0.03 * np.linalg.norm(expected)


@both_priors
@pytest.mark.parametrize(("n", "strength"), [(2, 3), (7, -2), (200, 0.3), (200, 0.4), (200, 0.5), (200, 2)])
def test_the_contour_gives_eight_digits_where_the_integral_is_elementary(n, strength, prior):
    # With one eigenvalue at 2.5 and the rest at 0, only the cosine sin(φ) with its eigenvector matters.
    angles, masses = np.polynomial.legendre.leggauss(300)
    angles = (angles + 1) * np.pi / 4

    def moments(q):
        exponents = n * (strength * q * 2.5 * np.sin(angles) ** 2 / 2 - (strength * q) ** 2 / 4 - (q - 1) / 2)
        density = masses * np.exp(exponents + (n - 2) * np.log(np.cos(angles) * np.sqrt(q)))
        return np.array([density.sum(), q * density @ np.sin(angles) ** 2])

    total, along = integrate.quad_vec(moments, 0, 12, points=[1, 2])[0] if prior == Gaussian() else moments(1)
    weights = rank_one_weights(np.r_[2.5, np.zeros(n - 1)], es.Model([strength], prior=prior))
    assert weights[0] == pytest.approx(strength * along / total, rel=1e-7)


@given(st.integers(1, 300), st.floats(-12, 12), st.floats(-6, 9), st.sampled_from([1, -1]))
def test_spherical_weights_add_up_to_the_power_at_any_scale(n, log_strength, log_spread, sign):
    eigenvalues = np.sort(np.random.default_rng(n).standard_normal(n)) * 10**log_spread
    weights = rank_one_weights(eigenvalues, es.Model([2 * sign], 100**log_strength))
    assert weights.sum() == pytest.approx(2 * sign, rel=1e-6)
    assert np.all(np.diff(weights) > -1e-9)


@both_priors
@pytest.mark.parametrize("strength", [0.3, 1.1, -2])
def test_the_sampler_meets_the_contour_within_the_error_that_it_reports(strength, prior):
    eigenvalues = np.linalg.eigvalsh(es.Model([1.3]).sample(100, rng=0).matrix)
    assumed = es.Model([strength], prior=prior)
    runs = [sampled_weights(eigenvalues, assumed, np.random.default_rng(seed), 1e-9, 200) for seed in range(12)]
    squared_errors = [np.sum((run.weights - rank_one_weights(eigenvalues, assumed)) ** 2) for run in runs]
    # Twelve runs give the root mean square to about 20%.
    assert 0.5 < np.sqrt(np.mean(squared_errors) / np.mean([run.error**2 for run in runs])) < 1.8


@both_priors
@pytest.mark.parametrize(
    ("truth", "powers"),
    [
        (es.Model([1], 9, Uniform()), [0.7]),
        (es.Model([1, 1], 9), [1, 1]),
        (es.Model([1, 1, -1], 9, Quartic(0)), [1.3, 0.8, -1]),
        (es.Model([1.5, 0.8], 9), [1, 1, 1]),
        (es.Model([1], 4), [0.1]),
    ],
)
def test_the_estimate_approaches_its_prediction(truth, powers, prior):
    assumed, rng = es.Model(powers, 4, prior=prior), np.random.default_rng(0)
    trials = []
    for _ in range(6):
        draw = truth.sample(300, rng)
        estimate = es.estimate(draw.matrix, assumed, rng=rng)
        assert estimate.converged
        overlaps = measured_overlaps(estimate.factors, draw.vectors, truth, assumed)
        trials.append([estimate.factors.squared_distance(draw.factors), *overlaps * (abs(np.array(powers)) > 0.1)])
    p = es.predict(truth, assumed)
    # The allowance is for an overfitted weight, which is still about n^(−1/3)/5 from its limit.
    tolerance = 4 * np.std(trials, axis=0) / np.sqrt(5) + 0.03
    assert np.all(abs(np.mean(trials, axis=0) - [p.mse, *p.overlaps]) < tolerance)


def test_the_overlap_at_rank_one_is_the_square_of_equation_6():
    model = es.Model([1], 1.5)
    draw = model.sample(30, rng=0)
    estimate = es.estimate(draw.matrix, model)
    mean, u = estimate.to_dense(), draw.vectors[:, 0]
    assert measured_overlaps(estimate.factors, draw.vectors, model, model) == pytest.approx(
        [u @ mean @ u / np.linalg.norm(mean)]
    )


def test_sampling_repeats_itself_and_says_when_it_was_cut_short():
    model = es.Model([2, 1, 1], 2)
    matrix = model.sample(60, rng=0).matrix
    first, second = (es.estimate(matrix, model, sweeps=8, tolerance=1e-6) for _ in range(2))
    assert np.array_equal(first.weights, second.weights)
    assert not first.converged
    assert first.monte_carlo_error > 1e-4
    assert first.history["log_likelihood"].shape == (8, 4)


@both_priors
@pytest.mark.parametrize("powers", [[2], [2, 1], [2, 1, 0]])
def test_with_no_assumed_signal_the_estimate_is_the_prior_mean(powers, prior):
    n = 3
    estimate = es.estimate(np.diag([1.0, 2, 3]), es.Model(powers, 0, prior=prior), sweeps=10_000)
    radius = (n - len(powers) + 1) / n if prior == Gaussian() else 1
    np.testing.assert_allclose(estimate.to_dense(), np.eye(n) * sum(powers) * radius / n, atol=0.02)


@both_priors
@pytest.mark.parametrize("powers", [[2], [2, 1, -1], [1, 1]])
def test_a_very_loud_signal_is_recovered(powers, prior):
    model = es.Model(powers, 1e14, prior=prior)
    draw = model.sample(50, rng=0)
    estimate = es.estimate(draw.matrix, model)
    assert estimate.converged
    np.testing.assert_allclose(estimate.to_dense(), draw.signal, atol=1e-6)


@pytest.mark.parametrize(
    ("matrix", "options"),
    [(np.eye(1), {}), (np.triu(np.ones((3, 3))), {}), (np.eye(3), {"sweeps": 1}), (np.eye(3), {"tolerance": 0})],
)
def test_bad_input_is_refused(matrix, options):
    with pytest.raises(ValueError, match=r"(?i)pass|use"):
        es.estimate(matrix, es.Model([1, 1]), **options)
