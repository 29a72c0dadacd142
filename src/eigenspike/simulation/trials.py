"""One trial by each route. Every route has exactly the dense experiment's law, at every n."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from numbers import Real
from typing import Any, Generic, NamedTuple

import numpy as np

from eigenspike import methods
from eigenspike.arrays import Array
from eigenspike.laws import Semicircle
from eigenspike.linalg.haar import LazyHaar, Rotated
from eigenspike.linalg.operator import LowRank
from eigenspike.methods.amp.starts import informed_start
from eigenspike.methods.bayes.weights import components_first, posterior_weights
from eigenspike.methods.overlaps import measured_overlaps
from eigenspike.model import AnyModel, Model, ModelKind
from eigenspike.priors import Prior, Spherical
from eigenspike.priors.base import sample_components
from eigenspike.simulation.band import Band
from eigenspike.simulation.posterior import posterior_summary
from eigenspike.simulation.reduced import Reduced
from eigenspike.simulation.secular import SpikedDiagonal
from eigenspike.theory.outliers import partners


@dataclass(frozen=True, eq=False)
class Experiment(Generic[ModelKind]):
    """Draw a matrix or table of n rows from the truth, and run on it a method that is built for the assumed model."""

    truth: ModelKind
    assumed: ModelKind
    method: str
    n: int
    options: dict[str, Any]

    def sees_entries(self, side: int) -> bool:
        """Whether the method looks at one side's entries, and so does not commute with that side's rotations.

        Message passing does unless its denoiser is linear, and its start is not a given vector.
        """
        if self.method not in ("amp", "oamp"):
            return False
        linear = self.options.get("denoiser") is None and all(prior.is_gaussian for prior in self.assumed.sides[side])
        return not (linear and isinstance(self.options.get("start", "spectral"), str | Real))


class Outcome(NamedTuple):
    mse: float
    overlaps: Array
    converged: bool = True
    diverged: bool = False


def dense_trial(experiment: Experiment[Model], rng: np.random.Generator) -> Outcome:
    """The experiment as the papers state it."""
    draw = experiment.truth.sample(experiment.n, rng)
    return _estimated(experiment, draw.matrix, draw.vectors, rng)


def reduced_trial(experiment: Experiment[Model], rng: np.random.Generator) -> Outcome:
    """A method that commutes with rotations runs on the reduced matrix as it is."""
    _, coordinates = draw_signal(experiment.truth.priors, experiment.n, rng)
    matrix = _draw_reduced(experiment, coordinates, rng)
    return _estimated(experiment, matrix, np.dot(matrix.frame, coordinates), rng)


def lazy_haar_trial(experiment: Experiment[Model], rng: np.random.Generator) -> Outcome:
    """For a method that looks at entries, the reduced matrix is rotated back, in the directions that it asks about."""
    frame, coordinates = draw_signal(experiment.truth.priors, experiment.n, rng)
    reduced = _draw_reduced(experiment, coordinates, rng)
    matrix = Rotated(reduced, LazyHaar(experiment.n, rng, known=(reduced.frame, frame)))
    return _estimated(experiment, matrix, np.dot(frame, coordinates), rng)


def resolvent_trial(experiment: Experiment[Model], rng: np.random.Generator) -> Outcome:
    """The rank-one posterior mean. Whatever of it lies off the signal's span counts only by its norm: one more axis."""
    _, coordinates = draw_signal(experiment.truth.priors, experiment.n, rng)
    on_frame, squared_norm = posterior_summary(_draw_reduced(experiment, coordinates, rng), experiment.assumed)
    weights, axes = np.linalg.eigh(on_frame)
    columns = np.eye(len(axes) + 1)
    columns[:-1, :-1] = axes
    estimate = LowRank(columns, np.append(weights, sqrt(max(squared_norm - weights @ weights, 0))))
    return Outcome(*_scored(experiment, estimate, _with_axis(coordinates)))


