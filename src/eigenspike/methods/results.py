"""What every method returns. A method with more to report subclasses these, and adds fields."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from eigenspike.arrays import Array
from eigenspike.linalg.operator import LowRank
from eigenspike.model import TableFactors


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Prediction:
    """A method's performance as n grows. What a method does not define is None.

    Attributes:
        mse: ‖X − X̂‖².
        overlaps: For each assumed component, its squared cosine with the true one, or with the span of those tied with
            it. A table has two for each component: that of its rows' vector, and that of its columns'.
        free_energy: The posterior's, for "bayes".
        effective_rank: How many true components make an outlier.
        inference_rank: How many of those the estimate uses.
        overfitting_rank: The effective rank, plus the components that the estimate spends on noise.
        baseline: The prediction for one who knows the truth.
        price: The mse, less the baseline's. It is None without a baseline, or with one that comes to no answer.

    Example:
        >>> import eigenspike as es
        >>> limit = es.predict(es.Model([1], snr=4), es.Model([1, 1], snr=4))
        >>> limit.mse, limit.baseline.mse, limit.price
        (0.6875, 0.4375, 0.25)
    """

    method: str
    mse: float
    overlaps: Array
    free_energy: float | None = None
    effective_rank: int | None = None
    inference_rank: int | None = None
    overfitting_rank: int | None = None
    baseline: "Prediction | None" = None
    price: float | None = None

    @property
    def failure(self) -> str | None:
        """Why the mse is no yardstick for another, if it is not."""
        return None

    @property
    def note(self) -> str:
        """A sentence on why the mse or the price should not be quoted, or nothing."""
        notes = [f"The method {self.failure}, so its mse is only that of its last step."] if self.failure else []
        if self.price is None:
            cause = f"the baseline {self.baseline.failure}" if self.baseline else "no theory covers the baseline"
            notes.append(f"There is no price, since {cause}.")
        return " ".join(notes)

    def priced(self, baseline: "Prediction | None") -> Self:
        """A copy with this baseline, or with none and a price of zero. It is several times quicker than `replace`."""
        copy = object.__new__(type(self))
        yardstick = baseline or self
        vars(copy).update(vars(self), baseline=baseline, price=None if yardstick.failure else self.mse - yardstick.mse)
        return copy

    def to_dict(self) -> dict[str, Any]:
        """Every field by name, with the baseline nested."""
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        return values | {"baseline": self.baseline and self.baseline.to_dict(), "note": self.note}

    def __repr__(self) -> str:
        names = ("mse", "price", "failure", "overlaps", "effective_rank", "inference_rank", "overfitting_rank")
        return _described(self, names)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Estimate:
    """An estimate of X, held in factors.

    `converged` and `diverged` say how the method ended, and `history` what it tracked at each step.

    Example:
        >>> import eigenspike as es
        >>> model = es.Model([2], snr=4)
        >>> estimate = es.estimate(model.sample(50, rng=0).matrix, model, "spectral")
        >>> estimate.vectors.shape, estimate.to_dense().shape
        ((50, 1), (50, 50))
    """

    method: str
    factors: LowRank | TableFactors
    """A column for each assumed component, in their order. A posterior mean adds Y's other eigenvectors after them."""
    converged: bool = True
    diverged: bool = False
    history: dict[str, Array] = field(default_factory=dict)
    """What was tracked, by name, with a row for each iteration or sweep."""
    monte_carlo_error: float = 0.0
    """The expected Frobenius distance to the exact result, for a method that samples."""

    @property
    def vectors(self) -> Array:
        """A symmetric estimate's unit columns."""
        if isinstance(self.factors, TableFactors):
            raise AttributeError("A table's estimate has vectors on each side. Use left and right.")
        return self.factors.vectors

    @property
    def left(self) -> Array:
        """The unit columns uᵢ of X̂ = Σ wᵢuᵢvᵢᵀ, with an entry for each row."""
        return self.factors.left if isinstance(self.factors, TableFactors) else self.factors.vectors

    @property
    def right(self) -> Array:
        """The unit columns vᵢ, with an entry for each column."""
        return self.factors.right if isinstance(self.factors, TableFactors) else self.factors.vectors

    @property
    def weights(self) -> Array:
        """The coefficient wᵢ of each column."""
        return self.factors.weights

    def to_dense(self) -> Array:
        """X̂ as an array."""
        return self.factors.to_dense()

    def __repr__(self) -> str:
        sampled = ("monte_carlo_error",) if self.monte_carlo_error else ()
        return _described(self, ("weights", "converged", "diverged", *sampled))


def _listed(values: Array) -> str:
    shown = [_listed(entry) if np.ndim(entry) else f"{entry:.4g}" for entry in values[:8]]
    return f"[{', '.join(shown + ['…'] * (len(values) > 8))}]"


def _described(record: Prediction | Estimate, names: tuple[str, ...]) -> str:
    parts = [f"method={record.method!r}"]
    for name in names:
        value = getattr(record, name)
        if isinstance(value, np.ndarray):
            parts.append(f"{name}={_listed(value)}")
        elif value is not None:
            parts.append(f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value}")
    return f"{type(record).__name__}({', '.join(parts)})"
