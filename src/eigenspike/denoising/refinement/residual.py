"""A matrix's entries less a pilot fit, so that the big entries of a sparse or loud signal are not taken for noise."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.denoising.records import Components
from eigenspike.linalg.matrices import as_stored
from eigenspike.linalg.stored import Stored, Triangle, row_start

# Enough entries to place their 99th percentile within 1%, and to see 5% more information than a Gaussian has.
_SAMPLE = 50_000
# Enough runs of rows, of this length, to know each column's variance within a tenth.
_RUNS, _RUN_LENGTH = 8, 32
# Near the threshold an overlap is too uncertain to divide by.
_LEAST_OVERLAP = 0.3


@dataclass(frozen=True, eq=False)
class Sample:
    """Some entries below the diagonal, and what the pilot leaves of them."""

    rows: Indices
    columns: Indices
    entries: Array
    residuals: Array

    @property
    def commonest_share(self) -> float:
        """The share of the entries that hold the commonest value."""
        return float(np.unique(self.entries, return_counts=True)[1].max() / len(self.entries))

    @property
    def row_effect(self) -> float:
        """The correlation between two residuals of one row, in whether they are larger than the median one."""
        sizes = np.abs(self.residuals - np.median(self.residuals))
        rows, large = np.append(self.rows, self.columns), np.tile(np.sign(sizes - np.median(sizes)), 2)
        counts = np.bincount(rows)
        return float((np.sum(np.bincount(rows, large) ** 2) - large @ large) / (counts @ (counts - 1)))


@dataclass(frozen=True, eq=False)
class Residual:
    """Y − Σ wvvᵀ. With w = θ/C the pilot is unbiased, where shrinkage would leave part of a sparse signal behind."""

    matrix: Stored
    vectors: Array
    weights: Array

    @classmethod
    def of(cls, matrix: Stored, components: Components, left_out: Mask | None = None) -> "Residual":
        weights = components.strengths / np.maximum(components.overlaps, _LEAST_OVERLAP)
        chosen = slice(None) if left_out is None else ~left_out
        return cls(matrix, components.vectors[:, chosen], weights[chosen])

    def pilot(self, rows: Indices, columns: Indices) -> Array:
        return np.asarray((self.vectors[rows] * self.vectors[columns]) @ self.weights)

    def diagonal(self) -> Array:
        """Less its median, since a shift of the diagonal is neither signal nor noise."""
        diagonal = self.matrix.diagonal() - self.vectors**2 @ self.weights
        return np.asarray(diagonal - np.median(diagonal))

    def sample(self, seed: int) -> Sample:
        rows, columns, entries = self.matrix.sample(_SAMPLE, np.random.default_rng(seed))
        return Sample(rows, columns, entries, entries - self.pilot(rows, columns))

    def row_noises(self) -> Array:
        """Each row's sum of squares off the diagonal, over some of the columns."""
        n = self.matrix.n
        squares = np.zeros(n)
        for start in range(0, n, max(n // _RUNS, _RUN_LENGTH)):
            part = slice(start, min(start + _RUN_LENGTH, n))
            block = self._less_pilot(part, self.matrix.rows(part.start, part.stop))
            np.fill_diagonal(block[:, part], 0)
            squares += np.einsum("ij,ij->j", block, block)
        return squares

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        return ((part, self._less_pilot(part, block)) for part, block in self.matrix.blocks())

    def _less_pilot(self, part: slice, block: Array) -> Array:
        block -= self.vectors[part] * self.weights @ self.vectors.T
        return block


def lower_rows(blocks: Iterator[tuple[slice, Array]]) -> Iterator[tuple[slice, Array]]:
    """Each row up to the diagonal, with its place in a triangle."""
    for part, block in blocks:
        for index, row in enumerate(block, part.start):
            yield slice(row_start(index), row_start(index + 1)), row[: index + 1]


def lower_triangle(n: int, blocks: Iterator[tuple[slice, Array]]) -> Array:
    """The entries on and below the diagonal, row by row."""
    values = np.empty(row_start(n))
    for place, row in lower_rows(blocks):
        values[place] = row
    return values


def from_lower_triangle(values: Array) -> Stored:
    return as_stored(Triangle(values))
