"""Missing entries: fill them from the signal, and weight the observed residual to make up for them."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.denoising.records import Settings
from eigenspike.denoising.spectral import Spectral, spectral_fit
from eigenspike.linalg.operator import LowRank, require_dense
from eigenspike.linalg.scaled import balance
from eigenspike.linalg.stored import Dense, Stored

log = logging.getLogger("eigenspike")

MOST_MISSING = 0.9
_MOST_REFITS = 30
# The gaps' imprint on the spectrum is ignored below this share of the noise's deviation: it adds 2% to its variance.
_NEGLIGIBLE = 0.3


@dataclass(frozen=True, eq=False)
class Gappy:
    """A matrix with 0 for each missing entry. An entry missing on one side of the diagonal takes its mirror's value."""

    values: Array
    observed: Mask

    @classmethod
    def of(cls, matrix: Stored, copies: int = 6) -> "Gappy":
        """`copies` is how many dense arrays the work on it will hold at once."""
        require_dense(matrix.n, copies)
        values = matrix.to_dense()
        values = np.where(np.isnan(values), values.T, values)
        observed = ~np.isnan(values)
        values[~observed] = 0
        return cls(values, observed)

    @property
    def missing(self) -> float:
        return 1 - float(self.observed.mean())

    def rows_with_data(self) -> Mask:
        return np.asarray(self.observed.sum(axis=1) > self.observed.diagonal())

    def part(self, rows: Mask) -> "Gappy":
        return self if rows.all() else Gappy(self.values[np.ix_(rows, rows)], self.observed[np.ix_(rows, rows)])

    def weights(self) -> Array:
        """1/p for entries observed with chance p. Rows with more gaps get less, so that the noise stays even."""
        seen = self.observed.astype(np.float64)
        np.fill_diagonal(seen, 1)
        share = seen.mean()
        if share < 1 - MOST_MISSING:
            raise ValueError(
                f"{1 - share:.0%} of the entries are missing, and the limit is {MOST_MISSING:.0%}. "
                "Drop the emptiest rows."
            )
        roots = np.sqrt(balance(Dense(seen), seen.sum(axis=1)) * np.sqrt(len(seen) / share))
        seen *= roots[:, None] * roots
        np.fill_diagonal(seen, self.observed.diagonal())
        return seen

    def could_be_covariance(self) -> bool:
        """Whether the variances that are known are positive, and their correlations within ±1."""
        known = self.part(self.observed.diagonal()).values
        variances = known.diagonal()
        return bool(len(known) and (variances > 0).all() and (known**2 <= 1.001 * np.outer(variances, variances)).all())


def gappy_fit(gappy: Gappy, weights: Array, settings: Settings) -> Spectral:
    """Fit X̂ + W∘(Y − X̂), whose signal is X + (W − 1)∘(X − X̂), until that imprint of the gaps is lost in the noise.

    A loud component's imprint can pass for further components. So each round fills the gaps only with those
    that stand clear of the last round's imprint, and steps only as far as lowers the observed error.
    """
    filling, imprint = np.zeros_like(gappy.values), np.inf
    unseen = ~gappy.observed.diagonal()
    for attempt in range(_MOST_REFITS):
        log.info("Filling the missing entries, round %d", attempt + 1)
        residual = weights * (gappy.values - filling)
        level = residual.diagonal()[~unseen].mean() if not unseen.all() else 0.0
        residual[unseen, unseen] = level
        fit = spectral_fit(Dense(filling + residual), replace(settings, rank=None))
        parts, noise = fit.components, np.sqrt(fit.bulk.variance)
        sizes = np.abs(parts.strengths)
        trusted = sizes > min(2 * imprint, sizes.max(initial=0) / 2)
        change = LowRank(parts.vectors[:, trusted], parts.weights[trusted]).to_dense() - filling
        seen = weights * change
        imprint = _spectral_norm(change - seen)
        enough = max(_NEGLIGIBLE * noise, 1e-12 * sizes.max(initial=0))
        if imprint <= enough and (
            trusted.all() or _imprint_of(parts.vectors, parts.weights * ~trusted, weights) <= enough
        ):
            break
        np.fill_diagonal(residual, residual.diagonal() - level * ~unseen)
        residual[unseen, unseen] = 0
        step = np.clip(np.vdot(residual, change) / (np.vdot(seen, change) or 1.0), 0.5, 1.5)
        np.fill_diagonal(residual, residual.diagonal() + level)
        last, filling = filling + residual, filling + step * change
    else:
        return replace(spectral_fit(Dense(last), settings), verdict="gappy")
    return fit if settings.rank is None else spectral_fit(Dense(filling + residual), settings)


def _imprint_of(vectors: Array, coefficients: Array, weights: Array) -> float:
    return _spectral_norm((1 - weights) * LowRank(vectors, coefficients).to_dense())


def _spectral_norm(matrix: Array) -> float:
    """A few steps of the power method, which come within a fifth of it."""
    vector, size = np.random.default_rng(0).standard_normal(len(matrix)), 0.0
    for _ in range(8):
        vector = matrix @ (vector / np.linalg.norm(vector))
        if not (size := float(np.linalg.norm(vector))):
            break
    return size
