"""The loops behind a resolvent: one pass over the matrix for each point s, which lies above the real axis."""

import numpy as np

from eigenspike.arrays import Array
from eigenspike.laws.inversion import Complex
from eigenspike.linalg.compiled import kernel

_CHUNK = 512  # rows whose reciprocals stay in the first-level cache


@kernel
def log_product(factors: Complex) -> complex:
    """Σ log f over factors above the real axis, with one logarithm: each turns the product by less than half a turn."""
    product, size, turns = 1 + 0j, 0.0, 0
    for factor in factors:
        following = product * factor
        turns += (product.imag >= 0) & (following.imag < 0)
        product = following
        modulus = abs(product.real) + abs(product.imag)
        if not 1e-50 < modulus < 1e50:
            product /= modulus
            size += np.log(modulus)
    return complex(np.log(product) + size + 2j * np.pi * turns)


@kernel
def pole_sums(poles: Array, masses: Array, points: Complex) -> tuple[Complex, Complex]:
    """Σⱼ log(s − zⱼ) for each point, and Σⱼ mⱼ/(s − zⱼ)ᵖ by power p = 1, 2, 3, point and row of masses."""
    logs = np.zeros(len(points), np.complex128)
    sums = np.zeros((3, len(points), len(masses)), np.complex128)
    gaps, real, imaginary = np.empty(_CHUNK, np.complex128), np.empty(_CHUNK), np.empty(_CHUNK)
    for start in range(0, len(poles), _CHUNK):
        chunk = poles[start : start + _CHUNK]
        for point, s in enumerate(points):
            for j in range(len(chunk)):
                gap = s.real - chunk[j]
                scale = 1 / (gap * gap + s.imag * s.imag)
                gaps[j], real[j], imaginary[j] = complex(gap, s.imag), gap * scale, -s.imag * scale
            logs[point] += log_product(gaps[: len(chunk)])
            for row in range(len(masses)):
                mass = masses[row, start : start + _CHUNK]
                a1 = b1 = a2 = b2 = a3 = b3 = 0.0  # real and imaginary parts apart, which SIMD needs
                for j in range(len(chunk)):
                    x, y = real[j], imaginary[j]
                    a, b = mass[j] * x, mass[j] * y
                    a1, b1, a, b = a1 + a, b1 + b, a * x - b * y, a * y + b * x
                    a2, b2, a3, b3 = a2 + a, b2 + b, a3 + (a * x - b * y), b3 + (a * y + b * x)
                sums[0, point, row] += complex(a1, b1)
                sums[1, point, row] += complex(a2, b2)
                sums[2, point, row] += complex(a3, b3)
    return logs, sums


@kernel
def eliminate_band(band: Array, s: complex) -> tuple[complex, complex, complex, Complex]:
    """log det(s − Y) with its first two derivatives in s, and the inverse of the resolvent's leading r × r corner.

    Gaussian elimination from the last row up, on the band of width r, with each entry carried as a Taylor series in s.
    """
    width, n = band.shape[0] - 1, band.shape[1]
    window = np.zeros((width + 1, width + 1, 3), np.complex128)  # rows and columns i − r … i, the lower triangle
    last = np.empty((width, 3), np.complex128)
    corner, pivots = np.empty((width, width), np.complex128), np.empty(n, np.complex128)
    slope = curvature = 0j
    for i in range(n + width - 1, -1, -1):
        top = i - width
        for a in range(width + 1):
            window[a, 0, 0], window[a, 0, 1], window[a, 0, 2] = -band[a, top] if top >= 0 else 0.0, 0, 0
        window[0, 0, 0] += s
        window[0, 0, 1] = 1
        if i == width - 1:
            for a in range(width):
                for b in range(a + 1):
                    corner[a, b] = corner[b, a] = window[a + 1, b + 1, 0]
        q0 = q1 = q2 = 0j  # 1/pivot, or nothing while the window is still filling
        if i < n:
            p0, p1, p2 = window[width, width, 0], window[width, width, 1], window[width, width, 2]
            pivots[i], q0 = p0, p0.conjugate() * (1 / (p0.real**2 + p0.imag**2))
            q1, q2 = -p1 * q0 * q0, (p1 * p1 * q0 - p2) * q0 * q0
            slope += p1 * q0
            curvature += 2 * p2 * q0 + p1 * q1
        for a in range(width):
            last[a, 0], last[a, 1], last[a, 2] = window[width, a, 0], window[width, a, 1], window[width, a, 2]
        for a in range(width - 1, -1, -1):
            x0, x1, x2 = last[a, 0], last[a, 1], last[a, 2]
            m0, m1, m2 = x0 * q0, x0 * q1 + x1 * q0, x0 * q2 + x1 * q1 + x2 * q0
            for b in range(a, -1, -1):
                y0, y1, y2 = last[b, 0], last[b, 1], last[b, 2]
                window[a + 1, b + 1, 0] = window[a, b, 0] - m0 * y0
                window[a + 1, b + 1, 1] = window[a, b, 1] - m0 * y1 - m1 * y0
                window[a + 1, b + 1, 2] = window[a, b, 2] - m0 * y2 - m1 * y1 - m2 * y0
    return log_product(pivots), slope, curvature, corner
