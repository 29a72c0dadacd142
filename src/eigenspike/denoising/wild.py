"""Entries far beyond the noise, such as the kinship of close relatives, and a diagonal that cannot be trusted."""

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.mask import no_pairs
from eigenspike.denoising.rank import typical_square
from eigenspike.denoising.residual import Residual
from eigenspike.linalg.stored import LAPACK_ROWS

# The largest group of rows, tied only to each other, that is a family and not a component.
LARGEST_FAMILY = 10
# 6.6 deviations of Gaussian noise, from its 90th and its 99th percentile. No smaller entry stands out in its rows.
_SUSPICIOUS = np.array([4.0, 2.56])
# An entry stands out at this many times its row's eleventh largest. With an exponential tail that one is ln(n/11)
# long, and the largest of the whole matrix ln(n²/2), which is less than this many times as much from n = 200.
_STANDS_OUT = 3.5
# Gaussian noise passes this many deviations in one entry of 25 million.
_DEVIATIONS = 5.5
# An entry of √n deviations makes an outlier by itself, and one of this share of that makes none.
_HARMLESS = 0.5
# A wild entry is released only below this share of the limit, so that it does not come and go from round to round.
_RELEASE = 0.7
# Residuals this far below the entries are single precision's rounding, not noise.
_ROUNDING = 1e-6
_ROWS_FOR_MEDIANS = 200


def limit(sizes: Array, n: int) -> float:
    """The size that noise with an exponential tail passes, anywhere, in one matrix in a hundred.

    That is 8.4 deviations for Gaussian noise at n = 2,000. A heavier tail is cut where it would start to do harm.
    """
    if len(sizes) < 100:
        return np.inf
    tenth, hundredth = np.quantile(sizes, [0.9, 0.99])
    bound = hundredth + (hundredth - tenth) * np.log10(n * n / 2)
    for _ in range(3):
        bound = min(bound, max(_HARMLESS * np.sqrt(n), _DEVIATIONS) * np.sqrt(np.mean(sizes[sizes <= bound] ** 2)))
    return float(bound)


def standing_out(entries: Residual, scaling: Array, largest: float) -> Indices:
    """The entries far beyond all but ten others in both of their rows. They are found before any fit can absorb them.

    `largest` bounds the scaled entries. If the diagonal means something, a true component shows there too.
    """
    n, sample = entries.matrix.n, np.abs(entries.panel.sample(scaling)[2])
    depth = min(LARGEST_FAMILY, n // 10)
    least = np.min(np.quantile(sample, [0.9, 0.99]) * _SUSPICIOUS) if depth and len(sample) else np.inf
    if largest <= least:
        return no_pairs()
    tops, columns = np.zeros((n, depth + 1)), np.zeros((n, depth + 1), np.intp)
    for part, block in entries.blocks():
        sizes = np.abs(block * scaling, out=block)
        rows = np.flatnonzero(sizes.max(axis=1) * scaling[part] > least)
        sizes, rows = sizes[rows], rows + part.start
        columns[rows] = np.argpartition(sizes, -depth - 1)[:, -depth - 1 :]
        tops[rows] = np.take_along_axis(sizes, columns[rows], 1) * scaling[rows, None]
    bounds = np.maximum(_STANDS_OUT * tops[:, 0], least)
    rows, places = np.nonzero(tops > bounds[:, None])
    columns, sizes = columns[rows, places], tops[rows, places]
    wild = (rows > columns) & (sizes > bounds[columns]) & (tops[rows, 0] > _ROUNDING * sizes)
    if not entries.mask.hides_diagonal:
        diagonal = entries.diagonal() - np.median(entries.diagonal())
        wild &= sizes**2 > 4 * np.abs(diagonal[rows] * diagonal[columns]) * (scaling[rows] * scaling[columns]) ** 2
    return np.stack([rows[wild], columns[wild]])


def beyond_the_noise(residual: Residual, scaling: Array, largest: float, least: float) -> Indices:
    """The residuals beyond the limit, in units of their own two rows' noise, and beyond `least` as scaled.

    A scan costs as much as the fit of a large matrix, so there it takes an entry, `largest`, that could pass.
    """
    panel, n = residual.panel, residual.matrix.n
    rows, columns, sample = panel.sample(scaling)
    entries = np.abs(residual.matrix.entries(rows[:1000], columns[:1000]) * (scaling[rows] * scaling[columns])[:1000])
    if not len(sample) or np.quantile(np.abs(sample), 0.9) <= _ROUNDING * np.quantile(entries, 0.99):
        return no_pairs()
    if n <= LAPACK_ROWS:
        largest = max(panel.values.max(), -panel.values.min()) * scaling.max() ** 2
    if largest < max(limit(np.abs(sample), n), least):
        return no_pairs()
    some = slice(None, None, max(len(panel.rows) // _ROWS_FOR_MEDIANS, 1))
    typical = _typical_sizes(np.abs(panel.values[some] * scaling[panel.rows[some], None]))
    evening = 1 / np.where(typical > 0, typical, np.inf)
    bound = limit(np.abs(panel.sample(evening)[2]), n)
    found = []
    for part, block in residual.blocks():
        block *= evening
        rows, columns = np.nonzero(np.abs(block, out=block) * evening[part, None] > bound)
        found.append(np.stack([rows + part.start, columns])[:, rows + part.start > columns])
    rows, columns = earlier = residual.mask.wild
    found.append(
        earlier[:, np.abs(residual.entries(rows, columns)) * evening[rows] * evening[columns] > _RELEASE * bound]
    )
    rows, columns = pairs = np.unique(np.hstack(found), axis=1)
    return np.asarray(pairs[:, np.abs(residual.entries(rows, columns)) * scaling[rows] * scaling[columns] > least])


def _typical_sizes(sizes: Array) -> Array:
    """The median of each column's entries that are not hidden."""
    ordered = np.sort(sizes.T)
    return np.asarray(ordered[np.arange(len(ordered)), -1 - np.count_nonzero(ordered, axis=1) // 2])


def diagonal_misfit(residual: Residual, scaling: Array) -> float:
    """The largest error of the scaled diagonal; or 0 if it scatters no more than noise would, and is not a constant."""
    errors = residual.diagonal() * scaling**2
    errors = np.abs(errors - np.median(errors))
    deviation = np.sqrt(2 * typical_square(residual.panel.sample(scaling)[2]))
    plausible = errors.max() <= _DEVIATIONS * deviation and np.mean(errors**2) <= 2 * deviation**2
    return 0.0 if plausible and np.ptp(residual.matrix.diagonal()) else float(errors.max())
