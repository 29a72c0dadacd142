"""A coded table C, with its gaps filled, and the products that the fit needs of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, TypeAlias, cast

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.linalg.lanczos import blas_threads_for
from eigenspike.linalg.operator import Operator, Tuned
from eigenspike.linalg.rows import runs
from eigenspike.tables.sources import Coding, Source, Tile, oriented

# The table left·rightᵀ, or a scale for each row and for each column. Indexed by axis.
Pair: TypeAlias = tuple[Array, Array]


class Store(Tuned, ABC):
    """A product on an axis has a row for each line of that axis: C·block on 0, and Cᵀ·block on 1.

    Gaps hold zeros until they are filled.
    """

    has_gaps: bool
    step = 0.0  # between the values that an entry can take, if it was rounded
    width = 2  # vectors that Lanczos should multiply at once

    def __init__(self, shape: tuple[int, int], axis: int) -> None:
        self.shape, self.axis = shape, axis  # the axis of the lines as they are held
        self._known: dict[str, tuple[tuple[Array, ...], Array]] = {}

    @property
    def rounded(self) -> bool:
        """Whether entries and sums have lost digits."""
        return self.step > 0

    @property
    def work(self) -> float:
        """The entries that one product reads."""
        return float(self.shape[0]) * self.shape[1]

    @abstractmethod
    def product(self, axis: int, block: Array) -> Array: ...

    @abstractmethod
    def gap_product(self, axis: int, block: Array) -> Array:
        """The product of the table that is 1 in the gaps and 0 elsewhere."""

    def fill(self, factors: Pair) -> None:
        """Put a low-rank table's entries in the gaps."""
        if self.has_gaps and not self._is_known("fill", *factors):
            self._fill(factors)
            self._known = {"fill": (factors, np.zeros(0))}

    def column_sums(self, weights: Array) -> Array:
        """Cᵀ·weights, which is asked for again whenever only the columns' scales have changed."""
        if not self._is_known("sums", weights):
            self._known["sums"] = (weights,), self.product(1, weights)
        return self._known["sums"][1]

    def gram(self, weights: Array, factors: Pair) -> Array:
        """Σ wᵢ·xᵢxᵢᵀ over the lines xᵢ, as they are held, of C less a low-rank table. That too is asked for again."""
        if not self._is_known("gram", weights, *factors):
            along, across = factors[self.axis], factors[1 - self.axis]
            weighted = weights[:, None] * along
            mixed = (self.product(1 - self.axis, weighted) - across @ (along.T @ weighted) / 2) @ across.T
            self._known["gram"] = (weights, *factors), self._gram(weights) - mixed - mixed.T
        return self._known["gram"][1]

    def squares(self, weights: Pair, factors: Pair) -> Pair:
        """For each row and for each column, the weighted sum of squares of C less a low-rank table."""
        sums = list(self._plain_squares(weights))
        for axis in (0, 1):
            own, other = factors[axis], factors[1 - axis]
            weighted = weights[1 - axis][:, None] * other
            mixed = 2 * self.product(axis, weighted) - own @ (other.T @ weighted)
            sums[axis] = np.maximum(sums[axis] - np.einsum("ik,ik->i", own, mixed), 0)
        return sums[0], sums[1]

    def own_threads(self) -> AbstractContextManager[object]:
        """Keep BLAS's threads out of the way of this store's, if it has any."""
        return blas_threads_for(cast(Operator, self))

    def there_and_back(self, block: Array, weights: Array, shift: Array) -> Pair:
        """t = W·(lines·block + shift), and linesᵀ·t."""
        along = weights[:, None] * (self.product(self.axis, block) + shift)
        return along, self.product(1 - self.axis, along)

    def seen_product(self, axis: int, block: Array) -> Array:
        """The product of the table that is 0 in the gaps and 1 elsewhere."""
        totals = np.broadcast_to(block.sum(axis=0), (self.shape[axis], *block.shape[1:]))
        return totals - self.gap_product(axis, block) if self.has_gaps else totals

    @abstractmethod
    def _plain_squares(self, weights: Pair) -> Pair: ...

    @abstractmethod
    def _fill(self, factors: Pair) -> None: ...

    @abstractmethod
    def _gram(self, weights: Array) -> Array: ...

    def _is_known(self, question: str, *given: Array) -> bool:
        return question in self._known and all(map(np.array_equal, self._known[question][0], given))


