"""From a fit and its matrix to their cleaning."""

from collections.abc import Callable

import numpy as np

from eigenspike.cleaning.additive import clean_additive
from eigenspike.cleaning.counts import clean_counts
from eigenspike.cleaning.covariance import clean_covariance
from eigenspike.cleaning.result import Cleaning
from eigenspike.cleaning.samples import WORKING_BYTES, clean_samples
from eigenspike.cleaning.terms import Matrix, readable, scaled, with_diagonal
from eigenspike.denoising.noise import MODELS, Additive, Counts, Covariance, NoiseModel
from eigenspike.denoising.records import Denoised
from eigenspike.labelled import Table
from eigenspike.limits import memory_allowed
from eigenspike.linalg.lanczos import private_stream
from eigenspike.linalg.sparse import Sparse
from eigenspike.linalg.stored import Stored

_CLEANERS: dict[type[NoiseModel], Callable[[Denoised, Stored, np.random.Generator], Cleaning]] = {
    Additive: clean_additive,
    Counts: clean_counts,
    Covariance: clean_covariance,
}


def clean(record: Denoised, matrix: Stored, table: Table | None = None) -> Cleaning:
    """The same fit and matrix give the same result. A correlation is cleaned from its table, if that is at hand."""
    rng, matrix = private_stream(0), readable(matrix)
    if table is None or WORKING_BYTES * table.values.shape[0] * record.n > memory_allowed() / 2:
        return _CLEANERS[MODELS[record.kind]](record, matrix, rng)
    covariance = clean_samples(table.values.toarray() if hasattr(table.values, "toarray") else table.values, rng)[1]

    def correlation() -> Matrix:
        scales = covariance.matrix.diagonal() ** -0.5
        return Matrix(record.n, with_diagonal(scaled(covariance.matrix.term, scales), np.ones(record.n)))

    return Cleaning(covariance.error, correlation)


def is_quick(matrix: Stored) -> bool:
    """Whether a sample of the entries can be read for much less than the fit cost."""
    return matrix.in_memory or isinstance(matrix, Sparse)
