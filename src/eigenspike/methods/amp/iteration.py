"""The AMP step, and the one loop that drives it on a matrix or on the points of state evolution.

Blocks here are k × n, a row for each component, with entries of order one.
"""

from collections.abc import Callable, Iterator
from math import isfinite
from typing import NamedTuple, TypeAlias

import numpy as np

from eigenspike.arrays import Array
from eigenspike.laws import Law
from eigenspike.methods.amp.onsager import Memory

MOST_ITERATIONS = 100
# An estimate has settled when a step moves it by this share of its squared norm. At any but the slowest rates of
# convergence, what is left to come then changes the mse by under 0.001.
SETTLED = 1e-6
# Bounds on an iterate's mean square, which for a right posterior mean is at most 1.
_VANISHED, _DIVERGED, _OVERFLOWING = 1e-5, 1e4, 1e60


class Start(NamedTuple):
    """The first iterate. For eigenvectors, `past` is H at each eigenvalue."""

    estimate: Array
    past: Array | None = None


# From the step's number and each row's mean square and predicted noise variance, the channel's μ and σ².
Tuning: TypeAlias = Callable[[int, Array, Array], tuple[Array, Array]]
# From one row and its channel's μ and σ², the next iterate and its derivative.
Rule: TypeAlias = Callable[[Array, float, float], tuple[Array, Array]]


class Iteration:
    """xᵗ = Y·x̂ᵗ − Σᵢ Bₜᵢ x̂ⁱ and x̂ᵗ⁺¹ = rule(xᵗ). `masses` weights the entries in every mean."""

    def __init__(self, law: Law, start: Start, tuning: Tuning, rule: Rule, masses: Array | float) -> None:
        self._tuning, self._rule, self._masses = tuning, rule, masses
        self.memory = Memory(law, start.estimate, masses, start.past)
        self.estimate, self.slopes = start.estimate, np.zeros(start.estimate.shape)
        self.steps, self.converged, self.diverged = 0, False, False
        self._sizes = self.memory.inner_products(0, 0).diagonal().copy()
        self._records: list[tuple[Array, Array, Array, float]] = []

    def run(self, multiply: Callable[[Array], Array], iterations: int | None) -> Iterator[Array]:
        """Yield each new iterate: that many, or without a number until they settle. Stop at zero or a failed step."""
        while self.steps < (iterations or MOST_ITERATIONS):
            before = max(self._sizes)
            with np.errstate(over="ignore", invalid="ignore"):
                if not self._step(multiply(self.estimate)):
                    self.converged, self.diverged = False, True
                    return
            size = max(self._sizes)
            self.diverged = bool(size > _DIVERGED)
            vanished = size == 0 or (not iterations and self.steps > 1 and size < min(_VANISHED, before))
            if vanished:
                self.estimate, self.converged = np.zeros_like(self.estimate), True
            yield self.estimate
            if vanished or (not iterations and (self.converged or self.diverged)):
                return

    @property
    def history(self) -> dict[str, Array]:
        """For each step: the channel that it took xᵗ for, x̂ᵗ⁺¹'s mean square, and how far the estimate moved."""
        names = ("mu", "variance", "mean_square", "change")
        return {name: np.array([record[place] for record in self._records]) for place, name in enumerate(names)}

    def _step(self, product: Array) -> bool:
        """Take one step from Y·x̂ᵗ, unless its correction cannot be summed or its result would overflow."""
        corrected, covariance = product - self.memory.echo(), self.memory.noise_covariance()
        gram = (corrected * self._masses) @ corrected.T
        if not isfinite(np.vdot(gram, covariance)) or self.memory.is_overwhelmed():
            return False
        mixing: Array | float = 1.0
        if len(gram) > 1:
            mixing = decorrelation(gram)
            corrected, gram, covariance = mixing @ corrected, mixing @ gram @ mixing.T, mixing @ covariance @ mixing.T
        mu, variance = self._tuning(self.steps, gram.diagonal(), covariance.diagonal())
        estimate, slopes = np.zeros((2, *corrected.shape))
        for row, size in enumerate(self._sizes):
            if size or not self.steps:
                estimate[row], slopes[row] = self._rule(corrected[row], mu[row], variance[row])
        sizes = np.vecdot(estimate * self._masses, estimate)
        if not sizes.max() < _OVERFLOWING:
            return False
        self.memory.push(estimate, (slopes * self._masses).sum(axis=1)[:, None] * mixing)
        self.estimate, self.slopes, self._sizes = estimate, slopes, sizes
        self.steps += 1
        change = relative_change(*(self.memory.inner_products(*lags) for lags in ((0, 0), (0, 1), (1, 1))))
        self.converged = change < SETTLED
        self._records.append((mu, variance, sizes, change))
        return True


def decorrelation(gram: Array) -> Array:
    """The unit lower triangle that clears each row of those above it, given their inner products.

    Rows that follow different components are orthogonal as n grows, so this costs them nothing. Without it, the
    strongest component would leak into every row and take it over.
    """
    mixing = np.eye(len(gram))
    for row in range(len(gram) - 1):
        shared = mixing @ gram @ mixing[row]
        if shared[row] > 1e-12 * gram[row, row]:
            mixing[row + 1 :] -= np.outer(shared[row + 1 :] / shared[row], mixing[row])
    return mixing


def relative_change(new: Array, across: Array, old: Array) -> float:
    """‖AAᵀ − BBᵀ‖² over the larger of ‖AAᵀ‖² and ‖BBᵀ‖², from AᵀA, AᵀB and BᵀB. Signs and rotations do not count."""
    after, shared, before = (float(np.vdot(gram, gram)) for gram in (new, across, old))
    return max(after - 2 * shared + before, 0.0) / (max(after, before) or 1.0)
