"""AMP on the limit of a matrix: its state evolution."""

from functools import partial
from typing import Any

import numpy as np

from eigenspike.arrays import Array
from eigenspike.methods.amp.assembly import AmpPrediction, Group, Run, assemble, start_cosine
from eigenspike.methods.amp.choices import Choices, strongest_first
from eigenspike.methods.amp.iteration import Start
from eigenspike.methods.amp.starts import likelier_sign, require_known_sign
from eigenspike.methods.amp.tuning import evolve
from eigenspike.model import Model
from eigenspike.theory.outliers import extreme_pairs, outlier, outliers
from eigenspike.theory.state_evolution import FAINTEST_OVERLAP, Ensemble
from eigenspike.theory.ties import gram_variances


def predict(
    truth: Model,
    assumed: Model,
    *,
    start: Any = "spectral",
    iterations: int | None = None,
    tuning: str = "data",
    denoiser: Any = None,
) -> AmpPrediction:
    """State evolution. `start` is "spectral", or each component's cosine with its true partner."""
    choices = Choices(assumed, iterations, tuning, denoiser)
    cosine = start_cosine(start, iterations)
    split = partial(_splitting, truth) if cosine is None else None
    return assemble(truth, choices, partial(_run, truth, choices, cosine), split)


def _splitting(truth: Model, tie: list[int]) -> Array | None:
    """The noise adds a GOE of variance 1/C − 1 to the fluctuation of the components' inner products."""
    overlap = outliers(truth)[tie[0]].overlap
    if overlap < FAINTEST_OVERLAP:
        return None
    return gram_variances([truth.priors[place] for place in tie]) + (1 / overlap - 1) * (1 + np.eye(len(tie)))


def _run(truth: Model, choices: Choices, cosine: float | None, group: Group) -> Run:
    points = group.points(truth.priors)
    ensemble = Ensemble(truth.noise, points, truth.strengths[group.components], len(group.rows))
    axes = dict(zip(group.rows, group.loadings[0] @ points.signal, strict=True))
    if cosine is None:
        order, start = _spectral_start(ensemble, axes, truth, choices)
    else:
        order = [row for row in strongest_first(choices.assumed.strengths) if row in axes]
        start = Start(np.array([points.informed(axes[row], cosine * axes[row].any()) for row in order]))
    iteration = choices.iteration(start, order, cosine, points.masses)
    steps = [[moments] for moments in evolve(iteration, ensemble, choices.iterations)]
    done = slice(ensemble.steps)
    matrices = {name: getattr(ensemble, name)[done, done].copy() for name in ("Sigma", "Delta", "B")}
    matrices["mu"], leaks = ensemble.mu[done].sum(axis=1), np.zeros((len(order), truth.rank))
    if len(group.components) < truth.rank and not iteration.diverged:
        leaks[:] = [[ensemble.leak_growth(row, strength) for strength in truth.strengths] for row in range(len(order))]
    return Run(order, steps, iteration.converged, iteration.diverged, leaks, matrices)


def _spectral_start(
    ensemble: Ensemble, axes: dict[int, Array], truth: Model, choices: Choices
) -> tuple[list[int], Start]:
    """The rows' order, and for each its eigenvector: of the signal, of the noise, or none if it is taken for noise."""
    assumed, masses = choices.assumed, ensemble.points.masses
    pairs = [pair for _, pair in extreme_pairs(truth, assumed)]
    strengths = choices.outlier_strengths(np.array([pair.eigenvalue for pair in pairs]))
    order = [row for row in strongest_first(strengths) if row in axes]
    rows, past = np.zeros((len(order), len(masses))), np.zeros(len(order))
    used = [(place, row) for place, row in enumerate(order) if strengths[row]]
    for place, row in sorted(used, key=lambda entry: pairs[entry[1]].overlap):
        pair, prior, past[place] = pairs[row], assumed.priors[row], 1 / strengths[row]
        if pair.overlap < FAINTEST_OVERLAP:
            rows[place] = ensemble.noise_eigenvector(pair.eigenvalue)
            continue
        require_known_sign(choices.denoiser, [prior], truth.priors)
        believed = outlier(assumed.noise, strengths[row]).overlap
        sign = likelier_sign(ensemble.eigenvector(place, pair, axes[row]), believed, prior, masses)
        rows[place] = ensemble.eigenvector(place, pair, sign * axes[row])
    return order, Start(rows, past)
