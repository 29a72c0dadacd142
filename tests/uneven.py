"""Kinds of matrix whose noise is uneven in some ordinary way, drawn at random. Nothing here uses the package.

Every planted component is at least twice its threshold once the noise is even, so the rank can be found.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform
from spiked import frame, goe, mirrored

KINDS = {}


@dataclass(frozen=True)
class Draw:
    matrix: np.ndarray
    rank: int
    signal: np.ndarray | None = None  # where it is defined without ambiguity


def kind(make):
    KINDS[make.__name__] = make
    return make


def size(rng, least=150, most=600):
    return int(np.exp(rng.uniform(np.log(least), np.log(most))))


def some(rng, n, least, most):
    """A mask of between `least` and `most` rows, at random."""
    return rng.permutation(n) < rng.integers(least, most + 1)


def planted(rng, n, least=3.0):
    """Up to four components of either sign, and noise that ends at ±2."""
    rank = rng.integers(5)
    vectors = frame(n, rank, rng) if rng.random() < 0.7 else rng.choice([-1, 1], (n, rank)) / np.sqrt(n)
    strengths = least * np.exp(rng.uniform(0, 1.3, rank)) * rng.choice([1, 1, -1], rank)
    return (vectors * strengths) @ vectors.T, goe(n, rng), rank


def additive(rng, n=None, scales=None, least=3.0):
    n = n or size(rng)
    signal, noise, rank = planted(rng, n, least)
    return Draw(signal + (noise if scales is None else noise * np.outer(scales, scales)), rank, signal)


def factor_table(rng, n=None, samples=None, rank=None, least=3.0):
    """Samples of a factor model with unit residual variances, its rank, and the factors' covariance."""
    n = n or size(rng, 100, 400)
    samples = samples or int(n * np.exp(rng.uniform(-1, 2)))
    rank = rng.integers(5) if rank is None else rank
    threshold = np.sqrt(n / samples)
    loadings = frame(n, rank, rng) * np.sqrt(least * (threshold + threshold**2 / 2) * np.exp(rng.uniform(0, 1.5, rank)))
    table = rng.standard_normal((samples, n)) + rng.standard_normal((samples, rank)) @ loadings.T
    return table, rank, loadings @ loadings.T


def covariance(rng, units, **shape):
    table, rank, signal = factor_table(rng, len(units), **shape)
    return Draw(np.cov((table * units).T), rank, signal * np.outer(units, units))


def correlation(rng, **shape):
    table, rank, signal = factor_table(rng, **shape)
    deviations = table.std(axis=0, ddof=1)
    return Draw(np.corrcoef(table.T), rank, signal / np.outer(deviations, deviations))


def with_gaps(draw, gaps):
    return replace(draw, matrix=np.where(mirrored(gaps), np.nan, draw.matrix))


def random_gaps(rng, draw, least, most):
    return with_gaps(draw, rng.random(draw.matrix.shape) < np.exp(rng.uniform(np.log(least), np.log(most))))


def with_wild_entries(rng, draw, most=10):
    n, matrix = len(draw.matrix), draw.matrix.copy()
    rows, columns = rng.permutation(n)[: 2 * rng.integers(1, most + 1)].reshape(2, -1)
    matrix[rows, columns] = matrix[columns, rows] = rng.choice([-1, 1], len(rows)) * 10 ** rng.uniform(
        0.3, 2, len(rows)
    )
    return replace(draw, matrix=matrix)


def with_diagonal(draw, diagonal):
    matrix = draw.matrix.copy()
    np.fill_diagonal(matrix, diagonal)
    return replace(draw, matrix=matrix)


def with_rows(draw, rows):
    places = np.ix_(rows, rows)
    return Draw(draw.matrix[places], draw.rank, None if draw.signal is None else draw.signal[places])


def genotypes(rng, n, markers, populations, families=()):
    """Populations that drifted apart, and in them sets of siblings of these sizes."""
    drift = np.sqrt(rng.uniform(4, 12) * populations / np.sqrt(n * markers)) / 3
    shares = (rng.uniform(0.25, 0.75, markers) + drift * rng.standard_normal((populations, markers))).clip(0.02, 0.98)
    chances = shares[np.arange(n) % populations]
    calls, start = (rng.random((2, n, markers), np.float32) < chances).sum(axis=0).astype(np.float32), 0
    for number, members in enumerate(families):
        parents = rng.random((2, 2, 1, markers)) < shares[number % populations]
        inherited = np.where(rng.random((2, members, markers)) < 0.5, parents[:, 0], parents[:, 1])
        calls[start : start + members], start = inherited.sum(axis=0), start + members
    return calls


