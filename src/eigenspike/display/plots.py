"""Pictures of a fit. Each returns its figure: that of the axes given, or else a new one from pyplot."""

from collections import Counter
from collections.abc import Hashable, Sequence
from math import ceil, floor, log10, sqrt
from typing import Any, TypeAlias

import numpy as np
from matplotlib import color_sequences
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.records import Bulk, Components, Denoised
from eigenspike.display.text import label_text
from eigenspike.networks.kmeans import directions

Groups: TypeAlias = Sequence[Hashable]  # one for each row, or None for a row that has none

NOISE, SIGNAL, INK = "#9db4c8", "#c8451b", "#333333"
MOST_POINTS = 20_000
MOST_PRIORS = 12
# Strong colours and then their tints, without the greys.
_COLOURS = [color_sequences["tab20"][place] for place in (*range(0, 20, 2), *range(1, 20, 2)) if place not in (14, 15)]
_GREY = "#c8c8c8"


def spectrum(record: Denoised, ax: Axes | None = None) -> Figure:
    """The noise's eigenvalues, its edges, and the components kept."""
    name = "eigenvalue of the scaled matrix" if np.isin(record.scaling, (0, 1), invert=True).any() else "eigenvalue"
    return bulk_and_outliers(record.bulk, record.components, f"Rank {record.rank}, verdict: {record.verdict}", name, ax)


def bulk_and_outliers(bulk: Bulk, found: Components, title: str, name: str, ax: Axes | None) -> Figure:
    """A spectrum, whose values the axis calls by that name."""
    ax = ax or _new_figure().add_subplot()
    span = _span(bulk, found.eigenvalues)
    bins, heights = _histogram(bulk, span)
    top = _draw_noise(ax, bins, heights)
    ax.vlines([bulk.lower_edge, bulk.upper_edge], 0, top, INK, "dashed", linewidth=0.8, label="noise edges")
    for chosen, face, label in (
        (found.weights != 0, SIGNAL, "components kept"),
        (found.weights == 0, "white", "weight 0"),
    ):
        if chosen.any():
            ax.vlines(found.eigenvalues[chosen], 0, 0.3 * top, SIGNAL, linewidth=0.8)
            ax.plot(found.eigenvalues[chosen], [0.3 * top] * chosen.sum(), "o", color=SIGNAL, mfc=face, label=label)
    squeezed = _squeeze_far_values(ax, span, np.concatenate([found.eigenvalues, bins]))
    ax.set(xlabel=name + " (logarithmic beyond the noise)" * squeezed, ylabel="density", yticks=[], ylim=(0, 1.2 * top))
    ax.set_title(title, parse_math=False)
    ax.legend(loc="upper right", frameon=False, ncols=4, fontsize="small")
    return _finished(ax)


def priors(record: Denoised, figure: Figure | None = None) -> Figure:
    """The law learned for each refined component's entries, over the entries as estimated."""
    figure = figure or _new_figure()
    refinement = record.refinement
    if refinement is None or not refinement.refined.any():
        figure.text(0.5, 0.5, "No component was refined, so no prior was learned.", ha="center")
        return figure
    shown = np.flatnonzero(refinement.refined)[:MOST_PRIORS]
    across = min(len(shown), 3)
    figure.set_size_inches(max(3.0 * across, 5), 0.6 + 2.2 * ceil(len(shown) / across))
    for place, k in enumerate(shown, start=1):
        ax = figure.add_subplot(ceil(len(shown) / across), across, place)
        _draw_prior(ax, refinement.priors[k], sqrt(record.n) * record.components.vectors[:, k])
        ax.set(title=f"component {k + 1}", xlabel="√n · entry", ylabel="share" if place % across == 1 % across else "")
        _finished(ax)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper right", frameon=False, ncols=2)
    return figure


def embedding(points: Any, ax: Axes | None = None, groups: Groups | None = None, axis: str = "component") -> Figure:
    """The rows in the plane of the first two columns, or a histogram of the only one, coloured by their groups."""
    ax = ax or _new_figure().add_subplot()
    values = np.asarray(points, dtype=float)
    places, names, colours = _palette([None] * len(values) if groups is None else groups)
    shown = np.random.default_rng(0).permutation(len(values))[:MOST_POINTS]  # so that no group is drawn over another
    if len(shown) < len(values):
        ax.set_title(f"{MOST_POINTS:,} of {len(values):,} rows, at random")
    values, places = values[shown], places[shown]
    if values.shape[1] > 1:
        size = np.clip(6000 / len(values), 2, 25)
        ax.scatter(values[:, 0], values[:, 1], s=size, c=to_rgba_array(colours)[places], alpha=0.7, linewidths=0)
        ax.set(xlabel=f"{axis} 1", ylabel=f"{axis} 2")
    elif values.shape[1]:
        reach, parts = np.abs(values).max() or 1.0, [values[places == place, 0] for place in range(len(colours))]
        ax.hist(parts, np.linspace(-reach, reach, 62).tolist(), color=colours, stacked=True)
        ax.set(xlabel=f"{axis} 1", ylabel="rows")
    else:
        ax.text(0.5, 0.5, "No components to draw.", ha="center")
        ax.set_axis_off()
    if values.shape[1] and len(names) > 1:
        marks = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in colours]
        legend = ax.legend(marks, [""] * len(names), loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=7)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=name, parse_math=False)
    return _finished(ax)


def directions_apart(points: Array) -> Array:
    """A network's rows at unit length, since their lengths follow the degrees, in the plane where they spread most."""
    rows = directions(points)
    rows -= rows.mean(axis=0)
    return np.asarray(rows @ np.linalg.eigh(rows.T @ rows)[1][:, :-3:-1])


