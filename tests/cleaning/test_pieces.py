import covariances as known
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.stats import norm
from spiked import goe

from eigenspike.cleaning import noise_level
from eigenspike.cleaning.blend import least_squares
from eigenspike.cleaning.factors import shrunk_eigenvalues
from eigenspike.cleaning.splits import split_covariance
from eigenspike.cleaning.terms import Matrix, around, dense
from eigenspike.cleaning.weighing import made_safe

NO_PAIRS = np.zeros((2, 0), int)


@given(st.integers(0, 1000), st.integers(1, 6))
def test_the_weights_are_the_best_on_the_simplex(seed, size):
    rng = np.random.default_rng(seed)
    design, target = rng.standard_normal((4, size)) * 10.0 ** rng.integers(-1, 2, size), rng.standard_normal(4)

    def loss(weights):
        return np.sum((design @ weights - target) ** 2)

    ours = least_squares(design.T @ design, design.T @ target)
    total = {"type": "eq", "fun": lambda weights: weights.sum() - 1}
    theirs = minimize(loss, np.full(size, 1 / size), bounds=[(0, 1)] * size, constraints=total).x.clip(0)
    assert ours.min() >= 0
    assert ours.sum() == pytest.approx(1)
    assert loss(ours) <= loss(theirs / theirs.sum()) + 1e-6


@pytest.mark.parametrize("samples", [10, 200])
def test_the_two_parts_of_a_covariance_are_independent_wisharts(samples):
    rng, truth, parts = np.random.default_rng(0), np.array([[2.0, 0.8], [0.8, 1.0]]), []
    for _ in range(800):
        table = known.draw(truth, samples, rng)
        split = next(split_covariance(np.linalg.cholesky(table.T @ table / samples).T, samples, rng))
        parts.append([rows[:, 0] @ rows[:, 1] for rows in (split.fitted, split.held_out)])
    counts = np.array([split.fitted_count, split.held_out_count])
    standard = (np.array(parts) - 0.8 * counts) / np.sqrt((2 + 0.8**2) * counts)
    # Four standard errors of a mean, and of a variance with the kurtosis of two samples.
    np.testing.assert_allclose(standard.mean(axis=0), 0, atol=4 / 800**0.5)
    np.testing.assert_allclose(np.cov(standard.T), np.eye(2), atol=4 * (6 / 800) ** 0.5)


@pytest.mark.parametrize("samples", [60, 119, 120, 121, 500])
def test_shrunk_eigenvalues_are_the_true_variances_along_the_eigenvectors(samples):
    rng, truth = np.random.default_rng(samples), np.diag(np.resize([1.0, 3.0, 10.0], 120))
    for _ in range(4):
        table = known.draw(truth, samples, rng)
        values, vectors = np.linalg.eigh(table.T @ table / samples)
        ratios = shrunk_eigenvalues(values, samples) / np.sum(vectors * (truth @ vectors), axis=0)
        assert 0.4 < ratios.min() < ratios.max() < 2
        assert np.sqrt(np.mean(np.log(ratios) ** 2)) < 0.25  # The true ones scatter by 0.1 themselves.


def test_the_noise_bounds_are_tight_for_noise_and_see_two_levels_beneath_it():
    rng, levels = np.random.default_rng(0), np.resize([1.0, 4.0], 500)
    spectra = map(np.linalg.eigvalsh, (goe(500, rng), np.diag(levels) + goe(500, rng) / 2))
    pure, mixed = (noise_level.spectral_noise(values, multiplicative=False) for values in spectra)
    assert pure == pytest.approx(1, rel=0.06)
    assert 1 / 4 < mixed < 2.5 / 3
    table = rng.standard_normal((500, 2500)) * np.sqrt(levels)[:, None]
    assert 1 / 5 < noise_level.spectral_noise(np.linalg.eigvalsh(np.cov(table)), multiplicative=True) < 2 / 5
    assert noise_level.samples_from_spectrum(*np.linalg.eigh(np.corrcoef(table))) == pytest.approx(2500, rel=0.1)
    assert noise_level.samples_from_residuals(np.corrcoef(table), 1000) == pytest.approx(2500, rel=0.03)


def test_a_family_keeps_all_of_its_correlations_or_none():
    given_ = np.eye(30)
    given_[:3, :3] = [[1, 0.8, 0.8], [0.8, 1, 0.75], [0.8, 0.75, 1]]
    halved = (given_ + np.eye(30)) / 2
    safe = made_safe(halved, Matrix(30, dense(given_)), 60, np.array([[1, 2], [0, 0]]))
    np.testing.assert_allclose(safe, given_, atol=1e-12)


def test_no_direction_gets_far_less_variance_than_the_samples_show():
    blend = np.eye(30)
    blend[:3, :3] = [[1, 0.8, 0.8], [0.8, 1, 0.2], [0.8, 0.2, 1]]
    source = np.where(np.eye(30), 1, 0.7 * (blend != 0))
    assert (
        np.linalg.eigvalsh(blend)[0]
        < 0
        < 0.12
        < np.linalg.eigvalsh(made_safe(blend, Matrix(30, dense(source)), 10, NO_PAIRS))[0]
    )


def test_neighbours_are_summed_on_one_side_of_the_diagonal():
    values = np.random.default_rng(1).random((7, 7))
    values += values.T
    lower, sums = np.pad(np.tril(values, -1), 1), Matrix(7, around(dense(values), 7))
    rows, columns = np.tril_indices(7, -1)
    expected = [lower[i : i + 3, j : j + 3].sum() - values[i, j] for i, j in zip(rows, columns, strict=True)]
    np.testing.assert_allclose(sums.entries(columns, rows), expected)
    np.testing.assert_allclose(sums.to_dense()[rows, columns], expected)


def test_a_loud_factor_keeps_its_size_when_the_bulk_is_shrunk():
    rng = np.random.default_rng(2)
    table = known.draw(np.diag(np.append(np.geomspace(0.3, 3, 199), 100)), 220, rng)
    values = np.linalg.eigvalsh(table.T @ table / 220)
    # It loses twice the bulk's mean times the ratio (Benaych-Georges and Nadakuditi).
    assert shrunk_eigenvalues(values, 220)[-1] == pytest.approx(values[-1] - 2 * values[:-1].sum() / 220, rel=0.003)


def test_a_family_too_large_for_its_samples_is_cleaned_like_the_rest():
    given_ = np.corrcoef(np.random.default_rng(3).standard_normal((12, 14)))
    chain = np.array([np.arange(1, 12), np.arange(11)])
    assert np.linalg.eigvalsh(made_safe(np.eye(12), Matrix(12, dense(given_)), 13, chain))[0] > 0.5


def test_a_correlation_moves_no_further_than_chance_allows():
    given_ = np.eye(30)
    given_[0, 1] = given_[1, 0] = 0.9
    kept = made_safe(np.eye(30), Matrix(30, dense(given_)), 402, NO_PAIRS)[0, 1]
    assert np.arctanh(0.9) - np.arctanh(kept) == pytest.approx(norm.isf(0.01 / 30**2) / 20)
