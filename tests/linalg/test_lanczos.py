import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spiked import goe, signal

from eigenspike.linalg.lanczos import Lanczos, extreme_eigenpairs
from eigenspike.linalg.stored import Dense


@given(st.integers(2, 40), st.integers(1, 3), st.integers(1, 25), st.integers(0, 3), st.integers(0, 2**32))
def test_ritz_vectors_are_orthonormal_with_the_residuals_stated(n, width, steps, rank, seed):
    rng = np.random.default_rng(seed)
    matrix = signal(n, [2.0] * min(rank, n), rng) if rank else goe(n, rng)
    run = Lanczos(Dense(matrix), rng.standard_normal((n, min(width, n))), rng)
    run.advance(steps)
    ritz = run.ritz()
    vectors = run.vectors(ritz, slice(None))
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(run.size), atol=1e-10)
    residuals = np.linalg.norm(matrix @ vectors - vectors * ritz.values, axis=0)
    np.testing.assert_allclose(ritz.residuals, residuals, atol=1e-9)


def test_the_quadrature_has_the_moments_of_the_start():
    rng = np.random.default_rng(0)
    matrix, start = goe(200, rng), rng.standard_normal(200)
    run = Lanczos(Dense(matrix), start, rng)
    run.advance(5)
    ritz = run.ritz()
    for power in range(10):
        exact = start @ np.linalg.matrix_power(matrix, power) @ start / (start @ start)
        assert ritz.masses @ ritz.values**power == pytest.approx(exact, abs=1e-9)


def test_extreme_eigenpairs_are_lapacks_even_when_tied():
    rng = np.random.default_rng(0)
    matrix = np.kron(np.eye(5), goe(80, rng) + signal(80, [4.0, -3.0], rng))
    values, vectors = extreme_eigenpairs(Dense(matrix), 5, 2, rng)
    exact = np.linalg.eigvalsh(matrix)
    np.testing.assert_allclose(values, [*exact[:-6:-1], *exact[:2]], atol=1e-8)
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=1e-5)
