"""The posterior mean of a table, for one who assumes white noise and spherical priors.

The posterior is ∝ exp(m·Σ τⱼuⱼᵀYvⱼ) on two orthonormal frames, for m rows. Its mean has Y's singular vectors, so only
its weights are sought.
"""

from math import sqrt
from typing import Any

import numpy as np

from eigenspike.arrays import Array
from eigenspike.limits import require_memory
from eigenspike.methods.bayes.limit import limit_prediction
from eigenspike.methods.bayes.sampler import PosteriorWeights, hub_schedule, run_chains
from eigenspike.methods.bayes.weights import TOLERANCE, checked_sweeps
from eigenspike.methods.results import Estimate, Prediction
from eigenspike.methods.shrinkage import shrinkage_prediction
from eigenspike.methods.tables import spectral
from eigenspike.methods.tables.contour import rank_one_weights
from eigenspike.model import TableFactors, TableModel
from eigenspike.priors import Spherical
from eigenspike.theory.coverage import NoTheoryError
from eigenspike.theory.tables import leading_pairs, table_posterior_share


def _is_spherical(model: TableModel) -> bool:
    return isinstance(model.row_prior, Spherical) and isinstance(model.column_prior, Spherical)


def require_posterior(assumed: TableModel) -> None:
    """Refuse an assumed model whose posterior mean is not known."""
    if not assumed.is_white:
        raise NoTheoryError(
            f'"bayes" assumes white noise, but the assumed law is {assumed.noise}. '
            'Leave the assumed noise out, or use "spectral".'
        )
    if not _is_spherical(assumed):
        raise NoTheoryError(
            '"bayes" can assume other priors for a table only to predict the Bayes limit, with the whole truth '
            'assumed. Assume Spherical() on both sides, or use "amp".'
        )


def is_limit(truth: TableModel, assumed: TableModel) -> bool:
    """Whether this asks for the Bayes limit of priors that have no posterior mean here."""
    return not _is_spherical(assumed) and truth.is_white and assumed == truth


def predict(
    truth: TableModel, assumed: TableModel, *, tolerance: float = TOLERANCE, sweeps: int | None = None
) -> Prediction:
    """The options do not move it."""
    if is_limit(truth, assumed):
        return limit_prediction(truth)
    require_posterior(assumed)
    pairs, scale = leading_pairs(truth, assumed.rank), sqrt(assumed.snr)
    weights = [
        power * table_posterior_share(pair, truth.ratio, scale * power)
        for power, (_, pair) in zip(assumed.powers, pairs, strict=True)
    ]
    return shrinkage_prediction("bayes", truth, assumed, pairs, weights)


def baseline(truth: TableModel) -> Prediction:
    """The Bayes limit. In other noise, the matched spectral method if the priors have no structure for it to miss."""
    if truth.is_white:
        return predict(truth, truth)
    if not truth.is_gaussian:
        raise NoTheoryError("The least error is not known for a table with these priors, in noise that is not white.")
    return spectral.predict(truth, truth)


def estimate(
    matrix: Any,
    assumed: TableModel,
    *,
    rng: np.random.Generator,
    tolerance: float = TOLERANCE,
    sweeps: int | None = None,
) -> Estimate:
    """The posterior mean at this size: exact at rank one, and sampled above it."""
    from eigenspike.methods.tables.operator import checked_values

    require_posterior(assumed)
    values = checked_values(matrix, assumed)
    rows, columns = values.shape
    remedy = 'Use "spectral" or "amp", which need only products with the table.'
    require_memory(40.0 * rows * columns, "Finding all the singular vectors for the posterior mean", remedy)
    if not isinstance(values, np.ndarray):
        values = values @ np.eye(columns) if columns <= rows else (values.T @ np.eye(rows)).T
    left, singular_values, right = np.linalg.svd(values, full_matrices=False)
    posterior = posterior_weights(singular_values, (rows, columns), assumed, rng, tolerance, sweeps)
    return Estimate(
        method="bayes",
        factors=TableFactors(left, right.T, posterior.weights),
        converged=posterior.converged,
        history=posterior.history,
        monte_carlo_error=posterior.error,
    )


def posterior_weights(
    falling: Array,
    shape: tuple[int, int],
    assumed: TableModel,
    rng: np.random.Generator,
    tolerance: float = TOLERANCE,
    sweeps: int | None = None,
) -> PosteriorWeights:
    """The weight on the vectors of each singular value of a table of this shape."""
    sweeps = checked_sweeps(tolerance, sweeps, max(shape))
    if assumed.rank == 1:
        coupling = shape[0] * float(assumed.strengths[0])
        return PosteriorWeights(assumed.powers[0] * rank_one_weights(falling, max(shape), coupling), 0.0, True, {})
    return run_chains(lambda: _Chain(falling, shape, assumed, rng), max(shape), tolerance, sweeps)


class _Chain:
    """Two frames in the bases of Y's singular vectors, drawn from the prior. The shorter is padded with zeros."""

    def __init__(self, falling: Array, shape: tuple[int, int], assumed: TableModel, rng: np.random.Generator) -> None:
        short, long = self.short, _ = sorted(shape)
        self.spectrum, self.rows, self.rng = np.pad(falling, (0, long - short)), shape[0], rng
        self.couplings, self.powers = shape[0] * assumed.strengths, np.array(assumed.powers)
        self.frames = np.zeros((2, long, assumed.rank))
        self.frames[0], self.frames[1, :short] = (Spherical().sample(n, assumed.rank, rng) for n in (long, short))
        turns = hub_schedule(short, self.powers, rng)
        beyond = np.column_stack(np.broadcast_arrays(np.arange(short, long), *turns[0, 1:]))
        self.turns = np.concatenate([turns, beyond])

    @property
    def size(self) -> float:
        return float(np.linalg.norm(self.powers))

    def advance(self, trace: Array) -> Array:
        from eigenspike.methods.tables.gibbs import run_sweeps

        weights = np.zeros(self.short)
        model = self.spectrum, self.couplings, self.powers, self.turns
        run_sweeps(self.frames[0], self.frames[1], *model, self.rng, weights, trace)
        trace /= self.rows
        return weights
