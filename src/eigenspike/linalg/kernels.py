"""The compiled loops. Each works on a range of rows, so that threads can share a matrix."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eigenspike.linalg.compiled import finite_kernel, kernel

Buffer: TypeAlias = NDArray[Any]

INT16_RANGE = 32767.0
_ALL_BUT_SIGN = 2**63 - 1


@kernel
def _largest_magnitude(row: Buffer) -> float:
    """Without its sign, a float's bits are in the order of its size, and a maximum of integers vectorises."""
    largest = np.int64(0)
    for j in range(len(row)):
        largest = max(largest, np.float64(row[j]).view(np.int64) & _ALL_BUT_SIGN)
    return float(np.int64(largest).view(np.float64))


@kernel
def _absorb_four(r0: Buffer, r1: Buffer, r2: Buffer, r3: Buffer, first: int, probe: Buffer, sums: Buffer) -> None:
    """Four streams keep the memory busier than one. They run as far as the first row does."""
    transposed = sums[1]
    p0, p1, p2, p3 = probe[first], probe[first + 1], probe[first + 2], probe[first + 3]
    d0 = d1 = d2 = d3 = s0 = s1 = s2 = s3 = 0.0
    for j in range(len(r0)):
        a, b, c, d, x = np.float64(r0[j]), np.float64(r1[j]), np.float64(r2[j]), np.float64(r3[j]), probe[j]
        d0, d1, d2, d3 = d0 + a * x, d1 + b * x, d2 + c * x, d3 + d * x
        s0, s1, s2, s3 = s0 + a * a, s1 + b * b, s2 + c * c, s3 + d * d
        transposed[j] += a * p0 + b * p1 + c * p2 + d * p3
    for m, (dot, squares) in enumerate(((d0, s0), (d1, s1), (d2, s2), (d3, s3))):
        sums[0, first + m] += dot
        sums[2, first + m] += squares


@kernel
def _add_squares(row: Buffer, squares: Buffer) -> None:
    for j in range(len(row)):
        squares[j] += np.float64(row[j]) ** 2


@finite_kernel
def _quantise(row: Buffer, factor: float, packed: Buffer) -> None:
    for j in range(len(row)):
        packed[j] = np.int32(np.rint(np.float32(row[j] * factor)))


@kernel
def survey_rows(
    flat: Buffer, starts: Buffer, first: int, probe: Buffer, triangle: bool, sums: Buffer, packed: Buffer
) -> None:
    """Add some rows to `sums` (Y·probe, Yᵀ·probe, squares, largest below the diagonal) and pack them as int16.

    Each row is read from memory once. The rows of a triangle stand for their columns too.
    """
    count, shared = len(starts) - 1, 0
    for index in range(count):
        i = first + index
        row = flat[starts[index] : starts[index + 1]]
        if index % 4 == 0:
            shared = len(row) if index + 4 <= count else 0
            if shared:
                r1, r2, r3 = flat[starts[index + 1] :], flat[starts[index + 2] :], flat[starts[index + 3] :]
                _absorb_four(row, r1, r2, r3, i, probe, sums)
        for j in range(shared, len(row)):
            sums[0, i] += row[j] * probe[j]
            sums[1, j] += row[j] * probe[i]
            sums[2, i] += np.float64(row[j]) ** 2
        if triangle:
            _add_squares(row[:i], sums[2])
        largest = sums[3, i] = _largest_magnitude(row[:i])
        if len(packed) and np.isfinite(sums[2, i]) and largest > 0:
            _quantise(row[:i], INT16_RANGE / largest, packed[i * (i + 1) // 2 :])


@kernel
def _four_rows(
    r0: Buffer, r1: Buffer, r2: Buffer, r3: Buffer, x: Buffer, y: Buffer, u: Buffer, v: Buffer, ends: Buffer
) -> None:
    """Four rows against two vectors, and as four columns against them too: 16 products for each 4 entries read.

    `ends` brings the vectors' scaled entries for these rows, and takes away the rows' dot products.
    """
    real = x.dtype.type
    x0, x1, x2, x3, y0, y1, y2, y3 = ends[0], ends[1], ends[2], ends[3], ends[4], ends[5], ends[6], ends[7]
    s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = real(0)
    for j in range(len(r0)):
        a, b, c, d = real(r0[j]), real(r1[j]), real(r2[j]), real(r3[j])
        xj, yj = x[j], y[j]
        s0, s1, s2, s3 = s0 + a * xj, s1 + b * xj, s2 + c * xj, s3 + d * xj
        t0, t1, t2, t3 = t0 + a * yj, t1 + b * yj, t2 + c * yj, t3 + d * yj
        u[j] = u[j] + a * x0 + b * x1 + c * x2 + d * x3
        v[j] = v[j] + a * y0 + b * y1 + c * y2 + d * y3
    ends[0], ends[1], ends[2], ends[3], ends[4], ends[5], ends[6], ends[7] = s0, s1, s2, s3, t0, t1, t2, t3


@kernel
def triangle_product(
    packed: Buffer, starts: Buffer, scales: Buffer, start: int, stop: int, vectors: Buffer, images: Buffer
) -> None:
    """Add to `images` what rows `start` to `stop` of a triangle give, less the diagonal. Vectors come in pairs."""
    ends = np.empty(8, vectors.dtype)
    for top in range(start, stop, 4):
        shared = top if top + 4 <= stop else 0
        for k in range(0, len(vectors) if shared else 0, 2):
            for m in range(8):
                ends[m] = scales[top + m % 4] * vectors[k + m // 4, top + m % 4]
            r0, r1 = packed[starts[top] : starts[top] + top], packed[starts[top + 1] :]
            r2, r3 = packed[starts[top + 2] :], packed[starts[top + 3] :]
            _four_rows(r0, r1, r2, r3, vectors[k], vectors[k + 1], images[k], images[k + 1], ends)
            for m in range(8):
                images[k + m // 4, top + m % 4] += scales[top + m % 4] * ends[m]
        for i in range(top, min(top + 4, stop)):
            for j in range(shared, i):
                entry = scales[i] * packed[starts[i] + j]
                for k in range(len(vectors)):
                    images[k, i] += entry * vectors[k, j]
                    images[k, j] += entry * vectors[k, i]


@kernel
def sparse_product(
    starts: Buffer, columns: Buffer, values: Buffer, start: int, stop: int, pair: Buffer, images: Buffer
) -> None:
    """Rows of a CSR matrix against two interleaved vectors, which share each cache miss."""
    for i in range(start, stop):
        first = second = pair.dtype.type(0)
        for index in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
            j = np.uintp(columns[index])
            first += values[index] * pair[j, 0]
            second += values[index] * pair[j, 1]
        images[0, i], images[1, i] = first, second
