"""The spiked models: what is true of a matrix or a table, or what a statistician assumes of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isfinite, sqrt
from numbers import Integral
from typing import Any, TypeAlias, TypeVar

import numpy as np

from eigenspike.arrays import Array, Seed
from eigenspike.laws import Law, MarchenkoPastur, Semicircle
from eigenspike.laws.base import require_number
from eigenspike.limits import require_memory
from eigenspike.linalg.operator import LowRank
from eigenspike.priors import Prior, Spherical
from eigenspike.priors.base import sample_components

# A law's mass at zero may fall short of what a wide table needs by this much: the rounding of its ratio.
_ZERO_SLACK = 0.01


@dataclass(frozen=True, eq=False)
class Draw:
    """One matrix Y from a model, with the signal in it."""

    matrix: Array
    factors: LowRank
    """X as its components and powers."""

    @property
    def vectors(self) -> Array:
        """The components uᵢ, a column each, in the order of the model's powers."""
        return self.factors.vectors

    @cached_property
    def signal(self) -> Array:
        """X, formed on first use."""
        return self.factors.to_dense()

    def __repr__(self) -> str:
        return f"Draw(n={len(self.matrix)}, rank={self.vectors.shape[1]})"


@dataclass(frozen=True, eq=False)
class TableFactors:
    """Σ wᵢuᵢvᵢᵀ, held as the columns uᵢ and vᵢ and their weights."""

    left: Array
    right: Array
    weights: Array

    def inner(self, other: "TableFactors") -> float:
        """The Frobenius inner product, without forming either table."""
        return float(self.weights @ ((self.left.T @ other.left) * (self.right.T @ other.right)) @ other.weights)

    def squared_distance(self, other: "TableFactors") -> float:
        return max(self.inner(self) - 2 * self.inner(other) + other.inner(other), 0.0)

    def to_dense(self) -> Array:
        rows, columns = len(self.left), len(self.right)
        require_memory(8.0 * rows * columns, f"A dense {rows:,} × {columns:,} table", "Work with the factors instead.")
        return np.asarray((self.left * self.weights) @ self.right.T)


@dataclass(frozen=True, eq=False)
class TableDraw:
    """One table Y from a model, with the signal in it."""

    matrix: Array
    factors: TableFactors
    """X as its components uᵢ and vᵢ, `left` and `right`, and its powers."""

    @cached_property
    def signal(self) -> Array:
        """X, formed on first use."""
        return self.factors.to_dense()

    def __repr__(self) -> str:
        return f"TableDraw(shape={self.matrix.shape}, rank={len(self.factors.weights)})"


class _Spiked:
    """What both models have: powers, an SNR, and for each side a prior for each component."""

    powers: Sequence[float]
    snr: float
    sides: tuple[tuple[Prior, ...], ...]
    is_orthogonal: bool
    """Whether the components are orthogonal as n grows: on each side, at most one has entries of non-zero mean."""

    @property
    def rank(self) -> int:
        """The number of components."""
        return len(self.powers)

    @property
    def strengths(self) -> Array:
        """√snr times each power: the signal's size on the scale of the noise."""
        return np.array([sqrt(self.snr) * power for power in self.powers])

    @property
    def is_gaussian(self) -> bool:
        """Whether every component's entries are standard normal as n grows, so that there is no structure to use."""
        return all(prior.is_gaussian for priors in self.sides for prior in priors)

    def _settle(self, *prior_fields: str) -> None:
        """Check the fields, and sort the components by falling power."""
        powers = _checked_powers(self.powers)
        order = sorted(range(len(powers)), key=powers.__getitem__, reverse=True)
        snr = require_number(self.snr, "The SNR", lambda snr: snr >= 0, "a finite number that is not negative")
        sides = tuple(_checked_priors(getattr(self, name), order) for name in prior_fields)
        values = vars(self)  # the dataclass is frozen
        values.update(powers=tuple(powers[place] for place in order), snr=snr, sides=sides)
        values["is_orthogonal"] = all(sum([prior.mean != 0 for prior in priors]) <= 1 for priors in sides)
        for name, priors in zip(prior_fields, sides, strict=True):
            values[name] = priors[0] if priors.count(priors[0]) == len(priors) else priors


