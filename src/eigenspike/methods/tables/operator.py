"""What the estimators see of a table: its products, and its leading singular vectors."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from eigenspike.arrays import Array
from eigenspike.linalg.lanczos import extreme_eigenpairs
from eigenspike.model import TableModel


class Singular(NamedTuple):
    """Squared singular values, falling, with their unit vectors as columns."""

    eigenvalues: Array
    left: Array
    right: Array


class TableOperator(ABC):
    """A table, known by its action."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @abstractmethod
    def times(self, block: Array) -> Array:
        """Y times a block with a row for each of its columns."""

    @abstractmethod
    def transposed_times(self, block: Array) -> Array: ...

    @abstractmethod
    def leading(self, count: int, rng: np.random.Generator) -> Singular:
        """That many of the largest singular values."""

    def completed(self, eigenvalues: Array, right: Array) -> Singular:
        """Eigenpairs of YᵀY with their left vectors. A singular value of zero gets a column of zeros."""
        left = self.times(right)
        return Singular(eigenvalues.clip(0), left / np.linalg.norm(left, axis=0).clip(1e-300), right)


@dataclass(frozen=True, eq=False)
class Transposed(TableOperator):
    """Yᵀ. A wide table is held as this view of a tall one, whose YᵀY is the smaller Gram matrix."""

    inner: TableOperator

    @property
    def shape(self) -> tuple[int, int]:
        return self.inner.shape[::-1]

    def times(self, block: Array) -> Array:
        return self.inner.transposed_times(block)

    def transposed_times(self, block: Array) -> Array:
        return self.inner.times(block)

    def leading(self, count: int, rng: np.random.Generator) -> Singular:
        eigenvalues, left, right = self.inner.leading(count, rng)
        return Singular(eigenvalues, right, left)


@dataclass(frozen=True, eq=False)
class _Given(TableOperator):
    """A user's array, sparse matrix or `LinearOperator`."""

    values: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape[0], self.values.shape[1]

    def times(self, block: Array) -> Array:
        return np.asarray(self.values @ block)

    def transposed_times(self, block: Array) -> Array:
        return np.asarray(self.values.T @ block)

    def leading(self, count: int, rng: np.random.Generator) -> Singular:
        return self.completed(*extreme_eigenpairs(_Gram(self), count, 0, rng))


@dataclass(frozen=True, eq=False)
class _Gram:
    """YᵀY."""

    table: TableOperator

    @property
    def n(self) -> int:
        return self.table.shape[1]

    def __matmul__(self, block: Array, /) -> Array:
        return self.table.transposed_times(self.table.times(block))


def as_table(table: Any, assumed: TableModel) -> TableOperator:
    """A checked table. The package's own operators are right by construction."""
    if isinstance(table, TableOperator):
        return table
    values = checked_values(table, assumed)
    return _Given(values) if values.shape[0] >= values.shape[1] else Transposed(_Given(values.T))


def checked_values(table: Any, assumed: TableModel) -> Any:
    """A float64 array, or the sparse matrix or `LinearOperator` that was given, if it is finite and fits the model."""
    values = table if hasattr(table, "tocsr") or hasattr(table, "matvec") else _as_array(table)
    if len(values.shape) != 2 or np.dtype(values.dtype).kind not in "biuf":
        raise ValueError(f"The table has shape {values.shape} and holds {values.dtype}. Pass a grid of real numbers.")
    rows, columns = values.shape
    # A ratio this far off moves the edge by less than the edge's own fluctuation.
    if abs(columns - assumed.ratio * rows) > max(1.0, sqrt(columns) / 10):
        raise ValueError(
            f"The table has {rows:,} rows and {columns:,} columns, and the model's ratio is {assumed.ratio:g}. "
            f"Assume ratio={columns}/{rows}, or transpose the table."
        )
    if min(rows, columns) < assumed.rank:
        raise ValueError(f"The table is {rows} × {columns} and the rank {assumed.rank}. Assume a lower rank.")
    with np.errstate(invalid="ignore", over="ignore"):
        if not np.isfinite(values @ np.ones(columns)).all():
            raise ValueError("The table holds NaN or infinity. Pass finite numbers, or use pca, which allows gaps.")
    return values


def _as_array(table: Any) -> Any:
    try:
        values = np.asarray(table)
        return values if values.dtype.kind == "c" else values.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The table is not a grid of numbers ({error}). Pass rows of equal length.") from None
