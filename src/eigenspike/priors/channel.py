"""A Gaussian mixture seen through Gaussian noise: the one channel behind every prior, built in or learned.

An observation y = MX + noise of covariance Σ enters through its field b = MᵀΣ⁻¹y and its precision A = MᵀΣ⁻¹M, since
the likelihood is exp(b·X − XᵀAX/2). For y = √s·X + N, that is b = √s·y and A = s.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from eigenspike.arrays import Array

# The trapezoid rule for a standard normal. A posterior jumps between atoms within 9 deviations only if it does so over
# a width above 1/18, which this step resolves to 1e-10; Gauss-Hermite nodes would be too far apart.
_NORMAL_NODES = np.linspace(-9, 9, 401)
_NORMAL_MASSES = np.exp(-(_NORMAL_NODES**2) / 2) / np.exp(-(_NORMAL_NODES**2) / 2).sum()


@dataclass(frozen=True, eq=False)
class Posterior:
    """The law of X given each of n observations: again a mixture, with the same parts."""

    shares: Array  # parts × n: the chance that an observation came from each part
    part_means: Array  # parts × d × n
    part_covariances: Array  # parts × d × d, the same for every observation
    log_evidence: Array  # n: the log of an observation's density over that of the noise alone

    @cached_property
    def mean(self) -> Array:
        """n × d."""
        return np.asarray(np.einsum("pn,pdn->dn", self.shares, self.part_means)).T

    @property
    def variance(self) -> Array:
        """n × d: each coordinate's variance, which is also its mean's derivative in its own field."""
        spread = np.einsum("pn,pdn->dn", self.shares, (self.part_means - self.mean.T) ** 2)
        return np.asarray(spread + np.einsum("pdd->dp", self.part_covariances) @ self.shares).T

    @property
    def mean_covariance(self) -> Array:
        """d × d: the covariance averaged over observations, which is also the mean's average Jacobian in the field."""
        offsets = self.part_means - self.mean.T
        spread = (offsets * self.shares[:, None]) @ offsets.mT
        within = self.shares.mean(axis=1)[:, None, None] * self.part_covariances
        return np.asarray((spread / self.shares.shape[1] + within).sum(axis=0))


class Mixture:
    """A mixture of Gaussians in d dimensions. An atom is a part of variance 0.

    `means` is parts × d and `variances` is parts × d × d; for d = 1 both may be plain lists.

    `masses` holds each part's chance. A `Prior` states its law as one of these.

    Example:
        >>> import eigenspike as es
        >>> round(es.priors.Mixture(masses=[0.5, 0.5], means=[-1, 1], variances=[0, 0]).mmse(1), 3)
        0.45
    """

    def __init__(self, masses: ArrayLike, means: ArrayLike, variances: ArrayLike) -> None:
        self.masses = np.asarray(masses, dtype=float)
        self.means = np.asarray(means, dtype=float).reshape(len(self.masses), -1)
        self.variances = np.asarray(variances, dtype=float).reshape(*self.means.shape, -1)

    def __repr__(self) -> str:
        return f"Mixture of {len(self.masses)} parts in {self.means.shape[1]} dimensions"

    def posterior(self, field: Array, precision: ArrayLike) -> Posterior:
        """The posterior given n × d fields and their d × d precision; for d = 1, a vector and a number will do."""
        dimension = self.means.shape[1]
        precision = np.reshape(precision, (dimension, dimension))
        fields = np.ascontiguousarray(field.reshape(-1, dimension).T)
        widening = np.eye(dimension) + self.variances @ precision
        covariances = np.linalg.solve(widening, self.variances)
        pulls = self.means @ precision
        with np.errstate(divide="ignore"):
            levels = np.log(self.masses) - (np.linalg.slogdet(widening)[1] + (pulls * self.means).sum(axis=1)) / 2
        scores = np.einsum("pd,dn->pn", self.means, fields) + levels[:, None]
        means = np.broadcast_to(self.means[..., None], (*self.means.shape, fields.shape[1]))
        if self.variances.any():
            surprises = fields - pulls[..., None]
            moves = covariances * surprises if dimension == 1 else covariances @ surprises
            scores += np.einsum("pdn,pdn->pn", surprises, moves) / 2
            means = means + moves
        peak = scores.max(axis=0)
        scores -= peak
        # Below e⁻⁶⁰ a share changes no sum, and subnormal numbers are a hundred times slower.
        shares = np.exp(np.maximum(scores, -60, out=scores), out=scores)
        total = shares.sum(axis=0)
        shares /= total
        return Posterior(shares, means, covariances, peak + np.log(total))

    def observations(self, snr: float) -> tuple[Array, Array]:
        """Nodes and masses for the law of y = √snr·X + N, in one dimension."""
        nodes = np.sqrt(snr) * self.means + np.sqrt(1 + snr * self.variances[:, 0]) * _NORMAL_NODES
        return nodes.ravel(), np.outer(self.masses, _NORMAL_MASSES).ravel()

    def mmse(self, snr: float) -> float:
        """The mean squared error of the posterior mean given y = √snr·X + N, in one dimension."""
        nodes, masses = self.observations(snr)
        return float(masses @ self.posterior(np.sqrt(snr) * nodes, snr).variance[:, 0])


def divergence_free(observed: Array, denoised: Array, jacobian: ArrayLike) -> Array:
    """What a denoiser adds to its input: f = x̂ − ⟨∂x̂/∂y⟩·y, whose error is uncorrelated with the noise in y.

    For an n × k block, `jacobian[i, j]` is the mean of ∂x̂ᵢ/∂yⱼ. For a vector it is a number.
    """
    return np.asarray(denoised - np.dot(observed, np.transpose(jacobian)))
