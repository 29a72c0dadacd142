"""Whether a matrix is a network. SciPy is imported only once it may be, so that other fits start quickly."""

from typing import TYPE_CHECKING

import numpy as np

from eigenspike.denoising.glance import sample_entries
from eigenspike.denoising.missing import Gappy
from eigenspike.denoising.noise.counts import Counts
from eigenspike.denoising.records import Settings
from eigenspike.linalg.stored import Stored

if TYPE_CHECKING:
    from eigenspike.networks.edges import Network

# A pair that is missing counts as no edge, up to this share of them. Beyond it they need the mask.
_MOST_MISSING = 0.01
# An array with more edges than this multiplies faster as it is, and has degrees high enough for the model of counts.
_MOST_ENTRIES_GATHERED = 1e7
# This share of a sample of entries is six standard errors above a half.
_SURELY_DENSE = 0.6


def edges_of(matrix: Stored) -> "Network":
    import scipy.sparse

    from eigenspike.linalg.sparse import Sparse
    from eigenspike.networks.edges import Network

    if isinstance(matrix, Sparse):
        values = matrix.values
    else:
        found = []
        for run, block in matrix.blocks():
            at = np.flatnonzero(block != 0)  # several times as fast as SciPy's conversion
            found.append((at + run.start * matrix.n, block.take(at)))
        places, weights = map(np.concatenate, zip(*found, strict=True))
        starts = np.searchsorted(places, matrix.n * np.arange(matrix.n + 1)).astype(np.int32)
        values = scipy.sparse.csr_array((weights, (places % matrix.n).astype(np.int32), starts), shape=(matrix.n,) * 2)
    return Network.of(values if np.isfinite(values.data.sum()) else Gappy.of(matrix, None).matrix.to_dense())


def recognised(matrix: Stored, missing: float, settings: Settings) -> "Network | None":
    """The matrix as a network, if it has the pattern of one and the user stated no other noise.

    Among the nodes that have edges, at most half of the pairs have one, or else all have the same weight. And most
    nodes have no loop, unless a sparse graph's loops are edges like any other.
    """
    stated = settings.kind not in ("auto", Counts.kind) or settings.n_samples or settings.noise_level
    if stated or not matrix.readable or missing > _MOST_MISSING:
        return None
    sample = sample_entries(matrix, None)
    weights = sample[sample != 0]
    if len(weights) > _SURELY_DENSE * len(sample) and np.ptp(weights):
        return None
    from eigenspike.linalg.sparse import Sparse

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
