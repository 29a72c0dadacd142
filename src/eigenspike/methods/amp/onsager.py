"""What AMP remembers of its iterates, to cancel their echo in each product and to know the noise that is left.

These are the noise paper's (17) and (18) under the assumed law, for a block of k components (Fan 2022). Each iterate
depends on the last alone, so the row of Φʲ that they need is a product of the last j Jacobians.
"""

from functools import lru_cache
from math import log10

import numpy as np

from eigenspike.arrays import Array
from eigenspike.laws import Law

# Σ needs cumulants to twice the depth of the memory, and laws keep theirs accurate to order 60.
_DEPTH = 30
# An echo may be forgotten if it is this much smaller than the noise in a product.
_FAINT = 0.01


@lru_cache(maxsize=64)
def _cumulants(law: Law) -> Array:
    """κ₁ … κ₂ₘ, where m is how many iterates matter: two under the semicircle."""
    # In extreme units, κ₂ₘ would overflow sooner: it is of the order of the variance to the m-th power.
    depth = max(min(_DEPTH, int(200 / (abs(log10(law.variance)) + 1))), 3)
    cumulants = law.free_cumulants(2 * depth)
    return cumulants if cumulants[2:].any() else cumulants[:4]


class Memory:
    """The latest iterates, as rows of a ring, with the Jacobian of the newest in each.

    An eigenvector start counts as an endless past of linear steps, each of slope H(γ) (Mondelli and Venkataramanan
    2021). Give those slopes as `past`; the cumulants that meet the first iterate then become tails of R's series.
    """

    def __init__(self, law: Law, start: Array, masses: Array | float, past: Array | None) -> None:
        self._rank, n = start.shape
        self._cumulants, self._masses = _cumulants(law), masses
        self._depth = len(self._cumulants) // 2
        self._tails = None if past is None else _tails(law, self._cumulants, past)
        rows = self._depth * self._rank
        self._rows, self._gram = np.empty((rows, n)), np.zeros((rows, rows))
        self._jacobians, self._lags = np.zeros((self._rank, rows)), np.zeros(rows, dtype=np.intp)
        self._identity = np.eye(self._rank)
        self._count = self._used = 0
        self.push(start, self._identity)

    def push(self, estimate: Array, jacobian: Array) -> None:
        """Add an iterate, k × n, with its mean k × k Jacobian in the corrected product before it."""
        self._count += 1
        self._used = used = min(self._count, self._depth) * self._rank
        if self._count > self._depth:
            self._tails = None
        newest = self._slot(0)
        self._rows[newest] = estimate
        self._gram[:used, newest] = self._rows[:used] @ (estimate * self._masses).T
        self._gram[newest, :used] = self._gram[:used, newest].T
        self._jacobians = jacobian @ self._jacobians
        self._jacobians[:, newest] = self._identity
        self._lags += 1
        self._lags[newest] = 0

    def echo(self) -> Array:
        """Σᵢ Bₜᵢ x̂ⁱ, the part of the newest iterate's product that the noise only reflects."""
        return np.asarray(np.dot(self._coefficients(), self._rows[: self._used]))

    def corrections(self) -> Array:
        """Bₜᵢ for every iterate so far, oldest first, as k × k blocks side by side."""
        rank, used = self._rank, self._used
        blocks = np.zeros((rank, self._count * rank))
        blocks[:, (self._count - 1 - self._lags[:used]) * rank + np.arange(used) % rank] = self._coefficients()
        return blocks

    def noise_covariance(self) -> Array:
        """Σₜₜ, the k × k covariance of the noise in the corrected product."""
        used, rank = self._used, self._rank
        orders = self._lags[:used, None] + (self._lags[:used] + 1)
        cumulants = self._cumulants[orders]
        if self._tails is not None:
            cumulants[:rank] = self._tails[0][:, orders[0]]
            cumulants[:, :rank] = cumulants[:rank].T
            cumulants[:rank, :rank] = np.diag(self._tails[1][:, orders[0, 0]])
        jacobians = self._jacobians[:, :used]
        return np.asarray(jacobians @ (cumulants * self._gram[:used, :used]) @ jacobians.T)

    def is_overwhelmed(self) -> bool:
        """Whether the iterates about to be forgotten still echo: then the series in the cumulants is not converging."""
        if not 2 < self._depth <= self._count:
            return False
        oldest = self._lags >= self._depth - 2
        coefficients = self._coefficients()[:, oldest]
        echo = np.trace(coefficients @ self._gram[np.ix_(oldest, oldest)] @ coefficients.T)
        return bool(echo > _FAINT**2 * self._cumulants[1] * np.trace(self.inner_products(0, 0)))

    def inner_products(self, lag: int, other_lag: int) -> Array:
        """The k × k mean products of two recent iterates."""
        return self._gram[self._slot(lag), self._slot(other_lag)]

    def _coefficients(self) -> Array:
        cumulants = self._cumulants[self._lags[: self._used]]
        if self._tails is not None:
            cumulants[: self._rank] = self._tails[0][:, self._count - 1]
        return self._jacobians[:, : self._used] * cumulants

    def _slot(self, lag: int) -> slice:
        first = (self._count - 1 - lag) % self._depth * self._rank
        return slice(first, first + self._rank)


def _tails(law: Law, cumulants: Array, slopes: Array) -> tuple[Array, Array]:
    """Σₘ κⱼ₊ₘ hᵐ and Σₘ (m + 1)κⱼ₊ₘ hᵐ, a row for each slope h and a column for each order j.

    They are taken from R(h) and R′(h), because the series diverge for a weak outlier. The rounding that this leaves
    grows like h⁻ʲ, and meets a product of j Jacobians that shrinks as fast.
    """
    single, double = np.zeros((2, len(slopes), len(cumulants)))
    for row in np.flatnonzero(slopes):
        h = float(slopes[row])
        inverse, powers = law.invert(h), h ** np.arange(len(cumulants))
        rest = inverse.r - np.cumsum(np.append(0.0, cumulants * powers)[:-1])
        weighted_rest = (1 - inverse.overlap) / h + inverse.r - np.cumsum(np.append(0.0, rest)[:-1])
        np.divide([rest, weighted_rest], powers, out=(tails := np.zeros((2, len(powers)))), where=abs(powers) > 1e-250)
        single[row], double[row] = tails
    return single, double
