"""The covariance of a table of samples, which may have gaps and heavy tails."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from eigenspike.arrays import Array, Mask, Seed
from eigenspike.cleaning.correlations import candidates_of, unexplained
from eigenspike.cleaning.factors import NULL, factor_analysis
from eigenspike.cleaning.gaps import completed
from eigenspike.cleaning.result import Cleaning
from eigenspike.cleaning.splits import split_table
from eigenspike.cleaning.terms import Matrix, dense, low_rank, padded, scaled, uncorrelated, with_diagonal
from eigenspike.cleaning.variances import sample_variances
from eigenspike.cleaning.weighing import MOST_WEIGHED, blended, made_safe, unit_diagonal, variables_to_weigh, weigh
from eigenspike.denoising.mask import no_pairs
from eigenspike.limits import require_memory
from eigenspike.linalg.checks import EPSILON
from eigenspike.linalg.lanczos import private_stream
from eigenspike.linalg.operator import require_dense

# With fewer, a fold that is held out leaves too few to centre and correlate.
FEWEST_SAMPLES = 4
# For each value in the table: it is centred, completed and scaled in copies.
WORKING_BYTES = 40


@dataclass(frozen=True, eq=False)
class Estimate:
    """A mean and a positive definite covariance."""

    location: Array
    covariance: Array
    error: float  # the correlation's squared distance to that of as many new samples, over the raw correlation's

    def precision(self) -> Array:
        """The inverse, taken where the units cannot spoil it."""
        deviations = np.sqrt(self.covariance.diagonal())
        factor = scipy.linalg.cholesky(unit_diagonal(self.covariance.copy()).T, lower=True, overwrite_a=True)
        whitener = scipy.linalg.lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
        whitener /= deviations
        return np.asarray(whitener.T @ whitener)


def covariance_of_samples(table: Array, rng: Seed = 0, centre: bool = True) -> Estimate:
    """Blend candidate covariances by their likelihood and squared error on held-out runs of rows.

    Args:
        table: Samples in rows, with NaN for a missing value. It is never changed.
        rng: The seed of the draws that fill the gaps.
        centre: Whether to subtract each variable's mean, or take it to be zero.
    """
    location, cleaning = clean_samples(table, private_stream(rng), centre)
    return Estimate(location, cleaning.matrix.to_dense(), cleaning.error)


def clean_samples(table: Array, rng: np.random.Generator, centre: bool = True) -> tuple[Array, Cleaning]:
    """The mean, and the covariance."""
    require_dense(n := table.shape[1], copies=2)
    require_memory(WORKING_BYTES * table.size, "Cleaning this table's covariance", "Use fewer samples or variables.")
    table = np.asarray(table, dtype=np.float64)
    if np.isinf(table).any():
        raise ValueError("The table has infinite values. Replace them with NaN, which means missing.")
    seen = ~np.isnan(table)
    location = np.sum(table, axis=0, where=seen) / np.maximum(seen.sum(axis=0), 1) * centre
    highest, lowest = np.fmax.reduce(table, initial=-np.inf), np.fmin.reduce(table, initial=np.inf)
    varying = highest > lowest if centre else (highest > 0) | (lowest < 0)
    if not varying.any():
        return location, Cleaning(1.0, lambda: uncorrelated(np.full(n, EPSILON * (np.mean(location**2) or 1.0))))
    rows = (table - location)[np.ix_(seen[:, varying].any(axis=1), varying)]
    constant, count = seen.sum(axis=0) > 1, len(rows)
    shift, cleaning = _clean_varying(rows, centre, rng)
    location[varying] += shift

    def build() -> Matrix:
        variances = unknown_variances(others := cleaning.matrix.diagonal(), constant, count)
        variances[varying] = others
        return Matrix(n, with_diagonal(padded(cleaning.matrix, varying), variances))

    return location, Cleaning(cleaning.error, build)


def unknown_variances(others: Array, constant: Mask, samples: float) -> Array:
    """A constant variable gets what one more sample might have shown, and one that was never seen the median."""
    return np.where(constant, others.min() / samples, np.median(others))


def _clean_varying(rows: Array, centre: bool, rng: np.random.Generator) -> tuple[Array, Cleaning]:
    n, count = rows.shape[1], len(rows) - centre
    if n == 1 or len(rows) < FEWEST_SAMPLES:
        variances = np.nansum(rows**2, axis=0) / (np.sum(~np.isnan(rows), axis=0) - centre)
        return np.zeros(n), Cleaning(1.0 if n == 1 else 0.5, lambda: uncorrelated(variances))
    rows = completed(rows, centre, rng) if np.isnan(rows).any() else rows
    location, chosen = rows.mean(axis=0) * centre, variables_to_weigh(n, rng)
    rows -= location
    squares, sizes = np.sum(rows**2, axis=0), _sizes(rows[:, chosen])
    rows -= np.average(rows, axis=0, weights=1 / sizes) * centre
    rows /= np.sqrt(sizes)[:, None]
    rows *= np.sqrt(np.mean(squares / np.sum(rows**2, axis=0)))
    weighing = weigh(split_table(rows[:, chosen], centre), sample_variances, rng)

    def build() -> Matrix:
        units = rows / np.linalg.norm(rows, axis=0)
        gram = units.T @ units
        sample = low_rank(units.T) if n > max(len(rows), MOST_WEIGHED) else dense(gram.copy())
        candidates = candidates_of(gram, sample, count)
        del gram  # It has been overwritten, and takes the room of a dense copy.
        deviations = np.sqrt(sample_variances(rows, count, candidates.residuals) * weighing.inflation)
        correlation = blended(candidates, weighing.weights).to_dense()
        del candidates  # Its eigenvectors are a dense copy.
        return Matrix(n, scaled(dense(made_safe(correlation, Matrix(n, sample), count, no_pairs())), deviations))

    return location, Cleaning(weighing.error, build)


def _sizes(rows: Array) -> Array:
    """Each sample's own variance, from its Mahalanobis distance to the others. Gaussian samples all get about 1."""
    (count, n), sizes = rows.shape, np.ones(len(rows))
    for _ in range(2):
        even = rows / np.sqrt(sizes)[:, None]
        even /= np.linalg.norm(even, axis=0)
        correlation = even.T @ even
        residuals = factor_analysis(correlation, count, unexplained(correlation, count))[1]
        ridged = correlation + np.diag(residuals * n / count + NULL)
        leverages = np.sum(even * np.linalg.solve(ridged, even.T).T, axis=1)
        distances = sizes * leverages / (1 - leverages)
        # A sample at the very centre is no more telling than one that is merely quiet.
        logs = np.log(distances / distances.mean() + 1 / n)
        sizes = np.exp(logs * (1 - 2 / max(n * logs.var(), 2)))  # A Gaussian's distances scatter by 2/n.
    return sizes
