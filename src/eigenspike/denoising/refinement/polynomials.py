"""The linear half of optimal AMP: a function of the matrix, fitted by regression on the bulk's own polynomials."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.records import Bulk

_DEGREE = 3
_DEPTH = 8
# A law on a few atoms has only so many polynomials: past them, the recurrence's coupling falls to nearly nothing.
_COLLAPSE = 0.5


@dataclass(frozen=True, eq=False)
class Recurrence:
    """x·pₗ = bₗ₋₁pₗ₋₁ + aₗpₗ + bₗpₗ₊₁, for the polynomials that are orthonormal under the noise's spectrum."""

    centres: Array  # a
    couplings: Array  # b, one fewer

    @classmethod
    def of(cls, bulk: Bulk) -> "Recurrence":
        nodes = bulk.nodes - bulk.mean
        previous, current = np.zeros(len(nodes)), np.sqrt(bulk.masses)
        centres, couplings = [0.0], [0.0]
        while len(centres) < _DEPTH:
            following = (nodes - centres[-1]) * current - couplings[-1] * previous
            coupling = float(np.linalg.norm(following))
            if coupling <= _COLLAPSE * np.sqrt(bulk.variance):
                break
            previous, current = current, following / coupling
            centres.append(float(nodes @ current**2))
            couplings.append(coupling)
        return cls(np.array(centres) + bulk.mean, np.array(couplings[1:]))

    def apply(self, multiply: Callable[[Array], Array], start: Array) -> Array:
        """p₁(Y)·start, p₂(Y)·start, … along a new second axis, given the product with Y."""
        terms = [start]
        for order, coupling in enumerate(self.couplings[:_DEGREE]):
            following = multiply(terms[-1]) - self.centres[order] * terms[-1]
            if order:
                following -= self.couplings[order - 1] * terms[-2]
            terms.append(following / coupling)
        return np.stack(terms[1:], axis=1)

    def leakage(self, strength: float, gain: float) -> Array:
        """uᵀpₗ(Y)u over the bulk, for l = 1, 2, …: how a component of that strength is spread over its eigenvectors.

        Started from u, the recurrence of Y is the noise's but for its first entries. The noise's variance along u
        is `gain` times its variance elsewhere.
        """
        mean = self.centres[0]
        spiked = np.diag(self.centres - mean) + np.diag(self.couplings, -1)
        spiked[0, 0] = strength
        spiked[1:2, 0] *= np.sqrt(gain)
        nodes, vectors = np.linalg.eigh(spiked, UPLO="L")
        inside = slice(None, -1) if strength > 0 else slice(1, None)
        values = self.apply(lambda term: (nodes[inside] + mean) * term, np.ones(len(nodes) - 1))
        return np.asarray(vectors[0, inside] ** 2 @ values)
