"""The compiled loops over a table's lines. Each takes a range of them, so that threads can share a table.

One sweep can do either half of Cᵀ·W·(C·x + shift), or both while a line is still in the cache. `along` brings the
shift, with a row for each line, and takes away W·(C·x + shift). Vectors come in pairs.
"""

import numpy as np

from eigenspike.linalg.compiled import finite_kernel, kernel
from eigenspike.linalg.kernels import Buffer


@finite_kernel
def _gather(four: Buffer, x: Buffer, y: Buffer, weights: Buffer, along: Buffer) -> None:
    s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = np.float32(0)
    r0, r1, r2, r3 = four[0], four[1], four[2], four[3]
    for j in range(len(x)):
        a, b, c, d = np.float32(r0[j]), np.float32(r1[j]), np.float32(r2[j]), np.float32(r3[j])
        s0, s1, s2, s3 = s0 + a * x[j], s1 + b * x[j], s2 + c * x[j], s3 + d * x[j]
        t0, t1, t2, t3 = t0 + a * y[j], t1 + b * y[j], t2 + c * y[j], t3 + d * y[j]
    for i, (s, t) in enumerate(((s0, t0), (s1, t1), (s2, t2), (s3, t3))):
        along[i, 0], along[i, 1] = weights[i] * (along[i, 0] + s), weights[i] * (along[i, 1] + t)


@finite_kernel
def _scatter(four: Buffer, along: Buffer, u: Buffer, v: Buffer) -> None:
    s0, s1, s2, s3 = along[0, 0], along[1, 0], along[2, 0], along[3, 0]
    t0, t1, t2, t3 = along[0, 1], along[1, 1], along[2, 1], along[3, 1]
    r0, r1, r2, r3 = four[0], four[1], four[2], four[3]
    for j in range(len(u)):
        a, b, c, d = np.float32(r0[j]), np.float32(r1[j]), np.float32(r2[j]), np.float32(r3[j])
        u[j] = u[j] + a * s0 + b * s1 + c * s2 + d * s3
        v[j] = v[j] + a * t0 + b * t1 + c * t2 + d * t3


@finite_kernel
def sweep(
    lines: Buffer, start: int, stop: int, vectors: Buffer, weights: Buffer, along: Buffer, images: Buffer
) -> None:
    """Dense lines, four at a time. With no `vectors` the first half is left out, and with no `images` the second."""
    for top in range(start, stop, 4):
        four = lines[top : top + 4]
        for k in range(0, len(vectors), 2):
            _gather(four, vectors[k], vectors[k + 1], weights[top : top + 4], along[top : top + 4, k : k + 2])
        for k in range(0, len(images), 2):
            _scatter(four, along[top : top + 4, k : k + 2], images[k], images[k + 1])


@finite_kernel
def squares(lines: Buffer, start: int, stop: int, along: Buffer, across: Buffer, totals: Buffer, sums: Buffer) -> None:
    """Weighted sums of the squares of (entry − offset): into `totals` for each line, and `sums` for each place.

    `along` and `across` each have two rows: the weights, and the offset's factor.
    """
    weights, levels = across[0], across[1]
    for i in range(start, stop, 4):
        r0, r1, r2, r3 = lines[i], lines[i + 1], lines[i + 2], lines[i + 3]
        w0, w1, w2, w3 = along[0, i], along[0, i + 1], along[0, i + 2], along[0, i + 3]
        f0, f1, f2, f3 = along[1, i], along[1, i + 1], along[1, i + 2], along[1, i + 3]
        s0 = s1 = s2 = s3 = np.float32(0)
        for j in range(len(sums)):
            a, b = np.float32(r0[j]) - f0 * levels[j], np.float32(r1[j]) - f1 * levels[j]
            c, d = np.float32(r2[j]) - f2 * levels[j], np.float32(r3[j]) - f3 * levels[j]
            a, b, c, d, w = a * a, b * b, c * c, d * d, weights[j]
            s0, s1, s2, s3 = s0 + a * w, s1 + b * w, s2 + c * w, s3 + d * w
            sums[j] += a * w0 + b * w1 + c * w2 + d * w3
        totals[i], totals[i + 1], totals[i + 2], totals[i + 3] = s0, s1, s2, s3


@kernel
def pack(tile: Buffer, centres: Buffer, factors: Buffer, by_row: bool, packed: Buffer) -> None:
    """Round (entry − centre)·factor, those two given for each row of the tile or else for each column. NaN is 0."""
    for i in range(len(tile)):
        row, out = tile[i], packed[i]
        if by_row:
            centre, factor = centres[i], factors[i]
            for j in range(len(row)):
                value = np.float32((row[j] - centre) * factor)
                out[j] = np.int32(np.rint(value if value == value else np.float32(0)))
        else:
            for j in range(len(row)):
                value = np.float32((row[j] - centres[j]) * factors[j])
                out[j] = np.int32(np.rint(value if value == value else np.float32(0)))


@finite_kernel
def sparse_sweep(
    starts: Buffer, places: Buffer, entries: Buffer, pair: Buffer, weights: Buffer, along: Buffer, images: Buffer
) -> None:
    """Both halves for some rows of a CSR matrix, against two interleaved vectors."""
    for i in range(len(starts) - 1):
        first, second = along[i, 0], along[i, 1]
        for index in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
            j = np.uintp(places[index])
            first += entries[index] * pair[j, 0]
            second += entries[index] * pair[j, 1]
        along[i, 0] = first = weights[i] * first
        along[i, 1] = second = weights[i] * second
        for index in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
            j, entry = np.uintp(places[index]), entries[index]
            u, v = images[j, 0], images[j, 1]
            images[j, 0], images[j, 1] = u + entry * first, v + entry * second
