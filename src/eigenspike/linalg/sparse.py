"""A sparse matrix, which stays sparse."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from eigenspike.arrays import Array, Indices
from eigenspike.linalg.checks import SINGLE_EPSILON
from eigenspike.linalg.operator import Operator, Tuned
from eigenspike.linalg.stored import EntryTest, Stored
from eigenspike.linalg.survey import Survey

# Below this many entries SciPy's product is done before Numba has loaded.
_COMPILED_ENTRIES = 2_000_000
# Single precision is worth its copy of the entries from this many rows, and safe for entries within this factor of 1.
_SINGLE_ROWS, _SINGLE_RANGE = 20_000, 1e9


class Sparse(Stored):
    """Any SciPy sparse matrix, held by rows."""

    def __init__(self, values: Any) -> None:
        self.n, self.dtype = values.shape[0], values.dtype
        self.values = scipy.sparse.csr_array(values, dtype=np.float64)
        if not self.values.has_canonical_format:
            self.values = self.values.copy()
            self.values.sum_duplicates()

    @property
    def threaded(self) -> bool:
        return _Rows(self.values).threaded

    def __matmul__(self, block: Array, /) -> Array:
        return _Rows(self.values) @ block

    def rows(self, start: int, stop: int) -> Array:
        return np.asarray(self.values[start:stop].toarray())

    def entries(self, rows: Indices, columns: Indices) -> Array:
        return np.asarray(self.values[rows, columns]) if len(rows) else np.zeros(0)

    def diagonal(self) -> Array:
        return np.asarray(self.values.diagonal())

    def everywhere(self, holds: EntryTest) -> bool:
        return holds(self.values.data, self.dtype)

    def squared(self) -> "Sparse":
        return Sparse(self.values.power(2))

    def survey(self, probe: Array) -> Survey:
        values, squares = self.values, self._with_entries(self.values.data**2)
        off_diagonal = values - scipy.sparse.diags_array(diagonal) if (diagonal := self.diagonal()).any() else values
        largest = max(off_diagonal.data.max(initial=0.0), -off_diagonal.data.min(initial=0.0))
        survey = Survey(values @ probe, values.T @ probe, np.asarray(squares.sum(axis=1)), float(largest), self)
        longest = float(np.sqrt(survey.row_squares.max()))
        if not (self.n >= _SINGLE_ROWS and 1 / _SINGLE_RANGE < longest < _SINGLE_RANGE):
            return survey
        error = 2 * SINGLE_EPSILON * longest
        return replace(survey, quick=self.quickest(), quick_error=error)

    def quickest(self) -> Operator:
        """In single precision if it is large. The caller knows that its entries are in range."""
        return _Rows(self._with_entries(self.values.data.astype(np.float32))) if self.n >= _SINGLE_ROWS else self

    def _with_entries(self, entries: NDArray[Any]) -> Any:
        return scipy.sparse.csr_array((entries, self.values.indices, self.values.indptr), shape=self.values.shape)


@dataclass(frozen=True, eq=False)
class _Rows(Tuned):
    """A CSR matrix, which multiplies in the precision of its entries."""

    values: Any

    @property
    def n(self) -> int:
        return int(self.values.shape[0])

    @property
    def single(self) -> bool:
        return bool(self.values.dtype == np.float32)

    @property
    def threaded(self) -> bool:
        return bool(self.values.nnz >= _COMPILED_ENTRIES)

    def __matmul__(self, block: Array, /) -> Array:
        if not self.threaded:
            return np.asarray(self.values @ block)
        from eigenspike.linalg.compiled import THREADS, in_threads
        from eigenspike.linalg.kernels import sparse_product

        csr, entries, given = self.values, self.values.data, block.reshape(self.n, -1)
        equal_work = np.searchsorted(csr.indptr, csr.nnz * np.arange(THREADS) // THREADS)
        shares = list(pairwise([*equal_work.tolist(), self.n]))
        images = np.empty((given.shape[1] + 1, self.n), entries.dtype)
        pair = np.empty((self.n, 2), entries.dtype)
        for k in range(0, given.shape[1], 2):
            pair[:, 0], pair[:, 1] = given[:, k], given[:, min(k + 1, given.shape[1] - 1)]
            out = images[k : k + 2]
            in_threads(lambda share: sparse_product(csr.indptr, csr.indices, entries, *share, pair, out), shares)  # noqa: B023
        return np.asarray(images[:-1].T.reshape(block.shape), np.result_type(block, entries))
