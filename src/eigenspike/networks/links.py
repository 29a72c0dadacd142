"""The expected weight of any pair in a network, which ranks the links that are missing.

Real graphs close triangles, which no low rank can show. So the low-rank fit is mixed with short walks, in the
shares that make held-out edges most likely.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.linalg.operator import LowRank
from eigenspike.linalg.rows import runs
from eigenspike.networks.edges import HELD_OUT, Adjacency, Network, hold_out, ratio, scaled
from eigenspike.networks.walks import LENGTHS, Walks

_TERMS = 1 + len(LENGTHS)
# Shares are fitted to about this many held-out edges. Each term starts with one, so that none is ever ruled out.
_EDGES, _PAIRS_SAMPLED, _SWEEPS = 2000, 100_000, 200
# A small graph is split again, until this many ends of edges have been held out.
_FEWEST_EDGES, _MOST_SPLITS = 400, 10
_PAIRS_AT_ONCE = 2**15


@dataclass(frozen=True, eq=False)
class Links:
    """A symmetric matrix in the input's units, whose entries are worked out on request."""

    low_rank: LowRank
    walks: Walks
    shares: Array  # of the low-rank fit, and of each length of walk
    ceiling: float  # the one weight of an unweighted graph, or infinity

    @property
    def n(self) -> int:
        return self.low_rank.n

    def terms(self, rows: Indices, columns: Indices) -> Array:
        """terms × pairs. Over all pairs, each sums to about the graph's total weight."""
        return np.vstack([np.maximum(_entries(self.low_rank, rows, columns), 0), self.walks.entries(rows, columns)])

    def entries(self, rows: Indices, columns: Indices) -> Array:
        return np.minimum(self.shares @ self.terms(rows, columns), self.ceiling)

    def rows(self, start: int, stop: int) -> Array:
        block = self.shares[0] * np.maximum(_rows(self.low_rank, start, stop), 0)
        for share, walks in zip(self.shares[1:], self.walks.columns(np.arange(start, stop)), strict=True):
            block += share * walks.T
        return np.asarray(np.minimum(block, self.ceiling))


@dataclass(frozen=True, eq=False)
class SignedLinks:
    """Held-out edges cannot weigh terms of either sign by their likelihood, so the low-rank fit stands alone."""

    low_rank: LowRank

    def entries(self, rows: Indices, columns: Indices) -> Array:
        return _entries(self.low_rank, rows, columns)

    def rows(self, start: int, stop: int) -> Array:
        return _rows(self.low_rank, start, stop)


def link_model(
    network: Network, low_rank: LowRank, refit: Callable[[Adjacency], LowRank], rng: np.random.Generator
) -> Links | SignedLinks:
    """A network's links, given its low-rank fit and the means to fit a part of its edges alike."""
    if network.signed:
        return SignedLinks(low_rank)
    graph, even = scaled(network.tamed, network.levels * np.sqrt(network.unit)), np.full(_TERMS, 1 / _TERMS)
    repeats = int(np.clip(_FEWEST_EDGES / (HELD_OUT * graph.nnz), 1, _MOST_SPLITS))
    trials = [
        _trial(Links(refit(rest), Walks(rest), even, np.inf), held / network.unit, rng)
        for rest, held in (hold_out(graph, rng) for _ in range(repeats))
        if rest.nnz and held.nnz
    ]
    shares = _shares(*map(np.hstack, zip(*trials, strict=True))) if trials else even
    return Links(low_rank, Walks(graph), shares, network.unit if network.unweighted else np.inf)


def _trial(links: Links, held: Adjacency, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """For some nodes: the terms at their held-out edges, those edges' weights, and the terms' exposures."""
    sources = rng.permutation(links.n)[: int(np.ceil(links.n * _EDGES / held.nnz))]
    edges = held[sources].tocoo()
    return links.terms(sources[edges.row], edges.col), edges.data, _exposures(links, sources, rng)[:, None]


def _shares(terms: Array, weights: Array, exposures: Array) -> Array:
    """Poisson regression of the weights on the terms, by expectation and maximisation."""
    shares = 1 / exposures.sum(axis=1)
    for _ in range(_SWEEPS):
        shares = (shares * (terms @ ratio(weights, shares @ terms)) + 1) / exposures.sum(axis=1)
    return np.asarray(shares / shares.sum())


def _exposures(links: Links, sources: Indices, rng: np.random.Generator) -> Array:
    """Each term's sum over the pairs of these nodes that could have been held out: neither loops nor other edges."""
    anywhere = rng.choice(sources, _PAIRS_SAMPLED), rng.integers(links.n, size=_PAIRS_SAMPLED)
    of_low_rank = np.maximum(_entries(links.low_rank, *anywhere), 0).mean() * len(sources) * links.n
    totals, edges = (
        np.append(of_low_rank, links.walks.totals()[:, sources].sum(axis=1)),
        links.walks.graph[sources].tocoo(),
    )
    rows, columns = np.append(sources[edges.row], sources), np.append(edges.col, sources)
    some = rng.permutation(len(rows))[:_EDGES]
    taken = links.terms(rows[some], columns[some]).mean(axis=1) * len(rows)
    # In a clique nothing is left, and sampling can leave less than nothing.
    return np.asarray(np.maximum(totals - taken, max(totals.max(), links.walks.graph.max()) / 20))


def _rows(low_rank: LowRank, start: int, stop: int) -> Array:
    return (low_rank.vectors[start:stop] * low_rank.weights) @ low_rank.vectors.T


def _entries(low_rank: LowRank, rows: Indices, columns: Indices) -> Array:
    values = np.empty(len(rows))
    for part in runs(len(rows), _PAIRS_AT_ONCE):
        values[part] = low_rank.entries(rows[part], columns[part])
    return values
