"""From an outlier's eigenvalue to its component's strength and overlap, through the bulk alone."""

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.records import Bulk, Components, Kind


def strengths_and_overlaps(eigenvalues: Array, bulk: Bulk, kind: Kind) -> tuple[Array, Array]:
    inverse_gaps = 1 / (eigenvalues[:, None] - bulk.nodes)
    hilbert, slope = inverse_gaps @ bulk.masses, -(inverse_gaps**2) @ bulk.masses
    if kind != "covariance":
        return 1 / hilbert, np.minimum(-(hilbert**2) / slope, 1.0)
    # Noise multiplies a covariance. With T(z) = zH(z) − 1, the strength is mean/T and the overlap is
    # −T(1 + T)/(γT′) = −TH/T′. T is summed directly: zH − 1 cancels for a loud component.
    transform = inverse_gaps @ (bulk.masses * bulk.nodes)
    derivative = -(inverse_gaps**2) @ (bulk.masses * bulk.nodes)
    return bulk.mean / transform, np.clip(-transform * hilbert / derivative, 0.0, 1.0)


def relative_error(components: Components, weights: Array | None = None) -> float:
    """Σθ² + Σw² − 2ΣwθC over Σθ², for the components' own weights or others. With no component it is 0."""
    if not components.strengths.any():
        return 0.0
    unit = np.abs(components.strengths).max()
    strengths, weights = components.strengths / unit, (components.weights if weights is None else weights) / unit
    error = np.sum(strengths**2 + weights**2 - 2 * weights * strengths * components.overlaps)
    return max(float(error / np.sum(strengths**2)), 0.0)