@dataclass(frozen=True)
class Model(_Spiked):
    """A symmetric spiked matrix, Y = √snr·X + Z, where X = Σ powerᵢ·uᵢuᵢᵀ and the uᵢ have norm about 1.

    `predict`, `simulate` and `sweep` take one model as the truth, and another as what the statistician assumes.

    Args:
        powers: One for each component, of either sign. They are kept as a tuple, sorted downward.
        snr: The signal-to-noise ratio λ.
        noise: The law of the eigenvalues of Z, which is rotationally invariant. By default Z is Gaussian.
        prior: The law of the entries of √n·uᵢ: one for all, or a list that is sorted with the powers.

    Example:
        >>> import eigenspike as es
        >>> model = es.Model([1, 2], snr=4, noise=es.laws.Uniform(), prior=es.priors.Rademacher())
        >>> model.powers, model.strengths
        ((2.0, 1.0), array([4., 2.]))

    References:
        "The Role of Rank in Mismatched Low-Rank Symmetric Matrix Estimation", Section II. "The price of ignorance: how
        much does it cost to forget noise structure in low-rank matrix estimation?", (1).
    """

    powers: Sequence[float]
    snr: float = 1.0
    noise: Law = field(default=Semicircle())
    prior: Prior | Sequence[Prior] = field(default=Spherical())

    def __post_init__(self) -> None:
        self._settle("prior")
        _require_law(self.noise)

    @property
    def priors(self) -> tuple[Prior, ...]:
        """Each component's prior."""
        return self.sides[0]

    def require_size(self, n: int) -> None:
        """Refuse a size that cannot hold this many components."""
        if not isinstance(n, Integral) or n < self.rank:
            raise ValueError(f"n is {n!r} and the rank {self.rank}. Use a whole n no smaller than the rank.")

    def sample(self, n: int, rng: Seed = None) -> Draw:
        """A dense n × n draw, whose `matrix` is Y, `signal` is X and `vectors` holds the uᵢ. `rng` is its seed.

        Example:
            >>> model.sample(50, rng=0).matrix.shape
            (50, 50)
        """
        self.require_size(n)
        require_memory(16.0 * n * n, f"A dense {n:,} × {n:,} draw", _USE_SIMULATE)
        rng = np.random.default_rng(rng)
        vectors = sample_components(self.priors, n, rng)
        matrix = _goe(self.noise, n, rng) if isinstance(self.noise, Semicircle) else _rotated(self.noise, n, rng)
        for part in (self.strengths > 0, self.strengths < 0):
            if part.any():
                matrix += LowRank(vectors[:, part], self.strengths[part]).to_dense()
        return Draw(matrix, LowRank(vectors, np.array(self.powers)))


