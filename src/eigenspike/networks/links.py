"""The expected weight of any pair in a network, which ranks the links that are missing.

Real graphs close triangles, which no low rank can show. So the low-rank fit is mixed with short walks, in the
shares that make held-out edges most likely.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.linalg.operator import LowRank
from eigenspike.networks.edges import Adjacency, Network, hold_out, ratio, with_weights
from eigenspike.networks.walks import LENGTHS, Walks

_TERMS = 1 + len(LENGTHS)
# Shares are fitted to about this many held-out edges. Each term starts with one, so that none is ever ruled out.
_EDGES, _PAIRS_SAMPLED, _SWEEPS = 2000, 100_000, 200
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
        return np.vstack([_positive_entries(self.low_rank, rows, columns), self.walks.entries(rows, columns)])

    def entries(self, rows: Indices, columns: Indices) -> Array:
        return np.minimum(self.shares @ self.terms(rows, columns), self.ceiling)

    def rows(self, start: int, stop: int) -> Array:
        vectors = self.low_rank.vectors
        block = self.shares[0] * np.maximum((vectors[start:stop] * self.low_rank.weights) @ vectors.T, 0)
        for share, walks in zip(self.shares[1:], self.walks.columns(np.arange(start, stop)), strict=True):
            block += share * walks.T
        return np.asarray(np.minimum(block, self.ceiling))


def link_model(
    network: Network, low_rank: LowRank, refit: Callable[[Adjacency], LowRank], rng: np.random.Generator
) -> Links:
    """The links of a network without signs, given its low-rank fit and the means to fit a part of its edges alike."""
    graph = with_weights(network.tamed, network.tamed.data * network.unit)
    rest, held = hold_out(graph, rng)
    shares = np.full(_TERMS, 1 / _TERMS)
    if rest.nnz and held.nnz:
        shares = _shares(Links(refit(rest), Walks(rest), shares, np.inf), held / network.unit, rng)
    return Links(low_rank, Walks(graph), shares, network.unit if network.unweighted else np.inf)


def _shares(trial: Links, held: Adjacency, rng: np.random.Generator) -> Array:
    """Poisson regression of some nodes' held-out edges on the terms, by expectation and maximisation."""
    sources = rng.permutation(trial.n)[: int(np.ceil(trial.n * _EDGES / held.nnz))]
    edges = held[sources].tocoo()
    terms, exposures = trial.terms(sources[edges.row], edges.col), _exposures(trial, sources, rng)
    shares = trial.shares
    for _ in range(_SWEEPS):
        explained = shares * (terms @ ratio(edges.data, shares @ terms))
        shares = (explained + 1) / exposures
    return np.asarray(shares / shares.sum())


def _exposures(trial: Links, sources: Indices, rng: np.random.Generator) -> Array:
    """Each term's sum over the pairs of these nodes that could have been held out: neither loops nor other edges."""
    edges, total = trial.walks.graph[sources].tocoo(), max(trial.walks.degrees[sources].sum(), trial.walks.graph.max())
    rows, columns = np.append(sources[edges.row], sources), np.append(edges.col, sources)
    some = rng.permutation(len(rows))[:_EDGES]
    exposures = np.full(_TERMS, total)
    anywhere = rng.choice(sources, _PAIRS_SAMPLED), rng.integers(trial.n, size=_PAIRS_SAMPLED)
    exposures[0] = max(_positive_entries(trial.low_rank, *anywhere).mean() * len(sources) * trial.n, total)
    exposures -= trial.terms(rows[some], columns[some]).mean(axis=1) * len(rows)
    # In a clique nothing is left, and sampling can leave less than nothing.
    return np.asarray(np.maximum(exposures, total / 20))


def _positive_entries(low_rank: LowRank, rows: Indices, columns: Indices) -> Array:
    vectors, values = low_rank.vectors, np.empty(len(rows))
    for start in range(0, len(rows), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        values[part] = (vectors[rows[part]] * vectors[columns[part]]) @ low_rank.weights
    return np.maximum(values, 0)
