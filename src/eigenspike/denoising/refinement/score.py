"""The score function of the noise's entries, fitted without their density.

Passing independent entries through ψ = −p′/p, over the Fisher information I, keeps a weak signal as it is and
leaves noise of variance 1/I (Perry, Wein, Bandeira and Moitra). That is less than before, unless p is Gaussian.
"""

import logging
from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.records import Components, Settings
from eigenspike.denoising.refinement.residual import Residual, commonest_share, lower_triangle
from eigenspike.denoising.spectral import Spectral, spectral_fit
from eigenspike.linalg.stored import Stored, Triangle, row_start

log = logging.getLogger("eigenspike")

_LOWER_LEVELS = np.array([0.002, 0.015, 0.06, 0.17, 0.32, 0.45])
_LEVELS = np.concatenate([_LOWER_LEVELS, 1 - _LOWER_LEVELS[::-1]])
# The outermost knots need some entries beyond them, in each half of the sample.
_FEWEST_ENTRIES = 4000
# Less than this does not repay a second spectral fit.
_LEAST_INFORMATION = 1.05
# Noise on a few values could be removed entirely, which would leave the pilot fit's errors to pass for components.
_NOISE_KEPT = 0.3
# Noise that is added to the signal seldom gives the same value twice. Zeros, votes and coarse scales do.
_MOST_REPEATS = 0.05
# How far a clear component's weight may move in the second fit.
_AGREEMENT = 0.3


@dataclass(frozen=True, eq=False)
class Score:
    """A piecewise linear function of mean slope 1, level beyond its outermost knots."""

    knots: Array
    values: Array

    def __call__(self, entries: Array) -> Array:
        return np.asarray(np.interp(entries, self.knots, self.values))

    def information(self, entries: Array) -> float:
        """The factor by which it raises the SNR of a weak signal in these entries."""
        slope = np.diff(self.values) @ _densities(self.knots, entries)
        return float(slope**2 * entries.var() / self(entries).var())


def apply_score(
    matrix: Stored, spectral: Spectral, settings: Settings, rng: np.random.Generator
) -> tuple[Spectral, float]:
    """The spectral fit after the noise has passed through its score, and the information; or the same fit, and 1."""
    residual = Residual.of(matrix, spectral, spectral.components.weights != 0)
    entries, residuals = residual.sample(rng)
    if commonest_share(entries) > _MOST_REPEATS or (score := learn_score(residuals)) is None:
        return spectral, 1.0
    log.info("Passing the noise through its score function")
    second = spectral_fit(_transformed(residual, score), settings)
    if not _agree(spectral.components, second.components):
        return spectral, 1.0
    return second, score.information(residuals)


def _transformed(residual: Residual, score: Score) -> Triangle:
    """Y + ψ(R) − R, with the mean and the diagonal's median as they were."""
    n = residual.matrix.n
    values = lower_triangle(n, residual.blocks())
    on_diagonal = row_start(np.arange(n)) + np.arange(n)
    values[on_diagonal] = residual.diagonal()
    for chunk in np.array_split(values, n // 100 + 1):
        chunk[:] = score(chunk) - chunk
    values -= values.mean()
    values += lower_triangle(n, residual.matrix.blocks())
    return Triangle(values)


def _agree(first: Components, second: Components) -> bool:
    """A better estimate of the same signal has the first one's weight along each of its components."""
    along = (first.vectors.T @ second.vectors) ** 2 @ second.weights
    clear = first.overlaps > 1 / 2
    return bool(np.all(np.abs(along[clear] / first.weights[clear] - 1) < _AGREEMENT))


def learn_score(entries: Array) -> Score | None:
    """The score of a sample's law, or None unless it clearly helps in entries that it was not fitted to."""
    knots = np.quantile(entries, _LEVELS)
    if len(entries) < _FEWEST_ENTRIES or not (np.diff(knots) > 0).all():
        return None
    first, second = entries[::2], entries[1::2]
    held_out = (_fit(knots, first).information(second) + _fit(knots, second).information(first)) / 2
    if held_out < _LEAST_INFORMATION + 3 * _standard_error(knots, entries):
        return None
    score = _fit(knots, entries)
    clipped = np.clip(entries, knots[0], knots[-1])
    if score(entries).std() < _NOISE_KEPT * (knots[-4] - knots[3]) / 2:
        return Score(knots, (1 - _NOISE_KEPT) * score.values + _NOISE_KEPT * (knots - clipped.mean()))
    return score


def _standard_error(knots: Array, entries: Array) -> float:
    """Of the information, for Gaussian entries: each fitted slope adds an error of about 1/√(the entries under it)."""
    return len(knots) / np.sqrt(len(entries)) / 4


def _fit(knots: Array, entries: Array) -> Score:
    """Minimise E[ψ² − 2ψ′], which is E[(ψ + p′/p)²] but for a constant (Hyvärinen's score matching)."""
    ramps = np.clip((entries - knots[:-1, None]) / np.diff(knots)[:, None], 0, 1)
    densities = _densities(knots, entries)
    rises = np.linalg.solve(np.cov(ramps), densities)
    rises /= rises @ densities
    return Score(knots, np.concatenate([[0], np.cumsum(rises)]) - rises @ ramps.mean(axis=1))


def _densities(knots: Array, entries: Array) -> Array:
    return np.diff((entries < knots[:, None]).mean(axis=1)) / np.diff(knots)
