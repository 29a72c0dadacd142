"""Go past shrinkage: estimate each entry of each component, under a prior learned from the matrix."""

from dataclasses import replace

import numpy as np

from eigenspike.arrays import Array
from eigenspike.denoising.evened import Evened
from eigenspike.denoising.records import Components, Refinement, Settings
from eigenspike.denoising.refinement.posterior import unrefined, with_priors
from eigenspike.denoising.refinement.sizes import RowSizes
from eigenspike.denoising.shrinkage import Spectral
from eigenspike.linalg.lanczos import blas_threads_for

# With fewer rows than this, the entries of a component do not show their law.
_FEWEST_ROWS = 50


def refine(spectral: Spectral, plain: Spectral, evened: Evened, settings: Settings) -> tuple[Components, Refinement]:
    """The posterior means of the scaled components. Without a learned prior, the prior is Gaussian.

    `plain` is the fit from before any score was applied.
    """
    sizes = RowSizes.of(spectral.components, evened.scaling.loudness, evened.scaling.sharing)
    if not (settings.refine and evened.noise.learns_priors) or spectral.operator.n < _FEWEST_ROWS:
        return unrefined(spectral.components, sizes)
    with blas_threads_for(spectral.operator):
        components, refinement = with_priors(spectral, evened.noise, sizes, np.random.default_rng(settings.rng))
    if evened.score is not None:
        overlaps = _earlier_overlaps(plain.components, components)
        refinement = replace(refinement, spectral_overlaps=overlaps, information=evened.score.gain)
    return components, refinement


def _earlier_overlaps(earlier: Components, later: Components) -> Array:
    """For each later component, the overlap of the earlier ones that it resembles; 0 if it was not found before."""
    resemblance = (later.vectors.T @ earlier.vectors) ** 2 * (earlier.weights != 0)
    total = resemblance.sum(axis=1)
    found = (total > 0.1) & (later.weights != 0)
    return np.asarray(found * (resemblance @ earlier.overlaps) / np.where(found, total, 1))
