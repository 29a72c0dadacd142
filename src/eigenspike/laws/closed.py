"""The laws whose transforms have closed forms."""

from dataclasses import dataclass
from functools import cached_property
from math import asinh, exp, expm1, inf, log, log1p, pi, sinh, sqrt, tanh
from typing import Any

import numpy as np

from eigenspike.arrays import Array
from eigenspike.laws.base import Gaps, Law, require_number
from eigenspike.laws.cumulants import cumulants_of_series
from eigenspike.laws.inversion import Complex, Edge, Inverse, hilbert_of_masses
from eigenspike.laws.panels import Panels


def edge_root(z: Any, lower: Any, upper: Any) -> Any:
    """√((z − lower)(z − upper)), on the branch that grows like z and is cut between the two."""
    return np.sqrt(z - lower) * np.sqrt(z - upper)


@dataclass(frozen=True)
class _Scaled(Law):
    """A symmetric shape, moved to a mean and stretched to a variance."""

    mean: float = 0.0
    variance: float = 1.0
    _RADIUS = 1.0  # Half the support's width, in standard deviations.

    def __post_init__(self) -> None:
        object.__setattr__(self, "mean", require_number(self.mean, "The mean", lambda _: True, "a finite number"))
        variance = require_number(self.variance, "The variance", lambda v: v > 0, "a positive, finite number")
        object.__setattr__(self, "variance", variance)

    @cached_property
    def radius(self) -> float:
        """Half the width of the support."""
        return self._RADIUS * sqrt(self.variance)

    @cached_property
    def edges(self) -> tuple[float, float]:
        return self.mean - self.radius, self.mean + self.radius

    @cached_property
    def edge_hilberts(self) -> tuple[float, float]:
        return -inf, inf

    @cached_property
    def gaps(self) -> Gaps:
        return ()


class Semicircle(_Scaled):
    """Gaussian noise: the GOE, whose eigenvalues fill two standard deviations either side of the mean.

    Args:
        mean, variance: Those of the eigenvalues.

    Example:
        >>> import eigenspike as es
        >>> es.laws.Semicircle(variance=4).edges
        (-4.0, 4.0)
    """

    _RADIUS = 2.0

    @cached_property
    def edge_hilberts(self) -> tuple[float, float]:
        return -2 / self.radius, 2 / self.radius

    def invert(self, h: float) -> Inverse:
        shift = self.variance * h
        return Inverse(self.mean + shift, 1 - shift * h, (self.mean + shift / 2) * h)

    def _density(self, x: Array) -> Array:
        return np.sqrt(np.maximum((x - self.edges[0]) * (self.edges[1] - x), 0)) / (2 * pi * self.variance)

    def _hilbert(self, z: Complex) -> Any:
        return 2 / (z - self.mean + edge_root(z, *self.edges))

    def _hilbert_derivative(self, z: Complex) -> Any:
        return _over_root(-self._hilbert(z), z, self.edges)

    def _cumulants(self, orders: Any) -> Array:
        return np.where(orders == 2, self.variance, 0.0)

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        # One coordinate of a uniform point in the disc.
        return self.mean + self.radius * np.sqrt(rng.random(n)) * np.cos(pi * rng.random(n))


class TwoPoint(_Scaled):
    """Half the eigenvalues one standard deviation below the mean, and half one above.

    Args:
        mean, variance: Those of the eigenvalues.

    Example:
        >>> import eigenspike as es
        >>> es.laws.TwoPoint(mean=1).edges
        (0.0, 2.0)
    """

    def invert(self, h: float) -> Inverse:
        square = self.variance * h * h
        excess = 2 * square / (1 + sqrt(1 + 4 * square))
        integral = self.mean * h + excess - log1p(excess) / 2
        return Inverse(self.mean + excess / h, (1 + excess) / (1 + 2 * excess), integral)

    @cached_property
    def gaps(self) -> Gaps:
        return (self.edges,)

    def quadrature(self) -> tuple[Array, Array]:
        return np.array(self.edges), np.full(2, 0.5)

    @cached_property
    def _sides(self) -> tuple[Edge, Edge]:
        seen = np.array([0.0, 2 * self.radius]), np.full(2, 0.5), inf
        return Edge(self.edges[0], -1, *seen), Edge(self.edges[1], 1, *seen)

    def _density(self, x: Array) -> Array:
        return np.zeros_like(x)

    def _hilbert(self, z: Complex) -> Complex:
        return hilbert_of_masses(z, *self.quadrature(), derivative=False)

    def _hilbert_derivative(self, z: Complex) -> Complex:
        return hilbert_of_masses(z, *self.quadrature(), derivative=True)

    def _cumulants(self, orders: Any) -> Array:
        # κ₂ⱼ is σ²ʲ times a Catalan number, with alternating signs.
        j = orders[::2] // 2
        cumulants = np.zeros(len(orders))
        cumulants[::2] = -np.cumprod(self.variance * (6 - 4 * j) / j * np.where(j == 1, -0.5, 1))
        return cumulants

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        return np.where(rng.random(n) < 0.5, *self.edges)


