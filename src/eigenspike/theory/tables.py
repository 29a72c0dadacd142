"""What a spike does to a table's singular values and vectors (Benaych-Georges and Nadakuditi 2012).

`law` is that of ZᵀZ, and `ratio` is c, the columns for each row. To work from the law of ZZᵀ instead, transpose the
table: pass 1/ratio and swap the two overlaps. Strengths and singular values stay as they are.

With H̃(x) = cH(x) + (1 − c)/x, the transform of ZZᵀ, a strength θ puts a squared singular value at the x where
θ²·D(x) = 1, for D = xHH̃. In terms of h = H(x) that is D = h(1 + chR(h)), which has no cancellation in it.
"""

from math import hypot, inf, isinf, sqrt
from typing import NamedTuple

from eigenspike.laws import Law
from eigenspike.model import TableModel
from eigenspike.theory.gram import principal_powers


class TableOutlier(NamedTuple):
    """A leading singular value and its two vectors. For a spike too weak to leave the bulk, it is the edge."""

    strength: float
    """θ, the spike's own singular value; 0 if it makes no outlier."""
    eigenvalue: float
    """x, the squared singular value."""
    hilbert: float
    """H(x), which is infinite at a hard edge."""
    row_overlap: float
    """The squared cosine of the left singular vector, which has an entry for each row, with the true one."""
    column_overlap: float

    @property
    def overlap(self) -> float:
        """The cosine between the two rank-one tables. Times the power, it is the best weight."""
        return sqrt(self.row_overlap * self.column_overlap)

    @property
    def new_row_factor(self) -> float:
        """How much smaller a new row's projection on the right singular vector is than a fitted row's, in signal.

        A fitted row's own noise has pulled that vector towards it. This is for an outlier, not for the edge.
        """
        return self.strength * sqrt(self.column_overlap / (self.row_overlap * self.eigenvalue))


def table_threshold(law: Law, ratio: float) -> float:
    """The weakest strength that makes an outlier: ratio^¼ in white noise, and 0 at a hard edge."""
    h = law.edge_hilberts[1]
    return 0.0 if isinf(h) else (h * (1 + ratio * (law.edges[1] * h - 1))) ** -0.5


def table_edge(law: Law) -> TableOutlier:
    """A leading singular value of pure noise."""
    return TableOutlier(0.0, law.edges[1], law.edge_hilberts[1], 0.0, 0.0)


def table_outlier(law: Law, ratio: float, strength: float) -> TableOutlier:
    """The outlier that a spike of this strength makes.

    Newton's method solves 1/D = θ² for g = 1/h, kept within a bracket. It starts at the root for a Marchenko-Pastur
    law of the same mean and variance, whose R is mean/(1 − h·variance/mean).
    """
    if strength <= max(table_threshold(law, ratio), 1e-75):
        return table_edge(law)
    square = strength * strength
    # R lies between the mean and the edge, and g solves g² = θ²(g + cR).
    low = max(square / 2 + strength * sqrt(square / 4 + ratio * law.mean), 1 / law.edge_hilberts[1])
    high = square / 2 + strength * sqrt(square / 4 + ratio * law.edges[1])
    spread = law.variance / law.mean
    g = (square + spread) / 2 + sqrt((square - spread) ** 2 / 4 + square * ratio * law.mean)
    g = min(max(g, low), high)
    for _ in range(100):
        r, cosine, _ = law.invert(1 / g)
        widening = 1 + ratio * r / g
        excess = g / widening - square
        step = excess * widening**2 / (2 * widening - 1 + ratio * (1 - cosine))
        if abs(step) <= 1e-9 * g:
            break
        low, high = (low, g) if excess > 0 else (g, high)
        g = g - step if low < g - step < high else (low + high) / 2
    return _outlier_at(1 / g, r, cosine, ratio)


def leading_pairs(model: TableModel, count: int) -> list[tuple[float, TableOutlier]]:
    """That many of a model's leading singular values, each with the power behind it: 0 beyond the model's rank."""
    powers, scale = [*principal_powers(model), *[0.0] * count][:count], sqrt(model.snr)
    return [(power, table_outlier(model.noise, model.ratio, scale * power)) for power in powers]


def measured_table_outlier(law: Law, ratio: float, eigenvalue: float) -> TableOutlier:
    """The spike behind a squared singular value that was seen, or the edge if noise alone explains it.

    On data, `law` is `Empirical` of the other squared singular values, with a zero for each column beyond the number
    of rows.
    """
    h = float(law.hilbert(eigenvalue)) if eigenvalue > law.edges[1] else inf
    if not h < law.edge_hilberts[1]:
        return table_edge(law)
    r, cosine, _ = law.invert(h)
    return _outlier_at(h, r, cosine, ratio)


def _outlier_at(h: float, r: float, cosine: float, ratio: float) -> TableOutlier:
    """From H, R and −H²/H′ at the outlier. The overlaps are −H̃/(θ²D′) for the rows, and −H/(θ²D′) for the columns."""
    columns, rows = 1 + h * r, 1 + ratio * h * r  # xH and xH̃
    overlap = max(cosine, 0.0) * rows / (2 * rows - 1 + ratio * (1 - cosine))
    return TableOutlier((h * rows) ** -0.5, r + 1 / h, h, min(overlap * rows / columns, 1.0), overlap)


def table_posterior_share(pair: TableOutlier, ratio: float, strength: float) -> float:
    """The posterior mean's weight on a pair of singular vectors, per unit of assumed power.

    It assumes white noise, spherical priors and this strength τ. The weight is t₊/(τ√x), where t is the larger root of
    (t + xH̃)(t + cxH) = τ²x.
    """
    if isinf(pair.hilbert) or not strength:
        return 0.0
    columns = ratio * pair.eigenvalue * pair.hilbert
    rows, coupling = columns + 1 - ratio, strength * sqrt(pair.eigenvalue)
    return max(hypot((rows - columns) / 2, coupling) - (rows + columns) / 2, 0.0) / coupling
