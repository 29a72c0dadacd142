"""The best estimate of a whole matrix of counts.

A count's noise variance is its mean, so Stein's estimate of the best share of a residual needs no other assumption.
"""

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.missing import Gappy
from eigenspike.denoising.noise_level import removable
from eigenspike.denoising.records import Denoised

# Counts are cleaned in this many groups of like expected value, each of at least so many counts.
_GROUPS, _COUNTS_PER_GROUP = 16, 400
# Neighbouring rows must share this many standard errors more counts than the components explain, to show an order.
_ORDERED = 4.0
# Distances are binned by their logarithm, each bin ending 28% beyond where it starts.
_BINS_PER_E_FOLD = 4


def cleaned_counts(record: Denoised, matrix: Gappy, signal: Array) -> Array:
    counts, binary = matrix.values, matrix.values.max() <= 1
    signal = np.clip(signal, 0, 1 if binary else None, out=signal)
    rows, columns = np.nonzero(np.tril(matrix.observed, -1))
    expected, seen = signal[rows, columns], counts[rows, columns]
    free = _unfitted_shares(record)
    fitted, degrees = seen * (1 - free[rows] * free[columns]), counts.sum(axis=1) / matrix.observed.sum(axis=1)
    bins = _distance_bins(rows - columns, seen, expected)
    expected, trust = _blend(expected, seen, fitted, degrees[rows] * degrees[columns], bins)
    if binary:
        expected, shares = np.minimum(expected, 1), np.array(_binary_share(record))
    else:
        squares, noise = (seen - expected) ** 2, seen - trust * fitted
        # Counts that vary far less than Poisson's do are not draws at all, and are left as they are.
        shares = _shares_by_group(expected, seen, squares, noise) if 2 * squares.sum() > noise.sum() else np.ones(1)
    signal[rows, columns] = signal[columns, rows] = seen + removable(len(counts)) * (1 - shares) * (expected - seen)
    if record.verdict != "clear" or not counts.diagonal().any():
        np.fill_diagonal(signal, np.where(matrix.observed.diagonal(), counts.diagonal(), signal.diagonal()))
    return signal


def _unfitted_shares(record: Denoised) -> Array:
    """One less each row's leverage. The components leave the product of two rows' in the noise of their entry."""
    kept = record.scaling > 0
    working = record.components.vectors[kept] * record.scaling[kept, None]
    leverages = (working / np.linalg.norm(working, axis=0)) ** 2 @ (record.components.weights != 0)
    return np.asarray(np.maximum(1 - leverages, 0))


def _distance_bins(distances: Indices, seen: Array, expected: Array) -> Indices:
    """Bins of like distance if the rows' order matters, as it does along a chromosome; and otherwise one bin."""
    neighbours = distances == 1
    if np.sum(seen[neighbours] - expected[neighbours]) <= _ORDERED * np.sqrt(seen[neighbours].sum()):
        return np.zeros_like(distances)
    return (_BINS_PER_E_FOLD * np.log(distances)).astype(np.intp)


def _blend(low_rank: Array, seen: Array, fitted: Array, activity: Array, bins: Indices) -> tuple[Array, Array]:
    """Start from the rows' activity times a level for each bin: a band, which has no low rank. Add the components.

    Returns that, and the components' share in it: what they explain beyond the band, less the noise they have `fitted`.
    """

    def ratio(above: Array, below: Array) -> Array:
        sums = np.bincount(bins, below)
        return (np.bincount(bins, above) / np.where(sums > 0, sums, 1))[bins]

    band = activity * ratio(seen, activity)
    beyond = low_rank - activity * ratio(low_rank, activity)
    trust = np.clip(ratio(beyond * (seen - band) - fitted, beyond**2), 0, 1)
    return np.maximum(band + trust * beyond, 0), trust


def _binary_share(record: Denoised) -> float:
    """A 0/1 entry cannot show its own noise, but independent entries close no more triangles than chance.

    So the bulk's skewness is real. What is real there is below the threshold, which makes its share at least that.
    Where the model fails, half is kept: neither extreme then costs much.
    """
    bulk = record.bulk
    skewness = abs(bulk.masses @ (bulk.nodes - bulk.mean) ** 3) / bulk.variance**1.5 if bulk.variance else 0.0
    return float(np.clip(skewness, 0.0 if record.verdict == "clear" else 0.5, 1.0))


def _shares_by_group(expected: Array, seen: Array, squares: Array, noise: Array) -> Array:
    groups = int(np.clip(min(seen.sum(), len(seen)) // _COUNTS_PER_GROUP, 1, _GROUPS))
    positive = expected[seen > 0]
    members = np.searchsorted(np.quantile(positive, np.arange(1, groups) / groups), expected)
    total, explained, informative = (np.bincount(members, values) for values in (squares, noise, seen > 0))
    # Shrinking too little costs less than shrinking too much, so the noise is put two standard errors low.
    explained *= np.maximum(1 - 2 / np.sqrt(np.maximum(informative, 1)), 0)
    return np.asarray(np.maximum(1 - explained / np.where(total > 0, total, 1), 0)[members])
