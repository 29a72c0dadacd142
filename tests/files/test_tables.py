"""Tables in text and in workbooks, as other tools write them."""

import gzip
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenspike.files import delimited, read
from eigenspike.files.cells import number, numbers
from eigenspike.files.options import Options

MATRIX = np.array([[1, 0.25, -0.5, 0], [0.25, 2, 0.125, 3], [-0.5, 0.125, 1234.5, 7], [0, 3, 7, 4]])
NAMES = ("Zoë", "b c", "NA", "d")


def symmetric(n, seed=0):
    values = np.random.default_rng(seed).normal(size=(n, n))
    return values + values.T


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, name="m.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        return read(tmp_path / name, **options)

    return read_text


LABELS = {
    "words": lambda n: [f"gene {i}" for i in range(n)],
    "positions": lambda n: list(range(n)),
    "numbers": lambda n: [1000 + 37 * i % 101 for i in range(n)],
    "chromosomes": lambda n: [*map(str, range(1, n)), "X"],
    "awkward": lambda n: [f'a,"b";\t{i}\nc' for i in range(n)],
}


@settings(max_examples=120)
@given(
    n=st.sampled_from([4, 5, 9, 45]),
    naming=st.sampled_from(list(LABELS)),
    header=st.booleans(),
    index=st.booleans(),
    corner=st.sampled_from([None, "id", False]),
    dialect=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", ",,", "|."]),
    quoting=st.sampled_from([0, 1, 2]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    prefix=st.sampled_from(["", "\ufeff", "Results\n\n", "# made by a script\n"]),
    gaps=st.booleans(),
    whole=st.booleans(),
)
def test_whatever_pandas_writes_reads_back(
    tmp_path_factory, n, naming, header, index, corner, dialect, quoting, line_end, prefix, gaps, whole
):
    values, labels = symmetric(n).round(0 if whole else 5), LABELS[naming](n)
    if gaps:
        values[2, 1] = values[1, 2] = values[-1, 1] = values[1, -1] = np.nan
    if corner is False and naming != "words":
        corner = None
    text = pd.DataFrame(values, labels, labels).to_csv(
        sep=dialect[0], decimal=dialect[1], header=header, index=index, index_label=corner, quoting=quoting,
        lineterminator=line_end, na_rep="NA" if dialect[0] == " " else "", float_format="%.10g",
    )  # fmt: skip
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes((prefix + text).encode())
    found = read(path)
    np.testing.assert_allclose(found.values, values, rtol=1e-15)
    assert found.labels == (tuple(labels) if header or index else None)


@pytest.mark.parametrize(
    "text",
    [
        '"a" "b"\n"a" 1 2\n"b" 2 5\n',  # R's write.table
        '"";"a";"b"\n"a";1,0;2\n"b";2;5\n',  # R's write.csv2
        "     a    b\na  1.0  2.0\nb  2.0  5.0\n",  # pandas, printed
        "sep=;\n;a;b\na;1;2\nb;2;5\n;;\n;;\n",
        ",a,b,\na,1,2,\nb,2,5,\n",
        ", a, b\na, 1, 2\n\nb, 2, 5",
        ",b,a\na,2,1\nb,5,2\n",
        ",V1,V2\na,1,2\nb,2,5\n",
        ",a,b\n0,1,2\n1,2,5\n",
        ",a,b\na,1,\nb,2,5\n",
        ",a,b\na,1,2\nb,NA,5\n",
        ",a,b\na,1\nb,2,5\n",
        "a 1\nb 2 5\n",
        "# a,b\n1,2\n2,5\n",
    ],
)
def test_ordinary_forms_of_one_small_matrix_agree(read_text, text):
    found = read_text(text)
    assert (found.values.tolist(), found.labels) == ([[1, 2], [2, 5]], ("a", "b"))


@pytest.mark.parametrize("n", [1, 2, 3, 4, 50])
@pytest.mark.parametrize("delimiter", [" ", ","])
@pytest.mark.parametrize("triangle", [False, True])
def test_bare_numbers_are_a_matrix_at_every_size(read_text, n, delimiter, triangle):
    distances = np.abs(np.subtract.outer(range(n), range(n)))  # its first row looks like a header
    rows = (row[: i + 1] if triangle else row for i, row in enumerate(distances))
    found = read_text("".join(delimiter.join(map(str, row)) + "\n" for row in rows))
    assert (found.values.tolist(), found.labels) == (distances.tolist(), None)


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("gone", [0, 3, 7, "diagonal"])
def test_whole_missing_rows_and_a_blank_diagonal_keep_their_place(read_text, labelled, gone):
    values, names = symmetric(8).round(4), list("abcdefgh")
    if gone == "diagonal":
        np.fill_diagonal(values, np.nan)
    else:
        values[gone] = values[:, gone] = np.nan
    found = read_text(pd.DataFrame(values, names, names).to_csv(header=labelled, index=labelled))
    np.testing.assert_array_equal(found.values, values)


def test_numbers_may_be_grouped_bracketed_or_logical(read_text):
    expected = [[1234.5, -2], [-2, 1]]
    assert read_text(',a,b\na,"1,234.5",(2)\nb,−2,TRUE\n').values.tolist() == expected
    assert read_text(";a;b\na;1.234,5;-2,0\nb;-2;1\n").values.tolist() == expected


def test_a_mark_that_could_mean_either_needs_the_option(read_text):
    text = ";a;b\na;1,234;2\nb;2;5\n"
    with pytest.raises(ValueError, match=r"'1,234', in line 2.*--decimal"):
        read_text(text)
    assert [read_text(text, decimal=mark).values[0, 0] for mark in ",."] == [1.234, 1234]


@pytest.mark.parametrize("line", [2, 30, 55])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda cells: cells[:-1], "line {} is ragged: it has 60 cells where the others have 61"),
        (lambda cells: [*cells, "1"], "line {} is ragged: it has 62 cells"),
        (lambda cells: [*cells[:6], "oops", *cells[7:]], "line {}, column 7 holds 'oops'"),
        (lambda cells: [*cells[:6], "1_0", *cells[7:]], "line {}, column 7 holds '1_0'"),
        (lambda cells: ["g58", *cells[1:]], "'g58' is a duplicate: it is in lines {} and 60"),
    ],
)
def test_a_fault_is_named_with_its_place(read_text, line, spoil, message):
    names = [f"g{i}" for i in range(60)]
    lines = pd.DataFrame(symmetric(60), names, names).to_csv(float_format="%.3f").splitlines()
    lines[line - 1] = ",".join(spoil(lines[line - 1].split(",")))
    with pytest.raises(ValueError, match=r"m\.csv.*" + message.format(line)):
        read_text("\n".join(lines))


