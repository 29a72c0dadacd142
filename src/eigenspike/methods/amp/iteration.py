"""The AMP step, and the one loop that drives it on a matrix or on the points of state evolution.

Blocks here are k × n, a row for each component, with entries of order one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from math import isfinite
from typing import NamedTuple, TypeAlias

import numpy as np

from eigenspike.arrays import Array
from eigenspike.laws import Law
from eigenspike.methods.amp.onsager import Memory
from eigenspike.theory.state_evolution import MOST_STEPS

MOST_ITERATIONS = MOST_STEPS
# An estimate has settled when a step moves it by this share of its squared norm. At any but the slowest rates of
# convergence, what is left to come then changes the mse by under 0.001.
SETTLED = 1e-6
# Bounds on an iterate's mean square, which for a right posterior mean is at most 1.
_VANISHED, _DIVERGED, OVERFLOWING = 1e-5, 1e4, 1e60


class Start(NamedTuple):
    """The first iterate. For eigenvectors, `past` is H at each eigenvalue."""

    estimate: Array
    past: Array | None = None


# From the step's number and each row's mean square and predicted noise variance, the channel's μ and σ².
Tuning: TypeAlias = Callable[[int, Array, Array], tuple[Array, Array]]
# From one row and its channel's μ and σ², the next iterate and its derivative.
Rule: TypeAlias = Callable[[Array, float, float], tuple[Array, Array]]


class Loop(ABC):
    """When an iteration stops, and what it keeps of each step. `size` is its iterate's largest mean square."""

    size: float

    def __init__(self) -> None:
        self.steps, self.converged, self.diverged = 0, False, False
        self._records: list[tuple[Array, Array, Array, float]] = []

    def loop(self, step: Callable[[], bool], iterations: int | None) -> Iterator[None]:
        """Yield after each step: that many, or without a number until they settle. Stop at zero or a failed step."""
        while self.steps < (iterations or MOST_ITERATIONS):
            before = self.size
            with np.errstate(over="ignore", invalid="ignore"):
                if not step():
                    self.converged, self.diverged = False, True
                    return
            size = self.size
            self.diverged = size > _DIVERGED
            vanished = size == 0 or (not iterations and self.steps > 1 and size < min(_VANISHED, before))
            if vanished:
                self._vanish()
                self.converged = True
            yield
            if vanished or (not iterations and (self.converged or self.diverged)):
                return

    def record(self, mu: Array, variance: Array, sizes: Array, change: float) -> None:
        """Count a step that has been taken."""
        self._records.append((mu, variance, sizes, change))
        self.steps, self.size, self.converged = self.steps + 1, float(sizes.max()), change < SETTLED

    @property
    def history(self) -> dict[str, Array]:
        """For each step: the channel that it took xᵗ for, x̂ᵗ⁺¹'s mean square, and how far the estimate moved."""
        names = ("mu", "variance", "mean_square", "change")
        return {name: np.array([record[place] for record in self._records]) for place, name in enumerate(names)}

    @abstractmethod
    def _vanish(self) -> None:
        """Set the iterate to zero."""


class Iteration(Loop):
    """xᵗ = Y·x̂ᵗ − Σᵢ Bₜᵢ x̂ⁱ and x̂ᵗ⁺¹ = rule(xᵗ), with a rule for each row. `masses` weights the entries in a mean."""

    def __init__(self, law: Law, start: Start, tuning: Tuning, rules: Sequence[Rule], masses: Array | float) -> None:
        super().__init__()
        self._tuning, self._rules, self._masses = tuning, rules, masses
        self.memory = Memory(law, start.estimate, masses, start.past)
        self.estimate, self.slopes = start.estimate, np.zeros(start.estimate.shape)
        self.mixing = np.eye(len(start.estimate))
        self._sizes = self.memory.inner_products(0, 0).diagonal().copy()
        self.size = float(self._sizes.max())

    def run(self, multiply: Callable[[Array], Array], iterations: int | None) -> Iterator[Array]:
        """Yield each new iterate."""
        for _ in self.loop(lambda: self._step(multiply(self.estimate)), iterations):
            yield self.estimate

    def _vanish(self) -> None:
        self.estimate = np.zeros_like(self.estimate)

    def _step(self, product: Array) -> bool:
        """Take one step from Y·x̂ᵗ, unless its correction cannot be summed or its result would overflow."""
        corrected, covariance = product - self.memory.echo(), self.memory.noise_covariance()
        gram = (corrected * self._masses) @ corrected.T
        if not isfinite(np.vdot(gram, covariance)) or self.memory.is_overwhelmed():
            return False
        mixing = self.mixing
        if len(gram) > 1:
            mixing = decorrelation(gram)
            corrected, gram, covariance = mixing @ corrected, mixing @ gram @ mixing.T, mixing @ covariance @ mixing.T
        mu, variance = self._tuning(self.steps, gram.diagonal(), covariance.diagonal())
        estimate, slopes = np.zeros((2, *corrected.shape))
        for row, size in enumerate(self._sizes):
            if size or not self.steps:
                estimate[row], slopes[row] = self._rules[row](corrected[row], mu[row], variance[row])
        sizes = np.vecdot(estimate * self._masses, estimate)
        if not sizes.max() < OVERFLOWING:
            return False
        self.memory.push(estimate, (slopes * self._masses).sum(axis=1)[:, None] * mixing)
        self.estimate, self.slopes, self.mixing, self._sizes = estimate, slopes, mixing, sizes
        change = relative_change(*(self.memory.inner_products(*lags) for lags in ((0, 0), (0, 1), (1, 1))))
        self.record(mu, variance, sizes, change)
        return True


def decorrelation(gram: Array) -> Array:
    """The unit lower triangle that clears each row of those above it, given their inner products.

    Rows that follow different components are orthogonal as n grows, so this costs them nothing. Without it, the
    strongest component would leak into every row and take it over.
    """
    mixing = np.eye(len(gram))
    for row in range(len(gram) - 1):
        shared = mixing @ gram @ mixing[row]
        if shared[row] > 1e-12 * gram.diagonal().max():  # a row that has all but vanished has no direction to clear
            mixing[row + 1 :] -= np.outer(shared[row + 1 :] / shared[row], mixing[row])
    return mixing


def relative_change(new: Array, across: Array, old: Array) -> float:
    """‖AAᵀ − BBᵀ‖² over the larger of ‖AAᵀ‖² and ‖BBᵀ‖², from AᵀA, AᵀB and BᵀB. Signs and rotations do not count."""
    after, shared, before = (float(np.vdot(gram, gram)) for gram in (new, across, old))
    return max(after - 2 * shared + before, 0.0) / (max(after, before) or 1.0)
