"""Weighted points that stand for the entries of long vectors: the true components, and any normal noise beside them."""

from collections.abc import Sequence
from math import prod, sqrt
from typing import NamedTuple

import numpy as np

from eigenspike.arrays import Array
from eigenspike.priors import Prior

POINTS_LOG2 = 16
_FEWEST_LOG2 = 10
# The fewest points hold the orthonormal noise of this many iterates, for a hundred steps.
MOST_LINEAR_ROWS = 4
_MULTIPLIER = 17797
# Several priors with more combinations of parts than this are drawn by their quantiles instead.
_MOST_STRATA = 32
# Noise this close to the last, in mean square, is not ranked afresh: the jitter would keep a run from settling.
_UNMOVED = 1e-4


class Moments(NamedTuple):
    """What the error of k iterates depends on."""

    aligned: Array
    """k × r: E[x̂ᵢXⱼ]."""
    gram: Array
    """k × k: E[x̂ᵢx̂ⱼ]."""
    means: Array


class Points:
    """Independent components as the rows of `signal`, on about 2^`size_log2` points with these `masses`.

    Each combination of the priors' parts has its own copy of one lattice, so that a rare value is as well resolved as
    a common one. Normal variables come from successive coordinates of that lattice, a shifted Korobov one. They are
    made exactly orthonormal, so that their second moments carry no error. Sobol points do as well, but importing
    SciPy's takes ten times longer than a prediction.

    What is linear depends on second moments alone, so without a `size_log2` a few points give it exactly.
    """

    def __init__(self, priors: Sequence[Prior], size_log2: int | None = POINTS_LOG2, seed: int = 0) -> None:
        from scipy.special import ndtri

        counts = [len(prior.mixture.masses) for prior in priors]
        stratified = size_log2 is not None and (len(priors) == 1 or prod(counts) <= _MOST_STRATA)
        self._strata = prod(counts) if stratified else 1
        self._size = size = 2 ** max((size_log2 or 0) + 1 - self._strata.bit_length(), _FEWEST_LOG2)
        self._is_linear = size_log2 is None
        self._shifts, self._count = np.random.default_rng(seed), 0
        self._quantiles = ndtri((np.arange(size) + 0.5) / size)
        self._quantiles /= self._quantiles.std()
        self._rows = np.empty((16, size))
        self._rankings: dict[int, tuple[Array, Array]] = {}
        self.masses = np.full(self._strata * size, 1 / size)
        self.signal = np.empty((len(priors), len(self.masses)))
        for row, prior in enumerate(priors):
            mixture = prior.mixture
            if self._is_linear:
                self.signal[row] = prior.mean + sqrt(max(1 - prior.mean**2, 0)) * self.normal()
                continue
            if not stratified:
                self.signal[row, np.argsort(self.normal())] = self._even_values(prior)
                continue
            parts = np.repeat(np.unravel_index(np.arange(self._strata), counts)[row], size)
            self.masses *= mixture.masses[parts]
            self.signal[row] = mixture.means[parts, 0]
            if mixture.variances.any():
                self.signal[row] += np.sqrt(mixture.variances[parts, 0, 0]) * self.normal()

    def normal(self) -> Array:
        """A standard normal variable, independent of the signal and of every earlier one."""
        if self._count == len(self._rows):
            self._rows = np.concatenate([self._rows, np.empty_like(self._rows)])
        size, earlier = self._size, self._rows[: self._count]
        cells = np.arange(size) * pow(_MULTIPLIER, self._count, size) + int(self._shifts.random() * size)
        fresh = self._quantiles[cells % size]
        fresh -= (earlier @ fresh / size) @ earlier
        self._rows[self._count] = fresh = fresh / sqrt(fresh @ fresh / size)
        self._count += 1
        return np.tile(fresh, self._strata)

    def informed(self, component: Array, cosine: float) -> Array:
        """εX + √(1 − ε²)·N, for fresh noise N."""
        return cosine * component + sqrt(1 - cosine**2) * self.normal()

    def combined(self, weights: Array, series: int) -> Array:
        """A unit combination of the latest normal variables, with each point moved to the exact quantile of its rank.

        The points are even along their axes, but hardly better than random along a diagonal of many. The move is
        slight, and makes the errors in a prediction ten times smaller. Combinations that follow one another in a run
        share a `series`.
        """
        values = weights @ self._rows[self._count - len(weights) : self._count]
        ranked, moves = self._rankings.get(series) or np.zeros((2, self._size))
        if not self._is_linear and np.mean((values - ranked) ** 2) > _UNMOVED:
            order = np.argsort(values)
            moves[order] = self._quantiles - values[order]
            self._rankings[series] = values, moves
        return np.tile(values + moves, self._strata)

    def moments(self, rows: Array) -> Moments:
        weighted = rows * self.masses
        return Moments(weighted @ self.signal.T, weighted @ rows.T, weighted.sum(axis=1))

    def _even_values(self, prior: Prior) -> Array:
        """Rising values of equal mass that follow a prior, with exactly its mean and mean square."""
        mixture, normal = prior.mixture, self._quantiles[:: self._size // 2**_FEWEST_LOG2]
        values = (mixture.means + np.sqrt(mixture.variances[:, 0]) * (normal - normal.mean())).ravel()
        order = np.argsort(values)
        levels = np.cumsum(np.repeat(mixture.masses / len(normal), len(normal))[order])
        even = values[order][np.searchsorted(levels, (np.arange(self._size) + 0.5) / self._size)]
        return np.asarray(prior.mean + (even - even.mean()) * sqrt(max(1 - prior.mean**2, 0)) / (even.std() or 1.0))