def test_a_spoilt_first_entry_is_not_taken_for_a_heading(read_text):
    text = pd.DataFrame(symmetric(8)).to_csv(header=False, index=False)
    with pytest.raises(ValueError, match="line 1, column 1 holds 'about "):
        read_text("about " + text)


def test_fractions_as_labels_are_not_guessed_at(read_text):
    text = pd.DataFrame(MATRIX, [0.5, 0.1, 0.7, 0.2], [0.5, 0.1, 0.7, 0.2]).to_csv()
    with pytest.raises(ValueError, match="--header or --no-header"):
        read_text(text)
    assert [len(read_text(text, header=header).values) for header in (True, False)] == [4, 5]


def test_rows_and_columns_that_cannot_be_matched_are_named(read_text):
    with pytest.raises(ValueError, match="row 'd' has no column"):
        read_text(pd.DataFrame(MATRIX, list("abcd"), list("bacz")).to_csv())


def test_batches_of_any_size_give_the_same_table(read_text, monkeypatch):
    values = symmetric(70)
    values[60, 69] = values[69, 60] = np.nan
    monkeypatch.setattr(delimited, "_BLOCK", 150)
    np.testing.assert_allclose(read_text(pd.DataFrame(values).to_csv()).values, values, rtol=1e-12)


def test_gzip_and_other_encodings_are_read(tmp_path):
    text = pd.DataFrame(MATRIX, NAMES, NAMES).to_csv(sep="\t")
    (tmp_path / "m.TSV.GZ").write_bytes(gzip.compress(text.encode()))
    (tmp_path / "m.txt").write_text(text, encoding="utf-16")
    with pytest.raises(ValueError, match="--encoding"):
        read(tmp_path / "m.txt")
    assert read(tmp_path / "m.TSV.GZ").labels == read(tmp_path / "m.txt", encoding="utf-16").labels == NAMES


