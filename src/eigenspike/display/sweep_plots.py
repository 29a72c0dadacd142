"""Pictures of a sweep's table: curves with error bars, and phase diagrams."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from eigenspike.display.phase_plots import axis_label, plain_text

_RANKS = ["effective_rank", "inference_rank", "overfitting_rank"]
MOST_CURVES = 30


def draw(table: pd.DataFrame, x: str | None, y: str, color: str, ax: Axes | None) -> Figure:
    """Curves of a result `y`, or a phase diagram if `y` is a setting."""
    if not isinstance(table, pd.DataFrame) or "mse" not in table or table.empty:
        raise ValueError("That is not a sweep's table. Pass rows of what sweep returns, or of its file read by pandas.")
    settings = [name for name in table.columns[: list(table.columns).index("mse")] if name != "route"]
    varying = [name for name in settings if table[name].nunique(dropna=False) > 1 and name != y]
    x = x or next((name for name in varying if _is_numeric(table[name])), [*varying, *settings, "mse"][0])
    for name in (x, y, *([color] if color != "ranks" else [])):
        if name not in table:
            raise ValueError(f"The table has no column {name!r}. Choose from {', '.join(table.columns)}.")
    others = [name for name in varying if name != x]
    if y in settings:
        _require_plane(table, x, y, others)
    elif others and (count := table.groupby(others, dropna=False).ngroups) > MOST_CURVES:
        raise ValueError(f"That is {count} curves. Select fewer rows, or pass y={others[0]!r} for a phase diagram.")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(7.5, 4.5), layout="constrained").add_subplot()
    if y in settings:
        _phase_diagram(ax, table, x, y, color)
    else:
        curves(ax, table, x, y, others)
    ax.set(xlabel=axis_label(x), ylabel=axis_label(y))
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def curves(ax: Axes, table: pd.DataFrame, x: str, y: str, others: list[str]) -> None:
    """A line for the prediction of each combination of the other settings, and points with one standard error."""
    groups = list(table.groupby(others, sort=False, dropna=False)) if others else [((), table)]
    for index, (values, group) in enumerate(groups):
        rows = group.sort_values(x) if _is_numeric(group[x]) else group
        places = rows[x] if _is_numeric(rows[x]) else rows[x].map(plain_text)
        label = ", ".join(_setting(name, value) for name, value in zip(others, values, strict=True))
        # Methods often coincide. Lines that thin out in turn all stay in sight.
        width, color = 1.2 + min(0.9, 4 / len(groups)) * (len(groups) - 1 - index), f"C{index % 10}"
        predicted = rows[y].astype(float)
        marker = "_" if predicted.count() == 1 else ""
        ax.plot(places, predicted, ("-", "--", ":")[index // 10] + marker, c=color, lw=width, label=label)
        if (simulated := f"simulated_{y}") in rows:
            style: dict[str, Any] = {"fmt": "osD^v"[index % 5], "ms": 4, "mfc": "white", "capsize": 2, "zorder": 3}
            ax.errorbar(places, rows[simulated], rows[f"{simulated}_stderr"], color=color, **style)
    if _is_geometric(table[x]):
        ax.set_xscale("log")
    if others:
        ax.legend(frameon=False, fontsize="small")
    ax.spines[["top", "right"]].set_visible(False)


def _require_plane(table: pd.DataFrame, x: str, y: str, others: list[str]) -> None:
    if x == y or not (_is_numeric(table[x]) and _is_numeric(table[y])):
        raise ValueError(f"A phase diagram needs two different numeric settings, not {x!r} and {y!r}.")
    if table.duplicated([x, y]).any():
        raise ValueError(f"Several rows share each {x} and {y}. Select those with one value of {', '.join(others)}.")


def _phase_diagram(ax: Axes, table: pd.DataFrame, x: str, y: str, color: str) -> None:
    ax.set(**{f"{axis}scale": "log" for axis, name in (("x", x), ("y", y)) if _is_geometric(table[name])})
    if color != "ranks":
        mesh = _mesh(ax, table[x], table[y], table[color].astype(float))
        ax.figure.colorbar(mesh, ax=ax, label=plain_text(color))
        return
    if table[_RANKS].isna().all(axis=None):
        raise ValueError('These predictions do not have the three ranks. Pass a result to show, as in color="mse".')
    phases = table.groupby(_RANKS)
    colors = colormaps["Set3" if phases.ngroups <= 12 else "turbo"].resampled(max(phases.ngroups, 12))
    palette = colors(np.arange(phases.ngroups))
    _mesh(ax, table[x], table[y], phases.ngroup(), cmap=ListedColormap(palette), vmin=-0.5, vmax=phases.ngroups - 0.5)
    labels = ["d = {:g}, c = {:g}, e = {:g}".format(*ranks) for ranks in phases.size().index]
    ax.legend(
        handles=[Patch(color=shade, label=label) for shade, label in zip(palette, labels, strict=True)],
        title="effective, inference and\noverfitting ranks",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize="small",
        ncols=1 + len(labels) // 20,
    )


def _mesh(ax: Axes, x: "pd.Series[Any]", y: "pd.Series[Any]", values: "pd.Series[Any]", **style: Any) -> Any:
    plane = pd.DataFrame({"x": x, "y": y, "value": values}).pivot(index="y", columns="x", values="value")
    return ax.pcolormesh(plane.columns, plane.index, plane.to_numpy(float), shading="nearest", rasterized=True, **style)


def _is_numeric(column: "pd.Series[Any]") -> bool:
    return pd.api.types.is_numeric_dtype(column)


def _is_geometric(column: "pd.Series[Any]") -> bool:
    """Whether the values are spaced for a logarithmic axis, over more than a factor of twenty."""
    values = np.unique(column) if _is_numeric(column) else np.empty(0)
    if len(values) < 3 or not 0 < 20 * values[0] < values[-1]:
        return False
    steps = np.diff(np.log(values))
    return bool(steps.max() < 1.5 * steps.min())


def _setting(name: str, value: Any) -> str:
    """A number needs its name; a word, such as a method, speaks for itself unless it is one model's alone."""
    if isinstance(value, str) and "." not in name:
        return plain_text(value)
    return plain_text(f"{name} = {value:g}" if isinstance(value, float) else f"{name} = {value}")
