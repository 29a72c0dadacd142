"""Use the law of the noise's entries, through its score function.

Passing independent entries through ψ = −p′/p, over the Fisher information I, keeps a weak signal as it is and leaves
noise of variance 1/I (Perry, Wein, Bandeira and Moitra). That is less than before, unless p is Gaussian.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.mask import EntryMask
from eigenspike.denoising.records import Components
from eigenspike.linalg.operator import LowRank
from eigenspike.linalg.stored import Stored

# Enough entries to see 5% more information than a Gaussian has.
_SAMPLE = 50_000
# Near the threshold an overlap is too uncertain to divide by.
_LEAST_OVERLAP = 0.3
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
# How far a clear component may move in the new fit.
_AGREEMENT = 0.3
# The entries of a unit vector that owes nothing to the constant have a standard normal sum.
_LEANING = 4.0


@dataclass(frozen=True, eq=False)
class Score:
    """A piecewise linear function of mean slope 1, level beyond its outermost knots."""

    knots: Array
    values: Array
    gain: float = 1.0  # its information on the noise that it was fitted to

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


def score_for(matrix: Stored, mask: EntryMask, scaling: Array, components: Components) -> tuple[Score, LowRank] | None:
    """The score of what a pilot fit leaves, and that pilot in the input's units; or None if no score would help.

    With the weights θ/C the pilot is unbiased, where shrinkage would leave part of a sparse signal behind.
    """
    weights = components.strengths / np.maximum(components.overlaps, _LEAST_OVERLAP)
    pilot = LowRank(components.vectors, weights).scaled(1 / scaling)
    rows, columns, entries = matrix.sample(_SAMPLE, np.random.default_rng(0))
    noise = (entries - pilot.entries(rows, columns)) * scaling[rows] * scaling[columns]
    if mask.wild.size:
        noise[np.isin(rows * mask.n + columns, mask.wild[0] * mask.n + mask.wild[1])] = 0
    score = learn_score(noise)
    if score is None or np.unique(entries, return_counts=True)[1].max() > _MOST_REPEATS * len(entries):
        return None
    if _row_effect(rows, columns, noise) > _MOST_ROW_EFFECT:
        return None
    return replace(score, gain=score.information(noise)), pilot


def _row_effect(rows: Indices, columns: Indices, noise: Array) -> float:
    """The correlation between two residuals of one row, in whether they are larger than the median one."""
    sizes = np.abs(noise - np.median(noise))
    rows, large = np.append(rows, columns), np.tile(np.sign(sizes - np.median(sizes)), 2)
    counts = np.bincount(rows)
    return float((np.sum(np.bincount(rows, large) ** 2) - large @ large) / (counts @ (counts - 1)))


def learn_score(noise: Array) -> Score | None:
    """The score of a sample's law, or None unless it clearly helps on entries that it was not fitted to."""
    if len(noise) < _FEWEST_ENTRIES or not (np.diff(knots := np.quantile(noise, _LEVELS)) > 0).all():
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


def agree(first: Components, second: Components) -> bool:
    """Whether the fit after a score can be believed.

    Along a clear component, a better estimate of the same signal lies between its weight and its strength. And no new
    one may lean on the constant: a lopsided score turns any error in a row's scale into a shift of the whole row.
    """
    new = np.sum((first.vectors[:, first.weights != 0].T @ second.vectors) ** 2, axis=0) < 1 / 4
    if (second.vectors[:, new & (second.weights != 0)].sum(axis=0) ** 2 > _LEANING**2).any():
        return False
    clear = first.overlaps > 1 / 2
    along = (first.vectors[:, clear].T @ second.vectors) ** 2 @ second.weights / first.strengths[clear]
    return bool(np.all((along > (1 - _AGREEMENT) * first.overlaps[clear]) & (along < 1 + _AGREEMENT)))
