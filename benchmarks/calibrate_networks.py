"""The constants of the network model, from generated graphs alone.

`null_law` writes src/eigenspike/networks/null.json. `constants` shows what other values of the rest would do.
"""

import json
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
from harness import run_parts, show
from scipy.sparse.linalg import eigsh

import eigenspike as es
from eigenspike.networks import bethe, edges, null, smoothing

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import random_graphs as graphs
from spiked import rand_index

LEVELS = [0.99, 0.9, 0.7, 0.5, 0.25, 0.1, 0.03, 0.01, 0.003]


def height(graph):
    """How many spreads beyond an edge the furthest eigenvalue lies, apart from that of the degrees."""
    network = edges.Network.of(graph)
    model = bethe.bethe(network)
    matrix = edges.scaled(network.tamed, model.scaling)
    values = (
        np.linalg.eigvalsh(matrix.toarray()) if network.n < 300 else np.sort(eigsh(matrix, 4, which="BE", tol=1e-4)[0])
    )
    return max(values[-1 if network.signed else -2] - model.upper_edge, model.lower_edge - values[0]) / model.spread


def null_law(rng, draws=4000):
    """Even degrees and equal magnitudes reach furthest, so they give the law. networks.py checks the rest."""
    heights = []
    for _ in range(draws):
        n = round(np.exp(rng.uniform(np.log(30), np.log(1000))))
        degree = np.exp(rng.uniform(np.log(2), np.log(min(n / 5, 40))))
        heights.append(height(graphs.random_graph(n, degree, rng, weights=rng.choice(["none", "signs"]))))
    table = {"levels": LEVELS, "heights": np.quantile(heights, 1 - np.array(LEVELS)).round(3).tolist()}
    null.TABLE.write_text(json.dumps(table) + "\n", encoding="utf-8")
    show("Heights that random graphs pass", [dict(zip(map(str, LEVELS), table["heights"], strict=True))])


def constants(rng, draws=10):
    """Each constant at other values, on the same draws: the embedding's Rand index, or the share of false alarms."""

    def groups(degree, ratio, activity="even", weights="none"):
        affinity, activities = graphs.above_threshold(2, degree, ratio), graphs.ACTIVITIES[activity](1500, rng)
        graph, labels = graphs.planted(1500, affinity, degree, rng, activities)
        return graphs.reweighted(graph, lambda first, _: graphs.WEIGHTS[weights](len(first), rng)), labels

    def with_hubs(graph, labels):
        return graph.maximum(graphs.from_pairs(1500, rng.integers(4, size=4000), rng.integers(1500, size=4000))), labels

    def in_weights():
        graph, labels = groups(16, 0)
        return graphs.reweighted(graph, lambda a, b: rng.exponential(np.where(labels[a] == labels[b], 5, 1))), labels

    hubs = {
        "power-law degrees": lambda: groups(4, 1.1, "power law 3"),
        "hubs outside the groups": lambda: with_hubs(*groups(5, 1.5)),
    }
    weights = {"lognormal weights": lambda: groups(8, 1.4, weights="lognormal"), "groups in the weights": in_weights}
    clustered = {
        "nested": lambda: graphs.nested(1500, 5, 5, rng),
        "LFR": lambda: graphs.lfr(800, 0.6, 20, (10, 50), rng),
    }
    crowded = {
        "false alarms, heavy hubs": lambda: (graphs.random_graph(400, 40, rng, "power law 2.2"), None),
        "groups that avoid themselves": lambda: groups(10, -1.5, "power law 2.2"),
    }
    trials = [
        (bethe, "LARGEST_HUB", (1.0, 2.0, 4.0, 8.0, 1e9), hubs),
        (edges, "LEAST_EFFECTIVE_SHARE", (0.0, 0.5, 0.75, 0.9), weights),
        (edges, "HEAVIEST", (1.5, 3.0, 1e9), weights),
        (bethe, "LARGEST_DEFICIT", (0.0, 0.1, 0.2, 1e9), crowded),
        (smoothing, "CONTRAST_KEPT", (1e9, 0.9, 0.7, 0.0), clustered),
    ]
    for module, name, values, makers in trials:
        drawn, rows = {case: [make() for _ in range(draws)] for case, make in makers.items()}, []
        for value in values:
            with patch.object(module, name, value):
                scores = {case: np.mean([score(*each) for each in some]) for case, some in drawn.items()}
            rows.append({name: value} | scores)
        show(f"{name}, which is {getattr(module, name)}", rows)


def score(graph, labels):
    fit = es.denoise(graph, refine=False)
    if labels is None:
        return fit.rank > 1
    return rand_index(fit.embedding(), labels) if fit.rank > 1 else 0.0


if __name__ == "__main__":
    run_parts(__doc__, null_law, constants)
