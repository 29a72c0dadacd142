"""Small files from common tools that were once misread or refused."""

import numpy as np
import pytest
from scipy import sparse

from eigenspike.files import read, read_table


@pytest.fixture
def faults(data):
    folder = data.parent / "faults" / "files"
    if not folder.is_dir():
        pytest.skip("these files are not beside this checkout")
    return folder


@pytest.mark.parametrize(
    ("name", "labels", "below"),
    [
        ("four.king", ("p1", "p2", "p3", "p4"), [0.25, 0.01, 0.02, -0.03, 0, 0.12]),
        ("lower.phy", tuple("abcd"), [0.1, 0.4, 0.5, 0.6, 0.7, 0.2]),
        ("square.phy", tuple("abc"), [0.1, 0.4, 0.5]),
        ("both_triangles.mtx", None, [0.5, 0, 0]),
        ("two_attributes.edgelist", None, [2, 0, 1, 1, 0, 4]),
        ("timestamps.csv", tuple("abcd"), [1, 0, 1, 1, 0, 1]),
        ("r_write_table.txt", tuple("abcd"), [2, 0, 1, 1, 0, 4]),
        ("samples.rel", ("p1", "p2", "p3"), [0.1, 0.2, 0.3]),
    ],
)
def test_each_gives_its_labels_and_the_entries_below_its_diagonal(faults, name, labels, below):
    found = read(faults / name)
    values = sparse.csr_array(found.values).toarray()
    assert (found.labels, values[np.tril_indices(len(values), -1)].tolist()) == (labels, below)
    assert (values == values.T).all()


def test_a_late_comment_a_column_of_text_and_a_cut_are_seen(faults):
    assert read(faults / "late_comment.edges").labels == tuple(f"n{i + 1}" for i in range(61))
    table = read_table(faults / "text_column.csv")
    assert (table.columns, table.left_out, table.values.shape) == (("length", "width", "depth"), ("site",), (5, 3))
    with pytest.raises(ValueError, match="truncated"):
        read(faults / "truncated.mtx")
