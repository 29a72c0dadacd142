"""Make one consistent correlation from entries that rest on different samples, or on none."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from eigenspike.arrays import Array, Mask
from eigenspike.cleaning.factors import NULL, factor_analysis
from eigenspike.linalg.rows import row_slices
from eigenspike.linalg.stored import Dense

_ROUNDS, _ROUNDS_WITH_GAPS = 3, 6
# Real structure makes some rows' residuals this many times the usual, so only the rest is put down to noise.
_UNEVEN = 2.0
# An eigenvalue of a correlation that is this far below zero does not come from rounding.
INDEFINITE = 0.02


def is_consistent(correlation: Array) -> bool:
    """Whether it could be that of one complete table."""
    if np.isnan(correlation).any():
        return False
    return not scipy.linalg.lapack.dpotrf(correlation + INDEFINITE * np.eye(len(correlation)))[1]


def repair(correlation: NDArray[Any], counts: Array | None = None) -> Array:
    """Fill the gaps from a factor model, and draw the noisier rows toward it until all are equally noisy. In place.

    `counts` is each variable's number of samples. Returns those, estimated from the residuals if they were not given.
    """
    n, runs = len(correlation), row_slices(len(correlation), 2**16)
    gaps = np.isnan(correlation)
    for run in runs:
        correlation[run] = np.clip(np.nan_to_num(correlation[run]), -1, 1)
    np.fill_diagonal(correlation, 1)
    noise = np.full(n, 1 / n) if counts is None else 1 / counts
    shares = np.minimum(np.quantile(noise, 0.25) / noise, 1)
    for _ in range(_ROUNDS_WITH_GAPS if gaps.any() else _ROUNDS):
        evened, samples = _Evened(correlation, np.sqrt(shares)), max(1 / np.quantile(noise, 0.25), 2)
        loadings = factor_analysis(evened, samples, np.ones(n), least=1 / _UNEVEN)[0]
        loadings /= np.maximum(evened.scales, np.linalg.norm(loadings, axis=1))[:, None]
        residuals = np.maximum(1 - np.sum(loadings**2, axis=1), NULL)
        for run in runs:
            np.copyto(correlation[run], np.clip(loadings[run] @ loadings.T, -1, 1), where=gaps[run])
        np.fill_diagonal(correlation, 1)
        scatter = _residual_variances(correlation, gaps, loadings, np.maximum(residuals, np.median(residuals)))
        typical = np.quantile(scatter, 0.25)
        noise = np.maximum(scatter / _UNEVEN, typical) if counts is None else noise
        real = max(typical - np.quantile(noise, 0.25), 0)
        shares = np.minimum((real + np.quantile(noise, 0.25)) / (real + noise), 1)
    drawn = _moderated_loadings(loadings, residuals, noise, shares)
    for run in runs:
        residual = (correlation[run] - loadings[run] @ loadings.T) * np.minimum(shares[run, None], shares)
        correlation[run] = drawn[run] @ drawn.T + residual
    np.fill_diagonal(correlation, 1)
    return np.asarray(1 / noise)


@dataclass(frozen=True, eq=False)
class _Evened:
    """The correlation of the variables once each is diluted with independent noise, which evens their errors."""

    correlation: Array
    scales: Array

    @property
    def n(self) -> int:
        return len(self.scales)

    def __matmul__(self, block: Array, /) -> Array:
        scales = self.scales[:, None]
        return np.asarray(scales * (Dense(self.correlation) @ (scales * block)) + (1 - scales**2) * block)


def _residual_variances(correlation: Array, gaps: Mask, loadings: Array, residuals: Array) -> Array:
    """The mean square of each row's residual correlations with the quieter half of the rows."""
    n = len(correlation)
    quiet, means = np.ones(n, bool), np.empty(n)
    for _ in range(2):
        for run in row_slices(n, 2**16):
            used = ~gaps[run] & quiet & (np.arange(n) != np.arange(run.start, run.stop)[:, None])
            squares = (correlation[run] - loadings[run] @ loadings.T) ** 2 / (residuals[run, None] * residuals)
            means[run] = np.where(used.any(axis=1), np.sum(squares, 1, where=used) / np.maximum(used.sum(1), 1), 1)
        quiet = means <= np.median(means)
    return np.clip(means, 1e-12, 1)


def _moderated_loadings(loadings: Array, residuals: Array, noise: Array, shares: Array) -> Array:
    """A noisy row's loadings move toward the average row's, and explain no more than a quiet row's can."""
    mean = np.average(loadings, axis=0, weights=shares)
    spread = np.average((loadings - mean) ** 2, axis=0, weights=shares)
    excess = (noise * (1 - shares) * np.median(residuals))[:, None]
    drawn = mean + (loadings - mean) * (spread + 1e-300) / (spread + excess + 1e-300)
    explained = np.sum(drawn**2, axis=1)
    most = 1 - (1 - shares) * np.quantile(residuals[shares >= np.median(shares)], 0.1)
    return np.asarray(drawn * np.sqrt(most / np.maximum(explained, most))[:, None])
