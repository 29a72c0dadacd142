"""Cleaning a covariance, a correlation or a kinship, from the matrix alone."""

from dataclasses import replace
from functools import partial

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.cleaning import entrywise, large
from eigenspike.cleaning.additive import clean_additive
from eigenspike.cleaning.correlations import CANDIDATES, INPUT, Candidates
from eigenspike.cleaning.repair import is_consistent, repair
from eigenspike.cleaning.result import Cleaning
from eigenspike.cleaning.sampled import MOST_SAMPLES, Sampled
from eigenspike.cleaning.samples import unknown_variances
from eigenspike.cleaning.terms import Matrix, Places, Term, dense, known, padded, scaled, uncorrelated, with_diagonal
from eigenspike.cleaning.variances import moderated
from eigenspike.cleaning.weighing import Weighing, variables_to_weigh
from eigenspike.denoising.records import Denoised
from eigenspike.denoising.verdict import Verdict
from eigenspike.linalg.stored import Stored


def clean_covariance(record: Denoised, matrix: Stored, rng: np.random.Generator) -> Cleaning:
    """The correlation is cleaned, and the variances apart from it. The result is positive definite.

    A diagonal of zeros is a convention, and stays.
    """
    n, given = record.n, known(matrix)
    stated = Matrix(n, given).diagonal()
    kept = _varying(record, given, stated)
    some = variables_to_weigh(len(kept), rng)
    variances = _variances(record, stated, Matrix(n, given).part(kept[some])) if len(kept) else np.ones(n)
    if len(kept) < 2:
        return Cleaning(1.0, lambda: uncorrelated(variances))
    correlation = Matrix(n, with_diagonal(scaled(given, variances**-0.5), np.ones(n)))
    part = correlation.part(kept[some])
    counts = None if is_consistent(part) else repair(part)
    sampled, whole = Sampled.of(part, record.n_samples, repaired=counts is not None), len(some) == len(kept)
    hollow = bool((stated == 0).all())
    if hollow and record.n_samples is None and not sampled.singular:
        # With no variances, only a low rank proves that the noise is sampling's. Taking it for additive removes less.
        return clean_additive(replace(record, scaling=np.sign(record.scaling), verdict=Verdict.EDGELESS), matrix, rng)
    if record.verdict is Verdict.EXACT and sampled.samples <= record.rank + 1:
        sampled, weighing = replace(sampled, samples=MOST_SAMPLES), Weighing(np.eye(CANDIDATES)[INPUT], 1.0, 1.0)
    else:
        weighing = sampled.weigh(rng, None if whole else large.without_spectrum)

    def build() -> Matrix:
        loadings, wild = _loadings(record, variances), np.array([record.wild.rows, record.wild.columns])
        if whole:
            places = np.full(n, -1)
            places[kept] = np.arange(len(kept))
            refined = record.refinement is not None and record.refinement.refined.any()
            adapt = partial(_with_refined, loadings[kept]) if refined else None
            values, residuals = sampled.cleaned(weighing.weights, places[wild], adapt)
            blend, noise = (
                padded(Matrix(len(kept), dense(values)), places >= 0),
                2 / np.minimum(sampled.samples, np.inf if counts is None else counts),
            )
        else:
            blend, each = large.cleaned(
                matrix, correlation, variances, loadings, sampled.samples, weighing.weights, wild
            )
            residuals, noise = 1 - np.sum(loadings[kept] ** 2, axis=1), 2 / each[kept]
        others = variances[kept]
        others = moderated(others, noise, residuals) if np.ptp(others) > 1e-6 * others.max() else others
        diagonal = unknown_variances(others, stated == 0, sampled.samples)
        diagonal[kept] = others
        return Matrix(n, with_diagonal(scaled(blend, np.sqrt(diagonal)), diagonal * (not hollow)))

    if whole and record.refinement is not None:
        # The split saw only eigenvectors, so what refinement claims to have gained on them is added.
        gain = (record.refinement.spectral_error - record.relative_error) * np.sum(record.components.strengths**2)
        share = max(gain, 0) * sampled.samples / variances[kept].sum() ** 2 * (1 - weighing.weights[INPUT]) ** 2
        return Cleaning(max(weighing.error - share / 2, 0.5), build)
    return Cleaning(weighing.error, build)


def _varying(record: Denoised, given: Term, stated: Array) -> Indices:
    """The variables with a variance or a covariance. The others are constant, or were never seen."""
    varying = (record.scaling > 0) | (stated > 0)
    if (stated > 0).any():
        for row in np.flatnonzero(stated == 0).tolist():
            varying[row] = np.nan_to_num(given(Places.whole_rows(row, row + 1, record.n))).any()
    return np.flatnonzero(varying)


def _variances(record: Denoised, stated: Array, part: Array) -> Array:
    """The diagonal. Where it is zero, infinite or missing, the signal's plus what that leaves of the others."""
    usable, signal = stated > 0, np.maximum(Matrix(record.n, entrywise.signal_of(record)).diagonal(), 0)
    if usable.any():
        usual = np.median(stated[usable])
        left = max(np.median((stated - signal)[usable]), usual / 100)
        return np.where(usable, stated, signal + left if np.ptp(stated[usable]) > 1e-6 * usual else usual)
    np.fill_diagonal(part := np.nan_to_num(part), 0)
    # The least constant that makes a covariance of it. If that is near enough to 1, it is a correlation.
    least = max(-np.linalg.eigvalsh(part)[0], np.abs(part).max())
    return np.full(record.n, 1.0 if not least or (least > 0.1 and np.abs(part).max() <= 1) else 1.1 * least)


def _loadings(record: Denoised, variances: Array) -> Array:
    """The fit's components, weakest first, as factors of the correlation that leave each variable some variance."""
    found = record.components.select(record.components.weights > 0)
    loadings = (found.vectors * np.sqrt(found.weights / variances[:, None]))[:, ::-1]
    explained = np.sum(loadings**2, axis=1)
    most = 1 - max(1 - np.median(explained), 1e-6) / 20
    return np.asarray(loadings * np.sqrt(most / np.maximum(explained, most))[:, None])


def _with_refined(loadings: Array, candidates: Candidates) -> Candidates:
    """Refined components are better factors than the eigenvectors that stood in for them on the split."""
    return replace(candidates, factors=loadings)
