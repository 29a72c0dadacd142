"""From an outlier's eigenvalue to its component's strength and overlap, through the bulk alone."""

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.records import Bulk, Components, Kind


def strengths_and_overlaps(eigenvalues: Array, bulk: Bulk, kind: Kind) -> tuple[Array, Array]:
    inverse_gaps = 1 / (eigenvalues[:, None] - bulk.nodes)
    hilbert, slope = inverse_gaps @ bulk.masses, -(inverse_gaps**2) @ bulk.masses
    if kind != "covariance" or bulk.mean <= 0:  # A bulk of zeros multiplies nothing.
        return 1 / hilbert, np.minimum(-(hilbert**2) / slope, 1.0)
    # Noise multiplies a covariance. With T(z) = zH(z) − 1, the strength is mean/T and the overlap is
    # −T(1 + T)/(γT′) = −TH/T′. T is summed directly: zH − 1 cancels for a loud component.
    transform = inverse_gaps @ (bulk.masses * bulk.nodes)
    derivative = -(inverse_gaps**2) @ (bulk.masses * bulk.nodes)
    return bulk.mean / transform, np.clip(-transform * hilbert / derivative, 0.0, 1.0)


def expected_error(components: Components, weights: Array | None = None) -> float:
    """The expected ‖X − X̂‖² over these components, with their own weights or others.

    It is Σθ² + Σw² − 2ΣwθC, arranged so that nothing cancels when the overlaps are near 1.
    """
    strengths, overlaps = components.strengths, components.overlaps
    excess = (components.weights if weights is None else weights) - strengths * overlaps
    return float(np.sum(strengths**2 * (1 - overlaps**2) + excess**2))


def relative_error(components: Components) -> float:
    """The expected error over ‖X‖². With no component it is 0."""
    power = float(np.sum(components.strengths**2))
    return expected_error(components) / power if power else 0.0