@dataclass(frozen=True, init=False)
class TableModel(_Spiked):
    """A spiked table, Y = √snr·X + Z, where X = Σ powerᵢ·uᵢvᵢᵀ. Wherever a size n is asked for, it counts the rows.

    Args:
        powers: One for each component, and none negative.
        ratio: The number of columns over the number of rows.
        snr: The signal-to-noise ratio λ.
        noise: The law of the eigenvalues of ZᵀZ, where Z is rotationally invariant on both sides. By default it is
            `MarchenkoPastur(ratio)`, which stands for white noise: independent normal entries of variance 1/rows.
        row_prior: The prior of the uᵢ, which have an entry for each row: one for all, or a list of one for each.
        column_prior: The same for the vᵢ, which have an entry for each column.

    Example:
        >>> import eigenspike as es
        >>> model = es.TableModel([2, 1], ratio=0.5)
        >>> es.predict(model, method="spectral").effective_rank
        2

    References:
        Benaych-Georges and Nadakuditi 2012, for the outliers and their overlaps.
    """

    powers: Sequence[float]
    ratio: float
    snr: float
    noise: Law
    row_prior: Prior | Sequence[Prior]
    column_prior: Prior | Sequence[Prior]

    def __init__(
        self,
        powers: Sequence[float],
        ratio: float,
        snr: float = 1.0,
        noise: Law | None = None,
        row_prior: Prior | Sequence[Prior] = Spherical(),  # noqa: B008
        column_prior: Prior | Sequence[Prior] = Spherical(),  # noqa: B008
    ) -> None:
        ratio = require_number(ratio, "The ratio", lambda c: c > 0, "columns over rows, a positive number")
        noise = MarchenkoPastur(ratio) if noise is None else noise
        vars(self).update(powers=powers, ratio=ratio, snr=snr, noise=noise)
        vars(self).update(row_prior=row_prior, column_prior=column_prior)
        self._settle("row_prior", "column_prior")
        if self.powers[-1] < 0:
            raise ValueError(f"The powers are {powers!r}. A table's are singular values: pass none that is negative.")
        if not self.is_white:
            self._require_gram_law()

    @property
    def is_white(self) -> bool:
        """Whether the noise has independent normal entries."""
        return isinstance(self.noise, MarchenkoPastur) and abs(self.noise.ratio - self.ratio) <= 1e-12 * self.ratio

    def shape(self, n: int) -> tuple[int, int]:
        """The rows and columns of a table with n rows."""
        return int(n), round(self.ratio * n)

    def require_size(self, n: int) -> None:
        """Refuse a number of rows that cannot hold this many components."""
        if not isinstance(n, Integral) or min(self.shape(n)) < self.rank:
            raise ValueError(
                f"n is {n!r}, the ratio {self.ratio:g} and the rank {self.rank}. "
                "Use a whole n that makes the rows and the columns no fewer than the rank."
            )

    def sample(self, n: int, rng: Seed = None) -> TableDraw:
        """A dense draw with n rows, whose `matrix` is Y and `signal` is X. `rng` is its seed.

        Example:
            >>> model.sample(100, rng=0)
            TableDraw(shape=(100, 50), rank=2)
        """
        self.require_size(n)
        rows, columns = shape = self.shape(n)
        require_memory(32.0 * rows * columns, f"A dense {rows:,} × {columns:,} draw", _USE_SIMULATE)
        rng = np.random.default_rng(rng)
        left, right = (sample_components(priors, size, rng) for priors, size in zip(self.sides, shape, strict=True))
        if self.is_white:
            matrix = rng.standard_normal(shape) / sqrt(rows)
        else:
            values = self.sample_singular_values(min(shape), rng)
            first, second = (Spherical().sample(size, len(values), rng) for size in shape)
            matrix = (first * values) @ second.T
        matrix += (left * self.strengths) @ right.T
        return TableDraw(matrix, TableFactors(left, right, np.array(self.powers)))

    def sample_singular_values(self, count: int, rng: np.random.Generator) -> Array:
        """Independent roots of draws from the law, less the zeros that a wide table has by its shape alone."""
        squares = np.empty(0)
        while len(squares) < count:
            drawn = self.noise.sample(round(count * max(self.ratio, 1)), rng)
            if self.ratio > 1:
                by_shape = rng.random(len(drawn)) * self._mass_at_zero() < 1 - 1 / self.ratio
                drawn = drawn[(drawn > self._rounding) | ~by_shape]
            squares = np.append(squares, drawn)
        return np.asarray(np.sqrt(squares[:count].clip(0)))

    @property
    def _rounding(self) -> float:
        """An eigenvalue of ZᵀZ this small is a zero, as a solver in single precision would report one."""
        return 1e-6 * self.noise.edges[1]

    def _mass_at_zero(self) -> float:
        nodes, masses = self.noise.quadrature()
        return float(masses[nodes <= self._rounding].sum())

    def _require_gram_law(self) -> None:
        _require_law(self.noise)
        if self.noise.edges[0] < -self._rounding:
            raise ValueError(
                f"A table's noise is the law of ZᵀZ, and {self.noise} reaches below zero. "
                "Pass a law of squared singular values, such as Uniform(mean=1, variance=0.2)."
            )
        if self.ratio > 1 and self._mass_at_zero() < (zeros := 1 - 1 / self.ratio) - _ZERO_SLACK / self.ratio:
            raise ValueError(
                f"With {self.ratio:g} columns for each row, a share {zeros:.4g} of the eigenvalues of ZᵀZ are zero, "
                f"and {self.noise} lacks them. Pass laws.Mixture([0, law], [{self.ratio - 1:.6g}, 1])."
            )


