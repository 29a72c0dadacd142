"""A matrix with its rows and columns rescaled, and the scaling that evens out their sums."""

from copy import copy
from dataclasses import replace

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.linalg.operator import Operator, is_single, is_threaded
from eigenspike.linalg.stored import EntryTest, Stored
from eigenspike.linalg.survey import Survey

# Row sums within this of each other move the noise's edge by far less than it fluctuates.
_BALANCE = 0.02
_MOST_SWEEPS = 100
# Some patterns of zeros cannot be balanced, and their factors would run off. They stop this far from their start.
_FARTHEST = 1e12
# In a sparse matrix this share of the mean is added to every variance, so that a nearly empty row makes no outlier.
REGULARISATION = 0.1


class Scaled(Stored):
    """sᵢ·(Y + diag(fill))ᵢⱼ·sⱼ, without the rows whose scale is 0. The matrix is not copied."""

    def __init__(self, matrix: Stored, survey: Survey, scaling: Array, fill: Array) -> None:
        if isinstance(matrix, Scaled):  # Two scalings are one, and cost one.
            whole = np.zeros((2, matrix._matrix.n))
            whole[:, matrix._kept] = matrix._scaling * scaling, matrix._fill + fill / matrix._scaling**2
            survey, scaling, fill = matrix._survey, whole[0], whole[1]
            matrix = matrix._matrix
        self._matrix: Stored = matrix
        self._survey: Survey = survey
        self._factor: Operator = matrix
        self._kept: Indices = np.flatnonzero(scaling)
        self._scaling: Array = scaling[self._kept]
        self._fill: Array = fill[self._kept]
        self.n, self.dtype, self.width = len(self._kept), matrix.dtype, matrix.width
        self.in_memory = matrix.in_memory
        self._places = np.where(scaling != 0, np.cumsum(scaling != 0) - 1, self.n)  # past the end for a row left out

    @property
    def threaded(self) -> bool:
        return is_threaded(self._factor)

    @property
    def single(self) -> bool:
        return is_single(self._factor)

    def __matmul__(self, block: Array, /) -> Array:
        scaling = self._scaling.astype(np.float32) if self.single and block.dtype == np.float32 else self._scaling
        scaled = scaling * block.T
        if self.n == self._matrix.n:
            images = (self._factor @ scaled.T).T
        else:
            padded = np.concatenate([scaled, np.zeros_like(scaled[..., :1])], axis=-1)
            images = (self._factor @ padded.take(self._places, axis=-1).T).T.take(self._kept, axis=-1)
        if self._fill.any():
            images += self._fill * scaled
        images *= scaling
        return images.T

    def rows(self, start: int, stop: int) -> Array:
        wanted = self._kept[start:stop]
        block = np.empty((len(wanted), self.n))
        chunks = (wanted - wanted[0]) // max(2**19 // self._matrix.n, 1)
        for here in np.split(np.arange(len(wanted)), np.flatnonzero(np.diff(chunks)) + 1):
            first, last = wanted[here[[0, -1]]].tolist()
            block[here] = self._matrix.rows(first, last + 1)[np.ix_(wanted[here] - first, self._kept)]
        block[np.arange(len(wanted)), np.arange(start, stop)] += self._fill[start:stop]
        block *= self._scaling[start:stop, None] * self._scaling
        return block

    def entries(self, rows: Indices, columns: Indices) -> Array:
        values = self._matrix.entries(self._kept[rows], self._kept[columns]) + self._fill[rows] * (rows == columns)
        return np.asarray(values * self._scaling[rows] * self._scaling[columns])

    def diagonal(self) -> Array:
        return (self._matrix.diagonal()[self._kept] + self._fill) * self._scaling**2

    def everywhere(self, holds: EntryTest) -> bool:
        """The test is of the entries as they came."""
        return self._matrix.everywhere(holds)

    def precise(self) -> Operator:
        return self._through(self._matrix.precise())

    def squared(self) -> Operator | None:
        squares = self._matrix.squared()
        if squares is None:
            return None
        scaled = self._through(squares)
        scaled._scaling, scaled._fill = self._scaling**2, np.zeros(self.n)
        return scaled

    def survey(self, probe: Array) -> Survey:
        """From the unscaled matrix's survey, which has already shown it to be symmetric. Most are only bounds."""
        top, whole = float(self._scaling.max()), self._survey
        diagonal = self._matrix.diagonal()[self._kept]
        squares = np.maximum(whole.row_squares[self._kept] - diagonal**2, 0) * (self._scaling * top) ** 2
        return replace(
            whole,
            image=probe,
            transposed_image=probe,
            row_squares=squares + self.diagonal() ** 2,
            largest=whole.largest * top**2,
            quick=self._through(whole.quick),
            quick_error=whole.quick_error * top**2,
            exact=whole.exact and self.n == self._matrix.n and not np.ptp(self._scaling),
        )

    def _through(self, factor: Operator) -> "Scaled":
        """The same, with its products taken from another form of the matrix."""
        other = copy(self)
        other._factor = factor
        return other


def balance(matrix: Operator, row_sums: Array, floor: float = 0.0) -> Array:
    """The x with xᵢ·Σⱼ(Yᵢⱼ + floor)·xⱼ = 1 for a non-negative matrix (Sinkhorn and Knopp), and 0 for empty rows."""
    kept = row_sums > 0
    factors = kept / np.sqrt(np.where(kept, row_sums + floor * kept.sum(), 1))
    lowest, highest = factors / _FARTHEST, factors * _FARTHEST
    for _ in range(_MOST_SWEEPS):
        sums = np.where(kept, factors * (matrix @ factors + floor * factors.sum()), 1)
        factors = np.clip(factors / np.sqrt(sums), lowest, highest)
        if np.abs(sums - 1).max() < _BALANCE:
            break
    return np.asarray(factors)
