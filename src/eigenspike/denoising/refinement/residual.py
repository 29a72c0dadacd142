"""A matrix's entries less a pilot fit, so that the big entries of a sparse or loud signal are not taken for noise."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.denoising.spectral import Spectral
from eigenspike.linalg.stored import Stored, row_start

# Enough to place the 99th percentile within 1%, and to see 5% more information than a Gaussian has.
_SAMPLE = 50_000
# Near the threshold an overlap is too uncertain to divide by.
_LEAST_OVERLAP = 0.3


@dataclass(frozen=True, eq=False)
class Residual:
    """Y − Σ wvvᵀ. With w = θ/C the pilot is unbiased, where shrinkage would leave part of a sparse signal behind."""

    matrix: Stored
    vectors: Array
    weights: Array

    @classmethod
    def of(cls, matrix: Stored, spectral: Spectral, chosen: Mask) -> "Residual":
        components = spectral.components
        weights = components.strengths / np.maximum(components.overlaps, _LEAST_OVERLAP)
        return cls(matrix, components.vectors[:, chosen], weights[chosen])

    def pilot(self, rows: Indices, columns: Indices) -> Array:
        return np.asarray((self.vectors[rows] * self.vectors[columns]) @ self.weights)

    def diagonal(self) -> Array:
        """Less its median, since a shift of the diagonal is neither signal nor noise."""
        diagonal = self.matrix.diagonal() - self.vectors**2 @ self.weights
        return np.asarray(diagonal - np.median(diagonal))

    def sample(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Some entries off the diagonal, and their residuals."""
        rows, columns, entries = self.matrix.sample(_SAMPLE, rng)
        return entries, entries - self.pilot(rows, columns)

    def blocks(self) -> Iterator[tuple[slice, Array]]:
        for part, block in self.matrix.blocks():
            block -= self.vectors[part] * self.weights @ self.vectors.T
            yield part, block


def lower_triangle(n: int, blocks: Iterator[tuple[slice, Array]]) -> Array:
    """The entries on and below the diagonal, in the order that a `Triangle` holds them."""
    values = np.empty(row_start(n))
    for part, block in blocks:
        values[row_start(part.start) : row_start(part.stop)] = block[np.tri(len(block), n, part.start, bool)]
    return values


def commonest_share(entries: Array) -> float:
    """The share of the entries that hold the commonest value."""
    return float(np.unique(entries, return_counts=True)[1].max() / len(entries))
