"""The spiked model: what is true of a matrix, or what a statistician assumes of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isfinite, sqrt
from numbers import Integral

import numpy as np

from eigenspike.arrays import Array, Seed
from eigenspike.laws import Law, Semicircle
from eigenspike.laws.base import require_number
from eigenspike.limits import require_memory
from eigenspike.linalg.operator import LowRank
from eigenspike.priors import Prior, Spherical


@dataclass(frozen=True, eq=False)
class Draw:
    """One matrix Y from a model, with the signal in it."""

    matrix: Array
    factors: LowRank
    """X as its components and powers."""

    @property
    def vectors(self) -> Array:
        """The components uᵢ, a column each, in the order of the model's powers."""
        return self.factors.vectors

    @cached_property
    def signal(self) -> Array:
        """X, formed on first use."""
        return self.factors.to_dense()

    def __repr__(self) -> str:
        return f"Draw(n={len(self.matrix)}, rank={self.vectors.shape[1]})"


@dataclass(frozen=True)
class Model:
    """Y = √snr·X + Z, where X = Σ powerᵢ·uᵢuᵢᵀ.

    The unit vectors uᵢ follow `prior`, and Z is rotationally invariant with eigenvalues from `noise`. Powers may be
    negative, and are kept as a tuple sorted downward.
    """

    powers: Sequence[float]
    snr: float = 1.0
    noise: Law = field(default=Semicircle())
    prior: Prior = field(default_factory=Spherical)

    def __post_init__(self) -> None:
        object.__setattr__(self, "powers", _sorted_powers(self.powers))
        snr = require_number(self.snr, "The SNR", lambda snr: snr >= 0, "a finite number that is not negative")
        object.__setattr__(self, "snr", snr)
        if not isinstance(self.noise, Law):
            raise ValueError(f"The noise is {self.noise!r}. Pass a law, such as eigenspike.laws.Uniform().")
        if not isinstance(self.prior, Prior):
            raise ValueError(f"The prior is {self.prior!r}. Pass a prior, such as eigenspike.priors.Rademacher().")

    @property
    def rank(self) -> int:
        return len(self.powers)

    @property
    def strengths(self) -> Array:
        """√snr times each power: the signal's eigenvalues on the scale of the noise."""
        return np.array([sqrt(self.snr) * power for power in self.powers])

    def require_size(self, n: int) -> None:
        """Refuse a size that cannot hold this many components."""
        if not isinstance(n, Integral) or n < self.rank:
            raise ValueError(f"n is {n!r} and the rank {self.rank}. Use a whole n no smaller than the rank.")

    def sample(self, n: int, rng: Seed = None) -> Draw:
        """A dense n × n draw."""
        self.require_size(n)
        remedy = "Use simulate, which does not form the matrix, or a smaller n."
        require_memory(16.0 * n * n, f"A dense {n:,} × {n:,} draw", remedy)
        rng = np.random.default_rng(rng)
        vectors = self.prior.sample(n, self.rank, rng)
        matrix = _goe(self.noise, n, rng) if isinstance(self.noise, Semicircle) else _rotated(self.noise, n, rng)
        for part in (self.strengths > 0, self.strengths < 0):
            if part.any():
                matrix += LowRank(vectors[:, part], self.strengths[part]).to_dense()
        return Draw(matrix, LowRank(vectors, np.array(self.powers)))


def _sorted_powers(powers: Sequence[float]) -> tuple[float, ...]:
    try:
        values = np.atleast_1d(powers).astype(float, casting="same_kind")
        listed = sorted(values.tolist(), reverse=True) if values.ndim == 1 else []
    except (TypeError, ValueError):
        listed = []
    if not listed or not all(map(isfinite, listed)):
        raise ValueError(f"The powers are {powers!r}. Pass one finite number for each component, such as [2, 1].")
    return tuple(listed)


def _goe(law: Semicircle, n: int, rng: np.random.Generator) -> Array:
    """Gaussian noise, drawing each entry of one triangle once."""
    lower = np.zeros((n, n))
    for row in range(n):
        rng.standard_normal(out=lower[row, : row + 1])
    matrix = lower + lower.T
    matrix *= sqrt(law.variance / n)
    np.fill_diagonal(matrix, matrix.diagonal() / sqrt(2) + law.mean)
    return matrix


def _rotated(law: Law, n: int, rng: np.random.Generator) -> Array:
    """O·diag(z)·Oᵀ for a Haar O.

    The reflectors that a QR of a Gaussian matrix would find are independent, so they are drawn outright (Stewart
    1980). The signs of O's columns cancel.
    """
    from scipy.linalg.lapack import dorgqr

    reflectors, scales = np.zeros((n, n), order="F"), np.empty(n)
    for column in range(n):
        x = rng.standard_normal(n - column)
        signed_norm = np.copysign(np.linalg.norm(x), x[0])
        reflectors[column:, column] = x / (x[0] + signed_norm)
        scales[column] = 1 + x[0] / signed_norm
    root: Array = dorgqr(reflectors, scales, lwork=64 * n, overwrite_a=True)[0]
    eigenvalues = law.sample(n, rng)
    root *= np.sqrt(eigenvalues - eigenvalues.min())
    matrix = root @ root.T
    matrix.flat[:: n + 1] += eigenvalues.min()
    return matrix
