"""The rank paper's Figures 1 and 2, for its spherical prior and for the Gaussian one."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from eigenspike.display.sweep_plots import curves
from eigenspike.model import Model
from eigenspike.priors import Gaussian, Prior, Spherical
from eigenspike.reproduction.points import Effort, curves_and_points
from eigenspike.sweeps.grid import Cell

# Figure 1 is a diagram with no numbers. These true and assumed powers, at an SNR of 1, show each of its regions.
_REGIMES = {
    "under-parameterised": ([2.5, 2.0, 1.6, 1.3, 0.4], [2.5, 2.0, 0.3]),
    "over-parameterised": ([2.5, 2.0, 0.4], [2.5, 2.0, 2.0, 1.8, 0.4]),
}
_TERMS = {"inference term": "#c4e3bd", "overfitting term": "#f6c1b8", "no contribution": "#cfe0f2"}
_PANELS = {"k": "α = (1, 1, 1), and k assumed powers of 1", "β": "α = (2, 2), and two assumed powers of β"}


def _cell(labels: dict[str, object], true: Sequence[float], assumed: Sequence[float], snr: float, prior: Prior) -> Cell:
    return Cell(labels, Model(true, snr, prior=prior), Model(assumed, snr, prior=prior), "bayes", None, {})


def _terms_table(prior: Prior, effort: Effort) -> pd.DataFrame:
    """The mse as the assumed components are added one by one: each step is that component's term."""
    points = [
        _cell({"regime": regime, "components": count}, true, assumed[:count], 1.0, prior)
        for regime, (true, assumed) in _REGIMES.items()
        for count in range(1, len(assumed) + 1)
    ]
    return curves_and_points([], points, effort.n, effort)


def _draw_terms(title: str, table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    for ax, (regime, (true, assumed)) in zip(figure.subplots(1, 2), _REGIMES.items(), strict=True):
        rows = table[table["regime"] == regime]
        d, c, e = rows.iloc[-1][["effective_rank", "inference_rank", "overfitting_rank"]]
        for i in range(1, 6):
            term = "inference term" if i <= c else "overfitting term" if d < i <= e else "no contribution"
            ax.axvspan(i - 1, i, facecolor=_TERMS[term], edgecolor="white")
        constant = pd.DataFrame({"components": [0], "mse": [float(np.dot(true, true))]})
        curves(ax, pd.concat([constant, rows]), "components", "mse", [])
        ax.set(xlabel="assumed components included", ylabel="mse", xlim=(0, 5.1), ylim=(0, None))
        ax.set_title(f"{regime}: d = {d}, c = {c}, e = {e}\nα = {tuple(true)}, β = {tuple(assumed)}", size="medium")
    handles = [Patch(color=color, label=term) for term, color in _TERMS.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(f"{title}, λ = λ* = 1. Points: n = {table['n'].max():,.0f}")
    return figure


def _snr_table(prior: Prior, effort: Effort) -> pd.DataFrame:
    def cells(left: Iterable[float], right: Iterable[float]) -> list[Cell]:
        ranks = [("k", k, snr, [1] * 3, [1] * k) for snr in left for k in range(1, 6)]
        powers = [("β", beta, snr, [2, 2], [beta] * 2) for snr in right for beta in (1.25, 2, 3, 4)]
        return [
            _cell({"panel": name, "curve": f"{name} = {value}", "snr": snr}, true, assumed, snr, prior)
            for name, value, snr, true, assumed in ranks + powers
        ]

    lines = cells(np.geomspace(0.25, 256, 161).tolist(), np.geomspace(1 / 32, 8, 161).tolist())
    return curves_and_points(lines, cells([0.5, 3, 16, 100], [0.04, 0.16, 0.8, 4]), effort.n, effort)


def _draw_snr(title: str, table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    for ax, (panel, heading) in zip(figure.subplots(1, 2), _PANELS.items(), strict=True):
        curves(ax, table[table["panel"] == panel], "snr", "mse", ["curve"])
        ax.set(xlabel="λ = λ*", ylabel="mse", xscale="log", ylim=(0, None))
        ax.set_title(heading, size="medium")
    figure.suptitle(f"{title}. Points: n = {table['n'].max():,.0f}")
    return figure


FIGURES: dict[str, tuple[Callable[[Effort], pd.DataFrame], Callable[[pd.DataFrame], Figure]]] = {
    f"rank-figure-{number}-{name.lower()}": (partial(table, prior), partial(draw, f"Figure {number}, {name} prior"))
    for number, table, draw in ((1, _terms_table, _draw_terms), (2, _snr_table, _draw_snr))
    for name, prior in (("spherical", Spherical()), ("Gaussian", Gaussian()))
}
