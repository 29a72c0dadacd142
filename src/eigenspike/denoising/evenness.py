"""Whether every row has the same noise, and noise of its own; and the scaling that makes it so."""

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.denoising.rank import typical_square
from eigenspike.denoising.residual import Panel
from eigenspike.linalg.operator import Operator
from eigenspike.linalg.rows import spread_runs
from eigenspike.linalg.scaled import REGULARISATION, balance

# A row with twice the usual variance makes a pair of outliers. One with this much is evened out before it can.
_LOUD_ROW = 1.5
# Variances that scatter by this share of their mean cost a weak component 2% of its SNR.
_SCATTER = 0.15
# Each test of the residual takes this many standard errors, which one row in 100,000 passes by chance.
_ERRORS = 4.3
# The noise of ten rows, once other components have mixed with it, rests on about this many.
_FEW_ROWS = 25
_DENSE = 3  # n·Σv⁴ for a vector with Gaussian entries
_MOST_LEVERAGE = 0.3
# With this much leverage, a row's diagonal entry or its noise is a component by itself.
ONE_ROW = 0.8
_MOST_COMPARED, _COLUMNS_COMPARED = 200, 1000


def mirror_images(vectors: Array, signs: Array, loudness: Array) -> Mask:
    """The components that have a partner of the other sign, whose sum or difference with them rests on a few rows.

    Noise that is loud in one row, or shared by a few, makes such a pair. Rows that were scaled up count for less.
    """
    vectors = vectors / np.maximum(loudness / np.sqrt(np.mean(loudness**2)), 1)[:, None]
    squares = vectors**2
    even, odd = squares.T @ squares, (squares * vectors).T @ vectors
    alone = even.diagonal()
    together = (alone[:, None] + alone + 6 * even + 4 * np.abs(odd + odd.T)) / 4  # Σw⁴, for w = (u ± v)/√2
    least = np.maximum(1.5 * np.maximum.outer(alone, alone), max(1 / _FEW_ROWS, 3 * _DENSE / len(vectors)))
    return np.asarray(((together > least) & (np.outer(signs, signs) < 0)).any(axis=1))


def absorbed_rows(vectors: Array, loudness: Array) -> Mask:
    """The rows that are all but components themselves; or, if they are known to be noisy, far more so than most."""
    leverages = np.sum(vectors**2, axis=1)
    noisy = loudness**2 * _LOUD_ROW < np.median(loudness) ** 2
    return np.asarray(leverages > np.where(noisy, min(leverages.mean() + _MOST_LEVERAGE, ONE_ROW), ONE_ROW))


def resting_on(vectors: Array, rows: Mask) -> Mask:
    """The components that owe much to those rows. A row's own noise puts half of its weight there, or a bit less."""
    return np.asarray(rows @ vectors**2 > 1 / 4)


def has_loud_row(variances: Array, entries: float) -> bool:
    """Whether one of these mean squares, of so many entries each, is loud beyond chance (Wilson and Hilferty)."""
    chance = (1 + _ERRORS * np.sqrt(2 / (9 * entries))) ** 3
    return bool(variances.max() > max(_LOUD_ROW, chance) * np.median(variances))


