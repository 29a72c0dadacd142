"""Gaussian noise as a band, with the signal in its first rows."""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import Self

import numpy as np
from scipy.linalg import eigvals_banded, solve_banded

from eigenspike.arrays import Array
from eigenspike.laws.inversion import Complex
from eigenspike.simulation.reduced import Reduced, Resolvent, just_above_axis

_ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class Band(Reduced):
    """A symmetric matrix of bandwidth r, stored as LAPACK does: `band[a, i]` is the entry in row i + a and column i."""

    band: Array

    @classmethod
    def draw(cls, mean: float, variance: float, core: Array, n: int, rng: np.random.Generator) -> Self:
        """Householder reflections that fix the first r axes leave the GOE normal inside the band, and χ on its rim."""
        width = len(core)
        band = np.zeros((width + 1, n))
        for offset in range(width):
            rng.standard_normal(out=band[offset, : n - offset])
        band[0] *= sqrt(2)
        band[width, : n - width] = np.sqrt(rng.chisquare(np.arange(n - width, 0, -1)))
        band *= sqrt(variance / n)
        band[0] += mean
        for offset in range(width):
            band[offset, : width - offset] += core.diagonal(offset)
        return cls(band)

    @property
    def n(self) -> int:
        return len(self.band[0])

    @cached_property
    def frame(self) -> Array:
        return np.eye(self.n, len(self.band) - 1)

    def __neg__(self) -> Self:
        return type(self)(-self.band)

    def __matmul__(self, block: Array, /) -> Array:
        rows = block.T
        product = self.band[0] * rows
        for offset in range(1, len(self.band)):
            product[..., offset:] += self.band[offset, :-offset] * rows[..., :-offset]
            product[..., :-offset] += self.band[offset, :-offset] * rows[..., offset:]
        return np.asarray(product.T)

    def top_eigenpairs(self, count: int) -> tuple[Array, Array]:
        """The band narrows downward, so these vectors die out: within dozens of rows for an outlier, and a multiple of
        n^(1/3) at the edge. Solve a leading section, and double it until their tails are below rounding."""
        width, vectors = len(self.band) - 1, np.zeros((self.n, count), order="F")
        size = 32 * max(width, count)
        while count:
            section = self.band[:, :size]
            last = len(section[0]) - 1
            values = eigvals_banded(section, lower=True, select="i", select_range=(last - count + 1, last))[::-1]
            vectors[:size] = np.transpose([_eigenvector(section, value) for value in values])
            if size >= self.n or np.abs(vectors[size - 2 * width : size]).max() < _ROUNDING:
                return np.asarray(values), vectors
            size *= 2
        return np.empty(0), vectors

    def resolvent(self, points: Complex) -> Resolvent:
        from eigenspike.simulation.kernels import eliminate_band

        results = (eliminate_band(self.band, point) for point in just_above_axis(points))
        logs, slopes, curvatures, corners = map(np.array, zip(*results, strict=True))
        return Resolvent(logs, slopes, -curvatures, np.linalg.inv(corners))

    def eigenvalues(self) -> Array:
        """All of them, rising, in O(n²r) time."""
        return np.asarray(eigvals_banded(self.band, lower=True))


def _eigenvector(band: Array, value: float) -> Array:
    """Inverse iteration, a hair off the eigenvalue. Each step gains about ten digits."""
    width, size = len(band) - 1, band.shape[1]
    shifted = np.vstack([*(np.roll(band[offset], offset) for offset in range(width, 0, -1)), band])
    shifted[width] -= value + _ROUNDING * np.abs(band).max()
    vector = np.ones(size)
    for _ in range(3):
        vector = solve_banded((width, width), shifted, vector, check_finite=False)
        vector /= np.linalg.norm(vector)
    return vector
