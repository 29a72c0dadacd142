"""What a noise law offers, and the numeric route that serves wherever it has no closed form."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from math import isfinite
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eigenspike.arrays import Array, Seed
from eigenspike.laws.cumulants import cumulants_of_measure
from eigenspike.laws.inversion import Complex, Edge, Inverse
from eigenspike.laws.panels import Panels
from eigenspike.laws.support import last_positive

Points: TypeAlias = NDArray[Any] | Sequence[complex]
Gaps: TypeAlias = tuple[tuple[float, float], ...]

# A prediction, its baseline and its neighbours in a sweep ask for the same points.
_inverted = lru_cache(maxsize=1024)(Edge.invert)
# As a share of the support. Beside a steep edge, a tabulated density can round to zero over less than this.
_NARROWEST_GAP = 1e-6


class Law(ABC):
    """A distribution ρ of eigenvalues, known by its transforms.

    H(z) = ∫ρ(dx)/(z − x) is its Hilbert transform, K the inverse of H beyond the support, and R(x) = K(x) − 1/x.
    The transforms take a number or an array, and return the same.

    A subclass needs only `mean`, `variance`, `edges` and `_density`. It overrides the rest where it has a closed form.
    `FromDensity`, `Empirical` and `Mixture` make a law with no subclass.

    Example:
        >>> import eigenspike as es
        >>> law = es.laws.Semicircle()
        >>> print(law.hilbert(2.5), law.inverse_hilbert(0.5), law.r_transform(0.5), law.free_cumulants(3))
        0.5 2.5 0.5 [0. 1. 0.]

    References:
        The notation is that of "The price of ignorance: how much does it cost to forget noise structure in low-rank
        matrix estimation?".
    """

    mean: float
    variance: float

    @property
    @abstractmethod
    def edges(self) -> tuple[float, float]:
        """The lower and upper ends of the support."""

    @cached_property
    def edge_hilberts(self) -> tuple[float, float]:
        """H just below the support and just above it. A strength θ makes an outlier if 1/θ lies between them."""
        return -self._sides[0].limit, self._sides[1].limit

    @cached_property
    def gaps(self) -> Gaps:
        """The two ends of each interval between the edges that holds no mass, rising."""
        nodes, masses = self.quadrature()
        nodes = np.unique(nodes[masses > 0])
        middles = (nodes[1:] + nodes[:-1]) / 2
        empty = (self.density(middles) == 0) & (np.diff(nodes) > _NARROWEST_GAP * np.ptp(nodes))
        if not empty.any():
            return ()
        lower, upper = (last_positive(self.density, ends[empty], middles[empty]) for ends in (nodes[:-1], nodes[1:]))
        return tuple(zip(lower.tolist(), upper.tolist(), strict=True))

    @overload
    def density(self, x: float) -> float: ...
    @overload
    def density(self, x: Points) -> Array: ...
    def density(self, x: ArrayLike) -> Any:
        """The density at x. Atoms have none."""
        return _elementwise(self._density, np.asarray(x, dtype=float))

    @overload
    def hilbert(self, z: float) -> float: ...
    @overload
    def hilbert(self, z: complex) -> complex: ...
    @overload
    def hilbert(self, z: Points) -> NDArray[Any]: ...
    def hilbert(self, z: ArrayLike) -> Any:
        """H(z), for real or complex z. On the support it is the principal value."""
        values = _elementwise(self._hilbert, np.asarray(z, dtype=complex))
        return values if np.iscomplexobj(z) else values.real

    @overload
    def hilbert_derivative(self, z: float) -> float: ...
    @overload
    def hilbert_derivative(self, z: complex) -> complex: ...
    @overload
    def hilbert_derivative(self, z: Points) -> NDArray[Any]: ...
    def hilbert_derivative(self, z: ArrayLike) -> Any:
        """H′(z), for z off the support."""
        values = _elementwise(self._hilbert_derivative, np.asarray(z, dtype=complex))
        return values if np.iscomplexobj(z) else values.real

    def boundary_hilbert(self, x: ArrayLike) -> Complex:
        """H(x + i0): the principal value, less iπ times the density."""
        values: Complex = _elementwise(self._hilbert, np.asarray(x, dtype=complex))
        return values

    @overload
    def inverse_hilbert(self, h: float) -> float: ...
    @overload
    def inverse_hilbert(self, h: Points) -> Array: ...
    def inverse_hilbert(self, h: ArrayLike) -> Any:
        """K(h): the point beyond the support where H is h, above it for positive h and below it for negative."""
        with np.errstate(divide="ignore"):
            points = np.asarray(h, dtype=float)
            return self.r_transform(points) + 1 / points

    @overload
    def r_transform(self, x: float) -> float: ...
    @overload
    def r_transform(self, x: Points) -> Array: ...
    def r_transform(self, x: ArrayLike) -> Any:
        """R(x), for x between the two `edge_hilberts`."""
        points = np.asarray(x, dtype=float)
        lowest, highest = self.edge_hilberts
        slack = 1 + 1e-9  # The limits themselves may come from quadrature.
        if not np.all(np.isfinite(points) & (points >= lowest * slack) & (points <= highest * slack)):
            raise ValueError(
                f"K and R of {self} exist only where H takes its values. "
                f"Pass finite numbers from {lowest:.6g} to {highest:.6g}."
            )
        return _elementwise(
            lambda flat: np.array([self.invert(h).r if h else self.mean for h in flat.tolist()]), points
        )

    def invert(self, h: float) -> Inverse:
        """All that theory needs at the point where H is h, for one non-zero h that the caller knows to be in range."""
        return _inverted(self._sides[int(h > 0)], abs(float(h)))

    def free_cumulants(self, order: int) -> Array:
        """κ₁, κ₂, … up to that order: the Taylor coefficients of R."""
        if order < 0:
            raise ValueError(f"The order of the cumulants is {order}. Pass how many you want, such as 4.")
        with np.errstate(over="ignore", invalid="ignore"):
            higher = self._cumulants(np.arange(2, max(order, 2) + 1))
        return np.concatenate([[self.mean], higher])[:order]

    def quadrature(self) -> tuple[Array, Array]:
        """Nodes and masses whose weighted sums are expectations under the law."""
        return self._panels.quadrature()

    def sample(self, n: int, rng: Seed = None) -> Array:
        """n independent eigenvalues."""
        return self._sample(n, np.random.default_rng(rng))

    @abstractmethod
    def _density(self, x: Array) -> Array: ...

    def _hilbert(self, z: Complex) -> Complex:
        return self._panels.hilbert(z, derivative=False)

    def _hilbert_derivative(self, z: Complex) -> Complex:
        return self._panels.hilbert(z, derivative=True)

    def _cumulants(self, orders: Any) -> Array:
        """The cumulants of orders 2, 3, …"""
        return cumulants_of_measure(*self.quadrature(), self.edges, int(orders[-1]))

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        return self._panels.quantile(rng.random(n))

    @cached_property
    def _panels(self) -> Panels:
        return Panels(self.density, *self.edges)

    @cached_property
    def _sides(self) -> tuple[Edge, Edge]:
        return self._panels.sides()

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what has been cached, so that equal laws pickle alike."""
        cached = {name for kind in type(self).__mro__ for name, v in vars(kind).items() if type(v) is cached_property}
        return {name: value for name, value in vars(self).items() if name not in cached}


def require_number(value: Any, name: str, holds: Callable[[float], bool], wanted: str) -> float:
    """A parameter as a float, if it is a finite number that meets its condition."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = float("nan")
    if not (isfinite(number) and holds(number)):
        raise ValueError(f"{name} is {value!r}. Pass {wanted}.")
    return number


def require_numbers(values: Any, name: str) -> Array:
    """A flat list of finite numbers, as an array."""
    try:
        array = np.asarray(values).astype(float, casting="same_kind")
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if array.ndim != 1 or not np.isfinite(array).all():
        raise ValueError(f"{name} must be a flat list of finite, real numbers. Remove any NaN or infinity.")
    return array


def _elementwise(function: Callable[[Any], Any], points: Any) -> Any:
    """Apply a function of flat arrays to any shape. Poles give infinities, without a warning."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return function(points.ravel()).reshape(points.shape)[()]
