"""AMP on a table in white noise, with a prior for each side (Rangan and Fletcher), and its state evolution.

With A = Y/√c and entries of order one, an iteration is two half steps:

    x = A·v̂ − ⟨∂v̂⟩·û_before,  û = η(x)        then        y = Aᵀ·û − ⟨∂û⟩·v̂/c,  v̂ = η′(y)

Each of x and y is its side's signal in normal noise, of variance ⟨v̂²⟩ and ⟨û²⟩/c. A block has a row for each component.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import sqrt
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from eigenspike.arrays import Array
from eigenspike.methods.amp.assembly import AmpPrediction, Group, Run, assemble, start_cosine
from eigenspike.methods.amp.choices import Options
from eigenspike.methods.amp.iteration import OVERFLOWING, Loop, decorrelation, relative_change
from eigenspike.methods.amp.starts import checked_start, likelier_sign, require_known_sign, unit_rows
from eigenspike.methods.amp.tuning import channel_overlap, from_data, implied_cosine
from eigenspike.methods.results import Estimate
from eigenspike.methods.tables.operator import as_table
from eigenspike.model import TableFactors, TableModel
from eigenspike.theory.coverage import NoTheoryError
from eigenspike.theory.points import Points
from eigenspike.theory.tables import TableOutlier, leading_pairs, measured_table_outlier, table_outlier
from eigenspike.theory.ties import gram_variances

# From a side, the other side's iterate and the echo to take out of their product, that side's observation.
Observe: TypeAlias = Callable[[int, Array, Array], Array]


class _Start(NamedTuple):
    """The first v̂. Singular vectors bring the first observation too, and an informed start may know its cosine."""

    right: Array
    observed: Array | None = None
    cosine: float | None = None


def estimate(
    matrix: Any,
    assumed: TableModel,
    *,
    rng: np.random.Generator,
    start: Any = "spectral",
    iterations: int | None = None,
    tuning: str = "data",
    denoiser: Any = None,
) -> Estimate:
    """Run AMP. `start` is "spectral", a guess at each vᵢ as a column, or a pair of those columns and their cosine."""
    options, table = _options(assumed, iterations, tuning, denoiser), as_table(matrix, assumed)
    rows, columns = table.shape
    masses, everything = (1 / rows, 1 / columns), list(range(assumed.rank))
    if isinstance(start, str) and start == "spectral":
        eigenvalues, left, right = table.leading(assumed.rank, rng)
        pairs = [measured_table_outlier(assumed.noise, assumed.ratio, value) for value in eigenvalues.tolist()]
        first = _spectral_start(assumed, everything, pairs, [unit_rows(left.T), unit_rows(right.T)], masses)
    else:
        vectors, cosine = checked_start(start, columns, assumed.rank)
        first = _Start(unit_rows(vectors.T) if denoiser is None else vectors.T, None, cosine)

    def observe(side: int, other: Array, echo: Array) -> Array:
        return np.asarray((table.transposed_times if side else table.times)(other.T).T * sqrt(rows / columns) - echo)

    iteration = _Iteration(options, everything, first, masses, (rows, columns / rows))
    for _ in iteration.run(observe, iterations):
        pass
    norms = [np.linalg.norm(block, axis=1) for block in iteration.estimates]
    left, right = (block.T / np.where(norm, norm, 1) for block, norm in zip(iteration.estimates, norms, strict=True))
    return Estimate(
        method="amp",
        factors=TableFactors(left, right, np.array(assumed.powers) * norms[0] * norms[1] / sqrt(rows * columns)),
        converged=iteration.converged,
        diverged=iteration.diverged,
        history=iteration.history,
    )


def predict(
    truth: TableModel,
    assumed: TableModel,
    *,
    start: Any = "spectral",
    iterations: int | None = None,
    tuning: str = "data",
    denoiser: Any = None,
) -> AmpPrediction:
    """State evolution. `start` is "spectral", or the cosine of each guess at a vᵢ with its true partner."""
    options, cosine = _options(assumed, iterations, tuning, denoiser), start_cosine(start, iterations)
    if not truth.is_white:
        raise NoTheoryError("A table's state evolution covers white noise only. Measure AMP with simulate instead.")
    split = partial(_splitting, truth) if cosine is None else None
    return assemble(truth, options, partial(_run, truth, options, cosine), split)


def require_white(assumed: TableModel) -> None:
    if not assumed.is_white:
        raise NoTheoryError(
            f'"amp" assumes white noise in a table, but the assumed law is {assumed.noise}. '
            'Leave the assumed noise out, or use "spectral".'
        )


def _options(assumed: TableModel, iterations: int | None, tuning: str, denoiser: Any) -> Options[TableModel]:
    require_white(assumed)
    return Options(assumed, iterations, tuning, denoiser)


def _spectral_start(
    assumed: TableModel,
    places: Sequence[int],
    pairs: Sequence[TableOutlier],
    vectors: list[Array],
    masses: Sequence[Array | float],
) -> _Start:
    """Singular vectors of mean square 1, each pair the likelier way up, and zero if it is taken for noise.

    They are a fixed point of linear AMP, whose first observation is the left vector at a noise variance of 1.
    """
    signs, scales = np.zeros((2, len(places), 1))
    for row, (place, pair) in enumerate(zip(places, pairs, strict=True)):
        if pair.overlap:
            side = int(assumed.sides[0][place].is_symmetric)
            overlap = pair.column_overlap if side else pair.row_overlap
            signs[row] = likelier_sign(vectors[side][row], overlap, assumed.sides[side][place], masses[side])
            scales[row] = pair.strength * sqrt(pair.column_overlap / pair.row_overlap)
    return _Start(signs * vectors[1], signs * scales * vectors[0])


class _Iteration(Loop):
    """The two half steps, for the assumed components in these places. `sizes` is the rows' length, and the ratio."""

    def __init__(
        self,
        options: Options[TableModel],
        places: Sequence[int],
        start: _Start,
        masses: Sequence[Array | float],
        sizes: tuple[int, float],
    ) -> None:
        super().__init__()
        rank, assumed = len(places), options.assumed
        self._masses, self._ratio, self._first = masses, sizes[1], start.observed
        self._rules = [[options.rule(priors[place]) for place in places] for priors in assumed.sides]
        self._tuning = _Schedule(assumed, places, start) if options.follows_schedule else from_data(np.ones(rank))
        self.estimates, self._jacobian = [np.zeros((rank, sizes[0])), start.right], np.zeros((rank, rank))
        self.slopes = np.zeros((2, rank))  # each side's mean derivatives
        self.size = float(self._gram(1, start.right, start.right).diagonal().max())

    def run(self, observe: Observe, iterations: int | None) -> Iterator[list[Array]]:
        for _ in self.loop(partial(self._step, observe), iterations):
            yield self.estimates

    def _vanish(self) -> None:
        self.estimates = [np.zeros_like(block) for block in self.estimates]

    def _gram(self, side: int, first: Array, second: Array) -> Array:
        return np.asarray((first * self._masses[side]) @ second.T)

    def _step(self, observe: Observe) -> bool:
        estimates, jacobian, channels, changes = list(self.estimates), self._jacobian, [], []
        for side, share in enumerate((1.0, 1 / self._ratio)):
            before, other = estimates[side], estimates[1 - side]
            first = self._first if self.steps == side == 0 else None
            observed = observe(side, other, np.dot(share * jacobian, before)) if first is None else first
            gram, covariance = self._gram(side, observed, observed), share * self._gram(1 - side, other, other)
            if not np.isfinite(gram).all():
                return False
            mixing = decorrelation(gram)
            squares, variances = (np.vecdot(mixing @ moments, mixing) for moments in (gram, covariance))
            mu, variance = self._tuning(2 * self.steps + side, squares, variances)
            after, slopes = np.zeros((2, *before.shape))
            for row, values in enumerate(np.dot(mixing, observed)):
                after[row], slopes[row] = self._rules[side][row](values, mu[row], variance[row])
            grams = [self._gram(side, *pair) for pair in ((after, after), (after, before), (before, before))]
            if not grams[0].max() < OVERFLOWING:
                return False
            self.slopes[side] = (slopes * self._masses[side]).sum(axis=1)
            estimates[side], jacobian = after, self.slopes[side, :, None] * mixing
            channels.append((mu, variance, grams[0].diagonal()))
            changes.append(relative_change(*grams))
        self.estimates, self._jacobian = estimates, jacobian
        mu, variance, sizes = np.transpose(channels, (1, 2, 0))
        self.record(mu, variance, sizes, max(changes))
        return True


