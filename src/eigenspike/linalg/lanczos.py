"""Block Lanczos: one run gives both ends of the spectrum, and a quadrature rule for all that lies between."""

import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from eigenspike.arrays import Array, Indices, Mask, Seed
from eigenspike.limits import require_memory
from eigenspike.linalg.checks import SINGLE_EPSILON
from eigenspike.linalg.operator import Operator, is_single, is_threaded
from eigenspike.linalg.stored import LAPACK_ROWS, Dense

# A vector that shrinks by more than this when orthogonalised has lost digits, and is orthogonalised again.
_CANCELLATION = 0.1
SINGLE_ROUNDING = 8 * SINGLE_EPSILON


@dataclass(frozen=True, eq=False)
class Ritz:
    """The eigenpairs of the operator within the basis, by rising value."""

    values: Array
    masses: Array  # the start's share in each: Gauss quadrature for the operator's spectrum
    residuals: Array  # ‖Yv − value·v‖
    coordinates: Array  # of each vector in the basis, as columns


class Lanczos:
    """An orthonormal basis of the Krylov space of `start`, an n × width block, fully reorthogonalised.

    Beside an operator that is `single`, reading the basis would cost more than the products. It is then held in
    float32, and reorthogonalised only as often as keeps it orthogonal to half of those digits (Simon 1984).
    """

    def __init__(self, operator: Operator, start: Array, rng: np.random.Generator) -> None:
        self._operator, self._rng = operator, rng
        start = start.reshape(operator.n, -1)
        self.single = is_single(operator)
        self._basis = np.empty((0, operator.n), np.float32 if self.single else np.float64)
        self._drift = [0.0, 0.0]  # estimates of how far the last two blocks are from orthogonal to earlier ones
        self._projection = np.zeros((0, 0))
        self._probes = start.shape[1]
        # Rows up to `size` have been multiplied, the last of them from `_previous` on; those up to `_end` are next.
        self._previous = self.size = self._end = self.steps = 0
        self._append(np.array(start.T, self._basis.dtype, order="C"))

    @property
    def width(self) -> int:
        return self._end - self.size

    def advance(self, steps: int, spare: int = 0) -> None:
        """Take more steps, or as many as fit in n dimensions. Room for `spare` more saves moving the basis later."""
        self._reserve(self._end + (steps + spare) * self.width)
        for _ in range(steps):
            if self.width:
                self._step()

    def widen(self, extra: int) -> None:
        """Add random vectors to the block. A block of width w finds only w copies of a repeated eigenvalue."""
        self._append(self._rng.standard_normal((extra, self._operator.n)).astype(self._basis.dtype))

    def ritz(self) -> Ritz:
        values, coordinates = np.linalg.eigh(self._projection[: self.size, : self.size], UPLO="U")
        coupling = self._projection[self.size : self._end, self._previous : self.size]
        residuals = np.linalg.norm(coupling @ coordinates[self._previous :], axis=0)
        return Ritz(values, np.mean(coordinates[: self._probes] ** 2, axis=0), residuals, coordinates)

    def vectors(self, ritz: Ritz, chosen: Indices | Mask | slice) -> Array:
        """Some Ritz vectors, as columns."""
        rows = ritz.coordinates[:, chosen].T.astype(self._basis.dtype) @ self._basis[: len(ritz.values)]
        if self.single:
            rows = rows.astype(np.float64)
            rows = np.linalg.inv(np.linalg.cholesky(rows @ rows.T)) @ rows
        return np.asarray(rows.T)

    def _step(self) -> None:
        block, recent = slice(self.size, self._end), slice(self._previous, self._end)
        images = np.array((self._operator @ self._basis[block].T).T, self._basis.dtype, order="C")
        # In exact arithmetic only the last two blocks matter, so the second pass removes no more than rounding.
        self._projection[recent, block] = _remove(self._basis[recent], images)
        lengths = _lengths(images)
        if not self.single or self._has_drifted(float(lengths.min())):
            self._projection[: self._end, block] += _remove(self._basis[: self._end], images)
        self._previous, self.size, self.steps = self.size, self._end, self.steps + 1
        self._append(images.copy(), lengths)
        self._projection[self.size : self._end, block] = self._basis[self.size : self._end] @ images.T

    def _has_drifted(self, coupling: float) -> bool:
        """Drift grows each step by the spectrum's reach over the coupling. It passes through both of the last blocks,
        so clearing it takes two steps in a row."""
        leading = slice(min(self._end, 64))  # enough to show the ends of the spectrum
        values = np.linalg.eigvalsh(self._projection[leading, leading], UPLO="U")
        reach = np.abs(values - self._projection[self.size, self.size]).max()
        growth = 1 + reach / max(coupling, SINGLE_ROUNDING * reach, 1e-300)
        drift = growth * max(*self._drift, SINGLE_EPSILON)
        cleared = bool(drift > SINGLE_ROUNDING**0.5)
        self._drift = [self._drift[1], 0.0 if cleared else drift]
        return cleared

    def _append(self, vectors: Array, lengths: Array | None = None) -> None:
        """Extend the basis. With `lengths`, the vectors have just been cleared of it, and had those lengths before."""
        vectors = vectors[: self._operator.n - self._end]
        self._reserve(self._end + len(vectors))
        cleared, lengths = (0, _lengths(vectors)) if lengths is None else (self._end, lengths)
        rounding = SINGLE_ROUNDING if self.single else 1e-12
        for vector, length in zip(vectors, lengths, strict=False):
            _remove(self._basis[cleared : self._end], vector)
            while (left := np.linalg.norm(vector)) <= _CANCELLATION * length:
                if left <= rounding * length:  # The Krylov space has closed: go on in a new direction.
                    vector[:] = self._rng.standard_normal(len(vector))
                length = np.linalg.norm(vector)
                _remove(self._basis[: self._end], vector)
            np.divide(vector, left, out=self._basis[self._end])
            self._end += 1

    def _reserve(self, rows: int) -> None:
        n, held = self._operator.n, len(self._basis)
        if min(rows, n) > held:
            rows = min(max(rows, held * 3 // 2), n)
            size = float(self._basis.itemsize) * n * (rows + held)
            require_memory(size, f"A basis of {rows:,} vectors", "Ask for fewer components.")
            basis = np.empty((rows, n), self._basis.dtype)
            basis[: self._end] = self._basis[: self._end]
            self._basis, self._projection = basis, np.pad(self._projection, (0, rows - held))


def _remove(basis: Array, vectors: Array) -> Array:
    """Subtract from `vectors`, in place, their parts along the rows of `basis`; return the coefficients."""
    coefficients = basis @ vectors.T
    vectors -= np.dot(coefficients.T, basis)
    return coefficients


def _lengths(vectors: Array) -> Array:
    return np.asarray(np.sqrt(np.vecdot(vectors, vectors)))


def private_stream(seed: Seed) -> np.random.Generator:
    """A generator that follows from the seed, but is neither `default_rng(seed)` nor a child that anyone would spawn.

    A signal drawn from the same numbers as the start would hold all of the start's weight, and pass for the bulk.
    """
    entropy = np.random.default_rng(seed).integers(2**63, size=2).tolist()
    return np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=tuple(b"Lanczos")))


