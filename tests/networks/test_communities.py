import itertools

import networkx as nx
import numpy as np
import pytest
import random_graphs as graphs
import scipy.sparse
from sklearn.metrics import adjusted_rand_score
from spiked import error, goe, mirrored, signal

import eigenspike as es
from eigenspike.networks import blocks, clusters, edges, kmeans, smoothing


def agreement(graph, groups, count=None):
    found = np.asarray(es.denoise(graph).communities(count))
    return found.max() + 1, adjusted_rand_score(groups, found)


@pytest.mark.parametrize("weights", ["none", "lognormal", "signs"])
def test_a_random_graph_has_one(weights):
    assert (
        not es.denoise(graphs.random_graph(500, 3, np.random.default_rng(0), "power law 3", weights))
        .communities()
        .any()
    )


def test_near_the_threshold_they_are_ahead_of_the_bethe_hessians():
    graph, groups = graphs.planted(4000, graphs.above_threshold(2, 3, 1.3), 3, np.random.default_rng(1))
    count, score = agreement(graph, groups)
    assert count == 2
    assert score > adjusted_rand_score(groups, graphs.bethe_hessian(graph, 2)[:, 1] > 0) > 0.2


def test_small_groups_below_the_threshold_are_found_and_not_joined():
    graph, groups = graphs.lfr(600, 0.6, 20, (10, 40), np.random.default_rng(2))
    count, score = agreement(graph, groups)
    assert es.denoise(graph).rank < count == pytest.approx(groups.max() + 1, abs=2)
    assert score > 0.95


def test_dense_spots_within_a_group_are_joined():
    graph, groups = graphs.nested(1200, 3, 10, np.random.default_rng(3))
    count, score = agreement(graph, groups)
    rank = es.denoise(graph).rank
    assert count < rank - 5
    assert score > agreement(graph, groups, rank)[1] + 0.1


def test_one_absurd_weight_that_a_sample_misses_changes_little(monkeypatch):
    graph, groups = graphs.planted(400, 1 + 8 * np.eye(2), 12, np.random.default_rng(18))
    graph = graphs.reweighted(graph, lambda a, _: np.where(np.arange(len(a)) == 77, 1e9, 1.0))
    monkeypatch.setattr(edges, "_WEIGHTS_SAMPLED", 10)
    assert agreement(graph, groups) == (2, pytest.approx(1, abs=0.1))


def test_groups_that_avoid_themselves_are_not_joined():
    graph, groups = graphs.planted(600, 1.05 - np.eye(3), 15, np.random.default_rng(4))
    assert agreement(graph, groups) == (3, pytest.approx(1, abs=0.03))


@pytest.mark.parametrize("count", [1, 3])
def test_a_bipartite_graph_is_co_clustered(count):
    affinity = np.kron([[0, 1], [1, 0]], 1 + 12 * np.eye(count))
    shares = np.repeat([0.25, 0.75], count) / count
    graph, groups = graphs.planted(900, affinity, 12, np.random.default_rng(5), shares=shares)
    assert agreement(graph, groups % count) == (count, pytest.approx(1, abs=0.05))


@pytest.mark.parametrize("count", [2, 3])
def test_factions_are_found_from_signs(count):
    rng = np.random.default_rng(6)
    friendly = lambda a, b: np.where((a % count == b % count) ^ (rng.random(len(a)) < 0.1), 1.0, -1.0)  # noqa: E731
    graph = graphs.reweighted(graphs.random_graph(600, 15, rng), friendly)
    assert agreement(graph, np.arange(600) % count) == (count, pytest.approx(1, abs=0.05))


def test_the_karate_club_splits_as_it_did():
    club = nx.karate_club_graph()
    count, score = agreement(club, [club.nodes[node]["club"] for node in club])
    assert count == 2
    assert score > 0.85


def test_a_count_is_obeyed_or_refused_with_the_remedy():
    rng = np.random.default_rng(7)
    fit = es.denoise(graphs.planted(300, 1 + 20 * np.eye(4), 20, rng)[0], refine=False)
    assert [fit.communities(count).max() + 1 for count in (1, 2, 4, 6)] == [1, 2, 4, 6]
    assert (np.diff(np.bincount(fit.communities(6))) <= 0).all()
    for count in (0, 2.0, True, 301):
        with pytest.raises(ValueError, match="whole number"):
            fit.communities(count)
    with pytest.raises(ValueError, match="rank=3"):
        es.denoise(graphs.random_graph(200, 10, rng)).communities(3)


def test_a_saved_fit_keeps_its_communities_and_its_embedding(tmp_path):
    graph = graphs.nested(600, 3, 6, np.random.default_rng(8))[0]
    fit = es.denoise(graph)
    fit.save(tmp_path / "fit.npz")
    loaded = es.load(tmp_path / "fit.npz")
    assert fit.record.network.embedding is not None
    assert (loaded.embedding() == fit.embedding()).all()
    assert (loaded.communities() == fit.communities()).all()
    assert (loaded.communities(2, graph) == fit.communities(2)).all()
    with pytest.raises(ValueError, match="Pass it again"):
        loaded.communities(2)


