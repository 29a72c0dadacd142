"""The built-in priors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from numbers import Real

import numpy as np

from eigenspike.arrays import Array, Seed
from eigenspike.priors.base import Prior
from eigenspike.priors.channel import Mixture


class _Isotropic(Prior):
    """Exactly orthogonal components in uniformly random directions, whose entries are normal at large n."""

    mixture = Mixture([1.0], [0.0], [1.0])

    def sample(self, n: int, rank: int, rng: Seed = None) -> Array:
        if rank > n:
            raise ValueError(f"{rank} orthogonal components do not fit in {n} dimensions. Raise n or lower the rank.")
        normal = np.random.default_rng(rng).standard_normal((rank, n)).T
        if rank == 1:
            return normal / np.linalg.norm(normal)
        frame, triangle = np.linalg.qr(normal)
        return np.asarray(frame * np.sign(triangle.diagonal()))

    def denoise(self, field: Array, precision: float) -> tuple[Array, Array]:
        variance = 1 / (1 + precision)
        return variance * field, np.full(field.shape, variance)

    def mmse(self, snr: float) -> float:
        return 1 / (1 + snr)

    def overlap(self, snr: float) -> float:
        return snr / (1 + snr)


@dataclass(frozen=True)
class Spherical(_Isotropic):
    """A uniformly random orthonormal frame.

    Example:
        >>> import eigenspike as es
        >>> frame = es.priors.Spherical().sample(100, rank=2, rng=0)
        >>> abs(frame.T @ frame).round(6).tolist()
        [[1.0, 0.0], [0.0, 1.0]]
    """


@dataclass(frozen=True)
class Gaussian(_Isotropic):
    """Normal vectors conditioned to be orthogonal: their squared norms are χ²(n − rank + 1)/n.

    Example:
        >>> import eigenspike as es
        >>> es.priors.Gaussian().mmse(3)
        0.25

    References:
        "The Role of Rank in Mismatched Low-Rank Symmetric Matrix Estimation", (8).
    """

    def sample(self, n: int, rank: int, rng: Seed = None) -> Array:
        generator = np.random.default_rng(rng)
        return super().sample(n, rank, generator) * np.sqrt(generator.chisquare(n - rank + 1, rank) / n)


@dataclass(frozen=True)
class Rademacher(Prior):
    """Independent entries of +1 or −1, as for two equal groups.

    Example:
        >>> import eigenspike as es
        >>> abs(es.priors.Rademacher().sample(4, rank=1, rng=0)).ravel().tolist()
        [0.5, 0.5, 0.5, 0.5]
    """

    mixture = Mixture([0.5, 0.5], [-1.0, 1.0], [0.0, 0.0])

    def denoise(self, field: Array, precision: float) -> tuple[Array, Array]:
        mean = 1 - 2 / (1 + np.exp(2 * np.minimum(field, 30)))  # tanh, which NumPy's own takes twice as long over
        return mean, 1 - mean * mean


@dataclass(frozen=True)
class Sparse(Prior):
    """Independent entries, each ±1/√density with probability `density`, and otherwise 0.

    Example:
        >>> import eigenspike as es
        >>> round(es.priors.Sparse(0.1).kurtosis, 6)
        10.0
    """

    density: float

    def __post_init__(self) -> None:
        if not (isinstance(self.density, Real) and 0 < self.density <= 1):
            raise ValueError(f"The density is {self.density!r}. Give the share of non-zero entries, in (0, 1].")

    @cached_property
    def mixture(self) -> Mixture:
        size = 1 / sqrt(self.density)
        return Mixture([self.density / 2, 1 - self.density, self.density / 2], [-size, 0.0, size], np.zeros(3))

    def denoise(self, field: Array, precision: float) -> tuple[Array, Array]:
        """From the odds of 0, and of the wrong sign, against the sign of the field."""
        size = 1 / sqrt(self.density)
        evidence = size * np.abs(field)
        zero = 2 * (1 / self.density - 1) * np.exp(np.clip(precision * size**2 / 2 - evidence, -60, 60))
        wrong = np.exp(-2 * np.minimum(evidence, 30))
        share = size / (1 + zero + wrong)
        return np.copysign(share * (1 - wrong), field), share * share * (4 * wrong + zero * (1 + wrong))


@dataclass(frozen=True)
class Discrete(Prior):
    """Independent entries that take these values, rescaled to mean square 1 but not centred.

    Example:
        >>> import eigenspike as es
        >>> es.priors.Discrete([0, 1], probabilities=[0.75, 0.25]).mean
        0.5
    """

    values: Sequence[float]
    probabilities: Sequence[float]

    def __post_init__(self) -> None:
        values, chances = np.asarray(self.values, dtype=float), np.asarray(self.probabilities, dtype=float)
        if values.ndim != 1 or values.shape != chances.shape:
            raise ValueError(
                f"The values have shape {values.shape} and the probabilities {chances.shape}. "
                "Give two lists of the same length."
            )
        if not ((chances >= 0).all() and abs(chances.sum() - 1) < 1e-6):
            raise ValueError(f"The probabilities are {chances}. They must be non-negative and sum to 1.")
        if not (np.isfinite(values).all() and values[chances > 0].any()):
            raise ValueError(f"The values are {values}. They must be finite, and one that can occur must not be 0.")
        object.__setattr__(self, "values", tuple(values.tolist()))
        object.__setattr__(self, "probabilities", tuple(chances.tolist()))

    @cached_property
    def mixture(self) -> Mixture:
        chances = np.array(self.probabilities)
        values, masses = np.array(self.values)[chances > 0], chances[chances > 0] / chances.sum()
        values /= np.abs(values).max()
        return Mixture(masses, values / sqrt(masses @ values**2), np.zeros(len(masses)))
