"""Weigh the candidates for a correlation on held-out samples, and make the blend safe to invert."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri

from eigenspike.arrays import Array, Indices
from eigenspike.cleaning.blend import Trial, likeliest
from eigenspike.cleaning.correlations import INPUT, Candidates, candidates_of
from eigenspike.cleaning.factors import NULL
from eigenspike.cleaning.result import replicate_error
from eigenspike.cleaning.splits import Split
from eigenspike.cleaning.terms import Matrix, Term, dense, weighted_sum, with_diagonal
from eigenspike.linalg.rows import row_slices

# Up to this many variables are weighed whole. Of more, a sample is, so that the cost is bounded.
MOST_WEIGHED, _SAMPLED = 1000, 400
# The candidates of a larger sample than one variable in this many would take more room than two dense copies.
_ONE_IN = 4
# Wild entries that link more rows than this are no family, and the entries between them are cleaned as usual.
_LARGEST_FAMILY = 20
# With fewer samples than this for each member, a family's own small eigenvalues are mostly noise.
_SAMPLES_PER_RELATIVE = 20
_FALSE_ALARM = 0.01
# This many samples stand for a matrix with no noise, whose least eigenvalue is then one over it.
MOST_SAMPLES = 10**9
# Where there is noise, a direction with no variance gets at least this, which is far below that noise.
_LEAST_VARIANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Weighing:
    """What the held-out samples showed."""

    weights: Array  # one for each of `Candidates.terms`
    inflation: float  # their variance, over what was expected of them
    error: float  # the blend's squared distance to a replicate, over the input's


def variables_to_weigh(n: int, rng: np.random.Generator) -> Indices:
    return np.arange(n) if n <= MOST_WEIGHED else np.sort(rng.choice(n, min(_SAMPLED, n // _ONE_IN), replace=False))


def weigh(
    splits: Iterable[Split],
    variances_of: Callable[[Array, float, Array], Array],
    rng: np.random.Generator,
    adapt: Callable[[Candidates], Candidates] | None = None,
) -> Weighing:
    trials, shares = [], []
    for split in splits:
        correlation = unit_diagonal(split.fitted.T @ split.fitted)
        candidates = candidates_of(correlation.copy(), dense(correlation), split.fitted_count)
        candidates = adapt(candidates) if adapt else candidates
        held_out = split.held_out / np.sqrt(variances_of(split.fitted, split.fitted_count, candidates.residuals))
        trials.append(Trial(_stacked(candidates.terms(), len(correlation)), held_out, split.held_out_count))
        shares.append(split.fitted_count / (split.fitted_count + split.held_out_count))
    share = float(np.mean(shares))
    squares = sum(np.sum(trial.held_out**2) / trial.held_out.shape[1] for trial in trials)
    inflation = squares / sum(trial.count for trial in trials) or 1.0
    trials = [replace(trial, held_out=trial.held_out / np.sqrt(inflation)) for trial in trials]
    weights = likeliest(trials, rng)
    error = _replicate_error(trials, weights, share, split.gaussian)
    # The whole has less noise than the part that was fitted, in proportion, so the odds on the input rise.
    weights[INPUT] /= share
    return Weighing(weights / weights.sum(), inflation**share, error)


def blended(candidates: Candidates, weights: Array) -> Matrix:
    n = len(candidates.factors)
    return Matrix(n, with_diagonal(weighted_sum(candidates.terms(), weights), np.ones(n)))


def made_safe(blend: Array, source: Matrix, samples: float, wild: Indices) -> Array:
    """Correct the entries, and raise each small eigenvalue that is less than is safe. In place."""
    n = len(blend)
    changes = corrections(source, Matrix(n, dense(blend)), samples, wild).tocoo()
    blend[changes.row, changes.col] += changes.data
    values, vectors = scipy.linalg.eigh(blend, subset_by_index=(0, min(n, max(n // 16, 100)) - 1))
    shown = np.sum([np.sum(vectors[run] * (block @ vectors), axis=0) for run, block in source.blocks()], axis=0)
    wanted = np.maximum(values, safe_variances(shown, samples, n))
    raised = (vectors * np.sqrt(wanted - values))[:, wanted > values]
    blend += raised @ raised.T
    if len(values) < n and values[-1] < np.median(wanted):  # There are more of them than were computed.
        blend[np.diag_indices(n)] += np.median(wanted) - values[-1]
    return unit_diagonal(blend)


def corrections(source: Matrix, blend: Matrix, samples: float, wild: Indices) -> scipy.sparse.csr_array:
    """What to add to the blend, so that wild entries stay as they came and no other entry refutes it."""
    n, blocks, count = source.n, [], 0
    for (run, given), (_, cleaned) in zip(source.blocks(), blend.blocks(), strict=True):
        blocks.append(scipy.sparse.csr_array(np.tril(_plausible(given, cleaned, samples) - cleaned, run.start - 1)))
        if (count := count + blocks[-1].nnz) > _LARGEST_FAMILY * n:  # They are the rule, and no exceptions.
            blocks = [scipy.sparse.csr_array((n, n))]
            break
    lower = scipy.sparse.csr_array(scipy.sparse.vstack(blocks))
    rows, columns = _within_families(wild, n, min(_LARGEST_FAMILY, max(samples / _SAMPLES_PER_RELATIVE, 2)))
    if len(rows):
        rest = source.entries(rows, columns) - blend.entries(rows, columns) - lower[rows, columns]
        lower = lower + scipy.sparse.csr_array((rest, (rows, columns)), shape=(n, n))
    return scipy.sparse.csr_array(lower + lower.T)


def _within_families(wild: Indices, n: int, largest: float) -> tuple[Indices, Indices]:
    """Every pair of rows that wild entries link, directly or not.

    To keep two of three close relatives' correlations and shrink the third would make a false arbitrage.
    """
    links = scipy.sparse.csr_array((np.ones(wild.shape[1]), tuple(wild)), shape=(n, n))
    families = connected_components(links, directed=False)[1]
    small = np.flatnonzero(np.bincount(families)[families] <= largest)
    members = scipy.sparse.csr_array((np.ones(len(small)), (small, families[small])), shape=(n, n))
    rows, columns = scipy.sparse.tril(members @ members.T, -1).nonzero()
    return rows.astype(np.intp), columns.astype(np.intp)


def _plausible(given: Array, cleaned: Array, samples: float) -> Array:
    """Some rows of the blend, brought as near the input, in Fisher's z, as chance anywhere in the matrix allows."""
    limit = np.tanh(-ndtri(_FALSE_ALARM / given.shape[1] ** 2) / np.sqrt(max(samples - 2, 1)))
    given = np.clip(given, -1, 1)
    return np.clip(cleaned, (given - limit) / (1 - limit * given), (given + limit) / (1 + limit * given))


