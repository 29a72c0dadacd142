"""Unmix components of nearly equal strength, whose eigenvectors are an arbitrary rotation of them."""

import numpy as np

from eigenspike.arrays import Array, Indices

# Noise couples two components by about θ/√n, so a relative gap of 10/√n leaves them mixed by a tenth of a radian.
_TIED_GAP = 10.0
_MOST_STEPS = 50


def tied_runs(strengths: Array, n: int) -> list[Indices]:
    """The components, split wherever two neighbours differ in sign or clearly in strength."""
    order = np.argsort(strengths)
    lower, upper = strengths[order[:-1]], strengths[order[1:]]
    tolerance = min(_TIED_GAP / np.sqrt(n), 0.5) * np.maximum(np.abs(lower), np.abs(upper))
    return np.split(order, 1 + np.flatnonzero(upper - lower > tolerance))


def unmixing(vectors: Array) -> Array:
    """The rotation that takes orthonormal columns furthest from Gaussian: FastICA on skewness²/12 + kurtosis²/48."""
    n, d = vectors.shape
    mixed, rotation = np.sqrt(n) * vectors, np.eye(d)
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
