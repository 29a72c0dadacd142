"""Find the entries that lie far beyond the noise, and fit the matrix without them."""

import logging
from dataclasses import replace

import numpy as np

from eigenspike.arrays import Mask
from eigenspike.denoising.records import NO_WILD_ENTRIES, Components, Settings, WildEntries
from eigenspike.denoising.refinement.residual import Residual, Sample, from_lower_triangle, lower_triangle
from eigenspike.denoising.spectral import Spectral, spectral_fit
from eigenspike.linalg.stored import LAPACK_ROWS, Stored, row_start

log = logging.getLogger("eigenspike")

_MOST_FITS = 5
# A clique of m rows with nothing on its diagonal lacks 1/m of a component. Up to four rows are entries, not signal.
_MOST_LACKING = 1 / 4.5
# With more of its weight on one row than this, a component of a 2 × 2 block lacks too little to be told that way.
_ONE_ROW = 0.65
# The overlap of a component twice the threshold. The heavy tails left under the limit make only weaker ones.
_STRONG = 0.75
# Eight deviations, in units of a Gaussian's median size.
_MEDIANS = 12
# Residuals this far below the entries are single precision's rounding, not noise.
_ROUNDING = 1e-6


def hold_out(matrix: Stored, spectral: Spectral, settings: Settings, seed: int) -> tuple[Stored, Spectral, WildEntries]:
    """The matrix with a pilot fit in place of its wild entries, the spectral fit of that, and those entries."""
    tamed, wild, first = matrix, NO_WILD_ENTRIES, spectral
    for attempt in range(_MOST_FITS):
        doubtful = doubtful_components(tamed, spectral, wild)
        if attempt and not doubtful.any():
            break
        residual = Residual.of(matrix, spectral.components, doubtful)
        limit = _limit(residual.sample(seed), matrix.n)
        if limit == np.inf or not (doubtful.any() or _worth_a_scan(residual, spectral, limit)):
            break
        found = _scan(residual, limit, with_diagonal=_heavy_tailed(spectral, wild))
        # Entries that dwarf a loud component bend it, so the same ones may need a better pilot in their place.
        moved = np.abs(residual.pilot(found.rows, found.columns) - tamed.entries(found.rows, found.columns))
        settled = len(found.values) == len(wild.values) and (moved[found.rows != found.columns] < limit / 4).all()
        if settled or not len(found.values):
            break
        log.info("Holding out %d wild entries", len(found.values))
        wild, tamed = found, _without(residual, found)
        spectral = _less_artefacts(spectral_fit(tamed, settings), first.components, settings)
    return tamed, spectral, wild


def doubtful_components(matrix: Stored, spectral: Spectral, wild: WildEntries) -> Mask:
    """The components that a few entries could have made. They are left out of the pilot, which would absorb those.

    A true component puts θv² on the diagonal. One made by an entry off the diagonal needs a mirror image, of the
    other sign and about as strong, to cancel that; without the image the diagonal lacks half of θ.
    """
    components = spectral.components
    signs, sizes, squares = np.sign(components.strengths), np.abs(components.strengths), components.vectors**2
    residual = Residual.of(matrix, components)
    mirrors = (signs[:, None] == -signs) & (sizes[:, None] < 2 * sizes)
    surplus = residual.diagonal()[:, None] + squares * residual.weights @ mirrors
    doubtful = -signs * np.sum(squares * surplus, axis=0) > _MOST_LACKING * np.abs(components.weights)
    if _heavy_tailed(spectral, wild):
        doubtful |= (squares.max(axis=0) > _ONE_ROW * components.overlaps) | (components.overlaps < _STRONG)
    return np.asarray(doubtful & (sizes > 0))


def _heavy_tailed(spectral: Spectral, wild: WildEntries) -> bool:
    """Whether the diagonal is in doubt too: n/40 wild entries off it give one chance in twenty of one on it."""
    return spectral.kind == "additive" and 40 * len(wild.values) > spectral.operator.n


def _limit(sample: Sample, n: int) -> float:
    """The size that noise with an exponential tail passes, anywhere, in one matrix in a hundred.

    That is 8.4 deviations for Gaussian noise at n = 2,000. A matrix that is mostly one value, or exact, has no limit.
    """
    tenth, hundredth = np.quantile(np.abs(sample.residuals), [0.9, 0.99])
    if sample.commonest_share > 1 / 2 or tenth <= _ROUNDING * np.quantile(np.abs(sample.entries), 0.99):
        return np.inf
    return float(hundredth + (hundredth - tenth) * np.log10(n * n / 2))


def _worth_a_scan(residual: Residual, spectral: Spectral, limit: float) -> bool:
    """A scan costs as much as the fit of a large matrix, so there the signal must fail to explain the largest entry."""
    signal = np.max(residual.vectors**2 @ np.abs(residual.weights))
    return bool(spectral.largest_entry + (signal if residual.matrix.n <= LAPACK_ROWS else -signal) > limit)


def _scan(residual: Residual, limit: float, with_diagonal: bool) -> WildEntries:
    """The residuals beyond the limit that also stand far out in their own rows, which may be noisier than most."""
    n = residual.matrix.n
    places, sizes, spreads = [], [], np.empty(n)
    for part, block in residual.blocks():
        np.abs(block, out=block)
        spreads[part] = np.median(block[:, :: max(n // 200, 1)], axis=1)
        beyond = np.flatnonzero(block > limit)
        places.append(beyond + n * part.start)
        sizes.append(block.ravel()[beyond])
    rows, columns = np.divmod(np.concatenate(places), n)
    quieter, noisier = np.sort([spreads[rows], spreads[columns]], axis=0)
    # An entry's scale is the product of its rows'. But it bends a loud component and so makes both look noisy itself.
    spread = noisier * np.clip(quieter / (np.median(spreads) or np.inf), 1, 10)
    wild = (rows > columns) & (np.concatenate(sizes) > _MEDIANS * spread)
    diagonal = np.flatnonzero(with_diagonal & (np.abs(residual.diagonal()) > limit))
    rows, columns = np.append(rows[wild], diagonal), np.append(columns[wild], diagonal)
    return WildEntries(rows, columns, residual.matrix.entries(rows, columns))


def _without(residual: Residual, wild: WildEntries) -> Stored:
    values = lower_triangle(residual.matrix.n, residual.matrix.blocks())
    on_diagonal, off_diagonal = wild.values - residual.diagonal()[wild.rows], residual.pilot(wild.rows, wild.columns)
    values[row_start(wild.rows) + wild.columns] = np.where(wild.rows == wild.columns, on_diagonal, off_diagonal)
    return from_lower_triangle(values)


def _less_artefacts(spectral: Spectral, before: Components, settings: Settings) -> Spectral:
    """Changing a covariance's entries pushes eigenvalues out of its lower edge. Only those that were there are real."""
    components = spectral.components
    known = np.sum((before.vectors[:, before.strengths < 0].T @ components.vectors) ** 2, axis=0) > 1 / 2
    real = (components.strengths >= 0) | (known & (components.eigenvalues >= 0)) | (spectral.kind != "covariance")
    if settings.rank is None:
        return replace(spectral, components=components.select(real))
    zeroed = {name: getattr(components, name) * real for name in ("strengths", "weights", "overlaps")}
    return replace(spectral, components=replace(components, **zeroed).select(np.argsort(~real, kind="stable")))
