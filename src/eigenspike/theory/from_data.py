"""The theory read backward: from an outlier's eigenvalue and the noise's law to its component, and to the error."""

import numpy as np

from eigenspike.arrays import Array
from eigenspike.laws import Law
from eigenspike.theory.outliers import outlier


def additive_components(law: Law, eigenvalues: Array) -> tuple[Array, Array]:
    """The strengths 1/H(γ) that put outliers at these eigenvalues, and the overlaps that theory gives them."""
    strengths = 1 / law.hilbert(eigenvalues)
    return strengths, np.array([outlier(law, strength).overlap for strength in strengths])


def covariance_components(law: Law, eigenvalues: Array) -> tuple[Array, Array]:
    """The same where noise multiplies, as in a sample covariance (Benaych-Georges and Nadakuditi).

    With T(z) = zH(z) − 1 the strength is mean/T, and the overlap −TH/T′. T is summed directly, since zH − 1 cancels
    for a loud component.
    """
    nodes, masses = law.quadrature()
    inverse_gaps = 1 / (eigenvalues[:, None] - nodes)
    transform, slope = inverse_gaps @ (masses * nodes), -(inverse_gaps**2) @ (masses * nodes)
    return law.mean / transform, np.clip(-transform * law.hilbert(eigenvalues) / slope, 0.0, 1.0)


def shrinkage_error(strengths: Array, overlaps: Array, weights: Array) -> float:
    """Σθ² + Σw² − 2ΣwθC, arranged so that nothing cancels when the overlaps are near 1."""
    return float(np.sum(strengths**2 * (1 - overlaps**2) + (weights - strengths * overlaps) ** 2))
