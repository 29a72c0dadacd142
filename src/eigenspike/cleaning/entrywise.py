"""The held-out error where each entry has noise of its own.

A split that holds out a share of the noise fits its candidates to noisier data than the input. Here the share is as
small as it can be: one count at a time (Hudson's identity), or an infinitesimal part of Gaussian noise (Stein's). The
average over all such splits needs only each candidate's slope in its own entry, so nothing is drawn or refitted.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from eigenspike.arrays import Array, Indices
from eigenspike.cleaning.blend import least_squares
from eigenspike.cleaning.terms import Places, Term, low_rank, sparse
from eigenspike.denoising.records import Denoised


@dataclass(frozen=True, eq=False)
class Risk:
    """A blend's squared error, less the input's, as wᵀ·gram·w − 2wᵀ·targets."""

    gram: Array
    targets: Array
    noise: float  # the input's squared error

    @classmethod
    def of(cls, changes: Array, slopes: Array, variances: Array, masses: Array) -> "Risk":
        """From candidates × entries: each less the input, and its slope. An entry stands for `masses` others."""
        return cls((changes * masses) @ changes.T, (1 - slopes) @ (masses * variances), float(masses @ variances))

    def best(self) -> Array:
        """The weights. The first candidate is the input, which has them all where there is no noise."""
        return least_squares(self.gram, self.targets) if self.noise and self.gram.any() else np.eye(len(self.gram))[0]

    def gain(self, weights: Array) -> float:
        return float(2 * weights @ self.targets - weights @ self.gram @ weights)


def signal_of(record: Denoised) -> Term:
    return low_rank(record.components.vectors, record.components.weights)


def signal_slopes(record: Denoised, rows: Indices, columns: Indices) -> Array:
    """How much of a change in an entry the signal follows.

    To first order it is hᵢ + hⱼ, where the leverage h is Σ vᵢ²·w/θ, with unit v on the scale where noise is even.
    """
    found = record.components
    squares = (found.vectors * record.scaling[:, None]) ** 2
    shares = np.divide(found.weights, found.strengths, out=np.zeros(record.rank), where=found.strengths != 0)
    free = np.maximum(1 - squares @ (shares / np.maximum(squares.sum(axis=0), 1e-300)), 0)
    return np.asarray(1 - free[rows] * free[columns])


def filled(given: Term, filling: Term) -> Term:
    def term(at: Places) -> Array:
        values = given(at)
        return np.where(gaps, filling(at), values) if (gaps := np.isnan(values)).any() else values

    return term


def untouched(record: Denoised) -> Term:
    """1 for an entry that stays as it came, and otherwise 0: a wild one, or one in an empty row."""
    wild, empty = record.wild, record.scaling == 0
    both_ways = np.append(wild.rows, wild.columns), np.append(wild.columns, wild.rows)
    marks = sparse(scipy.sparse.csr_array((np.ones(2 * len(wild.rows), bool), both_ways), shape=(record.n, record.n)))
    return lambda at: marks(at) | empty[at.rows] | empty[at.columns]


def keeping(record: Denoised, blend: Term, given: Term) -> Term:
    """The blend, but for the entries that stay as they came."""
    if record.scaling.all() and not len(record.wild.rows):
        return blend
    marks = untouched(record)
    return lambda at: np.where(marks(at), given(at), blend(at))
