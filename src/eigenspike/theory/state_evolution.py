"""What a product with Y does to AMP's iterates as n grows: the noise paper's (13)–(18), for a block of k of them.

The entries of every vector become weighted points, and the product with the t-th iterate becomes

    Y·x̂ₜ = zₜ + μₜX + Σᵢ Bₜᵢ x̂ᵢ        z ~ N(0, Σ)

So the algorithm itself can run on the points, with whatever corrections, tuning and denoiser it has. Above rank one
each Bₜᵢ is a k × k block, and the matrices here have k rows for each step.

B and Σ are not summed from free cumulants, whose series cancel ruinously in a long run. Write x̂ = f + Φz, where the f
are independent of the noise Z. Then x̂ = Q(Z)f and z = P(Z)f for triangular matrices of polynomials with Q = I + ΦP
and P = (λ − B)Q. B is what gives P mean zero under the law; with Γ = E[ffᵀ], Δ = E[QΓQᵀ] and Σ = E[PΓPᵀ].
"""

from functools import lru_cache
from math import copysign, sqrt

import numpy as np

from eigenspike.arrays import Array
from eigenspike.laws import Law
from eigenspike.limits import require_memory
from eigenspike.linalg.haar import Diagonal
from eigenspike.linalg.lanczos import Lanczos
from eigenspike.theory.outliers import Outlier
from eigenspike.theory.points import Points

MOST_STEPS = 100
_MOST_NODES = 2048
# A direction of the noise this much smaller than the largest is rounding, or the quadrature's error.
_SINGULAR = 1e-4
# A path back through the iterates is dropped once it carries less than this, on average.
_FADED = 1e-6
# An eigenvector with less of the signal than this is followed as one of pure noise.
FAINTEST_OVERLAP = 1e-6


