"""The components as x = √n·u plus Gaussian noise, with near-ties unmixed.

The eigenvectors of nearly equal strengths are an arbitrary rotation of the true components. Any rotation of the
factors √|θ|·x, among components of one sign, leaves Σθxxᵀ as it is; the one that is least Gaussian is taken.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenspike.arrays import Array, Indices

# Noise couples two components by about θ/√n, so a relative gap of 10/√n leaves them mixed by a tenth of a radian.
_TIED_GAP = 10.0
_MOST_STEPS = 50


@dataclass(frozen=True, eq=False)
class Sources:
    eigenvectors: Array  # n × rank, with entries of mean square 1
    eigenstrengths: Array
    overlaps: Array  # of the eigenvectors
    rotation: Array

    @classmethod
    def unmixed(cls, vectors: Array, strengths: Array, overlaps: Array) -> "Sources":
        eigenvectors, rotation = np.sqrt(len(vectors)) * vectors, np.eye(len(strengths))
        for run in _tied_runs(strengths, len(vectors)):
            rotation[np.ix_(run, run)] = _least_gaussian(eigenvectors[:, run])
        return cls(eigenvectors, strengths, overlaps, rotation)

    def mixed_but_for(self, kept: Indices) -> "Sources":
        """Turn the other sources back into eigenvectors, of what the kept ones leave."""
        rotation = self.rotation.copy()
        for run in _tied_runs(self.eigenstrengths, len(self.eigenvectors)):
            rest = run[~np.isin(run, kept)]
            rotation[:, rest] @= np.linalg.eigh(rotation[:, rest].T * self.eigenstrengths @ rotation[:, rest])[1]
        return replace(self, rotation=rotation)

    @property
    def ties(self) -> Array:
        """How many others each source was unmixed from."""
        return np.asarray(np.count_nonzero(self.rotation, axis=0) - 1.0)

    @property
    def strengths(self) -> Array:
        return self.eigenstrengths @ self.rotation**2

    @cached_property
    def mixing(self) -> Array:
        """The sources in terms of the signal's own eigenvectors, as unit columns."""
        return np.asarray(np.sqrt(np.abs(self.eigenstrengths[:, None] / self.strengths)) * self.rotation)

    @cached_property
    def observed(self) -> Array:
        return np.asarray(self.eigenvectors / np.sqrt(self.overlaps) @ self.mixing)

    @cached_property
    def noise(self) -> Array:
        """The covariance of `observed` less x."""
        return self.mixing.T * (1 / self.overlaps - 1) @ self.mixing


def _tied_runs(strengths: Array, n: int) -> list[Indices]:
    """The components by rising strength, split wherever two neighbours differ in sign or clearly in size."""
    order = np.argsort(strengths)
    lower, upper = strengths[order[:-1]], strengths[order[1:]]
    tolerance = min(_TIED_GAP / np.sqrt(n), 0.5) * np.maximum(np.abs(lower), np.abs(upper))
    return np.split(order, 1 + np.flatnonzero(upper - lower > tolerance))


def _least_gaussian(mixed: Array) -> Array:
    """The rotation of uncorrelated columns that FastICA finds for the contrast skewness²/12 + kurtosis²/48."""
    n, d = mixed.shape
    rotation = np.eye(d)
    for _ in range(_MOST_STEPS if d > 1 else 0):
        sources = mixed @ rotation
        squares = sources**2
        second, third = (squares - 1) / 2, sources * (squares - 3) / 6
        pull = np.mean(sources * second, axis=0) * second + 3 * np.mean(sources * third, axis=0) * third
        left, _, right = np.linalg.svd(mixed.T @ pull)
        rotation, previous = left @ right, rotation
        if np.abs(rotation - previous).max() < 0.1 / np.sqrt(n):
            break
    return rotation
