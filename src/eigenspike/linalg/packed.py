"""One triangle as int16, scaled by row: an eighth of the bytes, for a product that memory traffic bounds."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenspike.arrays import Array, Indices
from eigenspike.linalg import kernels
from eigenspike.linalg.compiled import THREADS, in_threads
from eigenspike.linalg.operator import Operator, Tuned
from eigenspike.linalg.rows import row_slices, row_start
from eigenspike.linalg.survey import Survey

# A thread is worth waking for about this many entries.
_ENTRIES_PER_THREAD = 500_000


class Packed(Tuned):
    """A triangle whose row i is scales[i] times what is stored, with the diagonal kept apart in full precision.

    The rows lie end to end. They may be those of a whole square, of which only the lower half is then read. Sums are
    kept in the precision of the entries, or in `least` if that is finer.
    """

    threaded = True

    def __init__(self, triangle: NDArray[Any], scales: Array, diagonal: Array, least: type = np.float32) -> None:
        self.n, self._triangle, self._diagonal = len(diagonal), read_only(triangle), diagonal
        self._starts = self.n * np.arange(self.n) if len(triangle) == self.n**2 else row_start(np.arange(self.n))
        self._real = np.result_type(triangle.dtype, least)
        self._unit = float(scales.max()) or 1.0
        self._scales = (scales / self._unit).astype(self._real)
        threads = min(THREADS, 1 + len(triangle) // _ENTRIES_PER_THREAD)
        equal_areas = 4 * (self.n * np.sqrt(np.arange(threads) / threads) / 4).astype(int)
        self._shares = list(pairwise([*equal_areas.tolist(), self.n]))

    def __matmul__(self, block: Array, /) -> Array:
        given = block.reshape(self.n, -1).T
        size = float(np.abs(given).max(initial=0.0)) or 1.0
        vectors = np.zeros((len(given) + len(given) % 2, self.n), self._real)
        np.divide(given, size, out=vectors[: len(given)])

        def multiply(share: tuple[int, int]) -> NDArray[Any]:
            images = np.zeros_like(vectors)
            kernels.triangle_product(self._triangle, self._starts, self._scales, *share, vectors, images)
            return images[: len(given)]

        images = np.asarray(np.sum(in_threads(multiply, self._shares), axis=0, dtype=np.float64) * (size * self._unit))
        images += self._diagonal * given
        return images.T.reshape(block.shape)


def survey_and_pack(
    flat_rows: Callable[[slice], tuple[NDArray[Any], Indices]],
    diagonal: Array,
    triangle: bool,
    probe: Array,
    unpacked: Operator | None,
) -> Survey:
    """Survey a large square or triangle, and pack it in the same pass, unless it is to be multiplied `unpacked`."""
    n = len(diagonal)
    packed, parts = np.zeros(row_start(n) if unpacked is None else 0, np.int16), row_slices(n)

    def survey(thread: int) -> Array:
        sums = np.zeros((4, n))
        for part in parts[thread::THREADS]:
            flat, starts = flat_rows(part)
            flat = flat.astype(np.float32 if flat.dtype == np.float32 else np.float64, copy=False)
            kernels.survey_rows(read_only(flat), starts, part.start, probe, triangle, sums, packed)
        return sums

    image, transposed, squares, largest = np.sum(in_threads(survey, range(THREADS)), axis=0)
    if triangle:
        image = transposed = image + transposed - diagonal * probe
    if unpacked is not None:
        return Survey(image, transposed, squares, float(largest.max()), unpacked)
    steps = largest / kernels.INT16_RANGE
    # Rounding errors are uniform and independent, so their matrix has about twice the norm of its largest row.
    variances = steps**2 / 12
    error = 2 * np.sqrt(np.max(np.arange(n) * variances) + variances.sum())
    return Survey(image, transposed, squares, float(largest.max()), Packed(packed, steps, diagonal), float(error))


def read_only(values: NDArray[Any]) -> NDArray[Any]:
    """A view that kernels cannot write to. It also lets mapped files and arrays share one compiled version."""
    view = values.view()
    view.flags.writeable = False
    return view
