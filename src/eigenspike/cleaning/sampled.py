"""A correlation whose samples are not at hand."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.cleaning import noise_level
from eigenspike.cleaning.correlations import Candidates, candidates_of
from eigenspike.cleaning.factors import NULL
from eigenspike.cleaning.splits import compressed, split_covariance
from eigenspike.cleaning.terms import Matrix, dense
from eigenspike.cleaning.weighing import (
    MOST_SAMPLES,
    Weighing,
    blended,
    made_safe,
    unit_diagonal,
    variables_to_weigh,
    weigh,
)


@dataclass(frozen=True, eq=False)
class Sampled:
    """A correlation, and the nearest that a complete table of some number of samples could have given."""

    given: Array  # positive semidefinite
    root: Array  # rootᵀ·root is that nearest one
    samples: int
    singular: bool  # whether too few samples have plainly left it so

    @classmethod
    def of(cls, correlation: Array, samples: float | None, repaired: bool = False) -> Self:
        """The number of samples is estimated if it is not given."""
        n, (values, vectors) = len(correlation), np.linalg.eigh(correlation)
        # Errors in the entries spread the zero eigenvalues as far upward as downward.
        rank = max(min(int(np.sum(values > n * NULL / 100)), n - 2 * int(np.sum(values < -NULL))), 1)
        if values[0] < -NULL:
            correlation = unit_diagonal((vectors * np.maximum(values, 0)) @ vectors.T)
        if values[0] < -NULL and not repaired:
            # Rounding leaves a gap between the zeros and the rest. With none, the errors are of some other kind.
            rank = max(int(np.sum(values > -3 * values[0])), 1)
            repaired = values[-rank] < -10 * values[0]
        # With samples to spare, a zero comes from a dependence among the variables, such as a kinship's centring.
        regular = np.maximum(values, values[-rank])
        if samples is None:
            samples = _count_samples(correlation, regular, vectors, rank, repaired)
        count = max(round(min(samples, MOST_SAMPLES)), 2)
        kept = n if count >= n else min(count, rank)
        root = (vectors[:, -kept:] * np.sqrt(regular[-kept:])).T
        root /= np.maximum(np.linalg.norm(root, axis=0), NULL)
        return cls(correlation, root, count if count >= n else max(kept, 2), kept < 0.9 * n and not repaired)

    def weigh(self, rng: np.random.Generator, adapt: Callable[[Candidates], Candidates] | None = None) -> Weighing:
        root = self.root[:, variables_to_weigh(len(self.given), rng)]
        splits = split_covariance(compressed(root), self.samples, rng)
        return weigh(splits, lambda rows, count, _: np.maximum(np.sum(rows**2, axis=0), NULL) / count, rng, adapt)

    def cleaned(
        self, weights: Array, wild: Indices, adapt: Callable[[Candidates], Candidates] | None = None
    ) -> tuple[Array, Array]:
        """The blend, and the share of each variance that its factors leave."""
        source = Matrix(len(self.given), dense(self.given))
        candidates = candidates_of(unit_diagonal(self.root.T @ self.root), source.term, self.samples)
        candidates = adapt(candidates) if adapt else candidates
        return made_safe(blended(candidates, weights).to_dense(), source, self.samples, wild), candidates.residuals


def _count_samples(correlation: Array, regular: Array, vectors: Array, rank: int, repaired: bool) -> float:
    """Each estimate errs low, so the highest is taken. Few samples show in the rank."""
    n = len(correlation)
    if repaired:  # Its errors have been seen, and its small eigenvalues are among them.
        return noise_level.samples_from_residuals(correlation, rank)
    if 2 * rank <= n:
        return rank
    seeming = noise_level.samples_from_spectrum(regular, vectors)
    left = noise_level.samples_from_residuals(correlation, seeming if rank == n else rank)
    if rank == n or max(seeming * (n - rank <= 1 + n // 20), left) > 2 * n:
        return noise_level.beyond_doubt(max(seeming, left), n)
    return rank
