"""A large table as int16, or genotypes as int8: a quarter or an eighth of the bytes, for products bound by memory."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenspike.arrays import Array, Indices
from eigenspike.genotypes import MISSING_CALL
from eigenspike.linalg.compiled import THREADS, in_threads
from eigenspike.linalg.packed import read_only
from eigenspike.linalg.rows import runs
from eigenspike.tables import kernels
from eigenspike.tables.sources import BedSource, Coding, Source, Tile, in_shares
from eigenspike.tables.stores import Gaps, Pair, Store, gram_of_tiles

_NOTHING = np.zeros((0, 0), np.float32)
_GRAM_LINES = 2048
# So many runs of a tile are turned at a time, within the cache.
_TURNED = 128


class Packed(Store):
    """Entries within ±1 take half of the type's range, which leaves room for what fills the gaps."""

    threaded = True

    def __init__(self, source: Source, coding: Coding, dtype: type, has_gaps: bool) -> None:
        super().__init__(source.shape, source.axis)
        self._count, length = self.shape[self.axis], self.shape[1 - self.axis]
        self._lines: NDArray[Any] = np.zeros((self._count + -self._count % 4, length), dtype)
        self._limit = int(np.iinfo(dtype).max)
        self.step = 2 / (self._limit + 1)
        self._shares = runs(len(self._lines), 4 * -(-len(self._lines) // (4 * THREADS)))
        found = source.shared_out(lambda parts: [self._pack(source, coding, part, has_gaps) for part in parts])
        counts, places = (np.concatenate(pieces) for pieces in zip(*chain(*found), strict=True))
        self.has_gaps = bool(len(places))
        self._gaps = Gaps(counts, places, length) if self.has_gaps else None

    def product(self, axis: int, block: Array) -> Array:
        columns = block.reshape(len(block), -1)
        sizes = _sizes(columns)
        if axis == self.axis:
            along = self._along(np.zeros((0, columns.shape[1])))
            self._sweep(self._across(columns / sizes), np.ones(len(along), np.float32), along, scatter=False)
            result: Tile = along[: self._count]
        else:
            result = self._sweep(_NOTHING, np.zeros(0, np.float32), self._along(columns / sizes), scatter=True)
        return np.asarray(result[:, : len(sizes)] * (sizes * self.step)).reshape(len(result), *block.shape[1:])

    def there_and_back(self, block: Array, weights: Array, shift: Array) -> Pair:
        sizes, heaviest = _sizes(block), weights.max()
        along, padded = self._along(shift / (sizes * self.step)), np.zeros(len(self._lines), np.float32)
        padded[: self._count] = weights / heaviest
        images = self._sweep(self._across(block / sizes), padded, along, scatter=True)
        sizes *= self.step * heaviest
        return along[: self._count, : len(sizes)] * sizes, images[:, : len(sizes)] * (sizes * self.step)

    def squares(self, weights: Pair, factors: Pair) -> Pair:
        """Both axes in one pass, which also takes off an offset of rank one."""
        if factors[0].shape[1] != 1:
            return super().squares(weights, factors)
        heaviest, axis = [float(each.max()) for each in weights], self.axis
        along, totals = np.zeros((2, len(self._lines)), np.float32), np.zeros(len(self._lines), np.float32)
        along[:, : self._count] = weights[axis] / heaviest[axis], factors[axis][:, 0]
        across = np.array([weights[1 - axis] / heaviest[1 - axis], factors[1 - axis][:, 0] / self.step], np.float32)

        def share(lines: slice) -> NDArray[np.float32]:
            sums = np.zeros(self._lines.shape[1], np.float32)
            kernels.squares(self._lines, lines.start, lines.stop, along, across, totals, sums)
            return sums

        sums = np.array(in_threads(share, self._shares), np.float64).sum(axis=0)
        by_place: Array = sums * (heaviest[axis] * self.step**2)
        by_line = totals[: self._count].astype(np.float64) * (heaviest[1 - axis] * self.step**2)
        return (by_place, by_line) if axis else (by_line, by_place)

    def _plain_squares(self, weights: Pair) -> Pair:
        return self.squares(weights, (np.zeros((self.shape[0], 1)), np.zeros((self.shape[1], 1))))

    def _gram(self, weights: Array) -> Array:
        def tiles(parts: list[slice]) -> Iterator[tuple[slice, Tile]]:
            return ((part, self._lines[part].astype(np.float32)) for part in parts)

        parts = runs(self._count, _GRAM_LINES)
        shares = in_shares(lambda some: gram_of_tiles(tiles(some), weights, self._lines.shape[1]), parts)
        return np.asarray(np.sum(shares, axis=0) * self.step**2)

    def gap_product(self, axis: int, block: Array) -> Array:
        assert self._gaps is not None
        return self._gaps.product(axis == self.axis, block)

    def _fill(self, factors: Pair) -> None:
        def write(span: slice, lines: Indices, places: Indices, entries: Array) -> None:
            self._lines[lines, places] = np.clip(np.rint(entries / self.step), -self._limit, self._limit)

        if self._gaps is not None:
            self._gaps.fill(factors[self.axis], factors[1 - self.axis], write)

    def _pack(self, source: Source, coding: Coding, part: slice, has_gaps: bool) -> tuple[Indices, NDArray[np.int32]]:
        """Pack one tile, and give the number of gaps in each of its lines, and their places."""
        lines, missing = self._lines[part], np.zeros(0, np.intp)
        if isinstance(source, BedSource) and lines.dtype == np.int8:  # Calls need no floats.
            calls = source.calls(part)
            if calls.min() == MISSING_CALL:
                missing = np.flatnonzero(calls == MISSING_CALL)
                calls.flat[missing] = 1
            np.multiply(np.subtract(calls, 1, out=calls), round(1 / self.step), out=lines)
        else:
            tile, columns = source.tile(part), part if self.axis else slice(None)
            tile = tile if tile.dtype in (np.float32, np.float64) else tile.astype(np.float64)
            centres, factors = coding.centres[columns], 1 / (self.step * coding.units[columns])
            if abs(tile.strides[0]) < abs(tile.strides[1]):  # It is read in the order in which it lies.
                packed = np.empty(tile.T.shape, lines.dtype)
                for some in runs(len(packed), _TURNED):
                    given = (centres, factors) if self.axis else (centres[some], factors[some])
                    kernels.pack(_plain(tile.T[some]), *given, not self.axis, packed[some])
                    lines[:, some] = packed[some].T
            else:
                kernels.pack(_plain(tile), centres, factors, bool(self.axis), lines)
            if has_gaps:
                missing = np.flatnonzero(np.isnan(tile))
        line, place = np.divmod(missing, lines.shape[1])
        return np.bincount(line, minlength=len(lines)), place.astype(np.int32)

    def _sweep(self, vectors: Tile, weights: Tile, along: Tile, scatter: bool) -> Array:
        def share(lines: slice) -> NDArray[np.float32]:
            images = np.zeros((along.shape[1] * scatter, self._lines.shape[1]), np.float32)
            kernels.sweep(self._lines, lines.start, lines.stop, vectors, weights, along, images)
            return images

        return np.asarray(np.sum(in_threads(share, self._shares), axis=0, dtype=np.float64).T)

    def _along(self, columns: Array) -> NDArray[np.float32]:
        padded = np.zeros((len(self._lines), columns.shape[1] + columns.shape[1] % 2), np.float32)
        padded[: len(columns), : columns.shape[1]] = columns
        return padded

    def _across(self, columns: Array) -> NDArray[np.float32]:
        padded = np.zeros((columns.shape[1] + columns.shape[1] % 2, len(columns)), np.float32)
        padded[: columns.shape[1]] = columns.T
        return padded


def _sizes(columns: Array) -> Array:
    """For each column, a power of two that brings it within float32's range and changes none of its digits."""
    return np.asarray(np.ldexp(1.0, np.frexp(np.sqrt(np.einsum("ik,ik->k", columns, columns)))[1]))


def _plain(tile: Tile) -> Tile:
    """Contiguous and read-only, so that every table shares one compiled kernel."""
    return read_only(np.ascontiguousarray(tile))
