"""The Bethe Hessian of a network, as a scaling of its edges that puts the noise's edge at 1.

With couplings xᵢⱼ, the Hessian has −x/(1 − x²) off the diagonal and 1 + Σⱼ x²/(1 − x²) on it (Saade, Krzakala and
Zdeborová 2014). When the couplings are as strong as noise allows, it has one negative eigenvalue for each group that
can be detected. Write it as Δ − Y, with Δ diagonal. By Sylvester's law of inertia, those are as many as the
eigenvalues of Δ^(−½)·Y·Δ^(−½) above 1. Groups that avoid themselves give eigenvalues below −1.
"""

from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.linalg.sparse import Sparse
from eigenspike.networks.edges import Network, effective_share, ratio, scaled, with_weights

# A hub's edges are weakened until it counts for this many average nodes. benchmarks/calibrate_networks.py tries others.
LARGEST_HUB = 4.0
# The x² of a typical edge is 1/branching, but the Hessian diverges at 1. A part with at most one cycle has no
# negative eigenvalue at any coupling, and a weak one keeps it away from the edge.
_STRONGEST, _WEAK = 0.6, 0.1
# The series for the hubs' deficit overshoots once P passes 1. It is cut at this share of the degrees' own component.
LARGEST_DEFICIT = 0.2
_MOST_CROWDED = 0.95


@dataclass(frozen=True, eq=False)
class Bethe:
    """The matrix sᵢ·Wᵢⱼ·sⱼ of the tamed weights W, and where its noise ends."""

    scaling: Array  # 0 for a node with no edge
    lower_edge: float
    upper_edge: float
    spread: float  # the scale on which the extreme eigenvalues of noise fluctuate


def bethe(network: Network) -> Bethe:
    """Each connected part gets couplings of its own, so that a dense part does not hide a sparse one."""
    tamed, parts, degrees = network.tamed, network.parts, network.degrees
    squares = Sparse(tamed if network.unweighted else with_weights(tamed, tamed.data**2))

    def total(values: Array | Mask) -> Array:
        return np.asarray(np.bincount(parts, values), np.float64)

    # For each node, the sums of its weights' squares and fourth powers, once the hubs are damped.
    second = fourth = degrees if network.unweighted else np.asarray(squares.values.sum(axis=1), np.float64)
    damping = np.minimum(ratio(LARGEST_HUB * ratio(total(second), total(degrees > 0))[parts], second), 1)
    quartics = squares if network.unweighted else Sparse(with_weights(tamed, squares.values.data**2))
    if (damping[degrees > 0] < 1).any():
        second, fourth = damping * (squares @ damping), damping**2 * (quartics @ damping**2)
    elif not network.unweighted:
        fourth = np.asarray(quartics.values.sum(axis=1), np.float64)
    # Walks that never step back multiply by `branching` each step. Taking two steps allows for unlike sides.
    onward = damping * np.maximum(second - ratio(fourth, second), 0)
    branching = np.sqrt(ratio(total(onward * (squares @ onward)), total(second)))
    typical = ratio(total(fourth), total(second))
    cyclic = total(degrees - 2) > 0
    coupling = np.where(cyclic, ratio(typical, np.maximum(branching, typical / _STRONGEST)), _WEAK)
    gain = (np.sqrt(ratio(coupling, typical)) / (1 - coupling))[parts]
    if network.unweighted:  # A node's edges are then nearly alike, which saves a pass over them.
        diagonal = 1 + ratio(second**2, fourth) * _diagonal_share(gain**2 * ratio(fourth, second))
    else:
        entries = scaled(squares.values, gain * damping)
        diagonal = 1 + with_weights(entries, _diagonal_share(entries.data)).sum(axis=1)
    scaling = np.sqrt(damping * gain / diagonal)
    # Tracy and Widom's scale, for as many nodes as share the noise that reaches the edge. Strong couplings narrow it.
    size = max(float(ratio((total(second) @ cyclic) ** 2, total(second**2) @ cyclic)), 1.0)
    main = np.bincount(parts).argmax()
    spread = size ** (-2 / 3) * float((1 - coupling[main]) / (1 + coupling[main]))
    lower, upper = (-1, 1) if network.signed or not cyclic.any() else _edges_without_signs(network, scaling, cyclic)
    # Among a dozen nodes, one edge more or less moves an eigenvalue further than that.
    return Bethe(scaling, lower, upper, max(spread * min((upper - lower) / 2, 1), 1 / size))


def _diagonal_share(squares: Array) -> Array:
    """x²/(1 − x²), in place of the square of the entry x/(1 − x²)."""
    squares += 0.25
    return np.subtract(np.sqrt(squares, out=squares), 0.5, out=squares)


def _edges_without_signs(network: Network, scaling: Array, cyclic: Mask) -> tuple[float, float]:
    """Two nodes share at most one edge, where their degrees alone would give them a rate P = dᵢdⱼ/Σd.

    So an entry's variance is P − P², which narrows the noise. And its mean is about P − P²/2: hubs share fewer edges
    than their degrees suggest. That deficit can push an eigenvalue down by its size, and the empty diagonal shifts
    them all. Of the parts that have more than one cycle, the widest counts.
    """
    degrees, parts = network.degrees, network.parts
    volumes = np.bincount(parts, degrees)
    first, second = scaling * degrees, scaling * degrees * ratio(degrees, volumes[parts])

    def inner(left: Array, right: Array) -> Array:
        return np.asarray(np.bincount(parts, left * right)[cyclic], np.float64)

    crowding = inner(scaling, second) ** 2 / inner(scaling, first) ** 2 * volumes[cyclic]
    evenness = 1.0 if network.unweighted else effective_share(network.tamed.data)
    edges, squares = np.sqrt(1 - np.minimum(crowding * evenness, _MOST_CROWDED)), inner(first, first)
    beyond_degrees = inner(second, second) - inner(first, second) ** 2 / squares
    deficits = np.minimum(beyond_degrees / 2, LARGEST_DEFICIT * squares / volumes[cyclic])
    shifts = inner(scaling, second) / np.bincount(parts)[cyclic]
    return -float(np.max(edges + deficits + shifts)), float(np.max(np.maximum(edges - shifts, edges / 2)))
