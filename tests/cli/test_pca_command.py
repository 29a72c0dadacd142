import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from planted_tables import calls, children, counts, spiked, write_bed
from scipy import sparse

import eigenspike as es
from eigenspike.cli import main


def run(capsys, *arguments):
    """The exit code, and what was printed."""
    try:
        main(list(map(str, arguments)))
        code = 0
    except SystemExit as stop:
        code = stop.code or 0
    return code, *capsys.readouterr()


@pytest.fixture
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = spiked(np.random.default_rng(0), 150, 30, [6, 4])[0]
    frame = pd.DataFrame(values).rename(index="s{}".format, columns="x{}".format).rename(columns={"x0": "<b>x"})
    frame.assign(site="north").to_csv("table.csv")
    return frame


def test_every_output_is_the_librarys(frame, capsys):
    outputs = {"scores": "s.csv", "loadings": "l.csv", "denoised": "d.csv", "save": "f.npz", "report": "r.html"}
    code, printed, _ = run(capsys, "pca", "table.csv", *(f"--{option}={name}" for option, name in outputs.items()))
    fit = es.pca(frame)
    assert (code, "Rank 2" in printed, "site" in printed) == (0, True, True)
    for name, expected in (("s.csv", fit.scores), ("l.csv", fit.loadings), ("d.csv", fit.to_dense())):
        pd.testing.assert_frame_equal(pd.read_csv(name, index_col=0), expected, check_names=False)
    assert es.load("f.npz").rank == 2
    with open("r.html", encoding="utf-8") as page:  # noqa: PTH123
        assert "<b>" not in page.read()


def test_a_saved_fit_projects_new_samples_by_name(frame, capsys):
    es.pca(frame[:100]).save("fit.npz")
    frame[100:].iloc[:, ::-1].to_csv("new.csv")
    code, printed, _ = run(capsys, "pca", "new.csv", "--fit", "fit.npz", "--json")
    assert code == 0
    np.testing.assert_allclose(json.loads(printed)["scores"], es.load("fit.npz").transform(frame[100:]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pca", "table.csv", "--scores", "table.csv"], "write over the input"),
        (["pca", "table.csv", "--fit", "matrix.npz"], "--scores or --json"),
        (["pca", "table.csv", "--fit", "matrix.npz", "--json"], "symmetric matrix"),
        (["pca", "table.csv", "--kind", "counts"], "counts from 0"),
        (["denoise", "table.csv"], "eigenspike pca"),
    ],
)
def test_a_mistake_ends_in_a_message(frame, capsys, arguments, message):
    es.denoise(frame.corr()).save("matrix.npz")
    code, _, errors = run(capsys, *arguments)
    assert (code, message in errors) == (1, True)


def test_counts_come_from_an_h5ad_file(tmp_path, capsys):
    import anndata

    anndata.AnnData(sparse.csr_matrix(counts(np.random.default_rng(0), 200, 120, 3)[0])).write_h5ad(tmp_path / "c.h5ad")
    found = json.loads(run(capsys, "pca", tmp_path / "c.h5ad", "--json")[1])
    assert (found["kind"], found["rank"], len(found["scores"])) == ("counts", 2, 200)


@pytest.mark.skipif(not shutil.which("plink2"), reason="PLINK 2 is not installed")
def test_plink_takes_the_covariates_and_they_remove_stratification(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table, groups = calls(rng, 200, 2000, 2)
    table, groups = np.vstack([table, children(rng, table[0], table[2], 3)]), np.append(groups, [0] * 3)
    write_bed(tmp_path / "study.bed", np.where(rng.random(table.shape) < 0.03, np.nan, table))
    assert run(capsys, "pca", "study.bed", "--scores", "study.eigenvec")[0] == 0
    people = pd.read_csv("study.fam", sep=r"\s+", header=None)[[0, 1]].set_axis(["#FID", "IID"], axis=1)
    people.assign(trait=3 * groups + rng.standard_normal(203)).to_csv("trait.tsv", sep="\t", index=False)
    options = "--bfile study --pheno trait.tsv --covar study.eigenvec --glm hide-covar --threads 1 --memory 640"
    subprocess.run(["plink2", *options.split()], check=True, capture_output=True)
    results = pd.read_csv("plink2.trait.glm.linear", sep="\t")
    # Without the covariates the mean square is about 8. With no stratification it is 1, give or take 0.03.
    assert np.mean(results.T_STAT**2) == pytest.approx(1, abs=0.12)
