"""A matrix's spectrum as far as it is known: all of it from LAPACK, or its ends and outline from Lanczos."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.linalg.lanczos import SINGLE_ROUNDING, Lanczos

# A residual this small beside the distance from the median leaves a squared error near 1e-6 in an outlier's vector.
TOLERANCE = 2e-4
# One eigenvalue's share of two probes is exponential with mean 1/n: it passes this many times that once in 160,000.
_HEAVIEST_SINGLE = 12
# Below this size a full decomposition is done in a small part of the time that SciPy takes to load.
TRIDIAGONAL_ROWS = 350


@dataclass(frozen=True)
class Rounding:
    """How far rounding can move an eigenvalue."""

    relative: float  # from each entry's own precision; it is uneven, so no outlier is accepted within it
    total: float  # with that of a fixed number of decimals, which is ordinary noise but can hide a zero


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Rising values, each of which stands for `counts` eigenvalues."""

    values: Array
    counts: Array
    converged: Mask
    vectors: Callable[[Indices], Array]
    resolution: float = 0.0  # near an edge, gaps of about this size lie between Ritz values where the matrix has none

    @property
    def size(self) -> int:
        return round(float(self.counts.sum()))

    @property
    def median(self) -> float:
        return _median(self.values, self.counts)

    def part(self, chosen: Mask) -> "Spectrum":
        places = np.flatnonzero(chosen)
        arrays = self.values[places], self.counts[places], self.converged[places]
        return Spectrum(*arrays, lambda some: self.vectors(places[some]), self.resolution)

    def end(self, side: int, depth: int) -> Array:
        """Up to `depth` eigenvalues from the upper end (+1) or, negated, the lower (−1), falling.

        A value that stands for many is spread over its cell, short of any wide gap. A converged one is a tie.
        """
        values, counts = side * self.values[::-side], self.counts[::-side]
        if len(values) < 2 or (counts == 1).all():
            return np.resize(values, min(depth, self.size)) if len(values) else values
        gaps = -np.diff(values)
        below = np.append(gaps, gaps[-1])
        above = np.minimum(np.append(gaps[0], gaps), below)
        share = np.where(self.converged[::-side], 0, (1 - 1 / counts) / 2)
        last = np.cumsum(counts)
        places = np.column_stack([last - counts + 0.5, last - 0.5]).ravel()
        spans = np.column_stack([values + share * above, values - share * below]).ravel()
        return np.asarray(np.interp(np.arange(min(depth, self.size)) + 0.5, places, spans))

    def singles(self, side: int) -> int:
        """How many eigenvalues at one end lie behind values that might each be just one. Only those can be outliers."""
        counts = self.counts[::-side]
        return round(float(counts[: np.argmin(np.append(counts < _HEAVIEST_SINGLE, False))].sum()))

    def resolved(self, side: int) -> int:
        """How many values at one end have converged."""
        return int(np.argmin(np.append(self.converged[::-side], False)))


def dense_spectrum(matrix: Array, real: type = np.float64) -> Spectrum:
    """Every eigenvalue. A matrix of some size is reduced in that precision."""
    n = len(matrix)
    if n < TRIDIAGONAL_ROWS:
        values, vectors = np.linalg.eigh(matrix)
        return Spectrum(values, np.ones(n), np.ones(n, bool), lambda chosen: vectors[:, chosen])
    from eigenspike.linalg.tridiagonal import Tridiagonal

    reduced = Tridiagonal(matrix, real)
    return Spectrum(reduced.values, np.ones(n), np.ones(n, bool), reduced.vectors)


def lanczos_spectrum(run: Lanczos, n: int, rounding: float) -> Spectrum:
    """A Ritz value apart from its neighbours is one eigenvalue, unless it holds more of the start than one could."""
    ritz = run.ritz()
    rounding += run.single * SINGLE_ROUNDING * np.abs(ritz.values).max()
    converged = ritz.residuals <= TOLERANCE * np.abs(ritz.values - _median(ritz.values, ritz.masses)) + rounding
    gaps = np.diff(ritz.values, prepend=-np.inf, append=np.inf)
    isolated = converged | (ritz.residuals < np.minimum(gaps[:-1], gaps[1:]) / 4)
    # Rounding spreads a large tie over many values, so those within it of each other are weighed together.
    ties = np.cumsum(gaps[:-1] > 2 * rounding)
    masses, members = np.bincount(ties, ritz.masses)[ties], np.bincount(ties)[ties]
    heavy = masses > (_HEAVIEST_SINGLE + 2 * (members - 1)) / n + 0.02 * converged
    shared = (heavy | ~isolated) & (ritz.masses > 1 / n)
    counts = np.ones(len(shared))
    if shared.any():  # Interlacing puts at least one eigenvalue behind each value; the rest go by mass.
        excess = np.where(shared, n * ritz.masses - 1, 0)
        counts += excess * (n - len(counts)) / excess.sum()
    # After m steps the Ritz values of a bulk of radius r lie near r·cos(jπ/m), a block's width of them at each.
    bulk = ritz.values[~converged]
    resolution = np.ptp(bulk) / 4 * (np.pi * run.width / len(bulk)) ** 2 if len(bulk) > 8 * run.width else 0.0
    return Spectrum(ritz.values, counts, converged, lambda chosen: run.vectors(ritz, chosen), float(resolution))


def match_moments(spectrum: Spectrum, trace: float, squares: float) -> Spectrum:
    """Reweight a quadrature so that Σγ and Σγ² are the matrix's own, which removes most of its sampling error.

    The correction is dropped if it is larger than that error could be, as when loud outliers swamp Σγ².
    """
    free = spectrum.counts > 1
    values, counts = spectrum.values[free], spectrum.counts[free]
    if free.sum() < 8:
        return spectrum
    centre = counts @ values / counts.sum()
    unit = np.sqrt(counts @ (values - centre) ** 2 / counts.sum())
    first, second = trace - spectrum.counts @ spectrum.values, squares - spectrum.counts @ spectrum.values**2
    lacking = np.array([0, first / unit, (second - 2 * centre * first) / unit**2])
    powers = np.vander((values - centre) / unit, 3, increasing=True)
    change = powers @ np.linalg.lstsq(powers.T @ (counts[:, None] * powers), lacking)[0]
    # With two probes this sum is χ² with two degrees of freedom, which passes 25 four times in a million.
    if counts @ change**2 > 25 or change.min() <= -1:
        return spectrum
    matched = spectrum.counts.copy()
    matched[free] *= 1 + change
    return replace(spectrum, counts=matched)


def _median(values: Array, masses: Array) -> float:
    return float(values[np.searchsorted(np.cumsum(masses), masses.sum() / 2)])