def kinship(calls):
    """Each pair over the calls that both have."""
    shares, called = np.nanmean(calls, axis=0) / 2, np.isfinite(calls).astype(np.float32)
    scores = np.nan_to_num((calls - 2 * shares) / np.sqrt(2 * shares * (1 - shares)))
    return scores @ scores.T / (called @ called.T)


def count_rates(rng, n, mean):
    """Expected counts with uneven margins and up to four groups, and their rank."""
    groups, activity = rng.integers(1, 5), np.exp(rng.uniform(0.2, 0.7) * rng.standard_normal(n))
    labels = np.arange(n) % groups
    rates = np.outer(activity, activity) * np.where(labels[:, None] == labels, rng.uniform(3, 6), 1)
    return rates * mean / rates.mean(), groups


@kind
def a_few_noisy_rows(rng, n=None):
    n = n or size(rng)
    return additive(rng, n, np.where(some(rng, n, 1, n // 20), 10 ** rng.uniform(0.3, 1.3), 1))


@kind
def every_row_its_own_noise(rng, n=None):
    n = n or size(rng)
    return additive(rng, n, np.exp(rng.uniform(0.2, 0.8) * rng.standard_normal(n)))


@kind
def some_large_diagonal_entries(rng, n=None):
    draw = additive(rng, n)
    n = len(draw.matrix)
    return with_diagonal(draw, draw.matrix.diagonal() + some(rng, n, 1, n // 5) * 10 ** rng.uniform(0.3, 2))


@kind
def a_loud_signal_with_a_zero_diagonal(rng, n=None):
    return with_diagonal(additive(rng, n, least=10 ** rng.uniform(0.5, 3)), 0)


@kind
def one_row_many_times(rng, n=None):
    draw = additive(rng, n)
    return with_rows(draw, np.append(np.arange(len(draw.matrix)), np.zeros(rng.integers(2, 20), int)))


@kind
def every_row_repeated(rng, n=None):
    draw = additive(rng, n or size(rng, 100, 250))
    return with_rows(draw, rng.permutation(np.repeat(np.arange(len(draw.matrix)), rng.integers(2, 4))))


@kind
def wild_entries_and_a_few_gaps(rng, n=None):
    return random_gaps(rng, with_wild_entries(rng, additive(rng, n)), 1e-4, 1e-2)


@kind
def noisy_rows_with_gaps_and_wild_entries(rng, n=None):
    n = n or size(rng)
    draw = additive(rng, n, np.where(some(rng, n, 1, n // 20), rng.uniform(2, 6), 1), least=4)
    return random_gaps(rng, with_wild_entries(rng, draw), 0.01, 0.4)


@kind
def rows_with_different_shares_of_gaps(rng, n=None):
    draw = additive(rng, n, least=5)
    chances = rng.uniform(rng.uniform(0.2, 0.8), 1, len(draw.matrix))
    return with_gaps(draw, rng.random(draw.matrix.shape) > np.outer(chances, chances))


@kind
def heavy_tailed_entries(rng, n=None):
    n = n or size(rng)
    signal, _, rank = planted(rng, n)
    return Draw(signal + mirrored(rng.standard_t(rng.uniform(2.5, 6), (n, n))) / np.sqrt(2 * n), rank, signal)


@kind
def factors_drawn_from_the_fits_own_seed(rng, n=None):
    n, rank = n or size(rng, 1550, 1700), rng.integers(1, 4)
    vectors = np.random.default_rng(0).standard_normal((n, rank))
    return Draw(vectors @ vectors.T + n / rng.uniform(3, 40) * goe(n, rng), rank, vectors @ vectors.T)


@kind
def ratings_from_one_to_seven(rng, n=None):
    draw = additive(rng, n, least=4)
    # Entries of deviation 0.6 about the middle are seldom clipped. The middle itself is one more component.
    values = 0.6 * draw.matrix / draw.matrix.std()
    return Draw(np.round(4 + values).clip(1, 7), draw.rank + 1)


@kind
def some_variables_in_other_units(rng, n=None):
    n = n or size(rng, 100, 400)
    return covariance(rng, np.where(some(rng, n, 1, n // 5), 10 ** rng.uniform(0.5, 2), 1))


@kind
def one_variable_in_huge_units(rng, n=None):
    n = n or size(rng, 100, 400)
    draw = covariance(rng, np.where(some(rng, n, 1, 1), 10 ** rng.uniform(3, 6), 1))
    return Draw(draw.matrix.astype(np.float32), draw.rank)


@kind
def variables_of_slightly_uneven_size(rng, n=None):
    return covariance(rng, np.exp(rng.uniform(0.1, 0.4) * rng.standard_normal(n or size(rng, 60, 400))))


@kind
def uneven_units_and_gaps(rng, n=None):
    draw = covariance(rng, np.exp(rng.standard_normal(n or size(rng, 100, 400))), least=4)
    return random_gaps(rng, draw, 1e-4, 0.2)


@kind
def a_correlation_of_very_few_samples(rng, n=None):
    return replace(correlation(rng, n=n, samples=rng.integers(10, 30), rank=rng.integers(2), least=20), signal=None)


@kind
def a_correlation_in_whole_percent(rng, n=None):
    n = n or size(rng, 20, 200)
    samples = size(rng, 100, 1000)
    matrix = np.corrcoef(
        (rng.standard_normal((samples, n)) + rng.uniform(0.6, 1.5) * rng.standard_normal((samples, 1))).T
    )
    return Draw(np.round(50 * (matrix + matrix.T)), 1)


@kind
def a_questionnaire(rng, n=None):
    traits, items, samples = rng.integers(2, 7), rng.integers(5, 10), size(rng, 800, 5000)
    loadings = np.repeat(np.diag(rng.uniform(0.6, 1.1, traits)), items, axis=1) * rng.uniform(0.4, 1.6, traits * items)
    scores = rng.standard_normal((samples, traits)) + rng.uniform(0, 0.7) * rng.standard_normal((samples, 1))
    return Draw(np.corrcoef((scores @ loadings + rng.standard_normal((samples, traits * items))).T), traits)


@kind
def fisher_z_with_its_infinite_diagonal(rng, n=None):
    draw = with_diagonal(correlation(rng, n=n), 0)
    return with_diagonal(replace(draw, matrix=np.arctanh(draw.matrix)), np.inf)


@kind
def a_correlation_with_a_zero_diagonal(rng, n=None):
    return with_diagonal(correlation(rng, n=n), 0)


@kind
def a_pairwise_complete_covariance_with_late_starters(rng, n=None):
    n = n or size(rng, 60, 150)
    table, rank, _ = factor_table(rng, n, int(n * rng.uniform(2, 6)), least=4)
    starts = some(rng, n, 1, n // 3) * rng.uniform(0, 0.8, n) * len(table)
    table = np.where(np.arange(len(table))[:, None] < starts, np.nan, table * np.exp(0.5 * rng.standard_normal(n)))
    return Draw(pd.DataFrame(table).cov().to_numpy(), rank)


@kind
def a_kinship_with_missing_calls(rng, n=None):
    populations = rng.integers(1, 5)
    calls = genotypes(rng, n or size(rng), size(rng, 1500, 4000), populations)
    calls[rng.random(calls.shape, np.float32) < 10 ** rng.uniform(-4, -1)] = np.nan
    return Draw(kinship(calls), populations - 1)


@kind
def a_kinship_with_families(rng, n=None):
    n, populations = n or size(rng, 300, 700), rng.integers(1, 5)
    families = rng.integers(2, 11, rng.integers(1, n // 40))
    return Draw(kinship(genotypes(rng, n, size(rng, 2500, 5000), populations, families)), populations - 1)


@kind
def co_occurrences_of_independent_items(rng, n=None):
    n = n or size(rng, 100, 400)
    chances = rng.uniform(0.02, 0.1) * np.exp(rng.uniform(0, 0.5) * rng.standard_normal(n))
    baskets = (rng.random((n, size(rng, 3 * n, 15 * n))) < chances[:, None]) * 1.0
    return Draw(baskets @ baskets.T, 1)


@kind
def overdispersed_counts_with_gaps(rng, n=None):
    rates, rank = count_rates(rng, n or size(rng, 200, 500), 10 ** rng.uniform(0.5, 1.5))
    shape = rng.uniform(0.5, 3)
    counts = mirrored(rng.poisson(rates * rng.gamma(shape, 1 / shape, rates.shape))) * 1.0
    return random_gaps(rng, Draw(counts, rank), 1e-4, 0.1)


@kind
def counts_with_a_heavy_diagonal(rng, n=None):
    rates, rank = count_rates(rng, n or size(rng), 10 ** rng.uniform(0, 2))
    return with_diagonal(
        Draw(mirrored(rng.poisson(rates)), rank), rng.poisson(rng.uniform(0.05, 1) * rates.sum(axis=1))
    )


@kind
def near_copies_of_one_row(rng, n=None):
    draw = additive(rng, n or size(rng, 250, 600))
    n = len(draw.matrix)
    draw = with_rows(draw, np.maximum(np.arange(n), rng.integers(4, 10)))
    return replace(draw, matrix=draw.matrix + rng.uniform(0.05, 0.3) * goe(n, rng))


@kind
def identity_by_state_with_families(rng, n=None):
    n, populations = n or size(rng, 200, 400), rng.integers(1, 4)
    calls = genotypes(rng, n, size(rng, 2500, 4000), populations, rng.integers(2, 9, rng.integers(1, 5)))
    return Draw(1 - squareform(pdist(calls, "cityblock")) / (2 * calls.shape[1]), populations)
