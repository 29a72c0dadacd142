"""A density as polynomials on panels, which shrink towards each edge and end there in a power law."""

from collections.abc import Callable
from functools import cached_property
from math import inf, log2, sqrt

import numpy as np
from numpy.polynomial import legendre

from eigenspike.arrays import Array
from eigenspike.laws.inversion import DEGREE, NODES, TO_LEGENDRE, WEIGHTS, Complex, Edge, hilbert_of_masses
from eigenspike.laws.subdivision import UNBOUNDED, resolve


class Tail:
    """The last sliver before an edge, where rounding hides the density and ρ ∝ depthᵖ takes over."""

    def __init__(self, density: Callable[[Array], Array], edge: float, side: int, width: float) -> None:
        self.edge, self.side, self.width = edge, side, width
        outer, inner = density(edge - side * width * np.array([1.0, 2.0]))
        self.height = float(outer)
        self.exponent = min(log2(inner / outer), 50.0) if outer > 0 and inner > 0 else 50.0
        if self.exponent < -0.999:
            raise ValueError(UNBOUNDED.format(edge))
        # Only a density that vanishes at the edge leaves H finite there.
        self.soft = self.exponent > 1e-3

    def masses(self) -> tuple[Array, Array]:
        """Depths and masses: Gauss rules in the logarithm of depth over 80 octaves, and one point for the rest."""
        p = self.exponent
        fractions = 2.0 ** (-8 * np.arange(10)[:, None] - 4 * (NODES + 1))
        shares = fractions ** (p + 1) * WEIGHTS * 4 * np.log(2)
        last = 2.0**-80
        # This depth gives the rest its exact part of H at the edge.
        depths = np.append(fractions, last * p / (p + 1) if self.soft else last)
        return depths * self.width, np.append(shares, last ** (p + 1) / (p + 1)) * self.height * self.width


