"""A network: chance decides which pairs have an edge, and the Bethe Hessian says where that noise ends."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse

from eigenspike.arrays import Array
from eigenspike.denoising import rank
from eigenspike.denoising.glance import sample_entries
from eigenspike.denoising.noise.counts import Counts
from eigenspike.denoising.records import Settings
from eigenspike.denoising.verdict import Verdict
from eigenspike.laws import Semicircle
from eigenspike.linalg.operator import LowRank
from eigenspike.linalg.sparse import Sparse
from eigenspike.linalg.stored import Stored
from eigenspike.networks import null
from eigenspike.networks.bethe import Bethe, bethe
from eigenspike.networks.edges import Network
from eigenspike.networks.outliers import Limits, Outlying
from eigenspike.networks.triangles import closes_triangles
from eigenspike.theory.from_data import additive_components

# A pair that is missing counts as no edge, up to this share of them. Beyond it they need the mask.
_MOST_MISSING = 0.01
# An array with more edges than this multiplies faster as it is, and has degrees high enough for the model of counts.
_MOST_ENTRIES_GATHERED = 1e7
# The components fade into the noise if the weakest passes by less than twice the spacing of the last few, and by
# less than so many spreads. Others then lie hidden in it.
_CROWD, _NEAR = 5, 5.0
_TIE = 1e-9


def edges_of(matrix: Stored) -> Network:
    if isinstance(matrix, Sparse):
        return Network.of(matrix.values)
    return Network.of(scipy.sparse.vstack([scipy.sparse.csr_array(block) for _, block in matrix.blocks()]))


def recognised(matrix: Stored, missing: float, settings: Settings) -> Network | None:
    """The matrix as a network, if it has the pattern of one and the user stated no other noise.

    Among the nodes that have edges, at most half of the pairs have one, or else all have the same weight. And most
    nodes have no loop, unless a sparse graph's loops are edges like any other.
    """
    stated = settings.kind not in ("auto", Counts.kind) or settings.n_samples or settings.noise_level
    if stated or not matrix.readable or missing > _MOST_MISSING:
        return None
    sample = sample_entries(matrix, None)
    weights = sample[sample != 0]
    if len(weights) > 0.6 * len(sample) and np.ptp(weights):
        return None
    if not isinstance(matrix, Sparse) and len(weights) * matrix.n**2 > _MOST_ENTRIES_GATHERED * len(sample):
        return None
    network = edges_of(matrix)
    loops = matrix.diagonal()[network.degrees > 0]
    if not len(loops):
        return None
    sparse = 2 * network.adjacency.nnz <= len(loops) * (len(loops) - 1)
    if 2 * np.count_nonzero(loops) <= len(loops):
        return network if sparse or network.unweighted else None
    return network if sparse and network.unweighted and np.isin(loops, (0, network.unit)).all() else None


@dataclass(frozen=True, eq=False)
class NetworkNoise:
    """The noise of a graph in which every node has an edge. To a user its kind is that of counts."""

    network: Network
    bethe: Bethe
    false_alarm: float

    @classmethod
    def of(cls, network: Network, settings: Settings) -> Self:
        return cls(network, bethe(network), float(settings.false_alarm))

    @property
    def limits(self) -> Limits:
        margin = null.critical_height(self.false_alarm) * self.bethe.spread
        return Limits(self.bethe.lower_edge, self.bethe.upper_edge, margin)

    def p_values(self, eigenvalues: Array) -> Array:
        return null.p_values(self.limits.heights(eigenvalues) / self.bethe.spread)

    def mirrored(self, eigenvalues: Array) -> Self | None:
        """The noise with its edges alike, if these rising outliers are a bipartite graph's and lack a mirror image."""
        lacking = 0 < 2 * np.count_nonzero(eigenvalues < 0) < len(eigenvalues)
        if not (lacking and np.isclose(eigenvalues[0], -eigenvalues[-1], rtol=0.01) and self.network.bipartite):
            return None
        return replace(self, bethe=replace(self.bethe, lower_edge=-self.bethe.upper_edge))

    def beyond_a_gap(self, found: Outlying) -> Array:
        """The p-values of any further components at the upper end, by the test against their neighbours.

        Groups that are nearly cliques leave less noise than the degrees imply. This is asked only once there are
        groups, so it adds no false alarm, and only of a whole spectrum. A sparse graph has gaps within its
        noise too, so a component must also lie further from the noise's mean than its lower end does.
        """
        size, values = len(found.nodes), found.nodes[::-1]
        if len(found.values) < 2 or len(found.values) + size != self.network.n or size < rank.SMALLEST_BULK:
            return np.zeros(0)
        floor = rank.semicircle_scale(size, self.bethe.upper_edge) / 2
        test = rank.EdgeTest(size, rank.rigid(found.nodes, _TIE), floor, least=2 * values.mean() - values[-1])
        count = test.count(values, self.false_alarm)
        return test.significance(values, count, count)

    def shrink(self, eigenvalues: Array, rest: Array) -> tuple[Array, Array]:
        """Each outlier's strength and overlap. A sparse graph's outliers move as they would beside a semicircle."""
        inside = (self.limits.heights(eigenvalues) <= 0).any()
        radius = rest.max() if inside else self.bethe.upper_edge
        return additive_components(Semicircle(variance=radius**2 / 4), eigenvalues)

    def verdict(self, found: Outlying, signal: LowRank, rng: np.random.Generator) -> Verdict:
        """The first cause for doubt. `signal` is the fit of the tamed weights."""
        if self.network.n < rank.SMALLEST_BULK:
            return Verdict.SMALL
        if not found.complete:
            return Verdict.UNRESOLVED
        lowest = (np.sort(self.limits.heights(found.values))[:_CROWD] - self.limits.margin) / self.bethe.spread
        crowded = len(lowest) == _CROWD and lowest[0] < min(_NEAR, 2 * np.diff(lowest).mean())
        if crowded and not len(self.beyond_a_gap(found)):
            return Verdict.EDGELESS
        return Verdict.CORRELATED if closes_triangles(self.network, signal, rng) else Verdict.CLEAR
