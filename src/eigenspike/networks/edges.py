"""A network's edges, with weights that no unit and no heavy tail can upset."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.linalg.sparse import Sparse

Adjacency: TypeAlias = Any  # a symmetric `scipy.sparse.csr_array`, with an empty diagonal and no stored zeros

# Uneven weights w act as a share E[w]²/E[w²] of the edges would. They are evened out until it is at least this,
# and none is left above so many times their root mean square. benchmarks/calibrate_networks.py tries other values.
LEAST_EFFECTIVE_SHARE, HEAVIEST = 0.75, 3.0
_POWERS = 0.8 ** np.arange(32)
_WEIGHTS_SAMPLED = 50_000
_ROUNDING = 1e-3
# Levels whose logarithms have less variance than this differ by a few per cent, which is not worth a pass.
_LEAST_LEVELS = 1e-3
HELD_OUT = 0.1


@dataclass(frozen=True, eq=False)
class Network:
    """A graph, and what several steps need to know of it."""

    adjacency: Adjacency  # in the input's units

    @classmethod
    def of(cls, matrix: Any) -> "Network":
        """From a symmetric matrix, less its loops."""
        adjacency = scipy.sparse.csr_array(matrix, dtype=np.float64)
        if adjacency.diagonal().any() or not adjacency.data.all():
            adjacency = adjacency - scipy.sparse.diags_array(adjacency.diagonal(), format="csr")
            adjacency.eliminate_zeros()
        network = cls(adjacency)
        lightest = np.abs(adjacency.data).min() if network.signed else network._range[0]
        if lightest > _ROUNDING * np.abs(network._range).max():
            return network
        return cls(adjacency / 2 + adjacency.T / 2)  # A weight within rounding of 0 may lie on one side only.

    @property
    def n(self) -> int:
        return int(self.adjacency.shape[0])

    @cached_property
    def degrees(self) -> Array:
        """How many edges each node has."""
        return np.asarray(np.diff(self.adjacency.indptr), np.float64)

    @cached_property
    def _range(self) -> tuple[float, float]:
        weights = self.adjacency.data
        return (float(weights.min()), float(weights.max())) if len(weights) else (1.0, 1.0)

    @property
    def signed(self) -> bool:
        return self._range[0] < 0

    @property
    def unweighted(self) -> bool:
        return 0 < self._range[0] == self._range[1]

    @cached_property
    def levels(self) -> Array:
        """How heavy each node's edges are, as far as that is not chance. Dividing by it keeps a low rank low."""
        if self.unweighted:
            return np.ones(self.n)
        logs = np.log(np.abs(self.adjacency.data))
        logs -= logs.mean()
        means = ratio(with_weights(self.adjacency, logs).sum(axis=1), self.degrees)
        chance = ratio(logs @ logs / len(logs), self.degrees)
        real = np.average(means**2 - chance, weights=self.degrees)
        return np.exp(means * real / (real + chance)) if real > _LEAST_LEVELS else np.ones(self.n)

    @cached_property
    def _levelled(self) -> Array:
        weights = (scaled(self.adjacency, 1 / self.levels) if np.ptp(self.levels) else self.adjacency).data
        return np.asarray(np.abs(weights) if self.signed else weights)

    @cached_property
    def tamed(self) -> Adjacency:
        """The graph with its weights raised to the largest power that evens them out, at a root mean square near 1."""
        if self._range == (1.0, 1.0):
            return self.adjacency
        sizes = self._levelled / self._levelled.max()
        sample = sizes[:: len(sizes) // _WEIGHTS_SAMPLED + 1]
        power = next((power for power in _POWERS if effective_share(sample**power) >= LEAST_EFFECTIVE_SHARE), 0.0)
        typical = np.sqrt(np.mean(sample ** (2 * power)))
        sizes **= power
        sizes /= typical
        np.minimum(sizes, HEAVIEST, out=sizes)
        return with_weights(self.adjacency, np.copysign(sizes, self.adjacency.data, out=sizes))

    @cached_property
    def unit(self) -> float:
        """What a tamed weight of 1 stands for in the input's units, on average, between nodes of level 1."""
        if self.unweighted:
            return self._range[0]
        return float(self._levelled.sum() / np.abs(self.tamed.data).sum())

    @cached_property
    def parts(self) -> Indices:
        """The connected part of each node, numbered from 0.

        Two edges from each node join most of a large part, so only the other nodes' edges need be followed.
        """
        starts, neighbours, linked = self.adjacency.indptr, self.adjacency.indices, self.degrees > 0
        two = neighbours[np.column_stack([starts[:-1][linked], starts[1:][linked] - 1]).ravel()]
        sketch = (np.ones(len(two)), two, 2 * np.cumsum(np.append(0, linked), dtype=starts.dtype))
        count, pieces = connected_components(scipy.sparse.csr_array(sketch, shape=self.adjacency.shape))
        outside = np.flatnonzero(pieces != np.bincount(pieces).argmax())
        rest = self.adjacency[outside].tocoo()
        joins = np.ones(rest.nnz), (pieces[outside[rest.row]], pieces[rest.col])
        return connected_components(scipy.sparse.csr_array(joins, shape=(count, count)))[1].astype(np.intp)[pieces]

    @cached_property
    def bipartite(self) -> bool:
        """Whether every edge joins two sides. Just then no walk returns to its start in an odd number of steps."""
        double = scipy.sparse.block_array([[None, self.adjacency], [self.adjacency, None]], format="csr")
        parts = Network(double).parts
        return bool((parts[: self.n] != parts[self.n :]).all())


def with_weights(adjacency: Adjacency, weights: NDArray[Any]) -> Adjacency:
    """The same edges, whose index arrays are shared, with other weights."""
    other = scipy.sparse.csr_array((weights, adjacency.indices, adjacency.indptr), shape=adjacency.shape)
    other.has_canonical_format = adjacency.has_canonical_format  # which saves a pass to find out
    return other


def scaled(adjacency: Adjacency, scaling: Array) -> Adjacency:
    """sᵢ·Aᵢⱼ·sⱼ."""
    starts, columns, values = adjacency.indptr, adjacency.indices, adjacency.data
    if not Sparse(adjacency).threaded:
        return with_weights(adjacency, values * (np.repeat(scaling, np.diff(starts)) * scaling[columns]))
    from eigenspike.linalg.compiled import THREADS, in_threads
    from eigenspike.networks.kernels import scale_rows

    entries, bounds = np.empty(len(values)), [len(scaling) * k // THREADS for k in range(THREADS + 1)]
    in_threads(lambda share: scale_rows(starts, columns, values, scaling, *share, entries), list(pairwise(bounds)))
    return with_weights(adjacency, entries)


def among(adjacency: Adjacency, inside: Mask) -> Adjacency:
    """The graph of some whole connected parts."""
    if inside.all():
        return adjacency
    rows, places = adjacency[inside], (np.cumsum(inside) - 1).astype(adjacency.indices.dtype)
    return scipy.sparse.csr_array((rows.data, places[rows.indices], rows.indptr), shape=(rows.shape[0],) * 2)


def ratio(above: Any, below: Any) -> Array:
    """The quotient, and 0 where the divisor is 0."""
    return np.asarray(above / np.where(below == 0, np.inf, below))


def effective_share(sizes: Array) -> float:
    return float(np.mean(sizes) ** 2 / (sizes @ sizes / len(sizes)))


def hold_out(adjacency: Adjacency, rng: np.random.Generator) -> tuple[Adjacency, Adjacency]:
    """The graph without a share `HELD_OUT` of its edges, and those edges."""
    upper = scipy.sparse.triu(adjacency, 1, format="csr")
    held = with_weights(upper, upper.data * (rng.random(upper.nnz) < HELD_OUT))
    held = held + held.T
    return adjacency - held, held
