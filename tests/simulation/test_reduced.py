"""Each reduced matrix against LAPACK on that same matrix, made dense."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenspike.simulation.band import Band
from eigenspike.simulation.secular import SpikedDiagonal

POLES = {
    "distinct": lambda n, rng: rng.uniform(-2, 2, n),
    "two atoms": lambda n, rng: rng.choice([-1.0, 1.0], n),
    "small ties": lambda n, rng: rng.choice(np.linspace(-3, 0, n // 2 + 1), n),
    "one atom": lambda n, rng: np.zeros(n),
}


@st.composite
def reduced(draw, kinds=(*POLES, "band")):
    strengths = draw(st.lists(st.sampled_from([-3, -0.4, 0, 1e-9, 0.3, 1, 2, 50]), min_size=1, max_size=4))
    n, kind = draw(st.sampled_from([5, 6, 20, 150])), draw(st.sampled_from(kinds))
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    mixing = np.eye(len(strengths)) + draw(st.sampled_from([0, 0.3])) * rng.normal(size=(len(strengths),) * 2)
    core = (mixing * strengths) @ mixing.T
    return Band.draw(0.5, 2, core, n, rng) if kind == "band" else SpikedDiagonal.draw(POLES[kind](n, rng), core, rng)


@settings(max_examples=80)
@given(reduced(), st.integers(0, 3), st.integers(0, 2))
def test_extreme_eigenpairs_are_those_of_the_dense_matrix(matrix, top, bottom):
    dense = matrix @ np.eye(matrix.n)
    exact = np.linalg.eigvalsh(dense)
    values, vectors = matrix.extreme_eigenpairs(top, bottom)
    np.testing.assert_allclose(values, [*exact[::-1][:top], *exact[:bottom]], atol=1e-11)
    np.testing.assert_allclose(dense @ vectors, vectors * values, atol=1e-6)
    np.testing.assert_allclose(vectors[:, :top].T @ vectors[:, :top], np.eye(top), atol=1e-5)


@settings(max_examples=50)
@given(reduced())
def test_the_resolvent_is_that_of_the_dense_matrix_on_every_branch(matrix):
    values, vectors = np.linalg.eigh(matrix @ np.eye(matrix.n))
    points = values[-1] + np.array([0.013, 0.02j, -0.5 + 0.01j, -7 + 2j, 40j])
    reciprocals, loadings = 1 / (points[:, None] - values), matrix.frame.T @ vectors
    found = matrix.resolvent(points)
    np.testing.assert_allclose(found.log_determinant, -np.log(reciprocals).sum(axis=1), atol=1e-8)
    np.testing.assert_allclose(found.trace, reciprocals.sum(axis=1), rtol=1e-7)
    np.testing.assert_allclose(found.square_trace, (reciprocals**2).sum(axis=1), rtol=1e-6)
    np.testing.assert_allclose(found.on_frame, (loadings * reciprocals[:, None]) @ loadings.T, atol=1e-7)


@settings(max_examples=50)
@given(reduced(kinds=tuple(POLES)))
def test_diagonalising_keeps_the_spectrum_and_the_frames_place_in_it(matrix):
    dense = matrix @ np.eye(matrix.n)
    values, frame = matrix.diagonalised()
    np.testing.assert_allclose(np.sort(values), np.linalg.eigvalsh(dense), atol=1e-10)
    shifted = np.linalg.inv(dense - 0.1j * np.eye(matrix.n))
    np.testing.assert_allclose((frame.T / (values - 0.1j)) @ frame, matrix.frame.T @ shifted @ matrix.frame, atol=1e-7)


@pytest.mark.parametrize("rank", [1, 3])
def test_a_leading_section_of_a_long_band_has_its_edge_eigenvalues(rank):
    band = Band.draw(0, 1, 0.5 * np.eye(rank), 2000, np.random.default_rng(rank))
    values, vectors = band.top_eigenpairs(3)
    assert not vectors[-1].any()
    np.testing.assert_allclose(values, band.eigenvalues()[:-4:-1], atol=1e-12)
