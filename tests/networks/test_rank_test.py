import networkx as nx
import numpy as np
import pytest
import random_graphs as graphs
import real_matrices
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from spiked import error, mirrored, rand_index

import eigenspike as es
from eigenspike.linalg.sparse import Sparse
from eigenspike.networks import bethe, edges, null, outliers


def rank(graph, **options):
    return es.denoise(graph, refine=False, **options).rank


def two_groups(n, degree, ratio, rng):
    return graphs.planted(n, graphs.above_threshold(2, degree, ratio), degree, rng)


def test_eigenvalues_above_one_are_the_printed_hessians_negative_ones():
    matrix = nx.to_numpy_array(nx.ring_of_cliques(5, 4)) + nx.to_numpy_array(nx.cycle_graph(20)) > 0
    degrees, network = matrix.sum(axis=1), edges.Network.of(matrix)
    r = ((degrees - 1) @ matrix @ (degrees - 1) / degrees.sum()) ** 0.25
    assert bethe.bethe(network).scaling == pytest.approx(np.sqrt(r / (r * r - 1 + degrees)))
    scaled = edges.scaled(network.tamed, bethe.bethe(network).scaling).toarray()
    hessian = np.diag(r * r - 1 + degrees) - r * matrix
    assert np.sum(np.linalg.eigvalsh(scaled) > 1) == np.sum(np.linalg.eigvalsh(hessian) < 0) > 1


@pytest.mark.parametrize("weights", graphs.WEIGHTS)
def test_a_random_graph_has_nothing_beyond_its_degrees(weights):
    rng, alarms = np.random.default_rng(0), 0
    for activity in graphs.ACTIVITIES:
        for n, degree in ((100, 2), (150, 5), (120, 25), (600, 2)):
            alarms += rank(graphs.random_graph(n, degree, rng, activity, weights)) > (weights not in graphs.SIGNED)
    assert alarms <= 2  # At 1% of 24, three come once in 600 times.


def test_a_dozen_nodes_raise_no_more_false_alarms():
    rng = np.random.default_rng(17)
    assert sum(rank(mirrored(rng.random((11, 11)) < 0.3)) > 1 for _ in range(200)) <= 5


def test_hubs_that_cannot_share_all_the_edges_their_degrees_imply_make_no_component():
    rng = np.random.default_rng(1)
    assert [rank(graphs.random_graph(300, 40, rng, "two classes")) for _ in range(3)] == [1] * 3


def test_two_groups_are_found_at_mean_degree_three():
    graph, groups = two_groups(4000, 3, 1.3, np.random.default_rng(2))
    fit = es.denoise(graph, refine=False)
    assert (fit.rank, fit.verdict) == (2, "clear")
    assert rand_index(fit.embedding(), groups) > 0.3


def test_hubs_joined_to_half_the_nodes_do_not_hide_the_groups():
    rng = np.random.default_rng(3)
    graph = two_groups(1500, 5, 1.5, rng)[0]
    assert rank(graph.maximum(graphs.from_pairs(1500, rng.integers(4, size=4000), rng.integers(1500, size=4000)))) == 2


def test_a_dense_part_does_not_hide_a_sparse_one():
    rng = np.random.default_rng(4)
    assert rank(scipy.sparse.block_diag([graphs.random_graph(500, 60, rng), two_groups(1500, 4, 1.5, rng)[0]])) == 3


def test_heavy_tailed_weights_do_not_hide_the_groups():
    rng = np.random.default_rng(5)
    graph, groups = two_groups(1000, 8, 1.7, rng)
    fit = es.denoise(graphs.reweighted(graph, lambda a, _: rng.lognormal(0, 3, len(a))), refine=False)
    assert rand_index(fit.embedding(), groups) > 0.5


def test_groups_that_lie_only_in_the_weights_or_the_signs_are_found():
    graph = graphs.random_graph(600, 20, np.random.default_rng(6))
    assert rank(graphs.reweighted(graph, lambda a, b: np.where(a % 2 == b % 2, 2.5, 0.7))) == 2
    assert rank(graphs.reweighted(graph, lambda a, b: np.where(a % 2 == b % 2, 1.0, -1.0))) == 1


