"""A text file whose name does not say what it holds: PHYLIP, an edge list or a table."""

from pathlib import Path

from eigenspike.files import edges, phylip, tables
from eigenspike.files.delimited import Text
from eigenspike.files.edge_layout import find_columns
from eigenspike.files.options import Options
from eigenspike.files.sources import plain_name
from eigenspike.labelled import Table


def read_text(path: Path, options: Options) -> Table:
    cells, automatic = Text(path, options), options.layout == "auto"
    listed = automatic and plain_name(path).endswith((".edges", ".edgelist", ".ncol"))
    if automatic and not listed and not options.samples and phylip.begins(cells.head):
        return phylip.read_phylip(path, options)
    if columns := find_columns(cells.head, options, certain=listed):
        return edges.read_edges(cells, columns, options)
    return tables.read_cells(cells, options)
