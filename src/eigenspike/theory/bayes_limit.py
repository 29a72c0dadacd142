"""The least error that anyone can reach in Gaussian noise, one component at a time (Lelarge and Miolane; Miolane).

Let m(s) = 1 − mmse(s) be a prior's overlap, and λ the squared strength in units of the noise. In a table with c columns
for each row, the two sides see scalar channels of strengths s and s′ that solve

    s = λ·m′(s′)        s′ = λ·m(s)/c

A symmetric matrix is the case c = 1 with one prior. The solutions lie on one curve, since s′m′(s′) = s·m(s)/c has no λ
in it. AMP stops at the first for its λ, and the posterior sits at the one with the highest potential Φ. Along the curve
dΦ = mm′·dλ/2, so that choice is Maxwell's construction.
"""

from functools import lru_cache
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from eigenspike.arrays import Array
from eigenspike.priors import Prior

# An overlap is computed at steps of this size in ln s, and a cubic spline fills in steps this many times finer.
_STEP, _FINER = 0.1, 16
_STRONGEST = 1e7
# A fall in ln λ along the curve that is smaller than this is the error of interpolation.
_RIPPLE = 1e-4


class Limit(NamedTuple):
    """The strength of each side's channel at the Bayes limit, and the overlap that it gives."""

    snrs: tuple[float, float]
    overlaps: tuple[float, float]


class Jump(NamedTuple):
    """A first-order transition, by the λ at which its better state appears, becomes the posterior's, and is reached."""

    spinodal: float
    information: float
    algorithmic: float


@lru_cache(maxsize=256)
def overlap_curve(prior: Prior) -> tuple[Array, Array]:
    """ln s on a fine grid, and ln m(s). It starts where even the prior's largest values are lost in the noise."""
    from scipy.interpolate import CubicSpline

    mixture = prior.mixture
    largest = float((mixture.means[:, 0] ** 2 + mixture.variances[:, 0, 0])[mixture.masses > 1e-9].max())
    nodes = np.arange(log(1e-6 / largest), log(_STRONGEST), _STEP)
    values = np.zeros(len(nodes))
    for place, snr in enumerate(np.exp(nodes).tolist()):
        values[place] = log(prior.overlap(snr))
        if values[place] > -1e-14:
            break
    fine = np.linspace(nodes[0], nodes[-1], _FINER * len(nodes))
    return fine, np.minimum(CubicSpline(nodes, values)(fine), 0)


class FixedPoints:
    """The curve of solutions for two priors and a ratio, by rising s."""

    def __init__(self, rows: Prior, columns: Prior, ratio: float) -> None:
        self.rows, self.columns, self.ratio = rows, columns, ratio
        (snrs, overlaps), (other_snrs, other_overlaps) = overlap_curve(rows), overlap_curve(columns)
        products, other_products = snrs + overlaps - log(ratio), other_snrs + other_overlaps
        known = products >= other_products[0]
        others = np.interp(products[known], other_products, other_overlaps)
        self._snrs, self._levels = np.exp(snrs[known]), np.exp(snrs[known] - others)
        recovered = np.exp(overlaps[known] + others)
        self._potentials = np.append(0.0, np.cumsum((recovered[1:] + recovered[:-1]) / 4 * np.diff(self._levels)))
        self._floor = (rows.mean * columns.mean) ** 2

    def limit(self, level: float) -> Limit:
        """The posterior's solution at this λ: read from the curve, then made exact by the secant method."""
        guess = snr = self._best(level)[1]
        earlier: tuple[float, float] | None = None
        for _ in range(8):
            solution = self._at(level, snr)
            excess = level * solution.overlaps[1] - snr
            if abs(excess) <= 1e-10 * snr or (earlier and excess == earlier[1]):
                break
            step = excess * (snr - earlier[0]) / (earlier[1] - excess) if earlier else excess
            if guess and abs(snr + step - guess) > guess / 10:  # at a turn of the curve, the secant has no root to find
                break
            earlier, snr = (snr, excess), snr + step
        return solution

    def jumps(self) -> list[Jump]:
        """One for each stretch where the curve turns back."""
        levels = self._levels
        peaks = np.maximum.accumulate(levels)
        found = []
        for peak in np.unique(peaks[levels < peaks * (1 - _RIPPLE)]).tolist():
            turn, spinodal = int(np.argmax(peaks == peak)), float(levels[peaks == peak].min())
            low, high = spinodal, peak
            while high - low > 1e-9 * high:
                middle = (low + high) / 2
                low, high = (low, middle) if self._best(middle)[1] > self._snrs[turn] else (middle, high)
            found.append(Jump(spinodal, high, peak))
        return found

    def _best(self, level: float) -> tuple[float, float]:
        """Φ and s of the stable solution with the highest Φ. Beyond the curve's ends the overlaps no longer change."""
        levels, potentials = self._levels, self._potentials
        below = levels <= level
        solutions = []
        for place in np.flatnonzero(below[:-1] & ~below[1:]).tolist():
            cell = slice(place, place + 2)
            potential, snr = (float(np.interp(level, levels[cell], row[cell])) for row in (potentials, self._snrs))
            solutions.append((potential, snr))
        if not below[0]:
            weak = level * self.columns.overlap(level * self.rows.mean**2 / self.ratio)
            solutions.append((self._floor * (level - levels[0]) / 2, weak))
        if below[-1]:
            solutions.append((potentials[-1] + (level - levels[-1]) / 2, level))
        return max(solutions)

    def _at(self, level: float, snr: float) -> Limit:
        overlap = self.rows.overlap(snr)
        other = level * overlap / self.ratio
        return Limit((snr, other), (overlap, self.columns.overlap(other)))

    @property
    def onset(self) -> float:
        """The λ at which an uninformed start begins to learn: at once if either prior has a mean."""
        return 0.0 if self.rows.mean or self.columns.mean else sqrt(self.ratio)


fixed_points = lru_cache(maxsize=256)(FixedPoints)


@lru_cache(maxsize=4096)
def bayes_limit(rows: Prior, columns: Prior, ratio: float, level: float) -> Limit:
    """The Bayes limit of one component at λ = `level`. Its mse is the squared power times 1 − mm′."""
    return fixed_points(rows, columns, ratio).limit(level)


@lru_cache(maxsize=4096)
def limit_free_energy(prior: Prior, level: float) -> float:
    """s²/(4λ) − ψ(s) at a symmetric matrix's limit, where ψ is the scalar channel's mean log likelihood ratio."""
    snr = bayes_limit(prior, prior, 1.0, level).snrs[0]
    if not snr:
        return 0.0
    nodes, masses = prior.mixture.observations(snr)
    return snr * snr / (4 * level) - float(masses @ prior.mixture.posterior(sqrt(snr) * nodes, snr).log_evidence)
