"""Optimal AMP (Dudeja, Liu and Ma): the best known algorithm for structured noise, and the yardstick for the rest."""

from dataclasses import replace
from functools import partial
from itertools import islice
from math import sqrt
from typing import Any

import numpy as np

from eigenspike.arrays import Array
from eigenspike.laws import Semicircle
from eigenspike.linalg.lanczos import blas_threads_for
from eigenspike.linalg.matrices import fast_operator
from eigenspike.linalg.operator import LowRank, Operator
from eigenspike.methods import amp
from eigenspike.methods.amp.iteration import MOST_ITERATIONS, SETTLED, relative_change
from eigenspike.methods.amp.starts import likelier_sign
from eigenspike.methods.eigenpairs import find_eigenpairs
from eigenspike.methods.oamp.krylov import function_times, gap_eigenvectors
from eigenspike.methods.results import Estimate, Prediction
from eigenspike.methods.spectral import spectral_weights
from eigenspike.model import Model
from eigenspike.priors.channel import divergence_free
from eigenspike.theory.optimal_amp import GapOutlier, channels, first_outlier, gap_outliers, matrix_function
from eigenspike.theory.outliers import outlier

# The fixed point is approached slowly only at a threshold, where the overlap that is left to gain is nearly 0.
_MOST_SCALAR_STEPS = 5000


def predict(truth: Model, assumed: Model, *, iterations: int | None = None) -> Prediction:
    """The fixed point that is reached from the eigenvector, for one who knows the truth, at rank one."""
    amp.require_iterations(iterations)
    if truth.rank > 1 or assumed != truth:
        raise ValueError(
            "OAMP has a prediction only at rank one, with the true model assumed. "
            "For a wrong assumption use method='amp', or measure OAMP with simulate."
        )
    law, strength = truth.noise, float(truth.strengths[0])
    if truth.prior.is_gaussian:
        overlap = outlier(law, strength).overlap
        recovered = overlap**2 + sum(pair.overlap**2 for pair in gap_outliers(law, strength))
    else:
        overlap = -1.0
        for channel in islice(channels(law, truth.prior, strength), iterations or _MOST_SCALAR_STEPS):
            gain, overlap = channel.overlap - overlap, channel.overlap
            if abs(gain) < 1e-12:
                break
        recovered = overlap**2
    return Prediction(method="oamp", mse=truth.powers[0] ** 2 * (1 - recovered), overlaps=np.array([overlap]))


def estimate(matrix: Any, assumed: Model, *, rng: np.random.Generator, iterations: int | None = None) -> Estimate:
    """Run OAMP from the eigenvectors. Under the semicircle plain AMP ends at the same point, with fewer products."""
    amp.require_iterations(iterations)
    amp.require_centred(assumed)
    if isinstance(assumed.noise, Semicircle) and not assumed.prior.is_gaussian:
        return replace(amp.estimate(matrix, assumed, rng=rng, iterations=iterations), method="oamp")
    operator = fast_operator(matrix, sqrt(assumed.noise.variance))
    assumed.require_size(operator.n)
    weights = np.array(spectral_weights(assumed))
    spectral = LowRank(find_eigenpairs(operator, assumed, (weights != 0).tolist(), rng).vectors, weights)
    with blas_threads_for(operator):
        if assumed.prior.is_gaussian:
            return Estimate(method="oamp", factors=_with_gap_outliers(spectral, operator, assumed, rng))
        return _iterate(spectral.vectors.T, operator, assumed, iterations, rng)


def _with_gap_outliers(spectral: LowRank, operator: Operator, assumed: Model, rng: np.random.Generator) -> LowRank:
    """The best estimate under a rotationally invariant prior, for which there is nothing to iterate on.

    A component's outliers are weighted one by one. They cannot be added up into the component, because reflecting any
    one of them changes neither Y nor the prior.
    """
    found = [gap_outliers(assumed.noise, strength) for strength in assumed.strengths.tolist()]
    weights = [power * pair.overlap for power, pairs in zip(assumed.powers, found, strict=True) for pair in pairs]
    vectors = gap_eigenvectors(operator, [pair for pairs in found for pair in pairs], rng)
    return LowRank(np.hstack([spectral.vectors, vectors]), np.append(spectral.weights, weights))


def _iterate(
    axes: Array, operator: Operator, assumed: Model, iterations: int | None, rng: np.random.Generator
) -> Estimate:
    """Blocks are k × n. `axes` starts as the eigenvectors, and turns to follow the signal, since near ties mix."""
    law, prior, n, strengths = assumed.noise, assumed.prior, operator.n, assumed.strengths.tolist()
    pairs = [first_outlier(law, strength) for strength in strengths]
    inside = {row: pair for row, pair in enumerate(pairs) if isinstance(pair, GapOutlier)}
    axes[list(inside)] = gap_eigenvectors(operator, list(inside.values()), rng).T
    for axis, pair in zip(axes, pairs, strict=True):
        axis *= likelier_sign(sqrt(n) * axis, pair.overlap, prior, 1 / n)
    rows, rests, changes, snrs = np.zeros(axes.shape), np.zeros(axes.shape), [], []
    for step in zip(*(channels(law, prior, strength) for strength in strengths), strict=True):
        previous, rows = rows, np.zeros(axes.shape)
        for row, (snr, _, _) in enumerate(step):
            observed = _observation(axes[row], rests[row], pairs[row].overlap, snr)
            rows[row], variances = prior.denoise(sqrt(snr) * observed, snr)
            rests[row] = divergence_free(observed, rows[row], sqrt(snr) * variances.mean())
        changes.append(relative_change(rows @ rows.T, rows @ previous.T, previous @ previous.T))
        snrs.append([channel.snr for channel in step])
        if len(changes) == (iterations or MOST_ITERATIONS) or (not iterations and changes[-1] < SETTLED):
            break
        left, _, right = np.linalg.svd(rows @ axes.T)
        axes = left @ right @ axes
        for row, channel in enumerate(step):
            function = partial(matrix_function, law, strengths[row], channel.ridge)
            rests[row] = _off(axes, function_times(operator, function, _off(axes, rests[row]), rng))
    history = {"snr": np.array(snrs), "change": np.array(changes)}
    return Estimate(method="oamp", factors=amp.factors(rows, assumed), converged=changes[-1] < SETTLED, history=history)


def _observation(axis: Array, rest: Array, overlap: float, snr: float) -> Array:
    """y = √s·X + N from its two parts, along the outlier and off it.

    State evolution gives the share along the outlier as C(1 + s)/s. Setting it is steadier than taking it from the
    matrix function, whose peak there may be narrower than the eigenvalue's own fluctuation.
    """
    share = min(overlap * (1 + snr) / snr, 1.0) if snr else 0.0
    direction = sqrt(share) * axis + sqrt(1 - share) / (np.linalg.norm(rest) or 1.0) * rest
    return np.asarray(sqrt(len(axis) * (1 + snr)) * direction)


def _off(axes: Array, vector: Array) -> Array:
    return np.asarray(vector - (axes @ vector) @ axes)
