"""What a product with Y does to an AMP iterate as n grows: the noise paper's (13)–(18), at rank one.

The entries of every vector become weighted points, and the product with the t-th iterate becomes

    Y·x̂ₜ = zₜ + μₜX + Σᵢ Bₜᵢ x̂ᵢ        z ~ N(0, Σ)

So the algorithm itself can run on the points, with whatever corrections, tuning and denoiser it has.

B and Σ are not summed from free cumulants, whose series cancel ruinously in a long run. Write x̂ = f + Φz, where the f
are independent of the noise Z. Then x̂ = Q(Z)f and z = P(Z)f for triangular matrices of polynomials with Q = I + ΦP
and P = (λ − B)Q. B is what gives P mean zero under the law; with Γ = E[ffᵀ], Δ = E[QΓQᵀ] and Σ = E[PΓPᵀ].
"""

from math import copysign, sqrt

import numpy as np

from eigenspike.arrays import Array
from eigenspike.laws import Law
from eigenspike.limits import require_memory
from eigenspike.priors import Prior
from eigenspike.theory.outliers import Outlier

_POINTS_LOG2 = 16
_MULTIPLIER = 17797
_MOST_NODES = 2048
# A direction of the noise this much smaller than the largest is rounding, or the quadrature's error.
_SINGULAR = 1e-4
# Noise this close to the last, in mean square, is not ranked afresh: the jitter would keep a run from settling.
_UNMOVED = 1e-4


class Ensemble:
    """Weighted points that stand for the entries of √n·u and of each iterate, under a true model.

    Make the first iterate with one of the two starts, then call `multiply` up to `steps` times.
    """

    def __init__(self, law: Law, prior: Prior, strength: float, steps: int) -> None:
        mixture = prior.mixture
        self._parts, self._strength = len(mixture.masses), strength
        self._nodes, self._node_masses = _condensed(*law.quadrature())
        self._normals = _Normals(max(_POINTS_LOG2 + 1 - self._parts.bit_length(), 10), steps + 2)
        size = self._parts * self._normals.size
        require_memory(24.0 * size * steps, "State evolution", "Use fewer iterations, or a prior with fewer values.")
        self.masses = np.repeat(mixture.masses / self._normals.size, self._normals.size)
        self.signal: Array = np.repeat(mixture.means[:, 0], self._normals.size)
        if mixture.variances.any():
            self.signal += np.outer(np.sqrt(mixture.variances[:, 0, 0]), self._normals.draw()).ravel()

        self.steps = 0
        self.mu = np.zeros(steps)
        self.Sigma, self.Delta, self.B, self._gamma, self._factor, self._left_in = np.zeros((6, steps, steps))
        self._estimates, self._slopes, self._adjoints = np.empty((3, steps, size))
        self._q, self._p = np.zeros((2, steps, steps, len(self._nodes)))
        self._negligible = 1e-6 * sqrt(law.variance)
        self._feedback = 0.0  # ∂x̂₁/∂z₁

    def informed_start(self, cosine: float) -> Array:
        """x̂₁ = εX + √(1 − ε²)·N, for noise N that is independent of Z."""
        noise: Array = np.tile(self._normals.draw(), self._parts)
        return cosine * self.signal + sqrt(1 - cosine**2) * noise

    def spectral_start(self, pair: Outlier, sign: float) -> Array:
        """The eigenvector at γ, which is ±√C·θ(γ − Z)⁻¹X. In terms of its own noise, that is ±√C·X + z₁/θ."""
        resolvent = 1 / (pair.eigenvalue - self._nodes)
        self._q[0, 0] = resolvent / (resolvent @ self._node_masses) - 1
        self._feedback = pair.hilbert
        noise: Array = np.tile(self._normals.peek(), self._parts)
        return sign * sqrt(pair.overlap) * self.signal + copysign(sqrt(1 - pair.overlap), pair.hilbert) * noise

    def multiply(self, estimate: Array, slopes: Array, corrections: Array) -> Array:
        """Y times the next iterate.

        `slopes` is the derivative of the denoiser that made it. `corrections` are the multiples of x̂₁ … x̂ₜ that the
        algorithm will subtract from the product: whatever they leave of B feeds the noise back into later iterates.
        """
        t, upto = self.steps, slice(self.steps + 1)
        self._estimates[t], self._slopes[t] = estimate, slopes
        weighted = estimate * self.masses
        self.mu[t] = self._strength * (weighted @ self.signal)
        self.Delta[t, upto] = self.Delta[upto, t] = self._estimates[upto] @ weighted
        self._extend_polynomials(self._total_derivatives())
        self._left_in[t, upto] = self.B[t, upto] - corrections
        noise = self._draw_noise()
        self.steps += 1
        product = self.mu[t] * self.signal + self.B[t, upto] @ self._estimates[upto]
        return np.asarray(product.reshape(self._parts, -1) + noise).ravel()

    def _total_derivatives(self) -> Array:
        """The new row of Φ: the mean of ∂x̂ₜ/∂zⱼ through every iterate between them, by back-propagation."""
        t, adjoints = self.steps, self._adjoints
        derivatives = np.zeros(t)
        if not t:
            return derivatives
        adjoints[t - 1] = self._slopes[t]
        # The right corrections leave nothing in, and then only the last step counts.
        first = 0 if (np.abs(self._left_in[1:t, 1:t]) > self._negligible).any() else t - 1
        for j in range(t - 2, first - 1, -1):
            np.multiply(self._left_in[j + 1 : t, j + 1] @ adjoints[j + 1 : t], self._slopes[j + 1], out=adjoints[j])
        derivatives[first:] = adjoints[first:t] @ self.masses
        derivatives[0] += self._feedback * (derivatives @ self._left_in[:t, 0])
        return derivatives

    def _extend_polynomials(self, derivatives: Array) -> None:
        """Add a row to each of Q, Γ, B, P and Σ."""
        t, upto = self.steps, slice(self.steps + 1)
        q, p, gamma = self._q[upto, upto], self._p[upto, upto], self._gamma[upto, upto]
        if t:
            q[t] = derivatives @ p[:t].swapaxes(0, 1)
            gamma[t] = gamma[:, t] = self.Delta[t, upto] - self._expected_products(q, gamma)
        else:
            gamma[0, 0] = self.Delta[0, 0] / (1 + q[0, 0] ** 2 @ self._node_masses)
        q[t, t] += 1
        self.B[t, upto] = q[t] @ (self._nodes * self._node_masses)
        p[t] = self._nodes * q[t] - self.B[t, upto] @ q.swapaxes(0, 1)
        self.Sigma[t, upto] = self.Sigma[upto, t] = self._expected_products(p, gamma)

    def _expected_products(self, polynomials: Array, gamma: Array) -> Array:
        """The last row of E[RΓRᵀ] under the law, for R given at its nodes."""
        return np.asarray(polynomials.reshape(len(gamma), -1) @ (gamma @ (polynomials[-1] * self._node_masses)).ravel())

    def _draw_noise(self) -> Array:
        """zₜ given the earlier z. Σ may be singular, so its factor is extended by least squares."""
        t = self.steps
        sizes = np.sqrt(np.maximum(self.Sigma.diagonal()[: t + 1], np.finfo(float).tiny))
        correlations = self.Sigma[t, :t] / sizes[:t] / sizes[t]
        known = np.linalg.lstsq(self._factor[:t, :t], correlations, rcond=_SINGULAR)[0]
        row = np.append(known, sqrt(max(1 - known @ known, 0.0)))
        self._factor[t, : t + 1] = row / np.linalg.norm(row)
        self._normals.draw()
        return np.asarray(sizes[t] * self._normals.combined(self._factor[t, : t + 1]))


