import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp, ortho_group

from eigenspike import limits
from eigenspike.linalg.haar import Diagonal, LazyHaar, Rotated


@given(st.integers(1, 45), st.lists(st.booleans(), max_size=50), st.integers(0, 99))
def test_every_answer_comes_from_one_orthogonal_matrix(n, transposes, seed):
    rng, haar = np.random.default_rng(seed), LazyHaar(n, seed)
    # Each question is nearly the one before, which is where orthogonality is lost.
    questions = np.cumsum(rng.normal(size=(len(transposes), n)) * 0.3 ** np.arange(len(transposes))[:, None], axis=0)
    answers = [(haar.apply_transpose if back else haar.apply)(x) for back, x in zip(transposes, questions, strict=True)]
    matrix = haar.apply(np.eye(n))
    np.testing.assert_allclose(matrix.T @ matrix, np.eye(n), atol=1e-12)
    for back, question, answer in zip(transposes, questions, answers, strict=True):
        np.testing.assert_allclose(answer, (matrix.T if back else matrix) @ question, atol=1e-8)


def test_adaptive_products_have_the_law_of_a_dense_haar_matrix():
    eigenvalues, rng = np.array([-1.0, 0.0, 0.5, 2.0, 3.0, 3.5]), np.random.default_rng(0)

    def experiment(noise):
        return (noise @ np.sign(noise @ np.tanh(noise @ np.ones(6))))[0]

    lazy = [experiment(Rotated(Diagonal(eigenvalues), LazyHaar(6, rng))) for _ in range(1500)]
    dense = [experiment(rotation * eigenvalues @ rotation.T) for rotation in ortho_group.rvs(6, 1500, rng)]
    assert ks_2samp(lazy, dense).pvalue > 0.001


def test_known_pairs_are_kept():
    inputs, images = ortho_group.rvs(8, 2, random_state=0)[:, :, :3]
    matrix = LazyHaar(8, 0, known=(inputs, images)).apply(np.eye(8))
    np.testing.assert_allclose(matrix @ inputs, images, atol=1e-12)


def test_a_repeated_question_draws_nothing():
    first, second, (x, y) = LazyHaar(9, 0), LazyHaar(9, 0), np.eye(9)[:2]
    first.apply(np.column_stack([x, 2 * x, 0 * x]))
    second.apply(x)
    np.testing.assert_array_equal(first.apply(y), second.apply(y))


def test_storage_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "memory_allowed", lambda: 1e8)
    with pytest.raises(ValueError, match="smaller n"):
        LazyHaar(10**6).apply(np.ones(10**6))