class _Schedule:
    """μ and σ² at each half step, as they would be if the assumed model were true."""

    def __init__(self, assumed: TableModel, places: Sequence[int], start: _Start) -> None:
        self._assumed, self._places, self._start = assumed, places, start
        self._strengths = assumed.strengths[list(places)]

    def __call__(self, half_step: int, mean_squares: Array, variances: Array) -> tuple[Array, Array]:
        assumed, side = self._assumed, half_step % 2
        if not half_step:
            cosines = map(self._first_cosine, self._strengths.tolist(), mean_squares - variances)
            self._channel = self._strengths * np.array(list(cosines)), np.ones(len(variances))
            return self._channel
        priors = [assumed.sides[1 - side][place] for place in self._places]
        overlaps = np.array(list(map(channel_overlap, priors, *self._channel))) / (assumed.ratio if side else 1)
        self._channel = self._strengths * overlaps, overlaps
        return self._channel

    def _first_cosine(self, strength: float, excess: float) -> float:
        if self._start.observed is not None:
            return sqrt(table_outlier(self._assumed.noise, self._assumed.ratio, strength).column_overlap)
        return implied_cosine(excess, strength) if self._start.cosine is None else self._start.cosine


def _splitting(truth: TableModel, tie: list[int]) -> Array | None:
    """Each side's inner products move a strength θ by half their own fluctuation, and the noise adds a GOE."""
    pair, ratio = leading_pairs(truth, truth.rank)[tie[0]][1], truth.ratio
    if not pair.overlap:
        return None
    rows, columns = (gram_variances([priors[place] for place in tie]) for priors in truth.sides)
    noise = (2 * pair.strength**2 + 1 + ratio) / (pair.strength**4 - ratio)
    return rows + columns / ratio + noise * (1 + np.eye(len(tie)))


