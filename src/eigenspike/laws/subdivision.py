"""Cutting an interval into panels, until a polynomial fits a density on each."""

from collections.abc import Callable
from math import inf

import numpy as np
from numpy.polynomial import legendre

from eigenspike.arrays import Array
from eigenspike.laws.inversion import NODES, TO_LEGENDRE, WEIGHTS

UNBOUNDED = "The density cannot be normalised: its integral does not settle near {:.6g}. Pass one that is integrable."

_MAX_PANELS = 4000
# Besides its Gauss nodes, a panel is probed just inside each end, where a step could hide from them.
_PROBES = np.r_[-1 + 1e-9, NODES, 1 - 1e-9]


def resolve(density: Callable[[Array], Array], breaks: Array) -> tuple[Array, Array, Array]:
    """The panels' starts, their ends, and the density at their Gauss nodes."""
    finest = 2.0**-44 * np.abs(breaks).max()
    while True:
        starts, ends, widths = breaks[:-1], breaks[1:], np.diff(breaks)
        points = (starts + ends)[:, None] / 2 + widths[:, None] / 2 * _PROBES
        points = np.clip(points, np.nextafter(starts, inf)[:, None], np.nextafter(ends, -inf)[:, None])
        probed = density(points.ravel()).reshape(points.shape)
        values = probed[:, 1:-1]
        total = widths @ values @ WEIGHTS / 2
        if not 0 < total < inf:
            raise ValueError(f"The density cannot be normalised: its integral is {total:g}. Check it and its support.")
        coefficients = values @ TO_LEGENDRE
        # The share of the mass that each panel may have wrong, between its nodes and beyond them.
        between = np.abs(coefficients[:, -2:]).sum(axis=1) * widths / total
        misses = np.abs(legendre.legval(_PROBES[[0, -1]], coefficients.T) - probed[:, [0, -1]]).sum(axis=1)
        split = (between + misses * (1 - NODES[-1]) / 2 * widths / total > 1e-12) & (widths > finest)
        if not split.any() or len(starts) + split.sum() > _MAX_PANELS:
            break
        breaks = np.union1d(breaks, _cuts(density, points[split], probed[split], (starts + ends)[split] / 2))
    if between.max() > 1e-3:
        raise ValueError(UNBOUNDED.format(round(starts[between.argmax()], 9)))
    return starts, ends, values


def _cuts(density: Callable[[Array], Array], points: Array, values: Array, middles: Array) -> Array:
    """Where to cut each panel: at a step, as in a histogram, if bisecting its largest rise finds one; else in half."""
    rows, place = np.arange(len(points)), np.abs(np.diff(values)).argmax(axis=1)
    left, right = points[rows, place], points[rows, place + 1]
    before, after = values[rows, place], values[rows, place + 1]
    rise, highest = np.abs(after - before), values.max(axis=1)
    for _ in range(40):
        middle = (left + right) / 2
        value = density(middle)
        earlier = np.abs(value - before) > np.abs(after - value)
        left, before = np.where(earlier, left, middle), np.where(earlier, before, value)
        right, after = np.where(earlier, middle, right), np.where(earlier, value, after)
    step = (np.abs(after - before) > rise / 2) & (np.maximum(before, after) <= 2 * highest)
    return np.where(step, right, middles)
