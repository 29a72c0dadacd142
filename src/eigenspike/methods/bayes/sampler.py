"""The posterior mean above rank one: independent Gibbs chains, run until they agree."""

import logging
from collections.abc import Callable
from math import sqrt
from typing import NamedTuple, Protocol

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


class Chain(Protocol):
    @property
    def size(self) -> float:
        """The norm of the current draw of X."""

    def advance(self, trace: Array) -> Array:
        """Make a sweep for each entry of `trace`, put its log-likelihood per row there, and sum the sweeps' weights."""


class _Chain:
    """A frame of components in Y's eigenbasis, and their squared radii. It starts from the prior."""

    def __init__(self, falling: Array, assumed: Model, rng: np.random.Generator) -> None:
        deviation, n = sqrt(assumed.noise.variance), len(falling)
        self.spectrum = (falling - assumed.noise.mean) / deviation
        self.strengths, self.powers = assumed.strengths / deviation, np.array(assumed.powers)
        self.gaussian, self.rng = isinstance(assumed.prior, Gaussian), rng
        self.frame, self.radii = np.ascontiguousarray(Spherical().sample(n, assumed.rank, rng)), np.ones(assumed.rank)
        self.turns = hub_schedule(n, self.powers, rng)

    @property
    def size(self) -> float:
        return float(np.linalg.norm(self.powers * self.radii))

    def advance(self, trace: Array) -> Array:
        from eigenspike.methods.bayes.gibbs import run_sweeps

        weights = np.zeros(len(self.spectrum))
        model = self.spectrum, self.strengths, self.powers, self.gaussian, self.turns
        run_sweeps(self.frame, self.radii, *model, self.rng, weights, trace)
        return weights


def hub_schedule(n: int, powers: Array, rng: np.random.Generator) -> Indices:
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
    """The weights of a symmetric matrix's posterior mean, for eigenvalues in any order."""
    order = np.argsort(-eigenvalues)
    falling = run_chains(lambda: _Chain(eigenvalues[order], assumed, rng), len(order), tolerance, sweeps)
    return falling._replace(weights=falling.weights[np.argsort(order)])


def run_chains(start: Callable[[], Chain], rows: int, tolerance: float, sweeps: int) -> PosteriorWeights:
    """Double the chains' length until the means of their halves agree. That spread also gives the error."""
    chains = [start() for _ in range(_CHAINS)]

    def advance(length: int) -> tuple[Array, Array]:
        # Compiled code cannot be interrupted, so it is entered for a fraction of a second at a time.
        traces, parts = np.empty((_CHAINS, length)), 1 + length * rows // 2**21
        pairs = zip(chains, traces, strict=True)
        sums = [sum(map(chain.advance, np.array_split(trace, parts))) for chain, trace in pairs]
        return np.array(sums) / length, traces

    length = min(max(32, _LEAST_ROWS // rows), sweeps // 2)
    advance(max(_BURN_IN, length // 2))
    earlier, trace = advance(length)
    while True:
        later, more = advance(length)
        halves, trace = np.concatenate([earlier, later]), np.concatenate([trace, more], axis=1)
        error = sqrt(halves.var(axis=0, ddof=1).sum() / len(halves))
        size = float(np.mean([chain.size for chain in chains]))
        converged = error <= tolerance * size and _halves_agree(trace)
        if converged or 4 * length > sweeps:
            break
        earlier, length = (earlier + later) / 2, 2 * length
        logging.getLogger("eigenspike").info("Sampling the posterior: %d sweeps so far", length)
    return PosteriorWeights(halves.mean(axis=0), error, converged, {"log_likelihood": trace.T})


def _halves_agree(trace: Array) -> bool:
    """Split R̂: whether the chains' halves differ by little beside the spread within them, or by rounding only."""
    halves = trace.reshape(2 * len(trace), -1)
    within = halves.var(axis=1, ddof=1).mean() + (1e-12 * np.abs(halves).max()) ** 2
    return bool(halves.mean(axis=1).var(ddof=1) <= (_MOST_R_HAT**2 - 1) * within)
