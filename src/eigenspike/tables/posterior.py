"""Each side's entries given the data: shrunk linearly, or under priors that are learned as in `denoising.refinement`.

What one side's prior adds to its singular vectors is sent through the bulk of the table. The echo holds signal that
leaked out of the other side's singular vectors, and makes that side's observations clearer.
"""

import logging
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.records import Components
from eigenspike.denoising.refinement.learning import Belief, first_beliefs, relearn
from eigenspike.denoising.refinement.passing import LEAST_PROGRESS, regression_on_echoes
from eigenspike.denoising.refinement.sizes import RowSizes
from eigenspike.denoising.refinement.sources import Sources
from eigenspike.tables.decomposition import Triplets
from eigenspike.tables.scaled import Scaled

log = logging.getLogger("eigenspike")

_MOST_ROUNDS = 8
# That a loud row's signal is loud too takes a Bayes factor of e⁸: believed wrongly, it returns the row's noise whole.
_LEAST_EVIDENCE = 8.0
# Fewer entries than this do not show their law.
_FEWEST_LINES = 50
# A component with less noise than this is exact, as far as a mixture in float64 can tell.
_LEAST_NOISE = 1e-9
# On a longer side than this, priors are only learned if some third or fourth moment is this many errors off Gaussian.
_SCREENED_LINES, _ERRORS = 1000, 3.5


@dataclass(frozen=True, eq=False)
class Side:
    """Observations of the true singular vectors, scaled to entries of mean square 1, plus Gaussian noise."""

    sources: Sources
    sizes: RowSizes
    observed: Array  # in the basis of the singular vectors
    noise: Array  # its covariance
    beliefs: tuple[Belief, ...] = ()

    @classmethod
    def of(cls, found: Triplets, axis: int, loudness: Array) -> Self:
        """`loudness` is what evening out has multiplied each line's signal by."""
        vectors, overlaps, strengths = found.vectors[axis], found.overlaps[axis], found.strengths
        components = Components(vectors, found.eigenvalues, strengths, strengths, overlaps, found.p_values)
        sizes = RowSizes.of(components, loudness, np.ones(len(vectors)), _LEAST_EVIDENCE) or RowSizes.even(len(vectors))
        sources = Sources(np.sqrt(len(vectors)) * vectors, strengths, overlaps, np.eye(len(strengths)))
        return cls(sources, sizes, sources.observed, sources.noise)

    def with_priors(self, rng: np.random.Generator) -> Self:
        """With priors for the sources that are clearly not Gaussian, by what is observed now."""
        noises, lines = np.diag(self.noise), len(self.observed)
        if lines < _FEWEST_LINES or noises.min() < _LEAST_NOISE or (lines > _SCREENED_LINES and self._looks_gaussian()):
            return self
        vectors = self.observed / np.sqrt(lines * (1 + noises))
        sources = Sources.unmixed(vectors, self.sources.eigenstrengths, 1 / (1 + noises))
        if not (beliefs := first_beliefs(sources, self.sizes, rng)):
            return self
        rotation = sources.mixed_but_for(np.concatenate([belief.members for belief in beliefs])).rotation
        return replace(self, sources=replace(self.sources, rotation=rotation), beliefs=tuple(beliefs))

    def moments(self) -> tuple[Array, Array]:
        """The posterior mean and variance of each entry."""
        if not self.beliefs:
            return self.sizes.linear(self.observed, np.diag(self.noise))
        mixing = self.sources.mixing
        mean, variance = self.sizes.linear(self.observed @ mixing, np.diag(mixing.T @ self.noise @ mixing))
        for belief in self.beliefs:
            mean[:, belief.members], variance[:, belief.members] = belief.mean, belief.variance
        unmixing = np.linalg.inv(mixing)
        return mean @ unmixing, variance @ unmixing**2

    @property
    def refined(self) -> np.ndarray:
        """The components that mostly lie among those with a learned prior."""
        members = [member for belief in self.beliefs for member in belief.members]
        return np.asarray((self.sources.rotation[:, members] ** 2).sum(axis=1) > 1 / 2)

    def innovation(self) -> tuple[Array, Array]:
        """What the priors added, off the singular vectors; and by Stein's lemma, its products with the true ones."""
        vectors = self.sources.eigenvectors
        added = np.hstack([vectors[:, :0], *(belief.innovation for belief in self.beliefs)])
        along = vectors.T @ added / len(vectors)
        return added - vectors @ along, along / np.sqrt(self.sources.overlaps)[:, None]

    def sharpened(self, echoes: Array, with_echoes: Array, rng: np.random.Generator) -> Self | None:
        """This side after hearing the echoes, or None if it is no clearer."""
        sources, whole = self.sources, np.eye(len(self.noise))
        recovered = regression_on_echoes(echoes, with_echoes, np.diag(1 - sources.overlaps))
        if recovered is None:
            return None
        projection = sources.eigenvectors * np.sqrt(sources.overlaps) + recovered
        undoing = np.linalg.inv(projection.T @ projection / len(projection))
        observed, noise = projection @ undoing, undoing - whole
        if np.min(np.diag(noise) / np.diag(self.noise)) > 1 - LEAST_PROGRESS:
            return None
        mixings = [sources.mixing[:, belief.members] for belief in self.beliefs]
        beliefs = [
            relearn(belief, observed @ mixing, mixing.T @ noise @ mixing, rng)
            for belief, mixing in zip(self.beliefs, mixings, strict=True)
        ]
        # Observations that really are clearer show the priors more plainly.
        if sum(belief.evidence for belief in beliefs) < sum(belief.evidence for belief in self.beliefs):
            return None
        clearer = replace(self, observed=observed, noise=noise, beliefs=tuple(beliefs))
        return clearer if beliefs else clearer.with_priors(rng)

    def _looks_gaussian(self) -> bool:
        rows = self.sizes.usual()[0]
        values = self.observed[rows].T / self.sizes.sizes[rows]
        squares = values * values
        second = squares.mean(axis=1)
        skewness = np.vecdot(squares, values) / len(rows) / second**1.5
        kurtosis = np.vecdot(squares, squares) / len(rows) / second**2 - 3
        return bool(np.maximum(skewness**2 / 6, kurtosis**2 / 24).max() * len(rows) < _ERRORS**2)


