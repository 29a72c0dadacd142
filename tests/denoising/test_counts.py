import numpy as np
import pytest
import scipy.sparse
from spiked import block_rates, error, mirrored, rand_index

import eigenspike as es


def graph(rates, rng):
    return mirrored(rng.random(rates.shape) < rates)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_communities_are_found_whatever_the_type(dtype):
    rng = np.random.default_rng(0)
    rates, labels = block_rates(400, 3, 30, 8, rng)
    fit = es.denoise(graph(rates, rng).astype(dtype))
    assert (fit.kind, fit.rank, fit.verdict) == ("counts", 3, "clear")
    assert rand_index(fit.embedding(), labels) > 0.95


def test_the_estimate_is_in_counts_and_an_empty_diagonal_adds_no_component():
    rng = np.random.default_rng(1)
    rates, _ = block_rates(120, 4, 50_000, 5, rng)
    fit = es.denoise(mirrored(rng.poisson(rates)))
    assert fit.rank == 4
    assert error(mirrored(fit.to_dense()), mirrored(rates)) < 1e-3
    assert not fit.cleaned().diagonal().any()


@pytest.mark.parametrize("degree", [4, 20])
def test_uneven_degrees_alone_are_one_component(degree):
    rng = np.random.default_rng(2)
    assert [es.denoise(graph(block_rates(300, 1, degree, 1, rng)[0], rng)).rank for _ in range(5)] == [1] * 5


def test_overdispersed_weights_add_no_component_and_are_reported():
    rng = np.random.default_rng(3)
    rates, _ = block_rates(300, 1, 1000, 1, rng)
    fit = es.denoise(mirrored(rng.poisson(rates * rng.gamma(0.5, 2, rates.shape))))
    assert (fit.rank, fit.verdict) == (1, "overdispersed")


def test_a_large_sparse_graph_with_isolated_nodes_and_separate_parts_stays_sparse(monkeypatch):
    rng = np.random.default_rng(4)
    part = scipy.sparse.csr_array(graph(block_rates(900, 2, 30, 8, rng)[0], rng))
    whole = scipy.sparse.block_diag([part, scipy.sparse.csr_array((3000, 3000)), part, part], format="csr")
    monkeypatch.delattr("eigenspike.linalg.sparse.Sparse.rows")
    fit = es.denoise(whole)
    assert fit.rank == 6
    assert not fit.embedding()[900:3900].any()


def test_negative_entries_are_not_counts():
    with pytest.raises(ValueError, match='kind="additive"'):
        es.denoise(np.array([[0, -1, 3], [-1, 0, 3], [3, 3, 0]]), kind="counts")
