"""The entries that are hidden from the fit: missing ones, wild ones, and a diagonal that cannot be trusted.

The fit sees P + W∘(Y − P), where P is a pilot fit and the weight W is 0 for a hidden entry. That has the signal X, and
the imprint (1 − W)∘(P − X) of the pilot's error.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.linalg.operator import LowRank, Operator
from eigenspike.linalg.rows import row_slices
from eigenspike.linalg.scaled import balance
from eigenspike.linalg.stored import Dense, Stored

MOST_MISSING = 0.9
# A pattern whose second eigenvalue is this share of its first lets an error survive a refit at half its size or more.
_WEAKLY_JOINED = 0.5


def no_pairs() -> Indices:
    return np.zeros((2, 0), np.intp)


def joined(first: Indices, second: Indices) -> Indices:
    return np.unique(np.hstack([first, second]), axis=1)


def unshared(first: Indices, second: Indices) -> Indices:
    """The pairs that are in just one of two lists."""
    pairs, counts = np.unique(np.hstack([first, second]), axis=1, return_counts=True)
    return pairs[:, counts == 1]


@dataclass(frozen=True, eq=False)
class EntryMask:
    reach: Array  # W is rᵢrⱼ for an entry that is seen, so that each row's weights average 1
    observed: Mask | None = None  # False on the diagonal; None if nothing off it is missing
    hides_diagonal: bool = False
    wild: Indices = field(default_factory=no_pairs)  # rows and columns, with row > column

    @classmethod
    def of(cls, n: int, observed: Mask | None, hides_diagonal: bool) -> Self:
        if observed is None or (observed | np.eye(n, dtype=bool)).all():
            return cls(np.ones(n), None, hides_diagonal)
        seen = observed & ~np.eye(n, dtype=bool)
        counts = seen.sum(axis=1)
        if (share := (counts.mean() + 1) / n) < 1 - MOST_MISSING:
            raise ValueError(
                f"{1 - share:.0%} of the entries are missing, and the limit is {MOST_MISSING:.0%}. "
                "Drop the emptiest rows."
            )
        return cls(balance(Dense(seen), counts + 1.0, floor=1 / n) * np.sqrt(n), seen, True)

    @property
    def n(self) -> int:
        return len(self.reach)

    @property
    def evening(self) -> Array:
        """The scaling under which rows with more gaps have no more noise."""
        return np.asarray(np.sqrt(np.median(self.reach) / self.reach)) if self.observed is not None else self.reach

    @cached_property
    def both_ways(self) -> Indices:
        """Each wild entry and its mirror image."""
        return np.hstack([self.wild, self.wild[::-1]])

    def weigh(self, block: Array, rows: Indices) -> Array:
        """Multiply some rows in place by their weights for gaps, and clear their diagonal."""
        if self.observed is not None:
            block *= self.observed[rows]
            block *= self.reach[rows, None]
            block *= self.reach
        block[np.arange(len(rows)), rows] = 0
        return block

    def imprint(self, left: Array, right: Array, block: Array, diagonal: bool = True) -> Array:
        """((1 − W)∘(left·rightᵀ))·block, with or without the diagonal's part."""
        own = np.vecdot(left, right)[:, None] * block
        image = own * (diagonal and self.hides_diagonal)
        if self.observed is not None:
            image += left @ (right.T @ block) - own
            reached = self.reach[:, None] * block
            for part in row_slices(self.n, entries=2**17):
                image[part] -= self.reach[part, None] * ((left[part] @ right.T * self.observed[part]) @ reached)
        rows, columns = self.both_ways
        values = np.vecdot(left[rows], right[columns]) * self.reach[rows] * self.reach[columns]
        np.add.at(image, rows, values[:, None] * block[columns])
        return np.asarray(image)

    def imprint_norm(self, error: LowRank) -> float:
        """The spectral norm of the imprint of an error in the pilot, to within a fifth or so."""
        on_diagonal = float(np.abs(error.diagonal()).max()) * self.hides_diagonal
        if not len(error.weights) or (self.observed is None and not self.wild.size):
            return on_diagonal
        left = error.vectors * error.weights
        block, size = np.random.default_rng(0).standard_normal((self.n, 2)), 0.0
        for _ in range(4):
            block = self.imprint(left, error.vectors, block / np.linalg.norm(block))
            if not (size := float(np.linalg.norm(block))):
                break
        return max(size, on_diagonal)

    @property
    def hides_signal(self) -> bool:
        """Whether the observed entries nearly fall into parts, as with two cohorts that share few rows, or a band."""
        constant = LowRank(np.ones((self.n, 1)), np.array([1 / self.n]))
        return self.observed is not None and self.imprint_norm(constant) > _WEAKLY_JOINED


@dataclass(frozen=True, eq=False)
class Visible:
    """W∘Y, without its diagonal, for a matrix that holds 0 in its gaps."""

    matrix: Operator
    mask: EntryMask
    diagonal: Array
    wild_values: Array

    @classmethod
    def of(cls, matrix: Stored, product: Operator, mask: EntryMask) -> Self:
        return cls(product, mask, matrix.diagonal(), matrix.entries(*mask.both_ways))

    @property
    def n(self) -> int:
        return self.mask.n

    def __matmul__(self, vector: Array, /) -> Array:
        reached, (rows, columns) = self.mask.reach * vector, self.mask.both_ways
        hidden = self.diagonal * reached + np.bincount(rows, self.wild_values * reached[columns], self.n)
        return np.asarray(self.mask.reach * (self.matrix @ reached - hidden))
