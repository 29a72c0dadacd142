"""Whatever is done to a file, reading it gives a matrix or an error that names the file."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import io, sparse

from eigenspike.files import read

MATRIX = np.add.outer(np.arange(45), np.arange(45)) % 7 / 4
FRAME = pd.DataFrame(MATRIX).rename(index="g{}".format, columns="g{}".format)
WRITERS = {
    "m.csv": FRAME.to_csv,
    "m.txt": lambda path: np.savetxt(path, MATRIX[:4, :4], fmt="%g"),
    "m.tsv.gz": lambda path: FRAME.to_csv(path, sep="\t"),
    "e.csv": lambda path: path.write_text("from,to,weight\na,b,1\nb,c,2\nc,d,3\nd,e,4\n"),
    "e.txt": lambda path: path.write_text("".join(f"{i} {i + 1}\n" for i in range(50))),
    "m.xlsx": FRAME.iloc[:4, :4].to_excel,
    "m.npy": lambda path: np.save(path, MATRIX[:3, :3]),
    "m.npz": lambda path: np.savez(path, MATRIX[:3, :3]),
    "s.npz": lambda path: sparse.save_npz(path, sparse.csr_array(MATRIX[:3, :3])),
    "m.mtx": lambda path: io.mmwrite(path, sparse.coo_array(MATRIX[:4, :4])),
    "d.mtx": lambda path: io.mmwrite(path, MATRIX[:4, :4]),
    "k.grm.bin": lambda path: np.ones(6, "<f4").tofile(path),
    "k.grm.gz": lambda path: path.write_bytes(gzip.compress(b"1 1 9 1\n2 1 9 0.5\n2 2 9 1\n")),
    "k.rel": lambda path: path.write_text("1\n0.5\t1\n0.2\t0.1\t1\n"),
}

pieces = st.binary(max_size=3) | st.sampled_from([*(bytes([byte]) for byte in b'\n\t ,;"#-.09e\0'), b"9" * 12, b"inf"])
edits = st.lists(st.tuples(st.floats(0, 1), st.sampled_from([0, 1, None, 10**6]), pieces), min_size=1, max_size=4)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    for name, write in WRITERS.items():
        write(folder / name)
    return folder


def require_matrix_or_clear_error(path, **options):
    try:
        found = read(path, **options)
    except ValueError as error:
        message = str(error)
    else:
        n = getattr(found.values, "n", None) or found.values.shape[0]
        assert found.labels is None or len(set(found.labels)) == len(found.labels) == n
        return
    assert path.name in message
    # Our own code explains itself: the general message is for a library's failure on a binary or zipped file.
    assert "damaged" not in message or path.suffix not in (".csv", ".txt", ".rel")


@pytest.mark.parametrize("name", WRITERS)
@given(edits=edits)
def test_a_damaged_file_gives_a_matrix_or_a_clear_error(originals, name, edits):
    content = (originals / name).read_bytes()
    for where, removed, inserted in edits:
        start = int(where * len(content))
        content = content[:start] + inserted + content[start + (len(inserted) if removed is None else removed) :]
    (originals / f"edited-{name}").write_bytes(content)
    require_matrix_or_clear_error(originals / f"edited-{name}")


@pytest.mark.parametrize("position", [128, 176])  # the types of the variable and of its numbers
def test_a_matlab_file_that_would_crash_scipy_is_an_error(tmp_path, position):
    io.savemat(tmp_path / "m.mat", {"A": MATRIX})
    content = bytearray((tmp_path / "m.mat").read_bytes())
    content[position : position + 2] = b"\x89\x75"
    (tmp_path / "m.mat").write_bytes(content)
    with pytest.raises(ValueError, match=r"m\.mat: it is damaged"):
        read(tmp_path / "m.mat")


@pytest.mark.parametrize("entry", ["1,5", "1D5", "1\0", "1.0-100"])
def test_matrix_market_entries_that_scipy_misreads_are_named(tmp_path, entry):
    (tmp_path / "m.mtx").write_text(f"%%MatrixMarket matrix array real symmetric\n% a, b\n2 2\n1\n{entry}\n2\n")
    with pytest.raises(ValueError, match="line 5 holds"):
        read(tmp_path / "m.mtx")


@given(
    rows=st.lists(
        st.lists(st.sampled_from(["", "0", "1", "2", "1.5", "a", "b", "NA", "to", "from", '"', "#"]), max_size=5),
        max_size=6,
    ),
    separator=st.sampled_from(",; \t"),
    options=st.sampled_from(
        [{}, {"samples": "rows"}, {"samples": "columns"}, {"layout": "edges"}, {"header": True}, {"header": False}]
    ),
)
def test_any_small_grid_of_cells_gives_a_matrix_or_a_clear_error(originals, rows, separator, options):
    (originals / "grid.csv").write_text("\n".join(map(separator.join, rows)))
    require_matrix_or_clear_error(originals / "grid.csv", **options)
