"""A first look at a matrix: as much as it takes to choose the model of its noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.linalg.checks import Precision
from eigenspike.linalg.lanczos import Lanczos, private_stream
from eigenspike.linalg.rows import spread_runs
from eigenspike.linalg.stored import LAPACK_ROWS, Stored
from eigenspike.linalg.survey import Survey

# The skewness of so many eigenvalues is known to 0.015, and they take 5 ms to find.
_CORNER_ROWS = 320
_SAMPLE = 1000
_OUTLINE_STEPS = 16


@dataclass(frozen=True, eq=False)
class Glance:
    matrix: Stored  # with 0 for each missing entry
    survey: Survey
    observed: Mask | None
    diagonal: Array  # NaN where it is unknown
    precision: Precision
    sample: Array  # known entries off the diagonal; none if the entries cannot be read

    @property
    def mostly_zero(self) -> bool:
        return mostly_zero(self.sample)

    @property
    def is_dense(self) -> bool:
        """Whether single entries can be held out or changed, which takes a copy and a matrix that is mostly not 0."""
        return self.matrix.in_memory and not self.mostly_zero

    @property
    def has_corner(self) -> bool:
        """Whether a part of the matrix shows the whole. A few rows of a large, sparse one hold next to nothing."""
        return self.matrix.readable and (self.matrix.n <= LAPACK_ROWS or not self.mostly_zero)

    def usual_entry(self, scaling: Array) -> float:
        """The median of the scaled entries that are known, off the diagonal."""
        rows, columns, values = self.matrix.sample(_SAMPLE, np.random.default_rng(0))
        known = slice(None) if self.observed is None else self.observed[rows, columns]
        scaled = (values * scaling[rows] * scaling[columns])[known]
        return float(np.median(scaled)) if len(scaled) else 0.0

    @cached_property
    def is_centred(self) -> bool:
        """Whether the rows sum to far less than their diagonal, as those of a kinship do."""
        sums = self.survey.quick @ np.ones(self.matrix.n)
        return self.matrix.n > 1 and bool(np.abs(sums).mean() < self.matrix.diagonal().mean() / 4)

    @cached_property
    def corner(self) -> tuple[Array, Mask]:
        """A few hundred rows against themselves, with NaN for what is unknown, and which rows those are."""
        runs, chosen = spread_runs(self.matrix.n, _CORNER_ROWS), np.zeros(self.matrix.n, bool)
        chosen[np.r_[tuple(runs)]] = True
        values = self.matrix.runs(runs)[:, chosen]
        if self.observed is not None:
            values[~self.observed[np.ix_(chosen, chosen)]] = np.nan
        np.fill_diagonal(values, self.diagonal[chosen])
        return values, chosen

    def outline(self) -> Array:
        """Rising Ritz values, whose ends are close to the spectrum's."""
        rng = private_stream(0)
        run = Lanczos(self.survey.quick, rng.standard_normal((self.matrix.n, 2)), rng)
        run.advance(_OUTLINE_STEPS)
        return run.ritz().values


def sample_entries(matrix: Stored, observed: Mask | None) -> Array:
    if not matrix.readable:
        return np.zeros(0)
    rows, columns, values = matrix.sample(_SAMPLE, np.random.default_rng(0))
    return values if observed is None else values[observed[rows, columns]]


def mostly_zero(entries: Array) -> bool:
    return bool(2 * np.count_nonzero(entries) < len(entries))


def skewness(values: Array) -> float:
    centred = values - values.mean()
    return float(np.mean(centred**3) / (np.mean(centred**2) ** 1.5 or np.inf))