def safe_variances(shown: Array, samples: float, n: int) -> Array:
    """The least variance to allow in directions where the samples have shown these: half as much.

    A direction in which they show none, such as the difference of two copies, gets what one sample would add.
    """
    least = max(1 / samples, _LEAST_VARIANCE * (samples < MOST_SAMPLES))
    return np.where((shown > NULL) & (samples > n), shown / 2, np.maximum(shown / 2, least))


def unit_diagonal(covariance: Array) -> Array:
    """The correlation, in place. A variable with no variance is uncorrelated."""
    deviations = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1))
    for run in row_slices(len(covariance), 2**16):
        covariance[run] /= deviations[run, None] * deviations
    np.fill_diagonal(covariance, 1)
    return covariance


def _stacked(terms: list[Term], n: int) -> Array:
    stack = np.empty((len(terms), n, n))
    for layer, term in zip(stack, terms, strict=True):
        for run, block in Matrix(n, term).blocks():
            layer[run] = block
        np.fill_diagonal(layer, 1)
    return stack


def _replicate_error(trials: list[Trial], weights: Array, share: float, gaussian: bool) -> float:
    """Taking Δ from the input gains 2⟨Δ, noise⟩ − ‖Δ‖², and the input less the held-out part stands for the noise."""
    changes, differences, noise = [], [], 0.0
    for trial in trials:
        given, blend = trial.candidates[INPUT], np.tensordot(weights, trial.candidates, 1)
        fitted = trial.count * share / (1 - share)
        changes.append(given - _plausible(given, blend, fitted))
        differences.append(given - trial.held_out.T @ trial.held_out / trial.count)
        np.fill_diagonal(differences[-1], 0)
        # The held-out part has the rest of the difference's noise.
        noise += np.sum((1 - given**2) ** 2) / fitted if gaussian else (1 - share) * np.sum(differences[-1] ** 2)
    # Over a whole round of folds the differences sum to zero. Over fewer, what the changes share only adds scatter.
    used = min(len(trials), max(round(1 / (1 - share)), 2))
    shared, lost = np.mean(changes, axis=0), used * share / (used - 1)
    explained = lost * sum(np.vdot(change - shared, each) for change, each in zip(changes, differences, strict=True))
    return replicate_error(2 * explained - sum(np.vdot(change, change) for change in changes), noise)
