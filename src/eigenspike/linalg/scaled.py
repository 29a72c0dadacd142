"""A matrix with its rows and columns rescaled, and the scaling that evens out their sums."""

from dataclasses import replace

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.linalg.operator import Operator
from eigenspike.linalg.stored import LAPACK_ROWS, Dense, Stored, Survey

# Row sums within this of each other move the noise's edge by far less than it fluctuates.
_BALANCE = 0.02
_MOST_SWEEPS = 100


class Scaled(Stored):
    """sᵢ·(Y + diag(fill))ᵢⱼ·sⱼ, without the rows whose scale is 0. The matrix is not copied."""

    def __init__(self, matrix: Stored, survey: Survey, scaling: Array, fill: Array) -> None:
        self._matrix, self._survey, self._kept = matrix, survey, np.flatnonzero(scaling)
        self._scaling, self._fill = scaling[self._kept], fill[self._kept]
        self._factor: Operator = matrix
        self.n, self.dtype, self.width = len(self._kept), matrix.dtype, matrix.width
        self.in_memory = matrix.in_memory
        self._places = np.where(scaling != 0, np.cumsum(scaling != 0) - 1, self.n)  # past the end for a row left out

    @property
    def threaded(self) -> bool:
        return bool(getattr(self._factor, "threaded", False))

    @property
    def single(self) -> bool:
        return bool(getattr(self._factor, "single", False))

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
        step = max(2**19 // self._matrix.n, 1)
        for chunk in np.unique(wanted // step).tolist():
            here = wanted // step == chunk
            rows = self._matrix.rows(chunk * step, min((chunk + 1) * step, self._matrix.n))
            block[here] = rows[wanted[here] - chunk * step][:, self._kept]
        block[np.arange(len(wanted)), np.arange(start, stop)] += self._fill[start:stop]
        block *= self._scaling[start:stop, None] * self._scaling
        return block

    def entries(self, rows: Indices, columns: Indices) -> Array:
        values = self._matrix.entries(self._kept[rows], self._kept[columns]) + self._fill[rows] * (rows == columns)
        return np.asarray(values * self._scaling[rows] * self._scaling[columns])

    def diagonal(self) -> Array:
        return (self._matrix.diagonal()[self._kept] + self._fill) * self._scaling**2

    def survey(self, probe: Array) -> Survey:
        """Bounds from the unscaled matrix's survey, which has already shown it to be symmetric."""
        quick = Scaled.__new__(Scaled)
        vars(quick).update(vars(self), _factor=self._survey.quick)
        top = float(self._scaling.max())
        squares = self._survey.row_squares[self._kept] * (self._scaling * top) ** 2
        inner = replace(self._survey, image=probe, transposed_image=probe, row_squares=squares, exact=False)
        return replace(inner, largest=inner.largest * top**2, quick=quick, quick_error=inner.quick_error * top**2)


def scale(matrix: Stored, survey: Survey, scaling: Array, fill: Array | None = None, lazy: bool = False) -> Stored:
    """The scaled matrix. It is formed as an array if it is small, or if it fits and is not wanted `lazy`."""
    scaled = Scaled(matrix, survey, scaling, np.zeros(matrix.n) if fill is None else fill)
    return Dense(scaled.to_dense()) if scaled.n <= LAPACK_ROWS or (matrix.in_memory and not lazy) else scaled


def balance(matrix: Operator, row_sums: Array, floor: float = 0.0) -> Array:
    """The x with xᵢ·Σⱼ(Yᵢⱼ + floor)·xⱼ = 1 for a non-negative matrix (Sinkhorn and Knopp), and 0 for empty rows."""
    kept = row_sums > 0
    factors = kept / np.sqrt(np.where(kept, row_sums + floor * kept.sum(), 1))
    for _ in range(_MOST_SWEEPS):
        sums = np.where(kept, factors * (matrix @ factors + floor * factors.sum()), 1)
        factors /= np.sqrt(sums)
        if np.abs(sums - 1).max() < _BALANCE:
            break
    return np.asarray(factors)
