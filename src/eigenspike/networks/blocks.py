"""The degree-corrected block model, fitted by belief propagation (Decelle, Krzakala, Moore and Zdeborová 2011).

Nodes i and j of groups r and s share edges at the rate dᵢ·dⱼ·Ω[r, s]/Σd. A tamed weight counts as so many edges.
Positive and negative edges are two layers, each with degrees d and affinities Ω of its own.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from eigenspike.arrays import Array, Indices
from eigenspike.networks.edges import Adjacency, ratio, with_weights
from eigenspike.networks.kmeans import by_size, membership

# Messages are kept up to this many, one for each end of an edge and each group. Beyond it a node sends its belief.
MOST_MESSAGES = 2e7
# Sweeps stop once beliefs move this little, or have sent about so many messages in all.
_SETTLED, _WORK, _FEWEST_SWEEPS, _MOST_SWEEPS = 1e-3, 4e7, 5, 60
# Nodes take turns in batches. All at once, they would crowd into whichever group is lightest, and back again.
_BATCHES = 8
# The prior lets like affinities differ by at least this relative variance, so that they can part if they should.
_LEAST_SCATTER = 1e-3
# The start gives each node this much doubt about its group.
_DOUBT = 0.2


@dataclass(frozen=True, eq=False)
class Blocks:
    beliefs: Array  # nodes × groups: the chance of each
    flows: Array  # groups × groups: the input's total weight between them, counted from both ends
    evidence: float  # the log-likelihood over that from degrees alone, less what its parameters gain by chance; or NaN

    @property
    def count(self) -> int:
        return int(self.beliefs.shape[1])

    @property
    def groups(self) -> Indices:
        return np.asarray(self.beliefs.argmax(axis=1))


def propagate(tamed: Adjacency, weights: Array, start: Indices) -> Blocks:
    """Improve a partition, and learn the affinities with it. Every node has an edge; `weights` are the input's."""
    count = int(start.max()) + 1
    # In this unit the weights' variance equals their mean, as that of counts does.
    sizes = np.abs(tamed.data) * np.abs(tamed.data).sum() / (tamed.data @ tamed.data)
    layers = [with_weights(tamed, sizes * side) for side in (tamed.data > 0, tamed.data < 0) if side.any()]
    beliefs = (1 - _DOUBT) * membership(start).toarray() + _DOUBT / count
    if tamed.nnz * count > MOST_MESSAGES:
        return _without_messages(layers, with_weights(tamed, weights), beliefs)
    blocks = _Messages(layers, beliefs).settle(weights)
    joined = len(np.unique(blocks.groups))
    if joined == 1 < count:  # The edges hardly support groups at all, so they cannot improve on the start.
        return Blocks(beliefs, beliefs.T @ (with_weights(tamed, weights) @ beliefs), np.nan)
    # A group that nobody joined would still be charged for.
    return blocks if joined == count else propagate(tamed, weights, by_size(blocks.groups))


def _affinities(edges: Array, volumes: Array) -> tuple[Array, float]:
    """Ω of one layer, from the edges between groups and the groups' total degrees; and its degrees of freedom.

    Affinities within groups share one gamma prior, and those between groups another, each fitted by its moments.
    """
    expected, inside = np.outer(volumes, volumes) / volumes.sum(), np.eye(len(volumes), dtype=bool)
    affinities, freedom = np.empty_like(expected), 0.0
    for like, ends in ((inside, 2), (~inside, 1)):
        seen, exposure = edges[like] / ends, expected[like] / ends
        average = (seen.sum() + 1) / (exposure.sum() + 1)
        mean = average * exposure
        excess = ratio(np.sum(ratio((seen - mean) ** 2, mean) - (mean > 0)), mean.sum())
        shape = 1 / np.clip(excess, _LEAST_SCATTER, 1)
        affinities[like] = average * (seen + shape) / (mean + shape)
        freedom += 1 + np.sum(mean / (mean + shape)) * ends / 2
    return affinities, freedom


def _fields(degrees: Array, affinities: Array, volumes: Array, sizes: Array) -> Array:
    """groups × nodes: a group's log prior, less the edges that a node would expect in it. `degrees` is by layer."""
    expected = (affinities @ volumes[..., None])[..., 0] / volumes.sum(axis=1, keepdims=True)
    return np.asarray(np.log((sizes + 1) / np.sum(sizes + 1))[:, None] - expected.T @ degrees)


def _batches(n: int) -> list[tuple[int, int]]:
    return list(pairwise(np.unique(np.linspace(0, n, _BATCHES + 1).astype(int)).tolist()))


