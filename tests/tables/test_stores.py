"""Every way of holding a table against plain NumPy on the dense array."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from eigenspike.tables import sources
from eigenspike.tables import sparse as sparse_store
from eigenspike.tables.completion import Coverage, imprint_norm
from eigenspike.tables.packed import Packed
from eigenspike.tables.scaled import Gram, Scaled
from eigenspike.tables.sources import ArraySource, Coding, DaskSource, SparseSource
from eigenspike.tables.stores import Copied, Streamed
from eigenspike.tables.survey import survey

STORES = {
    "copied": (lambda table, coding: Copied(ArraySource(table), coding), 1e-12),
    "streamed": (lambda table, coding: Streamed(ArraySource(table), coding, True), 1e-12),
    "packed": (lambda table, coding: Packed(ArraySource(table), coding, np.int16, True), 3e-4),
    "by columns": (lambda table, coding: Packed(ArraySource(np.asfortranarray(table)), coding, np.int16, True), 3e-4),
    "sparse": (lambda table, coding: sparse_store.Sparse(SparseSource(sparse.csr_array(table)), coding), 1e-12),
}


@pytest.fixture(autouse=True, scope="module")
def _small_tiles_and_compiled_sweeps():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "TILE_ENTRIES", 16)
        patch.setattr(sparse_store, "SMALL_ENTRIES", 0)
        yield


def gappy(rng, m, n, share):
    return np.where(rng.random((m, n)) < share, np.nan, rng.uniform(-3, 3, (m, n)) * (rng.random((m, n)) < 0.7))


@pytest.mark.parametrize("name", STORES)
@given(m=st.integers(3, 45), n=st.integers(3, 45), width=st.integers(1, 3), share=st.sampled_from([0, 0.2]))
def test_products_agree_with_the_dense_table(name, m, n, width, share):
    rng, (make, tolerance) = np.random.default_rng([m, n]), STORES[name]
    table, units = gappy(rng, m, n, share), rng.uniform(3, 5, n)
    store, factors = (
        make(table, Coding(np.zeros(n), units)),
        (rng.uniform(-1, 1, (m, width)), rng.uniform(-0.5, 0.5, (n, width))),
    )
    store.fill(factors)
    scales = tuple(rng.uniform(0.5, 2, size) * (np.arange(size) > 0) for size in (m, n))
    residual = np.nan_to_num(table / units - factors[0] @ factors[1].T)
    scaled = Scaled(store, scales, factors)

    def close(found, expected):
        np.testing.assert_allclose(found, expected, atol=10 * tolerance * max(np.abs(expected).max(), 1))

    for axis, (lines, seen) in enumerate([(residual, ~np.isnan(table)), (residual.T, ~np.isnan(table.T))]):
        block = rng.standard_normal((lines.shape[1], width))
        close(scaled.product(axis, block), scales[axis][:, None] * lines * scales[1 - axis] @ block)
        close(scaled.squares[axis], (lines**2 @ scales[1 - axis] ** 2 * scales[axis] ** 2)[1:])
        close(store.seen_product(axis, block), seen @ block)
    kept, gram = (scales[0][:, None] * residual * scales[1])[1:, 1:], Gram(scaled)
    expected = kept.T @ kept if m > n else kept @ kept.T
    close(gram.to_dense(), expected)
    close(gram @ np.eye(gram.n, width), expected @ np.eye(gram.n, width))


@pytest.mark.parametrize("shape", [(50, 7), (7, 50)])
@pytest.mark.parametrize(
    "wrap",
    [
        ArraySource,
        lambda table: SparseSource(sparse.coo_array(table)),
        lambda table: DaskSource(da.from_array(table, 5)),
    ],
)
def test_a_survey_gives_each_columns_range_and_mean(wrap, shape):
    table = gappy(np.random.default_rng(0), *shape, 0.1)
    found = survey(wrap(table))
    np.testing.assert_array_equal([found.lowest, found.highest], [np.nanmin(table, 0), np.nanmax(table, 0)])
    np.testing.assert_allclose(found.means, np.nanmean(table, 0), atol=1e-14)
    assert (found.whole, survey(wrap(np.abs(table).round())).whole) == (False, True)
    np.testing.assert_array_equal(wrap(table).to_dense(), table)


def test_the_imprint_is_the_norm_of_what_gaps_do_to_a_signal():
    rng = np.random.default_rng(0)
    factors, seen = (rng.standard_normal((60, 2)) * [5, 1], rng.standard_normal((40, 2))), np.ones((60, 40), bool)
    seen[:30, :15] = False
    store = Copied(ArraySource(np.where(seen, 0, np.nan)), Coding(np.zeros(40), np.ones(40)))
    coverage = Coverage.of(store, (np.ones(60, bool), np.ones(40, bool)))
    expected = np.linalg.norm((seen - np.outer(*coverage.shares)) * (factors[0] @ factors[1].T), 2)
    assert imprint_norm(store, coverage, (np.ones(60), np.ones(40)), factors) == pytest.approx(expected, rel=0.01)
