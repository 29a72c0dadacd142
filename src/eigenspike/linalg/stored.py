"""Matrices whose entries can be read: the common interface, a dense array and a triangle."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from math import isqrt
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eigenspike.arrays import Array, Indices
from eigenspike.limits import memory_allowed
from eigenspike.linalg.operator import Operator, Tuned, require_dense
from eigenspike.linalg.rows import row_slices, row_start
from eigenspike.linalg.survey import Survey

# Up to this size LAPACK finishes in less time than Numba takes to load.
LAPACK_ROWS = 1500
# A mapped file is packed into memory only up to this many bytes, and streamed beyond.
MAPPED_PACKING_BYTES = 2**30
# Low precision is used while its rounding is below this share of the noise, whose variance it raises by 1e-4 at most.
QUICK_ROUNDING = 0.02

Entries: TypeAlias = tuple[Indices, Indices, Array]
EntryTest: TypeAlias = Callable[[NDArray[Any], np.dtype[Any]], bool]


class Stored(Tuned, ABC):
    """An operator whose entries can be read. It never changes what it wraps."""

    n: int
    dtype: np.dtype[Any]
    epsilon = 0.0  # the entries' relative rounding, where it is coarser than `dtype` tells, as bfloat16's is
    readable = True  # False if an entry costs a whole product
    in_memory = False  # dense, and small enough to copy
    # Vectors to multiply at once. Two cost little more than one and reveal ties; where a pass is dear, more ride along.
    width = 2

    @abstractmethod
    def __matmul__(self, block: Array, /) -> Array: ...

    @abstractmethod
    def rows(self, start: int, stop: int) -> Array:
        """A float64 copy of some whole rows."""

    @abstractmethod
    def entries(self, rows: Indices, columns: Indices) -> Array: ...

    def runs(self, parts: list[slice]) -> Array:
        """Several runs of whole rows, one above the other."""
        blocks = [self.rows(part.start, part.stop) for part in parts]
        return blocks[0] if len(blocks) == 1 else np.vstack(blocks)

    def column(self, index: int) -> Array:
        return self.entries(np.arange(self.n), np.full(self.n, index))

    def diagonal(self) -> Array:
        return self.entries(np.arange(self.n), np.arange(self.n))

    def sample(self, count: int, rng: np.random.Generator) -> Entries:
        """Entries below the diagonal: all of them if there are at most `count`, else a draw with replacement."""
        if self.n * (self.n - 1) // 2 <= count:
            rows, columns = np.tril_indices(self.n, -1)
        else:
            first = rng.integers(self.n, size=count)
            second = (first + rng.integers(1, self.n, size=count)) % self.n
            rows, columns = np.maximum(first, second), np.minimum(first, second)
        return rows, columns, self.entries(rows, columns)

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        """The rows in order, a few megabytes at a time."""
        for part in row_slices(self.n):
            yield part, self.rows(part.start, part.stop)

    def to_dense(self) -> Array:
        require_dense(self.n)
        return self.rows(0, self.n)

    def everywhere(self, holds: EntryTest) -> bool:
        """Whether all the entries pass a test, which 0 must pass too."""
        return all(holds(block, self.dtype) for _, block in self.blocks())

    def precise(self) -> Operator:
        """The matrix in a form whose products add no rounding to that of its entries."""
        return self

    def squared(self) -> Operator | None:
        """The entries' squares, if there is room for them."""
        return Dense(np.square(self.to_dense())) if self.in_memory else None

    def survey(self, probe: Array) -> Survey:
        image, transposed, squares, largest = np.empty(self.n), np.zeros(self.n), np.empty(self.n), 0.0
        for part, block in self.blocks():
            image[part] = block @ probe
            transposed += probe[part] @ block
            squares[part] = np.einsum("ij,ij->i", block, block)
            np.fill_diagonal(block[:, part], 0)
            largest = max(largest, block.max(), -block.min())
        return Survey(image, transposed, squares, float(largest), self)