class _Normals:
    """Independent standard normal variables, from successive coordinates of a shifted Korobov lattice.

    They are made exactly orthonormal, so that their second moments carry no error. Sobol points do as well, but
    importing SciPy's takes ten times longer than a prediction.
    """

    def __init__(self, size_log2: int, most: int) -> None:
        from scipy.special import ndtri

        self.size, self._count = 2**size_log2, 0
        self._shifts = (np.random.default_rng(0).random(most) * self.size).astype(int)
        self._quantiles = ndtri((np.arange(self.size) + 0.5) / self.size)
        self._quantiles /= self._quantiles.std()
        self._rows = np.empty((most, self.size))
        self._ranked, self._moves = np.zeros((2, self.size))

    def peek(self) -> Array:
        """The variable that `draw` will return next."""
        cells = np.arange(self.size) * pow(_MULTIPLIER, self._count, self.size) + self._shifts[self._count]
        fresh, earlier = self._quantiles[cells % self.size], self._rows[: self._count]
        fresh -= (earlier @ fresh / self.size) @ earlier
        return np.asarray(fresh / sqrt(fresh @ fresh / self.size))

    def draw(self) -> Array:
        self._rows[self._count] = fresh = self.peek()
        self._count += 1
        return fresh

    def combined(self, weights: Array) -> Array:
        """A unit combination of the latest variables, with each point moved to the exact quantile of its rank.

        The points are even along their axes, but hardly better than random along a diagonal of many. The move is
        slight, and makes the errors in a prediction ten times smaller.
        """
        values = weights @ self._rows[self._count - len(weights) : self._count]
        if np.mean((values - self._ranked) ** 2) > _UNMOVED:
            order = np.argsort(values)
            self._ranked, self._moves[order] = values, self._quantiles - values[order]
        return np.asarray(values + self._moves)


def _condensed(nodes: Array, masses: Array) -> tuple[Array, Array]:
    """A long quadrature rule, with neighbouring nodes merged at their centre of mass."""
    if len(nodes) <= _MOST_NODES:
        return nodes, masses
    order = np.argsort(nodes)
    order = order[masses[order] > 0]
    groups = np.arange(len(order)) * min(_MOST_NODES, len(order)) // len(order)
    merged = np.bincount(groups, masses[order])
    return np.bincount(groups, (masses * nodes)[order]) / merged, np.asarray(merged, dtype=float)
