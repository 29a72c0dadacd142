"""Which components have a prior worth using, alone or together, and what it says of each entry."""

from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.refinement.mixtures import fit_mixture
from eigenspike.denoising.refinement.sources import Sources
from eigenspike.priors.channel import Mixture, Posterior, divergence_free

# A Bayes factor of e³ = 20 over the Gaussian prior, which is the one that spectral shrinkage is best for.
_LEAST_EVIDENCE = 3.0
# Taking all of a change when this share of it is best loses only a sixteenth of the gain.
_FULL_TRUST = 0.8
_MOST_PARTS_ALONE = 7
_MOST_JOINED = 12
# A joint posterior holds parts × components × n numbers, several times over.
_MOST_JOINT_NUMBERS = 2e7


@dataclass(frozen=True, eq=False)
class Belief:
    """What is known of a group of components x = √n·u, from observations of x plus Gaussian noise."""

    members: Indices
    noise: Array  # the covariance of the observations' noise
    prior: Mixture
    evidence: float  # the log Bayes factor of that prior over a Gaussian one, by BIC
    mean: Array
    variance: Array
    news: Array  # the part of the mean whose error is independent of the noise

    @property
    def overlaps(self) -> Array:
        """E[x̂²]/E[x²], which for a posterior mean is its squared cosine with x."""
        known = np.mean(self.mean**2, axis=0)
        return np.asarray(known / (known + self.variance.mean(axis=0)))

    @property
    def marginals(self) -> Array:
        """members × parts × (mass, mean, variance): each member's own prior."""
        variances = np.einsum("pdd->dp", self.prior.variances)
        return np.stack(np.broadcast_arrays(self.prior.masses, self.prior.means.T, variances), axis=2)


def learn(members: Indices, observed: Array, noise: Array, most_parts: int, rng: np.random.Generator) -> Belief:
    """Fit a prior to the observations, and denoise them with it."""
    n, d = observed.shape
    prior, parameters = fit_mixture(observed, noise, most_parts, rng)
    precision = np.linalg.inv(noise)
    field = observed @ precision
    posterior = prior.posterior(field, precision)
    gaussian = Mixture([1], np.zeros(d), np.eye(d)).posterior(field, precision)
    evidence = (posterior.log_evidence - gaussian.log_evidence).sum() - parameters * np.log(n) / 2
    news = divergence_free(observed, posterior.mean, posterior.mean_covariance @ precision)
    mean, variance = _tempered(observed, np.diag(noise), posterior, parameters)
    return Belief(members, noise, prior, float(evidence), mean, variance, news)


def _tempered(observed: Array, noises: Array, posterior: Posterior, parameters: int) -> tuple[Array, Array]:
    """The posterior's mean and variance, drawn back toward linear shrinkage where Stein's risk estimate says so.

    That estimate assumes nothing of the prior, so it notices a mixture that makes clusters out of a continuum.
    """
    linear, linear_error, variance = observed / (1 + noises), noises / (1 + noises), posterior.variance
    change = posterior.mean - linear
    fitted_noise = variance.mean(axis=0) + noises * parameters / observed.size - linear_error
    size = np.mean(change**2, axis=0) + np.finfo(float).eps * noises
    trust = np.maximum(np.mean(change * (observed - linear), axis=0) - fitted_noise, 0) / size
    doubted = trust < _FULL_TRUST
    unforeseen = np.maximum(linear_error - trust**2 * size - variance.mean(axis=0), 0)
    return linear + np.where(doubted, trust, 1) * change, variance + doubted * unforeseen


def relearn(belief: Belief, observed: Array, noise: Array, rng: np.random.Generator) -> Belief:
    """Learn from clearer observations, which may show a few more parts."""
    return learn(belief.members, observed, noise, len(belief.prior.masses) + 3, rng)


def first_beliefs(sources: Sources, row_noises: Array | None, rng: np.random.Generator) -> list[Belief]:
    """Beliefs about the sources that are clearly not Gaussian, with those that depend on each other as one group."""
    observed = sources.observed
    # Each direction that was tried in unmixing a source adds about 1 to its evidence, by chance.
    unearned = sources.ties + _due_to_noisy_rows(observed, row_noises)

    def learn_from(members: Indices, most_parts: int) -> Belief:
        return learn(members, observed[:, members], sources.noise[np.ix_(members, members)], most_parts, rng)

    def surplus(belief: Belief) -> float:
        return float(belief.evidence - unearned[belief.members].sum() - _LEAST_EVIDENCE)

    alone = [learn_from(np.array([index]), _MOST_PARTS_ALONE) for index in range(observed.shape[1])]
    beliefs = [belief for belief in alone if surplus(belief) > 0]
    members = _dependent(observed)[:_MOST_JOINED]
    most_parts = 2 * len(members) + 8
    if not beliefs or not 0 < most_parts * len(members) * len(observed) <= _MOST_JOINT_NUMBERS:
        return beliefs
    joint = learn_from(members, most_parts)
    others = [belief for belief in beliefs if belief.members[0] not in members]
    return max(beliefs, [joint, *others], key=lambda choice: sum(map(surplus, choice)))


def _due_to_noisy_rows(observed: Array, row_noises: Array | None) -> Array:
    """The evidence that each column gives by being larger on noisier rows, or on two alone. That is no sparse prior.

    It is the gain in log likelihood from capping those two, and from a variance that is a power of each row's noise.
    """
    n, squares = len(observed), observed**2
    capped = np.minimum(squares, np.maximum(np.partition(squares, -3, axis=0)[-3], 1 / n))
    excess = np.ones(n) if row_noises is None else np.maximum(row_noises / (row_noises.mean() or 1.0), 1)
    log_profiles = np.arange(7)[:, None] * np.log(excess)
    gains = n * np.log(squares.sum(axis=0) / (np.exp(-log_profiles) @ capped)) - log_profiles.sum(axis=1)[:, None]
    return np.asarray(gains.max(axis=0) / 2)


def _dependent(observed: Array) -> Indices:
    """The columns that correlate with another, in their first or second powers, by four standard errors or more."""
    n, d = observed.shape
    powers = np.hstack([observed, observed**2])
    powers -= powers.mean(axis=0)
    lengths = np.linalg.norm(powers, axis=0)
    linked = (np.abs(powers.T @ powers) > 4 / np.sqrt(n) * np.outer(lengths, lengths)).reshape(2, d, 2, d)
    return np.flatnonzero((linked.any(axis=(0, 2)) & ~np.eye(d, dtype=bool)).any(axis=0))
