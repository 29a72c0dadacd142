"""Samples, split into a part to fit and an independent part to hold out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array

FOLDS = 5
# Folds are used until they hold this many correlations in all: more would cost time and leave the weights as they are.
_ENOUGH_ENTRIES = 150_000
_MOST_FRAMES = 3


@dataclass(frozen=True, eq=False)
class Split:
    """Two sets of centred rows. Each stands for a number of independent samples, whose scatter it has."""

    fitted: Array
    fitted_count: float
    held_out: Array
    held_out_count: float
    gaussian: bool = False  # whether the rows were drawn so


def split_table(table: Array, centre: bool) -> Iterator[Split]:
    """Hold out runs of rows, since neighbours in time are alike."""
    folds = np.array_split(np.arange(len(table)), min(FOLDS, len(table)))
    for fold in folds[::-1][: _folds_needed(table.shape[1])]:
        fitted = np.delete(table, fold, axis=0)
        mean = fitted.mean(axis=0) * centre
        held_out = (table[fold] - mean) / np.sqrt(1 + centre / len(fitted))
        yield Split(fitted - mean, len(fitted) - centre, compressed(held_out), len(fold))


def split_covariance(root: Array, samples: int, rng: np.random.Generator) -> Iterator[Split]:
    """Split a covariance rootᵀ·root from this many samples, which must be at least its rank.

    With Q a Haar frame, √T·Q·root has the law of the samples themselves (Dharamshi and others, on data thinning).
    """
    folds = min(FOLDS, samples)
    counts = (samples + np.arange(folds)) // folds
    for attempt in range(min(_folds_needed(root.shape[1]), folds * _MOST_FRAMES)):
        if not (fold := attempt % folds):
            parts = [_gaussian_rows(int(count), len(root), rng) for count in counts]
            owners = np.repeat(np.arange(folds), [len(part) for part in parts])
            rows = np.sqrt(samples) * np.linalg.qr(np.vstack(parts))[0] @ root
        yield Split(rows[owners != fold], samples - counts[fold], rows[owners == fold], counts[fold], True)


def _folds_needed(n: int) -> int:
    """At least two, to compare; and beyond one round of them, whole rounds."""
    needed = max(_ENOUGH_ENTRIES // n**2, 2)
    return needed if needed < FOLDS else needed - needed % FOLDS


def compressed(rows: Array) -> Array:
    """No more rows than columns, with the same scatter."""
    return np.asarray(np.linalg.qr(rows, mode="r")) if len(rows) > rows.shape[1] else rows


def _gaussian_rows(count: int, n: int, rng: np.random.Generator) -> Array:
    """At most n rows, whose scatter is that of `count` standard Gaussian ones (Bartlett's decomposition)."""
    if count <= n:
        return rng.standard_normal((count, n))
    rows = np.triu(rng.standard_normal((n, n)))
    np.fill_diagonal(rows, np.sqrt(rng.chisquare(float(count) - np.arange(n))))
    return rows
