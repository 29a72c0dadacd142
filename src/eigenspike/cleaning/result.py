"""What cleaning gives, whatever the kind of noise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from eigenspike.cleaning.terms import Matrix


@dataclass(frozen=True, eq=False)
class Cleaning:
    """The blend's held-out error, which costs little at any size, and the blend, which is built when it is needed."""

    error: float  # its squared distance to a replicate as noisy as the input, off the diagonal, over the input's
    build: Callable[[], Matrix]

    @cached_property
    def matrix(self) -> Matrix:
        return self.build()
