"""Spherical (Harish-Chandra–Itzykson–Zuber) integrals of finite rank, at large n."""

from math import copysign, log

import numpy as np
from numpy.typing import ArrayLike

from eigenspike.laws import Law
from eigenspike.theory.outliers import Outlier, bulk_edge


def rank_one_integral(law: Law, coupling: float, extreme: Outlier) -> float:
    """J of the rank paper's Theorem 11: the limit of (2/n)·ln E exp(n·coupling·uᵀAu/2) over unit vectors u.

    It is the integral of R until the coupling reaches H at A's extreme eigenvalue. Beyond that, u condenses on the
    eigenvector.
    """
    if coupling == 0:
        return 0.0
    h = extreme.hilbert
    if coupling / h <= 1:
        return law.invert(coupling).r_integral
    return law.invert(h).r_integral + extreme.eigenvalue * (coupling - h) - log(coupling / h)


def spherical_integral(law: Law, eigenvalues: ArrayLike, outliers: ArrayLike = ()) -> float:
    """The limit of (1/n)·ln ∫exp(n·Tr AOBOᵀ) dO over Haar orthogonal O.

    A has a bulk that follows `law`, and these `outliers` beyond it, on either side. B has finite rank, and these
    non-zero `eigenvalues` η, of either sign. Both may come in any order.

    Example:
        >>> import eigenspike as es
        >>> round(es.spherical_integral(es.laws.Semicircle(), eigenvalues=[0.25]), 6)  # η², for a small η
        0.0625

    References:
        "The Role of Rank in Mismatched Low-Rank Symmetric Matrix Estimation", Theorems 11 and 16.
    """
    if not isinstance(law, Law):
        raise ValueError(f"The law is {law!r}. Pass one such as eigenspike.laws.Semicircle().")
    etas, points = (np.asarray(values, dtype=float).ravel() for values in (eigenvalues, outliers))
    if not (np.isfinite(etas).all() and np.isfinite(points).all()):
        raise ValueError("An eigenvalue or an outlier is NaN or infinite. Pass finite numbers.")
    lower, upper = law.edges
    if (inside := (points > lower) & (points < upper)).any():
        raise ValueError(
            f"The outlier {points[inside][0]:g} lies within the bulk, [{lower:g}, {upper:g}]. Leave it out."
        )
    total = 0.0
    for side, beyond in ((1, points[points > upper]), (-1, points[points < lower])):
        extremes = [_at(law, point) for point in sorted(beyond.tolist(), key=lambda point: -side * point)]
        for place, eta in enumerate(sorted(etas[side * etas > 0].tolist(), key=abs, reverse=True)):
            extreme = extremes[place] if place < len(extremes) else bulk_edge(law, side > 0)
            total += rank_one_integral(law, 2 * eta, extreme) / 2
    return total


def _at(law: Law, eigenvalue: float) -> Outlier:
    h = float(law.hilbert(eigenvalue))
    return Outlier(eigenvalue, copysign(min(abs(h), abs(law.edge_hilberts[h > 0])), h), 0.0)
