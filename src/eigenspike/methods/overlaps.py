"""The overlaps of an actual estimate with the actual signal, by the rule that predictions follow."""

from collections.abc import Sequence

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.linalg.operator import LowRank
from eigenspike.model import AnyModel, Model, TableFactors
from eigenspike.theory.gram import principal_axes
from eigenspike.theory.outliers import partners


def tied_spans(true_powers: Sequence[float], assumed_powers: Sequence[float]) -> Mask:
    """A row for each assumed component, marking its true partner and those tied with it. Without one, it is empty."""
    powers = np.array(true_powers)
    targets = [np.nan if place is None else powers[place] for place in partners(true_powers, assumed_powers)]
    spans: Mask = np.isclose(np.array(targets)[:, None], powers, rtol=1e-12, atol=0)
    return spans


def axis_shares(truth: AnyModel, assumed: AnyModel) -> Array:
    """For each assumed component and side, how much of the axis of X that it gets lies in its span of true components.

    That is all of it if they are orthogonal. Tied axes share alike.
    """
    powers, components = principal_axes(truth)
    shares = np.zeros((assumed.rank, len(components)))
    spans, ties = tied_spans(truth.powers, assumed.powers), tied_spans(powers, assumed.powers)
    for row in np.flatnonzero(spans.any(axis=1) & ties.any(axis=1)):
        shares[row] = [(_basis(side[:, spans[row]])[ties[row]] ** 2).sum() / ties[row].sum() for side in components]
    return shares


def span_cosines(columns: Array, span: Array) -> Array:
    """Each column's squared cosine with the span of these others; 0 for a column of zeros."""
    lengths = np.einsum("ij,ij->j", columns, columns)
    return np.asarray(((_basis(span).T @ columns) ** 2).sum(axis=0) / np.where(lengths > 0, lengths, 1))


def _basis(span: Array) -> Array:
    basis, sizes, _ = np.linalg.svd(span, full_matrices=False)
    return np.asarray(basis[:, sizes > 1e-12 * sizes[0]])


def measured_overlaps(estimate: LowRank, vectors: Array, truth: Model, assumed: Model) -> Array:
    """Each assumed component's squared cosine with its span among the true `vectors`; 0 if it has no weight."""
    weights = estimate.weights * np.einsum("ij,ij->j", estimate.vectors, estimate.vectors)
    overlaps = np.zeros(assumed.rank)
    spans = tied_spans(truth.powers, assumed.powers)
    for span in np.unique(spans[spans.any(axis=1)], axis=0):
        sharing = (spans == span).all(axis=1)
        cosines = span_cosines(estimate.vectors, vectors[:, span])
        overlaps[sharing] = weighted_overlaps(weights, cosines, assumed.rank)[sharing]
    return overlaps


def weighted_overlaps(weights: Array, cosines: Array, rank: int) -> Array:
    """Overlaps with one span, from each unit column's weight and its squared cosine with that span.

    The first `rank` columns are the components. A posterior mean M has others, its spread over the bulk, and each
    component is judged together with that spread, by ⟨M, P⟩/‖M‖ for the span's projector P. At rank one that is
    the square of the noise paper's (6). With no spread it is the plain squared cosine.
    """
    own, spread = np.abs(weights[:rank]), np.abs(weights[rank:])
    norms = np.hypot(own, np.linalg.norm(spread))
    overlaps: Array = (own * cosines[:rank] + spread @ cosines[rank:]) / np.where(norms > 0, norms, 1)
    return overlaps


def measured_table_overlaps(estimate: TableFactors, signal: TableFactors, assumed_powers: Sequence[float]) -> Array:
    """For each assumed component, the squared cosines of its two vectors with their spans among the signal's.

    A posterior mean has weights beyond the components, its spread over the bulk. Each overlap is then scaled by the
    component's share of the squared norm of itself and that spread, so that it vanishes with the component's weight.
    """
    rank = len(assumed_powers)
    own, spread = estimate.weights[:rank] ** 2, estimate.weights[rank:] @ estimate.weights[rank:]
    overlaps = np.zeros((rank, 2))
    for row, span in enumerate(tied_spans(signal.weights.tolist(), assumed_powers)):
        if span.any() and own[row]:
            for side, (found, true) in enumerate([(estimate.left, signal.left), (estimate.right, signal.right)]):
                overlaps[row, side] = span_cosines(found[:, [row]], true[:, span])[0] * own[row] / (own[row] + spread)
    return overlaps
