"""Every eigenpair beyond two known limits, and the outline of the spectrum between them."""

import logging
from dataclasses import dataclass

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.linalg.lanczos import Lanczos, Ritz, may_hide_copies
from eigenspike.linalg.operator import Operator

log = logging.getLogger("eigenspike")

# Up to this size LAPACK is quicker than Lanczos.
DENSE_ROWS = 400
# A vector is kept once its residual is this share of its eigenvalue's distance from the noise. The squared error
# that is left is then far below that of the noise.
_TOLERANCE, _TIE = 0.02, 1e-5
# The polynomial may stretch the spectrum this much, which leaves half of the digits to the weakest outlier.
_STRETCH, _HIGHEST_DEGREE = 1e8, 15
_OUTLINE_STEPS, _BASIS_ENTRIES, _BASIS_SIZE = 12, 4e8, 4000


@dataclass(frozen=True)
class Limits:
    """Where the noise ends, and how far beyond that an eigenvalue must lie."""

    lower_edge: float
    upper_edge: float
    margin: float

    def heights(self, values: Array) -> Array:
        return np.maximum(values - self.upper_edge, self.lower_edge - values)

    def passed_by(self, values: Array) -> Mask:
        return self.heights(values) > self.margin


@dataclass(frozen=True, eq=False)
class Outlying:
    """The outliers by rising value, and the rest of the spectrum as a discrete law."""

    values: Array
    vectors: Array
    nodes: Array
    masses: Array
    complete: bool = True  # False if there are more outliers than the basis has room for


@dataclass(frozen=True, eq=False)
class Chebyshev:
    """The polynomial of an operator that is within ±1 between the edges, and grows fastest outside. Its degree is odd.

    One Lanczos step on it does the work of `degree` plain ones, and adds only one block to the basis.
    """

    operator: Operator
    centre: float
    radius: float
    degree: int

    @property
    def n(self) -> int:
        return self.operator.n

    def __matmul__(self, block: Array, /) -> Array:
        block = np.ascontiguousarray(block)
        earlier, latest = block, (self.operator @ block - self.centre * block) / self.radius
        for _ in range(self.degree - 1):
            following = self.operator @ latest
            following -= self.centre * latest
            following *= 2 / self.radius
            following -= earlier
            earlier, latest = latest, following
        return latest

    def inverse(self, values: Array) -> Array:
        """The operator's eigenvalues from the polynomial's. Those of the noise are put at an edge."""
        angles = np.arccosh(np.maximum(np.abs(values), 1)) / self.degree
        return np.asarray(self.centre + self.radius * np.sign(values) * np.cosh(angles))


def outlying(operator: Operator, quick: Operator, limits: Limits, weakest: float, rng: np.random.Generator) -> Outlying:
    """Find the outliers, down to `weakest` times the threshold. `quick` is the operator in its quickest form."""
    n = operator.n
    if n <= DENSE_ROWS:
        values, vectors = np.linalg.eigh(operator @ np.eye(n))
        passed = limits.passed_by(values)
        return Outlying(values[passed], vectors[:, passed], *_bulk(values, np.ones(n), limits))
    # A component's share of the basis starts at 1/√n, and grows each step by its strength over the threshold.
    products = int(np.log(10 * np.sqrt(n)) / np.log(weakest)) + 1
    run = Lanczos(quick, rng.standard_normal((n, 2)), rng)
    plain = products <= 4 * _OUTLINE_STEPS
    run.advance(products + 1 if plain else _OUTLINE_STEPS, spare=products * plain)
    ritz = run.ritz()
    while plain and run.steps <= 3 * products:
        passed = limits.passed_by(ritz.values)
        heights = limits.heights(ritz.values[passed])
        if may_hide_copies(ritz.values[passed], run.width, _TIE):
            break
        # Each outlier takes a vector of the basis that would have gone to the search.
        short = products + len(heights) // run.width - run.steps
        if short <= 0 and _converged(ritz.values[passed], ritz.residuals[passed], heights, run.width).all():
            return Outlying(ritz.values[passed], run.vectors(ritz, passed), *_bulk(ritz.values, ritz.masses, limits))
        run.advance(max(short, 2))
        ritz = run.ritz()
    del run
    values, vectors, complete = _filtered(_polynomial(operator, limits, ritz), limits, products, rng)
    start = rng.standard_normal((n, 2))
    outline = Lanczos(quick, start - vectors @ (vectors.T @ start), rng)
    outline.advance(_OUTLINE_STEPS)
    ritz = outline.ritz()
    return Outlying(values, vectors, *_bulk(ritz.values, ritz.masses, limits), complete)


def _polynomial(operator: Operator, limits: Limits, first: Ritz) -> Chebyshev:
    centre, radius = (limits.upper_edge + limits.lower_edge) / 2, (limits.upper_edge - limits.lower_edge) / 2
    reach = max(np.abs(first.values - centre).max() / radius, 1.01)
    degree = int(np.clip(np.log(_STRETCH) / np.arccosh(reach), 1, _HIGHEST_DEGREE))
    return Chebyshev(operator, centre, radius, degree - 1 + degree % 2)


def _filtered(filter: Chebyshev, limits: Limits, products: int, rng: np.random.Generator) -> tuple[Array, Array, bool]:
    n = filter.n
    run = Lanczos(filter, rng.standard_normal((n, 2)), rng)
    steps = fewest = products // filter.degree + 2
    while True:
        log.info("Lanczos steps %d to %d", run.steps + 1, run.steps + steps)
        run.advance(steps)
        ritz = run.ritz()
        values = filter.inverse(ritz.values)
        passed = limits.passed_by(values)
        known, outliers = passed.copy(), ritz.values[passed]
        known[passed] = _converged(outliers, ritz.residuals[passed], np.abs(outliers) - 1, run.width)
        short = fewest + int(passed.sum()) // max(run.width, 1) - run.steps
        settled = short <= 0 and (known == passed).all()
        copies = may_hide_copies(values[known], max(run.width, 1), _TIE**2)
        finished = run.size == n or (settled and not copies)
        if finished or run.size > min(_BASIS_ENTRIES / n, _BASIS_SIZE):
            return values[known], run.vectors(ritz, known), finished
        steps = max(2, short, run.steps // 6)
        if copies and settled:
            run.widen(run.width)
            steps = fewest


def _converged(values: Array, residuals: Array, heights: Array, width: int) -> Mask:
    """Equal groups give eigenvalues that nearly tie. Where more lie together than the block is wide, one may still be
    mixed into the others, and their residuals are then about as large as their spacing."""
    padded = np.pad(values, width, constant_values=(-np.inf, np.inf))
    spacings = np.minimum(padded[2 * width :] - values, values - padded[: len(values)])
    return np.asarray(residuals <= _TOLERANCE * np.minimum(heights, 3 * spacings + _TIE * np.abs(values)))


def _bulk(values: Array, masses: Array, limits: Limits) -> tuple[Array, Array]:
    inside = ~limits.passed_by(values)
    return values[inside], masses[inside] / masses[inside].sum()
