"""The test for outliers at one end of a spectrum.

Near a soft edge E the j-th eigenvalue lies at about E − c·(j − ½)^(2/3). Fitting that curve to the eigenvalues
after the k-th gives its *height*, (γₖ − E)/c, which depends on neither the noise's scale nor its centre.
Every function takes eigenvalues in falling order; negate them for the lower end.
"""

import json
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eigenspike.arrays import Array

# Fewer eigenvalues than this leave no bulk to fit.
SMALLEST_BULK = 6
# The ratio of neighbouring spacings, smaller over larger: its mean without repulsion and with (Atas et al. 2013),
# and the standard deviation of an average of m of them, times √m.
_INDEPENDENT_RATIO, _REPELLING_RATIO, _RATIO_SPREAD = 2 * np.log(2) - 1, 4 - 2 * np.sqrt(3), 0.32
_ONE_IN_A_HUNDRED = 2.33
# The median magnitude of a standard Gaussian.
_MEDIAN_MAGNITUDE = 0.6744897501960817


def typical_square(entries: Array) -> float:
    """The variance of Gaussian entries with the same median magnitude; a minority of real ones does not move it."""
    return float(np.median(np.abs(entries)) / _MEDIAN_MAGNITUDE) ** 2 if len(entries) else 0.0


def window(size: int) -> int:
    """How many eigenvalues the edge is fitted to."""
    return min(30, size // 2)


def most_outliers(size: int) -> int:
    """How far the test looks. Further in, a gap between two parts of the noise could pass for signal."""
    return size // 3


def fitted_edges(values: Array, size: int, rounding: float) -> tuple[Array, Array]:
    """E and c from the window that starts at each eigenvalue. Rounding bounds c, so that ties have no height."""
    shape = (np.arange(window(size)) + 0.5) ** (2 / 3)
    centred = shape - shape.mean()
    windows = sliding_window_view(values, len(shape))
    slopes = (windows[:, :1] - windows) @ centred / (centred @ centred)
    return windows.mean(axis=1) + slopes * shape.mean(), np.maximum(slopes, rounding)


def semicircle_scale(size: int, radius: float) -> float:
    """The c of a semicircle with so many eigenvalues."""
    return float(radius / 2 * (1.5 * np.pi / size) ** (2 / 3))


def tracy_widom_scale(size: int, radius: float) -> float:
    """The unit in which the largest of those eigenvalues follows Tracy and Widom's law."""
    return float(radius / 2 * size ** (-2 / 3))


def heights(values: Array, size: int, rounding: float) -> Array:
    """The height of each candidate over the eigenvalues after it."""
    edges, scales = fitted_edges(values[1 : most_outliers(size) + window(size)], size, rounding)
    return np.asarray((values[: len(edges)] - edges) / scales)


def scores(candidates: Array) -> Array:
    """Heights less ½·ln k, which shares the false alarms among the many places where a gap could open."""
    return candidates - np.log(np.arange(1, len(candidates) + 1)) / 2


def tail_ratio(values: Array, size: int, rounding: float = 0.0) -> float:
    """The spread of the first √size eigenvalues over that of the next 3√size: about 0.5 at an edge, more in a tail."""
    step = min(round(size**0.5), (len(values) - 1) // 4)
    inner = values[step] - values[4 * step]
    return float((values[1] - values[step]) / inner) if inner > rounding else 0.0


def repel(spacings: Array, expected: bool | None) -> bool:
    """Whether eigenvalues keep apart, as a random matrix's do. Against what is `expected`, it takes strong evidence."""
    pairs = np.sort(np.column_stack([spacings[:-1], spacings[1:]]), axis=1)
    pairs = pairs[pairs[:, 0] > 0]
    if not len(pairs):
        return bool(expected)
    doubt = _ONE_IN_A_HUNDRED * _RATIO_SPREAD / np.sqrt(len(pairs))
    halfway = (_INDEPENDENT_RATIO + _REPELLING_RATIO) / 2
    cut = min(halfway, _REPELLING_RATIO - doubt) if expected else max(halfway, _INDEPENDENT_RATIO + doubt)
    return bool(np.mean(pairs[:, 0] / pairs[:, 1]) > (halfway if expected is None else cut))


def irregularity(values: Array, rounding: float = 0.0) -> float:
    """How much the widths of runs of √size eigenvalues scatter about their trend: 1 for independent draws."""
    run = round(len(values) ** 0.5)
    widths = np.log(np.maximum(np.abs(values[run:] - values[:-run]), rounding))
    bends = widths[2 * run :] - 2 * widths[run:-run] + widths[: -2 * run]
    return float(np.sqrt(typical_square(bends) * run / 6))


def rigid(values: Array, rounding: float) -> bool:
    """Whether a whole spectrum is as regular as that of 199 in 200 square Wishart matrices.

    Two components are enough to push independent neighbours apart, but k of them smooth runs of only about k.
    """
    return bool(irregularity(values, rounding) <= _at_size("irregularity", len(values))[0])


@dataclass(frozen=True)
class KnownEdge:
    """Where the noise ends, if its law is known, and the scale of the largest eigenvalue's fluctuations."""

    position: float
    scale: float

    def p_values(self, values: Array) -> Array:
        """The tail of Tracy and Widom's law, by its leading term, which errs high. It is doubled for the other end."""
        heights = np.maximum((values - self.position) / self.scale, 1e-9)
        return np.asarray(np.minimum(np.exp(-2 / 3 * heights**1.5) / (2 * np.sqrt(np.pi) * heights**0.75), 1))


@dataclass(frozen=True)
class EdgeTest:
    """The test for a bulk of `size` eigenvalues, with the null law that benchmarks/calibrate_rank.py tabulates."""

    size: int
    repelling: bool
    rounding: float
    known: KnownEdge | None = None  # what lies beyond it is tested against it, as well as against its neighbours
    least: float = -np.inf  # nothing at or below it is an outlier, whatever gap follows

    def p_values(self, score: Array) -> Array:
        """The chance that pure noise scores as much at either end.

        Beyond the table the tail is continued as a power law, which overstates the chance.
        """
        levels = np.array(_calibration()["levels"])
        quantiles = _at_size("repelling" if self.repelling else "independent", self.size)
        one_end = np.exp(np.interp(score, quantiles, np.log(levels), left=0.0))
        exponent = np.log(levels[-3] / levels[-1]) / np.log(quantiles[-1] / quantiles[-3])
        one_end *= np.maximum(score / quantiles[-1], 1) ** -exponent
        return np.asarray(one_end * (2 - one_end))

    def count(self, values: Array, false_alarm: float, slack: float = 0.0) -> int:
        """How many outliers there are: up to the furthest that passes, again and again, as outliers hide each other."""
        candidates = heights(values, self.size, self.rounding)
        candidates = candidates[values[: len(candidates)] > self.least]
        candidates -= slack * (1 + np.abs(candidates))
        candidates[-np.diff(values[: len(candidates) + 1]) <= self.rounding] = -np.inf  # A tie is never split.
        beyond = self._over_known_edge(values[: len(candidates)]) <= false_alarm
        accepted = int(np.count_nonzero(beyond))
        while len(passing := np.flatnonzero(self.p_values(scores(candidates[accepted:])) <= false_alarm)):
            accepted += int(passing[-1]) + 1
        return accepted

    def significance(self, values: Array, outliers: int, depth: int) -> Array:
        """P-values of the first `depth` eigenvalues, against the bulk that follows the outliers."""
        edges, scales = fitted_edges(values[outliers:][: window(self.size) + 1], self.size, self.rounding)
        # A first eigenvalue that was not accepted was tested against those after it.
        fit = np.minimum(np.arange(depth) >= outliers, len(edges) - 1)
        over_fitted = self.p_values((values[:depth] - edges[fit]) / scales[fit])
        return np.minimum(over_fitted, self._over_known_edge(values[:depth]))

    def _over_known_edge(self, values: Array) -> Array:
        return np.ones(len(values)) if self.known is None else self.known.p_values(values)

    def has_edge(self, bulk: Array, outline: bool) -> bool:
        """Whether the bulk ends as abruptly as that of 199 in 200 square Wishart matrices, or independent draws."""
        repelling, independent = _at_size("tail_ratio", self.size)
        # A quadrature's counts vary twice as much as independent draws do, which widens the limit by about a third.
        limit = 4 / 3 * independent if outline else repelling if self.repelling else independent
        return bool(tail_ratio(bulk, self.size, self.rounding) <= limit)


@cache
def _calibration() -> dict[str, Any]:
    return dict(json.loads(Path(__file__).with_name("rank_null.json").read_text(encoding="utf-8")))


@lru_cache(64)
def _at_size(name: str, size: int) -> Array:
    sizes, table = np.log(_calibration()["sizes"]), _calibration()[name]
    return np.array([np.interp(np.log(size), sizes, column) for column in zip(*table, strict=True)])