def refined(table: Scaled, found: Triplets, sides: list[Side], rng: np.random.Generator) -> list[Side]:
    """Learn each side's priors, and pass messages between the two until neither gains.

    A side with next to none of the error is left as it is.
    """
    log.info("Learning the components' priors")
    errors, idle = (1 - found.overlaps) @ found.strengths**2, 0
    shares = errors / (errors.sum() or 1.0)
    sides = [
        side.with_priors(rng) if share > LEAST_PROGRESS else side for side, share in zip(sides, shares, strict=True)
    ]
    leaks = any((1 - found.overlaps[axis, side.refined] > LEAST_PROGRESS).any() for axis, side in enumerate(sides))
    for step in range(2 * _MOST_ROUNDS * leaks):
        axis = step % 2
        clearer = sides[axis].sharpened(*_echoes(table, found, sides, axis), rng)
        sides[axis], idle = clearer or sides[axis], 0 if clearer else idle + 1
        if idle == 2:
            break
    return sides


def _echoes(table: Scaled, found: Triplets, sides: list[Side], axis: int) -> tuple[Array, Array]:
    """A·f for the other side's innovation f, and (AAᵀ − μ)·g for this side's; and their inner products with the truth.

    With μ the noise's mean eigenvalue on this side, uᵀAv = θ and uᵀ(AAᵀ − μ)u = θ². What the outlier itself does not
    hold of those lies in the bulk.
    """
    (other, with_other), (own, with_own) = sides[1 - axis].innovation(), sides[axis].innovation()
    lines, length = len(own), len(other)
    mean = found.level * (length - found.rank)
    back = table.kept_product(1 - axis, own) if own.size else other[:, :0]
    echoes = table.kept_product(axis, np.hstack([other, back]))
    echoes[:, other.shape[1] :] -= mean * own
    across = found.strengths - np.sqrt(found.eigenvalues * found.overlaps.prod(axis=0))
    around = found.strengths**2 - found.overlaps[axis] * (found.eigenvalues - mean)
    with_echoes = np.vstack([with_other.T * across * np.sqrt(length / lines), with_own.T * around])
    sizes = np.sqrt(np.mean(echoes**2, axis=0)) + np.finfo(float).tiny
    return echoes / sizes, with_echoes / sizes[:, None]
