"""How much of the bulk can be noise. Real matrices keep structure there, and a cleaner must not erase it.

Each estimate here is an upper bound on the noise that is exact when the bulk is nothing else.
"""

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.rank import typical_square
from eigenspike.denoising.records import Bulk

_LARGEST_INVERSE = 1000
# With this many rows, half of the apparent noise is removed. benchmarks/real_data.py shows the harm that is left.
_HALF_TRUSTED, _HALF_TRUSTED_COVARIANCE = 25, 60


def removable(n: int, regular_covariance: bool = False) -> float:
    """The share of the apparent noise that it is safe to remove.

    A few rows look like noise whether they are or not. A covariance of full rank needs more, since real factors mimic
    its sampling noise.
    """
    return 1 / (1 + ((_HALF_TRUSTED_COVARIANCE if regular_covariance else _HALF_TRUSTED) / n) ** 3)


def spectral_noise(bulk: Bulk, multiplicative: bool) -> float:
    """The largest variance of semicircular, or Wishart, noise that leaves the rest a valid spectrum.

    Noise smooths a spectrum. Subordination bounds an additive variance by (Im 1/H − Im z)/|Im H|, and the
    Marchenko-Pastur ratio by Im(H/T)/|Im H| with T = zH − 1, at every z above the real line.
    """
    nodes, reach = bulk.nodes, max(2, round(len(bulk.nodes) ** 0.5))
    if len(nodes) <= 2 * reach:
        return 0.0
    # Each z stands as high as its neighbouring nodes are wide, so that it does not see them one by one.
    centres = np.arange(0, len(nodes), max(reach // 2, 1))
    widths = nodes[np.minimum(centres + reach, len(nodes) - 1)] - nodes[np.maximum(centres - reach, 0)]
    points = (nodes[centres] + 1j * widths)[widths > 1e-3 * np.sqrt(bulk.variance)]
    hilbert = (1 / (points[:, None] - nodes)) @ bulk.masses
    if multiplicative:
        bounds = bulk.mean**2 * (hilbert / (points * hilbert - 1)).imag / -hilbert.imag
    else:
        bounds = (1 / hilbert - points).imag / -hilbert.imag
    return max(float(bounds.min(initial=bulk.variance)), 0.0)


def sampling_ratio(covariance: Array) -> float:
    """Variables per sample, from the partial correlations; infinite if the matrix is singular.

    Among m variables and T samples their noise has variance 1/(T − m), and few are truly far from zero.
    """
    chosen = np.flatnonzero(covariance.diagonal() > 0)[:_LARGEST_INVERSE]
    deviations = np.sqrt(covariance.diagonal()[chosen])
    values, vectors = np.linalg.eigh(covariance[np.ix_(chosen, chosen)] / np.outer(deviations, deviations))
    regular = values > 1e-5
    if len(chosen) < 3 or np.count_nonzero(~regular) > max(1, len(chosen) // 100):
        return np.inf
    inverse = (vectors[:, regular] / values[regular]) @ vectors[:, regular].T
    roots = np.sqrt(inverse.diagonal())
    variance = typical_square((inverse / np.outer(roots, roots))[np.tril_indices(len(chosen), -1)])
    return len(covariance) * variance / (1 + len(chosen) * variance)
