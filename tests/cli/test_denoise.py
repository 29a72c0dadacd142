import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import eigenspike as es
from eigenspike.cli import main

NAMES = [f"g{i}" for i in range(120)]


def noisy(seed):
    noise, signs = np.random.default_rng(seed).normal(size=(120, 120)), (-1.0) ** np.arange(120)
    return pd.DataFrame((noise + noise.T) / 240**0.5 + np.outer(signs, signs) / 30, NAMES, NAMES)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    noisy(0).to_csv("m.csv")


@pytest.fixture
def run(capsys):
    def run(arguments):
        with pytest.raises(SystemExit) as stopped:
            main(["denoise", *arguments.split()])
        return (stopped.value.code, *capsys.readouterr())

    return run


def test_json_is_the_librarys_fit_under_its_attribute_names(run):
    code, out, _ = run("m.csv --json --rank 2 --kind additive --no-refine --false-alarm 0.05 --seed 3")
    result, fit = json.loads(out), es.denoise(noisy(0), "additive", rank=2, refine=False, false_alarm=0.05, rng=3)
    assert (code, result["labels"], result["verdict"]) == (0, NAMES, fit.verdict)
    for name in ("rank", "components", "strengths", "weights", "overlaps", "p_values", "relative_error"):
        np.testing.assert_allclose(result[name], getattr(fit, name), atol=1e-9)


def test_every_output_is_written_with_the_labels(run):
    code, out, _ = run("m.csv --save f.npz --components c.csv --cleaned k.tsv --plot p.PNG --report r.html")
    fit = es.load("f.npz")
    assert (code, out) == (0, fit.summary() + "\n")
    pd.testing.assert_frame_equal(pd.read_csv("c.csv", index_col=0), fit.components, check_names=False)
    pd.testing.assert_frame_equal(pd.read_csv("k.tsv", sep="\t", index_col=0), fit.cleaned(es.read("m.csv")))
    assert Path("p.PNG").read_bytes().startswith(b"\x89PNG")
    assert "Verdict: clear" in Path("r.html").read_text(encoding="utf-8")


def test_a_replicate_is_aligned_by_label_or_taken_from_the_same_file(run):
    noisy(1).iloc[::-1, ::-1].to_csv("copy.csv")
    np.savez("both.npz", first=noisy(0), second=noisy(1))
    expected = es.denoise(noisy(0)).validate(noisy(1))
    for arguments in ("m.csv --replicate copy.csv", "both.npz --key first --replicate-key second"):
        assert json.loads(run(arguments + " --json")[1])["replicate_error"] == pytest.approx(expected)


def test_the_example_finds_what_was_planted_and_beats_truncation(run):
    result = json.loads(run("--example --json")[1])
    assert result["rank"] == 3
    assert all(row["true overlap"] > 0.7 for row in result["truth"]["components"])
    assert result["truth"]["errors"]["fit"] < result["truth"]["errors"]["truncation"] / 2
    assert "two groups" in run("--example --no-refine")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--example"),
        ("m.csv --example", "--example"),
        ("absent.csv", "absent.csv: there is no such file"),
        ("m.csv --cleaned m.csv", "write over the input"),
        ("m.csv --components link.csv", "write over the input"),
        ("k.grm.gz --cleaned k.grm.bin", "write over the input, k.grm.id"),
        ("m.csv --cleaned a.csv --components ./a.csv", "Two results"),
        ("m.csv --plot p.docx", "must end in"),
        ("m.csv --report nowhere/r.html", "folder does not exist"),
        ("m.csv --seed -1", "--seed"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_read(run, arguments, message):
    Path("link.csv").symlink_to("m.csv")
    Path("k.grm.id").touch()
    code, out, err = run(arguments)
    assert (code, out) == (1, "")
    assert err.startswith("Error: ")
    assert message in err


def test_one_triangle_gets_a_message_that_names_the_option_that_then_works(run):
    np.save("upper.npy", np.triu(noisy(0)))
    code, _, err = run("upper.npy")
    assert code == 1
    assert "--symmetrize" in err
    assert run("upper.npy --symmetrize upper")[1] == run("m.csv")[1].replace("m.csv", "upper.npy")


def test_samples_are_denoised_as_a_correlation(run):
    rng = np.random.default_rng(0)
    pd.DataFrame(rng.normal(size=(300, 120)) + rng.normal(size=(300, 1)), columns=NAMES).to_csv("returns.csv")
    result = json.loads(run("returns.csv --samples rows --json")[1])
    assert (result["kind"], result["rank"], result["labels"]) == ("covariance", 1, NAMES)


def test_a_small_kinship_matrix_needs_none_of_the_slow_imports():
    np.asarray(noisy(0), "<f4")[np.tril_indices(120)].tofile("k.grm.bin")
    Path("k.grm.id").write_text("".join(f"f {name}\n" for name in NAMES))
    command = [sys.executable, "-X", "importtime", "-m", "eigenspike", "denoise", "k.grm.bin", "--json"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "numpy" in imported
    assert not {"pandas", "matplotlib", "numba", "scipy.stats"} & set(imported)
