"""The path from a matrix to its record."""

import logging
from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising import checks, units
from eigenspike.denoising.claims import cautious
from eigenspike.denoising.distinct import originals
from eigenspike.denoising.glance import Glance, mostly_zero, sample_entries
from eigenspike.denoising.missing import Gappy
from eigenspike.denoising.noise import MODELS, choose
from eigenspike.denoising.noise.pattern import recognised
from eigenspike.denoising.rank import SMALLEST_BULK
from eigenspike.denoising.records import Components, Denoised, Refinement, Settings, WildEntries
from eigenspike.denoising.refinement import refine
from eigenspike.denoising.refit import Refit, refit
from eigenspike.denoising.verdict import Verdict
from eigenspike.labelled import Labels
from eigenspike.limits import require_memory
from eigenspike.linalg.checks import precision, probe, survey_checked
from eigenspike.linalg.lanczos import private_stream
from eigenspike.linalg.scaled import Scaled
from eigenspike.linalg.stored import LAPACK_ROWS, Dense, Stored
from eigenspike.linalg.survey import Survey

log = logging.getLogger("eigenspike")

# The vectors that checking and scaling hold. Lanczos checks for its own basis.
_BYTES_PER_ROW = 160


@dataclass(frozen=True, eq=False)
class _Input:
    """A checked matrix, and the part of it that is fitted."""

    matrix: Stored  # with 0 for each missing entry
    fingerprint: Array
    missing: float
    part: Glance
    places: Indices  # of each row in that part; −1 if it is empty


def denoise_matrix(matrix: Stored, labels: Labels | None, settings: Settings) -> Denoised:
    require_valid(settings, matrix.n)
    settings = replace(settings, rng=int(private_stream(settings.rng).integers(2**63)))
    matrix, survey, gappy = _checked(matrix, labels)
    missing = gappy.missing if gappy else 0.0
    if network := recognised(matrix, missing, settings):
        from eigenspike.denoising.network import denoise_network

        return replace(denoise_network(network, settings), labels=labels, fingerprint=survey.image, missing=missing)
    given = _Input(matrix, survey.image, missing, *_distinct_part(matrix, survey, gappy))
    noise = choose(given.part, settings)
    fitted = refit(given.part, noise, settings)  # even out, find the spectrum, test the rank, shrink; and again
    verdict = checks.verdict(fitted)
    components, refinement = refine(fitted.spectral, fitted.plain, fitted.evened, settings)
    return _record(given, labels, settings, fitted, verdict, components, refinement)


def _checked(matrix: Stored, labels: Labels | None) -> tuple[Stored, Survey, Gappy | None]:
    require_memory(_BYTES_PER_ROW * matrix.n, f"Denoising {matrix.n:,} rows", "Leave out the rows that are empty.")
    log.info("Checking the matrix")
    if survey := survey_checked(matrix, labels):
        return matrix, survey, None
    gappy = Gappy.of(matrix, labels)
    return gappy.matrix, gappy.survey, gappy


def _distinct_part(matrix: Stored, survey: Survey, gappy: Gappy | None) -> tuple[Glance, Indices]:
    n, observed, stated = matrix.n, gappy.observed if gappy else None, precision(matrix)
    diagonal, firsts = np.full(n, np.nan), np.arange(n)
    sample = sample_entries(matrix, observed)
    if matrix.readable:
        diagonal = matrix.diagonal()
        firsts = originals(survey, diagonal, gappy.rows_with_data() if gappy else None, mostly_zero(sample))
        if not gappy and np.count_nonzero(firsts == np.arange(n)) < min(SMALLEST_BULK, n):
            firsts = np.arange(n)
    if observed is not None:
        diagonal = np.where(observed.diagonal(), diagonal, np.nan)
    kept = firsts == np.arange(n)
    if not kept.all():
        dtype, matrix = matrix.dtype, Scaled(matrix, survey, kept * 1.0, np.zeros(n))
        if matrix.n <= LAPACK_ROWS:
            matrix = Dense(matrix.to_dense().astype(np.float32 if dtype == np.float32 else np.float64))
        survey = matrix.survey(probe(matrix.n))
        observed = None if observed is None else observed[np.ix_(kept, kept)]
        sample = sample_entries(matrix, observed)
    places = np.where(firsts >= 0, np.cumsum(kept)[firsts] - 1, -1)
    return Glance(matrix, survey, observed, diagonal[kept], stated, sample), places


