"""The extreme eigenpair of Y that each assumed component gets."""

from functools import partial
from typing import NamedTuple

import numpy as np

from eigenspike.arrays import Array
from eigenspike.linalg.haar import Rotated
from eigenspike.linalg.lanczos import extreme_eigenpairs
from eigenspike.linalg.operator import Operator
from eigenspike.model import Model


class Eigenpairs(NamedTuple):
    """Y's eigenvalue and unit eigenvector for each assumed component."""

    values: Array
    vectors: Array


def find_eigenpairs(operator: Operator, assumed: Model, wanted: list[bool], rng: np.random.Generator) -> Eigenpairs:
    """The extreme eigenpair for each wanted component, and for the rest the noise's mean and a column of zeros."""
    if isinstance(operator, Rotated):
        values, vectors = find_eigenpairs(operator.inner, assumed, wanted, rng)
        return Eigenpairs(values, operator.haar.apply(vectors))
    above = np.array(assumed.powers) >= 0
    top, bottom = np.flatnonzero(above & wanted), np.flatnonzero(~above & wanted)[::-1]
    values, vectors = np.full(assumed.rank, assumed.noise.mean), np.zeros((operator.n, assumed.rank))
    if any(wanted):
        places = np.r_[top, bottom]
        # A matrix with structure may bring a solver of its own.
        solve = getattr(operator, "extreme_eigenpairs", None) or partial(extreme_eigenpairs, operator, rng=rng)
        values[places], vectors[:, places] = solve(len(top), len(bottom))
    return Eigenpairs(values, vectors)
