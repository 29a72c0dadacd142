"""Where a spike puts its eigenvalue, and how much of it the eigenvector holds (Benaych-Georges and Nadakuditi)."""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from eigenspike.laws import Law
from eigenspike.model import Model
from eigenspike.theory.gram import principal_powers


class Outlier(NamedTuple):
    """An extreme eigenpair of Y. If the spike is too weak to leave the bulk, it is the edge, with no overlap."""

    eigenvalue: float
    hilbert: float
    """H at the eigenvalue: negative below the bulk, and infinite at a hard edge."""
    overlap: float


def stands_out(law: Law, strength: float) -> bool:
    """Whether a spike of this signed strength makes an outlier. One whose reciprocal overflows counts as zero."""
    lowest, highest = law.edge_hilberts
    return abs(strength) > 1e-300 and strength * (highest if strength > 0 else lowest) > 1


def bulk_edge(law: Law, upper: bool) -> Outlier:
    """An eigenpair of pure noise at one end of the bulk."""
    return Outlier(law.edges[upper], law.edge_hilberts[upper], 0.0)


def outlier(law: Law, strength: float) -> Outlier:
    """The eigenpair that a spike of this signed strength makes in noise of this law."""
    if not stands_out(law, strength):
        return bulk_edge(law, bool(strength >= 0))
    strength = float(strength)
    r, overlap, _ = law.invert(1 / strength)
    return Outlier(strength + r, 1 / strength, overlap if overlap > 0 else 0.0)


def outliers(model: Model) -> list[Outlier]:
    """The eigenpair of each of a model's components, or of X's own eigenvectors if they are not orthogonal."""
    scale, law = sqrt(model.snr), model.noise
    return [outlier(law, scale * p) if scale else bulk_edge(law, p >= 0) for p in principal_powers(model)]


def partners(true_powers: Sequence[float], assumed_powers: Sequence[float]) -> list[int | None]:
    """For each assumed component, the true one whose eigenvector it gets, if any. Both lists are sorted downward.

    Positive powers pair off from the top of the spectrum, and negative ones from the bottom.
    """
    shift = len(true_powers) - len(assumed_powers)
    found: list[int | None] = []
    for index, power in enumerate(assumed_powers):
        place = index if power >= 0 else index + shift
        found.append(place if 0 <= place < len(true_powers) and (true_powers[place] >= 0) == (power >= 0) else None)
    return found


def extreme_pairs(truth: Model, assumed: Model) -> list[tuple[float, Outlier]]:
    """For each assumed component, the true power behind the eigenpair of Y that it gets, and that eigenpair."""
    made, powers = outliers(truth), principal_powers(truth)
    return [
        (0.0, bulk_edge(truth.noise, power >= 0)) if place is None else (powers[place], made[place])
        for power, place in zip(assumed.powers, partners(powers, assumed.powers), strict=True)
    ]
