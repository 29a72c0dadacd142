"""Where a user's density really begins and ends, given a support that is too wide, or rounded."""

from collections.abc import Callable
from math import inf, log, sqrt
from typing import Any, TypeAlias

import numpy as np

from eigenspike.arrays import Array

Density: TypeAlias = Callable[[Array], Array]


def settled_support(function: Callable[[Any], Any], lower: float, upper: float) -> tuple[Density, float, float]:
    """The density on arrays, and the two points where it ends.

    An end typed to four digits is out by up to 5e-4 of itself. Twice that is taken for rounding, but no more than 1%
    of the width, since a support far from zero has to be typed to more digits.
    """
    rounding = min(1e-3 * max(abs(lower), abs(upper)), 1e-2 * (upper - lower))
    density = _checked(function, lower + rounding, upper - rounding)
    lower, upper = _trimmed(density, lower, upper)
    rounding = min(rounding, 1e-2 * (upper - lower))
    density, lower = _continued(density, lower, -1, rounding)
    density, upper = _continued(density, upper, 1, rounding)
    return density, lower, upper


def last_positive(density: Density, inside: Array, outside: Array) -> Array:
    """Between each point where the density is positive and one where it is zero, the first where it is zero."""
    for _ in range(60):
        middle = (inside + outside) / 2
        positive = density(middle) > 0
        inside, outside = np.where(positive, middle, inside), np.where(positive, outside, middle)
    return outside


def _checked(function: Callable[[Any], Any], lower: float, upper: float) -> Density:
    """The user's function, taking arrays even if written for numbers, and refused where it is not a density.

    Outside these two points, a negative value or the root of one means only that the density has ended.
    """

    def at(point: float) -> Any:
        try:
            value = function(point)
        except ValueError:  # math.sqrt's way of returning NaN
            if lower < point < upper:
                raise
            return np.nan
        return np.nan if isinstance(value, complex) else value

    def density(x: Array) -> Array:
        with np.errstate(all="ignore"):
            try:
                padded = np.append(x, x[:1])  # An array of one would pass for a number, with a warning.
                values = np.broadcast_to(np.asarray(function(padded), dtype=float), padded.shape)[: len(x)]
            except (TypeError, ValueError):
                values = np.array([at(point) for point in x.tolist()], dtype=float)
        values = np.where(~(values >= 0) & ((x < lower) | (x > upper)), 0.0, values)
        if (bad := ~(np.isfinite(values) & (values >= 0))).any():
            raise ValueError(
                f"The density cannot be normalised: it is {values[bad][0]:g} at {x[bad][0]:.6g}. "
                "Pass one that is finite and not negative inside its support, and 0 in any gap."
            )
        return values

    return density


def _trimmed(density: Density, lower: float, upper: float) -> tuple[float, float]:
    """The smallest interval outside which the density is zero."""
    fractions = np.r_[1e-8, (np.arange(4096) + 0.5) / 4096, 1 - 1e-8]
    grid = np.clip(lower + (upper - lower) * fractions, np.nextafter(lower, inf), np.nextafter(upper, -inf))
    positive = np.flatnonzero(density(grid))
    if not len(positive):
        raise ValueError("The density cannot be normalised: it is zero all over its support. Check both.")
    first, last = positive[0], positive[-1]
    return (
        float(last_positive(density, grid[[first]], grid[[first - 1]])[0]) if first else float(lower),
        float(last_positive(density, grid[[last]], grid[[last + 1]])[0]) if last + 1 < len(grid) else float(upper),
    )


def _continued(density: Density, end: float, side: int, rounding: float) -> tuple[Density, float]:
    """Carry a density that is cut off just short of vanishing on to its edge, as the power law that it is there.

    The cut would otherwise be a hard edge, at which H is infinite and every spike makes an outlier. The function is
    not called beyond its support, where it may mean something else.
    """
    inset, shortfall = 1e-10 * rounding + 2 * abs(np.spacing(end)), rounding
    for _ in range(2):  # the second fit is made on the scale of the first one's answer
        step = shortfall / 8
        height, near, far = density(end - side * (inset + step * np.arange(3.0))).tolist()
        if not 0 < height < near < far:
            return density, end
        shortfall = step * _distance_to_zero(log(near / height) / log(far / near))
        if not 100 * inset < shortfall < rounding:
            return density, end
    exponent, edge = log(near / height) / log(1 + step / shortfall), end + side * (shortfall - inset)

    def continued(x: Array) -> Array:
        depths = side * (edge - x) / shortfall
        values: Array = height * depths.clip(0, 1) ** exponent
        values[depths > 1] = density(x[depths > 1])
        return values

    return continued, float(edge)


def _distance_to_zero(ratio: float) -> float:
    """The d for which the logarithm of any power rises this many times more from d to d + 1 than on to d + 2."""
    low, high = 1e-12, 1e3
    for _ in range(50):
        middle = sqrt(low * high)
        low, high = (middle, high) if log(1 + 1 / middle) > ratio * log(1 + 1 / (middle + 1)) else (low, middle)
    return low
