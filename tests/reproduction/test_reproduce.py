import io
import json
from contextlib import redirect_stdout

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from eigenspike.cli import main
from eigenspike.reproduction import noise_paper
from eigenspike.reproduction.findings import check_findings
from eigenspike.sweeps import workers


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reproduce") / "new"
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as printed:
        patch.setattr(workers, "cpu_count", lambda: 1)
        patch.setattr(noise_paper, "_CURVE_SNRS", [0.25, 0.5, 1.7, 1.76, 2.2, 2.3, 4.2, 16])
        patch.setattr(noise_paper, "_POINT_SNRS", [8])
        with pytest.raises(SystemExit, match="0"):
            main(["reproduce", "--out", str(folder), "--n", "12", "--trials", "1", "--json"])
    return folder, json.loads(printed.getvalue())


def test_each_figure_is_written_with_its_numbers(reproduced):
    folder, result = reproduced
    assert len(list(folder.iterdir())) == 2 * len(result["figures"]) == 14
    for figure in result["figures"]:
        assert imread(figure["figure"]).std() > 0
        assert pd.read_csv(figure["table"])["simulated_mse"].count() == figure["points"] > 0


def test_figure_2_has_the_shapes_that_the_rank_paper_describes(reproduced):
    table = pd.read_csv(reproduced[0] / "rank-figure-2-spherical.csv")
    mse = {name: rows["mse"].to_numpy() for name, rows in table[table["n"].isna()].groupby("curve")}
    assert [round(mse[f"k = {k}"][-1]) for k in range(1, 6)] == [2, 1, 0, 1, 2]
    rising = {name for name, curve in mse.items() if np.diff(curve).max() > 1e-9}
    assert rising == {"k = 4", "k = 5", "β = 3", "β = 4"}


def test_the_findings_hold_where_theory_puts_them(reproduced):
    findings = {finding["number"]: finding for finding in reproduced[1]["findings"]}
    # Gaussian AMP locks on once the outlier passes 2, and no method before there is an outlier.
    for case in findings["ii"]["cases"][::3]:
        ((start, _),) = case["where"]["they coincide above 0"]
        assert 1 < start / {"two-point": 9 / 4, "uniform": 1.7297, "Marchenko-Pastur": 4}[case["noise"]] < 1.06
    assert {finding["verdict"] for finding in findings.values()} == {"holds"}
    assert {case["assumed"] for case in findings["i"]["cases"]} == {"λ = λ*"}
    # The paper's (12) holds under its conditions, and fails outside them.
    assert [case["holds"] for case in findings["iii"]["cases"]] == [True, False, False] * 2 + [False] * 3
    assert all(case["holds"] == case["applies"] for case in findings["iii"]["cases"])
    assert findings["iv"]["cases"][0]["where"]["also from start (7)"] == [[4.2, 16]]
    assert {case["noise"] for case in findings["v"]["cases"] if case["applies"]} == {"Marchenko-Pastur"}


def test_a_finding_that_the_curves_contradict_does_not_hold(reproduced):
    table = pd.read_csv(reproduced[0] / "noise-marchenko-pastur.csv")
    table = table[table["assumed"] == "λ = λ*"]
    names = {"OptSpec": "Gaussian AMP", "Gaussian AMP": "OptSpec", "GauSpec": "correct AMP", "correct AMP": "GauSpec"}
    table = table.assign(estimator=table["estimator"].replace(names))
    verdicts = {finding.number: finding.verdict for finding in check_findings(table)}
    assert verdicts["i"] == verdicts["iv"] == verdicts["v"] == "does not hold"
