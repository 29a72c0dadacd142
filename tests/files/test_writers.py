import csv
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_records import made_record

from eigenspike.files import read, read_table
from eigenspike.files.writers import write_components, write_loadings, write_matrix, write_scores, write_table

MATRIX = np.eye(4) + np.add.outer(range(4), range(4)) / 70
PEOPLE = (("f", "1"), ("f", "2"), ("g", "1"), ("g", "007"))
FORMULAS = ("=1+1", "@SUM(A1)", "'-2", "+a;=b")


@pytest.mark.parametrize("name", ["m.csv", "m.tsv", "m.csv.gz"])
@pytest.mark.parametrize("labels", [PEOPLE, FORMULAS, (5, -1, 7, 2), ("007", "NA", "1.0", "'tis")])
def test_a_matrix_and_its_labels_read_back(tmp_path, name, labels):
    write_matrix(MATRIX, labels, tmp_path / name)
    found = read(tmp_path / name)
    assert (found.labels, found.values.tolist()) == (labels, MATRIX.tolist())


@given(
    st.lists(
        st.text("ab1,;\t\n\"'=-# é", max_size=5).map("{}x".format).map(str.strip), min_size=4, max_size=4, unique=True
    )
)
def test_any_text_labels_read_back(tmp_path_factory, labels):
    path = tmp_path_factory.getbasetemp() / "labels.csv"
    write_matrix(MATRIX, tuple(labels), path)
    assert read(path).labels == tuple(labels)


def test_no_label_starts_a_formula(tmp_path):
    write_matrix(MATRIX, FORMULAS, tmp_path / "m.csv")
    write_components(made_record(FORMULAS), tmp_path / "c.csv")
    for name in ("m.csv", "c.csv"):
        header, *rows = csv.reader((tmp_path / name).read_text().splitlines())
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in header + [row[0] for row in rows])


def test_a_grm_is_a_float32_triangle_with_people_and_marker_counts(tmp_path):
    write_matrix(MATRIX, ("a b", "c", "d", "e"), tmp_path / "k.grm.bin")
    assert (tmp_path / "k.grm.bin").read_bytes() == MATRIX[np.tril_indices(4)].astype("<f4").tobytes()
    assert (tmp_path / "k.grm.id").read_text() == "a_b\ta_b\nc\tc\nd\td\ne\te\n"
    assert np.fromfile(tmp_path / "k.grm.N.bin", "<f4").tolist() == [1] * 10
    np.full(10, 500, "<f4").tofile(tmp_path / "markers")
    write_matrix(MATRIX, PEOPLE, tmp_path / "k.grm.bin", markers=tmp_path / "markers")
    assert np.fromfile(tmp_path / "k.grm.N.bin", "<f4").tolist() == [500] * 10
    assert read(tmp_path / "k.grm.bin").labels == PEOPLE


@pytest.mark.skipif(not shutil.which("plink1.9"), reason="PLINK is not installed")
def test_plink_finds_the_relatives_in_a_written_grm(tmp_path):
    kinship = np.eye(4)
    kinship[1, 2] = kinship[2, 1] = 0.5
    write_matrix(kinship, PEOPLE, tmp_path / "k.grm.bin")
    command = ["plink1.9", "--grm-bin", "k", "--rel-cutoff", "0.1", "--out", "kept", "--memory", "100"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    kept = {tuple(line.split()) for line in (tmp_path / "kept.grm.id").read_text().splitlines()}
    assert set(PEOPLE) - kept in ({PEOPLE[1]}, {PEOPLE[2]})


@pytest.mark.parametrize(("name", "separator", "rank"), [("c.csv", ",", 0), ("c.csv", ",", 2), ("c.eigenvec", "\t", 2)])
def test_components_are_written_beside_family_and_individual(tmp_path, name, separator, rank):
    record = made_record(PEOPLE, rank)
    write_components(record, tmp_path / name)
    table = pd.read_csv(tmp_path / name, sep=separator, dtype=str)
    assert tuple(table.iloc[:, :2].itertuples(index=False, name=None)) == PEOPLE
    np.testing.assert_array_equal(table.iloc[:, 2:].to_numpy(dtype=float), record.components.vectors)


def test_an_unknown_ending_writes_nothing(tmp_path):
    with pytest.raises(ValueError, match="must end in"):
        write_matrix(MATRIX, None, tmp_path / "m.json")
    assert not list(tmp_path.iterdir())


def test_with_no_components_there_is_no_covariate_file(tmp_path, caplog):
    write_scores(MATRIX, PEOPLE, tmp_path / "c.eigenvec")
    write_scores(MATRIX[:, :0], PEOPLE, tmp_path / "c.eigenvec")
    assert (list(tmp_path.iterdir()), "nothing to adjust for" in caplog.text) == ([], True)


def test_a_gzip_header_names_the_file_itself(tmp_path):
    write_matrix(MATRIX, None, tmp_path / "m.csv.gz")
    assert (tmp_path / "m.csv.gz").read_bytes()[10:].startswith(b"m.csv\0")


@pytest.mark.parametrize("name", ["m.csv", "m.tsv.gz", "m.npy", "m.parquet", "m.grm.bin"])
def test_blocks_of_rows_are_written_as_the_whole_or_not_at_all(tmp_path, name):
    if name.endswith("parquet"):
        pytest.importorskip("pyarrow")
    with pytest.raises(ValueError, match="3 rows, and there should be 4"):
        write_matrix(iter([MATRIX[:1], MATRIX[1:3]]), PEOPLE, tmp_path / name)
    assert not list(tmp_path.iterdir())
    write_matrix(iter([MATRIX[:1], MATRIX[1:]]), PEOPLE, tmp_path / name)
    found = read(tmp_path / name)
    values = found.values.to_dense() if name == "m.grm.bin" else found.values
    np.testing.assert_allclose(values, MATRIX, rtol=1e-7 * (name == "m.grm.bin"))
    assert found.labels == (None if name == "m.npy" else PEOPLE)


@pytest.mark.parametrize("name", ["t.csv", "t.npy", "t.parquet"])
@pytest.mark.parametrize("rows", [None, tuple(f"s{i}" for i in range(12))])
def test_a_rectangular_table_reads_back(tmp_path, name, rows):
    if name.endswith("parquet"):
        pytest.importorskip("pyarrow")
    values = np.random.default_rng(0).normal(size=(12, 4))
    write_table(iter(np.array_split(values, 3)), rows, ("=1+1", "+a;=b", "b", "c"), tmp_path / name)
    table = read_table(tmp_path / name)
    assert table.values.tolist() == values.tolist()
    assert name == "t.npy" or (table.rows, table.columns) == (rows or tuple(range(12)), ("=1+1", "+a;=b", "b", "c"))


def test_loadings_of_markers_carry_their_alleles(tmp_path):
    write_loadings([[0.5], [-1.5]], ["rs1", "rs2"], tmp_path / "l.tsv", alleles=np.array([["A", "G"], ["T", "C"]]))
    assert pd.read_csv(tmp_path / "l.tsv", sep="\t").to_dict("list") == {
        "variable": ["rs1", "rs2"],
        "allele": ["A", "T"],
        "other_allele": ["G", "C"],
        "component_1": [0.5, -1.5],
    }
