"""What cleaning gives, whatever the kind of noise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenspike.cleaning.terms import Matrix


@dataclass(frozen=True, eq=False)
class Cleaning:
    """The blend's held-out error, which costs little at any size, and the blend, which is built when it is needed."""

    error: float  # its squared distance to a replicate as noisy as the input, off the diagonal, over the input's
    build: Callable[[], Matrix]

    @cached_property
    def matrix(self) -> Matrix:
        return self.build()


def replicate_error(gain: float, noise: float) -> float:
    """A replicate is twice the noise away from the input, and at least once from anything."""
    return float(np.clip(1 - gain / (2 * noise), 0.5, 1)) if noise else 1.0
