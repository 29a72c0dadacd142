"""How the eigenvectors of tied components mix them.

A tie is split by fluctuations of order n^(−1/2): in the noise between the components, and in their own inner products.
So its eigenvectors are those of a small random matrix, whose law does not fade as n grows.
"""

from collections.abc import Sequence

import numpy as np

from eigenspike.arrays import Array
from eigenspike.priors import Gaussian, Prior, Spherical


def gram_variances(priors: Sequence[Prior]) -> Array:
    """n times the variance of each inner product between these components."""
    isotropic = [[isinstance(prior, Spherical | Gaussian) and prior == other for other in priors] for prior in priors]
    variances: Array = 1.0 - np.array(isotropic)
    np.fill_diagonal(variances, [0.0 if isinstance(prior, Spherical) else prior.kurtosis - 1 for prior in priors])
    return variances


def tie_rotations(variances: Array, count: int, rng: np.random.Generator) -> Array:
    """Draws of the rotation whose rows are the eigenvectors, by falling eigenvalue, of a symmetric normal matrix."""
    matrices = rng.standard_normal((count, *variances.shape)) * np.sqrt(variances)
    rotations = np.linalg.eigh(matrices)[1].mT[:, ::-1]
    return np.asarray(rotations * rng.choice([-1, 1], (count, len(variances), 1)))
