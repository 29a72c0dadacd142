import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.linalg import aslinearoperator
from spiked import goe

from eigenspike.linalg.checks import precision, probe, survey_checked
from eigenspike.linalg.matrices import as_operator, as_stored, fast_operator
from eigenspike.linalg.operator import LowRank
from eigenspike.linalg.scaled import Scaled, balance
from eigenspike.linalg.stored import LAPACK_ROWS, Dense, Triangle

LARGE = LAPACK_ROWS + 3


@pytest.fixture(scope="module")
def large():
    return goe(LARGE, np.random.default_rng(0))


FORMS = {
    "array": lambda matrix: matrix,
    "fortran": np.asfortranarray,
    "strided": lambda matrix: np.repeat(matrix, 2, axis=1)[:, ::2],
    "float32": lambda matrix: matrix.astype(np.float32),
    "big-endian": lambda matrix: matrix.astype(">f8"),
    "frame": pd.DataFrame,
    "sparse": scipy.sparse.coo_matrix,
    "triangle": lambda matrix: Triangle(matrix[np.tril_indices(len(matrix))].astype(np.float32)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_matrix_has_its_products_entries_and_survey(large, form):
    stored, block = as_stored(FORMS[form](large)), np.random.default_rng(1).standard_normal((LARGE, 3))
    survey = survey_checked(stored)
    np.testing.assert_allclose(stored @ block, large @ block, atol=1e-5)
    np.testing.assert_allclose(stored @ block[:, 0], large @ block[:, 0], atol=1e-5)
    np.testing.assert_allclose(stored.rows(700, 720), large[700:720], atol=1e-8)
    np.testing.assert_allclose(survey.image, large @ probe(LARGE), atol=1e-5)
    np.testing.assert_allclose(survey.row_squares, np.sum(large**2, axis=1), rtol=1e-6)
    assert survey.largest == pytest.approx(np.abs(np.tril(large, -1)).max())


def test_the_packed_matrix_errs_by_no_more_than_it_says(large):
    survey = survey_checked(Dense(large + 1e6 * np.eye(LARGE)))
    block = np.linalg.qr(np.random.default_rng(1).standard_normal((LARGE, 5)))[0]
    errors = np.linalg.norm(survey.quick @ block - large @ block - 1e6 * block, axis=0)
    assert 0 < errors.max() < survey.quick_error < 2e-4


def test_a_loud_matrix_is_not_packed(large):
    loud = large + 1e6 / LARGE
    vector = np.resize([1.0, -1.0], LARGE)
    np.testing.assert_allclose(fast_operator(loud) @ vector, loud @ vector, atol=1e-7)


@pytest.mark.parametrize("n", [5, LARGE])
@pytest.mark.parametrize("unit", [1e-13, 1.0, 1e13])
@pytest.mark.parametrize("form", ["array", "fortran", "float32", "sparse"])
def test_one_asymmetric_entry_is_named_at_any_scale(large, n, unit, form):
    matrix = large[:n, :n] * unit
    matrix[1, n - 2] += 1e-3 * unit
    with pytest.raises(ValueError, match=rf"not symmetric: \[1, {n - 2}\]"):
        as_operator(FORMS[form](matrix))


@pytest.mark.parametrize("n", [40, LARGE])
def test_asymmetry_from_rounding_is_accepted(large, n):
    factor = large[:n, :n].astype(np.float32)
    product = (factor * np.arange(n, dtype=np.float32)) @ factor.T
    assert (product != product.T).any()
    assert as_operator(product).n == as_operator(product.astype(float)).n == n


@pytest.mark.parametrize("n", [5, LARGE])
def test_an_infinite_entry_is_named_by_its_labels(large, n):
    labels = [f"gene{number}" for number in range(n)]
    matrix = pd.DataFrame(large[:n, :n].copy(), labels, labels)
    matrix.iloc[2, 3] = matrix.iloc[3, 2] = -np.inf
    with pytest.raises(ValueError, match=r"\[gene2, gene3\] is infinite"):
        as_operator(matrix)


def test_an_asymmetric_operator_is_refused(large):
    with pytest.raises(ValueError, match="not symmetric"):
        as_operator(aslinearoperator(large + np.eye(LARGE, k=1)))


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (np.ones((3, 4)), "not square.*--samples"),
        (np.ones(3), "not square"),
        (np.ones((0, 0)), "empty"),
        (np.eye(2, dtype=complex), "complex"),
        ([[1, 2], [3]], "equal length"),
        (pd.DataFrame([["a", 1], [1, 2]]), "not all numbers"),
        ("matrix.csv", "es.read"),
        (np.eye(3) * 1e150, "units"),
        (scipy.sparse.coo_array((10**9, 10**9)), "limit"),
    ],
)
def test_what_is_no_matrix_is_refused_with_its_cause(matrix, cause):
    with pytest.raises(ValueError, match=cause):
        as_operator(matrix)


def test_a_frame_with_its_columns_in_another_order_is_aligned(large):
    frame = pd.DataFrame(large[:4, :4], list("abcd"), list("abcd"))
    np.testing.assert_array_equal(as_stored(frame[list("cadb")]).to_dense(), large[:4, :4])


def test_rounding_from_text_or_single_precision_is_noticed(large):
    part = large[:50, :50]
    assert precision(Dense(part)).relative < 1e-15
    assert precision(Dense(part.round(4))).step == pytest.approx(1e-4)
    assert precision(Dense(part.astype(np.float32).astype(float))).relative > 1e-7
    assert precision(Dense(np.char.mod("%.6g", part).astype(float))).relative == pytest.approx(1e-5)


@given(st.integers(2, 30), st.integers(0, 2**32))
def test_a_scaled_matrix_is_the_scaled_submatrix(n, seed):
    rng = np.random.default_rng(seed)
    matrix, fill = goe(n, rng), rng.random(n)
    scaling = (rng.random(n) + 0.1) * np.append(1, rng.random(n - 1) < 0.7)
    expected = ((matrix + np.diag(fill)) * np.outer(scaling, scaling))[np.ix_(scaling > 0, scaling > 0)]
    scaled = Scaled(Dense(matrix), survey_checked(Dense(matrix)), scaling, fill)
    np.testing.assert_allclose(scaled.to_dense(), expected, atol=1e-12)
    np.testing.assert_allclose(scaled @ np.eye(scaled.n), expected, atol=1e-12)
    np.testing.assert_allclose(scaled.diagonal(), expected.diagonal(), atol=1e-12)


def test_balancing_makes_every_row_sum_one(large):
    matrix = large[:200, :200] ** 2 * np.outer(np.arange(200), np.arange(200))
    factors = balance(Dense(matrix), matrix.sum(axis=1))
    assert factors[0] == 0
    np.testing.assert_allclose((factors * (matrix @ factors))[1:], 1, atol=0.02)


@given(st.integers(1, 12), st.integers(0, 4), st.integers(0, 2**32))
def test_a_low_rank_matrix_agrees_with_its_dense_form(n, rank, seed):
    rng = np.random.default_rng(seed)
    first, second = (LowRank(rng.standard_normal((n, rank)), rng.standard_normal(rank)) for _ in range(2))
    dense = first.vectors @ np.diag(first.weights) @ first.vectors.T
    np.testing.assert_allclose(first.to_dense(), dense, atol=1e-12)
    np.testing.assert_array_equal(first.to_dense(), first.to_dense().T)
    assert first.squared_distance(second) == pytest.approx(np.sum((dense - second.to_dense()) ** 2), abs=1e-9)
