"""What every algorithm sees of a symmetric matrix: its size, and its product with a block of vectors."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.limits import require_memory


class Operator(Protocol):
    """A symmetric matrix, known by its action."""

    @property
    def n(self) -> int: ...

    def __matmul__(self, block: Array, /) -> Array:
        """The product with a vector, or with the columns of an n × k block."""
        ...


class Tuned:
    """An operator that declares how its products run. Any other runs on the caller's thread, in double precision."""

    @property
    def threaded(self) -> bool:
        """Whether it has threads of its own, which BLAS's would compete with."""
        return False

    @property
    def single(self) -> bool:
        """Whether it keeps single-precision vectors in single precision."""
        return False


def is_threaded(operator: Operator) -> bool:
    return isinstance(operator, Tuned) and operator.threaded


def is_single(operator: Operator) -> bool:
    return isinstance(operator, Tuned) and operator.single


@dataclass(frozen=True, eq=False)
class LowRank:
    """Σ wᵢvᵢvᵢᵀ, held as the columns vᵢ and their weights."""

    vectors: Array
    weights: Array

    @property
    def n(self) -> int:
        return len(self.vectors)

    def __matmul__(self, block: Array, /) -> Array:
        return self.vectors @ (self.weights * (self.vectors.T @ block).T).T

    def entries(self, rows: Indices, columns: Indices) -> Array:
        return np.asarray((self.vectors[rows] * self.vectors[columns]) @ self.weights)

    def diagonal(self) -> Array:
        return np.asarray(self.vectors**2 @ self.weights)

    def scaled(self, scaling: Array) -> "LowRank":
        """Entry (i, j) times sᵢsⱼ."""
        return LowRank(self.vectors * scaling[:, None], self.weights)

    def __sub__(self, other: "LowRank") -> "LowRank":
        return LowRank(np.hstack([self.vectors, other.vectors]), np.append(self.weights, -other.weights))

    def inner(self, other: "LowRank") -> float:
        """The Frobenius inner product, without forming either matrix."""
        return float(self.weights @ (self.vectors.T @ other.vectors) ** 2 @ other.weights)

    def squared_distance(self, other: "LowRank") -> float:
        return max(self.inner(self) - 2 * self.inner(other) + other.inner(other), 0.0)

    def to_dense(self) -> Array:
        """The matrix itself, exactly symmetric: a product of a factor with its own transpose is."""
        negative = self.weights < 0
        require_dense(self.n, copies=1 + bool(negative.any()))
        roots = self.vectors * np.sqrt(np.abs(self.weights))
        above, below = roots[:, ~negative], roots[:, negative]
        dense = above @ above.T
        if negative.any():
            dense -= below @ below.T
        return dense


@dataclass(frozen=True, eq=False)
class Sum:
    """The sum of two operators, such as noise and a low-rank signal."""

    first: Operator
    second: Operator

    @property
    def n(self) -> int:
        return self.first.n

    def __matmul__(self, block: Array, /) -> Array:
        return self.first @ block + self.second @ block


def require_dense(n: int, copies: float = 1) -> None:
    """Refuse work on dense n × n arrays that cannot fit."""
    remedy = "Work with the factors instead: the components and their weights."
    require_memory(8.0 * copies * n * n, f"A dense {n:,} × {n:,} result", remedy)
