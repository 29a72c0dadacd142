"""A prior from a SciPy distribution."""

from collections.abc import Callable
from hashlib import sha256
from math import sqrt
from typing import Any, Protocol

import numpy as np
from numpy.polynomial import legendre

from eigenspike.arrays import Array, Seed
from eigenspike.priors.base import Prior
from eigenspike.priors.channel import Mixture

# A continuous law is cut at these normal scores: finely where its mass is, and as far out as a float's tail goes.
_CUTS = np.r_[-8.2, -7, -6, np.linspace(-5, 5, 51), 6, 7, 8.2]
_MOST_ATOMS = 200
_INTERPOLATION_NODES = 2049
# The tails beyond the last cuts may hold this much of the mean square.
_LOST = 1e-3


class Distribution(Protocol):
    """A frozen SciPy distribution or a SciPy random variable. They share no base class."""

    def mean(self) -> Any: ...


class FromDistribution(Prior):
    """Independent entries from a SciPy distribution, rescaled to mean square 1 but not centred.

    `distribution` is a frozen one, continuous or discrete, such as `scipy.stats.laplace()`, or a random variable such
    as `scipy.stats.Uniform(a=-1, b=1)`. Its variance must be finite. Draws come from the distribution itself. The
    theory and the denoiser use a mixture with the same mean and variance in each of 56 slices of it, which has the
    same mmse to about 1e-4.

    Example:
        >>> import eigenspike as es
        >>> from scipy import stats
        >>> round(es.priors.FromDistribution(stats.laplace()).mmse(1), 3)
        0.479
    """

    def __init__(self, distribution: Distribution) -> None:
        from scipy.special import ndtr

        self.distribution: Any = distribution
        lower, upper, mean, variance = _quantiles_and_moments(distribution)
        self._scale = sqrt(variance + mean**2)
        ends = lower(ndtr(_CUTS[0])), upper(ndtr(_CUTS[0]))
        if hasattr(distribution, "pmf") and distribution.pmf(lower(0.5)) > 0:
            masses, means, variances = _atoms(distribution, lower(1e-12), upper(1e-12))
        elif np.allclose([*ends, lower(ndtr(-1))], mean + sqrt(variance) * np.array([_CUTS[0], _CUTS[-1], -1])):
            masses, means, variances = np.ones(1), np.array([mean]), np.array([variance])
        else:
            masses, means, variances = _slices(lower, upper)
        means = means + (mean - masses @ means)
        square = float(masses @ (means**2 + variances))
        if not abs(square / self._scale**2 - 1) < _LOST:
            raise ValueError("The distribution's variance rests on draws too rare to occur. Pass lighter tails.")
        self._mixture = Mixture(masses, means / sqrt(square), variances / square)
        self._digest = sha256(np.array([masses, means / sqrt(square), variances / square]).tobytes()).hexdigest()

    @property
    def mixture(self) -> Mixture:
        return self._mixture

    def sample(self, n: int, rank: int, rng: Seed = None) -> Array:
        generator, source = np.random.default_rng(rng), self.distribution
        if hasattr(source, "rvs"):
            entries = source.rvs(size=(rank, n), random_state=generator)
        else:
            entries = source.sample((rank, n), rng=generator)
        return np.asarray(entries.T / (self._scale * sqrt(n)))

    def denoise(self, field: Array, precision: float) -> tuple[Array, Array]:
        """A long vector is interpolated, between nodes that are even within the field's noise and thin out beyond."""
        if field.size <= 2 * _INTERPOLATION_NODES or not (unit := sqrt(precision)):
            return super().denoise(field, precision)
        reach = np.arcsinh(np.abs(field).max() / unit)
        nodes = unit * np.sinh(reach * np.linspace(-1, 1, _INTERPOLATION_NODES))
        mean, variance = super().denoise(nodes, precision)
        return np.interp(field, nodes, mean), np.interp(field, nodes, variance)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def __repr__(self) -> str:
        source = self.distribution
        name = getattr(getattr(source, "dist", source), "name", type(source).__name__)
        return f"FromDistribution({name}, #{self._digest[:8]})"


def _quantiles_and_moments(distribution: Any) -> tuple[Any, Any, float, float]:
    """The quantile function from below and from above, the mean and the variance, under either of SciPy's namings."""
    names = ("ppf", "isf", "mean", "var") if hasattr(distribution, "ppf") else ("icdf", "iccdf", "mean", "variance")
    try:
        lower, upper, mean, variance = (getattr(distribution, name) for name in names)
        moments = np.array([mean(), variance()], dtype=float)
    except (AttributeError, TypeError):
        moments = np.empty(0)
    if moments.shape != (2,):
        raise ValueError(
            f"{distribution!r} is not one distribution with its parameters set. Pass one such as scipy.stats.t(5)."
        )
    if not (np.isfinite(moments).all() and moments.any()):
        raise ValueError(
            f"The distribution has mean {moments[0]:g} and variance {moments[1]:g}, so it cannot be scaled to mean "
            "square 1. Pass one with a finite variance."
        )
    return lower, upper, float(moments[0]), float(moments[1])


def _atoms(distribution: Any, lowest: float, highest: float) -> tuple[Array, Array, Array]:
    """The masses and values of a discrete law: those that it lists, or else every step of 1 between two quantiles."""
    listed = getattr(getattr(distribution, "dist", distribution), "xk", None)
    if not (highest - lowest + 1 if listed is None else len(listed)) <= _MOST_ATOMS:
        raise ValueError(f"The distribution takes over {_MOST_ATOMS} values. Pass a continuous one that is like it.")
    values = np.arange(lowest, highest + 0.5) if listed is None else listed + (distribution.support()[0] - listed[0])
    masses = distribution.pmf(values)
    return masses[masses > 0] / masses.sum(), values[masses > 0].astype(float), np.zeros(np.count_nonzero(masses))


def _slices(lower: Callable[[Array], Array], upper: Callable[[Array], Array]) -> tuple[Array, Array, Array]:
    """The mass, mean and variance between each two cuts, by Gauss's rule in the normal score."""
    from scipy.special import ndtr

    nodes, weights = legendre.leggauss(8)
    radii = np.diff(_CUTS)[:, None] / 2
    scores = _CUTS[:-1, None] + radii * (nodes + 1)
    tails = ndtr(-np.abs(scores))
    values, shares = np.where(scores < 0, lower(tails), upper(tails)), radii * weights * np.exp(-(scores**2) / 2)
    means = np.average(values, axis=1, weights=shares)
    return shares.sum(axis=1) / shares.sum(), means, np.average((values - means[:, None]) ** 2, axis=1, weights=shares)
