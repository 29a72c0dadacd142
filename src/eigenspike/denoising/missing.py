"""A matrix with missing entries."""

from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.linalg.operator import require_dense
from eigenspike.linalg.stored import Stored


@dataclass(frozen=True, eq=False)
class Gappy:
    """A matrix with 0 for each missing entry. An entry missing on one side of the diagonal takes its mirror's value."""

    values: Array
    observed: Mask

    @classmethod
    def of(cls, matrix: Stored, copies: int = 2) -> "Gappy":
        """`copies` is how many dense arrays the work on it will hold at once."""
        require_dense(matrix.n, copies)
        values = matrix.to_dense()
        np.fill_diagonal(values, np.where(np.isinf(values.diagonal()), np.nan, values.diagonal()))
        one_sided = np.isnan(values)
        one_sided &= ~one_sided.T
        values[one_sided] = values.T[one_sided]
        observed = ~np.isnan(values)
        values[~observed] = 0
        return cls(values, observed)

    @property
    def missing(self) -> float:
        return 1 - float(self.observed.mean())

    def rows_with_data(self) -> Mask:
        return np.asarray(self.observed.sum(axis=1) > self.observed.diagonal())