def _record(
    given: _Input,
    labels: Labels | None,
    settings: Settings,
    fitted: Refit,
    verdict: Verdict,
    components: Components,
    refinement: Refinement,
) -> Denoised:
    noise, scaling, places = fitted.evened.noise, fitted.evened.scaling.total, given.places
    floor, sampling = _finite_size_errors(fitted, components, refinement)
    if len(scaling) < len(places) or (scaling != 1).any():
        components, refinement = units.unscaled(components, refinement, scaling, places)
        if fitted.spectral.verdict in (Verdict.EXACT, Verdict.UNDERSAMPLED):
            components = units.diagonalised(components)
    if verdict is not Verdict.CLEAR:
        components, refinement = cautious(components, refinement, fitted.spectral.bulk, verdict)
    first = np.arange(len(components.weights))[: settings.rank]
    components, refinement = components.select(first), refinement.select(first)
    plain = replace(components, overlaps=refinement.spectral_overlaps)
    spectral_error = replace(plain, weights=plain.strengths * plain.overlaps).relative_error
    rows, columns = units.wild_pairs(fitted.findings.wild, places, noise.level == 1)
    return Denoised(
        kind=noise.kind,
        verdict=verdict,
        false_alarm=float(settings.false_alarm),
        labels=labels,
        components=components,
        relative_error=max(components.relative_error, min(floor, spectral_error)) + sampling,
        bulk=fitted.spectral.bulk,
        scaling=np.where(places >= 0, scaling[places], 0.0),
        missing=given.missing,
        wild=WildEntries(rows, columns, given.matrix.entries(rows, columns) if len(rows) else np.zeros(0)),
        refinement=replace(refinement, spectral_error=spectral_error + sampling)
        if settings.refine and noise.learns_priors
        else None,
        fingerprint=given.fingerprint,
        n_samples=settings.n_samples and float(settings.n_samples),
        noise_level=settings.noise_level and float(settings.noise_level),
    )


def _finite_size_errors(fitted: Refit, components: Components, refinement: Refinement) -> tuple[float, float]:
    """Relative errors that vanish at large n: what refinement cannot go below, and what few samples add.

    Under additive noise the error within the span shows only once a learned prior has removed the rest.
    """
    spectral, found = fitted.spectral, components.select(components.weights != 0)
    gains = fitted.evened.noise.gains(found.strengths, spectral.bulk)
    even, loud = (spectral.error_within_span(found.strengths, each * found.overlaps) for each in (1.0, gains))
    return even * bool(refinement.refined.any()), max(loud - even, 0.0)


def require_valid(settings: Settings, n: int) -> None:
    if settings.kind != "auto" and settings.kind not in MODELS:
        raise ValueError(f"kind={settings.kind!r} is unknown. Choose 'auto', {', '.join(map(repr, sorted(MODELS)))}.")
    rank = settings.rank
    if rank is not None and (isinstance(rank, bool) or not isinstance(rank, Integral) or not 0 <= int(rank) <= n):
        raise ValueError(f"rank={rank!r} is not a whole number from 0 to {n}. Give one, or None to have it found.")
    if not isinstance(settings.false_alarm, Real) or not 0 < float(settings.false_alarm) <= 0.5:
        raise ValueError(f"false_alarm={settings.false_alarm!r} is out of range. Give a chance above 0, up to 0.5.")
    for name, least in (("n_samples", 1), ("noise_level", 0)):
        value = getattr(settings, name)
        if value is not None and not (isinstance(value, Real) and least < float(value) < np.inf):
            raise ValueError(f"{name}={value!r} is out of range. Give a number above {least}, or None to estimate it.")
