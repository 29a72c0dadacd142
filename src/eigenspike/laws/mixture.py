"""A law made of other laws and of atoms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from eigenspike.arrays import Array
from eigenspike.laws.base import Law, require_number, require_numbers
from eigenspike.laws.inversion import Complex, Edge, hilbert_of_masses


@dataclass(frozen=True)
class Mixture(Law):
    """Each eigenvalue comes from one of these `laws`, with chances in proportion to `weights`, or equal without them.

    A number among the laws is an atom there. The parts may overlap, or leave gaps between them.

    Example:
        >>> import eigenspike as es
        >>> es.laws.Mixture([0, es.laws.Semicircle(mean=3)], weights=[1, 3]).mean
        2.25
    """

    laws: Sequence[Law | float]
    weights: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.laws, list | tuple | np.ndarray) or not len(self.laws):
            raise ValueError(f"The laws are {self.laws!r}. Pass a list of laws, with a number for each atom.")
        wanted = "a law, or a finite number for an atom"
        laws = [
            law if isinstance(law, Law) else require_number(law, "A part", lambda _: True, wanted) for law in self.laws
        ]
        weights = np.ones(len(laws)) if self.weights is None else require_numbers(self.weights, "The weights")
        if len(weights) != len(laws) or weights.min() < 0 or not weights.any():
            raise ValueError("The weights do not suit the laws. Pass one for each, none negative and not all zero.")
        vars(self).update(laws=tuple(laws), weights=tuple((weights / weights.sum()).tolist()))
        if self.edges[0] == self.edges[1]:
            raise ValueError("A noise law needs some spread. Pass a second atom, or a law, with weight.")
        shares, means, variances = np.array([(share, part.mean, part.variance) for share, part in self._parts]).T
        vars(self).update(
            mean=float(shares @ means), variance=float(shares @ (variances + (means - shares @ means) ** 2))
        )

    @cached_property
    def _parts(self) -> list[tuple[float, Law]]:
        pairs = zip(self.weights or (), self.laws, strict=True)
        return [(share, law if isinstance(law, Law) else _Atom(law)) for share, law in pairs if share]

    @cached_property
    def edges(self) -> tuple[float, float]:
        return min(part.edges[0] for _, part in self._parts), max(part.edges[1] for _, part in self._parts)

    def boundary_hilbert(self, x: ArrayLike) -> Complex:
        values: Complex = self._mixed("boundary_hilbert", x)
        return values

    def quadrature(self) -> tuple[Array, Array]:
        rules = [np.array(part.quadrature()) * [[1], [share]] for share, part in self._parts]
        nodes, masses = np.hstack(rules)
        return nodes, masses

    def _density(self, x: Array) -> Any:
        return self._mixed("density", x).real

    def _hilbert(self, z: Complex) -> Any:
        return self._mixed("hilbert", z)

    def _hilbert_derivative(self, z: Complex) -> Any:
        return self._mixed("hilbert_derivative", z)

    def _mixed(self, transform: str, points: ArrayLike) -> Any:
        """The weighted sum, with real and imaginary parts apart so that an atom's infinity makes no NaN."""
        total = np.zeros(np.shape(points), complex)
        for share, part in self._parts:
            values = getattr(part, transform)(points)
            total.real += share * values.real
            total.imag += share * values.imag
        return total[()]

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        counts = rng.multinomial(n, [share for share, _ in self._parts])
        draws = [part.sample(count, rng) for count, (_, part) in zip(counts, self._parts, strict=True)]
        return rng.permutation(np.concatenate(draws))

    @cached_property
    def _sides(self) -> tuple[Edge, Edge]:
        return self._side(0), self._side(1)

    def _side(self, end: int) -> Edge:
        """Each part as seen from its own edge, moved in by that edge's depth."""
        edge, depths, masses, limit = self.edges[end], [], [], 0.0
        for share, part in self._parts:
            own, inset = part._sides[end], abs(edge - part.edges[end])
            depths.append(own.depths + inset)
            masses.append(share * own.masses)
            limit += float(masses[-1] @ (1 / depths[-1])) if inset else share * abs(part.edge_hilberts[end])
        return Edge(edge, 2 * end - 1, np.concatenate(depths), np.concatenate(masses), limit)


@dataclass(frozen=True)
class _Atom(Law):
    """All the mass at one point: no noise by itself, so only ever a part."""

    mean: float
    variance = 0.0

    @property
    def edges(self) -> tuple[float, float]:
        return self.mean, self.mean

    def quadrature(self) -> tuple[Array, Array]:
        return np.array([self.mean]), np.ones(1)

    def _density(self, x: Array) -> Array:
        return np.zeros_like(x)

    def _hilbert(self, z: Complex) -> Complex:
        return hilbert_of_masses(z, *self.quadrature(), derivative=False)

    def _hilbert_derivative(self, z: Complex) -> Complex:
        return hilbert_of_masses(z, *self.quadrature(), derivative=True)

    def _sample(self, n: int, rng: np.random.Generator) -> Array:
        return np.full(n, self.mean)

    @cached_property
    def _sides(self) -> tuple[Edge, Edge]:
        return Edge(self.mean, -1, np.zeros(1), np.ones(1), inf), Edge(self.mean, 1, np.zeros(1), np.ones(1), inf)