class Tiled(Store):
    """A store whose lines can be had as dense tiles."""

    @abstractmethod
    def tiles(self) -> Iterator[tuple[slice, Tile]]: ...

    def product(self, axis: int, block: Array) -> Array:
        return self._summed(axis, block, self.tiles())

    def _plain_squares(self, weights: Pair) -> Pair:
        by_line, by_place = np.zeros(self.shape[self.axis]), np.zeros(self.shape[1 - self.axis])
        for part, tile in self.tiles():
            squares = tile * tile
            by_line[part] = squares @ weights[1 - self.axis]
            by_place += weights[self.axis][part] @ squares
        return (by_place, by_line) if self.axis else (by_line, by_place)

    def _gram(self, weights: Array) -> Array:
        return gram_of_tiles(self.tiles(), weights, self.shape[1 - self.axis])

    def there_and_back(self, block: Array, weights: Array, shift: Array) -> Pair:
        along, images = shift.copy(), np.zeros(block.shape)
        for part, tile in self.tiles():
            along[part] = weights[part, None] * (tile @ block + shift[part])
            images += tile.T @ along[part]
        return along, images

    def _summed(self, axis: int, block: Array, tiles: Iterator[tuple[slice, Tile]]) -> Array:
        result = np.zeros((self.shape[axis], *block.shape[1:]))
        for part, tile in tiles:
            if axis == self.axis:
                result[part] = tile @ block
            else:
                result += tile.T @ block[part]
        return result


class Streamed(Tiled):
    """The source itself, coded and filled afresh on every pass. It loses no digits, and holds one tile."""

    width = 8

    def __init__(self, source: Source, coding: Coding, has_gaps: bool) -> None:
        super().__init__(source.shape, source.axis)
        self._source, self._coding, self.has_gaps = source, coding, has_gaps
        self._factors: Pair = np.zeros((self.shape[0], 0)), np.zeros((self.shape[1], 0))

    def tiles(self) -> Iterator[tuple[slice, Tile]]:
        for part in self._source.parts():
            tile = self._coding.coded(self._source.tile(part), part, self.axis)
            if self.has_gaps:
                np.copyto(tile, self._factors[self.axis][part] @ self._factors[1 - self.axis].T, where=np.isnan(tile))
            yield part, tile

    def gap_product(self, axis: int, block: Array) -> Array:
        masks = ((part, np.isnan(self._source.tile(part)).astype(np.float64)) for part in self._source.parts())
        return self._summed(axis, block, masks)

    def _fill(self, factors: Pair) -> None:
        self._factors = factors


class Copied(Tiled):
    """A float64 copy of a small table."""

    def __init__(self, source: Source, coding: Coding) -> None:
        super().__init__(source.shape, int(source.shape[1] > source.shape[0]))
        self._lines = oriented(coding.coded(source.to_dense(), slice(None), 0), self.axis)
        self._gaps: Mask = np.isnan(self._lines)
        self._lines[self._gaps], self.has_gaps = 0, bool(self._gaps.any())

    def tiles(self) -> Iterator[tuple[slice, Tile]]:
        yield slice(None), self._lines

    def gap_product(self, axis: int, block: Array) -> Array:
        return np.asarray(oriented(self._gaps, axis != self.axis).astype(np.float64) @ block)

    def _fill(self, factors: Pair) -> None:
        np.copyto(self._lines, factors[self.axis] @ factors[1 - self.axis].T, where=self._gaps)


class Gaps:
    """Where entries are missing, as a sparse pattern with a row for each line."""

    def __init__(self, counts: Indices, places: Any, length: int) -> None:
        from scipy.sparse import csr_array

        starts = np.append(0, np.cumsum(counts)).astype(np.int32 if len(places) < 2**31 else np.int64)
        ones: Any = np.ones(len(places), np.int8)
        self._pattern: Any = csr_array((ones, places, starts), shape=(len(counts), length))
        self._parts = runs(len(counts), max(2**18 * len(counts) // max(len(places), 1), 1))

    def product(self, by_line: bool, block: Array) -> Array:
        block = np.ascontiguousarray(block)
        if by_line:
            return np.concatenate([self._pattern[part] @ block for part in self._parts])
        return np.asarray(sum(self._pattern[part].T @ block[part] for part in self._parts))

    def fill(self, along: Array, across: Array, write: Callable[[slice, Indices, Indices, Array], None]) -> None:
        """Hand over the entries of along·acrossᵀ, a run of gaps at a time, with their lines and places."""
        starts = self._pattern.indptr
        for part in self._parts:
            span = slice(starts[part.start], starts[part.stop])
            lines = np.repeat(np.arange(part.start, part.stop), np.diff(starts[part.start : part.stop + 1]))
            places, entries = self._pattern.indices[span].astype(np.intp), np.zeros(len(lines))
            for first, second in zip(along.T, across.T, strict=True):
                entries += first[lines] * second[places]
            write(span, lines, places, entries)


def gram_of_tiles(tiles: Iterator[tuple[slice, Tile]], weights: Array, size: int) -> Array:
    """Each tile's share is worked out in its own precision, and the shares are added in double."""
    gram, roots, even = np.zeros((size, size)), np.sqrt(weights / weights.max()), not np.ptp(weights)
    for part, tile in tiles:
        weighted = tile if even else tile * roots[part, None].astype(tile.dtype)
        gram += weighted.T @ weighted
    return gram * float(weights.max())


def divided(above: Array, below: Array) -> Array:
    """The ratio, or 0 where there is nothing to divide by."""
    return np.divide(above, below, out=np.zeros(np.broadcast_shapes(above.shape, below.shape)), where=below > 0)
