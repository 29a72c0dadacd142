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
    """A·(D⁻¹A)ˡ⁻¹ for each length l: a node's degree, times its walk's chance of ending at the other."""

    def __init__(self, graph: Adjacency) -> None:
        self.graph, self.degrees = graph, graph.sum(axis=1)
        self._step = scipy.sparse.diags_array(ratio(1.0, self.degrees)) @ graph

    def columns(self, sources: Indices) -> Iterator[Array]:
        """For each length in turn, nodes × sources."""
        chances = self._step[sources].T.multiply(self.degrees[sources]).multiply(ratio(1.0, self.degrees)[:, None])
        chances = chances.toarray(order="C")
        for _ in LENGTHS:
            chances = self._step @ chances
            yield chances * self.degrees[:, None]

    def entries(self, rows: Indices, columns: Indices) -> Array:
        """lengths × pairs, by whichever way is quicker."""
        if len(np.unique(columns)) < len(np.unique(rows)):
            rows, columns = columns, rows
        reach = self._reach[rows] + self._reach[columns]
        if _SPARSE_COST * reach.sum() < len(np.unique(rows)) * len(LENGTHS) * (self.graph.nnz + len(self.degrees)):
            return self._meeting_halfway(rows, columns, reach)
        return self._from_each_source(rows, columns)

    @cached_property
    def _reach(self) -> Array:
        """How many walks of three steps leave each node."""
        pattern = (self.graph != 0).astype(np.float64)
        return np.asarray(pattern @ (pattern @ pattern.sum(axis=1)) + 1)

    def _from_each_source(self, rows: Indices, columns: Indices) -> Array:
        sources, places = np.unique(rows, return_inverse=True)
        values, width = np.empty((len(LENGTHS), len(rows))), int(np.clip(_ENTRIES // len(self.degrees), 1, 32))
        for block, pairs in enumerate(_grouped(places // width)):
            for length, walks in enumerate(self.columns(sources[block * width :][:width])):
                values[length, pairs] = walks[columns[pairs], places[pairs] % width]
        return values

    def _meeting_halfway(self, rows: Indices, columns: Indices, reach: Array) -> Array:
        values, inverse = np.empty((len(LENGTHS), len(rows))), ratio(1.0, self.degrees)
        for pairs in _grouped(np.cumsum(reach) // _ENTRIES):
            left, right = [self.graph[rows[pairs]]], [self.graph[columns[pairs]]]
            for side in (left, left, right, right):
                side.append(side[-1] @ self._step)
            for place, length in enumerate(LENGTHS):
                values[place, pairs] = left[(length - 1) // 2].multiply(right[length // 2 - 1]) @ inverse
        return values


def _grouped(keys: Indices | Array) -> list[Indices]:
    """The places of each distinct key, by rising key."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []
