"""The state evolution of optimal AMP (Dudeja, Liu and Ma), for one component of a model that is known.

Each iterate is a channel y = √s·X + N. Its denoised part goes through the matrix function 1/(φ(Y) + r), centred.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from eigenspike.arrays import Array
from eigenspike.laws import Law, Semicircle
from eigenspike.priors import Prior
from eigenspike.theory.outliers import Outlier, outlier

_CLEAREST = 1e12
# Any r gives a valid step. A larger one would lower the mse by under 1e-7, and let Y's rounding pass for signal.
_LARGEST_RIDGE = 1e4


class Channel(NamedTuple):
    """An iterate's s, the overlap 1 − mmse(s) of its posterior mean, and the r of the step that follows."""

    snr: float
    overlap: float
    ridge: float


class GapOutlier(NamedTuple):
    """An eigenvalue that a spike puts between two parts of the bulk, with its overlap and the gap's ends."""

    eigenvalue: float
    overlap: float
    gap: tuple[float, float]


def dilution(law: Law, strength: float, x: Array) -> Array:
    """φ(x) = |1 − θH(x + i0)|²: how many times less of the signal an eigenvector at x holds than a random vector."""
    with np.errstate(invalid="ignore", over="ignore"):
        values = np.abs(1 - strength * law.boundary_hilbert(x)) ** 2
    return np.where(np.isnan(values), np.inf, values)


def matrix_function(law: Law, strength: float, ridge: float, x: Array) -> Array:
    """1/(φ(x) + r), less its mean under the law."""
    scale, dilutions, masses = _bulk_dilution(law, strength)
    return np.asarray(1 / (scale * dilution(law, strength, x) + ridge) - masses @ (1 / (dilutions + ridge)))


def first_outlier(law: Law, strength: float) -> Outlier | GapOutlier:
    """Where the iteration starts: beyond the bulk if it can, or else at the best outlier in a gap."""
    extreme = outlier(law, strength)
    inside = () if extreme.overlap else gap_outliers(law, strength)
    return max(inside, key=lambda pair: pair.overlap) if inside else extreme


def channels(law: Law, prior: Prior, strength: float) -> Iterator[Channel]:
    """Every iterate's channel, from the eigenvector's onward. Under the semicircle they are plain AMP's."""
    overlap = first_outlier(law, strength).overlap
    snr = overlap / max(1 - overlap, 1 / _CLEAREST)
    while True:
        error = min(prior.mmse(snr), 1.0) if snr else 1 - prior.mean**2
        ridge = float(np.clip(1 / max(error, 1e-100) - snr - 1, 1 / _CLEAREST, _LARGEST_RIDGE))
        yield Channel(snr, 1 - error, ridge)
        if isinstance(law, Semicircle):
            snr = strength**2 * (1 - error) / law.variance
        elif strength and (snr or prior.mean):
            _, dilutions, masses = _bulk_dilution(law, strength)
            mean = max(float(masses @ (1 / (dilutions + ridge))), 1 / _CLEAREST)
            snr = max(1 / mean - ridge - 1, snr)


@lru_cache(maxsize=64)
def _bulk_dilution(law: Law, strength: float) -> tuple[float, Array, Array]:
    """φ at the law's nodes, with the scale that was put on it, and the nodes' masses.

    The mean of 1/φ is the share of the signal that no outlier holds. The scale makes that exact where H(x + i0) is
    only an estimate, since a weak signal's whole gain is smaller than the error would be.
    """
    nodes, masses = law.quadrature()
    dilutions = dilution(law, strength, nodes)
    share = 1 - outlier(law, strength).overlap - sum(pair.overlap for pair in gap_outliers(law, strength))
    scale = float(masses @ (1 / dilutions.clip(1 / _CLEAREST))) / share if share > 1e-6 else 0.0
    return scale or 1.0, (scale or 1.0) * dilutions, masses


@lru_cache(maxsize=64)
def gap_outliers(law: Law, strength: float) -> tuple[GapOutlier, ...]:
    """The roots of θH = 1 inside the gaps of the support. H falls across a gap, so each holds at most one."""
    from scipy.optimize import brentq

    nodes, masses = law.quadrature()
    nodes = np.unique(nodes[masses > 0])
    empty = law.boundary_hilbert((nodes[1:] + nodes[:-1]) / 2).imag == 0
    found = []
    for lower, upper in zip(nodes[:-1][empty].tolist(), nodes[1:][empty].tolist(), strict=True):
        ends = lower + 1e-9 * (upper - lower), upper - 1e-9 * (upper - lower)
        if strength and law.hilbert(ends[0]) > 1 / strength > law.hilbert(ends[1]):
            root = brentq(lambda x: law.hilbert(x) - 1 / strength, *ends, xtol=1e-14 * (upper - lower))
            if law.boundary_hilbert(root).imag == 0:
                overlap = -1 / (strength**2 * float(law.hilbert_derivative(root)))
                found.append(GapOutlier(root, overlap, (lower, upper)))
    return tuple(found)
