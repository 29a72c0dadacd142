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
        patch.setattr(noise_paper, "_CURVE_SNRS", [0.25, 0.5, 1.7, 1.76, 2.2, 2.3, 16])
        patch.setattr(noise_paper, "_POINT_SNRS", [3])
        with pytest.raises(SystemExit, match="0"):
            main(["reproduce", "--out", str(folder), "--n", "12", "--trials", "1", "--json"])
    return folder, json.loads(printed.getvalue())


def test_each_figure_is_written_with_its_numbers(reproduced):
    folder, result = reproduced
    assert len(list(folder.iterdir())) == 2 * len(result["figures"]) == 12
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
    # Gaussian AMP locks on once the outlier passes 2.
    for case in findings["ii"]["cases"]:
        ((start, _),) = case["where"]["they coincide above 0"]
        assert 1 < start / {"two-point": 9 / 4, "uniform": 1.7297}[case["noise"]] < 1.03
    assert [case["holds"] for case in findings["iii"]["cases"]] == [True, False, False] * 2  # the paper's (12)
    assert findings["iv"]["verdict"] == "holds"


def test_a_finding_that_the_curves_contradict_does_not_hold(reproduced):
    table = pd.read_csv(reproduced[0] / "noise-two-point.csv")
    table["estimator"] = table["estimator"].replace({"OptSpec": "Gaussian AMP", "Gaussian AMP": "OptSpec"})
    verdicts = {finding.number: finding.verdict for finding in check_findings(table)}
    assert verdicts["i"] == verdicts["iv"] == verdicts["v"] == "does not hold"
