"""Factors of a correlation with uneven residuals, and the shrinkage of its eigenvalues."""

import numpy as np
from scipy.optimize import isotonic_regression

from eigenspike.arrays import Array
from eigenspike.linalg.operator import Operator

# An eigenvalue of a correlation below this is zero, in single precision.
NULL = 1e-7
# The residual variances hardly depend on factors beyond the strongest, or on rounds beyond these.
_MOST_FACTORS, _ROUNDS = 20, 4
# An eigenvalue is far from the bulk if at most this many for each sample exceed its half. They move it by that share.
_FEW = 0.05


def count_factors(largest: Array, trace: float, n: int, samples: float) -> int:
    """How many of these falling eigenvalues lie beyond the Marchenko-Pastur edge of the rest. At least one."""
    removed = np.arange(min(max(int(min(n, samples)) // 2, 1), len(largest)))
    levels = (trace - np.cumsum(np.append(0, largest))[removed]) / (n - removed) * samples / (samples - removed)
    beyond = largest[removed] > levels * (1 + np.sqrt((n - removed) / samples)) ** 2
    return max(int(np.argmin(np.append(beyond, False))), 1)


def factor_analysis(
    correlation: Operator | Array, samples: float, start: Array, least: float = 0.0
) -> tuple[Array, Array]:
    """Loadings, strongest first, and residual variances from a guess at those, by subspace iteration.

    Each round scales by the residual variances, as maximum likelihood does, and counts the factors again. None falls
    below the share `least` of their median.
    """
    n, residuals = len(start), start
    width = int(np.clip(min(n, samples) // 2, 1, _MOST_FACTORS))
    images = correlation @ np.random.default_rng(0).standard_normal((n, width))
    for attempt in range(_ROUNDS + 1):
        roots = np.sqrt(residuals)[:, None]
        basis = np.linalg.qr(images / roots)[0] / roots
        images = correlation @ basis
        values, rotation = np.linalg.eigh(basis.T @ images)
        values, images, trace = np.maximum(values[::-1], NULL), images @ rotation[:, ::-1], np.sum(1 / residuals)
        count = count_factors(values, trace, n, samples)
        level = max(trace - values[:count].sum(), 0) / (n - count)
        loadings = images[:, :count] / values[:count] * np.sqrt(np.maximum(values[:count] - level, 0))
        loadings /= np.maximum(np.linalg.norm(loadings, axis=1), 1)[:, None]
        if attempt:  # The first round has not found the subspace yet.
            residuals = np.maximum(1 - np.sum(loadings**2, axis=1), residuals / 10)
            residuals = np.maximum(residuals, least * np.median(residuals))
    return loadings, residuals


def shrunk_eigenvalues(values: Array, samples: float) -> Array:
    """The variance along each eigenvector of a sample covariance, from its rising eigenvalues.

    This is quadratic-inverse shrinkage (Ledoit and Wolf 2022), made monotone.
    """
    n = len(values)
    rank = max(min(round(samples), int(np.sum(values > NULL * np.median(values[-round(samples) :])))), 1)
    # With samples to spare, a zero is a dependence among the variables, and says nothing of the noise.
    ratio, inverse = (n / rank if samples < n else rank / samples), 1 / values[-rank:]
    width = min(ratio, 1 / ratio) ** 0.7 / n**0.35
    # In blocks, since the whole kernel would take two dense copies.
    blocks = np.array_split(inverse, 1 + rank // 64)
    transform = np.concatenate([np.mean(inverse / ((1 - 1j * width) * inverse - b[:, None]), axis=1) for b in blocks])
    shrunk = 1 / (inverse * np.abs(transform if ratio > 1 else 1 - ratio + ratio * transform) ** 2)
    null = 1 / ((ratio - 1) * inverse.mean()) if ratio > 1 else shrunk[0]
    shrunk = np.append(np.full(n - rank, null), shrunk)
    if abs(1 - ratio) < 4 / np.sqrt(rank):
        # The spectrum reaches zero, where the few nearest eigenvalues would decide the formula.
        nearest = n - rank + int(np.sqrt(rank) / 2)
        shrunk[:nearest] = np.median(shrunk[nearest : nearest + max(int(np.sqrt(rank)), 3)])
    # The kernel biases the bulk, and keeping the trace would pass that on to the factors. Far ones need no kernel.
    values = np.maximum(values, 0)
    smaller = np.searchsorted(values, values / 2)
    far = (n - smaller <= max(samples * _FEW, 1)) & (smaller > n - rank + rank // 2)
    for place in np.flatnonzero(far):
        below = values[: smaller[place]]
        shrunk[place] = values[place] / (1 + np.sum(below / (values[place] - below)) / samples) ** 2
    shrunk[~far] *= (values[~far].sum() + np.sum(values[far] - shrunk[far])) / shrunk[~far].sum()
    return np.asarray(isotonic_regression(shrunk).x)
