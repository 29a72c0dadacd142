"""The path from a matrix to its record."""

from dataclasses import replace
from numbers import Integral, Real

import numpy as np

from eigenspike.denoising import checks
from eigenspike.denoising.assembly import record_of
from eigenspike.denoising.intake import checked, taken_in
from eigenspike.denoising.noise import MODELS, choose
from eigenspike.denoising.noise.pattern import recognised
from eigenspike.denoising.records import Denoised, Settings
from eigenspike.denoising.refinement import refine
from eigenspike.denoising.refit import refit
from eigenspike.labelled import Labels
from eigenspike.linalg.lanczos import private_stream
from eigenspike.linalg.stored import Stored


def denoise_matrix(matrix: Stored, labels: Labels | None, settings: Settings) -> Denoised:
    require_valid(settings, matrix.n)
    settings = replace(settings, rng=int(private_stream(settings.rng).integers(2**63)))
    matrix, survey, gappy = checked(matrix, labels)
    missing = gappy.missing if gappy else 0.0
    if network := recognised(matrix, missing, settings):
        from eigenspike.denoising.network import denoise_network

        return replace(denoise_network(network, settings), labels=labels, fingerprint=survey.image, missing=missing)
    given = taken_in(matrix, survey, gappy)
    noise = choose(given.part, settings)
    fitted = refit(given.part, noise, settings)  # even out, find the spectrum, test the rank, shrink; and again
    components, refinement = refine(fitted.spectral, fitted.plain, fitted.evened, settings)
    return record_of(given, labels, settings, fitted, checks.verdict(fitted), components, refinement)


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
