"""The cleaned matrix as a sum of terms, which give any of their entries on request and are never dense unless asked."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.linalg.operator import require_dense
from eigenspike.linalg.rows import row_slices, runs
from eigenspike.linalg.stored import Dense, Stored

# Entries evaluated at once: few enough that the temporaries of every term stay in cache.
_ENTRIES = 2**16


class Readable(Protocol):
    def rows(self, start: int, stop: int) -> Array: ...

    def entries(self, rows: Indices, columns: Indices) -> Array: ...


@dataclass(frozen=True, eq=False)
class Places:
    """Pairs of a row and a column; or, if `run` is given, a run of whole rows. The two index arrays broadcast."""

    rows: Indices
    columns: Indices
    run: slice | None = None

    @classmethod
    def runs(cls, n: int) -> Iterator[tuple[slice, "Places"]]:
        for run in row_slices(n, max(_ENTRIES, 16 * n)):
            yield run, cls.whole_rows(run.start, run.stop, n)

    @classmethod
    def whole_rows(cls, start: int, stop: int, n: int) -> "Places":
        return cls(np.arange(start, stop)[:, None], np.arange(n), slice(start, stop))

    def outer(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(values[self.rows] * values[self.columns])

    def read(self, matrix: Readable) -> Array:
        return matrix.rows(self.run.start, self.run.stop) if self.run else matrix.entries(self.rows, self.columns)


Term: TypeAlias = Callable[[Places], Array]


def low_rank(vectors: Array, weights: Array | float = 1.0) -> Term:
    """Σ wᵢvᵢvᵢᵀ."""

    def term(at: Places) -> Array:
        if at.run:
            return (vectors[at.run] * weights) @ vectors.T
        return np.asarray(np.vecdot(vectors[at.rows] * weights, vectors[at.columns]))

    return term


def dense(values: Array) -> Term:
    return lambda at: values[at.run].copy() if at.run else values[at.rows, at.columns]


def sparse(values: Any) -> Term:
    """A CSR array."""
    return lambda at: values[at.run].toarray() if at.run else np.asarray(values[at.rows, at.columns])


def readable(matrix: Stored) -> Stored:
    """An operator's entries cost a product a row, so they are worked out once."""
    return matrix if matrix.readable else Dense(matrix.to_dense())


def known(matrix: Readable) -> Term:
    """The input, with NaN where nothing is known. An entry missing on one side takes its mirror's value."""

    def term(at: Places) -> Array:
        values = at.read(matrix)
        if (gaps := ~np.isfinite(values)).any():
            rows, columns = (np.broadcast_to(index, gaps.shape)[gaps] for index in (at.rows, at.columns))
            mirrors = matrix.entries(columns, rows)
            values[gaps] = np.where(np.isfinite(mirrors), mirrors, np.nan)
        return values

    return term


def weighted_sum(terms: Iterable[Term], weights: Iterable[float]) -> Term:
    used = [(term, weight) for term, weight in zip(terms, weights, strict=True) if weight]
    return lambda at: sum(
        (weight * term(at) for term, weight in used), np.zeros(np.broadcast(at.rows, at.columns).shape)
    )


def scaled(term: Term, scales: Array) -> Term:
    return lambda at: term(at) * at.outer(scales)


def around(term: Term, n: int) -> Term:
    """The sum over an entry's eight neighbours, of those that are on its own side of the diagonal."""

    def total(at: Places) -> Array:
        first = max(at.run.start - 1, 0) if at.run else 0
        block = term(Places.whole_rows(first, min(at.run.stop + 1, n), n)) if at.run else None
        sums, side = np.zeros(np.broadcast(at.rows, at.columns).shape), np.sign(at.rows - at.columns)
        for down, right in [step for step in product((-1, 0, 1), repeat=2) if any(step)]:
            rows, columns = np.clip(at.rows + down, 0, n - 1), np.clip(at.columns + right, 0, n - 1)
            inside = (rows == at.rows + down) & (columns == at.columns + right) & (np.sign(rows - columns) == side)
            sums += inside * (term(Places(rows, columns)) if block is None else block[rows[:, 0] - first][:, columns])
        return sums

    return total


def with_diagonal(term: Term, diagonal: Array) -> Term:
    return lambda at: np.where(at.rows == at.columns, diagonal[at.rows], term(at))


@dataclass(frozen=True, eq=False)
class Matrix:
    """A symmetric matrix whose entries are computed when they are read."""

    n: int
    term: Term

    def entries(self, rows: Indices, columns: Indices) -> Array:
        values = np.empty(len(rows))
        for some in runs(len(rows), _ENTRIES // 8):
            values[some] = self.term(Places(rows[some], columns[some]))
        return values

    def diagonal(self) -> Array:
        return self.entries(np.arange(self.n), np.arange(self.n))

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        """The rows in order, a few at a time."""
        return ((run, self.term(places)) for run, places in Places.runs(self.n))

    def part(self, chosen: Indices) -> Array:
        """The submatrix of these rows and the same columns."""
        return self.entries(np.repeat(chosen, len(chosen)), np.tile(chosen, len(chosen))).reshape(2 * [len(chosen)])

    def to_dense(self) -> Array:
        """One array and no other, exactly symmetric."""
        require_dense(self.n)
        values = np.empty((self.n, self.n))
        for run, block in self.blocks():
            values[run] = block
            values[run, run] = (block[:, run] + block[:, run].T) / 2
            values[: run.start, run] = block[:, : run.start].T
        return values


def uncorrelated(variances: Array) -> Matrix:
    return Matrix(len(variances), lambda at: (at.rows == at.columns) * variances[at.rows])


def padded(matrix: Matrix, kept: Mask) -> Term:
    """A matrix of the rows that were kept, with zeros for the others."""
    if kept.all():
        return matrix.term
    places = np.cumsum(kept) - 1

    def term(at: Places) -> Array:
        inside = at.outer(kept)
        values = np.zeros(inside.shape)
        rows, columns = (np.broadcast_to(places[index], inside.shape)[inside] for index in (at.rows, at.columns))
        values[inside] = matrix.entries(rows, columns)
        return values

    return term
