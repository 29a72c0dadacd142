"""A table wherever it lies, read a tile at a time and never changed.

A *line* is a row or a column. A tile is a run of whole lines, as the rows of an array, whichever they are in the table.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from eigenspike.arrays import Array, Indices
from eigenspike.genotypes import MISSING_CALL, Genotypes
from eigenspike.linalg.foreign import unmasked
from eigenspike.linalg.rows import runs

Tile: TypeAlias = NDArray[Any]
Result = TypeVar("Result")

# Up to this many entries, NumPy is done before Numba has loaded.
SMALL_ENTRIES = 2**20
# A tile of this many stays in the cache from one NumPy call to the next.
TILE_ENTRIES = 2**17


class Source(ABC):
    shape: tuple[int, int]
    dtype: np.dtype[Any]

    @property
    def axis(self) -> int:
        """Which lines the tiles hold: the more numerous, so that one pass gives a product with the smaller Gram."""
        return int(self.shape[1] > self.shape[0])

    @property
    def is_small(self) -> bool:
        return self.shape[0] * self.shape[1] <= SMALL_ENTRIES

    def parts(self) -> list[slice]:
        return runs(self.shape[self.axis], max(TILE_ENTRIES // self.shape[1 - self.axis], 32))

    @abstractmethod
    def tile(self, part: slice) -> Tile:
        """Some lines, with NaN for a missing entry. It may be a view of the table."""

    def crossing(self, rows: Indices, columns: Indices) -> Array:
        """The entries where some rows and columns, each in rising order, cross."""
        lines, places = (rows, columns)[self.axis], (rows, columns)[1 - self.axis]
        chosen = ((part, lines[(part.start <= lines) & (lines < part.stop)] - part.start) for part in self.parts())
        pieces = [self.tile(part)[np.ix_(inside, places)] for part, inside in chosen if len(inside)]
        return oriented(np.concatenate(pieces, dtype=np.float64), self.axis)

    def to_dense(self) -> Array:
        return self.crossing(np.arange(self.shape[0]), np.arange(self.shape[1]))

    def shared_out(self, work: Callable[[list[slice]], Result]) -> list[Result]:
        """Give each thread a run of the parts."""
        return [work(self.parts())] if self.is_small else in_shares(work, self.parts())


class ArraySource(Source):
    """An array in memory or a mapped file, of any real type and order."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.values, self.shape, self.dtype = np.asarray(values), (values.shape[0], values.shape[1]), values.dtype

    def parts(self) -> list[slice]:
        # Lines that lie across the array's order are read in runs as long as a page of memory.
        across = not oriented(self.values, self.axis).flags.c_contiguous
        return runs(self.shape[self.axis], max(TILE_ENTRIES // self.shape[1 - self.axis], 256 if across else 4))

    def tile(self, part: slice) -> Tile:
        return oriented(self.values, self.axis)[part]

    def crossing(self, rows: Indices, columns: Indices) -> Array:
        return self.values[np.ix_(rows, columns)].astype(np.float64, copy=False)


class DaskSource(Source):
    """A Dask array, whose chunks come to this process one run of lines at a time."""

    def __init__(self, array: Any) -> None:
        array = unmasked(array)
        self.shape, self.dtype = array.shape, array.dtype
        self._lines = oriented(array, self.axis).rechunk({0: "auto", 1: -1}, block_size_limit=2**25)

    def parts(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(np.cumsum([0, *self._lines.chunks[0]]).tolist())]

    def tile(self, part: slice) -> Tile:
        return np.asarray(self._lines[part].compute())


class BedSource(Source):
    """A PLINK .bed file, which holds its calls marker by marker."""

    def __init__(self, genotypes: Genotypes) -> None:
        self._genotypes, self.shape, self.dtype = genotypes, genotypes.shape, genotypes.dtype

    @property
    def axis(self) -> int:
        return 1

    def parts(self) -> list[slice]:
        return runs(self.shape[1], max(2**21 // self.shape[0], 4))

    def tile(self, part: slice) -> Tile:
        return _with_nan(self.calls(part))

    def calls(self, part: slice) -> NDArray[np.int8]:
        return self._genotypes.markers(part).T

    def crossing(self, rows: Indices, columns: Indices) -> Array:
        pieces = (columns[part] for part in runs(len(columns), self.parts()[0].stop))
        return np.hstack([_with_nan(self._genotypes.markers(some)[rows]) for some in pieces], dtype=np.float64)


class SparseSource(Source):
    """Any SciPy sparse matrix. An entry that is not stored is 0, and a stored NaN is missing."""

    def __init__(self, values: Any) -> None:
        from scipy.sparse import csr_array

        self.shape, self.dtype = values.shape, values.dtype
        self.lines = csr_array(oriented(values, self.axis))
        if not self.lines.has_canonical_format:
            self.lines = self.lines.copy()
            self.lines.sum_duplicates()

    def tile(self, part: slice) -> Tile:
        return np.asarray(self.lines[part].toarray())

    def crossing(self, rows: Indices, columns: Indices) -> Array:
        chosen = self.lines[(rows, columns)[self.axis]][:, (rows, columns)[1 - self.axis]]
        return oriented(np.asarray(chosen.toarray(), np.float64), self.axis)

    def columns_of_entries(self) -> Indices:
        starts = self.lines.indptr
        return np.repeat(np.arange(len(starts) - 1), np.diff(starts)) if self.axis else np.asarray(self.lines.indices)


@dataclass(frozen=True, eq=False)
class Coding:
    """Entries as they are held: (entry − centre)/unit, column by column, which for a fitted table is within ±1."""

    centres: Array
    units: Array

    def coded(self, tile: Tile, part: slice, axis: int) -> Array:
        """A float64 copy of a tile, coded."""
        centres, units = (values[part, None] if axis else values for values in (self.centres, self.units))
        coded: Array = np.subtract(tile, centres, dtype=np.float64)
        coded /= units
        return coded


Lines = TypeVar("Lines")


def oriented(table: Lines, axis: int) -> Lines:
    """A table with the lines of this axis as its rows; and back again."""
    return table.T if axis else table  # type: ignore[attr-defined]


def spread(count: int, most: int) -> Indices:
    """Up to so many of `count` places, evenly spaced."""
    return np.arange(min(count, most)) * count // min(count, most)


def in_shares(work: Callable[[list[slice]], Result], parts: list[slice]) -> list[Result]:
    from eigenspike.linalg.compiled import THREADS, in_threads

    return in_threads(work, [parts[share] for share in runs(len(parts), -(-len(parts) // THREADS))])


def _with_nan(calls: NDArray[np.int8]) -> NDArray[np.float32]:
    values = calls.astype(np.float32)
    values[calls == MISSING_CALL] = np.nan
    return values
