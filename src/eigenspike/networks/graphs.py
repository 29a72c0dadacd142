"""NetworkX and igraph graphs as matrices with names. Neither library is imported."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from eigenspike.labelled import Labelled

_WAYS_FORWARD = {
    "networkx": "graph.to_undirected()",
    "igraph": 'graph.as_undirected(combine_edges="sum")',
}


def is_graph(candidate: object) -> bool:
    return _library(candidate) is not None


def adjacency(graph: Any, directed: bool = False) -> Labelled:
    """The graph's sparse adjacency matrix, with its nodes' names. A directed graph is refused unless `directed`.

    The attribute "weight" gives the weights, and an edge without it has weight 1. Parallel edges add up.
    """
    import scipy.sparse

    library = _library(graph)
    if library is None:
        raise TypeError(f"{type(graph).__name__} is not a NetworkX or igraph graph.")
    if graph.is_directed() and not directed:
        raise ValueError(
            f"The graph is directed, so its matrix is not symmetric. To ignore the directions, pass "
            f"{_WAYS_FORWARD[library]}. To embed senders and receivers apart, call es.pca(graph)."
        )
    n, names, ends, given = _networkx_parts(graph) if library == "networkx" else _igraph_parts(graph)
    if not n:
        raise ValueError("The graph has no nodes. Check how it was built or read.")
    first, second = np.array(ends, np.int32).reshape(-1, 2).T
    weights = np.array([_weight(weight, names or range(n), pair) for weight, pair in zip(given, ends, strict=True)])
    matrix = scipy.sparse.csr_array((weights, (first, second)), shape=(n, n))
    if not graph.is_directed():
        matrix = matrix + matrix.T - scipy.sparse.diags_array(matrix.diagonal())
    return Labelled(scipy.sparse.csr_array(matrix), names)


_Parts = tuple[int, tuple[Hashable, ...] | None, list[tuple[int, int]], list[Any]]


def _networkx_parts(graph: Any) -> _Parts:
    places = {node: place for place, node in enumerate(graph)}
    edges = list(graph.edges(data="weight"))
    ends = [(places[source], places[target]) for source, target, _ in edges]
    return len(places), tuple(places), ends, [weight for _, _, weight in edges]


def _igraph_parts(graph: Any) -> _Parts:
    names = tuple(graph.vs["name"]) if "name" in graph.vertex_attributes() else None
    weights = graph.es["weight"] if "weight" in graph.edge_attributes() else [None] * graph.ecount()
    return graph.vcount(), names, graph.get_edgelist(), weights


def _weight(given: Any, names: Sequence[Hashable], ends: tuple[int, int]) -> float:
    try:
        return 1.0 if given is None else float(given)
    except (TypeError, ValueError):
        raise ValueError(
            f"The edge from {names[ends[0]]!r} to {names[ends[1]]!r} has the weight {given!r}, which is not a number. "
            'Give it one, or remove the attribute "weight".'
        ) from None


def _library(candidate: object) -> str | None:
    bases = (base for base in type(candidate).__mro__ if base.__name__ == "Graph")
    homes = {base.__module__.partition(".")[0] for base in bases}
    return next((home for home in _WAYS_FORWARD if home in homes), None)
