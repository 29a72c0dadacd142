"""AMP's options, checked, and the iteration that they call for."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from eigenspike.arrays import Array
from eigenspike.methods.amp.iteration import Iteration, Start
from eigenspike.methods.amp.starts import (
    measured_strength,
)
from eigenspike.methods.amp.tuning import from_data, from_schedule, posterior_mean, users_rule
from eigenspike.model import Model
from eigenspike.theory.outliers import stands_out


@dataclass(frozen=True)
class Choices:
    """The statistician's choices, which are the same for a run and for its prediction."""

    assumed: Model
    iterations: int | None
    tuning: str
    denoiser: Any

    def __post_init__(self) -> None:
        require_iterations(self.iterations)
        require_centred(self.assumed)
        if not isinstance(self.tuning, str) or self.tuning not in ("data", "schedule"):
            raise ValueError(f"The tuning is {self.tuning!r}. Choose 'data' or 'schedule'.")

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
        law, prior = self.assumed.noise, self.assumed.prior
        tuning = from_data(np.array([1.0 if self.assumed.powers[place] >= 0 else -1.0 for place in order]))
        if self.denoiser is not None:
            return Iteration(law, start, tuning, users_rule(self.denoiser), masses)
        if self.tuning == "schedule":
            cosines = [cosine] * len(order) if start.past is None else None
            tuning = from_schedule(law, prior, self.assumed.strengths[list(order)], cosines, self.iterations)
        return Iteration(law, start, tuning, posterior_mean(prior), masses)


def require_iterations(iterations: Any) -> None:
    if iterations is not None and (not isinstance(iterations, Integral) or int(iterations) < 1):
        raise ValueError(f"iterations is {iterations!r}. Pass a whole number from 1, or None to run until it settles.")


def require_centred(assumed: Model) -> None:
    if assumed.rank > 1 and assumed.prior.mean:
        raise ValueError(
            f"The prior has mean {assumed.prior.mean:.3g}, so its components are not orthogonal, and message passing "
            "cannot tell them apart. Centre the prior's values, or assume rank one."
        )
