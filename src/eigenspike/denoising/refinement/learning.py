"""Which components have a prior worth using, alone or together, and what it says of each entry."""

from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.refinement.mixtures import fit_mixture
from eigenspike.denoising.refinement.sizes import RowSizes
from eigenspike.denoising.refinement.sources import Sources
from eigenspike.priors.channel import Mixture, divergence_free

# A Bayes factor of e³ = 20 over the Gaussian prior, which is the one that spectral shrinkage is best for.
_LEAST_EVIDENCE = 3.0
# Taking all of a change when this share of it is best loses only a sixteenth of the gain.
_FULL_TRUST = 0.8
# Near a Gaussian that statistic is twice the gain in log likelihood, which must pass 3 + ln(n) or so. No prior is
# fitted to a component that shows less than half of what it would need.
_LEAST_NON_GAUSSIANITY = 8.0
_MOST_PARTS_ALONE = 7
_MOST_JOINED = 12
# A joint posterior holds parts × components × n numbers, several times over.
_MOST_JOINT_NUMBERS = 2e7


@dataclass(frozen=True, eq=False)
class Belief:
    """What is known of a group of components x = √n·u, from observations of x plus Gaussian noise."""

    members: Indices
    noise: Array  # the covariance of the observations' noise
    rows: RowSizes
    prior: Mixture
    evidence: float  # the log Bayes factor of that prior over a Gaussian one, by BIC
    mean: Array
    variance: Array
    innovation: Array  # the part of the mean whose error is independent of the noise
    trust: Array  # the share of the prior's change to linear shrinkage that the mean takes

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


def learn(
    members: Indices, observed: Array, noise: Array, rows: RowSizes, most_parts: int, rng: np.random.Generator
) -> Belief:
    """Fit a prior to the observations, and denoise them with it."""
    (n, d), sizes = observed.shape, rows.sizes[:, None]
    alike, (usual, usual_noise) = observed / sizes, rows.usual()
    prior, parameters = fit_mixture(alike[usual], noise * usual_noise, most_parts, rng)
    gaussian = Mixture([1], np.zeros(d), np.eye(d))
    mean, variance, jacobian = np.empty((n, d)), np.empty((n, d)), np.zeros((d, d))
    evidence = -parameters * np.log(n) / 2
    for level, level_noise in rows.levels():
        precision = np.linalg.inv(noise * level_noise)
        field = alike[level] @ precision
        posterior = prior.posterior(field, precision)
        evidence += (posterior.log_evidence - gaussian.posterior(field, precision).log_evidence).sum()
        mean[level], variance[level] = posterior.mean * sizes[level], posterior.variance * sizes[level] ** 2
        jacobian += posterior.mean_covariance @ precision * (len(level) / n)
    innovation = divergence_free(observed, mean, jacobian)
    mean, variance, trust = _tempered(observed, np.diag(noise), rows, mean, variance, parameters)
    return Belief(members, noise, rows, prior, float(evidence), mean, variance, innovation, trust)


def _tempered(
    observed: Array, noises: Array, rows: RowSizes, mean: Array, variance: Array, parameters: int
) -> tuple[Array, Array, Array]:
    """The posterior's mean and variance, drawn back toward linear shrinkage where Stein's risk estimate says so.

    That estimate assumes nothing of the prior, so it notices a mixture that makes clusters out of a continuum.
    """
    linear, linear_variance = rows.linear(observed, noises)
    linear_error = linear_variance.mean(axis=0)
    change = mean - linear
    fitted_noise = variance.mean(axis=0) + noises * parameters / observed.size - linear_error
    size = np.mean(change**2, axis=0) + np.finfo(float).eps * noises
    trust = np.maximum(np.mean(change * (observed - linear), axis=0) - fitted_noise, 0) / size
    doubted = trust < _FULL_TRUST
    unforeseen = np.maximum(linear_error - trust**2 * size - variance.mean(axis=0), 0)
    trust = np.where(doubted, trust, 1)
    return linear + trust * change, variance + doubted * unforeseen * linear_variance / linear_error, trust


def relearn(belief: Belief, observed: Array, noise: Array, rng: np.random.Generator) -> Belief:
    """Learn from clearer observations, which may show a few more parts."""
    return learn(belief.members, observed, noise, belief.rows, len(belief.prior.masses) + 3, rng)


def first_beliefs(sources: Sources, rows: RowSizes, rng: np.random.Generator) -> list[Belief]:
    """Beliefs about the sources that are clearly not Gaussian, with those that depend on each other as one group."""
    observed = sources.observed
    # Each direction that was tried in unmixing a source adds about 1 to its evidence, by chance.
    unearned = sources.ties + _due_to_two_rows(
        observed / rows.sizes[:, None] / np.sqrt(np.maximum(rows.noises, 1))[:, None]
    )

    def learn_from(members: Indices, most_parts: int) -> Belief:
        return learn(members, observed[:, members], sources.noise[np.ix_(members, members)], rows, most_parts, rng)

    def surplus(belief: Belief) -> float:
        return float(belief.evidence - unearned[belief.members].sum() - _LEAST_EVIDENCE)

    promising = np.flatnonzero(_non_gaussianity(observed / rows.sizes[:, None]) > _LEAST_NON_GAUSSIANITY)
    alone = [learn_from(np.array([index]), _MOST_PARTS_ALONE) for index in promising]
    beliefs = [belief for belief in alone if surplus(belief) > 0]
    members = _dependent(observed[rows.usual()[0]])[:_MOST_JOINED]
    most_parts = 2 * len(members) + 8
    if not beliefs or not 0 < most_parts * len(members) * len(observed) <= _MOST_JOINT_NUMBERS:
        return beliefs
    joint = learn_from(members, most_parts)
    others = [belief for belief in beliefs if belief.members[0] not in members]
    return max(beliefs, [joint, *others], key=lambda choice: sum(map(surplus, choice)))


def _non_gaussianity(observed: Array) -> Array:
    """Neyman's smooth statistic for each column, from Hermite's polynomials up to the sixth. It errs high on tails."""
    values = observed / np.sqrt(np.mean(observed**2, axis=0))
    previous, current, total = np.ones_like(values), values, np.zeros(observed.shape[1])
    for order in range(1, 7):
        total += len(values) * current.mean(axis=0) ** 2
        previous, current = current, (values * current - np.sqrt(order) * previous) / np.sqrt(order + 1)
    return total


def _due_to_two_rows(observed: Array) -> Array:
    """The evidence that each column gives by its two largest entries alone: the gain in likelihood from capping them.

    That is no sparse prior.
    """
    n, squares = len(observed), observed**2
    capped = np.minimum(squares, np.maximum(np.partition(squares, -3, axis=0)[-3], 1 / n))
    return np.asarray(n * np.log(squares.sum(axis=0) / capped.sum(axis=0)) / 2)


def _dependent(observed: Array) -> Indices:
    """The columns that correlate with another, in their first or second powers, by four standard errors or more."""
    n, d = observed.shape
    powers = np.hstack([observed, observed**2])
    powers -= powers.mean(axis=0)
    lengths = np.linalg.norm(powers, axis=0)
    linked = (np.abs(powers.T @ powers) > 4 / np.sqrt(n) * np.outer(lengths, lengths)).reshape(2, d, 2, d)
    return np.flatnonzero((linked.any(axis=(0, 2)) & ~np.eye(d, dtype=bool)).any(axis=0))