def spectrum_trial(experiment: Experiment[Model], rng: np.random.Generator) -> Outcome:
    """The sampled posterior mean needs every eigenvalue, but of the eigenvectors only what the signal sees."""
    truth, assumed, n = experiment.truth, experiment.assumed, experiment.n
    _, coordinates = draw_signal(experiment.truth.priors, experiment.n, rng)
    if isinstance(law := truth.noise, Semicircle):
        poles = Band.draw(law.mean, law.variance, np.zeros((1, 1)), n, rng).eigenvalues()
    else:
        poles = law.sample(n, rng)
    eigenvalues, frame = SpikedDiagonal.draw(poles, _core(truth, coordinates), rng).diagonalised()
    order = components_first(eigenvalues, assumed)
    posterior = posterior_weights(eigenvalues[order], assumed, rng, **experiment.options)
    weights, seen = posterior.weights, frame[order].T
    unseen = np.sqrt(np.maximum(1 - (seen**2).sum(axis=0), 0))
    estimate, vectors = LowRank(np.vstack([seen, unseen]), weights), _with_axis(coordinates)
    signal = LowRank(vectors, np.array(truth.powers))
    mse = max(signal.inner(signal) - 2 * signal.inner(estimate) + float(weights @ weights), 0.0)
    return Outcome(mse, measured_overlaps(estimate, vectors, truth, assumed), posterior.converged)


def draw_signal(priors: Sequence[Prior], n: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Components with these priors, as an orthonormal frame and their r × r coordinates in it."""
    vectors = sample_components(priors, n, rng)
    if vectors.shape[1] == 1 and (length := np.linalg.norm(vectors)):
        return vectors / length, np.array([[length]])
    return np.linalg.qr(vectors)


def _core(truth: Model, coordinates: Array) -> Array:
    """√snr·X between the frame's columns."""
    return np.asarray((coordinates * truth.strengths) @ coordinates.T)


def _draw_reduced(experiment: Experiment[Model], coordinates: Array, rng: np.random.Generator) -> Reduced:
    law, core = experiment.truth.noise, _core(experiment.truth, coordinates)
    if isinstance(law, Semicircle):
        return Band.draw(law.mean, law.variance, core, experiment.n, rng)
    return SpikedDiagonal.draw(law.sample(experiment.n, rng), core, rng)


def _with_axis(coordinates: Array) -> Array:
    return np.vstack([coordinates, np.zeros(len(coordinates))])


def _estimated(experiment: Experiment[Model], matrix: Any, vectors: Array, rng: np.random.Generator) -> Outcome:
    """Run `estimate` itself, on a matrix whose signal has these components."""
    options = experiment.options
    if isinstance(cosine := options.get("start"), Real):
        options = options | {"start": informed_start(start_targets(experiment, vectors, rng), cosine, rng)}
    estimate = methods.estimate(matrix, experiment.assumed, experiment.method, rng=rng, **options)
    return Outcome(
        *_scored(experiment, LowRank(estimate.vectors, estimate.weights), vectors),
        estimate.converged,
        estimate.diverged,
    )


def start_targets(experiment: Experiment[AnyModel], vectors: Array, rng: np.random.Generator) -> Array:
    """For each assumed component its true partner, or a random direction if it has none."""
    places = partners(experiment.truth.powers, experiment.assumed.powers)
    return np.column_stack([Spherical().sample(len(vectors), 1, rng) if i is None else vectors[:, i] for i in places])


def _scored(experiment: Experiment[Model], estimate: LowRank, vectors: Array) -> tuple[float, Array]:
    mse = estimate.squared_distance(LowRank(vectors, np.array(experiment.truth.powers)))
    if experiment.method == "oamp":  # its further columns are outliers in a gap, not a posterior's spread
        estimate = LowRank(estimate.vectors[:, : experiment.assumed.rank], estimate.weights[: experiment.assumed.rank])
    return mse, measured_overlaps(estimate, vectors, experiment.truth, experiment.assumed)
