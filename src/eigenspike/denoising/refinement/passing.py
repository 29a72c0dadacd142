"""Optimal AMP from the spectral fit, with each prior learned from the iterates.

Each round denoises the observations of a component, then sends what the denoiser added through the bulk of the
matrix. That brings back part of the signal that leaked there, which makes the next observations clearer.
"""

from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.refinement.learning import Belief, first_beliefs, relearn
from eigenspike.denoising.refinement.polynomials import Recurrence
from eigenspike.denoising.refinement.ties import tied_runs, unmixing
from eigenspike.denoising.spectral import Spectral
from eigenspike.linalg.lanczos import blas_threads_for

_MOST_ROUNDS = 4
# A round is taken only if it removes this share of a group's noise.
_LEAST_PROGRESS = 0.03
# What is left of the noise is a difference of estimates, so it is not believed below this share of the first.
_LEAST_NOISE = 0.1


@dataclass(frozen=True, eq=False)
class Sources:
    """The components as x = √n·u plus noise. They are the eigenvectors, but for a rotation within near-ties."""

    observed: Array
    noises: Array
    strengths: Array


def pass_messages(spectral: Spectral, usable: Indices, rng: np.random.Generator) -> tuple[Sources, list[Belief]]:
    """The usable components, and the final beliefs about those among them that gain from a prior."""
    components = spectral.components
    vectors, strengths = components.vectors[:, usable], components.strengths[usable]
    overlaps = components.overlaps[usable]
    eigenvectors = Sources(vectors * np.sqrt(len(vectors) / overlaps), 1 / overlaps - 1, strengths)
    runs = tied_runs(strengths, len(vectors))
    rotation, searched = np.eye(len(strengths)), np.zeros(len(strengths))
    for run in runs:
        rotation[np.ix_(run, run)], searched[run] = unmixing(vectors[:, run]), len(run) - 1
    sources = _rotated(eigenvectors, rotation)
    beliefs = first_beliefs(sources.observed, sources.noises, searched, rng)
    # The components that stay spectral go back to being eigenvectors, of what the others leave.
    for run in runs:
        rest = np.setdiff1d(run, [member for belief in beliefs for member in belief.members])
        rest = rest[np.argsort(strengths[rest])]
        rotation[:, rest] @= np.linalg.eigh(rotation[:, rest].T * strengths @ rotation[:, rest])[1]
    with blas_threads_for(spectral.operator):
        return _rotated(eigenvectors, rotation), _iterate(spectral, sources, beliefs, rng)


def _rotated(sources: Sources, rotation: Array) -> Sources:
    """Rotate the factors √|θ|·x, among components of one sign. That leaves Σθxxᵀ exactly as it is."""
    strengths = sources.strengths @ rotation**2
    mixing = np.sqrt(np.abs(sources.strengths[:, None] / strengths)) * rotation
    return Sources(sources.observed @ mixing, sources.noises @ mixing**2, strengths)


def _iterate(spectral: Spectral, sources: Sources, beliefs: list[Belief], rng: np.random.Generator) -> list[Belief]:
    recurrence = Recurrence.of(spectral.bulk)
    outliers = spectral.components.vectors[:, spectral.components.weights != 0]

    def in_bulk(block: Array) -> Array:
        return block - outliers @ (outliers.T @ block)

    settled: list[Belief] = []
    for _ in range(_MOST_ROUNDS):
        if not beliefs:
            break
        news = in_bulk(np.hstack([belief.news for belief in beliefs]))
        echoes = recurrence.apply(lambda block: in_bulk(spectral.operator @ block), news)
        ends = np.cumsum([len(belief.members) for belief in beliefs])
        moving = []
        for belief, echo in zip(beliefs, np.split(echoes, ends[:-1], axis=2), strict=True):
            leakages = np.array([recurrence.leakage(each, spectral.kind) for each in sources.strengths[belief.members]])
            observed, noise = _observe(sources, belief, echo, leakages)
            if np.trace(np.linalg.solve(belief.noise, noise)) > (1 - _LEAST_PROGRESS) * len(noise):
                settled.append(belief)
            elif (clearer := relearn(belief, observed, noise, rng)).evidence > belief.evidence:
                moving.append(clearer)
            else:  # Observations that really are clearer show the prior more plainly.
                settled.append(belief)
        beliefs = moving
    return settled + beliefs


def _observe(sources: Sources, belief: Belief, echoes: Array, leakages: Array) -> tuple[Array, Array]:
    """New observations of a group and their noise: the projection of x on its eigenvectors and the echoes pₗ(Y)·f.

    By Stein's lemma the news f has the same inner product with x as with the observations, and an echo's is that
    times the leakage. So x can be regressed on the echoes without being known.
    """
    n, d = belief.observed.shape
    features = echoes.reshape(n, -1)
    inner = (leakages[:, :, None] * (belief.observed.T @ belief.news / n)[:, None]).reshape(d, -1)
    coefficients = np.linalg.lstsq(features.T @ features / n, inner.T, rcond=1e-9)[0]
    first = sources.noises[belief.members]
    overlaps = 1 / (1 + first)
    projection = sources.observed[:, belief.members] * overlaps + features @ coefficients
    unprojection = np.linalg.inv(np.diag(overlaps) + inner @ coefficients)
    scales = np.sqrt(np.outer(first, first))
    shares, axes = np.linalg.eigh((unprojection - np.eye(d)) / scales)
    return projection @ unprojection, (axes * np.maximum(shares, _LEAST_NOISE)) @ axes.T * scales
