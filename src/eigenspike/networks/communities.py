"""A network's communities: a group for each component, polished on the edges, and joined where they belong together."""

import numpy as np
from scipy.special import gammainc

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.networks.blocks import Blocks, propagate
from eigenspike.networks.edges import Adjacency, Network, among, ratio, with_weights
from eigenspike.networks.kmeans import by_size, directions, kmeans, membership

# A connected part that holds less than this share of every component is one that they do not reach.
_UNREACHED = 1e-3
_FALSE_JOIN = 0.01
# Each try has this many times as many blocks, and is kept if it is e³ = 20 times as likely.
_GROWTH, STRONG_EVIDENCE = 1.25, 3.0


def communities(
    network: Network, points: Array, strengths: Array, count: int | None, rng: np.random.Generator
) -> Indices:
    """A group for each node, from its embedding. A node that no component reaches goes to the largest."""
    if count is None:  # Components from the noise, which make up a rank that was asked for, show no groups.
        points, strengths = points[:, strengths != 0], strengths[strengths != 0]
    if (strengths < 0).any() and not network.signed and network.bipartite:
        # Each component has a mirror image, which only tells the sides apart.
        points = points[:, strengths >= 0]
    groups, inside = np.zeros(network.n, np.intp), reached(network, points)
    if inside.any():
        groups[inside] = by_size(_partition(network, inside, points, count, rng))
    return groups


def reached(network: Network, points: Array) -> Mask:
    squares = points**2
    shares = membership(network.parts).T @ squares > _UNREACHED * squares.sum(axis=0)
    return np.asarray(shares.any(axis=1)[network.parts] & (network.degrees > 0))


def block_model(network: Network, inside: Mask, points: Array, rng: np.random.Generator) -> Blocks:
    """A block for each component, for the nodes `inside`."""
    return _polished(network, inside, kmeans(directions(points[inside]), points.shape[1], rng))


def grown(network: Network, inside: Mask, points: Array, blocks: Blocks, rng: np.random.Generator) -> Blocks:
    """More blocks, for as long as the evidence rises.

    There can be more groups than components: the smallest lie below the threshold until the others are known, and
    signs can cancel the component of the degrees, as between two equal factions.
    """
    rows = directions(points[inside])
    while not np.isnan(blocks.evidence):
        more = _polished(network, inside, kmeans(rows, int(np.ceil(blocks.count * _GROWTH)), rng))
        if not (more.evidence > blocks.evidence + STRONG_EVIDENCE and more.count > blocks.count):
            break
        blocks = more
    return blocks


def _partition(network: Network, inside: Mask, points: Array, count: int | None, rng: np.random.Generator) -> Indices:
    if count is not None:
        start = kmeans(directions(points[inside]), count, rng)
        groups = _polished(network, inside, start).groups
        return groups if len(np.unique(groups)) == count else start
    if points.shape[1] == 1 and not network.signed:
        return np.zeros(inside.sum(), np.intp)
    blocks = block_model(network, inside, points, rng)
    if network.signed:
        return grown(network, inside, points, blocks, rng).groups
    graph = among(network.tamed, inside)
    groups = by_size(blocks.groups)
    if _joined(graph, groups).max() == groups.max():
        groups = by_size(grown(network, inside, points, blocks, rng).groups)
    while (joined := _joined(graph, groups)).max() < groups.max():
        groups = by_size(_polished(network, inside, joined).groups)
    return groups


def _polished(network: Network, inside: Mask, start: Indices) -> Blocks:
    return propagate(among(network.tamed, inside), among(network.adjacency, inside).data, by_size(start))


def _joined(graph: Adjacency, groups: Indices) -> Indices:
    """Join groups that share more edges than their degrees explain, by the largest gain in modularity first.

    The excess must be significant. Modularity alone would join any two small groups that share an edge by chance.
    """
    members = membership(groups)
    counts = with_weights(graph, graph.data * graph.data.sum() / (graph.data @ graph.data))
    edges, names = (members.T @ counts @ members).toarray(), np.arange(members.shape[1])
    level = _FALSE_JOIN / (len(names) * max(len(names) - 1, 1) / 2)
    while True:
        volumes = edges.sum(axis=1)
        expected = np.outer(volumes, volumes) / volumes.sum()
        # Groups that avoid themselves, such as the two sides of a market, share edges without belonging together.
        first, second = np.nonzero(np.triu(edges > expected, 1))
        shared, excess = edges[first, second], edges - expected
        within = edges.diagonal()[first] / 2 + edges.diagonal()[second] / 2 + shared
        cohesive = _exceeds(within, (volumes[first] + volumes[second]) ** 2 / volumes.sum() / 2, level)
        mixing = min(ratio(volumes.sum() - edges.trace(), volumes.sum() - expected.trace()), 1)
        gains = excess[first, second] * cohesive * _exceeds(shared, mixing * expected[first, second], level)
        if not gains.any():
            return by_size(names[groups])
        kept, gone = first[gains.argmax()], second[gains.argmax()]
        edges[kept] += edges[gone]
        edges[:, kept] += edges[:, gone]
        edges[gone] = edges[:, gone] = 0
        names[names == gone] = kept


def _exceeds(counts: Array, means: Array, level: float) -> Mask:
    """Whether Poisson counts with these means would be as large with a chance below `level`."""
    return np.asarray(gammainc(counts, means) < level)
