"""A matrix's spectrum as far as it is known: all of it from LAPACK, or its ends and outline from Lanczos."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.linalg.lanczos import Lanczos

# A residual this small beside the distance from the median leaves a squared error near 1e-6 in an outlier's vector.
TOLERANCE = 2e-4


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Rising values, each of which stands for `counts` eigenvalues."""

    values: Array
    counts: Array
    converged: Mask
    vectors: Callable[[Indices], Array]

    @property
    def size(self) -> int:
        return round(float(self.counts.sum()))

    @property
    def median(self) -> float:
        return _median(self.values, self.counts)

    def part(self, chosen: Mask) -> "Spectrum":
        places = np.flatnonzero(chosen)
        return Spectrum(
            self.values[places], self.counts[places], self.converged[places], lambda some: self.vectors(places[some])
        )

    def end(self, side: int, depth: int) -> Array:
        """Up to `depth` eigenvalues from the upper end (+1) or, negated, the lower (−1), falling.

        Where a value stands for many, they are spread out to meet its neighbours; a converged one is a tie.
        """
        values, counts = side * self.values[::-side], self.counts[::-side]
        middles = np.cumsum(counts) - counts / 2
        reach = np.where(self.converged[::-side], (counts - 1) / 2, 0)
        knots = np.column_stack([middles - reach, middles + reach]).ravel()
        return np.asarray(np.interp(np.arange(min(depth, self.size)) + 0.5, knots, np.repeat(values, 2)))

    def resolved(self, side: int) -> int:
        """How many values at one end have converged."""
        return int(np.argmin(np.append(self.converged[::-side], False)))


def dense_spectrum(matrix: Array) -> Spectrum:
    values, vectors = np.linalg.eigh(matrix)
    return Spectrum(values, np.ones(len(values)), np.ones(len(values), bool), lambda chosen: vectors[:, chosen])


def lanczos_spectrum(run: Lanczos, n: int, rounding: float) -> Spectrum:
    """A converged Ritz value is one eigenvalue, unless it holds far more of the start than one could."""
    ritz = run.ritz()
    converged = ritz.residuals <= TOLERANCE * np.abs(ritz.values - _median(ritz.values, ritz.masses)) + rounding
    shared = np.where(converged, ritz.masses > 25 / n + 0.02, ritz.masses > 1 / n)
    counts = np.ones(len(shared))
    if shared.any():  # Interlacing puts at least one eigenvalue behind each value; the rest go by mass.
        excess = np.where(shared, n * ritz.masses - 1, 0)
        counts += excess * (n - len(counts)) / excess.sum()
    return Spectrum(ritz.values, counts, converged, lambda chosen: run.vectors(ritz, chosen))


def match_moments(spectrum: Spectrum, trace: float, squares: float) -> Spectrum:
    """Reweight a quadrature so that Σγ and Σγ² are the matrix's own, which removes most of its sampling error.

    The correction is dropped if it is larger than that error could be, as when loud outliers swamp Σγ².
    """
    free = ~spectrum.converged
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
