"""Fit the spectrum, revise the mask, the scaling and the score from what the fit leaves, and fit again."""

from dataclasses import dataclass, replace

import numpy as np

from eigenspike.denoising.evened import Evened
from eigenspike.denoising.glance import Glance
from eigenspike.denoising.loop import NEGLIGIBLE, alternate
from eigenspike.denoising.noise import NoiseModel
from eigenspike.denoising.records import Settings
from eigenspike.denoising.refinement.posterior import with_priors
from eigenspike.denoising.revision import Findings, first_guess, revise
from eigenspike.denoising.score import agree, score_for
from eigenspike.denoising.shrinkage import Spectral, spectral_fit
from eigenspike.denoising.verdict import Verdict
from eigenspike.linalg.lanczos import blas_threads_for

# The score is only linear near the pilot, so a second pass starts from the first one's fit, refined.
_SCORE_PASSES = 2


@dataclass(frozen=True, eq=False)
class Refit:
    spectral: Spectral
    evened: Evened  # what it was made from
    findings: Findings  # from the residual
    settled: bool
    plain: Spectral  # the fit before any score


@dataclass(frozen=True, eq=False)
class _Round:
    evened: Evened
    findings: Findings | None = None
    accepted: tuple[tuple[Evened, Spectral], ...] = ()  # the settled fit, and each that a score has improved on


def refit(source: Glance, noise: NoiseModel, settings: Settings) -> Refit:
    def fit(state: _Round) -> Spectral:
        scaling, stated = state.evened.scaling.total, source.precision
        precision = replace(stated, step=stated.step * float(np.mean(scaling**2)))
        return spectral_fit(*state.evened.matrix(), noise, scaling, precision, settings)

    def step(state: _Round, spectral: Spectral) -> tuple[_Round, float]:
        with blas_threads_for(spectral.operator):
            return _step(state, spectral, settings)

    state, spectral, last, settled = alternate(_Round(first_guess(source, noise)), fit, step)
    assert last.findings is not None
    fits = last.accepted or ((state.evened, spectral),)
    return Refit(fits[-1][1], fits[-1][0], last.findings, settled or bool(last.accepted), fits[0][1])


def _step(state: _Round, spectral: Spectral, settings: Settings) -> tuple[_Round, float]:
    """Once the noise is even, it is passed through its score, for as long as the fits agree."""
    evened, findings = state.evened, state.findings
    if not state.accepted:
        proposal, findings, change = revise(evened, spectral)
        if change > NEGLIGIBLE:
            return _Round(proposal, findings), change
        evened = replace(evened, mask=proposal.mask)
    elif not agree(state.accepted[-1][1].components, spectral.components):
        return state, 0.0
    accepted = (*state.accepted, (evened, spectral))
    scored = _scored(evened, spectral, settings) if len(accepted) <= _SCORE_PASSES else None
    return _Round(scored or evened, findings, accepted), np.inf if scored else 0.0


def _scored(evened: Evened, spectral: Spectral, settings: Settings) -> Evened | None:
    """The matrix with its noise passed through the score, if there is one worth using."""
    source, components = evened.source, spectral.components
    wanted = settings.refine and evened.noise.independent_entries and spectral.verdict is not Verdict.EXACT
    if not (wanted and source.is_dense and evened.mask.observed is None):
        return None
    if evened.score is not None:
        components = with_priors(spectral, evened.noise, None, np.random.default_rng(settings.rng))[0]
    found = score_for(source.matrix, evened.mask, evened.scaling.total, components)
    return None if found is None else replace(evened, score=found[0], pilot=found[1])
