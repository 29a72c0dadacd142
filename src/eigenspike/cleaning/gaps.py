"""Gaps in a table of samples."""

from collections.abc import Iterator

import numpy as np
import scipy.linalg

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.cleaning.repair import repair
from eigenspike.cleaning.sampled import Sampled
from eigenspike.cleaning.variances import moderated
from eigenspike.denoising.mask import no_pairs


def completed(rows: Array, centre: bool, rng: np.random.Generator) -> Array:
    """Draw each gap from its law given the rest of its row. The mean of that law would make the gaps look riskless."""
    seen = ~np.isnan(rows)
    counts, rows = np.maximum(seen.sum(axis=0) - centre, 1.0), np.nan_to_num(rows)
    variances = np.sum(rows**2, axis=0) / counts
    deviations = np.sqrt(moderated(variances, 2 / counts))
    rows /= deviations
    precision = np.linalg.inv(_pilot(rows, seen, rng))
    for gaps, some in patterns(~seen):
        factor = np.linalg.cholesky(precision[np.ix_(gaps, gaps)])
        pull = scipy.linalg.solve_triangular(factor, precision[gaps] @ rows[some].T, lower=True)
        rows[np.ix_(some, gaps)] = scipy.linalg.solve_triangular(factor.T, rng.standard_normal(pull.shape) - pull).T
    return np.asarray(rows * deviations)


def patterns(marked: Mask) -> Iterator[tuple[Mask, Indices]]:
    """Each distinct row that has a mark, and where it occurs."""
    places: dict[bytes, list[int]] = {}
    for place in np.flatnonzero(marked.any(axis=1)):
        places.setdefault(marked[place].tobytes(), []).append(int(place))
    return ((marked[some[0]], np.array(some)) for some in places.values())


def _pilot(rows: Array, seen: Mask, rng: np.random.Generator) -> Array:
    """A cleaned correlation. Each pair is correlated over its own rows, whose size may not be the usual."""
    correlation = np.sqrt((rows**2).T @ seen)
    correlation *= correlation.T
    shared = seen.T @ seen.astype(np.float32)
    np.divide(rows.T @ rows, np.where((correlation > 0) & (shared > 2), correlation, np.nan), out=correlation)
    np.fill_diagonal(shared, 0)
    # A variable's correlations rest on as many rows as it shares with the better covered of the others.
    counts = np.maximum(np.quantile(shared, 0.75, axis=1), 2).astype(np.float64)
    repair(correlation, counts)
    sampled = Sampled.of(correlation, float(np.quantile(counts, 0.75)))
    return sampled.cleaned(sampled.weigh(rng).weights, no_pairs())[0]
