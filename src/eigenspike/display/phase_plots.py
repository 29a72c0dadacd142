"""A phase diagram with smooth boundaries, and the papers' symbols for its axes."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import NullFormatter
from scipy import ndimage

from eigenspike.arrays import Array, Mask
from eigenspike.display.text import label_text

# For each parameter, its name, and its symbol in the true model and in the assumed one.
_SYMBOLS = {
    "snr": ("SNR", r"\lambda_*", r"\lambda"),
    "power": ("power", r"\alpha", r"\beta"),
    "rank": ("rank", "r", "k"),
    "ratio": ("columns per row", "c", "c"),
    "prior.density": ("density", "p", "p"),
    "row_prior.density": ("row density", "p_u", "p_u"),
    "column_prior.density": ("column density", "p_v", "p_v"),
    "noise.mu": ("quartic potential", r"\mu", r"\mu"),
    "noise.mean": ("noise mean", r"\kappa_1", r"\kappa_1"),
    "noise.variance": ("noise variance", r"\kappa_2", r"\kappa_2"),
}
_TWO_PHASES, _HARD, _INK = ["#e6e6e6", "#d6e9f5"], "#f2a65a", "#222222"
_CURVES: dict[str, Any] = {"spinodal": "--", "spectral": ":"}


class Axis(NamedTuple):
    name: str
    values: Array
    logarithmic: bool


class PhaseMap(NamedTuple):
    """Fields over the plane, with a row for each y. One is positive inside its region, or zero along its curve."""

    x: Axis
    y: Axis
    regions: dict[str, Array]
    hard: Array | None
    curves: dict[str, Array]
    caption: str = ""


def axis_label(name: str) -> str:
    """A setting in words, with its symbol if it has one."""
    side, _, rest = name.partition(".")
    parameter = rest if side in ("truth", "assumed") else name
    if parameter not in _SYMBOLS:
        return plain_text(name)
    words, true, assumed = _SYMBOLS[parameter]
    if side in ("truth", "assumed"):
        return f"true {words} ${true}$" if side == "truth" else f"assumed {words} ${assumed}$"
    return f"{words} ${assumed if parameter == 'snr' else true}$"


def plain_text(value: Any) -> str:
    """Text that Matplotlib will not take for mathematics."""
    return label_text(value).replace("$", r"\$")


def draw_phases(phases: PhaseMap, ax: Axes | None) -> Figure:
    """A region is named in place if its name fits there, and otherwise in the legend."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(5.6, 4.6), layout="constrained").add_subplot()
    x, y, hard = phases.x, phases.y, phases.hard
    ax.set(xscale="log" if x.logarithmic else "linear", yscale="log" if y.logarithmic else "linear")
    regions = dict(phases.regions)
    many = colormaps["Pastel1" if len(regions) <= 9 else "Spectral"].resampled(max(len(regions), 9))
    colors: list[Any] = [many(place, 1 if len(regions) <= 9 else 0.5) for place in range(len(regions))]
    styles: list[dict[str, Any]] = [{"colors": [color]} for color in (colors if phases.caption else _TWO_PHASES)]
    if hard is not None and hard.max() > 0:
        regions["hard"] = hard
        styles.append({"colors": ["none"], "hatches": ["////"]} if phases.caption else {"colors": [_HARD]})
    handles: list[Any] = []
    for (name, margin), style in zip(regions.items(), styles, strict=True):
        if margin.max() <= 0:
            continue
        ax.contourf(x.values, y.values, margin, [0, margin.max()], **style)
        _curve(ax, phases, margin, "-")
        room = (margin > 0) & (name == "hard" or hard is None or hard <= 0)
        if "hatches" in style or not _name_in_place(ax, phases, room, name):
            fill = {"facecolor": style["colors"][0], "hatch": style.get("hatches", [None])[0]}
            handles.append(Patch(**fill, edgecolor=_INK, linewidth=0.5, label=name))
    drawn = np.any([_outline(margin, 7) for margin in regions.values()], axis=0)
    for name, margin in phases.curves.items():
        if (_outline(margin, 3) & ~drawn).any():  # a curve that only retraces boundaries adds nothing
            _curve(ax, phases, margin, _CURVES[name])
            handles.append(Line2D([], [], color=_INK, linewidth=1, linestyle=_CURVES[name], label=name))
    ax.set(xlabel=axis_label(x.name), ylabel=axis_label(y.name), xlim=x.values[[0, -1]], ylim=y.values[[0, -1]])
    ax.set_title(phases.caption, size="medium")
    for axis, logarithmic in ((ax.xaxis, x.logarithmic), (ax.yaxis, y.logarithmic)):
        if logarithmic:
            axis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    if handles and phases.caption:
        ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, ncols=1 + len(handles) // 16)
    elif handles:
        ax.legend(handles=handles, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False, ncols=len(handles))
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def _outline(margin: Array, width: int) -> Mask:
    """The cells in a band of this width along a field's zero."""
    return np.asarray(ndimage.maximum_filter(margin > 0, width) & ndimage.maximum_filter(margin <= 0, width))


def _curve(ax: Axes, phases: PhaseMap, margin: Array, style: str) -> None:
    if margin.min() < 0 < margin.max():
        ax.contour(phases.x.values, phases.y.values, margin, [0], colors=_INK, linewidths=1, linestyles=style)


def _name_in_place(ax: Axes, phases: PhaseMap, inside: Mask, name: str) -> bool:
    """Write a name where a box of its shape has the most room. A letter takes about a fiftieth of the axes' width."""
    half_height, half_width = 0.025 * len(inside), 0.01 * len(name) * len(inside)
    room = ndimage.distance_transform_edt(np.pad(inside, 1), sampling=(1 / half_height, 1 / half_width))[1:-1, 1:-1]
    if room.max() < 1.2:
        return False
    roomiest = np.argwhere(room >= 0.98 * room.max())
    row, column = roomiest[len(roomiest) // 2]
    ax.text(phases.x.values[column], phases.y.values[row], name, ha="center", va="center", color=_INK)
    return True
