"""Predictions and simulations over a grid of settings."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from eigenspike.arrays import Seed
from eigenspike.model import AnyModel, require_models
from eigenspike.simulation import draw_seed
from eigenspike.simulation.routes import require_trials
from eigenspike.sweeps.grid import Cell, list_axes, list_cells
from eigenspike.sweeps.identity import digest
from eigenspike.sweeps.table import tabulate

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from eigenspike.aliases import DaskClient


def sweep(
    truth: AnyModel,
    assumed: AnyModel | None = None,
    over: Mapping[str, Iterable[Any]] | None = None,
    *,
    method: str = "bayes",
    n: int | None = None,
    trials: int = 20,
    out: str | os.PathLike[str] | None = None,
    executor: "Executor | DaskClient | None" = None,
    rng: Seed = 0,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Predict, and if there is an n simulate, at each combination of the values in `over`.

    Args:
        truth, assumed, method, **options: As for `predict`.
        over: The values to try, by name. A name is "method", "n", a method's option, or a model's parameter: "snr",
            "powers", "power", "rank", "noise", "prior", a table's "ratio", "row_prior" and "column_prior", or one of
            theirs, such as "noise.variance". That moves both models, unless it starts with "truth." or "assumed.".
        n, trials, rng: As for `simulate`.
        out: A CSV file that gains each row as it finishes. The same call resumes from it.
        executor: A `concurrent.futures` executor or a Dask client. By default a long sweep uses every core.
        progress: Whether to report progress on standard error.

    Returns:
        A row for each combination, with its settings, the predicted `mse`, `price`, `overlap_1` and so on, and with an
        n, `simulated_mse`, `simulated_mse_stderr` and so on. `plot_sweep` draws it.

    Example:
        >>> import eigenspike as es
        >>> es.sweep(es.Model([1]), over={"snr": [1, 2, 4]}, progress=False)["mse"].round(4).tolist()
        [1.0, 0.75, 0.4375]
    """
    assumed = truth if assumed is None else assumed
    require_models(truth=truth, assumed=assumed)
    axes = list_axes(over)
    cells = list_cells(Cell({}, truth, assumed, method, n, options), axes)
    simulated = n is not None or "n" in axes
    if simulated:
        require_trials(trials)
    seed = draw_seed(rng) if simulated else 0
    count = trials if simulated else None
    saved = (
        None
        if out is None
        else (out, digest([truth, assumed, axes, method, n, sorted(options.items()), count, str(seed)]))
    )
    table = tabulate(cells, count, seed, saved=saved, executor=executor, progress=progress)
    if not simulated and table["mse"].isna().all():
        raise ValueError(table["note"].iloc[0])
    return table


def plot_sweep(
    table: pd.DataFrame, x: str | None = None, y: str | None = None, *, ax: "Axes | None" = None, color: str = "ranks"
) -> "Figure":
    """Draw a sweep's table, and return the figure.

    If `y` is a result, such as "mse" (the default) or "overlap_1", draw its curves against the setting `x`, with the
    simulations as points with error bars. If `y` is a setting too, draw a phase diagram, coloured by the three ranks
    or by the result that `color` names. `plot_phases` draws one with smooth boundaries, from the models themselves.

    It draws on `ax`, or on a new figure.

    Example:
        >>> import eigenspike as es
        >>> table = es.sweep(es.Model([1]), over={"snr": [1, 2, 3, 4]}, progress=False)
        >>> es.plot_sweep(table, "snr", "overlap_1").savefig("overlap.png")
    """
    from eigenspike.display import sweep_plots

    return sweep_plots.draw(table, x, y or "mse", color, ax)


def plot_phases(
    truth: AnyModel,
    assumed: AnyModel | None = None,
    over: Mapping[str, Iterable[float]] | None = None,
    *,
    method: str = "bayes",
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw a phase diagram with smooth boundaries, and return the figure.

    `over` names two parameters as `sweep` does, x first, each with the two ends of its range. If nothing is assumed
    wrongly, the phases are those of `thresholds`: where recovery is impossible, hard and easy. With an `assumed` model,
    or a name that moves one model alone, they are the three ranks of `method`, "bayes" or "spectral", and the truth's
    hard phase is hatched over them.

    Example:
        >>> import eigenspike as es
        >>> over = {"truth.snr": (0, 3), "assumed.snr": (0, 2)}
        >>> es.plot_phases(es.Model([1]), es.Model([1, 1]), over).savefig("phases.png")
    """
    from eigenspike.display.phase_plots import draw_phases
    from eigenspike.sweeps.phases import phase_map

    require_models(truth=truth, assumed=truth if assumed is None else assumed)
    return draw_phases(phase_map(truth, assumed, over, method), ax)
