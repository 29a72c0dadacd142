"""Optimal AMP (Dudeja, Liu and Ma): the best known algorithm for structured noise, and the yardstick for the rest."""

from dataclasses import replace
from functools import partial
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
from eigenspike.theory.coverage import NoTheoryError
from eigenspike.theory.gram import require_orthogonal
from eigenspike.theory.optimal_amp import (
    GapOutlier,
    channels,
    first_outlier,
    fixed_point,
    gap_outliers,
    matrix_function,
)


def predict(truth: Model, assumed: Model, *, iterations: int | None = None) -> Prediction:
    """The fixed point that each component reaches from its eigenvector, for one who knows the truth."""
    amp.require_iterations(iterations)
    if assumed != truth:
        raise NoTheoryError(
            "OAMP has a prediction only with the true model assumed. "
            "For a wrong assumption use method='amp', or measure OAMP with simulate."
        )
    require_orthogonal(truth, "OAMP's fixed point")
    components = list(zip(truth.priors, truth.strengths.tolist(), strict=True))
    tied = [prior for prior, power in zip(truth.priors, truth.powers, strict=True) if truth.powers.count(power) > 1]
    if iterations and not all(prior.is_gaussian for prior in tied):
        raise NoTheoryError(
            "The eigenvectors of tied components start mixed, and OAMP is predicted only once it has parted them. "
            "Leave iterations out, or use method='amp'."
        )
    overlaps, recovered = np.array([fixed_point(truth.noise, *component, iterations) for component in components]).T
    return Prediction(method="oamp", mse=float(np.square(truth.powers) @ (1 - recovered)), overlaps=overlaps)


def estimate(matrix: Any, assumed: Model, *, rng: np.random.Generator, iterations: int | None = None) -> Estimate:
    """Run OAMP from the eigenvectors. Under the semicircle plain AMP ends at the same point, with fewer products."""
    amp.require_iterations(iterations)
    amp.require_centred(assumed)
    if isinstance(assumed.noise, Semicircle) and not assumed.is_gaussian:
        return replace(amp.estimate(matrix, assumed, rng=rng, iterations=iterations), method="oamp")
    operator = fast_operator(matrix, sqrt(assumed.noise.variance))
    assumed.require_size(operator.n)
    weights = np.array(spectral_weights(assumed))
    history: dict[str, Array] = {}
    factors = LowRank(find_eigenpairs(operator, assumed, (weights != 0).tolist(), rng).vectors, weights)
    with blas_threads_for(operator):
        if not assumed.is_gaussian:
            rows, history = _iterate(factors.vectors.T, operator, assumed, iterations, rng)
            factors = amp.factors(rows, assumed)
        factors = _with_gap_outliers(factors, operator, assumed, rng)
    converged = not history or bool(history["change"][-1] < SETTLED)
    return Estimate(method="oamp", factors=factors, converged=converged, history=history)


def _with_gap_outliers(factors: LowRank, operator: Operator, assumed: Model, rng: np.random.Generator) -> LowRank:
    """Add a column for each outlier that a component with a rotationally invariant prior puts in a gap.

    Such a component's outliers are weighted one by one. They cannot be added up into the component, because reflecting
    any one of them changes neither Y nor the prior.
    """
    components = zip(assumed.priors, assumed.strengths.tolist(), strict=True)
    found = [gap_outliers(assumed.noise, strength) if prior.is_gaussian else () for prior, strength in components]
    weights = [power * pair.overlap for power, pairs in zip(assumed.powers, found, strict=True) for pair in pairs]
    vectors = gap_eigenvectors(operator, [pair for pairs in found for pair in pairs], rng)
    return LowRank(np.hstack([factors.vectors, vectors]), np.append(factors.weights, weights))


def _iterate(
    axes: Array, operator: Operator, assumed: Model, iterations: int | None, rng: np.random.Generator
) -> tuple[Array, dict[str, Array]]:
    """Blocks are k × n. `axes` starts as the eigenvectors, and turns to follow the signal, since near ties mix."""
    law, priors, n, strengths = assumed.noise, assumed.priors, operator.n, assumed.strengths.tolist()
    components = list(zip(priors, strengths, strict=True))
    pairs = [first_outlier(law, *component) for component in components]
    inside = {row: pair for row, pair in enumerate(pairs) if isinstance(pair, GapOutlier)}
    axes[list(inside)] = gap_eigenvectors(operator, list(inside.values()), rng).T
    for axis, pair, prior in zip(axes, pairs, priors, strict=True):
        axis *= likelier_sign(sqrt(n) * axis, pair.overlap, prior, 1 / n)
    rows, rests, changes, snrs = np.zeros(axes.shape), np.zeros(axes.shape), [], []
    for step in zip(*(channels(law, *component) for component in components), strict=True):
        previous, rows = rows, np.zeros(axes.shape)
        for row, (snr, _, _) in enumerate(step):
            observed = _observation(axes[row], rests[row], pairs[row].overlap, snr)
            rows[row], variances = priors[row].denoise(sqrt(snr) * observed, snr)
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
    return rows, {"snr": np.array(snrs), "change": np.array(changes)}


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
