"""A matrix with missing entries."""

from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Mask
from eigenspike.labelled import Labels
from eigenspike.linalg.checks import require_complete, survey_checked
from eigenspike.linalg.operator import require_dense
from eigenspike.linalg.rows import row_start
from eigenspike.linalg.stored import LAPACK_ROWS, Dense, Stored, Triangle
from eigenspike.linalg.survey import Survey


@dataclass(frozen=True, eq=False)
class Gappy:
    """A matrix with 0 for each missing entry. An entry missing on one side of the diagonal takes its mirror's value."""

    matrix: Stored
    survey: Survey
    observed: Mask

    @classmethod
    def of(cls, matrix: Stored, labels: Labels | None) -> "Gappy":
        """A large one is kept as a triangle, so that with its working copy it stays within two dense ones."""
        require_dense(n := matrix.n, copies=2)
        values, observed = np.empty((n, n), np.float32 if matrix.dtype == np.float32 else float), np.empty((n, n), bool)
        for part, block in matrix.blocks():
            values[part] = block
        np.fill_diagonal(values, np.where(np.isinf(values.diagonal()), np.nan, values.diagonal()))
        for row, column, seen in zip(values, values.T, observed, strict=True):
            np.copyto(row, column.copy(), where=np.isnan(row))
            np.equal(row, row, out=seen)
        if observed.sum() == observed.trace():
            raise ValueError(
                "Every entry off the diagonal is missing (NaN). Check how the matrix was computed or read."
            )
        values[~observed] = 0
        filled: Stored = Dense(
            values, float(np.finfo(np.float16).eps) if matrix.dtype == np.float16 else matrix.epsilon
        )
        if n > LAPACK_ROWS:
            survey_checked(filled, labels, pack=False)  # A triangle could not show an asymmetry.
            lower, epsilon = np.empty(row_start(n), values.dtype), filled.epsilon
            for i in range(n):
                lower[row_start(i) : row_start(i + 1)] = values[i, : i + 1]
            filled = Triangle(lower)
            filled.epsilon = epsilon
        return cls(filled, require_complete(survey_checked(filled, labels)), observed)

    @property
    def missing(self) -> float:
        return 1 - float(self.observed.mean())

    def rows_with_data(self) -> Mask:
        return np.asarray(self.observed.sum(axis=1) > self.observed.diagonal())
