"""An embedding averaged along the edges.

In a clustered graph most components rest on a few dense spots, and say little of the nodes between them. Averaging
over neighbours carries them outward. It also fades the differences between groups, so it stops before that matters.
"""

import numpy as np

from eigenspike.arrays import Array
from eigenspike.networks.edges import Network
from eigenspike.networks.kmeans import directions

# The share of the contrast that must remain. benchmarks/calibrate_networks.py tries other values.
CONTRAST_KEPT = 0.9
_MOST_STEPS, _EDGES_SAMPLED = 16, 2000


def smoothed(network: Network, points: Array, scaling: Array, rng: np.random.Generator) -> Array | None:
    """The embedding after as many steps as keep its contrast, or None if the first would not."""
    if network.signed or points.shape[1] < 2:
        return None
    graph = network.tamed
    edges = rng.choice(graph.nnz, min(graph.nnz, _EDGES_SAMPLED), replace=False)
    ends = np.concatenate([np.searchsorted(graph.indptr, edges, side="right") - 1, graph.indices[edges]])
    around, first = graph[ends], _contrast(points[ends])
    # Without the degrees in them, the rows of one group are alike.
    profiles = points * scaling[:, None] ** 2
    if first <= 0 or _contrast(around @ profiles) < CONTRAST_KEPT * first:
        return None
    degrees = graph.sum(axis=1)[:, None]
    for _ in range(_MOST_STEPS):
        profiles = graph @ profiles / (degrees + 1)
        if _contrast(around @ profiles) < CONTRAST_KEPT * first:
            break
    return np.asarray(directions(profiles) * np.linalg.norm(points, axis=1, keepdims=True))


def _contrast(ends: Array) -> float:
    """The mean cosine between the two ends of an edge, less that between the ends of different edges."""
    first, second = np.split(directions(ends), 2)
    return float(np.vecdot(first, second).mean() - first.mean(axis=0) @ second.mean(axis=0))
