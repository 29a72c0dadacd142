"""Networks, told nothing: false alarms, communities, the embedding, refinement, links and speed.

The peers are Leiden with modularity (leidenalg), the plain Bethe Hessian with k-means, personalised PageRank and
`eigsh` told the rank. The real graphs lie in ../shared/data, beside the checkout, or come with NetworkX and igraph.
"""

import sys
from functools import partial
from pathlib import Path

import igraph
import leidenalg
import networkx as nx
import numpy as np
import scipy.sparse
from harness import DATA, best_time, run_parts, show
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import eigenspike as es

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import random_graphs as graphs
import real_matrices
from spiked import error, mirrored, rand_index

REAL = ("football", "polblogs", "cora", "lastfm")


def real(name):
    graph, inside, labels = real_matrices.network(DATA, name)
    return scipy.sparse.csr_array(graph, dtype=float), inside, labels


def as_igraph(graph):
    upper = scipy.sparse.triu(graph, 1, format="coo")
    return igraph.Graph(graph.shape[0], np.transpose(upper.coords).tolist(), edge_attrs={"weight": upper.data.tolist()})


def leiden(graph, rng):
    method, seed = leidenalg.ModularityVertexPartition, int(rng.integers(2**31))
    return np.array(leidenalg.find_partition(as_igraph(graph), method, weights="weight", seed=seed).membership)


def bethe_groups(graph, most):
    vectors = graphs.bethe_hessian(graph, most)
    return KMeans(vectors.shape[1], n_init=5, random_state=0).fit_predict(vectors)


def false_alarms(rng, draws=100):
    """Each draw has 40 to 2,000 nodes. An alarm is any component beyond that of the degrees, which signs cancel."""

    def rate(degrees, activities, weights):
        alarms = 0
        for _ in range(draws):
            n, law = round(np.exp(rng.uniform(np.log(40), np.log(2000)))), rng.choice(weights)
            degree = min(np.exp(rng.uniform(*np.log(degrees))), n / 5)
            graph = graphs.random_graph(n, degree, rng, rng.choice(activities), law)
            alarms += es.denoise(graph, refine=False, rng=rng).rank > (law not in graphs.SIGNED)
        return f"{alarms / draws:.0%}"

    ranges, rows = {"2": (2, 2), "2 to 5": (2, 5), "5 to 50": (5, 50)}, []
    cases = {f"degrees: {name}": ([name], list(graphs.WEIGHTS)) for name in graphs.ACTIVITIES}
    cases |= {f"weights: {name}": (list(graphs.ACTIVITIES), [name]) for name in graphs.WEIGHTS}
    for name, case in cases.items():
        rows.append({"random graph": name} | {f"degree {key}": rate(span, *case) for key, span in ranges.items()})
    show(f"False alarms in {draws} draws a cell, at false_alarm=0.01", rows)


def real_graphs(rng):
    rows = []
    for name in REAL:
        graph, inside, labels = real(name)
        fit = es.denoise(graph, rng=rng)
        groups = fit.communities()[inside]
        row = {"graph": name, "rank": fit.rank, "verdict": fit.verdict, "communities": len(set(groups))}
        row |= {"embedding": rand_index(fit.embedding()[inside], labels), "ours": adjusted_rand_score(labels, groups)}
        peer = np.mean([adjusted_rand_score(labels, leiden(graph, rng)[inside]) for _ in range(5)])
        rows.append(row | {"Leiden": peer})
    rows.append({"graph": "mean"} | {key: np.mean([row[key] for row in rows]) for key in ("ours", "Leiden")})
    show("Adjusted Rand index on the largest connected part", rows)


def other_graphs(rng, splits=20):
    """Small graphs without labels, and NetworkX's own generators."""
    famous = {name: igraph.Graph.Famous(name).to_networkx() for name in ("Krackhardt_Kite", "Tutte")}
    shipped = famous | {
        "karate club": nx.karate_club_graph(),
        "Les Misérables": nx.les_miserables_graph(),
        "Southern women": nx.davis_southern_women_graph(),
        "Florentine families": nx.florentine_families_graph(),
        "Barabási-Albert": nx.barabasi_albert_graph(1000, 3, seed=rng),
        "relaxed caveman, 20 groups": nx.relaxed_caveman_graph(20, 12, 0.3, seed=rng),
        "Gaussian partition": nx.gaussian_random_partition_graph(600, 40, 4, 0.25, 0.01, seed=rng),
        "NetworkX's LFR": nx.LFR_benchmark_graph(1000, 3, 1.5, 0.3, 10, max_degree=50, min_community=20, seed=1),
    }
    truths = {
        "karate club": lambda graph, node: graph.nodes[node]["club"],
        "relaxed caveman, 20 groups": lambda graph, node: node // 12,
        "Gaussian partition": lambda graph, node: graph.nodes[node]["block"],
        "NetworkX's LFR": lambda graph, node: min(graph.nodes[node]["community"]),
    }
    rows = []
    for name, graph in shipped.items():
        fit, matrix = es.denoise(graph), graphs.reweighted(nx.to_scipy_sparse_array(graph), None)
        groups = {"ours": fit.communities().to_numpy(), "Leiden": leiden(matrix, rng)}
        row = {"graph": name, "rank": fit.rank} | {f"{key}, count": each.max() + 1 for key, each in groups.items()}
        if name in truths:
            labels = [truths[name](graph, node) for node in graph]
            row |= {f"{key}, Rand": adjusted_rand_score(labels, each) for key, each in groups.items()}
        rows.append(row | (link_areas(matrix, splits if len(graph) < 300 else 2, rng) if matrix.nnz > 100 else {}))
    show("Graphs that set no constant", rows)


