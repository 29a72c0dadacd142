"""The noise paper's five estimators under three laws, with the SNR assumed rightly and too high."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from eigenspike.display.sweep_plots import curves
from eigenspike.laws import Law, MarchenkoPastur, Semicircle, TwoPoint, Uniform
from eigenspike.model import Model
from eigenspike.reproduction.points import Effort, curves_and_points
from eigenspike.sweeps.grid import Cell

# Each has variance 1. The last has h̄ = 1/2, so that the posterior can condense on an eigenvector of the noise.
LAWS: dict[str, Law] = {"two-point": TwoPoint(), "uniform": Uniform(), "Marchenko-Pastur": MarchenkoPastur(1)}
RIGHT_SNR = "λ = λ*"
INFORMED = "correct AMP from (7)"

# Each estimator's method, whether it knows the truth, and its options. The others assume Gaussian noise.
_ESTIMATORS: dict[str, tuple[str, bool, dict[str, Any]]] = {
    "Bayes": ("bayes", False, {}),
    "GauSpec": ("spectral", False, {}),
    "OptSpec": ("spectral", True, {}),
    "correct AMP": ("amp", True, {}),
    INFORMED: ("amp", True, {"start": 0.5}),
    "Gaussian AMP": ("amp", False, {}),
}
_ASSUMED_SNRS = {RIGHT_SNR: 1, "λ = 4λ*": 4, "λ = 16λ*": 16}
_CURVE_SNRS = np.geomspace(1 / 32, 16, 91).tolist()
_POINT_SNRS = [0.18, 0.35, 0.7, 1.4, 2.8, 5.6, 11.2]
_LARGER = 40  # rank one is cheap, so its matrices are this many times larger


def _table(name: str, law: Law, effort: Effort) -> pd.DataFrame:
    """The paper's Gaussian AMP knows the SNR, so it has no place beside a wrong one. Nor do the others change there."""
    cases = pd.DataFrame(
        {"noise": name, "assumed": case, "estimator": estimator, "factor": 1 if knows else factor}
        for case, factor in _ASSUMED_SNRS.items()
        for estimator, (method, knows, _) in _ESTIMATORS.items()
        if factor == 1 or knows or method != "amp"
    )

    def cell(estimator: str, factor: int, snr: float) -> Cell:
        (method, knows, options), truth = _ESTIMATORS[estimator], Model([1], snr, law)
        labels = {"noise": name, "estimator": estimator, "factor": factor, "snr": snr}
        return Cell(
            labels, truth, truth if knows else Model([1], factor * snr, Semicircle(law.mean)), method, None, options
        )

    distinct = cases[["estimator", "factor"]].drop_duplicates().to_numpy().tolist()
    lines, points = (
        [cell(estimator, factor, snr) for estimator, factor in distinct for snr in snrs]
        for snrs in (_CURVE_SNRS, _POINT_SNRS)
    )
    table = cases.merge(curves_and_points(lines, points, _LARGER * effort.n, effort)).drop(columns="factor")
    return _without_failures(table)


def _without_failures(table: pd.DataFrame) -> pd.DataFrame:
    """A matched run that diverges or never settles has no price, and no error to draw. Its row says why."""
    failed = table["price"].isna() & (table["estimator"] == INFORMED)
    table.loc[failed, table.filter(regex="mse|overlap").columns] = np.nan
    return table


def _draw(name: str, table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(11, 6.6), layout="constrained")
    grid = figure.subplots(2, len(_ASSUMED_SNRS), sharex=True, sharey="row")
    for column, case in zip(grid.T, _ASSUMED_SNRS, strict=True):
        for ax, result in zip(column, ("mse", "overlap_1"), strict=True):
            curves(ax, table[table["assumed"] == case], "snr", result, ["estimator"])
            ax.set_xscale("log")
            ax.get_legend().remove()
        column[0].set_title(case, size="medium")
        column[1].set_xlabel("λ*")
    grid[0, 0].set_ylabel("mse")
    grid[1, 0].set_ylabel("overlap (squared cosine)")
    figure.legend(
        *grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False, fontsize="small"
    )
    figure.suptitle(f"{name[0].upper()}{name[1:]} noise, spherical prior. Points: n = {table['n'].max():,.0f}")
    return figure


FIGURES: dict[str, tuple[Callable[[Effort], pd.DataFrame], Callable[[pd.DataFrame], Figure]]] = {
    f"noise-{name.lower()}": (partial(_table, name, law), partial(_draw, name)) for name, law in LAWS.items()
}
