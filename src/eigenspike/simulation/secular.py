"""Any noise in its own eigenbasis: Y′ = diag(z) + V·core·Vᵀ with a uniformly random frame V."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from math import pi, sqrt
from typing import Self

import numpy as np
from scipy.linalg.lapack import dlasd4, dsyev
from scipy.optimize import brentq

from eigenspike.arrays import Array, Indices
from eigenspike.laws.inversion import Complex
from eigenspike.priors import Spherical
from eigenspike.simulation.reduced import Reduced, Resolvent, just_above_axis

_EPSILON = float(np.finfo(float).eps)
_TIED = 1e-12  # relative to the noise's norm: closer eigenvalues differ by rounding alone


@dataclass(frozen=True, eq=False)
class SpikedDiagonal(Reduced):
    """diag(poles) + V·core·Vᵀ. `rows` is Vᵀ, so that each component is contiguous."""

    poles: Array
    rows: Array
    core: Array

    @classmethod
    def draw(cls, poles: Array, core: Array, rng: np.random.Generator) -> Self:
        return cls(poles, np.ascontiguousarray(Spherical().sample(len(poles), len(core), rng).T), core)

    @property
    def n(self) -> int:
        return len(self.poles)

    @property
    def frame(self) -> Array:
        return self.rows.T

    def __neg__(self) -> Self:
        return replace(self, poles=-self.poles, core=-self.core)

    def __matmul__(self, block: Array, /) -> Array:
        product = np.dot((self.core @ (self.rows @ block)).T, self.rows)
        product += self.poles * block.T
        return np.asarray(product.T)

    @cached_property
    def _factors(self) -> tuple[Array, Array]:
        """Signs, and the r × r root with core = rootᵀ·diag(signs)·root. Unlike 1/θ, they exist at θ = 0."""
        strengths, axes, _ = dsyev(self.core)
        return np.where(strengths < 0, -1.0, 1.0), (axes * np.sqrt(np.abs(strengths))).T

    def top_eigenpairs(self, count: int) -> tuple[Array, Array]:
        values, vectors = np.empty(count), np.empty((count, self.n))
        if not count:
            return values, vectors.T
        signs, root = self._factors
        scale = float(np.abs(self.poles).max() or np.abs(self.core).max() or 1.0)
        equation = _SecularEquation(self.poles / scale, np.dot(root / sqrt(scale), self.rows), signs, count)
        for index in range(count):
            values[index] = equation.eigenvalue(index)
            # Equal eigenvalues take their vectors from one decomposition, so that they differ.
            equal = np.flatnonzero(values[: index + 1] - values[index] < _TIED * (1 + abs(values[index])))
            vector = equation.eigenvector(values[equal[0]], index)
            if len(equal) > 1:
                vector -= vectors[equal[:-1]] @ vector @ vectors[equal[:-1]]
            vectors[index] = vector / np.linalg.norm(vector)
        return scale * values, vectors.T

    def resolvent(self, points: Complex) -> Resolvent:
        """From G = Vᵀ(s − Z)⁻¹V, by Woodbury's identity and det(s − Y) = det(s − Z)·det(1 − core·G)."""
        from eigenspike.simulation.kernels import pole_sums

        logs, sums = pole_sums(self.poles, self._masses, just_above_axis(points))
        moments = sums[..., _pair_rows(len(self.core))]
        signs, root = self._factors
        first, second, third = root @ moments @ root.T
        secular = np.diag(signs) - first
        inverse = np.linalg.inv(secular)
        slope = inverse @ second
        # The secular matrix's eigenvalues lie above the real axis: turned by a right angle, they are far from the cut.
        logs += np.log(-1j * np.linalg.eigvals(secular)).sum(axis=1) + 0.5j * pi * signs.sum()
        on_frame = moments[0]
        return Resolvent(
            logs,
            sums[0, :, 0] + slope.trace(axis1=1, axis2=2),
            sums[1, :, 0] + (slope @ slope + 2 * inverse @ third).trace(axis1=1, axis2=2),
            on_frame + on_frame @ root.T @ inverse @ root @ on_frame,
        )

    @cached_property
    def _masses(self) -> Array:
        """A row of ones for the noise's own traces, then VᵢVⱼ for each i ≤ j."""
        return np.array([np.ones(self.n), *(row * other for i, row in enumerate(self.rows) for other in self.rows[i:])])

    def diagonalised(self) -> tuple[Array, Array]:
        """Every eigenvalue, and the frame in the basis of eigenvectors, in O(n²r) time and O(nr) memory."""
        signs, root = self._factors
        values, frame = self.poles, self.frame
        for sign, mixture in zip(signs, root, strict=True):
            values, frame = _add_component(sign * values, frame, mixture)
            values = sign * values
        return values, frame


@cache
def _pair_rows(rank: int) -> Indices:
    """Where VᵢVⱼ is among the masses."""
    rows, upper = np.empty((rank, rank), np.intp), np.triu_indices(rank)
    rows[upper] = rows.T[upper] = 1 + np.arange(len(upper[0]))
    return rows


