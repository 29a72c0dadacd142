"""One trial on a table by each route. Every route has exactly the dense experiment's law, at every size.

A wide table is drawn as its transpose. Whatever comes in pairs here is in the model's order, rows first.
"""

from math import sqrt
from numbers import Real
from typing import Any, NamedTuple, TypeVar

import numpy as np

from eigenspike import methods
from eigenspike.arrays import Array
from eigenspike.linalg.haar import LazyHaar
from eigenspike.methods.amp.starts import informed_start
from eigenspike.methods.overlaps import measured_table_overlaps
from eigenspike.methods.tables.bayes import posterior_weights
from eigenspike.methods.tables.operator import TableOperator, Transposed
from eigenspike.model import TableFactors, TableModel
from eigenspike.simulation.posterior import table_posterior_summary
from eigenspike.simulation.reduced_tables import ReducedTable, RotatedTable, white_singular_values
from eigenspike.simulation.secular import SpikedDiagonal
from eigenspike.simulation.trials import Experiment, Outcome, draw_signal, start_targets

Side = TypeVar("Side")


class _Drawn(NamedTuple):
    """A reduced table, and each side's components as a frame and their coordinates in it."""

    tall: ReducedTable
    is_wide: bool
    frames: list[Array]
    coordinates: list[Array]

    def ordered(self, pair: tuple[Side, Side]) -> tuple[Side, Side]:
        """From the tall table's order to the model's."""
        return pair[::-1] if self.is_wide else pair


def dense_trial(experiment: Experiment[TableModel], rng: np.random.Generator) -> Outcome:
    draw = experiment.truth.sample(experiment.n, rng)
    return _estimated(experiment, draw.matrix, draw.factors, rng)


def reduced_trial(experiment: Experiment[TableModel], rng: np.random.Generator) -> Outcome:
    """`estimate` itself, on the reduced table, with each side rotated back if the method looks at its entries."""
    drawn = _draw(experiment, rng)
    haars, vectors = [], []
    for side, reduced in enumerate(drawn.ordered(drawn.tall.frames)):
        frame, rotated = drawn.frames[side], experiment.sees_entries(side)
        haars.append(LazyHaar(len(frame), rng, known=(reduced, frame)) if rotated else None)
        vectors.append(np.dot(frame if rotated else reduced, drawn.coordinates[side]))
    table: TableOperator = Transposed(drawn.tall) if drawn.is_wide else drawn.tall
    signal = TableFactors(vectors[0], vectors[1], np.array(experiment.truth.powers))
    return _estimated(experiment, RotatedTable(table, (haars[0], haars[1])), signal, rng)


def resolvent_trial(experiment: Experiment[TableModel], rng: np.random.Generator) -> Outcome:
    """The rank-one posterior mean, from the Gram matrix's resolvent alone."""
    assumed, drawn = experiment.assumed, _draw(experiment, rng)
    table, (power,) = drawn.tall, assumed.powers
    summary = table_posterior_summary(table.gram, table.shape[0], experiment.n * float(assumed.strengths[0]))
    between = power * table.in_gram[0].T @ summary.on_frame @ table.in_gram[1]
    seen = drawn.ordered(table.on_frames(np.array([summary.top]), summary.top_loading[:, None]))
    weights = power * np.array([summary.top_weight, sqrt(max(summary.squared_norm - summary.top_weight**2, 0))])
    return Outcome(*_scored_on_frames(experiment, drawn, between.T if drawn.is_wide else between, seen, weights))


def spectrum_trial(experiment: Experiment[TableModel], rng: np.random.Generator) -> Outcome:
    """The posterior mean from every singular value, and of their vectors only what the signal sees."""
    drawn, shape = _draw(experiment, rng, diagonal=True), experiment.truth.shape(experiment.n)
    assert isinstance(drawn.tall.gram, SpikedDiagonal)
    eigenvalues, loadings = drawn.tall.gram.diagonalised()
    order = np.argsort(-eigenvalues)
    posterior = posterior_weights(
        np.sqrt(eigenvalues[order].clip(0)), shape, experiment.assumed, rng, **experiment.options
    )
    seen = drawn.ordered(drawn.tall.on_frames(eigenvalues[order], loadings[order].T))
    between = (seen[0] * posterior.weights) @ seen[1].T
    return Outcome(*_scored_on_frames(experiment, drawn, between, seen, posterior.weights), posterior.converged)


def _draw(experiment: Experiment[TableModel], rng: np.random.Generator, diagonal: bool = False) -> _Drawn:
    truth = experiment.truth
    rows, columns = shape = truth.shape(experiment.n)
    frames, coordinates = zip(*(draw_signal(*side, rng) for side in zip(truth.sides, shape, strict=True)), strict=True)
    core = (coordinates[0] * truth.strengths) @ coordinates[1].T
    core, tall = (core.T, (columns, rows)) if rows < columns else (core, shape)
    if not truth.is_white:
        table = ReducedTable.diagonal(tall[0], truth.sample_singular_values(tall[1], rng), core, rng)
    elif diagonal or tall[1] <= 2 * truth.rank:
        table = ReducedTable.diagonal(tall[0], white_singular_values(tall, 1 / rows, rng), core, rng)
    else:
        table = ReducedTable.banded(tall, 1 / rows, core, rng)
    return _Drawn(table, rows < columns, list(frames), list(coordinates))


def _estimated(
    experiment: Experiment[TableModel], table: Any, signal: TableFactors, rng: np.random.Generator
) -> Outcome:
    options = experiment.options
    if isinstance(cosine := options.get("start"), Real):
        options = options | {"start": informed_start(start_targets(experiment, signal.right, rng), cosine, rng)}
    estimate = methods.estimate(table, experiment.assumed, experiment.method, rng=rng, **options)
    factors = TableFactors(estimate.left, estimate.right, estimate.weights)
    overlaps = measured_table_overlaps(factors, signal, experiment.assumed.powers)
    return Outcome(factors.squared_distance(signal), overlaps, estimate.converged, estimate.diverged)


def _scored_on_frames(
    experiment: Experiment[TableModel], drawn: _Drawn, between: Array, seen: tuple[Array, Array], weights: Array
) -> tuple[float, Array]:
    """The error of an estimate with these singular values, from its block `between` the frames.

    `seen` has the frames' inner products with its leading vectors. What lies off a frame counts as one more axis.
    """
    rank, powers = experiment.assumed.rank, np.array(experiment.truth.powers)
    signal = (drawn.coordinates[0] * powers) @ drawn.coordinates[1].T
    mse = max(float(np.vdot(signal, signal - 2 * between) + weights @ weights), 0.0)
    left, right = (np.vstack([on[:, :rank], np.sqrt((1 - (on[:, :rank] ** 2).sum(axis=0)).clip(0))]) for on in seen)
    true_left, true_right = (np.pad(side, ((0, 1), (0, 0))) for side in drawn.coordinates)
    estimate, truth = TableFactors(left, right, weights), TableFactors(true_left, true_right, powers)
    return mse, measured_table_overlaps(estimate, truth, experiment.assumed.powers)
