"""Triangles with and without their diagonals: bare, labelled, PLINK's and PHYLIP's."""

import numpy as np
import pandas as pd
import pytest
from scipy import io
from scipy.spatial.distance import pdist, squareform

from eigenspike.files import read


def distances(n):
    return squareform(pdist(np.random.default_rng(n).normal(size=(n, 3))).round(5))


def lines(rows, names=None, separator="\t"):
    starts = [[name] for name in names] if names else [[]] * len(rows)
    return "".join(separator.join([*start, *map(str, row)]) + "\n" for start, row in zip(starts, rows, strict=True))


def lower(matrix, diagonal):
    return [row[: i + diagonal] for i, row in enumerate(matrix)]


def without_diagonal(matrix):
    return np.where(np.eye(len(matrix)), np.nan, matrix)


@pytest.mark.parametrize("n", [4, 300])
def test_a_bare_triangle_asks_whether_it_has_its_diagonal(tmp_path, n):
    matrix, path = distances(n), tmp_path / "d.txt"
    path.write_text(lines(lower(matrix, False)[1:]))
    with pytest.raises(ValueError, match=rf"{n - 1} × {n - 1} matrix with.*{n} × {n} one without.*--no-diagonal"):
        read(path)
    np.testing.assert_array_equal(read(path, diagonal=False).values, without_diagonal(matrix))
    np.testing.assert_array_equal(np.tril(read(path, diagonal=True).values), np.tril(matrix[1:, :-1]))


def test_only_the_diagonal_of_a_distance_or_a_correlation_speaks_for_itself(tmp_path):
    path, steps = tmp_path / "m.txt", np.abs(np.subtract.outer(range(9), range(9)))
    for matrix in (distances(9), 0.5**steps):
        path.write_text(lines(lower(matrix, True)))
        np.testing.assert_array_equal(read(path).values, matrix)
    for matrix in (steps, 1 * (steps == 3), 1 * (steps == 1), 1 * (steps > 1), 0.5**steps):
        path.write_text(lines(lower(matrix, False)[1:]))  # each row ends in the same number, but not on the diagonal
        with pytest.raises(ValueError, match="--diagonal"):
            read(path)


@pytest.mark.parametrize("n", [4, 300])
@pytest.mark.parametrize("form", ["header", "header and labels", "R's print", "labels"])
def test_labels_tell_that_the_diagonal_is_absent(tmp_path, n, form):
    matrix, names, path = distances(n), [f"t{i}" for i in range(n)], tmp_path / "d.tsv"
    rows = lower(matrix, False)
    texts = {
        "header": lines([names]) + lines(rows[1:]),
        "header and labels": lines([["", *names]]) + lines(rows, names),
        "R's print": lines([["", *names[:-1]]]) + lines(rows[1:], names[1:]),
        "labels": lines(rows, names),
    }
    path.write_text(texts[form])
    if form == "labels":  # the first, alone on its line, could be a title
        with pytest.raises(ValueError, match="--no-diagonal"):
            read(path)
    found = read(path, diagonal=False if form == "labels" else None)
    assert found.labels == tuple(names)
    np.testing.assert_array_equal(found.values, without_diagonal(matrix))


@pytest.mark.parametrize("n", [2, 4, 300])
@pytest.mark.parametrize(("ending", "diagonal"), [("king", 0.5), ("dist", 0), ("mdist", 0), ("mibs", 1)])
def test_plinks_triangles_get_the_diagonal_that_they_leave_out(tmp_path, n, ending, diagonal):
    matrix, names = distances(n), tuple(f"p{i}" for i in range(n))
    (tmp_path / f"k.{ending}").write_text(lines(lower(matrix, False)[1:]))
    (tmp_path / f"k.{ending}.id").write_text("#IID\tSID\n" + "".join(f"{name}\tblood\n" for name in names))
    found = read(tmp_path / f"k.{ending}")
    assert (found.labels, found.values.tolist()) == (names, (matrix + diagonal * np.eye(n)).tolist())


@pytest.mark.parametrize("n", [3, 200])
@pytest.mark.parametrize("name", ["d.phy", "mash.dist", "outfile"])
@pytest.mark.parametrize("form", ["square", "lower", "diagonal", "upper", "numbered", "strict"])
def test_phylip_is_read_in_each_of_its_forms(tmp_path, n, name, form):
    matrix = distances(n)
    names = [str(i + 7) if form == "numbered" else f"H. sap {i}" if form == "strict" else f"t{i}" for i in range(n)]
    if form == "strict":  # names of ten characters, and six distances a line
        wrapped = ("\n ".join(" ".join(map(str, row[j : j + 6])) for j in range(0, n, 6)) for row in matrix)
        body = "".join(f"{label:10}{row}\n" for label, row in zip(names, wrapped, strict=True))
    else:
        upper = [row[i + 1 :] for i, row in enumerate(matrix)]
        rows = {"square": matrix, "diagonal": lower(matrix, True), "upper": upper}.get(form, lower(matrix, False))
        body = lines(rows, names, "\t" if name == "mash.dist" else " ")
    (tmp_path / name).write_text(f"\t{n}\n{body}")
    found = read(tmp_path / name)
    assert (found.labels, found.values.tolist()) == (tuple(names), matrix.tolist())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("4\na\nb 1\nc 2 3\n", "truncated"),
        ("3\na 0 1 2\nb 1 0 3 4\nc 2 3 0\n", "line 3 is ragged"),
        ("2\na 0 1\nb 1 0\n2\na 0 1\nb 1 0\n", "several matrices"),
        ("2 4\na ACGT\nb ACGA\n", "no PHYLIP matrix of distances"),
    ],
)
def test_a_faulty_phylip_file_is_explained(tmp_path, text, message):
    (tmp_path / "d.phy").write_text(text)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "d.phy")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("d.npy", np.save),
        ("d.npz", np.savez),
        ("d.txt", np.savetxt),
        ("row.csv", lambda path, vector: np.savetxt(path, [vector], delimiter=",")),
        ("series.csv", lambda path, vector: pd.Series(vector, name="distance").to_csv(path)),
        ("d.mat", lambda path, vector: io.savemat(path, {"d": vector})),
    ],
)
def test_condensed_distances_are_told_what_to_do(tmp_path, name, write):
    write(tmp_path / name, squareform(distances(30)))
    with pytest.raises(ValueError, match=r"among 30 items.*squareform"):
        read(tmp_path / name)
