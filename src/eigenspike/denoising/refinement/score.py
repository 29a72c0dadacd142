"""Use the law of the noise's entries, through its score function.

Passing independent entries through ψ = −p′/p, over the Fisher information I, keeps a weak signal as it is and leaves
noise of variance 1/I (Perry, Wein, Bandeira and Moitra). That is less than before, unless p is Gaussian.
"""

import logging
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.denoising.records import NO_WILD_ENTRIES, Components, Settings, WildEntries
from eigenspike.denoising.refinement.posterior import with_priors
from eigenspike.denoising.refinement.residual import Residual, from_lower_triangle, lower_rows, lower_triangle
from eigenspike.denoising.refinement.wild import doubtful_components
from eigenspike.denoising.spectral import Spectral, spectral_fit
from eigenspike.linalg.stored import Stored, row_start

log = logging.getLogger("eigenspike")

# The knots' quantiles. The outermost need a few entries beyond them, in each half of the sample.
_LEVELS = np.array([0.002, 0.015, 0.06, 0.17, 0.32, 0.45, 0.55, 0.68, 0.83, 0.94, 0.985, 0.998])
_FEWEST_ENTRIES = 4000
# The score may not fall back in the tails, where it would erase the big entries of a signal that the pilot missed.
_TAILS = [0, 1, 2, -3, -2, -1]
# Less information than this does not repay a second spectral fit.
_LEAST_INFORMATION = 1.05
# Noise with a sharp end could be removed almost entirely, which would leave the pilot's errors to pass for signal.
_NOISE_KEPT = 0.5
# Noise that is added to a signal seldom gives the same value twice. Zeros, votes and coarse scales do.
_MOST_REPEATS = 0.05
# Gaussian rows whose scales differ by 12% have this row effect, and pooled they would seem to have a score.
_MOST_ROW_EFFECT = 0.01
# The score is only linear near the pilot, so a second pass starts from the first one's fit, refined.
_MOST_PASSES = 2
# How far a clear component may move in the new fit.
_AGREEMENT = 0.3


@dataclass(frozen=True, eq=False)
class Score:
    """A piecewise linear function of mean slope 1, level beyond its outermost knots."""

    knots: Array
    values: Array

    def __call__(self, noise: Array) -> Array:
        """As a sum of ramps, which takes a third of the time that `np.interp` spends searching."""
        slopes = np.diff(self.values) / np.diff(self.knots)
        total, ramp = np.full_like(noise, self.values[0] - slopes @ self.knots[:-1]), np.empty_like(noise)
        for slope, (lower, upper) in zip(slopes, pairwise(self.knots), strict=True):
            total += np.multiply(noise.clip(lower, upper, out=ramp), slope, out=ramp)
        return total

    def information(self, noise: Array) -> float:
        """The factor by which it raises the SNR of a weak signal in this noise."""
        slope = np.diff(self.values) @ _densities(self.knots, noise)
        return float(slope**2 * noise.var() / self(noise).var())


def apply_score(
    matrix: Stored, spectral: Spectral, wild: WildEntries, settings: Settings, seed: int
) -> tuple[Stored, Spectral, float]:
    """The matrix with its noise passed through the score, its spectral fit, and the information; or as given, and 1."""
    scored, information = matrix, 1.0
    for again in range(_MOST_PASSES):
        pilot = with_priors(spectral, None, np.random.default_rng(seed))[0] if again else spectral.components
        doubtful = doubtful_components(scored, replace(spectral, components=pilot), wild)
        residual = Residual.of(matrix, pilot, doubtful)
        sample = residual.sample(seed)
        score = learn_score(sample.residuals)
        if score is None or sample.commonest_share > _MOST_REPEATS or sample.row_effect > _MOST_ROW_EFFECT:
            break
        log.info("Passing the noise through its score function")
        candidate = _transformed(residual, score)
        refit = spectral_fit(candidate, settings)
        if not _agree(pilot, doubtful, refit.components):
            break
        scored, spectral, information = candidate, refit, score.information(sample.residuals)
        wild = NO_WILD_ENTRIES  # The score is bounded, so the tails are no longer heavy.
    return scored, spectral, information


def learn_score(noise: Array) -> Score | None:
    """The score of a sample's law, or None unless it clearly helps on entries that it was not fitted to."""
    knots = np.quantile(noise, _LEVELS)
    if len(noise) < _FEWEST_ENTRIES or not (np.diff(knots) > 0).all():
        return None
    first, second = noise[::2], noise[1::2]
    held_out = (_fit(knots, first).information(second) + _fit(knots, second).information(first)) / 2
    if held_out < _LEAST_INFORMATION:
        return None
    score = _fit(knots, noise)
    deviation = np.ptp(np.quantile(noise, [0.16, 0.84])) / 2
    if score(noise).std() > _NOISE_KEPT * deviation:
        return score
    return Score(knots, (1 - _NOISE_KEPT) * score.values + _NOISE_KEPT * knots)


def _fit(knots: Array, noise: Array) -> Score:
    """Minimise E[ψ² − 2ψ′], which is E[(ψ + p′/p)²] but for a constant: Hyvärinen's score matching."""
    ramps = np.clip((noise - knots[:-1, None]) / np.diff(knots)[:, None], 0, 1)
    densities = _densities(knots, noise)
    rises = np.linalg.lstsq(np.cov(ramps), densities)[0]
    rises[_TAILS] = np.maximum(rises[_TAILS], 0)
    return Score(knots, np.append(0, np.cumsum(rises)) / (rises @ densities))


def _densities(knots: Array, noise: Array) -> Array:
    return np.asarray(np.diff(np.count_nonzero(noise < knots[:, None], axis=1)) / np.diff(knots) / len(noise))


def _transformed(residual: Residual, score: Score) -> Stored:
    """Y + ψ(R) − R, with Y's own mean: a constant is a component, and ψ is only known up to one."""
    n = residual.matrix.n
    values = lower_triangle(n, residual.blocks())
    values[row_start(np.arange(n)) + np.arange(n)] = residual.diagonal()
    for chunk in np.array_split(values, len(values) // 2**14 + 1):
        chunk[:] = score(chunk) - chunk
    values -= values.mean()
    for place, row in lower_rows(residual.matrix.blocks()):
        values[place] += row
    return from_lower_triangle(values)


def _agree(first: Components, doubtful: Mask, second: Components) -> bool:
    """Along a clear component, a better estimate of the same signal lies between its weight and its strength."""
    clear = ~doubtful & (first.overlaps > 1 / 2)
    along = (first.vectors[:, clear].T @ second.vectors) ** 2 @ second.weights / first.strengths[clear]
    return bool(np.all((along > (1 - _AGREEMENT) * first.overlaps[clear]) & (along < 1 + _AGREEMENT)))
