"""The singular values and vectors that stand out of a scaled table, by the denoiser's own search and rank test."""

from dataclasses import dataclass, replace

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising import rank
from eigenspike.denoising.noise.covariance import Covariance, sampling_ratio
from eigenspike.denoising.outliers import Doubt, HypothesisTest, Outliers
from eigenspike.denoising.records import Bulk, Settings
from eigenspike.denoising.search import search
from eigenspike.denoising.shrinkage import shrunk
from eigenspike.denoising.spectrum import Rounding, Spectrum, dense_spectrum
from eigenspike.denoising.verdict import Verdict
from eigenspike.limits import require_memory
from eigenspike.linalg.checks import EPSILON, SINGLE_EPSILON
from eigenspike.linalg.lanczos import private_stream
from eigenspike.tables.edges import independent_edge
from eigenspike.tables.memory import beyond_memory
from eigenspike.tables.noise import TableNoise
from eigenspike.tables.outline import LOUD, loud_part
from eigenspike.tables.scaled import DENSE_GRAM, Gram, Scaled
from eigenspike.tables.stores import Pair, divided
from eigenspike.theory.tables import measured_table_outlier

# Where Lanczos cannot resolve the outliers, LAPACK takes over up to this size.
_LAST_RESORT = 5000
# With fewer lines than this, the sampling law's edge is surer than one fitted to the eigenvalues.
FEW_LINES = 100
# A component gives some line about 15 times its share of the variance, which matters from 0.6 of the bulk's deviation.
_MOVING_SHARE = 0.6 / 15
# Partial correlations show whether the longer side's lines depend on each other. Among fewer lines than this, the
# components themselves make most of them large.
_FEWEST_TO_SHOW = 30


@dataclass(frozen=True, eq=False)
class Triplets:
    """The components found, and after them any from the bulk that make up a rank that was asked for."""

    vectors: Pair  # unit columns, over the lines that are kept
    eigenvalues: Array  # the squared singular values
    strengths: Array  # 0 for those from the bulk
    overlaps: Array  # 2 × components
    p_values: Array
    bulk: Bulk  # of the smaller Gram matrix
    verdict: Verdict

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.strengths))

    @property
    def level(self) -> float:
        """The variance of an entry's noise."""
        return self.bulk.mean / max(max(map(len, self.vectors)) - self.rank, 1)

    def first(self, count: int) -> "Triplets":
        names = ("eigenvalues", "strengths", "overlaps", "p_values")
        vectors = self.vectors[0][:, :count], self.vectors[1][:, :count]
        return replace(self, vectors=vectors, **{name: getattr(self, name)[..., :count] for name in names})


@dataclass(frozen=True, eq=False)
class _GramNoise(Covariance):
    """A covariance that is known to come from a table. Signal can only leave its bulk upward."""

    sides: tuple[int, int] = (1, 1)  # the shorter and the longer
    edge: rank.KnownEdge | None = None

    def edge_test(self, spectrum: Spectrum, side: int, rounding: float) -> rank.EdgeTest:
        test = super().edge_test(spectrum, side, rounding)
        return replace(test, known=self.edge or test.known) if side > 0 else replace(test, least=np.inf)

    def beside_tie(self, distances: Array, n: int, rounding: float) -> Verdict | None:
        sampled = len(distances) >= rank.SMALLEST_BULK and super().beside_tie(distances, n, rounding) is None
        return None if sampled else Verdict.EXACT

    def shrink(self, bulk: Bulk, eigenvalues: Array) -> tuple[Array, Array]:
        strengths, short, long = self.outliers(bulk, eigenvalues)
        return strengths, np.sqrt(short * long)

    def outliers(self, bulk: Bulk, eigenvalues: Array) -> Array:
        """Three rows: the strengths, and the overlaps on the shorter side and on the longer."""
        ratio = (self.sides[0] - len(eigenvalues)) / (self.sides[1] - len(eigenvalues))
        if bulk.mean <= 0:
            return np.stack([np.sqrt(eigenvalues), *np.ones((2, len(eigenvalues)))])
        if not bulk.variance:  # One value, or a few equal ones, have no edge to work from.
            bulk = Bulk(bulk.mean * np.array([0.999, 1.001]), np.full(2, 0.5), bulk.mean, bulk.mean)
        found = [measured_table_outlier(bulk, ratio, float(value)) for value in eigenvalues]
        return np.array([(each.strength, each.column_overlap, each.row_overlap) for each in found]).reshape(-1, 3).T


def decompose(table: Scaled, noises: Pair, model: TableNoise, settings: Settings) -> Triplets:
    """`noises` are the most that noise can add to each line's squares, on the shorter side and on the longer."""
    gram, (test, noise) = Gram(table), _test_for(table, settings)
    if model.independent and gram.n >= FEW_LINES and noises[1].any():
        test = replace(test, noise=replace(noise, edge=independent_edge(*noises)))
    test, spectrum, outliers = _tested(gram, test, noise, float(noises[0].max()))
    triplets = _triplets(gram, spectrum, outliers, test, noise)
    if not (model.ordered and triplets.rank) or triplets.verdict in (Verdict.EXACT, Verdict.SMALL):
        return triplets
    found, rng = triplets.first(triplets.rank), private_stream(settings.rng)
    count = beyond_memory(gram, found.vectors, found.eigenvalues, settings.false_alarm, rng)
    if count == found.rank:
        return triplets
    signal = np.sort(outliers.signal)[::-1]
    inside = np.append(signal[count:], outliers.inside)[: max((settings.rank or 0) - count, 0)]
    verdict = Verdict.CORRELATED
    return _triplets(
        gram, spectrum, replace(outliers, signal=signal[:count], inside=inside, verdict=verdict), test, noise
    )


