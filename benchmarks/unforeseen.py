"""More kinds of matrix, written after the denoiser was finished. Its rules were not chosen with these in view."""

from dataclasses import replace

import numpy as np
import pandas as pd
import uneven
from spiked import frame, goe, mirrored
from uneven import Draw, additive, factor_table, planted, random_gaps, size, some

KINDS = {}


def kind(make):
    KINDS[make.__name__] = make
    return make


@kind
def three_batches_with_their_own_noise_and_a_zero_diagonal(rng, n=None):
    n = n or size(rng)
    scales = np.exp(rng.uniform(-1, 1, 3))[np.sort(rng.integers(3, size=n))]
    return uneven.with_diagonal(additive(rng, n, scales, least=3 * np.mean(scales**2)), 0)


@kind
def noise_that_drifts_along_the_rows_with_gaps(rng, n=None):
    n = n or size(rng)
    return random_gaps(rng, additive(rng, n, np.linspace(rng.uniform(0.1, 0.5), 1.3, n), least=4), 0.02, 0.3)


@kind
def averages_of_different_numbers_of_measurements(rng, n=None):
    n = n or size(rng)
    signal, noise, rank = planted(rng, n)
    effort = rng.gamma(2, size=n)
    repeats = 1 + mirrored(rng.poisson(rng.uniform(1, 8) * np.outer(effort, effort)))
    return Draw(signal + noise / np.sqrt(repeats), rank, signal)


@kind
def repeated_rows_that_are_also_noisy(rng, n=None):
    n = n or size(rng, 120, 400)
    draw = additive(rng, n, np.exp(0.4 * rng.standard_normal(n)), least=4)
    return uneven.with_rows(draw, np.sort(rng.integers(n, size=2 * n)))


@kind
def skewed_noise_on_uneven_rows(rng, n=None):
    n = n or size(rng)
    signal, _, rank = planted(rng, n, least=4)
    scales = np.exp(rng.uniform(0.1, 0.5) * rng.standard_normal(n))
    noise = mirrored(rng.exponential(size=(n, n)) - 1) / np.sqrt(n)
    return Draw(signal + noise * np.outer(scales, scales), rank, signal)


@kind
def a_missing_block_and_an_uneven_diagonal(rng, n=None):
    draw = additive(rng, n, least=4)
    rows = np.arange(len(draw.matrix)) / len(draw.matrix)
    draw = uneven.with_diagonal(draw, rng.lognormal(0, 1, len(rows)) - 2)
    return uneven.with_gaps(draw, np.outer(rows < rng.uniform(0.1, 0.3), rows > rng.uniform(0.7, 0.9)))


@kind
def noise_with_a_flat_spectrum_on_uneven_rows(rng, n=None):
    n = n or size(rng)
    signal, _, rank = planted(rng, n, least=4)
    basis, scales = frame(n, n, rng), np.exp(rng.uniform(0.1, 0.5) * rng.standard_normal(n))
    noise = (basis * rng.uniform(-(3**0.5), 3**0.5, n)) @ basis.T
    return Draw(signal + (noise + noise.T) / 2 * np.outer(scales, scales), rank, signal)


@kind
def a_difference_of_two_correlations(rng, n=None):
    n = n or size(rng, 100, 300)
    samples = int(n * rng.uniform(2, 6))
    (first, ours, _), (second, theirs, _) = (factor_table(rng, n, samples, rng.integers(3), least=5) for _ in range(2))
    return Draw(np.corrcoef(first.T) - np.corrcoef(second.T), ours + theirs)


@kind
def a_rank_correlation_of_skewed_variables(rng, n=None):
    table, rank, _ = factor_table(rng, n, least=4)
    return Draw(pd.DataFrame(np.exp(table)).corr("spearman").to_numpy(), rank)


@kind
def a_correlation_of_yes_or_no_items(rng, n=None):
    n = n or size(rng, 30, 150)
    table, rank, _ = factor_table(rng, n, n * rng.integers(5, 15), least=10)
    return Draw(np.corrcoef((table > rng.uniform(-1, 1, n)).T), rank)


@kind
def a_covariance_shrunk_toward_its_diagonal(rng, n=None):
    draw = uneven.covariance(rng, np.exp(rng.standard_normal(n or size(rng, 100, 400))))
    share = rng.uniform(0.05, 0.5)
    return Draw((1 - share) * draw.matrix + share * np.diag(draw.matrix.diagonal()), draw.rank)


@kind
def a_covariance_weighted_toward_recent_days(rng, n=None):
    table, rank, signal = factor_table(rng, n, least=5)
    weights = np.exp(-np.linspace(0, rng.uniform(0.5, 2.5), len(table)))
    return Draw(np.cov(table.T, aweights=weights), rank, signal)


@kind
def a_covariance_of_autocorrelated_days_saved_to_four_digits(rng, n=None):
    n = n or size(rng, 100, 300)
    table, rank, _ = factor_table(rng, n, n * rng.integers(2, 8), least=5)
    table = (table[1:] + rng.uniform(0.3, 1) * table[:-1]) * np.exp(rng.standard_normal(n))
    return Draw(np.char.mod("%.4g", np.cov(table.T)).astype(float), rank)


@kind
def a_kinship_with_badly_typed_people_and_duplicates(rng, n=None):
    n, populations = n or size(rng, 200, 500), rng.integers(1, 4)
    calls = uneven.genotypes(rng, n, size(rng, 2000, 4000), populations, [3, 2, 4])
    calls[-3:] = calls[-6:-3]
    lost = np.where(some(rng, n, 3, 15), rng.uniform(0.3, 0.8), 0.01)
    calls[rng.random(calls.shape) < lost[:, None]] = np.nan
    return Draw(uneven.kinship(calls), populations - 1)


@kind
def log_counts_with_a_missing_diagonal(rng, n=None):
    n = n or size(rng)
    signal, _, rank = planted(rng, n, least=5)
    depth = np.exp(0.4 * rng.standard_normal(n))
    rates = rng.uniform(20, 100) * np.outer(depth, depth)
    counts = mirrored(rng.poisson(rates * np.exp(signal * np.sqrt(n / np.median(rates)))))
    return uneven.with_diagonal(Draw(np.log((counts + 0.5) / rates), rank), np.nan)


@kind
def two_triangles_measured_apart_with_stray_entries(rng, n=None):
    n = n or size(rng)
    signal, _, rank = planted(rng, n)
    scales = np.exp(0.5 * rng.standard_normal((n, 1)))
    noise = scales * rng.standard_normal((n, n)) / np.sqrt(2 * n * np.mean(scales**2))
    draw = Draw(signal + noise + noise.T + 0.1 * goe(n, rng), rank, signal)
    return replace(uneven.with_wild_entries(rng, draw, most=30), signal=signal)
