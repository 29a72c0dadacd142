"""Whether a graph's edges are independent, given its fit: then they close no more triangles than their chances say."""

import numpy as np

from eigenspike.linalg.operator import LowRank
from eigenspike.networks.edges import Network

_WEDGES = 4000
# An excess counts once it is this many standard errors, and this share of what was expected. Shrinkage alone leaves
# some: the triangles of the part of each component that the fit could not find.
_SIGNIFICANT, _LARGE = 4.0, 0.5


def closes_triangles(network: Network, signal: LowRank, rng: np.random.Generator) -> bool:
    """Draw two neighbours of a node, and compare the tamed weight between them with the signal's."""
    graph, degrees = network.tamed, network.degrees.astype(np.intp)
    centres = np.searchsorted(graph.indptr, rng.integers(graph.nnz, size=min(_WEDGES, graph.nnz)), side="right") - 1
    first, second = graph.indptr[centres] + rng.integers(degrees[centres], size=(2, len(centres)))
    first, second = first[first != second], second[first != second]
    if not len(first):
        return False
    ends, signs = (graph.indices[first], graph.indices[second]), np.sign(graph.data[first] * graph.data[second])
    seen, expected = signs * graph[ends], signs * signal.entries(*ends)
    excess = seen - expected
    # Each triangle can be drawn from any of its three corners.
    error = np.sqrt(3 * excess @ excess)
    return bool(excess.sum() > max(_SIGNIFICANT * error, _LARGE * np.abs(expected).sum()))