def _run(truth: TableModel, options: Options[TableModel], cosine: float | None, group: Group) -> Run:
    """White noise leaves no memory, so each side's observation is drawn afresh from the same normal variables."""
    sides = [group.points(priors) for priors in truth.sides]
    normals = [np.array([points.normal() for _ in group.rows]) for points in sides]
    axes = [loadings @ points.signal for loadings, points in zip(group.loadings, sides, strict=True)]
    masses, strengths = [points.masses for points in sides], truth.strengths[group.components]
    if cosine is None:
        require_known_sign(options.denoiser, sum(options.assumed.sides, ()), sum(truth.sides, ()))
        leading = leading_pairs(truth, options.assumed.rank)
        pairs = [leading[row][1] for row in group.rows]
        overlaps = np.array([(pair.row_overlap, pair.column_overlap) for pair in pairs]).T[..., None]
        vectors = [
            np.sqrt(overlaps[side]) * axes[side] + np.sqrt(1 - overlaps[side]) * normals[side] for side in (0, 1)
        ]
        start = _spectral_start(options.assumed, group.rows, pairs, vectors, masses)
    else:
        start = _Start(np.array([sides[1].informed(axis, cosine * axis.any()) for axis in axes[1]]), None, cosine)

    def observe(side: int, other: Array, echo: Array) -> Array:
        share, (aligned, gram, _) = 1 / truth.ratio if side else 1.0, sides[1 - side].moments(other)
        values, basis = np.linalg.eigh(share * gram)
        root = (basis * np.sqrt(values.clip(0))) @ basis.T
        return np.asarray(np.dot(share * aligned * strengths, sides[side].signal) + np.dot(root, normals[side]))

    iteration = _Iteration(options, group.rows, start, masses, (len(masses[0]), truth.ratio))
    steps = [list(map(Points.moments, sides, blocks)) for blocks in iteration.run(observe, options.iterations)]
    leaks = np.outer(np.abs(iteration.slopes.prod(axis=0)), truth.strengths**2 / truth.ratio)
    return Run(group.rows, steps, iteration.converged, iteration.diverged, leaks)
