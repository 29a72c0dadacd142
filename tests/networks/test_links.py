import numpy as np
import pytest
import random_graphs as graphs
import real_matrices
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import eigenspike as es
from eigenspike.networks import walks


def areas(graph, rng):
    rest, rows, columns, truth = graphs.hide_edges(graph, rng)
    scores = es.denoise(rest).entries(rows, columns), graphs.page_rank_scores(rest, rows, columns)
    return [roc_auc_score(truth, each) for each in scores]


@given(st.integers(3, 30), st.floats(0.5, 6), st.sampled_from([0, 10**9]), st.integers(0, 10**6))
def test_walks_are_the_powers_of_the_transition_matrix_by_either_route(n, degree, cost, seed):
    rng = np.random.default_rng(seed)
    graph = graphs.random_graph(n, degree, rng, weights="uniform")
    degrees, (rows, columns) = graph.sum(axis=1), rng.integers(n, size=(2, 40))
    step = graph.toarray() / np.where(degrees > 0, degrees, 1)[:, None]
    powers = np.array([np.linalg.matrix_power(step, length) for length in walks.LENGTHS])
    expected = (powers + powers.mT) / 2 * degrees.sum() / max(np.count_nonzero(degrees), 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(walks, "_SPARSE_COST", cost)
        patch.setattr(walks, "_ENTRIES", 100)
        assert walks.Walks(graph).entries(rows, columns) == pytest.approx(expected[:, rows, columns])
    assert np.array(list(walks.Walks(graph).columns(rows))) == pytest.approx(expected[:, :, rows])
    assert walks.Walks(graph).totals() == pytest.approx(expected.sum(axis=2))


@pytest.mark.parametrize("weights", ["none", "uniform"])
def test_in_a_clustered_graph_links_rank_as_well_as_by_page_rank(weights):
    rng = np.random.default_rng(0)
    graph = graphs.reweighted(graphs.nested(800, 4, 8, rng)[0], lambda a, _: graphs.WEIGHTS[weights](len(a), rng))
    ours, peer = areas(graph, rng)
    assert ours > peer - 0.01 > 0.7


def test_in_a_bipartite_graph_they_rank_better():
    rng = np.random.default_rng(1)
    ours, peer = areas(graphs.planted(500, np.kron([[0, 1], [1, 0]], 1 + 5 * np.eye(2)), 20, rng)[0], rng)
    assert ours > peer + 0.1


def test_the_signs_of_absent_pairs_are_predicted():
    graph = graphs.random_graph(300, 10, np.random.default_rng(2))
    fit = es.denoise(graphs.reweighted(graph, lambda a, b: (-1.0) ** (a + b)))
    assert (np.sign(fit.entries(np.arange(100), np.arange(100, 200))) == 1).all()
    assert (np.sign(fit.entries(np.arange(100), np.arange(101, 201))) == -1).all()


def test_entries_are_those_of_the_cleaned_matrix():
    fit = es.denoise(graphs.nested(200, 2, 6, np.random.default_rng(3))[0])
    assert fit.entries(*np.indices((200, 200))) == pytest.approx(fit.cleaned())


def test_a_large_graph_is_never_made_dense(monkeypatch):
    graph, groups = graphs.planted(30_000, 1 + 30 * np.eye(2), 6, np.random.default_rng(4))
    monkeypatch.delattr("eigenspike.linalg.sparse.Sparse.rows")
    rows, columns = np.arange(500), np.arange(500, 1000)
    scores = es.denoise(graph, refine=False).entries(rows, columns)
    assert roc_auc_score(groups[rows] == groups[columns], scores) > 0.9


def test_coras_links_rank_as_well_as_by_page_rank(data):
    ours, peer = areas(
        scipy.sparse.csr_array(real_matrices.network(data, "cora")[0], dtype=float), np.random.default_rng(5)
    )
    assert ours > max(peer - 0.01, 0.83)
