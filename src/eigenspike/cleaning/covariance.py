"""Cleaning a covariance, a correlation or a kinship, from the matrix alone."""

from dataclasses import replace
from functools import partial

import numpy as np

from eigenspike.arrays import Array, Indices, Mask
from eigenspike.cleaning import entrywise, large
from eigenspike.cleaning.additive import clean_additive
from eigenspike.cleaning.correlations import CANDIDATES, INPUT, Candidates
from eigenspike.cleaning.repair import is_consistent, repair
from eigenspike.cleaning.result import Cleaning
from eigenspike.cleaning.sampled import Sampled
from eigenspike.cleaning.samples import unknown_variances
from eigenspike.cleaning.terms import Matrix, Places, Term, dense, known, padded, scaled, uncorrelated, with_diagonal
from eigenspike.cleaning.variances import moderated
from eigenspike.cleaning.weighing import MOST_SAMPLES, Weighing, variables_to_weigh
from eigenspike.denoising.records import Denoised
from eigenspike.denoising.verdict import Verdict
from eigenspike.linalg.stored import Stored


def clean_covariance(record: Denoised, matrix: Stored, rng: np.random.Generator) -> Cleaning:
    """The correlation is cleaned, and the variances apart from it. The result is positive definite.

    A diagonal of zeros is a convention, and stays.
    """
    n, given = record.n, known(matrix)
    stated = Matrix(n, given).diagonal()
    kept, hollow = _varying(record, given, stated), bool((stated == 0).all())
    some = np.flatnonzero(kept)[variables_to_weigh(int(kept.sum()), rng)]
    variances = _variances(record, stated, Matrix(n, given), some)
    if len(some) < 2:
        return Cleaning(1.0, lambda: uncorrelated(variances * (not hollow)))
    correlation = Matrix(n, with_diagonal(scaled(given, variances**-0.5), np.ones(n)))
    part, counts, whole = correlation.part(some), np.full(n, np.inf), len(some) == kept.sum()
    if repaired := not is_consistent(part):
        counts[some] = repair(part)
    sampled = Sampled.of(part, record.n_samples, repaired)
    if hollow and record.n_samples is None and not sampled.singular:
        # With no variances, only a low rank proves that the noise is sampling's. Taking it for additive removes less.
        return clean_additive(replace(record, scaling=np.sign(record.scaling), verdict=Verdict.EDGELESS), matrix, rng)
    if sampled.samples == MOST_SAMPLES or (record.verdict is Verdict.EXACT and sampled.samples <= record.rank + 1):
        sampled, weighing = replace(sampled, samples=MOST_SAMPLES), Weighing(np.eye(CANDIDATES)[INPUT], 1.0, 1.0)
    else:
        weighing = sampled.weigh(rng, None if whole else large.without_spectrum)
    gain = _refinements_gain(record) * sampled.samples / variances[kept].sum() ** 2 * whole

    def build() -> Matrix:
        loadings, wild = _loadings(record, variances), np.array([record.wild.rows, record.wild.columns])
        if whole:
            adapt = (
                partial(_with_refined, loadings[kept])
                if record.refinement and record.refinement.refined.any()
                else None
            )
            values, residuals = sampled.cleaned(weighing.weights, (np.cumsum(kept) - 1)[wild], adapt)
            blend, behind = padded(Matrix(len(some), dense(values)), kept), np.minimum(counts, sampled.samples)
        else:
            blend, behind = large.cleaned(matrix, correlation, variances, loadings, sampled.samples, weighing, wild)
            residuals = 1 - np.sum(loadings[kept] ** 2, axis=1)
        others = variances[kept]
        others = others if _is_constant(others) else moderated(others, 2 / behind[kept], residuals)
        diagonal = unknown_variances(others, stated == 0, sampled.samples)
        diagonal[kept] = others
        return Matrix(n, with_diagonal(scaled(blend, np.sqrt(diagonal) * kept), diagonal * (not hollow)))

    return Cleaning(max(weighing.error - gain * (1 - weighing.weights[INPUT]) ** 2 / 2, 0.5), build)


def _refinements_gain(record: Denoised) -> float:
    """The squared error that refinement claims to have removed. The split sees only eigenvectors."""
    if record.refinement is None or not record.refinement.refined.any():
        return 0.0
    share = max(record.refinement.spectral_error - record.relative_error, 0)
    return float(share * np.sum(record.components.strengths**2))


def _is_constant(variances: Array) -> bool:
    return bool(np.ptp(variances) <= 1e-6 * variances.max())


def _varying(record: Denoised, given: Term, stated: Array) -> Mask:
    """The variables with a variance or a covariance. The others are constant, or were never seen."""
    varying = (record.scaling > 0) | (stated > 0)
    if (stated > 0).any():
        for row in np.flatnonzero(stated == 0).tolist():
            varying[row] = np.nan_to_num(given(Places.whole_rows(row, row + 1, record.n))).any()
    return np.asarray(varying)


def _variances(record: Denoised, stated: Array, given: Matrix, some: Indices) -> Array:
    """The diagonal. Where it is zero, infinite or missing, the signal's plus what that leaves of the others."""
    usable, signal = stated > 0, np.maximum(Matrix(record.n, entrywise.signal_of(record)).diagonal(), 0)
    if usable.any():
        usual = np.median(stated[usable])
        left = max(np.median((stated - signal)[usable]), usual / 100)
        return np.where(usable, stated, usual if _is_constant(stated[usable]) else signal + left)
    np.fill_diagonal(part := np.nan_to_num(given.part(some)), 0)
    # The least constant that makes a covariance of it. If that is near enough to 1, it is a correlation.
    least = max(-np.linalg.eigvalsh(part).min(initial=0), np.abs(part).max(initial=0))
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
