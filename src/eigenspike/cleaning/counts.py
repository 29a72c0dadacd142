"""Cleaning counts and networks. A count's noise has the variance of its mean, so nothing else need be assumed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.cleaning import entrywise
from eigenspike.cleaning.result import Cleaning, replicate_error
from eigenspike.cleaning.terms import Matrix, Places, Term, around, known, weighted_sum, with_diagonal
from eigenspike.denoising.links import in_whole_numbers, links_of
from eigenspike.denoising.records import Denoised
from eigenspike.linalg.sparse import Sparse
from eigenspike.linalg.stored import Stored, are_counts

# Every pair is judged up to the first number of them. Beyond, a sample of the second size is.
_MOST_PAIRS, _SAMPLED = 250_000, 100_000
# Counts are blended in this many groups of like expected value, each with at least so many that are not zero.
_GROUPS, _COUNTS_PER_GROUP = 16, 400
# To show an order, neighbouring rows must exceed the signal more often than others do, by this many standard errors.
_ORDERED = 4.0
# Distances are binned by their logarithm, each bin ending 28% beyond where it starts.
_BINS_PER_E_FOLD = 4
# A network's input never has more weight than this, so that its absent pairs can still be ranked.
_MOST_INPUT = 0.99
_INPUT, _EXCESS, _SIGNAL = range(3)


@dataclass(frozen=True, eq=False)
class _Pairs:
    at: Places
    counts: Array
    masses: Array  # how many pairs each stands for


def clean_counts(record: Denoised, matrix: Stored, rng: np.random.Generator) -> Cleaning:
    """A network is cleaned alike in any units."""
    unit, record, matrix = in_whole_numbers(record, matrix)
    whole = _blended(record, matrix, rng)
    return Cleaning(whole.error, lambda: Matrix(record.n, weighted_sum([whole.matrix.term], [unit])))


def _blended(record: Denoised, matrix: Stored, rng: np.random.Generator) -> Cleaning:
    """Blend the input, the signal, a band, the band with the signal, and the band with the counts far above it.

    The band is the rows' activity times a level for each distance. If the rows are in order, an entry's neighbours
    predict it too. If not, a network's links stand in for the band and the signal.
    """
    n, pairs = record.n, _sample(record, matrix, rng)
    at, counts, masses = pairs.at, pairs.counts, pairs.masses
    binary = not ((counts != 0) & (counts != 1)).any()
    fitted = entrywise.signal_of(record)

    def signal(at: Places) -> Array:
        return np.clip(fitted(at), 0, 1 if binary else None)

    given = entrywise.filled(known(matrix), signal)

    def finished(blend: Term) -> Matrix:
        return Matrix(n, entrywise.keeping(record, with_diagonal(blend, Matrix(n, given).diagonal()), given))

    def with_links(share: float = _MOST_INPUT, *kept: Term) -> Matrix:
        if (links := links_of(record, matrix)) is None:
            return Matrix(n, given)
        return finished(weighted_sum([given, lambda at: at.read(links), *kept], [share, 1 - share, *[1] * len(kept)]))

    if not counts.any() or (counts < 0).any():
        return Cleaning(1.0, with_links)
    expected, (activity, leverages) = Matrix(n, signal).entries(at.rows, at.columns), _activity(record, matrix)
    bins = _distance_bins(n, pairs, expected)
    band, signal_band = (_band(pairs, values, activity, bins, binary) for values in (counts, expected))

    def both(at: Places) -> Array:
        return np.clip(band(at) + signal(at) - signal_band(at), 0, 1 if binary else None)

    def excess(at: Places) -> Array:
        return _excess(given(at), band(at))

    terms, level = [given, weighted_sum([band, excess], [1, 1]), signal, band, both], band(at)
    surplus, from_degrees = _excess(counts, level), level * (1 - at.outer(1 - leverages))
    values = np.array([counts, level + surplus, expected, level, np.maximum(level + expected - signal_band(at), 0)])
    own = entrywise.signal_slopes(record, at.rows, at.columns)
    slopes = np.array([np.ones_like(own), from_degrees + surplus - _excess(counts - 1, level), own, from_degrees, own])
    if bins.any():
        terms.append(local := _local(given, band, n))
        values = np.vstack([values, Matrix(n, local).entries(at.rows, at.columns)])
        slopes = np.vstack([slopes, from_degrees])
    slopes[1:] = np.minimum(slopes[1:], values[1:])  # With one count less, none is below zero.
    if not binary and not _vary_as_counts(values, slopes, pairs):
        return Cleaning(1.0, with_links)
    linked = record.network is not None and (binary or not bins.any())
    edges = _group_edges(level[counts > 0]) if not linked else np.zeros(0)
    members, gain, weights = np.searchsorted(edges, level), 0.0, np.empty((len(terms), len(edges) + 1))
    for group in range(len(edges) + 1):
        some = members == group
        risk = entrywise.Risk.of(values[:, some] - counts[some], slopes[:, some], counts[some], masses[some])
        weights[:, group] = risk.best()
        gain += risk.gain(weights[:, group])

    def build() -> Matrix:
        if linked:
            return with_links(min(weights[_INPUT, 0], _MOST_INPUT), weighted_sum([excess], [weights[_EXCESS, 0]]))
        return finished(_by_group(terms, weights, lambda at: np.searchsorted(edges, band(at))))

    return Cleaning(replicate_error(gain, float(masses @ counts)), build)


def _local(given: Term, band: Term, n: int) -> Term:
    """The band, times what the neighbouring entries have over it, with one count added to both."""
    seen, expected = around(given, n), around(band, n)
    return lambda at: band(at) * (seen(at) + 1) / (expected(at) + 1)


def _excess(counts: Array, level: Array) -> Array:
    """What lies beyond a level by more than a deviation and one count. A few heavy pairs then need not be shrunk."""
    return np.asarray(np.maximum(counts - level - np.sqrt(level) - 1, 0))


def _by_group(terms: list[Term], weights: Array, group_of: Callable[[Places], Indices]) -> Term:
    def term(at: Places) -> Array:
        groups = group_of(at)
        return np.asarray(sum(row[groups] * each(at) for each, row in zip(terms, weights, strict=True) if row.any()))

    return term


def _sample(record: Denoised, matrix: Stored, rng: np.random.Generator) -> _Pairs:
    """Pairs below the diagonal. In a sample, near pairs and a sparse matrix's entries have more than their share."""
    n = record.n
    if n * (n - 1) <= 2 * _MOST_PAIRS:
        (rows, columns), masses = np.tril_indices(n, -1), np.ones(n * (n - 1) // 2)
    else:
        size = min(_SAMPLED, n * n // 25)  # Each pair takes about 35 numbers, and there is room for two dense copies.
        available = np.arange(n - 1, 0, -1.0)  # at each distance
        near = available / np.arange(1, n)
        chances = (available / available.sum() + near / near.sum()) / 2
        distances = 1 + rng.choice(n - 1, size, p=chances)
        columns = rng.integers(n - distances)
        rows, masses = columns + distances, (available / chances)[distances - 1] / size
        if isinstance(matrix, Sparse):
            stored = matrix.values
            some = rng.choice(stored.nnz, min(stored.nnz, 2 * size), replace=False, shuffle=False)
            ends = np.searchsorted(stored.indptr, some, side="right") - 1, stored.indices[some]
            absent, below = matrix.entries(rows, columns) == 0, (ends[0] > ends[1]) & (stored.data[some] != 0)
            rows, columns = np.append(rows[absent], ends[0][below]), np.append(columns[absent], ends[1][below])
            masses = np.append(masses[absent], np.full(below.sum(), stored.nnz / max(len(some), 1)))
    counts, kept = (Matrix(n, term).entries(rows, columns) for term in (known(matrix), entrywise.untouched(record)))
    usable = ~np.isnan(counts) & (kept == 0)
    return _Pairs(Places(rows[usable], columns[usable]), counts[usable], masses[usable])


def _activity(record: Denoised, matrix: Stored) -> tuple[Array, Array]:
    """Each row's mean count off the diagonal, and the share of that which one count makes."""
    n = record.n
    if record.missing:
        totals, seen = np.empty(n), np.empty(n)
        for run, block in Matrix(n, with_diagonal(known(matrix), np.full(n, np.nan))).blocks():
            totals[run], seen[run] = np.nansum(block, axis=1), np.sum(~np.isnan(block), axis=1)
    else:
        totals, seen = np.maximum(matrix @ np.ones(n) - matrix.diagonal(), 0), np.full(n, n - 1.0)
    return totals / np.maximum(seen, 1), 1 / np.maximum(totals, 1)


def _distance_bins(n: int, pairs: _Pairs, expected: Array) -> Indices:
    """A bin for each distance between rows if their order matters, as it does along a chromosome; otherwise one bin."""
    neighbours, high = pairs.at.rows - pairs.at.columns == 1, pairs.counts > expected + np.sqrt(expected)
    usual = np.average(high, weights=pairs.masses)
    seen, chance = pairs.masses[neighbours] @ high[neighbours], pairs.masses[neighbours].sum() * usual
    if seen - chance <= _ORDERED * np.sqrt((chance + 1) * pairs.masses[neighbours & high].max(initial=1)):
        return np.zeros(n, np.intp)
    return (_BINS_PER_E_FOLD * np.log(np.maximum(np.arange(n), 1))).astype(np.intp)


def _band(pairs: _Pairs, values: Array, activity: Array, bins: Indices, binary: bool) -> Term:
    """The two rows' activity, times the level of these values at their distance. A band has no low rank."""
    members = bins[pairs.at.rows - pairs.at.columns]
    totals, exposures = (
        np.bincount(members, pairs.masses * each, bins.max() + 1) for each in (values, pairs.at.outer(activity))
    )
    levels = (totals / np.where(exposures > 0, exposures, 1))[bins]
    return lambda at: np.minimum(at.outer(activity) * levels[np.abs(at.rows - at.columns)], 1 if binary else np.inf)


def _vary_as_counts(values: Array, slopes: Array, pairs: _Pairs) -> bool:
    """Weights that are not whole, or that vary far less than Poisson's law says, are no draws from it."""
    squares = (values[_SIGNAL:] - pairs.counts) ** 2 @ pairs.masses
    least = (1 - slopes[_SIGNAL:]) @ (pairs.masses * pairs.counts) / 2
    return are_counts(pairs.counts, pairs.counts.dtype) and bool((squares > least).all())


def _group_edges(levels: Array) -> Array:
    groups = int(np.clip(len(levels) // _COUNTS_PER_GROUP, 1, _GROUPS))
    return np.unique(np.quantile(levels, np.arange(1, groups) / groups))
