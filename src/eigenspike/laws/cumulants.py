"""Free cumulants that keep their accuracy at high order.

From ordinary moments they drown in cancellation. In the variable w of z = c + r(w + 1/w)/2, which maps the unit disc
onto the plane without the support [c − r, c + r], every series involved is tame.
"""

import numpy as np

from eigenspike.arrays import Array


def cumulants_of_measure(nodes: Array, masses: Array, edges: tuple[float, float], order: int) -> Array:
    """κ₂ … of point masses, from their Chebyshev moments tₖ: H = 2w(1 + 2Σtₖwᵏ)/(r(1 − w²))."""
    centre, radius = (edges[1] + edges[0]) / 2, (edges[1] - edges[0]) / 2
    x = (nodes - centre) / radius
    series = np.ones(order + 1)
    previous, current = masses, masses * x
    for k in range(1, order + 1):
        series[k] = 2 * current.sum()
        previous, current = current, 2 * x * current - previous
    for parity in (0, 1):
        series[parity::2] = np.cumsum(series[parity::2])
    return cumulants_of_series(series, radius)


def cumulants_of_series(series: Array, radius: float) -> Array:
    """κ₂ … of the law whose H is 2w/r times this series in w, by Lagrange's κₙ = ∮H¹⁻ⁿ dz / 2πi(1 − n)."""
    order = len(series) - 1
    reciprocal = np.zeros(order + 1)
    reciprocal[0] = 1
    for k in range(1, order + 1):
        reciprocal[k] = -series[k:0:-1] @ reciprocal[:k]
    factor = reciprocal * radius / 2
    power, cumulants = factor, np.empty(order - 1)
    for n in range(2, order + 1):
        cumulants[n - 2] = radius / 2 * (power[n - 2] - power[n]) / (n - 1)
        power = np.convolve(power, factor)[: order + 1]
    return cumulants
