"""Which components have a prior worth using, alone or together, and what it says of each entry."""

from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.refinement.mixtures import fit_mixture
from eigenspike.priors.channel import Mixture, divergence_free

# A Bayes factor of e³ = 20 over the Gaussian prior, which is the one that spectral shrinkage is best for.
_LEAST_EVIDENCE = 3.0
_MOST_PARTS_ALONE = 7
_MOST_JOINED = 12
# A joint posterior holds parts × components × n numbers, several times over.
_MOST_JOINT_NUMBERS = 2e7


@dataclass(frozen=True, eq=False)
class Belief:
    """What is known of a group of components x = √n·u, from observations of x plus Gaussian noise."""

    members: Indices
    observed: Array  # n × members
    noise: Array  # the covariance of observed − x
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
    return Belief(members, observed, noise, prior, float(evidence), posterior.mean, posterior.variance, news)


def relearn(belief: Belief, observed: Array, noise: Array, rng: np.random.Generator) -> Belief:
    """Learn from clearer observations, which may show a few more parts."""
    return learn(belief.members, observed, noise, len(belief.prior.masses) + 3, rng)


def first_beliefs(observed: Array, noises: Array, searched: Array, rng: np.random.Generator) -> list[Belief]:
    """Beliefs about the components that are clearly not Gaussian, with those that depend on each other as one group.

    `searched` counts, for each, the directions that were tried to find it: each adds about 1 to its evidence by chance.
    """

    def learn_from(members: Indices, most_parts: int) -> Belief:
        return learn(members, observed[:, members], np.diag(noises[members]), most_parts, rng)

    def surplus(belief: Belief) -> float:
        return float(belief.evidence - searched[belief.members].sum() - _LEAST_EVIDENCE)

    alone = [learn_from(np.array([index]), _MOST_PARTS_ALONE) for index in range(len(noises))]
    beliefs = [belief for belief in alone if surplus(belief) > 0]
    members = _dependent(observed)[:_MOST_JOINED]
    most_parts = 2 * len(members) + 8
    if not beliefs or not 0 < most_parts * len(members) * len(observed) <= _MOST_JOINT_NUMBERS:
        return beliefs
    joint = learn_from(members, most_parts)
    others = [belief for belief in beliefs if belief.members[0] not in members]
    return max(beliefs, [joint, *others], key=lambda choice: sum(map(surplus, choice)))


def _dependent(observed: Array) -> Indices:
    """The columns that correlate with another, in their first or second powers, by four standard errors or more."""
    n, d = observed.shape
    powers = np.hstack([observed, observed**2])
    powers -= powers.mean(axis=0)
    lengths = np.linalg.norm(powers, axis=0)
    linked = (np.abs(powers.T @ powers) > 4 / np.sqrt(n) * np.outer(lengths, lengths)).reshape(2, d, 2, d)
    return np.flatnonzero((linked.any(axis=(0, 2)) & ~np.eye(d, dtype=bool)).any(axis=0))