def _palette(groups: Groups) -> tuple[Indices, list[str], list[Any]]:
    """Each row's place in the legend, and the legend's names and colours. The smallest groups share a grey."""
    sizes = Counter(group for group in groups if group is not None)
    if len(sizes) < 2 and sizes.total() in (0, len(groups)):
        return np.zeros(len(groups), np.intp), [""], [SIGNAL]
    largest = {group: place for place, (group, _) in enumerate(sizes.most_common(len(_COLOURS)))}
    places = np.array([largest.get(group, len(largest)) for group in groups], np.intp)
    names = [f"{label_text(group)[:24]} ({sizes[group]:,})" for group in largest]
    others = np.count_nonzero(places == len(largest))
    return places, names + [f"others ({others:,})"] * bool(others), _COLOURS[: len(names)] + [_GREY] * bool(others)


def blank_figure() -> Figure:
    """A figure that pyplot does not keep, for a file or a page."""
    return Figure(figsize=(7.5, 4), dpi=130, layout="constrained")


def _new_figure() -> Figure:
    from matplotlib import pyplot

    return pyplot.figure(figsize=(7.5, 4), layout="constrained")


def _finished(ax: Axes) -> Figure:
    ax.spines[["top", "right"]].set_visible(False)
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def _span(bulk: Bulk, outliers: Array) -> tuple[float, float]:
    """Where the noise lies. An atom, which has no width to see, is given a share of the picture's."""
    low, high = min([bulk.lower_edge, *bulk.nodes]), max([bulk.upper_edge, *bulk.nodes])
    reach = max(np.abs(outliers).max(initial=0.0), abs(low), abs(high)) or 1.0
    if high - low > 1e-11 * reach:
        return low, high
    return low - reach / 4, high + reach / 4


def _histogram(bulk: Bulk, span: tuple[float, float]) -> tuple[Array, Array]:
    """Bins and their masses. Quadrature nodes each stand for the eigenvalues around them, so their mass is spread."""
    order = np.argsort(bulk.nodes)
    nodes, masses = bulk.nodes[order], bulk.masses[order]
    quadrature = len(nodes) > 8 and np.ptp(masses) > 1e-9
    bins = np.linspace(*span, 42 if quadrature else int(np.clip(1.5 * sqrt(len(nodes)), 30, 60)) // 2 * 2)
    if not quadrature:
        return bins, np.histogram(nodes, bins, weights=masses)[0]
    # Over the usual gap between nodes, and not the widest, so that a true gap in the spectrum still shows.
    width = np.clip(np.quantile(np.diff(nodes), 0.9), bins[1] - bins[0], (span[1] - span[0]) / 16)
    shares = np.exp(-((((bins[1:] + bins[:-1])[:, None] / 2 - nodes) / width) ** 2))
    return bins, shares @ (masses / shares.sum(axis=0))


def _draw_noise(ax: Axes, bins: Array, masses: Array) -> float:
    """Draw the histogram and give its height. An atom that would flatten the rest is cut, and its share written."""
    filled, tallest = np.sort(masses[masses > 0]), masses.argmax()
    top = 1.5 * filled[-2] if len(filled) > 5 and filled[-1] > 4 * filled[-2] else masses[tallest] or 1.0
    ax.stairs(np.minimum(masses, top), bins, fill=True, color=NOISE, label="noise")
    if top < masses[tallest]:
        ax.text(bins[tallest + 1], top, f" ↑ {masses[tallest]:.0%} of eigenvalues", va="top", fontsize="small")
    return float(top)


def _rounded(value: float, scale: float) -> float:
    """To the leading digit of `scale`."""
    return round(float(value), -floor(log10(abs(scale)))) + 0.0


def _squeeze_far_values(ax: Axes, span: tuple[float, float], values: Array) -> bool:
    """Keep the noise visible beside a far outlier, with an axis that turns logarithmic outside it."""
    centre, radius = (span[0] + span[1]) / 2, (span[1] - span[0]) / 2
    far = np.abs(values - centre).max() / radius
    if far < 8:
        return False
    slope = min(1.0, 3 / np.log(far))  # the noise keeps at least a quarter of the axis

    def forward(x: Any) -> Any:
        z = (np.asarray(x) - centre) / radius
        return np.clip(z, -1, 1) + slope * np.sign(z) * np.log(np.maximum(np.abs(z), 1))

    def inverse(y: Any) -> Any:
        return centre + radius * np.clip(y, -1, 1) * np.exp(np.clip(np.abs(y) - 1, 0, 100 * slope) / slope)

    low, high = forward([values.min(), values.max()])
    outside = inverse(np.concatenate([-np.arange(1.8, -low + 0.2, 0.7), np.arange(1.8, high + 0.2, 0.7)]))
    ticks = [_rounded(edge, radius / 30) for edge in span] + [_rounded(tick, tick - centre) for tick in outside]
    ax.set_xscale("function", functions=(forward, inverse))
    ax.set_xticks(ticks, [f"{tick:.6g}" for tick in ticks])
    ax.set_xlim(*inverse(np.array([low - 0.2, high + 0.2])))
    return True


def _draw_prior(ax: Axes, mixture: Array, entries: Array) -> None:
    """Both as shares of the same bins, which lets atoms and densities share an axis."""
    from scipy.special import ndtr

    masses, means, variances = mixture[mixture[:, 0] > 0].T
    deviations = np.sqrt(variances)
    reach = 1.1 * max(np.abs(entries).max(), np.abs(means).max())
    bins = np.linspace(-reach, reach, 52)
    learned = np.diff(ndtr((bins[:, None] - means) / np.maximum(deviations, 1e-9)) @ masses)
    ax.stairs(np.histogram(entries, bins)[0] / len(entries), bins, fill=True, color=NOISE, label="estimated entries")
    ax.stairs(learned, bins, color=SIGNAL, label="learned prior")
