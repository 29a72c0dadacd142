"""Known covariances, samples from them, and the losses of an estimate. Nothing here uses the package."""

import numpy as np
from spiked import frame


def autoregressive(n, rng):
    return rng.uniform(0.5, 0.9) ** np.abs(np.subtract.outer(np.arange(n), np.arange(n)))


def power_law(n, rng):
    rotation = frame(n, n, rng)
    return (rotation * np.arange(1, n + 1) ** -rng.uniform(0.5, 1.2)) @ rotation.T


def blocks(n, rng):
    count = max(n // rng.integers(5, 20), 2)
    labels, levels = rng.integers(count, size=n), rng.uniform(0.2, 0.7, count)
    return np.where(np.eye(n), 1.0, (labels[:, None] == labels) * levels[labels])


def uneven_factors(n, rng):
    count = rng.integers(1, 6)
    loadings = rng.standard_normal((n, count)) * rng.uniform(0.3, 1, count)
    return loadings @ loadings.T + np.diag(np.exp(rng.standard_normal(n)))


FAMILIES = {"autoregressive": autoregressive, "power law": power_law, "blocks": blocks, "factors": uneven_factors}


def draw(truth, samples, rng):
    return rng.standard_normal((samples, len(truth))) @ np.linalg.cholesky(truth).T


def frobenius_loss(estimate, truth):
    return np.sum((np.asarray(estimate) - truth) ** 2) / np.sum(truth**2)


def stein_loss(estimate, truth):
    """tr(AB⁻¹) − log det(AB⁻¹) − n for each variable, with A the estimate and B the truth."""
    ratio = np.linalg.solve(truth, np.asarray(estimate))
    return (np.trace(ratio) - np.linalg.slogdet(ratio)[1]) / len(truth) - 1


def log_likelihood(estimate, rows):
    """For each row and variable, under a Gaussian of mean zero."""
    distances = np.sum(rows.T * np.linalg.solve(estimate, rows.T)) / len(rows)
    return -(np.log(2 * np.pi) + (np.linalg.slogdet(estimate)[1] + distances) / len(estimate)) / 2


def portfolio(estimate):
    """The minimum-variance weights."""
    weights = np.linalg.solve(estimate, np.ones(len(estimate)))
    return weights / weights.sum()
