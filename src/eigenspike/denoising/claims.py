"""What may be claimed for the components when the model has failed a check."""

from dataclasses import replace

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.records import Bulk, Components, Refinement
from eigenspike.denoising.verdict import Verdict


def cautious(
    components: Components, refinement: Refinement, bulk: Bulk, verdict: Verdict
) -> tuple[Components, Refinement]:
    """No more than the eigenvectors' overlaps, since a learned prior takes any structure in the noise for signal.

    With no edge, each is also discounted by the chance that the bulk's tail reaches it. The estimate stays as it is.
    """
    claimed = components.overlaps, refinement.spectral_overlaps
    overlaps, plain = cautious_overlaps(*claimed, components.eigenvalues, bulk, len(components.vectors), verdict)
    widening = np.sqrt((1 - overlaps) / np.where(components.overlaps < 1, 1 - components.overlaps, 1))
    refinement = replace(refinement, spectral_overlaps=plain, deviations=refinement.deviations * widening)
    return replace(components, overlaps=overlaps), refinement


def cautious_overlaps(
    overlaps: Array, plain: Array, eigenvalues: Array, bulk: Bulk, n: int, verdict: Verdict
) -> tuple[Array, Array]:
    """That rule for the refined overlaps and the `plain` ones, beside a bulk of n eigenvalues."""
    if verdict is Verdict.EDGELESS:
        plain = plain * _beyond_the_tail(eigenvalues, bulk, n)
    # A component that only the score brought out has no earlier overlap to fall back on.
    return np.where(plain > 0, np.minimum(overlaps, plain), overlaps), plain


def _beyond_the_tail(eigenvalues: Array, bulk: Bulk, n: int) -> Array:
    """One less an exponential tail, as long as the 4√n eigenvalues at that end by which its edge was judged."""
    share = min(4 / np.sqrt(n), 1 / 2)
    lower, upper = np.interp([share, 1 - share], np.cumsum(bulk.masses) - bulk.masses / 2, bulk.nodes)
    above = eigenvalues > bulk.mean
    gaps = np.where(above, eigenvalues - bulk.upper_edge, bulk.lower_edge - eigenvalues)
    lengths = np.where(above, bulk.upper_edge - upper, lower - bulk.lower_edge)
    return np.where(lengths > 0, -np.expm1(-np.maximum(gaps, 0) / np.where(lengths > 0, lengths, 1)), 1.0)
