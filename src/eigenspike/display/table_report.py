"""The picture of a table's fit, and one self-contained page about it."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eigenspike.display import heatmaps, plots, report, table_summary
from eigenspike.display.text import as_html, html_table
from eigenspike.tables.records import TableRecord
from eigenspike.tables.sources import Source

if TYPE_CHECKING:
    import pandas as pd


def spectrum(record: TableRecord, ax: Axes | None = None) -> Figure:
    title = f"Rank {record.rank}, verdict: {record.verdict}"
    return plots.bulk_and_outliers(
        record.bulk, record.components, title, "squared singular value, over the noise's mean", ax
    )


def page(record: TableRecord, price: "pd.DataFrame", groups: plots.Groups | None, table: Source | None = None) -> str:
    """The answer, the table before and after, the scores and loadings, and then the details."""
    answer, details = table_summary.parts(record)
    sections = {"Answer": as_html(answer), **report.before_and_after(compare(record, groups, table))}
    if record.rank:
        points = report.image(
            plots.embedding(record.scores, plots.blank_figure().add_subplot(), groups), "A point for each sample"
        )
        samples, variables = (
            report.extremes(record.scores, record.rows),
            report.extremes(record.components.vectors, record.columns),
        )
        sections["Scores"] = f"{points}<p>The samples at the two ends of each component.</p>{html_table(samples)}"
        sections["Loadings"] = f"<p>The variables at the two ends of each component.</p>{html_table(variables)}"
    sections["Spectrum"] = report.image(spectrum(record, plots.blank_figure().add_subplot()), "Noise and components")
    sections["Details"] = as_html(details)
    sections["Price"] = "<p>What other choices would cost on this table.</p>" + report.frame_table(price)
    return report.document(table_summary.title(record), sections)


def compare(record: TableRecord, groups: plots.Groups | None, table: Source | None) -> heatmaps.Comparison:
    """Some of the table, if it is at hand, beside its signal. Both are in the scores' units, with no means."""
    (m, n), signal = record.shape, record.components.vectors * record.components.weights
    kept = np.flatnonzero(record.scales)
    strongest = kept[np.argsort(-np.linalg.norm(signal[kept], axis=1), kind="stable")[: heatmaps.MOST_ROWS]]
    rows, columns = heatmaps.ordered(heatmaps.sampled(m), record.scores, groups), heatmaps.ordered(strongest, signal)
    panels = {}
    if table is not None:
        places = np.ix_(rows.argsort().argsort(), columns.argsort().argsort())
        entries = table.crossing(np.sort(rows), np.sort(columns))[places]
        sizes = np.where(record.sizes[rows] > 0, record.sizes[rows], np.nan)
        panels["input"] = (entries / sizes[:, None] - record.means[columns]) / record.scales[columns]
    panels["denoised"] = (record.scores[rows] * (record.components.weights > 0)) @ record.components.vectors[columns].T
    samples = f"{len(rows)} of the {m:,} samples, at random," if len(rows) < m else "the samples,"
    variables = f"the {len(columns)} of {n:,} variables with the most signal" if len(columns) < n else "the variables"
    caption = (
        f"The rows are {samples} in order of their {'scores' if groups is None else 'groups'}. The columns are "
        f"{variables}, each less its mean and scaled to the same noise. Any missing entries are grey."
    )
    return heatmaps.Comparison(panels, None if groups is None else [groups[row] for row in rows], caption)
