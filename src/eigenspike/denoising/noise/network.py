"""A network: chance decides which pairs have an edge, and the Bethe Hessian says where that noise ends."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising import rank
from eigenspike.denoising.records import Settings
from eigenspike.denoising.verdict import Verdict
from eigenspike.laws import Semicircle
from eigenspike.linalg.operator import LowRank
from eigenspike.networks import null
from eigenspike.networks.bethe import Bethe, bethe
from eigenspike.networks.edges import Network
from eigenspike.networks.outliers import Limits, Outlying
from eigenspike.networks.triangles import closes_triangles
from eigenspike.theory.from_data import additive_components

# The components fade into the noise if the weakest passes by less than four spacings of the last few, and by
# less than so many spreads. Others then lie hidden in it.
_CROWD, _NEAR = 5, 5.0
_TIE = 1e-9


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
        crowded = len(lowest) == _CROWD and lowest[0] < min(_NEAR, 4 * np.diff(lowest).mean())
        if crowded and not len(self.beyond_a_gap(found)):
            return Verdict.EDGELESS
        return Verdict.CORRELATED if closes_triangles(self.network, signal, rng) else Verdict.CLEAR
