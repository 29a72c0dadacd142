"""Short random walks between chosen pairs of nodes, without a dense matrix."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy.sparse

from eigenspike.arrays import Array, Indices
from eigenspike.networks.edges import Adjacency, ratio

LENGTHS = (2, 3, 4, 5, 6)
# How many numbers are held at once, and what an entry of a sparse product costs beside one of a dense block.
_ENTRIES, _SPARSE_COST = 2**22, 50


class Walks:
    """For each length, the chance that a walk from one node ends at the other, averaged over the two directions.

    It is scaled by the mean degree, so that all pairs sum to the graph's total weight. From a node of low degree each
    walk counts for more, as in personalised PageRank: such a node is the likelier to lack a link.
    """

    def __init__(self, graph: Adjacency) -> None:
        self.graph, self._degrees = graph, graph.sum(axis=1)
        self._inverse = ratio(1.0, self._degrees)
        self._step = scipy.sparse.diags_array(self._inverse) @ graph
        self._scale = float(ratio(self._degrees.sum(), 2 * np.count_nonzero(self._degrees)))

    def columns(self, sources: Indices) -> Iterator[Array]:
        """For each length in turn, nodes × sources."""
        both_ways = self._scale * (1 + np.outer(self._degrees, self._inverse[sources]))
        return (chances * both_ways for chances in self._chances_of_reaching(sources))

    def totals(self) -> Array:
        """lengths × nodes: the sums of the rows."""
        linked = self._degrees > 0
        arriving, sums = self._step.T @ linked, []
        for _ in LENGTHS:
            arriving = self._step.T @ arriving
            sums.append(self._scale * (linked + arriving))
        return np.array(sums)

    def entries(self, rows: Indices, columns: Indices) -> Array:
        """lengths × pairs, by whichever way is quicker."""
        if len(np.unique(columns)) < len(np.unique(rows)):
            rows, columns = columns, rows
        reach = self._reach[rows] + self._reach[columns]
        if _SPARSE_COST * reach.sum() < len(np.unique(rows)) * len(LENGTHS) * (self.graph.nnz + len(self._degrees)):
            chances = self._meeting_halfway(rows, columns, reach) * self._inverse[columns]
        else:
            chances = self._from_each_source(rows, columns)
        # A walk's chance one way, times its start's degree, is the same as the other way.
        return np.asarray(chances * self._scale * (1 + self._degrees[columns] * self._inverse[rows]))

    def _chances_of_reaching(self, targets: Indices) -> Iterator[Array]:
        chances = self.graph[targets].T.toarray(order="C") * self._inverse[:, None]
        for _ in LENGTHS:
            chances = self._step @ chances
            yield chances

    @cached_property
    def _reach(self) -> Array:
        """How many walks of three steps leave each node."""
        pattern = (self.graph != 0).astype(np.float64)
        return np.asarray(pattern @ (pattern @ pattern.sum(axis=1)) + 1)

    def _from_each_source(self, rows: Indices, columns: Indices) -> Array:
        sources, places = np.unique(rows, return_inverse=True)
        values, width = np.empty((len(LENGTHS), len(rows))), int(np.clip(_ENTRIES // len(self._degrees), 1, 32))
        for block, pairs in enumerate(_grouped(places // width)):
            for length, walks in enumerate(self._chances_of_reaching(sources[block * width :][:width])):
                values[length, pairs] = walks[columns[pairs], places[pairs] % width]
        return values

    def _meeting_halfway(self, rows: Indices, columns: Indices, reach: Array) -> Array:
        """A·(D⁻¹A)ˡ⁻¹, from the sparse rows of its two halves."""
        values = np.empty((len(LENGTHS), len(rows)))
        for pairs in _grouped(np.cumsum(reach) // _ENTRIES):
            left, right = [self.graph[rows[pairs]]], [self.graph[columns[pairs]]]
            for side in (left, left, right, right):
                side.append(side[-1] @ self._step)
            for place, length in enumerate(LENGTHS):
                values[place, pairs] = left[(length - 1) // 2].multiply(right[length // 2 - 1]) @ self._inverse
        return values


def _grouped(keys: Indices | Array) -> list[Indices]:
    """The places of each distinct key, by rising key."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []
