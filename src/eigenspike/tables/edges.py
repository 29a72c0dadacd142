"""Where the squared singular values of noise end, if its covariance along one side is known."""

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.rank import KnownEdge

_GROUPS = 200
# The bound for independent entries stands beside the usual test. With this margin it adds next to no false alarms.
_MARGIN = 1.05


def separable_edge(variances: Array, series: int) -> KnownEdge:
    """For so many independent series, each with these variances along its principal axes (El Karoui 2007)."""
    starts = np.unique(np.geomspace(1, len(variances), _GROUPS).astype(int)) - 1
    counts = np.diff(starts, append=len(variances))
    powers = np.add.reduceat(np.sort(variances)[::-1], starts) / counts
    hilberts = 1 / (powers[0] * (1 + np.geomspace(1e-3, 1e4, 400)))
    terms = powers / (1 - powers * hilberts[:, None])
    best = np.argmin(positions := series / hilberts + terms @ counts)
    return KnownEdge(float(positions[best]), float(np.cbrt(series / hilberts[best] ** 3 + terms[best] ** 3 @ counts)))


def independent_edge(short: Array, long: Array) -> KnownEdge:
    """For independent entries, from the noise's sum of squares in each line of the shorter side and of the longer.

    Every line of the shorter side is taken to be as loud as the loudest.
    """
    return separable_edge(long * (_MARGIN * short.max() / long.sum()), len(short))