AnyModel: TypeAlias = Model | TableModel
ModelKind = TypeVar("ModelKind", bound=AnyModel, covariant=True)

_USE_SIMULATE = "Use simulate, which does not form the matrix, or a smaller n."


def require_models(**models: object) -> None:
    """Refuse what is not a model, and models that cannot describe the same data."""
    ratios = []
    for name, model in models.items():
        if not isinstance(model, Model | TableModel):
            raise ValueError(f"{name} is a {type(model).__name__}. Pass a model, such as Model(powers=[1], snr=4).")
        ratios.append(model.ratio if isinstance(model, TableModel) else 0.0)
    if max(ratios) - min(ratios) > 1e-12 * max(ratios):
        shapes = [f"a table of ratio {ratio:g}" if ratio else "a symmetric matrix" for ratio in ratios]
        described = " and ".join(f"{name} is {shape}" for name, shape in zip(models, shapes, strict=True))
        raise ValueError(f"The models differ in shape: {described}. Pass two of one kind, and of one ratio.")


def _require_law(noise: object) -> None:
    if not isinstance(noise, Law):
        raise ValueError(f"The noise is {noise!r}. Pass a law, such as eigenspike.laws.Uniform().")


def _checked_powers(powers: Sequence[float]) -> list[float]:
    try:
        values = np.atleast_1d(powers).astype(float, casting="same_kind")
        listed: list[float] = values.tolist() if values.ndim == 1 else []
    except (TypeError, ValueError):
        listed = []
    if not listed or not all(map(isfinite, listed)):
        raise ValueError(f"The powers are {powers!r}. Pass one finite number for each component, such as [2, 1].")
    return listed


def _checked_priors(given: Any, order: list[int]) -> tuple[Prior, ...]:
    """A prior for each component, in the order of their powers."""
    priors = given if isinstance(given, list | tuple) else [given] * len(order)
    if len(priors) != len(order):
        raise ValueError(f"There are {len(order)} powers and {len(priors)} priors. Pass one prior, or one for each.")
    for prior in priors:
        if not isinstance(prior, Prior):
            raise ValueError(f"The prior is {prior!r}. Pass a prior, such as eigenspike.priors.Rademacher().")
        prior.require_valid()
    return tuple([priors[place] for place in order])


def _goe(law: Semicircle, n: int, rng: np.random.Generator) -> Array:
    """Gaussian noise, drawing each entry of one triangle once."""
    lower = np.zeros((n, n))
    for row in range(n):
        rng.standard_normal(out=lower[row, : row + 1])
    matrix = lower + lower.T
    matrix *= sqrt(law.variance / n)
    np.fill_diagonal(matrix, matrix.diagonal() / sqrt(2) + law.mean)
    return matrix


def _rotated(law: Law, n: int, rng: np.random.Generator) -> Array:
    """O·diag(z)·Oᵀ for a Haar O.

    The reflectors that a QR of a Gaussian matrix would find are independent, so they are drawn outright (Stewart
    1980). The signs of O's columns cancel.
    """
    from scipy.linalg.lapack import dorgqr

    reflectors, scales = np.zeros((n, n), order="F"), np.empty(n)
    for column in range(n):
        x = rng.standard_normal(n - column)
        signed_norm = np.copysign(np.linalg.norm(x), x[0])
        reflectors[column:, column] = x / (x[0] + signed_norm)
        scales[column] = 1 + x[0] / signed_norm
    root: Array = dorgqr(reflectors, scales, lwork=64 * n, overwrite_a=True)[0]
    eigenvalues = law.sample(n, rng)
    root *= np.sqrt(eigenvalues - eigenvalues.min())
    matrix = root @ root.T
    matrix.flat[:: n + 1] += eigenvalues.min()
    return matrix
