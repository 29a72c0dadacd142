"""The part of features.py that times each reader and writer, and the report, beside the bare library call."""

import gzip
import tempfile
from contextlib import chdir
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from harness import best_time, peak_memory, show
from scipy import io, sparse

import eigenspike as es
from eigenspike.files import read_table, saved
from eigenspike.files.writers import write_components, write_matrix


def planted(entries, rng):
    n = round(entries**0.5)
    noise, signs = rng.standard_normal((n, n)), rng.choice([-1.0, 1.0], (n, 2))
    return (noise + noise.T) / np.sqrt(2 * n) + signs * [3, 2] @ signs.T / n


def write_rows(path, rows, form):
    with gzip.open(path, "wt", compresslevel=1) if path.suffix == ".gz" else path.open("w") as file:
        file.writelines(form % tuple(row) for row in rows)


def dense_files(scale, rng):
    """Write a file of each format, and yield it with its number of entries, our options and the bare call."""
    matrix = planted(2.5e6 * scale, rng)
    n = len(matrix)
    np.save("m.npy", matrix)
    yield "m.npy", n * n, {}, partial(np.load, mmap_mode="r")
    np.savez("m.npz", matrix)
    yield "m.npz", n * n, {}, lambda name: np.load(name)["arr_0"]
    io.savemat("m.mat", {"A": matrix})
    yield "m.mat", n * n, {}, io.loadmat
    write_matrix(matrix, None, "m.grm.bin")
    yield "m.grm.bin", n * n, {}, partial(np.memmap, dtype="<f4", mode="r")
    with Path("m.csv").open("w") as file:
        file.write("".join(f",g{i}" for i in range(n)) + "\n")
        file.writelines(f"g{i}" + ",%.6f" * n % tuple(row.tolist()) + "\n" for i, row in enumerate(matrix))
    yield "m.csv", n * n, {}, partial(pd.read_csv, index_col=0)

    pd.DataFrame(matrix[: n // 2, : n // 2]).to_csv("digits.csv")  # all 17 of them
    yield "digits.csv", (n // 2) ** 2, {}, partial(pd.read_csv, index_col=0)
    pd.DataFrame(matrix).add_prefix("g").to_parquet("m.parquet")
    yield "m.parquet", n * n, {}, pd.read_parquet
    below = np.tri(n, k=-1, dtype=bool)
    matrix[below].astype("<f4").tofile("m.king.bin")
    Path("m.king.id").write_text("".join(f"p{i}\n" for i in range(n)))
    yield "m.king.bin", n * n, {}, partial(np.fromfile, dtype="<f4")

    small = planted(2e5 * scale, rng)
    Path("m.rel").write_text("".join("\t".join(f"{x:.6g}" for x in row[: i + 1]) + "\n" for i, row in enumerate(small)))
    yield "m.rel", small.size, {}, partial(pd.read_csv, sep="\t", names=range(len(small)))
    rows = Path("m.rel").read_text().splitlines()
    Path("m.phy").write_text(f"{len(rows)}\n" + "".join(f"t{i}\t{row}\n" for i, row in enumerate(rows)))
    yield "m.phy", small.size, {}, partial(pd.read_csv, sep="\t", skiprows=1, names=range(len(small) + 1))
    i, j = np.tril_indices(len(small))
    write_rows(Path("k.grm.gz"), zip(i + 1, j + 1, small[i, j].tolist(), strict=True), "%d\t%d\t1000\t%.6e\n")
    yield "k.grm.gz", small.size, {}, partial(pd.read_csv, sep="\t", header=None)
    table = rng.standard_normal((1000 * scale, 200))
    write_rows(Path("samples.csv"), table.tolist(), ",".join(["%.6f"] * 200) + "\n")
    yield "samples.csv", table.size, {"samples": "rows"}, lambda name: pd.read_csv(name, header=None).corr()
    tiny = planted(5e3 * scale, rng)
    pd.DataFrame(tiny).to_excel("m.xlsx")
    yield "m.xlsx", tiny.size, {}, partial(pd.read_excel, index_col=0)


def sparse_files(scale, rng):
    def bare(name, named=False):
        ends = pd.read_csv(name, sep=" ", header=None).to_numpy()
        ends = pd.factorize(ends.ravel())[0].reshape(-1, 2) if named else ends
        matrix = sparse.csr_array((np.ones(len(ends)), ends.T), shape=(ends.max() + 1,) * 2)
        return matrix + matrix.T

    ends = np.sort(rng.integers(10**5 * scale, size=(10**6 * scale, 2)))
    for name, form, listed in (("edges.txt", "%d %d\n", ends), ("names.txt", "n%d n%d\n", ends[::10] // 10)):
        with Path(name).open("w") as file:
            file.writelines(form * len(part) % tuple(part.ravel().tolist()) for part in np.array_split(listed, 100))
        yield name, len(listed), {}, partial(bare, named=name == "names.txt")
    matrix = es.read("edges.txt").values
    io.mmwrite("sparse.mtx", matrix, symmetry="symmetric")
    yield "sparse.mtx", len(ends), {}, lambda name: io.mmread(name, spmatrix=False).tocsr()
    sparse.save_npz("sparse.npz", matrix, compressed=False)
    yield "sparse.npz", len(ends), {}, sparse.load_npz


def table_files(scale, rng):
    """Write each format that only holds a table, and yield it with its number of entries, our call and the bare one."""
    import anndata
    from bed_reader import open_bed, to_bed

    def every_marker(name):
        calls = read_table(name).values
        return sum(calls.markers(slice(start, start + 1000)).size for start in range(0, calls.shape[1], 1000))

    calls = rng.integers(3, size=(2000, 5000 * scale), dtype=np.int8)
    to_bed("g.bed", calls, {"chromosome": ["1"] * calls.shape[1]})
    yield "g.bed", calls.size, every_marker, lambda name: open_bed(name).read(dtype="int8")
    counts = sparse.random_array((2000 * scale, 10_000), density=0.05, format="csr", dtype=np.float32, rng=rng)
    counts.data = np.ceil(5 * counts.data)
    anndata.AnnData(sparse.csr_matrix(counts)).write_h5ad("c.h5ad")
    yield "c.h5ad", counts.nnz, read_table, anndata.read_h5ad
    Path("10x").mkdir()
    io.mmwrite("10x/matrix.mtx", counts.T.astype(int))
    for name, count in zip(("barcodes", "features"), counts.shape, strict=True):
        Path(f"10x/{name}.tsv").write_text("".join(f"{name}{i}\n" for i in range(count)))
    yield "10x", counts.nnz, read_table, lambda name: io.mmread(f"{name}/matrix.mtx", spmatrix=False).T.tocsr()


def outputs(scale, rng):
    matrix = planted(1e5 * scale, rng)
    fit, write = es.denoise(matrix), partial(write_matrix, matrix, None)
    record, vectors = fit.record, fit.record.components.vectors
    lower = np.tri(len(matrix), dtype=bool)
    calls = {
        "cleaned .csv": (lambda: write("out.csv"), lambda: pd.DataFrame(matrix).to_csv("bare.csv")),
        "cleaned .npy": (lambda: write("out.npy"), lambda: np.save("bare.npy", matrix)),
        "cleaned .grm.bin": (lambda: write("out.grm.bin"), lambda: matrix[lower].astype("f4").tofile("bare")),
        "components .csv": (lambda: write_components(record, "out.csv"), lambda: pd.DataFrame(vectors).to_csv("bare")),
        "save": (lambda: fit.save("out.npz"), lambda: np.savez("bare.npz", vectors)),
        "load": (lambda: saved.load("out.npz"), lambda: np.load("bare.npz")["arr_0"]),
        "report": (lambda: fit.report("out.html"), None),
    }  # fmt: skip
    return [measure(name, matrix.size, *pair) for name, pair in calls.items()]


def measure(name, entries, ours, bare):
    """Peak memory is taken first, which also pays for imports and fills the disk cache."""
    row = {"what": name, "entries": f"{entries:,}", "peak MB": peak_memory(ours) / 1e6, "seconds": best_time(ours, 1)}
    if bare:
        row["bare seconds"] = best_time(bare, 1)
        row["ratio"] = row["seconds"] / row["bare seconds"]
    return row


def formats(rng):
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            files = chain(dense_files(scale, rng), sparse_files(scale, rng))
            rows = [
                measure(name, size, partial(es.read, name, **options), partial(bare, name))
                for name, size, options, bare in files
            ]
            for name, size, ours, bare in table_files(scale, rng):
                rows.append(measure(name, size, partial(ours, name), partial(bare, name)))
            show(f"Reading, {scale} times the usual size", rows)
            show(f"Writing, {scale} times the usual size", outputs(scale, rng))
