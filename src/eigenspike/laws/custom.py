"""A user's own law, from a density or from eigenvalues."""

from collections.abc import Callable
from functools import cached_property
from hashlib import sha256
from math import inf, pi, sqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from eigenspike.arrays import Array
from eigenspike.laws.base import Law, require_numbers
from eigenspike.laws.closed import edge_root
from eigenspike.laws.inversion import Complex, Edge, hilbert_of_masses
from eigenspike.laws.panels import Panels
from eigenspike.laws.support import settled_support

# An extreme eigenvalue with less than this share of the mass is a draw from a continuous law, not an atom. The
# overlap which that reading discards is of the order of the share.
_LIGHT = 0.01


class _Tabulated(Law):
    """A law that is equal to another with the same nodes and masses."""

    def _describe(self) -> None:
        nodes, masses = self.quadrature()
        self.mean = float(masses @ nodes)
        self.variance = float(masses @ (nodes - self.mean) ** 2)
        self._digest = sha256(nodes.tobytes() + masses.tobytes()).hexdigest()

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def __repr__(self) -> str:
        moments = f"mean {self.mean:.4g}, variance {self.variance:.4g}"
        return f"{type(self).__name__}(on [{self.edges[0]:.4g}, {self.edges[1]:.4g}], {moments}, #{self._digest[:8]})"


class FromDensity(_Tabulated):
    """The law with this density on the interval `support`.

    The density need not be normalised or smooth, and may be zero in gaps or unbounded at an edge. Where it is zero at
    the ends of the interval, the edges move in to meet it. Where it is about to vanish just beyond an end that was
    rounded to four digits, the edge moves out. It is tabulated once, and the function is not kept.

    Args:
        density: A function of x.
        support: The interval's lower and upper ends.

    Example:
        >>> import numpy as np, eigenspike as es
        >>> law = es.laws.FromDensity(lambda x: np.sqrt(2 - x * x), support=(-1.414, 1.414))
        >>> round(law.edges[1], 6)
        1.414214
    """

    def __init__(self, density: Callable[[Any], Any], support: tuple[float, float]) -> None:
        ends = require_numbers(support, "The support")
        if len(ends) != 2 or not ends[1] - ends[0] > 1e-9 * np.abs(ends).max():
            raise ValueError(f"The support is {support!r}. Pass its two ends, the lower first, such as (-2, 2).")
        if not callable(density):
            raise ValueError("The density is not a function. Pass one of x, or give eigenvalues to Empirical.")
        self._table = Panels(*settled_support(density, *ends.tolist()))
        self._describe()

    @property
    def edges(self) -> tuple[float, float]:
        return self._table.tails[0].edge, self._table.tails[1].edge

    @cached_property
    def _panels(self) -> Panels:
        return self._table

    def _density(self, x: Array) -> Array:
        return self._table.density(x)


class Empirical(_Tabulated):
    """The law of these eigenvalues, with equal or given `weights`.

    Off the support, H is exactly their sum. An extreme eigenvalue that holds under 1% of the mass stands for the edge
    of a continuous law, and H at that edge is the sum over the others: the value at which an outlier really parts
    from such a sample. The density and H(x + i0) are then kernel estimates. Heavier ones are atoms, where H is
    infinite.

    Example:
        >>> import eigenspike as es
        >>> es.laws.Empirical([0, 1, 4], weights=[2, 1, 1]).mean
        1.25
    """

    def __init__(self, eigenvalues: ArrayLike, weights: ArrayLike | None = None) -> None:
        values = require_numbers(eigenvalues, "The eigenvalues")
        shares = np.ones(len(values)) if weights is None else require_numbers(weights, "The weights")
        if len(shares) != len(values) or (shares < 0).any():
            raise ValueError("The weights do not suit the eigenvalues. Pass one for each, and none negative.")
        self._nodes, places = np.unique(values[shares > 0], return_inverse=True)
        if len(self._nodes) < 2:
            raise ValueError("A noise law needs some spread. Pass at least two different eigenvalues, with weight.")
        self._masses = np.bincount(places, shares[shares > 0]) / shares.sum()
        self._describe()

    @property
    def edges(self) -> tuple[float, float]:
        return float(self._nodes[0]), float(self._nodes[-1])

    def quadrature(self) -> tuple[Array, Array]:
        return self._nodes.copy(), self._masses.copy()

    def boundary_hilbert(self, x: ArrayLike) -> Complex:
        points = np.asarray(x, dtype=complex)
        inside = (points.real >= self.edges[0]) & (points.real <= self.edges[1])
        values = np.empty_like(points)
        values[~inside] = self.hilbert(points[~inside])
        with np.errstate(divide="ignore", invalid="ignore"):
            values[inside] = self._smoothed_hilbert(points[inside])
        return values[()]

    def _density(self, x: Array) -> Array:
        return np.abs(self._smoothed_hilbert(x.astype(complex)).imag) / pi

    def _smoothed_hilbert(self, z: Complex) -> Complex:
        """H with the light eigenvalues binned, and each bin spread into a semicircle of width about N^(−1/3)."""
        smooth = (self._masses < 10 * _LIGHT) & (self._masses.min() < _LIGHT)
        values = hilbert_of_masses(z, self._nodes[~smooth], self._masses[~smooth], derivative=False)
        if smooth.any():
            nodes, masses = self._nodes[smooth], self._masses[smooth]
            radius = 2 * sqrt(self.variance) * float(masses @ masses / masses.sum()) ** (1 / 3)
            _, bins = np.unique(np.round((nodes - nodes[0]) * 8 / radius), return_inverse=True)
            for mass, moment in zip(np.bincount(bins, masses), np.bincount(bins, masses * nodes), strict=True):
                offsets = z - moment / mass
                values += 2 * mass / (offsets + edge_root(offsets, -radius, radius))
        return values

    def _hilbert(self, z: Complex) -> Complex:
        return hilbert_of_masses(z, self._nodes, self._masses, derivative=False)

    def _hilbert_derivative(self, z: Complex) -> Complex:
        return hilbert_of_masses(z, self._nodes, self._masses, derivative=True)

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        return rng.choice(self._nodes, n, p=self._masses)

    @cached_property
    def _sides(self) -> tuple[Edge, Edge]:
        return self._side(0, -1), self._side(-1, 1)

    def _side(self, end: int, side: int) -> Edge:
        edge = float(self._nodes[end])
        depths = np.abs(edge - self._nodes)
        others = depths > 0
        limit = float(self._masses[others] @ (1 / depths[others])) if self._masses[end] < _LIGHT else inf
        return Edge(edge, side, depths, self._masses, limit)
