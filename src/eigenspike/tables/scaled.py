"""The table that is decomposed, centred and scaled lazily, and its Gram operator on the shorter side."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.linalg.operator import Tuned
from eigenspike.tables.stores import Pair, Store

# Up to this size, forming the Gram matrix and finding every eigenvalue costs no more than Lanczos.
DENSE_GRAM = 600


@dataclass(frozen=True, eq=False)
class Scaled:
    """A = diag(scales[0])·(C − factors[0]·factors[1]ᵀ)·diag(scales[1]). A line with a scale of 0 is left out."""

    store: Store
    scales: Pair
    factors: Pair

    def product(self, axis: int, block: Array) -> Array:
        scaled = self.scales[1 - axis][:, None] * block
        product = self.store.product(axis, scaled)
        product -= np.dot(self.factors[axis], self.factors[1 - axis].T @ scaled)
        product *= self.scales[axis][:, None]
        return product

    def kept_product(self, axis: int, block: Array) -> Array:
        """The product without the lines that are left out."""
        product, kept = self.product(axis, padded(block, self.scales[1 - axis] > 0)), self.scales[axis] > 0
        return product if kept.all() else product[kept]

    @cached_property
    def squares(self) -> Pair:
        """The sum of squares of each row and of each column that is kept."""
        weights = self.scales[0] ** 2, self.scales[1] ** 2
        sums = self.store.squares(weights, self.factors)
        return (sums[0] * weights[0])[weights[0] > 0], (sums[1] * weights[1])[weights[1] > 0]


class Gram(Tuned):
    """AᵀA or AAᵀ, whichever is smaller, over the lines that are not left out."""

    def __init__(self, table: Scaled) -> None:
        sizes = [np.count_nonzero(scales) for scales in table.scales]
        self.table, self.axis = table, int(sizes[1] < sizes[0])
        self._kept = table.scales[self.axis] > 0
        self.n, self.ratio = int(sizes[self.axis]), float(min(sizes) / max(sizes))
        self._weights = table.scales[1 - self.axis] ** 2

    @property
    def threaded(self) -> bool:
        return self.table.store.threaded

    def __matmul__(self, block: Array, /) -> Array:
        table, vectors = self.table, padded(block.reshape(self.n, -1), self._kept)
        if table.store.axis == self.axis:
            images = table.product(self.axis, table.product(1 - self.axis, vectors))
        else:
            scales, own, other = (
                table.scales[self.axis][:, None],
                table.factors[self.axis],
                table.factors[1 - self.axis],
            )
            vectors = vectors * scales
            along, images = table.store.there_and_back(vectors, self._weights, np.dot(other, -own.T @ vectors))
            images = scales * (images - own @ (other.T @ along))
        return images[self._kept].reshape(block.shape)

    def to_dense(self) -> Array:
        table = self.table
        if table.store.axis == self.axis:
            return self @ np.eye(self.n)
        scales, gram = table.scales[self.axis][self._kept], table.store.gram(self._weights, table.factors)
        return gram[np.ix_(self._kept, self._kept)] * np.outer(scales, scales)


def padded(values: Array, kept: Mask) -> Array:
    """With zeros for the lines that are left out."""
    if kept.all():
        return values
    whole = np.zeros((len(kept), *values.shape[1:]))
    whole[kept] = values
    return whole
