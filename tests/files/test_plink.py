"""Every matrix that PLINK writes is read as the same numbers, and PLINK takes back what is written for it."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from eigenspike.cli import main
from eigenspike.files import read, read_table
from eigenspike.files.writers import write_matrix, write_scores

pytestmark = pytest.mark.skipif(not (shutil.which("plink1.9") and shutil.which("plink2")), reason="needs both PLINKs")

N, MARKERS = 200, 120
WRITTEN = {
    "plink1.9": ("--distance {} ibs 1-ibs allele-ct|--make-rel {}|--r {}", ["dist", "mibs", "mdist", "rel", "ld"]),
    "plink2": ("--make-king {} --make-rel {}", ["king", "rel"]),
}


def plink(folder, command):
    arguments = [*command.split(), "--threads", "1", "--memory", "700"]
    return subprocess.run(arguments, cwd=folder, check=True, capture_output=True, text=True).stdout


def dense(found):
    return found.values.to_dense() if hasattr(found.values, "to_dense") else found.values


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """Genotypes with no families, as after importing a VCF file, and each measure as a square of text."""
    folder = tmp_path_factory.mktemp("cohort")
    plink(folder, f"plink2 --dummy {N} {MARKERS} 0.02 --seed 1 --make-pgen --out c")
    plink(folder, "plink2 --pfile c --make-bed --out c")
    for program, (commands, _) in WRITTEN.items():
        for command in commands.split("|"):
            plink(folder, f"{program} --bfile c {command.replace('{}', 'square')} --out {program}")
    return folder


@pytest.mark.parametrize("precision", ["", "zipped", "bin", "bin4"])
@pytest.mark.parametrize("shape", ["square", "square0", "triangle"])
@pytest.mark.parametrize("program", WRITTEN)
def test_every_shape_and_precision_gives_the_numbers_of_the_plain_square(cohort, tmp_path, program, shape, precision):
    (commands, kinds), form = WRITTEN[program], precision.replace("zipped", "zs" if program == "plink2" else "gz")
    for command in commands.split("|"):
        plink(tmp_path, f"{program} --bfile {cohort / 'c'} {command.replace('{}', f'{shape} {form}')} --out m")
    for kind in kinds:
        path = tmp_path / f"m.{kind}{ {'': '', 'gz': '.gz', 'zs': '.zst'}.get(form, '.bin') }"
        if form == "zs":
            with pytest.raises(ValueError, match="Zstandard"):
                read(path)
            continue
        found = read(path)
        np.testing.assert_allclose(dense(found), np.loadtxt(cohort / f"{program}.{kind}"), rtol=1e-5, atol=1e-7)
        assert found.labels == (None if kind == "ld" else tuple(("0", f"per{i}") for i in range(N)))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("plink1.9 --make-grm-gz", "m.grm.gz"),
        ("plink1.9 --make-grm-bin", "m.grm.bin"),
        ("plink2 --make-grm-list id-header", "m.grm"),
        ("plink2 --make-grm-bin iid-only", "m.grm.bin"),
    ],
)
def test_gctas_forms_give_the_relationship_matrix(cohort, command, name):
    plink(cohort, f"{command} --bfile c --out m")
    expected = np.loadtxt(cohort / f"{command.split()[0]}.rel")
    np.testing.assert_allclose(dense(read(cohort / name)), expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(
    ("command", "name", "message"),
    [
        ("plink2 --make-king --parallel 2 2", "r.king.2", "--parallel"),
        ("plink2 --make-king bin4 triangle --parallel 1 2", "r.king.bin.1", "--parallel"),
        ("plink1.9 --distance gz --parallel 1 2", "r.dist.1.gz", "--parallel"),
        ("plink2 --make-king-table", "r.kin0", "--make-king"),
        ("plink1.9 --genome", "r.genome", "--make-king"),
        ("plink1.9 --r2 --ld-window-r2 0", "r.ld", "square"),
    ],
)
def test_pieces_and_reports_on_pairs_are_refused_by_name(cohort, command, name, message):
    plink(cohort, f"{command} --bfile c --out r")
    with pytest.raises(ValueError, match=message):
        read(cohort / name)


@pytest.mark.parametrize(("option", "name"), [("ibs", "t.mibs"), ("", "t.dist")])
def test_a_triangle_that_lost_its_last_row_is_not_taken_for_another_shape(cohort, option, name):
    plink(cohort, f"plink1.9 --bfile c --distance {option} --out t")
    (cohort / name).write_text("".join((cohort / name).read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(ValueError, match="truncated"):
        read(cohort / name)


IDENTIFIERS = {
    "#IID": lambda i: f"{i:03}",
    "#FID IID": lambda i: f"f{i // 2} {i % 2 + 1}",
    "#IID SID": lambda i: f"p{i} blood",
    "#FID IID SID": lambda i: f"f p{i // 2} s{i % 2}",  # two samples from each person
}


@pytest.mark.parametrize("through", ["k.king", "again.csv", "again.grm.bin"])
@pytest.mark.parametrize("header", IDENTIFIERS)
def test_plink_matches_each_covariate_to_its_sample(cohort, tmp_path, header, through):
    (tmp_path / "c.psam").write_text("\n".join([f"{header} SEX", *(f"{IDENTIFIERS[header](i)} 1" for i in range(N))]))
    source = f"plink2 --pgen {cohort / 'c.pgen'} --pvar {cohort / 'c.pvar'} --psam c.psam"
    plink(tmp_path, f"{source} --make-king --make-bed --out k")
    if through != "k.king":
        found = read(tmp_path / "k.king")
        write_matrix(dense(found), found.labels, tmp_path / through)
    scores = np.arange(2.0 * N).reshape(N, 2) + 0.5
    write_scores(scores, read(tmp_path / through).labels, tmp_path / "k.eigenvec")
    for program in [source] + ["plink1.9 --bfile k"] * (header != "#FID IID SID"):  # PLINK 1.9 has no sample IDs
        plink(tmp_path, f"{program} --covar k.eigenvec --write-covar --out back")
        np.testing.assert_array_equal(pd.read_csv(tmp_path / "back.cov", sep=r"\s+")[["PC1", "PC2"]], scores)


def test_the_command_gives_covariates_to_people_without_families(cohort, monkeypatch):
    monkeypatch.chdir(cohort)
    plink(cohort, "plink2 --pfile c --make-rel --out alone")
    with pytest.raises(SystemExit, match="0"):
        main(["denoise", "alone.rel", "--rank", "2", "--no-refine", "--components", "alone.eigenvec"])
    assert "2 covariates loaded" in plink(cohort, "plink2 --pfile c --covar alone.eigenvec --write-covar --out back")


def test_a_bed_file_gives_the_counts_that_plink_exports(cohort):
    pytest.importorskip("bed_reader")
    plink(cohort, "plink1.9 --bfile c --keep-allele-order --recode A --out text")
    packed, text = read_table(cohort / "c.bed"), read_table(cohort / "text.raw")
    np.testing.assert_array_equal(packed.values.toarray(), text.values)
    assert packed.rows == text.rows
    assert tuple(map("{}_{}".format, packed.columns, packed.alleles[:, 0])) == text.columns
