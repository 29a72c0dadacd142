"""The rank-one posterior mean M of a reduced matrix, from its resolvent alone."""

from dataclasses import replace
from functools import cached_property
from math import sqrt
from typing import NamedTuple

import numpy as np

from eigenspike.arrays import Array
from eigenspike.laws import Semicircle
from eigenspike.laws.inversion import Complex
from eigenspike.methods.bayes.contour import resolvent_expansion
from eigenspike.methods.tables import contour as table_contour
from eigenspike.model import Model
from eigenspike.simulation.band import Band
from eigenspike.simulation.reduced import Reduced, Resolvent

# Cauchy's formula on 32 points errs by 3⁻³² when each of three radii is a third of the next.
_UPPER_CIRCLE: Complex = np.exp(1j * np.pi * (np.arange(16) + 0.5) / 16)
_RESOLVED = 1e-7  # an offset this small beside the eigenvalue keeps nine digits when the two are added
_LONG_BAND = 100_000  # from here, finding a band's second eigenvalue costs less than the points that it saves


def posterior_summary(matrix: Reduced, assumed: Model) -> tuple[Array, float]:
    """M between the frame's columns, and ‖M‖²: all that its error and overlap depend on."""
    (power,), (strength,), noise, n = assumed.powers, assumed.strengths, assumed.noise, matrix.n
    if abs(strength) < 1e-12 * sqrt(noise.variance):
        return power / n * np.eye(matrix.frame.shape[1]), power**2 / n
    if strength < 0:
        mirrored = replace(assumed, powers=[-power], noise=Semicircle(-noise.mean, noise.variance))
        on_frame, squared_norm = posterior_summary(-matrix, mirrored)
        return -on_frame, squared_norm
    near = _NearTop(matrix)
    offsets, coefficients = resolvent_expansion(assumed, n, near.top, near.traces, near.log_determinants)
    on_frame = np.einsum("k,kij->ij", coefficients, near.seen.on_frame).real
    return on_frame, _squared_norm(offsets, coefficients, near.seen)


class TableSummary(NamedTuple):
    """E[uvᵀ] = Y·f(S) for a table with S = YᵀY, as far as its error and overlaps depend on it."""

    on_frame: Array
    """f(S) between the columns of S's frame."""
    squared_norm: float
    top: float
    """S's top eigenvalue."""
    top_weight: float
    top_loading: Array
    """The frame's inner products with that eigenvector."""


def table_posterior_summary(gram: Reduced, long: int, coupling: float) -> TableSummary:
    """For a table whose shorter side is too long for the series, from its Gram matrix on that side."""
    near = _NearTop(gram)
    if coupling * sqrt(max(near.top, 0)) < table_contour.NEGLIGIBLE:
        return TableSummary(np.zeros((len(near.loading),) * 2), 0.0, near.top, 0.0, near.loading)
    offsets, coefficients = table_contour.resolvent_expansion(
        gram.n, long, coupling, near.top, near.traces, near.log_determinants
    )
    seen, points = near.seen, near.top + offsets
    # ‖Y·f‖² has S in each trace, and S(s − S)⁻¹ = s(s − S)⁻¹ − 1.
    weighted = seen._replace(trace=points * seen.trace, square_trace=points * seen.square_trace - seen.trace)
    on_frame = np.einsum("k,kij->ij", coefficients, seen.on_frame).real
    top_weight = sqrt(near.top) * float((coefficients / offsets).sum().real)
    return TableSummary(on_frame, _squared_norm(offsets, coefficients, weighted), near.top, top_weight, near.loading)


def _squared_norm(offsets: Complex, coefficients: Complex, resolvent: Resolvent) -> float:
    """‖Re Σ cₖRₖ‖², where tr(RⱼRₖ) is a divided difference of the resolvent's trace, and at sⱼ = sₖ its derivative."""
    total = 0.0
    for flip in (np.asarray, np.conj):
        gaps = flip(offsets) - offsets[:, None]
        quotients = (resolvent.trace[:, None] - flip(resolvent.trace)) / np.where(gaps == 0, 1, gaps)
        products = np.where(gaps == 0, resolvent.square_trace, quotients)
        total += complex(coefficients @ products @ flip(coefficients)).real / 2
    return total


class _NearTop:
    """The resolvent at offsets δ from the top eigenvalue, even where a loud signal puts them below its rounding.

    There the top eigenpair's share is known exactly. The rest is analytic as far as the next eigenvalue, so Cauchy's
    formula gives it from a circle that is wide enough to resolve. That circle also has fewer points than a contour.
    """

    def __init__(self, matrix: Reduced) -> None:
        self.matrix = matrix
        values, vectors = matrix.top_eigenpairs(1)
        self.top, self.loading = float(values[0]), matrix.frame.T @ vectors[:, 0]

    def traces(self, offset: float) -> tuple[float, float]:
        _, first, second, _ = self.resolvent(np.array([offset], complex))
        return float(first[0].real), float(second[0].real)

    def log_determinants(self, offsets: Complex) -> Complex:
        """The rest of the resolvent at these offsets comes with them, and is kept as `seen`."""
        self.seen = self.resolvent(offsets)
        return self.seen.log_determinant

    def resolvent(self, offsets: Complex) -> Resolvent:
        sizes = np.abs(offsets)
        shorter = isinstance(self.matrix, Band) and self.matrix.n >= _LONG_BAND and len(offsets) > len(_UPPER_CIRCLE)
        if (sizes.min() > _RESOLVED * abs(self.top) and not shorter) or not (inside := sizes < self._radius / 3).any():
            return self.matrix.resolvent(self.top + offsets)
        circle, samples = self._rest_on_circle
        weights = circle / (circle - offsets[inside, None]) / len(circle)
        parts = self._top_share(offsets)
        for part, sample in zip(parts, samples, strict=True):
            part[inside] += np.tensordot(weights, sample, 1)
        if not inside.all():
            for part, direct in zip(parts, self.matrix.resolvent(self.top + offsets[~inside]), strict=True):
                part[~inside] = direct
        return parts

    def _top_share(self, offsets: Complex) -> Resolvent:
        on_frame = np.outer(self.loading, self.loading) / offsets[:, None, None]
        return Resolvent(np.log(offsets), 1 / offsets, 1 / offsets**2, on_frame)

    @cached_property
    def _radius(self) -> float:
        return float(self.top - self.matrix.top_eigenpairs(2)[0][1]) / 3 if self.matrix.n > 1 else abs(self.top)

    @cached_property
    def _rest_on_circle(self) -> tuple[Complex, list[Complex]]:
        upper = _UPPER_CIRCLE * complex(self._radius)
        pairs = zip(self.matrix.resolvent(self.top + upper), self._top_share(upper), strict=True)
        rests = [whole - share for whole, share in pairs]
        return np.concatenate([upper, upper.conj()]), [np.concatenate([rest, rest.conj()]) for rest in rests]