def test_nodes_whose_edges_are_all_heavy_keep_their_scale_in_the_signal():
    rng = np.random.default_rng(7)
    sizes, graph = rng.lognormal(0, 1, 400), graphs.random_graph(400, 60, rng)
    fit = es.denoise(graphs.reweighted(graph, lambda a, b: sizes[a] * sizes[b]), refine=False)
    assert error(fit.to_dense(), np.outer(sizes, sizes) * graph.nnz / 400**2) < 0.1


@pytest.mark.parametrize("factor", [0.5, 1e-30, 3e25])
@pytest.mark.parametrize("weights", ["none", "counts", "lognormal", "normal"])
def test_scaling_every_weight_changes_nothing(factor, weights):
    rng = np.random.default_rng(8)
    graph = two_groups(120, 12, 2.5, rng)[0]
    graph = graphs.reweighted(graph, lambda a, b: graphs.WEIGHTS[weights](len(a), rng) + (weights == "normal"))
    plain, scaled = es.denoise(graph), es.denoise(graph * factor)
    assert (scaled.kind, scaled.rank, scaled.verdict) == (plain.kind, plain.rank, plain.verdict)
    assert scaled.to_dense() / factor == pytest.approx(plain.to_dense(), abs=1e-4)
    assert scaled.cleaned() / factor == pytest.approx(plain.cleaned(), abs=1e-3)
    assert (scaled.communities() == plain.communities()).all()


def test_what_is_taken_for_a_network():
    rng = np.random.default_rng(9)
    graph = two_groups(100, 10, 2.5, rng)[0].toarray()
    gappy, fuzzy = graph.copy(), graph.copy()
    gappy[3, 7] = gappy[9, 2] = gappy[2, 9] = np.nan
    fuzzy[tuple(np.argwhere(graph == 0)[5])] = 1e-17
    for matrix in (graph, graph + np.eye(100), (1 - graph - np.eye(100)) / 3, gappy, fuzzy):
        fit = es.denoise(matrix)
        assert fit.record.network
        assert fit.communities().max() == 1
        assert np.isfinite(fit.cleaned()).all()
    assert es.denoise(graph, kind="counts").record.network
    padded = np.pad(mirrored(rng.standard_normal((40, 40))), (0, 60))
    for matrix, options in ((graph, {"kind": "additive"}), (graph + np.diag(graph.sum(axis=1)), {}), (padded, {})):
        assert not es.denoise(matrix, **options).record.network


def test_a_bipartite_graphs_components_come_in_mirrored_pairs():
    strengths = es.denoise(nx.davis_southern_women_graph()).strengths
    assert np.sort(strengths) == pytest.approx(-np.sort(strengths)[::-1])
    assert len(strengths) == 4


def test_small_cliques_are_found_by_the_gap_that_follows_them():
    rng = np.random.default_rng(10)
    groups = np.repeat(np.arange(12), [12] * 9 + [7] * 3)
    assert rank(mirrored(rng.random((129, 129)) < np.where(groups[:, None] == groups, 0.95, 0.04))) == 12


def test_identical_parts_are_all_counted():
    assert rank(scipy.sparse.block_diag([1 - np.eye(6)] * 80)) == 80


@pytest.mark.parametrize("weakest", [1.03, 1.4])
def test_lanczos_finds_what_lapack_does(weakest):
    rng = np.random.default_rng(11)
    affinity = np.kron(graphs.above_threshold(6, 30, 4), graphs.above_threshold(2, 30, -4))
    network = edges.Network.of(graphs.planted(720, affinity, 30, rng)[0])
    matrix = Sparse(edges.scaled(network.tamed, bethe.bethe(network).scaling))
    found = outliers.outlying(matrix, matrix, outliers.Limits(-1, 1, 0.01), weakest, rng)
    values, vectors = np.linalg.eigh(matrix.to_dense())
    assert found.values == pytest.approx(values[np.abs(values) > 1.01], abs=1e-3)
    assert np.sum((vectors[:, np.abs(values) > 1.01].T @ found.vectors) ** 2) == pytest.approx(12, abs=0.01)


