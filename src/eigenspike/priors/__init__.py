"""Priors: the law of the entries of √n·u for a component u, with mean square 1."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from numbers import Real

import numpy as np

from eigenspike.arrays import Array, Seed
from eigenspike.priors.channel import Mixture

__all__ = ["Discrete", "Gaussian", "Prior", "Rademacher", "Sparse", "Spherical"]


class Prior(ABC):
    """A prior states its entries' law as a mixture. Sampling and the scalar channel follow, unless it knows better."""

    @property
    @abstractmethod
    def mixture(self) -> Mixture: ...

    @cached_property
    def mean(self) -> float:
        """The entries' mean: exactly 0 if the values were centred up to rounding."""
        return round(float(self.mixture.masses @ self.mixture.means[:, 0]), 9)

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether −X has the law of X: then a component's sign cannot be told."""
        order = np.argsort(self.mixture.means[:, 0])
        means, masses = self.mixture.means[order], self.mixture.masses[order]
        return np.allclose(means, -means[::-1]) and np.allclose(masses, masses[::-1])

    @property
    def is_gaussian(self) -> bool:
        """Whether the entries are normal: then no rotation of tied components matters, and denoising is linear."""
        return bool(len(self.mixture.masses) == 1 and self.mixture.variances.any())

    def sample(self, n: int, rank: int, rng: Seed = None) -> Array:
        """n × rank columns of norm about 1."""
        generator, mixture = np.random.default_rng(rng), self.mixture
        parts = generator.choice(len(mixture.masses), size=(rank, n), p=mixture.masses)
        entries: Array = mixture.means[:, 0][parts]
        if mixture.variances.any():
            entries += np.sqrt(mixture.variances[:, 0, 0])[parts] * generator.standard_normal((rank, n))
        return entries.T / sqrt(n)

    def denoise(self, field: Array, precision: float) -> tuple[Array, Array]:
        """The posterior mean and variance of each entry X, whose likelihood is exp(field·X − precision·X²/2).

        The variance is also the mean's derivative in the field.
        """
        posterior = self.mixture.posterior(field, precision)
        return posterior.mean[:, 0], posterior.variance[:, 0]

    def mmse(self, snr: float) -> float:
        """The least mean squared error in X, given √snr·X plus standard normal noise."""
        nodes, masses = self.mixture.observations(snr)
        return float(masses @ self.denoise(sqrt(snr) * nodes, snr)[1])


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


@dataclass(frozen=True)
class Spherical(_Isotropic):
    """A uniformly random orthonormal frame."""


@dataclass(frozen=True)
class Gaussian(_Isotropic):
    """Normal vectors conditioned to be orthogonal: their squared norms are χ²(n − rank + 1)/n."""

    def sample(self, n: int, rank: int, rng: Seed = None) -> Array:
        generator = np.random.default_rng(rng)
        return super().sample(n, rank, generator) * np.sqrt(generator.chisquare(n - rank + 1, rank) / n)


@dataclass(frozen=True)
class Rademacher(Prior):
    """Independent signs."""

    mixture = Mixture([0.5, 0.5], [-1.0, 1.0], [0.0, 0.0])

    def denoise(self, field: Array, precision: float) -> tuple[Array, Array]:
        mean = 1 - 2 / (1 + np.exp(2 * np.minimum(field, 30)))  # tanh, which NumPy's own takes twice as long over
        return mean, 1 - mean * mean


@dataclass(frozen=True)
class Sparse(Prior):
    """Independent entries, each ±1/√density with probability `density`, and otherwise 0."""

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
    """Independent entries that take these values, rescaled to mean square 1 but not centred."""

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
