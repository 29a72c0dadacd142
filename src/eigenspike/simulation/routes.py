"""Which route an experiment takes, and what it will cost there."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from eigenspike.limits import require_memory, require_rows
from eigenspike.methods import method_module, require_options
from eigenspike.methods.amp import require_centred, require_iterations
from eigenspike.methods.tables.amp import require_white
from eigenspike.methods.tables.contour import LONGEST_SERIES
from eigenspike.model import AnyModel, TableModel, require_models
from eigenspike.simulation import table_trials, trials
from eigenspike.simulation.trials import Experiment, Outcome

MAX_HOURS = 3
_USUAL_ITERATIONS = 20  # for a run that goes on until it settles; the Haar matrix checks its memory again as it grows


class Route(NamedTuple):
    """A way to run a trial. Its cost is right to a small factor: enough to refuse a job, or to share out a sweep."""

    name: str
    trial: Callable[[Experiment[Any], np.random.Generator], Outcome]
    seconds: float
    memory: float


def plan(experiment: Experiment[AnyModel], count: int, dense: bool = False) -> Route:
    """The cheapest exact route, or the dense one, if `count` trials are valid and can be run here."""
    _require_valid(experiment)
    require_trials(count)
    route, n = _dense(experiment) if dense else _cheapest(experiment), experiment.n
    what = f"At n = {n:,}, the {route.name} route"
    remedy = "Use a smaller n" + (", or leave dense=True out." if dense else ".")
    require_memory(route.memory, what, remedy)
    require_rows(n, "The matrix", remedy)
    if (hours := count * route.seconds / 3600) > MAX_HOURS:
        raise ValueError(
            f"{what} would take about {hours:,.0f} hours for {count:,} trials, and the limit is {MAX_HOURS}. "
            "Use a smaller n or fewer trials."
        )
    return route


def _require_valid(experiment: Experiment[AnyModel]) -> None:
    require_models(truth=experiment.truth, assumed=experiment.assumed)
    module = method_module(experiment.method, experiment.assumed)
    require_options(experiment.method, experiment.assumed, "estimate", experiment.options)
    require_iterations(experiment.options.get("iterations"))
    experiment.truth.require_size(experiment.n)
    experiment.assumed.require_size(experiment.n)
    if experiment.method == "bayes":
        module.require_posterior(experiment.assumed)
    elif experiment.method != "spectral":
        require_centred(experiment.assumed)
        if isinstance(experiment.assumed, TableModel):
            require_white(experiment.assumed)


def require_trials(count: int) -> None:
    if not isinstance(count, Integral) or count < 1:
        raise ValueError(f"trials is {count!r}. Pass a whole number from 1.")


def _cheapest(experiment: Experiment[AnyModel]) -> Route:
    """Times are in nanoseconds a row, beside two milliseconds a trial, and memory is in vectors of length n."""
    if isinstance(experiment.truth, TableModel):
        return _cheapest_for_table(experiment, experiment.truth.shape(experiment.n))
    n, r, k = float(experiment.n), experiment.truth.rank, experiment.assumed.rank
    vectors, nanoseconds = 6.0 * (1 + r + k), 50.0 * k * (r + 1)
    steps = 0 if experiment.method == "spectral" else experiment.options.get("iterations") or _USUAL_ITERATIONS
    if experiment.method == "bayes" and k == 1:
        name, trial = "resolvent", trials.resolvent_trial
        vectors, nanoseconds = vectors + r * r, 400.0 * (1 + r * r)
    elif experiment.method == "bayes":
        name, trial = "spectrum", trials.spectrum_trial
        nanoseconds = 12 * n * (r + 1) + 5e4 * k
    elif not experiment.sees_entries(0):
        name, trial = "reduced", trials.reduced_trial
        vectors, nanoseconds = vectors + k * min(steps, 30), nanoseconds + 30 * k * steps
    else:
        name, trial = "lazy Haar", trials.lazy_haar_trial
        directions = min(2.0 * k * steps, n)
        vectors, nanoseconds = vectors + 3 * directions + 20 * k, nanoseconds + directions * (30 + directions)
    return Route(name, trial, 2e-3 + 1e-9 * nanoseconds * n, 8 * vectors * n)


def _cheapest_for_table(experiment: Experiment[AnyModel], shape: tuple[int, int]) -> Route:
    """Times are in nanoseconds for each row and column, and memory is in vectors of that length."""
    r, k, (short, long) = experiment.truth.rank, experiment.assumed.rank, map(float, sorted(shape))
    vectors, nanoseconds = 8.0 * (1 + 2 * r + k), 100.0 * k * (r + 1)
    steps = 0 if experiment.method == "spectral" else experiment.options.get("iterations") or _USUAL_ITERATIONS
    if experiment.method == "bayes" and k == 1 and short > LONGEST_SERIES:
        name, trial = "resolvent", table_trials.resolvent_trial
        vectors, nanoseconds = vectors + 3 * r * r, 400.0 * (1 + r * r)
    elif experiment.method == "bayes":
        name, trial = "spectrum", table_trials.spectrum_trial
        nanoseconds += 12 * (2 * r + 1) * short * short / long + 5e4 * (k - 1)
    else:
        directions = min(2.0 * k * steps, long) * (experiment.sees_entries(0) or experiment.sees_entries(1))
        name, trial = "lazy Haar" if directions else "reduced", table_trials.reduced_trial
        vectors, nanoseconds = vectors + 3 * directions, nanoseconds + 30 * k * steps + directions * (30 + directions)
    return Route(name, trial, 4e-3 + 1e-9 * nanoseconds * (short + long), 8 * vectors * (short + long))


def _dense(experiment: Experiment[AnyModel]) -> Route:
    if not isinstance(experiment.truth, TableModel):
        n = float(experiment.n)
        return Route("dense", trials.dense_trial, 1e-3 + 2e-10 * n**3, 40 * n * n)
    short, long = map(float, sorted(experiment.truth.shape(experiment.n)))
    return Route("dense", table_trials.dense_trial, 1e-3 + (1e-7 + 2e-10 * short) * short * long, 48 * short * long)
