"""Fit a Gaussian mixture to a signal that is seen through Gaussian noise of known covariance.

The work is done in units of the noise, where no part can be narrower than 1. EM starts from too many parts, the pair
that is hardest to tell apart is merged again and again, and the size with the best BIC is kept.
"""

from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array
from eigenspike.priors.channel import Mixture

_BINS = 96
_MOST_POINTS = 2000
# EM steps from the seeds, after each merger, and on the size that is kept.
_FIRST_STEPS, _MERGER_STEPS, _LAST_STEPS = 4, 2, 8


@dataclass(frozen=True, eq=False)
class _Points:
    """Observations, or bins of them, by the means of (1, w)(1, w)ᵀ: all that a Gaussian's log density depends on."""

    moments: Array  # points × (d + 1)²
    counts: Array
    dimension: int

    @property
    def positions(self) -> Array:
        return self.moments[:, 1 : self.dimension + 1]


@dataclass(frozen=True, eq=False)
class _Parts:
    """A mixture in units of the noise. Each part's covariance is given by its axes, as columns, and its variances."""

    counts: Array
    means: Array
    axes: Array
    variances: Array

    @property
    def parameters(self) -> int:
        parts, d = self.means.shape
        wide = (self.variances > 1).sum(axis=1)
        return int(parts * (d + 1) - 1 + (wide * d - wide * (wide - 1) // 2).sum())


def fit_mixture(observed: Array, noise: Array, most_parts: int, rng: np.random.Generator) -> tuple[Mixture, int]:
    """The law of x, given n × d observations of x plus noise of that covariance; and its number of parameters."""
    variances, axes = np.linalg.eigh(noise)
    colouring = np.sqrt(variances)[:, None] * axes.T
    points = _summarise(observed @ np.linalg.inv(colouring), rng)
    shares = _seeds(points.positions @ colouring, points.counts, most_parts, rng)
    parts, shares, score = _climb(points, shares, _FIRST_STEPS)
    best_shares, best_score = shares, score
    while len(shares) > 1:
        parts, shares, score = _climb(points, _merge_closest(shares, points.counts), _MERGER_STEPS)
        if score > best_score:
            best_shares, best_score = shares, score
    parts = _climb(points, best_shares, _LAST_STEPS)[0]
    spreads = colouring.T @ (parts.axes * np.sqrt(parts.variances - 1)[:, None])
    return Mixture(parts.counts / parts.counts.sum(), parts.means @ colouring, spreads @ spreads.mT), parts.parameters


def _summarise(whitened: Array, rng: np.random.Generator) -> _Points:
    """Bins in one dimension and a sample in more, so that the cost of a step does not grow with n."""
    n, d = whitened.shape
    if d == 1:
        values = whitened[:, 0]
        bins = ((values - values.min()) * (_BINS / (np.ptp(values) or 1.0))).astype(np.intp)
        sums = np.stack([np.bincount(bins, values**power) for power in (0, 1, 1, 2)], axis=1, dtype=float)
        sums = sums[sums[:, 0] > 0]
        return _Points(sums / sums[:, :1], sums[:, 0], d)
    chosen = rng.permutation(n)[:_MOST_POINTS]
    extended = np.column_stack([np.ones(len(chosen)), whitened[chosen]])
    return _Points((extended[:, :, None] * extended[:, None]).reshape(len(chosen), -1), np.ones(len(chosen)), d)


def _seeds(positions: Array, counts: Array, parts: int, rng: np.random.Generator) -> Array:
    """Share the points among centres drawn as in k-means++, which reach small, distant clusters."""
    distances: list[Array] = []
    nearest, chances = np.full(len(counts), np.inf), counts
    while len(distances) < parts and chances.any():
        centre = positions[np.searchsorted(np.cumsum(chances), (1 - rng.random()) * 0.999999 * chances.sum())]
        distances.append(((positions - centre) ** 2).sum(axis=1))
        nearest = np.minimum(nearest, distances[-1])
        chances = counts * nearest
    return np.eye(len(distances))[:, np.argmin(distances, axis=0)]


def _merge_closest(shares: Array, counts: Array) -> Array:
    """Join the part that shares the most of its points with another, and that other."""
    weighted = shares * counts
    confusion = weighted @ shares.T / weighted.sum(axis=1, keepdims=True)
    np.fill_diagonal(confusion, -1)
    absorbed, absorbing = divmod(int(confusion.argmax()), len(shares))
    merged = shares.copy()
    merged[absorbing] += shares[absorbed]
    return np.delete(merged, absorbed, axis=0)


def _climb(points: _Points, shares: Array, steps: int) -> tuple[_Parts, Array, float]:
    """Take EM steps. Returns the parts, their shares of each point, and the log likelihood less BIC's penalty."""
    for _ in range(steps):
        parts = _maximise(points, shares)
        shares, likelihood = _expect(points, parts)
    return parts, shares, likelihood - parts.parameters * np.log(points.counts.sum()) / 2


def _maximise(points: _Points, shares: Array) -> _Parts:
    d = points.dimension
    sums = ((shares * points.counts) @ points.moments).reshape(-1, d + 1, d + 1)
    sums = sums[sums[:, 0, 0] > 0.5]
    counts = sums[:, 0, 0]
    moments = sums[:, 1:] / counts[:, None, None]
    means = moments[:, :, 0]
    variances, axes = np.linalg.eigh(moments[:, :, 1:] - means[:, :, None] * means[:, None])
    return _Parts(counts, means, axes, np.where(variances > _widest_atom(counts, d)[:, None], variances, 1.0))


def _widest_atom(counts: Array, dimension: int) -> Array:
    """The most variance that noise alone gives a part: Marchenko and Pastur's edge, and three standard errors.

    A variance from m points has a squared error of 2/m, and the noise's own is known to about that of half the points.
    """
    edge = (1 + np.sqrt((dimension - 1) / counts)) ** 2
    return np.asarray(edge * (1 + 3 * np.sqrt(2 / counts + 4 / counts.sum())))


def _expect(points: _Points, parts: _Parts) -> tuple[Array, float]:
    # A part's squared Mahalanobis distance is ‖root·(1, w)‖².
    scaled = parts.axes.mT / np.sqrt(parts.variances)[:, :, None]
    roots = np.concatenate([-scaled @ parts.means[:, :, None], scaled], axis=2)
    forms = (roots.mT @ roots).reshape(len(roots), -1) / -2
    forms[:, 0] += np.log(parts.counts / parts.counts.sum()) - np.log(parts.variances).sum(axis=1) / 2
    scores = forms @ points.moments.T
    peak = scores.max(axis=0)
    shares = np.exp(np.maximum(scores - peak, -60))  # Subnormal numbers are slow.
    total = shares.sum(axis=0)
    return shares / total, float(points.counts @ (peak + np.log(total)))
