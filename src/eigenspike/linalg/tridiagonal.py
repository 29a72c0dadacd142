"""Every eigenvalue of a dense matrix, and only the eigenvectors that are asked for, by way of its tridiagonal form."""

from typing import Any

import numpy as np
from scipy.linalg import eigh_tridiagonal, eigvalsh_tridiagonal, get_lapack_funcs

from eigenspike.arrays import Array, Indices
from eigenspike.linalg.lanczos import one_blas_thread


class Tridiagonal:
    """Y = Q·T·Qᵀ. Reaching T is a third of the work of a full decomposition, and half of that in single precision."""

    def __init__(self, matrix: Array, real: type = np.float64) -> None:
        self._unit = float(max(matrix.max(), -matrix.min())) or 1.0
        scaled = np.multiply(matrix, 1 / self._unit, out=np.empty(matrix.shape, real), casting="same_kind").T
        routines: Any = get_lapack_funcs(("sytrd", "sytrd_lwork", "ormqr"), (scaled,))
        reduce, room, self._reflect = routines
        work = int(room(len(matrix), lower=True)[0])
        with one_blas_thread():  # SciPy's threads and NumPy's would spin on each other's cores.
            reflectors, main, beside, self._scales, _ = reduce(scaled, lower=True, lwork=work, overwrite_a=True)
        self._reflectors = reflectors[1:, :-1]
        self._bands = main.astype(np.float64), beside.astype(np.float64)
        self.values: Array = self._unit * eigvalsh_tridiagonal(*self._bands, lapack_driver="sterf").astype(np.float64)

    def vectors(self, chosen: Indices) -> Array:
        """As columns, for these places among the rising eigenvalues."""
        wanted, places = np.unique(chosen, return_inverse=True)
        if not len(wanted):
            return np.zeros((len(self.values), 0))
        runs = np.split(wanted, np.flatnonzero(np.diff(wanted) > 1) + 1)
        parts = [eigh_tridiagonal(*self._bands, select="i", select_range=(run[0], run[-1]))[1] for run in runs]
        vectors = np.hstack(parts)
        below = np.asfortranarray(vectors[1:], self._scales.dtype)
        with one_blas_thread():
            vectors[1:] = self._reflect("L", "N", self._reflectors, self._scales, below, 64 * (len(wanted) + 65))[0]
        # Single precision leaves them only nearly orthonormal.
        return np.asarray((vectors @ np.linalg.inv(np.linalg.cholesky(vectors.T @ vectors)).T)[:, places])