class Panels:
    """A density on [lower, upper], normalised, and resolved to about 1e-12."""

    def __init__(self, density: Callable[[Array], Array], lower: float, upper: float) -> None:
        width = upper - lower
        # At this depth the rounding of x and the departure from a power law are both about 1e-8.
        sliver = 2.0 ** round(log2(width * sqrt(2.0**-52 * max(abs(lower) / width, abs(upper) / width, 1))))
        octaves = sliver * 2.0 ** np.arange(max(int(log2(width / 16 / sliver)), 1))
        breaks = np.concatenate([lower + octaves, np.linspace(lower, upper, 17)[1:-1], upper - octaves])
        self.tails = Tail(density, lower, -1, sliver), Tail(density, upper, 1, sliver)
        self.starts, self.ends, values = resolve(density, np.unique(breaks))
        self.centres, self.radii = (self.starts + self.ends) / 2, (self.ends - self.starts) / 2
        total = float(self.radii @ values @ WEIGHTS + sum(tail.masses()[1].sum() for tail in self.tails))
        for tail in self.tails:
            tail.height /= total
        self.coefficients = values @ TO_LEGENDRE / total
        self.nodes = (self.centres[:, None] + self.radii[:, None] * NODES).ravel()
        self.masses = (self.radii[:, None] * values * WEIGHTS / total).ravel()

    def quadrature(self) -> tuple[Array, Array]:
        """The Gauss nodes of every panel, and one at the centre of mass of each tail."""
        lower, upper = (t.edge - t.side * t.width * (t.exponent + 1) / (t.exponent + 2) for t in self.tails)
        below, above = (tail.masses()[1].sum() for tail in self.tails)
        return np.r_[lower, self.nodes, upper], np.r_[below, self.masses, above]

    def sides(self) -> tuple[Edge, Edge]:
        """The law as seen from its lower and its upper edge."""
        nodes, masses = self.quadrature()
        sides = []
        for tail, rest in zip(self.tails, (slice(1, None), slice(-1)), strict=True):
            tail_depths, tail_masses = tail.masses()
            depths, weights = np.r_[np.abs(tail.edge - nodes[rest]), tail_depths], np.r_[masses[rest], tail_masses]
            sides.append(
                Edge(tail.edge, tail.side, depths, weights, float(weights @ (1 / depths)) if tail.soft else inf)
            )
        return sides[0], sides[1]

    def density(self, x: Array) -> Array:
        panel = np.clip(np.searchsorted(self.ends, x), 0, len(self.ends) - 1)
        local = np.clip((x - self.centres[panel]) / self.radii[panel], -1, 1)
        values: Array = np.maximum(legendre.legval(local, self.coefficients[panel].T, tensor=False), 0)
        for tail in self.tails:
            depth = tail.side * (tail.edge - x) / tail.width
            values = np.where(depth < 1, np.where(depth < 0, 0, tail.height * depth**tail.exponent), values)
        return values

    def hilbert(self, z: Complex, derivative: bool) -> Complex:
        """H or H′. A real z is taken just above the axis."""
        z = z.copy()
        for tail in self.tails:
            # The masses of a tail stand for a density only when seen from outside it.
            depth = tail.side * (tail.edge - z.real)
            z.real[(depth > 0) & (depth < 2 * tail.width) & (abs(z.imag) < tail.width)] = (
                tail.edge - tail.side * 2 * tail.width
            )
        z.imag[z.imag == 0] = 1e-40 * self.tails[0].width
        values = np.zeros_like(z)
        for tail in self.tails:
            depths, masses = tail.masses()
            values += hilbert_of_masses(z - tail.edge, -tail.side * depths, masses, derivative)
        size = max(2**12 // len(self.radii), 1)
        for start in range(0, len(z), size):
            values[start : start + size] += self._panel_integrals(z[start : start + size], derivative)
        return values

    def _panel_integrals(self, z: Complex, derivative: bool) -> Complex:
        """Gauss's rule on each panel far from z, and the exact integral of the polynomial on each near one."""
        offsets = z[:, None] - self.nodes
        terms = -self.masses / offsets**2 if derivative else self.masses / offsets
        integrals = terms.reshape(len(z), -1, DEGREE).sum(axis=2)
        to_start, to_end = z[:, None] - self.starts, z[:, None] - self.ends
        near = np.nonzero(abs(to_start) + abs(to_end) < 3 * self.radii)
        radii = self.radii[near[1]]
        exact = _legendre_hilbert(self.coefficients[near[1]], to_start[near] / radii, to_end[near] / radii, derivative)
        integrals[near] = exact / radii if derivative else exact
        total: Complex = integrals.sum(axis=1)
        return total

    def quantile(self, levels: Array) -> Array:
        return np.interp(levels, *self._distribution)

    @cached_property
    def _distribution(self) -> tuple[Array, Array]:
        """The distribution function, on a grid fine enough to be linear between its points to about 1e-7."""
        steps = np.linspace(-1, 1, 129)
        within = np.diff(legendre.legval(steps, legendre.legint(self.coefficients.T))) * self.radii[:, None]
        _, masses = self.quadrature()
        levels = np.cumsum(np.r_[0, masses[0], np.maximum(within, 0).ravel(), masses[-1]])
        grid = (self.centres[:, None] + self.radii[:, None] * steps[1:]).ravel()
        return levels / levels[-1], np.r_[self.tails[0].edge, self.starts[0], grid, self.tails[1].edge]


def _legendre_hilbert(coefficients: Array, plus: Complex, minus: Complex, derivative: bool) -> Complex:
    """∫ΣcₖPₖ(t)/(ζ − t) dt over [−1, 1] or its derivative, given ζ + 1 and ζ − 1. That is 2ΣcₖQₖ(ζ)."""
    zeta = (plus + minus) / 2
    q = [np.log(plus) - np.log(minus)]
    slopes = [1 / plus - 1 / minus]
    q.append(zeta * q[0] - 2)
    slopes.append(q[0] + zeta * slopes[0])
    for k in range(1, DEGREE - 1):
        slopes.append(slopes[k - 1] + (2 * k + 1) * q[k])
        q.append(((2 * k + 1) * zeta * q[k] - k * q[k - 1]) / (k + 1))
    total: Complex = np.einsum("pk,kp->p", coefficients, np.array(slopes if derivative else q))
    return total
