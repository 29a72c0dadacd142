"""A tall table in bases where it is cheap: Y = O·Y′·Pᵀ, for rotations that carry the signal to its place on each side.

Y′ᵀY′ is then a band or a spiked diagonal, so all that is known of a reduced symmetric matrix serves for a table.
"""

from dataclasses import dataclass
from math import sqrt
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.linalg import eigvalsh_tridiagonal

from eigenspike.arrays import Array
from eigenspike.linalg.haar import LazyHaar
from eigenspike.methods.tables.operator import Singular, TableOperator
from eigenspike.priors import Spherical
from eigenspike.simulation.band import Band
from eigenspike.simulation.reduced import Reduced
from eigenspike.simulation.secular import SpikedDiagonal


@dataclass(frozen=True, eq=False)
class ReducedTable(TableOperator):
    """Y′ = noise + A·core·Bᵀ, for the orthonormal `frames` A and B, with no fewer rows than columns."""

    noise: Any
    frames: tuple[Array, Array]
    core: Array
    gram: Reduced
    """Y′ᵀY′."""
    in_gram: tuple[Array, Array]
    """Y′ᵀA and B, as combinations of the columns of the Gram matrix's frame."""

    @classmethod
    def banded(cls, shape: tuple[int, int], variance: float, core: Array, rng: np.random.Generator) -> Self:
        """White noise, with over twice as many columns as the rank r.

        Reflections that fix the first r axes on each side leave it normal within r of the diagonal, and χ on the rim.
        """
        (rows, columns), r = shape, len(core)
        inner = [
            rng.standard_normal(min(rows + offset, columns - max(offset, 0), columns)) for offset in range(1 - r, r)
        ]
        below, above = (np.sqrt(rng.chisquare(np.arange(size - r, 0, -1)[:columns])) for size in shape)
        diagonals: Any = [below, *inner, above]
        noise = sparse.diags_array(diagonals, offsets=range(-r, r + 1), shape=shape, format="csr") * sqrt(variance)
        table = noise + sparse.csr_array((core.ravel(), np.divmod(np.arange(r * r), r)), shape=shape)
        square = table.T @ table
        band = np.array([np.pad(square.diagonal(offset), (0, offset)) for offset in range(2 * r + 1)])
        in_gram = table[:r, : 2 * r].toarray().T, np.eye(2 * r, r)
        return cls(noise, (np.eye(rows, r), np.eye(columns, r)), core, Band(band), in_gram)

    @classmethod
    def diagonal(cls, rows: int, singular_values: Array, core: Array, rng: np.random.Generator) -> Self:
        """Any noise in its own bases, where the frames are uniformly random.

        With P = ZᵀA and Q = Y′ᵀA, the Gram matrix is ZᵀZ − PPᵀ + QQᵀ. B joins its frame with a strength of 0.
        """
        columns, r = len(singular_values), len(core)
        left, right = Spherical().sample(rows, r, rng), Spherical().sample(columns, r, rng)
        seen = left[:columns].T * singular_values
        frame = np.vstack([seen, seen + np.dot(core, right.T), right.T])
        gram = SpikedDiagonal(singular_values**2, frame, np.diag(np.repeat([-1.0, 1.0, 0.0], r)))
        noise = sparse.diags_array(singular_values, shape=(rows, columns), format="csr")
        return cls(noise, (left, right), core, gram, (np.eye(3 * r, r, -r), np.eye(3 * r, r, -2 * r)))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.frames[0]), len(self.frames[1])

    def times(self, block: Array) -> Array:
        return np.asarray(self.noise @ block + np.dot(self.frames[0], self.core @ (self.frames[1].T @ block)))

    def transposed_times(self, block: Array) -> Array:
        return np.asarray(self.noise.T @ block + np.dot(self.frames[1], self.core.T @ (self.frames[0].T @ block)))

    def leading(self, count: int, rng: np.random.Generator) -> Singular:
        return self.completed(*self.gram.top_eigenpairs(count))

    def on_frames(self, eigenvalues: Array, loadings: Array) -> tuple[Array, Array]:
        """Aᵀu and Bᵀv for singular vectors, given v's inner products with the Gram matrix's frame as columns."""
        roots = np.sqrt(eigenvalues.clip(0))
        left = self.in_gram[0].T @ loadings / np.where(roots > 0, roots, np.inf)
        return left / np.linalg.norm(left, axis=0).clip(1), self.in_gram[1].T @ loadings


@dataclass(frozen=True, eq=False)
class RotatedTable(TableOperator):
    """O·inner·Pᵀ, with each rotation drawn only where it is asked. A side that no denoiser looks into needs none."""

    inner: TableOperator
    haars: tuple[LazyHaar | None, LazyHaar | None]

    @property
    def shape(self) -> tuple[int, int]:
        return self.inner.shape

    def times(self, block: Array) -> Array:
        return self._out(0, self.inner.times(self._in(1, block)))

    def transposed_times(self, block: Array) -> Array:
        return self._out(1, self.inner.transposed_times(self._in(0, block)))

    def leading(self, count: int, rng: np.random.Generator) -> Singular:
        eigenvalues, left, right = self.inner.leading(count, rng)
        return Singular(eigenvalues, self._out(0, left), self._out(1, right))

    def _in(self, side: int, block: Array) -> Array:
        return block if (haar := self.haars[side]) is None else haar.apply_transpose(block)

    def _out(self, side: int, block: Array) -> Array:
        return block if (haar := self.haars[side]) is None else haar.apply(block)


def white_singular_values(shape: tuple[int, int], variance: float, rng: np.random.Generator) -> Array:
    """Those of a tall table of normal entries, from its bidiagonal form, in time that grows as the columns' square."""
    rows, columns = shape
    diagonal, above = rng.chisquare(rows - np.arange(columns)), rng.chisquare(np.arange(columns - 1, 0, -1))
    squares = eigvalsh_tridiagonal(diagonal + np.append(0.0, above), np.sqrt(diagonal[:-1] * above))
    return np.asarray(np.sqrt(variance * squares.clip(0)))
