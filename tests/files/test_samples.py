"""Tables of samples and variables, from every format that holds one."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import io, sparse

from eigenspike.files import delimited, read, read_table
from eigenspike.files.labels import Individual

COUNTS = np.random.default_rng(0).poisson(1.0, (7, 5))
CELLS, GENES = tuple(f"AAC{i}-1" for i in range(7)), tuple(f"ENSG{j}" for j in range(5))


def measured(count, width=4, seed=0):
    values = np.random.default_rng(seed).normal(size=(count, width)).round(4)
    return pd.DataFrame(values, columns=[f"x {j}" for j in range(width)])


@settings(max_examples=150)
@given(
    count=st.sampled_from([5, 12, 90]),
    width=st.sampled_from([2, 3, 5]),
    texts=st.integers(0, 4),
    identifier=st.sampled_from([None, "name", "sample_id"]),
    separator=st.sampled_from([",", ";", "\t", " ", "|"]),
    title=st.sampled_from(["", "Field survey\n", "Survey of 2020\n\n", "# by a script, version 2\n"]),
    footer=st.sampled_from(["", "\nUnpublished\n", "# end\n"]),
    gaps=st.booleans(),
    shuffle=st.randoms(use_true_random=False),
)
def test_columns_of_any_kind_may_come_in_any_order(
    tmp_path_factory, count, width, texts, identifier, separator, title, footer, gaps, shuffle
):
    frame = measured(count, width)
    if gaps:
        frame.iloc[0, 0] = frame.iloc[3, -1] = np.nan
    groups = {f"group {k}": [["north", "far; south"][i % 2] for i in range(count)] for k in range(texts)}
    names = [f"s{i}" if identifier == "name" else 900 - 7 * i % 101 for i in range(count)]
    whole = frame.assign(**groups, **({identifier: names} if identifier else {}))
    whole = whole[shuffle.sample(list(whole), whole.shape[1])]
    path = tmp_path_factory.getbasetemp() / "survey.txt"
    path.write_text(title + whole.to_csv(sep=separator, index=False, na_rep="NA" * (separator == " ")) + footer)
    table = read_table(path, decimal=".")
    assert (sorted(table.columns), sorted(table.left_out)) == (list(frame), list(groups))
    assert table.rows == (tuple(names) if identifier else None)
    np.testing.assert_array_equal(table.values, frame[list(table.columns)])


def test_the_correlation_carries_its_table_and_names_the_text_left_out(tmp_path):
    frame = measured(300)
    frame.assign(site=["north", "south"] * 150, flat=2.0).to_csv(tmp_path / "t.csv", index=False)
    found = read(tmp_path / "t.csv", samples="rows")
    assert found.labels == found.table.columns == tuple(frame)
    assert [note.split(": ")[1] for note in found.notes] == ["site.", "flat."]
    np.testing.assert_allclose(found.values, frame.corr())
    np.testing.assert_array_equal(found.table.values, frame)


def test_samples_in_columns_come_back_as_rows_without_the_annotations(tmp_path):
    frame = measured(6, 50).set_axis(list("abcdef"))
    whole = frame.assign(tissue=["liver", "lung"] * 3).T.assign(kind="coding")
    whole.to_csv(tmp_path / "t.tsv", sep="\t")
    table = read_table(tmp_path / "t.tsv", samples="columns")
    assert (table.rows, table.columns, table.left_out) == (tuple("abcdef"), tuple(frame), ("kind", "tissue"))
    np.testing.assert_array_equal(table.values, frame)


@pytest.mark.parametrize("block", [50, 10**6])
def test_text_that_starts_late_is_left_out_and_a_repeated_header_is_skipped(tmp_path, monkeypatch, block):
    monkeypatch.setattr(delimited, "_BLOCK", block)
    frame = measured(120)
    whole = frame.assign(remark=[""] * 100 + ["wet"] * 20)
    (tmp_path / "t.csv").write_text(whole[:70].to_csv(index=False) + whole[70:].to_csv(index=False))
    table = read_table(tmp_path / "t.csv")
    assert (table.left_out, "line 72" in table.notes[1]) == (("remark",), True)
    np.testing.assert_array_equal(table.values, frame)


def test_per_cent_and_currency_are_numbers_but_a_quantile_is_a_name(tmp_path):
    (tmp_path / "t.csv").write_text('a,b\n1.5%,"$1,200.50"\n-2%,($3)\n7%,$4\n')
    assert read_table(tmp_path / "t.csv").values.tolist() == [[0.015, 1200.5], [-0.02, -3], [0.07, 4]]
    (tmp_path / "t.csv").write_text("5%,50%,95%\n1.5,2,3\n2.5,3,4\n")
    assert read_table(tmp_path / "t.csv").columns == ("5%", "50%", "95%")


def test_plinks_identifiers_label_the_samples_of_a_text_table(tmp_path):
    (tmp_path / "t.raw").write_text("FID IID PAT MAT SEX PHENOTYPE a_A b_C\nf 01 0 0 1 -9 0 2\nf 02 0 0 2 -9 NA 1\n")
    table = read_table(tmp_path / "t.raw")
    assert (table.rows, table.columns) == ((("f", "01"), ("f", "02")), ("a_A", "b_C"))
    (tmp_path / "t.tsv").write_text("#IID\tPC1\tPC2\n1\t0.5\t0.1\n2\t0.2\t0.3\n")
    assert [(type(row), row) for row in read_table(tmp_path / "t.tsv").rows] == [(Individual, "1"), (Individual, "2")]


@pytest.mark.parametrize("index", ["none", "names", "dates", "levels"])
def test_parquet_gives_its_numbers_its_index_and_the_text_left_out(tmp_path, index):
    pytest.importorskip("pyarrow")
    frame = measured(60).assign(count=pd.array([None, *range(59)], "Int64"), third=np.float32(1 / 3), on=True)
    days, letters = pd.date_range("2020", periods=60), [f"s{i}" for i in range(60)]
    indices = {"none": range(60), "names": letters, "dates": days, "levels": [["a"] * 60, letters]}
    frame.assign(site=pd.Categorical(["n", "s"] * 30)).set_axis(indices[index]).to_parquet(tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    first = {"none": None, "names": "s0", "dates": "2020-01-01", "levels": "a s0"}[index]
    assert (table.rows and table.rows[0], table.columns, table.left_out) == (first, tuple(frame), ("site",))
    np.testing.assert_array_equal(table.values, frame.astype(float))


@pytest.fixture
def genotypes(tmp_path):
    """Seven samples and five markers, packed as the format's specification says."""
    pytest.importorskip("bed_reader")
    calls = np.random.default_rng(0).choice([0, 1, 2, -127], (7, 5))
    bits = np.vectorize({2: 0, -127: 1, 1: 2, 0: 3}.get)(np.vstack([calls, [2] * 5])).T.reshape(5, 2, 4)
    (tmp_path / "g.bed").write_bytes(b"\x6c\x1b\x01" + (bits @ 4 ** np.arange(4)).astype(np.uint8).tobytes())
    (tmp_path / "g.fam").write_text("".join(f"NA 0{i} 0 0 1 -9\n" for i in range(7)))
    (tmp_path / "g.bim").write_text("1 rs1 0 5 A G\n1 . 0 6 T C\nchrX rs3 0 7 A C\n2 rs4 0 8 G T\n23 rs5 0 9 A T\n")
    return calls[:, [0, 1, 3]]


