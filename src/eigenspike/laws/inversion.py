"""The Hilbert transform of point masses, and its inverse beyond their support."""

from math import exp, log
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

from eigenspike.arrays import Array

Complex: TypeAlias = NDArray[np.complex128]

# One Gauss rule serves every cell. Across an octave of depth it interpolates 1/(gap + depth) to 1e-12.
DEGREE = 16
NODES, WEIGHTS = legendre.leggauss(DEGREE)
# Values at the nodes, times this, are Legendre coefficients.
TO_LEGENDRE = legendre.legvander(NODES, DEGREE - 1) * WEIGHTS[:, None] * (np.arange(DEGREE) + 0.5)


class Inverse(NamedTuple):
    """A law at the point K(h) beyond its support."""

    r: float
    """R(h) = K(h) − 1/h."""
    overlap: float
    """−H²/H′ there, which is 1 − h²R′(h)."""
    r_integral: float
    """The integral of R from 0 to h."""


class Edge:
    """Point masses as seen from one end of their support.

    Each is held by its depth below that end, so that a gap far smaller than the rounding of the edge still counts.
    `side` is 1 for the upper end and −1 for the lower; `limit` is |H| there.
    """

    def __init__(self, position: float, side: int, depths: Array, masses: Array, limit: float) -> None:
        self.position, self.side, self.limit = position, side, limit
        self.mean_depth = float(masses @ depths)
        self.depths, self.masses = _condensed(depths, masses) if len(depths) > 2000 else (depths, masses)

    def invert(self, h: float) -> Inverse:
        """The law where |H| is h."""
        gap = self._gap(h)
        scaled = h * (gap + self.depths)
        tilted = self.masses / scaled
        # R is also the mean of the tilted masses. Far from the edge, that form avoids a cancellation.
        inset = float(tilted @ self.depths) if h * gap > 0.5 else 1 / h - gap
        r = self.position - self.side * inset
        reached = tilted.sum() > 1 - 1e-9
        overlap = min(1 / float(tilted @ (1 / scaled)), 1.0) if reached else 0.0
        return Inverse(r, overlap, self.side * h * r - float(self.masses @ np.log(scaled)))

    def _gap(self, h: float) -> float:
        """The distance beyond the edge where |H| is h: Newton's method in its logarithm, kept within a bracket.

        Beside a hard edge the gap is exponentially small. One under 1e-30 of 1/h is left at that.
        """
        low, high = log(1e-30), 0.0
        depths = h * self.depths
        if (jensen := 1 - h * self.mean_depth) > 1e-30:
            low = log(jensen)
        point = max(low, -3.0)
        for _ in range(100):
            inverses = 1 / (exp(point) + depths)
            tilted = self.masses * inverses
            total = float(tilted.sum())
            low, high = (point, high) if total > 1 else (low, point)
            step = log(total) * total / (exp(point) * float(tilted @ inverses))
            if abs(step) < 1e-7:
                return exp(point + step) / h
            if high - low < 1e-7:
                break
            point = point + step if low < point + step < high else (low + high) / 2
        return exp(point) / h


def _condensed(depths: Array, masses: Array) -> tuple[Array, Array]:
    """A few masses an octave that have the same sums as many, for any function smooth in the logarithm of depth."""
    inside = depths > 0
    fractions, exponents = np.frexp(depths[inside])
    octaves, cell = np.unique(exponents, return_inverse=True)
    polynomials = legendre.legvander(4 * fractions - 3, DEGREE - 1)
    moments = np.stack([np.bincount(cell, column * masses[inside]) for column in polynomials.T], axis=1)
    new_depths = np.ldexp((NODES + 3) / 4, octaves[:, None])
    return np.append(new_depths, 0.0), np.append(moments @ TO_LEGENDRE.T, masses[~inside].sum())


def hilbert_of_masses(z: Complex, nodes: Array, masses: Array, derivative: bool) -> Complex:
    """Σ m/(z − x) or its derivative, a block of points at a time. It is infinite at a node."""
    values = np.empty_like(z)
    size = max(2**16 // max(len(nodes), 1), 1)
    for start in range(0, len(z), size):
        offsets = z[start : start + size, None] - nodes
        block = -(1 / offsets**2) @ masses if derivative else (1 / offsets) @ masses
        values[start : start + size] = np.where((offsets == 0).any(axis=1), -np.inf if derivative else np.inf, block)
    return values
