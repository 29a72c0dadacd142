"""Planted signals and noise for the denoising tests. Nothing here uses the package."""

from functools import lru_cache

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal


def goe(n, rng):
    entries = rng.standard_normal((n, n))
    return (entries + entries.T) / np.sqrt(2 * n)


def frame(n, rank, rng):
    return np.linalg.qr(rng.standard_normal((n, rank)))[0]


def signal(n, strengths, rng):
    vectors = frame(n, len(strengths), rng)
    dense = (vectors * strengths) @ vectors.T
    return (dense + dense.T) / 2


def noise_eigenvalues(law, n, rng):
    """Mean 0 and variance 1. Only the Gaussian law's repel."""
    if law == "gaussian":
        return eigvalsh_tridiagonal(rng.normal(0, 2**0.5, n), np.sqrt(rng.chisquare(np.arange(n - 1, 0, -1)))) / n**0.5
    if law == "uniform":
        return rng.uniform(-(3**0.5), 3**0.5, n)
    if law == "two-point":
        return rng.choice([-1.0, 1.0], n)
    if law == "normal":
        return rng.standard_normal(n)
    assert law == "marchenko-pastur"  # with ratio ½
    angles = np.linspace(0, np.pi, 4001)
    values = 1.5 - 2**0.5 * np.cos(angles)
    shares = np.cumsum(np.sin(angles) ** 2 / values)
    return (np.interp(rng.random(n), shares / shares[-1], values) - 1) * 2**0.5


@lru_cache(2)
def _basis(n):
    return frame(n, n, np.random.default_rng(n))


def spiked(law, n, strengths, rng):
    """Y and X. The signal's vectors are drawn uniformly, so large noise can share one set of eigenvectors."""
    planted = signal(n, strengths, rng)
    if law == "gaussian":
        return goe(n, rng) + planted, planted
    basis = frame(n, n, rng) if n < 1000 else _basis(n)
    noise = (basis * noise_eigenvalues(law, n, rng)) @ basis.T
    return (noise + noise.T) / 2 + planted, planted


def sample_covariance(n, samples, strengths, rng):
    """A sample covariance, and the directions in which its population exceeds the identity."""
    vectors = frame(n, len(strengths), rng)
    factors = rng.standard_normal((samples, len(strengths))) * np.sqrt(strengths)
    table = rng.standard_normal((samples, n)) + factors @ vectors.T
    return table.T @ table / samples, vectors


def mirrored(square):
    """The symmetric matrix with this upper triangle and an empty diagonal."""
    upper = np.triu(square, 1)
    return upper + upper.T


def block_rates(n, groups, degree, contrast, rng):
    """Expected counts with heavy-tailed degrees and `contrast` times as many within a group; and the groups."""
    labels, activity = np.arange(n) % groups, rng.pareto(3, n) + 1
    rates = np.outer(activity, activity) * np.where(labels[:, None] == labels, contrast, 1)
    return rates * degree / rates.sum(axis=1).mean(), labels


def error(estimate, truth):
    return np.sum((np.asarray(estimate) - truth) ** 2) / np.sum(truth**2)


def oracle_error(matrix, truth):
    """The error of the best weight on every eigenvector."""
    vectors = np.linalg.eigh(matrix)[1]
    return 1 - np.sum(np.einsum("ij,ij->j", vectors, truth @ vectors) ** 2) / np.sum(truth**2)


def replicate_error(estimate, matrix, replicate):
    below = np.tril_indices(len(matrix), -1)
    return np.sum((np.asarray(estimate) - replicate)[below] ** 2) / np.sum((matrix - replicate)[below] ** 2.0)


def rand_index(embedding, labels):
    """K-means on rows of unit length, scored against the labels."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import adjusted_rand_score
    from sklearn.preprocessing import normalize

    clusters = KMeans(len(set(labels)), n_init=10, random_state=0).fit_predict(normalize(np.asarray(embedding)))
    return adjusted_rand_score(labels, clusters)
