"""The overlaps of an actual estimate with the actual signal, by the rule that predictions follow."""

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.linalg.operator import LowRank
from eigenspike.model import Model
from eigenspike.theory.outliers import partners


def tied_spans(truth: Model, assumed: Model) -> Mask:
    """A row for each assumed component, marking its true partner and those tied with it. Without one, it is empty."""
    powers = np.array(truth.powers)
    targets = [np.nan if place is None else powers[place] for place in partners(truth.powers, assumed.powers)]
    spans: Mask = np.isclose(np.array(targets)[:, None], powers, rtol=1e-12, atol=0)
    return spans


def measured_overlaps(estimate: LowRank, vectors: Array, truth: Model, assumed: Model) -> Array:
    """Each assumed component's squared cosine with its span among the true `vectors`; 0 if it has no weight."""
    lengths = np.einsum("ij,ij->j", estimate.vectors, estimate.vectors)
    weights = estimate.weights * lengths
    overlaps = np.zeros(assumed.rank)
    spans = tied_spans(truth, assumed)
    for span in np.unique(spans[spans.any(axis=1)], axis=0):
        basis, sizes, _ = np.linalg.svd(vectors[:, span], full_matrices=False)
        projections = basis[:, sizes > 1e-12 * sizes[0]].T @ estimate.vectors
        cosines = (projections**2).sum(axis=0) / np.where(lengths > 0, lengths, 1)
        sharing = (spans == span).all(axis=1)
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
