"""Where AMP begins: at Y's extreme eigenvectors, or at vectors known to lean towards the truth."""

from collections.abc import Sequence
from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from eigenspike.arrays import Array
from eigenspike.laws import Law
from eigenspike.priors import Prior
from eigenspike.theory.coverage import NoTheoryError
from eigenspike.theory.outliers import stands_out


class Informed(NamedTuple):
    """A column for each assumed component, with the cosine that each makes with the truth, if that is known."""

    vectors: Array
    cosine: float | None = None


def informed_start(components: Array, cosine: Any, rng: np.random.Generator) -> Informed:
    """ε√n·u + √(1 − ε²)·N for each true column u: the noise paper's start, for one who knows the truth."""
    cosine = require_cosine(cosine)
    noise = rng.standard_normal(components.shape)
    return Informed(cosine * sqrt(len(components)) * components + sqrt(1 - cosine**2) * noise, cosine)


def require_cosine(cosine: Any) -> float:
    if isinstance(cosine, bool) or not isinstance(cosine, int | float | np.number) or not 0 <= cosine <= 1:
        shown = repr(cosine) if np.isscalar(cosine) else f"a {type(cosine).__name__}"
        raise ValueError(f"The start is {shown}. Pass 'spectral', or its cosine with the truth, from 0 to 1.")
    return float(cosine)


def checked_start(start: Any, n: int, rank: int) -> Informed:
    """A user's vectors, or pair of vectors and cosine, with the vectors as an n × rank array."""
    paired = isinstance(start, tuple) and len(start) == 2 and np.ndim(start[0]) > 0 and np.ndim(start[1]) == 0
    given, cosine = start if paired else (start, None)
    vectors = np.asarray(given)
    if vectors.ndim == 0 or vectors.dtype.kind not in "biuf":
        raise ValueError(
            f"The start is {given!r}. Pass 'spectral' or a real vector. "
            "A cosine with the truth is for predict and simulate, which know the truth."
        )
    if vectors.shape != (n, rank) and (vectors.shape, rank) != ((n,), 1):
        raise ValueError(f"The start has shape {vectors.shape}. Pass a column for each component: {n} × {rank}.")
    if not (np.isfinite(vectors).all() and vectors.any()):
        raise ValueError("The start is zero, or holds NaN or infinity. Pass finite numbers that lean to the signal.")
    return Informed(vectors.reshape(n, rank).astype(float), None if cosine is None else require_cosine(cosine))


def unit_rows(rows: Array) -> Array:
    """Each row scaled to mean square 1, unless it is zero."""
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-300) / sqrt(rows.shape[1])))


def measured_strength(law: Law, eigenvalue: float, power: float) -> float:
    """The strength 1/H(γ) that puts an outlier at γ, or 0 if γ is not beyond the bulk on this power's side."""
    if not (eigenvalue > law.edges[1] if power >= 0 else eigenvalue < law.edges[0]):
        return 0.0
    strength = 1 / float(law.hilbert(eigenvalue))
    return strength if stands_out(law, strength) else 0.0


def likelier_sign(entries: Array, overlap: float, prior: Prior, masses: Array | float) -> float:
    """±1: which way up an eigenvector, scaled to mean square 1, is the more likely under a lopsided prior."""
    if prior.is_symmetric:
        return 1.0
    overlap = min(overlap, 1 - 1e-9)
    field, precision = sqrt(overlap) / (1 - overlap) * entries, overlap / (1 - overlap)
    upright, flipped = (prior.mixture.posterior(sign * field, precision).log_evidence for sign in (1, -1))
    return 1.0 if np.sum((upright - flipped) * masses) >= 0 else -1.0


def require_known_sign(denoiser: Any, assumed: Sequence[Prior], true: Sequence[Prior]) -> None:
    """Refuse to predict a spectral start whose sign matters to a user's denoiser, and is not settled by a prior."""
    lopsided = not all(prior.is_symmetric for prior in true)
    if denoiser is not None and lopsided and all(prior.is_symmetric for prior in assumed):
        raise NoTheoryError(
            "The result would depend on the eigenvector's sign, which is left to chance. "
            "Give the start's cosine with the truth instead, or use simulate."
        )
