"""The picture of a table's fit, and one self-contained page about it."""

from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eigenspike.display import plots, report, table_summary
from eigenspike.display.text import html_table
from eigenspike.tables.records import TableRecord

if TYPE_CHECKING:
    import pandas as pd


def spectrum(record: TableRecord, ax: Axes | None = None) -> Figure:
    title = f"Rank {record.rank}, verdict: {record.verdict}"
    return plots.bulk_and_outliers(
        record.bulk, record.components, title, "squared singular value, over the noise's mean", ax
    )


def page(record: TableRecord, price: "pd.DataFrame", groups: plots.Groups | None) -> str:
    """The verdict, spectrum, scores, loadings and price table."""
    sections = {
        "Summary": table_summary.html(record),
        "Spectrum": report.image(spectrum(record, plots.blank_figure().add_subplot()), "The noise and the components"),
    }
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
    sections["Price"] = "<p>What other choices would cost on this table.</p>" + report.frame_table(price)
    return report.document(table_summary.title(record), sections)