def test_more_components_than_the_basis_holds_are_said_to_be_unresolved(monkeypatch):
    monkeypatch.setattr(outliers, "_BASIS_SIZE", 10)
    assert es.denoise(scipy.sparse.block_diag([1 - np.eye(6)] * 80)).verdict == "unresolved"


def test_a_clustered_graph_is_not_called_clear():
    assert es.denoise(graphs.nested(1500, 5, 6, np.random.default_rng(13))[0]).verdict == "edgeless"
    triangles = np.random.default_rng(13).integers(1500, size=(3, 2500))
    assert es.denoise(graphs.from_pairs(1500, triangles.ravel(), np.roll(triangles, 1, 0).ravel())).verdict != "clear"
    assert es.denoise(nx.random_geometric_graph(800, 0.07, seed=1)).verdict == "edgeless"
    assert es.denoise(nx.ring_of_cliques(30, 6)).verdict == "correlated"


@pytest.mark.parametrize("asked", [0, 1, 5])
def test_a_rank_that_is_asked_for_has_usable_columns(asked):
    fit = es.denoise(two_groups(500, 10, 2, np.random.default_rng(14))[0], rank=asked)
    assert np.linalg.matrix_rank(fit.embedding()) == asked if asked else fit.rank == 0
    assert np.count_nonzero(fit.weights) == min(asked, 2)
    assert fit.communities().max() == (asked >= 2)


def test_a_ritz_value_that_may_mix_two_near_ties_has_not_converged():
    values, heights = np.array([1.5, 2.0, 2.0001, 2.0002]), np.array([0.5, 1, 1, 1])
    assert outliers._converged(values, np.full(4, 2e-4), heights, 2).tolist() == [True, False, True, False]


def test_a_dense_graphs_narrower_noise_lets_weak_groups_show():
    groups, rng = np.arange(500) % 2, np.random.default_rng(16)
    assert rank(mirrored(rng.random((500, 500)) < np.where(groups[:, None] == groups, 0.835, 0.765))) == 2


def test_the_critical_height_has_its_p_value():
    for level in (0.05, 0.01, 1e-6):
        assert null.p_values(np.array([null.critical_height(level)])) == pytest.approx(level)


def test_the_compiled_scaling_agrees_with_scipys(monkeypatch):
    rng = np.random.default_rng(15)
    graph, scaling = graphs.random_graph(50, 3, rng, weights="normal"), rng.random(50)
    monkeypatch.setattr("eigenspike.linalg.sparse._COMPILED_ENTRIES", 0)
    assert edges.scaled(graph, scaling).toarray() == pytest.approx(graph.toarray() * np.outer(scaling, scaling))


@given(st.integers(2, 40), st.floats(0.2, 8), st.sampled_from(list(graphs.WEIGHTS)), st.integers(0, 10**6))
def test_any_small_graph_gives_finite_answers_and_the_right_parts(n, degree, weights, seed):
    graph = graphs.random_graph(n, degree, np.random.default_rng(seed), "lognormal", weights)
    network, parts = edges.Network.of(graph), connected_components(graph)[1]
    assert ((network.parts[:, None] == network.parts) == (parts[:, None] == parts)).all()
    assert network.bipartite == nx.is_bipartite(nx.from_scipy_sparse_array(graph))
    fit = es.denoise(graph)
    assert np.isfinite(fit.embedding()).all()
    assert np.isfinite(fit.cleaned()).all()
    assert len(fit.communities()) == n


@pytest.mark.parametrize(("name", "least"), [("football", 0.88), ("polblogs", 0.8), ("cora", 0.35), ("lastfm", 0.45)])
def test_the_embedding_of_real_graphs_shows_their_groups(data, name, least):
    graph, inside, labels = real_matrices.network(data, name)
    assert rand_index(es.denoise(graph).embedding()[inside], labels) >= least