def test_a_kinship_gives_populations():
    rng = np.random.default_rng(9)
    groups = np.repeat(np.arange(4), [90, 60, 30, 20])
    calls = rng.binomial(2, rng.beta(15, 15, (4, 3000))[groups]).astype(float)
    calls = (calls - calls.mean(axis=0)) / calls.std(axis=0)
    assert (es.denoise(calls @ calls.T / 3000).communities() == groups).all()


def test_a_wide_population_is_not_cut_in_two():
    rng = np.random.default_rng(19)
    groups = np.repeat([0, 1], [300, 200])
    points = rng.standard_normal((500, 3)) * np.where(groups[:, None], 0.05, 1) + [[10, 0, 0]] * (groups[:, None] - 0.4)
    assert (clusters.clusters(points, None, rng) == groups).all()


def test_a_correlation_gives_sectors():
    rng = np.random.default_rng(10)
    groups, factors = np.arange(150) % 5, rng.standard_normal((600, 6))
    returns = (factors[:, [5]] + factors[:, groups]) * rng.uniform(0.3, 1, 150) + rng.standard_normal((600, 150))
    assert agreement(np.corrcoef(returns.T), groups) == (5, 1)


@pytest.mark.parametrize("strengths", [[], [5], [6, 5, 4]])
def test_a_smooth_cloud_is_one_group(strengths):
    rng = np.random.default_rng(11)
    assert not es.denoise(goe(300, rng) + signal(300, strengths, rng)).communities().any()


def test_on_a_tree_beliefs_are_the_exact_marginals(monkeypatch):
    tree = scipy.sparse.csr_array(nx.to_scipy_sparse_array(nx.random_labeled_tree(8, seed=1)), dtype=float)
    affinity, fields = np.array([[2.0, 0.5], [0.5, 1.2]]), np.random.default_rng(12).standard_normal((2, 8))
    messages = blocks._Messages([tree], np.full((8, 2), 0.5))
    messages.affinities[:] = affinity
    monkeypatch.setattr(blocks, "_fields", lambda *_: fields)
    for _ in range(8):
        messages._update(0, 8)
    states, (first, second) = np.array(list(itertools.product([0, 1], repeat=8))), scipy.sparse.triu(tree).coords
    chances = affinity[states[:, first], states[:, second]].prod(axis=1) * np.exp(fields[states, range(8)].sum(axis=1))
    assert messages.beliefs[1] == pytest.approx(chances @ states / chances.sum(), abs=1e-5)


def test_a_graph_too_large_for_messages_is_still_polished(monkeypatch):
    rng = np.random.default_rng(13)
    graph, groups = graphs.planted(600, 1 + 12 * np.eye(4), 25, rng)
    start = np.where(rng.random(600) < 0.4, rng.integers(4, size=600), groups)
    monkeypatch.setattr(blocks, "MOST_MESSAGES", 0)
    assert adjusted_rand_score(groups, blocks.propagate(graph, graph.data, start).groups) > 0.98


def test_k_means_separates_many_groups_of_uneven_size():
    rng = np.random.default_rng(14)
    groups = np.repeat(np.arange(40), rng.integers(8, 60, 40))
    points = np.eye(40)[groups] + 0.02 * rng.standard_normal((len(groups), 40))
    assert adjusted_rand_score(groups, kmeans.kmeans(points, 40, rng)) == 1


def test_an_embedding_is_not_averaged_where_that_would_fade_its_groups():
    rng = np.random.default_rng(15)
    graph = graphs.lfr(600, 0.4, 16, (20, 50), rng)[0]
    record = es.denoise(graph, refine=False).record
    assert smoothing.smoothed(edges.Network.of(graph), record.embedding, record.scaling, rng) is None


@pytest.mark.parametrize("hubs", [False, True])
def test_a_block_model_is_refined_to_the_error_that_it_claims(hubs):
    rng = np.random.default_rng(16)
    groups, activity = np.arange(800) % 4, rng.gamma(4, 1 / 4, 800) if hubs else np.ones(800)
    chances = np.minimum(np.where(groups[:, None] == groups, 0.1, 0.025) * np.outer(activity, activity), 1)
    graph = mirrored(rng.random(chances.shape) < chances)
    fit, plain = es.denoise(graph), es.denoise(graph, refine=False)
    assert fit.refined.all()
    assert error(fit.to_dense(), chances) < 0.05 < error(plain.to_dense(), chances)
    for each in (fit, plain):
        assert each.relative_error == pytest.approx(error(each.to_dense(), chances), abs=0.025)
    assert "block model" in fit.summary()


def test_held_out_edges_refuse_a_block_model_where_nodes_lie_on_a_circle():
    rng = np.random.default_rng(17)
    angles = rng.uniform(0, 2 * np.pi, 600)
    fit = es.denoise(mirrored(rng.random((600, 600)) < 0.15 * (1 + np.cos(angles[:, None] - angles))))
    assert (fit.rank, fit.verdict, fit.refined.any()) == (3, "clear", False)