class Contiguous(Stored):
    """Entries in a NumPy array or a mapped file, which the compiled kernels can read row by row."""

    def __init__(self, values: NDArray[Any], n: int) -> None:
        self.values, self.n, self.dtype = np.asarray(values), n, values.dtype
        room = memory_allowed() / 4 if n > LAPACK_ROWS else np.inf
        self.packable = n * n <= (min(room, MAPPED_PACKING_BYTES) if isinstance(values, np.memmap) else room)
        self.width = 2 if self.packable else 8
        self.in_memory = self.packable and 8 * n * n <= room

    @abstractmethod
    def flat_rows(self, part: slice) -> tuple[NDArray[Any], Indices]:
        """Some rows end to end, and where each starts. A row reaches at least to the diagonal."""

    def precise(self) -> Operator:
        return self._in_place(np.float64)

    def _in_place(self, least: type) -> Operator:
        """The matrix's own lower triangle on the kernel, if its type and layout allow."""
        if not (self.values.flags.forc and self.dtype in (np.float32, np.float64)):
            return self
        from eigenspike.linalg.packed import Packed

        return Packed(self.values.ravel("K"), np.ones(self.n), self.diagonal(), least)

    def everywhere(self, holds: EntryTest) -> bool:
        return all(holds(self.flat_rows(part)[0], self.dtype) for part in row_slices(self.n, entries=2**16))

    def survey(self, probe: Array) -> Survey:
        if self.n <= LAPACK_ROWS:
            return super().survey(probe)
        from eigenspike.linalg.packed import survey_and_pack

        unpacked = None if self.packable else self._in_place(np.float32)
        return survey_and_pack(self.flat_rows, self.diagonal(), self.values.ndim == 1, probe, unpacked)


class Dense(Contiguous):
    """A square array of any real type and order."""

    def __init__(self, values: NDArray[Any], epsilon: float = 0.0) -> None:
        super().__init__(values, len(values))
        self.epsilon = epsilon

    def __matmul__(self, block: Array, /) -> Array:
        if self.dtype in (np.float32, np.float64) and self.values.flags.forc:
            return np.asarray(self.values @ block.astype(self.dtype, copy=False), dtype=np.float64)
        return np.concatenate([rows @ block for _, rows in self.blocks()])

    def rows(self, start: int, stop: int) -> Array:
        return self.values[start:stop].astype(np.float64, order="C")

    def entries(self, rows: Indices, columns: Indices) -> Array:
        return self.values[rows, columns].astype(np.float64)

    def flat_rows(self, part: slice) -> tuple[NDArray[Any], Indices]:
        # A symmetric matrix is its own transpose, and the check for symmetry treats both alike.
        by_rows = self.values.T if self.values.flags.f_contiguous else self.values
        return by_rows[part].ravel(), self.n * np.arange(part.stop - part.start + 1)


class Triangle(Contiguous):
    """The lower triangle by rows, diagonal included, as GCTA stores it."""

    threaded = True

    def __init__(self, values: NDArray[Any]) -> None:
        n = isqrt(2 * len(values))
        if row_start(n) != len(values):
            raise ValueError(f"{len(values):,} numbers do not fill a triangle. Check that none were cut off.")
        super().__init__(values, n)

    def __matmul__(self, block: Array, /) -> Array:
        if self.n <= LAPACK_ROWS:
            return self.to_dense() @ block
        from eigenspike.linalg.packed import Packed

        return Packed(self.values, np.ones(self.n), self.diagonal()) @ block

    def rows(self, start: int, stop: int) -> Array:
        block = np.empty((stop - start, self.n))
        for row in range(start, stop):
            lower = self.values[row_start(row) : row_start(row + 1)]
            block[row - start, : row + 1] = lower
            block[: row - start, row] = lower[start:row]
        block[:, stop:] = self.values[row_start(np.arange(stop, self.n))[:, None] + np.arange(start, stop)].T
        return block

    def entries(self, rows: Indices, columns: Indices) -> Array:
        lower = row_start(np.maximum(rows, columns)) + np.minimum(rows, columns)
        return np.asarray(self.values[lower], dtype=np.float64)

    def flat_rows(self, part: slice) -> tuple[NDArray[Any], Indices]:
        starts = row_start(np.arange(part.start, part.stop + 1))
        return self.values[starts[0] : starts[-1]], starts - starts[0]


def are_non_negative(values: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "bu" or not (values < 0).any()


def are_counts(values: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    """Whether all are non-negative whole numbers or NaN. Floats too large to hold a fraction prove nothing."""
    if dtype.kind != "f":
        return are_non_negative(values, dtype)
    return not ((values < 0) | (values > np.floor(values)) | (values > 1 / float(np.finfo(dtype).eps))).any()
