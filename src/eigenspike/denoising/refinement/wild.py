"""Find the entries that lie far beyond the noise, and fit the matrix without them."""

import logging
from dataclasses import fields, replace

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.denoising.records import Components, Settings, WildEntries
from eigenspike.denoising.refinement.residual import Residual, commonest_share, lower_triangle
from eigenspike.denoising.spectral import Spectral, spectral_fit
from eigenspike.linalg.stored import LAPACK_ROWS, Stored, Triangle, row_start

log = logging.getLogger("eigenspike")

NO_WILD_ENTRIES = WildEntries(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0))
_MOST_FITS = 3
# A clique of m rows with nothing on its diagonal lacks 1/m of a component. Up to four rows are entries, not signal.
_MOST_LACKING = 1 / 4.5
# With more of its weight on one row than this, a component of a 2 × 2 block lacks too little to be told that way.
_ONE_ROW = 0.65
# Residuals this far below the entries are single precision's rounding, not noise.
_ROUNDING = 1e-6


def hold_out(
    matrix: Stored, spectral: Spectral, settings: Settings, rng: np.random.Generator
) -> tuple[Stored, Spectral, WildEntries]:
    """The matrix with the pilot fit in place of its wild entries, the spectral fit of that, and those entries."""
    tamed, wild, n = matrix, NO_WILD_ENTRIES, matrix.n
    for attempt in range(_MOST_FITS):
        # Heavy tails reach the diagonal too: n/40 wild entries off it give one chance in twenty of one on it.
        heavy = spectral.kind == "additive" and 40 * len(wild.values) > n
        doubtful = _doubtful(tamed, spectral, heavy)
        if attempt and not doubtful.any():
            break
        residual = Residual.of(matrix, spectral, ~doubtful)
        limit = _limit(*residual.sample(rng), n, settings.false_alarm)
        if not attempt and not doubtful.any() and not _worth_a_scan(residual, spectral, limit):
            break
        found = _scan(residual, limit, heavy)
        if len(found.values) in (0, len(wild.values)):
            break
        log.info("Holding out %d wild entries", len(found.values))
        wild, tamed = found, _without(residual, found)
        spectral = _less_artefacts(spectral_fit(tamed, settings), settings)
    return tamed, spectral, wild


def _doubtful(matrix: Stored, spectral: Spectral, heavy: bool) -> Mask:
    """The components that a few entries could have made. They are left out of the pilot, which would absorb those.

    A true component puts θv² on the diagonal. One made by an entry off the diagonal needs a mirror image, of the
    other sign and about as strong, to cancel that; without the image the diagonal lacks half of θ.
    """
    components = spectral.components
    strengths, squares = components.strengths, components.vectors**2
    everything = Residual.of(matrix, spectral, np.ones(len(strengths), bool))
    mirrors = (np.sign(strengths)[:, None] == -np.sign(strengths)) & (
        np.abs(strengths)[:, None] < 2 * np.abs(strengths)
    )
    lacking = -np.sum(squares * (everything.diagonal()[:, None] + squares * everything.weights @ mirrors), axis=0)
    doubtful = np.sign(strengths) * lacking > _MOST_LACKING * np.abs(components.weights)
    return np.asarray(doubtful | (heavy & (squares.max(axis=0) > _ONE_ROW * components.overlaps))) & (strengths != 0)


def _limit(entries: Array, residuals: Array, n: int, false_alarm: float) -> float:
    """The size that noise passes with this chance, anywhere in the matrix, if its tail is exponential.

    That is 8.4 deviations for Gaussian noise at n = 2,000. A matrix that is mostly one value, or exact, has no limit.
    """
    tenth, hundredth = np.quantile(np.abs(residuals), [0.9, 0.99])
    if commonest_share(entries) > 1 / 2 or tenth <= _ROUNDING * np.quantile(np.abs(entries), 0.99):
        return np.inf
    return float(hundredth + (hundredth - tenth) * np.log10(n * n / 200 / min(false_alarm, 0.01)))


def _worth_a_scan(residual: Residual, spectral: Spectral, limit: float) -> bool:
    """A scan costs as much as the fit of a large matrix, so there the signal must fail to explain the largest entry."""
    signal = np.max(residual.vectors**2 @ np.abs(residual.weights)) if residual.matrix.n > LAPACK_ROWS else 0
    return bool(spectral.largest_entry > limit + signal)


def _scan(residual: Residual, limit: float, with_diagonal: bool) -> WildEntries:
    """The residuals beyond the limit, which is raised in proportion for rows that are noisier than most."""
    n = residual.matrix.n
    places, sizes, spreads = [], [], np.empty(n)
    for part, block in residual.blocks():
        np.abs(block, out=block)
        np.fill_diagonal(block[:, part], 0)
        spreads[part] = np.median(block[:, :: max(n // 200, 1)], axis=1)
        places.append(np.flatnonzero(block > limit) + n * part.start)
        sizes.append(block.ravel()[places[-1] - n * part.start])
    rows, columns = np.divmod(np.concatenate(places), n)
    typical = np.median(spreads) or np.inf
    factors = np.maximum(spreads / typical, 1)
    wild = (rows > columns) & (np.concatenate(sizes) > limit * factors[rows] * factors[columns])
    diagonal = np.flatnonzero(with_diagonal & (np.abs(residual.diagonal()) > limit))
    rows, columns = np.append(rows[wild], diagonal), np.append(columns[wild], diagonal)
    return WildEntries(rows, columns, residual.matrix.entries(rows, columns))


def _without(residual: Residual, wild: WildEntries) -> Triangle:
    values = lower_triangle(residual.matrix.n, residual.matrix.blocks())
    expected = np.where(
        wild.rows == wild.columns, wild.values - residual.diagonal()[wild.rows], residual.pilot(wild.rows, wild.columns)
    )
    values[row_start(wild.rows) + wild.columns] = expected
    return Triangle(values)


def _less_artefacts(spectral: Spectral, settings: Settings) -> Spectral:
    """Changing a covariance's entries can push eigenvalues below zero, where none of its own components can be."""
    components = spectral.components
    real = (components.eigenvalues >= 0) | (spectral.kind != "covariance")
    if settings.rank is None:
        kept = {field.name: getattr(components, field.name)[..., real] for field in fields(Components)}
    else:
        kept = {name: getattr(components, name) * real for name in ("strengths", "weights", "overlaps")}
    return replace(spectral, components=replace(components, **kept))
