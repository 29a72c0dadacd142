"""The observed matrix in a basis where it is cheap.

The noise is rotationally invariant, so Y = O·Y′·Oᵀ for a simple Y′ and a rotation O that is uniformly random but for
carrying the signal to its place. An estimator that commutes with rotations has the same error on Y′ as on Y.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np

from eigenspike.arrays import Array
from eigenspike.laws.inversion import Complex


class Resolvent(NamedTuple):
    """What the posterior needs of (s − Y)⁻¹, with an entry for each point s."""

    log_determinant: Complex  # Σ log(s − γᵢ), by principal logarithms
    trace: Complex  # Σ 1/(s − γᵢ)
    square_trace: Complex  # Σ 1/(s − γᵢ)²
    on_frame: Complex  # points × r × r: the resolvent between the frame's columns


class Reduced(ABC):
    """Noise plus frame·core·frameᵀ, for an orthonormal n × r frame, as an operator that knows its own spectrum."""

    @property
    @abstractmethod
    def frame(self) -> Array: ...

    @property
    @abstractmethod
    def n(self) -> int: ...

    @abstractmethod
    def __matmul__(self, block: Array, /) -> Array: ...

    @abstractmethod
    def __neg__(self) -> Self: ...

    @abstractmethod
    def top_eigenpairs(self, count: int) -> tuple[Array, Array]:
        """The largest eigenvalues, falling, and their eigenvectors as columns."""

    @abstractmethod
    def resolvent(self, points: Complex) -> Resolvent:
        """At points on or above the real axis, and right of the spectrum if on it."""

    def extreme_eigenpairs(self, top: int, bottom: int) -> tuple[Array, Array]:
        """The top eigenpairs falling, then the bottom ones rising."""
        if not bottom:
            return self.top_eigenpairs(top)
        (above, upper), (below, lower) = self.top_eigenpairs(top), (-self).top_eigenpairs(bottom)
        return np.concatenate([above, -below]), np.hstack([upper, lower])


def just_above_axis(points: Complex) -> Complex:
    """Real points, lifted by far less than rounding, so that each logarithm knows its branch."""
    return np.asarray(points + 1e-40j * (np.abs(points) + 1))