class Ensemble:
    """The limit of a matrix whose components are the points' `signal`, with these strengths, for `width` iterates.

    Make the first iterate from `eigenvector` or from the points alone, then call `multiply` for each step.
    """

    def __init__(self, law: Law, points: Points, strengths: Array, width: int) -> None:
        self.points, self._strengths, self._width = points, strengths, width
        self._law, self._outliers = law, dict[int, float]()
        self._unit = sqrt(law.variance)
        self.steps, size = 0, len(points.masses)
        self.mu = np.zeros((0, len(strengths)))
        self.Sigma, self.Delta, self.B, self._gamma, self._factor, self._left_in = np.zeros((6, 0, 0))
        self._estimates, self._adjoints = np.empty((0, size)), np.empty((width, 0, size), np.float32)
        self._jacobians: list[tuple[Array, Array]] = []
        self._first_noise: list[Array] = []
        self._feedback = np.zeros(width)  # ∂x̂₁/∂z₁
        self._noise_pairs: list[tuple[float, Array]] = []

    def noise_eigenvector(self, eigenvalue: float) -> Array:
        """An eigenvector at the bulk's edge, which is independent of the signal. Ask for these before any other.

        Y acts on it by its eigenvalue, and on what is orthogonal to it as it would without it.
        """
        self._noise_pairs.append((eigenvalue, self.points.normal()))
        return self._noise_pairs[-1][1]

    def eigenvector(self, row: int, pair: Outlier, axis: Array) -> Array:
        """The eigenvector at γ, which is √C·θ(γ − Z)⁻¹X for this axis X. In terms of its noise, that is √C·X + z₁/θ."""
        self._outliers[row], self._feedback[row] = pair.eigenvalue, pair.hilbert
        self._first_noise = self._first_noise or [self.points.normal() for _ in range(self._width)]
        return sqrt(pair.overlap) * axis + copysign(sqrt(1 - pair.overlap), pair.hilbert) * self._first_noise[row]

    def multiply(self, estimate: Array, slopes: Array, mixing: Array, corrections: Array) -> Array:
        """Y times the next iterate, which the denoisers made with these `slopes` from `mixing` times the last product.

        `corrections` are the multiples of x̂₁ … x̂ₜ that the algorithm will subtract from the product: whatever they
        leave of B feeds the noise back into later iterates.
        """
        if not self.steps:
            self._nodes, self._node_masses = _gauss_rule(self._law, frozenset(self._outliers.values()))
            self._q, self._p = np.zeros((2, 0, 0, len(self._nodes)))
        self._reserve()
        points, (new, upto) = self.points, self._slices()
        self._jacobians.append(((self._unit * slopes).astype(np.float32), mixing))
        weighted = estimate * points.masses
        self.mu[new] = self._strengths * (weighted @ points.signal.T)
        product = np.dot(self.mu[new], points.signal)
        for eigenvalue, vector in self._noise_pairs:
            along = np.outer(weighted @ vector, vector)
            estimate, product = estimate - along, product + eigenvalue * along
            weighted = estimate * points.masses
        self._estimates[new] = estimate
        self.Delta[upto, new] = self._estimates[upto] @ weighted.T
        self.Delta[new, upto] = self.Delta[upto, new].T
        self._derivatives = self._total_derivatives()
        self._extend_polynomials(self._derivatives)
        if not np.isfinite(self.Sigma[new, upto]).all():
            return np.full(estimate.shape, np.nan)
        self._left_in[new, upto] = self.B[new, upto] - corrections
        product += np.dot(self.B[new, upto], self._estimates[upto]) + self._draw_noise()
        self.steps += 1
        return np.asarray(product)

    def leak_growth(self, row: int, strength: float) -> float:
        """The factor by which each further step would multiply a trace of another component in this row.

        Such a trace a enters a product as its noise does, so aₜ = θ·Σⱼ Φₜⱼ aⱼ.
        """
        by_lag = self._derivatives[row, row :: self._width][::-1]
        return float(np.abs(np.roots(np.append(1, -strength * by_lag))).max(initial=0))

    def _slices(self) -> tuple[slice, slice]:
        """This step's rows, and all the rows so far."""
        end = (self.steps + 1) * self._width
        return slice(end - self._width, end), slice(end)

    def _reserve(self) -> None:
        """Make room for another step, by doubling."""
        held, width, size = len(self.mu), self._width, len(self.points.masses)
        if held > self.steps * width:
            return
        extra = max(held, 16 * width)
        rows = held + extra
        remedy = "Use fewer iterations or components, or measure AMP with simulate."
        require_memory(8.0 * rows * ((2 + width) * size + 3 * rows * len(self._nodes)), "State evolution", remedy)
        for name in ("Sigma", "Delta", "B", "_gamma", "_factor", "_left_in", "_q", "_p"):
            old = getattr(self, name)
            setattr(self, name, grown := np.zeros((rows, rows, *old.shape[2:])))
            grown[:held, :held] = old
        self.mu = np.pad(self.mu, ((0, extra), (0, 0)))
        self._estimates, earlier = np.empty((rows, size)), self._estimates
        self._estimates[:held], self._adjoints = earlier, np.empty((width, rows, size), np.float32)

    def _total_derivatives(self) -> Array:
        """The new rows of Φ: the mean of ∂x̂ₜ/∂zⱼ through every iterate between them, by back-propagation.

        The paths back are bound by memory, so they are held in single precision, in units of the noise.
        """
        t, k, adjoints = self.steps, self._width, self._adjoints
        end = t * k
        derivatives = np.zeros((k, end))
        if not t:
            return derivatives
        slopes, mixing = self._jacobians[t]
        adjoints[:, end - k : end] = slopes[:, None] * mixing[..., None]
        derivatives[:, end - k :] = (slopes @ self.points.masses)[:, None] * mixing
        # What is left in fades with the lag. The right corrections leave nothing, and then only the last step counts.
        left_in = self._left_in[:end, :end] / self._unit
        left_in = np.where(np.abs(left_in) > _FADED, left_in, 0).astype(np.float32)
        alive, masses = np.arange(end) >= end - k, self.points.masses.astype(np.float32)
        filled = end - k
        for j in range(t - 1, 0, -1):
            rows, into, (slopes, mixing) = (
                slice((j - 1) * k, j * k),
                left_in[:, j * k : (j + 1) * k],
                self._jacobians[j],
            )
            if len(paths := np.flatnonzero(alive & into.any(axis=1))):
                adjoints[:, rows.stop : filled] = 0  # the steps since, which no path reached
                later, filled = slice(paths[0], paths[-1] + 1), rows.start
                through = into[later].T @ adjoints[:, later]
                through *= slopes
                adjoints[:, rows] = mixing.T.astype(np.float32) @ through if k > 1 else through
                derivatives[:, rows] = adjoints[:, rows] @ masses
                alive[rows] = (np.abs(adjoints[:, rows]) @ masses).max() > _FADED
        derivatives /= self._unit
        derivatives[:, :k] += self._feedback * (derivatives @ self._left_in[:end, :k])
        return derivatives

    def _extend_polynomials(self, derivatives: Array) -> None:
        """Add a step's rows to each of Q, Γ, B, P and Σ."""
        new, upto = self._slices()
        q, p, gamma = self._q[upto, upto], self._p[upto, upto], self._gamma[upto, upto]
        own = np.arange(new.start, new.stop)
        if self.steps:
            q[new] = (derivatives @ p[: new.start].swapaxes(0, 1)).swapaxes(0, 1)
            gamma[new] = self.Delta[new, upto] - self._expected_products(q, gamma)
            gamma[: new.start, new] = gamma[new, : new.start].T
        else:
            for row, eigenvalue in self._outliers.items():
                resolvent = 1 / (eigenvalue - self._nodes)
                q[row, row] = resolvent / (resolvent @ self._node_masses) - 1
            gamma[:] = self.Delta[new, new] / (1 + (q[own, own] * self._node_masses) @ q[own, own].T)
        q[own, own] += 1
        self.B[new, upto] = q[new] @ (self._nodes * self._node_masses)
        p[new] = self._nodes * q[new] - (self.B[new, upto] @ q.swapaxes(0, 1)).swapaxes(0, 1)
        self.Sigma[new, upto] = self._expected_products(p, gamma)
        self.Sigma[: new.start, new] = self.Sigma[new, : new.start].T

    def _expected_products(self, polynomials: Array, gamma: Array) -> Array:
        """The last k rows of E[RΓRᵀ] under the law, for R given at its nodes."""
        weighted = gamma @ (polynomials[-self._width :] * self._node_masses)
        return np.asarray(weighted.reshape(self._width, -1) @ polynomials.reshape(len(gamma), -1).T)

    def _draw_noise(self) -> Array:
        """zₜ given the earlier z. Σ may be singular, so its factor is extended by least squares."""
        new, upto = self._slices()
        sizes = np.sqrt(np.maximum(self.Sigma.diagonal()[upto], np.finfo(float).tiny))
        if self.steps or not self._first_noise:
            for _ in range(self._width):
                self.points.normal()
        for t in range(new.start, new.stop):
            correlations = (self.Sigma[t, :t] / sizes[:t] / sizes[t]).clip(-1, 1)
            known = np.linalg.lstsq(self._factor[:t, :t], correlations, rcond=_SINGULAR)[0]
            row = np.append(known, sqrt(max(1 - known @ known, 0.0)))
            self._factor[t, : t + 1] = row / np.linalg.norm(row)
        rows = [self.points.combined(weights, series) for series, weights in enumerate(self._factor[new, upto])]
        return np.asarray(sizes[new, None] * np.array(rows))


