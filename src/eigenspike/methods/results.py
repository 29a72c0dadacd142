"""What every method returns. A method with more to report subclasses these, and adds fields."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from eigenspike.arrays import Array
from eigenspike.linalg.operator import LowRank


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Prediction:
    """A method's performance as n grows. What a method does not define is None."""

    method: str
    mse: float
    """‖X − X̂‖²."""
    overlaps: Array
    """For each assumed component, its squared cosine with the true one, or with the span of those tied with it."""
    free_energy: float | None = None
    effective_rank: int | None = None
    """How many true components make an outlier."""
    inference_rank: int | None = None
    """How many of those the estimate uses."""
    overfitting_rank: int | None = None
    """The effective rank, plus the components that the estimate spends on noise."""
    baseline: "Prediction | None" = None
    """The prediction for one who knows the truth."""
    price: float | None = None
    """The mse, less the baseline's."""

    def priced(self, baseline: "Prediction | None") -> Self:
        """A copy with this baseline, or with none and a price of zero. It is several times quicker than `replace`."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), baseline=baseline, price=self.mse - (baseline or self).mse)
        return copy

    def to_dict(self) -> dict[str, Any]:
        """Every field by name, with the baseline nested."""
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        return values | {"baseline": self.baseline and self.baseline.to_dict()}

    def __repr__(self) -> str:
        names = ("mse", "price", "overlaps", "effective_rank", "inference_rank", "overfitting_rank")
        return _described(self, names)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Estimate:
    """An estimate of X, held in factors."""

    method: str
    factors: LowRank
    """A column for each assumed component, in their order. A posterior mean adds Y's other eigenvectors after them."""
    converged: bool = True
    diverged: bool = False
    history: dict[str, Array] = field(default_factory=dict)
    """What was tracked, by name, with a row for each iteration or sweep."""
    monte_carlo_error: float = 0.0
    """The expected Frobenius distance to the exact result, for a method that samples."""

    @property
    def vectors(self) -> Array:
        return self.factors.vectors

    @property
    def weights(self) -> Array:
        return self.factors.weights

    def to_dense(self) -> Array:
        """X̂ as an n × n array."""
        return self.factors.to_dense()

    def __repr__(self) -> str:
        sampled = ("monte_carlo_error",) if self.monte_carlo_error else ()
        return _described(self, ("weights", "converged", "diverged", *sampled))


def _described(record: Prediction | Estimate, names: tuple[str, ...]) -> str:
    parts = [f"method={record.method!r}"]
    for name in names:
        value = getattr(record, name)
        if isinstance(value, np.ndarray):
            shown = [f"{entry:.4g}" for entry in value[:8]] + ["…"] * (len(value) > 8)
            parts.append(f"{name}=[{', '.join(shown)}]")
        elif value is not None:
            parts.append(f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value}")
    return f"{type(record).__name__}({', '.join(parts)})"
