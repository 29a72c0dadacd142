"""One self-contained page about a fit. It has no scripts, and loads nothing."""

from base64 import b64encode
from collections.abc import Callable
from html import escape
from io import BytesIO
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.records import Denoised
from eigenspike.display import heatmaps, plots, summary
from eigenspike.display.text import Rows, as_html, html_table, label_text
from eigenspike.labelled import Labels
from eigenspike.linalg.stored import Stored

if TYPE_CHECKING:
    import pandas as pd

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 52rem; margin: 2rem auto; }
body { padding: 0 1rem; overflow-wrap: break-word; }
h1 { font-size: 1.5rem; }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #ddd; }
img { max-width: 100%; }
table { display: block; overflow-x: auto; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2rem 0.8rem; border-bottom: 1px solid #eee; vertical-align: top; }
</style>
"""


def page(
    record: Denoised,
    embedding: ArrayLike,
    price: "pd.DataFrame",
    groups: plots.Groups | None = None,
    comparison: heatmaps.Comparison | None = None,
) -> str:
    """The answer, the matrix before and after, and then the details. Groups colour the embedding."""
    answer, details = summary.parts(record)
    sections = {"Answer": as_html(answer), **before_and_after(comparison)}
    sections["Embedding"] = _embedding(record, np.asarray(embedding), groups)
    sections["Spectrum"] = image(plots.spectrum(record, plots.blank_figure().add_subplot()), "Noise and components")
    sections["Details"] = as_html(details)
    if record.rank:
        ends = extremes(record.components.vectors, record.labels)
        sections["Components"] = "<p>The rows at the two ends of each.</p>" + html_table(ends)
    if record.refinement and record.refinement.refined.any():
        sections["Learned priors"] = image(plots.priors(record, plots.blank_figure()), "Each component's prior")
    sections["Price"] = "<p>What other choices would cost on this matrix.</p>" + frame_table(price)
    return document(summary.title(record), sections)


def compare(
    record: Denoised,
    groups: plots.Groups,
    matrix: Stored | None,
    cleaned: Callable[[Indices, Indices], Array] | None,
) -> heatmaps.Comparison:
    """Some of the matrix, if it is at hand, beside its cleaned entries or else its low-rank signal."""
    rows, chosen = heatmaps.sampled(record.n), "at random"
    if record.network and matrix is not None:  # Nodes taken at random would have hardly an edge among them.
        rows, chosen = np.argsort(-np.nan_to_num(matrix @ np.ones(record.n)))[: len(rows)], "the best connected"
    rows = heatmaps.ordered(rows, record.embedding, groups)
    lower = np.tril_indices(len(rows), -1)
    pairs = np.maximum(rows[lower[0]], rows[lower[1]]), np.minimum(rows[lower[0]], rows[lower[1]])

    def square(entries: Callable[[Indices, Indices], Array]) -> Array:
        values = np.full((len(rows), len(rows)), np.nan)
        values[lower] = values.T[lower] = entries(*pairs)
        return values

    panels = {} if matrix is None else {"input": square(matrix.entries)}
    panels |= {"cleaned": square(cleaned)} if cleaned else {"low-rank signal": square(record.signal.entries)}
    shown = f"{len(rows)} of the {record.n:,} rows, {chosen}," if len(rows) < record.n else "The rows,"
    caption = f"{shown} in order of their groups. The diagonal and any missing entries are grey."
    absent = " The input is not shown, since it is not at hand in memory." * (matrix is None)
    return heatmaps.Comparison(panels, [groups[row] for row in rows], caption + absent)


def before_and_after(comparison: heatmaps.Comparison | None) -> dict[str, str]:
    if comparison is None:
        return {}
    picture = image(heatmaps.side_by_side(comparison), " and ".join(comparison.panels))
    return {"Before and after": f"{picture}<p>{escape(comparison.caption)}</p>"}


def _embedding(record: Denoised, points: Array, groups: plots.Groups | None) -> str:
    ax = plots.blank_figure().add_subplot()
    if record.network is None or record.rank < 2:
        return image(plots.embedding(points, ax, groups), "A point for each row")
    caption = "<p>The nodes' directions in the embedding, in the plane where they differ most.</p>"
    return caption + image(plots.embedding(plots.directions_apart(points), ax, groups, "axis"), "A point for each node")


def document(title: str, sections: dict[str, str]) -> str:
    body = "\n".join(f"<section><h2>{name}</h2>{content}</section>" for name, content in sections.items())
    return f"{_HEAD}<title>{escape(title)}</title>\n<h1>{escape(title)}</h1>\n{body}\n</html>\n"


def image(figure: Figure, description: str) -> str:
    image = BytesIO()
    figure.savefig(image, format="png")
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{b64encode(image.getvalue()).decode()}">'


def extremes(vectors: Array, labels: Labels | None, count: int = 5) -> Rows:
    rows, names = [], labels or range(len(vectors))
    count = min(count, max(len(vectors) // 2, 1))
    for k, vector in enumerate(vectors.T[: summary.MOST_COMPONENTS], start=1):
        order = np.argsort(vector)
        ends = {"highest": order[::-1][:count], "lowest": order[:count]}
        rows.append({"component": k} | {end: [label_text(names[i]) for i in ends[end]] for end in ends})
    return rows


def frame_table(frame: "pd.DataFrame") -> str:
    named = frame if frame.index.dtype.kind == "i" and not frame.index.name else frame.reset_index()
    return html_table([{str(key): value for key, value in row.items()} for row in named.to_dict("records")])
