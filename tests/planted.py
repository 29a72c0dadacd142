"""Matrices with a known signal, for priors and noises that the package has no model of."""

import numpy as np
from scipy.stats import ortho_group

from eigenspike.linalg.operator import LowRank


def symmetric(square):
    return np.tril(square) + np.tril(square, -1).T


def _members(rng, n, groups):
    sizes = np.arange(1.0, groups + 1)
    return np.eye(groups)[rng.choice(groups, n, p=sizes / sizes.sum())]


def _clusters(rng, n, rank, spread):
    points = _members(rng, n, rank + 1) @ ortho_group.rvs(rank + 1, random_state=rng)
    points = points - points.mean(axis=0) + spread * rng.standard_normal(points.shape)
    return np.linalg.qr(points)[0][:, :rank]


def _rotated(eigenvalues, rng):
    basis = ortho_group.rvs(len(eigenvalues), random_state=rng)
    return symmetric(basis * eigenvalues @ basis.T)


def _uneven(rng, n):
    scales = np.exp(0.2 * rng.standard_normal(n) - 0.04)
    return symmetric(rng.standard_normal((n, n))) * np.outer(scales, scales) / np.sqrt(n)


PRIORS = {
    "gaussian": lambda rng, n, rank: rng.standard_normal((n, rank)),
    "signs": lambda rng, n, rank: rng.choice([-1.0, 1.0], (n, rank)),
    "sparse": lambda rng, n, rank: (
        rng.permuted(np.tile((np.arange(n) < n // 20) * (-1.0) ** np.arange(n), (rank, 1)), axis=1).T
    ),
    "skewed": lambda rng, n, rank: rng.exponential(size=(n, rank)) - 1,
    "positive": lambda rng, n, rank: rng.gamma(2, size=(n, rank)),
    "three-level": lambda rng, n, rank: rng.choice([-1, 0.2, 2.2], (n, rank), p=[0.3, 0.6, 0.1]),
    "uniform": lambda rng, n, rank: rng.uniform(-1, 1, (n, rank)),
    "heavy-tailed": lambda rng, n, rank: rng.standard_t(4, (n, rank)),
    "unequal blocks": lambda rng, n, rank: _clusters(rng, n, rank, spread=0),
    "blurred blocks": lambda rng, n, rank: _clusters(rng, n, rank, spread=0.15),
}

# Each has variance 1, so that a strength means the same in all. The Cauchy law has none, and a Gaussian's information.
NOISES = {
    "gaussian": lambda rng, n: symmetric(rng.standard_normal((n, n))) / np.sqrt(n),
    "laplace entries": lambda rng, n: symmetric(rng.laplace(size=(n, n))) / np.sqrt(2 * n),
    "student entries": lambda rng, n: symmetric(rng.standard_t(3, (n, n))) / np.sqrt(3 * n),
    "cauchy entries": lambda rng, n: symmetric(rng.standard_cauchy((n, n))) / np.sqrt(2 * n),
    "skewed entries": lambda rng, n: symmetric(rng.gamma(3, size=(n, n)) - 3) / np.sqrt(3 * n),
    "uneven rows": _uneven,
    "uniform spectrum": lambda rng, n: _rotated(np.sqrt(3) * rng.uniform(-1, 1, n), rng),
    "two-point spectrum": lambda rng, n: _rotated(rng.choice([-1.0, 1.0], n), rng),
    "skewed spectrum": lambda rng, n: _rotated((rng.beta(1, 2, n) - 1 / 3) * np.sqrt(18), rng),
}


def plant(prior, noise, strengths, n, rng):
    """A matrix and its signal. The noise "covariance" is that of 2n samples with the signal added to the identity."""
    rng, strengths = np.random.default_rng(rng), np.array(strengths, float)
    vectors = PRIORS[prior](rng, n, len(strengths))
    signal = LowRank(vectors / np.linalg.norm(vectors, axis=0), strengths)
    if noise != "covariance":
        return signal.to_dense() + NOISES[noise](rng, n), signal
    factors = rng.standard_normal((len(strengths), 2 * n))
    samples = rng.standard_normal((n, 2 * n)) + signal.vectors * np.sqrt(strengths) @ factors
    return samples @ samples.T / (2 * n), signal


def fit_error(fit, signal):
    """The fit's true relative error."""
    return LowRank(np.asarray(fit.components), fit.weights).squared_distance(signal) / signal.inner(signal)
