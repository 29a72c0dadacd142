"""The rows that are worth fitting. An empty row says nothing, and a copy of another says nothing new."""

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.linalg.checks import probe
from eigenspike.linalg.survey import Survey

# Sums of the same entries in another order agree to this share of the row's length.
_SUMMATION = 1e-11
# If each row stands for this many, the matrix is made of exact blocks. Those are its signal.
_BLOCKS = 5
# In a sparse graph, nodes with fewer neighbours than this have the same ones by chance.
_CHANCE_TWINS = 10


def originals(survey: Survey, diagonal: Array, has_data: Mask | None, sparse: bool) -> Indices:
    """For each row, the first that is equal to it; or −1 if it has nothing off the diagonal.

    Equal rows are told by their products with the probe and by their lengths, so no entry is read.
    """
    n = len(diagonal)
    if has_data is None:
        has_data = survey.image != diagonal * probe(n)
    rows = np.flatnonzero(has_data & (survey.row_squares >= sparse * _CHANCE_TWINS * survey.largest**2))
    rows = rows[np.argsort(survey.image[rows], kind="stable")]
    lengths = np.sqrt(survey.row_squares[rows])
    differs = np.maximum(np.diff(survey.image[rows]), np.abs(np.diff(lengths))) > _SUMMATION * lengths[1:]
    starts = np.flatnonzero(np.append(True, differs))
    firsts = np.where(has_data, np.arange(n), -1)
    if len(rows) and _BLOCKS * len(starts) > len(rows):
        firsts[rows] = np.repeat(np.minimum.reduceat(rows, starts), np.diff(starts, append=len(rows)))
    return firsts
