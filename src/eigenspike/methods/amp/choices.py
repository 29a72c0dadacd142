"""AMP's options, checked, and the iteration that they call for."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Generic

import numpy as np

from eigenspike.arrays import Array
from eigenspike.methods.amp.iteration import Iteration, Rule, Start
from eigenspike.methods.amp.starts import measured_strength
from eigenspike.methods.amp.tuning import from_data, from_schedule, posterior_mean, users_rule
from eigenspike.model import AnyModel, Model, ModelKind
from eigenspike.priors import Prior
from eigenspike.theory.coverage import NoTheoryError
from eigenspike.theory.outliers import stands_out


@dataclass(frozen=True)
class Options(Generic[ModelKind]):
    """The statistician's choices, which are the same for a run and for its prediction."""

    assumed: ModelKind
    iterations: int | None
    tuning: str
    denoiser: Any

    def __post_init__(self) -> None:
        require_iterations(self.iterations)
        require_centred(self.assumed)
        if not isinstance(self.tuning, str) or self.tuning not in ("data", "schedule"):
            raise ValueError(f"The tuning is {self.tuning!r}. Choose 'data' or 'schedule'.")

    @property
    def follows_schedule(self) -> bool:
        return self.tuning == "schedule" and self.denoiser is None

    def is_linear(self, place: int) -> bool:
        """Whether an assumed component's denoiser is known to be linear."""
        return self.denoiser is None and all(priors[place].is_gaussian for priors in self.assumed.sides)

    def rule(self, prior: Prior) -> Rule:
        return posterior_mean(prior) if self.denoiser is None else users_rule(self.denoiser)


class Choices(Options[Model]):
    """The options for a symmetric matrix."""

    def wanted(self) -> list[bool]:
        """Which components a spectral start needs an eigenvector for."""
        law, strengths = self.assumed.noise, self.assumed.strengths.tolist()
        return [self.tuning == "data" or stands_out(law, strength) for strength in strengths]

    def outlier_strengths(self, eigenvalues: Array) -> Array:
        """The strength that each extreme eigenvalue is put down to, or 0 if it is taken for noise."""
        if self.tuning == "schedule":
            return np.where(self.wanted(), self.assumed.strengths, 0.0)
        pairs = zip(eigenvalues.tolist(), self.assumed.powers, strict=True)
        return np.array([measured_strength(self.assumed.noise, *pair) for pair in pairs])

    def iteration(self, start: Start, order: Sequence[int], cosine: float | None, masses: Array | float) -> Iteration:
        """The iteration from a start whose rows are the assumed components in this order."""
        law, priors = self.assumed.noise, [self.assumed.priors[place] for place in order]
        if self.follows_schedule:
            cosines = [cosine] * len(order) if start.past is None else None
            tuning = from_schedule(law, priors, self.assumed.strengths[list(order)], cosines, self.iterations)
        else:
            tuning = from_data(np.array([1.0 if self.assumed.powers[place] >= 0 else -1.0 for place in order]))
        return Iteration(law, start, tuning, [self.rule(prior) for prior in priors], masses)


def strongest_first(strengths: Array) -> list[int]:
    """The order of the rows of an iteration, each of which is cleared of those before it."""
    order: list[int] = np.argsort(-np.abs(strengths), kind="stable").tolist()
    return order


def require_iterations(iterations: Any) -> None:
    if iterations is not None and (not isinstance(iterations, Integral) or int(iterations) < 1):
        raise ValueError(f"iterations is {iterations!r}. Pass a whole number from 1, or None to run until it settles.")


def require_centred(assumed: AnyModel) -> None:
    if not assumed.is_orthogonal:
        raise NoTheoryError(
            "The assumed priors have a mean, so their components are not orthogonal, and message passing cannot tell "
            "them apart. Centre the prior's values, or assume rank one."
        )
