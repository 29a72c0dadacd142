"""The state evolution of optimal AMP (Dudeja, Liu and Ma), for one component of a model that is known.

Each iterate is a channel y = √s·X + N. Its denoised part goes through the matrix function 1/(φ(Y) + r), centred.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from eigenspike.arrays import Array
from eigenspike.laws import Law, Semicircle
from eigenspike.laws.inversion import Complex
from eigenspike.priors import Prior
from eigenspike.theory.outliers import Outlier, outlier

_CLEAREST = 1e12
# The fixed point is approached slowly only at a threshold, where the overlap that is left to gain is nearly 0.
_MOST_STEPS = 5000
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


def dilution(strength: float, boundary_hilbert: Complex) -> Array:
    """φ(x) = |1 − θH(x + i0)|²: how many times less of the signal an eigenvector at x holds than a random vector."""
    with np.errstate(invalid="ignore", over="ignore"):
        values = np.abs(1 - strength * boundary_hilbert) ** 2
    return np.where(np.isnan(values), np.inf, values)


def matrix_function(law: Law, strength: float, ridge: float, x: Array) -> Array:
    """1/(φ(x) + r), less its mean under the law."""
    scale, dilutions, masses = _bulk_dilution(law, strength)
    at_x = scale * dilution(strength, law.boundary_hilbert(x))
    return np.asarray(1 / (at_x + ridge) - masses @ (1 / (dilutions + ridge)))


def first_outlier(law: Law, prior: Prior, strength: float) -> Outlier | GapOutlier:
    """Where the iteration starts: at the outlier that holds most of the signal, beyond the bulk or in a gap.

    A Gaussian prior has nothing to iterate on, and its outliers in gaps are weighted apart.
    """
    extreme = outlier(law, strength)
    inside = () if prior.is_gaussian else gap_outliers(law, strength)
    candidates: list[Outlier | GapOutlier] = [extreme, *inside]
    return max(candidates, key=lambda pair: pair.overlap)


def channels(law: Law, prior: Prior, strength: float) -> Iterator[Channel]:
    """Every iterate's channel, from the eigenvector's onward. Under the semicircle they are plain AMP's."""
    overlap = first_outlier(law, prior, strength).overlap
    snr = overlap / max(1 - overlap, 1 / _CLEAREST)
    while True:
        error = min(prior.mmse(snr), 1.0) if snr else 1 - prior.mean**2
        ridge = float(ridge_at(snr, error))
        yield Channel(snr, 1 - error, ridge)
        if prior.is_gaussian:
            continue
        if isinstance(law, Semicircle):
            snr = strength**2 * (1 - error) / law.variance
        elif strength and (snr or prior.mean):
            snr = max(float(next_snr(law, strength, ridge)), snr)


@lru_cache(maxsize=4096)
def fixed_point(law: Law, prior: Prior, strength: float, iterations: int | None) -> tuple[float, float]:
    """A component's overlap where the iteration ends, and the share of its squared power that is recovered."""
    if prior.is_gaussian:
        overlap = outlier(law, strength).overlap
        return overlap, overlap**2 + sum(pair.overlap**2 for pair in gap_outliers(law, strength))
    overlap = -1.0
    for channel in islice(channels(law, prior, strength), iterations or _MOST_STEPS):
        gain, overlap = channel.overlap - overlap, channel.overlap
        if abs(gain) < 1e-12:
            break
    return overlap, overlap**2


def ridge_at(snr: Array | float, error: Array | float) -> Array:
    """r = 1/mmse − s − 1: what a channel's denoiser knows beyond the channel itself."""
    return np.asarray(np.clip(1 / np.maximum(error, 1e-100) - snr - 1, 1 / _CLEAREST, _LARGEST_RIDGE))


def next_snr(law: Law, strength: float, ridge: Array | float) -> Array:
    """s = 1/E[1/(φ + r)] − r − 1, the channel that the matrix function makes of each r."""
    _, dilutions, masses = _bulk_dilution(law, strength)
    return np.asarray(1 / np.maximum((1 / np.add.outer(ridge, dilutions)) @ masses, 1 / _CLEAREST) - ridge - 1)


@lru_cache(maxsize=64)
def _boundary_values(law: Law) -> tuple[Complex, Array]:
    """H(x + i0) at the law's nodes, and their masses."""
    nodes, masses = law.quadrature()
    return law.boundary_hilbert(nodes), masses


@lru_cache(maxsize=64)
def _bulk_dilution(law: Law, strength: float) -> tuple[float, Array, Array]:
    """φ at the law's nodes, with the scale that was put on it, and the nodes' masses.

    The mean of 1/φ is the share of the signal that no outlier holds. The scale makes that exact where H(x + i0) is
    only an estimate, since a weak signal's whole gain is smaller than the error would be.
    """
    boundary_hilbert, masses = _boundary_values(law)
    dilutions = dilution(strength, boundary_hilbert)
    share = 1 - outlier(law, strength).overlap - sum(pair.overlap for pair in gap_outliers(law, strength))
    scale = float(masses @ (1 / dilutions.clip(1 / _CLEAREST))) / share if share > 1e-6 else 0.0
    return scale or 1.0, (scale or 1.0) * dilutions, masses


@lru_cache(maxsize=64)
def gap_outliers(law: Law, strength: float) -> tuple[GapOutlier, ...]:
    """The roots of θH = 1 inside the gaps of the support. H falls across a gap, so each holds at most one."""
    if not law.gaps:
        return ()
    from scipy.optimize import brentq

    found = []
    for gap in law.gaps:
        inset = 1e-9 * (gap[1] - gap[0])  # clear of any atom that bounds the gap
        ends = gap[0] + inset, gap[1] - inset
        if strength and law.hilbert(ends[0]) > 1 / strength > law.hilbert(ends[1]):
            root = brentq(lambda x: law.hilbert(x) - 1 / strength, *ends, xtol=1e-5 * inset)
            found.append(GapOutlier(root, -1 / (strength**2 * float(law.hilbert_derivative(root))), gap))
    return tuple(found)


def weakest_start(law: Law, side: int) -> float:
    """The least |θ| of this sign that makes an outlier, beyond the bulk or in a gap.

    That is 1/|H| at an edge. Towards a soft edge H settles, and towards a hard one or an atom its steps do not shrink.
    """
    reach = side * law.edge_hilberts[side > 0]
    for lower, upper in law.gaps:
        points = (lower if side > 0 else upper) + side * (upper - lower) * np.array([1e-5, 1e-7, 1e-9])
        far, near, nearest = (side * law.hilbert(points)).tolist()
        reach = max(reach, nearest if nearest - near < 0.9 * (near - far) else np.inf)
    return 1 / reach
