"""The noise paper's five estimators under two-point and uniform noise, with the SNR assumed rightly and too high."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from eigenspike.display.sweep_plots import curves
from eigenspike.laws import Law, TwoPoint, Uniform
from eigenspike.model import Model
from eigenspike.reproduction.points import Effort, curves_and_points
from eigenspike.sweeps.grid import Cell

# Each estimator's method, and whether it knows the truth. The others assume Gaussian noise.
_ESTIMATORS = {
    "Bayes": ("bayes", False),
    "GauSpec": ("spectral", False),
    "Gaussian AMP": ("amp", False),
    "OptSpec": ("spectral", True),
    "correct AMP": ("amp", True),
}
_ASSUMED_SNRS = {"λ = λ*": 1, "λ = 4λ*": 4, "λ = 16λ*": 16}
_CURVE_SNRS = np.geomspace(1 / 32, 16, 91).tolist()
_POINT_SNRS = [0.18, 0.35, 0.7, 1.4, 2.8, 5.6, 11.2]
_LARGER = 40  # rank one is cheap, so its matrices are this many times larger


def _table(name: str, law: Law, effort: Effort) -> pd.DataFrame:
    """AMP tunes itself from the data, so only Bayes and GauSpec are computed anew for each assumed SNR."""
    cases = pd.DataFrame(
        {"noise": name, "assumed": case, "estimator": estimator, "factor": 1 if informed or method == "amp" else factor}
        for case, factor in _ASSUMED_SNRS.items()
        for estimator, (method, informed) in _ESTIMATORS.items()
    )

    def cell(estimator: str, factor: int, snr: float) -> Cell:
        (method, informed), truth = _ESTIMATORS[estimator], Model([1], snr, law)
        labels = {"noise": name, "estimator": estimator, "factor": factor, "snr": snr}
        return Cell(labels, truth, truth if informed else Model([1], factor * snr), method, None, {})

    distinct = cases[["estimator", "factor"]].drop_duplicates().to_numpy().tolist()
    lines, points = (
        [cell(estimator, factor, snr) for estimator, factor in distinct for snr in snrs]
        for snrs in (_CURVE_SNRS, _POINT_SNRS)
    )
    return cases.merge(curves_and_points(lines, points, _LARGER * effort.n, effort)).drop(columns="factor")


def _draw(name: str, table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(11, 6.4), layout="constrained")
    grid = figure.subplots(2, len(_ASSUMED_SNRS), sharex=True, sharey="row")
    for column, case in zip(grid.T, _ASSUMED_SNRS, strict=True):
        for ax, result in zip(column, ("mse", "overlap_1"), strict=True):
            curves(ax, table[table["assumed"] == case], "snr", result, ["estimator"])
            ax.set_xscale("log")
            ax.get_legend().set_visible(ax is grid[0, 0])
        column[0].set_title(case, size="medium")
        column[1].set_xlabel("λ*")
    grid[0, 0].set_ylabel("mse")
    grid[1, 0].set_ylabel("overlap (squared cosine)")
    figure.suptitle(f"{name.capitalize()} noise, spherical prior. Points: n = {table['n'].max():,.0f}")
    return figure


FIGURES: dict[str, tuple[Callable[[Effort], pd.DataFrame], Callable[[pd.DataFrame], Figure]]] = {
    f"noise-{name}": (partial(_table, name, law), partial(_draw, name))
    for name, law in (("two-point", TwoPoint()), ("uniform", Uniform()))
}