def may_hide_copies(values: Array, width: int, tolerance: float) -> bool:
    """Whether some of these sorted eigenvalues repeat as often as a block of this width can show."""
    return len(values) >= width and bool(
        (np.abs(values[width - 1 :] - values[: len(values) - width + 1]) <= tolerance).any()
    )


def extreme_eigenpairs(operator: Operator, top: int, bottom: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The `top` largest eigenvalues, falling, then the `bottom` smallest, rising, with their vectors as columns."""
    chosen = np.concatenate([-1 - np.arange(top), np.arange(bottom)])
    if operator.n <= (LAPACK_ROWS // 5 if isinstance(operator, Dense) else 32):
        values, vectors = np.linalg.eigh(operator @ np.eye(operator.n))
        return values[chosen], vectors[:, chosen]
    rng = private_stream(rng)
    run = Lanczos(operator, rng.standard_normal((operator.n, 1 if max(top, bottom) == 1 else 2)), rng)
    with blas_threads_for(operator):
        while True:
            run.advance(max(8, run.steps // 4, top + bottom - run.size))
            ritz = run.ritz()
            tolerance = 1e-7 * np.ptp(ritz.values) + 1e-14 * np.abs(ritz.values).max()
            if (ritz.residuals[chosen] > tolerance).any():
                continue
            if not 0 < run.width < max(top, bottom) or not may_hide_copies(ritz.values[chosen], run.width, tolerance):
                return ritz.values[chosen], run.vectors(ritz, chosen)
            run.widen(run.width)


def blas_threads_for(operator: Operator) -> AbstractContextManager[object]:
    """Hold BLAS to one thread beside an operator with threads of its own: idle BLAS threads spin on their cores."""
    return one_blas_thread() if is_threaded(operator) else nullcontext()


def one_blas_thread() -> AbstractContextManager[object]:
    limit: AbstractContextManager[object] = _thread_pools("scipy.linalg" in sys.modules).limit(
        limits=1, user_api="blas"
    )
    return limit


@cache
def _thread_pools(with_scipy: bool) -> Any:
    """A controller knows only the libraries that were loaded before it, and SciPy brings a BLAS of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
