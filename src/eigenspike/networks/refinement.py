"""A network's low-rank signal as the posterior mean of a block model, if held-out edges prefer that."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array
from eigenspike.linalg.operator import LowRank
from eigenspike.networks.communities import block_model, reached
from eigenspike.networks.edges import HELD_OUT, Adjacency, Network, hold_out, ratio

# Refinement takes a second or two at this many messages: two for each edge and component.
MOST_MESSAGES = 2e6
# Fewer held-out edges than this decide by chance.
_FEWEST_HELD = 30


@dataclass(frozen=True, eq=False)
class Posterior:
    """The signal's eigenpairs, and the law of each true entry of their vectors."""

    signal: LowRank
    variances: Array  # nodes × rank
    priors: Array  # rank × blocks × (mass, mean, variance) of √n·entry


def refined(
    network: Network, spectral: LowRank, refit: Callable[[Adjacency], LowRank], rng: np.random.Generator
) -> Posterior | None:
    """The posterior, if it has the same rank, and predicts held-out edges better."""
    rank = len(spectral.weights)
    if network.signed or not 0 < network.adjacency.nnz * rank <= MOST_MESSAGES:
        return None
    rest, held = hold_out(network.adjacency, rng)
    if held.nnz < 2 * _FEWEST_HELD:
        return None
    plain = refit(rest)
    trial = block_posterior(Network(rest), plain, rng)
    if trial is None or _held_out_error(trial.signal, held) >= _held_out_error(plain, held):
        return None
    return block_posterior(network, spectral, rng)


def block_posterior(network: Network, spectral: LowRank, rng: np.random.Generator) -> Posterior | None:
    """A block for each component. A node's row is its activity times the row of its block, and both are uncertain."""
    points = spectral.vectors * np.sqrt(np.abs(spectral.weights))
    inside = reached(network, points)
    if not inside.any():
        return None
    blocks = block_model(network, inside, points, rng)
    if blocks.count != len(spectral.weights):
        return None
    beliefs = np.tile(blocks.beliefs.mean(axis=0), (network.n, 1))
    beliefs[inside] = blocks.beliefs
    activities, doubts = _activities(network, beliefs)
    loadings = beliefs * activities
    volumes = loadings[inside].sum(axis=0)
    exposures = np.outer(volumes, volumes) - loadings[inside].T @ loadings[inside]
    rates = ratio(blocks.flows, exposures)
    basis, triangle = np.linalg.qr(loadings)
    weights, turn = np.linalg.eigh(triangle @ rates @ triangle.T)
    # A node of block r and activity 1 has the entry profiles[r, k] in vector k.
    vectors, profiles = basis @ turn, np.linalg.pinv(triangle) @ turn
    squares = beliefs * (activities**2 + doubts)
    masses, means = beliefs.mean(axis=0), ratio(loadings.sum(axis=0), beliefs.sum(axis=0))
    spreads = np.maximum(ratio(squares.sum(axis=0), beliefs.sum(axis=0)) - means**2, 0)
    scaled = np.sqrt(network.n) * profiles.T
    priors = np.stack(np.broadcast_arrays(masses, means * scaled, spreads * scaled**2), axis=-1)
    # The rates are uncertain too, as counts are. An error e in each vector would cost 2e times the signal's size.
    sizes, entries = np.sum(loadings**2, axis=0), network.adjacency.data
    rate_variances = ratio(rates, exposures) * (1 + np.eye(len(rates))) * (entries @ entries) / entries.sum()
    floor = sizes @ rate_variances @ sizes / (2 * weights @ weights) * vectors**2
    return Posterior(LowRank(vectors, weights), np.maximum(squares @ profiles**2 - vectors**2, 0) + floor, priors)


def _activities(network: Network, beliefs: Array) -> tuple[Array, Array]:
    """nodes × blocks: the expected degree, were the node in that block, and its variance.

    A degree is drawn toward its block's mean by the share of the block's variance that is chance. For a gamma prior
    on a Poisson rate that is the posterior mean. A node with no edge is given 0, and all of its mean is error.
    """
    degrees, sizes = network.adjacency.sum(axis=1), beliefs.sum(axis=0)
    chance = np.maximum(network.adjacency.power(2).sum(axis=1) - degrees**2 / network.n, 0)
    means = ratio(degrees @ beliefs, sizes)
    variances, noises = ratio(degrees**2 @ beliefs, sizes) - means**2, ratio(chance @ beliefs, sizes)
    real = np.clip(ratio(variances - noises, variances), 0, 1) * (variances > 0)
    activities, linked = means + real * (degrees[:, None] - means), (network.degrees > 0)[:, None]
    return activities * linked, real * activities * ratio(noises, means) + activities**2 * ~linked


def _held_out_error(signal: LowRank, held: Adjacency) -> float:
    """The squared error off the diagonal, but for a constant. The held-out edges stand in for the truth."""
    size = signal.inner(signal) - np.sum(signal.diagonal() ** 2)
    agreement = np.sum(signal.vectors * (held @ signal.vectors), axis=0) @ signal.weights
    return float(size - 2 * (1 - HELD_OUT) / HELD_OUT * agreement)
