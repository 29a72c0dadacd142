"""What a prior offers, all of it derived from the mixture that it states."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from functools import cached_property
from math import sqrt

import numpy as np

from eigenspike.arrays import Array, Seed
from eigenspike.priors.channel import Mixture

# How far a mixture's mean square may be from 1: enough for numbers typed to four digits.
_TYPED = 1e-3


class Prior(ABC):
    """The law of the entries of √n·u for a component u, with mean square 1.

    A subclass needs only `mixture`, which states that law as a `Mixture` of Gaussians and atoms. Sampling and the
    scalar channel follow from it, unless the subclass knows better.

    Example:
        >>> import eigenspike as es
        >>> class SpikeAndSlab(es.priors.Prior):
        ...     mixture = es.priors.Mixture(masses=[0.9, 0.1], means=[0, 0], variances=[0, 10])
        >>> prior = SpikeAndSlab()
        >>> prior.sample(100, rank=2, rng=0).shape, prior.mmse(1) < es.priors.Gaussian().mmse(1)
        ((100, 2), True)
    """

    @property
    @abstractmethod
    def mixture(self) -> Mixture:
        """The law, as a mixture of Gaussians and atoms."""

    @cached_property
    def mean(self) -> float:
        """The entries' mean: exactly 0 if the values were centred up to rounding."""
        return round(float(self.mixture.masses @ self.mixture.means[:, 0]), 9)

    @cached_property
    def kurtosis(self) -> float:
        """The entries' mean fourth power."""
        means, variances = self.mixture.means[:, 0], self.mixture.variances[:, 0, 0]
        return float(self.mixture.masses @ (means**4 + 6 * means**2 * variances + 3 * variances**2))

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether −X has the law of X: then a component's sign cannot be told."""
        mixture = self.mixture
        parts = np.array([mixture.masses, mixture.variances[:, 0, 0], mixture.means[:, 0]])
        upright, mirrored = (rows[:, np.lexsort(rows.round(9))] for rows in (parts, parts * [[1], [1], [-1]]))
        return np.allclose(upright, mirrored)

    @cached_property
    def is_gaussian(self) -> bool:
        """Whether the entries are standard normal: then no rotation of ties matters, and denoising is linear."""
        mixture = self.mixture
        return not mixture.means.any() and not np.ptp(mixture.variances)

    def require_valid(self) -> None:
        """Refuse a prior that is not a law of mean square 1, for which every prediction would be wrong."""
        if self._fault:
            raise ValueError(f"The prior {type(self).__name__} {self._fault}")

    @cached_property
    def _fault(self) -> str | None:
        mixture = self.mixture
        if not isinstance(self, Hashable):
            return "cannot be hashed, and results are cached by prior. Make it a frozen dataclass."
        if not isinstance(mixture, Mixture) or mixture.means.shape[1] != 1:
            return "has no mixture in one dimension. Give it `mixture = priors.Mixture(masses, means, variances)`."
        if not (mixture.masses.min() >= 0 and mixture.variances.min() >= 0 and abs(mixture.masses.sum() - 1) < 1e-8):
            return "is not a law. Its masses must sum to 1, and no mass or variance may be negative."
        square = float(mixture.masses @ (mixture.means[:, 0] ** 2 + mixture.variances[:, 0, 0]))
        if not abs(square - 1) < _TYPED:
            return f"has mean square {square:.6g}, not 1. Divide its variances by that, and its means by its root."
        return None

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

    def overlap(self, snr: float) -> float:
        """1 − mmse, which is also the posterior mean's mean square. That form keeps its digits in a weak channel."""
        if not snr:
            return self.mean**2
        nodes, masses = self.mixture.observations(snr)
        means, variances = self.denoise(sqrt(snr) * nodes, snr)
        explained, error = float(masses @ means**2), float(masses @ variances)
        return explained / (explained + error)


def sample_components(priors: Sequence[Prior], n: int, rng: np.random.Generator) -> Array:
    """A column for each prior. Equal priors draw theirs together, so that the isotropic ones are orthogonal."""
    places = {prior: [place for place, other in enumerate(priors) if other == prior] for prior in priors}
    if len(places) == 1:
        return priors[0].sample(n, len(priors), rng)
    columns = np.empty((n, len(priors)), order="F")
    for prior, chosen in places.items():
        columns[:, chosen] = prior.sample(n, len(chosen), rng)
    return columns