def test_a_sheet_is_found_past_notes_a_title_and_a_margin(tmp_path):
    with pd.ExcelWriter(tmp_path / "m.xlsx") as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="notes", index=False)
        pd.DataFrame(MATRIX, NAMES, NAMES).to_excel(book, sheet_name="data", startrow=3, startcol=2)
        book.sheets["data"]["A1"] = "A title"
    found = read(tmp_path / "m.xlsx")
    assert (found.values.tolist(), found.labels) == (MATRIX.tolist(), NAMES)


def test_several_sheets_of_numbers_need_a_key(tmp_path):
    book = openpyxl.Workbook()
    for scale in (1, 2):
        sheet = book.create_sheet(f"times {scale}")
        for i, row in enumerate(scale * MATRIX):
            sheet.append(row[: i + 1].tolist())
    book.save(tmp_path / "m.xlsx")
    with pytest.raises(ValueError, match=r"'times 1', 'times 2'.*--key"):
        read(tmp_path / "m.xlsx")
    assert read(tmp_path / "m.xlsx", key="times 2", diagonal=True).values.tolist() == (2 * MATRIX).tolist()


def test_every_digit_counts_however_many_zeros_lead(read_text):
    values = symmetric(50) * 10.0 ** -np.add.outer(range(50), range(50)).clip(max=25)
    for decimal in ".,":
        rows = (";".join(np.format_float_positional(x).replace(".", decimal) for x in row) for row in values)
        np.testing.assert_array_equal(read_text("\n".join(rows)).values, values)


@given(
    cell=st.text("0123456789.,-+eE ", max_size=6) | st.sampled_from(["inf", "true", "FALSE", "NA", "1_0", "0x1"]),
    decimal=st.sampled_from(".,"),
)
@settings(max_examples=150)
def test_a_cell_means_the_same_to_pandas_as_to_the_rules_of_layout(tmp_path_factory, cell, decimal):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    path.write_text(f"a;{cell}\nb;{cell}\n")
    frame, _ = next(delimited.Text(path, Options(decimal=decimal)).blocks(1, ()))
    values, words = numbers(frame[1], decimal)
    expected = number(cell, decimal)
    assert len(words) == 2 * (expected is None)
    np.testing.assert_allclose(values, np.nan if expected is None else expected, rtol=1e-15)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.assign(group=["x", "y"] * 30),
        lambda frame: frame.assign(name=frame.index).reset_index(drop=True),
        lambda frame: frame.reset_index(names="name").set_index(pd.Index(["x", "y"] * 30, name="group")),
        lambda frame: frame.iloc[:, ::-1],
    ],
)
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_matrix_may_have_text_beside_it_and_its_labels_anywhere(tmp_path, change, ending):
    if ending == "parquet":
        pytest.importorskip("pyarrow")
    values, names = symmetric(60), [f"g{i}" for i in range(60)]
    getattr(change(pd.DataFrame(values, names, names)), f"to_{ending}")(tmp_path / f"m.{ending}")
    found = read(tmp_path / f"m.{ending}")
    assert (found.values.tolist(), found.labels) == (values.tolist(), tuple(names))


def test_a_markdown_table_and_a_margin_are_read(read_text):
    for text in ("|   | a | b |\n|:--|--:|--:|\n| a | 1 | 2 |\n| b | 2 | 5 |\n", ",,a,b\n,a,1,2\n,b,2,5\n"):
        found = read_text(text)
        assert (found.values.tolist(), found.labels) == ([[1, 2], [2, 5]], ("a", "b"))


@pytest.mark.parametrize(
    ("stored", "expected"), [("><f>B1</f><v>2</v>", 2), (' t="str"><f>B1</f><v></v>', np.nan), (None, None)]
)
def test_a_formula_gives_its_stored_value_or_is_refused(tmp_path, stored, expected):
    book = openpyxl.Workbook()
    for row in ([1, 2, 3], ["=B1", 5, 6], [3, 6, 9]):
        book.active.append(row)
    book.save(tmp_path / "m.xlsx")
    if stored is None:
        with pytest.raises(ValueError, match="cell A2 of 'Sheet' has not been calculated"):
            read(tmp_path / "m.xlsx")
        return
    with zipfile.ZipFile(tmp_path / "m.xlsx") as old, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(r'(<c r="A2").*?(</c>)', rf"\1{stored}\2", old.read(name).decode()))
    np.testing.assert_array_equal(read(tmp_path / "saved.xlsx").values[1], [expected, 5, 6])