def outline(table: Scaled, model: TableNoise, settings: Settings) -> Triplets:
    """Only the loud components, untested."""
    gram, (test, noise) = Gram(table), _test_for(table, settings)
    # Gaps and a known edge turn on every loud component, but the scales only on one with much of the variance.
    least = 0.0 if model.independent or table.store.has_gaps else _MOVING_SHARE * gram.ratio**0.5
    spectrum = loud_part(
        gram, table.squares[0].sum(), gram.ratio, table.store.width, private_stream(settings.rng), least
    )
    signal = np.flatnonzero(spectrum.converged)
    outliers = Outliers(Verdict.UNRESOLVED, signal, signal[:0], np.ones(len(spectrum.values)), Doubt.NONE)
    return _triplets(gram, spectrum, outliers, test, noise)


def _test_for(table: Scaled, settings: Settings) -> tuple[HypothesisTest, _GramNoise]:
    rows, columns = (int(np.count_nonzero(scales)) for scales in table.scales)
    noise = _GramNoise(sides=(min(rows - 1, columns), max(rows - 1, columns)))  # The mean takes a row.
    squares = table.squares[columns < rows]
    error = max(float(squares.sum()) * (16 * EPSILON + table.store.rounded * SINGLE_EPSILON / len(squares)), 1e-150)
    return HypothesisTest(noise, settings, Rounding(error, error)), noise


def _tested(
    gram: Gram, test: HypothesisTest, noise: _GramNoise, loudest: float
) -> tuple[HypothesisTest, Spectrum, Outliers]:
    if gram.n > DENSE_GRAM:
        # Marchenko and Pastur's median is about 1 − ratio/3 of their mean. A known edge needs no such help.
        loud = np.inf if test.noise is not noise else LOUD * (1 + gram.ratio**0.5) ** 2 / (1 - gram.ratio / 3)
        spectrum, outliers = search(gram, gram.table.store.width, test, gram.table.store.work, 2, loud)
        if outliers.verdict is not Verdict.UNRESOLVED or gram.n > _LAST_RESORT:
            return test, spectrum, outliers
    require_memory(40.0 * gram.n**2, f"Finding all {gram.n:,} singular values", "Fit a part of the table.")
    spectrum = dense_spectrum(matrix := gram.to_dense()).part(np.arange(gram.n) >= gram.n - noise.sides[0])
    spectrum = replace(spectrum, values=np.maximum(spectrum.values, 0))
    if gram.n < FEW_LINES and loudest:
        test = replace(test, noise=_with_known_edge(noise, gram, matrix, loudest))
    if not 1 < spectrum.size < rank.SMALLEST_BULK:
        return test, spectrum, test.outliers(spectrum)
    # With no bulk to fit an edge to, only the known one can be tested against. The rank that it gives is believed.
    known, settings = test.noise.edge_test(spectrum, 1, test.rounding.relative).known, test.settings
    p_values = known.p_values(spectrum.values) if known else np.ones(spectrum.size)
    count = min(int(np.count_nonzero(p_values <= settings.false_alarm)), spectrum.size // 2)
    outliers = replace(
        test, settings=replace(settings, rank=count if settings.rank is None else settings.rank)
    ).outliers(spectrum)
    return test, spectrum, replace(outliers, p_values=np.minimum(p_values, outliers.p_values))


def _triplets(gram: Gram, spectrum: Spectrum, outliers: Outliers, test: HypothesisTest, noise: _GramNoise) -> Triplets:
    fit = shrunk(spectrum, outliers, test, gram, np.ones(gram.n))
    found = fit.components.select(np.argsort(-fit.components.eigenvalues, kind="stable"))
    eigenvalues, signal = np.maximum(found.eigenvalues, 0), found.weights > 0
    measures = np.zeros((3, len(eigenvalues)))
    if outliers.verdict is Verdict.EXACT:
        measures[0, signal], measures[1:, signal] = np.sqrt(eigenvalues[signal]), 1
    else:
        measures[:, signal] = noise.outliers(fit.bulk, eigenvalues[signal])
    images = gram.table.kept_product(1 - gram.axis, found.vectors)
    other = images * divided(np.ones(len(eigenvalues)), np.sqrt(np.einsum("ik,ik->k", images, images)))
    vectors, overlaps = (
        ((other, found.vectors), measures[:0:-1]) if gram.axis else ((found.vectors, other), measures[1:])
    )
    return Triplets(vectors, eigenvalues, measures[0], overlaps, found.p_values, fit.bulk, fit.verdict)


def _with_known_edge(noise: _GramNoise, gram: Gram, matrix: Array, loudest: float) -> _GramNoise:
    """The lines of the longer side count for fewer if they differ in size (by Kish's rule), or depend on each other."""
    sizes = gram.table.squares[1 - gram.axis]
    unevenness = np.mean(sizes**2) / (np.mean(sizes) ** 2 or 1.0) / (1 + 2 / gram.n)
    ratio = noise.sides[0] / noise.sides[1] * max(float(unevenness), 1)
    if gram.n >= _FEWEST_TO_SHOW:
        deviations = np.sqrt(np.maximum(matrix.diagonal(), 1e-300))
        if (shown := sampling_ratio(matrix / np.outer(deviations, deviations), gram.n)) is None:
            return noise
        # Dependent lines end further out than as few independent ones would: for resampled rows, by half again.
        ratio = max(ratio, shown * min(shown / ratio, 1.5))
    return replace(noise, estimated=ratio, level=loudest)
