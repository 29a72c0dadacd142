"""A table's rank-one posterior mean, exactly, from the resolvent of S = YᵀY on its shorter side.

For the density exp(a·uᵀYv), averaging over u leaves a power series in vᵀSv. Its terms' averages over v are the Taylor
coefficients of det(1 − tS)^(−1/2), and they sum to one contour integral:

    E[uvᵀ] = Y·⟨(s − S)⁻¹⟩/a,  averaged with weight G(s)·det(s − S)^(−1/2),  G(s) = s^(−ν/2)·I_ν(a√s)

where 2ν is the difference between the two sides' lengths. When the series is short, it is summed instead.
"""

from collections.abc import Callable
from math import hypot, log, sqrt

import numpy as np

from eigenspike.arrays import Array
from eigenspike.laws.inversion import Complex
from eigenspike.methods.bayes.contour import contour_average, spectrum_transforms

# The series peaks at about half of this term or beyond, once the shorter side or a·σ passes it. G has then fallen by
# e⁻¹⁰⁰ before its oscillations begin, and two terms of Debye's expansion give it to 1e-8.
LONGEST_SERIES = 200
# A coupling times a singular value below this leaves only the series' first term.
NEGLIGIBLE = 1e-6


def rank_one_weights(singular_values: Array, long: int, coupling: float) -> Array:
    """E[uvᵀ] on each pair of singular vectors, for a table whose other side is this long."""
    short, top = len(singular_values), float(singular_values.max())
    order = (long - short) / 2
    if coupling * top < NEGLIGIBLE:
        return coupling / (long * short) * singular_values
    if max(short, hypot(order, coupling * top) - order) <= LONGEST_SERIES:
        return singular_values / (coupling * top * top) * _by_series((singular_values / top) ** 2, long, coupling * top)
    depths = (top - singular_values) * (top + singular_values)
    weights = np.zeros(short)
    for offset, share in zip(
        *resolvent_expansion(short, long, coupling, top * top, *spectrum_transforms(depths)), strict=True
    ):
        weights += (share / (offset + depths)).real
    return weights * singular_values


def resolvent_expansion(
    short: int,
    long: int,
    coupling: float,
    top: float,
    traces: Callable[[float], tuple[float, float]],
    log_determinants: Callable[[Complex], Complex],
) -> tuple[Complex, Complex]:
    """Offsets δₖ from S's top eigenvalue, and coefficients cₖ such that E[uvᵀ] = Y·Re Σ cₖ(top + δₖ − S)⁻¹.

    `traces` and `log_determinants` are those of S, as for a symmetric matrix's `resolvent_expansion`.
    """
    order = (long - short) / 2

    def radius(offset: float) -> float:
        """R = √(ν² + a²s). The slope of ln G is a²/2(ν + R)."""
        return hypot(order, coupling * sqrt(top + offset))

    # At the saddle, 1/tr(s − S)⁻¹ = (ν + R)/a². The left side is concave, so its tangents give steps that rise to it.
    saddle, height, rise = 0.0, 0.0, 1.0
    for _ in range(100):
        step = 0.0
        for _ in range(60):
            step = max(((order + radius(saddle + step)) / coupling**2 - height) / rise, 0.0)
        saddle += step
        first, second = traces(saddle)
        height, rise = 1 / first, second / first**2
        if step * sqrt(second) < 0.01:
            break
    middle = radius(saddle)
    width = 1 / sqrt(second / 2 - (coupling**2 / (order + middle)) ** 2 / (4 * middle))

    def log_weight(moves: Complex) -> Complex:
        roots = np.sqrt(middle**2 + coupling**2 * moves)
        change, p = coupling**2 * moves / (roots + middle), (order / roots) ** 2
        corrections = 1 + (3 - 5 * p) / (24 * roots) + (81 - 462 * p + 385 * p * p) / (1152 * roots**2)
        leading = change - order * np.log1p(change / (order + middle))
        return np.asarray(leading + np.log(corrections / np.sqrt(roots / middle)))

    offsets, shares = contour_average(saddle, width, 1.0, log_weight, log_determinants)
    return offsets, shares / coupling


def _by_series(squares: Array, long: int, coupling: float) -> Array:
    """⟨(s − S)⁻¹⟩ = 2∂ln Z/∂xᵢ for eigenvalues xᵢ of at most 1, where Z = Σ cₖ(a²/4)ᵏ/((m/2)ₖ(n/2)ₖ).

    The cₖ come from the power sums by Newton's identities. Every term is positive.
    """
    terms = np.arange(3 * LONGEST_SERIES // 2)
    powers = squares ** terms[:, None]
    sums, coefficients = powers.sum(axis=1), np.ones(len(terms))
    for k in terms[1:]:
        coefficients[k] = sums[k:0:-1] @ coefficients[:k] / (2 * k)
    steps = 2 * log(coupling) - np.log((long + 2.0 * terms[:-1]) * (len(squares) + 2 * terms[:-1]))
    logarithms = np.append(0.0, np.cumsum(steps))
    factors = np.exp(logarithms - (logarithms + np.log(coefficients)).max())
    # 2∂cₖ/∂x is the sum over j of xʲ·cₖ₋₁₋ⱼ.
    by_power = np.correlate(factors[1:], coefficients[:-1], "full")[len(terms) - 2 :]
    return np.asarray(by_power @ powers[:-1] / (factors @ coefficients))