class _SecularEquation:
    """The top eigenpairs of Y = diag(z) + WᵀSW, for signs S and poles z of order 1.

    Keep the few leading poles z₁, and eliminate the far ones z₂. By Sylvester's law, the small matrix

        B(s) = [[s − z₁, W₁ᵀ], [W₁, S − W₂(s − z₂)⁻¹W₂ᵀ]]

    has a negative eigenvalue for each negative sign and each eigenvalue of Y above s. B rises smoothly with s, even
    through ties, so each eigenvalue of Y is the root of one eigenvalue of B.
    """

    def __init__(self, poles: Array, loadings: Array, signs: Array, count: int) -> None:
        self.loadings, self.rank, self.negatives = loadings, len(signs), int((signs < 0).sum())
        strengths = np.vecdot(loadings, loadings)
        self.reach = float(strengths.sum())  # no eigenvalue moves further than this
        kept = min(count + self.negatives, len(poles))
        near = np.flatnonzero(poles >= np.partition(poles, -kept)[-kept] - _TIED)
        near = near[np.argsort(-poles[near])]
        self.kept, self.tied = near[:kept], near[kept:]
        self.leading, self.far = poles[self.kept], poles.copy()
        self.far[near] = -np.inf
        # However many more poles equal the last one kept, the signal touches r directions among them.
        self.tied_axes, tied_loadings = np.linalg.qr(loadings[:, self.tied].T)
        self.near = np.concatenate([self.leading, np.full(len(tied_loadings), self.leading[-1])])
        border = np.vstack([loadings[:, self.kept].T, tied_loadings])
        self.constant = np.diag(np.concatenate([-self.near, signs]))
        self.constant[-self.rank :, : -self.rank] = border.T
        self.is_near = np.arange(len(self.constant)) < len(self.near)
        self.slope, self.sizes = np.diag(self.is_near), np.append(np.zeros(len(self.near)), strengths)

    def eigenvalue(self, index: int) -> float:
        """The eigenvalue with `index` others above it. Weyl's inequalities bracket it between two poles."""
        above, below = index + self.negatives - self.rank, index + self.negatives
        high = float(self.leading[above] if above >= 0 else self.leading[index] + self.reach)
        low = float(self.leading[below] if below < len(self.leading) else self.leading[index] - self.reach)
        level = cache(lambda s: dsyev(self._balanced(s)[0], compute_v=0, lower=1)[0][below])
        if level(low) >= 0 or level(high) <= 0:
            return low if level(low) >= 0 else high
        return float(brentq(level, low, high, xtol=4 * _EPSILON, maxiter=1000))

    def eigenvector(self, value: float, index: int) -> Array:
        matrix, scales = self._balanced(value)
        null = scales * dsyev(matrix, lower=1)[1][:, index + self.negatives]
        vector = np.dot(null[-self.rank :], self.loadings) / (self.far - value)
        vector[self.kept] = null[: len(self.kept)]
        vector[self.tied] = self.tied_axes @ null[len(self.kept) : -self.rank]
        return np.asarray(vector)

    def _balanced(self, s: float) -> tuple[Array, Array]:
        """B's lower triangle, scaled on both sides so that a loud component cannot drown the rest, and the scales."""
        distance = 1 + abs(s)
        scales = np.where(self.is_near, distance, 1 + self.sizes / distance) ** -0.5
        matrix = self.constant + s * self.slope
        matrix[-self.rank :, -self.rank :] -= (self.loadings / (s - self.far)) @ self.loadings.T
        return matrix * scales * scales[:, None], scales


def _add_component(values: Array, frame: Array, mixture: Array) -> tuple[Array, Array]:
    """The eigenvalues of diag(values) + wwᵀ, where w = frame·mixture, and the frame in its eigenbasis.

    LAPACK's root finder is written for squared poles, all distinct and all touched by w. The others stay as they are.
    """
    order = np.argsort(values)
    values, frame = values[order], frame[order]
    spread = float(values[-1] - values[0] + mixture @ mixture) or 1.0
    roots = np.sqrt(1 + (values - values[0]) / spread)
    columns = np.column_stack([frame @ mixture / np.sqrt(spread), frame])
    for tied in np.split(np.arange(len(roots)), 1 + np.flatnonzero(np.diff(roots) > _TIED)):
        if len(tied) > 1:  # any basis of a tie will do, so take one in which w touches only the first
            triangle = np.linalg.qr(columns[tied], mode="r")
            columns[tied] = 0
            columns[tied[: len(triangle)]] = triangle
    moved, frame = np.flatnonzero(np.abs(columns[:, 0]) > _TIED), columns[:, 1:]
    roots, loading, carried = roots[moved], columns[moved, 0], np.ascontiguousarray(frame[moved].T)
    weight = float(loading @ loading)
    if len(moved) == 1:
        values[moved] += spread * weight
        return values, frame
    loading /= np.sqrt(weight)
    for index, row in enumerate(moved):
        differences, _, sums, failed = dlasd4(index, roots, loading, weight)
        if failed:
            raise np.linalg.LinAlgError("The secular equation did not converge. Try another seed.")
        gaps = differences * sums
        vector = loading / gaps
        values[row] -= spread * gaps[index]
        frame[row] = carried @ vector / np.sqrt(vector @ vector)
    return values, frame