class Uniform(_Scaled):
    """Eigenvalues spread evenly over √3 standard deviations either side of the mean.

    Args:
        mean, variance: Those of the eigenvalues.

    Example:
        >>> import eigenspike as es
        >>> es.laws.Uniform(variance=3).density(0.0).round(4).item()
        0.1667
    """

    _RADIUS = sqrt(3)

    def invert(self, h: float) -> Inverse:
        x = self.radius * abs(h)
        if x < 0.01:
            langevin, ratio, log_ratio = x / 3 - x**3 / 45 + 2 * x**5 / 945, x / sinh(x), x**2 / 6 - x**4 / 180
        else:
            ratio = -2 * x * exp(-x) / expm1(-2 * x)
            langevin, log_ratio = 1 / tanh(x) - 1 / x, x + log(-expm1(-2 * x) / (2 * x))
        return Inverse(self.mean + self.radius * langevin * (1 if h > 0 else -1), ratio**2, self.mean * h + log_ratio)

    def _density(self, x: Array) -> Array:
        return np.where((x >= self.edges[0]) & (x <= self.edges[1]), 0.5 / self.radius, 0.0)

    def _hilbert(self, z: Complex) -> Any:
        far = np.arctanh(self.radius / (z - self.mean))
        near = np.log(z - self.edges[0]) - np.log(z - self.edges[1])
        total = np.where(abs(z - self.mean) > 2 * self.radius, 2 * far, near)
        return np.where(np.isinf(total), total, total / (2 * self.radius))

    def _hilbert_derivative(self, z: Complex) -> Any:
        return -1 / ((z - self.edges[0]) * (z - self.edges[1]))

    def _cumulants(self, orders: Any) -> Array:
        from scipy.special import zeta

        signs = np.choose(orders % 4, [-1.0, 0.0, 1.0, 0.0])
        cumulants: Array = 2 * signs * zeta(orders) * (self.radius / pi) ** orders
        return cumulants

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        return rng.uniform(*self.edges, n)


@dataclass(frozen=True)
class Quartic(Law):
    """The law of the potential μx²/2 + gx⁴/4, with g set to give unit variance. μ = 1 is the semicircle.

    Its support is ±2a. With z = a(w + 1/w) and b = ga⁴, its transform is H = (w + bw³)/a.

    Args:
        mu: μ, from 0, the purely quartic potential, to 1.

    Example:
        >>> import eigenspike as es
        >>> es.laws.Quartic(1).edges
        (-2.0, 2.0)

    References:
        Barbier, Camilli, Mondelli and Sáenz, arXiv:2210.01237.
    """

    mu: float
    mean = 0.0
    variance = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "mu", require_number(self.mu, "mu", lambda mu: 0 <= mu <= 1, "a number from 0 to 1"))

    @cached_property
    def _shape(self) -> tuple[float, float]:
        """a and b. Unit mass gives μa² + 3b = 1, and unit variance a²(1 + b) = 1."""
        square = 3 / (2 + sqrt(4 - 3 * self.mu))
        return sqrt(square), max(1 / square - 1, 0.0)

    @cached_property
    def edges(self) -> tuple[float, float]:
        return -2 * self._shape[0], 2 * self._shape[0]

    @cached_property
    def edge_hilberts(self) -> tuple[float, float]:
        a, b = self._shape
        return -(1 + b) / a, (1 + b) / a

    @cached_property
    def gaps(self) -> Gaps:
        return ()

    def invert(self, h: float) -> Inverse:
        a, b = self._shape
        scale = sqrt(3 * b)
        w = 2 / scale * sinh(asinh(1.5 * scale * a * h) / 3) if b else a * h
        u, bend = w * w, b * w * w
        integral = (u + 1.5 * bend * u + 3 * bend) / 2 - log1p(bend)
        return Inverse(a * w * (1 + b / (1 + bend)), (1 + bend) ** 2 * (1 - u) / (1 + 3 * bend), integral)

    def _density(self, x: Array) -> Array:
        a, b = self._shape
        return (1 - b + b * (x / a) ** 2) * np.sqrt(np.maximum((2 * a - x) * (2 * a + x), 0)) / (2 * pi * a * a)

    def _disc(self, z: Complex) -> Any:
        return 2 * self._shape[0] / (z + edge_root(z, *self.edges))

    def _hilbert(self, z: Complex) -> Any:
        (a, b), w = self._shape, self._disc(z)
        return (w + b * w**3) / a

    def _hilbert_derivative(self, z: Complex) -> Any:
        (a, b), w = self._shape, self._disc(z)
        return _over_root(-(w + 3 * b * w**3) / a, z, self.edges)

    def _cumulants(self, orders: Any) -> Array:
        series = np.zeros(orders[-1] + 1)
        series[[0, 2]] = 1, self._shape[1]
        return cumulants_of_series(series, self.edges[1])


