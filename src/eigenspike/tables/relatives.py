"""Close relatives among genotypes. A family makes a component of its own, which is no ancestry."""

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.linalg.rows import runs
from eigenspike.tables.sources import Source, spread

# KING's bound between third-degree relatives, such as cousins, and those more distant.
_LEAST_KINSHIP = 2**-4.5
_MOST_COMPARED, _MOST_MARKERS = 1000, 10_000
# A family of f that makes a component holds about 1/f of it each. This reaches twenty, half hidden by noise.
_LEAST_LEVERAGE = 1 / 40
_ERRORS = 6.0


def suspects(vectors: Array, kept: Mask) -> Indices:
    """The samples to compare: all of a small table, or else those that weigh most in the components."""
    rows = np.flatnonzero(kept)
    if len(rows) <= _MOST_COMPARED:
        return rows
    leverages = np.einsum("ik,ik->i", vectors, vectors)
    heaviest = np.argsort(-leverages, kind="stable")[:_MOST_COMPARED]
    return np.sort(rows[heaviest[leverages[heaviest] > _LEAST_LEVERAGE]])


def related_pairs(source: Source, rows: Indices, markers: Mask) -> tuple[Indices, Array]:
    """2 × pairs, and their kinships by KING-robust (Manichaikul et al. 2010), which shared ancestry leaves at 0.

    Its standard error is at most 0.61/√H, for H the heterozygous calls of the two.
    """
    columns = np.flatnonzero(markers)
    columns = columns[spread(len(columns), _MOST_MARKERS)]
    shared, heterozygous = np.zeros((2, len(rows), len(rows)), np.float32)
    for part in runs(len(columns), 1024) if len(rows) > 1 else ():
        calls = np.rint(source.crossing(rows, columns[part]), dtype=np.float32) - 1
        seen, mixed = ~np.isnan(calls), (calls == 0).astype(np.float32)
        calls[~seen] = 0
        shared += calls @ calls.T
        heterozygous += mixed.sum(axis=1)[:, None] if seen.all() else mixed @ seen.T.astype(np.float32)
        shared -= calls.shape[1] if seen.all() else (present := seen.astype(np.float32)) @ present.T
    both = np.maximum(heterozygous + heterozygous.T, 1)
    kinships = 1 + shared / both
    pairs = np.nonzero(np.tril(kinships > np.maximum(_LEAST_KINSHIP, _ERRORS * 0.61 / np.sqrt(both)), -1))
    return rows[np.stack(pairs)], kinships[pairs].astype(np.float64)


def to_hold_out(pairs: Indices) -> Indices:
    """Few samples without which no pair is left: again and again, the one with the most relatives."""
    held = []
    while pairs.size:
        counts = np.bincount(pairs.ravel())
        held.append(len(counts) - 1 - int(counts[::-1].argmax()))
        pairs = pairs[:, (pairs != held[-1]).all(axis=0)]
    return np.array(held, np.intp)
