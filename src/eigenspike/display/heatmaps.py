"""A matrix or a table before and after denoising, side by side on one scale."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from eigenspike.arrays import Array, Indices
from eigenspike.display import plots
from eigenspike.display.text import label_text

# About the width of a panel in pixels, so that each row is drawn as a line of its own.
MOST_ROWS = 400


@dataclass(frozen=True, eq=False)
class Comparison:
    """The same entries at each stage, by the stage's name. The last is the denoised one."""

    panels: dict[str, Array]
    groups: plots.Groups | None  # of the rows shown
    caption: str


def sampled(count: int) -> Indices:
    """As many of the rows as can be shown, at random and in rising order."""
    return np.sort(np.random.default_rng(0).permutation(count)[:MOST_ROWS])


def ordered(rows: Indices, points: Array, groups: plots.Groups | None = None) -> Indices:
    """These rows by falling size of group, and within a group by the component that each follows most."""
    if not points.shape[1]:
        points = np.zeros((len(points), 1))
    leading = np.abs(points[rows]).argmax(axis=1)
    keys = [points[rows, leading], leading]
    if groups is not None:
        places = {group: place for place, (group, _) in enumerate(Counter(groups).most_common())}
        keys.append(np.array([places[groups[row]] for row in rows]))
    return rows[np.lexsort(keys)]


def side_by_side(comparison: Comparison) -> Figure:
    figure, panels = plots.blank_figure(), comparison.panels
    figure.set_size_inches(1.5 + 3.5 * len(panels), 3.8)
    axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    low, high = _limits(list(panels.values()))
    for ax, (name, values) in zip(axes, panels.items(), strict=True):
        ax.set(title=name, xticks=[], yticks=[], facecolor="#c8c8c8")
        shown = ax.imshow(values, "RdBu_r" if low else "Reds", vmin=low, vmax=high, aspect="auto")
    figure.colorbar(shown, ax=axes, shrink=0.8, extend="both" if low else "max")
    if comparison.groups is not None and len(sizes := Counter(comparison.groups)) > 1:
        counts = np.array(list(sizes.values()))
        middles = np.cumsum(counts) - (counts + 1) / 2
        wide = np.flatnonzero(counts >= counts.sum() / 35)  # enough for a line of text
        names = ["none" if group is None else label_text(group, 16) for group in sizes]
        axes[0].set_yticks(middles[wide], [names[place] for place in wide], fontsize=7, parse_math=False)
    return figure


def _limits(panels: list[Array]) -> tuple[float, float]:
    """Enough for nearly all of the denoised entries and for a typical raw one. Only counts start from zero."""
    first, last = (np.nan_to_num(panels[place]) for place in (0, -1))
    reach = float(max(np.quantile(np.abs(last), 0.99), np.abs(first).mean())) or 1.0
    return -reach * bool((first < 0).any()), reach