def test_a_bed_file_gives_blocks_of_autosomal_markers_with_their_alleles(tmp_path, genotypes):
    table = read_table(tmp_path / "g.bed")
    assert (table.values.shape, table.rows[1], table.columns) == ((7, 3), ("NA", "01"), ("rs1", "1:6:C:T", "rs4"))
    assert (table.alleles.tolist(), "2 markers" in table.notes[0]) == ([["A", "G"], ["T", "C"], ["G", "T"]], True)
    block = table.values.markers(slice(1, 3))
    assert (block.dtype, block.tolist()) == (np.int8, genotypes[:, 1:].tolist())
    np.testing.assert_array_equal(table.values.toarray(), np.where(genotypes < 0, np.nan, genotypes))


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("g.bed", lambda whole: whole[:-1], "truncated"),
        ("g.bed", lambda whole: b"chr1\t5\t9\n", "not an unzipped PLINK .bed"),
        ("g.bim", lambda whole: b"", "g.bim must be beside it"),
        ("g.fam", lambda whole: whole[:-4], "six cells"),
        ("g.fam", lambda whole: whole.replace(b"01", b"00"), "duplicate"),
    ],
)
def test_a_bed_file_that_does_not_match_its_companions_is_refused(tmp_path, genotypes, name, spoil, message):
    (tmp_path / name).write_bytes(spoil((tmp_path / name).read_bytes()))
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / "g.bed")


