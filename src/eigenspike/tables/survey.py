"""The first pass over a table: the range and the mean of each column, and whether its numbers are whole."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from eigenspike.arrays import Array
from eigenspike.linalg.stored import are_counts
from eigenspike.tables.sources import Source, SparseSource, Tile, oriented


@dataclass(frozen=True, eq=False)
class Survey:
    """Of the entries that are there. An empty column has NaN at both ends."""

    lowest: Array
    highest: Array
    sums: Array
    seen: Array
    whole: bool  # all are whole numbers, and none is negative

    @property
    def means(self) -> Array:
        return self.sums / np.maximum(self.seen, 1)

    def __add__(self, other: "Survey") -> "Survey":
        ends = np.fmin(self.lowest, other.lowest), np.fmax(self.highest, other.highest)
        return Survey(*ends, self.sums + other.sums, self.seen + other.seen, self.whole and other.whole)


def survey(source: Source) -> Survey:
    if isinstance(source, SparseSource):
        return _of_sparse(source)

    def share(parts: list[slice]) -> Survey:
        (lowest, highest), (sums, seen) = np.full((2, source.shape[1]), np.nan), np.zeros((2, source.shape[1]))
        whole = True
        for part in parts:
            tile, columns = oriented(source.tile(part), source.axis), part if source.axis else slice(None)
            whole = whole and are_counts(tile[:1], tile.dtype) and are_counts(tile, tile.dtype)
            lowest[columns] = np.fmin(lowest[columns], np.fmin.reduce(tile))
            highest[columns] = np.fmax(highest[columns], np.fmax.reduce(tile))
            more, count = _sums(tile)
            sums[columns] += more
            seen[columns] += count
        return Survey(lowest, highest, sums, seen, whole)

    return reduce(Survey.__add__, source.shared_out(share))


def _sums(tile: Tile) -> tuple[Array, Array | int]:
    with np.errstate(invalid="ignore", over="ignore"):  # Infinite entries are reported by name, from the range.
        sums = tile.sum(axis=0, dtype=np.float64)
        if not np.isnan(sums).any():
            return sums, len(tile)
        seen = ~np.isnan(tile)
        return np.where(seen, tile, 0).sum(axis=0, dtype=np.float64), seen.sum(axis=0)


def _of_sparse(source: SparseSource) -> Survey:
    (m, n), columns, entries = source.shape, source.columns_of_entries(), source.lines.data.astype(np.float64)
    lowest = np.where(np.bincount(columns, minlength=n) < m, 0.0, np.nan)
    highest, missing = lowest.copy(), np.isnan(entries)
    np.fmin.at(lowest, columns, entries)
    np.fmax.at(highest, columns, entries)
    entries[missing] = 0
    sums, seen = np.bincount(columns, entries, n), m - np.bincount(columns[missing], minlength=n)
    return Survey(lowest, highest, sums.astype(float), seen.astype(float), are_counts(source.lines.data, source.dtype))
