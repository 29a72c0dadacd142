"""A sparse table, which stays sparse: its centre is never subtracted."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from eigenspike.arrays import Array, Indices
from eigenspike.tables.sources import SMALL_ENTRIES, Coding, SparseSource, oriented
from eigenspike.tables.stores import Gaps, Pair, Store


class Sparse(Store):
    """The coding must have centres of 0."""

    def __init__(self, source: SparseSource, coding: Coding) -> None:
        super().__init__(source.shape, source.axis)
        lines = source.lines
        entries = lines.data / coding.units[source.columns_of_entries()]
        self._missing = np.flatnonzero(np.isnan(entries))
        entries[self._missing], self.has_gaps = 0, bool(len(self._missing))
        counts = np.diff(np.searchsorted(self._missing, lines.indptr))
        self._gaps = Gaps(counts, lines.indices[self._missing], lines.shape[1])
        self._lines = csr_array((entries, lines.indices, lines.indptr), shape=lines.shape)
        # Counts fit in float32, and a sweep then has a third less to read.
        halved = entries.astype(np.float32)
        self._entries = halved if not self.has_gaps and np.array_equal(halved, entries) else self._lines.data

    @property
    def threaded(self) -> bool:
        return bool(self._lines.nnz > SMALL_ENTRIES)

    @property
    def work(self) -> float:
        """A scattered entry costs about as much as ten packed ones."""
        return 10.0 * int(self._lines.nnz)

    def product(self, axis: int, block: Array) -> Array:
        return np.asarray(oriented(self._lines, axis != self.axis) @ block)

    def _plain_squares(self, weights: Pair) -> Pair:
        squares = oriented(self._with_entries(self._lines.data**2), self.axis)
        return squares @ weights[1], squares.T @ weights[0]

    def there_and_back(self, block: Array, weights: Array, shift: Array) -> Pair:
        if not self.threaded:
            return super().there_and_back(block, weights, shift)
        pairs = [[k, min(k + 1, block.shape[1] - 1)] for k in range(0, block.shape[1], 2)]
        swept = [self._sweep(block.take(pair, 1), weights, shift.take(pair, 1)) for pair in pairs]
        along, images = (np.hstack(pieces)[:, : block.shape[1]] for pieces in zip(*swept, strict=True))
        return along, images

    def _gram(self, weights: Array) -> Array:
        weighted = self._with_entries(self._lines.data * np.repeat(weights, np.diff(self._lines.indptr)))
        return np.asarray((weighted.T @ self._lines).toarray())

    def gap_product(self, axis: int, block: Array) -> Array:
        return self._gaps.product(axis == self.axis, block)

    def _fill(self, factors: Pair) -> None:
        def write(span: slice, lines: Indices, places: Indices, entries: Array) -> None:
            self._lines.data[self._missing[span]] = entries

        self._gaps.fill(factors[self.axis], factors[1 - self.axis], write)

    def _sweep(self, pair: Array, weights: Array, along: Array) -> Pair:
        from eigenspike.linalg.compiled import THREADS, in_threads
        from eigenspike.tables.kernels import sparse_sweep

        starts, places = self._lines.indptr, self._lines.indices
        equal_work = np.searchsorted(starts, self._lines.nnz * np.arange(THREADS) // THREADS)

        def share(ends: tuple[int, int]) -> Array:
            lines, images = slice(*ends), np.zeros_like(pair)
            span = starts[lines.start : lines.stop + 1]
            sparse_sweep(span, places, self._entries, pair, weights[lines], along[lines], images)
            return images

        return along, np.sum(in_threads(share, list(pairwise([*equal_work.tolist(), len(along)]))), axis=0)

    def _with_entries(self, entries: Array) -> Any:
        return csr_array((entries, self._lines.indices, self._lines.indptr), shape=self._lines.shape)
