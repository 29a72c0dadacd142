"""Optimal AMP from the spectral fit, with each prior learned from the iterates.

Each round denoises the observations of a group of components, then sends what the denoiser added through the bulk of
the matrix. The echo holds signal that leaked out of the eigenvectors, which makes the next observations clearer.
"""

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.refinement.learning import Belief, relearn
from eigenspike.denoising.refinement.polynomials import Recurrence
from eigenspike.denoising.refinement.sources import Sources
from eigenspike.denoising.shrinkage import Spectral
from eigenspike.linalg.lanczos import blas_threads_for

_MOST_ROUNDS = 4
# A round is taken only if it removes this share of a group's noise.
LEAST_PROGRESS = 0.01
# The share of the leaked signal that an echo brings back is an estimate. It is believed up to the first of these;
# past the second, which is impossible, the echo is not used.
_MOST_RECOVERED, _IMPOSSIBLE = 0.9, 1.5


def pass_messages(
    spectral: Spectral, gains: Array, sources: Sources, beliefs: list[Belief], rng: np.random.Generator
) -> list[Belief]:
    """Sharpen each belief until it stops improving. All that still move share each product with the matrix."""
    recurrence = Recurrence.of(spectral.bulk)
    leakages = np.array([recurrence.leakage(*each) for each in zip(sources.eigenstrengths, gains, strict=True)])
    outliers = spectral.components.vectors[:, spectral.components.weights != 0]

    def in_bulk(block: Array) -> Array:
        return block - outliers @ (outliers.T @ block)

    settled: list[Belief] = []
    with blas_threads_for(spectral.operator):
        for _ in range(_MOST_ROUNDS):
            if not beliefs:
                break
            innovation = in_bulk(np.hstack([belief.innovation for belief in beliefs]))
            echoes = recurrence.apply(lambda block: in_bulk(spectral.operator @ block), innovation)
            ends = np.cumsum([len(belief.members) for belief in beliefs])
            outcomes = [
                (belief, _sharpened(belief, sources, echo, leakages, rng))
                for belief, echo in zip(beliefs, np.split(echoes, ends[:-1], axis=2), strict=True)
            ]
            settled += [old for old, new in outcomes if new is None]
            beliefs = [new for _, new in outcomes if new is not None]
    return settled + beliefs


def _sharpened(
    belief: Belief, sources: Sources, echoes: Array, leakages: Array, rng: np.random.Generator
) -> Belief | None:
    """The belief after one more round, or None if that is no clearer."""
    mixing = sources.mixing[:, belief.members]
    recovered = _recovered(belief.innovation, sources, mixing, echoes, leakages)
    if recovered is None:
        return None
    # The projection of x on all that is known is x times a matrix, plus noise. Undo that matrix.
    projection = sources.eigenvectors @ (np.sqrt(sources.overlaps)[:, None] * mixing) + recovered
    whole = mixing.T @ mixing
    undoing = np.linalg.solve(projection.T @ projection / len(projection), whole)
    noise = whole @ undoing - whole
    if np.trace(np.linalg.solve(belief.noise, noise)) > (1 - LEAST_PROGRESS) * len(noise):
        return None
    clearer = relearn(belief, projection @ undoing, noise, rng)
    # Observations that really are clearer show the prior more plainly.
    return clearer if clearer.evidence > belief.evidence else None


def _recovered(innovation: Array, sources: Sources, mixing: Array, echoes: Array, leakages: Array) -> Array | None:
    """The regression of x on the echoes pₗ(Y)·f, which needs their inner products with x but not x itself.

    By Stein's lemma the innovation f has the same inner product with x as with x plus noise. An echo's is that times
    the leakage.
    """
    n = len(innovation)
    features = echoes.reshape(n, -1)
    with_innovation = (sources.eigenvectors.T @ innovation) / (n * np.sqrt(sources.overlaps)[:, None])
    with_echoes = (leakages[:, :, None] * with_innovation[:, None]).reshape(len(leakages), -1).T @ mixing
    return regression_on_echoes(features, with_echoes, mixing.T * (1 - sources.overlaps) @ mixing)


def regression_on_echoes(features: Array, with_echoes: Array, leaked: Array) -> Array | None:
    """From x's inner products with the echoes, and the covariance of the part of x that lies in the bulk."""
    n = len(features)
    recovered = features @ np.linalg.lstsq(features.T @ features / n, with_echoes, rcond=1e-9)[0]
    root = np.linalg.cholesky(leaked).T
    directions, roots, axes = np.linalg.svd(recovered @ np.linalg.inv(root) / np.sqrt(n), full_matrices=False)
    if roots[0] ** 2 > _IMPOSSIBLE:
        return None
    return np.asarray(directions * np.minimum(roots, np.sqrt(_MOST_RECOVERED)) @ axes @ root * np.sqrt(n))
