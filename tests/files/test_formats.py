"""The binary formats, Matrix Market, and the files of GCTA and PLINK."""

import gzip
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from scipy import io, sparse

from eigenspike.files import read

MATRIX = np.array([[1, 0.25, 0, -2], [0.25, 2, 0.5, 0], [0, 0.5, 3, 0], [-2, 0, 0, 4]])
PEOPLE = (("f", "1"), ("f", "2"), ("g", "1"), ("NA", "007"))
LOWER = MATRIX[np.tril_indices(4)]
PAIRS = "".join(f"{i + 1}\t{j + 1}\t50\t{MATRIX[i, j]}\n" for i, j in zip(*np.tril_indices(4), strict=True))


def dense(values):
    return values.to_dense() if hasattr(values, "to_dense") else values.toarray() if sparse.issparse(values) else values


def write_gzip_npy(path):
    with gzip.open(path, "wb") as file:
        np.save(file, MATRIX)


WRITERS = {
    "m.npy": lambda path: np.save(path, np.asfortranarray(MATRIX, dtype=">f4")),
    "m.npy.gz": write_gzip_npy,
    "m.npz": lambda path: np.savez_compressed(path, matrix=MATRIX, scale=2.0, vector=np.ones(3)),
    "csc.npz": lambda path: sparse.save_npz(path, sparse.csc_matrix(MATRIX)),
    "coo.npz": lambda path: sparse.save_npz(path, sparse.coo_array(MATRIX)),
    "dense.mtx": lambda path: io.mmwrite(path, MATRIX),
    "sparse.mtx": lambda path: io.mmwrite(path, sparse.coo_array(MATRIX), symmetry="symmetric"),
    "m.mat": lambda path: io.savemat(path, {"A": MATRIX, "n": 4, "name": "text"}),
    "struct.mat": lambda path: io.savemat(path, {"Problem": {"A": sparse.csc_array(MATRIX), "id": 1}}),
    "k.grm.bin": lambda path: LOWER.astype("<f4").tofile(path),
    "k.grm.gz": lambda path: path.write_bytes(gzip.compress(PAIRS.encode())),
    "k.grm": lambda path: path.write_text(PAIRS),
    "k.rel": lambda path: np.savetxt(path, np.tril(MATRIX), delimiter="\t"),
    "k.rel.gz": lambda path: np.savetxt(path, MATRIX, delimiter="\t"),
    "k.rel.bin": lambda path: MATRIX.tofile(path),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "k.grm.id").write_text("".join(f"{family}\t{person}\r\n" for family, person in PEOPLE))
    (tmp_path / "k.rel.id").write_text("#FID\tIID\n" + "".join(f"{family} {person}\n" for family, person in PEOPLE))
    for name, write in WRITERS.items():
        write(tmp_path / name)
    return tmp_path


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_matrix_and_its_labels(folder, name):
    found = read(folder / name)
    np.testing.assert_array_equal(dense(found.values), MATRIX)
    assert found.labels == (PEOPLE if name.startswith("k.") else None)


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_cut_short_is_named(folder, name):
    whole = (folder / name).read_bytes()
    (folder / name).write_bytes(whole[: len(whole) * 3 // 5])
    with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
        read(folder / name)


def test_npy_and_grm_are_mapped_without_pandas_or_scipy(folder):
    script = """if True:
        import sys, numpy, eigenspike
        assert isinstance(eigenspike.read("m.npy").values, numpy.memmap)
        assert isinstance(eigenspike.read("k.grm.bin").values.values.base, numpy.memmap)
        assert not {"pandas", "scipy"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)


def test_several_arrays_need_a_key_and_may_have_labels(tmp_path):
    np.savez(tmp_path / "m.npz", first=MATRIX, second=2 * MATRIX, labels=list("abcd"))
    with pytest.raises(ValueError, match=r"'first', 'second'.*--key"):
        read(tmp_path / "m.npz")
    found = read(tmp_path / "m.npz", key="second")
    assert (found.values[0, 0], found.labels) == (2, tuple("abcd"))


@pytest.mark.parametrize(("save", "name"), [(np.save, "m.npy"), (np.savez, "m.npz")])
def test_pickled_objects_are_refused(tmp_path, save, name):
    save(tmp_path / name, MATRIX.astype(object))
    with pytest.raises(ValueError, match="pickle"):
        read(tmp_path / name)


def test_sparse_indices_beyond_the_matrix_are_refused(tmp_path):
    np.savez(tmp_path / "m.npz", format="csr", shape=[2, 2], data=[1.0], indices=[10**8], indptr=[0, 1, 1])
    with pytest.raises(ValueError, match="indices"):
        read(tmp_path / "m.npz")


@pytest.mark.parametrize(
    "header",
    [
        "coordinate real general\n9000000000 9000000000 1",
        "coordinate real general\n9 9 9000000000000",
        "array real general\n9000000 9000000",
    ],
)
def test_a_huge_matrix_market_header_is_refused(tmp_path, header):
    (tmp_path / "m.mtx").write_text(f"%%MatrixMarket matrix {header}\n1 1 1\n")
    with pytest.raises(ValueError, match=r"the limit is|is allowed here"):
        read(tmp_path / "m.mtx")


def test_a_huge_numpy_header_is_refused(tmp_path):
    with (tmp_path / "m.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**7)})
    with zipfile.ZipFile(tmp_path / "m.npz", "w") as archive:
        archive.write(tmp_path / "m.npy", "m.npy")
    for name, message in (("m.npy", "cut short"), ("m.npz", "is allowed here")):
        with pytest.raises(ValueError, match=message):
            read(tmp_path / name)


def test_people_who_do_not_match_the_matrix_are_named(folder):
    (folder / "k.grm.id").write_text("f 1\nf 2\nf 3\n")
    with pytest.raises(ValueError, match=r"3 people in k\.grm\.id"):
        read(folder / "k.grm.bin")
    (folder / "k.grm.id").write_text("f 1\nf 2\nf 3\nf 2\n")
    with pytest.raises(ValueError, match=r"'f 2' is a duplicate.*lines 2 and 4"):
        read(folder / "k.grm.bin")


def test_a_pair_out_of_order_is_named(folder):
    (folder / "k.grm").write_text(PAIRS.replace("3\t2\t50", "3\t1\t50"))
    with pytest.raises(ValueError, match="line 5 "):
        read(folder / "k.grm")


def test_files_from_other_tools_read_right(data):
    found = {path.name: read(path) for path in (data / "formats").iterdir() if not path.name.endswith((".id", "N.bin"))}
    values = {name: dense(labelled.values) for name, labelled in found.items()}
    assert values["array_symmetric.mtx"].tolist() == [[1, 22, 33], [22, 2, 44], [33, 44, 3]]
    assert values["coordinate_pattern_symmetric_row.mtx"].tolist() == [[0, 0, 1], [0, 0, 1], [1, 1, 0]]
    assert values["lund_a.mtx"][0, 7] == -1.2179486e07
    assert found["cor_matrix.csv"].labels == ("mpg", "cyl", "disp", "hp", "drat")
    assert values["cor_matrix.csv"][1, 0] == -0.852161959426613
    for name in ("plink.grm.gz", "plink.rel"):
        np.testing.assert_allclose(values[name], values["plink.grm.bin"], atol=1e-5)
        assert found[name].labels == found["plink.grm.bin"].labels


def market(tmp_path, banner, sizes, lines):
    (tmp_path / "m.mtx").write_text("\n".join([f"%%MatrixMarket matrix {banner}", "% a remark", sizes, *lines]))
    return dense(read(tmp_path / "m.mtx").values)


@pytest.mark.parametrize("n", [4, 300])
def test_a_symmetric_array_cut_short_is_not_filled_with_zeros(tmp_path, n):
    with pytest.raises(ValueError, match="truncated"):
        market(tmp_path, "array real symmetric", f"{n} {n}", ["0.5"] * (n * (n + 1) // 2 - 1))


@pytest.mark.parametrize("n", [3, 200])
def test_a_symmetric_file_that_lists_both_triangles_is_not_doubled(tmp_path, n):
    values = np.add.outer(range(n), range(n)) + 0.5
    lines = [f"{i + 1} {j + 1} {value}" for (i, j), value in np.ndenumerate(values)]
    assert market(tmp_path, "coordinate real symmetric", f"{n} {n} {n * n}", lines).tolist() == values.tolist()
    with pytest.raises(ValueError, match="both triangles, and they differ"):
        market(tmp_path, "coordinate real symmetric", f"{n} {n} {n * n}", [lines[0], "1 2 9", *lines[2:]])


def test_a_matrix_market_file_gives_the_numbers_that_it_holds(tmp_path):
    assert market(tmp_path, "coordinate integer general", "2 2 2", ["1 1 2.7", "2 2 1e3"]).tolist() == [
        [2.7, 0],
        [0, 1e3],
    ]
    assert market(tmp_path, "array real symmetric", "2 2", ["1 -2", "3e-1"]).tolist() == [[1, -2], [-2, 0.3]]
    with pytest.raises(ValueError, match="header is wrong"):
        market(tmp_path, "coordinate pattern general", "2 2 1", ["1 1 2.7"])


def test_a_matlab_string_beside_the_matrix_is_passed_over(tmp_path):
    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    def variable(kind, *parts):
        return element(14, element(6, struct.pack("<II", kind, 0)) + b"".join(parts))

    # An opaque object has no dimensions: only its name, its type system, its class, and a reference to its contents.
    reference = variable(13, element(5, struct.pack("<ii", 6, 1)), element(1, b""), element(6, bytes(24)))
    string = variable(17, element(1, b"title"), element(1, b"MCOS"), element(1, b"string"), reference)
    io.savemat(tmp_path / "m.mat", {"A": MATRIX})
    (tmp_path / "m.mat").write_bytes((tmp_path / "m.mat").read_bytes() + string)
    assert read(tmp_path / "m.mat").values.tolist() == MATRIX.tolist()


@pytest.mark.parametrize("name", ["c.vcf.gz", "c.pgen", "c.h5", "m.xls", "c.fam", "k.king.id"])
def test_a_format_that_is_not_read_is_refused_by_its_name_with_a_remedy(tmp_path, name):
    (tmp_path / name).write_text("1 2\n2 5\n")
    with pytest.raises(ValueError, match=r"Convert|Save it as|Give the"):
        read(tmp_path / name)


def test_a_missing_library_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    (tmp_path / "m.parquet").write_bytes(b"PAR1")
    with pytest.raises(ValueError, match=r"eigenspike\[parquet\]"):
        read(tmp_path / "m.parquet")
