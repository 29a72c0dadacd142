"""The constants of the network model, from generated graphs alone.

`null_law` writes src/eigenspike/networks/null.json. `constants` shows what other values of the rest would do.
"""

import json
import sys
from pathlib import Path

import numpy as np
from harness import run_parts, show
from scipy.sparse.linalg import eigsh

from eigenspike.networks import bethe, edges, null

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import random_graphs as graphs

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


if __name__ == "__main__":
    run_parts(__doc__, null_law)
