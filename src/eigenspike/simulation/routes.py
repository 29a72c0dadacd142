"""Which route an experiment takes, and what it will cost there."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from eigenspike.limits import require_memory, require_rows
from eigenspike.methods import method_module, require_models, require_options
from eigenspike.methods.amp import require_iterations
from eigenspike.methods.bayes import require_posterior
from eigenspike.priors import Gaussian, Spherical
from eigenspike.simulation.trials import (
    Experiment,
    Outcome,
    dense_trial,
    lazy_haar_trial,
    reduced_trial,
    resolvent_trial,
    spectrum_trial,
)

MAX_HOURS = 3
_USUAL_ITERATIONS = 20  # for a run that goes on until it settles; the Haar matrix checks its memory again as it grows


class Route(NamedTuple):
    """A way to run a trial. Its cost is right to a small factor: enough to refuse a job, or to share out a sweep."""

    name: str
    trial: Callable[[Experiment, np.random.Generator], Outcome]
    seconds: float
    memory: float


def plan(experiment: Experiment, count: int, dense: bool = False) -> Route:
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


def _require_valid(experiment: Experiment) -> None:
    method_module(experiment.method)
    require_models(truth=experiment.truth, assumed=experiment.assumed)
    require_options(experiment.method, "estimate", experiment.options)
    require_iterations(experiment.options.get("iterations"))
    experiment.truth.require_size(experiment.n)
    experiment.assumed.require_size(experiment.n)
    if experiment.method == "bayes":
        require_posterior(experiment.assumed)


def require_trials(count: int) -> None:
    if not isinstance(count, Integral) or count < 1:
        raise ValueError(f"trials is {count!r}. Pass a whole number from 1.")


def _cheapest(experiment: Experiment) -> Route:
    """Times are in nanoseconds a row, beside two milliseconds a trial, and memory is in vectors of length n."""
    n, r, k = float(experiment.n), experiment.truth.rank, experiment.assumed.rank
    vectors, nanoseconds = 6.0 * (1 + r + k), 50.0 * k * (r + 1)
    steps = 0 if experiment.method == "spectral" else experiment.options.get("iterations") or _USUAL_ITERATIONS
    if experiment.method == "bayes" and k == 1:
        name, trial = "resolvent", resolvent_trial
        vectors, nanoseconds = vectors + r * r, 400.0 * (1 + r * r)
    elif experiment.method == "bayes":
        name, trial = "spectrum", spectrum_trial
        nanoseconds = 12 * n * (r + 1) + 5e4 * k
    elif _commutes_with_rotations(experiment):
        name, trial = "reduced", reduced_trial
        vectors, nanoseconds = vectors + k * min(steps, 30), nanoseconds + 30 * k * steps
    else:
        name, trial = "lazy Haar", lazy_haar_trial
        directions = min(2.0 * k * steps, n)
        vectors, nanoseconds = vectors + 3 * directions + 20 * k, nanoseconds + directions * (30 + directions)
    return Route(name, trial, 2e-3 + 1e-9 * nanoseconds * n, 8 * vectors * n)


def _commutes_with_rotations(experiment: Experiment) -> bool:
    """Message passing does too, if its denoiser is linear and its start is not a given vector."""
    options = experiment.options
    linear = isinstance(experiment.assumed.prior, Spherical | Gaussian) and options.get("denoiser") is None
    return experiment.method == "spectral" or (linear and isinstance(options.get("start", "spectral"), str | Real))


def _dense(experiment: Experiment) -> Route:
    n = float(experiment.n)
    return Route("dense", dense_trial, 1e-3 + 2e-10 * n**3, 40 * n * n)