def is_uneven(panel: Panel, scaling: Array, leverages: Array, capped: bool) -> bool:
    """Whether a row is loud, or the rows' variances scatter. With the squares `capped`, heavy tails show as neither."""
    scaling = scaling / np.sqrt(1 - leverages)
    scaling /= (typical_square(panel.sample(scaling)[2]) or 1.0) ** 0.25
    squares = np.square(panel.scaled(scaling))
    entries, seen = len(squares), np.count_nonzero(squares[:, :100]) / squares[:, :100].size
    if not seen:
        return False
    if capped:
        np.minimum(squares, 9, out=squares)
    means, chance = squares.mean(axis=0), squares[:, :: max(panel.n // 300, 1)].var(axis=0).mean() / entries
    excess = means.var() - chance
    scattered = excess > _ERRORS * np.sqrt(2 / panel.n) * chance and excess > (_SCATTER * means.mean()) ** 2
    return bool(scattered) or has_loud_row(means, entries * seen)


def even_scaling(squares: Operator, units: Array, leverages: Array, regularised: bool) -> Array:
    """The s under which the squared residuals of each row sum to one (Sinkhorn and Knopp).

    A fit takes each row's leverage out of its residual, so that share is put back.
    """
    sums = squares @ np.ones(squares.n)
    floor = regularised * REGULARISATION * sums.sum() / squares.n**2
    relative = np.sqrt(balance(squares, sums, floor) * (1 - leverages)) / units
    usual = np.median(relative[relative > 0]) if relative.any() else 1.0
    return np.asarray(units * np.where(relative > 0, relative, usual))


def held_back(proposed: Array, current: Array, leverages: Array) -> Array:
    """The proposed loudness, but with no row scaled up so far that the fit would rest on it.

    A quiet row makes no outlier, but one that holds most of a component has no residual left to show its noise.
    """
    odds = np.maximum(leverages / (1 - leverages), 1e-12) / (_MOST_LEVERAGE / (1 - _MOST_LEVERAGE))
    return np.minimum(proposed, np.maximum(current / np.sqrt(odds), np.minimum(current, np.median(proposed))))


class RowCorrelations:
    """The correlations between the residual's rows, over up to a thousand columns, and how large chance makes them."""

    def __init__(self, panel: Panel, scaling: Array) -> None:
        step = -(-len(panel.rows) // _COLUMNS_COMPARED)
        self._columns, self._scaling = panel.values[::step], scaling[panel.rows[::step], None]
        # Neighbours are the likeliest to share their noise, so the rows are taken in runs.
        self._sample = panel.rows[np.r_[tuple(spread_runs(len(panel.rows), _MOST_COMPARED))]]
        self._among_sample = self._among(self._sample)
        self._chance = np.sqrt(typical_square(self._among_sample[np.tril_indices(len(self._sample), -1)]))

    def _rows(self, rows: Indices) -> Array:
        """As unit columns. Entries are capped, so that two large ones do not pass for a likeness."""
        values = self._columns[:, rows] * self._scaling
        cap = 3 * np.sqrt(np.mean(values**2, axis=0))
        values = np.clip(values, -cap, cap)
        return np.asarray(values / np.maximum(np.linalg.norm(values, axis=0), 1e-300))

    def _among(self, rows: Indices) -> Array:
        values = self._rows(rows)
        return np.tril(values.T @ values, -1)

    def alike(self, rows: Indices) -> Indices:
        """The pairs of these rows that share their noise."""
        return np.asarray(rows[np.stack(np.nonzero(np.abs(self._among(rows)) > _ERRORS * self._chance))])

    def group_sizes(self, pairs: Indices) -> Array:
        """For each row, 1 plus its correlations within these pairs: the factor by which its group's noise is louder."""
        rows, places = np.unique(pairs, return_inverse=True)
        values, (first, second) = self._rows(rows), places.reshape(pairs.shape)
        sizes = np.abs(np.vecdot(values.T[first], values.T[second]))
        sizes *= sizes > _ERRORS / np.sqrt(len(values))
        return np.ones(self._columns.shape[1]) + np.bincount(pairs.ravel(), np.tile(sizes, 2), self._columns.shape[1])

    def are_widespread(self, but_for: Indices) -> bool:
        """Whether a fifth of the rows have a partner that chance does not explain, and that is not allowed for."""
        others = ~np.isin(self._sample, but_for)
        beyond = np.abs(self._among_sample[np.ix_(others, others)]) > _ERRORS * self._chance
        return bool(others.any() and np.mean(beyond.any(axis=0) | beyond.any(axis=1)) > 1 / 5)
