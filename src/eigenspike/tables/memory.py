"""Samples whose noise resembles that of their neighbours, as in a time series.

Such noise has most of its power in a few slow waves. Their singular values stand apart as outliers do, so a component
must also pass the edge of autoregressive noise with the memory that the residual shows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.rank import KnownEdge
from eigenspike.tables.edges import separable_edge
from eigenspike.tables.scaled import DENSE_GRAM, Gram
from eigenspike.tables.stores import Pair

# So many entries of the residual, or of random blends of its columns, give a correlation to about 0.007.
_ENTRIES = 20_000
_ERRORS = 3.0
_FREQUENCIES = 200
# A wave is left out if the components hold this much more of it than of the usual one.
_MOST_TAKEN = 0.1


def beyond_memory(gram: Gram, vectors: Pair, eigenvalues: Array, false_alarm: float, rng: np.random.Generator) -> int:
    """How many of these components, from the first on, are too large to be slow waves of the noise."""
    m, n, count = len(vectors[0]), len(vectors[1]), len(eigenvalues)
    residual, width = _residual(gram, vectors, eigenvalues, rng)
    if not (fitted := _Periodogram.of(residual, width, vectors[0])) or not (most := fitted.most_memory()):
        return count
    total, steps = np.vdot(residual, residual), np.sum(np.diff(residual, axis=0) ** 2)
    own_steps = np.sum(np.diff(vectors[0], axis=0) ** 2, axis=0) * eigenvalues
    for index, eigenvalue in enumerate(eigenvalues):
        # If this component and those after it are noise, they count toward its memory.
        shown = 1 - (steps + own_steps[index:].sum()) / (total + eigenvalues[index:].sum()) / 2
        shown += (1 + 3 * shown) * (1 + index) / m  # Kendall's bias, for the mean and for each wave taken out.
        memory = float(np.clip(min(shown, most), 0, 1 - 1 / m))
        edge = autoregressive_edge(memory, fitted.variance(memory) / (n - count), m, n - index)
        if edge.p_values(eigenvalue) > false_alarm:
            return index
    return count


def _residual(gram: Gram, vectors: Pair, eigenvalues: Array, rng: np.random.Generator) -> tuple[Array, int]:
    """A few columns whose rows have about the inner products of the residual's; and how many series they stand for."""
    (scores, loadings), m, n = vectors, len(vectors[0]), len(vectors[1])
    if not gram.axis and m <= DENSE_GRAM:
        values, axes = np.linalg.eigh(gram.to_dense() - scores * eigenvalues @ scores.T)
        return axes * np.sqrt(np.maximum(values, 0)), n
    width = min(-(-_ENTRIES // m), n)
    blend = np.eye(n) if width == n else rng.standard_normal((n, width)) / np.sqrt(width)
    return gram.table.kept_product(0, blend - loadings @ (loadings.T @ blend)), width


@dataclass(frozen=True, eq=False)
class _Periodogram:
    """The residual's power in bands of frequency, leaving out the waves that the components have taken."""

    cosines: Array
    powers: Array
    series: Array  # how many independent squares each power is the mean of

    @classmethod
    def of(cls, residual: Array, width: int, scores: Array) -> Self | None:
        """None if the residual is plainly white, which is settled without a Fourier transform."""
        m, count = scores.shape
        lagged, total = np.vdot(residual[1:], residual[:-1]), np.vdot(residual, residual)
        # Each slow wave that is taken out of white noise lowers this correlation by 1/m.
        if not total or lagged / total + 2 * (count + 1) / m < _ERRORS / np.sqrt(m * width):
            return None
        from scipy.fft import dct

        powers, taken = (np.sum(dct(values, axis=0, norm="ortho")[1:] ** 2, axis=1) for values in (residual, scores))
        free = np.flatnonzero(taken <= np.median(taken) + _MOST_TAKEN)
        bands = np.arange(len(free)) * min(len(free), _FREQUENCIES) // len(free)
        counts, cosines = np.bincount(bands), np.cos(np.pi * (free + 1) / m)
        powers = powers[free] / np.maximum(1 - taken[free], _MOST_TAKEN)
        return cls(
            np.bincount(bands, cosines) / counts,
            np.bincount(bands, powers) / counts,
            np.asarray(counts * width, np.float64),
        )

    def variance(self, memory: float) -> float:
        return float(np.average(self.powers / _spectral_density(memory, self.cosines), weights=self.series))

    def most_memory(self) -> float:
        """The upper end of the interval that Whittle's likelihood gives, or 0 if the interval holds 0."""
        memories = np.tanh(np.linspace(0, 4, 200))
        densities, total = _spectral_density(memories[:, None], self.cosines), self.series.sum()
        deviances = total * np.log(self.powers / densities @ self.series) + np.log(densities) @ self.series
        likely = deviances < deviances.min() + _ERRORS**2
        return 0.0 if likely[0] else float(memories[likely].max())


def autoregressive_edge(memory: float, variance: float, m: int, n: int) -> KnownEdge:
    """The largest squared singular value of n independent, centred AR(1) series of length m."""
    return separable_edge(variance * _spectral_density(memory, np.cos(np.pi * np.arange(1, m) / m)), n)


def _spectral_density(memory: float | Array, cosines: Array) -> Array:
    return (1 - memory**2) / (1 - 2 * memory * cosines + memory**2)