def lfr(rng, draws=3):
    rows = []
    for n, degree, sizes in ((1000, 20, (10, 50)), (1000, 20, (20, 100)), (3000, 10, (20, 100))):
        for mixing in (0.1, 0.3, 0.5, 0.6, 0.7):
            drawn = [graphs.lfr(n, mixing, degree, sizes, rng) for _ in range(draws)]
            row = {"nodes": n, "degree": degree, "sizes": f"{sizes[0]} to {sizes[1]}", "mixing": mixing}
            for key, method in {
                "ours": lambda graph: es.denoise(graph).communities(),
                "Leiden": partial(leiden, rng=rng),
            }.items():
                row[key] = np.mean([adjusted_rand_score(labels, method(graph)) for graph, labels in drawn])
            rows.append(row)
    rows.append({"nodes": "mean"} | {key: np.mean([row[key] for row in rows]) for key in ("ours", "Leiden")})
    show("Adjusted Rand index on LFR graphs", rows)


def threshold(rng, n=10_000, draws=5):
    rows = []
    for count, degree in ((2, 3), (3, 6), (4, 12)):
        for ratio in (1.1, 1.2, 1.5):
            drawn = [graphs.planted(n, graphs.above_threshold(count, degree, ratio), degree, rng) for _ in range(draws)]
            methods = {
                "ours": lambda graph: es.denoise(graph).communities(),
                "Bethe Hessian": partial(bethe_groups, most=count + 2),
                "Leiden": partial(leiden, rng=rng),
            }
            row = {"groups": count, "degree": degree, "over the threshold": ratio}
            for key, method in methods.items():
                found = [(method(graph), labels) for graph, labels in drawn]
                right = sum(groups.max() + 1 == count for groups, _ in found)
                row[key] = f"{np.mean([adjusted_rand_score(*pair) for pair in found]):.2f} ({right})"
            rows.append(row)
    show(f"Planted groups in {n:,} nodes: the Rand index, and how many of {draws} draws have the count right", rows)


def refinement(rng, draws=5):
    rows = []
    for inside, outside, hubs in ((0.1, 0.025, False), (0.1, 0.025, True), (0.03, 0.005, False), (0.02, 0.02, False)):
        groups, activity = np.arange(800) % 4, rng.gamma(4, 1 / 4, 800) if hubs else np.ones(800)
        chances = np.minimum(np.where(groups[:, None] == groups, inside, outside) * np.outer(activity, activity), 1)
        drawn = [mirrored(rng.random(chances.shape) < chances) for _ in range(draws)]
        row = {"within": inside, "between": outside, "uneven degrees": hubs}
        for name, refine in (("refine=False", False), ("default", True)):
            fits = [es.denoise(graph, refine=refine) for graph in drawn]
            row[name] = np.mean([error(fit.to_dense(), chances) for fit in fits])
            row[f"{name}, claimed"] = np.mean([fit.relative_error for fit in fits])
        rows.append(row)
    show("Relative error of the low-rank signal: 800 nodes in four groups", rows)


def link_areas(graph, splits, rng):
    areas = []
    for _ in range(splits):
        rest, rows, columns, truth = graphs.hide_edges(graph, rng)
        scores = es.denoise(rest).entries(rows, columns), graphs.page_rank_scores(rest, rows, columns)
        areas.append([roc_auc_score(truth, each) for each in scores])
    return dict(zip(("ours, AUC", "PageRank, AUC"), np.mean(areas, axis=0), strict=True))


def links(rng):
    rows = [{"graph": name} | link_areas(real(name)[0], 2 if name == "lastfm" else 5, rng) for name in REAL]
    show("A tenth of the edges hidden, and ranked against absent pairs", rows)


def speed(rng):
    cases = {name: real(name)[0] for name in REAL[2:]}
    cases["50,000 nodes in 300 groups"] = graphs.planted(50_000, 0.3 + 0.7 * 300 * np.eye(300), 12, rng)[0]
    rows = []
    for name, graph in cases.items():
        fit, repeats = es.denoise(graph), 3 if graph.shape[0] < 10_000 else 1
        calls = {
            "denoise": partial(es.denoise, graph),
            "eigsh": partial(eigsh, graph, fit.rank, which="LA"),
            "communities()": lambda graph=graph, fit=fit: es.Fit(fit.record).communities(matrix=graph),
        }
        rows.append({"graph": name, "rank": fit.rank} | {f"{k}, s": best_time(c, repeats) for k, c in calls.items()})
    show("The default call, beside eigsh told the rank", rows)


if __name__ == "__main__":
    run_parts(__doc__, false_alarms, real_graphs, other_graphs, lfr, threshold, refinement, links, speed)
