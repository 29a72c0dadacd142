"""Experiments at a finite n, with exactly the law of the dense experiment and without its matrix."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from time import monotonic
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenspike.arrays import Array, Seed
from eigenspike.methods import predict
from eigenspike.methods.results import Prediction
from eigenspike.model import AnyModel, TableModel
from eigenspike.simulation.routes import plan
from eigenspike.simulation.trials import Experiment, Outcome
from eigenspike.theory.coverage import NoTheoryError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """The trials of an experiment, their means and standard errors, and the prediction beside them.

    Example:
        >>> import eigenspike as es
        >>> run = es.simulate(es.Model([1], snr=4), method="spectral", n=1000, trials=5)
        >>> list(run.trials)
        ['mse', 'overlap_1', 'converged', 'diverged']
    """

    experiment: Experiment[AnyModel]
    route: str
    """How the trials were run: "reduced", "resolvent", "spectrum", "lazy Haar" or "dense"."""
    outcomes: Sequence[Outcome]

    @property
    def mse(self) -> float:
        """The mean of ‖X − X̂‖² over the trials."""
        return float(self._table[:, 0].mean())

    @property
    def mse_stderr(self) -> float:
        """The standard error of `mse`, or NaN for a single trial."""
        return float(self._errors[0])

    @property
    def overlaps(self) -> Array:
        """For each assumed component, its mean squared cosine with the true one, or with the span of its ties.

        A table has two for each component: that of its rows' vector, and that of its columns'.
        """
        return np.asarray(self._table[:, 1:].mean(axis=0).reshape(self.outcomes[0].overlaps.shape))

    @property
    def overlaps_stderr(self) -> Array:
        """The standard errors of `overlaps`, or NaN for a single trial."""
        return self._errors[1:].reshape(self.outcomes[0].overlaps.shape)

    @cached_property
    def trials(self) -> "pd.DataFrame":
        """A row for each trial: `mse`, `overlap_1` and so on, `converged` and `diverged`."""
        import pandas as pd

        table = pd.DataFrame(self._table, columns=["mse", *overlap_columns(self.experiment.assumed)], copy=True)
        flags = {name: [getattr(outcome, name) for outcome in self.outcomes] for name in ("converged", "diverged")}
        return table.assign(**flags).rename_axis("trial")

    @cached_property
    def prediction(self) -> Prediction | None:
        """The limit as n grows, worked out on first use. It is None where no theory applies, and `predict` says why."""
        experiment = self.experiment
        try:
            return predict(experiment.truth, experiment.assumed, experiment.method, **experiment.options)
        except NoTheoryError:
            return None

    def to_dict(self) -> dict[str, Any]:
        """The settings, means, standard errors and trials by name, with the prediction nested."""
        names = ("route", "mse", "mse_stderr", "overlaps", "overlaps_stderr", "trials")
        values = {"method": self.experiment.method, "n": self.experiment.n} | {key: getattr(self, key) for key in names}
        return values | {"prediction": self.prediction and self.prediction.to_dict()}

    def __repr__(self) -> str:
        means = zip([self.mse, *self.overlaps.flat], self._errors, strict=True)
        mse, *overlaps = (f"{mean:.4g} ± {error:.2g}" for mean, error in means)
        return (
            f"Simulation(method={self.experiment.method!r}, route={self.route!r}, n={self.experiment.n}, "
            f"trials={len(self.outcomes)}, mse={mse}, overlaps=[{', '.join(overlaps)}], prediction={self.prediction})"
        )

    @cached_property
    def _table(self) -> Array:
        return np.array([[outcome.mse, *outcome.overlaps.flat] for outcome in self.outcomes])

    @property
    def _errors(self) -> Array:
        """One trial has no spread to measure."""
        count, columns = self._table.shape
        return self._table.std(axis=0, ddof=1) / sqrt(count) if count > 1 else np.full(columns, np.nan)


def simulate(
    truth: AnyModel,
    assumed: AnyModel | None = None,
    method: str = "bayes",
    *,
    n: int,
    trials: int = 20,
    rng: Seed = 0,
    dense: bool = False,
    **options: Any,
) -> Simulation:
    """Measure a method on random matrices or tables from `truth`, when it is built for `assumed`.

    The trials take the cheapest route that has exactly the law of the dense experiment, so n can be a million.

    Args:
        truth, assumed, method, **options: As for `predict`.
        n: The number of rows.
        trials: How many draws to average. More trials from one seed begin with the same ones.
        rng: The seed.
        dense: Whether to form the matrices after all, as a check.

    Returns:
        A `Simulation`, with the mean `mse` and `overlaps`, their standard errors, the `trials`, and the `prediction`.

    Example:
        >>> import eigenspike as es
        >>> run = es.simulate(es.Model([1], snr=4), method="spectral", n=100_000, trials=5)
        >>> print(f"{run.mse:.2f} {run.prediction.mse:.2f}")
        0.44 0.44
    """
    experiment = Experiment(truth, truth if assumed is None else assumed, method, n, options)
    route, seed = plan(experiment, trials, dense), draw_seed(rng)
    outcomes, reported = [], monotonic()
    for trial in range(trials):
        outcomes.append(route.trial(experiment, np.random.default_rng([seed, trial])))
        if monotonic() > reported + 2:
            logging.getLogger("eigenspike").info("Simulated %d of %d trials", trial + 1, trials)
            reported = monotonic()
    return Simulation(experiment, route.name, outcomes)


def draw_seed(rng: Seed) -> int:
    """One number from which independent streams branch, whatever their order."""
    try:
        return int(np.random.default_rng(rng).integers(2**63))
    except (TypeError, ValueError):
        raise ValueError(f"The seed is {rng!r}. Pass a whole number from 0, or a NumPy generator.") from None


def overlap_columns(assumed: AnyModel) -> list[str]:
    """A name for each of an assumed model's overlaps, in the order of their flattened array."""
    sides = ("row_", "column_") if isinstance(assumed, TableModel) else ("",)
    return [f"{side}overlap_{component + 1}" for component in range(assumed.rank) for side in sides]
