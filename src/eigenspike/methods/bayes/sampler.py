"""The posterior mean above rank one: independent Gibbs chains, run until they agree."""

import logging
from math import sqrt
from typing import NamedTuple

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.model import Model
from eigenspike.priors import Gaussian, Spherical

_CHAINS = 4
_BURN_IN = 24
# A small matrix is sampled for at least this many rows in all, which costs a few milliseconds.
_LEAST_ROWS = 20_000
# Gelman and Rubin's customary bound.
_MOST_R_HAT = 1.1


class PosteriorWeights(NamedTuple):
    """Weights on Y's eigenvectors, their Monte Carlo error in Euclidean norm, and how the sampling went."""

    weights: Array
    error: float
    converged: bool
    history: dict[str, Array]


class _Chain:
    """A frame of components in Y's eigenbasis, and their squared radii. It starts from the prior."""

    def __init__(self, falling: Array, assumed: Model, rng: np.random.Generator) -> None:
        deviation, n = sqrt(assumed.noise.variance), len(falling)
        self.spectrum = (falling - assumed.noise.mean) / deviation
        self.strengths, self.powers = assumed.strengths / deviation, np.array(assumed.powers)
        self.gaussian, self.rng = isinstance(assumed.prior, Gaussian), rng
        self.frame, self.radii = np.ascontiguousarray(Spherical().sample(n, assumed.rank, rng)), np.ones(assumed.rank)
        self.turns = _schedule(n, self.powers, rng)

    def run(self, sweeps: int) -> tuple[Array, Array]:
        """The mean weights over some sweeps, and the log-likelihood per row after each."""
        from eigenspike.methods.bayes.gibbs import run_sweeps

        weights, trace = np.zeros(len(self.spectrum)), np.empty(sweeps)
        model = self.spectrum, self.strengths, self.powers, self.gaussian, self.turns
        # Compiled code cannot be interrupted, so it is entered for a fraction of a second at a time.
        for part in np.array_split(trace, 1 + sweeps * self.frame.size // 10**7):
            run_sweeps(self.frame, self.radii, *model, self.rng, weights, part)
        return weights / sweeps, trace


def _schedule(n: int, powers: Array, rng: np.random.Generator) -> Indices:
    """A sweep's rotations: a row, and the first and number of the hubs, one of which it is turned against.

    The hubs are the rows at an end of the spectrum, where components condense; random pairs of rows would take of the
    order of n sweeps to move that mass. Every row has a turn. The rows nearest the hubs trade the most mass with
    them, so they have more: half as many again in all, spread evenly over the logarithm of their place.
    """
    parts = []
    for upper, count in ((True, int((powers >= 0).sum())), (False, int((powers < 0).sum()))):
        if count:
            hubs = min(count + 1, n)
            places = np.r_[np.arange(n), np.geomspace(1, n, n // 2, endpoint=False).astype(int) - 1]
            rng.shuffle(places)
            rows, first = (places, 0) if upper else (n - 1 - places, n - hubs)
            parts.append(np.column_stack(np.broadcast_arrays(rows, first, hubs)))
    return np.concatenate(parts).astype(np.intp)


def sampled_weights(
    eigenvalues: Array, assumed: Model, rng: np.random.Generator, tolerance: float, sweeps: int
) -> PosteriorWeights:
    """Double the chains' length until the means of their halves agree. That spread also gives the error."""
    order = np.argsort(-eigenvalues)
    chains = [_Chain(eigenvalues[order], assumed, rng) for _ in range(_CHAINS)]

    def advance(length: int) -> tuple[Array, Array]:
        means, traces = zip(*(chain.run(length) for chain in chains), strict=True)
        return np.array(means), np.array(traces)

    length = min(max(32, _LEAST_ROWS // len(order)), sweeps // 2)
    advance(max(_BURN_IN, length // 2))
    earlier, trace = advance(length)
    while True:
        later, more = advance(length)
        halves, trace = np.concatenate([earlier, later]), np.concatenate([trace, more], axis=1)
        error = sqrt(halves.var(axis=0, ddof=1).sum() / len(halves))
        size = float(np.mean([np.linalg.norm(chain.powers * chain.radii) for chain in chains]))
        converged = error <= tolerance * size and _halves_agree(trace)
        if converged or 4 * length > sweeps:
            break
        earlier, length = (earlier + later) / 2, 2 * length
        logging.getLogger("eigenspike").info("Sampling the posterior: %d sweeps so far", length)
    weights = np.empty(len(order))
    weights[order] = halves.mean(axis=0)
    return PosteriorWeights(weights, error, converged, {"log_likelihood": trace.T})


def _halves_agree(trace: Array) -> bool:
    """Split R̂: whether the chains' halves differ by little beside the spread within them, or by rounding only."""
    halves = trace.reshape(2 * len(trace), -1)
    within = halves.var(axis=1, ddof=1).mean() + (1e-12 * np.abs(halves).max()) ** 2
    return bool(halves.mean(axis=1).var(ddof=1) <= (_MOST_R_HAT**2 - 1) * within)
