"""A Haar matrix drawn only where it is asked (Lu, "Householder Dice"), and the operators that it rotates.

Products have exactly the law they would have with a dense Haar matrix. The first t cost O(nt²) time and O(nt) memory.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from eigenspike.arrays import Array, Seed
from eigenspike.limits import require_memory
from eigenspike.linalg.operator import Operator

# A part of a vector this much smaller than the whole is rounding, and is not worth a new direction.
_NEGLIGIBLE = 1e-10


class LazyHaar:
    """A uniformly random orthogonal matrix O, known as orthonormal inputs and their images.

    `known`, a pair of n × k blocks with orthonormal columns, conditions it on O·inputs = images.
    """

    def __init__(self, n: int, rng: Seed = None, known: tuple[Array, Array] | None = None) -> None:
        self.n = n
        # Drawing normals is half the work, and this is NumPy's quickest generator.
        self._rng = np.random.Generator(np.random.SFC64(np.random.default_rng(rng).integers(2**63, size=2)))
        self._count = 0
        self._sides = np.empty((2, 0, n))
        if known is not None:
            rank = known[0].shape[1]
            self._reserve(rank)
            self._sides[0][:rank], self._sides[1][:rank] = known[0].T, known[1].T
            self._count = rank

    def apply(self, block: Array) -> Array:
        """O times a vector or an n × k block."""
        return self._map(block, 0)

    def apply_transpose(self, block: Array) -> Array:
        return self._map(block, 1)

    def _map(self, block: Array, side: int) -> Array:
        """Map the known part of a vector, and send the rest to a fresh direction orthogonal to the known images."""
        if block.shape[1:] == (1,):
            return self._map(block[:, 0], side)[:, None]
        if block.ndim == 2:
            return np.array([self._map(column, side) for column in block.T]).reshape(block.shape[::-1]).T
        count = self._count
        self._reserve(count + 1)
        sources, targets = self._sides[side], self._sides[1 - side]
        sources[count] = block
        coordinates = _orthonormalise(sources[: count + 1])
        if coordinates[-1]:
            self._rng.standard_normal(out=targets[count])
            _orthonormalise(targets[: count + 1])
            self._count += 1
        return np.asarray(coordinates[: self._count] @ targets[: self._count])

    def _reserve(self, count: int) -> None:
        """Make room for `count` pairs. Rows that are never written cost no memory."""
        if count <= self._sides.shape[1]:
            return
        rows = max(32, count + count // 2)
        require_memory(
            16.0 * rows * self.n,
            f"A Haar matrix of size {self.n:,}, drawn in {rows:,} directions,",
            "Use a smaller n or fewer iterations.",
        )
        grown = np.empty((2, rows, self.n))
        grown[:, : self._count] = self._sides[:, : self._count]
        self._sides = grown


def _orthonormalise(rows: Array) -> Array:
    """Make the last row a unit vector orthogonal to the others, and return its old coordinates in all of them.

    The last coordinate is 0, and the row useless, if it lay in the others' span.
    """
    basis, rest = rows[:-1], rows[-1]
    coordinates = np.zeros(len(rows))
    whole = left = rest @ rest
    for _ in range(2):  # a second pass restores orthogonality if the first cancelled much, and twice is enough
        before, known = left, basis @ rest
        rest -= known @ basis
        coordinates[:-1] += known
        left = rest @ rest
        if left > before / 2:
            break
    if left > _NEGLIGIBLE**2 * whole:
        coordinates[-1] = sqrt(left)
        rest *= 1 / coordinates[-1]
    return coordinates


@dataclass(frozen=True, eq=False)
class Diagonal:
    """diag(values)."""

    values: Array

    @property
    def n(self) -> int:
        return len(self.values)

    def __matmul__(self, block: Array, /) -> Array:
        return (self.values * block.T).T


@dataclass(frozen=True, eq=False)
class Rotated:
    """O·inner·Oᵀ. With a `Diagonal` inside, it is rotationally invariant noise with those eigenvalues.

    Eigenvectors and matrix functions commute with O, so they can be found inside, where products draw nothing.
    """

    inner: Operator
    haar: LazyHaar

    @property
    def n(self) -> int:
        return self.inner.n

    def __matmul__(self, block: Array, /) -> Array:
        return self.haar.apply(self.inner @ self.haar.apply_transpose(block))
