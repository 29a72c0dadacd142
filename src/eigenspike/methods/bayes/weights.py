"""The posterior mean's weights, from Y's eigenvalues alone."""

from numbers import Integral

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.laws.base import require_number
from eigenspike.methods.bayes.contour import rank_one_weights
from eigenspike.methods.bayes.sampler import PosteriorWeights, sampled_weights
from eigenspike.model import Model

TOLERANCE = 0.005


def posterior_weights(
    eigenvalues: Array,
    assumed: Model,
    rng: np.random.Generator,
    tolerance: float = TOLERANCE,
    sweeps: int | None = None,
) -> PosteriorWeights:
    """The weight on the eigenvector of each of Y's eigenvalues, which may come in any order.

    Above rank one, sampling goes on until the Monte Carlo error is within `tolerance` of the size of a posterior draw,
    or each chain has made `sweeps` sweeps: by default 4,096, or more for a small matrix.
    """
    sweeps = checked_sweeps(tolerance, sweeps, len(eigenvalues))
    if assumed.rank == 1:
        return PosteriorWeights(rank_one_weights(eigenvalues, assumed), 0.0, True, {})
    return sampled_weights(eigenvalues, assumed, rng, tolerance, sweeps)


def checked_sweeps(tolerance: float, sweeps: int | None, rows: int) -> int:
    """The most sweeps that a chain may make, if the sampler's options are valid."""
    require_number(tolerance, "The tolerance", lambda t: t > 0, "a small positive fraction, such as 0.005")
    if sweeps is not None and (not isinstance(sweeps, Integral) or sweeps < 4):
        raise ValueError(f"sweeps is {sweeps!r}. Pass a whole number, at least 4.")
    return sweeps or max(4096, 2**22 // rows)


def components_first(eigenvalues: Array, assumed: Model) -> Indices:
    """An order of the eigenvalues that starts with the one that each assumed component gets."""
    falling = np.argsort(-eigenvalues)
    top = sum(power >= 0 for power in assumed.powers)
    bottom = len(falling) - (assumed.rank - top)
    return np.concatenate([falling[:top], falling[bottom:], falling[top:bottom]])