@pytest.mark.filterwarnings("ignore::FutureWarning:anndata", "ignore::DeprecationWarning:anndata")
@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_matrix])
def test_an_h5ad_file_gives_the_matrix_asked_for_and_sparse_stays_sparse(tmp_path, form):
    anndata = pytest.importorskip("anndata")
    names = {"obs": pd.DataFrame(index=list(CELLS)), "var": pd.DataFrame(index=list(GENES))}
    extras = {"layers": {"counts": form(COUNTS)}, "obsp": {"near": sparse.csr_matrix(COUNTS @ COUNTS.T)}}
    anndata.AnnData(form(np.log1p(COUNTS)), **names, **extras).write_h5ad(tmp_path / "c.h5ad")
    table, counts = read_table(tmp_path / "c.h5ad"), read_table(tmp_path / "c.h5ad", key="counts").values
    assert (table.rows, table.columns, sparse.issparse(table.values)) == (CELLS, GENES, form is not np.array)
    assert "layers/counts" in table.notes[0]
    assert sparse.csr_array(table.values).toarray().tolist() == np.log1p(COUNTS).tolist()
    assert sparse.csr_array(counts).toarray().tolist() == COUNTS.tolist()
    assert read(tmp_path / "c.h5ad", key="obsp/near").labels == CELLS


@pytest.mark.parametrize(("prefix", "features", "ending"), [("", "genes", ""), ("GSM1_", "features", ".gz")])
def test_a_10x_folder_gives_cells_by_genes(tmp_path, prefix, features, ending):
    kinds = ["\tGene Expression"] * 4 + ["\tAntibody Capture"] if ending else [""] * 5
    texts = {f"{features}.tsv": [f"{gene}\tsymbol{kind}" for gene, kind in zip(GENES, kinds, strict=True)]}
    for name, lines in (texts | {"barcodes.tsv": CELLS}).items():
        with (gzip.open if ending else open)(tmp_path / f"{prefix}{name}{ending}", "wt") as file:
            file.write("\n".join(lines) + "\n")
    with (gzip.open if ending else open)(tmp_path / f"{prefix}matrix.mtx{ending}", "wb") as file:
        io.mmwrite(file, sparse.coo_array(COUNTS.T))
    table, genes = read_table(tmp_path), 5 - bool(ending)
    assert (table.rows, table.columns, len(table.notes)) == (CELLS, GENES[:genes], bool(ending))
    assert (table.values.format, table.values.toarray().tolist()) == ("csr", COUNTS[:, :genes].tolist())
    (tmp_path / f"{prefix}barcodes.tsv{ending}").unlink()
    with pytest.raises(ValueError, match=r"no .*barcodes\.tsv"):
        read_table(tmp_path)


def test_an_array_stays_mapped_either_way_round(tmp_path):
    np.save(tmp_path / "t.npy", COUNTS)
    for samples, expected in (("rows", COUNTS), ("columns", COUNTS.T)):
        values = read_table(tmp_path / "t.npy", samples=samples).values
        assert (type(values), values.tolist()) == (np.memmap, expected.tolist())


@pytest.mark.parametrize(
    ("name", "header", "options"),
    [("e.edges", "", {}), ("e.txt", "from to weight\n", {}), ("e.txt", "", {"layout": "edges"})],
)
def test_an_edge_list_is_the_table_of_its_adjacency_which_may_be_directed(tmp_path, name, header, options):
    (tmp_path / name).write_text(header + "0 1 2\n1 0 3\n1 2 4\n2 2 5\n")
    assert read_table(tmp_path / name, **options).values.toarray().tolist() == [[0, 2, 0], [3, 0, 4], [0, 0, 5]]


def test_an_empty_sample_is_not_dropped_in_silence(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1.5,2\n,\n3,4\n5,7\n,\n")
    assert read_table(tmp_path / "t.csv").notes == ("Left out, as holding no numbers: line 3 (empty).",)


@pytest.mark.parametrize("corner", ["", "sample", None])
def test_wavelengths_above_spectra_are_their_names(tmp_path, corner):
    frame = measured(20, 30).set_axis(400 + np.arange(30) / 2, axis=1)
    (tmp_path / "t.csv").write_text(frame.to_csv(index=corner is not None, index_label=corner))
    np.testing.assert_array_equal(read_table(tmp_path / "t.csv").values, frame)


@pytest.mark.parametrize("name", ["k.king", "k.grm.bin", "d.phy"])
def test_a_matrix_of_relations_is_no_table(tmp_path, name):
    (tmp_path / name).write_text("0.5\n0.1 0.2\n")
    with pytest.raises(ValueError, match="not a table of observations"):
        read_table(tmp_path / name)


@pytest.mark.parametrize("header", ["Price,Close,Close\nTicker,a,b\nDate,,\n", "day,a,b\n,(cm),[kg]\n"])
def test_a_header_of_several_rows_gives_its_names_and_no_sample(tmp_path, header):
    (tmp_path / "t.csv").write_text(header + "mon,1.5,2\ntue,3,4\nwed,5,7\n")
    table = read_table(tmp_path / "t.csv")
    assert (table.rows, table.columns, len(table.notes)) == (("mon", "tue", "wed"), ("a", "b"), 1)