@dataclass(frozen=True)
class MarchenkoPastur(Law):
    """The eigenvalues of a white sample covariance with `ratio` variables a sample: mean 1, variance `ratio`.

    Above a ratio of 1, a share 1 − 1/ratio of them are zero.

    Example:
        >>> import eigenspike as es
        >>> es.laws.MarchenkoPastur(0.25).edges
        (0.25, 2.25)
    """

    ratio: float
    mean = 1.0

    def __post_init__(self) -> None:
        ratio = require_number(self.ratio, "The ratio", lambda q: q > 0, "variables over samples, a positive number")
        object.__setattr__(self, "ratio", ratio)
        object.__setattr__(self, "variance", ratio)

    @cached_property
    def _bulk(self) -> tuple[float, float]:
        return (1 - sqrt(self.ratio)) ** 2, (1 + sqrt(self.ratio)) ** 2

    @cached_property
    def edges(self) -> tuple[float, float]:
        return self._bulk[0] if self.ratio < 1 else 0.0, self._bulk[1]

    @cached_property
    def edge_hilberts(self) -> tuple[float, float]:
        q = self.ratio
        return 1 / (q - sqrt(q)) if q < 1 else -inf, 1 / (q + sqrt(q))

    @cached_property
    def gaps(self) -> Gaps:
        return ((0.0, self._bulk[0]),) if self.ratio > 1 else ()

    def invert(self, h: float) -> Inverse:
        r = 1 / (1 - self.ratio * h)
        return Inverse(r, 1 - self.ratio * (h * r) ** 2, -log1p(-self.ratio * h) / self.ratio)

    def quadrature(self) -> tuple[Array, Array]:
        nodes, masses = super().quadrature()
        if self.ratio <= 1:
            return nodes, masses
        return np.r_[0.0, nodes], np.r_[1 - 1 / self.ratio, masses / self.ratio]

    @cached_property
    def _panels(self) -> Panels:
        return Panels(self.density, *self._bulk)

    @cached_property
    def _sides(self) -> tuple[Edge, Edge]:
        lower, upper = self._panels.sides()
        if self.ratio <= 1:
            return lower, upper
        zeros = 1 - 1 / self.ratio
        below = np.r_[0.0, lower.depths + lower.position], np.r_[zeros, lower.masses / self.ratio]
        above = np.r_[upper.position, upper.depths], np.r_[zeros, upper.masses / self.ratio]
        return Edge(0.0, -1, *below, inf), Edge(upper.position, 1, *above, self.edge_hilberts[1])

    def _density(self, x: Array) -> Array:
        square = (x - self._bulk[0]) * (self._bulk[1] - x)
        return np.where(square > 0, np.sqrt(square) / (2 * pi * self.ratio * x), 0.0)

    def _hilbert(self, z: Complex) -> Any:
        # Two forms of one root of qzH² − (z + q − 1)H + 1, each free of cancellation where it is used.
        linear, root = z + self.ratio - 1, edge_root(z, *self._bulk)
        near_atom = abs(linear - root) > abs(linear + root)
        values = np.where(near_atom, (linear - root) / (2 * self.ratio * z), 2 / (linear + root))
        return np.where((z == 0) & (self.ratio >= 1), -inf, values)

    def _hilbert_derivative(self, z: Complex) -> Any:
        h = self._hilbert(z)
        return _over_root(h * (self.ratio * h - 1), z, self._bulk)

    def _cumulants(self, orders: Any) -> Array:
        cumulants: Array = self.ratio ** (orders - 1.0)
        return cumulants

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        return np.where(rng.random(n) * self.ratio < 1, super()._sample(n, rng), 0.0)


def _over_root(numerator: Complex, z: Complex, edges: tuple[float, float]) -> Any:
    """A derivative of H of the form numerator/√((z − lower)(z − upper)). At a soft edge it falls without bound."""
    root = edge_root(z, *edges)
    return np.where(root == 0, -inf, numerator / root)