@lru_cache(maxsize=64)
def _gauss_rule(law: Law, outliers: frozenset[float]) -> tuple[Array, Array]:
    """A short rule that is exact for every expectation in a run: a polynomial over some of the (γ − λ)².

    It is Gauss's rule for the law divided by all of those squares, by Lanczos. If that leaves the bulk too little of
    the weight for rounding to spare it, the long rule stays.
    """
    nodes, masses = _condensed(law)
    gammas, count = np.array(sorted(outliers))[:, None], MOST_STEPS + 2 + len(outliers)
    scale = np.abs(gammas - law.mean)
    tilted = masses / (((gammas - nodes) / scale) ** 2).prod(axis=0)
    if np.count_nonzero(tilted > 1e-12 * tilted.sum()) <= 2 * count or not tilted.sum() < 1e6:
        return nodes, masses
    run = Lanczos(Diagonal(nodes), np.sqrt(tilted), np.random.default_rng(0))
    run.advance(count)
    ritz = run.ritz()
    return ritz.values, tilted.sum() * ritz.masses * (((gammas - ritz.values) / scale) ** 2).prod(axis=0)


@lru_cache(maxsize=64)
def _condensed(law: Law) -> tuple[Array, Array]:
    """The law's quadrature. If it is long, neighbours with no gap between them are merged at their centre of mass."""
    nodes, masses = law.quadrature()
    if len(nodes) <= _MOST_NODES:
        return nodes, masses
    order = np.argsort(nodes)
    order = order[masses[order] > 0]
    groups = np.arange(len(order)) * min(_MOST_NODES, len(order)) // len(order)
    groups = np.unique(groups + np.searchsorted([sum(gap) / 2 for gap in law.gaps], nodes[order]), return_inverse=True)[
        1
    ]
    merged = np.bincount(groups, masses[order])
    return np.bincount(groups, (masses * nodes)[order]) / merged, np.asarray(merged, dtype=float)