def _without_messages(layers: list[Adjacency], adjacency: Adjacency, beliefs: Array) -> Blocks:
    """A node then hears an echo of itself, which builds up in a sparse graph. So there are few sweeps."""
    degrees = np.array([layer.sum(axis=1) for layer in layers])
    for _ in range(_FEWEST_SWEEPS):
        edges = [beliefs.T @ (layer @ beliefs) for layer in layers]
        affinities = np.array([each for each, _ in map(_affinities, edges, degrees @ beliefs)])
        votes = np.log(beliefs @ affinities)
        for start, stop in _batches(len(beliefs)):
            fields = _fields(degrees[:, start:stop], affinities, degrees @ beliefs, beliefs.sum(axis=0)).T
            fields += sum(layer[start:stop] @ vote for layer, vote in zip(layers, votes, strict=True))
            beliefs[start:stop] = softmax(fields, axis=1)
            votes[:, start:stop] = np.log(beliefs[start:stop] @ affinities)
    return Blocks(beliefs, beliefs.T @ (adjacency @ beliefs), np.nan)


class _Messages:
    """`heard[:, e]`, for the entry e in row i and column j, is what j would believe of itself without that edge."""

    def __init__(self, layers: list[Adjacency], beliefs: Array) -> None:
        graph = layers[0]
        self.starts, self.beliefs = graph.indptr, np.array(beliefs.T, order="C")
        self.sizes: NDArray[Any] = np.array([layer.data for layer in layers], np.float32)
        self.degrees = np.array([layer.sum(axis=1) for layer in layers])
        self.reverse = np.argsort(graph.indices, kind="stable")
        self.heard = self.beliefs.astype(np.float32).take(graph.indices, axis=1)
        self.affinities: NDArray[Any] = np.ones((len(layers), len(self.beliefs), len(self.beliefs)), np.float32)

    def settle(self, weights: Array) -> Blocks:
        for _ in range(int(np.clip(_WORK / self.heard.size, _FEWEST_SWEEPS, _MOST_SWEEPS))):
            earlier, volumes = self.beliefs.copy(), self.degrees @ self.beliefs.T
            self.affinities[:], freedoms = zip(*map(_affinities, self._between(self.sizes)[0], volumes), strict=True)
            for start, stop in _batches(self.beliefs.shape[1]):
                self._update(start, stop)
            if np.abs(self.beliefs - earlier).sum(axis=0).mean() < _SETTLED:
                break
        flows, chances = self._between(weights * (self.sizes > 0))
        # Bethe's free energy: the nodes' terms count each edge twice, and each absent edge too.
        nodes = logsumexp(self._heard_by(0, self.beliefs.shape[1])[1], axis=0).sum()
        edges, volumes = np.sum(self.sizes * np.log(chances), dtype=np.float64) / 2, self.degrees @ self.beliefs.T
        expected = np.einsum("lr,lrs,ls->", volumes, self.affinities, volumes / volumes.sum(axis=1, keepdims=True))
        likelihood = nodes - edges + (expected + volumes.sum()) / 2
        return Blocks(self.beliefs.T, flows.sum(axis=0), float(likelihood - sum(freedoms) - len(self.beliefs)))

    def _between(self, weights: Array) -> tuple[Array, Array]:
        """By layer: the expected weight between each two groups, and each edge's rate over that from degrees alone."""
        said = self.heard.take(self.reverse, axis=1)
        chances = np.einsum("lre,re->le", self.affinities @ self.heard, said)
        flows = self.affinities * ((said * (weights / chances).astype(np.float32)[:, None]) @ self.heard.T)
        return (flows + flows.mT).astype(np.float64) / 2, chances

    def _heard_by(self, start: int, stop: int) -> tuple[Array, Array]:
        """For some nodes: each edge's vote for each group, and each node's log belief, but for a constant."""
        starts = self.starts[start : stop + 1]
        entries, volumes = slice(starts[0], starts[-1]), self.degrees @ self.beliefs.T
        votes = np.einsum("lre,le->re", np.log(self.affinities @ self.heard[:, entries]), self.sizes[:, entries])
        fields = _fields(self.degrees[:, start:stop], self.affinities, volumes, self.beliefs.sum(axis=1))
        return votes, fields + np.add.reduceat(votes, starts[:-1] - starts[0], axis=1)

    def _update(self, start: int, stop: int) -> None:
        starts, (votes, fields) = self.starts[start : stop + 1], self._heard_by(start, stop)
        entries = slice(starts[0], starts[-1])
        self.beliefs[:, start:stop] = softmax(fields, axis=0)
        fields = np.repeat((fields - fields.max(axis=0)).astype(np.float32), np.diff(starts), axis=1) - votes
        # Chances far below this would be subnormal in the products, which makes them many times slower.
        self.heard[:, self.reverse[entries]] = softmax(np.maximum(fields, fields.max(axis=0) - 30), axis=0)
